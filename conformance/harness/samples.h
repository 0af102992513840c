// Arrays of every layout, built and read by the suite's own code, so that the
// library is never the judge of its own output.
#ifndef CONFORMANCE_SAMPLES_H
#define CONFORMANCE_SAMPLES_H

#include <arrowdev.h>
#include <stdbool.h>
#include <stddef.h>

struct field {
  const char* format;
  const char* name;
  int64_t flags;
  // Ends with NULL.
  const struct field* const* children;
  const struct field* dictionary;
  // Keys and values in turn; ends with NULL.
  const char* const* metadata;
};

#define FIELD(format_, name_, ...) (&(const struct field){.format = format_, .name = name_, __VA_ARGS__})
#define NULLABLE .flags = ARROW_FLAG_NULLABLE
#define CHILDREN(...) \
  .children = (const struct field* const[]) { __VA_ARGS__, NULL }
#define METADATA(...) \
  .metadata = (const char* const[]) { __VA_ARGS__, NULL }

// A record batch with a column of every layout, flat and nested.
extern const struct field* const every_layout;
// A record batch of numbers, strings and lists, with no dictionary.
extern const struct field* const plain_batch;

void sample_schema(const struct field* field, struct ArrowSchema* schema);

// Seeded values with nulls. Every node below the top has an offset of its own.
// Each buffer is its own allocation of just its size, for the sanitizers.
void sample_array(const struct field* field, int64_t rows, unsigned seed, struct ArrowArray* array);

// Narrows the array in place, and leaves its nulls uncounted.
void sample_slice(const struct field* field, struct ArrowArray* array, int64_t offset, int64_t length);

// For arrays built by hand: a node with NULL buffers and children still to be started.
void sample_node(struct ArrowArray* array, int64_t length, int64_t null_count, int64_t n_buffers, int64_t n_children);
// Gives the node a buffer that holds a copy of the bytes, or zeros for NULL.
void* sample_buffer(struct ArrowArray* array, int64_t index, const void* bytes, size_t size);
size_t sample_buffer_size(const struct ArrowArray* array, int64_t index);

// How many nodes of samples have not been released.
int64_t samples_alive(void);

// The bytes of one value of a fixed-width format, or 0 for any other.
size_t format_width(const char* format);
bool format_is_view(const char* format);

// The values as text, such as [{13},null,{15}]. The caller frees it.
char* rows_text(const struct field* field, const struct ArrowArray* array);
// The formats, names, flags and metadata as text. The caller frees it.
char* schema_text(const struct ArrowSchema* schema);
// What in a host array falls short of a strict export, or NULL.
const char* export_fault(const struct field* field, const struct ArrowArray* array);

#endif
