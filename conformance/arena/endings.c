// What a binding tells the library of its workers. conformance/languages has the table of endings.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "arena_support.h"
#include "journeys.h"

static int32_t next(const struct ends* e) { return arrowdev_reader_next_unit(e->reader, -1, PATIENCE, NULL, ERR); }

// With "die" it never attaches.
WORKER(invited) {
  if (strcmp(argv[1], "die") == 0) raise(SIGKILL);
  struct ends e = {0};
  CHECK_OK(arrowdev_arena_attach_descriptor(atoi(argv[0]), &e.arena, ERR));
  if (strcmp(argv[1], "send") == 0) {
    CHECK_OK(arrowdev_writer_open(e.arena, -1, &e.writer, NULL, ERR));
    CHECK_OK(send_tagged(e.writer, 7, KIB, PATIENCE));
  }
  const int status = strcmp(argv[1], "fail") == 0;
  arrowdev_before_exit(status, status ? "no such shard" : NULL);
  _exit(status);
}

static struct ends run_invited(const char* how) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  int32_t descriptor;
  char number[16];
  CHECK_OK(arrowdev_arena_invite(e.arena, &descriptor, ERR));
  CHECK_EQ(fcntl(descriptor, F_SETFD, 0), 0);
  snprintf(number, sizeof number, "%d", descriptor);
  const pid_t worker = spawn_worker("invited", number, how, NULL);
  close(descriptor);
  wait_child(worker, PATIENCE);
  return e;
}

TEST(an_invited_process_is_accounted_for_however_it_ends) {
  struct ends e = run_invited("send");
  expect_tagged(e.reader, 7);
  CHECK_STATUS(ARROWDEV_END, next(&e));
  ends_close(&e);
  e = run_invited("die");
  CHECK_STATUS(ARROWDEV_PEER_DIED, next(&e));
  ends_close(&e);
  e = run_invited("fail");
  CHECK_FAILS(next(&e), ARROWDEV_WRITER_FAILED, "no such shard");
  ends_close(&e);
  e = run_invited("leave");
  CHECK_STATUS(ARROWDEV_WRITER_MISSING, next(&e));
  ends_close(&e);
}

TEST(an_abandoned_writer_has_failed_unless_it_had_finished) {
  for (int finished = 0; finished < 2; finished++) {
    struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER | AS_WRITER);
    CHECK_OK(send_tagged(e.writer, 7, KIB, PATIENCE));
    if (finished) CHECK_OK(arrowdev_writer_finish(e.writer, ERR));
    CHECK_OK(arrowdev_writer_abandon(e.writer, "no such shard", ERR));
    e.writer.id = 0;
    expect_tagged(e.reader, 7);
    if (!finished) CHECK_FAILS(next(&e), ARROWDEV_WRITER_FAILED, "no such shard");
    CHECK_STATUS(ARROWDEV_END, next(&e));
    ends_close(&e);
  }
}
