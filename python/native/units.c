// Units that are written and read step by step, as by SPDL.

#include "native.h"

typedef struct {
  uint64_t end;
  void* data;
  int64_t size, offset;
  Handle* loan;
} Step;

static int32_t attempt_begin(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Step* step = context;
  return library.writer_begin_unit((arrowdev_writer){step->end}, step->size, timeout_ns, error);
}

FUNCTION(begin_unit) {
  Step step;
  Deadline deadline;
  if (!start_watched_deadline(arguments, count, 2, &deadline) || !to_id(arguments[0], &step.end) ||
      !to_int64(arguments[1], &step.size)) {
    return NULL;
  }
  // Only a channel gives a size, and it may have to grow first.
  bool begun = (step.size < 0 ? call_polling : call_waiting)(attempt_begin, &step, &deadline);
  return begun ? NONE : NULL;
}

static int32_t attempt_write(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Step* step = context;
  return library.writer_write_binary((arrowdev_writer){step->end}, step->data, step->size, timeout_ns, &step->offset,
                                     error);
}

FUNCTION(write_binary) {
  Step step;
  Deadline deadline;
  Py_buffer buffer;
  if (!count_is(count, 3) || !to_id(arguments[0], &step.end) || !start_deadline(arguments[2], &deadline) ||
      !get_contiguous(arguments[1], &buffer)) {
    return NULL;
  }
  step.data = buffer.buf;
  step.size = buffer.len;
  bool written = (step.size < LONG_COPY ? call_polling : call_waiting)(attempt_write, &step, &deadline);
  PyBuffer_Release(&buffer);
  return written ? Py_BuildValue("LL", (long long)step.offset, (long long)step.size) : NULL;
}

static int32_t attempt_lend(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Step* step = context;
  return library.writer_lend((arrowdev_writer){step->end}, step->size, timeout_ns, &step->data,
                             (arrowdev_view*)&step->loan->id, error);
}

FUNCTION(reserve) {
  Step step;
  if (!count_is(count, 2) || !to_id(arguments[0], &step.end) || !to_int64(arguments[1], &step.size) ||
      !(step.loan = new_handle(library.view_close))) {
    return NULL;
  }
  PyObject* bytes = call_waiting(attempt_lend, &step, &(Deadline){-1, -1, NULL})
                        ? new_memoryview((PyObject*)step.loan, WHOLE, step.data, step.size)
                        : NULL;
  Py_DECREF(step.loan);
  return bytes;
}

FUNCTION(commit_unit) {
  uint64_t writer;
  int64_t span;
  arrowdev_error error;
  if (!count_is(count, 1) || !to_id(arguments[0], &writer)) return NULL;
  if (library.writer_commit_unit((arrowdev_writer){writer}, 0, &span, &error)) return raise_error(&error, NULL);
  return PyLong_FromLongLong(span);
}

// A short copy out of a ring goes to a bytearray. A long one goes to the library's pool, whose
// pages are already mapped.
static PyObject* copy_binary(const Step* step) {
  arrowdev_error error;
  PyObject* copy = PyByteArray_FromStringAndSize(NULL, step->size);
  if (copy == NULL) return NULL;
  char* target = PyByteArray_AsString(copy);
  PyObject* view = library.reader_copy_binary((arrowdev_reader){step->end}, step->offset, step->size, target, &error)
                       ? raise_error(&error, NULL)
                       : PyMemoryView_FromObject(copy);
  Py_DECREF(copy);
  return view;
}

FUNCTION(read_binary) {
  Step step;
  if (!count_is(count, 4) || !to_id(arguments[0], &step.end) || !to_int64(arguments[1], &step.offset) ||
      !to_int64(arguments[2], &step.size)) {
    return NULL;
  }
  bool copies = arguments[3] != Py_True;
  // None stands for a reader of pinned memory, which only the library can give.
  if (arguments[3] == Py_False && step.size > 0 && step.size < LONG_COPY) return copy_binary(&step);

  Handle* view = new_handle(library.view_close);
  if (view == NULL) return NULL;
  if (!copies) closes_quickly(view);
  void* data;
  arrowdev_error error;
  PyThreadState* thread = copies ? PyEval_SaveThread() : NULL;
  int32_t status = library.reader_read_binary((arrowdev_reader){step.end}, step.offset, step.size, &data,
                                              (arrowdev_view*)&view->id, &error);
  if (thread != NULL) PyEval_RestoreThread(thread);
  PyObject* bytes = status ? raise_error(&error, NULL) : new_memoryview((PyObject*)view, WHOLE, data, step.size);
  Py_DECREF(view);
  return bytes;
}

FUNCTION(end_unit) {
  uint64_t reader;
  arrowdev_error error;
  if (!count_is(count, 1) || !to_id(arguments[0], &reader)) return NULL;
  return library.reader_end_unit((arrowdev_reader){reader}, &error) ? raise_error(&error, NULL) : NONE;
}

bool add_units(PyObject* module) {
  static PyMethodDef functions[] = {
      ENTRY(begin_unit),
      ENTRY(write_binary),
      ENTRY(reserve),
      ENTRY(commit_unit),
      ENTRY(read_binary),
      ENTRY(end_unit),
      {0},
  };
  return PyModule_AddFunctions(module, functions) == 0;
}
