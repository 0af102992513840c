// The host's threads, and those that the entry layer starts.

#define _GNU_SOURCE
#include <signal.h>

#include "host.h"

// A thread-specific key is such a number, if it is never deleted, and a forked child inherits it as
// taken. There are at most 1,024. Release 0.1.0 numbers its instances from 0, so these count down.
unsigned arrowdev_instance_number(void) {
  pthread_key_t key = 0;
  pthread_key_create(&key, NULL);
  return 1023 - (unsigned)key;
}

int arrowdev_start_thread(pthread_t* thread, void* (*body)(void*), void* argument) {
  sigset_t all, before;
  sigfillset(&all);
  // These come from the thread's own code. If they were blocked, the kernel would skip the host's handlers.
  const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
  for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) sigdelset(&all, faults[i]);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int code = pthread_create(thread, NULL, body, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return code;
}

#ifdef __linux__
void arrowdev_stack_bounds(uintptr_t bounds[2]) {
  static _Thread_local uintptr_t lowest, highest;
  pthread_attr_t attributes;
  if (highest == 0 && pthread_getattr_np(pthread_self(), &attributes) == 0) {
    void* stack;
    size_t size;
    pthread_attr_getstack(&attributes, &stack, &size);
    pthread_attr_destroy(&attributes);
    lowest = (uintptr_t)stack;
    highest = lowest + size;
  }
  bounds[0] = lowest;
  bounds[1] = highest;
}
#endif
