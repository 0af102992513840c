// The real drivers leave the host process as they found it.
#include <signal.h>

#include "second_runtime.h"

#define REAL_DRIVERS "cuda rocm opencl vulkan"
enum { STANDARD_SIGNALS = 32 };

static void round_trip(const char* name) {
  arrowdev_device_info device;
  ARROWDEV_INIT(&device);
  CHECK_OK(arrowdev_device_find(name, &device, ERR));
  arrowdev_array uploaded = upload_column(&device, 0);
  check_multiples(uploaded, 1);
  array_close(uploaded);
}

// The harness has started the driver in a test's own process, so each of these runs in a new one.
static void check_clean_and_silent(const char* worker) {
  const char* command[] = {test_program(), "--worker", worker, test_device()->name, NULL};
  char output[4096];
  int code = run_command(command, 4 * PATIENCE, output, sizeof output);
  CHECK_STREQ(output, "");
  CHECK_EQ(code, 0);
}

static void on_interrupt(int number) { (void)number; }

WORKER(start_driver_and_compare_signals) {
  struct sigaction handler = {.sa_handler = on_interrupt, .sa_flags = SA_ONSTACK};
  struct sigaction before[STANDARD_SIGNALS], after;
  stack_t stack_before, stack_after;
  sigset_t mask;
  drain();  // By the end of a first call, Go has set its own handlers and stack.
  CHECK_EQ(sigaction(SIGINT, &handler, NULL), 0);
  for (int number = 1; number < STANDARD_SIGNALS; number++) sigaction(number, NULL, &before[number]);
  sigaltstack(NULL, &stack_before);

  round_trip(argv[0]);

  for (int number = 1; number < STANDARD_SIGNALS; number++) {
    sigaction(number, NULL, &after);
    if (after.sa_handler != before[number].sa_handler) FAIL("signal %d has a new handler", number);
  }
  CHECK(sigaltstack(NULL, &stack_after) == 0 && stack_after.ss_sp == stack_before.ss_sp);
  CHECK(sigprocmask(SIG_BLOCK, NULL, &mask) == 0 && !sigismember(&mask, SIGINT));
}

TEST_ON(a_driver_prints_nothing_and_takes_no_signal, REAL_DRIVERS) {
  check_clean_and_silent("start_driver_and_compare_signals");
}

WORKER(exit_during_uploads) {
  arrowdev_device_info device;
  ARROWDEV_INIT(&device);
  CHECK_OK(arrowdev_device_find(argv[0], &device, ERR));
  for (int i = 0; i < 200; i++) array_close(upload_column(&device, 0));
}

TEST_ON(exit_is_clean_with_work_in_flight, REAL_DRIVERS) {
  if (test_is_sanitized()) SKIP("work in flight would count as a leak");
  for (int i = 0; i < 3; i++) check_clean_and_silent("exit_during_uploads");
}

static void use_device(void* name) { round_trip(name); }

static void find_no_device(void* name) {
  arrowdev_device_info device;
  ARROWDEV_INIT(&device);
  CHECK_FAILS(arrowdev_device_find(name, &device, ERR), ARROWDEV_NO_DEVICE, "fork");
}

WORKER(fork_before_and_after_the_driver_starts) {
  CHECK_EQ(wait_child(fork_child(use_device, argv[0]), PATIENCE), 0);
  round_trip(argv[0]);
  CHECK_EQ(wait_child(fork_child(find_no_device, argv[0]), PATIENCE), 0);
  round_trip(argv[0]);
}

TEST_ON(a_child_gets_the_device_or_the_reason_but_never_hangs, REAL_DRIVERS) {
  if (test_is_static()) SKIP("the static archive does not run in a forked child");
  check_clean_and_silent("fork_before_and_after_the_driver_starts");
}
