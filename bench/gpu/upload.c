// Arena to device: a batch that is waiting in an arena, against the same bytes waiting in one
// pinned buffer. The watch runs until they are on the device or, for the receiver that reads,
// until a kernel has read each column.
#include <stdlib.h>

#include "gpu.h"

// A column's size is no multiple of any alignment, as in most real batches.
enum { COLUMNS = MAX_SUMS, ROWS = (32 << 20) / COLUMNS / 4, SIZE = COLUMNS * ROWS * 4 };

struct upload {
  uint32_t *payload, sums[COLUMNS];
  arrowdev_array batch;
  arrowdev_writer writer;
  arrowdev_reader reader;
  uint32_t *pinned, *on_device;
};

// A column's first word has weight 1 in its checksum.
static void stamp_columns(struct upload* upload, uint32_t stamp) {
  for (int i = 0; i < COLUMNS; i++) {
    upload->payload[i * ROWS] += stamp;
    upload->sums[i] += stamp;
  }
}

// Both receivers check every byte, but one of them does so off the watch.
static void read_columns(struct upload* upload, struct item* item, const arrowdev_array* batch) {
  struct bench* bench = item->bench;
  if (!item->reads) watch_stop(item);
  for (int i = 0; i < COLUMNS; i++) {
    const uint32_t* column = batch != NULL ? column_address(*batch, i) : upload->on_device + i * ROWS;
    launch_checksum(bench, i, column, ROWS);
  }
  bench->runtime->finish(bench->consumer);
  if (item->reads) watch_stop(item);
  expect_sums(bench, upload->sums, COLUMNS);
}

static void through_arrowdev(void* state, struct item* item) {
  struct upload* upload = state;
  struct bench* bench = item->bench;
  stamp_columns(upload, item->stamp);
  CALL(arrowdev_writer_send_array, upload->writer, upload->batch, TIMEOUT_NS);
  arrowdev_transfer_options target = {.struct_size = sizeof target,
                                      .flags = ARROWDEV_HAS_DEVICE_ID,
                                      .device_type = bench->device.device_type,
                                      .device_id = bench->device.device_id};
  arrowdev_options on_stream = {sizeof on_stream, ARROWDEV_HAS_STREAM, bench->consumer};
  arrowdev_array received, uploaded;

  watch_start(item);
  CALL(arrowdev_reader_receive_array, upload->reader, -1, NULL, TIMEOUT_NS, &received, NULL);
  CALL(arrowdev_array_transfer, received, &target, TIMEOUT_NS, &uploaded);
  CALL(arrowdev_array_close, received);
  CALL(arrowdev_array_wait, uploaded, item->reads ? &on_stream : NULL, TIMEOUT_NS);
  read_columns(upload, item, &uploaded);
  watch_start(item);
  CALL(arrowdev_array_close_after, uploaded, 0, 0, bench->consumer);
  watch_stop(item);
}

static void by_one_copy(void* state, struct item* item) {
  struct upload* upload = state;
  stamp_columns(upload, item->stamp);
  memcpy(upload->pinned, upload->payload, SIZE);

  watch_start(item);
  counted_copy(item, item->bench->consumer, TO_DEVICE, upload->on_device, upload->pinned, SIZE);
  if (!item->reads) counted_finish(item, item->bench->consumer);
  read_columns(upload, item, NULL);
}

static arrowdev_array wrap_payload(uint32_t* payload) {
  arrowdev_node nodes[1 + COLUMNS] = {{.length = ROWS, .n_buffers = 1}};
  arrowdev_buffer buffers[1 + 2 * COLUMNS] = {{0}};
  for (int i = 0; i < COLUMNS; i++) {
    nodes[1 + i] = (arrowdev_node){.length = ROWS, .n_buffers = 2};
    buffers[2 + 2 * i] = (arrowdev_buffer){.address = payload + i * ROWS, .size = ROWS * 4};
  }
  arrowdev_layout layout = batch_layout(COLUMNS);
  arrowdev_array batch;
  CALL(arrowdev_array_wrap, layout, nodes, 1 + COLUMNS, buffers, 1 + 2 * COLUMNS, NULL, &batch);
  CALL(arrowdev_layout_close, layout);
  return batch;
}

void measure_upload(struct bench* bench) {
  const struct runtime* runtime = bench->runtime;
  struct upload upload = {.payload = random_words(COLUMNS * ROWS),
                          .pinned = runtime->allocate_host(SIZE),
                          .on_device = runtime->allocate(SIZE)};
  for (int i = 0; i < COLUMNS; i++) upload.sums[i] = checksum(upload.payload + i * ROWS, ROWS);
  upload.batch = wrap_payload(upload.payload);
  arrowdev_arena_options shape = {.struct_size = sizeof shape, .capacity = SIZE + (1 << 20)};
  arrowdev_arena arena;
  CALL(arrowdev_arena_create, &shape, &arena);
  CALL(arrowdev_writer_open, arena, 0, &upload.writer, NULL);
  CALL(arrowdev_reader_open, arena, NULL, &upload.reader);

  const struct transport transports[] = {
      {"arrowdev", through_arrowdev, {[TO_DEVICE] = 1}},
      {runtime->upload_name, by_one_copy, {[TO_DEVICE] = 1}},
  };
  measure(bench, &(struct work){"GPU: arena to device, 100 columns", SIZE, &upload, transports, 2});

  CALL(arrowdev_reader_close, upload.reader);
  CALL(arrowdev_writer_close, upload.writer);
  CALL(arrowdev_arena_close, arena);
  CALL(arrowdev_array_close, upload.batch);
  runtime->free(upload.on_device);
  runtime->free_host(upload.pinned);
  free(upload.payload);
}
