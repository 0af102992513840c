// A downstream program, which sends an array through an arena. It is also built on each
// release's header, and then uses only what that has.
#include <arrowdev.h>
#include <stdio.h>

#define TRY(call)                                      \
  if ((call) != ARROWDEV_OK) {                         \
    fprintf(stderr, "%s: %s\n", #call, error.message); \
    return 1;                                          \
  }

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }

int main(void) {
  arrowdev_error error;
  TRY(ARROWDEV_ABI_CHECK(&error))

  int32_t values[] = {2, 3, 5, 7};
  struct ArrowSchema schema = {.format = "i", .release = release_schema};
  arrowdev_node node = {.length = 4, .n_buffers = 2};
  arrowdev_buffer buffers[] = {{.address = NULL}, {.address = values, .size = sizeof values}};
  arrowdev_layout layout;
  arrowdev_array sent, received, moved;
  TRY(arrowdev_layout_create(&schema, &layout, &error))
  TRY(arrowdev_array_wrap(layout, &node, 1, buffers, 2, NULL, &sent, &error))

  arrowdev_arena_options shape;
  ARROWDEV_INIT(&shape);
  shape.capacity = 1 << 20;
  arrowdev_unit_info unit;
  ARROWDEV_INIT(&unit);
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
  TRY(arrowdev_arena_create(&shape, &arena, &error))
  TRY(arrowdev_writer_open(arena, -1, &writer, NULL, &error))
  TRY(arrowdev_reader_open(arena, NULL, &reader, &error))
  TRY(arrowdev_writer_send_array(writer, sent, 0, &error))
  TRY(arrowdev_reader_receive_array(reader, -1, NULL, 0, &received, &unit, &error))

  arrowdev_transfer_options target;
  ARROWDEV_INIT(&target);
  target.device_type = ARROW_DEVICE_CPU;
  struct ArrowDeviceArray result;
  TRY(arrowdev_array_transfer(received, &target, 0, &moved, &error))
  TRY(arrowdev_array_export(moved, NULL, 0, NULL, &result, &error))
  int same = result.array.length == 4 && memcmp(result.array.buffers[1], values, sizeof values) == 0;
  result.array.release(&result.array);

#if ARROWDEV_ABI_MINOR >= 1
  arrowdev_message_part parts[] = {{.name = "primes", .array = sent},
                                   {.name = "step", .type = ARROWDEV_PART_INTEGER, .integer = 11}};
  arrowdev_message message = {.struct_size = sizeof message, .parts = parts, .n_parts = 2};
  arrowdev_receive_options how = {.struct_size = sizeof how, .flags = ARROWDEV_ALWAYS_COPY};
  TRY(arrowdev_writer_send_message(writer, &message, 0, &error))
  TRY(arrowdev_reader_receive_message(reader, -1, &how, NULL, 0, &message, &error))
  same = same && message.n_parts == 2 && strcmp(message.parts[0].name, "primes") == 0 && message.parts[1].integer == 11;
  TRY(arrowdev_view_close(message.view, &error))
#endif

  TRY(arrowdev_array_close(moved, &error))
  TRY(arrowdev_array_close(received, &error))
  TRY(arrowdev_array_close(sent, &error))
  TRY(arrowdev_layout_close(layout, &error))
  TRY(arrowdev_reader_close(reader, &error))
  TRY(arrowdev_writer_close(writer, &error))
  TRY(arrowdev_arena_close(arena, &error))
  printf("arrowdev %s: the values %s\n", arrowdev_version_string(), same ? "arrived" : "changed");
  return !same || unit.span < (int64_t)sizeof values;
}
