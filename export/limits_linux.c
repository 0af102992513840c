// A Go runtime aborts the process if it cannot get what it needs as it starts. So before a child
// loads its copy, it takes the same things itself for a moment, which covers every kind of limit.

#define _GNU_SOURCE
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "host.h"

// Go reserves 1,230 MiB, and malloc 64 MiB for each of its first threads. The threads' stacks come
// on top. docs/compatibility.md and the Python package have these figures too.
enum { ADDRESS_SPACE_MIB = 1536, WRITABLE_MIB = 96, THREADS = 8 };

static void* wait_for_gate(void* gate) {
  pthread_mutex_lock(gate);
  pthread_mutex_unlock(gate);
  return NULL;
}

static bool can_start_threads(void) {
  pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
  pthread_t threads[THREADS];
  int started = 0;
  pthread_mutex_lock(&gate);
  while (started < THREADS && arrowdev_start_thread(&threads[started], wait_for_gate, &gate) == 0) started++;
  pthread_mutex_unlock(&gate);
  for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
  return started == THREADS;
}

bool arrowdev_has_room_for_copy(int64_t file_size, char* problem, size_t capacity) {
  // Writing past this limit would raise SIGXFSZ.
  struct rlimit file_limit;
  if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && file_limit.rlim_cur < (rlim_t)file_size) {
    snprintf(problem, capacity, "a copy of the library has %lld bytes, more than RLIMIT_FSIZE (ulimit -f) allows",
             (long long)file_size);
    return false;
  }
  const size_t size = (size_t)ADDRESS_SPACE_MIB << 20;
  void* space = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) {
    snprintf(problem, capacity, "it needs %d MiB more of address space than its parent, past RLIMIT_AS (ulimit -v)",
             ADDRESS_SPACE_MIB);
    return false;
  }
  bool fits = false;
  if (mprotect(space, (size_t)WRITABLE_MIB << 20, PROT_READ | PROT_WRITE) != 0) {
    snprintf(problem, capacity, "it needs %d MiB more of writable memory, past RLIMIT_DATA (ulimit -d) or the "
             "system's commit limit", WRITABLE_MIB);
  } else if (!can_start_threads()) {
    snprintf(problem, capacity, "it needs %d threads, past RLIMIT_NPROC (ulimit -u) or the cgroup's pids.max, or "
             "their stacks are past RLIMIT_AS (ulimit -v) or RLIMIT_DATA (ulimit -d)", THREADS);
  } else {
    fits = true;
  }
  munmap(space, size);
  return fits;
}
