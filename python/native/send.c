// Sending: the objects that are parts as they stand.

#include "native.h"

static PyObject *name_dtype, *name_metadata;

// What keeps a part's pointers valid.
typedef struct {
  PyObject* value;
  Py_buffer buffer;
  arrowdev_dl_tensor tensor;
  // A PyTorch tensor has this in place of a buffer.
  int64_t torch_size;
} Hold;

// A longer dict goes through Python, which finds repeated values in linear time.
enum { FEW = 32 };

typedef struct {
  uint64_t writer;
  arrowdev_message message;
  arrowdev_message_part* parts;
  Hold* holds;
  arrowdev_message_part few_parts[FEW];
  Hold few_holds[FEW];
} Outgoing;

// NO is for an object that needs Python's help, and sets no exception.
typedef enum { FAILED = -1, NO, YES } Outcome;

static void let_go(Hold* hold) {
  if (hold->buffer.obj == NULL) return;
  PyMem_Free((void*)hold->tensor.strides);
  PyBuffer_Release(&hold->buffer);
}

static Outcome as_text(PyObject* value, arrowdev_message_part* part) {
  Py_ssize_t size;
  part->data = PyUnicode_AsUTF8AndSize(value, &size);
  part->type = ARROWDEV_PART_TEXT;
  part->size = size;
  if (part->data != NULL) return YES;
  if (!PyErr_ExceptionMatches(PyExc_UnicodeEncodeError)) return FAILED;
  PyErr_Clear();
  return NO;
}

static Outcome as_bytes(PyObject* value, uint32_t hint, arrowdev_message_part* part, Hold* hold) {
  Py_buffer* buffer = &hold->buffer;
  if (PyObject_GetBuffer(value, buffer, PyBUF_FULL_RO) < 0) return FAILED;
  part->hint = hint;
  part->data = buffer->buf;
  part->size = buffer->len;
  return buffer->ndim == 1 && strcmp(buffer->format, "B") == 0 && PyBuffer_IsContiguous(buffer, 'C');
}

static Outcome find_dtype(const NumPy* numpy, PyObject* dtype, const Dtype** found) {
  int k = 0;
  while (k < N_DTYPES && dtype != numpy->dtypes[k]) k++;
  if (k == N_DTYPES) {
    // An unpickled dtype is a copy. Metadata makes no difference to the comparison.
    PyObject* metadata = PyObject_GetAttr(dtype, name_metadata);
    if (metadata == NULL) return FAILED;
    bool plain = metadata == Py_None;
    Py_DECREF(metadata);
    int equal = 0;
    for (k = 0; plain && k < N_DTYPES; k++) {
      if ((equal = PyObject_RichCompareBool(dtype, numpy->dtypes[k], Py_EQ)) != 0) break;
    }
    if (equal <= 0) return equal;
  }
  *found = &dtypes[k];
  return YES;
}

// NumPy's users expect C's order or Fortran's, and NumPy is quickest at closing gaps.
static Outcome set_fortran_strides(Hold* hold) {
  Py_buffer* buffer = &hold->buffer;
  if (!PyBuffer_IsContiguous(buffer, 'F')) return NO;
  int64_t* strides = PyMem_Malloc(buffer->ndim * sizeof *strides);
  if (strides == NULL) return PyErr_NoMemory(), FAILED;
  for (int k = 0; k < buffer->ndim; k++) strides[k] = buffer->strides[k] / buffer->itemsize;
  hold->tensor.strides = strides;
  return YES;
}

static Outcome as_tensor(const NumPy* numpy, PyObject* array, arrowdev_message_part* part, Hold* hold) {
  const Dtype* found = NULL;
  PyObject* dtype = PyObject_GetAttr(array, name_dtype);
  Outcome outcome = dtype == NULL ? FAILED : find_dtype(numpy, dtype, &found);
  Py_XDECREF(dtype);
  if (outcome != YES) return outcome;
  Py_buffer* buffer = &hold->buffer;
  if (PyObject_GetBuffer(array, buffer, PyBUF_STRIDES) < 0) return FAILED;
  hold->tensor = (arrowdev_dl_tensor){.data = buffer->buf,
                                      .device_type = ARROW_DEVICE_CPU,
                                      .ndim = buffer->ndim,
                                      .code = found->code,
                                      .bits = found->bits,
                                      .lanes = 1,
                                      .shape = buffer->shape};
  part->type = ARROWDEV_PART_TENSOR;
  part->tensor = &hold->tensor;
  return PyBuffer_IsContiguous(buffer, 'C') ? YES : set_fortran_strides(hold);
}

static Outcome as_torch(PyObject* value, arrowdev_message_part* part, Hold* hold) {
  if ((hold->torch_size = describe_torch(value, &hold->tensor)) == 0) return NO;
  *part = (arrowdev_message_part){.type = ARROWDEV_PART_TENSOR, .hint = HINT_TORCH, .tensor = &hold->tensor};
  // Only a pickle can carry attributes.
  PyObject* attributes = PyObject_GenericGetDict(value, NULL);
  Outcome outcome = attributes == NULL ? FAILED : PyDict_Size(attributes) == 0;
  Py_XDECREF(attributes);
  return outcome;
}

// Types must match exactly: a subclass has state of its own, which only its pickle knows.
static Outcome as_part(PyObject* value, arrowdev_message_part* part, Hold* hold) {
  PyTypeObject* type = Py_TYPE(value);
  *part = (arrowdev_message_part){.type = ARROWDEV_PART_BYTES};
  hold->value = value;
  hold->buffer.obj = NULL;
  hold->tensor.strides = NULL;
  hold->torch_size = 0;
  if (type == &PyBytes_Type) return as_bytes(value, 0, part, hold);
  if (type == &PyMemoryView_Type) return as_bytes(value, HINT_MEMORYVIEW, part, hold);
  if (type == &PyByteArray_Type) return as_bytes(value, HINT_BYTEARRAY, part, hold);
  if (type == &PyUnicode_Type) return as_text(value, part);
  if (type == &PyLong_Type || type == &PyBool_Type) {
    int overflow;
    part->type = type == &PyLong_Type ? ARROWDEV_PART_INTEGER : ARROWDEV_PART_BOOLEAN;
    part->integer = PyLong_AsLongLongAndOverflow(value, &overflow);
    return overflow == 0;
  }
  if (type == &PyFloat_Type) {
    part->type = ARROWDEV_PART_REAL;
    part->real = PyFloat_AsDouble(value);
    return YES;
  }
  if (value == Py_None) {
    part->type = ARROWDEV_PART_NULL;
    return YES;
  }
  const NumPy* numpy = find_numpy(false);
  if (numpy == NULL && PyErr_Occurred()) return FAILED;
  bool is_array = numpy != NULL && (PyObject*)type == numpy->ndarray;
  return is_array ? as_tensor(numpy, value, part, hold) : as_torch(value, part, hold);
}

static Outcome set_name(PyObject* name, arrowdev_message_part* part) {
  arrowdev_message_part text;
  Outcome outcome = PyUnicode_CheckExact(name) ? as_text(name, &text) : NO;
  if (outcome != YES) return outcome;
  part->name = text.data;
  return text.size > 0 && strlen(text.data) == (size_t)text.size;
}

// The caller keeps the name and the value alive. The name may be NULL.
static Outcome add(Outgoing* out, PyObject* name, PyObject* value) {
  int64_t k = out->message.n_parts++;
  Outcome outcome = as_part(value, &out->parts[k], &out->holds[k]);
  return outcome == YES && name != NULL ? set_name(name, &out->parts[k]) : outcome;
}

static void clear(Outgoing* out) {
  while (out->message.n_parts > 0) let_go(&out->holds[--out->message.n_parts]);
}

static bool starts_in(const Hold* inner, const Hold* outer) {
  return inner->torch_size > 0 && outer->torch_size > 0 &&
         (uintptr_t)inner->tensor.data - (uintptr_t)outer->tensor.data < (size_t)outer->torch_size;
}

// Only a pickle can say that two entries are one buffer, or tensors that share memory.
static bool repeats_a_buffer(const Outgoing* out) {
  const Hold* last = &out->holds[out->message.n_parts - 1];
  for (const Hold* hold = out->holds; hold < last; hold++) {
    if (last->buffer.obj != NULL && hold->value == last->value) return true;
    if (starts_in(hold, last) || starts_in(last, hold)) return true;
  }
  return false;
}

static Outcome add_entries(Outgoing* out, PyObject* dict) {
  Outcome outcome = PyDict_Size(dict) <= FEW;
  PyObject *name, *value;
  for (Py_ssize_t at = 0; outcome == YES && PyDict_Next(dict, &at, &name, &value);) {
    outcome = add(out, name, value);
    if (outcome == YES && repeats_a_buffer(out)) outcome = NO;
  }
  return outcome;
}

static _Atomic bool met_shared_data;

// Python finds out whether an array this large lies in shared data.
static bool may_refer(const Outgoing* out) {
  for (int64_t k = 0; k < out->message.n_parts; k++) {
    const Hold* hold = &out->holds[k];
    int64_t size = hold->buffer.obj != NULL ? hold->buffer.len : hold->torch_size;
    if (out->parts[k].type != ARROWDEV_PART_BYTES && size >= LEAST_REFERENCE) return true;
  }
  return false;
}

FUNCTION(note_shared_data) {
  (void)arguments, (void)count;
  met_shared_data = true;
  return NONE;
}

FUNCTION(has_shared_data) {
  (void)arguments, (void)count;
  return PyBool_FromLong(met_shared_data);
}

// Beyond what as_part takes, a value may be an array's handle or a DLPack capsule.
static bool add_prepared_part(Outgoing* out, PyObject* entry) {
  PyObject *name, *value;
  unsigned hint;
  if (!PyArg_ParseTuple(entry, "OIO", &name, &hint, &value)) return false;
  arrowdev_message_part* part = &out->parts[out->message.n_parts];
  Outcome outcome = add(out, NULL, value);
  if (is_handle(value)) {
    part->type = ARROWDEV_PART_ARRAY;
    outcome = to_id(value, &part->array.id);
  } else if (PyCapsule_IsValid(value, "dltensor")) {
    part->type = ARROWDEV_PART_TENSOR;
    part->tensor = PyCapsule_GetPointer(value, "dltensor");
    outcome = YES;
  }
  part->hint = (hint & HINT_KIND) != 0 ? hint : part->hint | hint;
  if (outcome == YES && name != Py_None) outcome = set_name(name, part);
  if (outcome == NO) PyErr_SetString(PyExc_ValueError, "an object changed while it was being sent");
  return outcome == YES;
}

static bool add_prepared(Outgoing* out, PyObject* prepared) {
  PyObject* list;
  if (!PyArg_ParseTuple(prepared, "iO!", &out->message.mark, &PyList_Type, &list)) return false;
  Py_ssize_t count = PyList_Size(list);
  if (count > FEW) {
    char* room = PyMem_Calloc(count, sizeof *out->parts + sizeof *out->holds);
    if (room == NULL) return PyErr_NoMemory(), false;
    out->message.parts = out->parts = (arrowdev_message_part*)room;
    out->holds = (Hold*)(out->parts + count);
  }
  for (Py_ssize_t k = 0; k < count; k++) {
    if (!add_prepared_part(out, PyList_GetItem(list, k))) return false;
  }
  return true;
}

static int32_t attempt_send(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Outgoing* out = context;
  return library.writer_send_message((arrowdev_writer){out->writer}, &out->message, timeout_ns, error);
}

static int32_t attempt_append(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Outgoing* out = context;
  out->message.flags &= ~TO_SHARE;
  return library.share_append((arrowdev_share){out->writer}, &out->message, timeout_ns, error);
}

bool send_object(Writer* writer, PyObject* object, PyObject* timeout, uint32_t flags) {
  Outgoing out;
  Deadline deadline;
  if (!start_deadline(timeout, &deadline)) return false;
  deadline.watcher = (PyObject*)writer;
  out.writer = writer->id;
  out.parts = out.few_parts;
  out.holds = out.few_holds;
  out.message = (arrowdev_message){.struct_size = sizeof out.message, .flags = flags, .parts = out.parts};

  // Another thread may change a dict while the interpreter lock is released.
  bool is_dict = PyDict_CheckExact(object);
  PyObject* kept = is_dict ? PyDict_Copy(object) : Py_NewRef(object);
  Outcome outcome = kept == NULL ? FAILED : is_dict ? add_entries(&out, kept) : add(&out, NULL, kept);
  if (outcome == NO || (outcome == YES && met_shared_data && writer->refers && may_refer(&out))) {
    clear(&out);
    Py_DECREF(kept);
    kept = CALL_BACK((PyObject*)writer, take_apart, object, NULL);
    outcome = kept != NULL && add_prepared(&out, kept) ? YES : FAILED;
  }
  bool sent = outcome == YES && take_turn(writer, &deadline);
  if (sent) {
    sent = call_waiting(flags & TO_SHARE ? attempt_append : attempt_send, &out, &deadline);
    end_turn(writer);
  }
  clear(&out);
  if (out.parts != out.few_parts) PyMem_Free(out.parts);
  Py_XDECREF(kept);
  return sent;
}

FUNCTION(send_uncommitted) {
  Writer* writer = count_is(count, 2) ? as_writer(arguments[0]) : NULL;
  return writer && send_object(writer, arguments[1], Py_None, ARROWDEV_NO_COMMIT) ? NONE : NULL;
}

FUNCTION(is_part) {
  if (!count_is(count, 1)) return NULL;
  arrowdev_message_part part;
  Hold hold;
  Outcome outcome = as_part(arguments[0], &part, &hold);
  let_go(&hold);
  return outcome == FAILED ? NULL : PyBool_FromLong(outcome);
}

// A pickler asks this about every object, so the commonest are answered without running Python.
static PyObject* ask_unless_plain(PyObject* ask, PyObject* object) {
  enum { SHORT_BYTES = 1024 };
  PyTypeObject* type = Py_TYPE(object);
  bool plain = type == &PyUnicode_Type || type == &PyLong_Type || type == &PyFloat_Type || type == &PyDict_Type ||
               type == &PyList_Type || type == &PyTuple_Type || type == &PyBool_Type || object == Py_None ||
               PyType_Check(object) || (type == &PyBytes_Type && PyBytes_Size(object) < SHORT_BYTES);
  return plain ? NONE : PyObject_CallFunctionObjArgs(ask, object, NULL);
}

FUNCTION(unless_plain) {
  static PyMethodDef definition = {"persistent_id", ask_unless_plain, METH_O, NULL};
  return count_is(count, 1) ? PyCFunction_NewEx(&definition, arguments[0], NULL) : NULL;
}

bool add_send(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(send_uncommitted), ENTRY(is_part),         ENTRY(unless_plain),
                                    ENTRY(note_shared_data), ENTRY(has_shared_data), {0}};
  return (name_dtype = PyUnicode_InternFromString("dtype")) &&
         (name_metadata = PyUnicode_InternFromString("metadata")) && PyModule_AddFunctions(module, functions) == 0 &&
         PyModule_AddIntConstant(module, "LEAST_REFERENCE", LEAST_REFERENCE) == 0;
}
