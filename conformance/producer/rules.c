// The checker: a correct producer has no finding, and a producer broken in one way has just that
// one.
#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>

#include "fakegpu.h"
#include "toy_producer.h"

static arrowdev_finding findings[8];
static int64_t n_findings;
#define FINDINGS findings, COUNT_OF(findings), &n_findings, ERR

static void print_findings(void) {
  for (int i = 0; i < n_findings && i < COUNT_OF(findings); i++) {
    fprintf(stderr, "%s %s [%s] %s\n", arrowdev_level_name(findings[i].level), arrowdev_rule_name(findings[i].rule),
            findings[i].field, findings[i].message);
  }
}

static void expect_only(int32_t level, int32_t rule, const char* field) {
  print_findings();
  CHECK_EQ(n_findings, 1);
  CHECK_STREQ(arrowdev_rule_name(findings[0].rule), arrowdev_rule_name(rule));
  CHECK_EQ(findings[0].level, level);
  CHECK_STREQ(findings[0].field, field);
  CHECK(findings[0].message[0] != '\0');
}

static void expect_none(void) {
  print_findings();
  CHECK_EQ(n_findings, 0);
}

// ---- Arrays ----

static struct ArrowSchema schema;
static struct ArrowDeviceArray batch;
static struct ArrowArray *id, *name;
static void (*toy_release)(struct ArrowArray*);

static void produce(void) {
  toy_schema(&schema);
  toy_batch(0, &batch);
  id = batch.array.children[TOY_ID];
  name = batch.array.children[TOY_NAME];
  toy_release = batch.array.release;
}

static void check(void) {
  CHECK_OK(arrowdev_producer_check_array(&schema, &batch, PATIENCE, FINDINGS));
  CHECK(schema.release == NULL && batch.array.release == NULL);
  CHECK_EQ(toy_live_batches, 0);
}

#define BROKEN(test, level, rule, field, ...)                         \
  TEST(test) {                                                        \
    produce();                                                        \
    __VA_ARGS__;                                                      \
    check();                                                          \
    expect_only(ARROWDEV_LEVEL_##level, ARROWDEV_RULE_##rule, field); \
  }

static void* unreadable_page(void) { return mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static void release_and_stay_live(struct ArrowArray* array) {
  toy_release(array);
  array->release = release_and_stay_live;
}

static void release_the_first_place(struct ArrowArray* array) {
  toy_release(array);
  batch.array.release = NULL;
}

static void (*column_release)(struct ArrowArray*);

static void release_children_directly(struct ArrowArray* array) {
  column_release(array->children[TOY_ID]);
  toy_release(array);
}

static void release_column_and_stay_live(struct ArrowArray* array) {
  column_release(array);
  array->release = release_column_and_stay_live;
}

static void release_schema_and_stay_live(struct ArrowSchema* self) {
  for (int c = 0; c < self->n_children; c++) self->children[c]->release(self->children[c]);
  free(self->private_data);
}

BROKEN(a_bad_format, MUST, SCHEMA, "name", schema.children[TOY_NAME]->format = "?")
BROKEN(a_released_array, MUST, LIVE, "", batch.array.release(&batch.array))
BROKEN(a_released_schema, MUST, LIVE, "", schema.release(&schema))
BROKEN(a_released_child, MUST, LIVE, "name", name->release(name))
BROKEN(a_wild_child, MUST, LIVE, "id", batch.array.children[TOY_ID] = unreadable_page())
BROKEN(a_missing_child, MUST, CHILDREN, "<root>", batch.array.n_children = 1)
BROKEN(a_stray_dictionary, MUST, CHILDREN, "id", id->dictionary = name)
BROKEN(a_wild_list_of_buffers, MUST, BUFFER_COUNT, "id", id->buffers = unreadable_page())
BROKEN(a_spare_buffer_that_import_forgives, MUST, BUFFER_COUNT, "name", schema.children[TOY_NAME]->format = "n",
       name->n_buffers = 1, name->null_count = TOY_ROWS)
BROKEN(a_short_child, MUST, LENGTH, "name", name->length--)
BROKEN(an_uncounted_field_with_no_bitmap, MUST, NULL_BUFFER, "name", name->null_count = -1)
BROKEN(no_rows_and_no_offset, MUST, NULL_BUFFER, "name", batch.array.length = name->length = 0, name->buffers[1] = NULL)
BROKEN(a_wrong_null_count, MUST, NULL_COUNT, "id", id->null_count = 0)
BROKEN(falling_offsets, MUST, CONTENTS, "name", ((int32_t*)name->buffers[1])[2] = 0)
BROKEN(text_that_is_not_utf8, MUST, CONTENTS, "name", ((uint8_t*)name->buffers[2])[4] = 0xFF)
BROKEN(a_misaligned_buffer, SHOULD, ALIGNMENT, "id", id->buffers[1] = (const char*)id->buffers[1] + 1)
BROKEN(garbage_in_reserved, MUST, RESERVED, "", batch.reserved[2] = 1)
BROKEN(an_unknown_device_type, MUST, DEVICE_TYPE, "", batch.device_type = 5)
BROKEN(cpu_number_zero, SHOULD, DEVICE_ID, "", batch.device_id = 0)
BROKEN(an_event_on_the_cpu, MUST, EVENT, "", batch.sync_event = &schema)
BROKEN(values_that_the_host_cannot_read, MUST, ADDRESS, "id", id->buffers[1] = unreadable_page())
BROKEN(text_that_the_host_cannot_read, MUST, ADDRESS, "name", name->buffers[2] = unreadable_page())
BROKEN(a_device_that_we_cannot_reach, UNCHECKED, ADDRESS, "", batch.device_type = ARROW_DEVICE_HEXAGON)
BROKEN(an_array_that_stays_live, MUST, RELEASE, "", batch.array.release = release_and_stay_live)
BROKEN(a_schema_that_stays_live, MUST, RELEASE, "", schema.release = release_schema_and_stay_live)
BROKEN(a_child_that_stays_live, MUST, RELEASE, "id", column_release = id->release,
       id->release = release_column_and_stay_live)
BROKEN(a_parent_that_ignores_its_childs_release, MUST, RELEASE_CHILDREN, "id", column_release = id->release,
       batch.array.release = release_children_directly)
BROKEN(a_release_that_remembers_its_struct, MUST, MOVE, "", batch.array.release = release_the_first_place)
BROKEN(buffers_kept_inside_the_struct, MUST, MOVE, "", batch.array.buffers = (const void**)&batch.reserved)

TEST(a_correct_producer_has_no_findings) {
  produce();
  check();
  expect_none();

  produce();
  CHECK_OK(arrowdev_producer_check_array_cpu(&schema, &batch.array, FINDINGS));
  expect_none();
  CHECK_EQ(toy_live_batches, 0);
}

TEST(findings_beyond_the_list_are_counted) {
  produce();
  batch.reserved[0] = batch.device_id = 7;
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_producer_check_array(&schema, &batch, PATIENCE, NULL, 1, &n_findings, ERR));
  findings[1].rule = -7;
  CHECK_OK(arrowdev_producer_check_array(&schema, &batch, PATIENCE, findings, 1, &n_findings, ERR));
  CHECK_EQ(n_findings, 2);
  CHECK_EQ(findings[0].batch, -1);
  CHECK_EQ(findings[1].rule, -7);
}

// ---- On a device ----

static void export_from_device(int32_t device_type) {
  arrowdev_array host = toy_array(0), moved;
  arrowdev_transfer_options options = test_device_options();
  options.device_type = device_type;
  CHECK_OK(arrowdev_array_transfer(host, &options, PATIENCE, &moved, ERR));
  memset(&batch, 0xA5, sizeof batch);
  CHECK_OK(arrowdev_array_export(moved, NULL, PATIENCE, &schema, &batch, ERR));
  CHECK_OK(arrowdev_array_close(host, ERR));
  CHECK_OK(arrowdev_array_close(moved, ERR));
}

static void check_exported(int64_t timeout_ns) {
  CHECK_OK(arrowdev_producer_check_array(&schema, &batch, timeout_ns, FINDINGS));
}

static void expect_nothing_broken(void) {
  print_findings();
  CHECK_LE(n_findings, 1);
  if (n_findings == 1) {
    CHECK(!(test_device()->capabilities & ARROWDEV_CAN_LOCATE));
    expect_only(ARROWDEV_LEVEL_UNCHECKED, ARROWDEV_RULE_ADDRESS, "");
  }
}

DEVICE_TEST(our_own_arrays_keep_every_rule) {
  const int32_t types[] = {test_device()->device_type, test_device()->pinned_type, test_device()->managed_type};
  for (int i = 0; i < COUNT_OF(types); i++) {
    if (types[i] == 0) continue;
    export_from_device(types[i]);
    check_exported(PATIENCE);
    expect_nothing_broken();
  }
}

TEST_ON(memory_that_is_not_on_the_stated_device_is_found, "fake-cuda fake-rocm") {
  int32_t type = test_device()->device_type;
  produce();
  batch.device_type = type;
  batch.device_id = 0;
  check();
  CHECK_EQ(n_findings, 2);
  CHECK(findings[0].rule == ARROWDEV_RULE_ADDRESS && findings[1].rule == ARROWDEV_RULE_ADDRESS);

  const struct {
    int32_t type;
    int64_t id;
  } labels[] = {{type, 1}, {ARROW_DEVICE_CPU, -1}};
  for (int i = 0; i < COUNT_OF(labels); i++) {
    export_from_device(type);
    CHECK_OK(arrowdev_event_wait(&batch, PATIENCE, ERR));
    batch.device_type = labels[i].type;
    batch.device_id = labels[i].id;
    batch.sync_event = NULL;
    check_exported(PATIENCE);
    print_findings();
    CHECK_EQ(n_findings, 2);
    CHECK(findings[0].rule == ARROWDEV_RULE_ADDRESS && findings[0].level == ARROWDEV_LEVEL_MUST);
  }
}

TEST_ON(an_event_that_is_empty_or_late_is_found, "fake-cuda fake-rocm") {
  static void* no_event;
  export_from_device(test_device()->device_type);
  batch.sync_event = &no_event;
  check_exported(PATIENCE);
  expect_only(ARROWDEV_LEVEL_MUST, ARROWDEV_RULE_EVENT, "");

  const struct fakegpu* fake = dlsym(dlopen(test_fake_driver(), RTLD_NOW), "fakegpu_controls");
  fake->stall_device(0, 1);
  export_from_device(test_device()->device_type);
  check_exported(10 * MILLISECOND);
  expect_only(ARROWDEV_LEVEL_UNCHECKED, ARROWDEV_RULE_EVENT, "");

  // With no event to wait on, it is the read that stalls, and the array must outlive it.
  export_from_device(test_device()->device_type);
  batch.sync_event = NULL;
  check_exported(10 * MILLISECOND);
  CHECK_EQ(n_findings, 2);
  CHECK(findings[1].rule == ARROWDEV_RULE_RELEASE && findings[1].level == ARROWDEV_LEVEL_UNCHECKED);
  fake->stall_device(0, 0);
}

// ---- Streams ----

static struct toy_source source;
static struct ArrowDeviceArrayStream stream;

static void check_stream(int64_t timeout_ns) {
  CHECK_OK(arrowdev_producer_check_stream(&stream, timeout_ns, FINDINGS));
  CHECK(stream.release == NULL);
  CHECK_EQ(source.releases, 1);
  CHECK_EQ(toy_live_batches, 0);
}

#define BROKEN_STREAM(test, level, rule, ...)                      \
  TEST(test) {                                                     \
    source.batches = 3;                                            \
    toy_device_stream(&source, &stream);                           \
    __VA_ARGS__;                                                   \
    check_stream(PATIENCE);                                        \
    expect_only(ARROWDEV_LEVEL_##level, ARROWDEV_RULE_##rule, ""); \
  }

static int end_silently(struct ArrowDeviceArrayStream* self, struct ArrowDeviceArray* out) {
  (void)self, (void)out;
  return 0;
}

static int leave_reserved_alone(struct ArrowDeviceArrayStream* self, struct ArrowDeviceArray* out) {
  (void)self;
  struct ArrowDeviceArray next = {0};
  if (source.pulled++ < source.batches) toy_batch(0, &next);
  memcpy(out, &next, offsetof(struct ArrowDeviceArray, reserved));
  return 0;
}

static void release_stream_and_stay_live(struct ArrowDeviceArrayStream* self) {
  (void)self;
  source.releases++;
}

BROKEN_STREAM(a_released_stream, MUST, LIVE, stream.release(&stream))
BROKEN_STREAM(a_missing_callback, MUST, STREAM_CALLBACKS, stream.get_last_error = NULL)
BROKEN_STREAM(an_end_that_writes_nothing, MUST, STREAM_END, stream.get_next = end_silently)
BROKEN_STREAM(reserved_left_as_the_consumer_had_it, MUST, RESERVED, stream.get_next = leave_reserved_alone)
BROKEN_STREAM(arrays_of_another_device, MUST, DEVICE_TYPE, stream.device_type = ARROW_DEVICE_CUDA)
BROKEN_STREAM(a_stream_that_stays_live, MUST, RELEASE, stream.release = release_stream_and_stay_live)
BROKEN_STREAM(a_stream_that_fails_properly, UNCHECKED, STREAM_END, source.final_code = EIO)

TEST(an_error_code_that_is_no_errno) {
  source.schema_code = -1;
  toy_device_stream(&source, &stream);
  check_stream(PATIENCE);
  CHECK_EQ(n_findings, 2);
  CHECK(findings[0].rule == ARROWDEV_RULE_STREAM_ERROR && findings[0].level == ARROWDEV_LEVEL_MUST);
  CHECK_CONTAINS(findings[1].message, TOY_MESSAGE);
}

TEST(an_endless_stream_is_checked_until_the_time_is_up) {
  source.batches = -1;
  toy_device_stream(&source, &stream);
  check_stream(20 * MILLISECOND);
  expect_only(ARROWDEV_LEVEL_UNCHECKED, ARROWDEV_RULE_STREAM_END, "");
}

static void miscount_after_the_first(struct ArrowDeviceArray* array, int n) {
  if (n > 0) array->array.children[TOY_ID]->null_count = 2;
}

TEST(a_fault_in_many_batches_is_reported_once_at_the_first) {
  struct ArrowArrayStream plain;
  source = (struct toy_source){.batches = 4, .tamper = miscount_after_the_first};
  toy_plain_stream(&source, &plain);
  CHECK_OK(arrowdev_producer_check_stream_cpu(&plain, PATIENCE, FINDINGS));
  expect_only(ARROWDEV_LEVEL_MUST, ARROWDEV_RULE_NULL_COUNT, "id");
  CHECK_EQ(findings[0].batch, 1);
  CHECK_EQ(source.releases, 1);
}
