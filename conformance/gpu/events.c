// Nothing is read before its event, and nothing is freed before its readers are done.
#include "arena_support.h"
#include "rival.h"

enum { SIZE = 1000 };

static const struct field* const bytes = FIELD("C", "bytes", .flags = 0);

static void free_on_device(void* address) { fake()->deallocate(address); }

// Zeros that turn to 0xAB when the stream runs.
static arrowdev_array wrap_late_bytes(uintptr_t stream, arrowdev_release_fn release) {
  void* address = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, SIZE);
  fake()->poke(address, (char[SIZE]){0}, SIZE);
  fake()->kernel_fill(stream, address, 0xAB, SIZE);
  arrowdev_wrap_options options = {.struct_size = sizeof options,
                                   .flags = ARROWDEV_HAS_DEVICE_ID | ARROWDEV_HAS_STREAM,
                                   .device_type = test_device()->device_type,
                                   .stream = stream,
                                   .release = release,
                                   .release_context = address};
  const arrowdev_node node = {.length = SIZE, .n_buffers = 2};
  const arrowdev_buffer buffers[] = {{0}, {.address = address, .size = SIZE}};
  arrowdev_layout layout = layout_of(bytes);
  arrowdev_array array;
  CHECK_OK(arrowdev_array_wrap(layout, &node, 1, buffers, 2, &options, &array, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return array;
}

static arrowdev_array late_bytes(uintptr_t stream) { return wrap_late_bytes(stream, free_on_device); }

static void check_filled(const void* values, int value) {
  for (int i = 0; i < SIZE; i++) CHECK_EQ(((const uint8_t*)values)[i], value);
}

static void check_array_filled(arrowdev_array array, int value) {
  struct ArrowArray on_host;
  CHECK_OK(
      arrowdev_array_export_cpu(array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &on_host, NULL, ERR));
  check_filled(on_host.buffers[1], value);
  on_host.release(&on_host);
}

FAKE_TEST(copies_of_late_data_wait_for_it) {
  uintptr_t stream = stalled_stream(0);
  arrowdev_array late = late_bytes(stream), result;
  arrowdev_array copies[] = {to_device(late), transfer(late, target(test_device()->device_type, 1, 0)),
                             transfer(late, target(test_device()->pinned_type, 0, 0))};
  arrowdev_transfer_options to_cpu = target(ARROW_DEVICE_CPU, -1, 0);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_transfer(late, &to_cpu, MOMENT, &result, ERR));
  array_close(late);
  fake()->settle();
  resume(stream);
  for (int i = 0; i < COUNT_OF(copies); i++) {
    check_array_filled(copies[i], 0xAB);
    array_close(copies[i]);
  }
  check_counts_agree();
  check_driver_holds_nothing();
}

FAKE_TEST(a_copy_that_waits_for_ever_holds_up_no_other) {
  uintptr_t streams[] = {stalled_stream(0), stalled_stream(0)};
  arrowdev_array late[2], copies[2];
  for (int i = 0; i < 2; i++) {
    late[i] = late_bytes(streams[i]);
    copies[i] = to_device(late[i]);
  }
  for (int i = 1; i >= 0; i--) {
    resume(streams[i]);
    check_array_filled(copies[i], 0xAB);
  }
  for (int i = 0; i < 2; i++) {
    array_close(copies[i]);
    array_close(late[i]);
  }
}

FAKE_TEST(a_second_stream_reads_late_data_only_after_it) {
  uintptr_t stream = stalled_stream(0), readers[3];
  arrowdev_array late = late_bytes(stream);
  for (int i = 0; i < 3; i++) readers[i] = fake()->stream_create(0);
  CHECK_OK(arrowdev_array_wait(late, ON_STREAM(readers[0]), 0, ERR));
  struct ArrowDeviceArray plain = export_array(late, 0), ordered;
  fake()->stream_wait(readers[1], event_of(&plain));
  CHECK_OK(arrowdev_array_export(late, ON_STREAM(fake()->stream_create(0)), 0, NULL, &ordered, ERR));
  fake()->stream_wait(readers[2], event_of(&ordered));
  uint8_t seen[3][SIZE];
  for (int i = 0; i < 3; i++) fake()->kernel_read(readers[i], seen[i], plain.array.buffers[1], SIZE);
  fake()->settle();
  resume(stream);
  CHECK_EQ(fake()->settle(), 0);
  for (int i = 0; i < 3; i++) check_filled(seen[i], 0xAB);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_WAITS), 0);
  plain.array.release(&plain.array);
  ordered.array.release(&ordered.array);
  array_close(late);
}

FAKE_TEST(the_event_of_a_moved_export_lasts_until_its_release) {
  uintptr_t stream = stalled_stream(0);
  arrowdev_array late = late_bytes(stream);
  struct ArrowDeviceArray first = export_array(late, 0), moved = first;
  memset(&first, 0xA5, sizeof first);
  array_close(late);
  uintptr_t event = event_of(&moved);
  CHECK_EQ(fake()->event_state(event), 0);
  resume(stream);
  CHECK_OK(arrowdev_event_wait(&moved, PATIENCE, ERR));
  drain();
  CHECK_EQ(fake()->event_state(event), 1);
  moved.array.release(&moved.array);
  drain();
  CHECK_EQ(fake()->event_state(event), -1);
}

FAKE_TEST(a_timeout_leaves_the_array_to_be_waited_on_again) {
  struct producer producer = {.stream = stalled_stream(0)};
  struct ArrowDeviceArray source = produce(&producer, every_layout, 20), exported;
  struct notices notices;
  notices_start(&notices);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_event_wait(&source, MOMENT, ERR));
  arrowdev_array array = import_device(every_layout, &source);
  int64_t start = now_ns();
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(array, NULL, MOMENT, ERR));
  CHECK_GE(now_ns() - start, MOMENT);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_WAITS), 2);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TIMEOUTS), 2);
  CHECK_GT(test_counter(ARROWDEV_COUNTER_WAIT_NS), 0);
  CHECK_EQ(notices.count[ARROWDEV_NOTICE_TIMEOUT], 2);
  CHECK_EQ(notices.last_device_type, test_device()->device_type);
  notices_stop();
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(array, NULL, 0, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT,
               arrowdev_array_export(array, OPTIONS(.flags = ARROWDEV_FINISHED), MOMENT, NULL, &exported, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_validate(array, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), MOMENT, ERR));

  resume(producer.stream);
  CHECK_OK(arrowdev_array_validate(array, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), PATIENCE, ERR));
  check_rows(every_layout, array, producer.rows);
  array_close(array);
  producer_finish(&producer);
}

FAKE_TEST(a_finished_export_has_no_event_and_counted_nulls) {
  struct producer producer = {0};
  const struct field* text = plain_batch->children[1];
  struct ArrowDeviceArray source = produce(&producer, text, 100);
  int64_t nulls = source.array.null_count;
  source.array.null_count = -1;
  arrowdev_array array = import_device(text, &source);
  struct ArrowDeviceArray finished = export_array(array, ARROWDEV_FINISHED);
  CHECK(finished.sync_event == NULL && fake()->event_state(producer.event) == 1);
  CHECK_EQ(finished.array.null_count, nulls);
  finished.array.release(&finished.array);
  array_close(array);
  producer_finish(&producer);
}

static void* wait_until_cancelled(void* array) {
  CHECK_STATUS(ARROWDEV_CANCELLED, arrowdev_array_wait(*(arrowdev_array*)array, NULL, -1, ERR));
  return NULL;
}

FAKE_TEST(another_thread_ends_a_wait_by_cancelling_or_closing) {
  uintptr_t stream = stalled_stream(0);
  arrowdev_array late = late_bytes(stream);
  CHECK_OK(arrowdev_array_cancel(late, ERR));
  wait_until_cancelled(&late);
  for (int closing = 0; closing < 2; closing++) {
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(late, NULL, MOMENT, ERR));
    int64_t waits = test_counter(ARROWDEV_COUNTER_WAITS);
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, wait_until_cancelled, &late), 0);
    CHECK_EVENTUALLY(test_counter(ARROWDEV_COUNTER_WAITS) > waits);
    CHECK_OK(closing ? arrowdev_array_close(late, ERR) : arrowdev_array_cancel(late, ERR));
    CHECK_EQ(pthread_join(thread, NULL), 0);
  }
  resume(stream);
}

FAKE_TEST(a_release_after_a_stream_runs_once_on_a_callers_thread) {
  struct producer producer = {0};
  arrowdev_array array = import_produced(&producer, bytes, SIZE);
  uintptr_t reader = stalled_stream(0);
  uint8_t seen[SIZE];
  CHECK_OK(arrowdev_array_wait(array, ON_STREAM(reader), 0, ERR));
  fake()->kernel_read(reader, seen, buffer_address(array, 0, 1), SIZE);
  CHECK_OK(arrowdev_array_close_after(array, 0, 0, reader, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(MOMENT, ERR));
  CHECK_EQ(producer.releases, 0);
  resume(reader);
  producer_finish(&producer);
  CHECK(pthread_equal(producer.released_on, pthread_self()));
}

FAKE_TEST(a_host_array_can_wait_for_a_devices_stream_too) {
  struct batch batch = host_batch(plain_batch, 10, 1);
  uintptr_t reader = stalled_stream(1);
  CHECK_OK(arrowdev_array_close_after(batch.array, test_device()->device_type, 1, reader, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_release_drain(MOMENT, ERR));
  CHECK_GT(samples_alive(), 0);
  resume(reader);
  drain();
  CHECK_EQ(samples_alive(), 0);
  free(batch.rows);
}

FAKE_TEST(a_source_is_kept_until_its_copy_is_done) {
  struct producer producer = {0};
  arrowdev_array source = import_produced(&producer, bytes, SIZE);
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_ALWAYS_COPY | ARROWDEV_HAS_STREAM);
  options.stream = stalled_stream(0);
  arrowdev_array copy = transfer(source, options);
  array_close(source);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(copy, NULL, MOMENT, ERR));
  CHECK_EQ(producer.releases, 0);
  resume(options.stream);
  check_rows(bytes, copy, producer.rows);
  producer_finish(&producer);
  array_close(copy);
}

FAKE_TEST(no_copy_of_borrowed_memory_outlasts_its_call) {
  uintptr_t stream = stalled_stream(0);
  arrowdev_array borrowed = wrap_late_bytes(stream, NULL), copies[2];
  const arrowdev_transfer_options targets[] = {test_device_options(), target(ARROW_DEVICE_CPU, -1, 0)};
  for (int i = 0; i < 2; i++) {
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_transfer(borrowed, &targets[i], MOMENT, &copies[i], ERR));
  }
  CHECK_EQ(fake()->count(FAKEGPU_COPIES_ON_DEVICE) + fake()->count(FAKEGPU_COPIES_TO_HOST), 0);
  resume(stream);
  fake()->settle();
  fake()->set_latency(MOMENT);
  for (int i = 0; i < 2; i++) CHECK_OK(arrowdev_array_transfer(borrowed, &targets[i], 0, &copies[i], ERR));
  fake()->deallocate(buffer_address(borrowed, 0, 1));
  array_close(borrowed);
  for (int i = 0; i < 2; i++) {
    check_array_filled(copies[i], 0xAB);
    array_close(copies[i]);
  }
}

FAKE_TEST(a_lease_waits_for_the_data_and_ends_with_a_fresh_event) {
  arrowdev_layout layout = layout_of(bytes);
  const arrowdev_node node = {.length = SIZE, .n_buffers = 2};
  const arrowdev_buffer buffers[] = {{0}, {.size = SIZE}};
  arrowdev_transfer_options options = test_device_options();
  arrowdev_array array;
  CHECK_OK(arrowdev_array_allocate(layout, &node, 1, buffers, 2, &options, PATIENCE, &array, ERR));
  void* address = buffer_address(array, 0, 1);
  uintptr_t first = stalled_stream(0), second = fake()->stream_create(0);
  fake()->kernel_fill(first, address, 1, SIZE);
  CHECK_OK(arrowdev_lease_end(array, ON_STREAM(first), ERR));

  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_lease_begin(array, NULL, MOMENT, ERR));
  for (int round = 0; round < 3; round++) {
    CHECK_OK(arrowdev_lease_begin(array, ON_STREAM(second), 0, ERR));
    fake()->kernel_fill(second, address, round, SIZE);
    CHECK_OK(arrowdev_lease_end(array, ON_STREAM(second), ERR));
  }
  fake()->settle();
  fake()->stall_stream(second, true);
  resume(first);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(array, NULL, MOMENT, ERR));
  resume(second);
  check_array_filled(array, 2);
  array_close(array);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

FAKE_TEST(a_lease_waits_for_a_consumer_that_released_while_still_reading) {
  struct batch batch = device_batch(bytes, SIZE, 1);
  struct ArrowDeviceArray exported = export_array(batch.array, ARROWDEV_FINISHED);
  uintptr_t reader = stalled_stream(0);
  uint8_t seen[SIZE];
  fake()->kernel_read(reader, seen, exported.array.buffers[1], SIZE);
  exported.array.release(&exported.array);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_lease_begin(batch.array, NULL, MOMENT, ERR));
  resume(reader);
  CHECK_OK(arrowdev_lease_begin(batch.array, NULL, PATIENCE, ERR));
  batch_close(batch);
}

FAKE_CUDA_TEST(a_writer_that_an_upload_holds_up_is_no_deadlock) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_READER);
  pid_t writer = spawn_worker("send_until_shutdown", e.info.token, NULL);
  struct received unit;
  CHECK_OK(receive_tagged(e.reader, PATIENCE, &unit));
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_HAS_STREAM);
  options.stream = stalled_stream(0);
  arrowdev_unit_info uploaded = {.struct_size = sizeof uploaded};
  CHECK_OK(arrowdev_view_transfer(unit.info.view, &options, PATIENCE, &uploaded, ERR));
  release_tagged(&unit);
  // A view that was held for this long would be reported.
  CHECK_STATUS(ARROWDEV_TIMEOUT, receive_tagged(e.reader, 3 * SECOND, &unit));
  CHECK_EQ(lane_info(&e, 0).held_units, 1);
  resume(options.stream);
  expect_tagged(e.reader, 1);
  CHECK_OK(arrowdev_view_close(uploaded.view, ERR));
  kill_and_reap(writer);
  ends_close(&e);
}
