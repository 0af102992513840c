#include "release.h"

#include <stdlib.h>

#include "../../host/foreign/forked.h"
#include "_cgo_export.h"

// Defines name(node), which marks a tree released and counts the structs of ours that were in it.
// A child that someone has replaced, or given another callback, is released through that.
#define DEFINE_MARK(name, type, ours)                                          \
  static void ours(type* node);                                                \
  static int64_t name(type* node);                                             \
  static int64_t name##_below(const type* parent, type* node) {                \
    if (node == NULL || node->release == NULL) return 0;                       \
    if (node->release == ours && node->private_data == parent->private_data) { \
      return name(node);                                                       \
    }                                                                          \
    node->release(node);                                                       \
    return 0;                                                                  \
  }                                                                            \
  static int64_t name(type* node) {                                            \
    int64_t count = 1 + name##_below(node, node->dictionary);                  \
    for (int64_t i = 0; i < node->n_children; i++) {                           \
      count += name##_below(node, node->children[i]);                          \
    }                                                                          \
    node->release = NULL;                                                      \
    return count;                                                              \
  }

DEFINE_MARK(mark_schema, struct ArrowSchema, release_schema)
DEFINE_MARK(mark_array, struct ArrowArray, release_array)

static bool was_last(arrowdev_export_block* block, int64_t count) {
  return __atomic_sub_fetch(&block->unreleased, count, __ATOMIC_ACQ_REL) == 0;
}

static arrowdev_export_block* spare;

static void recycle(arrowdev_export_block* block) {
  enum { LARGEST_SPARE = 256 << 10 };
  free(block->size > LARGEST_SPARE ? block : __atomic_exchange_n(&spare, block, __ATOMIC_ACQ_REL));
}

static void release_schema(struct ArrowSchema* schema) {
  if (schema == NULL || schema->release == NULL) return;
  arrowdev_export_block* block = schema->private_data;
  if (was_last(block, mark_schema(schema))) free(block);
}

static void release_array(struct ArrowArray* array) {
  if (array == NULL || array->release == NULL) return;
  arrowdev_export_block* block = array->private_data;
  if (!was_last(block, mark_array(array))) return;
  if (!inherited) arrowdev_go_export_released(block->id);
  recycle(block);
}

uintptr_t arrowdev_schema_releaser(void) { return (uintptr_t)release_schema; }

uintptr_t arrowdev_array_releaser(void) { return (uintptr_t)release_array; }

uintptr_t arrowdev_spare_block(void) { return (uintptr_t)&spare; }

uintptr_t arrowdev_zeros(void) {
  static const char zeros[64] __attribute__((aligned(64)));
  return (uintptr_t)zeros;
}

int arrowdev_release_array_copy(arrowdev_array_words array) {
  struct ArrowArray moved;
  memcpy(&moved, &array, sizeof moved);
  moved.release(&moved);
  return moved.release == NULL;
}

int arrowdev_release_schema_copy(const struct ArrowSchema* schema) {
  struct ArrowSchema moved = *schema;
  moved.release(&moved);
  return moved.release == NULL;
}
