// The module, and what all its files use.

#include "native.h"

bool count_is(Py_ssize_t count, Py_ssize_t expected) {
  if (count != expected) PyErr_Format(PyExc_TypeError, "expected %zd arguments", expected);
  return count == expected;
}

bool to_int64(PyObject* number, int64_t* value) {
  *value = PyLong_AsLongLong(number);
  return *value != -1 || !PyErr_Occurred();
}

bool add_type(PyObject* module, PyType_Spec* spec, PyTypeObject** type) {
  *type = (PyTypeObject*)PyType_FromSpec(spec);
  return *type != NULL && PyModule_AddType(module, *type) == 0;
}

void free_object(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  // No type that uses this can be subclassed, or is known to the collector.
  PyObject_Free(self);
  Py_DECREF(type);
}

const Dtype dtypes[N_DTYPES] = {
    {"float32", 2, 32}, {"uint8", 1, 8},    {"int64", 0, 64},     {"float64", 2, 64},     {"int32", 0, 32},
    {"bool", 6, 8},     {"float16", 2, 16}, {"int8", 0, 8},       {"int16", 0, 16},       {"uint16", 1, 16},
    {"uint32", 1, 32},  {"uint64", 1, 64},  {"complex64", 5, 64}, {"complex128", 5, 128},
};

static NumPy* describe_numpy(void) {
  NumPy found = {0};
  PyObject* module = PyImport_ImportModule("numpy");
  bool whole = module != NULL && (found.ndarray = PyObject_GetAttrString(module, "ndarray"));
  for (int k = 0; whole && k < N_DTYPES; k++) {
    whole = (found.dtypes[k] = PyObject_CallMethod(module, "dtype", "s", dtypes[k].name));
  }
  Py_XDECREF(module);
  NumPy* kept = whole ? malloc(sizeof found) : NULL;
  if (kept != NULL) *kept = found;
  return kept;
}

const NumPy* find_numpy(bool import) {
  static NumPy* known;
  NumPy* found = __atomic_load_n(&known, __ATOMIC_ACQUIRE);
  if (found != NULL) return found;
  if (!import && PyDict_GetItemString(PyImport_GetModuleDict(), "numpy") == NULL) return NULL;
  // Threads that race here describe the same objects.
  found = describe_numpy();
  if (found != NULL) {
    __atomic_store_n(&known, found, __ATOMIC_RELEASE);
  } else if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_ImportError)) {
    PyErr_Clear();
  }
  return found;
}

PyMODINIT_FUNC PyInit__native(void) {
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "arrowdev._native", .m_size = -1};
  PyObject* module = PyModule_Create(&definition);
  if (module == NULL) return NULL;
#ifdef Py_GIL_DISABLED
  PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
#define ADD_HINT(name, value) PyModule_AddIntConstant(module, #name, HINT_##name) == 0 &&
  if (EACH_HINT(ADD_HINT) add_calls(module) && add_capsules(module) && add_ends(module) && add_files(module) &&
      add_owners(module) && add_receive(module) && add_send(module) && add_tensor_memory(module) && add_torch(module) &&
      add_turns(module) && add_units(module) && add_shares(module)) {
    return module;
  }
  Py_DECREF(module);
  return NULL;
}
