// Loss, reset, and a failure of each driver call in turn.
#include "rival.h"

static void* wait_until_lost(void* array) {
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_wait(*(arrowdev_array*)array, NULL, -1, ERR));
  return NULL;
}

static void check_lost_for_good(struct batch on_host) {
  int64_t calls = fake()->count(FAKEGPU_ALLOCATIONS);
  arrowdev_transfer_options options = test_device_options();
  arrowdev_array result;
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_transfer(on_host.array, &options, -1, &result, ERR));
  CHECK_EQ(fake()->count(FAKEGPU_ALLOCATIONS), calls);
  options.flags |= ARROWDEV_CPU_FALLBACK;
  result = transfer(on_host.array, options);
  CHECK_EQ(describe(result).reason, ARROWDEV_REASON_DEVICE_LOST);
  array_close(result);

  arrowdev_device_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_device_find(test_device()->name, &info, ERR));
  CHECK_EQ(info.lost, 1);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_DEVICE_LOSSES), 1);
  result = transfer(on_host.array, target(test_device()->device_type, 1, 0));
  check_rows(on_host.field, result, on_host.rows);
  array_close(result);
}

// The device ends with an upload, an export, an import, a deferred release and a wait under way.
FAKE_TEST(a_fatal_error_ends_waits_and_every_release_completes) {
  struct notices notices;
  notices_start(&notices);
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(plain_batch, 100, 1);
  batch_close(device_batch(plain_batch, 100, 2));
  fake()->stall_device(0, true);
  arrowdev_array received = channel_pass(channel, batch.array), uploaded = to_device(received);
  array_close(received);
  struct ArrowDeviceArray exported = export_array(uploaded, 0);
  struct producer held = {0}, deferred = {0};
  arrowdev_array imported = import_produced(&held, plain_batch, 10);
  CHECK_OK(arrowdev_array_close_after(import_produced(&deferred, plain_batch, 10), 0, 0, held.stream, ERR));
  int64_t waits = test_counter(ARROWDEV_COUNTER_WAITS);
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, wait_until_lost, &uploaded), 0);
  CHECK_EVENTUALLY(test_counter(ARROWDEV_COUNTER_WAITS) > waits);

  fake()->lose(0, FAKEGPU_ILLEGAL_ADDRESS);
  CHECK_EQ(pthread_join(thread, NULL), 0);
  wait_until_lost(&imported);
  struct ArrowArray on_host;
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_export_cpu(uploaded, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), -1,
                                                               NULL, &on_host, NULL, ERR));
  check_lost_for_good(batch);
  CHECK_EQ(notices.count[ARROWDEV_NOTICE_DEVICE_LOST], 1);
  notices_stop();

  exported.array.release(&exported.array);
  array_close(uploaded);
  array_close(imported);
  producer_finish(&held);
  producer_finish(&deferred);
  CHECK_EVENTUALLY(channel_held_units(channel) == 0);
  channel_close(channel);
  batch_close(batch);
  check_driver_holds_nothing();
}

// What a reset leaves: pooled memory that is unmapped, and finished arrays that are gone.
static void reset_with(int32_t memory, struct batch on_host) {
  arrowdev_array resident = transfer(on_host.array, target(memory, 0, 0));
  CHECK_OK(arrowdev_array_wait(resident, NULL, PATIENCE, ERR));
  batch_close(device_batch(plain_batch, 100, 2));
  drain();
  fake()->settle();
  fake()->reset(0);

  struct ArrowArray copy;
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_export_cpu(resident, OPTIONS(.flags = ARROWDEV_ALLOW_COPY),
                                                               PATIENCE, NULL, &copy, NULL, ERR));
  CHECK_MESSAGE("reset");
  array_close(resident);
}

FAKE_TEST(a_reset_by_another_runtime_is_a_loss) {
  struct batch batch = host_batch(plain_batch, 100, 1);
  reset_with(test_device()->device_type, batch);
  check_lost_for_good(batch);
  batch_close(batch);
  check_driver_holds_nothing();
}

FAKE_TEST(pinned_memory_that_a_reset_unmapped_is_not_read) {
  struct batch batch = host_batch(plain_batch, 100, 1);
  reset_with(test_device()->pinned_type, batch);
  batch_close(batch);
}

FAKE_TEST(pooled_staging_memory_that_a_reset_unmapped_is_not_written) {
  struct batch batch = host_batch(plain_batch, 100, 1);
  arrowdev_array moved = to_device(batch.array);
  array_close(moved);
  drain();
  fake()->reset(0);
  check_lost_for_good(batch);
  batch_close(batch);
  check_driver_holds_nothing();
}

// Settling keeps polls, whose number varies, from crowding out the other calls.
#define STEP(call) (status = status != ARROWDEV_OK ? status : (fake()->settle(), (call)))

// Runs until a step fails, and closes whatever it made.
static int32_t busy_day(const struct batch* batch, arrowdev_array foreign, uintptr_t stream) {
  struct channel channel = channel_open(1 << 16);
  arrowdev_array made[6] = {channel_pass(channel, batch->array)};
  channel_close(channel);
  const arrowdev_transfer_options first = target(test_device()->device_type, 0, ARROWDEV_ALWAYS_COPY),
                                  second = target(test_device()->device_type, 1, 0);
  struct ArrowDeviceArray exported = {0};
  struct ArrowArray back = {0};
  int32_t status = ARROWDEV_OK;
  STEP(arrowdev_array_transfer(made[0], &first, PATIENCE, &made[1], ERR));
  STEP(arrowdev_array_transfer(batch->array, &first, PATIENCE, &made[2], ERR));
  STEP(arrowdev_array_transfer(foreign, &first, PATIENCE, &made[3], ERR));
  STEP(arrowdev_array_accept(foreign, NULL, PATIENCE, &made[4], ERR));
  STEP(arrowdev_array_transfer(made[1], &second, PATIENCE, &made[5], ERR));
  STEP(arrowdev_array_export(made[2], ON_STREAM(stream), PATIENCE, NULL, &exported, ERR));
  STEP(arrowdev_lease_begin(made[3], ON_STREAM(stream), PATIENCE, ERR));
  STEP(arrowdev_lease_end(made[3], ON_STREAM(stream), ERR));
  STEP(arrowdev_array_export_cpu(made[5], OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &back, NULL, ERR));
  if (!status) check_host_rows(batch->field, &back, batch->rows);
  STEP(arrowdev_array_close_after(made[1], 0, 0, stream, ERR));
  if (!status) made[1].id = 0;
  if (status) CHECK_MESSAGE("code ");

  if (back.release != NULL) back.release(&back);
  if (exported.array.release != NULL) exported.array.release(&exported.array);
  for (int i = 0; i < COUNT_OF(made); i++) {
    if (made[i].id != 0) array_close(made[i]);
  }
  return status;
}

// Returns the status of a busy day whose nth driver call fails, or -1 if it makes fewer.
static int32_t day_with_failure(int64_t nth, int code, uintptr_t stream) {
  struct producer producer = {.stream = stream};
  struct batch batch = host_batch(plain_batch, 20, (unsigned)nth);
  arrowdev_array foreign = import_produced(&producer, plain_batch->children[1], 20);
  fake()->set_latency(0);
  fake()->fail_call(nth, code);
  int32_t status = busy_day(&batch, foreign, stream);
  fake()->settle();
  drain();
  CHECK_OK(arrowdev_device_trim_pool(test_device()->device_type, 0, PATIENCE, ERR));
  if (fake()->fail_call(0, 0)) {
    CHECK_OK(status);
    status = -1;
  }
  array_close(foreign);
  batch_close(batch);
  producer_finish(&producer);
  check_driver_holds_nothing();
  check_counts_agree();
  return status;
}

TEST_ON(failing_each_driver_call_in_turn_gives_an_error_and_no_leak, "fake-cuda fake-rocm fake-rocm6") {
  uintptr_t stream = fake()->stream_create(0);
  int errors = 0;
  for (int64_t nth = 1, past_the_end = 0; past_the_end < 20; nth++) {
    int32_t status = day_with_failure(nth, FAKEGPU_UNKNOWN_ERROR, stream);
    // Some failures have a fallback, and those of a release are only counted.
    if (status > ARROWDEV_OK) CHECK_STATUS(ARROWDEV_DEVICE_ERROR, status);
    errors += status > ARROWDEV_OK;
    past_the_end += status < 0;
  }
  CHECK_GE(errors, 30);
  CHECK_GT(test_counter(ARROWDEV_COUNTER_RELEASE_ERRORS), 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_DEVICE_LOSSES), 0);
}

enum { PAST_THE_END = 3 };

WORKER(day_with_loss) {
  test_enter_device(argv[0]);
  int32_t status = day_with_failure(atoi(argv[1]), FAKEGPU_ILLEGAL_ADDRESS, fake()->stream_create(0));
  if (status < 0) exit(PAST_THE_END);
  if (status != ARROWDEV_OK) CHECK_STATUS(ARROWDEV_DEVICE_LOST, status);
}

// A loss is for good, so each takes a process. The stride has no factor in common with the three
// or four calls of an operation.
FAKE_TEST(a_loss_at_any_point_leaks_nothing) {
  const char* kind = test_device()->device_type == ARROW_DEVICE_CUDA ? "fake-cuda" : "fake-rocm";
  int nth = 1, code = 0;
  for (; code != PAST_THE_END; nth += 7) {
    char number[16];
    snprintf(number, sizeof number, "%d", nth);
    code = wait_child(spawn_worker("day_with_loss", kind, number, NULL), PATIENCE);
    if (code != 0 && code != PAST_THE_END) FAIL("a loss at call %d ended with %d", nth, code);
  }
  CHECK_GT(nth, 100);
}

FAKE_TEST(a_graph_capture_survives_an_upload_and_its_release) {
  fake()->capture_begin(0);
  struct batch batch = device_batch(plain_batch, 100, 1);
  struct ArrowDeviceArray exported = export_array(batch.array, ARROWDEV_FINISHED);
  batch_close(batch);
  exported.array.release(&exported.array);
  sleep_ns(MOMENT);
  CHECK(fake()->capture_end(0));
  check_driver_holds_nothing();
}
