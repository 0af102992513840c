#ifndef ARROWDEV_RELEASE_H
#define ARROWDEV_RELEASE_H

#include "../../../include/arrowdev.h"

// Starts the one allocation of an export, and is the private_data of each of its structs.
typedef struct {
  int64_t unreleased;  // Structs, since a consumer may move a child out and release it later.
  uint64_t id;         // What Go keeps alive for an array.
  uint64_t size;       // Of the whole allocation.
} arrowdev_export_block;

uintptr_t arrowdev_schema_releaser(void);
uintptr_t arrowdev_array_releaser(void);

// Returns the address of a word that holds a released block, or 0. Go takes the block with an atomic
// swap, which costs far less than calling malloc.
uintptr_t arrowdev_spare_block(void);

// Returns 64 aligned bytes of zeros.
uintptr_t arrowdev_zeros(void);

// An ArrowArray that Go can pass by value, with no pointer for it to check.
typedef struct {
  uintptr_t words[sizeof(struct ArrowArray) / sizeof(uintptr_t)];
} arrowdev_array_words;

// Release a copy of the struct, and report whether the callback marked it released.
int arrowdev_release_array_copy(arrowdev_array_words array);
int arrowdev_release_schema_copy(const struct ArrowSchema* schema);

#endif
