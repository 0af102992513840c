// Another library captures graphs, on non-blocking streams, whenever it likes.
#include "rival.h"
#include "tensor_structs.h"

enum { ROWS = 8192, BYTES = ROWS * 8 };

static const struct field* const numbers = FIELD("l", "numbers", .flags = 0);

static struct managed* tensor_on(arrowdev_array array, uintptr_t stream) {
  arrowdev_tensor_options options = {sizeof options, ARROWDEV_LASTING_STREAM, .stream = stream};
  void* tensor;
  CHECK_OK(arrowdev_tensor_export(array, &options, PATIENCE, &tensor, ERR));
  return tensor;
}

// Gives the releases that are waiting a chance to poll.
static void poll_releases(void) {
  for (int i = 0; i < 3; i++) {
    arrowdev_release_drain(0, ERR);
    fake()->settle();
  }
}

FAKE_TEST(no_release_breaks_a_capture_that_the_driver_hides) {
  uintptr_t capturing = fake()->stream_create(0), consumer = fake()->stream_create(0);
  fake()->stream_capture_begin(capturing);
  for (unsigned round = 0; round < 10; round++) {
    struct batch batch = device_batch(numbers, ROWS, round);
    struct managed* tensor = tensor_on(batch.array, consumer);
    struct ArrowDeviceArray exported = export_array(batch.array, 0);
    buffer_address(batch.array, 0, 1);
    tensor->deleter(tensor);
    exported.array.release(&exported.array);
    batch_close(batch);
    poll_releases();
  }
  sleep_ns(MOMENT);
  CHECK(fake()->stream_capture_end(capturing));
  CHECK_EQ(fake()->count(FAKEGPU_FENCES), 0);
  check_driver_holds_nothing();
}

FAKE_TEST(a_tensors_memory_is_reused_after_its_stream_and_the_default_one_and_no_sooner) {
  uintptr_t named = fake()->stream_create(0), readers[] = {named, fake()->stream_default(0)};
  for (int i = 0; i < COUNT_OF(readers); i++) {
    struct batch batch = device_batch(numbers, ROWS, 1);
    struct managed* tensor = tensor_on(batch.array, named);
    void* address = tensor->tensor.data;
    static int64_t seen[ROWS], want[ROWS];
    batch_close(batch);
    drain();
    fake()->peek(want, address, BYTES);
    fake()->stall_stream(readers[i], true);
    fake()->kernel_read(readers[i], seen, address, BYTES);
    tensor->deleter(tensor);
    poll_releases();
    struct batch other = device_batch(numbers, ROWS, 2);
    check_rows(numbers, other.array, other.rows);
    resume(readers[i]);
    drain();
    CHECK(memcmp(seen, want, BYTES) == 0);

    batch = device_batch(numbers, ROWS, 3);
    CHECK(buffer_address(batch.array, 0, 1) == address);
    batch_close(batch);
    batch_close(other);
    drain();
  }
  CHECK_EQ(fake()->count(FAKEGPU_FENCES), 0);
}

FAKE_TEST(a_producer_and_a_lease_wait_for_the_stream_of_a_deleted_tensor) {
  struct producer producer = {0};
  struct batch ours = device_batch(numbers, ROWS, 1);
  arrowdev_array theirs = import_produced(&producer, numbers, ROWS);
  uintptr_t reader = stalled_stream(0);
  struct managed* tensors[] = {tensor_on(ours.array, reader), tensor_on(theirs, reader)};
  array_close(theirs);
  CHECK_OK(arrowdev_array_wait(ours.array, NULL, PATIENCE, ERR));
  for (int i = 0; i < 2; i++) tensors[i]->deleter(tensors[i]);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_lease_begin(ours.array, NULL, MOMENT, ERR));
  CHECK_EQ(producer.releases, 0);
  resume(reader);
  CHECK_OK(arrowdev_lease_begin(ours.array, NULL, PATIENCE, ERR));
  batch_close(ours);
  producer_finish(&producer);
  CHECK_EQ(fake()->count(FAKEGPU_FENCES), 0);
}

FAKE_TEST(a_tensor_can_be_taken_and_deleted_while_its_own_stream_captures) {
  uintptr_t stream = fake()->stream_create(0);
  fake()->set_latency(MOMENT);
  struct batch batch = device_batch(numbers, ROWS, 1);
  fake()->stream_capture_begin(stream);
  struct managed* tensor = tensor_on(batch.array, stream);
  fake()->set_latency(0);
  batch_close(batch);
  tensor->deleter(tensor);
  poll_releases();
  CHECK_GT(test_counter(ARROWDEV_COUNTER_LIVE_BYTES), 0);
  CHECK(fake()->stream_capture_end(stream));
}

FAKE_TEST(a_stream_that_is_not_said_to_last_may_be_destroyed_before_its_tensor) {
  struct batch batch = device_batch(numbers, ROWS, 1);
  arrowdev_tensor_options options = {sizeof options, .stream = fake()->stream_create(0)};
  struct managed* tensor;
  CHECK_OK(arrowdev_tensor_export(batch.array, &options, PATIENCE, (void**)&tensor, ERR));
  batch_close(batch);
  fake()->stream_destroy(options.stream);
  tensor->deleter(tensor);
  check_driver_holds_nothing();
}

FAKE_TEST(a_transfer_is_not_put_into_a_graph) {
  struct batch batch = host_batch(numbers, ROWS, 1);
  arrowdev_transfer_options options = target(test_device()->device_type, 0, 0);
  options.stream = fake()->stream_create(0);
  arrowdev_array result;
  fake()->stream_capture_begin(options.stream);
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &options, PATIENCE, &result, ERR), ARROWDEV_UNSUPPORTED,
              "capturing");
  poll_releases();
  CHECK(fake()->stream_capture_end(options.stream));
  batch_close(batch);
}

FAKE_TEST(no_event_is_queried_on_a_stream_that_went_on_to_capture) {
  struct batch batch = host_batch(numbers, ROWS, 1);
  struct producer producer = {.stream = stalled_stream(0)};
  arrowdev_array theirs = import_produced(&producer, numbers, ROWS);
  arrowdev_transfer_options options = target(test_device()->device_type, 0, ARROWDEV_HAS_STREAM);
  options.stream = producer.stream;
  arrowdev_array ours = transfer(batch.array, options);
  fake()->stream_capture_begin(producer.stream);
  poll_releases();
  resume(producer.stream);
  CHECK_OK(arrowdev_array_wait(ours, NULL, PATIENCE, ERR));
  // HIP lets nobody wait for a producer's event until the capture has ended.
  CHECK_STATUS(test_device()->device_type == ARROW_DEVICE_CUDA ? ARROWDEV_OK : ARROWDEV_UNSUPPORTED,
               arrowdev_array_wait(theirs, NULL, PATIENCE, ERR));
  CHECK(fake()->stream_capture_end(producer.stream));
  check_rows(numbers, theirs, producer.rows);
  array_close(ours);
  array_close(theirs);
  producer_finish(&producer);
  batch_close(batch);
}

WORKER(exit_with_a_stalled_upload) {
  test_enter_device(argv[0]);
  fake()->linger_at_exit(5 * MOMENT);
  fake()->stall_device(0, true);
  batch_close(device_batch(numbers, ROWS, 1));
}

TEST_ON(the_driver_is_not_called_once_its_destructor_has_begun, "fake-rocm") {
  if (test_is_sanitized()) SKIP("work in flight would count as a leak");
  const char* command[] = {test_program(), "--worker", "exit_with_a_stalled_upload", "fake-rocm", NULL};
  char output[4096];
  int code = run_command(command, PATIENCE, output, sizeof output);
  CHECK_STREQ(output, "");
  CHECK_EQ(code, 0);
}
