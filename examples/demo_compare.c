// Compares Arrow values of any layout, straight from the columnar format's rules.
#include <stdio.h>
#include <stdlib.h>

#include "demo.h"

// One value. Its slot has the array's offset added, and so indexes the buffers.
struct value {
  const struct ArrowArray* array;
  int64_t slot;
};

// Bytes of a string, or rows of a list's child.
struct range {
  const uint8_t* bytes;
  int64_t start, size;
};

static bool starts_with(const char* text, const char* prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

static bool bit(const void* bitmap, int64_t index) { return ((const uint8_t*)bitmap)[index / 8] >> (index % 8) & 1; }

static int64_t integer(const void* buffer, int64_t width, int64_t index) {
  switch (width) {
    case 1: return ((const int8_t*)buffer)[index];
    case 2: return ((const int16_t*)buffer)[index];
    case 4: return ((const int32_t*)buffer)[index];
    default: return ((const int64_t*)buffer)[index];
  }
}

static int64_t fixed_width(const char* format) {
  int precision, scale, bits = 128;
  switch (format[0]) {
    case 'c':
    case 'C': return 1;
    case 's':
    case 'S':
    case 'e': return 2;
    case 'i':
    case 'I':
    case 'f': return 4;
    case 'w': return atoll(format + 2);
    case 'd': sscanf(format, "d:%d,%d,%d", &precision, &scale, &bits); return bits / 8;
    case 't': return strstr("tdD tts ttm tiM", format) ? 4 : strcmp(format, "tin") == 0 ? 16 : 8;
    default: return 8;
  }
}

static struct range between_offsets(struct value v, int64_t width) {
  int64_t start = integer(v.array->buffers[1], width, v.slot);
  return (struct range){NULL, start, integer(v.array->buffers[1], width, v.slot + 1) - start};
}

static struct range bytes_of(const char* format, struct value v) {
  const void* const* buffers = v.array->buffers;
  if (format[0] == 'v') {
    const int32_t* view = (const int32_t*)buffers[1] + 4 * v.slot;
    if (view[0] <= 12) return (struct range){(const uint8_t*)view, 4, view[0]};
    return (struct range){buffers[2 + view[2]], view[3], view[0]};
  }
  if (strchr("zuZU", format[0])) {
    struct range range = between_offsets(v, strchr("zu", format[0]) ? 4 : 8);
    range.bytes = buffers[2];
    return range;
  }
  int64_t width = fixed_width(format);
  return (struct range){buffers[1], v.slot * width, width};
}

static struct range rows_of(const char* format, struct value v) {
  if (format[1] == 'w') {
    int64_t size = atoll(format + 3);
    return (struct range){NULL, v.slot * size, size};
  }
  if (format[1] == 'v') {
    int64_t width = format[2] == 'l' ? 4 : 8;
    return (struct range){NULL, integer(v.array->buffers[1], width, v.slot),
                          integer(v.array->buffers[2], width, v.slot)};
  }
  return between_offsets(v, format[1] == 'L' ? 8 : 4);
}

static int64_t dictionary_row(const char* format, struct value v) {
  int64_t width = fixed_width(format), index = integer(v.array->buffers[1], width, v.slot);
  return strchr("CSI", format[0]) ? index & ((INT64_C(1) << 8 * width) - 1) : index;
}

static int64_t run_of(const struct ArrowSchema* schema, struct value v) {
  const struct ArrowArray* ends = v.array->children[0];
  int64_t width = fixed_width(schema->children[0]->format), low = 0, high = ends->length - 1;
  while (low < high) {
    int64_t middle = (low + high) / 2;
    if (integer(ends->buffers[1], width, ends->offset + middle) > v.slot) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

static bool same_union_value(const struct ArrowSchema* schema, struct value x, struct value y) {
  int64_t id = integer(x.array->buffers[0], 1, x.slot);
  if (id != integer(y.array->buffers[0], 1, y.slot)) return false;
  if (schema->format[2] == 'd') {
    x.slot = integer(x.array->buffers[1], 4, x.slot);
    y.slot = integer(y.array->buffers[1], 4, y.slot);
  }
  char* separator = strchr(schema->format, ':');
  for (int64_t c = 0; c < schema->n_children; c++) {
    if (strtol(separator + 1, &separator, 10) != id) continue;
    return same_value(schema->children[c], x.array->children[c], x.slot, y.array->children[c], y.slot);
  }
  return false;
}

static bool is_null(struct value v) {
  return v.array->null_count != 0 && v.array->buffers[0] && !bit(v.array->buffers[0], v.slot);
}

bool same_value(const struct ArrowSchema* schema, const struct ArrowArray* a, int64_t i, const struct ArrowArray* b,
                int64_t j) {
  const char* format = schema->format;
  struct value x = {a, a->offset + i}, y = {b, b->offset + j};

  if (format[0] == 'n') return true;
  if (starts_with(format, "+u")) return same_union_value(schema, x, y);
  if (starts_with(format, "+r")) {
    return same_value(schema->children[1], a->children[1], run_of(schema, x), b->children[1], run_of(schema, y));
  }
  if (is_null(x) || is_null(y)) return is_null(x) && is_null(y);
  if (schema->dictionary) {
    return same_value(schema->dictionary, a->dictionary, dictionary_row(format, x), b->dictionary,
                      dictionary_row(format, y));
  }
  if (format[0] == 'b') return bit(a->buffers[1], x.slot) == bit(b->buffers[1], y.slot);
  if (format[0] != '+') {
    struct range p = bytes_of(format, x), q = bytes_of(format, y);
    return p.size == q.size && (p.size == 0 || memcmp(p.bytes + p.start, q.bytes + q.start, (size_t)p.size) == 0);
  }

  struct range p = {NULL, x.slot, 1}, q = {NULL, y.slot, 1};
  if (format[1] != 's') {
    p = rows_of(format, x);
    q = rows_of(format, y);
  }
  if (p.size != q.size) return false;
  for (int64_t c = 0; c < schema->n_children; c++) {
    for (int64_t k = 0; k < p.size; k++) {
      if (!same_value(schema->children[c], a->children[c], p.start + k, b->children[c], q.start + k)) {
        return false;
      }
    }
  }
  return true;
}

static size_t metadata_size(const char* metadata) {
  int32_t pairs = 0, length;
  if (metadata) memcpy(&pairs, metadata, sizeof pairs);
  size_t size = pairs > 0 ? sizeof pairs : 0;
  for (int32_t i = 0; i < 2 * pairs; i++) {
    memcpy(&length, metadata + size, sizeof length);
    size += sizeof length + (size_t)length;
  }
  return size;
}

bool same_schema(const struct ArrowSchema* a, const struct ArrowSchema* b) {
  if (!a || !b) return a == b;
  size_t size = metadata_size(a->metadata);
  bool same = strcmp(a->format, b->format) == 0 && strcmp(a->name ? a->name : "", b->name ? b->name : "") == 0 &&
              a->flags == b->flags && size == metadata_size(b->metadata) &&
              (size == 0 || memcmp(a->metadata, b->metadata, size) == 0) && a->n_children == b->n_children &&
              same_schema(a->dictionary, b->dictionary);
  for (int64_t c = 0; same && c < a->n_children; c++) same = same_schema(a->children[c], b->children[c]);
  return same;
}
