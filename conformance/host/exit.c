// What a reader hears of writers that are still open when their process exits.
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "arena_support.h"

static struct ends own;

static void open_and_send(const char* token) {
  own = ends_attach(token, AS_WRITER);
  CHECK_OK(send_tagged(own.writer, 1, KIB, 0));
}

// Runs a worker that sends one unit and exits with a code, and checks how its lane ends.
static void expect_ending(const char* worker, const char* argument, int code, int32_t status, const char* message) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_READER);
  CHECK_EQ(wait_child(spawn_worker(worker, e.info.token, argument, NULL), PATIENCE), code);
  expect_tagged(e.reader, 1);
  CHECK_STATUS(status, arrowdev_reader_next_unit(e.reader, -1, PATIENCE, NULL, ERR));
  CHECK_MESSAGE(message);
  ends_close(&e);
}

WORKER(send_and_return) { open_and_send(argv[0]); }

WORKER(send_and_exit) {
  open_and_send(argv[0]);
  exit(atoi(argv[1]));
}

TEST(status_zero_finishes_a_writer_and_any_other_fails_it) {
  expect_ending("send_and_return", NULL, 0, ARROWDEV_END, "");
  expect_ending("send_and_exit", "0", 0, ARROWDEV_END, "");
  expect_ending("send_and_exit", "3", 3, ARROWDEV_WRITER_FAILED, "exited with status 3");
  expect_ending("send_and_exit", "-1", 255, ARROWDEV_WRITER_FAILED, "exited with status 255");
}

WORKER(end_and_exit) {
  open_and_send(argv[0]);
  CHECK_OK(argv[1] ? arrowdev_writer_fail(own.writer, argv[1], ERR) : arrowdev_writer_finish(own.writer, ERR));
  exit(argv[1] ? 0 : 3);
}

TEST(what_a_writer_said_itself_stands) {
  expect_ending("end_and_exit", NULL, 3, ARROWDEV_END, "");
  expect_ending("end_and_exit", "bad JPEG", 0, ARROWDEV_WRITER_FAILED, "bad JPEG");
}

static void send_late(void) { CHECK_OK(send_tagged(own.writer, 1, KIB, 0)); }

static void close_late(void) { ends_close(&own); }

WORKER(clean_up_at_exit) {
  int code = atoi(argv[1]);
  CHECK_EQ(atexit(code == 0 ? send_late : close_late), 0);
  own = ends_attach(argv[0], AS_WRITER);
  if (code != 0) send_late();
  exit(code);
}

TEST(exit_handlers_can_still_send_but_do_not_hide_a_failure) {
  expect_ending("clean_up_at_exit", "0", 0, ARROWDEV_END, "");
  expect_ending("clean_up_at_exit", "3", 3, ARROWDEV_WRITER_FAILED, "status 3");
}

static void* send_into_full_lane(void* unused) {
  send_tagged(own.writer, 2, KIB, -1);
  FAIL("a send returned during the exit");
  return unused;
}

WORKER(exit_under_a_blocked_send) {
  pthread_t thread;
  open_and_send(argv[0]);
  CHECK_EQ(pthread_create(&thread, NULL, send_into_full_lane, NULL), 0);
  CHECK_EQ(pthread_detach(thread), 0);
  CHECK_EVENTUALLY(lane_info(&own, 0).writer_blocked_ns > 0);
}

TEST(a_send_that_the_exit_cuts_short_is_no_clean_end) {
  expect_ending("exit_under_a_blocked_send", NULL, 0, ARROWDEV_PEER_DIED, "");
}

static void exit_now(int number) { exit(number); }

static void* interrupt_when_blocked(void* thread) {
  CHECK_EVENTUALLY(lane_info(&own, 0).writer_blocked_ns > 0);
  CHECK_EQ(pthread_kill(*(pthread_t*)thread, SIGTERM), 0);
  return NULL;
}

WORKER(exit_from_a_signal_handler) {
  pthread_t self = pthread_self(), thread;
  open_and_send(argv[0]);
  CHECK_EQ(sigaction(SIGTERM, &(struct sigaction){.sa_handler = exit_now, .sa_flags = SA_ONSTACK}, NULL), 0);
  CHECK_EQ(pthread_create(&thread, NULL, interrupt_when_blocked, &self), 0);
  send_into_full_lane(NULL);
}

TEST(a_signal_handler_can_exit_from_inside_a_call) {
  if (test_is_sanitized()) SKIP("the leak check does not run from a signal stack");
  expect_ending("exit_from_a_signal_handler", NULL, SIGTERM, ARROWDEV_PEER_DIED, "");
}

static void exit_at_once(void* unused) { exit(unused != NULL); }

static void send_and_exit_with_3(void* token) {
  open_and_send(token);
  exit(3);
}

TEST(a_forked_childs_exit_ends_its_own_writers_and_not_its_parents) {
  if (test_is_sanitized()) SKIP("the leak check in a child looks for its parent's threads");
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .lanes = 2), AS_WRITER | AS_READER);
  CHECK_EQ(wait_child(fork_child(exit_at_once, NULL), PATIENCE), 0);
  if (!test_is_static()) {
    CHECK_EQ(wait_child(fork_child(send_and_exit_with_3, e.info.token), PATIENCE), 3);
    expect_tagged(e.reader, 1);
    CHECK_STATUS(ARROWDEV_WRITER_FAILED, arrowdev_reader_next_unit(e.reader, 1, PATIENCE, NULL, ERR));
  }
  CHECK_EQ(lane_info(&e, 0).state, ARROWDEV_LANE_OPEN);
  ends_close(&e);
}
