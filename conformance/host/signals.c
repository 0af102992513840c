// The host's signal masks and handlers, which starting the library must leave alone.
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "arena_support.h"

static void start_library(void) { CHECK_OK(arrowdev_release_drain(PATIENCE, ERR)); }

static uint64_t bit(int number) { return UINT64_C(1) << (number - 1); }

// All but the faults, the two that cannot be blocked, and the two that glibc keeps.
static uint64_t asynchronous(void) {
  return ~(bit(SIGSEGV) | bit(SIGBUS) | bit(SIGFPE) | bit(SIGILL) | bit(SIGTRAP) | bit(SIGSYS) | bit(SIGKILL) |
           bit(SIGSTOP) | bit(32) | bit(33));
}

// A thread that has ended takes no signal.
static uint64_t blocked_in(long thread) {
  char path[64], line[256];
  unsigned long long mask = ~0ULL;
  snprintf(path, sizeof path, "/proc/self/task/%ld/status", thread);
  FILE* file = fopen(path, "re");
  if (!file) return mask;
  bool ending = false;
  while (fgets(line, sizeof line, file) && sscanf(line, "SigBlk: %llx", &mask) != 1) {
    int threads;
    ending |= sscanf(line, "Threads: %d", &threads) == 1 && threads == 0;
  }
  fclose(file);
  return ending ? ~0ULL : mask;
}

// Collections make Go start more threads, from this one, which blocks nothing.
static void check_every_other_thread(void* unused) {
  (void)unused;
  start_library();
  int first = count_entries("/proc/self/task");
  for (int i = 0; i < 2000 && count_entries("/proc/self/task") <= first; i++) {
    struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .max_units = 16384), AS_WRITER);
    ends_close(&e);
  }
  CHECK_GT(count_entries("/proc/self/task"), first);
  DIR* threads = opendir("/proc/self/task");
  for (struct dirent* entry; (entry = readdir(threads));) {
    long thread = atol(entry->d_name);
    if (thread != 0 && thread != getpid()) CHECK_EQ(~blocked_in(thread) & asynchronous(), 0);
  }
  closedir(threads);
  CHECK_EQ(blocked_in(getpid()), 0);
}

WORKER(check_threads) {
  check_every_other_thread(NULL);
  if (!test_is_static()) CHECK_EQ(wait_child(fork_child(check_every_other_thread, NULL), PATIENCE), 0);
}

TEST(no_thread_of_ours_takes_an_asynchronous_signal) {
  sigset_t none;
  sigemptyset(&none);
  CHECK_EQ(pthread_sigmask(SIG_SETMASK, &none, NULL), 0);
  CHECK_EQ(setenv("GOMAXPROCS", "16", 1), 0);
  CHECK_EQ(wait_child(spawn_worker("check_threads", NULL), PATIENCE), 0);
}

static void block_and_wait(void* start_first) {
  const int numbers[] = {SIGTERM, SIGINT, SIGHUP, SIGCHLD, SIGPROF, SIGURG, SIGPIPE, SIGRTMIN};
  sigset_t wanted;
  sigemptyset(&wanted);
  for (int i = 0; i < COUNT_OF(numbers); i++) sigaddset(&wanted, numbers[i]);
  if (start_first) start_library();
  CHECK_EQ(pthread_sigmask(SIG_BLOCK, &wanted, NULL), 0);
  uint64_t before = blocked_in(getpid());
  start_library();
  CHECK_EQ(blocked_in(getpid()), before);
  for (int i = 0; i < COUNT_OF(numbers); i++) {
    CHECK_EQ(kill(getpid(), numbers[i]), 0);
    CHECK_EQ(sigtimedwait(&wanted, NULL, &(struct timespec){.tv_sec = PATIENCE / SECOND}), numbers[i]);
  }
}

TEST(a_daemon_gets_the_signals_that_it_blocks_and_waits_for) {
  CHECK_EQ(wait_child(fork_child(block_and_wait, NULL), PATIENCE), 0);
  CHECK_EQ(wait_child(fork_child(block_and_wait, "start first"), PATIENCE), 0);
  if (test_is_static()) return;
  start_library();
  CHECK_EQ(wait_child(fork_child(block_and_wait, NULL), PATIENCE), 0);
  CHECK_EQ(wait_child(fork_child(block_and_wait, "start first"), PATIENCE), 0);
}

static void on_urgent_data(int number) { (void)number; }

TEST(the_hosts_choices_for_sigpipe_and_sigurg_stand) {
  signal(SIGPIPE, SIG_IGN);
  signal(SIGURG, on_urgent_data);
  start_library();
  CHECK(signal(SIGPIPE, SIG_IGN) == SIG_IGN);
  CHECK(signal(SIGURG, SIG_DFL) == on_urgent_data);
}

enum { REPORTED = 42 };

static void report_overflow(int number) {
  (void)number;
  _exit(REPORTED);
}

static int recurse(volatile char* above) {
  volatile char frame[1024] = {*above};
  return frame[0] == 1 ? 0 : recurse(frame) + frame[1];
}

// Like Rust's runtime, this installs its handler only if the process has none.
WORKER(overflow_the_stack) {
  static char stack[64 * KIB];
  struct sigaction action;
  CHECK_EQ(sigaction(SIGSEGV, NULL, &action), 0);
  CHECK(action.sa_handler == SIG_DFL);
  CHECK_EQ(count_entries("/proc/self/task"), 1);
  CHECK_EQ(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL), 0);
  CHECK_EQ(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_overflow, .sa_flags = SA_ONSTACK}, NULL), 0);
  CHECK_EQ(setrlimit(RLIMIT_STACK, &(struct rlimit){MIB, MIB}), 0);
  start_library();
  recurse(&(volatile char){0});
}

TEST(a_host_reports_its_own_stack_overflow) {
  CHECK_EQ(wait_child(spawn_worker("overflow_the_stack", NULL), PATIENCE), REPORTED);
}
