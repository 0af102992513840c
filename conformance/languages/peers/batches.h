// The Arrow data of the C and C++ peers. Batch n has the rows {n, "a"} and {-n, "bc"}.
#include <arrowdev.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static arrowdev_error error;

#define CHECK(call) ((call) == ARROWDEV_OK ? (void)0 : (fprintf(stderr, "%s\n", error.message), exit(1)))

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  static struct ArrowSchema id = {"l", "id", NULL, 2, 0, NULL, NULL, release_schema, NULL};
  static struct ArrowSchema name = {"u", "name", NULL, 2, 0, NULL, NULL, release_schema, NULL};
  static struct ArrowSchema* columns[] = {&id, &name};
  const struct ArrowSchema schema = {"+s", "", NULL, 0, 2, columns, NULL, release_schema, NULL};
  (void)stream;
  *out = schema;
  return 0;
}

static arrowdev_array make_batch(int n) {
  static int64_t ids[16][2];
  static int32_t offsets[] = {0, 1, 3};
  static char text[] = "abc";
  ids[n][0] = n, ids[n][1] = -n;
  struct ArrowSchema schema;
  get_schema(NULL, &schema);
  const arrowdev_node nodes[] = {{2, 0, 0, 1}, {2, 0, 0, 2}, {2, 0, 0, 3}};
  const arrowdev_buffer none = {NULL, 0, 0, 0};
  const arrowdev_buffer buffers[] = {none, none, {ids[n], 16, 0, 0}, none, {offsets, 12, 0, 0}, {text, 3, 0, 0}};
  arrowdev_layout layout;
  arrowdev_array batch;
  CHECK(arrowdev_layout_create(&schema, &layout, &error));
  CHECK(arrowdev_array_wrap(layout, nodes, 3, buffers, 6, NULL, &batch, &error));
  CHECK(arrowdev_layout_close(layout, &error));
  return batch;
}

static struct {
  int next, end, ending;
} source;

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  (void)stream;
  out->release = NULL;
  if (source.next == source.end) return source.ending;
  arrowdev_options copying;
  ARROWDEV_INIT(&copying);
  copying.flags = ARROWDEV_ALLOW_COPY;
  arrowdev_array batch = make_batch(source.next++);
  CHECK(arrowdev_array_export_cpu(batch, &copying, -1, NULL, out, NULL, &error));
  return arrowdev_array_close(batch, &error);
}

static const char* get_last_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return "disk error";
}

static void release_stream(struct ArrowArrayStream* stream) { stream->release = NULL; }

// Gives the batches from first up to end, and then ends with an errno value, or 0.
static arrowdev_stream make_stream(int first, int end, int ending) {
  source.next = first, source.end = end, source.ending = ending;
  struct ArrowArrayStream producer = {get_schema, get_next, get_last_error, release_stream, NULL};
  arrowdev_stream stream;
  CHECK(arrowdev_stream_import_cpu(&producer, &stream, &error));
  return stream;
}

static void print_part(const arrowdev_message_part* part) {
  if (part->type == ARROWDEV_PART_ARRAY) {
    struct ArrowArray batch;
    CHECK(arrowdev_array_export_cpu(part->array, NULL, -1, NULL, &batch, NULL, &error));
    const int32_t* offsets = (const int32_t*)batch.children[1]->buffers[1];
    printf("batch");
    for (int64_t row = 0; row < batch.length; row++) {
      printf(" %lld:%.*s", (long long)((const int64_t*)batch.children[0]->buffers[1])[row],
             offsets[row + 1] - offsets[row], (const char*)batch.children[1]->buffers[2] + offsets[row]);
    }
    batch.release(&batch);
  } else if (part->type == ARROWDEV_PART_TENSOR) {
    const arrowdev_dl_tensor* t = part->tensor;
    printf("%s %s%d", part->name, t->code == 2 ? "float" : "int", t->bits);
    for (int64_t i = 0; i < t->shape[0]; i++) {
      printf(" |");
      for (int64_t j = 0; j < t->shape[1]; j++) {
        const int64_t at = i * t->strides[0] + j * t->strides[1];
        printf(" %g", t->code == 2 ? ((const float*)t->data)[at] : ((const int16_t*)t->data)[at]);
      }
    }
  } else if (part->type == ARROWDEV_PART_TEXT) {
    printf("%s %s", part->name, (const char*)part->data);
  } else {
    printf("%s %g", part->name, part->type == ARROWDEV_PART_REAL ? part->real : (double)part->integer);
  }
  printf("\n");
}
