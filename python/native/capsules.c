// Arrow's and DLPack's PyCapsules, and the Python objects that the library holds.

#include "native.h"

#include <errno.h>

// A capsule points at its name, so each has to be static.
static const struct Kind {
  const char *name, *used_name;
  size_t size;
} kinds[] = {
    {"arrow_schema", NULL, sizeof(struct ArrowSchema)},
    {"arrow_array", NULL, sizeof(struct ArrowArray)},
    {"arrow_device_array", NULL, sizeof(struct ArrowDeviceArray)},
    {"arrow_array_stream", NULL, sizeof(struct ArrowArrayStream)},
    {"arrow_device_array_stream", NULL, sizeof(struct ArrowDeviceArrayStream)},
    {"dltensor", "used_dltensor", 0},
    {"dltensor_versioned", "used_dltensor_versioned", 0},
};

static const struct Kind* kind_named(PyObject* name) {
  for (size_t k = 0; PyUnicode_Check(name) && k < sizeof kinds / sizeof *kinds; k++) {
    if (PyUnicode_CompareWithASCIIString(name, kinds[k].name) == 0) return &kinds[k];
  }
  PyErr_Format(PyExc_ValueError, "no capsule is named %R", name);
  return NULL;
}

static PyObject* own_struct(void* pointer, const char* name) {
  return PyCapsule_New(pointer, name, library.capsule_destructor(PyCapsule_GetName, PyCapsule_GetPointer, free));
}

FUNCTION(arrow_capsule) {
  const struct Kind* kind = count_is(count, 1) ? kind_named(arguments[0]) : NULL;
  if (kind == NULL) return NULL;
  void* zeroed = calloc(1, kind->size);
  PyObject* capsule = zeroed == NULL ? PyErr_NoMemory() : own_struct(zeroed, kind->name);
  if (capsule != NULL) return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(zeroed));
  free(zeroed);
  return NULL;
}

FUNCTION(tensor_capsule) {
  const struct Kind* kind = count_is(count, 2) ? kind_named(arguments[1]) : NULL;
  int64_t address;
  if (kind == NULL || !to_int64(arguments[0], &address)) return NULL;
  return own_struct((void*)(uintptr_t)address, kind->name);
}

FUNCTION(capsule_pointer) {
  const struct Kind* kind = count_is(count, 2) ? kind_named(arguments[1]) : NULL;
  if (kind == NULL) return NULL;
  if (!PyCapsule_IsValid(arguments[0], kind->name)) {
    return PyErr_Format(PyExc_TypeError, "expected a PyCapsule named '%s', not %R", kind->name, arguments[0]);
  }
  return PyLong_FromVoidPtr(PyCapsule_GetPointer(arguments[0], kind->name));
}

FUNCTION(mark_used) {
  const struct Kind* kind = count_is(count, 3) ? kind_named(arguments[1]) : NULL;
  if (kind == NULL) return NULL;
  const char* name = arguments[2] == Py_True ? kind->used_name : kind->name;
  return PyCapsule_SetName(arguments[0], name) == 0 ? NONE : NULL;
}

FUNCTION(retain) {
  if (!count_is(count, 1)) return NULL;
  Py_INCREF(arguments[0]);
  return NONE;
}

FUNCTION(release) {
  if (!count_is(count, 1)) return NULL;
  Py_DECREF(arguments[0]);
  return NONE;
}

// An arrowdev_release_fn that undoes retain. Once Python is exiting it leaves the object alone.
static void release_object(void* object) {
  if (!Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  Py_DECREF((PyObject*)object);
  PyGILState_Release(state);
}

// A Python iterator as an Arrow stream. A ctypes callback would print an exception that came on its
// first or last line, such as Ctrl-C's, and the consumer would see the end of the stream.
typedef struct {
  PyObject* source;
  bool on_cpu;
  char problem[4096];
} Feed;

void keep_failure(PyObject* source, char* problem, size_t size) {
  PyObject *type, *error, *traceback;
  PyErr_Fetch(&type, &error, &traceback);
  PyErr_NormalizeException(&type, &error, &traceback);
  if (traceback != NULL) PyException_SetTraceback(error, traceback);
  PyObject_SetAttrString(source, "failure", error);
  PyObject* name = PyObject_GetAttrString(type, "__name__");
  PyObject* said = name == NULL ? NULL : PyUnicode_FromFormat("%U: %S", name, error);
  const char* text = said == NULL ? NULL : PyUnicode_AsUTF8AndSize(said, NULL);
  snprintf(problem, size, "%s", text ? text : "Python code raised");
  PyErr_Clear();
  PyObject* references[] = {said, name, type, error, traceback};
  for (size_t k = 0; k < sizeof references / sizeof *references; k++) Py_XDECREF(references[k]);
}

static int fill(Feed* feed, const char* method, void* out) {
  if (!Py_IsInitialized()) return ECANCELED;
  PyGILState_STATE state = PyGILState_Ensure();
  PyObject* result = PyObject_CallMethod(feed->source, method, "Ni", PyLong_FromVoidPtr(out), feed->on_cpu);
  if (result == NULL) keep_failure(feed->source, feed->problem, sizeof feed->problem);
  Py_XDECREF(result);
  PyGILState_Release(state);
  return result == NULL ? EIO : 0;
}

static int fill_array(Feed* feed, struct ArrowArray* out) {
  *out = (struct ArrowArray){0};
  int code = fill(feed, "fill_array", out);
  if (code != 0 && out->release != NULL) out->release(out);
  return code;
}

#define CALLBACKS(prefix, Stream, Array)                                                                      \
  static int prefix##_schema(struct Stream* stream, struct ArrowSchema* out) {                                \
    return fill(stream->private_data, "fill_schema", out);                                                    \
  }                                                                                                           \
  static int prefix##_next(struct Stream* stream, struct Array* out) {                                        \
    return fill_array(stream->private_data, (struct ArrowArray*)out);                                         \
  }                                                                                                           \
  static const char* prefix##_error(struct Stream* stream) { return ((Feed*)stream->private_data)->problem; } \
  static void prefix##_release(struct Stream* stream) {                                                       \
    stream->release = NULL;                                                                                   \
    release_object(((Feed*)stream->private_data)->source);                                                    \
    free(stream->private_data);                                                                               \
  }

CALLBACKS(cpu, ArrowArrayStream, ArrowArray)
CALLBACKS(device, ArrowDeviceArrayStream, ArrowDeviceArray)

FUNCTION(feed_stream) {
  int64_t address, device_type;
  if (!count_is(count, 3) || !to_int64(arguments[0], &address) || !to_int64(arguments[2], &device_type)) {
    return NULL;
  }
  Feed* feed = malloc(sizeof *feed);
  if (feed == NULL) return PyErr_NoMemory();
  *feed = (Feed){.source = Py_NewRef(arguments[1]), .on_cpu = device_type == 0};
  if (feed->on_cpu) {
    *(struct ArrowArrayStream*)(uintptr_t)address =
        (struct ArrowArrayStream){cpu_schema, cpu_next, cpu_error, cpu_release, feed};
  } else {
    *(struct ArrowDeviceArrayStream*)(uintptr_t)address =
        (struct ArrowDeviceArrayStream){device_type, device_schema, device_next, device_error, device_release, feed};
  }
  return NONE;
}

// Some consumers, such as Polars, hold the interpreter lock while they wait for a stream, whose
// writer may be a thread that needs it. These callbacks let go of it round the library's.
#define UNLOCKED(code, call)                                            \
  if (!Py_IsInitialized() || PyGILState_GetThisThreadState() == NULL) { \
    code = call;                                                        \
  } else {                                                              \
    PyGILState_STATE state = PyGILState_Ensure();                       \
    Py_BEGIN_ALLOW_THREADS code = call;                                 \
    Py_END_ALLOW_THREADS PyGILState_Release(state);                     \
  }

#define UNLOCKING(prefix, Stream, Array)                                       \
  static int prefix##_schema(struct Stream* stream, struct ArrowSchema* out) { \
    struct Stream* inner = stream->private_data;                               \
    int code;                                                                  \
    UNLOCKED(code, inner->get_schema(inner, out))                              \
    return code;                                                               \
  }                                                                            \
  static int prefix##_next(struct Stream* stream, struct Array* out) {         \
    struct Stream* inner = stream->private_data;                               \
    int code;                                                                  \
    UNLOCKED(code, inner->get_next(inner, out))                                \
    return code;                                                               \
  }                                                                            \
  static const char* prefix##_error(struct Stream* stream) {                   \
    struct Stream* inner = stream->private_data;                               \
    return inner->get_last_error(inner);                                       \
  }                                                                            \
  static void prefix##_release(struct Stream* stream) {                        \
    struct Stream* inner = stream->private_data;                               \
    stream->release = NULL;                                                    \
    inner->release(inner);                                                     \
    free(inner);                                                               \
  }                                                                            \
  static PyObject* prefix##_wrap(struct Stream* stream) {                      \
    struct Stream* inner = malloc(sizeof *inner);                              \
    if (inner == NULL) return PyErr_NoMemory();                                \
    *inner = *stream;                                                          \
    stream->get_schema = prefix##_schema;                                      \
    stream->get_next = prefix##_next;                                          \
    stream->get_last_error = prefix##_error;                                   \
    stream->release = prefix##_release;                                        \
    stream->private_data = inner;                                              \
    return NONE;                                                               \
  }

UNLOCKING(unlocked_cpu, ArrowArrayStream, ArrowArray)
UNLOCKING(unlocked_device, ArrowDeviceArrayStream, ArrowDeviceArray)

FUNCTION(unlock_stream) {
  int64_t address;
  if (!count_is(count, 2) || !to_int64(arguments[0], &address)) return NULL;
  void* stream = (void*)(uintptr_t)address;
  return arguments[1] == Py_True ? unlocked_cpu_wrap(stream) : unlocked_device_wrap(stream);
}

bool add_capsules(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(arrow_capsule), ENTRY(tensor_capsule), ENTRY(capsule_pointer),
                                    ENTRY(mark_used),     ENTRY(retain),         ENTRY(release),
                                    ENTRY(feed_stream),   ENTRY(unlock_stream),  {0}};
  return PyModule_AddFunctions(module, functions) == 0 &&
         PyModule_AddIntConstant(module, "RELEASE_OBJECT", (long)(uintptr_t)release_object) == 0;
}
