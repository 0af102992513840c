// The allocator through which the library takes device memory from PyTorch. It runs no Python
// bytecode, so no signal handler runs inside the library's call, and Ctrl-C is not swallowed.

#include "native.h"

// The context is a tuple that lasts for ever: see _torch_memory.Allocations.
enum { MAKE, UNCLAIMED, CLAIMED, FAILURES };

static void keep_exception(PyObject* failures) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  if (PyList_Append(failures, error) < 0) PyErr_Clear();
  Py_XDECREF(type);
  Py_XDECREF(error);
  Py_XDECREF(traceback);
}

static void* allocate_tensor(void* context, int64_t size, uint64_t Py_UNUSED(stream)) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject* tensor = PyObject_CallFunction(PyTuple_GetItem(context, MAKE), "L", (long long)size);
  PyObject* address = tensor == NULL ? NULL : PyObject_CallMethod(tensor, "data_ptr", NULL);
  void* memory = NULL;
  if (address != NULL && PyDict_SetItem(PyTuple_GetItem(context, UNCLAIMED), address, tensor) == 0) {
    memory = PyLong_AsVoidPtr(address);
  } else {
    keep_exception(PyTuple_GetItem(context, FAILURES));
  }
  Py_XDECREF(address);
  Py_XDECREF(tensor);
  PyGILState_Release(state);
  return memory;
}

// PyTorch may have reused a claimed address for a newer allocation. Whichever of the two frees comes
// first counts as the claimed one's, so an unclaimed tensor is dropped only after both.
static void free_tensor(void* context, void* memory, int64_t Py_UNUSED(size)) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyObject* address = PyLong_FromVoidPtr(memory);
  if (address != NULL) {
    PyObject* removed = PyObject_CallMethod(PyTuple_GetItem(context, CLAIMED), "remove", "O", address);
    PyErr_Clear();
    if (removed == NULL) PyDict_DelItem(PyTuple_GetItem(context, UNCLAIMED), address);
    Py_XDECREF(removed);
    Py_DECREF(address);
  }
  PyErr_Restore(type, error, traceback);
  PyGILState_Release(state);
}

bool add_tensor_memory(PyObject* module) {
  return PyModule_AddIntConstant(module, "ALLOCATE_TENSOR", (long)(uintptr_t)allocate_tensor) == 0 &&
         PyModule_AddIntConstant(module, "FREE_TENSOR", (long)(uintptr_t)free_tensor) == 0;
}
