// Calls from a fiber's stack, and from a thread whose signal stack has gone.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <ucontext.h>

#include "arena_support.h"

static long reads_so_far(void) {
  long reads;
  FILE* file = fopen("/proc/thread-self/io", "re");
  if (!file) SKIP("the kernel does not count a thread's reads");
  CHECK_EQ(fscanf(file, "rchar: %*d wchar: %*d syscr: %ld", &reads), 1);
  fclose(file);
  return reads;
}

static struct ends ends;
enum { FIBER_UNITS = 1000 };

static void pass_units(void) {
  for (int i = 0; i < FIBER_UNITS; i++) {
    CHECK_OK(send_tagged(ends.writer, i, 64, 0));
    expect_tagged(ends.reader, i);
  }
}

TEST(calls_from_a_fiber_read_no_file) {
  if (test_is_sanitized()) SKIP("the sanitizer does not follow a change of stack");
  static char stack[256 * KIB];
  ucontext_t caller, fiber;
  ends = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  CHECK_EQ(getcontext(&fiber), 0);
  fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  fiber.uc_link = &caller;
  makecontext(&fiber, pass_units, 0);
  long before = reads_so_far();
  CHECK_EQ(swapcontext(&caller, &fiber), 0);
  CHECK_LT(reads_so_far() - before, FIBER_UNITS / 10);
  CHECK_EQ(lane_info(&ends, 0).committed_units, FIBER_UNITS);
  ends_close(&ends);
}

static atomic_bool stopping;

// Each collection has to stop the other thread in mid-call.
static void* make_garbage(void* unused) {
  while (!stopping) {
    struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .max_units = 16384), AS_WRITER);
    ends_close(&e);
  }
  return unused;
}

TEST(a_thread_can_give_up_its_signal_stack_between_calls) {
  pthread_t thread;
  ends = ends_create(ARENA_OPTIONS(.capacity = 16 * MIB), AS_WRITER | AS_READER);
  static char payload[16 * MIB];
  CHECK_EQ(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL), 0);
  CHECK_EQ(pthread_create(&thread, NULL, make_garbage, NULL), 0);
  for (int i = 0; i < 100; i++) {
    CHECK_OK(
        arrowdev_writer_send(ends.writer, &(arrowdev_part){.data = payload, .size = sizeof payload}, 1, 0, 0, ERR));
    CHECK_OK(arrowdev_reader_discard(ends.reader, -1, NULL, ERR));
  }
  stopping = true;
  CHECK_EQ(pthread_join(thread, NULL), 0);
  ends_close(&ends);
}
