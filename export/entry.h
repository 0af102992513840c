// What the generated entry functions are made of.

#ifndef ARROWDEV_ENTRY_H
#define ARROWDEV_ENTRY_H

#include <stdbool.h>
#include <stddef.h>

#include "../include/arrowdev.h"
#include "fork.h"
#include "start.h"

#define ASSERT_SIZE(type, size) _Static_assert(sizeof(type) == (size), #type " has padding")
#define ASSERT_OFFSET(type, field, at) \
  _Static_assert(offsetof(type, field) == (at), #type "." #field " has padding before it")

// The copy is the same file, so each of its functions lies at the same distance from ours.
#define FORWARD_IF_FORKED(function, ...)                                             \
  do {                                                                               \
    uintptr_t distance = arrowdev_is_forked ? arrowdev_distance_to_copy() : 0;       \
    if (distance != 0) {                                                             \
      return ((__typeof__(&function))((uintptr_t)function + distance))(__VA_ARGS__); \
    }                                                                                \
  } while (0)

// The first failure stands.
#define CHECK(call) (status = status == ARROWDEV_OK ? (call) : status)

#define REFUSE(...) CHECK(arrowdev_refuse(error, ARROWDEV_INVALID_ARGUMENT, __VA_ARGS__))

#define REQUIRE(pointer) \
  if ((pointer) == NULL) REFUSE("%s is NULL", #pointer)

// A field that a later version may give a meaning.
#define REQUIRE_ZERO(pointer, whole) \
  if ((whole).reserved != 0) REFUSE("%s->reserved is not zero; set the struct up with ARROWDEV_INIT", #pointer)

// Each of these gives a pointer and how many bytes it stands for.
#define FIXED(pointer) (pointer), sizeof *(pointer)
#define SIZED(pointer) (pointer), claimed_size(pointer)

#define OVERLAP(...) overlap(__VA_ARGS__)

#define REFUSE_ALIAS(pointer) REFUSE("the output %s overlaps another argument", #pointer)

#define CLEAR(pointer, aliased)              \
  if (aliased) {                             \
    REFUSE_ALIAS(pointer);                   \
  } else if ((pointer) != NULL) {            \
    memset((pointer), 0, sizeof *(pointer)); \
  }

#define REFUSE_SIZE(pointer)                                                                   \
  REFUSE("%s->struct_size is %u; set it with ARROWDEV_INIT (this library's is %zu)", #pointer, \
         (unsigned)(pointer)->struct_size, sizeof *(pointer))

#define CLEAR_SIZED(pointer, aliased)                                                         \
  if (aliased) {                                                                              \
    REFUSE_ALIAS(pointer);                                                                    \
  } else if (claimed_size(pointer) == sizeof *(pointer)) {                                    \
    memset((char*)(pointer) + sizeof(uint32_t), 0, sizeof *(pointer) - sizeof(uint32_t));     \
  } else if (claimed_size(pointer) != 0) {                                                    \
    memset((char*)(pointer) + sizeof(uint32_t), 0, claimed_size(pointer) - sizeof(uint32_t)); \
  } else if ((pointer) != NULL) {                                                             \
    REFUSE_SIZE(pointer);                                                                     \
  }

#define LOAD_SIZED(pointer, whole)                                                                                     \
  if ((pointer) != NULL && claimed_size(pointer) == 0) {                                                               \
    REFUSE_SIZE(pointer);                                                                                              \
  } else if ((pointer) != NULL && !load_sized(&(whole), sizeof(whole), (pointer))) {                                   \
    REFUSE("%s sets fields past the %zu bytes that this library knows; use a newer library", #pointer, sizeof(whole)); \
  }

// Returns a struct's struct_size, or 0 if that is no size that any version could have.
static inline size_t claimed_size(const void* sized) {
  enum { LARGEST = 16384 };
  uint32_t size = sized != NULL ? *(const uint32_t*)sized : 0;
  return size % 8 == 0 && size <= LARGEST ? size : 0;
}

static inline bool overlap(const void* a, size_t a_size, const void* b, size_t b_size) {
  return a != NULL && b != NULL && (uintptr_t)a < (uintptr_t)b + b_size && (uintptr_t)b < (uintptr_t)a + a_size;
}

// Reports whether the bytes that this version does not know are all zero.
static inline bool load_sized(void* whole, size_t size, const void* given) {
  size_t claimed = claimed_size(given);
  // A copy whose size is known to the compiler is several times as quick.
  if (claimed < size) {
    memcpy(whole, given, claimed);
  } else {
    memcpy(whole, given, size);
  }
  for (size_t i = size; i < claimed; i++) {
    if (((const char*)given)[i] != 0) return false;
  }
  return true;
}

static inline void store_sized(void* given, const void* whole, size_t size) {
  size_t claimed = claimed_size(given), skipped = sizeof(uint32_t);
  if (claimed >= size) {
    memcpy((char*)given + skipped, (const char*)whole + skipped, size - skipped);
  } else if (claimed != 0) {
    memcpy((char*)given + skipped, (const char*)whole + skipped, claimed - skipped);
  }
}

// Fills error, which may be NULL, and returns status.
int32_t arrowdev_refuse(arrowdev_error* error, int32_t status, const char* format, ...)
    __attribute__((format(printf, 3, 4), cold));

// Starts the runtime at the first call. A forked child that gets this far could not load a copy.
static inline int32_t check_runtime(arrowdev_error* error) {
  if (arrowdev_is_forked) return arrowdev_refuse_in_child(error);
  return __atomic_load_n(&arrowdev_is_dormant, __ATOMIC_ACQUIRE) ? arrowdev_start_runtime(error) : ARROWDEV_OK;
}

#endif
