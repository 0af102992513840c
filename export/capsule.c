// Destructors for Python objects that need neither its headers nor its interpreter.

#include "../internal/interop/dlpack/dlpack.h"
#include "entry.h"

static const char* (*name_of)(void* capsule);
static void* (*pointer_of)(void* capsule, const char* name);
static void (*free_memory)(void* memory);

#define RELEASE_IF_NAMED(wanted, type)              \
  if (strcmp(name, wanted) == 0) {                  \
    type* held = pointer_of(capsule, name);         \
    if (held->release != NULL) held->release(held); \
    free_memory(held);                              \
  }

// A consumer renames a tensor's capsule when it takes the tensor.
#define DELETE_IF_NAMED(wanted, type)               \
  if (strcmp(name, wanted) == 0) {                  \
    type* held = pointer_of(capsule, name);         \
    if (held->deleter != NULL) held->deleter(held); \
  }

static void destroy(void* capsule) {
  const char* name = name_of(capsule);
  if (name == NULL) return;
  RELEASE_IF_NAMED("arrow_schema", struct ArrowSchema)
  RELEASE_IF_NAMED("arrow_array", struct ArrowArray)
  RELEASE_IF_NAMED("arrow_device_array", struct ArrowArray)
  RELEASE_IF_NAMED("arrow_array_stream", struct ArrowArrayStream)
  RELEASE_IF_NAMED("arrow_device_array_stream", struct ArrowDeviceArrayStream)
  DELETE_IF_NAMED("dltensor", arrowdev_plain_tensor)
  DELETE_IF_NAMED("dltensor_versioned", arrowdev_versioned_tensor)
}

void* arrowdev_capsule_destructor(void* get_name, void* get_pointer, void* free_struct) {
  if (get_name == NULL || get_pointer == NULL || free_struct == NULL) return NULL;
  name_of = (__typeof__(name_of))get_name;
  pointer_of = (__typeof__(pointer_of))get_pointer;
  free_memory = (__typeof__(free_memory))free_struct;
  return (void*)destroy;
}

static struct {
  int (*is_running)(void);
  int (*lock)(void);
  void (*drop)(void* object);
  void (*unlock)(int state);
} python;

static void release_object(void* object) {
  if (!python.is_running()) return;
  int state = python.lock();
  python.drop(object);
  python.unlock(state);
}

static void release_stream(struct ArrowArrayStream* stream) {
  stream->release = NULL;
  release_object(stream->private_data);
}

static void release_device_stream(struct ArrowDeviceArrayStream* stream) {
  stream->release = NULL;
  release_object(stream->private_data);
}

void* arrowdev_object_releaser(int32_t holder, void* is_running, void* lock, void* drop, void* unlock) {
  if (is_running == NULL || lock == NULL || drop == NULL || unlock == NULL) return NULL;
  python.is_running = (__typeof__(python.is_running))is_running;
  python.lock = (__typeof__(python.lock))lock;
  python.drop = (__typeof__(python.drop))drop;
  python.unlock = (__typeof__(python.unlock))unlock;
  switch (holder) {
    case ARROWDEV_HOLDER_CONTEXT: return (void*)release_object;
    case ARROWDEV_HOLDER_STREAM: return (void*)release_stream;
    case ARROWDEV_HOLDER_DEVICE_STREAM: return (void*)release_device_stream;
    default: return NULL;
  }
}
