#include "fork.h"

#include <pthread.h>
#include <stdio.h>

#include "entry.h"
#include "prospects.h"

bool arrowdev_is_forked;

// All of these but distance, once set, are guarded by loading.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t distance;
static uint64_t generation;
static struct arrowdev_problem problem;

int32_t arrowdev_refuse_in_child(arrowdev_error* error) {
  pthread_mutex_lock(&loading);
  int32_t status = arrowdev_refuse(
      error, problem.is_limit ? ARROWDEV_LIMIT : ARROWDEV_FORKED,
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
    *(struct arrowdev_prospect***)((uintptr_t)&arrowdev_prospects + apart) = arrowdev_prospects;
    __atomic_store_n(&distance, apart, __ATOMIC_RELEASE);
  }
  pthread_mutex_unlock(&loading);
  return distance;
}

uintptr_t arrowdev_distance_if_loaded(void) { return __atomic_load_n(&distance, __ATOMIC_ACQUIRE); }

// Only the library that the program loaded is ever called directly, so only it loads copies.
static void enter_child(void) {
  // With no runtime to lose, the child can start this instance's own.
  if (arrowdev_is_dormant) return;
  pthread_mutex_init(&loading, NULL);
  arrowdev_is_forked = true;
  distance = 0;
  problem.text[0] = '\0';
  generation++;
}

__attribute__((constructor)) static void prepare_for_fork(void) { pthread_atfork(NULL, NULL, enter_child); }
