// Ends the open writers, and the trace, as the process exits. Only glibc tells a handler the
// status; elsewhere they are left, and their readers report a death.

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "_cgo_export.h"
#include "fork.h"
#include "host.h"
#include "candidates.h"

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

// It is static, since the thread that reads it may outlast the call. A reader gets only its end.
static char failure_text[4096];

static void* call_go(void* status) {
  arrowdev_go_end_writers((int32_t)(intptr_t)status, (uintptr_t)failure_text);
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

static void end_writers(int status, const char* failure) {
  size_t length = failure == NULL ? 0 : strlen(failure);
  size_t skipped = length < sizeof failure_text ? 0 : length + 1 - sizeof failure_text;
  if (failure != NULL) snprintf(failure_text, sizeof failure_text, "%s", failure + skipped);
  run_aside(&writing_process, call_go, (void*)(intptr_t)status, PATIENCE_SECONDS);
}

// Handlers run in the reverse of the order in which they were registered. Failing comes early,
// before the program's cleanup can close a writer and so finish it. Finishing comes last, since
// that cleanup may have more to send.
static void fail_writers(int status, void* unused) {
  if ((status & 0xff) != 0) end_writers(status & 0xff, NULL);
}

static void finish_writers(int status, void* unused) {
  if ((status & 0xff) == 0) end_writers(0, NULL);
  arrowdev_mark_candidates(status & 0xff, NULL);
  run_aside(&tracing_process, leave_trace, NULL, TRACE_SECONDS);
}

__attribute__((constructor)) static void finish_last(void) { on_exit(finish_writers, NULL); }

void arrowdev_watch_exit(void) {
  if (__atomic_exchange_n(&writing_process, getpid(), __ATOMIC_RELAXED) == 0) on_exit(fail_writers, NULL);
}

void arrowdev_before_exit(int32_t status, const char* failure) {
  uintptr_t distance = arrowdev_is_forked ? arrowdev_distance_if_loaded() : 0;
  ((__typeof__(&end_writers))((uintptr_t)end_writers + distance))(status & 0xff, failure);
  arrowdev_mark_candidates(status & 0xff, failure);
}

void arrowdev_watch_trace(void) { __atomic_store_n(&tracing_process, getpid(), __ATOMIC_RELAXED); }
#else
void arrowdev_watch_trace(void) {}
void arrowdev_watch_exit(void) {}
void arrowdev_before_exit(int32_t status, const char* failure) { arrowdev_mark_candidates(status & 0xff, failure); }
#endif
