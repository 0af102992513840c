// A forked child inherits its parent's views, whose space the parent goes on to return. So before
// a fork Go makes them copy-on-write; arena/fork.go says how.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "_cgo_export.h"
#include "fork.h"
#include "host.h"

#ifdef __linux__
// This is Go's arena.Pages.
struct pages {
  void* address;
  size_t size;
};

// Held from before a fork until after it. It guards the rest, and Go's side of the fork.
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static bool has_read;
static const struct pages* denied;
static size_t count;

static void before_fork(void) {
  // In a child, this instance's runtime is dead, and the copy that replaces it has handlers too.
  if (arrowdev_is_forked) return;
  pthread_mutex_lock(&forking);
  if (!has_read) return;
  struct arrowdev_go_before_fork_return plan = arrowdev_go_before_fork();
  denied = (const struct pages*)plan.r0;
  count = plan.r1;
}

static void in_parent(void) {
  if (arrowdev_is_forked) return;
  int cause = errno;
  if (has_read) arrowdev_go_after_fork();
  count = 0;
  pthread_mutex_unlock(&forking);
  errno = cause;
}

static void in_child(void) {
  for (size_t i = 0; i < count; i++) mprotect(denied[i].address, denied[i].size, PROT_NONE);
  count = 0;
  // A child of a library that had yet to start uses this same instance.
  pthread_mutex_init(&forking, NULL);
}

__attribute__((constructor)) static void guard_views(void) { pthread_atfork(before_fork, in_parent, in_child); }

// It waits for a fork that has found no reader to be over.
void arrowdev_watch_forks(void) {
  if (__atomic_load_n(&has_read, __ATOMIC_ACQUIRE)) return;
  pthread_mutex_lock(&forking);
  __atomic_store_n(&has_read, true, __ATOMIC_RELEASE);
  pthread_mutex_unlock(&forking);
}
#else
void arrowdev_watch_forks(void) {}
#endif
