#define _GNU_SOURCE
#include "fakemetal.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum kind { DEVICE, ARRAY, STRING, ERROR, QUEUE, ENCODER, BUFFER, EVENT, COMMANDS };
enum status { NOT_ENQUEUED = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5 };
enum { MAX_STEPS = 16, MAX_POOLED = 256, MAX_SELECTORS = 128, LATENESS_US = 500 };
static const uintptr_t MAX_BUFFER = (uintptr_t)1 << 30;

struct step {
  enum { SIGNAL, WAIT, COPY } action;
  struct object *target, *source;
  uintptr_t value, target_offset, source_offset; /* value is a copy's size */
};

/* Objects are never freed, so that a message to a dead one can be reported. */
struct object {
  enum kind kind;
  int references;
  char* bytes;     /* a buffer's contents, a string's text */
  uintptr_t value; /* a buffer's length, an event's value, a command buffer's status */
  int owns_bytes;
  struct object* parent; /* of a command buffer or an encoder */
  struct object* next;   /* in a queue: the first, then the following command buffer */
  struct step* steps;
  int step_count;
  struct object* older; /* keeps every object reachable for leak checkers */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int64_t violations, live_objects;
static int removed;
static struct object* newest;
static struct object device = {.kind = DEVICE, .references = 1};

static __thread struct object* pooled[MAX_POOLED];
static __thread int pooled_count, pool_depth;

static uintptr_t violate(const char* what, const char* detail) {
  fprintf(stderr, "fakemetal: %s: %s\n", what, detail);
  violations++;
  return 0;
}

static struct object* make(enum kind kind, struct object* parent) {
  struct object* made = malloc(sizeof *made);
  *made = (struct object){.kind = kind, .references = 1, .parent = parent, .older = newest};
  live_objects += kind >= BUFFER;
  return newest = made;
}

static void release(struct object* self) {
  if (self == NULL || --self->references > 0) return;
  live_objects -= self->kind >= BUFFER;
  if (self->owns_bytes) munmap(self->bytes, self->value);
  for (int i = 0; i < self->step_count; i++) {
    release(self->steps[i].target);
    release(self->steps[i].source);
  }
  free(self->steps);
}

static uintptr_t autorelease(struct object* self) {
  if (pool_depth == 0 || pooled_count == MAX_POOLED) {
    violate("an object leaked", "no autorelease pool has room on this thread");
  } else {
    pooled[pooled_count++] = self;
  }
  return (uintptr_t)self;
}

static uintptr_t string(const char* text) {
  struct object* made = make(STRING, NULL);
  made->bytes = (char*)text;
  return autorelease(made);
}

static void run(struct object* commands) {
  for (int i = 0; i < commands->step_count && !removed; i++) {
    struct step* step = &commands->steps[i];
    if (step->action == WAIT) {
      while (step->target->value < step->value && !removed) pthread_cond_wait(&changed, &lock);
    } else if (step->action == COPY) {
      memmove(step->target->bytes + step->target_offset, step->source->bytes + step->source_offset, step->value);
    } else if (step->target->value < step->value) {
      step->target->value = step->value;
      pthread_cond_broadcast(&changed);
    }
  }
  commands->value = removed ? FAILED : COMPLETED;
}

static void* serve(void* argument) {
  struct object* queue = argument;
  pthread_mutex_lock(&lock);
  for (;;) {
    while (queue->next == NULL) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    usleep(LATENESS_US);
    pthread_mutex_lock(&lock);
    struct object* commands = queue->next;
    run(commands);
    queue->next = commands->next;
    release(commands);
  }
  return NULL;
}

static uintptr_t encode(struct object* commands, struct step step) {
  if (commands->value != NOT_ENQUEUED) return violate("encoding", "already committed");
  if (commands->step_count == MAX_STEPS) return violate("encoding", "too many commands");
  if (commands->steps == NULL) commands->steps = calloc(MAX_STEPS, sizeof step);
  step.target->references++;
  if (step.source) step.source->references++;
  commands->steps[commands->step_count++] = step;
  return 0;
}

static uintptr_t commit(struct object* commands) {
  if (commands->value != NOT_ENQUEUED) return violate("commit", "already committed");
  commands->value = COMMITTED;
  commands->references++;
  struct object* last = commands->parent;
  while (last->next) last = last->next;
  last->next = commands;
  return 0;
}

static uintptr_t new_buffer(char* bytes, uintptr_t length, uintptr_t options) {
  if (options != 0) return violate("a new buffer", "only shared storage is faked");
  if (length == 0 || length > MAX_BUFFER) return 0;
  if (bytes && ((uintptr_t)bytes | length) % (uintptr_t)getpagesize() != 0) return 0;
  struct object* made = make(BUFFER, NULL);
  made->value = length;
  made->owns_bytes = bytes == NULL;
  made->bytes = bytes ? bytes : mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return (uintptr_t)made;
}

static uintptr_t new_queue(void) {
  struct object* queue = make(QUEUE, NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, serve, queue);
  pthread_detach(thread);
  return (uintptr_t)queue;
}

static int is_live(const struct object* self, enum kind kind) {
  return self != NULL && self->kind == kind && self->references > 0;
}

static uintptr_t encode_event(struct object* commands, int signal, const uintptr_t* with) {
  struct step step = {signal ? SIGNAL : WAIT, (struct object*)with[0], NULL, with[1], 0, 0};
  if (!is_live(step.target, EVENT)) return violate("encoding", "not a live event");
  return encode(commands, step);
}

static uintptr_t encode_copy(struct object* commands, const uintptr_t* with) {
  struct step step = {COPY, (struct object*)with[2], (struct object*)with[0], with[4], with[3], with[1]};
  if (!is_live(step.target, BUFFER) || !is_live(step.source, BUFFER) ||
      step.target_offset + step.value > step.target->value || step.source_offset + step.value > step.source->value) {
    return violate("a copy", "not inside two live buffers");
  }
  return encode(commands, step);
}

/* With answer NULL, this only says whether self has the method. */
static int dispatch(struct object* self, const char* name, const uintptr_t* with, uintptr_t* answer) {
#define METHOD(owner, selector, result)                     \
  if (self->kind == (owner) && !strcmp(name, (selector))) { \
    if (answer) *answer = (uintptr_t)(result);              \
    return 1;                                               \
  }
  METHOD(self->kind, "retain", (self->references++, self))
  METHOD(self->kind, "release", (release(self), 0))
  /* Only the low byte of a BOOL is defined. */
  METHOD(self->kind, "respondsToSelector:", 0xa500 | dispatch(self, (char*)with[0], NULL, NULL))
  METHOD(ARRAY, "count", 1)
  METHOD(ARRAY, "objectAtIndex:", with[0] == 0 ? (uintptr_t)&device : violate(name, "no such index"))
  METHOD(STRING, "UTF8String", self->bytes)
  METHOD(ERROR, "localizedDescription", string("the device was removed"))
  METHOD(DEVICE, "name", string("Fake Metal GPU"))
  METHOD(DEVICE, "registryID", FAKEMETAL_REGISTRY_ID)
  METHOD(DEVICE, "maxBufferLength", MAX_BUFFER)
  METHOD(DEVICE, "recommendedMaxWorkingSetSize", 4 * MAX_BUFFER)
  METHOD(DEVICE, "newCommandQueue", new_queue())
  METHOD(DEVICE, "newSharedEvent", make(EVENT, NULL))
  METHOD(DEVICE, "newBufferWithLength:options:", new_buffer(NULL, with[0], with[1]))
  METHOD(DEVICE, "newBufferWithBytesNoCopy:length:options:deallocator:", new_buffer((char*)with[0], with[1], with[2]))
  METHOD(BUFFER, "contents", self->bytes)
  METHOD(BUFFER, "length", self->value)
  METHOD(EVENT, "signaledValue", self->value)
  METHOD(EVENT, "setSignaledValue:", self->value = with[0] > self->value ? with[0] : self->value)
  METHOD(QUEUE, "device", &device)
  METHOD(QUEUE, "commandBuffer", autorelease(make(COMMANDS, self)))
  METHOD(COMMANDS, "encodeSignalEvent:value:", encode_event(self, 1, with))
  METHOD(COMMANDS, "encodeWaitForEvent:value:", encode_event(self, 0, with))
  METHOD(COMMANDS, "blitCommandEncoder", autorelease(make(ENCODER, self)))
  METHOD(COMMANDS, "commit", commit(self))
  METHOD(COMMANDS, "status", self->value)
  METHOD(COMMANDS, "error", self->value == FAILED ? autorelease(make(ERROR, NULL)) : 0)
  METHOD(ENCODER, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", encode_copy(self->parent, with))
  METHOD(ENCODER, "endEncoding", 0)
  return 0;
}

uintptr_t objc_msgSend(uintptr_t receiver, uintptr_t selector, ...) {
  if (receiver == 0) return 0;
  const char* name = (const char*)selector;
  uintptr_t with[5] = {0}, answer = 0;
  va_list arguments;
  va_start(arguments, selector);
  size_t count = 0;
  for (const char* c = name; *c && count < sizeof with / sizeof *with; c++) {
    if (*c == ':') with[count++] = va_arg(arguments, uintptr_t);
  }
  va_end(arguments);

  struct object* self = (struct object*)receiver;
  pthread_mutex_lock(&lock);
  if (self->references <= 0) {
    violate("a message to a freed object", name);
  } else if (!dispatch(self, name, with, &answer)) {
    violate("an unrecognised selector", name);
  }
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  return answer;
}

uintptr_t sel_registerName(const char* name) {
  static char* known[MAX_SELECTORS];
  pthread_mutex_lock(&lock);
  int at = 0;
  while (at < MAX_SELECTORS - 1 && known[at] && strcmp(known[at], name)) at++;
  if (known[at] == NULL) known[at] = strdup(name);
  pthread_mutex_unlock(&lock);
  return (uintptr_t)known[at];
}

uintptr_t MTLCopyAllDevices(void) {
  pthread_mutex_lock(&lock);
  struct object* all = make(ARRAY, NULL);
  pthread_mutex_unlock(&lock);
  return (uintptr_t)all;
}

uintptr_t objc_autoreleasePoolPush(void) {
  pool_depth++;
  return (uintptr_t)&pooled[pooled_count];
}

void objc_autoreleasePoolPop(uintptr_t pool) {
  uintptr_t first = (pool - (uintptr_t)pooled) / sizeof *pooled;
  pthread_mutex_lock(&lock);
  if (pool_depth == 0 || first > (uintptr_t)pooled_count) {
    violate("an autorelease pool", "popped on another thread, or twice");
  } else {
    pool_depth--;
    while ((uintptr_t)pooled_count > first) release(pooled[--pooled_count]);
  }
  pthread_mutex_unlock(&lock);
}

static int64_t read_counter(const int64_t* counter) {
  pthread_mutex_lock(&lock);
  int64_t value = *counter;
  pthread_mutex_unlock(&lock);
  return value;
}

int64_t fakemetal_violations(void) { return read_counter(&violations); }

int64_t fakemetal_live_objects(void) { return read_counter(&live_objects); }

void fakemetal_set_removed(int is_removed) {
  pthread_mutex_lock(&lock);
  removed = is_removed;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}
