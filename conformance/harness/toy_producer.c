#include "toy_producer.h"

atomic_int toy_live_batches;

static const int32_t name_offsets[] = {0, 1, 3, 3, 6};
static const char name_text[] = "abbccc";

// ---- The schema ----

struct fields {
  struct ArrowSchema field[2], *list[2];
};

static void release_field(struct ArrowSchema* field) { field->release = NULL; }

static void release_schema(struct ArrowSchema* schema) {
  struct fields* fields = schema->private_data;
  for (int c = 0; c < 2; c++) {
    if (fields->field[c].release) fields->field[c].release(&fields->field[c]);
  }
  free(fields);
  schema->release = NULL;
}

void toy_schema(struct ArrowSchema* out) {
  struct fields* fields = calloc(1, sizeof *fields);
  CHECK(fields != NULL);
  for (int c = 0; c < 2; c++) {
    fields->list[c] = &fields->field[c];
    fields->field[c] = (struct ArrowSchema){.format = c == TOY_ID ? "i" : "u",
                                            .name = c == TOY_ID ? "id" : "name",
                                            .flags = ARROW_FLAG_NULLABLE,
                                            .release = release_field};
  }
  *out = (struct ArrowSchema){.format = "+s",
                              .name = "",
                              .n_children = 2,
                              .children = fields->list,
                              .release = release_schema,
                              .private_data = fields};
}

// ---- Batches ----

// The batch and each column hold a reference, so that a column can be moved out.
struct block {
  _Alignas(64) int32_t ids[16];
  _Alignas(64) int32_t offsets[16];
  _Alignas(64) char text[64];
  _Alignas(64) uint8_t validity[64];
  const void* buffers[3][4];
  struct ArrowArray column[2], *list[2];
  atomic_int references;
};

static void release_column(struct ArrowArray* array) {
  struct block* block = array->private_data;
  array->release = NULL;
  if (--block->references > 0) return;
  free(block);
  toy_live_batches--;
}

static void release_batch(struct ArrowArray* array) {
  struct block* block = array->private_data;
  for (int c = 0; c < 2; c++) {
    if (block->column[c].release) block->column[c].release(&block->column[c]);
  }
  release_column(array);
}

void toy_batch(int n, struct ArrowDeviceArray* out) {
  struct block* block = aligned_alloc(_Alignof(struct block), sizeof *block);
  CHECK(block != NULL);
  *block = (struct block){
      .ids = {10 * n, 10 * n + 1, 0, 10 * n + 3},
      .validity = {0x0B},
      .buffers = {{block->validity, block->ids}, {NULL, block->offsets, block->text}, {NULL}},
      .list = {&block->column[0], &block->column[1]},
      .references = 3,
  };
  memcpy(block->offsets, name_offsets, sizeof name_offsets);
  memcpy(block->text, name_text, sizeof name_text);
  for (int c = 0; c < 2; c++) {
    block->column[c] = (struct ArrowArray){.length = TOY_ROWS,
                                           .null_count = c == TOY_ID,
                                           .n_buffers = 2 + c,
                                           .buffers = block->buffers[c],
                                           .release = release_column,
                                           .private_data = block};
  }
  *out = (struct ArrowDeviceArray){
      .array = {.length = TOY_ROWS,
                .n_buffers = 1,
                .buffers = block->buffers[2],
                .n_children = 2,
                .children = block->list,
                .release = release_batch,
                .private_data = block},
      .device_id = -1,
      .device_type = ARROW_DEVICE_CPU,
  };
  toy_live_batches++;
}

arrowdev_layout toy_layout(void) {
  struct ArrowSchema schema;
  arrowdev_layout layout;
  toy_schema(&schema);
  CHECK_OK(arrowdev_layout_create(&schema, &layout, ERR));
  schema.release(&schema);
  return layout;
}

arrowdev_array toy_array(int n) {
  struct ArrowDeviceArray batch;
  arrowdev_array array;
  arrowdev_layout layout = toy_layout();
  toy_batch(n, &batch);
  CHECK_OK(arrowdev_array_import(layout, &batch, NULL, &array, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return array;
}

void toy_expect(const struct ArrowArray* batch, int n) {
  CHECK(batch->release != NULL);
  CHECK_EQ(batch->length, TOY_ROWS);
  CHECK_EQ(batch->n_children, 2);
  const struct ArrowArray *id = batch->children[TOY_ID], *name = batch->children[TOY_NAME];
  CHECK_EQ(batch->offset + id->offset + name->offset, 0);
  CHECK_EQ(*(const uint8_t*)id->buffers[0] & 0x0F, 0x0B);
  for (int row = 0; row < TOY_ROWS; row++) {
    if (row != 2) CHECK_EQ(((const int32_t*)id->buffers[1])[row], 10 * n + row);
  }
  CHECK(memcmp(name->buffers[1], name_offsets, sizeof name_offsets) == 0);
  CHECK(memcmp(name->buffers[2], name_text, strlen(name_text)) == 0);
}

void toy_take(arrowdev_array array, int n) {
  arrowdev_options options = {sizeof options, ARROWDEV_ALLOW_COPY, 0};
  struct ArrowArray batch;
  CHECK_OK(arrowdev_array_export_cpu(array, &options, PATIENCE, NULL, &batch, NULL, ERR));
  CHECK_OK(arrowdev_array_close(array, ERR));
  toy_expect(&batch, n);
  batch.release(&batch);
}

// ---- Streams ----

static int give_schema(struct toy_source* source, struct ArrowSchema* out) {
  if (source->schema_code == 0) toy_schema(out);
  return source->schema_code;
}

static int give_batch(struct toy_source* source, struct ArrowDeviceArray* out) {
  if (source->pulled == source->batches) {
    out->array.release = NULL;
    return source->final_code;
  }
  int n = source->pulled++;
  toy_batch(n, out);
  if (source->tamper) source->tamper(out, n);
  return 0;
}

static int device_schema(struct ArrowDeviceArrayStream* self, struct ArrowSchema* out) {
  return give_schema(self->private_data, out);
}

static int device_next(struct ArrowDeviceArrayStream* self, struct ArrowDeviceArray* out) {
  return give_batch(self->private_data, out);
}

static const char* device_error(struct ArrowDeviceArrayStream* self) {
  (void)self;
  return TOY_MESSAGE;
}

static void device_release(struct ArrowDeviceArrayStream* self) {
  self->release = NULL;
  ((struct toy_source*)self->private_data)->releases++;
}

void toy_device_stream(struct toy_source* source, struct ArrowDeviceArrayStream* out) {
  *out = (struct ArrowDeviceArrayStream){ARROW_DEVICE_CPU, device_schema,  device_next,
                                         device_error,     device_release, source};
}

static int plain_schema(struct ArrowArrayStream* self, struct ArrowSchema* out) {
  return give_schema(self->private_data, out);
}

static int plain_next(struct ArrowArrayStream* self, struct ArrowArray* out) {
  struct ArrowDeviceArray batch = {0};
  int code = give_batch(self->private_data, &batch);
  *out = batch.array;
  return code;
}

static const char* plain_error(struct ArrowArrayStream* self) {
  (void)self;
  return TOY_MESSAGE;
}

static void plain_release(struct ArrowArrayStream* self) {
  self->release = NULL;
  ((struct toy_source*)self->private_data)->releases++;
}

void toy_plain_stream(struct toy_source* source, struct ArrowArrayStream* out) {
  *out = (struct ArrowArrayStream){plain_schema, plain_next, plain_error, plain_release, source};
}

arrowdev_stream toy_stream(struct toy_source* source) {
  struct ArrowDeviceArrayStream foreign;
  arrowdev_stream stream;
  toy_device_stream(source, &foreign);
  CHECK_OK(arrowdev_stream_import(&foreign, &stream, ERR));
  CHECK(foreign.release == NULL);
  memset(&foreign, 0xA5, sizeof foreign);
  return stream;
}
