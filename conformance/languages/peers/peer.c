// peer send|receive NAME
#include "batches.h"

static void send_stream(arrowdev_writer writer, arrowdev_stream stream, int32_t status) {
  if (arrowdev_writer_send_stream(writer, stream, 0, -1, &error) != status) exit(1);
  CHECK(arrowdev_stream_close(stream, &error));
}

static void send(arrowdev_writer writer) {
  arrowdev_message message = {sizeof message, .parts = &(arrowdev_message_part){.array = make_batch(1)}, .n_parts = 1};
  CHECK(arrowdev_writer_send_message(writer, &message, -1, &error));
  send_stream(writer, make_stream(2, 5, 0), ARROWDEV_OK);
  send_stream(writer, make_stream(5, 6, EIO), ARROWDEV_IO);

  float x[] = {0.5f, 1, 2, 3, 4, 5};
  int16_t y[] = {1, -2, 3, -4};
  arrowdev_dl_tensor rows = {x, ARROW_DEVICE_CPU, 0, 2, 2, 32, 1, (int64_t[]){2, 3}, NULL, 0};
  arrowdev_dl_tensor columns = {y, ARROW_DEVICE_CPU, 0, 2, 0, 16, 1, (int64_t[]){2, 2}, (int64_t[]){1, 2}, 0};
  message.parts = (arrowdev_message_part[]){{"x", .tensor = &rows},
                                            {"y", .tensor = &columns},
                                            {"step", ARROWDEV_PART_INTEGER, .integer = 7},
                                            {"rate", ARROWDEV_PART_REAL, .real = 0.25},
                                            {"split", ARROWDEV_PART_TEXT, .data = "train", .size = 5}};
  message.n_parts = 5;
  CHECK(arrowdev_writer_send_message(writer, &message, -1, &error));
  CHECK(arrowdev_writer_close(writer, &error));
}

static void receive(arrowdev_reader reader) {
  arrowdev_message message = {.struct_size = sizeof message};
  int32_t status;
  while ((status = arrowdev_reader_receive_message(reader, -1, NULL, NULL, -1, &message, &error)) != ARROWDEV_END) {
    if (status == ARROWDEV_WRITER_FAILED) {
      printf("failure %s\n", error.message);
      continue;
    }
    CHECK(status);
    for (int64_t k = 0; k < message.n_parts; k++) print_part(&message.parts[k]);
    CHECK(arrowdev_view_close(message.view, &error));
  }
}

int main(int argc, char** argv) {
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
  CHECK(arrowdev_arena_attach(argv[argc - 1], 0, &arena, &error));
  if (strcmp(argv[1], "send") == 0) {
    CHECK(arrowdev_writer_open(arena, -1, &writer, NULL, &error));
    send(writer);
  } else {
    CHECK(arrowdev_reader_open(arena, NULL, &reader, &error));
    receive(reader);
  }
  return 0;
}
