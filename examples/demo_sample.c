// A plain Arrow producer of made-up events, with strings, nulls and nested columns.
#include <stdio.h>
#include <stdlib.h>

#include "demo.h"

enum { ROWS = 32768, EMBEDDING = 16, MAX_WORDS = 12, MAX_WORD = 8, MAX_TAGS = 8, COLUMNS = 6 };

static void* allocate(int64_t count, size_t size) {
  void* memory = calloc((size_t)count + 1, size);
  if (!memory) {
    fputs("demo: out of memory\n", stderr);
    exit(1);
  }
  return memory;
}

static uint32_t next_random(uint64_t* state) {
  *state = *state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(*state >> 33);
}

// ---- The schema ----

static void release_schema(struct ArrowSchema* schema) {
  for (int64_t c = 0; c < schema->n_children; c++) {
    if (schema->children[c]->release) schema->children[c]->release(schema->children[c]);
    free(schema->children[c]);
  }
  free(schema->children);
  schema->release = NULL;
}

static struct ArrowSchema* describe(struct ArrowSchema* schema, const char* name, const char* format,
                                    int64_t n_children) {
  *schema = (struct ArrowSchema){.format = format,
                                 .name = name,
                                 .flags = ARROW_FLAG_NULLABLE,
                                 .n_children = n_children,
                                 .release = release_schema};
  schema->children = allocate(n_children, sizeof *schema->children);
  for (int64_t c = 0; c < n_children; c++) schema->children[c] = allocate(1, sizeof *schema);
  return schema;
}

static int get_schema(struct ArrowArrayStream* stream, struct ArrowSchema* out) {
  (void)stream;
  struct ArrowSchema** columns = describe(out, "", "+s", COLUMNS)->children;
  describe(columns[0], "id", "l", 0);
  describe(columns[1], "score", "f", 0);
  describe(columns[2], "comment", "u", 0);
  describe(describe(columns[3], "tags", "+l", 1)->children[0], "item", "i", 0);
  describe(describe(columns[4], "embedding", "+w:16", 1)->children[0], "item", "f", 0);
  describe(columns[5], "position", "+s", 2);
  describe(columns[5]->children[0], "latitude", "f", 0);
  describe(columns[5]->children[1], "longitude", "f", 0);
  return 0;
}

// ---- The batches ----

static void release_array(struct ArrowArray* array) {
  for (int64_t c = 0; c < array->n_children; c++) {
    if (array->children[c]->release) array->children[c]->release(array->children[c]);
    free(array->children[c]);
  }
  for (int64_t b = 0; b < array->n_buffers; b++) free((void*)array->buffers[b]);
  free(array->children);
  free(array->buffers);
  array->release = NULL;
}

static void start_array(struct ArrowArray* array, int64_t length, int64_t n_buffers, int64_t n_children) {
  *array =
      (struct ArrowArray){.length = length, .n_buffers = n_buffers, .n_children = n_children, .release = release_array};
  array->buffers = allocate(n_buffers, sizeof *array->buffers);
  array->children = allocate(n_children, sizeof *array->children);
  for (int64_t c = 0; c < n_children; c++) array->children[c] = allocate(1, sizeof *array);
}

static void* add_buffer(struct ArrowArray* array, int index, int64_t count, size_t size) {
  void* buffer = allocate(count, size);
  array->buffers[index] = buffer;
  return buffer;
}

static void add_nulls(struct ArrowArray* array, uint64_t* random) {
  uint8_t* bitmap = add_buffer(array, 0, array->length / 8, 1);
  for (int64_t row = 0; row < array->length; row++) {
    bool valid = next_random(random) % 10 != 0;
    bitmap[row / 8] |= (uint8_t)(valid << row % 8);
    array->null_count += !valid;
  }
}

static void make_ids(struct ArrowArray* array, int64_t first) {
  start_array(array, ROWS, 2, 0);
  int64_t* ids = add_buffer(array, 1, ROWS, sizeof *ids);
  for (int64_t row = 0; row < ROWS; row++) ids[row] = first + row;
}

static void make_floats(struct ArrowArray* array, int64_t length, uint64_t* random) {
  start_array(array, length, 2, 0);
  float* values = add_buffer(array, 1, length, sizeof *values);
  for (int64_t row = 0; row < length; row++) values[row] = (float)(next_random(random) % 9000) / 100;
}

static void make_comments(struct ArrowArray* array, uint64_t* random) {
  static const char words[][MAX_WORD] = {"the ", "parcel ", "came ", "late ", "café ", "again ", "fine ", "東京 "};
  start_array(array, ROWS, 3, 0);
  int32_t* offsets = add_buffer(array, 1, ROWS + 1, sizeof *offsets);
  char* text = add_buffer(array, 2, ROWS * MAX_WORDS, MAX_WORD);
  size_t end = 0;
  for (int64_t row = 0; row < ROWS; row++) {
    for (uint32_t n = next_random(random) % MAX_WORDS; n > 0; n--) {
      const char* word = words[next_random(random) % 8];
      memcpy(text + end, word, MAX_WORD);
      end += strlen(word);
    }
    offsets[row + 1] = (int32_t)end;
  }
}

static void make_tags(struct ArrowArray* array, uint64_t* random) {
  start_array(array, ROWS, 2, 1);
  int32_t* offsets = add_buffer(array, 1, ROWS + 1, sizeof *offsets);
  for (int64_t row = 0; row < ROWS; row++) {
    offsets[row + 1] = offsets[row] + (int32_t)(next_random(random) % MAX_TAGS);
  }
  start_array(array->children[0], offsets[ROWS], 2, 0);
  int32_t* tags = add_buffer(array->children[0], 1, offsets[ROWS], sizeof *tags);
  for (int64_t i = 0; i < offsets[ROWS]; i++) tags[i] = (int32_t)(next_random(random) % 1000);
}

static int get_next(struct ArrowArrayStream* stream, struct ArrowArray* out) {
  int64_t* batch = stream->private_data;
  out->release = NULL;
  if (*batch == SAMPLE_BATCHES) return 0;

  uint64_t random = (uint64_t)*batch;
  start_array(out, ROWS, 1, COLUMNS);
  struct ArrowArray** columns = out->children;
  make_ids(columns[0], *batch * ROWS);
  make_floats(columns[1], ROWS, &random);
  make_comments(columns[2], &random);
  make_tags(columns[3], &random);
  start_array(columns[4], ROWS, 1, 1);
  make_floats(columns[4]->children[0], ROWS * EMBEDDING, &random);
  start_array(columns[5], ROWS, 1, 2);
  make_floats(columns[5]->children[0], ROWS, &random);
  make_floats(columns[5]->children[1], ROWS, &random);
  for (int c = 1; c < COLUMNS; c++) add_nulls(columns[c], &random);
  ++*batch;
  return 0;
}

static const char* get_last_error(struct ArrowArrayStream* stream) {
  (void)stream;
  return NULL;
}

static void release_stream(struct ArrowArrayStream* stream) {
  free(stream->private_data);
  stream->release = NULL;
}

void sample_stream(struct ArrowArrayStream* out) {
  *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, allocate(1, sizeof(int64_t))};
}
