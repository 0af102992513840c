// DLPack's structs, under names of our own so that they clash with nobody's copy of its header.

#ifndef ARROWDEV_DLPACK_H
#define ARROWDEV_DLPACK_H

#include <stdint.h>

typedef struct {
  uintptr_t data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  uintptr_t shape, strides;
  uint64_t byte_offset;
} arrowdev_tensor;

typedef struct arrowdev_plain_tensor {
  arrowdev_tensor tensor;
  uintptr_t context;
  void (*deleter)(struct arrowdev_plain_tensor*);
} arrowdev_plain_tensor;

typedef struct arrowdev_versioned_tensor {
  uint32_t major, minor;
  uintptr_t context;
  void (*deleter)(struct arrowdev_versioned_tensor*);
  uint64_t flags;
  arrowdev_tensor tensor;
} arrowdev_versioned_tensor;

// Gives the struct that starts an allocation our deleter, with an id as its context.
void arrowdev_manage_plain(uintptr_t tensor, uint64_t id);
void arrowdev_manage_versioned(uintptr_t tensor, uint64_t id);

#endif
