// Mistakes in a call: each gets a status and a message, and the caller keeps what it passed.
#include <pthread.h>

#include "toy_producer.h"

TEST(a_null_pointer_is_named_and_the_outputs_are_cleared) {
  arrowdev_layout layout = toy_layout();
  arrowdev_array array = {0xA5A5};
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_import(layout, NULL, NULL, &array, ERR));
  CHECK_MESSAGE("source");
  CHECK_EQ(array.id, 0);

  struct ArrowDeviceArray batch;
  toy_batch(0, &batch);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_import(layout, &batch, NULL, NULL, ERR));
  CHECK_MESSAGE("result");
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_import(layout, &batch, NULL, NULL, NULL));
  toy_expect(&batch.array, 0);
  batch.array.release(&batch.array);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(a_null_list_or_a_negative_count_is_refused) {
  arrowdev_layout layout = toy_layout();
  arrowdev_array array = toy_array(0), result;
  arrowdev_stream stream;
  arrowdev_node node, nodes[3] = {{0, 0, 0, 1}, {0, 0, 0, 2}, {0, 0, 0, 3}};
  const int64_t counts[] = {6, -1, INT64_MIN, INT64_MAX};
  for (int i = 0; i < COUNT_OF(counts); i++) {
    CHECK_NE(arrowdev_array_select(array, NULL, counts[i], &result, ERR), ARROWDEV_OK);
    CHECK_NE(test_error.status, ARROWDEV_INTERNAL);
    CHECK_NE(arrowdev_stream_create(layout, NULL, counts[i], &stream, ERR), ARROWDEV_OK);
    CHECK_NE(test_error.status, ARROWDEV_INTERNAL);
    CHECK_NE(arrowdev_array_wrap(layout, nodes, 3, NULL, counts[i], NULL, &result, ERR), ARROWDEV_OK);
    CHECK_NE(test_error.status, ARROWDEV_INTERNAL);
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_node(array, counts[i], &node, NULL, 0, ERR));
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_slice(array, 1, counts[i], &result, ERR));
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_column(array, counts[i], &result, ERR));
  }
  toy_take(array, 0);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(an_output_that_overlaps_an_input_is_refused_and_the_input_survives) {
  arrowdev_layout layout = toy_layout();
  struct ArrowDeviceArray batch;
  toy_batch(3, &batch);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_array_import(layout, &batch, NULL, (arrowdev_array*)&batch.array.release, ERR));
  CHECK_MESSAGE("overlap");
  toy_expect(&batch.array, 3);
  batch.array.release(&batch.array);

  arrowdev_array array = toy_array(0);
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT,
               arrowdev_array_export(array, NULL, PATIENCE, (struct ArrowSchema*)&batch, &batch, ERR));
  toy_take(array, 0);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(an_error_is_cleared_by_the_next_success) {
  memset(ERR, 0xA5, sizeof test_error);
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_array_close((arrowdev_array){0}, ERR));
  CHECK_EQ(test_error.status, ARROWDEV_STALE_HANDLE);
  CHECK_EQ(test_error.reason, ARROWDEV_REASON_NONE);
  CHECK_EQ(test_error.lane, -1);
  CHECK_OK(ARROWDEV_ABI_CHECK(ERR));
  CHECK_EQ(test_error.status, ARROWDEV_OK);
  CHECK_STREQ(test_error.message, "");
}

TEST(a_message_that_is_too_long_is_cut_between_characters) {
  static char name[30000];
  for (int shift = 0; shift < 3; shift++) {
    memset(name, 'x', sizeof name - 1);
    for (size_t at = (size_t)shift; at + 4 < sizeof name; at += 3) memcpy(name + at, "東", 3);
    struct ArrowSchema schema;
    arrowdev_layout layout;
    toy_schema(&schema);
    schema.children[0]->name = name;
    schema.children[0]->format = "?";
    CHECK_STATUS(ARROWDEV_INVALID_DATA, arrowdev_layout_create(&schema, &layout, ERR));
    schema.release(&schema);

    CHECK(memchr(test_error.message, 0, sizeof test_error.message) != NULL);
    for (const char* at = test_error.message; *at; at += (uint8_t)*at >= 0x80 ? 3 : 1) {
      if ((uint8_t)*at >= 0x80) CHECK(((uint8_t)at[1] & 0xC0) == 0x80 && ((uint8_t)at[2] & 0xC0) == 0x80);
    }
  }
}

// ---- Handles ----

enum { KINDS = 7 };

static int32_t close_as(int kind, uint64_t id) {
  switch (kind) {
    case 0: return arrowdev_layout_close((arrowdev_layout){id}, ERR);
    case 1: return arrowdev_array_close((arrowdev_array){id}, ERR);
    case 2: return arrowdev_stream_close((arrowdev_stream){id}, ERR);
    case 3: return arrowdev_arena_close((arrowdev_arena){id}, ERR);
    case 4: return arrowdev_writer_close((arrowdev_writer){id}, ERR);
    case 5: return arrowdev_reader_close((arrowdev_reader){id}, ERR);
    default: return arrowdev_view_close((arrowdev_view){id}, ERR);
  }
}

static void open_one_of_each(uint64_t ids[KINDS]) {
  arrowdev_layout layout = toy_layout();
  arrowdev_array array = toy_array(0);
  arrowdev_stream stream;
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
  arrowdev_arena_options shape = {.struct_size = sizeof shape, .capacity = 1 << 20};
  arrowdev_unit_info unit = {.struct_size = sizeof unit};
  CHECK_OK(arrowdev_stream_create(layout, &array, 1, &stream, ERR));
  CHECK_OK(arrowdev_arena_create(&shape, &arena, ERR));
  CHECK_OK(arrowdev_writer_open(arena, 0, &writer, NULL, ERR));
  CHECK_OK(arrowdev_reader_open(arena, NULL, &reader, ERR));
  CHECK_OK(arrowdev_writer_send_array(writer, array, PATIENCE, ERR));
  CHECK_OK(arrowdev_reader_receive(reader, -1, NULL, PATIENCE, &unit, NULL, 0, ERR));
  uint64_t all[KINDS] = {layout.id, array.id, stream.id, arena.id, writer.id, reader.id, unit.view.id};
  memcpy(ids, all, sizeof all);
}

TEST(a_handle_of_another_kind_is_refused_and_stays_open) {
  uint64_t ids[KINDS];
  open_one_of_each(ids);
  for (int kind = 0; kind < KINDS; kind++) {
    for (int other = 0; other < KINDS; other++) {
      if (other != kind) CHECK_STATUS(ARROWDEV_STALE_HANDLE, close_as(kind, ids[other]));
    }
  }
  for (int kind = 0; kind < KINDS; kind++) CHECK_OK(close_as(kind, ids[kind]));
}

TEST(a_closed_handle_never_names_its_successor) {
  uint64_t old[KINDS], fresh[KINDS];
  open_one_of_each(old);
  for (int kind = KINDS - 1; kind >= 0; kind--) CHECK_OK(close_as(kind, old[kind]));
  for (int round = 0; round < 50; round++) {
    open_one_of_each(fresh);
    for (int kind = 0; kind < KINDS; kind++) {
      CHECK_STATUS(ARROWDEV_STALE_HANDLE, close_as(kind, old[kind]));
      CHECK_OK(close_as((kind + round) % KINDS, fresh[(kind + round) % KINDS]));
    }
  }
}

TEST(a_handle_with_any_bit_wrong_is_refused) {
  arrowdev_array array = toy_array(0);
  for (int bit = 0; bit < 64; bit++) {
    int32_t status = arrowdev_array_close((arrowdev_array){array.id ^ UINT64_C(1) << bit}, ERR);
    CHECK(status == ARROWDEV_STALE_HANDLE || status == ARROWDEV_FORKED);
  }
  toy_take(array, 0);
}

enum { RACERS = 4, RACED = 2000 };
static arrowdev_array raced[RACED];
static atomic_int closes;

static void* use_and_close_all(void* unused) {
  for (int i = 0; i < RACED; i++) {
    struct ArrowArray batch;
    if (arrowdev_array_export_cpu(raced[i], NULL, PATIENCE, NULL, &batch, NULL, ERR) == ARROWDEV_OK) {
      toy_expect(&batch, i);
      batch.release(&batch);
    } else {
      CHECK(test_error.status == ARROWDEV_STALE_HANDLE || test_error.status == ARROWDEV_CANCELLED);
    }
    closes += arrowdev_array_close(raced[i], ERR) == ARROWDEV_OK;
  }
  return unused;
}

TEST(of_threads_that_race_to_close_a_handle_one_succeeds) {
  pthread_t threads[RACERS];
  for (int i = 0; i < RACED; i++) raced[i] = toy_array(i);
  for (int i = 0; i < RACERS; i++) CHECK_EQ(pthread_create(&threads[i], NULL, use_and_close_all, NULL), 0);
  for (int i = 0; i < RACERS; i++) pthread_join(threads[i], NULL);
  CHECK_EQ(closes, RACED);
  CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
  CHECK_EQ(toy_live_batches, 0);
}
