// Messages in an arena that grows, and in one with several readers.
#include <errno.h>

#include "support.h"

#define SHAPE(...) \
  (arrowdev_arena_options) { .struct_size = sizeof(arrowdev_arena_options), __VA_ARGS__ }

static struct channel open_with(arrowdev_arena_options shape) {
  struct channel channel;
  CHECK_OK(arrowdev_arena_create(&shape, &channel.arena, ERR));
  CHECK_OK(arrowdev_writer_open(channel.arena, 0, &channel.writer, NULL, ERR));
  CHECK_OK(arrowdev_reader_open(channel.arena, NULL, &channel.reader, ERR));
  return channel;
}

static struct channel second_reader(struct channel channel) {
  CHECK_OK(arrowdev_reader_open(channel.arena, NULL, &channel.reader, ERR));
  return channel;
}

static int64_t memory_of(struct channel channel) {
  arrowdev_arena_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_arena_describe(channel.arena, &info, ERR));
  return info.memory_bytes;
}

enum { IMAGE = 1 << 20 };
static char image[IMAGE];

TEST(a_part_that_is_kept_keeps_little_more_than_itself) {
  enum { BATCHES = 200 };
  const int64_t sizes[] = {512, 20000, 100000};
  for (int s = 0; s < COUNT_OF(sizes); s++) {
    struct channel channel = open_with(SHAPE());
    arrowdev_array kept[BATCHES];
    for (int n = 0; n < BATCHES; n++) {
      image[sizes[s] - 1] = (char)n;
      send_message(channel, MESSAGE(0, {.data = image, .size = IMAGE}, {.data = image, .size = sizes[s]}));
      arrowdev_message message = receive_message(channel);
      CHECK_OK(arrowdev_view_array(message.view, 1, &kept[n], ERR));
      message_close(message);
    }
    CHECK_LT(memory_of(channel), 2 * BATCHES * sizes[s] + 32 * IMAGE);
    for (int n = 0; n < BATCHES; n++) {
      CHECK_EQ(((char*)buffer_address(kept[n], 0, 1))[sizes[s] - 1], (char)n);
      array_close(kept[n]);
    }
    channel_close(channel);
  }
}

TEST(a_batch_that_is_kept_does_not_keep_the_larger_one_beside_it) {
  enum { BATCHES = 100 };
  struct channel channel = open_with(SHAPE());
  struct batch large = host_batch(plain_batch, 60000, 1), small = host_batch(every_layout, 300, 2);
  arrowdev_array kept[BATCHES];
  int64_t first = 0;
  for (int n = 0; n < BATCHES; n++) {
    send_message(channel, MESSAGE(0, {.array = large.array}, {.array = small.array}));
    arrowdev_lane_info lane = {.struct_size = sizeof lane};
    CHECK_OK(arrowdev_arena_describe_lane(channel.arena, 0, &lane, ERR));
    if (n == 0) first = lane.used_bytes;
    arrowdev_message message = receive_message(channel);
    if (n == BATCHES - 1) check_rows(plain_batch, message.parts[0].array, large.rows);
    CHECK_OK(arrowdev_view_array(message.view, 1, &kept[n], ERR));
    message_close(message);
  }
  CHECK_LT(memory_of(channel), BATCHES * first / 3);
  check_rows(every_layout, kept[0], small.rows);
  for (int n = 0; n < BATCHES; n++) array_close(kept[n]);
  batch_close(large);
  batch_close(small);
  channel_close(channel);
}

DEVICE_TEST(a_label_that_is_kept_on_a_device_does_not_keep_its_image) {
  enum { BATCHES = 40 };
  struct channel channel = open_with(SHAPE());
  arrowdev_dl_tensor x = int32_tensor(image, 1, (int64_t[]){IMAGE / 4}, NULL);
  arrowdev_dl_tensor y = int32_tensor(image, 1, (int64_t[]){128}, NULL);
  arrowdev_transfer_options device = test_device_options();
  device.flags |= ARROWDEV_ALWAYS_COPY;
  arrowdev_array kept[BATCHES];
  for (int n = 0; n < BATCHES; n++) {
    send_message(channel, MESSAGE(0, {.tensor = &x}, {.tensor = &y}));
    arrowdev_message message = {.struct_size = sizeof message};
    CHECK_OK(arrowdev_reader_receive_message(channel.reader, -1, NULL, &device, PATIENCE, &message, ERR));
    CHECK_OK(arrowdev_view_array(message.view, 1, &kept[n], ERR));
    message_close(message);
  }
  drain();
  CHECK_LT(device_counter(ARROWDEV_COUNTER_LIVE_BYTES), 2 * IMAGE);
  for (int n = 0; n < BATCHES; n++) array_close(kept[n]);
  channel_close(channel);
}

DEVICE_TEST(in_a_broadcast_a_reader_s_writes_are_its_own) {
  struct channel first = open_with(SHAPE(.readers = 2, .broadcast = 1)), second = second_reader(first);
  struct batch batch = host_batch(every_layout, 9, 1);
  arrowdev_transfer_options device = test_device_options();
  for (int n = 1; n <= 6; n++) {
    int64_t size = n % 2 ? 100 : IMAGE;
    image[size - 1] = (char)n;
    send_message(first, MESSAGE(0, {.data = image, .size = size}, {.array = batch.array}));
    arrowdev_message mine = receive_message(first), theirs = {.struct_size = sizeof theirs};
    CHECK_EQ(((const char*)mine.parts[0].data)[size - 1], n);
    memset((void*)mine.parts[0].data, 99, (size_t)size);
    CHECK_OK(arrowdev_reader_receive_message(second.reader, -1, NULL, &device, PATIENCE, &theirs, ERR));
    CHECK_EQ(((const char*)theirs.parts[0].data)[size - 1], n);
    check_rows(every_layout, mine.parts[1].array, batch.rows);
    check_rows(every_layout, theirs.parts[1].array, batch.rows);
    message_close(mine);
    message_close(theirs);
  }
  batch_close(batch);
  CHECK_OK(arrowdev_reader_close(second.reader, ERR));
  channel_close(first);
}

TEST(in_a_work_queue_each_reader_of_a_stream_sees_how_it_ends) {
  for (int failure = 0; failure <= EIO; failure += EIO) {
    struct channel first = open_with(SHAPE(.readers = 2)), second = second_reader(first);
    struct toy_source source = {.batches = 4, .final_code = failure};
    arrowdev_stream sent = toy_stream(&source), streams[2];
    CHECK_STATUS(failure ? ARROWDEV_IO : ARROWDEV_OK, arrowdev_writer_send_stream(first.writer, sent, 0, 0, ERR));
    if (failure) CHECK_OK(arrowdev_writer_finish(first.writer, ERR));
    CHECK_OK(arrowdev_reader_receive_stream(first.reader, -1, NULL, 0, &streams[0], ERR));
    CHECK_OK(arrowdev_reader_receive_stream(second.reader, -1, NULL, 0, &streams[1], ERR));
    arrowdev_array array;
    for (int n = 0; n < 4; n++) {
      CHECK_OK(arrowdev_stream_next(streams[n % 2], 0, &array, ERR));
      toy_take(array, n);
    }
    for (int k = 0; k < 2; k++) {
      CHECK_STATUS(failure ? ARROWDEV_WRITER_FAILED : ARROWDEV_END,
                   arrowdev_stream_next(streams[k], PATIENCE, &array, ERR));
      CHECK_OK(arrowdev_stream_close(streams[k], ERR));
    }
    CHECK_OK(arrowdev_stream_close(sent, ERR));
    CHECK_OK(arrowdev_reader_close(second.reader, ERR));
    channel_close(first);
  }
}
