// The demo's verdict is worth something only if its comparison can fail.
#include "../../examples/demo_compare.c"
#include "toy_producer.h"

static int rows_that_differ(const struct ArrowSchema* schema, struct ArrowArray* a, struct ArrowArray* b) {
  int rows = 0;
  for (int row = 0; row < a->length; row++) rows |= !same_value(schema, a, row, b, row) << row;
  return rows;
}

TEST(a_changed_value_null_or_name_is_seen_and_a_hidden_value_is_not) {
  struct ArrowSchema schema, renamed;
  struct ArrowDeviceArray a, b;
  toy_schema(&schema);
  toy_schema(&renamed);
  toy_batch(0, &a);
  toy_batch(0, &b);
  const void **id = b.array.children[TOY_ID]->buffers, **name = b.array.children[TOY_NAME]->buffers;

  ((int32_t*)id[1])[2] = 99;
  CHECK_EQ(rows_that_differ(&schema, &a.array, &b.array), 0);
  ((int32_t*)id[1])[0] = 1 << 24;
  CHECK_EQ(rows_that_differ(&schema, &a.array, &b.array), 0x1);
  ((char*)name[2])[5] = 'x';
  CHECK_EQ(rows_that_differ(&schema, &a.array, &b.array), 0x9);
  *(uint8_t*)id[0] = 0x09;
  CHECK_EQ(rows_that_differ(&schema, &a.array, &b.array), 0xB);

  CHECK(same_schema(&schema, &renamed));
  renamed.children[TOY_NAME]->name = "other";
  CHECK(!same_schema(&schema, &renamed));
  schema.release(&schema);
  renamed.release(&renamed);
  a.array.release(&a.array);
  b.array.release(&b.array);
}
