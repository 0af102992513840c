#include "fork.h"

#include <pthread.h>
#include <stdio.h>

#include "entry.h"
#include "candidates.h"

bool arrowdev_is_forked;

// All of these but distance, once set, are guarded by loading.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t distance;
static uint64_t generation;
static struct arrowdev_problem problem;

int32_t arrowdev_refuse_in_child(arrowdev_error* error) {
  pthread_mutex_lock(&loading);
  int32_t status =
      arrowdev_refuse(error, problem.is_limit ? ARROWDEV_LIMIT : ARROWDEV_FORKED,
                      "arrowdev cannot run in this child of fork: %s. %s, or start workers with the spawn start "
                      "method (fork, then exec)",
                      problem.text, problem.is_limit ? "Raise the limit" : "Link libarrowdev.so on Linux");
  pthread_mutex_unlock(&loading);
  return status;
}

#ifndef __linux__
uintptr_t arrowdev_load_copy(uint64_t generation, struct arrowdev_problem* why) {
  snprintf(why->text, sizeof why->text, "the Go runtime does not survive fork on this system");
  return 0;
}
#endif

uintptr_t arrowdev_distance_to_copy(void) {
  uintptr_t known = __atomic_load_n(&distance, __ATOMIC_ACQUIRE);
  if (known != 0) return known;
  pthread_mutex_lock(&loading);
  if (distance == 0 && (problem.text[0] == '\0' || problem.is_limit)) {
    uintptr_t apart = arrowdev_load_copy(generation, &problem);
    *(struct arrowdev_candidate***)((uintptr_t)&arrowdev_candidates + apart) = arrowdev_candidates;
    __atomic_store_n(&distance, apart, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&loading);
  return distance;
}

uintptr_t arrowdev_distance_if_loaded(void) { return __atomic_load_n(&distance, __ATOMIC_ACQUIRE); }

// Only the library that the program loaded is ever called directly, so only it loads copies.
static void forget_runtime(void) {
  // With no runtime to lose, the child can start this instance's own.
  if (arrowdev_is_dormant) return;
  pthread_mutex_init(&loading, NULL);
  arrowdev_is_forked = true;
  distance = 0;
  problem.text[0] = '\0';
  generation++;
}

// These three are all of the library's fork handlers. Go may open descriptors while it protects
// the views, so that comes before their lock.
static void before_fork(void) {
  arrowdev_protect_views();
  arrowdev_lock_descriptors();
  arrowdev_lock_start();
}

static void in_parent(void) {
  arrowdev_unlock_start();
  arrowdev_unlock_descriptors();
  arrowdev_end_fork_in_parent();
}

static void in_child(void) {
  arrowdev_unlock_start();
  arrowdev_close_descriptors();
  forget_runtime();
  arrowdev_end_fork_in_child();
}

// The priority puts this before the constructors of a program that links the archive.
__attribute__((constructor(101))) static void prepare_for_fork(void) {
  pthread_atfork(before_fork, in_parent, in_child);
}
