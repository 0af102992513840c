// What waiting costs, and what ends it.
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arena_support.h"

// Sends units of 1 KiB until the arena is shut down.
WORKER(send_until_shutdown) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  int32_t status;
  for (uint64_t tag = 0; (status = send_tagged(e.writer, tag, KIB, -1)) == ARROWDEV_OK;) tag++;
  CHECK_STATUS(ARROWDEV_SHUTDOWN, status);
  ends_close(&e);
}

// Counts the times that a process's first thread has gone to sleep.
static int64_t sleeps_of(pid_t process) {
  char path[64], line[256];
  long long sleeps = -1;
  snprintf(path, sizeof path, "/proc/%d/status", (int)process);
  FILE* status = fopen(path, "re");
  CHECK(status != NULL);
  while (sleeps < 0 && fgets(line, sizeof line, status)) sscanf(line, "voluntary_ctxt_switches: %lld", &sleeps);
  fclose(status);
  CHECK_GE(sleeps, 0);
  return sleeps;
}

// A busy machine makes the time longer, and so the rate lower.
TEST(idle_peers_wake_rarely) {
  enum { MOST_A_SECOND = 8 };
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .lanes = 2), AS_READER);
  pid_t writer = spawn_worker("send_until_shutdown", e.info.token, NULL);
  CHECK_EVENTUALLY(lane_info(&e, 0).writer_blocked_ns > 500 * MILLISECOND);
  CHECK_OK(arrowdev_writer_open(e.arena, 1, &e.writer, NULL, ERR));
  int64_t start = now_ns(), own = sleeps_of(getpid()), peer = sleeps_of(writer);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_reader_next_unit(e.reader, 1, 2 * SECOND, NULL, ERR));
  own = sleeps_of(getpid()) - own;
  peer = sleeps_of(writer) - peer;
  int64_t most = MOST_A_SECOND * (now_ns() - start) / SECOND;
  CHECK_LE(own, most);
  CHECK_LE(peer, most);
  kill_and_reap(writer);
  ends_close(&e);
}

WORKER(wait_for_shutdown) {
  struct ends e = ends_attach(argv[0], AS_READER);
  CHECK_STATUS(ARROWDEV_SHUTDOWN, arrowdev_reader_next_unit(e.reader, 1, -1, NULL, ERR));
  expect_tagged(e.reader, 0);
  ends_close(&e);
}

TEST(shutdown_wakes_everyone_and_keeps_committed_units) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .lanes = 2), 0);
  pid_t writer = spawn_worker("send_until_shutdown", e.info.token, NULL);
  pid_t reader = spawn_worker("wait_for_shutdown", e.info.token, NULL);
  CHECK_EVENTUALLY(lane_info(&e, 0).writer_blocked_ns > 0 && lane_info(&e, 1).reader_blocked_ns > 0);
  CHECK_OK(arrowdev_arena_shutdown(e.arena, ERR));
  CHECK_EQ(wait_child(writer, PATIENCE), 0);
  CHECK_EQ(wait_child(reader, PATIENCE), 0);
  ends_close(&e);
}

static void* cancel_when_blocked(void* context) {
  struct ends* e = context;
  CHECK_EVENTUALLY(lane_info(e, 0).reader_blocked_ns > 0);
  CHECK_OK(arrowdev_reader_cancel(e->reader, ERR));
  CHECK_EVENTUALLY(lane_info(e, 0).writer_blocked_ns > 10 * MILLISECOND);
  CHECK_OK(arrowdev_writer_cancel(e->writer, ERR));
  return NULL;
}

TEST(another_thread_cancels_a_wait) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, cancel_when_blocked, &e), 0);
  CHECK_STATUS(ARROWDEV_CANCELLED, arrowdev_reader_next_unit(e.reader, -1, -1, NULL, ERR));
  CHECK_OK(send_tagged(e.writer, 1, KIB, -1));
  CHECK_STATUS(ARROWDEV_CANCELLED, send_tagged(e.writer, 2, KIB, -1));
  CHECK_EQ(pthread_join(thread, NULL), 0);
  expect_tagged(e.reader, 1);
  ends_close(&e);
}

TEST(a_reader_blocked_by_its_own_views_is_told_and_can_copy_instead) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 2 * KIB), AS_READER);
  pid_t writer = spawn_worker("send_until_shutdown", e.info.token, NULL);
  struct received held[2], copies[10];
  for (int i = 0; i < 2; i++) CHECK_OK(receive_tagged(e.reader, PATIENCE, &held[i]));
  CHECK_STATUS(ARROWDEV_DEADLOCK, arrowdev_reader_next_unit(e.reader, -1, -1, NULL, ERR));
  CHECK_MESSAGE("receive by copy");
  release_tagged(&held[0]);
  arrowdev_options copy = {.struct_size = sizeof copy, .flags = ARROWDEV_ALWAYS_COPY};
  for (int i = 0; i < COUNT_OF(copies); i++) {
    struct received* unit = &copies[i];
    unit->info = (arrowdev_unit_info){.struct_size = sizeof unit->info};
    CHECK_OK(arrowdev_reader_receive(e.reader, -1, &copy, -1, &unit->info, &unit->part, 1, ERR));
    CHECK_EQ(unit->info.tag, 2 + i);
  }
  for (int i = 0; i < COUNT_OF(copies); i++) release_tagged(&copies[i]);
  release_tagged(&held[1]);
  kill_and_reap(writer);
  ends_close(&e);
}

TEST(an_event_loop_hears_of_units_and_of_a_death) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 2 * KIB), AS_READER);
  struct pollfd watched = {.events = POLLIN};
  CHECK_OK(arrowdev_reader_descriptor(e.reader, &watched.fd, ERR));
  int ready;
  while ((ready = poll(&watched, 1, 0)) < 0 && errno == EINTR) continue;
  CHECK_EQ(ready, 0);
  pid_t writer = spawn_worker("send_until_shutdown", e.info.token, NULL);
  int32_t status = ARROWDEV_TIMEOUT;
  for (uint64_t next = 0; status == ARROWDEV_TIMEOUT;) {
    CHECK_NE(poll(&watched, 1, PATIENCE / MILLISECOND), 0);
    for (struct received unit; (status = receive_tagged(e.reader, 0, &unit)) == ARROWDEV_OK;) {
      CHECK_EQ(unit.info.tag, next++);
      release_tagged(&unit);
      if (next == 100) kill_and_reap(writer);
    }
  }
  CHECK_STATUS(ARROWDEV_PEER_DIED, status);
  ends_close(&e);
}

enum { TRACED_UNITS = 200000, UNTRACEABLE = 77 };

static void pass_units(const struct ends* e, int count) {
  for (int i = 0; i < count; i++) {
    CHECK_OK(send_tagged(e->writer, i, i % 64 ? 256 : 32 * KIB, -1));
    expect_tagged(e->reader, i);
  }
}

// One thread is both peers, so that the peer is awake however loaded the machine is.
WORKER(traced) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 64 * MIB), AS_WRITER | AS_READER);
  pass_units(&e, 1000);
  if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0) _exit(UNTRACEABLE);
  raise(SIGSTOP);
  struct rusage before, after;
  getrusage(RUSAGE_THREAD, &before);
  pass_units(&e, TRACED_UNITS);
  getrusage(RUSAGE_THREAD, &after);
  CHECK_LT(after.ru_minflt - before.ru_minflt, 100);
  _exit(0);
}

TEST(steady_state_makes_no_system_call_and_takes_no_page_fault) {
  if (test_is_sanitized()) SKIP("the sanitizer takes page faults of its own");
  pid_t child = spawn_worker("traced", NULL);
  int status, stops = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  if (WIFEXITED(status) && WEXITSTATUS(status) == UNTRACEABLE) SKIP("ptrace is not allowed here");
  int64_t start = now_ns();
  for (intptr_t signal = 0; WIFSTOPPED(status);) {
    CHECK_EQ(ptrace(PTRACE_SYSCALL, child, NULL, (void*)signal), 0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    signal = WSTOPSIG(status) == SIGTRAP ? 0 : WSTOPSIG(status);
    stops += signal == 0;
  }
  CHECK_EQ(status, 0);
  // A call stops twice. The Go scheduler makes a few every 10 ms, however many units pass.
  CHECK_GT(stops, 0);
  CHECK_LT(stops / 2, TRACED_UNITS / 100 + (now_ns() - start) / MILLISECOND);
}
