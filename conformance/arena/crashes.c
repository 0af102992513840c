// Peers that are killed or stopped, and what they leave behind.
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arena_support.h"

WORKER(stop_within_a_unit) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  CHECK_OK(send_tagged(e.writer, 'A', KIB, 0));
  CHECK_OK(arrowdev_writer_begin_unit(e.writer, KIB, 0, ERR));
  CHECK_OK(arrowdev_writer_write_binary(e.writer, "half of B", 9, 0, NULL, ERR));
  raise(SIGSTOP);
}

TEST(a_stopped_writer_times_out_and_a_killed_one_is_replaced) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 2 * KIB), AS_READER);
  pid_t writer = spawn_worker("stop_within_a_unit", e.info.token, NULL);
  wait_until_stopped(writer);
  struct received held, none;
  CHECK_OK(receive_tagged(e.reader, 0, &held));
  CHECK_EQ(held.info.tag, 'A');
  CHECK_STATUS(ARROWDEV_TIMEOUT, receive_tagged(e.reader, 1200 * MILLISECOND, &none));
  CHECK_GT(lane_info(&e, 0).reader_blocked_ns, 0);

  kill_and_reap(writer);
  CHECK_STATUS(ARROWDEV_PEER_DIED, receive_tagged(e.reader, PATIENCE, &none));
  CHECK_OK(arrowdev_writer_open(e.arena, 0, &e.writer, NULL, ERR));
  CHECK_OK(send_tagged(e.writer, 'C', KIB, 0));
  CHECK_STATUS(ARROWDEV_TIMEOUT, send_tagged(e.writer, 'D', KIB, 0));
  expect_tagged(e.reader, 'C');
  release_tagged(&held);
  ends_close(&e);
}

WORKER(stop_holding_a_view) {
  struct ends e = ends_attach(argv[0], AS_READER);
  struct received held;
  CHECK_OK(receive_tagged(e.reader, PATIENCE, &held));
  raise(SIGSTOP);
}

TEST(a_killed_reader_is_reported_and_its_successor_gets_the_unread_units) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 2 * KIB), AS_WRITER);
  for (int tag = 1; tag <= 2; tag++) CHECK_OK(send_tagged(e.writer, tag, KIB, 0));
  pid_t reader = spawn_worker("stop_holding_a_view", e.info.token, NULL);
  wait_until_stopped(reader);
  CHECK_STATUS(ARROWDEV_TIMEOUT, send_tagged(e.writer, 3, KIB, 300 * MILLISECOND));
  kill_and_reap(reader);
  CHECK_STATUS(ARROWDEV_PEER_DIED, send_tagged(e.writer, 3, KIB, PATIENCE));
  CHECK_OK(arrowdev_reader_open(e.arena, NULL, &e.reader, ERR));
  expect_tagged(e.reader, 2);
  CHECK_OK(send_tagged(e.writer, 3, 2 * KIB, 0));
  expect_tagged(e.reader, 3);
  ends_close(&e);
}

// Makes an arena, named if there is an argument, and stops with a unit in it.
WORKER(create_and_stop) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 16 * MIB, .name = argv[0]), AS_WRITER | AS_READER);
  CHECK_OK(send_tagged(e.writer, 1, KIB, 0));
  raise(SIGSTOP);
}

TEST(an_anonymous_arena_has_no_file_to_outlive_a_kill) {
  for (int round = 0; round < 20; round++) {
    pid_t owner = spawn_worker("create_and_stop", NULL);
    wait_until_stopped(owner);
    char maps[64];
    snprintf(maps, sizeof maps, "/proc/%d/maps", (int)owner);
    // The kernel frees a memfd with its last user; any other shared mapping could remain.
    CHECK_GT(count_lines(maps, " rw-s "), 0);
    CHECK_EQ(count_lines(maps, " rw-s "), count_lines(maps, "/memfd:arrowdev-arena (deleted)"));
    kill_and_reap(owner);
  }
}

// Whoever creates the arena reads; the other attaches and writes.
WORKER(race_to_create) {
  raise(SIGSTOP);
  arrowdev_arena arena;
  int32_t status = arrowdev_arena_create(ARENA_OPTIONS(.capacity = MIB, .name = argv[0]), &arena, ERR);
  if (status != ARROWDEV_OK) CHECK_STATUS(ARROWDEV_BUSY, status);
  struct ends e = ends_attach(argv[0], status == ARROWDEV_OK ? AS_READER : AS_WRITER);
  if (status == ARROWDEV_OK) {
    expect_tagged(e.reader, 1);
    CHECK_OK(arrowdev_arena_unlink(argv[0], ERR));
    CHECK_OK(arrowdev_arena_close(arena, ERR));
  } else {
    CHECK_OK(send_tagged(e.writer, 1, 64, 0));
  }
  ends_close(&e);
}

TEST(two_racing_creators_end_up_in_one_arena) {
  const char* name = test_temp_path("arena");
  for (int round = 0; round < 10; round++) {
    pid_t rivals[2];
    for (int i = 0; i < 2; i++) rivals[i] = spawn_worker("race_to_create", name, NULL);
    for (int i = 0; i < 2; i++) wait_until_stopped(rivals[i]);
    for (int i = 0; i < 2; i++) CHECK_EQ(kill(rivals[i], SIGCONT), 0);
    for (int i = 0; i < 2; i++) CHECK_EQ(wait_child(rivals[i], PATIENCE), 0);
  }
}

TEST(the_command_inspects_a_live_arena_and_cleans_it_once_dead) {
  const char *folder = test_temp_path("arenas"), *name = test_temp_path("arenas/a");
  CHECK_EQ(mkdir(folder, 0700), 0);
  pid_t owner = spawn_worker("create_and_stop", name, NULL);
  wait_until_stopped(owner);
  char output[4096];
  const char* const clean[] = {test_command(), "clean", folder, NULL};
  const char* const inspect[] = {test_command(), "inspect", "--json", name, NULL};
  CHECK_EQ(run_command(clean, PATIENCE, output, sizeof output), 0);
  CHECK_EQ(run_command(inspect, PATIENCE, output, sizeof output), 0);
  CHECK_CONTAINS(output, "\"used_bytes\": 1024");
  kill_and_reap(owner);
  CHECK_EQ(run_command(inspect, PATIENCE, output, sizeof output), 1);
  CHECK_EQ(run_command(clean, PATIENCE, output, sizeof output), 0);
  CHECK_CONTAINS(output, name);
  CHECK_EQ(count_entries(folder), 0);
}
