// The C suite's harness. To add tests, add a file to the folder of their topic, such as
// conformance/arena. All such files make one program, so keep what is private static.
//
//   TEST(a_closed_layout_is_stale) {
//     arrowdev_layout layout;
//     CHECK_OK(arrowdev_layout_create(&schema, &layout, ERR));
//     CHECK_OK(arrowdev_layout_close(layout, ERR));
//     CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_layout_close(layout, ERR));
//     CHECK_MESSAGE("closed");
//   }
//   DEVICE_TEST(name) { ... }                    // once for each device; see test_device()
//   TEST_ON(name, "fake-cuda fake-rocm") { ... } // once for each device of these kinds
//   WORKER(name) { ... argv[0] ... }             // run by spawn_worker("name", "argument", NULL)
//
// The kinds are the backends' names for what is really present (cpu, cuda, rocm, metal, opencl,
// vulkan), and fake-cuda, fake-rocm, fake-rocm6 and fake-metal, for which the harness points the
// library at a fake driver. DEVICE_TEST covers all but fake-rocm6. A kind with no device is
// skipped, or fails if ARROWDEV_REQUIRE names its backend.
//
// A case is called file.test or file.test@device. Each runs in a process of its own, within a
// deadline, and must end with no live array, byte, event or handle, and no misuse of a fake GPU. A
// failed check ends the process, from any thread; the children that it leaves are killed.
//
//   make test-c VARIANTS=shared ONLY=regex       // through ctest
//   build/suite/conformance-shared [text ...]    // the cases whose names contain any text
//   build/suite/conformance-shared --run case    // in this process, for a debugger
#ifndef HARNESS_H
#define HARNESS_H

#include <arrowdev.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)
// The timeout for whatever should happen. It only guards against a hang: no test may fail because
// the machine is slow or busy. Count wakes and calls, and leave times to the benchmarks.
#define PATIENCE (120 * SECOND)
#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

// ---- Declaring tests ----

#define TEST_ON(name, kinds)                                                            \
  static void test_##name(void);                                                        \
  __attribute__((constructor)) static void register_##name(void) {                      \
    static struct test_entry entry = {__FILE__, #name, kinds, test_##name, NULL, NULL}; \
    test_register(&entry);                                                              \
  }                                                                                     \
  static void test_##name(void)
#define TEST(name) TEST_ON(name, NULL)
#define DEVICE_TEST(name) TEST_ON(name, "cpu cuda rocm metal opencl vulkan fake-cuda fake-rocm fake-metal ?")

// The body gets the arguments after the worker's name. Returning from it exits with 0.
#define WORKER(name)                                                                     \
  static void worker_##name(char** argv);                                                \
  __attribute__((constructor)) static void register_worker_##name(void) {                \
    static struct test_entry entry = {__FILE__, #name, NULL, NULL, worker_##name, NULL}; \
    test_register(&entry);                                                               \
  }                                                                                      \
  static void worker_##name(__attribute__((unused)) char** argv)

// ---- Checks ----

// This thread's error, which the checks print.
extern _Thread_local arrowdev_error test_error;
#define ERR (&test_error)

#define FAIL(...) test_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define CHECK_OK(call) CHECK_STATUS(ARROWDEV_OK, call)
#define CHECK_STATUS(want, call) test_check_status(__FILE__, __LINE__, #call, (want), (call))
#define CHECK_EQ(a, b) CHECK_INTEGERS(a, ==, b)
#define CHECK_NE(a, b) CHECK_INTEGERS(a, !=, b)
#define CHECK_LT(a, b) CHECK_INTEGERS(a, <, b)
#define CHECK_LE(a, b) CHECK_INTEGERS(a, <=, b)
#define CHECK_GT(a, b) CHECK_INTEGERS(a, >, b)
#define CHECK_GE(a, b) CHECK_INTEGERS(a, >=, b)
#define CHECK_STREQ(a, b) test_check_text(__FILE__, __LINE__, (a), (b), true)
#define CHECK_CONTAINS(text, part) test_check_text(__FILE__, __LINE__, (text), (part), false)
#define CHECK_MESSAGE(part) CHECK_CONTAINS(test_error.message, part)

#define CHECK_INTEGERS(a, op, b)                                                               \
  do {                                                                                         \
    long long left_ = (long long)(a), right_ = (long long)(b);                                 \
    if (!(left_ op right_)) FAIL("%s %s %s is false: %lld, %lld", #a, #op, #b, left_, right_); \
  } while (0)

// Polls until the condition holds.
#define CHECK_EVENTUALLY(condition)                                     \
  do {                                                                  \
    int64_t deadline_ = now_ns() + PATIENCE;                            \
    while (!(condition)) {                                              \
      if (now_ns() > deadline_) FAIL("%s never came true", #condition); \
      sleep_ns(MILLISECOND);                                            \
    }                                                                   \
  } while (0)

// SKIP_WITHOUT fails instead if ARROWDEV_REQUIRE names what is missing.
#define SKIP(reason) test_skip(NULL, (reason))
#define SKIP_WITHOUT(what, reason) test_skip((what), (reason))

// ---- What a test runs on ----

// The device of a DEVICE_TEST or TEST_ON: name, device_type, device_id, capabilities and so on.
const arrowdev_device_info* test_device(void);
// Options that send an array to that device.
arrowdev_transfer_options test_device_options(void);
// The path of the fake driver behind that device, for dlopen, or NULL for a real one.
const char* test_fake_driver(void);
// Whether the library is linked in statically, and so cannot run in a forked child.
bool test_is_static(void);
bool test_is_sanitized(void);

// A counter's total.
int64_t test_counter(int32_t counter);
// Fails unless every live counter falls to zero. It runs after each test.
void check_nothing_is_live(void);

// Paths, which last as long as the process.
const char* test_program(void);
const char* test_command(void);                  // The arrowdev command.
const char* test_temp_path(const char* name);    // In a folder that is removed after the test.
const char* test_shared_path(const char* name);  // Under ../shared; skips if that is absent.

int64_t now_ns(void);
void sleep_ns(int64_t duration);

// ---- Child processes ----

// Runs this program again as a WORKER, with the NULL-terminated arguments. It inherits the
// environment, and the descriptors that are not close-on-exec.
__attribute__((sentinel)) pid_t spawn_worker(const char* name, ...);
// Calls body in a forked child, which then exits with 0.
pid_t fork_child(void (*body)(void* context), void* context);
// Returns the exit code, or 128 plus the signal. Fails if the child outlasts the timeout.
int wait_child(pid_t child, int64_t timeout_ns);
// Runs a program to its end and returns as wait_child, with what it printed in output.
int run_command(const char* const* argv, int64_t timeout_ns, char* output, size_t output_size);

// ---- Behind the macros ----

struct test_entry {
  const char* file;
  const char* name;
  const char* kinds;  // Ending in "?" where a kind with no device is left out, not skipped.
  void (*test)(void);
  void (*worker)(char** argv);
  struct test_entry* next;
};

void test_register(struct test_entry* entry);
__attribute__((noreturn, format(printf, 3, 4))) void test_fail(const char* file, int line, const char* format, ...);
__attribute__((noreturn)) void test_skip(const char* missing, const char* reason);
void test_check_status(const char* file, int line, const char* call, int32_t want, int32_t got);
void test_check_text(const char* file, int line, const char* text, const char* want, bool whole);
void test_enter_device(const char* label);
const char* test_fake_path(const char* label, const char** variable);
bool test_is_required(const char* name);

#endif
