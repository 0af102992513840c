// A Go runtime aborts the process if it cannot get what it needs as it starts. So the entry layer
// first takes the same things itself for a moment, which covers every kind of limit.

#define _GNU_SOURCE
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host.h"

// Go reserves 1,230 MiB, and malloc 64 MiB for each of its first threads. The threads' stacks come
// on top. It keeps two descriptors for its poller and up to two for the cgroup's CPU limit.
// The messages below and docs/compatibility.md have these figures too.
enum { ADDRESS_SPACE_MIB = 1536, WRITABLE_MIB = 96, THREADS = 8, DESCRIPTORS = 4 };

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

static bool can_open_descriptors(void) {
  int descriptors[DESCRIPTORS], opened = 0;
  while (opened < DESCRIPTORS && (descriptors[opened] = eventfd(0, EFD_CLOEXEC)) >= 0) opened++;
  for (int i = 0; i < opened; i++) close(descriptors[i]);
  return opened == DESCRIPTORS;
}

const char* arrowdev_find_shortage(void) {
  const size_t size = (size_t)ADDRESS_SPACE_MIB << 20;
  void* space = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (space == MAP_FAILED) return "1536 MiB more of address space, though little memory, past RLIMIT_AS (ulimit -v)";
  const char* shortage = NULL;
  if (mprotect(space, (size_t)WRITABLE_MIB << 20, PROT_READ | PROT_WRITE) != 0) {
    shortage = "96 MiB more of writable memory, past RLIMIT_DATA (ulimit -d) or the system's commit limit";
  } else if (!can_start_threads()) {
    shortage =
        "8 threads, past RLIMIT_NPROC (ulimit -u) or the cgroup's pids.max, or their stacks are past "
        "RLIMIT_AS (ulimit -v) or RLIMIT_DATA (ulimit -d)";
  } else if (!can_open_descriptors()) {
    shortage = "4 free file descriptors, past RLIMIT_NOFILE (ulimit -n) or the system's limit";
  }
  munmap(space, size);
  return shortage;
}
