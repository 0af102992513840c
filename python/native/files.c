// The library's read, write and seek callbacks, whose context is a _File of _ipc.py. A ctypes
// callback would print and drop an exception that came on its first line, as Ctrl-C's does.

#include "native.h"

static int32_t call_file(PyObject* file, const char* method, long long first, long long second, int64_t* result,
                         arrowdev_error* error) {
  if (!Py_IsInitialized()) return ARROWDEV_IO;
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject* number = PyObject_CallMethod(file, method, "LL", first, second);
  bool returned = number != NULL && to_int64(number, result);
  if (!returned) keep_failure(file, error->message, sizeof error->message);
  Py_XDECREF(number);
  PyGILState_Release(state);
  return returned ? ARROWDEV_OK : ARROWDEV_IO;
}

static int32_t read_file(void* file, void* into, int64_t size, int64_t* done, arrowdev_error* error) {
  return call_file(file, "read", (intptr_t)into, size, done, error);
}

static int32_t write_file(void* file, const void* bytes, int64_t size, int64_t* done, arrowdev_error* error) {
  return call_file(file, "write", (intptr_t)bytes, size, done, error);
}

static int32_t seek_file(void* file, int64_t offset, int32_t whence, int64_t* position, arrowdev_error* error) {
  return call_file(file, "seek", offset, whence, position, error);
}

bool add_files(PyObject* module) {
  return PyModule_AddIntConstant(module, "READ_FILE", (long)(uintptr_t)read_file) == 0 &&
         PyModule_AddIntConstant(module, "WRITE_FILE", (long)(uintptr_t)write_file) == 0 &&
         PyModule_AddIntConstant(module, "SEEK_FILE", (long)(uintptr_t)seek_file) == 0;
}
