// Inputs of the kinds that have broken other libraries.
#include <sys/mman.h>

#include "journeys.h"

static const struct field* const int32s = FIELD("i", "numbers", NULLABLE);
static const struct field* const strings = FIELD("u", "words", NULLABLE);
static const struct field* const views = FIELD("vu", "views", NULLABLE);

#define VALUES(array, index, type, ...) \
  sample_buffer(array, index, (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

DEVICE_TEST(offsets_of_a_struct_and_its_child_each_apply_once) {
  struct ArrowArray source;
  sample_node(&source, 3, 1, 1, 1);
  source.offset = 2;
  VALUES(&source, 0, uint8_t, 0xF7);
  sample_node(source.children[0], 6, 0, 2, 0);
  source.children[0]->offset = 1;
  VALUES(source.children[0], 1, int32_t, 10, 11, 12, 13, 14, 15, 16);
  check_every_path(FIELD("+s", "", NULLABLE, CHILDREN(int32s)), &source, "[{13},null,{15}]");
}

DEVICE_TEST(a_string_slice_is_the_same_after_three_round_trips) {
  for (enum path path = 0; path < PATHS; path++) {
    struct ArrowArray source;
    sample_node(&source, 2, 0, 3, 0);
    source.offset = 2;
    VALUES(&source, 1, int32_t, 0, 1, 3, 6, 7, 9);
    sample_buffer(&source, 2, "pqqrrrstt", 9);
    for (int trip = 0; trip < 3; trip++) {
      arrowdev_array array = import_host(strings, &source);
      arrowdev_array arrived = travel(path, strings, array);
      CHECK_OK(arrowdev_array_export_cpu(arrived, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &source, NULL,
                                         ERR));
      check_host_rows(strings, &source, "[\"rrr\",\"s\"]");
      array_close(arrived);
      array_close(array);
    }
    source.release(&source);
  }
}

static void four_numbers(struct ArrowArray* array, int64_t null_count) {
  sample_node(array, 4, null_count, 2, 0);
  VALUES(array, 1, int32_t, 1, 2, 3, 4);
}

DEVICE_TEST(an_uncounted_null_count_is_counted) {
  struct ArrowArray source;
  four_numbers(&source, -1);
  VALUES(&source, 0, uint8_t, 0x0B);
  check_every_path(int32s, &source, "[1,2,null,4]");
  four_numbers(&source, -1);
  check_every_path(int32s, &source, "[1,2,3,4]");
}

TEST(nulls_without_a_bitmap_are_refused_and_stay_with_the_caller) {
  struct ArrowArray source;
  sample_node(&source, 4, 0, 1, 1);
  four_numbers(source.children[0], 2);
  arrowdev_layout layout = layout_of(FIELD("+s", "", CHILDREN(int32s)));
  arrowdev_array array;
  CHECK_FAILS(arrowdev_layout_check(layout, &source, ERR), ARROWDEV_INVALID_DATA, "numbers");
  CHECK_FAILS(arrowdev_array_import_cpu(layout, &source, NULL, &array, ERR), ARROWDEV_INVALID_DATA, "numbers");
  source.children[0]->null_count = 0;
  CHECK_OK(arrowdev_layout_check(layout, &source, ERR));
  source.release(&source);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

static void empty_strings(int form, struct ArrowArray* array) {
  sample_node(array, 0, 0, 3, 0);
  if (form == 1) {
    VALUES(array, 1, int32_t, 0);
    array->buffers[2] = (void*)1;
  } else if (form == 2) {
    VALUES(array, 1, int32_t, 77);
  } else if (form == 3) {
    array->offset = 3;
    VALUES(array, 1, int32_t, 0, 1, 2, 3);
    sample_buffer(array, 2, "abc", 3);
  }
}

DEVICE_TEST(every_form_of_empty_strings_is_exported_in_the_strict_one) {
  for (int form = 0; form < 4; form++) {
    struct ArrowArray source, exported;
    empty_strings(form, &source);
    arrowdev_array array = import_host(strings, &source);
    for (enum path path = 0; path < PATHS; path++) {
      arrowdev_array arrived = travel(path, strings, array);
      struct ArrowDeviceArray there = export_array(arrived, 0);
      CHECK_OK(arrowdev_array_export_cpu(arrived, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &exported,
                                         NULL, ERR));
      for (int i = 1; i < 3; i++) {
        CHECK(exported.buffers[i] != NULL && (uintptr_t)exported.buffers[i] % 8 == 0);
        CHECK(there.array.buffers[i] != NULL && (uintptr_t)there.array.buffers[i] % 8 == 0);
      }
      CHECK_EQ(exported.offset, 0);
      CHECK_EQ(*(const int32_t*)exported.buffers[1], 0);
      there.array.release(&there.array);
      exported.release(&exported);
      array_close(arrived);
    }
    array_close(array);
  }
}

struct view {
  int32_t length;
  char prefix[4];
  int32_t buffer, offset;
};

#define THIRTEEN "thirteen long"
#define FORTY "forty characters, in the second buffer.."

static struct view* five_views(struct ArrowArray* array) {
  sample_node(array, 5, 1, 5, 0);
  VALUES(array, 0, uint8_t, 0x17);
  struct view* cells = sample_buffer(array, 1, NULL, 5 * sizeof *cells);
  cells[1].length = 12;
  memcpy((char*)&cells[1] + 4, "twelve bytes", 12);
  cells[2] = (struct view){13, {'t', 'h', 'i', 'r'}, 0, 0};
  cells[4] = (struct view){40, {'f', 'o', 'r', 't'}, 1, 3};
  sample_buffer(array, 2, THIRTEEN, 13);
  sample_buffer(array, 3, "..." FORTY, 43);
  VALUES(array, 4, int64_t, 13, 43);
  return cells;
}

DEVICE_TEST(views_keep_their_values_inline_or_not) {
  struct ArrowArray source;
  five_views(&source);
  sample_slice(views, &source, 1, 4);
  check_every_path(views, &source, "[\"twelve bytes\",\"" THIRTEEN "\",null,\"" FORTY "\"]");
  sample_node(&source, 1, 0, 3, 0);
  VALUES(&source, 1, struct view, {2, "ab", 0, 0});
  check_every_path(views, &source, "[\"ab\"]");
}

DEVICE_TEST(a_view_of_a_missing_buffer_fails_full_validation_and_is_never_followed) {
  struct ArrowArray source;
  five_views(&source)[4].buffer = 2;
  arrowdev_array array = import_host(views, &source), copy;
  CHECK_OK(arrowdev_array_validate(array, NULL, 0, ERR));
  CHECK_FAILS(arrowdev_array_validate(array, OPTIONS(.flags = ARROWDEV_VALIDATE_FULL), 0, ERR), ARROWDEV_INVALID_DATA,
              "views");
  arrowdev_transfer_options options =
      target(test_device()->device_type, test_device()->device_id, ARROWDEV_ALWAYS_COPY);
  CHECK_FAILS(arrowdev_array_transfer(array, &options, PATIENCE, &copy, ERR), ARROWDEV_INVALID_DATA, "views");
  array_close(array);
}

DEVICE_TEST(the_null_type_is_exported_with_no_buffer) {
  for (int n_buffers = 0; n_buffers < 2; n_buffers++) {
    struct ArrowArray source;
    sample_node(&source, 2, 2, n_buffers, 0);
    check_every_path(FIELD("n", "nothing", NULLABLE), &source, "[null,null]");
  }
}

DEVICE_TEST(the_type_ids_of_a_union_are_not_taken_for_a_bitmap) {
  struct ArrowArray source;
  sample_node(&source, 3, 0, 1, 2);
  VALUES(&source, 0, int8_t, 0, 1, 0);
  four_numbers(source.children[0], 0);
  four_numbers(source.children[1], 0);
  check_every_path(FIELD("+us:0,1", "either", CHILDREN(int32s, int32s)), &source, "[0:1,1:2,0:3]");
}

TEST(a_cpu_array_is_shared_whatever_its_id_and_reserved_words) {
  for (int64_t id = -1; id <= 0; id++) {
    struct ArrowDeviceArray source = {.device_type = ARROW_DEVICE_CPU, .device_id = id, .reserved = {-1, 0x5A5A, 7}};
    four_numbers(&source.array, 0);
    const void* values = source.array.buffers[1];
    int64_t copied = bytes_copied(), imports = test_counter(ARROWDEV_COUNTER_ZERO_COPY_IMPORTS);
    arrowdev_array array = import_device(int32s, &source);
    struct ArrowDeviceArray exported = export_array(array, 0);
    CHECK(exported.array.buffers[1] == values && exported.sync_event == NULL);
    CHECK_EQ(exported.device_id, -1);
    CHECK_EQ(bytes_copied(), copied);
    CHECK_EQ(test_counter(ARROWDEV_COUNTER_ZERO_COPY_IMPORTS), imports + 1);
    exported.array.release(&exported.array);
    array_close(array);
  }
}

DEVICE_TEST(device_buffers_are_not_read_by_import_checks_export_or_release) {
  char* pages = mmap(NULL, 3 * 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(pages != MAP_FAILED);
  struct ArrowDeviceArray source = {.device_type = ARROW_DEVICE_CUDA, .device_id = 0};
  sample_node(&source.array, 100, -1, 3, 0);
  for (int i = 0; i < 3; i++) source.array.buffers[i] = pages + i * 65536;
  arrowdev_array array = import_device(strings, &source), slice;
  CHECK_OK(arrowdev_array_validate(array, NULL, 0, ERR));
  CHECK_OK(arrowdev_array_slice(array, 3, 50, &slice, ERR));
  struct ArrowDeviceArray exported = export_array(slice, 0);
  CHECK_EQ(exported.device_type, ARROW_DEVICE_CUDA);
  CHECK(exported.array.buffers[2] == pages + 2 * 65536);
  exported.array.release(&exported.array);
  array_close(slice);
  array_close(array);
  CHECK_EQ(munmap(pages, 3 * 65536), 0);
}

static void* release_array(void* array) {
  ((struct ArrowArray*)array)->release(array);
  return NULL;
}

TEST(a_child_moved_out_keeps_its_unit_until_any_thread_releases_it) {
  struct channel channel = channel_open(1 << 16);
  struct batch batch = host_batch(plain_batch, 100, 1), other = host_batch(plain_batch, 100, 2);
  arrowdev_array received = channel_pass(channel, batch.array);
  struct ArrowDeviceArray parent = export_array(received, 0);
  array_close(received);
  struct ArrowArray child = *parent.array.children[1];
  parent.array.children[1]->release = NULL;
  char* rows = rows_text(plain_batch->children[1], &child);
  parent.array.release(&parent.array);

  for (int i = 0; i < 100; i++) array_close(channel_pass(channel, other.array));
  check_host_rows(plain_batch->children[1], &child, rows);
  int64_t held = channel_held_units(channel);
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, release_array, &child), 0);
  CHECK_EQ(pthread_join(thread, NULL), 0);
  CHECK_EQ(channel_held_units(channel), held - 1);

  free(rows);
  channel_close(channel);
  batch_close(batch);
  batch_close(other);
}
