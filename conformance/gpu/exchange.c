// Hand-overs between runtimes, devices and kinds of memory, with the driver as the witness.
#include "rival.h"

static int32_t accept_on(arrowdev_array array, int64_t device_id, uint32_t flags, uint64_t context,
                         arrowdev_array* result) {
  const arrowdev_accepted_device wanted = {.device_type = test_device()->device_type,
                                  .device_id = device_id};
  const arrowdev_accept_options options = {.struct_size = sizeof options,
                                           .flags = flags,
                                           .devices = &wanted,
                                           .n_devices = 1,
                                           .context = context};
  return arrowdev_array_accept(array, &options, PATIENCE, result, ERR);
}

static void check_shared(arrowdev_array array, int64_t device_id, uint32_t flags,
                         uint64_t context) {
  arrowdev_array accepted;
  CHECK_OK(accept_on(array, device_id, flags, context, &accepted));
  CHECK(buffer_address(accepted, 1, 1) == buffer_address(array, 1, 1));
  CHECK_EQ(describe(accepted).reason, ARROWDEV_REASON_NONE);
  array_close(accepted);
}

static void check_copied(arrowdev_array array, int64_t device_id, int32_t reason,
                         const char* rows) {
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
  for (int memory = 0; memory <= FAKEGPU_PINNED_MEMORY + (test_device()->managed_type != 0);
       memory++) {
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
  CHECK_OK(arrowdev_counter_read(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE,
                                 test_device()->device_type, 1, &on_second, ERR));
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
  CHECK_OK(arrowdev_device_find(test_device()->device_type == ARROW_DEVICE_CUDA ? "cuda" : "rocm",
                                &found, ERR));
  CHECK_EQ(found.device_id, 1);
  struct batch batch = device_batch(plain_batch, 10, 1);
  arrowdev_array moved = transfer(
      batch.array, (arrowdev_transfer_options){.struct_size = sizeof(arrowdev_transfer_options),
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
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &options, PATIENCE, &result, ERR),
              ARROWDEV_INVALID_ARGUMENT, "another device");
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
