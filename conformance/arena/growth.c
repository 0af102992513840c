// Arenas with no capacity, and what happens to views when the process forks.
#include <errno.h>
#include <linux/falloc.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena_support.h"

// The kernel's count, which the arena's own must agree with.
static int64_t memory_of(struct ends* e) {
  struct stat file;
  CHECK_EQ(fstat(e->info.descriptor, &file), 0);
  return file.st_blocks * 512;
}

TEST(a_limit_bounds_an_arena_that_has_no_capacity) {
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_arena_create(ARENA_OPTIONS(.capacity = MIB, .limit = MIB), &arena, ERR));
  struct ends e = ends_create(ARENA_OPTIONS(.limit = 4 * MIB), AS_WRITER);
  CHECK(e.info.capacity == 0 && e.info.limit == 4 * MIB);
  CHECK_STATUS(ARROWDEV_TOO_LARGE, send_tagged(e.writer, 0, 5 * MIB, PATIENCE));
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

TEST(memory_that_cannot_be_given_back_is_counted_and_used_again) {
  refuse_call(SYS_fallocate, 1, FALLOC_FL_PUNCH_HOLE, FALLOC_FL_PUNCH_HOLE, EOPNOTSUPP);
  struct ends e = ends_create(ARENA_OPTIONS(.limit = 100 * MIB), AS_WRITER | AS_READER);
  CHECK_OK(send_tagged(e.writer, 1, 64 * MIB, 0));
  expect_tagged(e.reader, 1);
  // At the limit, the writer tries to give back the step that is too small.
  CHECK_STATUS(ARROWDEV_TIMEOUT, send_tagged(e.writer, 2, 80 * MIB, 0));
  CHECK_OK(arrowdev_arena_describe(e.arena, &e.info, ERR));
  CHECK_GT(e.info.memory_bytes, 64 * MIB);
  CHECK_EQ(e.info.memory_bytes, memory_of(&e));
  CHECK_OK(send_tagged(e.writer, 3, 64 * MIB, 0));
  expect_tagged(e.reader, 3);
  CHECK_EQ(e.info.memory_bytes, memory_of(&e));
  ends_close(&e);
}

static void write_and_check_later(void* context) {
  const arrowdev_part* part = context;
  char *bytes = (char*)part->data, last[64];
  memcpy(last, bytes + part->size - sizeof last, sizeof last);
  char first = bytes[0] = (char)~bytes[0];
  raise(SIGSTOP);
  CHECK(bytes[0] == first && memcmp(last, bytes + part->size - sizeof last, sizeof last) == 0);
}

static void fork_under_a_view(const arrowdev_arena_options* options, int64_t size, int64_t held_for_the_child) {
  struct ends e = ends_create(options, AS_WRITER | AS_READER);
  struct received unit;
  CHECK_OK(send_tagged(e.writer, 1, size, 0));
  CHECK_OK(receive_tagged(e.reader, 0, &unit));
  char *bytes = (char*)unit.part.data, first = bytes[0];
  pid_t child = fork_child(write_and_check_later, &unit.part);
  wait_until_stopped(child);
  CHECK_EQ(bytes[0], first);
  memset(bytes, 0, size);
  CHECK_OK(arrowdev_view_close(unit.info.view, ERR));
  CHECK_OK(send_tagged(e.writer, 2, size, 0));
  expect_tagged(e.reader, 2);
  CHECK_EQ(lane_info(&e, 0).held_units, held_for_the_child);
  CHECK_EQ(kill(child, SIGCONT), 0);
  CHECK_EQ(wait_child(child, PATIENCE), 0);
  CHECK_EVENTUALLY(lane_info(&e, 0).held_units == 0);
  ends_close(&e);
}

TEST(no_write_and_no_later_unit_crosses_a_fork) {
  fork_under_a_view(ARENA_OPTIONS(.capacity = MIB), MIB, 0);
  fork_under_a_view(ARENA_OPTIONS(.limit = 30 * MIB), 17 * MIB, 0);
  fork_under_a_view(ARENA_OPTIONS(), KIB, 1);
  fork_under_a_view(ARENA_OPTIONS(), 17 * MIB, 1);
}

static void scribble(void* bytes) {
  CHECK_EQ(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), 0);
  signal(SIGSEGV, SIG_DFL);
  *(volatile char*)bytes = (char)~*(volatile char*)bytes;
}

static void count_denials(void* count, int32_t notice, int32_t reason, int32_t type, int64_t id, const char* message) {
  (void)reason, (void)type, (void)id;
  *(int*)count += notice == ARROWDEV_NOTICE_FORK_DENIED && strstr(message, "copy-on-write") != NULL;
}

TEST(a_view_that_nothing_can_protect_is_denied_to_a_forked_child) {
  struct ends e = ends_create(ARENA_OPTIONS(), AS_WRITER | AS_READER);
  struct received unit;
  int denials = 0;
  arrowdev_subscription subscription;
  CHECK_OK(arrowdev_subscription_open(count_denials, NULL, &denials, &subscription, ERR));
  CHECK_OK(send_tagged(e.writer, 1, MIB, 0));
  CHECK_OK(receive_tagged(e.reader, 0, &unit));
  const uint32_t remap = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
  refuse_call(SYS_mmap, 3, remap | MAP_ANONYMOUS, remap, ENOMEM);
  CHECK_EQ(wait_child(fork_child(scribble, (void*)unit.part.data), PATIENCE), 128 + SIGSEGV);
  release_tagged(&unit);
  CHECK_EQ(denials, 1);
  CHECK_OK(arrowdev_subscription_close(subscription, ERR));
  ends_close(&e);
}

TEST(lent_bytes_that_are_kept_past_their_commit_become_a_copy) {
  struct ends e = ends_create(ARENA_OPTIONS(), AS_WRITER | AS_READER);
  char* lent;
  arrowdev_view loan;
  CHECK_OK(arrowdev_writer_begin_unit(e.writer, -1, 0, ERR));
  CHECK_OK(arrowdev_writer_lend(e.writer, MIB, 0, (void**)&lent, &loan, ERR));
  memset(lent, 1, MIB);
  arrowdev_message_part part = {.name = "x", .data = lent, .size = MIB};
  arrowdev_message message = {
      .struct_size = sizeof message, .flags = ARROWDEV_NO_COMMIT, .parts = &part, .n_parts = 1, .tag = 40};
  CHECK_OK(arrowdev_writer_send_message(e.writer, &message, 0, ERR));
  CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_writer_send_message(e.writer, &message, 0, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_reader_next_unit(e.reader, -1, 0, NULL, ERR));
  CHECK_OK(arrowdev_writer_commit_unit(e.writer, 0, NULL, ERR));
  CHECK_OK(arrowdev_reader_receive_message(e.reader, -1, NULL, NULL, 0, &message, ERR));
  char* received = (char*)message.parts[0].data;
  lent[0] = 2;
  received[MIB - 1] = 3;
  CHECK(message.tag == 40 && received[0] == 1 && lent[MIB - 1] == 1);
  CHECK_OK(arrowdev_view_close(message.view, ERR));
  ends_close(&e);
  CHECK_EQ(lent[0], 2);
  CHECK_OK(arrowdev_view_close(loan, ERR));
}
