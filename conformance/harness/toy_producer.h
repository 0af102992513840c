// A small, correct Arrow producer that owes nothing to the library, for tests to use or to break.
// Batch n is a struct of four rows: id, the int32s 10n to 10n + 3 with row 2 null, and name, a
// string.
#ifndef TOY_PRODUCER_H
#define TOY_PRODUCER_H

#include <stdatomic.h>

#include "harness.h"

enum { TOY_ROWS = 4, TOY_ID = 0, TOY_NAME = 1 };

// Batches made and not yet wholly released.
extern atomic_int toy_live_batches;

void toy_schema(struct ArrowSchema* out);
void toy_batch(int n, struct ArrowDeviceArray* out);
arrowdev_layout toy_layout(void);
arrowdev_array toy_array(int n);

// These fail unless given batch n. The first takes an array on any device, and closes it.
void toy_take(arrowdev_array array, int n);
void toy_expect(const struct ArrowArray* batch, int n);

// The state of a stream, which must outlive it.
struct toy_source {
  int batches;
  int final_code;  // What get_next returns after the last batch.
  int schema_code;
  void (*tamper)(struct ArrowDeviceArray* batch, int n);
  atomic_int pulled, releases;
};

#define TOY_MESSAGE "the toy broke"

void toy_device_stream(struct toy_source* source, struct ArrowDeviceArrayStream* out);
void toy_plain_stream(struct toy_source* source, struct ArrowArrayStream* out);
arrowdev_stream toy_stream(struct toy_source* source);

#endif
