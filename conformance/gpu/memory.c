// The pool, a caller's allocator, and uploads from an arena.
#include "rival.h"

enum { ROWS = 8192, BYTES = ROWS * 8 };

static const struct field* const numbers = FIELD("l", "numbers", .flags = 0);

// These consumers name no stream, so their blocks return in groups, each after one wait.
FAKE_TEST(steady_uploads_allocate_nothing_and_seldom_wait_for_the_context) {
  CHECK_OK(arrowdev_device_limit_pool(test_device()->device_type, 0, 64 * BYTES, ERR));
  int64_t allocations = 0;
  for (unsigned round = 0; round < 60; round++) {
    if (round == 25) allocations = fake()->count(FAKEGPU_ALLOCATIONS);
    struct batch batch = device_batch(numbers, ROWS, round);
    struct ArrowDeviceArray exported = export_array(batch.array, ARROWDEV_FINISHED);
    batch_close(batch);
    exported.array.release(&exported.array);
    fake()->settle();
    drain();
  }
  CHECK_EQ(fake()->count(FAKEGPU_ALLOCATIONS), allocations);
  CHECK_LE(fake()->count(FAKEGPU_FENCES), 60 / 8);
  CHECK_GE(device_counter(ARROWDEV_COUNTER_POOLED_BYTES), BYTES);
  check_driver_holds_nothing();
}

// A consumer enqueues a read and releases at once, as Arrow lets it.
static uintptr_t release_while_reading(int64_t* seen, int64_t* want) {
  struct batch batch = device_batch(numbers, ROWS, 1);
  struct ArrowDeviceArray exported = export_array(batch.array, ARROWDEV_FINISHED);
  batch_close(batch);
  uintptr_t reader = stalled_stream(0);
  fake()->peek(want, exported.array.buffers[1], BYTES);
  fake()->kernel_read(reader, seen, exported.array.buffers[1], BYTES);
  exported.array.release(&exported.array);
  return reader;
}

FAKE_TEST(released_memory_is_neither_reused_nor_freed_while_a_consumer_reads_it) {
  for (int pooling = 1; pooling >= 0; pooling--) {
    if (!pooling) CHECK_OK(arrowdev_device_limit_pool(test_device()->device_type, 0, 0, ERR));
    static int64_t seen[ROWS], want[ROWS];
    uintptr_t reader = release_while_reading(seen, want);
    for (unsigned seed = 2; seed < 8; seed++) {
      struct batch other = device_batch(numbers, ROWS, seed);
      check_rows(numbers, other.array, other.rows);
      batch_close(other);
    }
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_device_trim_pool(test_device()->device_type, 0, MOMENT, ERR));
    resume(reader);
    fake()->settle();
    CHECK(memcmp(seen, want, BYTES) == 0);
    check_driver_holds_nothing();
  }
}

FAKE_TEST(a_consumer_that_names_its_stream_needs_no_fence) {
  uintptr_t stream = fake()->stream_create(0);
  // Work of somebody else's, which a fence would wait for.
  uintptr_t other = stalled_stream(0);
  fake()->event_destroy(fake()->event_record(other));
  struct batch batch = device_batch(numbers, ROWS, 1);
  CHECK_OK(arrowdev_array_wait(batch.array, ON_STREAM(stream), 0, ERR));
  static int64_t seen[ROWS];
  fake()->kernel_read(stream, seen, buffer_address(batch.array, 0, 1), BYTES);
  CHECK_OK(arrowdev_array_close_after(batch.array, 0, 0, stream, ERR));
  free(batch.rows);
  check_driver_holds_nothing();
  CHECK_EQ(fake()->count(FAKEGPU_FENCES), 0);
  resume(other);
}

FAKE_TEST(the_pool_keeps_no_more_than_its_cap) {
  struct batch batches[8];
  for (int i = 0; i < 8; i++) batches[i] = device_batch(numbers, ROWS, 1);
  for (int i = 0; i < 4; i++) batch_close(batches[i]);
  CHECK_EVENTUALLY(device_counter(ARROWDEV_COUNTER_POOLED_BYTES) >= 4 * BYTES);
  CHECK_OK(arrowdev_device_limit_pool(test_device()->device_type, 0, 2 * BYTES, ERR));
  for (int i = 4; i < 8; i++) batch_close(batches[i]);
  drain();
  CHECK_EVENTUALLY(fake()->count(FAKEGPU_LIVE_DEVICE_BYTES) <= 2 * BYTES + 1);
  CHECK_FAILS(arrowdev_device_limit_pool(test_device()->device_type, 0, -1, ERR), ARROWDEV_INVALID_ARGUMENT, "");
}

FAKE_TEST(a_full_device_drains_the_pool_before_it_reports_a_shortage) {
  fake()->limit_memory(0, 3 * BYTES + BYTES / 2);
  static int64_t seen[ROWS], want[ROWS];
  uintptr_t reader = release_while_reading(seen, want);
  struct batch large = host_batch(numbers, 3 * ROWS, 2);
  arrowdev_transfer_options options = test_device_options();
  arrowdev_array first, second;
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_transfer(large.array, &options, MOMENT, &first, ERR));
  resume(reader);
  first = transfer(large.array, options);
  CHECK(memcmp(seen, want, BYTES) == 0);

  CHECK_STATUS(ARROWDEV_NO_MEMORY, arrowdev_array_transfer(large.array, &options, PATIENCE, &second, ERR));
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_OUT_OF_DEVICE_MEMORY);
  options.flags |= ARROWDEV_CPU_FALLBACK;
  second = transfer(large.array, options);
  CHECK_EQ(describe(second).device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(describe(second).reason, ARROWDEV_REASON_OUT_OF_DEVICE_MEMORY);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_OUT_OF_DEVICE_MEMORY), 1);
  check_rows(numbers, first, large.rows);
  array_close(first);
  array_close(second);
  batch_close(large);
}

struct allocator {
  int allocations, frees;
  bool empty;
  uint64_t stream;
  void* address;
  int64_t size;
  pthread_t thread;
};

static void* allocate(void* context, int64_t size, uint64_t stream) {
  struct allocator* allocator = context;
  CHECK(stream == allocator->stream && pthread_equal(allocator->thread, pthread_self()));
  if (allocator->empty) return NULL;
  allocator->allocations++;
  allocator->size = size;
  return allocator->address = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, (size_t)size);
}

static void deallocate(void* context, void* address, int64_t size) {
  struct allocator* allocator = context;
  CHECK(address == allocator->address && size == allocator->size);
  CHECK(pthread_equal(allocator->thread, pthread_self()));
  allocator->frees++;
  fake()->deallocate(address);
}

FAKE_TEST(a_callers_allocator_replaces_the_pool_and_frees_after_our_work) {
  struct allocator allocator = {.stream = stalled_stream(0), .thread = pthread_self()};
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_HAS_STREAM);
  options.stream = allocator.stream;
  options.allocate = allocate;
  options.free = deallocate;
  options.allocator_context = &allocator;
  struct batch batch = host_batch(every_layout, 100, 1);
  arrowdev_array moved = transfer(batch.array, options);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_DEVICE_BYTES), allocator.size + 1);
  array_close(moved);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(MOMENT, ERR));
  CHECK_EQ(allocator.frees, 0);
  resume(allocator.stream);
  drain();
  CHECK_EQ(allocator.frees, 1);

  moved = transfer(batch.array, options);
  check_rows(every_layout, moved, batch.rows);
  array_close(moved);
  drain();
  allocator.empty = true;
  CHECK_STATUS(ARROWDEV_NO_MEMORY, arrowdev_array_transfer(batch.array, &options, PATIENCE, &moved, ERR));
  CHECK(allocator.allocations == 2 && allocator.frees == 2);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_DEVICE_BYTES), 1);
  batch_close(batch);
}

// Returns how many bytes the host copied for the uploads.
static int64_t upload_from(struct channel channel, const struct field* field, int batches) {
  int64_t staged = 0;
  for (int i = 0; i < batches; i++) {
    struct batch batch = host_batch(field, 200, (unsigned)i);
    arrowdev_array received = channel_pass(channel, batch.array);
    staged -= test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
    arrowdev_array uploaded = transfer(received, target(test_device()->device_type, i % 2, 0));
    staged += test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
    array_close(received);
    check_rows(field, uploaded, batch.rows);
    array_close(uploaded);
    batch_close(batch);
  }
  return staged;
}

FAKE_TEST(an_arena_is_pinned_once_and_each_batch_is_one_transfer) {
  struct channel channel = channel_open(1 << 20);
  CHECK_EQ(upload_from(channel, plain_batch, 10), 0);
  CHECK_EQ(fake()->count(FAKEGPU_COPIES_TO_DEVICE), 10);
  // Only the dictionaries, which the reader keeps outside the arena, are staged.
  CHECK_LT(upload_from(channel, every_layout, 2), 1024);
  CHECK_EQ(fake()->count(FAKEGPU_PINS), 1);
  channel_close(channel);
  check_counts_agree();
  check_driver_holds_nothing();
}

FAKE_TEST(a_dictionary_that_does_not_change_goes_up_once) {
  const struct field* coded = FIELD("i", "coded", NULLABLE, .dictionary = FIELD("u", "", NULLABLE));
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(coded, 200, 1);
  for (int i = 0; i < 10; i++) {
    arrowdev_array received = channel_pass(channel, batch.array), uploaded = to_device(received);
    array_close(received);
    check_rows(coded, uploaded, batch.rows);
    array_close(uploaded);
  }
  CHECK_EQ(fake()->count(FAKEGPU_COPIES_TO_DEVICE), 11);
  channel_close(channel);
  batch_close(batch);
  check_driver_holds_nothing();
}

FAKE_TEST(an_arena_that_cannot_be_pinned_is_staged) {
  fake()->allow_pinning(false);
  struct channel channel = channel_open(1 << 20);
  CHECK_GT(upload_from(channel, plain_batch, 4), 0);
  CHECK_EQ(fake()->count(FAKEGPU_COPIES_TO_DEVICE), 4);
  channel_close(channel);
  check_counts_agree();
  check_driver_holds_nothing();
}

FAKE_TEST(a_unit_is_not_reused_while_its_upload_is_pending) {
  struct channel channel = channel_open(BYTES + BYTES / 2);
  struct batch first = host_batch(numbers, ROWS, 1), second = host_batch(numbers, ROWS, 2);
  arrowdev_array received = channel_pass(channel, first.array);
  fake()->stall_device(0, true);
  arrowdev_array uploaded = to_device(received);
  array_close(received);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_writer_send_array(channel.writer, second.array, MOMENT, ERR));
  fake()->stall_device(0, false);
  // The reader makes no call: the unit has to come back by itself.
  CHECK_OK(arrowdev_writer_send_array(channel.writer, second.array, PATIENCE, ERR));
  check_rows(numbers, uploaded, first.rows);
  array_close(uploaded);
  channel_close(channel);
  batch_close(first);
  batch_close(second);
}

FAKE_TEST(an_arena_stays_mapped_and_pinned_under_an_upload_that_nobody_holds) {
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(numbers, ROWS, 1);
  arrowdev_array received = channel_pass(channel, batch.array);
  fake()->stall_device(0, true);
  array_close(to_device(received));
  array_close(received);
  channel_close(channel);
  batch_close(batch);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(MOMENT, ERR));
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_PINS), 1);
  fake()->stall_device(0, false);
  check_driver_holds_nothing();
}

// PyTorch's non_blocking copy: the driver's own call on a received address, and an early release.
FAKE_TEST(a_users_own_upload_of_a_received_array_is_safe_from_the_next_send) {
  struct channel channel = channel_open(BYTES + BYTES / 2);
  struct batch first = host_batch(numbers, ROWS, 1), second = host_batch(numbers, ROWS, 2);
  arrowdev_array received = channel_pass(channel, first.array), uploaded = to_device(received);
  check_rows(numbers, uploaded, first.rows);
  array_close(uploaded);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_PINS), 1);

  uintptr_t stream = stalled_stream(0);
  void* on_device = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, BYTES);
  fake()->upload(stream, on_device, buffer_address(received, 0, 1), BYTES);
  array_close(received);
  CHECK_OK(arrowdev_writer_send_array(channel.writer, second.array, PATIENCE, ERR));
  resume(stream);
  fake()->settle();
  static int64_t seen[ROWS];
  fake()->peek(seen, on_device, BYTES);
  CHECK(memcmp(seen, buffer_address(first.array, 0, 1), BYTES) == 0);
  fake()->deallocate(on_device);
  channel_close(channel);
  batch_close(first);
  batch_close(second);
}
