// Columns go back into a batch.
#include "rival.h"

static arrowdev_array column_of(arrowdev_array batch, int64_t index) {
  arrowdev_array column;
  CHECK_OK(arrowdev_array_column(batch, index, &column, ERR));
  return column;
}

DEVICE_TEST(every_column_of_a_slice_replaces_itself_with_no_copy) {
  struct ArrowArray source;
  sample_array(every_layout, 30, 1, &source);
  arrowdev_array on_host = import_host(every_layout, &source), whole = to_device(on_host);
  arrowdev_array slice, joined;
  CHECK_OK(arrowdev_array_slice(whole, 3, 20, &slice, ERR));
  arrowdev_column columns[128];
  int64_t n = describe(slice).n_children, copied = bytes_copied();
  CHECK_LE(n, COUNT_OF(columns));
  for (int64_t i = 0; i < n; i++) columns[i] = (arrowdev_column){NULL, column_of(slice, n - 1 - i)};
  CHECK_OK(arrowdev_array_join(slice, columns, n, PATIENCE, &joined, ERR));
  CHECK_EQ(bytes_copied(), copied);
  for (int64_t i = 0; i < n; i++) array_close(columns[i].array);
  array_close(slice);
  array_close(whole);
  array_close(on_host);

  sample_array(every_layout, 30, 1, &source);
  sample_slice(every_layout, &source, 3, 20);
  char* rows = rows_text(every_layout, &source);
  check_rows(every_layout, joined, rows);
  free(rows);
  source.release(&source);
  array_close(joined);
}

DEVICE_TEST(a_new_column_goes_last_under_its_name) {
  struct batch batch = device_batch(plain_batch, 10, 1);
  struct batch result = device_batch(FIELD("g", "unnamed", .flags = 0), 10, 2);
  arrowdev_array joined;
  CHECK_OK(arrowdev_array_join(batch.array, &(arrowdev_column){"score", result.array}, 1, PATIENCE, &joined, ERR));
  int64_t n = describe(batch.array).n_children;
  CHECK_EQ(describe(joined).n_children, n + 1);
  arrowdev_array last = column_of(joined, n);
  CHECK(buffer_address(last, 0, 1) == buffer_address(result.array, 0, 1));
  check_rows(FIELD("g", "score", .flags = 0), last, result.rows);
  array_close(last);
  array_close(joined);
  batch_close(result);
  batch_close(batch);
}

FAKE_CUDA_TEST(columns_of_other_lengths_or_devices_do_not_join) {
  const struct field* ids = plain_batch->children[0];
  struct batch batch = device_batch(plain_batch, 10, 1);
  struct batch misfits[] = {device_batch(ids, 11, 1), host_batch(ids, 10, 1)};
  const char* causes[] = {"has 11 rows", "is on cpu"};
  arrowdev_array joined;
  for (int i = 0; i < 2; i++) {
    CHECK_FAILS(arrowdev_array_join(batch.array, &(arrowdev_column){"x", misfits[i].array}, 1, 0, &joined, ERR),
                ARROWDEV_INVALID_ARGUMENT, causes[i]);
    CHECK_FAILS(arrowdev_array_join(misfits[i].array, NULL, 0, 0, &joined, ERR), ARROWDEV_INVALID_ARGUMENT,
                "only a struct");
    batch_close(misfits[i]);
  }
  batch_close(batch);
}
