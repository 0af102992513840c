#include "journeys.h"

arrowdev_layout layout_of(const struct field* field) {
  struct ArrowSchema schema;
  sample_schema(field, &schema);
  arrowdev_layout layout;
  CHECK_OK(arrowdev_layout_create(&schema, &layout, ERR));
  schema.release(&schema);
  return layout;
}

arrowdev_array import_host(const struct field* field, struct ArrowArray* source) {
  arrowdev_layout layout = layout_of(field);
  arrowdev_array array;
  CHECK_OK(arrowdev_array_import_cpu(layout, source, NULL, &array, ERR));
  CHECK(source->release == NULL);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return array;
}

arrowdev_array import_device(const struct field* field, struct ArrowDeviceArray* source) {
  arrowdev_layout layout = layout_of(field);
  arrowdev_array array;
  CHECK_OK(arrowdev_array_import(layout, source, NULL, &array, ERR));
  CHECK(source->array.release == NULL);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return array;
}

struct batch host_batch(const struct field* field, int64_t rows, unsigned seed) {
  struct ArrowArray source;
  sample_array(field, rows, seed, &source);
  char* text = rows_text(field, &source);
  return (struct batch){field, import_host(field, &source), text};
}

struct batch device_batch(const struct field* field, int64_t rows, unsigned seed) {
  struct batch batch = host_batch(field, rows, seed);
  arrowdev_array on_host = batch.array;
  batch.array = to_device(on_host);
  array_close(on_host);
  return batch;
}

void batch_close(struct batch batch) {
  array_close(batch.array);
  free(batch.rows);
}

void array_close(arrowdev_array array) { CHECK_OK(arrowdev_array_close(array, ERR)); }

arrowdev_array_info describe(arrowdev_array array) {
  arrowdev_array_info info;
  ARROWDEV_INIT(&info);
  CHECK_OK(arrowdev_array_describe(array, &info, ERR));
  return info;
}

void* buffer_address(arrowdev_array array, int64_t index, int64_t buffer) {
  arrowdev_node node;
  arrowdev_buffer buffers[3];
  CHECK_OK(arrowdev_array_node(array, index, &node, buffers, 3, ERR));
  CHECK(buffer < node.n_buffers);
  return buffers[buffer].address;
}

struct ArrowDeviceArray export_array(arrowdev_array array, uint32_t flags) {
  struct ArrowDeviceArray exported;
  memset(&exported, 0xA5, sizeof exported);
  CHECK_OK(arrowdev_array_export(array, OPTIONS(.flags = flags), PATIENCE, NULL, &exported, ERR));
  CHECK((exported.reserved[0] | exported.reserved[1] | exported.reserved[2]) == 0);
  return exported;
}

static void release_disguised(struct ArrowArray* array) {
  struct ArrowArray* inner = array->private_data;
  inner->release(inner);
  free(inner);
  array->release = NULL;
}

void disguise(struct ArrowArray* array) {
  struct ArrowArray* inner = malloc(sizeof *inner);
  CHECK(inner != NULL);
  *inner = *array;
  array->release = release_disguised;
  array->private_data = inner;
}

arrowdev_transfer_options target(int32_t device_type, int64_t device_id, uint32_t flags) {
  return (arrowdev_transfer_options){.struct_size = sizeof(arrowdev_transfer_options),
                                     .flags = flags | ARROWDEV_HAS_DEVICE_ID,
                                     .device_type = device_type,
                                     .device_id = device_id};
}

arrowdev_array transfer(arrowdev_array array, arrowdev_transfer_options options) {
  arrowdev_array result;
  CHECK_OK(arrowdev_array_transfer(array, &options, PATIENCE, &result, ERR));
  return result;
}

static arrowdev_array to_memory(arrowdev_array array, int32_t device_type) {
  arrowdev_array result = transfer(array, target(device_type, test_device()->device_id, ARROWDEV_ALWAYS_COPY));
  CHECK_EQ(describe(result).device_type, device_type);
  return result;
}

arrowdev_array to_device(arrowdev_array array) { return to_memory(array, test_device()->device_type); }

static void check_text(const char* what, char* got, const char* want) {
  size_t at = 0;
  while (got[at] != 0 && got[at] == want[at]) at++;
  if (got[at] != want[at]) {
    size_t from = at > 80 ? at - 80 : 0;
    FAIL("the %s differ at character %zu:\n   got %.160s\n  want %.160s", what, at, got + from, want + from);
  }
  free(got);
}

void check_host_rows(const struct field* field, const struct ArrowArray* array, const char* rows) {
  check_text("rows", rows_text(field, array), rows);
}

void check_rows(const struct field* field, arrowdev_array array, const char* rows) {
  struct ArrowSchema schema, original;
  struct ArrowArray exported;
  memset(&schema, 0xA5, sizeof schema);
  memset(&exported, 0xA5, sizeof exported);
  CHECK_OK(
      arrowdev_array_export_cpu(array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, &schema, &exported, NULL, ERR));
  check_host_rows(field, &exported, rows);
  const char* fault = export_fault(field, &exported);
  if (fault != NULL) FAIL("in our export of '%s', %s", field->name, fault);
  sample_schema(field, &original);
  char* want = schema_text(&original);
  check_text("schemas", schema_text(&schema), want);
  free(want);
  original.release(&original);
  schema.release(&schema);
  exported.release(&exported);
  CHECK(schema.release == NULL && exported.release == NULL);
}

struct channel channel_open(int64_t capacity) {
  struct channel channel;
  arrowdev_arena_options options = {.struct_size = sizeof options, .capacity = capacity};
  CHECK_OK(arrowdev_arena_create(&options, &channel.arena, ERR));
  CHECK_OK(arrowdev_writer_open(channel.arena, 0, &channel.writer, NULL, ERR));
  CHECK_OK(arrowdev_reader_open(channel.arena, NULL, &channel.reader, ERR));
  return channel;
}

arrowdev_array channel_pass(struct channel channel, arrowdev_array array) {
  arrowdev_array received;
  CHECK_OK(arrowdev_writer_send_array(channel.writer, array, PATIENCE, ERR));
  CHECK_OK(arrowdev_reader_receive_array(channel.reader, -1, NULL, PATIENCE, &received, NULL, ERR));
  return received;
}

int64_t channel_held_units(struct channel channel) {
  arrowdev_lane_info lane;
  ARROWDEV_INIT(&lane);
  CHECK_OK(arrowdev_arena_describe_lane(channel.arena, 0, &lane, ERR));
  return lane.held_units;
}

void channel_close(struct channel channel) {
  CHECK_OK(arrowdev_writer_close(channel.writer, ERR));
  CHECK_OK(arrowdev_reader_close(channel.reader, ERR));
  CHECK_OK(arrowdev_arena_close(channel.arena, ERR));
}

static arrowdev_array through_arena(arrowdev_array array) {
  struct channel channel = channel_open(1 << 19);
  arrowdev_array received = channel_pass(channel, array);
  channel_close(channel);
  return received;
}

static arrowdev_array then_to_device(arrowdev_array midway) {
  arrowdev_array result = to_device(midway);
  array_close(midway);
  return result;
}

static int32_t or_own_type(int32_t type) { return type != 0 ? type : test_device()->device_type; }

arrowdev_array travel(enum path path, const struct field* field, arrowdev_array array) {
  switch (path) {
    case PATH_EXPORT:
    case PATH_OTHER_RUNTIME: {
      struct ArrowDeviceArray exported = export_array(array, 0);
      if (path == PATH_OTHER_RUNTIME) disguise(&exported.array);
      return import_device(field, &exported);
    }
    case PATH_ARENA: return through_arena(array);
    case PATH_ARENA_TO_DEVICE: return then_to_device(through_arena(array));
    case PATH_DEVICE_TO_DEVICE: return then_to_device(to_device(array));
    case PATH_PINNED: return to_memory(array, or_own_type(test_device()->pinned_type));
    case PATH_MANAGED: return to_memory(array, or_own_type(test_device()->managed_type));
    default: return to_device(array);
  }
}

void check_every_path(const struct field* field, struct ArrowArray* source, const char* rows) {
  arrowdev_array array = import_host(field, source);
  for (enum path path = 0; path < PATHS; path++) {
    arrowdev_array arrived = travel(path, field, array);
    check_rows(field, arrived, rows);
    CHECK_OK(arrowdev_array_validate(arrived, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), PATIENCE, ERR));
    array_close(arrived);
  }
  array_close(array);
}

int64_t device_counter(int32_t counter) {
  int64_t value;
  CHECK_OK(arrowdev_counter_read(counter, test_device()->device_type, test_device()->device_id, &value, ERR));
  return value;
}

int64_t bytes_copied(void) {
  return test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST) + test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE) +
         test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST) + test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE);
}

void drain(void) { CHECK_OK(arrowdev_release_drain(PATIENCE, ERR)); }

static void note(void* context, int32_t notice, int32_t reason, int32_t device_type, int64_t device_id,
                 const char* message) {
  struct notices* notices = context;
  CHECK(notice > 0 && notice <= ARROWDEV_NOTICE_UNREAD_UNITS && message[0] != 0);
  notices->count[notice]++;
  notices->last_reason = reason;
  notices->last_device_type = device_type;
  notices->last_device_id = device_id;
}

void notices_start(struct notices* notices) {
  *notices = (struct notices){0};
  CHECK_OK(arrowdev_notice_subscribe(note, notices, ERR));
}

void notices_stop(void) { CHECK_OK(arrowdev_notice_subscribe(NULL, NULL, ERR)); }
