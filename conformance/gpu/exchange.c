// Hand-overs between runtimes, devices and kinds of memory, with the driver as the witness.
#include "rival.h"

static int32_t accept_on(arrowdev_array array, int64_t device_id, uint32_t flags, uint64_t context,
                         arrowdev_array* result) {
  const arrowdev_accepted_device wanted = {.device_type = test_device()->device_type, .device_id = device_id};
  const arrowdev_accept_options options = {
      .struct_size = sizeof options, .flags = flags, .devices = &wanted, .n_devices = 1, .context = context};
  return arrowdev_array_accept(array, &options, PATIENCE, result, ERR);
}

static void check_shared(arrowdev_array array, int64_t device_id, uint32_t flags, uint64_t context) {
  arrowdev_array accepted;
  CHECK_OK(accept_on(array, device_id, flags, context, &accepted));
  CHECK(buffer_address(accepted, 1, 1) == buffer_address(array, 1, 1));
  CHECK_EQ(describe(accepted).reason, ARROWDEV_REASON_NONE);
  array_close(accepted);
}

static void check_copied(arrowdev_array array, int64_t device_id, int32_t reason, const char* rows) {
  arrowdev_array accepted;
  CHECK_STATUS(ARROWDEV_COPY_REQUIRED, accept_on(array, device_id, 0, 0, &accepted));
  CHECK_EQ(ERR->reason, reason);
  CHECK_OK(accept_on(array, device_id, ARROWDEV_ALLOW_COPY, 0, &accepted));
  arrowdev_array_info info = describe(accepted);
  CHECK_EQ(info.reason, reason);
  CHECK(info.device_type == test_device()->device_type && info.device_id == device_id);
  CHECK(buffer_address(accepted, 1, 1) != buffer_address(array, 1, 1));
  check_rows(plain_batch, accepted, rows);
  array_close(accepted);
}

FAKE_TEST(a_hand_over_between_two_runtimes_moves_no_bytes_and_waits_for_nothing) {
  struct producer producer = {.stream = stalled_stream(0)};
  struct ArrowDeviceArray source = produce(&producer, plain_batch, 100), received;
  const void* ids = source.array.children[0]->buffers[1];
  arrowdev_array imported = import_device(plain_batch, &source), accepted;
  CHECK_OK(accept_on(imported, 0, 0, 0, &accepted));
  CHECK_OK(arrowdev_array_export(accepted, NULL, 0, NULL, &received, ERR));
  array_close(imported);
  array_close(accepted);
  CHECK(received.array.children[0]->buffers[1] == ids);
  CHECK_EQ(fake()->event_state(event_of(&received)), 0);
  CHECK_EQ(bytes_copied(), 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_WAITS), 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_ZERO_COPY_IMPORTS), 1);
  check_counts_agree();
  resume(producer.stream);
  fake()->settle();
  CHECK_EQ(producer.releases, 0);
  received.array.release(&received.array);
  producer_finish(&producer);
}

FAKE_TEST(our_counts_are_the_drivers_on_every_path_from_every_memory) {
  for (int memory = 0; memory <= FAKEGPU_PINNED_MEMORY + (test_device()->managed_type != 0); memory++) {
    struct producer producer = {.memory = memory, .stream = fake()->stream_create(0)};
    fake()->set_latency(5 * MILLISECOND);
    arrowdev_array array = import_produced(&producer, every_layout, 30);
    fake()->set_latency(0);
    for (enum path path = PATHS; path-- > 0;) {
      arrowdev_array arrived = travel(path, every_layout, array);
      check_rows(every_layout, arrived, producer.rows);
      array_close(arrived);
      check_counts_agree();
    }
    array_close(array);
    producer_finish(&producer);
  }
  CHECK_GT(fake()->count(FAKEGPU_BYTES_TO_DEVICE), 0);
  check_driver_holds_nothing();
}

FAKE_TEST(a_copy_between_devices_is_direct_only_with_peer_access) {
  struct batch batch = device_batch(plain_batch, 1000, 1);
  for (int allowed = 0; allowed < 2; allowed++) {
    fake()->allow_peer_access(allowed);
    int64_t down = fake()->count(FAKEGPU_BYTES_TO_HOST);
    arrowdev_array moved = transfer(batch.array, target(test_device()->device_type, 1, 0));
    CHECK_OK(arrowdev_array_wait(moved, NULL, PATIENCE, ERR));
    CHECK_EQ(fake()->count(FAKEGPU_COPIES_ON_DEVICE), allowed);
    CHECK_EQ(fake()->count(FAKEGPU_BYTES_TO_HOST) > down, !allowed);
    CHECK_EQ(describe(moved).device_id, 1);
    check_rows(plain_batch, moved, batch.rows);
    array_close(moved);
  }
  check_counts_agree();
  int64_t on_second;
  CHECK_OK(
      arrowdev_counter_read(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE, test_device()->device_type, 1, &on_second, ERR));
  CHECK_EQ(on_second, 1);
  batch_close(batch);
}

FAKE_TEST(another_device_is_accepted_only_if_it_is_named) {
  struct producer producer = {.context = 1};
  arrowdev_array array = import_produced(&producer, plain_batch, 100);
  check_shared(array, 1, 0, 0);
  check_shared(array, -1, 0, 0);
  check_copied(array, 0, ARROWDEV_REASON_DEVICE_UNSUPPORTED, producer.rows);
  array_close(array);
  producer_finish(&producer);
}

FAKE_CUDA_TEST(an_equal_device_id_is_not_enough_in_another_context) {
  struct producer producer = {.context = fake()->context_create(0)};
  arrowdev_array array = import_produced(&producer, plain_batch, 100), accepted;
  uint64_t context = fake()->context_handle(producer.context);
  check_shared(array, 0, 0, context);
  check_copied(array, 0, ARROWDEV_REASON_CONTEXT_MISMATCH, producer.rows);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_CONTEXT_MISMATCH), 1);
  array_close(array);
  producer_finish(&producer);

  arrowdev_device_handles handles = {.struct_size = sizeof handles};
  CHECK_OK(arrowdev_device_open(test_device()->device_type, 0, &handles, ERR));
  CHECK_EQ(handles.context, fake()->context_handle(0));
  struct batch ours = device_batch(plain_batch, 10, 1);
  check_shared(ours.array, 0, 0, handles.context);
  CHECK_NE(accept_on(ours.array, 0, 0, context, &accepted), ARROWDEV_OK);
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_CONTEXT_MISMATCH);
  batch_close(ours);
}

FAKE_TEST(pinned_and_managed_memory_do_only_where_the_consumer_says_so) {
  for (int managed = 0; managed <= (test_device()->managed_type != 0); managed++) {
    struct producer producer = {.memory = managed ? FAKEGPU_MANAGED_MEMORY : FAKEGPU_PINNED_MEMORY};
    struct ArrowDeviceArray source = produce(&producer, plain_batch, 100);
    // Arrow C++ gives pinned memory no device.
    if (!managed) source.device_id = -1;
    arrowdev_array array = import_device(plain_batch, &source);
    check_shared(array, 0, managed ? ARROWDEV_ACCEPT_MANAGED : ARROWDEV_ACCEPT_PINNED, 0);
    check_copied(array, 0, ARROWDEV_REASON_DEVICE_UNSUPPORTED, producer.rows);
    struct ArrowDeviceArray exported = export_array(array, 0);
    CHECK_EQ(exported.device_id, 0);
    exported.array.release(&exported.array);
    array_close(array);
    producer_finish(&producer);
  }
}

FAKE_TEST(a_consumer_that_cannot_wait_gets_finished_data) {
  fake()->set_latency(MOMENT);
  struct producer producer = {0};
  arrowdev_array array = import_produced(&producer, plain_batch, 100), accepted;
  CHECK_OK(accept_on(array, 0, ARROWDEV_NO_EVENTS, 0, &accepted));
  CHECK_EQ(fake()->event_state(producer.event), 1);
  struct ArrowDeviceArray exported = export_array(accepted, 0);
  CHECK(exported.sync_event == NULL);
  CHECK_EQ(bytes_copied(), 0);
  exported.array.release(&exported.array);
  array_close(accepted);
  array_close(array);
  producer_finish(&producer);
}

FAKE_TEST(the_threads_device_is_the_default_and_stays_current) {
  fake()->context_select(1);
  arrowdev_device_info found = {.struct_size = sizeof found};
  CHECK_OK(arrowdev_device_find(test_device()->device_type == ARROW_DEVICE_CUDA ? "cuda" : "rocm", &found, ERR));
  CHECK_EQ(found.device_id, 1);
  struct batch batch = device_batch(plain_batch, 10, 1);
  arrowdev_array moved =
      transfer(batch.array, (arrowdev_transfer_options){.struct_size = sizeof(arrowdev_transfer_options),
                                                        .device_type = test_device()->device_type});
  CHECK_EQ(describe(moved).device_id, 1);
  array_close(moved);
  batch_close(batch);
  drain();
  CHECK_EQ(fake()->context_current(), 1);
}

FAKE_TEST(a_stream_of_another_device_is_refused_before_anything_is_copied) {
  struct batch batch = host_batch(plain_batch, 10, 1);
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_HAS_STREAM);
  options.stream = fake()->stream_create(1);
  arrowdev_array result;
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &options, PATIENCE, &result, ERR), ARROWDEV_INVALID_ARGUMENT,
              "another device");
  CHECK_EQ(fake()->count(FAKEGPU_BYTES_TO_DEVICE), 0);
  batch_close(batch);
  check_driver_holds_nothing();
}

FAKE_TEST(the_per_thread_stream_is_the_callers_own) {
  struct batch batch = host_batch(plain_batch, 10, 1);
  fake()->context_select(0);
  fake()->stall_stream(2, true);
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_HAS_STREAM);
  options.stream = 2;
  arrowdev_array moved = transfer(batch.array, options);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(moved, NULL, MOMENT, ERR));
  resume(2);
  check_rows(plain_batch, moved, batch.rows);
  array_close(moved);
  batch_close(batch);
}

static void expect_no_device(void* name) {
  arrowdev_device_info info = {.struct_size = sizeof info};
  CHECK_FAILS(arrowdev_device_find(name, &info, ERR), ARROWDEV_NO_DEVICE, "fork");
}

FAKE_TEST(a_driver_that_the_parent_started_is_unavailable_after_fork) {
  if (test_is_static()) SKIP("the archive does not run in a forked child");
  CHECK_EQ(wait_child(fork_child(expect_no_device, (void*)test_device()->name), PATIENCE), 0);
  batch_close(device_batch(plain_batch, 10, 1));
}

FAKE_TEST(a_device_id_or_a_stream_needs_no_flag) {
  struct batch batch = host_batch(plain_batch, 10, 1);
  arrowdev_transfer_options options = {sizeof options, .device_type = test_device()->device_type, .device_id = 1,
                                       .stream = stalled_stream(1)};
  arrowdev_array moved = transfer(batch.array, options), result;
  CHECK_EQ(describe(moved).device_id, 1);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(moved, NULL, MOMENT, ERR));
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_validate(moved, OPTIONS(.stream = options.stream), 0, ERR));
  resume(options.stream);
  options = (arrowdev_transfer_options){sizeof options, .device_id = 1};
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &options, PATIENCE, &result, ERR), ARROWDEV_INVALID_ARGUMENT,
              "device_id");
  array_close(moved);
  batch_close(batch);
}

FAKE_CUDA_TEST(an_adopted_context_holds_its_own_memory_events_and_pins_until_it_is_disowned) {
  struct producer producer = {.context = fake()->context_create(0)};
  uint64_t context = fake()->context_handle(producer.context);
  struct channel channel = channel_open(1 << 20);
  struct batch ours = device_batch(plain_batch, 100, 1), on_host = host_batch(plain_batch, 100, 2);
  arrowdev_array received = channel_pass(channel, on_host.array), copied;
  producer.stream = fake()->stream_create(producer.context);
  int64_t streams = fake()->count(FAKEGPU_LIVE_STREAMS);
  arrowdev_adopt_options adopt = {sizeof adopt, ARROW_DEVICE_CUDA, .context = context};
  arrowdev_device_info engine = {.struct_size = sizeof engine};
  CHECK_OK(arrowdev_device_adopt(&adopt, &engine, ERR));

  arrowdev_transfer_options options = target(ARROW_DEVICE_CUDA, engine.device_id, 0);
  options.stream = producer.stream;
  arrowdev_array uploaded = transfer(received, options);
  check_shared(uploaded, 0, 0, context);
  check_shared(uploaded, engine.device_id, 0, 0);
  CHECK_STATUS(ARROWDEV_COPY_REQUIRED, accept_on(uploaded, 0, 0, 0, &copied));
  check_rows(plain_batch, uploaded, on_host.rows);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_PINS), 1);

  // Other libraries know only ordinals, and an import finds the context again.
  struct ArrowDeviceArray exported = export_array(uploaded, 0);
  CHECK_EQ(exported.device_id, 0);
  disguise(&exported.array);
  arrowdev_array back = import_device(plain_batch, &exported);
  arrowdev_array theirs = import_produced(&producer, plain_batch, 10);
  CHECK(describe(back).device_id == engine.device_id && describe(theirs).device_id == engine.device_id);

  check_copied(ours.array, engine.device_id, ARROWDEV_REASON_CONTEXT_MISMATCH, ours.rows);
  CHECK_OK(accept_on(ours.array, 0, ARROWDEV_ALLOW_COPY, context, &copied));
  CHECK_EQ(describe(copied).device_id, engine.device_id);
  CHECK_EQ(fake()->count(FAKEGPU_COPIES_ON_DEVICE), 2);

  CHECK_FAILS(arrowdev_device_disown(ARROW_DEVICE_CUDA, engine.device_id, PATIENCE, ERR), ARROWDEV_BUSY, "live arrays");
  const arrowdev_array arrays[] = {uploaded, back, theirs, copied};
  for (int i = 0; i < COUNT_OF(arrays); i++) array_close(arrays[i]);
  producer_finish(&producer);
  CHECK_OK(arrowdev_device_disown(ARROW_DEVICE_CUDA, engine.device_id, PATIENCE, ERR));
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_PINS), 0);
  CHECK_EQ(fake()->count(FAKEGPU_LIVE_STREAMS), streams);
  fake()->context_destroy(producer.context);
  CHECK_STATUS(ARROWDEV_NO_DEVICE, arrowdev_array_transfer(received, &options, 0, &copied, ERR));
  CHECK_FAILS(arrowdev_device_disown(ARROW_DEVICE_CUDA, 0, 0, ERR), ARROWDEV_INVALID_ARGUMENT, "not adopted");
  array_close(received);
  channel_close(channel);
  batch_close(ours);
  batch_close(on_host);
  check_driver_holds_nothing();
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_DEVICE_LOSSES), 0);
}

FAKE_TEST(a_joined_batch_is_ready_after_each_of_its_columns) {
  const struct field* ids = plain_batch->children[0];
  for (int last = 0; last < 2; last++) {
    struct producer producers[] = {{.stream = stalled_stream(0)}, {.stream = stalled_stream(0)}};
    arrowdev_column columns[] = {{"a", import_produced(&producers[0], ids, 10)},
                                 {"b", import_produced(&producers[1], ids, 10)}};
    arrowdev_array joined;
    CHECK_OK(arrowdev_array_join((arrowdev_array){0}, columns, 2, 0, &joined, ERR));
    for (int i = 0; i < 2; i++) array_close(columns[i].array);
    resume(producers[!last].stream);
    CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(joined, NULL, MOMENT, ERR));
    resume(producers[last].stream);
    CHECK_OK(arrowdev_array_wait(joined, NULL, PATIENCE, ERR));
    CHECK_EQ(producers[0].releases + producers[1].releases, 0);
    array_close(joined);
    for (int i = 0; i < 2; i++) producer_finish(&producers[i]);
  }
}
