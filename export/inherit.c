// A forked child inherits its parent's views, whose space the parent goes on to return. So before
// a fork Go copies the held units, or holds them for the child, and the child moves any copies
// over the shared pages.

#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

#include "_cgo_export.h"
#include "fork.h"
#include "host.h"

#ifdef __linux__
// This is Go's arena.Move.
struct move {
  void *from, *to;
  size_t size;
};

static bool has_read;

// Held from before a fork until after it. It guards the rest, and Go's side of the fork.
static pthread_mutex_t forking = PTHREAD_MUTEX_INITIALIZER;
static bool prepared;
static const struct move* moves;
static size_t count;

static void before_fork(void) {
  // In a child, this instance's runtime is dead, and the copy that replaces it has handlers too.
  if (arrowdev_is_forked) return;
  pthread_mutex_lock(&forking);
  prepared = __atomic_load_n(&has_read, __ATOMIC_ACQUIRE);
  if (!prepared) return;
  struct arrowdev_go_before_fork_return plan = arrowdev_go_before_fork();
  moves = (const struct move*)plan.r0;
  count = plan.r1;
}

static void in_parent(void) {
  if (arrowdev_is_forked) return;
  int cause = errno;
  if (prepared) arrowdev_go_after_fork();
  count = 0;
  pthread_mutex_unlock(&forking);
  errno = cause;
}

static void in_child(void) {
  for (size_t i = 0; i < count; i++) {
    mremap(moves[i].from, moves[i].size, moves[i].size, MREMAP_MAYMOVE | MREMAP_FIXED, moves[i].to);
  }
  count = 0;
}

__attribute__((constructor)) static void guard_views(void) { pthread_atfork(before_fork, in_parent, in_child); }

void arrowdev_watch_forks(void) { __atomic_store_n(&has_read, true, __ATOMIC_RELEASE); }
#else
void arrowdev_watch_forks(void) {}
#endif
