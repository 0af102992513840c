// The parts of the demo that know nothing of arrowdev, and use its header only for Arrow's structs.
#ifndef DEMO_H
#define DEMO_H

#include <arrowdev.h>
#include <stdbool.h>

// A few hundred MiB of made-up events. Every call gives the same batches.
#define SAMPLE_BATCHES 56
void sample_stream(struct ArrowArrayStream* out);

// Compares types, names, flags and metadata.
bool same_schema(const struct ArrowSchema* a, const struct ArrowSchema* b);

// Compares row i of a with row j of b by value, however each is laid out. Both are on the CPU.
bool same_value(const struct ArrowSchema* schema, const struct ArrowArray* a, int64_t i, const struct ArrowArray* b,
                int64_t j);

#endif
