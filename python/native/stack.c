// Stacking tensors that offer DLPack's exchange API, which describes one with no call into Python.

#include "native.h"

// The start of dlpack.h's DLPackExchangeAPI.
typedef struct {
  uint32_t major, minor;
  void *earlier, *allocate, *managed_from_object, *managed_to_object;
  int (*describe)(void* object, arrowdev_dl_tensor* tensor);
} Exchange;

// Takes the API's capsule, its class, the samples, and the batch's address and size.
FUNCTION(stack) {
  int64_t address, size;
  if (!count_is(count, 5) || !to_int64(arguments[3], &address) || !to_int64(arguments[4], &size)) {
    return NULL;
  }
  const Exchange* api = PyCapsule_GetPointer(arguments[0], "dlpack_exchange_api");
  PyObject* samples = api == NULL ? NULL : PySequence_Tuple(arguments[2]);
  if (samples == NULL) return NULL;
  Py_ssize_t n = PyTuple_Size(samples);
  arrowdev_dl_tensor* tensors = PyMem_Calloc(n, sizeof *tensors);
  bool done = tensors != NULL && api->major == 1 && api->describe != NULL;
  for (Py_ssize_t k = 0; done && k < n; k++) {
    PyObject* sample = PyTuple_GetItem(samples, k);
    done = (PyObject*)Py_TYPE(sample) == arguments[1] && api->describe(sample, &tensors[k]) == 0;
  }
  // The caller has a slower way, which also says what is wrong.
  PyErr_Clear();
  if (done) {
    PyThreadState* thread = PyEval_SaveThread();
    done = library.tensor_stack(tensors, n, (void*)(uintptr_t)address, size, NULL) == ARROWDEV_OK;
    PyEval_RestoreThread(thread);
  }
  PyMem_Free(tensors);
  Py_DECREF(samples);
  return PyBool_FromLong(done);
}

bool add_stack(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(stack), {0}};
  return PyModule_AddFunctions(module, functions) == 0;
}
