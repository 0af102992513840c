// Schemas and arrays that are released, malformed, cyclic or past a limit.
#include "toy_producer.h"

static void keep(struct ArrowSchema* schema) { schema->release = NULL; }

static int32_t parse(const struct ArrowSchema* schema) {
  arrowdev_layout layout;
  int32_t status = arrowdev_layout_create(schema, &layout, ERR);
  CHECK_EQ(layout.id != 0, status == ARROWDEV_OK);
  if (status == ARROWDEV_OK) CHECK_OK(arrowdev_layout_close(layout, ERR));
  return status;
}

TEST(a_released_schema_or_array_is_refused) {
  struct ArrowSchema schema;
  toy_schema(&schema);
  schema.release(&schema);
  CHECK_STATUS(ARROWDEV_INVALID_DATA, parse(&schema));
  CHECK_MESSAGE("released");

  arrowdev_layout layout = toy_layout();
  arrowdev_array array;
  struct ArrowDeviceArray batch;
  toy_batch(0, &batch);
  batch.array.release(&batch.array);
  CHECK_STATUS(ARROWDEV_INVALID_DATA, arrowdev_array_import(layout, &batch, NULL, &array, ERR));
  CHECK_MESSAGE("released");
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(a_bad_format_names_its_field) {
  const char* formats[] = {"",          "?",    "ii",  "w:", "w:-1", "w:99999999999", "d:0,0", "d:10",
                           "d:10,2,48", "tsx:", "tss", "+l", "+w:2", "+us:0",         "+r",    "+m"};
  for (int i = 0; i < COUNT_OF(formats); i++) {
    struct ArrowSchema schema;
    toy_schema(&schema);
    schema.children[TOY_NAME]->format = formats[i];
    if (parse(&schema) != ARROWDEV_INVALID_DATA) FAIL("format \"%s\" is not refused as invalid", formats[i]);
    CHECK_MESSAGE("field name");
    schema.release(&schema);
  }
}

static bool damage(struct ArrowArray* column, int how) {
  switch (how) {
    case 0: column->length = -1; return true;
    case 1: column->length = TOY_ROWS - 1; return true;
    case 2: column->offset = -1; return true;
    case 3: column->offset = INT64_MAX; return true;
    case 4: column->null_count = -2; return true;
    case 5: column->null_count = TOY_ROWS + 1; return true;
    case 6: column->n_buffers = 1; return true;
    case 7: column->n_buffers = INT64_MAX; return true;
    case 8: column->buffers = NULL; return true;
    case 9: column->buffers[1] = NULL; return true;
    case 10: column->n_children = 1; return true;
    case 11: column->dictionary = column; return true;
    default: return false;
  }
}

TEST(a_malformed_array_names_its_field_and_stays_with_the_caller) {
  arrowdev_layout layout = toy_layout();
  for (int how = 0;; how++) {
    struct ArrowDeviceArray batch, before;
    arrowdev_array array;
    toy_batch(0, &batch);
    before = batch;
    bool damaged = damage(batch.array.children[TOY_NAME], how);
    CHECK_EQ(arrowdev_layout_check(layout, &batch.array, ERR) != ARROWDEV_OK, damaged);
    if (damaged) {
      int32_t status = arrowdev_array_import(layout, &batch, NULL, &array, ERR);
      CHECK(status == ARROWDEV_INVALID_DATA || status == ARROWDEV_LIMIT);
      CHECK_MESSAGE("field name");
      CHECK(memcmp(&batch.array, &before.array, sizeof batch.array) == 0);
    }
    batch.array.release(&batch.array);
    if (!damaged) break;
  }
  CHECK_EQ(toy_live_batches, 0);
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(a_cyclic_schema_is_an_error) {
  struct ArrowSchema list = {.format = "+l", .n_children = 1, .release = keep}, *self = &list;
  list.children = &self;
  CHECK_STATUS(ARROWDEV_INVALID_DATA, parse(&list));
  CHECK_MESSAGE("cyclic");

  struct ArrowSchema indices = {.format = "i", .dictionary = &indices, .release = keep};
  CHECK_STATUS(ARROWDEV_INVALID_DATA, parse(&indices));
  CHECK_MESSAGE("cyclic");
}

// Makes levels of structs, in which all of a level's children are the one struct of the next.
static int32_t parse_levels(int depth, int width) {
  struct ArrowSchema* levels = calloc((size_t)depth, sizeof *levels);
  struct ArrowSchema** lists = calloc((size_t)depth * (size_t)width, sizeof *lists);
  for (int level = 0; level < depth; level++) {
    levels[level] = (struct ArrowSchema){.format = "+s",
                                         .n_children = level + 1 < depth ? width : 0,
                                         .children = lists + level * width,
                                         .release = keep};
    for (int c = 0; c < width; c++) levels[level].children[c] = &levels[level + 1];
  }
  int32_t status = parse(levels);
  free(levels);
  free(lists);
  return status;
}

TEST(nesting_is_limited_to_64) {
  CHECK_OK(parse_levels(64, 1));
  CHECK_STATUS(ARROWDEV_LIMIT, parse_levels(65, 1));
  CHECK_MESSAGE("64");
  CHECK_STATUS(ARROWDEV_LIMIT, parse_levels(100000, 1));
}

TEST(fields_are_limited_to_a_million_however_they_are_shared) {
  CHECK_OK(parse_levels(2, 100000));
  CHECK_STATUS(ARROWDEV_LIMIT, parse_levels(2, 1000000));
  CHECK_MESSAGE("1000000");
  CHECK_STATUS(ARROWDEV_LIMIT, parse_levels(60, 2));
}

TEST(metadata_is_limited_and_is_not_read_past_a_wild_length) {
  const int32_t huge[] = {1, INT32_MAX}, many[] = {INT32_MAX}, negative[] = {1, -5};
  struct ArrowSchema schema = {.format = "i", .metadata = (const char*)huge, .release = keep};
  CHECK_STATUS(ARROWDEV_LIMIT, parse(&schema));
  CHECK_MESSAGE("64 MiB");
  schema.metadata = (const char*)many;
  CHECK_STATUS(ARROWDEV_LIMIT, parse(&schema));
  schema.metadata = (const char*)negative;
  CHECK_STATUS(ARROWDEV_INVALID_DATA, parse(&schema));
}
