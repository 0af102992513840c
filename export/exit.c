// Ends the open writers, and the trace, as the process exits. Only glibc tells a handler the
// status; elsewhere they are left, and their readers report a death.

#define _GNU_SOURCE
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "fork.h"
#include "host.h"

#ifdef __GLIBC__
enum { PATIENCE_SECONDS = 3, TRACE_SECONDS = 60 };

// The process in which this instance has opened a writer. A forked child's writers belong to its
// own copy of the library, which has handlers of its own.
static pid_t writing_process;

// Likewise, the process in which this instance records a trace.
static pid_t tracing_process;

static void* leave_trace(void* unused) {
  arrowdev_go_leave_trace();
  return NULL;
}

static void* call_go(void* status) {
  arrowdev_go_end_writers((int32_t)(intptr_t)status);
  return NULL;
}

// A signal handler may call exit on a thread that is inside Go, and may hold any of its locks. So
// another thread does the work, and is waited for only so long.
static void run_aside(pid_t* process, void* (*body)(void*), void* argument, int seconds) {
  pthread_t thread;
  struct timespec deadline;
  if (arrowdev_is_forked || getpid() != __atomic_load_n(process, __ATOMIC_RELAXED)) return;
  if (arrowdev_start_thread(&thread, body, argument) != 0) return;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += seconds;
  pthread_timedjoin_np(thread, NULL, &deadline);
}

static void end_writers(int status) {
  run_aside(&writing_process, call_go, (void*)(intptr_t)status, PATIENCE_SECONDS);
}

// Handlers run in the reverse of the order in which they were registered. Failing comes early,
// before the program's cleanup can close a writer and so finish it. Finishing comes last, since
// that cleanup may have more to send.
static void fail_writers(int status, void* unused) {
  if ((status & 0xff) != 0) end_writers(status & 0xff);
}

static void finish_writers(int status, void* unused) {
  if ((status & 0xff) == 0) end_writers(0);
  run_aside(&tracing_process, leave_trace, NULL, TRACE_SECONDS);
}

__attribute__((constructor)) static void finish_last(void) { on_exit(finish_writers, NULL); }

void arrowdev_watch_exit(void) {
  if (__atomic_exchange_n(&writing_process, getpid(), __ATOMIC_RELAXED) == 0) on_exit(fail_writers, NULL);
}

void arrowdev_watch_trace(void) { __atomic_store_n(&tracing_process, getpid(), __ATOMIC_RELAXED); }
#else
void arrowdev_watch_trace(void) {}
void arrowdev_watch_exit(void) {}
#endif
