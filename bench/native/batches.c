// Record batches of size int64 columns, from a producer that costs nothing itself.

#include <nanoarrow/nanoarrow.h>
#include <stdlib.h>

#include "bench.h"

enum { ROWS = 1024, MOST_COLUMNS = 1000 };

static struct ArrowSchema schema;
static struct ArrowArray batch;
static arrowdev_layout layout;

static void mark_schema(struct ArrowSchema* released) { released->release = NULL; }

static void mark_array(struct ArrowArray* released) { released->release = NULL; }

static void make_batch(int64_t n) {
  static struct ArrowSchema field = {.format = "l", .name = "x", .release = mark_schema};
  static struct ArrowSchema* fields[MOST_COLUMNS];
  static struct ArrowArray columns[MOST_COLUMNS], *children[MOST_COLUMNS];
  static const void *buffers[MOST_COLUMNS][2], *no_validity[1];
  for (int64_t i = 0; i < n; i++) {
    buffers[i][1] = random_bytes(ROWS * 8);
    columns[i] = (struct ArrowArray){ROWS, .n_buffers = 2, .buffers = buffers[i], .release = mark_array};
    fields[i] = &field;
    children[i] = &columns[i];
  }
  schema = (struct ArrowSchema){"+s", .n_children = n, .children = fields, .release = mark_schema};
  batch = (struct ArrowArray){
      ROWS, .n_buffers = 1, .n_children = n, .buffers = no_validity, .children = children, .release = mark_array};
  MUST(arrowdev_layout_create(&schema, &layout, &error));
}

static arrowdev_array import_batch(void) {
  struct ArrowArray moved = batch;
  arrowdev_array array;
  MUST(arrowdev_array_import_cpu(layout, &moved, NULL, &array, &error));
  return array;
}

// Gives the array to a consumer, which releases it.
static void consume(arrowdev_array array, bool reads) {
  struct ArrowDeviceArray out;
  MUST(arrowdev_array_export(array, NULL, 0, NULL, &out, &error));
  MUST(arrowdev_array_close(array, &error));
  for (int64_t i = 0; reads && i < out.array.n_children; i++) {
    read_every_byte(out.array.children[i]->buffers[1], ROWS * 8);
  }
  out.array.release(&out.array);
}

static void import_and_export(const work* w) { consume(import_batch(), w->reads); }

void import_export(const work* w) {
  make_batch(w->size);
  measure(w, import_and_export);
}

static arrowdev_reader reader;
static arrowdev_writer writer;

// Both ends are in this thread, as they are for the peer, so their times add up.
static void send_and_receive(const work* w) {
  arrowdev_array array = import_batch();
  MUST(arrowdev_writer_send_array(writer, array, 0, &error));
  MUST(arrowdev_array_close(array, &error));
  MUST(arrowdev_reader_receive_array(reader, -1, NULL, 0, &array, NULL, &error));
  consume(array, w->reads);
}

void arena_batch(const work* w) {
  make_batch(w->size);
  writer = open_writer(open_arena(4 * w->size * ROWS * 8, 1, 0, &reader));
  measure(w, send_and_receive);
}

static char* slab;

static void copy_columns(const work* w) {
  for (int64_t i = 0; i < w->size; i++) memcpy(slab + i * ROWS * 8, batch.children[i]->buffers[1], ROWS * 8);
  __asm__ volatile("" : : : "memory");
}

void memcpy_columns(const work* w) {
  make_batch(w->size);
  slab = shared_bytes(w->size * ROWS * 8);
  measure(w, copy_columns);
}

static void check_with_layout(const work* w) {
  (void)w;
  MUST(arrowdev_layout_check(layout, &batch, &error));
}

void layout_check(const work* w) {
  make_batch(w->size);
  measure(w, check_with_layout);
}

static struct ArrowArrayView view;

// The minimal level is nanoarrow's that reads no buffer.
static void check_with_nanoarrow(const work* w) {
  (void)w;
  if (ArrowArrayViewSetArrayMinimal(&view, &batch, NULL) != NANOARROW_OK) abort();
}

void nanoarrow_check(const work* w) {
  make_batch(w->size);
  if (ArrowArrayViewInitFromSchema(&view, &schema, NULL) != NANOARROW_OK) abort();
  measure(w, check_with_nanoarrow);
}
