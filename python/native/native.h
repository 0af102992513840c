// The compiled part of the Python package: the calls that are made for every message, over the
// public C API. It keeps to what CPython 3.10 exports of the stable ABI.

#ifndef ARROWDEV_NATIVE_H
#define ARROWDEV_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <arrowdev.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The library is chosen and loaded at run time, so it is called through these pointers.
#define EACH_FUNCTION(X)    \
  X(array_close)            \
  X(capsule_destructor)     \
  X(reader_close)           \
  X(reader_copy_binary)     \
  X(reader_end_unit)        \
  X(reader_read_binary)     \
  X(reader_receive_message) \
  X(subscription_open)      \
  X(view_array)             \
  X(tensor_stack)           \
  X(view_close)             \
  X(view_release_part)      \
  X(writer_abort_unit)      \
  X(writer_begin_unit)      \
  X(writer_commit_unit)     \
  X(writer_lend)            \
  X(writer_send_message)    \
  X(writer_write_binary)    \
  X(share_append)           \
  X(share_get)

#define DECLARE(name) __typeof__(&arrowdev_##name) name;
extern struct Library {
  EACH_FUNCTION(DECLARE)
} library;

// The macros of newer headers assume that None is immortal, as it is only from 3.12.
#define NONE Py_NewRef(Py_None)

// A function of the module, and its entry in a table. Arguments are positional.
#define FUNCTION(name) static PyObject* name(PyObject* Py_UNUSED(module), PyObject* const* arguments, Py_ssize_t count)
#define ENTRY(name) {#name, (PyCFunction)(void (*)(void))name, METH_FASTCALL, NULL}

// Like the next few, this sets an exception when it returns false.
bool count_is(Py_ssize_t count, Py_ssize_t expected);
bool to_int64(PyObject* number, int64_t* value);

// From this many bytes a copy is worth giving up the interpreter lock for. Another thread would
// take the lock, and getting it back costs more than a shorter copy.
enum { LONG_COPY = 128 << 10 };

// Fewer bytes of shared data are quicker to copy than to refer to.
enum { LEAST_REFERENCE = 512 << 10 };

// ---- calls.c ----

typedef struct {
  // Negative for a wait with no end.
  int64_t timeout_ns, end_ns;
  // If set, a wait with no end asks its _if_peers_gone now and then for an exception to raise.
  PyObject* watcher;
} Deadline;

// Takes None or seconds.
bool start_deadline(PyObject* timeout, Deadline* deadline);

// Takes a call's last arguments, from this index: a timeout and, if there is one more, a watcher.
bool start_watched_deadline(PyObject* const* arguments, Py_ssize_t count, Py_ssize_t index, Deadline* deadline);

// Gives infinity for a wait with no end.
double seconds_left(const Deadline* deadline);

// Raises the exception for a call that failed, and returns NULL. deadline may be NULL.
PyObject* raise_error(const arrowdev_error* error, const Deadline* deadline);

typedef int32_t (*Attempt)(void* context, int64_t timeout_ns, arrowdev_error* error);

// Makes a call that may wait, without the interpreter lock, and lets signal handlers run meanwhile.
bool call_waiting(Attempt attempt, void* context, const Deadline* deadline);

// The same, after a first attempt that keeps the lock and does not wait.
bool call_polling(Attempt attempt, void* context, const Deadline* deadline);

// ---- capsules.c ----

// Moves the exception that is set to the source's "failure", and describes it in problem.
void keep_failure(PyObject* source, char* problem, size_t size);

// ---- base_classes.c ----

typedef struct {
  PyObject_HEAD
  uint64_t id;
  char closed;
  // Whether it can send what lies in shared data by reference.
  char refers;
  // See writer_lock.c. The thread that owns the lock may take it again.
  PyThread_type_lock lock;
  unsigned long owner;
  int depth;
  // The number of the thread that sent last. Unlike a thread's id, it is never used again.
  uint64_t last_sender;
} Writer;

Writer* as_writer(PyObject* object);

// All that the base classes use of their subclasses. Each name has an underscore before it in Python.
#define EACH_CALLBACK(X)                                                            \
  X(writer)        /* Channel: the attribute that send uses, or None */             \
  X(claim)         /* Channel: sets that attribute, and gives it */                 \
  X(reader)        /* Channel: the attribute that recv uses, or None */             \
  X(read)          /* Channel: sets that attribute, and gives it */                 \
  X(assemble)      /* Channel: makes the item of a message that receive.c cannot */ \
  X(resume)        /* Channel: goes on from a deadlock, a shutdown or a close */    \
  X(require_open)  /* Writer: raises for one that is closed */                      \
  X(take_apart)    /* Writer: gives the parts of an object that send.c cannot */    \
  X(note_sender)   /* Writer: hears that the calling thread is about to send */     \
  X(note)          /* Writer: sees a send's exception, and may raise another */     \
  X(if_peers_gone) /* Both: gives the error for an endless wait that nobody can end, or None */

extern struct Callbacks {
#define DECLARE_CALLBACK(name) PyObject* name;
  EACH_CALLBACK(DECLARE_CALLBACK)
} callbacks;

#define CALL_BACK(self, name, ...) PyObject_CallMethodObjArgs(self, callbacks.name, __VA_ARGS__)

// ---- owners.c ----

typedef struct {
  PyObject_HEAD
  uint64_t id;
  // The function that closes it. Every kind of handle is passed alike.
  void* close;
  unsigned generation;
  // See closes_quickly.
  unsigned readers_closed;
  // Whether it is the reader of an arena that was stored when tags 1 to 9 had meanings.
  char old_tags;
} Handle;

// The number of forks behind this process.
extern unsigned generation;

// Gives the owner of a handle that a call has yet to write.
Handle* new_handle(void* close);
bool is_handle(PyObject* object);
bool to_id(PyObject* handle, uint64_t* id);
PyObject* refuse_pickle(PyObject* self, PyObject* unused);

// Lets a view of an arena close with the interpreter lock held. Once a reader has closed, the view
// may be the last thing that keeps its arena mapped, and this ends.
void closes_quickly(Handle* view);

// Gives an object that exports writable bytes, and keeps their owner alive. If they are a part of
// the owner, which is then a view, the part is released with the object.
enum { WHOLE = -1 };
PyObject* new_memory(PyObject* owner, int64_t part, const void* address, int64_t size);
PyObject* new_memoryview(PyObject* owner, int64_t part, const void* address, int64_t size);
bool get_contiguous(PyObject* data, Py_buffer* buffer);

// ---- receive.c ----

typedef struct {
  int64_t flags;
  // For a receive onto a device; otherwise NULL.
  const arrowdev_receive_options* options;
  const arrowdev_transfer_options* target;
  Deadline deadline;
  // Puts together the items that need Python's help.
  PyObject* assemble;
  // Set to what the library last said.
  int32_t status;
} Receiving;

PyObject* receive_item(PyObject* reader, Receiving* how);

// Makes the object of a message from anywhere else. The handle takes over the message's view.
PyObject* object_of(const arrowdev_message* message, Handle* view, PyObject* assemble);

// ---- send.c ----

// Among a message's flags, it says that the writer's id is that of a share to append to.
enum { TO_SHARE = 1 << 30 };
bool send_object(Writer* writer, PyObject* object, PyObject* timeout, uint32_t flags);

// ---- torch.c ----

// Gives the bytes of a row-major CPU tensor that is only its values, or 0 for any other object.
int64_t describe_torch(PyObject* object, arrowdev_dl_tensor* tensor);

// ---- writer_lock.c ----

bool note_sender(Writer* writer);
bool take_turn(Writer* writer, const Deadline* deadline);
void end_turn(Writer* writer);

// ---- Messages ----

// A part's hint: the kind of object in its low byte, and flags. Named channels store these.
#define EACH_HINT(X)        \
  X(MEMORYVIEW, 1)          \
  X(BYTEARRAY, 2)           \
  X(PICKLE, 3)              \
  X(DESCRIPTION, 4)         \
  X(TORCH, 5)               \
  X(TORCH_VIEW, 6)          \
  X(NUMPY_SCALAR, 7)        \
  X(PICKLE_BUFFER, 8)       \
  X(ARROW_TYPES, 16)        \
  X(KIND, 0xff)             \
  X(REQUIRES_GRAD, 1u << 8) \
  X(NO_CHUNKS, 1u << 9)     \
  X(STAYS, ARROWDEV_HINT_STAY)

#define DEFINE_HINT(name, value) static const uint32_t HINT_##name = value;
EACH_HINT(DEFINE_HINT)

// NumPy is reached through its Python names and the buffer protocol alone.
enum { N_DTYPES = 14 };
typedef struct {
  PyObject *ndarray, *dtypes[N_DTYPES];
} NumPy;

typedef struct {
  const char* name;
  uint8_t code, bits;
} Dtype;

extern const Dtype dtypes[N_DTYPES];

// Gives NULL if NumPy is absent or, unless asked to import it, has not been imported. Any other
// failure to import it also sets an exception.
const NumPy* find_numpy(bool import);

// Each file adds its names to the module.
bool add_type(PyObject* module, PyType_Spec* spec, PyTypeObject** type);
void free_object(PyObject* self);
bool add_calls(PyObject* module);
bool add_capsules(PyObject* module);
bool add_ends(PyObject* module);
bool add_files(PyObject* module);
bool add_owners(PyObject* module);
bool add_receive(PyObject* module);
bool add_send(PyObject* module);
bool add_shares(PyObject* module);
bool add_tensor_memory(PyObject* module);
bool add_torch(PyObject* module);
bool add_turns(PyObject* module);
bool add_units(PyObject* module);

#endif
