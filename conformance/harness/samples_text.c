// Reads arrays by the columnar format's rules alone.
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "samples.h"

static int64_t load(const void* values, size_t width, int64_t index) {
  int64_t value = 0;
  memcpy(&value, (const char*)values + (size_t)index * width, width);
  int unused_bits = 64 - 8 * (int)width;
  return (int64_t)((uint64_t)value << unused_bits) >> unused_bits;
}

static bool bit(const void* bits, int64_t index) { return ((const uint8_t*)bits)[index / 8] >> index % 8 & 1; }

static bool has_bitmap(const char* format) {
  return format[0] != 'n' && strncmp(format, "+u", 2) != 0 && strcmp(format, "+r") != 0;
}

static void print_row(FILE*, const struct field*, const struct ArrowArray*, int64_t row);

static void print_rows(FILE* out, const struct field* field, const struct ArrowArray* array, int64_t first,
                       int64_t count) {
  fputc('[', out);
  for (int64_t i = 0; i < count; i++) {
    if (i > 0) fputc(',', out);
    print_row(out, field, array, first + i);
  }
  fputc(']', out);
}

static void print_string(FILE* out, const char* data, int64_t first, int64_t size) {
  fputc('"', out);
  for (int64_t i = first; i < first + size; i++) fputc(data[i] != 0 ? data[i] : '0', out);
  fputc('"', out);
}

static void print_view(FILE* out, const struct ArrowArray* array, int64_t slot) {
  const char* view = (const char*)array->buffers[1] + 16 * slot;
  int64_t size = load(view, 4, 0), buffer = load(view, 4, 2), offset = load(view, 4, 3);
  if (size <= 12) {
    print_string(out, view, 4, size);
  } else if (buffer >= array->n_buffers - 3 || offset + size > load(array->buffers[array->n_buffers - 1], 8, buffer) ||
             memcmp(view + 4, (const char*)array->buffers[2 + buffer] + offset, 4) != 0) {
    fputs("<bad view>", out);
  } else {
    print_string(out, array->buffers[2 + buffer], offset, size);
  }
}

static void print_nested(FILE* out, const struct field* field, const struct ArrowArray* array, int64_t slot) {
  const char* format = field->format;
  size_t width = strchr(format, 'L') != NULL ? 8 : 4;
  int64_t first, count;
  switch (format[1]) {
    case 's':
      fputc('{', out);
      for (int64_t i = 0; i < array->n_children; i++) {
        if (i > 0) fputc(',', out);
        print_row(out, field->children[i], array->children[i], slot);
      }
      fputc('}', out);
      return;
    case 'u': {
      int64_t id = load(array->buffers[0], 1, slot);
      int child = id != atoi(format + 4);
      fprintf(out, "%" PRId64 ":", id);
      print_row(out, field->children[child], array->children[child],
                format[2] == 'd' ? load(array->buffers[1], 4, slot) : slot);
      return;
    }
    case 'r': {
      const struct ArrowArray* ends = array->children[0];
      width = format_width(field->children[0]->format);
      int64_t run = 0;
      while (run < ends->length && load(ends->buffers[1], width, ends->offset + run) <= slot) run++;
      print_row(out, field->children[1], array->children[1], run);
      return;
    }
    case 'w':
      count = atoi(format + 3);
      first = slot * count;
      break;
    default:
      first = load(array->buffers[1], width, slot);
      count =
          format[1] == 'v' ? load(array->buffers[2], width, slot) : load(array->buffers[1], width, slot + 1) - first;
  }
  print_rows(out, field->children[0], array->children[0], first, count);
}

static void print_row(FILE* out, const struct field* field, const struct ArrowArray* array, int64_t row) {
  const char* format = field->format;
  int64_t slot = array->offset + row;
  size_t width = format_width(format);
  if (row < 0 || row >= array->length) {
    fputs("<out of bounds>", out);
  } else if (format[0] == 'n' || (has_bitmap(format) && array->buffers[0] != NULL && !bit(array->buffers[0], slot))) {
    fputs("null", out);
  } else if (field->dictionary != NULL) {
    print_row(out, field->dictionary, array->dictionary, load(array->buffers[1], width, slot));
  } else if (format[0] == '+') {
    print_nested(out, field, array, slot);
  } else if (format[0] == 'b') {
    fputs(bit(array->buffers[1], slot) ? "true" : "false", out);
  } else if (format_is_view(format)) {
    print_view(out, array, slot);
  } else if (width > 8) {
    const uint8_t* bytes = (const uint8_t*)array->buffers[1] + (size_t)slot * width;
    for (size_t i = 0; i < width; i++) fprintf(out, "%02x", bytes[i]);
  } else if (width > 0) {
    fprintf(out, "%" PRId64, load(array->buffers[1], width, slot));
  } else {
    width = strchr("UZ", format[0]) != NULL ? 8 : 4;
    int64_t first = load(array->buffers[1], width, slot);
    print_string(out, array->buffers[2], first, load(array->buffers[1], width, slot + 1) - first);
  }
}

char* rows_text(const struct field* field, const struct ArrowArray* array) {
  char* text;
  size_t size;
  FILE* out = open_memstream(&text, &size);
  print_rows(out, field, array, 0, array->length);
  fclose(out);
  return text;
}

static void print_schema(FILE* out, const struct ArrowSchema* schema) {
  fprintf(out, "(%s '%s' %" PRId64, schema->format, schema->name != NULL ? schema->name : "", schema->flags);
  int64_t strings = schema->metadata != NULL ? 2 * load(schema->metadata, 4, 0) : 0;
  for (int64_t at = 4; strings > 0; strings--) {
    int64_t size = load(schema->metadata + at, 4, 0);
    print_string(out, schema->metadata, at + 4, size);
    at += 4 + size;
  }
  for (int64_t i = 0; i < schema->n_children; i++) print_schema(out, schema->children[i]);
  if (schema->dictionary != NULL) {
    fputs(" of ", out);
    print_schema(out, schema->dictionary);
  }
  fputc(')', out);
}

char* schema_text(const struct ArrowSchema* schema) {
  char* text;
  size_t size;
  FILE* out = open_memstream(&text, &size);
  print_schema(out, schema);
  fclose(out);
  return text;
}

static int64_t count_nulls(const char* format, const struct ArrowArray* array) {
  if (format[0] == 'n') return array->length;
  if (!has_bitmap(format) || array->buffers[0] == NULL) return 0;
  int64_t nulls = 0;
  for (int64_t i = 0; i < array->length; i++) nulls += !bit(array->buffers[0], array->offset + i);
  return nulls;
}

const char* export_fault(const struct field* field, const struct ArrowArray* array) {
  if (array->release == NULL) return "a node has no release";
  if (field->format[0] == 'n' && array->n_buffers != 0) return "the null type has a buffer";
  if (array->null_count != count_nulls(field->format, array)) return "a null_count is wrong or -1";
  for (int64_t i = has_bitmap(field->format); i < array->n_buffers; i++) {
    if (array->buffers[i] == NULL) return "a buffer other than the bitmap is NULL";
    if (array->length == 0 && (uintptr_t)array->buffers[i] < 4096) return "a buffer is no address";
  }
  const char* fault = NULL;
  for (int64_t i = 0; i < array->n_children && fault == NULL; i++) {
    fault = export_fault(field->children[i], array->children[i]);
  }
  if (fault != NULL || field->dictionary == NULL) return fault;
  return export_fault(field->dictionary, array->dictionary);
}
