// DLPack, on any device and with the fake GPU's streams.
#include "rival.h"
#include "tensor_structs.h"

enum { READ_ONLY = 1, IS_COPIED = 2, CODE_INT = 0, CODE_FLOAT = 2 };

static const struct field* const numbers = FIELD("i", "numbers", .flags = 0);
static const struct field* const triples = FIELD("+w:3", "triples", CHILDREN(FIELD("f", "item", .flags = 0)));

static int32_t try_export(arrowdev_array array, arrowdev_tensor_options options, int64_t timeout_ns, void** tensor) {
  options.struct_size = sizeof options;
  return arrowdev_tensor_export(array, &options, timeout_ns, tensor, ERR);
}

static void* export_tensor(arrowdev_array array, arrowdev_tensor_options options) {
  void* tensor;
  CHECK_OK(try_export(array, options, PATIENCE, &tensor));
  return tensor;
}

static char* first_byte(const struct tensor* tensor) { return (char*)tensor->data + tensor->byte_offset; }

#define ADDRESS_TEST(name) TEST_ON(name, "cpu cuda rocm fake-cuda fake-rocm ?")

ADDRESS_TEST(a_slice_of_lists_is_shared_as_a_read_only_matrix) {
  struct batch batch = device_batch(triples, 10, 1);
  arrowdev_array slice;
  CHECK_OK(arrowdev_array_slice(batch.array, 2, 5, &slice, ERR));
  int64_t before = bytes_copied();
  struct managed* managed = export_tensor(slice, (arrowdev_tensor_options){0});
  const struct tensor* tensor = &managed->tensor;
  CHECK_EQ(bytes_copied(), before);
  CHECK(managed->major == 1 && managed->flags == READ_ONLY);
  CHECK(tensor->device_type == test_device()->device_type && tensor->device_id >= 0);
  CHECK(tensor->code == CODE_FLOAT && tensor->bits == 32 && tensor->lanes == 1 && tensor->ndim == 2);
  CHECK(tensor->shape[0] == 5 && tensor->shape[1] == 3);
  CHECK(tensor->strides[0] == 3 && tensor->strides[1] == 1);
  CHECK(first_byte(tensor) == (char*)buffer_address(batch.array, 1, 1) + 2 * 3 * 4);
  array_close(slice);
  batch_close(batch);
  CHECK_GT(test_counter(ARROWDEV_COUNTER_LIVE_BYTES), 0);
  managed->deleter(managed);
}

ADDRESS_TEST(a_tensor_comes_back_as_the_same_buffer_in_either_version) {
  struct batch batch = device_batch(numbers, 10, 1);
  for (uint32_t flags = 0; flags <= ARROWDEV_UNVERSIONED; flags += ARROWDEV_UNVERSIONED) {
    void* tensor = export_tensor(batch.array, (arrowdev_tensor_options){.flags = flags});
    void* values = buffer_address(batch.array, 0, 1);
    CHECK(first_byte(flags ? &((struct unversioned*)tensor)->tensor : &((struct managed*)tensor)->tensor) == values);
    arrowdev_array back;
    CHECK_OK(arrowdev_tensor_import(tensor, OPTIONS(.flags = flags), &back, ERR));
    CHECK(buffer_address(back, 0, 1) == values && describe(back).length == 10);
    CHECK_EQ(describe(back).device_id, test_device()->device_id);
    array_close(back);
  }
  struct managed* copy = export_tensor(batch.array, (arrowdev_tensor_options){.flags = ARROWDEV_ALWAYS_COPY});
  CHECK(copy->flags == IS_COPIED && first_byte(&copy->tensor) != buffer_address(batch.array, 0, 1));
  copy->deleter(copy);
  batch_close(batch);
}

ADDRESS_TEST(what_dlpack_cannot_express_is_refused) {
  const struct field* fields[] = {FIELD("i", "nulls", NULLABLE), FIELD("b", "bits", .flags = 0),
                                  FIELD("u", "text", .flags = 0),
                                  FIELD("+w:3", "inner nulls", CHILDREN(FIELD("f", "item", NULLABLE)))};
  for (int i = 0; i < COUNT_OF(fields); i++) {
    struct batch batch = device_batch(fields[i], 50, 1);
    void* tensor;
    CHECK_STATUS(ARROWDEV_UNSUPPORTED, try_export(batch.array, (arrowdev_tensor_options){0}, PATIENCE, &tensor));
    batch_close(batch);
  }
}

ADDRESS_TEST(bytes_are_read_as_a_tensor_only_within_their_bounds) {
  struct batch batch = device_batch(FIELD("C", "bytes", .flags = 0), 48, 1);
  arrowdev_tensor_options options = {
      .type_code = CODE_FLOAT, .type_bits = 32, .ndim = 2, .shape = (int64_t[]){3, 4}, .strides = (int64_t[]){1, 3}};
  struct managed* managed = export_tensor(batch.array, options);
  CHECK(managed->tensor.shape[1] == 4 && managed->tensor.strides[1] == 3);
  managed->deleter(managed);
  const int64_t strides[][2] = {{1, 4}, {-1, 3}, {INT64_MAX, 1}};
  for (int i = 0; i < COUNT_OF(strides); i++) {
    options.strides = strides[i];
    void* tensor;
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, try_export(batch.array, options, PATIENCE, &tensor));
  }
  batch_close(batch);
}

static void count_deletion(struct managed* managed) { ++*(int*)managed->context; }

static struct managed matrix(void* data, int32_t device_type, int* deletions) {
  static int64_t shape[] = {2, 2};
  return (struct managed){.major = 1,
                          .context = deletions,
                          .deleter = count_deletion,
                          .tensor = {.data = data,
                                     .device_type = device_type,
                                     .ndim = 2,
                                     .code = CODE_INT,
                                     .bits = 32,
                                     .lanes = 1,
                                     .shape = shape,
                                     .byte_offset = 4}};
}

static void check_matrix(arrowdev_array array) {
  struct ArrowSchema schema;
  struct ArrowArray rows;
  CHECK_OK(
      arrowdev_array_export_cpu(array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, &schema, &rows, NULL, ERR));
  check_host_rows(FIELD("+w:2", "", CHILDREN(numbers)), &rows, "[[1,2],[3,4]]");
  char* text = schema_text(&schema);
  CHECK_CONTAINS(text, "arrow.fixed_shape_tensor");
  free(text);
  schema.release(&schema);
  rows.release(&rows);
}

TEST(an_imported_tensor_is_deleted_once_and_a_refused_one_never) {
  int deletions = 0;
  struct managed managed = matrix((int32_t[]){0, 1, 2, 3, 4}, ARROW_DEVICE_CPU, &deletions);
  arrowdev_array array;
  managed.tensor.strides = (int64_t[]){1, 2};
  CHECK_STATUS(ARROWDEV_UNSUPPORTED, arrowdev_tensor_import(&managed, NULL, &array, ERR));
  managed.tensor.strides = NULL;
  managed.major = 2;
  CHECK_STATUS(ARROWDEV_UNSUPPORTED, arrowdev_tensor_import(&managed, NULL, &array, ERR));
  managed.major = 1;
  CHECK_OK(arrowdev_tensor_import(&managed, NULL, &array, ERR));
  check_matrix(array);
  CHECK_EQ(deletions, 0);
  array_close(array);
  CHECK_EQ(deletions, 1);
}

FAKE_TEST(tensors_are_ordered_by_the_streams_on_both_sides) {
  uintptr_t writer = stalled_stream(0), reader = fake()->stream_create(0);
  void* data = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, 20);
  fake()->kernel_write(writer, data, (int32_t[]){0, 1, 2, 3, 4}, 20);
  int deletions = 0;
  struct managed theirs = matrix(data, test_device()->device_type, &deletions);
  arrowdev_array array;
  CHECK_OK(arrowdev_tensor_import(&theirs, ON_STREAM(writer), &array, ERR));

  void *unordered, *ordered;
  CHECK_STATUS(ARROWDEV_TIMEOUT, try_export(array, (arrowdev_tensor_options){0}, MOMENT, &ordered));
  CHECK_OK(try_export(array, (arrowdev_tensor_options){.flags = ARROWDEV_NO_WAIT}, 0, &unordered));
  CHECK_OK(try_export(array, (arrowdev_tensor_options){.flags = ARROWDEV_HAS_STREAM, .stream = reader}, 0, &ordered));
  int32_t seen[4];
  fake()->kernel_read(reader, seen, first_byte(&((struct managed*)ordered)->tensor), sizeof seen);
  fake()->settle();
  resume(writer);
  fake()->settle();
  CHECK(seen[0] == 1 && seen[3] == 4);
  CHECK_EQ(bytes_copied(), 0);
  check_matrix(array);

  array_close(array);
  ((struct managed*)unordered)->deleter(unordered);
  CHECK_EQ(deletions, 0);
  ((struct managed*)ordered)->deleter(ordered);
  drain();
  CHECK_EQ(deletions, 1);
  fake()->deallocate(data);
}
