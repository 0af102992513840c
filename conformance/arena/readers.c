// Work queues and broadcasts.
#include <signal.h>
#include <unistd.h>

#include "arena_support.h"

static arrowdev_reader_info reader_info(const struct ends* e, int32_t place) {
  arrowdev_reader_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_arena_describe_reader(e->arena, place, &info, ERR));
  return info;
}

WORKER(holds_two_units) {
  struct ends e = ends_attach(argv[0], AS_READER);
  struct received unit;
  for (int i = 0; i < 2; i++) CHECK_OK(receive_tagged(e.reader, PATIENCE, &unit));
  raise(SIGSTOP);
}

TEST(a_killed_reader_of_a_work_queue_loses_only_what_it_had_taken) {
  struct ends e = ends_create(ARENA_OPTIONS(.readers = 2), AS_WRITER | AS_READER);
  CHECK_EQ(e.info.readers, 2);
  for (int tag = 0; tag < 4; tag++) CHECK_OK(send_tagged(e.writer, tag, MIB, 0));
  pid_t victim = spawn_worker("holds_two_units", e.info.token, NULL);
  wait_until_stopped(victim);
  arrowdev_reader_info info = reader_info(&e, 1);
  CHECK(info.state == ARROWDEV_LANE_OPEN && info.process == victim && info.held_units == 2 && info.slowest);
  kill_and_reap(victim);
  CHECK_EVENTUALLY(lane_info(&e, 0).held_units == 0);
  CHECK_EVENTUALLY(reader_info(&e, 1).lost_units == 2);
  CHECK_EQ(reader_info(&e, 1).state, ARROWDEV_LANE_DEAD);

  struct ends successor = ends_attach(e.info.token, AS_READER);
  expect_tagged(successor.reader, 2);
  expect_tagged(e.reader, 3);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_arena_describe_reader(e.arena, 2, &info, ERR));
  ends_close(&successor);
  ends_close(&e);
}

TEST(a_broadcast_waits_for_a_late_reader_and_names_it) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 2 * MIB, .readers = 2, .broadcast = 1), AS_WRITER | AS_READER);
  CHECK_EQ(e.info.broadcast, 1);
  for (int tag = 0; tag < 2; tag++) {
    CHECK_OK(send_tagged(e.writer, tag, MIB, 0));
    expect_tagged(e.reader, tag);
  }
  CHECK_STATUS(ARROWDEV_TIMEOUT, send_tagged(e.writer, 2, MIB, 0));
  CHECK_MESSAGE("the slowest is reader 1 (not yet started)");
  struct ends late = ends_attach(e.info.token, AS_READER);
  for (int tag = 0; tag < 2; tag++) expect_tagged(late.reader, tag);
  CHECK_OK(send_tagged(e.writer, 2, MIB, 0));
  ends_close(&late);
  ends_close(&e);
}
