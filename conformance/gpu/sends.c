// Device data goes straight into the arena.
#include "rival.h"

enum { ROWS = 100000, BYTES = ROWS * 8 };

static const struct field* const numbers = FIELD("l", "numbers", .flags = 0);

// Sends a batch, and checks how many downloads that took and how many bytes the host copied.
static void check_send(struct batch batch, int64_t downloads, int64_t host_bytes) {
  struct channel channel = channel_open(1 << 20);
  CHECK_OK(arrowdev_array_wait(batch.array, NULL, PATIENCE, ERR));
  downloads += test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST);
  host_bytes += test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
  int64_t crossings = test_counter(ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS);
  arrowdev_array received = channel_pass(channel, batch.array);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST), downloads);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST), host_bytes);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS), crossings + 1);
  check_rows(batch.field, received, batch.rows);
  array_close(received);
  channel_close(channel);
  batch_close(batch);
}

TEST_ON(a_send_is_one_download_and_no_host_copy, "cuda rocm opencl fake-cuda fake-rocm ?") {
  check_send(device_batch(numbers, ROWS, 1), 1, 0);
  check_send(device_batch(plain_batch, 1000, 1), 1, 0);
  if (fake() != NULL) check_counts_agree();
}

FAKE_TEST(a_send_into_an_arena_that_cannot_be_pinned_is_staged) {
  fake()->allow_pinning(false);
  check_send(device_batch(numbers, ROWS, 1), 1, BYTES);
  check_counts_agree();
}

FAKE_CUDA_TEST(a_download_that_timed_out_cannot_write_over_a_later_send) {
  struct channel channel = channel_open(1 << 20);
  struct batch stuck = device_batch(numbers, ROWS, 1), later = host_batch(numbers, ROWS, 2);
  CHECK_OK(arrowdev_array_wait(stuck.array, NULL, PATIENCE, ERR));
  fake()->stall_device(0, true);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_writer_send_array(channel.writer, stuck.array, 0, ERR));
  batch_close(stuck);
  CHECK_FAILS(arrowdev_writer_send_array(channel.writer, later.array, MOMENT, ERR), ARROWDEV_TIMEOUT, "download");
  fake()->stall_device(0, false);
  arrowdev_array received = channel_pass(channel, later.array);
  fake()->settle();
  check_rows(numbers, received, later.rows);
  array_close(received);
  channel_close(channel);
  batch_close(later);
  check_driver_holds_nothing();
}

FAKE_CUDA_TEST(an_arena_outlives_a_download_that_timed_out) {
  struct channel channel = channel_open(1 << 20);
  struct batch stuck = device_batch(numbers, ROWS, 1);
  CHECK_OK(arrowdev_array_wait(stuck.array, NULL, PATIENCE, ERR));
  fake()->stall_device(0, true);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_writer_send_array(channel.writer, stuck.array, 0, ERR));
  channel_close(channel);
  batch_close(stuck);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_PINS), 1);
  fake()->stall_device(0, false);
  check_driver_holds_nothing();
}
