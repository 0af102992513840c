// Shared data: the calls that are made for every item.

#include "native.h"

static PyTypeObject* items_type;
static PyObject* unpickle;

// Items of shared data, at the indices start, start + step and so on.
typedef struct {
  PyObject_HEAD
  const arrowdev_share_item* index;
  const char* data;
  Py_ssize_t start, step, length;
} Items;

// Takes the addresses of the index and the data, which the subclass keeps valid, and the range.
static int items_init(PyObject* self, PyObject* arguments, PyObject* Py_UNUSED(keywords)) {
  Items* items = (Items*)self;
  unsigned long long index, data;
  if (!PyArg_ParseTuple(arguments, "KKnnn", &index, &data, &items->start, &items->step, &items->length)) {
    return -1;
  }
  items->index = (const arrowdev_share_item*)(uintptr_t)index;
  items->data = (const char*)(uintptr_t)data;
  if (unpickle == NULL) {
    PyObject* pickle = PyImport_ImportModule("pickle");
    unpickle = pickle == NULL ? NULL : PyObject_GetAttrString(pickle, "loads");
    Py_XDECREF(pickle);
  }
  return unpickle == NULL ? -1 : 0;
}

static Py_ssize_t items_length(PyObject* self) { return ((Items*)self)->length; }

// An item that is only a pickle is read where it lies, with no call into the library.
static PyObject* items_at(PyObject* self, Py_ssize_t position) {
  Items* items = (Items*)self;
  if (position < 0 || position >= items->length) {
    return PyErr_Format(PyExc_IndexError, "index out of range for %zd shared items", items->length);
  }
  Py_ssize_t at = items->start + position * items->step;
  const arrowdev_share_item* item = &items->index[at];
  if (item->hint != HINT_PICKLE) return PyObject_CallMethod(self, "_decode", "n", at);
  const char* start = items->data + item->offset;
  // Bytes are quicker to make and to read than a memoryview, unless the copy is long.
  PyObject* pickled = item->size < 4096 ? PyBytes_FromStringAndSize(start, item->size)
                                        : PyMemoryView_FromMemory((char*)start, item->size, PyBUF_READ);
  PyObject* object = pickled == NULL ? NULL : PyObject_CallFunctionObjArgs(unpickle, pickled, NULL);
  Py_XDECREF(pickled);
  return object;
}

static PyObject* items_subscript(PyObject* self, PyObject* key) {
  if (PySlice_Check(key)) return PyObject_CallMethod(self, "_slice", "O", key);
  Py_ssize_t position = PyNumber_AsSsize_t(key, PyExc_IndexError);
  if (position == -1 && PyErr_Occurred()) return NULL;
  return items_at(self, position < 0 ? position + items_length(self) : position);
}

static PyType_Spec items_spec = {
    "arrowdev._native.Items",
    sizeof(Items),
    0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){{Py_tp_new, PyType_GenericNew},
                    {Py_tp_init, items_init},
                    {Py_sq_length, items_length},
                    {Py_mp_length, items_length},
                    {Py_sq_item, items_at},
                    {Py_mp_subscript, items_subscript},
                    {0}},
};

// Takes a share, an index, and what assembles the items that need Python's help.
FUNCTION(get_item) {
  uint64_t share;
  int64_t index;
  if (!count_is(count, 3) || !to_id(arguments[0], &share) || !to_int64(arguments[1], &index)) {
    return NULL;
  }
  Handle* view = new_handle(library.view_close);
  if (view == NULL) return NULL;
  arrowdev_message message = {.struct_size = sizeof message};
  arrowdev_error error;
  PyObject* item = library.share_get((arrowdev_share){share}, index, &message, &error)
                       ? raise_error(&error, NULL)
                       : object_of(&message, view, arguments[2]);
  Py_DECREF(view);
  return item;
}

// Takes a Writer whose id is a share's, and an object.
FUNCTION(append_item) {
  Writer* builder = count_is(count, 2) ? as_writer(arguments[0]) : NULL;
  return builder && send_object(builder, arguments[1], Py_None, TO_SHARE) ? NONE : NULL;
}

// Takes a share and a pickle.
FUNCTION(append_pickle) {
  uint64_t share;
  char* data;
  Py_ssize_t size;
  if (!count_is(count, 2) || !to_id(arguments[0], &share) || PyBytes_AsStringAndSize(arguments[1], &data, &size) < 0) {
    return NULL;
  }
  arrowdev_message_part part = {.hint = HINT_PICKLE, .data = data, .size = size};
  arrowdev_message message = {.struct_size = sizeof message, .parts = &part, .n_parts = 1};
  arrowdev_error error;
  PyThreadState* thread = size < LONG_COPY ? NULL : PyEval_SaveThread();
  int32_t status = library.share_append((arrowdev_share){share}, &message, 0, &error);
  if (thread != NULL) PyEval_RestoreThread(thread);
  return status ? raise_error(&error, NULL) : NONE;
}

bool add_shares(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(get_item), ENTRY(append_item), ENTRY(append_pickle), {0}};
  return add_type(module, &items_spec, &items_type) && PyModule_AddFunctions(module, functions) == 0;
}
