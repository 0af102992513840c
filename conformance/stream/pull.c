// Streams that are pulled: anyone's, ours, and the adapters between the two kinds.
#include <errno.h>
#include <inttypes.h>

#include "toy_producer.h"

static void take_batches(arrowdev_stream stream, int from, int to) {
  for (int n = from; n < to; n++) {
    arrowdev_array array;
    CHECK_OK(arrowdev_stream_next(stream, PATIENCE, &array, ERR));
    toy_take(array, n);
  }
}

static void expect_status(arrowdev_stream stream, int32_t status) {
  arrowdev_array array = {0xA5};
  CHECK_STATUS(status, arrowdev_stream_next(stream, PATIENCE, &array, ERR));
  CHECK_EQ(array.id, 0);
}

TEST(a_foreign_stream_is_read_in_order_with_no_copy_and_released_once) {
  struct toy_source source = {.batches = 3};
  arrowdev_stream stream = toy_stream(&source);
  take_batches(stream, 0, 3);
  expect_status(stream, ARROWDEV_END);
  expect_status(stream, ARROWDEV_END);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_EQ(source.releases, 1);
  CHECK_EQ(toy_live_batches, 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST), 0);
}

TEST(a_stream_with_no_batches_still_has_its_schema) {
  struct toy_source source = {.batches = 0};
  arrowdev_stream stream = toy_stream(&source);
  expect_status(stream, ARROWDEV_END);
  arrowdev_layout layout;
  struct ArrowSchema schema;
  CHECK_OK(arrowdev_stream_layout(stream, PATIENCE, &layout, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_OK(arrowdev_layout_export(layout, &schema, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  CHECK_STREQ(schema.children[TOY_NAME]->name, "name");
  schema.release(&schema);
}

TEST(a_plain_stream_becomes_a_device_stream_whose_batches_outlive_it) {
  struct toy_source source = {.batches = 2};
  struct ArrowArrayStream plain;
  struct ArrowDeviceArrayStream first, moved;
  arrowdev_stream stream;
  toy_plain_stream(&source, &plain);
  CHECK_OK(arrowdev_stream_import_cpu(&plain, &stream, ERR));
  CHECK(plain.release == NULL);
  CHECK_OK(arrowdev_stream_export(stream, NULL, PATIENCE, &first, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  moved = first;
  memset(&first, 0xA5, sizeof first);

  struct ArrowSchema schema;
  struct ArrowDeviceArray batch;
  memset(&batch, 0xA5, sizeof batch);
  CHECK_EQ(moved.device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(moved.get_schema(&moved, &schema), 0);
  CHECK_EQ(moved.get_next(&moved, &batch), 0);
  CHECK_EQ(source.releases, 0);
  moved.release(&moved);
  CHECK(moved.release == NULL);
  CHECK_EQ(source.releases, 1);

  CHECK(batch.device_type == ARROW_DEVICE_CPU && batch.device_id == -1 && batch.sync_event == NULL);
  CHECK_EQ(batch.reserved[0] | batch.reserved[1] | batch.reserved[2], 0);
  toy_expect(&batch.array, 0);
  CHECK_STREQ(schema.children[TOY_ID]->format, "i");
  batch.array.release(&batch.array);
  schema.release(&schema);
  CHECK_EQ(toy_live_batches, 0);
}

TEST(a_stream_and_its_export_share_one_position) {
  struct toy_source source = {.batches = 3};
  arrowdev_stream stream = toy_stream(&source);
  struct ArrowArrayStream plain;
  struct ArrowArray batch;
  CHECK_OK(arrowdev_stream_export_cpu(stream, NULL, PATIENCE, &plain, ERR));
  take_batches(stream, 0, 1);
  CHECK_EQ(plain.get_next(&plain, &batch), 0);
  toy_expect(&batch, 1);
  batch.release(&batch);
  plain.release(&plain);
  take_batches(stream, 2, 3);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_EQ(source.releases, 1);
}

TEST(a_stream_of_arrays_keeps_them_and_refuses_another_layout) {
  arrowdev_layout layout = toy_layout();
  arrowdev_array arrays[] = {toy_array(0), toy_array(1), {0}};
  arrowdev_stream stream;
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_stream_create(layout, arrays, 3, &stream, ERR));
  CHECK_OK(arrowdev_array_column(arrays[0], TOY_ID, &arrays[2], ERR));
  CHECK_NE(arrowdev_stream_create(layout, arrays, 3, &stream, ERR), ARROWDEV_OK);
  CHECK_OK(arrowdev_stream_create(layout, arrays, 2, &stream, ERR));
  for (int i = 0; i < 3; i++) CHECK_OK(arrowdev_array_close(arrays[i], ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));

  take_batches(stream, 0, 1);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_EQ(toy_live_batches, 0);
}

TEST(a_producers_error_comes_after_its_batches_and_is_never_taken_for_the_end) {
  struct toy_source source = {.batches = 2, .final_code = EIO};
  arrowdev_stream stream = toy_stream(&source);
  take_batches(stream, 0, 2);
  expect_status(stream, ARROWDEV_IO);
  CHECK_MESSAGE(TOY_MESSAGE);

  struct ArrowDeviceArrayStream exported;
  struct ArrowDeviceArray batch;
  CHECK_OK(arrowdev_stream_export(stream, NULL, PATIENCE, &exported, ERR));
  CHECK_EQ(exported.get_next(&exported, &batch), EIO);
  CHECK(batch.array.release == NULL);
  CHECK_CONTAINS(exported.get_last_error(&exported), TOY_MESSAGE);
  exported.release(&exported);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

TEST(a_failed_get_schema_is_reported_with_the_producers_message) {
  struct toy_source source = {.batches = 1, .schema_code = EIO};
  struct ArrowDeviceArrayStream foreign;
  arrowdev_stream stream;
  toy_device_stream(&source, &foreign);
  if (arrowdev_stream_import(&foreign, &stream, ERR) == ARROWDEV_OK) {
    expect_status(stream, ARROWDEV_IO);
    CHECK_OK(arrowdev_stream_close(stream, NULL));
  } else {
    foreign.release(&foreign);
  }
  CHECK_MESSAGE(TOY_MESSAGE);
  CHECK_EQ(source.releases, 1);
  CHECK_EQ(toy_live_batches, 0);
}

TEST(a_released_stream_or_one_that_lacks_a_callback_stays_with_the_caller) {
  struct toy_source source = {.batches = 1};
  struct ArrowDeviceArrayStream foreign;
  arrowdev_stream stream;
  toy_device_stream(&source, &foreign);
  foreign.get_next = NULL;
  CHECK_NE(arrowdev_stream_import(&foreign, &stream, ERR), ARROWDEV_OK);
  foreign.release(&foreign);
  CHECK_NE(arrowdev_stream_import(&foreign, &stream, ERR), ARROWDEV_OK);
  CHECK_MESSAGE("released");
  CHECK_EQ(source.releases, 1);
}

static void shorten_second(struct ArrowDeviceArray* batch, int n) {
  if (n == 1) batch->array.children[TOY_NAME]->length = 1;
}

static void relabel_second(struct ArrowDeviceArray* batch, int n) {
  if (n == 1) batch->device_type = ARROW_DEVICE_HEXAGON;
}

TEST(a_batch_that_does_not_fit_its_stream_is_released_and_reported) {
  struct toy_source sources[] = {{.batches = 3, .tamper = shorten_second}, {.batches = 3, .tamper = relabel_second}};
  for (int i = 0; i < COUNT_OF(sources); i++) {
    arrowdev_stream stream = toy_stream(&sources[i]);
    take_batches(stream, 0, 1);
    expect_status(stream, ARROWDEV_INVALID_DATA);
    CHECK_OK(arrowdev_stream_close(stream, ERR));
    CHECK_EQ(toy_live_batches, 0);
  }
}

// The Go heap is among the anonymous writable mappings, and most of it is not allocated.
static int list_heap_addresses(uintptr_t* addresses, int limit) {
  FILE* maps = fopen("/proc/self/maps", "r");
  CHECK(maps != NULL);
  char line[512];
  int n = 0;
  while (n < limit && fgets(line, sizeof line, maps)) {
    uintptr_t start, end;
    CHECK_EQ(sscanf(line, "%" SCNxPTR "-%" SCNxPTR, &start, &end), 2);
    if (strstr(line, "rw-p") && !strchr(line, '/')) addresses[n++] = end - (end - start) / 4 + 8;
  }
  fclose(maps);
  return n;
}

static void fill(void* out, size_t size, uintptr_t word) {
  for (size_t at = 0; at < size; at += sizeof word) memcpy((char*)out + at, &word, sizeof word);
}

WORKER(read_into_dirty_structs) {
  uintptr_t dirt[256] = {(uintptr_t)0xA5A5A5A5A5A5A5A5u};
  int kinds = 1 + list_heap_addresses(dirt + 1, 255);
  for (int round = 0; round < 2000; round++) {
    struct toy_source source = {.batches = 1};
    arrowdev_stream stream = toy_stream(&source);
    struct {
      struct ArrowDeviceArrayStream stream;
      struct ArrowSchema schema;
      struct ArrowDeviceArray batch, end;
    } out;
    fill(&out, sizeof out, dirt[round % kinds]);
    CHECK_OK(arrowdev_stream_export(stream, NULL, PATIENCE, &out.stream, ERR));
    CHECK_EQ(out.stream.get_schema(&out.stream, &out.schema), 0);
    CHECK_EQ(out.stream.get_next(&out.stream, &out.batch), 0);
    CHECK_EQ(out.stream.get_next(&out.stream, &out.end), 0);
    CHECK(out.end.array.release == NULL);
    toy_expect(&out.batch.array, 0);
    out.batch.array.release(&out.batch.array);
    out.schema.release(&out.schema);
    out.stream.release(&out.stream);
    CHECK_OK(arrowdev_stream_close(stream, ERR));
  }
  check_nothing_is_live();
}

TEST(outputs_may_hold_garbage_or_heap_addresses_while_the_collector_runs) {
  setenv("GOGC", "1", 1);
  CHECK_EQ(wait_child(spawn_worker("read_into_dirty_structs", NULL), 4 * PATIENCE), 0);
}

// ---- To a device ----

static arrowdev_stream stream_to_device(struct toy_source* source, int32_t prefetch) {
  arrowdev_stream stream = toy_stream(source), moved;
  arrowdev_transfer_options options = test_device_options();
  CHECK_OK(arrowdev_stream_transfer(stream, &options, prefetch, &moved, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  return moved;
}

DEVICE_TEST(a_transfer_stream_runs_ahead_by_its_prefetch_and_no_further) {
  for (int prefetch = 0; prefetch < 4; prefetch++) {
    struct toy_source source = {.batches = 8};
    arrowdev_stream stream = stream_to_device(&source, prefetch);
    for (int n = 0; n < 4; n++) {
      take_batches(stream, n, n + 1);
      CHECK_LE(source.pulled, n + 1 + prefetch);
      if (test_device()->device_type != ARROW_DEVICE_CPU) CHECK_EQ(source.pulled, n + 1 + prefetch);
    }
    CHECK_OK(arrowdev_stream_close(stream, ERR));
    check_nothing_is_live();
    CHECK_EQ(source.releases, 1);
    CHECK_EQ(toy_live_batches, 0);
  }
}

DEVICE_TEST(an_error_met_while_prefetching_waits_its_turn) {
  struct toy_source source = {.batches = 2, .final_code = EIO};
  arrowdev_stream stream = stream_to_device(&source, 4);
  take_batches(stream, 0, 2);
  expect_status(stream, ARROWDEV_IO);
  CHECK_MESSAGE(TOY_MESSAGE);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

DEVICE_TEST(a_device_stream_goes_out_and_comes_back_with_no_copy) {
  struct toy_source source = {.batches = 3};
  arrowdev_stream stream = stream_to_device(&source, 1), back;
  struct ArrowDeviceArrayStream exported;
  CHECK_OK(arrowdev_stream_export(stream, NULL, PATIENCE, &exported, ERR));
  CHECK_OK(arrowdev_stream_close(stream, ERR));
  CHECK_EQ(exported.device_type, test_device()->device_type);
  CHECK_OK(arrowdev_stream_import(&exported, &back, ERR));
  take_batches(back, 0, 3);
  expect_status(back, ARROWDEV_END);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE), 0);
  CHECK_OK(arrowdev_stream_close(back, ERR));
}

DEVICE_TEST(a_finished_stream_carries_no_events) {
  struct toy_source source = {.batches = 1};
  arrowdev_stream stream = stream_to_device(&source, 1);
  arrowdev_options finished = {sizeof finished, ARROWDEV_FINISHED, 0};
  struct ArrowDeviceArrayStream exported;
  struct ArrowDeviceArray batch;
  CHECK_OK(arrowdev_stream_export(stream, &finished, PATIENCE, &exported, ERR));
  CHECK_EQ(exported.get_next(&exported, &batch), 0);
  CHECK_EQ(batch.device_id, test_device()->device_id);
  CHECK(batch.sync_event == NULL);
  batch.array.release(&batch.array);
  exported.release(&exported);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}

TEST_ON(a_plain_stream_of_device_data_needs_leave_to_copy, "fake-cuda") {
  struct toy_source source = {.batches = 2};
  arrowdev_stream stream = stream_to_device(&source, 0);
  struct ArrowArrayStream plain;
  struct ArrowArray batch;
  if (arrowdev_stream_export_cpu(stream, NULL, PATIENCE, &plain, ERR) == ARROWDEV_OK) {
    CHECK_NE(plain.get_next(&plain, &batch), 0);
    plain.release(&plain);
  }
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST), 0);

  arrowdev_options copy = {sizeof copy, ARROWDEV_ALLOW_COPY, 0};
  CHECK_OK(arrowdev_stream_export_cpu(stream, &copy, PATIENCE, &plain, ERR));
  CHECK_EQ(plain.get_next(&plain, &batch), 0);
  toy_expect(&batch, 0);  // The refusal lost nothing.
  batch.release(&batch);
  plain.release(&plain);
  CHECK_OK(arrowdev_stream_close(stream, ERR));
}
