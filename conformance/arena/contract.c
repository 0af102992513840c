// The writer's and the reader's contract, for both kinds of arena.
#include <string.h>

#include "arena_support.h"

static const int32_t kinds[] = {ARROWDEV_KIND_POOL, ARROWDEV_KIND_RING};

static void expect_text(arrowdev_reader reader, int64_t offset, const char* text) {
  void* data;
  arrowdev_view view;
  char copy[64] = "";
  CHECK_OK(arrowdev_reader_read_binary(reader, offset, strlen(text), &data, &view, ERR));
  CHECK(text[0] == '\0' || memcmp(data, text, strlen(text)) == 0);
  CHECK_OK(arrowdev_view_close(view, ERR));
  CHECK_OK(arrowdev_reader_copy_binary(reader, offset, strlen(text), copy, ERR));
  CHECK_STREQ(copy, text);
}

TEST(a_unit_is_begun_written_and_ended_in_that_order) {
  for (int k = 0; k < COUNT_OF(kinds); k++) {
    struct ends e = ends_create(ARENA_OPTIONS(.kind = kinds[k], .capacity = 4 * KIB), AS_WRITER | AS_READER);
    int64_t first, empty, second, span;
    CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_writer_write_binary(e.writer, "x", 1, 0, &first, ERR));
    CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_writer_commit_unit(e.writer, 0, &span, ERR));
    CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_writer_abort_unit(e.writer, ERR));
    CHECK_OK(arrowdev_writer_begin_unit(e.writer, -1, 0, ERR));
    CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_writer_begin_unit(e.writer, -1, 0, ERR));

    int64_t copied = test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
    CHECK_OK(arrowdev_writer_write_binary(e.writer, "first", 5, 0, &first, ERR));
    CHECK_OK(arrowdev_writer_write_binary(e.writer, NULL, 0, 0, &empty, ERR));
    CHECK_OK(arrowdev_writer_write_binary(e.writer, "second", 6, 0, &second, ERR));
    CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST) - copied, 11);
    CHECK_EQ(first % 64, 0);
    CHECK_EQ(second - first, 64);
    CHECK_EQ(memcmp((char*)e.info.data + second, "second", 6), 0);
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_reader_next_unit(e.reader, -1, 0, NULL, ERR));
    CHECK_OK(arrowdev_writer_commit_unit(e.writer, 7, &span, ERR));
    CHECK_EQ(span, 128);

    arrowdev_unit_info unit = {.struct_size = sizeof unit};
    CHECK_OK(arrowdev_reader_next_unit(e.reader, -1, 0, &unit, ERR));
    CHECK_EQ(unit.tag, 7);
    CHECK_EQ(unit.span, 128);
    expect_text(e.reader, first, "first");
    expect_text(e.reader, empty, "");
    expect_text(e.reader, second, "second");
    char beyond[256];
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_reader_copy_binary(e.reader, second, sizeof beyond, beyond, ERR));
    CHECK_OK(arrowdev_reader_end_unit(e.reader, ERR));
    CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_reader_end_unit(e.reader, ERR));

    CHECK_OK(arrowdev_writer_begin_unit(e.writer, -1, 0, ERR));
    CHECK_OK(arrowdev_writer_commit_unit(e.writer, 0, &span, ERR));
    CHECK_EQ(span, 0);
    CHECK_OK(arrowdev_reader_end_unit(e.reader, ERR));
    CHECK_EQ(lane_info(&e, 0).used_bytes, 0);
    ends_close(&e);
  }
}

TEST(what_can_never_fit_fails_at_once_and_abort_spares_the_rest) {
  static const char large[3 * KIB];
  for (int k = 0; k < COUNT_OF(kinds); k++) {
    struct ends e = ends_create(ARENA_OPTIONS(.kind = kinds[k], .capacity = 4 * KIB, .segment_size = 3 * KIB),
                                AS_WRITER | AS_READER);
    CHECK_OK(send_tagged(e.writer, 1, 512, 0));
    CHECK_STATUS(ARROWDEV_TOO_LARGE, arrowdev_writer_begin_unit(e.writer, 96 * MIB, -1, ERR));
    CHECK_MESSAGE("96 MiB");
    CHECK_OK(arrowdev_writer_begin_unit(e.writer, -1, -1, ERR));
    CHECK_OK(arrowdev_writer_write_binary(e.writer, large, sizeof large, -1, NULL, ERR));
    CHECK_STATUS(ARROWDEV_TOO_LARGE, arrowdev_writer_write_binary(e.writer, large, sizeof large, -1, NULL, ERR));
    CHECK_OK(arrowdev_writer_abort_unit(e.writer, ERR));
    expect_tagged(e.reader, 1);
    CHECK_OK(send_tagged(e.writer, 2, 4 * KIB, 0));
    expect_tagged(e.reader, 2);
    ends_close(&e);
  }
}

TEST(a_view_survives_reset_and_close) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 4 * KIB), AS_WRITER | AS_READER);
  struct received held;
  CHECK_OK(send_tagged(e.writer, 0x11, KIB, 0));
  CHECK_OK(receive_tagged(e.reader, 0, &held));
  CHECK_OK(arrowdev_writer_reset(e.writer, ERR));
  CHECK_OK(arrowdev_reader_reset(e.reader, ERR));
  for (int i = 0; i < 3; i++) CHECK_OK(send_tagged(e.writer, 0x22, KIB, 0));
  CHECK_STATUS(ARROWDEV_TIMEOUT, send_tagged(e.writer, 0x22, KIB, 50 * MILLISECOND));
  CHECK_MESSAGE("the reader holds 1024 bytes");

  arrowdev_lane_info lane = lane_info(&e, 0);
  CHECK_EQ(lane.state, ARROWDEV_LANE_OPEN);
  CHECK_EQ(lane.used_bytes, 4 * KIB);
  CHECK_EQ(lane.high_water_bytes, 4 * KIB);
  CHECK_EQ(lane.unread_units, 3);
  CHECK_EQ(lane.held_units, 1);
  CHECK_EQ(lane.held_bytes, KIB);
  CHECK_EQ(lane.committed_units, 4);
  CHECK_GT(lane.writer_blocked_ns, 0);
  ends_close(&e);
  release_tagged(&held);
}

TEST(only_the_reader_discards_units) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 4 * KIB), AS_WRITER | AS_READER);
  for (int tag = 1; tag <= 2; tag++) CHECK_OK(send_tagged(e.writer, tag, 64, 0));
  CHECK_OK(arrowdev_writer_reset(e.writer, ERR));
  for (int tag = 3; tag <= 5; tag++) CHECK_OK(send_tagged(e.writer, tag, 64, 0));
  expect_tagged(e.reader, 1);
  CHECK_OK(arrowdev_reader_reset(e.reader, ERR));
  expect_tagged(e.reader, 3);
  int64_t dropped;
  CHECK_OK(arrowdev_reader_discard(e.reader, -1, &dropped, ERR));
  CHECK_EQ(dropped, 2);
  CHECK_EQ(lane_info(&e, 0).used_bytes, 0);
  ends_close(&e);
}

WORKER(read_to_the_end) {
  struct ends e = ends_attach(argv[0], AS_READER);
  for (int tag = 0; tag < 2000; tag++) expect_tagged(e.reader, tag);
  CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e.reader, -1, PATIENCE, NULL, ERR));
  ends_close(&e);
}

TEST(the_creator_may_be_the_writer) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 64 * KIB), AS_WRITER);
  pid_t reader = spawn_worker("read_to_the_end", e.info.token, NULL);
  for (int tag = 0; tag < 2000; tag++) CHECK_OK(send_tagged(e.writer, tag, 8 + tag * 8, PATIENCE));
  CHECK_OK(arrowdev_writer_finish(e.writer, ERR));
  CHECK_EQ(wait_child(reader, PATIENCE), 0);
  ends_close(&e);
}
