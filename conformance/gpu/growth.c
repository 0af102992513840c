// Uploads come straight from pinned memory while an arena grows and shrinks.
#include "rival.h"

enum { MIB = 1 << 20, BURST = 12 };

static const struct field* const bytes = FIELD("C", "bytes", .flags = 0);

static int64_t arena_memory(struct channel channel) {
  arrowdev_arena_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_arena_describe(channel.arena, &info, ERR));
  return info.memory_bytes;
}

static arrowdev_array filled(int64_t size, int value) {
  struct ArrowArray source;
  sample_node(&source, size, 0, 2, 0);
  memset(sample_buffer(&source, 1, NULL, (size_t)size), value, (size_t)size);
  return import_host(bytes, &source);
}

static arrowdev_array pass_filled(struct channel channel, int64_t size, int value) {
  arrowdev_array sent = filled(size, value), received = channel_pass(channel, sent);
  array_close(sent);
  return received;
}

// Uploads and closes an array, with one transfer and this many bytes copied by the host.
static arrowdev_array upload(arrowdev_array received, uintptr_t stream, int64_t staged) {
  arrowdev_transfer_options options = test_device_options();
  options.stream = stream;
  int64_t transfers = test_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE);
  staged += test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
  arrowdev_array uploaded = transfer(received, options);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE), transfers + 1);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST), staged);
  array_close(received);
  return uploaded;
}

static void check_filled(arrowdev_array uploaded, int value) {
  struct ArrowArray back;
  CHECK_OK(
      arrowdev_array_export_cpu(uploaded, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &back, NULL, ERR));
  const uint8_t* values = back.buffers[1];
  CHECK(values[0] == value && memcmp(values, values + 1, (size_t)back.length - 1) == 0);
  back.release(&back);
  array_close(uploaded);
}

// Holding a burst of items makes the arena grow.
static void upload_burst(struct channel channel, int first_value) {
  arrowdev_array held[BURST];
  for (int i = 0; i < BURST; i++) held[i] = pass_filled(channel, (1 + i % 4) * MIB, first_value + i);
  for (int i = 0; i < BURST; i++) held[i] = upload(held[i], 0, 0);
  for (int i = 0; i < BURST; i++) check_filled(held[i], first_value + i);
}

TEST_ON(an_arena_grows_shrinks_and_grows_again_under_transfers, "cuda rocm fake-cuda ?") {
  struct channel channel = channel_open(0);
  uintptr_t stalled = fake() != NULL ? stalled_stream(0) : 0;
  if (fake() != NULL) fake()->watch_pinned_pages();
  // On the fake this upload stays in flight throughout, in a step that shrinks around it.
  arrowdev_array neighbour = pass_filled(channel, 5 * MIB, 98);
  arrowdev_array slow = upload(pass_filled(channel, MIB, 99), stalled, 0);
  check_filled(upload(neighbour, 0, 0), 98);
  upload_burst(channel, 1);
  int64_t peak = arena_memory(channel);
  CHECK_GE(peak, 30 * MIB);

  CHECK_EVENTUALLY(arena_memory(channel) < peak / 3);
  if (fake() != NULL) CHECK_EVENTUALLY(fake()->count(FAKEGPU_LIVE_PINNED_BYTES) < peak / 2);
  upload_burst(channel, 50);
  if (fake() != NULL) resume(stalled);
  check_filled(slow, 99);
  channel_close(channel);
  if (fake() == NULL) return;
  check_counts_agree();
  check_driver_holds_nothing();
}

// The same item each time gives a step of the same place and size, with new pages.
TEST_ON(a_step_that_comes_back_is_pinned_afresh, "cuda rocm fake-cuda ?") {
  struct channel channel = channel_open(0);
  if (fake() != NULL) fake()->watch_pinned_pages();
  for (int value = 1; value <= 2; value++) {
    check_filled(upload(pass_filled(channel, 8 * MIB, value), 0, 0), value);
    CHECK_OK(arrowdev_writer_finish(channel.writer, ERR));
    CHECK_OK(arrowdev_reader_next_epoch(channel.reader, ERR));
    CHECK_EVENTUALLY(arena_memory(channel) < MIB);
  }
  channel_close(channel);
}

FAKE_CUDA_TEST(a_warm_arena_pins_nothing_more) {
  struct channel channel = channel_open(0);
  int64_t pins = 0;
  for (int round = 0; round < 40; round++) {
    if (round == 20) pins = fake()->count(FAKEGPU_PINS);
    check_filled(upload(pass_filled(channel, MIB, round), 0, 0), round);
    drain();
  }
  // A machine that stalls the test for seconds lets a step go idle.
  CHECK_LE(fake()->count(FAKEGPU_PINS), pins + 2);
  channel_close(channel);
}
