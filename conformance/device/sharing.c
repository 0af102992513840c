// Producing: exports, slices, selections, wrapped buffers and leases.
#include "journeys.h"

static const struct field* const int32s = FIELD("i", "numbers", .flags = 0);

DEVICE_TEST(exports_slices_and_selections_share_the_buffers) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  CHECK_OK(arrowdev_array_wait(batch.array, NULL, PATIENCE, ERR));
  const void* text = buffer_address(batch.array, 2, 2);
  int64_t before = bytes_copied();
  arrowdev_array slice, selection, column;
  CHECK_OK(arrowdev_array_slice(batch.array, 5, 20, &slice, ERR));
  CHECK_OK(arrowdev_array_select(slice, (int64_t[]){2, 1}, 2, &selection, ERR));
  CHECK_OK(arrowdev_array_column(slice, 1, &column, ERR));
  struct ArrowDeviceArray exports[] = {export_array(batch.array, 0), export_array(batch.array, 0),
                                       export_array(selection, 0)};
  CHECK_EQ(bytes_copied(), before);
  CHECK(buffer_address(column, 0, 2) == text);
  for (int i = 0; i < 3; i++) {
    CHECK_EQ(exports[i].device_type, test_device()->device_type);
    CHECK_EQ(exports[i].device_id, test_device()->device_id);
    CHECK(exports[i].array.children[1]->buffers[2] == text);
  }

  struct ArrowArray reference;
  sample_array(plain_batch, 50, 1, &reference);
  sample_slice(plain_batch->children[1], reference.children[1], 5, 20);
  char* rows = rows_text(plain_batch->children[1], reference.children[1]);
  check_rows(plain_batch->children[1], column, rows);
  free(rows);
  reference.release(&reference);

  array_close(slice);
  array_close(selection);
  array_close(column);
  array_close(batch.array);
  exports[0].array.release(&exports[0].array);
  exports[2].array.release(&exports[2].array);
  batch.array = import_device(plain_batch, &exports[1]);
  check_rows(plain_batch, batch.array, batch.rows);
  batch_close(batch);
}

TEST(rows_and_columns_that_do_not_exist_are_refused) {
  struct batch batch = host_batch(plain_batch, 10, 1);
  arrowdev_array result;
  const int64_t slices[][2] = {{-1, 1}, {0, 11}, {11, 0}, {1, INT64_MAX}, {3, -1}};
  for (int i = 0; i < COUNT_OF(slices); i++) {
    CHECK_FAILS(arrowdev_array_slice(batch.array, slices[i][0], slices[i][1], &result, ERR), ARROWDEV_INVALID_ARGUMENT,
                "");
  }
  CHECK_FAILS(arrowdev_array_column(batch.array, 3, &result, ERR), ARROWDEV_INVALID_ARGUMENT, "");
  CHECK_FAILS(arrowdev_array_select(batch.array, (int64_t[]){0, -1}, 2, &result, ERR), ARROWDEV_INVALID_ARGUMENT, "");
  arrowdev_node node;
  CHECK_FAILS(arrowdev_array_node(batch.array, describe(batch.array).n_nodes, &node, NULL, 0, ERR),
              ARROWDEV_INVALID_ARGUMENT, "");
  batch_close(batch);
}

DEVICE_TEST(the_layout_of_an_array_outlives_it) {
  struct batch batch = device_batch(every_layout, 1, 1);
  arrowdev_layout layout;
  CHECK_OK(arrowdev_array_layout(batch.array, &layout, ERR));
  batch_close(batch);
  struct ArrowSchema ours, original;
  CHECK_OK(arrowdev_layout_export(layout, &ours, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  sample_schema(every_layout, &original);
  char *got = schema_text(&ours), *want = schema_text(&original);
  CHECK(strcmp(got, want) == 0);
  free(got);
  free(want);
  ours.release(&ours);
  original.release(&original);
}

DEVICE_TEST(a_child_moved_out_on_the_device_outlives_its_parent) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  struct ArrowDeviceArray parent = export_array(batch.array, ARROWDEV_FINISHED), child = parent;
  CHECK(parent.sync_event == NULL);
  batch_close(batch);
  child.array = *parent.array.children[2];
  parent.array.children[2]->release = NULL;
  parent.array.release(&parent.array);
  // These would take the memory if it had gone back to the pool.
  for (unsigned seed = 2; seed < 6; seed++) {
    batch_close(device_batch(plain_batch, 50, seed));
    drain();
  }

  struct ArrowArray reference;
  sample_array(plain_batch, 50, 1, &reference);
  struct batch tags = {plain_batch->children[2], import_device(plain_batch->children[2], &child),
                       rows_text(plain_batch->children[2], reference.children[2])};
  check_rows(tags.field, tags.array, tags.rows);
  reference.release(&reference);
  batch_close(tags);
}

struct owner {
  int releases;
  pthread_t thread;
};

static void release_owner(void* context) {
  struct owner* owner = context;
  owner->releases++;
  owner->thread = pthread_self();
}

static arrowdev_array wrap_numbers(int32_t* values, struct owner* owner, uint32_t flags) {
  arrowdev_layout layout = layout_of(int32s);
  arrowdev_wrap_options options = {.struct_size = sizeof options,
                                   .flags = flags,
                                   .release = owner != NULL ? release_owner : NULL,
                                   .release_context = owner};
  const arrowdev_node node = {.length = 3, .n_buffers = 2};
  arrowdev_buffer buffers[] = {{0}, {.address = values, .size = 11}};
  arrowdev_array array;
  CHECK_FAILS(arrowdev_array_wrap(layout, &node, 1, buffers, 2, &options, &array, ERR), ARROWDEV_INVALID_DATA,
              "numbers");
  buffers[1].size = 12;
  CHECK_OK(arrowdev_array_wrap(layout, &node, 1, buffers, 2, &options, &array, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return array;
}

static void* release_export(void* exported) {
  ((struct ArrowArray*)exported)->release(exported);
  return NULL;
}

TEST(wrapped_buffers_are_freed_once_by_the_last_release_on_its_thread) {
  int32_t values[] = {1, 2, 3};
  struct owner owner = {0};
  arrowdev_array array = wrap_numbers(values, &owner, 0);
  enum { EXPORTS = 8 };
  struct ArrowDeviceArray exports[EXPORTS];
  pthread_t threads[EXPORTS];
  for (int i = 0; i < EXPORTS; i++) exports[i] = export_array(array, 0);
  CHECK(exports[0].array.buffers[1] == values);
  array_close(array);
  for (int i = 1; i < EXPORTS; i++) CHECK_EQ(pthread_create(&threads[i], NULL, release_export, &exports[i]), 0);
  for (int i = 1; i < EXPORTS; i++) CHECK_EQ(pthread_join(threads[i], NULL), 0);
  CHECK_EQ(owner.releases, 0);
  CHECK_EQ(pthread_create(&threads[0], NULL, release_export, &exports[0]), 0);
  CHECK_EQ(pthread_join(threads[0], NULL), 0);
  CHECK_EQ(owner.releases, 1);
  CHECK(pthread_equal(owner.thread, threads[0]));
}

DEVICE_TEST(borrowed_buffers_are_copied_but_never_shared) {
  int32_t values[] = {1, 2, 3};
  arrowdev_array borrowed = wrap_numbers(values, NULL, 0);
  struct ArrowDeviceArray shared;
  CHECK_FAILS(arrowdev_array_export(borrowed, NULL, 0, NULL, &shared, ERR), ARROWDEV_COPY_REQUIRED, "");
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_LIFETIME_UNPROVABLE);
  struct ArrowArray copy;
  int32_t reason;
  CHECK_OK(
      arrowdev_array_export_cpu(borrowed, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &copy, &reason, ERR));
  CHECK_EQ(reason, ARROWDEV_REASON_LIFETIME_UNPROVABLE);
  arrowdev_array moved = transfer(borrowed, target(test_device()->device_type, test_device()->device_id, 0));
  array_close(borrowed);
  memset(values, 0, sizeof values);
  check_host_rows(int32s, &copy, "[1,2,3]");
  check_rows(int32s, moved, "[1,2,3]");
  copy.release(&copy);
  array_close(moved);
}

static void check_lease_refused(arrowdev_array array) {
  CHECK_FAILS(arrowdev_lease_begin(array, NULL, PATIENCE, ERR), ARROWDEV_COPY_REQUIRED, "");
  CHECK_EQ(ERR->reason, ARROWDEV_REASON_SHARED);
  CHECK_EQ(describe(array).leased, 0);
}

DEVICE_TEST(a_lease_is_granted_only_to_the_sole_holder) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  arrowdev_array column;
  CHECK_OK(arrowdev_array_column(batch.array, 0, &column, ERR));
  check_lease_refused(batch.array);
  check_lease_refused(column);
  array_close(column);

  const void* ids = buffer_address(batch.array, 1, 1);
  CHECK_OK(arrowdev_lease_begin(batch.array, NULL, PATIENCE, ERR));
  CHECK(describe(batch.array).leased && buffer_address(batch.array, 1, 1) == ids);
  CHECK_OK(arrowdev_lease_end(batch.array, NULL, ERR));
  CHECK_FAILS(arrowdev_lease_end(batch.array, NULL, ERR), ARROWDEV_WRONG_STATE, "lease");

  struct ArrowDeviceArray exported = export_array(batch.array, 0);
  check_lease_refused(batch.array);
  exported.array.release(&exported.array);
  // Only some devices can tell when that consumer's work ends. The others give a copy.
  CHECK_OK(arrowdev_lease_begin(batch.array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, ERR));
  CHECK_OK(arrowdev_lease_end(batch.array, NULL, ERR));
  int32_t type = test_device()->device_type;
  CHECK_EQ(buffer_address(batch.array, 1, 1) == ids,
           type == ARROW_DEVICE_CPU || type == ARROW_DEVICE_CUDA || type == ARROW_DEVICE_ROCM);
  check_rows(plain_batch, batch.array, batch.rows);
  batch_close(batch);
}

DEVICE_TEST(nothing_leaves_an_array_while_it_is_leased) {
  struct batch batch = device_batch(plain_batch, 50, 1);
  struct channel channel = channel_open(1 << 16);
  CHECK_OK(arrowdev_lease_begin(batch.array, NULL, PATIENCE, ERR));
  arrowdev_array result;
  struct ArrowDeviceArray exported;
  arrowdev_transfer_options to_cpu = target(ARROW_DEVICE_CPU, -1, 0);
  const int32_t refusal = ARROWDEV_WRONG_STATE;
  CHECK_FAILS(arrowdev_array_export(batch.array, NULL, 0, NULL, &exported, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_array_export_cpu(batch.array, NULL, 0, NULL, &exported.array, NULL, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_array_slice(batch.array, 0, 1, &result, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_array_column(batch.array, 0, &result, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_array_transfer(batch.array, &to_cpu, 0, &result, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_array_accept(batch.array, NULL, 0, &result, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_writer_send_array(channel.writer, batch.array, 0, ERR), refusal, "lease");
  CHECK_FAILS(arrowdev_lease_begin(batch.array, NULL, 0, ERR), refusal, "lease");
  channel_close(channel);
  batch_close(batch);
}

TEST(a_producers_buffers_are_written_only_with_its_word) {
  int32_t values[] = {1, 2, 3};
  struct owner owner = {0};
  arrowdev_array array = wrap_numbers(values, &owner, 0);
  check_lease_refused(array);
  CHECK_OK(arrowdev_lease_begin(array, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, ERR));
  ((int32_t*)buffer_address(array, 0, 1))[1] = 20;
  CHECK_OK(arrowdev_lease_end(array, NULL, ERR));
  check_rows(int32s, array, "[1,20,3]");
  CHECK_EQ(describe(array).reason, ARROWDEV_REASON_SHARED);
  CHECK_EQ(values[1], 2);
  array_close(array);

  array = wrap_numbers(values, &owner, ARROWDEV_EXCLUSIVE);
  CHECK_OK(arrowdev_lease_begin(array, NULL, 0, ERR));
  CHECK(buffer_address(array, 0, 1) == values);
  array_close(array);
  CHECK_EQ(owner.releases, 2);
}

DEVICE_TEST(an_allocated_array_is_aligned_and_leased) {
  arrowdev_layout layout = layout_of(FIELD("u", "words", NULLABLE));
  const arrowdev_node node = {.length = 2, .n_buffers = 3};
  arrowdev_buffer buffers[] = {{.size = 0}, {.size = 12}, {.size = 5}};
  // The host can fill pinned memory, whatever the device.
  int32_t type = test_device()->pinned_type != 0 ? test_device()->pinned_type : test_device()->device_type;
  arrowdev_transfer_options options = target(type, test_device()->device_id, 0);
  arrowdev_array array;
  CHECK_OK(arrowdev_array_allocate(layout, &node, 1, buffers, 3, &options, PATIENCE, &array, ERR));
  CHECK(describe(array).leased && buffer_address(array, 0, 0) == NULL);
  for (int i = 1; i < 3; i++) CHECK_EQ((int64_t)(uintptr_t)buffer_address(array, 0, i) % test_device()->alignment, 0);
  if (type == ARROW_DEVICE_CPU || type == test_device()->pinned_type) {
    memcpy(buffer_address(array, 0, 1), (int32_t[]){0, 2, 5}, 12);
    memcpy(buffer_address(array, 0, 2), "hiyou", 5);
    CHECK_OK(arrowdev_lease_end(array, NULL, ERR));
    check_rows(FIELD("u", "words", NULLABLE), array, "[\"hi\",\"you\"]");
  }
  array_close(array);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}
