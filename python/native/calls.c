// Calling the library: its functions, its errors, and waits that Ctrl-C can end.

#include "native.h"

#include <dlfcn.h>
#include <math.h>
#include <time.h>

struct Library library;
static PyObject* make_exception;

// Python runs signal handlers only between calls, and a handler may itself call the library.
// So no call waits for longer than this.
enum { SLICE_NS = 50000000 };

static void* find(void* loaded, const char* name) {
  void* function = dlsym(loaded, name);
  if (function == NULL) PyErr_Format(PyExc_ImportError, "the library has no %s", name);
  return function;
}

FUNCTION(mismatch) {
  int64_t loaded, major, minor;
  if (!count_is(count, 3) || !to_int64(arguments[0], &loaded) || !to_int64(arguments[1], &major) ||
      !to_int64(arguments[2], &minor)) {
    return NULL;
  }
  __typeof__(&arrowdev_abi_check) check = dlsym((void*)(uintptr_t)loaded, "arrowdev_abi_check");
  if (check == NULL) return PyUnicode_FromString("it is not libarrowdev; check ARROWDEV_LIBRARY");
  arrowdev_error error;
  int32_t status =
      check(major, minor, sizeof(struct ArrowSchema), sizeof(struct ArrowArray), sizeof(struct ArrowDeviceArray),
            sizeof(struct ArrowDeviceArrayStream), sizeof(struct ArrowAsyncProducer), &error);
  // This is the call that starts the library.
  if (status == ARROWDEV_LIMIT) return PyErr_Format(PyExc_ImportError, "%s", error.message);
  return status == ARROWDEV_OK ? NONE : PyUnicode_FromString(error.message);
}

FUNCTION(bind) {
  if (!count_is(count, 2)) return NULL;
  void* loaded = PyLong_AsVoidPtr(arguments[0]);
  if (PyErr_Occurred()) return NULL;
#define FIND(name) \
  if ((library.name = find(loaded, "arrowdev_" #name)) == NULL) return NULL;
  EACH_FUNCTION(FIND)
  make_exception = Py_NewRef(arguments[1]);
  return NONE;
}

PyObject* raise_error(const arrowdev_error* error, const Deadline* deadline) {
  double timeout = deadline == NULL ? 0 : deadline->timeout_ns / 1e9;
  PyObject* exception = PyObject_CallFunction(make_exception, "iiiyd", error->status, error->reason, error->lane,
                                              error->message, timeout);
  if (exception != NULL) PyErr_SetObject((PyObject*)Py_TYPE(exception), exception);
  Py_XDECREF(exception);
  return NULL;
}

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

bool start_deadline(PyObject* timeout, Deadline* deadline) {
  *deadline = (Deadline){-1, -1, NULL};
  if (timeout == Py_None) return true;
  double seconds = PyFloat_AsDouble(timeout);
  if (seconds == -1 && PyErr_Occurred()) return false;
  if (isnan(seconds)) {
    PyErr_SetString(PyExc_ValueError, "the timeout is not a number");
    return false;
  }
  // As in the standard library, a negative timeout polls.
  if (seconds <= 0) {
    *deadline = (Deadline){0, 0, NULL};
  } else if (seconds <= 1e9) {
    deadline->timeout_ns = (int64_t)(seconds * 1e9) + 1;
    deadline->end_ns = now_ns() + deadline->timeout_ns;
  }
  return true;
}

bool start_watched_deadline(PyObject* const* arguments, Py_ssize_t count, Py_ssize_t index, Deadline* deadline) {
  if ((count != index + 2 && !count_is(count, index + 1)) || !start_deadline(arguments[index], deadline)) return false;
  if (count == index + 2 && arguments[index + 1] != Py_None) deadline->watcher = arguments[index + 1];
  return true;
}

double seconds_left(const Deadline* deadline) {
  return deadline->timeout_ns < 0 ? INFINITY : (deadline->end_ns - now_ns()) / 1e9;
}

static int64_t next_slice_ns(const Deadline* deadline) {
  if (deadline->timeout_ns <= 0) return deadline->timeout_ns == 0 ? 0 : SLICE_NS;
  int64_t left_ns = deadline->end_ns - now_ns();
  return left_ns < 0 ? 0 : left_ns < SLICE_NS ? left_ns : SLICE_NS;
}

// The last peer may have done its part just before it left. This takes over the exception.
static bool try_once_more(Attempt attempt, void* context, PyObject* exception) {
  arrowdev_error error;
  PyThreadState* thread = PyEval_SaveThread();
  int32_t status = attempt(context, SLICE_NS * 3, &error);
  PyEval_RestoreThread(thread);
  if (status == ARROWDEV_TIMEOUT) {
    PyErr_SetObject((PyObject*)Py_TYPE(exception), exception);
  } else if (status != ARROWDEV_OK) {
    raise_error(&error, NULL);
  }
  Py_DECREF(exception);
  return status == ARROWDEV_OK;
}

bool call_waiting(Attempt attempt, void* context, const Deadline* deadline) {
  arrowdev_error error;
  int64_t slice_ns = next_slice_ns(deadline);
  unsigned slices = 0;
  do {
    PyThreadState* thread = PyEval_SaveThread();
    int32_t status = attempt(context, slice_ns, &error);
    PyEval_RestoreThread(thread);
    if (status == ARROWDEV_OK) return true;
    // An attempt that runs Python may have raised.
    if (PyErr_Occurred()) return false;
    if (status != ARROWDEV_TIMEOUT) break;
    if (PyErr_CheckSignals() < 0) return false;
    if (deadline->timeout_ns < 0 && deadline->watcher != NULL && ++slices % 5 == 0) {
      PyObject* verdict = CALL_BACK(deadline->watcher, if_peers_gone, NULL);
      if (verdict != Py_None) return verdict != NULL && try_once_more(attempt, context, verdict);
      Py_DECREF(verdict);
    }
  } while ((slice_ns = next_slice_ns(deadline)) > 0);
  raise_error(&error, deadline);
  return false;
}

bool call_polling(Attempt attempt, void* context, const Deadline* deadline) {
  arrowdev_error error;
  int32_t status = attempt(context, 0, &error);
  if (status == ARROWDEV_TIMEOUT) return call_waiting(attempt, context, deadline);
  if (status != ARROWDEV_OK) raise_error(&error, deadline);
  return status == ARROWDEV_OK;
}

static int32_t attempt_in_python(void* function, int64_t timeout_ns, arrowdev_error* error) {
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject* result = PyObject_CallFunction(function, "LN", (long long)timeout_ns, PyLong_FromVoidPtr(error));
  int32_t status = result == NULL ? -1 : (int32_t)PyLong_AsLong(result);
  Py_XDECREF(result);
  PyGILState_Release(state);
  return status;
}

FUNCTION(repeat) {
  Deadline deadline;
  if (!start_watched_deadline(arguments, count, 1, &deadline)) return NULL;
  return call_waiting(attempt_in_python, arguments[0], &deadline) ? NONE : NULL;
}

bool add_calls(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(mismatch), ENTRY(bind), ENTRY(repeat), {0}};
  return PyModule_AddFunctions(module, functions) == 0;
}
