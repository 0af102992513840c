#define _GNU_SOURCE
#include "process.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STANDARD_SIGNALS = 32, EXIT_PATIENCE_MS = 1000 };

struct addrv_signals {
  struct sigaction actions[STANDARD_SIGNALS];
  sigset_t mask;
  stack_t stack;
};

int64_t addrv_calls;
static pid_t watching_process;

/* dlerror belongs to the thread, so it is read in the same call. */
void* addrv_open(const char* path, char* why, size_t capacity) {
  void* handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (handle == NULL) snprintf(why, capacity, "%s", dlerror());
  return handle;
}

struct addrv_signals* addrv_save_signals(void) {
  static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS};
  struct addrv_signals* saved = calloc(1, sizeof *saved);
  if (saved == NULL) return NULL;
  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    sigaction(number, NULL, &saved->actions[number]);
  }
  sigaltstack(NULL, &saved->stack);
  sigset_t blocked;
  sigfillset(&blocked);
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&blocked, faults[i]);
  pthread_sigmask(SIG_BLOCK, &blocked, &saved->mask);
  return saved;
}

/* Another thread of the host may have set a handler meanwhile, so only those
 * of the libraries known to take signals are undone. */
static int is_drivers_handler(const struct sigaction* action) {
  Dl_info where;
  if (!dladdr((void*)action->sa_handler, &where) || where.dli_fname == NULL) return 0;
  const char* slash = strrchr(where.dli_fname, '/');
  const char* file = slash ? slash + 1 : where.dli_fname;
  return strstr(file, "libLLVM") || strstr(file, "libclang") || strstr(file, "libpocl");
}

void addrv_restore_signals(struct addrv_signals* saved) {
  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    struct sigaction now;
    if (sigaction(number, NULL, &now) != 0) continue;
    if (now.sa_handler == saved->actions[number].sa_handler) continue;
    if (is_drivers_handler(&now)) {
      sigaction(number, &saved->actions[number], NULL);
    } else if (now.sa_handler != SIG_DFL && now.sa_handler != SIG_IGN && !(now.sa_flags & SA_ONSTACK)) {
      now.sa_flags |= SA_ONSTACK; /* a goroutine's stack is too small for a handler */
      sigaction(number, &now, NULL);
    }
  }
  sigaltstack(&saved->stack, NULL);
  pthread_sigmask(SIG_SETMASK, &saved->mask, NULL);
  free(saved);
}

/* Go's threads keep running through exit, and must be out of the driver before
 * its destructors run. A forked child inherits the count but not the threads. */
static void leave_drivers(void) {
  if (getpid() != __atomic_load_n(&watching_process, __ATOMIC_RELAXED)) return;
  if (__atomic_fetch_or(&addrv_calls, ADDRV_EXITING, __ATOMIC_SEQ_CST) & ADDRV_EXITING) return;
  for (int waited = 0; waited < EXIT_PATIENCE_MS; waited++) {
    if (__atomic_load_n(&addrv_calls, __ATOMIC_SEQ_CST) == ADDRV_EXITING) return;
    usleep(1000);
  }
}

void addrv_watch_exit(void) {
  __atomic_store_n(&watching_process, getpid(), __ATOMIC_RELAXED);
  atexit(leave_drivers);
}
