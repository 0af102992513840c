// Listing a unit's parts after it has been received.
#include "toy_producer.h"

TEST(a_view_lists_the_parts_that_the_receive_had_no_room_for) {
  arrowdev_arena_options shape = {.struct_size = sizeof shape, .capacity = 1 << 20};
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
  CHECK_OK(arrowdev_arena_create(&shape, &arena, ERR));
  CHECK_OK(arrowdev_writer_open(arena, 0, &writer, NULL, ERR));
  CHECK_OK(arrowdev_reader_open(arena, NULL, &reader, ERR));

  arrowdev_array batch = toy_array(4);
  arrowdev_part sent[] = {{"first", 6, {0}}, {NULL, 0, batch}, {"last", 5, {0}}};
  arrowdev_unit_info unit = {.struct_size = sizeof unit};
  CHECK_OK(arrowdev_writer_send(writer, sent, 3, 0, PATIENCE, ERR));
  CHECK_OK(arrowdev_array_close(batch, ERR));
  CHECK_OK(arrowdev_reader_receive(reader, -1, NULL, PATIENCE, &unit, NULL, 0, ERR));
  CHECK_OK(arrowdev_writer_close(writer, ERR));
  CHECK_OK(arrowdev_reader_close(reader, ERR));
  CHECK_OK(arrowdev_arena_close(arena, ERR));
  CHECK_EQ(unit.n_parts, 3);

  arrowdev_part parts[4] = {[2] = {.size = 77}, [3] = {.size = 77}};
  CHECK_OK(arrowdev_view_parts(unit.view, parts, 2, ERR));
  CHECK_STREQ(parts[0].data, "first");
  CHECK_EQ(parts[1].size, -1);
  CHECK_EQ(parts[2].size, 77);
  CHECK_OK(arrowdev_view_parts(unit.view, parts, 4, ERR));
  CHECK_EQ(parts[2].size, 5);
  CHECK_STREQ(parts[2].data, "last");
  CHECK_EQ(parts[3].size, 77);

  CHECK_OK(arrowdev_view_array(unit.view, 1, &batch, ERR));
  CHECK_OK(arrowdev_view_close(unit.view, ERR));
  toy_take(batch, 4);
}
