// Full validation finds each kind of bad contents, on any device, and names the field.
#include "rival.h"

struct damage {
  const struct field* field;
  // The buffer of the column, or of its first child, and what to store at which byte.
  bool in_child;
  int buffer;
  size_t at, size;
  int32_t value;
};

static const struct damage damages[] = {
    {FIELD("u", "falling offsets", .flags = 0), false, 1, 40, 4, 0},
    {FIELD("u", "bad UTF-8", .flags = 0), false, 2, 40, 1, 0xFF},
    {FIELD("+l", "list past its child", CHILDREN(FIELD("i", "item", NULLABLE))), false, 1, 40, 4, 9999},
    {FIELD("+vl", "list view past its child", CHILDREN(FIELD("i", "item", NULLABLE))), false, 2, 40, 4, 9999},
    {FIELD("i", "index past the dictionary", .dictionary = FIELD("u", "", NULLABLE)), false, 1, 40, 4, 6},
    {FIELD("+us:0,1", "unknown type id", CHILDREN(FIELD("i", "a", NULLABLE), FIELD("i", "b", NULLABLE))), false, 0, 10,
     1, 5},
    {FIELD("+ud:0,1", "union offset", CHILDREN(FIELD("i", "a", NULLABLE), FIELD("i", "b", NULLABLE))), false, 1, 40, 4,
     9999},
    {FIELD("vz", "view past its buffer", .flags = 0), false, 1, 160, 4, 9999},
    {FIELD("+r", "falling run ends", CHILDREN(FIELD("i", "run_ends", .flags = 0), FIELD("i", "values", NULLABLE))),
     true, 1, 16, 4, 1},
    {FIELD("i", "miscounted nulls", NULLABLE), false, 0, 1, 2, 0},
};

// Writes into the array where it lies, so that no transfer can refuse it first.
static void overwrite(arrowdev_array array, int64_t node, const struct damage* damage) {
  CHECK_OK(arrowdev_lease_begin(array, NULL, PATIENCE, ERR));
  char* at = (char*)buffer_address(array, node, damage->buffer) + damage->at;
  if (fake() != NULL) {
    fake()->poke(at, &damage->value, damage->size);
  } else {
    memcpy(at, &damage->value, damage->size);
  }
  CHECK_OK(arrowdev_lease_end(array, NULL, ERR));
}

DEVICE_TEST(full_validation_names_the_damaged_field) {
  if (fake() == NULL && test_device()->device_type != ARROW_DEVICE_CPU) SKIP("cannot write this device's memory");
  const arrowdev_options* full = OPTIONS(.flags = ARROWDEV_VALIDATE_FULL);
  for (const struct damage* damage = damages; damage < damages + COUNT_OF(damages); damage++) {
    const struct field* field = FIELD("+s", "", CHILDREN(FIELD("+s", "outer", CHILDREN(damage->field))));
    struct batch batch = device_batch(field, 40, 1);
    CHECK_OK(arrowdev_array_validate(batch.array, full, PATIENCE, ERR));
    if (damage->buffer == 0 && damage->field->format[0] == 'i') {
      // A lease may change the nulls, so the wrong count has to come from a producer.
      struct ArrowDeviceArray exported = export_array(batch.array, ARROWDEV_FINISHED);
      exported.array.children[0]->children[0]->null_count++;
      disguise(&exported.array);
      array_close(batch.array);
      batch.array = import_device(field, &exported);
    } else {
      overwrite(batch.array, 2 + damage->in_child, damage);
    }
    int64_t before = bytes_copied();
    CHECK_OK(arrowdev_array_validate(batch.array, NULL, 0, ERR));
    CHECK_EQ(bytes_copied(), before);
    CHECK_FAILS(arrowdev_array_validate(batch.array, full, PATIENCE, ERR), ARROWDEV_INVALID_DATA, damage->field->name);
    CHECK(strstr(ERR->message, "outer") != NULL);
    batch_close(batch);
  }
}

TEST(structural_faults_name_the_field) {
  arrowdev_layout layout = layout_of(plain_batch);
  for (int fault = 0; fault < 7; fault++) {
    struct ArrowArray source;
    sample_array(plain_batch, 10, 1, &source);
    struct ArrowArray *tags = source.children[2], intact = *tags;
    switch (fault) {
      case 0: tags->length = 9; break;
      case 1: tags->offset = -1; break;
      case 2: tags->null_count = -2; break;
      case 3: tags->n_buffers = 3; break;
      case 4: tags->children = NULL; break;
      case 5: tags->null_count = 11; break;
      default: tags->buffers[1] = NULL;
    }
    arrowdev_array array;
    CHECK_FAILS(arrowdev_array_import_cpu(layout, &source, NULL, &array, ERR), ARROWDEV_INVALID_DATA, "tags");
    *tags = intact;
    source.release(&source);
  }
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

TEST(a_cyclic_schema_is_refused) {
  struct ArrowSchema schema;
  sample_schema(FIELD("+l", "loop", CHILDREN(FIELD("i", "item", NULLABLE))), &schema);
  struct ArrowSchema* item = schema.children[0];
  schema.children[0] = &schema;
  arrowdev_layout layout;
  int32_t status = arrowdev_layout_create(&schema, &layout, ERR);
  CHECK(status == ARROWDEV_INVALID_DATA || status == ARROWDEV_LIMIT);
  schema.children[0] = item;
  schema.release(&schema);
}
