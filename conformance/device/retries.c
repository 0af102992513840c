// A call that timed out can be repeated, and gets there however short each timeout is.
#include "rival.h"

#define UNTIL_DONE(call)                                      \
  do {                                                        \
    int32_t status_;                                          \
    CHECK_EVENTUALLY((status_ = (call)) != ARROWDEV_TIMEOUT); \
    CHECK_OK(status_);                                        \
  } while (0)

// No copy on a fake device is then done by the time of a poll that follows it.
static void slow_down(void) {
  if (fake() != NULL) fake()->set_latency(MOMENT);
}

DEVICE_TEST(polling_for_a_download_starts_it_once) {
  struct batch batch = device_batch(plain_batch, 100000, 1);
  arrowdev_transfer_options to_cpu = target(ARROW_DEVICE_CPU, -1, 0);
  arrowdev_array result;
  slow_down();
  UNTIL_DONE(arrowdev_array_transfer(batch.array, &to_cpu, 0, &result, ERR));
  CHECK_LE(test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST), 1);
  check_rows(plain_batch, result, batch.rows);
  array_close(result);
  batch_close(batch);
}

FAKE_TEST(polling_gets_through_calls_that_read_a_device) {
  struct producer producer = {0};
  arrowdev_array array = import_produced(&producer, plain_batch, 100), result;
  arrowdev_transfer_options to_cpu = target(ARROW_DEVICE_CPU, -1, 0);
  slow_down();
  UNTIL_DONE(arrowdev_array_validate(array, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), 0, ERR));
  UNTIL_DONE(arrowdev_array_transfer(array, &to_cpu, 0, &result, ERR));
  check_rows(plain_batch, result, producer.rows);
  array_close(result);
  array_close(array);
  producer_finish(&producer);
}

FAKE_TEST(polling_gets_a_copy_for_a_lease) {
  struct batch batch = device_batch(plain_batch, 100, 1);
  struct ArrowDeviceArray shared = export_array(batch.array, 0);
  slow_down();
  UNTIL_DONE(arrowdev_lease_begin(batch.array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), 0, ERR));
  CHECK_OK(arrowdev_lease_end(batch.array, NULL, ERR));
  check_rows(plain_batch, batch.array, batch.rows);
  shared.array.release(&shared.array);
  batch_close(batch);
}

FAKE_TEST(polling_gets_a_copy_for_a_consumer_without_events) {
  struct batch batch = host_batch(plain_batch, 100, 1);
  const arrowdev_accepted_device wanted = {.device_type = test_device()->device_type, .device_id = -1};
  const arrowdev_accept_options options = {.struct_size = sizeof options,
                                           .flags = ARROWDEV_ALLOW_COPY | ARROWDEV_NO_EVENTS,
                                           .devices = &wanted,
                                           .n_devices = 1};
  arrowdev_array result;
  slow_down();
  UNTIL_DONE(arrowdev_array_accept(batch.array, &options, 0, &result, ERR));
  check_rows(plain_batch, result, batch.rows);
  array_close(result);
  batch_close(batch);
}

static arrowdev_view received_view(struct channel channel, arrowdev_array array) {
  arrowdev_unit_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_writer_send_array(channel.writer, array, PATIENCE, ERR));
  CHECK_OK(arrowdev_reader_receive(channel.reader, -1, NULL, PATIENCE, &info, NULL, 0, ERR));
  return info.view;
}

// Closes the view.
static arrowdev_array array_of(arrowdev_view view) {
  arrowdev_array array;
  CHECK_OK(arrowdev_view_array(view, 0, &array, ERR));
  CHECK_OK(arrowdev_view_close(view, ERR));
  return array;
}

FAKE_TEST(polling_brings_a_view_back_from_a_device) {
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(plain_batch, 100, 1);
  arrowdev_view view = received_view(channel, batch.array);
  arrowdev_transfer_options up = test_device_options(), down = target(ARROW_DEVICE_CPU, -1, 0);
  arrowdev_unit_info there = {.struct_size = sizeof there}, back = there;
  CHECK_OK(arrowdev_view_transfer(view, &up, PATIENCE, &there, ERR));
  slow_down();
  UNTIL_DONE(arrowdev_view_transfer(there.view, &down, 0, &back, ERR));
  arrowdev_array result = array_of(back.view);
  check_rows(plain_batch, result, batch.rows);
  array_close(result);
  CHECK_OK(arrowdev_view_close(there.view, ERR));
  CHECK_OK(arrowdev_view_close(view, ERR));
  batch_close(batch);
  channel_close(channel);
}

FAKE_TEST(a_lease_is_refused_until_the_upload_of_the_arrays_view_is_done) {
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(plain_batch, 100, 1);
  arrowdev_view view = received_view(channel, batch.array);
  arrowdev_transfer_options up = test_device_options();
  arrowdev_unit_info there = {.struct_size = sizeof there};
  up.flags |= ARROWDEV_HAS_STREAM;
  up.stream = stalled_stream(0);
  CHECK_OK(arrowdev_view_transfer(view, &up, PATIENCE, &there, ERR));
  arrowdev_array array = array_of(view);
  CHECK_STATUS(ARROWDEV_COPY_REQUIRED, arrowdev_lease_begin(array, NULL, 0, ERR));
  resume(up.stream);
  drain();
  CHECK_OK(arrowdev_lease_begin(array, NULL, PATIENCE, ERR));
  array_close(array);
  CHECK_OK(arrowdev_view_close(there.view, ERR));
  batch_close(batch);
  channel_close(channel);
}

// Makes room in the arena, and counts the rows that were there.
static int32_t poll_pump(struct channel channel, arrowdev_stream stream, int64_t* rows) {
  int32_t status = arrowdev_writer_send_stream(channel.writer, stream, 0, 0, ERR);
  arrowdev_array piece;
  while (arrowdev_reader_receive_array(channel.reader, -1, NULL, 0, &piece, NULL, NULL) == ARROWDEV_OK) {
    *rows += describe(piece).length;
    array_close(piece);
  }
  return status;
}

FAKE_TEST(a_polled_pump_downloads_a_batch_once_however_many_pieces_it_takes) {
  enum { ROWS = 20000 };
  struct channel channel = channel_open(64 << 10);
  struct batch batch = device_batch(plain_batch, ROWS, 1);
  arrowdev_layout layout = layout_of(plain_batch);
  arrowdev_stream stream;
  int64_t rows = 0;
  CHECK_OK(arrowdev_stream_create(layout, &batch.array, 1, &stream, ERR));
  slow_down();
  UNTIL_DONE(poll_pump(channel, stream, &rows));
  CHECK_EQ(rows, ROWS);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST), 1);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS), 1);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  batch_close(batch);
  channel_close(channel);
}
