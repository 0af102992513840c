// Every layout, whole and sliced, on every path.
#include "journeys.h"

static void check_slice_on_every_path(const struct field* field, int64_t offset, int64_t length) {
  struct ArrowArray source;
  sample_array(field, offset + length + 5, (unsigned)offset + 1, &source);
  sample_slice(field, &source, offset, length);
  char* rows = rows_text(field, &source);
  check_every_path(field, &source, rows);
  free(rows);
}

DEVICE_TEST(a_batch_of_every_layout_survives_every_path) {
  const int64_t offsets[] = {0, 1, 7, 8, 9, 65};
  for (int i = 0; i < COUNT_OF(offsets); i++) {
    check_slice_on_every_path(every_layout, offsets[i], 21);
  }
}

DEVICE_TEST(each_layout_survives_every_path_as_the_top_node) {
  for (const struct field* const* column = every_layout->children; *column != NULL; column++) {
    check_slice_on_every_path(*column, 9, 70);
  }
}

DEVICE_TEST(empty_batches_survive_every_path) {
  check_slice_on_every_path(every_layout, 3, 0);
  struct ArrowArray source;
  sample_array(every_layout, 0, 1, &source);
  check_every_path(every_layout, &source, "[]");
  sample_node(&source, 3, 0, 1, 0);
  check_every_path(FIELD("+s", "no columns", .flags = 0), &source, "[{},{},{}]");
}

DEVICE_TEST(a_slice_taken_on_the_device_survives_every_path) {
  struct batch whole = device_batch(every_layout, 100, 4);
  const int64_t slices[][2] = {{1, 30}, {65, 35}, {9, 1}, {100, 0}};
  for (int i = 0; i < COUNT_OF(slices); i++) {
    struct ArrowArray reference;
    sample_array(every_layout, 100, 4, &reference);
    sample_slice(every_layout, &reference, slices[i][0], slices[i][1]);
    char* rows = rows_text(every_layout, &reference);
    reference.release(&reference);
    arrowdev_array slice;
    CHECK_OK(arrowdev_array_slice(whole.array, slices[i][0], slices[i][1], &slice, ERR));
    for (enum path path = 0; path < PATHS; path++) {
      arrowdev_array arrived = travel(path, every_layout, slice);
      check_rows(every_layout, arrived, rows);
      array_close(arrived);
    }
    array_close(slice);
    free(rows);
  }
  batch_close(whole);
}

DEVICE_TEST(every_layout_can_be_handed_over_on_the_device_and_brought_back) {
  struct batch batch = device_batch(every_layout, 40, 5);
  for (enum path path = 0; path < PATHS; path++) {
    arrowdev_array foreign = travel(PATH_OTHER_RUNTIME, every_layout, batch.array);
    array_close(batch.array);
    batch.array = travel(path, every_layout, foreign);
    array_close(foreign);
    check_rows(every_layout, batch.array, batch.rows);
  }
  batch_close(batch);
}

static const struct field* const nested_batch =
    FIELD("+s", "",
          CHILDREN(FIELD("vu", "view", NULLABLE), FIELD("U", "text", NULLABLE),
                   FIELD("+l", "events", NULLABLE,
                         CHILDREN(FIELD("+s", "item", NULLABLE,
                                        CHILDREN(FIELD("b", "seen", NULLABLE), FIELD("u", "name", NULLABLE)))))));

static void check_small_copy(enum path path, arrowdev_array slice, const char* rows) {
  int64_t before = bytes_copied();
  arrowdev_array arrived = travel(path, nested_batch, slice);
  int64_t moved = bytes_copied() - before;
  // A device that puts each buffer on a page of its own gets the padding in the same transfer.
  enum { BUFFERS = 14 };
  int64_t padding = path == PATH_DEVICE ? BUFFERS * (test_device()->alignment - 64) : 0;
  if (moved <= 0 || moved >= 8192 + padding) FAIL("ten rows moved %lld bytes", (long long)moved);
  check_rows(nested_batch, arrived, rows);
  array_close(arrived);
}

DEVICE_TEST(ten_rows_of_a_million_move_under_8_kib) {
  struct ArrowArray source;
  sample_array(nested_batch, 1000000, 6, &source);
  struct ArrowArray window = source;
  sample_slice(nested_batch, &window, 654321, 10);
  char* rows = rows_text(nested_batch, &window);
  arrowdev_array wholes[2] = {import_host(nested_batch, &source)};
  wholes[1] = to_device(wholes[0]);
  for (int i = 0; i < 2; i++) {
    arrowdev_array slice;
    CHECK_OK(arrowdev_array_slice(wholes[i], 654321, 10, &slice, ERR));
    check_small_copy(PATH_ARENA, slice, rows);
    check_small_copy(PATH_DEVICE, slice, rows);
    array_close(slice);
    array_close(wholes[i]);
  }
  free(rows);
}
