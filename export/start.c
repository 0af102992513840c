// Starts the Go runtime, and leaves the host's signal masks and limits as they were.

#define _GNU_SOURCE
#include "start.h"

#include <signal.h>
#include <sys/resource.h>

#include "_cgo_export.h"
#include "entry.h"
#include "fork.h"
#include "host.h"

bool arrowdev_is_dormant, arrowdev_is_copy;

#ifdef __linux__
// This is Go's runtime.sigTabT, and two of its flags. The tests in conformance/host/signals.c fail
// if a release of Go changes them.
struct go_signal {
  int32_t flags;
  const char* name;
  intptr_t name_length;
};
enum { GO_KEEPS_HANDLER = 1 << 6, GO_UNBLOCKS = 1 << 7 };

// cmake/defer-runtime.sh provides these. They are NULL in a build without it, such as go test's.
extern void arrowdev_runtime_entry(int argc, char** argv) __attribute__((weak, visibility("hidden")));
extern struct go_signal arrowdev_runtime_signals[] __attribute__((weak, visibility("hidden")));

// Held across fork, so that a child never sees a runtime that is half started.
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
static int program_argc;
static char** program_argv;

void arrowdev_lock_start(void) { pthread_mutex_lock(&starting); }

void arrowdev_unlock_start(void) { pthread_mutex_unlock(&starting); }

// The priority puts this before the constructors of a program that links the archive.
__attribute__((constructor(101))) static void prepare_for_start(int argc, char** argv) {
  arrowdev_is_dormant = arrowdev_runtime_entry != NULL;
  program_argc = argc;
  program_argv = argv;
}

// Go unblocks some signals on every thread that runs Go code, the host's included. It needs only
// those that it turns into panics.
static void configure_signals(void) {
  const int unneeded[] = {SIGILL, SIGTRAP, SIGSTKFLT, SIGCHLD, SIGPROF, 34 /* glibc's first real-time signal */};
  for (size_t i = 0; i < sizeof unneeded / sizeof *unneeded; i++)
    arrowdev_runtime_signals[unneeded[i]].flags &= ~GO_UNBLOCKS;
  // The library is built not to preempt with SIGURG.
  arrowdev_runtime_signals[SIGURG].flags |= GO_KEEPS_HANDLER;
  // Go's handler turns our writes to a closed pipe into errors. So does SIG_IGN, which exec preserves.
  struct sigaction on_pipe;
  if (sigaction(SIGPIPE, NULL, &on_pipe) == 0 && on_pipe.sa_handler == SIG_IGN) {
    arrowdev_runtime_signals[SIGPIPE].flags |= GO_KEEPS_HANDLER;
  }
}

// Go gives all its threads, now and later, the signal mask of this one.
static void* run_entry(void* unused) {
  struct rlimit before, after;
  getrlimit(RLIMIT_NOFILE, &before);
  configure_signals();
  arrowdev_runtime_entry(program_argc, program_argv);
  arrowdev_go_start(arrowdev_is_copy);
  // Go's syscall package raises the soft limit to one below the hard one.
  if (getrlimit(RLIMIT_NOFILE, &after) == 0 && after.rlim_cur == before.rlim_max - 1 &&
      before.rlim_cur < after.rlim_cur) {
    after.rlim_cur = before.rlim_cur;
    setrlimit(RLIMIT_NOFILE, &after);
  }
  return NULL;
}

static int32_t start(arrowdev_error* error) {
  // A copy is only loaded after this check.
  const char* problem = arrowdev_is_copy ? NULL : arrowdev_find_shortage();
  pthread_t thread;
  int code = problem == NULL ? arrowdev_start_thread(&thread, run_entry, NULL) : 0;
  if (code != 0) problem = "a thread, past RLIMIT_NPROC (ulimit -u) or the cgroup's pids.max";
  if (problem != NULL)
    return arrowdev_refuse(error, ARROWDEV_LIMIT, "arrowdev cannot start: it needs %s. Raise the limit", problem);
  pthread_join(thread, NULL);
  return ARROWDEV_OK;
}

int32_t arrowdev_start_runtime(arrowdev_error* error) {
  int cancellation;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  arrowdev_lock_start();
  int32_t status = arrowdev_is_dormant ? start(error) : ARROWDEV_OK;
  if (status == ARROWDEV_OK) __atomic_store_n(&arrowdev_is_dormant, false, __ATOMIC_RELEASE);
  arrowdev_unlock_start();
  pthread_setcancelstate(cancellation, NULL);
  return status;
}
#else
// Elsewhere Go's own constructor starts the runtime.
void arrowdev_lock_start(void) {}
void arrowdev_unlock_start(void) {}
int32_t arrowdev_start_runtime(arrowdev_error* error) { return ARROWDEV_OK; }
#endif
