// bench-host WORK SECONDS prints, as JSON, what the library costs a host that is idle, that calls
// from a fiber or from its own stack, or that forks. WORK is idle, fiber, stack or fork.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "arrowdev.h"

static double length;
static long items;

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static double cpu_seconds(void) {
  struct rusage children;
  getrusage(RUSAGE_CHILDREN, &children);
  return seconds_on(CLOCK_PROCESS_CPUTIME_ID) + children.ru_utime.tv_sec + children.ru_stime.tv_sec +
         (children.ru_utime.tv_usec + children.ru_stime.tv_usec) * 1e-6;
}

static void require(int condition) {
  if (!condition) _exit(1);
}

static void call(void) {
  int64_t value;
  require(arrowdev_counter_read(ARROWDEV_COUNTER_WAITS, 0, 0, &value, NULL) == ARROWDEV_OK);
}

static void call_repeatedly(void) {
  for (double end = seconds_on(CLOCK_MONOTONIC) + length; seconds_on(CLOCK_MONOTONIC) < end;) {
    for (int i = 0; i < 100; i++, items++) call();
  }
}

static void call_from_fiber(void) {
  static char stack[256 << 10];
  ucontext_t caller, fiber;
  require(getcontext(&fiber) == 0);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &caller;
  makecontext(&fiber, call_repeatedly, 0);
  require(swapcontext(&caller, &fiber) == 0);
}

static void call_in_children(void) {
  for (double end = seconds_on(CLOCK_MONOTONIC) + length; seconds_on(CLOCK_MONOTONIC) < end; items++) {
    int status;
    pid_t child = fork();
    if (child == 0) {
      call();
      _exit(0);
    }
    require(child > 0 && waitpid(child, &status, 0) == child && status == 0);
  }
}

static arrowdev_reader reader;

// An item is 100 ms of waiting, so CPU time in milliseconds is also per cent of a core.
static void wait_for_nothing(void) {
  items = 10;
  require(arrowdev_reader_next_unit(reader, -1, items * 100000000, NULL, NULL) == ARROWDEV_TIMEOUT);
}

static void become_idle(void) {
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_arena_options options = {.struct_size = sizeof options, .capacity = 4096};
  require(arrowdev_arena_create(&options, &arena, NULL) == ARROWDEV_OK);
  require(arrowdev_writer_open(arena, 0, &writer, NULL, NULL) == ARROWDEV_OK);
  require(arrowdev_reader_open(arena, NULL, &reader, NULL) == ARROWDEV_OK);
  wait_for_nothing();
}

int main(int argc, char** argv) {
  void (*work)(void) = argc != 3                       ? NULL
                       : strcmp(argv[1], "idle") == 0  ? wait_for_nothing
                       : strcmp(argv[1], "fiber") == 0 ? call_from_fiber
                       : strcmp(argv[1], "stack") == 0 ? call_repeatedly
                       : strcmp(argv[1], "fork") == 0  ? call_in_children
                                                       : NULL;
  if (work == NULL) {
    fprintf(stderr, "usage: bench-host idle|fiber|stack|fork SECONDS\n");
    return 2;
  }
  length = atof(argv[2]);
  call();
  if (work == wait_for_nothing) become_idle();
  double cpu = cpu_seconds(), start = seconds_on(CLOCK_MONOTONIC);
  work();
  double seconds = seconds_on(CLOCK_MONOTONIC) - start;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  printf("{\"seconds_per_item\": %g, \"cpu_seconds_per_item\": %g, \"peak_rss_bytes\": %ld}\n", seconds / items,
         (cpu_seconds() - cpu) / items, usage.ru_maxrss * 1024);
  return 0;
}
