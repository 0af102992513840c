// PyTorch's plain tensors. DLPack's exchange API describes one with no call into Python.

#include "native.h"

// The start of dlpack.h's DLPackExchangeAPI.
typedef struct {
  uint32_t major, minor;
  void *earlier, *allocate, *managed_from_object, *managed_to_object;
  int (*describe)(void* object, arrowdev_dl_tensor* tensor);
} Exchange;

enum { DL_INT, DL_UINT, DL_FLOAT, DL_BFLOAT = 4, DL_BOOL = 6 };

// The class is set last. It stays NULL for a PyTorch that has no such API.
static PyObject *tensor_class, *byte_dtypes[2];
static PyObject *name_dtype, *name_requires_grad, *name_is_neg;
static const Exchange* exchange;

// Takes torch.Tensor, torch.int8 and torch.uint8.
FUNCTION(meet_torch) {
  if (!count_is(count, 3)) return NULL;
  PyObject* capsule = PyObject_GetAttrString(arguments[0], "__dlpack_c_exchange_api__");
  const Exchange* found = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  PyErr_Clear();
  if (found != NULL && found->major == 1 && found->describe != NULL) {
    exchange = found;
    byte_dtypes[DL_INT] = Py_NewRef(arguments[1]);
    byte_dtypes[DL_UINT] = Py_NewRef(arguments[2]);
    __atomic_store_n(&tensor_class, Py_NewRef(arguments[0]), __ATOMIC_RELEASE);
  }
  return NONE;
}

// Takes over a reference to the answer.
static bool is(PyObject* answer, PyObject* expected) {
  Py_XDECREF(answer);
  return answer == expected;
}

// DLPack leaves out gradients and lazy signs, and calls an integer of under 8 bits a byte.
static bool is_all_described(PyObject* object, const arrowdev_dl_tensor* tensor) {
  bool whole = tensor->code == DL_BOOL;
  if (tensor->code == DL_INT || tensor->code == DL_UINT) {
    whole = tensor->bits > 8 || is(PyObject_GetAttr(object, name_dtype), byte_dtypes[tensor->code]);
  } else if (tensor->code == DL_FLOAT || tensor->code == DL_BFLOAT) {
    whole = is(PyObject_GetAttr(object, name_requires_grad), Py_False);
  }
  return whole && is(PyObject_CallMethodObjArgs(object, name_is_neg, NULL), Py_False);
}

int64_t describe_torch(PyObject* object, arrowdev_dl_tensor* tensor) {
  if ((PyObject*)Py_TYPE(object) != __atomic_load_n(&tensor_class, __ATOMIC_ACQUIRE)) return 0;
  bool plain = exchange->describe(object, tensor) == 0 && tensor->data != NULL &&
               tensor->device_type == ARROW_DEVICE_CPU && is_all_described(object, tensor);
  int64_t elements = 1;
  for (int k = plain ? tensor->ndim - 1 : -1; plain && k >= 0; k--) {
    plain = tensor->strides == NULL || tensor->shape[k] == 1 || tensor->strides[k] == elements;
    elements *= tensor->shape[k];
  }
  // Python has a slower way, which also says what is wrong.
  if (!plain) PyErr_Clear();
  return plain ? elements * (tensor->bits / 8) : 0;
}

// Takes the samples, and their batch's address and size.
FUNCTION(stack) {
  int64_t address, size;
  if (!count_is(count, 3) || !to_int64(arguments[1], &address) || !to_int64(arguments[2], &size)) {
    return NULL;
  }
  PyObject* samples = PySequence_Tuple(arguments[0]);
  if (samples == NULL) return NULL;
  Py_ssize_t n = PyTuple_Size(samples);
  arrowdev_dl_tensor* tensors = PyMem_Calloc(n, sizeof *tensors);
  bool done = tensors != NULL;
  for (Py_ssize_t k = 0; done && k < n; k++) {
    done = describe_torch(PyTuple_GetItem(samples, k), &tensors[k]) > 0;
  }
  if (done) {
    PyThreadState* thread = PyEval_SaveThread();
    done = library.tensor_stack(tensors, n, (void*)(uintptr_t)address, size, NULL) == ARROWDEV_OK;
    PyEval_RestoreThread(thread);
  }
  PyMem_Free(tensors);
  Py_DECREF(samples);
  return PyBool_FromLong(done);
}

bool add_torch(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(meet_torch), ENTRY(stack), {0}};
  return (name_dtype = PyUnicode_InternFromString("dtype")) &&
         (name_requires_grad = PyUnicode_InternFromString("requires_grad")) &&
         (name_is_neg = PyUnicode_InternFromString("is_neg")) && PyModule_AddFunctions(module, functions) == 0;
}
