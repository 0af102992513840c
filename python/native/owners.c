// The objects that own the library's handles and memory. No Python code runs when they are
// collected, so Ctrl-C cannot be swallowed there, and they work while the interpreter shuts down.

#include "native.h"

#include <pthread.h>
#include <structmember.h>

static PyTypeObject *handle_type, *memory_type;

unsigned generation;
// It starts at 1, so that no new handle matches it.
static unsigned readers_closed = 1;

static void count_fork(void) { generation++; }

Handle* new_handle(void* close) {
  Handle* handle = PyObject_New(Handle, handle_type);
  if (handle != NULL) {
    handle->id = handle->readers_closed = handle->old_tags = 0;
    handle->close = close;
    handle->generation = generation;
  }
  return handle;
}

void closes_quickly(Handle* view) { view->readers_closed = __atomic_load_n(&readers_closed, __ATOMIC_RELAXED); }

bool is_handle(PyObject* object) { return Py_TYPE(object) == handle_type; }

bool to_id(PyObject* handle, uint64_t* id) {
  if (!is_handle(handle)) {
    PyErr_SetString(PyExc_TypeError, "expected a handle");
    return false;
  }
  *id = ((Handle*)handle)->id;
  return true;
}

static PyObject* handle_new(PyTypeObject* Py_UNUSED(type), PyObject* arguments, PyObject* Py_UNUSED(keywords)) {
  PyObject* address;
  if (!PyArg_ParseTuple(arguments, "O!", &PyLong_Type, &address)) return NULL;
  return (PyObject*)new_handle(PyLong_AsVoidPtr(address));
}

static void release(Handle* handle, int64_t part) {
  // The id stays, so that the library can say that it is closed.
  arrowdev_view id = {handle->id};
  __typeof__(library.view_close) close =
      part == WHOLE ? __atomic_exchange_n(&handle->close, NULL, __ATOMIC_RELAXED) : handle->close;
  // Closing a parent's handle would start a runtime in a child that may have no use for one.
  if (close == NULL || id.id == 0 || handle->generation != generation) return;
  if ((void*)close == library.reader_close) __atomic_fetch_add(&readers_closed, 1, __ATOMIC_RELAXED);
  bool quick = handle->readers_closed == __atomic_load_n(&readers_closed, __ATOMIC_RELAXED);
  // The library may call a release that runs Python.
  PyObject *type = NULL, *value = NULL, *traceback = NULL;
  if (PyErr_Occurred()) PyErr_Fetch(&type, &value, &traceback);
  PyThreadState* thread = quick ? NULL : PyEval_SaveThread();
  if (part == WHOLE) {
    close(id, NULL);
  } else {
    library.view_release_part(id, part, NULL);
  }
  if (thread != NULL) PyEval_RestoreThread(thread);
  if (type != NULL) PyErr_Restore(type, value, traceback);
}

static void handle_dealloc(PyObject* self) {
  release((Handle*)self, WHOLE);
  free_object(self);
}

static PyObject* handle_close(PyObject* self, PyObject* Py_UNUSED(unused)) {
  release((Handle*)self, WHOLE);
  return NONE;
}

static PyObject* handle_disown(PyObject* self, PyObject* Py_UNUSED(unused)) {
  __atomic_store_n(&((Handle*)self)->close, NULL, __ATOMIC_RELAXED);
  return NONE;
}

PyObject* refuse_pickle(PyObject* Py_UNUSED(self), PyObject* Py_UNUSED(unused)) {
  return PyErr_Format(PyExc_TypeError, "arrowdev's objects cannot be pickled; send them through a Channel");
}

static PyObject* handle_value(PyObject* self, void* Py_UNUSED(unused)) {
  uint64_t id;
  return to_id(self, &id) ? PyLong_FromUnsignedLongLong(id) : NULL;
}

static PyObject* handle_out(PyObject* self, void* Py_UNUSED(unused)) {
  return PyLong_FromVoidPtr(&((Handle*)self)->id);
}

static PyType_Spec handle_spec = {
    "arrowdev._native.Handle",
    sizeof(Handle),
    0,
    Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){
        {Py_tp_new, handle_new},
        {Py_tp_dealloc, handle_dealloc},
        {Py_tp_methods, (PyMethodDef[]){{"close", handle_close, METH_NOARGS, NULL},
                                        {"disown", handle_disown, METH_NOARGS, NULL},
                                        {"__reduce__", refuse_pickle, METH_NOARGS, NULL},
                                        {0}}},
        {Py_tp_members, (PyMemberDef[]){{"old_tags", T_BOOL, offsetof(Handle, old_tags), 0, NULL}, {0}}},
        {Py_tp_getset, (PyGetSetDef[]){{.name = "value", .get = handle_value},
                                       {.name = "_as_parameter_", .get = handle_value},
                                       {.name = "out", .get = handle_out},
                                       {0}}},
        {0},
    },
};

typedef struct {
  PyObject_HEAD
  PyObject* owner;
  int64_t part;
  void* address;
  Py_ssize_t size;
} Memory;

PyObject* new_memory(PyObject* owner, int64_t part, const void* address, int64_t size) {
  Memory* memory = PyObject_New(Memory, memory_type);
  if (memory != NULL) {
    memory->owner = Py_NewRef(owner);
    memory->part = part;
    // NumPy takes a null address for "no buffer".
    memory->address = size > 0 ? (void*)address : memory;
    memory->size = size;
  }
  return (PyObject*)memory;
}

PyObject* new_memoryview(PyObject* owner, int64_t part, const void* address, int64_t size) {
  PyObject* memory = new_memory(owner, part, address, size);
  PyObject* view = memory == NULL ? NULL : PyMemoryView_FromObject(memory);
  Py_XDECREF(memory);
  return view;
}

static int memory_export(PyObject* self, Py_buffer* buffer, int flags) {
  Memory* memory = (Memory*)self;
  return PyBuffer_FillInfo(buffer, self, memory->address, memory->size, 0, flags);
}

static void memory_dealloc(PyObject* self) {
  Memory* memory = (Memory*)self;
  // The last part goes with its view.
  if (memory->part != WHOLE && Py_REFCNT(memory->owner) > 1) {
    release((Handle*)memory->owner, memory->part);
  }
  Py_DECREF(memory->owner);
  free_object(self);
}

static PyType_Spec memory_spec = {
    "arrowdev._native.Memory",
    sizeof(Memory),
    0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    (PyType_Slot[]){{Py_bf_getbuffer, memory_export}, {Py_tp_dealloc, memory_dealloc}, {0}},
};

FUNCTION(view_of) {
  int64_t address, size;
  if (!count_is(count, 3) || !to_int64(arguments[1], &address) || !to_int64(arguments[2], &size)) {
    return NULL;
  }
  return new_memoryview(arguments[0], WHOLE, (void*)(uintptr_t)address, size);
}

bool get_contiguous(PyObject* data, Py_buffer* buffer) {
  if (PyObject_GetBuffer(data, buffer, PyBUF_STRIDES) < 0) return false;
  if (PyBuffer_IsContiguous(buffer, 'C')) return true;
  PyBuffer_Release(buffer);
  PyErr_SetString(PyExc_BufferError, "the buffer is not contiguous; copy it first, with bytes()");
  return false;
}

FUNCTION(locate) {
  PyObject* view = count_is(count, 1) ? PyMemoryView_FromObject(arguments[0]) : NULL;
  Py_buffer buffer;
  if (view == NULL || !get_contiguous(view, &buffer)) {
    Py_XDECREF(view);
    return NULL;
  }
  PyObject* found = Py_BuildValue("NnN", PyLong_FromVoidPtr(buffer.buf), buffer.len, view);
  PyBuffer_Release(&buffer);
  return found;
}

bool add_owners(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(view_of), ENTRY(locate), {0}};
  pthread_atfork(NULL, NULL, count_fork);
  return add_type(module, &handle_spec, &handle_type) && add_type(module, &memory_spec, &memory_type) &&
         PyModule_AddFunctions(module, functions) == 0;
}
