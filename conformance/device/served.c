// A producer supplies the copy to the CPU for a device that no backend serves.
#include <errno.h>

#include "journeys.h"

// The device's addresses are the host's with this bit set, so the host faults on them.
#define FAR ((uintptr_t)1 << 62)
enum { ID = 3 };

struct far_device {
  int read_error, poll_result;
  int64_t bytes_read;
  pthread_t caller;
  struct ArrowArray array;
};

static int32_t far_read(void* context, void* to, const void* from, int64_t size) {
  struct far_device* device = context;
  CHECK(((uintptr_t)from & FAR) && pthread_equal(device->caller, pthread_self()));
  memcpy(to, (const void*)((uintptr_t)from ^ FAR), (size_t)size);
  device->bytes_read += size;
  return device->read_error;
}

static int32_t far_poll(void* context, void* event) {
  CHECK(pthread_equal(((struct far_device*)context)->caller, pthread_self()));
  return *(int*)event;
}

static void flip(const struct field* field, struct ArrowArray* array) {
  for (int64_t i = 0; i < array->n_buffers - format_is_view(field->format); i++) {
    if (array->buffers[i] != NULL) array->buffers[i] = (void*)((uintptr_t)array->buffers[i] ^ FAR);
  }
  for (int64_t i = 0; i < array->n_children; i++) flip(field->children[i], array->children[i]);
  if (array->dictionary != NULL) flip(field->dictionary, array->dictionary);
}

static void release_far(struct ArrowArray* array) { array->release = NULL; }

static arrowdev_array import_far(struct far_device* device) {
  struct ArrowDeviceArray source = {
      .array = device->array, .device_id = ID, .device_type = ARROW_DEVICE_EXT_DEV, .sync_event = &device->poll_result};
  source.array.release = release_far;
  return import_device(every_layout, &source);
}

TEST(its_arrays_fall_back_to_the_cpu_and_go_through_an_arena) {
  struct far_device device = {.poll_result = EAGAIN, .caller = pthread_self()};
  sample_array(every_layout, 50, 1, &device.array);
  char* rows = rows_text(every_layout, &device.array);
  flip(every_layout, &device.array);
  arrowdev_array early = import_far(&device), result;
  arrowdev_adopt_options adopt = {sizeof adopt,     ARROW_DEVICE_EXT_DEV, .device_id = ID,
                                  .read = far_read, .poll = far_poll,     .callback_context = &device};
  arrowdev_device_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_device_adopt(&adopt, &info, ERR));
  CHECK_FAILS(arrowdev_device_adopt(&adopt, &info, ERR), ARROWDEV_BUSY, "already");

  arrowdev_accept_options copying = {sizeof copying, .flags = ARROWDEV_ALLOW_COPY};
  CHECK_FAILS(arrowdev_array_accept(early, &copying, 0, &result, ERR), ARROWDEV_NO_DEVICE, "again");
  arrowdev_array array = import_far(&device);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_accept(array, &copying, MOMENT, &result, ERR));
  CHECK_EQ(device.bytes_read, 0);
  device.poll_result = 0;
  CHECK_OK(arrowdev_array_accept(array, &copying, PATIENCE, &result, ERR));
  CHECK_EQ(describe(result).device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(describe(result).reason, ARROWDEV_REASON_DEVICE_UNSUPPORTED);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST), device.bytes_read);
  check_rows(every_layout, result, rows);
  arrowdev_array sent = travel(PATH_ARENA, every_layout, array), stayed;
  check_rows(every_layout, sent, rows);

  arrowdev_transfer_options upward = target(ARROW_DEVICE_EXT_DEV, ID, 0);
  CHECK_FAILS(arrowdev_array_transfer(sent, &upward, 0, &stayed, ERR), ARROWDEV_UNSUPPORTED, "only read");
  upward.flags |= ARROWDEV_CPU_FALLBACK;
  array_close(transfer(sent, upward));
  device.read_error = EIO;
  CHECK_FAILS(arrowdev_array_accept(array, &copying, PATIENCE, &stayed, ERR), ARROWDEV_DEVICE_ERROR,
              "input/output error");

  array_close(array);
  CHECK_OK(arrowdev_device_disown(ARROW_DEVICE_EXT_DEV, ID, PATIENCE, ERR));
  check_rows(every_layout, result, rows);
  array_close(early);
  array_close(result);
  array_close(sent);
  flip(every_layout, &device.array);
  device.array.release(&device.array);
  free(rows);
}
