// DLPack 1's structs, by their layout.
#ifndef CONFORMANCE_TENSOR_STRUCTS_H
#define CONFORMANCE_TENSOR_STRUCTS_H

#include <stdint.h>

struct tensor {
  void* data;
  int32_t device_type, device_id, ndim;
  uint8_t code, bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct managed {
  uint32_t major, minor;
  void* context;
  void (*deleter)(struct managed*);
  uint64_t flags;
  struct tensor tensor;
};

struct unversioned {
  struct tensor tensor;
  void* context;
  void (*deleter)(struct unversioned*);
};

#endif
