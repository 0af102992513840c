// A PyCapsule destructor that needs neither Python's headers nor its interpreter.

#include "../internal/tensor/dlpack.h"
#include "entry.h"

static const char* (*name_of)(void* capsule);
static void* (*pointer_of)(void* capsule, const char* name);
static void (*free_memory)(void* memory);

#define RELEASE_IF_NAMED(wanted, type)           \
  if (strcmp(name, wanted) == 0) {               \
    type* held = pointer_of(capsule, name);      \
    if (held->release != NULL) held->release(held); \
    free_memory(held);                           \
  }

// A consumer renames a tensor's capsule when it takes the tensor.
#define DELETE_IF_NAMED(wanted, type)            \
  if (strcmp(name, wanted) == 0) {               \
    type* held = pointer_of(capsule, name);      \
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
