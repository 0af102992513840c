// A second Metal runtime works on our buffers where they are. It runs on the fake Metal only.
#include "fakemetal.h"
#include "second_runtime.h"

#define DRIVER test_fake_driver()
#define SEND(receiver, selector) SEND_WITH(receiver, selector, 0)
#define SEND_WITH(receiver, selector, ...) API(objc_msgSend)((receiver), API(sel_registerName)(selector), __VA_ARGS__)

static const uintptr_t FIRED = 1;
static arrowdev_device_handles ours;

static void share_device(void) { ours = open_device(test_device()); }

static void check_no_misuse_or_leak(void) {
  drain();
  CHECK_EVENTUALLY(API(fakemetal_live_objects)() == 0);
  CHECK_EQ(API(fakemetal_violations)(), 0);
}

static void commit_event(uintptr_t queue, const char* command, uintptr_t event) {
  uintptr_t pool = API(objc_autoreleasePoolPush)(), commands = SEND(queue, "commandBuffer");
  SEND_WITH(commands, command, event, FIRED);
  SEND(commands, "commit");
  API(objc_autoreleasePoolPop)(pool);
}

static void commit_copy(uintptr_t queue, uintptr_t to, uintptr_t from, int64_t from_offset) {
  uintptr_t pool = API(objc_autoreleasePoolPush)(), commands = SEND(queue, "commandBuffer");
  uintptr_t encoder = SEND(commands, "blitCommandEncoder");
  SEND_WITH(encoder, "copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", from, (uintptr_t)from_offset, to,
            (uintptr_t)0, (uintptr_t)COLUMN_BYTES);
  SEND(encoder, "endEncoding");
  SEND(commands, "commit");
  API(objc_autoreleasePoolPop)(pool);
}

// Keeps the shared queue's later work back until resume is given the event.
static uintptr_t stall(void) {
  uintptr_t gate = SEND(ours.context, "newSharedEvent");
  commit_event(ours.stream, "encodeWaitForEvent:value:", gate);
  return gate;
}

static void resume(uintptr_t gate) {
  SEND_WITH(gate, "setSignaledValue:", FIRED);
  SEND(gate, "release");
}

static uintptr_t wrap(const void* pages, uintptr_t bytes) {
  return SEND_WITH(ours.context, "newBufferWithBytesNoCopy:length:options:deallocator:", pages, bytes, (uintptr_t)0,
                   (uintptr_t)0);
}

TEST_ON(a_default_export_follows_nanoarrows_conventions, "fake-metal") {
  share_device();
  arrowdev_array uploaded = upload_column(test_device(), 0);
  struct ArrowDeviceArray shared;
  CHECK_OK(arrowdev_array_export(uploaded, NULL, PATIENCE, NULL, &shared, ERR));
  CHECK(shared.device_type == ARROW_DEVICE_METAL && shared.sync_event == NULL);
  CHECK((uint64_t)shared.device_id == FAKEMETAL_REGISTRY_ID);
  uintptr_t buffer = wrap(shared.array.buffers[1], COLUMN_BYTES);
  CHECK(buffer != 0);
  CHECK(((const int32_t*)SEND(buffer, "contents"))[COLUMN_ROWS - 1] == COLUMN_ROWS - 1);
  SEND(buffer, "release");
  shared.array.release(&shared.array);
  array_close(uploaded);
  check_no_misuse_or_leak();
}

static void release_result(struct ArrowArray* array) {
  const uintptr_t* objects = array->private_data;
  SEND(objects[0], "release");
  SEND(objects[1], "release");
  array->release = NULL;
}

TEST_ON(shared_events_order_a_hand_over_and_back_with_no_copy, "fake-metal") {
  share_device();
  uintptr_t queue = SEND(ours.context, "newCommandQueue"), gate = stall();
  arrowdev_array uploaded = upload_column(test_device(), ours.stream), imported;
  int64_t copied = bytes_copied();
  struct ArrowDeviceArray input;
  CHECK_OK(arrowdev_array_export(uploaded, NULL, 0, NULL, &input, ERR));
  CHECK(input.sync_event != NULL);

  uintptr_t objects[] = {SEND_WITH(ours.context, "newBufferWithLength:options:", (uintptr_t)COLUMN_BYTES, (uintptr_t)0),
                         SEND(ours.context, "newSharedEvent")};
  arrowdev_buffer values = column_values(uploaded);
  commit_event(queue, "encodeWaitForEvent:value:", (uintptr_t)input.sync_event);
  commit_copy(queue, objects[0], values.allocation, values.offset);
  commit_event(queue, "encodeSignalEvent:value:", objects[1]);

  const void* buffers[] = {NULL, (const void*)SEND(objects[0], "contents")};
  struct ArrowDeviceArray output = {.array = {.length = COLUMN_ROWS,
                                              .n_buffers = 2,
                                              .buffers = buffers,
                                              .release = release_result,
                                              .private_data = objects},
                                    .device_id = input.device_id,
                                    .device_type = ARROW_DEVICE_METAL,
                                    .sync_event = (void*)objects[1]};
  imported = import_device(column_field, &output);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(imported, NULL, MOMENT, ERR));
  resume(gate);
  CHECK_OK(arrowdev_array_wait(imported, NULL, PATIENCE, ERR));
  CHECK(bytes_copied() == copied);
  check_multiples(imported, 1);

  input.array.release(&input.array);
  array_close(uploaded);
  array_close(imported);
  drain();
  check_no_misuse_or_leak();
}

TEST_ON(a_column_in_an_arena_reaches_the_device_where_it_lies, "fake-metal") {
  share_device();
  struct channel channel = channel_open(1 << 20);
  arrowdev_array source = counting_column(), received = channel_pass(channel, source);
  int64_t copied = bytes_copied();
  arrowdev_array shared = transfer(received, test_device_options());
  arrowdev_buffer values = column_values(shared);
  CHECK(values.address == column_values(received).address && bytes_copied() == copied);
  CHECK(SEND(values.allocation, "contents") + (uintptr_t)values.offset == (uintptr_t)values.address);
  check_multiples(shared, 1);

  array_close(source);
  array_close(received);
  array_close(shared);
  channel_close(channel);
  check_no_misuse_or_leak();
}

TEST_ON(a_removed_gpu_ends_waits_and_refuses_new_work, "fake-metal") {
  share_device();
  uintptr_t gate = stall();
  arrowdev_array pending = upload_column(test_device(), ours.stream);
  API(fakemetal_set_removed)(1);
  SEND(gate, "release");
  check_loss(test_device(), pending);
  check_no_misuse_or_leak();
}
