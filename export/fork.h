// The Go runtime does not survive fork. A child therefore loads a copy of this library, which
// starts a runtime of its own, and the entry layer forwards every call to it.

#ifndef ARROWDEV_FORK_H
#define ARROWDEV_FORK_H

#include <stdbool.h>
#include <stdint.h>

#include "../include/arrowdev.h"

// Set in a child, for every copy of the library that was started before the fork.
extern bool arrowdev_is_forked __attribute__((visibility("hidden")));

// Loads the child's copy if need be, and returns how far it lies from this one; or 0, and then
// arrowdev_refuse_in_child says why.
uintptr_t arrowdev_distance_to_copy(void);
int32_t arrowdev_refuse_in_child(arrowdev_error* error);
uintptr_t arrowdev_distance_if_loaded(void);

// Why a child has no copy.
struct arrowdev_problem {
  char text[256];
  // A limit may be raised, so the next call tries again. Any other problem is final.
  bool is_limit;
};

// Gives the distance to a new copy, or 0. generation counts the forks behind this process.
uintptr_t arrowdev_load_copy(uint64_t generation, struct arrowdev_problem* why);

// The steps of the fork handlers, which fork.c puts in order.
void arrowdev_protect_views(void);
void arrowdev_end_fork_in_parent(void);
void arrowdev_end_fork_in_child(void);
void arrowdev_lock_descriptors(void);
void arrowdev_unlock_descriptors(void);
void arrowdev_close_descriptors(void);
void arrowdev_lock_start(void);
void arrowdev_unlock_start(void);

#endif
