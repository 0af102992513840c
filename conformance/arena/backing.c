// The memory behind an arena: ways to attach, shortage and size.
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arena_support.h"

WORKER(send_by_descriptor) {
  struct ends e = {0};
  CHECK_OK(arrowdev_arena_attach_descriptor(atoi(argv[0]), &e.arena, ERR));
  CHECK_EQ(close(atoi(argv[0])), 0);
  CHECK_OK(arrowdev_writer_open(e.arena, -1, &e.writer, NULL, ERR));
  CHECK_OK(send_tagged(e.writer, 1, 64, 0));
  ends_close(&e);
}

TEST(an_arena_is_attached_by_a_passed_descriptor) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_READER);
  CHECK_EQ(ftruncate(e.info.descriptor, 0), -1);
  char inherited[16];
  snprintf(inherited, sizeof inherited, "%d", dup(e.info.descriptor));
  pid_t writer = spawn_worker("send_by_descriptor", inherited, NULL);
  expect_tagged(e.reader, 1);
  CHECK_EQ(wait_child(writer, PATIENCE), 0);
  ends_close(&e);
}

WORKER(attach_and_exit) {
  ends_attach(argv[0], 0);
  exit(0);
}

TEST(a_named_arena_is_its_owners_and_outlasts_a_visitor) {
  char name[64];
  snprintf(name, sizeof name, "conformance-%d", (int)getpid());
  arrowdev_arena absent;
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_arena_attach(name, 10 * MILLISECOND, &absent, ERR));
  pid_t visitor = spawn_worker("attach_and_exit", name, NULL);
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .name = name), AS_READER);
  CHECK_EQ(wait_child(visitor, PATIENCE), 0);
  struct stat file;
  CHECK_EQ(fstat(e.info.descriptor, &file), 0);
  CHECK_EQ(file.st_mode & 0777, 0600);

  struct ends other = ends_attach(name, AS_WRITER);
  CHECK_OK(arrowdev_arena_unlink(name, ERR));
  CHECK_STATUS(ARROWDEV_NOT_FOUND, arrowdev_arena_unlink(name, ERR));
  CHECK_OK(send_tagged(other.writer, 1, 64, 0));
  expect_tagged(e.reader, 1);
  ends_close(&other);
  ends_close(&e);
}

WORKER(overfill) {
  char name[4096];
  snprintf(name, sizeof name, "%s/arena", argv[0]);
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_NO_MEMORY,
               arrowdev_arena_create(ARENA_OPTIONS(.capacity = 32 * MIB, .name = name), &arena, ERR));
  CHECK_MESSAGE("needs 32");
  CHECK_MESSAGE("8 MiB");
  CHECK_EQ(count_entries(argv[0]), 0);
}

TEST(a_small_file_system_is_refused_with_both_sizes) {
  const char* folder = test_temp_path("small");
  CHECK_EQ(mkdir(folder, 0700), 0);
  // The mount exists only in the namespace of the one command.
  static const char script[] =
      "command -v unshare && unshare -Urm mount -t tmpfs tmpfs \"$1\" || exit 77\n"
      "exec unshare -Urm sh -c 'mount -t tmpfs -o size=8m tmpfs \"$1\" && exec \"$0\" --worker overfill \"$1\"' "
      "\"$0\" \"$1\"";
  const char* const command[] = {"sh", "-c", script, test_program(), folder, NULL};
  char output[4096];
  int code = run_command(command, PATIENCE, output, sizeof output);
  if (code == 77) SKIP("this user cannot mount a file system in a namespace");
  if (code != 0) FAIL("%s", output);
}

TEST(descriptors_and_mappings_do_not_grow_with_held_units) {
  enum { HELD = 20000 };
  static struct received held[HELD];
  struct ends warm = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  ends_close(&warm);
  int before = count_entries("/proc/self/fd");
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = HELD * 64, .max_units = HELD), AS_WRITER | AS_READER);
  int descriptors = count_entries("/proc/self/fd"), mappings = count_lines("/proc/self/maps", "arrowdev-arena");
  for (int i = 0; i < HELD; i++) {
    CHECK_OK(send_tagged(e.writer, i, 64, 0));
    CHECK_OK(receive_tagged(e.reader, 0, &held[i]));
  }
  CHECK_EQ(count_entries("/proc/self/fd"), descriptors);
  CHECK_EQ(count_lines("/proc/self/maps", "arrowdev-arena"), mappings);
  ends_close(&e);
  for (int i = 0; i < HELD; i++) release_tagged(&held[i * 7919 % HELD]);
  CHECK_EQ(count_entries("/proc/self/fd"), before);
  CHECK_EQ(count_lines("/proc/self/maps", "arrowdev-arena"), 0);
}

#define HUGE_SIZE (4 * GIB + MIB)

WORKER(send_huge) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  void* data;
  CHECK_OK(arrowdev_writer_begin_unit(e.writer, HUGE_SIZE, 0, ERR));
  CHECK_OK(arrowdev_writer_reserve(e.writer, HUGE_SIZE, 0, &data, NULL, ERR));
  for (int64_t at = 0; at < HUGE_SIZE; at += MIB) memcpy((char*)data + at, &at, sizeof at);
  CHECK_OK(arrowdev_writer_commit_unit(e.writer, 0, NULL, ERR));
  CHECK_OK(send_tagged(e.writer, 1, KIB, 0));
  ends_close(&e);
}

TEST(sizes_and_offsets_pass_4_gib) {
  if (test_is_static() || test_is_sanitized()) SKIP("one build is enough to spend 4 GiB on");
  arrowdev_arena arena;
  int32_t status = arrowdev_arena_create(ARENA_OPTIONS(.capacity = HUGE_SIZE + MIB), &arena, ERR);
  if (status == ARROWDEV_NO_MEMORY) SKIP(test_error.message);
  CHECK_OK(status);
  arrowdev_arena_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_arena_describe(arena, &info, ERR));
  pid_t writer = spawn_worker("send_huge", info.token, NULL);
  struct ends e = ends_attach(info.token, AS_READER);
  CHECK_EQ(wait_child(writer, PATIENCE), 0);

  arrowdev_unit_info unit = {.struct_size = sizeof unit};
  arrowdev_part part;
  CHECK_OK(arrowdev_reader_receive(e.reader, -1, NULL, 0, &unit, &part, 1, ERR));
  CHECK_EQ(part.size, HUGE_SIZE);
  for (int64_t at = 0; at < HUGE_SIZE; at += MIB) CHECK_EQ(((const int64_t*)part.data)[at / 8], at);
  struct received beyond;
  CHECK_OK(receive_tagged(e.reader, 0, &beyond));
  CHECK_EQ((const char*)beyond.part.data - (const char*)part.data, HUGE_SIZE);
  release_tagged(&beyond);
  CHECK_OK(arrowdev_view_close(unit.view, ERR));
  CHECK_OK(arrowdev_arena_close(arena, ERR));
  ends_close(&e);
}

TEST(a_memo_size_that_cannot_be_had_is_refused) {
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_arena_create(ARENA_OPTIONS(.capacity = KIB, .memo_size = -1), &arena, ERR));
  CHECK_STATUS(
      ARROWDEV_NO_MEMORY,
      arrowdev_arena_create(ARENA_OPTIONS(.capacity = KIB, .lanes = 256, .memo_size = 1024 * GIB), &arena, ERR));
  CHECK_STATUS(ARROWDEV_LIMIT,
               arrowdev_arena_create(ARENA_OPTIONS(.capacity = KIB, .memo_size = INT64_MAX), &arena, ERR));
}
