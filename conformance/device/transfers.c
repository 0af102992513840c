// Transfers, fallbacks and counters, on any device.
#include <sys/mman.h>
#include <unistd.h>

#include "journeys.h"

static bool on_cpu(void) { return test_device()->device_type == ARROW_DEVICE_CPU; }

DEVICE_TEST(a_device_is_listed_and_found_by_its_name) {
  arrowdev_device_info found = {.struct_size = sizeof found}, listed = found;
  CHECK_OK(arrowdev_device_find(test_device()->name, &found, ERR));
  CHECK_EQ(found.device_type, test_device()->device_type);
  CHECK_EQ(found.device_id, test_device()->device_id);
  CHECK(found.alignment >= 64 && found.model[0] != 0 && !found.lost);
  int matches = 0;
  for (int32_t i = 0; arrowdev_device_describe(i, &listed, ERR) == ARROWDEV_OK; i++) {
    matches += strcmp(listed.name, test_device()->name) == 0;
  }
  CHECK_EQ(ERR->status, ARROWDEV_END);
  CHECK_EQ(matches, 1);
}

TEST(every_backend_has_devices_or_says_why_not) {
  arrowdev_backend_info backend = {.struct_size = sizeof backend};
  int32_t count = 0;
  for (; arrowdev_backend_describe(count, &backend, ERR) == ARROWDEV_OK; count++) {
    CHECK((backend.device_count > 0) != (backend.problem[0] != 0));
  }
  CHECK_EQ(ERR->status, ARROWDEV_END);
  CHECK_EQ(count, 6);
}

DEVICE_TEST(an_array_that_is_there_already_is_shared) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  int64_t before = bytes_copied();
  arrowdev_array same = transfer(batch.array, target(test_device()->device_type, test_device()->device_id, 0));
  CHECK_EQ(bytes_copied(), before);
  CHECK(buffer_address(same, 1, 1) == buffer_address(batch.array, 1, 1));
  array_close(same);
  batch_close(batch);
}

DEVICE_TEST(many_small_buffers_go_up_and_come_down_in_one_transfer) {
  if (on_cpu()) SKIP("the CPU has no transfers");
  int64_t up = device_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE);
  int64_t down = device_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST);
  struct batch batch = device_batch(every_layout, 50, 1);
  check_rows(every_layout, batch.array, batch.rows);
  // A device that shares the host's memory may need none.
  CHECK(device_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE) - up <= 1);
  CHECK(device_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST) - down <= 1);
  batch_close(batch);
}

DEVICE_TEST(a_batch_from_an_arena_goes_up_in_one_transfer) {
  if (on_cpu()) SKIP("the CPU has no transfers");
  struct channel channel = channel_open(1 << 20);
  for (unsigned seed = 0; seed < 20; seed++) {
    struct batch batch = host_batch(plain_batch, 2000, seed);
    arrowdev_array received = channel_pass(channel, batch.array);
    int64_t transfers = device_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE);
    arrowdev_array uploaded = to_device(received);
    array_close(received);
    CHECK(device_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE) - transfers <= 1);
    check_rows(plain_batch, uploaded, batch.rows);
    array_close(uploaded);
    batch_close(batch);
  }
  channel_close(channel);
}

DEVICE_TEST(a_whole_unit_goes_to_a_device_with_its_parts) {
  struct channel channel = channel_open(1 << 20);
  struct batch batch = host_batch(every_layout, 30, 1);
  const arrowdev_part parts[] = {{.data = "\1\2\3", .size = 3}, {.array = batch.array}};
  CHECK_OK(arrowdev_writer_send(channel.writer, parts, 2, 77, PATIENCE, ERR));
  arrowdev_unit_info unit = {.struct_size = sizeof unit}, moved = unit;
  CHECK_OK(arrowdev_reader_receive(channel.reader, -1, NULL, PATIENCE, &unit, NULL, 0, ERR));
  arrowdev_transfer_options options = target(test_device()->device_type, test_device()->device_id, 0);
  CHECK_OK(arrowdev_view_transfer(unit.view, &options, PATIENCE, &moved, ERR));
  CHECK_OK(arrowdev_view_close(unit.view, ERR));
  CHECK_EQ(moved.n_parts, 2);
  arrowdev_array bytes, array;
  CHECK_OK(arrowdev_view_array(moved.view, 0, &bytes, ERR));
  CHECK_OK(arrowdev_view_array(moved.view, 1, &array, ERR));
  CHECK_OK(arrowdev_view_close(moved.view, ERR));
  CHECK_EQ(describe(array).device_type, test_device()->device_type);
  check_rows(every_layout, array, batch.rows);
  struct ArrowArray on_host;
  CHECK_OK(
      arrowdev_array_export_cpu(bytes, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &on_host, NULL, ERR));
  check_host_rows(FIELD("C", "", .flags = 0), &on_host, "[1,2,3]");
  on_host.release(&on_host);
  array_close(bytes);
  array_close(array);
  channel_close(channel);
  batch_close(batch);
}

DEVICE_TEST(anyones_event_can_be_waited_on_without_an_import) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  struct ArrowDeviceArray exported = export_array(batch.array, 0);
  CHECK_OK(arrowdev_event_wait(&exported, PATIENCE, ERR));
  CHECK_OK(arrowdev_array_wait(batch.array, NULL, 0, ERR));
  exported.array.release(&exported.array);
  batch_close(batch);
}

DEVICE_TEST(a_host_consumer_gets_a_copy_only_if_it_allows_one) {
  if (on_cpu()) SKIP("the host reads the CPU's memory");
  struct batch batch = device_batch(plain_batch, 50, 1);
  struct notices notices;
  notices_start(&notices);
  const arrowdev_accepted_device cpu = {.device_type = ARROW_DEVICE_CPU, .device_id = -1};
  arrowdev_accept_options options = {.struct_size = sizeof options, .devices = &cpu, .n_devices = 1};
  int64_t fallbacks = test_counter(ARROWDEV_COUNTER_FALLBACKS_DEVICE_UNSUPPORTED), copied = bytes_copied();
  arrowdev_array accepted;
  CHECK_FAILS(arrowdev_array_accept(batch.array, &options, PATIENCE, &accepted, ERR), ARROWDEV_COPY_REQUIRED, "");
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_DEVICE_UNSUPPORTED);
  CHECK_EQ(bytes_copied(), copied);

  options.flags = ARROWDEV_ALLOW_COPY;
  CHECK_OK(arrowdev_array_accept(batch.array, &options, PATIENCE, &accepted, ERR));
  CHECK_EQ(describe(accepted).device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(describe(accepted).reason, ARROWDEV_REASON_DEVICE_UNSUPPORTED);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_DEVICE_UNSUPPORTED), fallbacks + 1);
  CHECK_EQ(notices.count[ARROWDEV_NOTICE_FALLBACK], 1);
  CHECK_EQ(notices.last_reason, ARROWDEV_REASON_DEVICE_UNSUPPORTED);
  check_rows(plain_batch, accepted, batch.rows);
  notices_stop();
  array_close(accepted);
  batch_close(batch);
}

DEVICE_TEST(sending_device_data_to_another_process_is_a_recorded_copy) {
  if (on_cpu()) SKIP("the CPU's memory needs no fallback");
  struct batch batch = device_batch(plain_batch, 50, 1);
  int64_t before = test_counter(ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS);
  arrowdev_array received = travel(PATH_ARENA, plain_batch, batch.array);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS), before + 1);
  check_rows(plain_batch, received, batch.rows);
  array_close(received);
  batch_close(batch);
}

TEST(a_missing_device_is_an_error_unless_the_cpu_will_do) {
  struct batch batch = host_batch(plain_batch, 50, 1);
  arrowdev_transfer_options options = target(ARROW_DEVICE_CUDA, 99, 0);
  arrowdev_array result;
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &options, 0, &result, ERR), ARROWDEV_NO_DEVICE, "cuda");
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_DRIVER_MISSING);
  int64_t fallbacks = test_counter(ARROWDEV_COUNTER_FALLBACKS_DRIVER_MISSING), copied = bytes_copied();
  result = transfer(batch.array, target(ARROW_DEVICE_CUDA, 99, ARROWDEV_CPU_FALLBACK));
  CHECK_EQ(describe(result).device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(describe(result).reason, ARROWDEV_REASON_DRIVER_MISSING);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_FALLBACKS_DRIVER_MISSING), fallbacks + 1);
  CHECK_EQ(bytes_copied(), copied);
  array_close(result);
  batch_close(batch);
}

TEST(memory_that_no_backend_reaches_is_passed_through_or_refused) {
  const struct field* words = FIELD("u", "words", NULLABLE);
  char* page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(page != MAP_FAILED);
  struct ArrowDeviceArray source = {.device_type = ARROW_DEVICE_WEBGPU, .device_id = 3, .sync_event = page};
  sample_node(&source.array, 10, -1, 3, 0);
  for (int i = 0; i < 3; i++) source.array.buffers[i] = page + 64 * i;
  arrowdev_array array = import_device(words, &source), result;

  struct ArrowDeviceArray exported = export_array(array, 0);
  CHECK(exported.device_type == ARROW_DEVICE_WEBGPU && exported.device_id == 3);
  CHECK(exported.sync_event == page && exported.array.buffers[2] == page + 128);
  exported.array.release(&exported.array);

  struct channel channel = channel_open(1 << 16);
  arrowdev_transfer_options to_cpu = target(ARROW_DEVICE_CPU, -1, 0);
  const int32_t statuses[] = {
      arrowdev_array_transfer(array, &to_cpu, PATIENCE, &result, NULL),
      arrowdev_array_export_cpu(array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &exported.array, NULL,
                                NULL),
      arrowdev_array_export(array, OPTIONS(.flags = ARROWDEV_FINISHED), PATIENCE, NULL, &exported, NULL),
      arrowdev_array_validate(array, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), PATIENCE, NULL),
      arrowdev_array_wait(array, NULL, PATIENCE, NULL),
      arrowdev_writer_send_array(channel.writer, array, PATIENCE, NULL),
  };
  for (int i = 0; i < COUNT_OF(statuses); i++) {
    if (statuses[i] != ARROWDEV_UNSUPPORTED && statuses[i] != ARROWDEV_NO_DEVICE) {
      FAIL("call %d gave %s", i, arrowdev_status_name(statuses[i]));
    }
  }
  channel_close(channel);
  array_close(array);
  CHECK_EQ(munmap(page, 4096), 0);
}

static void (*honest_release)(struct ArrowArray*);

static void release_but_stay_live(struct ArrowArray* array) {
  honest_release(array);
  array->release = release_but_stay_live;
}

TEST(a_release_that_leaves_its_struct_live_is_reported_and_not_repeated) {
  struct ArrowArray source;
  sample_array(plain_batch, 5, 1, &source);
  honest_release = source.release;
  source.release = release_but_stay_live;
  struct notices notices;
  notices_start(&notices);
  int64_t before = test_counter(ARROWDEV_COUNTER_RELEASE_ERRORS);
  array_close(import_host(plain_batch, &source));
  CHECK_EQ(samples_alive(), 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_RELEASE_ERRORS), before + 1);
  CHECK_EQ(notices.count[ARROWDEV_NOTICE_RELEASE_ERROR], 1);
  notices_stop();
}

DEVICE_TEST(live_counters_follow_an_array_and_trimming_empties_the_pool) {
  struct batch batch = device_batch(plain_batch, 5000, 1);
  CHECK_OK(arrowdev_array_wait(batch.array, NULL, PATIENCE, ERR));
  drain();
  CHECK_EQ(device_counter(ARROWDEV_COUNTER_LIVE_ARRAYS), 1);
  CHECK(device_counter(ARROWDEV_COUNTER_LIVE_BYTES) >= 5000 * 8);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_LIVE_HANDLES), 1);
  batch_close(batch);
  CHECK_OK(arrowdev_device_trim_pool(test_device()->device_type, test_device()->device_id, PATIENCE, ERR));
  CHECK_EQ(device_counter(ARROWDEV_COUNTER_LIVE_BYTES), 0);
  CHECK_EQ(device_counter(ARROWDEV_COUNTER_POOLED_BYTES), 0);
}

static void* keep_copying(void* shared) {
  const struct batch* batch = shared;
  for (int round = 0; round < 3 * PATHS; round++) {
    arrowdev_array arrived = travel(round % PATHS, batch->field, batch->array);
    check_rows(batch->field, arrived, batch->rows);
    array_close(arrived);
  }
  return NULL;
}

DEVICE_TEST(threads_copy_shared_arrays_at_once) {
  struct batch batches[] = {host_batch(plain_batch, 300, 1), device_batch(plain_batch, 300, 2)};
  pthread_t threads[6];
  for (int i = 0; i < 6; i++) CHECK_EQ(pthread_create(&threads[i], NULL, keep_copying, &batches[i % 2]), 0);
  for (int i = 0; i < 6; i++) CHECK_EQ(pthread_join(threads[i], NULL), 0);
  batch_close(batches[0]);
  batch_close(batches[1]);
}

DEVICE_TEST(a_hole_in_a_buffer_is_an_error_and_leaks_nothing) {
  arrowdev_layout layout = layout_of(FIELD("C", "bytes", .flags = 0));
  // Each size is copied by other code.
  for (int64_t size = 16 << 10; size <= 16 << 20; size <<= 5) {
    // The hole starts in the middle of the buffer, which must be the start of a page.
    int64_t page = getpagesize(), margin = (page - size / 2 % page) % page;
    char* data = (char*)mmap(NULL, size + 2 * margin, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) + margin;
    CHECK_EQ(mprotect(data + size / 2, page, PROT_NONE), 0);
    arrowdev_node node = {.length = size, .n_buffers = 2};
    arrowdev_buffer buffers[] = {{0}, {.address = data, .size = size}};
    arrowdev_array array, copy;
    CHECK_OK(arrowdev_array_wrap(layout, &node, 1, buffers, 2, NULL, &array, ERR));
    arrowdev_transfer_options options =
        target(test_device()->device_type, test_device()->device_id, ARROWDEV_ALWAYS_COPY);
    CHECK_FAILS(arrowdev_array_transfer(array, &options, PATIENCE, &copy, ERR), ARROWDEV_INVALID_ARGUMENT,
                "not accessible");
    array_close(array);
    CHECK_EQ(munmap(data - margin, size + 2 * margin), 0);
  }
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}
