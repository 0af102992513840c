// A receiver that sees a clean end has had everything.
#include <errno.h>

#include "support.h"

static int32_t send_source(struct channel channel, struct toy_source source, uint64_t tag) {
  arrowdev_stream stream = toy_stream(&source);
  int32_t status = arrowdev_writer_send_stream(channel.writer, stream, tag, 0, ERR);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  return status;
}

// Takes batches 0 to n-1, and returns the status that follows them.
static int32_t take_batches(arrowdev_stream stream, int n) {
  arrowdev_array array;
  for (int k = 0; k < n; k++) {
    CHECK_OK(arrowdev_stream_next(stream, 0, &array, ERR));
    toy_take(array, k);
  }
  return arrowdev_stream_next(stream, 0, &array, ERR);
}

static void expect_stream(struct channel channel, int batches, int32_t ending, const char* words) {
  arrowdev_stream stream;
  CHECK_OK(arrowdev_reader_receive_stream(channel.reader, -1, NULL, 0, &stream, ERR));
  CHECK_FAILS(take_batches(stream, batches), ending, words);
  CHECK_STATUS(ending, take_batches(stream, 0));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

static void replace_writer(struct channel* channel) {
  CHECK_OK(arrowdev_writer_close(channel->writer, ERR));
  CHECK_OK(arrowdev_writer_open(channel->arena, 0, &channel->writer, NULL, ERR));
}

TEST(each_stream_has_its_own_end_and_other_messages_stay_next) {
  struct channel channel = channel_open(1 << 20);
  CHECK_OK(send_source(channel, (struct toy_source){.batches = 10}, 0));
  CHECK_OK(send_source(channel, (struct toy_source){.batches = 2}, 6));
  send_message(channel, MESSAGE(0, {.data = "x", .size = 1}));
  expect_stream(channel, 10, ARROWDEV_END, "");
  expect_stream(channel, 2, ARROWDEV_END, "");
  arrowdev_stream stream;
  CHECK_FAILS(arrowdev_reader_receive_stream(channel.reader, -1, NULL, 0, &stream, ERR), ARROWDEV_WRONG_STATE,
              "not Arrow data");
  message_close(receive_message(channel));
  channel_close(channel);
}

TEST(the_calls_for_units_do_not_see_a_stream_s_end) {
  struct channel channel = channel_open(1 << 20);
  CHECK_OK(send_source(channel, (struct toy_source){.batches = 1}, 9));
  CHECK_OK(send_source(channel, (struct toy_source){.batches = 3}, 9));
  arrowdev_unit_info info = {.struct_size = sizeof info};
  for (int k = 0; k < 2; k++) {
    CHECK_OK(arrowdev_reader_receive(channel.reader, -1, NULL, 0, &info, NULL, 0, ERR));
    CHECK(info.tag == 9 && info.n_parts == 1);
    CHECK_OK(arrowdev_view_close(info.view, ERR));
  }
  int64_t dropped;
  CHECK_OK(arrowdev_reader_discard(channel.reader, -1, &dropped, ERR));
  CHECK_EQ(dropped, 2);
  channel_close(channel);
}

TEST(a_table_is_one_message_and_a_batch_for_each_chunk) {
  struct channel channel = channel_open(1 << 20);
  arrowdev_array chunks[] = {toy_array(0), toy_array(1)};
  for (int k = 0; k < 3; k++) {
    send_message(channel, MESSAGE(ARROWDEV_MARK_TABLE, {.array = chunks[0]}, {.array = chunks[1]}));
  }
  arrowdev_message message = receive_message(channel);
  CHECK(message.mark == ARROWDEV_MARK_TABLE && message.n_parts == 2);
  message_close(message);
  expect_stream(channel, 2, ARROWDEV_END, "");
  arrowdev_stream all;
  CHECK_OK(arrowdev_reader_stream(channel.reader, -1, NULL, &all, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, take_batches(all, 2));
  CHECK_OK(arrowdev_stream_close(all, ERR));
  array_close(chunks[0]);
  array_close(chunks[1]);
  channel_close(channel);
}

TEST(a_failed_source_is_reported_whatever_its_writer_does_next) {
  const struct toy_source failing = {.batches = 3, .final_code = EIO};
  for (int next = 0; next < 3; next++) {
    struct channel channel = channel_open(1 << 20);
    CHECK_NE(send_source(channel, failing, 0), ARROWDEV_OK);
    if (next == 0) replace_writer(&channel);
    if (next == 1) CHECK_OK(arrowdev_writer_finish(channel.writer, ERR));
    if (next == 2) CHECK_OK(send_source(channel, (struct toy_source){.batches = 4}, 0));
    expect_stream(channel, 3, ARROWDEV_WRITER_FAILED, TOY_MESSAGE);
    if (next == 2) expect_stream(channel, 4, ARROWDEV_END, "");
    channel_close(channel);
  }
}

TEST(a_stream_that_timed_out_and_was_never_finished_is_a_failure) {
  for (int says_why = 0; says_why < 2; says_why++) {
    struct channel channel = channel_open(1 << 14);
    CHECK_STATUS(ARROWDEV_TIMEOUT, send_source(channel, (struct toy_source){.batches = 1000}, 0));
    if (says_why) {
      send_message(channel, MESSAGE(ARROWDEV_MARK_FAILURE, {.type = ARROWDEV_PART_TEXT, .data = "gave up", .size = 7}));
    }
    replace_writer(&channel);
    arrowdev_array array;
    int32_t status;
    while (!(status = arrowdev_reader_receive_array(channel.reader, -1, NULL, 0, &array, NULL, ERR))) {
      array_close(array);
    }
    CHECK_FAILS(status, ARROWDEV_WRITER_FAILED, says_why ? "gave up" : "before its stream");
    channel_close(channel);
  }
}

TEST(a_tag_is_the_senders_own) {
  struct channel channel = channel_open(1 << 20);
  const arrowdev_part text = {.data = "bad row", .size = 7};
  for (uint64_t tag = 0; tag < 10; tag++) {
    CHECK_OK(send_source(channel, (struct toy_source){.batches = 3}, tag));
    expect_stream(channel, 3, ARROWDEV_END, "");
    CHECK_OK(arrowdev_writer_send(channel.writer, &text, 1, tag, 0, ERR));
    arrowdev_message message;
    CHECK_OK(poll_message(channel, RECEIVING(.flags = ARROWDEV_TAGS_AS_MARKS), &message));
    CHECK(message.plain && message.tag == tag && message.parts[0].size == 7);
    message_close(message);
  }
  channel_close(channel);
}
