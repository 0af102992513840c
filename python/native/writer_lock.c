// A thread's turn at a writer, which keeps other threads out of a stream or of a unit built in
// place.

#include "native.h"

static PyTypeObject* turn_type;

static int32_t attempt_lock(void* lock, int64_t timeout_ns, arrowdev_error* error) {
  if (PyThread_acquire_lock_timed(lock, timeout_ns / 1000, 0) == PY_LOCK_ACQUIRED) return ARROWDEV_OK;
  *error = (arrowdev_error){
      .status = ARROWDEV_TIMEOUT, .lane = -1, .message = "another thread kept the writer busy until the timeout"};
  return ARROWDEV_TIMEOUT;
}

bool note_sender(Writer* writer) {
  static uint64_t threads;
  static _Thread_local uint64_t self;
  if (self == 0) self = __atomic_add_fetch(&threads, 1, __ATOMIC_RELAXED);
  if (__atomic_load_n(&writer->last_sender, __ATOMIC_RELAXED) == self) return true;
  PyObject* noted = CALL_BACK((PyObject*)writer, note_sender, NULL);
  if (noted == NULL) return false;
  Py_DECREF(noted);
  __atomic_store_n(&writer->last_sender, self, __ATOMIC_RELAXED);
  return true;
}

bool take_turn(Writer* writer, const Deadline* deadline) {
  unsigned long self = PyThread_get_thread_ident();
  if (__atomic_load_n(&writer->owner, __ATOMIC_RELAXED) != self) {
    if (!PyThread_acquire_lock(writer->lock, NOWAIT_LOCK) && !call_waiting(attempt_lock, writer->lock, deadline))
      return false;
    __atomic_store_n(&writer->owner, self, __ATOMIC_RELAXED);
  }
  writer->depth++;
  return true;
}

void end_turn(Writer* writer) {
  if (--writer->depth > 0) return;
  __atomic_store_n(&writer->owner, 0, __ATOMIC_RELAXED);
  PyThread_release_lock(writer->lock);
}

// A with block that has a writer to itself. It is C, so that Ctrl-C cannot come between taking the
// lock and entering the block, or between leaving it and releasing the lock.
typedef struct {
  PyObject_HEAD
  // The writer, the timeout, and what opens a unit and gives its draft, or None.
  PyObject* arguments;
  PyObject* draft;
  bool held;
} Turn;

enum { TURN_WRITER, TURN_TIMEOUT, TURN_BEGIN, TURN_ARGUMENTS };

static PyObject* turn_new(PyTypeObject* type, PyObject* arguments, PyObject* Py_UNUSED(keywords)) {
  if (!count_is(PyTuple_Size(arguments), TURN_ARGUMENTS) ||
      as_writer(PyTuple_GetItem(arguments, TURN_WRITER)) == NULL) {
    return NULL;
  }
  Turn* turn = (Turn*)PyType_GenericAlloc(type, 0);
  if (turn != NULL) turn->arguments = Py_NewRef(arguments);
  return (PyObject*)turn;
}

static void leave(Turn* turn) {
  if (!turn->held) return;
  turn->held = false;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  if (turn->draft != NULL) PyObject_SetAttrString(turn->draft, "_open", Py_False);
  Py_CLEAR(turn->draft);
  Writer* writer = (Writer*)PyTuple_GetItem(turn->arguments, TURN_WRITER);
  if (PyTuple_GetItem(turn->arguments, TURN_BEGIN) != Py_None) {
    // This fails, and does no harm, if the draft was sent.
    library.writer_abort_unit((arrowdev_writer){writer->id}, NULL);
  }
  end_turn(writer);
  PyErr_Restore(type, value, traceback);
}

static PyObject* turn_enter(PyObject* self, PyObject* Py_UNUSED(unused)) {
  Turn* turn = (Turn*)self;
  if (turn->held) return PyErr_Format(PyExc_ValueError, "this block is open already");
  Deadline deadline;
  Writer* writer = (Writer*)PyTuple_GetItem(turn->arguments, TURN_WRITER);
  if (!start_deadline(PyTuple_GetItem(turn->arguments, TURN_TIMEOUT), &deadline) || !note_sender(writer) ||
      !take_turn(writer, &deadline)) {
    return NULL;
  }
  turn->held = true;
  PyObject* begin = PyTuple_GetItem(turn->arguments, TURN_BEGIN);
  if (begin == Py_None) return NONE;
  turn->draft = PyObject_CallNoArgs(begin);
  if (turn->draft == NULL) leave(turn);
  return Py_XNewRef(turn->draft);
}

static PyObject* turn_exit(PyObject* self, PyObject* Py_UNUSED(arguments)) {
  leave((Turn*)self);
  return NONE;
}

static void turn_dealloc(PyObject* self) {
  leave((Turn*)self);
  Py_DECREF(((Turn*)self)->arguments);
  free_object(self);
}

static PyType_Spec turn_spec = {
    "arrowdev._native.Turn",
    sizeof(Turn),
    0,
    Py_TPFLAGS_DEFAULT,
    (PyType_Slot[]){
        {Py_tp_new, turn_new},
        {Py_tp_dealloc, turn_dealloc},
        {Py_tp_methods,
         (PyMethodDef[]){
             {"__enter__", turn_enter, METH_NOARGS, NULL}, {"__exit__", turn_exit, METH_VARARGS, NULL}, {0}}},
        {0},
    },
};

bool add_turns(PyObject* module) { return add_type(module, &turn_spec, &turn_type); }
