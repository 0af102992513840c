// Arenas with no capacity, and what happens to views when the process forks.
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arena_support.h"

// The kernel's count, which the arena's own must agree with.
static int64_t memory_of(struct ends* e) {
  struct stat file;
  CHECK_EQ(fstat(e->info.descriptor, &file), 0);
  return file.st_blocks * 512;
}

TEST(an_arena_with_no_capacity_takes_any_unit_and_its_reader_may_keep_all) {
  struct ends e = ends_create(ARENA_OPTIONS(), AS_WRITER | AS_READER);
  CHECK_EQ(e.info.capacity, 0);
  CHECK_LT(memory_of(&e), 256 * KIB);
  struct received kept[22];
  for (int i = 0; i < COUNT_OF(kept); i++) {
    CHECK_OK(send_tagged(e.writer, i, 8 << i, 0));
    CHECK_OK(receive_tagged(e.reader, 0, &kept[i]));
  }
  CHECK_OK(arrowdev_arena_describe(e.arena, &e.info, ERR));
  CHECK_GT(e.info.memory_bytes, 32 * MIB);
  for (int i = 0; i < COUNT_OF(kept); i++) release_tagged(&kept[i]);
  ends_close(&e);
}

TEST(a_limit_is_an_error_that_says_who_holds_what) {
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_arena_create(ARENA_OPTIONS(.capacity = MIB, .limit = MIB), &arena, ERR));
  struct ends e = ends_create(ARENA_OPTIONS(.limit = 4 * MIB), AS_WRITER | AS_READER);
  CHECK_EQ(e.info.limit, 4 * MIB);
  CHECK_STATUS(ARROWDEV_TOO_LARGE, send_tagged(e.writer, 0, 5 * MIB, PATIENCE));
  struct received kept[3];
  for (int i = 0; i < COUNT_OF(kept); i++) {
    CHECK_OK(send_tagged(e.writer, i, MIB, 0));
    CHECK_OK(receive_tagged(e.reader, 0, &kept[i]));
  }
  CHECK_STATUS(ARROWDEV_NO_MEMORY, send_tagged(e.writer, 3, MIB, PATIENCE));
  CHECK_MESSAGE("its limit of 4 MiB");
  CHECK_MESSAGE("holds 3 MiB in 3 units");
  CHECK_LE(memory_of(&e), 4 * MIB);
  for (int i = 0; i < COUNT_OF(kept); i++) release_tagged(&kept[i]);
  CHECK_OK(send_tagged(e.writer, 3, 3 * MIB, 0));
  expect_tagged(e.reader, 3);
  ends_close(&e);
}

TEST(growing_arenas_fit_within_the_limits_on_addresses_and_file_sizes) {
  if (test_is_sanitized()) SKIP("a sanitizer needs terabytes of addresses");
  CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){6 * GIB, 6 * GIB}), 0);
  CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){256 * MIB, 256 * MIB}), 0);
  struct ends all[16];
  for (int i = 0; i < COUNT_OF(all); i++) {
    all[i] = ends_create(ARENA_OPTIONS(), AS_WRITER | AS_READER);
    CHECK_OK(send_tagged(all[i].writer, i, MIB, 0));
  }
  CHECK_STATUS(ARROWDEV_TOO_LARGE, arrowdev_writer_begin_unit(all[0].writer, GIB, 0, ERR));
  CHECK_MESSAGE("ulimit");
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_LIMIT, arrowdev_arena_create(ARENA_OPTIONS(.capacity = 256 * MIB), &arena, ERR));
  CHECK_MESSAGE("ulimit -f");
  for (int i = 0; i < COUNT_OF(all); i++) {
    expect_tagged(all[i].reader, i);
    ends_close(&all[i]);
  }
}

static void check_later(void* context) {
  const arrowdev_part* part = context;
  const char* bytes = part->data;
  char first[64], last[64];
  memcpy(first, bytes, sizeof first);
  memcpy(last, bytes + part->size - sizeof last, sizeof last);
  raise(SIGSTOP);
  CHECK(memcmp(first, bytes, sizeof first) == 0 && memcmp(last, bytes + part->size - sizeof last, sizeof last) == 0);
}

static void fork_under_a_view(const arrowdev_arena_options* options, int64_t size, int64_t held_for_the_child) {
  struct ends e = ends_create(options, AS_WRITER | AS_READER);
  struct received unit;
  CHECK_OK(send_tagged(e.writer, 1, size, 0));
  CHECK_OK(receive_tagged(e.reader, 0, &unit));
  pid_t child = fork_child(check_later, &unit.part);
  wait_until_stopped(child);
  release_tagged(&unit);
  CHECK_OK(send_tagged(e.writer, 2, size, 0));
  expect_tagged(e.reader, 2);
  CHECK_EQ(lane_info(&e, 0).held_units, held_for_the_child);
  CHECK_EQ(kill(child, SIGCONT), 0);
  CHECK_EQ(wait_child(child, PATIENCE), 0);
  CHECK_EVENTUALLY(lane_info(&e, 0).held_units == 0);
  ends_close(&e);
}

TEST(a_view_never_changes_under_a_forked_child) {
  fork_under_a_view(ARENA_OPTIONS(.capacity = MIB), MIB, 0);
  fork_under_a_view(ARENA_OPTIONS(), MIB, 0);
  fork_under_a_view(ARENA_OPTIONS(), 17 * MIB, 1);
}
