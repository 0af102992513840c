// Receiving: a message's parts become Python objects. Python assembles whatever is more than one
// of those, or a dict of them.

#include "native.h"

// The tags up to this one gave a unit its meaning in the first release.
enum { LAST_OLD_TAG = 9 };

// Makes the tensors that are not NumPy's.
static PyObject* make_tensor;

typedef struct {
  uint64_t reader;
  arrowdev_receive_options options;
  Receiving* how;
  arrowdev_message message;
  PyObject* view;
  // The tag, if it is one of the first release.
  unsigned old_tag;
  // Set once a part needs Python's help.
  bool unfinished;
} Incoming;

static int32_t attempt_receive(void* context, int64_t timeout_ns, arrowdev_error* error) {
  Incoming* in = context;
  in->how->status = library.reader_receive_message((arrowdev_reader){in->reader}, -1, &in->options, in->how->target,
                                                   timeout_ns, &in->message, error);
  // Only the first attempt may hold the interpreter lock.
  in->options.flags &= ~ARROWDEV_QUICK;
  return in->how->status;
}

// A view that outlives this call must not hold the parts that were copied or have other owners.
static void done_with(Incoming* in, int64_t k) {
  if (in->message.n_parts > 1) library.view_release_part(in->message.view, k, NULL);
}

static PyObject* copy_bytes(Incoming* in, int64_t k, bool mutable) {
  const arrowdev_message_part* part = &in->message.parts[k];
  PyObject* copy = (mutable ? PyByteArray_FromStringAndSize : PyBytes_FromStringAndSize)(NULL, part->size);
  if (copy == NULL || part->size == 0) return copy;
  char* target = mutable ? PyByteArray_AsString(copy) : PyBytes_AsString(copy);
  PyThreadState* thread = part->size < LONG_COPY ? NULL : PyEval_SaveThread();
  memcpy(target, part->data, part->size);
  if (thread != NULL) PyEval_RestoreThread(thread);
  done_with(in, k);
  return copy;
}

static PyObject* array_handle(Incoming* in, int64_t k) {
  arrowdev_error error;
  Handle* array = new_handle(library.array_close);
  if (array == NULL) return NULL;
  if (library.view_array(in->message.view, k, (arrowdev_array*)&array->id, &error)) {
    Py_DECREF(array);
    return raise_error(&error, NULL);
  }
  done_with(in, k);
  return (PyObject*)array;
}

static PyObject* tuple_of(const int64_t* numbers, int count, int64_t factor) {
  PyObject* tuple = PyTuple_New(count);
  for (int k = 0; tuple != NULL && k < count; k++) {
    PyObject* number = PyLong_FromLongLong(numbers[k] * factor);
    if (number == NULL || PyTuple_SetItem(tuple, k, number) < 0) Py_CLEAR(tuple);
  }
  return tuple;
}

// Gives None for row-major order.
static PyObject* strides_of(const arrowdev_dl_tensor* tensor, int64_t factor) {
  int64_t expected = 1;
  for (int k = tensor->ndim - 1; tensor->strides != NULL && k >= 0; k--) {
    if (tensor->strides[k] != expected) return tuple_of(tensor->strides, tensor->ndim, factor);
    expected *= tensor->shape[k];
  }
  return NONE;
}

// A small part that stayed in the arena would keep its neighbours there, and the view that lists
// them. Only a message's sole part is worth leaving, unless making its object takes longer than a copy.
static bool is_worth_copying(const Incoming* in, int64_t k) {
  enum { SMALL = 64 << 10 };
  const arrowdev_message_part* parts = in->message.parts;
  if (parts[k].size >= SMALL) return false;
  bool worth = (parts[k].hint & HINT_KIND) == HINT_TORCH;
  for (int64_t other = 0; !worth && other < in->message.n_parts; other++) {
    worth = other != k && parts[other].type < ARROWDEV_PART_TEXT;
  }
  return worth;
}

static PyObject* memory_of(Incoming* in, int64_t k) {
  enum { ALIGNMENT = 64 };
  const arrowdev_message_part* part = &in->message.parts[k];
  if (part->size == 0) return new_memory(Py_None, WHOLE, NULL, 0);
  if (!is_worth_copying(in, k)) return new_memory(in->view, k, part->data, part->size);
  PyObject* owner = PyBytes_FromStringAndSize(NULL, part->size + ALIGNMENT - 1);
  if (owner == NULL) return NULL;
  char* copy = PyBytes_AsString(owner);
  copy += -(uintptr_t)copy % ALIGNMENT;
  PyObject* memory = new_memory(owner, WHOLE, memcpy(copy, part->data, part->size), part->size);
  Py_DECREF(owner);
  done_with(in, k);
  return memory;
}

static PyObject* numpy_array(Incoming* in, int64_t k, PyObject* ndarray, PyObject* dtype) {
  const arrowdev_dl_tensor* tensor = in->message.parts[k].tensor;
  PyObject* shape = tuple_of(tensor->shape, tensor->ndim, 1);
  PyObject* strides = shape == NULL ? NULL : strides_of(tensor, tensor->bits / 8);
  PyObject* memory = strides == NULL ? NULL : memory_of(in, k);
  PyObject* array = NULL;
  if (memory != NULL) {
    array = strides == Py_None ? PyObject_CallFunctionObjArgs(ndarray, shape, dtype, memory, NULL)
                               : PyObject_CallFunction(ndarray, "OOOiO", shape, dtype, memory, 0, strides);
  }
  Py_XDECREF(shape);
  Py_XDECREF(strides);
  Py_XDECREF(memory);
  return array;
}

static PyObject* tensor_of(Incoming* in, int64_t k) {
  const arrowdev_message_part* part = &in->message.parts[k];
  const arrowdev_dl_tensor* tensor = part->tensor;
  bool on_cpu = tensor->device_type == ARROW_DEVICE_CPU;
  bool for_numpy = on_cpu && tensor->lanes == 1 && (part->hint & HINT_KIND) != HINT_TORCH;
  const NumPy* numpy = for_numpy ? find_numpy(true) : NULL;
  for (int d = 0; numpy != NULL && d < N_DTYPES; d++) {
    if (dtypes[d].code == tensor->code && dtypes[d].bits == tensor->bits) {
      return numpy_array(in, k, numpy->ndarray, numpy->dtypes[d]);
    }
  }
  if (PyErr_Occurred()) return NULL;
  // On a device, only a tensor in PyTorch's own memory has an address.
  bool by_address = !on_cpu && part->data != NULL;
  PyObject* data = on_cpu ? memory_of(in, k) : by_address ? PyLong_FromVoidPtr((void*)part->data) : array_handle(in, k);
  return PyObject_CallFunction(make_tensor, "IN(iii)NN", part->hint, data, tensor->code, tensor->bits, tensor->lanes,
                               tuple_of(tensor->shape, tensor->ndim, 1), strides_of(tensor, 1));
}

static PyObject* value_of(Incoming* in, int64_t k) {
  const arrowdev_message_part* part = &in->message.parts[k];
  uint32_t kind = part->hint & HINT_KIND;
  in->unfinished |= kind > HINT_BYTEARRAY && kind != HINT_TORCH;
  switch (part->type) {
    case ARROWDEV_PART_BYTES:
      if (kind == HINT_MEMORYVIEW || kind == HINT_PICKLE_BUFFER || in->old_tag != 0) {
        PyObject* memory = memory_of(in, k);
        PyObject* view = memory == NULL ? NULL : PyMemoryView_FromObject(memory);
        Py_XDECREF(memory);
        return view;
      }
      return copy_bytes(in, k, kind == HINT_BYTEARRAY);
    case ARROWDEV_PART_ARRAY: in->unfinished = true; return array_handle(in, k);
    case ARROWDEV_PART_TENSOR: return tensor_of(in, k);
    case ARROWDEV_PART_TEXT: return PyUnicode_DecodeUTF8(part->data, part->size, NULL);
    case ARROWDEV_PART_INTEGER: return PyLong_FromLongLong(part->integer);
    case ARROWDEV_PART_REAL: return PyFloat_FromDouble(part->real);
    case ARROWDEV_PART_BOOLEAN: return PyBool_FromLong(part->integer != 0);
    case ARROWDEV_PART_NULL: return NONE;
    default: return PyErr_Format(PyExc_ValueError, "a part has the unknown type %d", part->type);
  }
}

static bool is_named(const arrowdev_message_part* part) { return part->name && part->name[0]; }

static PyObject* dict_of(const Incoming* in, PyObject* values) {
  PyObject* dict = PyDict_New();
  for (int64_t k = 0; dict != NULL && k < in->message.n_parts; k++) {
    // PyDict_SetItemString would intern every name that ever arrives.
    PyObject* name = PyUnicode_FromString(in->message.parts[k].name);
    if (name == NULL || PyDict_SetItem(dict, name, PyList_GetItem(values, k)) < 0) Py_CLEAR(dict);
    Py_XDECREF(name);
  }
  return dict;
}

static PyObject* assembled(const Incoming* in, PyObject* values) {
  const arrowdev_message* message = &in->message;
  PyObject* labels = PyList_New(message->n_parts);
  for (int64_t k = 0; labels != NULL && k < message->n_parts; k++) {
    const arrowdev_message_part* part = &message->parts[k];
    PyObject* label = Py_BuildValue("zI", is_named(part) ? part->name : NULL, part->hint);
    if (label == NULL || PyList_SetItem(labels, k, label) < 0) Py_CLEAR(labels);
  }
  if (in->how->target != NULL) {
    return PyObject_CallFunction(in->how->assemble, "iiIiNO", message->reason, message->lane, in->old_tag,
                                 message->mark, labels, values);
  }
  return PyObject_CallFunction(in->how->assemble, "iIiNO", message->lane, in->old_tag, message->mark, labels, values);
}

static PyObject* item_of(Incoming* in) {
  int64_t count = in->message.n_parts, named = 0;
  PyObject* first = count == 0 ? NULL : value_of(in, 0);
  if (count > 0 && first == NULL) return NULL;
  if (count == 1 && !in->unfinished && !is_named(in->message.parts)) return first;
  PyObject* values = PyList_New(count);
  for (int64_t k = 0; values != NULL && k < count; k++) {
    PyObject* value = k == 0 ? Py_NewRef(first) : value_of(in, k);
    if (value == NULL || PyList_SetItem(values, k, value) < 0) Py_CLEAR(values);
    named += is_named(&in->message.parts[k]);
  }
  Py_XDECREF(first);
  if (values == NULL) return NULL;
  PyObject* item;
  if (!in->unfinished && named == count && !in->message.plain) {
    item = dict_of(in, values);
    if (item != NULL && PyDict_Size(item) < count) {
      // Some parts share a name.
      Py_DECREF(item);
      item = Py_NewRef(values);
    }
  } else {
    item = assembled(in, values);
  }
  Py_DECREF(values);
  return item;
}

PyObject* receive_item(PyObject* reader, Receiving* how) {
  bool quick = how->flags == 0;
  Incoming in = {.how = how, .options.struct_size = sizeof in.options, .message.struct_size = sizeof in.message};
  if (how->options != NULL) in.options = *how->options;
  in.options.flags |= (quick ? ARROWDEV_QUICK : how->flags) | ARROWDEV_TAGS_AS_MARKS | ARROWDEV_CALLER_COPIES;
  if (!to_id(reader, &in.reader)) return NULL;
  Handle* view = new_handle(library.view_close);
  if (view == NULL) return NULL;
  if (quick) closes_quickly(view);
  PyObject* item = NULL;
  if ((quick ? call_polling : call_waiting)(attempt_receive, &in, &how->deadline)) {
    view->id = in.message.view.id;
    in.view = (PyObject*)view;
    if (in.message.plain && in.message.tag - 1 < LAST_OLD_TAG && ((Handle*)reader)->old_tags) {
      in.old_tag = in.message.tag;
    }
    in.unfinished = in.old_tag != 0 || how->target != NULL;
    item = item_of(&in);
  }
  Py_DECREF(view);
  return item;
}

PyObject* object_of(const arrowdev_message* message, Handle* view, PyObject* assemble) {
  Receiving how = {.assemble = assemble};
  view->id = message->view.id;
  return item_of(&(Incoming){.how = &how, .message = *message, .view = (PyObject*)view});
}

FUNCTION(receive) {
  Receiving how = {0};
  int64_t options, target;
  if (!start_watched_deadline(arguments, count, 5, &how.deadline) || !to_int64(arguments[1], &how.flags) ||
      !to_int64(arguments[2], &options) || !to_int64(arguments[3], &target)) {
    return NULL;
  }
  how.options = (const arrowdev_receive_options*)(uintptr_t)options;
  how.target = (const arrowdev_transfer_options*)(uintptr_t)target;
  how.assemble = arguments[4];
  return receive_item(arguments[0], &how);
}

FUNCTION(make_tensors_with) {
  if (!count_is(count, 1)) return NULL;
  make_tensor = Py_NewRef(arguments[0]);
  return NONE;
}

static void warn(void* Py_UNUSED(context), int32_t notice, int32_t reason, int32_t Py_UNUSED(device_type),
                 int64_t Py_UNUSED(device_id), const char* message) {
  bool wanted = notice == ARROWDEV_NOTICE_UNCLAIMED_LANE || notice == ARROWDEV_NOTICE_FORK_DENIED ||
                notice == ARROWDEV_NOTICE_UNCLAIMED_PLACE || reason == ARROWDEV_REASON_PINNING_REFUSED;
  if (!wanted || !Py_IsInitialized()) return;
  PyGILState_STATE state = PyGILState_Ensure();
  // The call that this interrupts may have taken an item, so it cannot be made to fail.
  if (PyErr_WarnEx(PyExc_RuntimeWarning, message, 1) < 0) PyErr_WriteUnraisable(NULL);
  PyGILState_Release(state);
}

FUNCTION(warn_of_notices) {
  static unsigned subscribed_in = -1;
  (void)arguments;
  if (!count_is(count, 0)) return NULL;
  if (__atomic_exchange_n(&subscribed_in, generation, __ATOMIC_RELAXED) == generation) return NONE;
  arrowdev_subscription subscription;
  arrowdev_error error;
  if (library.subscription_open(warn, NULL, NULL, &subscription, &error)) {
    return raise_error(&error, NULL);
  }
  return NONE;
}

bool add_receive(PyObject* module) {
  static PyMethodDef functions[] = {ENTRY(receive), ENTRY(make_tensors_with), ENTRY(warn_of_notices), {0}};
  return PyModule_AddFunctions(module, functions) == 0;
}
