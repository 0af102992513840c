// A forked child inherits its parent's views, whose space the parent goes on to return. So before
// a fork Go makes them copy-on-write; arena/fork.go says how. It also makes the child a
// candidate of each arena.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "_cgo_export.h"
#include "fork.h"
#include "host.h"
#include "candidates.h"

#ifdef __linux__
// These are Go's arena.CandidateSlot and arena.Pages.
struct slot {
  uintptr_t word, note;
  uint64_t value;
};

struct pages {
  void* address;
  size_t size;
};

// Held from before a fork until after it. It guards the rest, and Go's side of the fork.
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static bool has_arena;
static struct arrowdev_go_before_fork_return plan;

void arrowdev_protect_views(void) {
  // In a child, this instance's runtime is dead, and the copy that replaces it has handlers too.
  if (arrowdev_is_forked) return;
  pthread_mutex_lock(&forking);
  if (!has_arena) return;
  plan = arrowdev_go_before_fork();
}

void arrowdev_end_fork_in_parent(void) {
  if (arrowdev_is_forked) return;
  int cause = errno;
  if (has_arena) arrowdev_go_after_fork();
  plan.r1 = plan.r3 = 0;
  pthread_mutex_unlock(&forking);
  errno = cause;
}

void arrowdev_end_fork_in_child(void) {
  const struct pages* denied = (const struct pages*)plan.r0;
  const struct slot* slots = (const struct slot*)plan.r2;
  for (size_t i = 0; i < plan.r1; i++) mprotect(denied[i].address, denied[i].size, PROT_NONE);
  arrowdev_forget_parents_candidates();
  for (size_t i = 0; i < plan.r3; i++) arrowdev_record_exit(slots[i].word, slots[i].note, slots[i].value);
  plan.r1 = plan.r3 = 0;
  // A child of a library that had yet to start uses this same instance.
  pthread_mutex_init(&forking, NULL);
}

// It waits for a fork that has found no arena to be over.
void arrowdev_watch_forks(void) {
  if (__atomic_load_n(&has_arena, __ATOMIC_ACQUIRE)) return;
  pthread_mutex_lock(&forking);
  __atomic_store_n(&has_arena, true, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&forking);
}
#else
void arrowdev_protect_views(void) {}
void arrowdev_end_fork_in_parent(void) {}
void arrowdev_end_fork_in_child(void) {}
void arrowdev_watch_forks(void) {}
#endif
