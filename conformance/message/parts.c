// Messages of every type of part.
#include <poll.h>

#include "support.h"

TEST(every_type_of_part_arrives_with_its_name) {
  struct channel channel = channel_open(1 << 20);
  int32_t values[6] = {0, 1, 2, 3, 4, 5};
  arrowdev_dl_tensor tensor = int32_tensor(values, 2, (int64_t[]){2, 3}, NULL);
  arrowdev_array batch = toy_array(4);
  arrowdev_message* sent =
      MESSAGE(0, {.name = "bytes", .data = "abc", .size = 3, .hint = 77777}, {.name = "batch", .array = batch},
              {.name = "tensor", .tensor = &tensor},
              {.name = "t\xc3\xabxt", .type = ARROWDEV_PART_TEXT, .data = "eight byXX", .size = 8},
              {.type = ARROWDEV_PART_INTEGER, .integer = INT64_MIN}, {.type = ARROWDEV_PART_REAL, .real = -2.5},
              {.type = ARROWDEV_PART_BOOLEAN, .integer = 9}, {.type = ARROWDEV_PART_NULL});
  sent->tag = 7;
  send_message(channel, sent);
  array_close(batch);
  // A received message can be sent on as it is.
  arrowdev_message first = receive_message(channel);
  send_message(channel, &first);
  message_close(first);

  arrowdev_message message;
  CHECK_OK(poll_message(channel, RECEIVING(.flags = ARROWDEV_TAGS_AS_MARKS), &message));
  const arrowdev_message_part* parts = message.parts;
  CHECK_EQ(message.n_parts, 8);
  CHECK(message.tag == 7 && !message.plain && message.mark == ARROWDEV_MARK_NONE);
  for (int k = 0; k < 8; k++) CHECK_EQ(parts[k].type, k);
  CHECK_STREQ(parts[0].name, "bytes");
  CHECK(parts[0].size == 3 && memcmp(parts[0].data, "abc", 3) == 0 && parts[0].hint == 77777);
  CHECK_EQ(describe(parts[1].array).length, describe(batch = toy_array(4)).length);
  array_close(batch);
  CHECK(parts[2].tensor->ndim == 2 && parts[2].tensor->shape[1] == 3 && parts[2].tensor->strides[0] == 3);
  CHECK(parts[2].tensor->bits == 32 && memcmp(parts[2].tensor->data, values, sizeof values) == 0);
  CHECK_STREQ(parts[3].name, "t\xc3\xabxt");
  CHECK_STREQ(parts[3].data, "eight by");
  CHECK(parts[4].name == NULL && parts[4].integer == INT64_MIN);
  CHECK(parts[5].real == -2.5 && parts[6].integer == 1);
  CHECK_OK(arrowdev_view_array(message.view, 1, &batch, ERR));
  message_close(message);
  toy_take(batch, 4);
  channel_close(channel);
}

static int32_t value_at(const arrowdev_dl_tensor* tensor, int i, int j, int k) {
  const int64_t* strides = tensor->strides;
  return ((const int32_t*)tensor->data)[i * strides[0] + j * strides[1] + k * strides[2]];
}

TEST(a_tensor_keeps_its_values_and_its_order_of_dimensions_and_loses_its_gaps) {
  struct channel channel = channel_open(1 << 20);
  int32_t memory[200];
  for (int i = 0; i < 200; i++) memory[i] = i;
  const int64_t shape[] = {2, 3, 4};
  const struct {
    int64_t sent[3], received[3];
  } cases[] = {{{12, 4, 1}, {12, 4, 1}}, {{1, 2, 6}, {1, 2, 6}},   {{12, 1, 3}, {12, 1, 3}},
               {{40, 8, 1}, {12, 4, 1}}, {{0, -9, 2}, {12, 4, 1}}, {{-12, 4, 1}, {12, 4, 1}}};
  for (int c = 0; c < COUNT_OF(cases); c++) {
    arrowdev_dl_tensor tensor = int32_tensor(memory + 100, 3, shape, cases[c].sent);
    send_message(channel, MESSAGE(0, {.tensor = &tensor}));
    arrowdev_message message = receive_message(channel);
    const arrowdev_dl_tensor* got = message.parts[0].tensor;
    CHECK_EQ(message.parts[0].size, 24 * 4);
    CHECK(memcmp(got->strides, cases[c].received, sizeof cases[c].received) == 0);
    for (int n = 0; n < 24; n++) {
      CHECK_EQ(value_at(got, n / 12, n / 4 % 3, n % 4), value_at(&tensor, n / 12, n / 4 % 3, n % 4));
    }
    message_close(message);
  }
  channel_close(channel);
}

struct managed_tensor {
  uint32_t major, minor;
  void* context;
  void (*deleter)(struct managed_tensor*);
  uint64_t flags;
  arrowdev_dl_tensor tensor;
};

TEST(a_managed_tensor_outlives_its_message) {
  struct channel channel = channel_open(1 << 20);
  int32_t values[6] = {0, 1, 2, 3, 4, 5};
  arrowdev_dl_tensor tensor = int32_tensor(values, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2});
  arrowdev_dl_tensor scalar = int32_tensor(values + 5, 0, NULL, NULL);
  arrowdev_dl_tensor empty = int32_tensor(NULL, 2, (int64_t[]){0, 3}, NULL);
  send_message(channel, MESSAGE(0, {.tensor = &tensor}, {.tensor = &scalar}, {.tensor = &empty}, {0}));
  arrowdev_message message = receive_message(channel);
  CHECK_EQ(*(const int32_t*)message.parts[1].data, 5);
  CHECK(message.parts[2].size == 0 && message.parts[2].tensor->shape[1] == 3);
  struct managed_tensor* managed;
  CHECK_FAILS(arrowdev_view_tensor(message.view, 3, NULL, 0, (void**)&managed, ERR), ARROWDEV_INVALID_ARGUMENT,
              "not a tensor");
  CHECK_OK(arrowdev_view_tensor(message.view, 0, NULL, 0, (void**)&managed, ERR));
  message_close(message);
  channel_close(channel);
  CHECK(managed->flags == 0 && managed->tensor.strides[1] == 2);
  CHECK(memcmp(managed->tensor.data, values, sizeof values) == 0);
  managed->deleter(managed);
}

TEST(a_mistaken_part_is_named_and_nothing_is_sent) {
  struct channel channel = channel_open(1 << 20);
  int32_t value = 0;
  arrowdev_dl_tensor negative = int32_tensor(&value, 1, (int64_t[]){-1}, NULL);
  arrowdev_dl_tensor huge = int32_tensor(&value, 2, (int64_t[]){INT64_C(1) << 40, INT64_C(1) << 40}, NULL);
  arrowdev_dl_tensor no_data = int32_tensor(NULL, 0, NULL, NULL);
  const arrowdev_message_part mistakes[] = {{.integer = 3},    {.type = 99},        {.type = ARROWDEV_PART_TENSOR},
                                            {.size = 4},       {.name = "\xff"},    {.tensor = &negative},
                                            {.tensor = &huge}, {.tensor = &no_data}};
  for (int k = 0; k < COUNT_OF(mistakes); k++) {
    CHECK_FAILS(arrowdev_writer_send_message(channel.writer, MESSAGE(0, {0}, mistakes[k]), 0, ERR),
                ARROWDEV_INVALID_ARGUMENT, "part 1");
  }
  CHECK_FAILS(arrowdev_writer_send_message(channel.writer, MESSAGE(ARROWDEV_MARK_TABLE, {0}), 0, ERR),
              ARROWDEV_INVALID_ARGUMENT, "arrays");
  arrowdev_message message;
  CHECK_STATUS(ARROWDEV_TIMEOUT, poll_message(channel, NULL, &message));
  channel_close(channel);
}

TEST(labels_that_are_kept_do_not_keep_their_images) {
  struct channel channel = channel_open(4 << 20);
  enum { IMAGE = 800000, BATCHES = 50 };
  char* image = calloc(IMAGE, 1);
  arrowdev_message kept[BATCHES];
  for (int64_t n = 0; n < BATCHES; n++) {
    send_message(channel, MESSAGE(0, {.data = image, .size = IMAGE}, {.data = &n, .size = 8}));
    kept[n] = receive_message(channel);
    CHECK_EQ(channel_held_units(channel), 1);
    CHECK_OK(arrowdev_view_release_part(kept[n].view, 0, ERR));
    CHECK_EQ(channel_held_units(channel), 0);
  }
  CHECK_FAILS(arrowdev_view_release_part(kept[0].view, 0, ERR), ARROWDEV_WRONG_STATE, "released");
  for (int64_t n = 0; n < BATCHES; n++) {
    CHECK_EQ(*(const int64_t*)kept[n].parts[1].data, n);
    message_close(kept[n]);
  }
  free(image);
  channel_close(channel);
}

TEST(a_quick_receive_leaves_a_large_copy) {
  struct channel channel = channel_open(4 << 20);
  static char large[1 << 20] = {42};
  send_message(channel, MESSAGE(0, {.data = large, .size = sizeof large}));
  arrowdev_message message;
  CHECK_STATUS(ARROWDEV_TIMEOUT,
               poll_message(channel, RECEIVING(.flags = ARROWDEV_QUICK | ARROWDEV_ALWAYS_COPY), &message));
  CHECK_OK(poll_message(channel, RECEIVING(.flags = ARROWDEV_ALWAYS_COPY), &message));
  CHECK(message.parts[0].size == sizeof large && *(const char*)message.parts[0].data == 42);
  CHECK_EQ(channel_held_units(channel), 0);
  message_close(message);
  channel_close(channel);
}

TEST(a_message_of_only_bytes_has_a_view_like_any_other) {
  struct channel channel = channel_open(1 << 20);
  send_message(channel, MESSAGE(0, {.data = "abc", .size = 3, .hint = 9}));
  arrowdev_message message = receive_message(channel);
  CHECK(message.n_parts == 1 && !message.plain && message.parts[0].hint == 9);
  arrowdev_part part;
  CHECK_OK(arrowdev_view_parts(message.view, &part, 1, ERR));
  CHECK(part.data == message.parts[0].data && part.size == 3 && memcmp(part.data, "abc", 3) == 0);
  arrowdev_array bytes;
  CHECK_OK(arrowdev_view_array(message.view, 0, &bytes, ERR));
  CHECK_OK(arrowdev_view_release_part(message.view, 0, ERR));
  CHECK_EQ(channel_held_units(channel), 1);
  array_close(bytes);
  CHECK_EQ(channel_held_units(channel), 0);
  message_close(message);
  channel_close(channel);
}

DEVICE_TEST(arrays_and_tensors_go_to_a_device_and_what_was_prefetched_stays_receivable) {
  struct channel channel = channel_open(4 << 20);
  static int32_t image[50000];
  arrowdev_dl_tensor tensor = int32_tensor(image, 1, (int64_t[]){50000}, NULL);
  struct batch batch = host_batch(every_layout, 9, 1);
  for (int32_t n = 0; n < 4; n++) {
    image[49999] = n;
    send_message(channel, MESSAGE(0, {.tensor = &tensor}, {.array = batch.array}, {.data = &n, .size = 4},
                                  {.tensor = &tensor, .hint = ARROWDEV_HINT_STAY}));
  }
  arrowdev_transfer_options device = test_device_options();
  for (int32_t n = 0; n < 4; n++) {
    arrowdev_message message = {.struct_size = sizeof message};
    bool moves = n != 1;
    CHECK_OK(arrowdev_reader_receive_message(channel.reader, -1, RECEIVING(.prefetch = moves ? 2 : 0),
                                             moves ? &device : NULL, PATIENCE, &message, ERR));
    int32_t where = moves ? test_device()->device_type : ARROW_DEVICE_CPU;
    CHECK_EQ(message.parts[0].tensor->device_type, where);
    CHECK_EQ(describe(message.parts[1].array).device_type, where);
    check_rows(every_layout, message.parts[1].array, batch.rows);
    CHECK_EQ(*(const int32_t*)message.parts[2].data, n);
    CHECK_EQ(((const int32_t*)message.parts[3].data)[49999], n);
    arrowdev_array bytes;
    CHECK_OK(arrowdev_view_array(message.view, 0, &bytes, ERR));
    message_close(message);
    arrowdev_array back = transfer(bytes, target(ARROW_DEVICE_CPU, -1, 0));
    CHECK_EQ(((const int32_t*)buffer_address(back, 0, 1))[49999], n);
    array_close(back);
    array_close(bytes);
  }
  batch_close(batch);
  channel_close(channel);
}

TEST_ON(a_tensor_on_a_device_is_downloaded, "cuda rocm fake-cuda fake-rocm ?") {
  struct channel channel = channel_open(1 << 20);
  int32_t values[6] = {0, 1, 2, 3, 4, 5};
  arrowdev_dl_tensor tensor = int32_tensor(values, 2, (int64_t[]){2, 3}, (int64_t[]){1, 2});
  send_message(channel, MESSAGE(0, {.tensor = &tensor}));
  arrowdev_transfer_options device = test_device_options();
  arrowdev_message there = {.struct_size = sizeof there};
  CHECK_OK(arrowdev_reader_receive_message(channel.reader, -1, NULL, &device, PATIENCE, &there, ERR));
  send_message(channel, &there);
  message_close(there);
  CHECK_EQ(device_counter(ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST), sizeof values);
  arrowdev_message back = receive_message(channel);
  CHECK(back.parts[0].tensor->strides[1] == 2 && memcmp(back.parts[0].data, values, sizeof values) == 0);
  message_close(back);
  channel_close(channel);
}

TEST(a_writer_s_descriptor_turns_readable_when_space_returns) {
  struct channel channel = channel_open(1 << 16);
  static char bytes[40000];
  const arrowdev_message* large = MESSAGE(0, {.data = bytes, .size = sizeof bytes});
  struct pollfd watch = {.events = POLLIN};
  CHECK_OK(arrowdev_writer_descriptor(channel.writer, &watch.fd, ERR));
  send_message(channel, large);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_writer_send_message(channel.writer, large, 0, ERR));
  message_close(receive_message(channel));
  CHECK_EVENTUALLY(poll(&watch, 1, 1000) == 1);
  CHECK_OK(arrowdev_writer_send_message(channel.writer, large, 0, ERR));
  channel_close(channel);
}

TEST(samples_are_stacked_only_if_all_are_alike_and_fill_the_batch) {
  int32_t values[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, batch[13] = {0};
  const int64_t shape[] = {2, 3};
  arrowdev_dl_tensor samples[] = {int32_tensor(values + 6, 2, shape, NULL),
                                  int32_tensor(values, 2, (int64_t[]){3, 2}, NULL)};
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_tensor_stack(samples, 2, batch, 48, ERR));
  CHECK_MESSAGE("sample 1 differs");
  samples[1] = int32_tensor(values, 2, shape, (int64_t[]){1, 2});
  CHECK_STATUS(ARROWDEV_UNSUPPORTED, arrowdev_tensor_stack(samples, 2, batch, 48, ERR));
  samples[1] = int32_tensor(NULL, 2, shape, NULL);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_tensor_stack(samples, 2, batch, 48, ERR));
  samples[1] = int32_tensor(values, 2, shape, (int64_t[]){3, 1});
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_tensor_stack(samples, 2, batch, 52, ERR));
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_tensor_stack(samples, 0, batch, 0, ERR));
  CHECK_EQ(batch[0], 0);
  CHECK_OK(arrowdev_tensor_stack(samples, 2, batch, 48, ERR));
  for (int i = 0; i < 13; i++) CHECK_EQ(batch[i], i < 12 ? (i + 6) % 12 : 0);
}
