// A host that runs ahead of its device, on the fake driver.
#include <string.h>

#include "rival.h"

enum { MIB = 1 << 20, BATCH = 8 * MIB, BATCHES = 40 };

static arrowdev_array host_bytes(int64_t size) {
  struct ArrowArray source;
  sample_node(&source, size, 0, 2, 0);
  memset(sample_buffer(&source, 1, NULL, (size_t)size), 7, (size_t)size);
  return import_host(FIELD("C", "bytes", ), &source);
}

// Uploads a batch, and drops it while a kernel on the stream has yet to read it.
static int32_t consume(arrowdev_array batch, arrowdev_transfer_options options, uintptr_t stream, int64_t timeout_ns) {
  arrowdev_array there;
  int32_t status = arrowdev_array_transfer(batch, &options, timeout_ns, &there, ERR);
  if (status != ARROWDEV_OK) return status;
  CHECK_OK(arrowdev_array_wait(there, NULL, PATIENCE, ERR));
  CHECK_OK(arrowdev_array_close_after(there, test_device()->device_type, test_device()->device_id, stream, ERR));
  return status;
}

FAKE_TEST(a_host_that_is_ahead_waits_in_a_few_batches_of_memory) {
  arrowdev_array batch = host_bytes(BATCH);
  uintptr_t stream = stalled_stream(0);
  int consumed = 0;
  while (consumed < BATCHES && consume(batch, test_device_options(), stream, MOMENT) == ARROWDEV_OK) consumed++;
  CHECK_FAILS(test_error.status, ARROWDEV_TIMEOUT, "earlier work");
  CHECK_EQ(consumed, 4);
  // A poll is not held back.
  CHECK_OK(consume(batch, test_device_options(), stream, 0));
  resume(stream);
  for (; consumed < BATCHES; consumed++) {
    CHECK_OK(consume(batch, test_device_options(), stream, PATIENCE));
    CHECK_LT(fake()->count(FAKEGPU_LIVE_DEVICE_BYTES), 6 * BATCH);
  }
  array_close(batch);
}

static void check_waits_and_then_fits(arrowdev_transfer_options options) {
  arrowdev_array batch = host_bytes(BATCH), kept[2];
  uintptr_t stream = stalled_stream(0);
  fake()->limit_memory(0, 2 * BATCH + MIB);
  for (int i = 0; i < 2; i++) CHECK_OK(consume(batch, options, stream, PATIENCE));
  CHECK_STATUS(ARROWDEV_TIMEOUT, consume(batch, options, stream, MOMENT));
  resume(stream);
  for (int i = 0; i < 2; i++) kept[i] = transfer(batch, options);
  CHECK_STATUS(ARROWDEV_NO_MEMORY, consume(batch, options, stream, PATIENCE));
  for (int i = 0; i < 2; i++) array_close(kept[i]);
  array_close(batch);
}

FAKE_TEST(a_full_device_waits_for_memory_that_awaits_an_event) { check_waits_and_then_fits(test_device_options()); }

static void* allocate(void* unused, int64_t size, uint64_t stream) {
  (void)unused, (void)stream;
  bool fits = fake()->count(FAKEGPU_LIVE_DEVICE_BYTES) + size <= 2 * BATCH + MIB;
  return fits ? fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, (size_t)size) : NULL;
}

static void deallocate(void* unused, void* address, int64_t size) {
  (void)unused, (void)size;
  fake()->deallocate(address);
}

FAKE_TEST(a_callers_allocator_gets_what_awaits_an_event_and_what_is_in_our_pool) {
  arrowdev_array batch = host_bytes(BATCH);
  array_close(transfer(batch, test_device_options()));
  array_close(batch);
  arrowdev_transfer_options options = test_device_options();
  options.allocate = allocate;
  options.free = deallocate;
  check_waits_and_then_fits(options);
}

// It is as if memory came back just after the refusal.
static void* allocate_at_the_second_try(void* tries, int64_t size, uint64_t stream) {
  return ++*(int*)tries % 2 == 0 ? allocate(NULL, size, stream) : NULL;
}

FAKE_TEST(a_callers_allocator_is_not_kept_waiting_for_memory_that_has_come_back) {
  int tries = 0;
  arrowdev_array batch = host_bytes(BATCH);
  arrowdev_transfer_options options = test_device_options();
  options.allocate = allocate_at_the_second_try;
  options.free = deallocate;
  options.allocator_context = &tries;
  uintptr_t stream = stalled_stream(0);
  // With no staging memory in the pool, the first batch is all that could be reclaimed for the second.
  CHECK_OK(arrowdev_device_limit_pool(test_device()->device_type, test_device()->device_id, 0, ERR));
  for (int i = 0; i < 2; i++) {
    CHECK_EVENTUALLY(test_counter(ARROWDEV_COUNTER_POOLED_BYTES) == 0);
    CHECK_OK(consume(batch, options, stream, PATIENCE));
  }
  resume(stream);
  array_close(batch);
}

FAKE_CUDA_TEST(a_sweep_polls_only_a_streams_oldest_event) {
  enum { ARRAYS = 300, SWEEPS = 50 };
  arrowdev_array batch = host_bytes(64);
  uintptr_t stream = stalled_stream(0), other = fake()->stream_create(0);
  for (int i = 0; i < ARRAYS; i++) CHECK_OK(consume(batch, test_device_options(), stream, PATIENCE));
  int64_t before = fake()->count(FAKEGPU_CALLS);
  for (int i = 0; i < SWEEPS; i++) CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(0, ERR));
  // A poll is 4 calls. The margin is for the watcher's own sweeps on a busy machine.
  CHECK_LT(fake()->count(FAKEGPU_CALLS) - before, SWEEPS * ARRAYS * 4 / 10);
  // Another stream's release does not wait behind those.
  int64_t live = test_counter(ARROWDEV_COUNTER_LIVE_ARRAYS);
  CHECK_OK(consume(batch, test_device_options(), other, PATIENCE));
  CHECK_EVENTUALLY(test_counter(ARROWDEV_COUNTER_LIVE_ARRAYS) == live);
  resume(stream);
  array_close(batch);
}

TEST(an_allocators_options_need_an_allocator_and_an_order_needs_lanes) {
  struct channel channel = channel_open(0);
  arrowdev_message message = {.struct_size = sizeof message};
  arrowdev_receive_options options = {.struct_size = sizeof options, .allocator_stream = 1};
  CHECK_FAILS(arrowdev_reader_receive_message(channel.reader, -1, &options, NULL, 0, &message, ERR),
              ARROWDEV_INVALID_ARGUMENT, "allocator");
  arrowdev_transfer_options cpu = target(ARROW_DEVICE_CPU, 0, 0);
  options =
      (arrowdev_receive_options){.struct_size = sizeof options, .lane_order = (int32_t[]){0, 1}, .n_lane_order = 2};
  CHECK_FAILS(arrowdev_reader_receive_message(channel.reader, -1, &options, &cpu, 0, &message, ERR),
              ARROWDEV_INVALID_ARGUMENT, "from 0 to 0");
  channel_close(channel);
}
