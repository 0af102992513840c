// The base classes of Writer and Channel, which have the methods that are called for every item.
// Whatever is rare, such as a first use or a failure, goes to the private methods of the subclass.

#include "native.h"

#include <structmember.h>

static PyTypeObject *writer_type, *channel_type;
struct Callbacks callbacks;

#define METHOD(name) \
  static PyObject* name(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords)
#define METHOD_ENTRY(name, function, doc) \
  {name, (PyCFunction)(void (*)(void))function, METH_FASTCALL | METH_KEYWORDS, name doc}

// A method's two parameters. A value starts as the default, or as NULL if it must be given.
typedef struct {
  const char *method, *names[2];
  PyObject* values[2];
} Parameters;

static bool start_call(Parameters* p, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  // A loop that is itself in C, such as map's, would never look for Ctrl-C.
  if (PyErr_CheckSignals() < 0) return false;
  if (count > 2) {
    return PyErr_Format(PyExc_TypeError, "%s() takes at most 2 arguments", p->method), false;
  }
  for (Py_ssize_t k = 0; k < count; k++) p->values[k] = arguments[k];
  for (Py_ssize_t k = 0; keywords != NULL && k < PyTuple_Size(keywords); k++) {
    PyObject* name = PyTuple_GetItem(keywords, k);
    int at = 0;
    while (at < 2 && PyUnicode_CompareWithASCIIString(name, p->names[at]) != 0) at++;
    if (at == 2 || at < count) {
      const char* fault = at == 2 ? "an unexpected keyword" : "multiple values for";
      return PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", p->method, fault, name), false;
    }
    p->values[at] = arguments[count + k];
  }
  if (p->values[0] == NULL) {
    PyErr_Format(PyExc_TypeError, "%s() is missing the argument '%s'", p->method, p->names[0]);
  }
  return p->values[0] != NULL;
}

// Clears the exception that is set, and gives it.
static PyObject* take_exception(void) {
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  if (traceback != NULL) PyException_SetTraceback(value, traceback);
  Py_XDECREF(type);
  Py_XDECREF(traceback);
  return value;
}

// Gives an attribute or, while that is None, what the method that sets it gives.
static PyObject* get_or_open(PyObject* self, PyObject* name, PyObject* open) {
  PyObject* end = PyObject_GetAttr(self, name);
  if (end != Py_None) return end;
  Py_DECREF(end);
  return PyObject_CallMethodObjArgs(self, open, NULL);
}

Writer* as_writer(PyObject* object) {
  if (PyObject_TypeCheck(object, writer_type)) return (Writer*)object;
  return (Writer*)PyErr_Format(PyExc_TypeError, "expected a writer");
}

static PyObject* writer_new(PyTypeObject* type, PyObject* Py_UNUSED(arguments), PyObject* Py_UNUSED(keywords)) {
  Writer* writer = (Writer*)PyType_GenericAlloc(type, 0);
  if (writer == NULL) return NULL;
  writer->closed = true;
  if ((writer->lock = PyThread_allocate_lock()) != NULL) return (PyObject*)writer;
  Py_DECREF(writer);
  return PyErr_NoMemory();
}

static void writer_dealloc(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  if (((Writer*)self)->lock != NULL) PyThread_free_lock(((Writer*)self)->lock);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

METHOD(writer_send) {
  Parameters p = {"send", {"obj", "timeout"}, {NULL, Py_None}};
  Writer* writer = as_writer(self);
  if (writer == NULL || !start_call(&p, arguments, count, keywords)) return NULL;
  if (writer->closed) {
    PyObject* open = CALL_BACK(self, require_open, NULL);
    if (open == NULL) return NULL;
    Py_DECREF(open);
  }
  if (!note_sender(writer)) return NULL;
  if (send_object(writer, p.values[0], p.values[1], 0)) return NONE;
  PyObject* error = take_exception();
  PyObject* noted = CALL_BACK(self, note, error, NULL);
  if (noted == NULL) {
    Py_DECREF(error);
    return NULL;
  }
  Py_DECREF(noted);
  PyErr_Restore(PyObject_Type(error), error, PyException_GetTraceback(error));
  return NULL;
}

static PyType_Spec writer_spec = {
    "arrowdev._native.Writer",
    sizeof(Writer),
    0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){
        {Py_tp_new, writer_new},
        {Py_tp_dealloc, writer_dealloc},
        {Py_tp_members, (PyMemberDef[]){{"_id", T_ULONGLONG, offsetof(Writer, id), 0, NULL},
                                        {"closed", T_BOOL, offsetof(Writer, closed), 0, NULL},
                                        {"_refers", T_BOOL, offsetof(Writer, refers), 0, NULL},
                                        {0}}},
        {Py_tp_methods, (PyMethodDef[]){METHOD_ENTRY("send", writer_send,
                                                     "($self, /, obj, timeout=None)\n--\n\n"
                                                     "Copies an object into the lane, waiting for space."),
                                        {"__reduce__", refuse_pickle, METH_NOARGS, NULL},
                                        {0}}},
        {0},
    },
};

METHOD(channel_send) {
  PyObject* writer = get_or_open(self, callbacks.writer, callbacks.claim);
  PyObject* sent = writer == NULL ? NULL : writer_send(writer, arguments, count, keywords);
  Py_XDECREF(writer);
  return sent;
}

METHOD(channel_recv) {
  Parameters p = {"recv", {"timeout", "copy"}, {Py_None, Py_False}};
  if (!start_call(&p, arguments, count, keywords)) return NULL;
  int copy = p.values[1] == Py_False ? 0 : PyObject_IsTrue(p.values[1]);
  Receiving how = {.flags = copy ? ARROWDEV_ALWAYS_COPY : 0};
  if (copy < 0 || !start_deadline(p.values[0], &how.deadline)) return NULL;
  how.deadline.watcher = self;
  PyObject* reader = get_or_open(self, callbacks.reader, callbacks.read);
  how.assemble = reader == NULL ? NULL : PyObject_GetAttr(self, callbacks.assemble);
  PyObject* item = how.assemble == NULL ? NULL : receive_item(reader, &how);
  bool in_doubt =
      how.status == ARROWDEV_DEADLOCK || how.status == ARROWDEV_SHUTDOWN || how.status == ARROWDEV_STALE_HANDLE;
  if (in_doubt && PyErr_ExceptionMatches(PyExc_Exception)) {
    PyObject* error = take_exception();
    PyObject* resume = PyObject_GetAttr(self, callbacks.resume);
    item = PyObject_CallFunction(resume, "NOLOd", error, reader, (long long)how.flags, p.values[0],
                                 seconds_left(&how.deadline));
    Py_XDECREF(resume);
  }
  Py_XDECREF(how.assemble);
  Py_XDECREF(reader);
  return item;
}

static PyType_Spec channel_spec = {
    "arrowdev._native.Channel",
    0,
    0,
    Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    (PyType_Slot[]){
        {Py_tp_methods,
         (PyMethodDef[]){METHOD_ENTRY("send", channel_send,
                                      "($self, /, obj, timeout=None)\n--\n\n"
                                      "Copies an object into this process's lane, waiting while the receiver "
                                      "is behind.\n\nRaises BufferError if it can never fit, and Cancelled if "
                                      "the receiver has left this epoch."),
                         METHOD_ENTRY("recv", channel_recv,
                                      "($self, /, timeout=None, copy=False)\n--\n\n"
                                      "Gives the next item, or raises EOFError once every writer has finished."
                                      "\n\nIts arrays are views of the channel's memory, unless `copy` is set."),
                         {0}}},
        {0},
    },
};

bool add_ends(PyObject* module) {
#define INTERN(name) \
  if ((callbacks.name = PyUnicode_InternFromString("_" #name)) == NULL) return false;
  EACH_CALLBACK(INTERN)
  return add_type(module, &writer_spec, &writer_type) && add_type(module, &channel_spec, &channel_type);
}
