#include <dlfcn.h>

#include "rival.h"

const struct fakegpu* fake(void) {
  if (test_fake_driver() == NULL) return NULL;
  return dlsym(dlopen(test_fake_driver(), RTLD_NOW), "fakegpu_controls");
}

uintptr_t stalled_stream(int context) {
  uintptr_t stream = fake()->stream_create(context);
  fake()->stall_stream(stream, true);
  return stream;
}

void resume(uintptr_t stream) { fake()->stall_stream(stream, false); }

// A node on the device. It shows the sizes of a view's buffers from the host, as Arrow's peers do.
static void place(struct producer* producer, const struct field* field, struct ArrowArray* array) {
  for (int64_t i = 0; i < array->n_buffers - format_is_view(field->format); i++) {
    size_t size = sample_buffer_size(array, i);
    void* placed = size > 0 ? fake()->allocate(producer->context, producer->memory, size) : NULL;
    if (placed != NULL) fake()->kernel_write(producer->stream, placed, array->buffers[i], size);
    array->buffers[i] = placed;
  }
  for (int64_t i = 0; i < array->n_children; i++) place(producer, field->children[i], array->children[i]);
  if (array->dictionary != NULL) place(producer, field->dictionary, array->dictionary);
}

// A reset may have taken the buffers already.
static void free_placed(const struct ArrowArray* array) {
  for (int64_t i = 0; i < array->n_buffers; i++) {
    if (fake()->knows(array->buffers[i])) fake()->deallocate((void*)array->buffers[i]);
  }
  for (int64_t i = 0; i < array->n_children; i++) free_placed(array->children[i]);
  if (array->dictionary != NULL) free_placed(array->dictionary);
}

static void release_produced(struct ArrowArray* array) {
  struct producer* producer = array->private_data;
  producer->released_on = pthread_self();
  array->release = NULL;
  if (producer->releases++ > 0) FAIL("an array was released twice");
  free_placed(&producer->host);
  if (fake()->event_state(producer->event) >= 0) fake()->event_destroy(producer->event);
  producer->host.release(&producer->host);
}

struct ArrowDeviceArray produce(struct producer* producer, const struct field* field, int64_t rows) {
  if (producer->stream == 0) producer->stream = fake()->stream_create(producer->context);
  sample_array(field, rows, 11, &producer->host);
  producer->rows = rows_text(field, &producer->host);
  place(producer, field, &producer->host);
  producer->event = fake()->event_record(producer->stream);
  const int32_t types[] = {[FAKEGPU_DEVICE_MEMORY] = test_device()->device_type,
                           [FAKEGPU_PINNED_MEMORY] = test_device()->pinned_type,
                           [FAKEGPU_MANAGED_MEMORY] = test_device()->managed_type};
  struct ArrowDeviceArray array = {.array = producer->host,
                                   .device_type = types[producer->memory],
                                   .device_id = producer->context == 1,
                                   .sync_event = &producer->event};
  array.array.release = release_produced;
  array.array.private_data = producer;
  return array;
}

arrowdev_array import_produced(struct producer* producer, const struct field* field, int64_t rows) {
  struct ArrowDeviceArray source = produce(producer, field, rows);
  return import_device(field, &source);
}

void producer_finish(struct producer* producer) {
  drain();
  CHECK_EQ(producer->releases, 1);
  free(producer->rows);
}

uintptr_t event_of(const struct ArrowDeviceArray* array) {
  CHECK(array->sync_event != NULL);
  return *(const uintptr_t*)array->sync_event;
}

void check_counts_agree(void) {
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE), fake()->count(FAKEGPU_BYTES_TO_DEVICE));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST), fake()->count(FAKEGPU_BYTES_TO_HOST));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE), fake()->count(FAKEGPU_BYTES_ON_DEVICE));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE), fake()->count(FAKEGPU_COPIES_TO_DEVICE));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST), fake()->count(FAKEGPU_COPIES_TO_HOST));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_DEVICE), fake()->count(FAKEGPU_COPIES_ON_DEVICE));
  CHECK_EQ(fake()->count(FAKEGPU_PAGEABLE_COPIES), 0);
}

void check_driver_holds_nothing(void) {
  check_nothing_is_live();
  for (int id = 0; id < FAKEGPU_DEVICES; id++) {
    int32_t status = arrowdev_device_trim_pool(test_device()->device_type, id, PATIENCE, ERR);
    CHECK(status == ARROWDEV_OK || status == ARROWDEV_DEVICE_LOST);
  }
  CHECK_OK(arrowdev_device_trim_pool(ARROW_DEVICE_CPU, -1, PATIENCE, ERR));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_POOLED_BYTES), 0);
  // Each open device keeps one allocation of one byte, to notice a reset by.
  CHECK_EVENTUALLY(fake()->count(FAKEGPU_LIVE_DEVICE_BYTES) <= FAKEGPU_DEVICES &&
                   fake()->count(FAKEGPU_LIVE_ALLOCATIONS) == fake()->count(FAKEGPU_LIVE_DEVICE_BYTES));
  CHECK_EVENTUALLY(fake()->count(FAKEGPU_LIVE_EVENTS) == 0);
  CHECK_EVENTUALLY(fake()->count(FAKEGPU_LIVE_PINS) == 0);
}
