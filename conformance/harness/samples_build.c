#include "samples.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COLUMN(format) FIELD(format, format, NULLABLE)
#define ITEM(format) CHILDREN(FIELD(format, "item", NULLABLE))
#define RUNS(ends, values) CHILDREN(FIELD(ends, "run_ends", .flags = 0), values)

const struct field* const every_layout = FIELD(
    "+s", "", METADATA("origin", "conformance"),
    CHILDREN(
        COLUMN("n"), COLUMN("b"), COLUMN("c"), COLUMN("S"), COLUMN("i"), COLUMN("L"), COLUMN("e"), COLUMN("f"),
        COLUMN("g"), COLUMN("w:3"), COLUMN("d:9,2,32"), COLUMN("d:18,2,64"), COLUMN("d:38,4"), COLUMN("d:76,4,256"),
        COLUMN("tdD"), COLUMN("ttn"), COLUMN("tsu:Europe/Oslo"), COLUMN("tDm"), COLUMN("tiM"), COLUMN("tiD"),
        COLUMN("tin"), COLUMN("u"), COLUMN("U"), COLUMN("z"), COLUMN("Z"), COLUMN("vu"), COLUMN("vz"),
        FIELD("l", "required", .flags = 0), FIELD("+l", "list", NULLABLE, ITEM("i")),
        FIELD("+L", "large_list", NULLABLE, ITEM("b")), FIELD("+vl", "list_view", NULLABLE, ITEM("u")),
        FIELD("+vL", "large_list_view", NULLABLE, ITEM("s")), FIELD("+w:3", "fixed_list", NULLABLE, ITEM("vu")),
        FIELD("+s", "struct", NULLABLE, CHILDREN(COLUMN("b"), COLUMN("u"))),
        FIELD("+m", "map", .flags = ARROW_FLAG_NULLABLE,
              CHILDREN(FIELD("+s", "pairs", CHILDREN(FIELD("u", "word", .flags = 0), FIELD("i", "count", NULLABLE))))),
        FIELD("+us:0,1", "sparse", NULLABLE, CHILDREN(COLUMN("i"), COLUMN("u"))),
        FIELD("+ud:7,3", "dense", NULLABLE, CHILDREN(COLUMN("u"), COLUMN("b"))),
        FIELD("s", "ordered", .flags = ARROW_FLAG_NULLABLE | ARROW_FLAG_DICTIONARY_ORDERED, .dictionary = COLUMN("u")),
        FIELD("+r", "runs", NULLABLE, RUNS("i", COLUMN("u"))),
        FIELD("+r", "short_runs", NULLABLE, RUNS("s", COLUMN("b"))),
        FIELD("w:16", "extension", NULLABLE,
              METADATA("ARROW:extension:name", "arrow.uuid", "ARROW:extension:metadata", "", "unit", "none")),
        FIELD("+l", "nested", NULLABLE,
              CHILDREN(FIELD("+s", "item", NULLABLE,
                             CHILDREN(FIELD("+l", "lists", NULLABLE, ITEM("vz")),
                                      FIELD("C", "codes", NULLABLE, .dictionary = FIELD("+l", "", NULLABLE, ITEM("i"))),
                                      FIELD("+r", "runs", NULLABLE, RUNS("l", COLUMN("g"))),
                                      FIELD("+ud:0,1", "either", NULLABLE, CHILDREN(COLUMN("n"), COLUMN("U")))))))));

const struct field* const plain_batch = FIELD(
    "+s", "",
    CHILDREN(FIELD("l", "id", .flags = 0), FIELD("u", "text", NULLABLE), FIELD("+l", "tags", NULLABLE, ITEM("i"))));

static void* zeroed(size_t size) {
  void* memory = calloc(1, size > 0 ? size : 1);
  if (memory == NULL) abort();
  return memory;
}

static int64_t count_children(const struct field* field) {
  int64_t count = 0;
  while (field->children != NULL && field->children[count] != NULL) count++;
  return count;
}

static char* encode_metadata(const char* const* strings) {
  if (strings == NULL) return NULL;
  size_t size = 4;
  int32_t count = 0;
  for (; strings[count] != NULL; count++) size += 4 + strlen(strings[count]);
  char *encoded = zeroed(size), *at = encoded + 4;
  memcpy(encoded, &(int32_t){count / 2}, 4);
  for (int32_t i = 0; i < count; i++) {
    int32_t length = (int32_t)strlen(strings[i]);
    memcpy(at, &length, 4);
    memcpy(at + 4, strings[i], (size_t)length);
    at += 4 + length;
  }
  return encoded;
}

static void drop_schema(struct ArrowSchema* schema) {
  if (schema != NULL && schema->release != NULL) schema->release(schema);
  free(schema);
}

static void release_schema(struct ArrowSchema* schema) {
  for (int64_t i = 0; i < schema->n_children; i++) drop_schema(schema->children[i]);
  drop_schema(schema->dictionary);
  free(schema->children);
  free((void*)schema->metadata);
  schema->release = NULL;
}

void sample_schema(const struct field* field, struct ArrowSchema* schema) {
  int64_t count = count_children(field);
  *schema = (struct ArrowSchema){.format = field->format,
                                 .name = field->name,
                                 .metadata = encode_metadata(field->metadata),
                                 .flags = field->flags,
                                 .n_children = count,
                                 .children = zeroed((size_t)count * sizeof(void*)),
                                 .release = release_schema};
  for (int64_t i = 0; i < count; i++) {
    sample_schema(field->children[i], schema->children[i] = zeroed(sizeof *schema));
  }
  if (field->dictionary != NULL) {
    sample_schema(field->dictionary, schema->dictionary = zeroed(sizeof *schema));
  }
}

enum { MAX_BUFFERS = 5 };

// Kept apart from the array's own pointers, which tests overwrite.
struct owned {
  const void* shown[MAX_BUFFERS];
  void* buffers[MAX_BUFFERS];
  size_t sizes[MAX_BUFFERS];
};

static int64_t nodes_alive;

int64_t samples_alive(void) { return __atomic_load_n(&nodes_alive, __ATOMIC_SEQ_CST); }

static void drop_array(struct ArrowArray* array) {
  if (array != NULL && array->release != NULL) array->release(array);
  free(array);
}

static void release_array(struct ArrowArray* array) {
  struct owned* owned = array->private_data;
  for (int64_t i = 0; i < array->n_children; i++) drop_array(array->children[i]);
  drop_array(array->dictionary);
  for (int i = 0; i < MAX_BUFFERS; i++) {
    // A reader that comes too late should not find the right values.
    if (owned->buffers[i] != NULL) explicit_bzero(owned->buffers[i], owned->sizes[i]);
    free(owned->buffers[i]);
  }
  free(array->children);
  free(owned);
  array->release = NULL;
  __atomic_sub_fetch(&nodes_alive, 1, __ATOMIC_SEQ_CST);
}

void sample_node(struct ArrowArray* array, int64_t length, int64_t null_count, int64_t n_buffers, int64_t n_children) {
  struct owned* owned = zeroed(sizeof *owned);
  *array = (struct ArrowArray){.length = length,
                               .null_count = null_count,
                               .n_buffers = n_buffers,
                               .n_children = n_children,
                               .buffers = owned->shown,
                               .children = zeroed((size_t)n_children * sizeof(void*)),
                               .release = release_array,
                               .private_data = owned};
  for (int64_t i = 0; i < n_children; i++) array->children[i] = zeroed(sizeof *array);
  __atomic_add_fetch(&nodes_alive, 1, __ATOMIC_SEQ_CST);
}

void* sample_buffer(struct ArrowArray* array, int64_t index, const void* bytes, size_t size) {
  struct owned* owned = array->private_data;
  owned->shown[index] = owned->buffers[index] = zeroed(size);
  owned->sizes[index] = size;
  if (bytes != NULL) memcpy(owned->buffers[index], bytes, size);
  return owned->buffers[index];
}

size_t sample_buffer_size(const struct ArrowArray* array, int64_t index) {
  return ((const struct owned*)array->private_data)->sizes[index];
}

static bool starts(const char* text, const char* prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool format_is_view(const char* format) { return format[0] == 'v'; }

size_t format_width(const char* format) {
  int bits = 128;
  if (starts(format, "w:")) return (size_t)atoi(format + 2);
  if (sscanf(format, "d:%*d,%*d,%d", &bits) == 1 || format[0] == 'd') return (size_t)bits / 8;
  if (format[0] == 't') return starts(format, "tin") ? 16 : strstr("tdD tiM", format) ? 4 : 8;
  return strchr("cC", *format)    ? 1
         : strchr("sSe", *format) ? 2
         : strchr("iIf", *format) ? 4
         : strchr("lLg", *format) ? 8
                                  : 0;
}

// One node in the making. It has rows slots, of which the first offset are not its own.
struct builder {
  const struct field* field;
  struct ArrowArray* array;
  int64_t rows;
  unsigned* seed;
};

static void build(const struct field*, int64_t offset, int64_t length, unsigned* seed, struct ArrowArray*);

static int64_t below(const struct builder* b, int64_t bound) { return rand_r(b->seed) % bound; }

// The suite runs on little-endian machines only.
static void store(void* values, size_t width, int64_t index, int64_t value) {
  memcpy((char*)values + (size_t)index * width, &value, width < 8 ? width : 8);
}

static void* new_buffer(const struct builder* b, int64_t index, int64_t count, size_t width) {
  return sample_buffer(b->array, index, NULL, (size_t)count * width);
}

static void build_child(const struct builder* b, int64_t index, int64_t length) {
  build(b->field->children[index], below(b, 4), length, b->seed, b->array->children[index]);
}

static void fill_letters(const struct builder* b, char* letters, int64_t count) {
  for (int64_t i = 0; i < count; i++) letters[i] = (char)('a' + below(b, 26));
}

static void build_validity(const struct builder* b) {
  if (!(b->field->flags & ARROW_FLAG_NULLABLE)) return;
  uint8_t* bits = new_buffer(b, 0, (b->rows + 7) / 8, 1);
  for (int64_t i = 0; i < b->rows; i++) {
    bool valid = below(b, 5) != 0;
    bits[i / 8] |= (uint8_t)(valid << i % 8);
    b->array->null_count += !valid && i >= b->array->offset;
  }
}

// Returns the last offset. The first is not 0.
static int64_t build_offsets(const struct builder* b, size_t width, int64_t longest) {
  void* offsets = new_buffer(b, 1, b->rows + 1, width);
  int64_t end = 2;
  store(offsets, width, 0, end);
  for (int64_t i = 1; i <= b->rows; i++) store(offsets, width, i, end += below(b, longest + 1));
  return end;
}

static void build_views(const struct builder* b) {
  enum { LONGEST = 30, INLINE = 12 };
  int32_t* views = new_buffer(b, 1, b->rows, 16);
  int64_t size = LONGEST + 8 * b->rows, *sizes = new_buffer(b, 4, 2, 8);
  char* data[2];
  for (int i = 0; i < 2; i++) fill_letters(b, data[i] = new_buffer(b, 2 + i, size, 1), sizes[i] = size);
  for (int32_t* view = views; view < views + 4 * b->rows; view += 4) {
    view[0] = (int32_t)below(b, LONGEST);
    if (view[0] <= INLINE) {
      fill_letters(b, (char*)&view[1], view[0]);
      continue;
    }
    view[2] = (int32_t)below(b, 2);
    view[3] = (int32_t)below(b, size - view[0]);
    memcpy(&view[1], data[view[2]] + view[3], 4);
  }
}

static void build_list_views(const struct builder* b, size_t width) {
  void *offsets = new_buffer(b, 1, b->rows, width), *sizes = new_buffer(b, 2, b->rows, width);
  for (int64_t i = 0; i < b->rows; i++) {
    store(offsets, width, i, below(b, 2 * b->rows));
    store(sizes, width, i, below(b, 4));
  }
  build_child(b, 0, 2 * b->rows + 3);
}

static void build_union(const struct builder* b, bool dense) {
  int ids[2];
  if (sscanf(b->field->format + 4, "%d,%d", &ids[0], &ids[1]) != 2) abort();
  int8_t* types = new_buffer(b, 0, b->rows, 1);
  int32_t* offsets = dense ? new_buffer(b, 1, b->rows, 4) : NULL;
  int32_t used[2] = {1, 1};
  for (int64_t i = 0; i < b->rows; i++) {
    int64_t child = below(b, 2);
    types[i] = (int8_t)ids[child];
    if (dense) offsets[i] = used[child]++;
  }
  for (int i = 0; i < 2; i++) build_child(b, i, dense ? used[i] : b->rows);
}

static void build_runs(const struct builder* b) {
  enum { RUN = 3 };
  int64_t runs = b->rows / RUN + 1;
  size_t width = format_width(b->field->children[0]->format);
  sample_node(b->array->children[0], runs, 0, 2, 0);
  void* ends = sample_buffer(b->array->children[0], 1, NULL, (size_t)runs * width);
  for (int64_t i = 0; i < runs; i++) store(ends, width, i, (i + 1) * RUN + below(b, 2));
  build_child(b, 1, runs);
}

static void build_values(const struct builder* b, size_t width) {
  enum { WORDS = 6 };
  void* values = new_buffer(b, 1, b->rows, width);
  int64_t bound = b->field->dictionary != NULL ? WORDS : 1000000000;
  for (int64_t i = 0; i < b->rows; i++) {
    store(values, width, i, below(b, bound));
    // Mark the far end of a wide value too, in a byte that keeps a decimal in range.
    if (width > 8) ((char*)values)[(size_t)(i + 1) * width - 2] = (char)below(b, 100);
  }
  if (b->field->dictionary == NULL) return;
  b->array->dictionary = zeroed(sizeof *b->array);
  build(b->field->dictionary, 1, WORDS, b->seed, b->array->dictionary);
}

static int64_t count_buffers(const char* format) {
  if (format[0] == 'n' || starts(format, "+r")) return 0;
  if (starts(format, "+s") || starts(format, "+w") || starts(format, "+us")) return 1;
  if (strchr("uUzZ", format[0]) || starts(format, "+v")) return 3;
  return format_is_view(format) ? 5 : 2;
}

static void build_nested(const struct builder* b) {
  const char* format = b->field->format;
  switch (format[1]) {
    case 'u': build_union(b, format[2] == 'd'); return;
    case 'r': build_runs(b); return;
    case 'v': build_list_views(b, format[2] == 'L' ? 8 : 4); break;
    case 'w': build_child(b, 0, b->rows * atoi(format + 3)); break;
    case 's':
      for (int64_t i = 0; i < b->array->n_children; i++) build_child(b, i, b->rows);
      break;
    default: build_child(b, 0, build_offsets(b, format[1] == 'L' ? 8 : 4, 3));
  }
  build_validity(b);
}

static void build(const struct field* field, int64_t offset, int64_t length, unsigned* seed, struct ArrowArray* array) {
  const struct builder b = {field, array, offset + length, seed};
  const char* format = field->format;
  sample_node(array, length, format[0] == 'n' ? length : 0, count_buffers(format), count_children(field));
  array->offset = offset;
  if (format[0] == 'n') return;
  if (format[0] == '+') {
    build_nested(&b);
    return;
  }
  build_validity(&b);
  if (format[0] == 'b') {
    uint8_t* bits = new_buffer(&b, 1, (b.rows + 7) / 8, 1);
    for (int64_t i = 0; i < (b.rows + 7) / 8; i++) bits[i] = (uint8_t)below(&b, 256);
  } else if (format_is_view(format)) {
    build_views(&b);
  } else if (format_width(format) > 0) {
    build_values(&b, format_width(format));
  } else {
    int64_t size = build_offsets(&b, strchr("UZ", format[0]) ? 8 : 4, 9);
    fill_letters(&b, new_buffer(&b, 2, size, 1), size);
  }
}

void sample_array(const struct field* field, int64_t rows, unsigned seed, struct ArrowArray* array) {
  build(field, 0, rows, &seed, array);
}

void sample_slice(const struct field* field, struct ArrowArray* array, int64_t offset, int64_t length) {
  array->offset += offset;
  array->length = length;
  if (array->null_count != 0) array->null_count = field->format[0] == 'n' ? length : -1;
}
