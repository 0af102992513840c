// peer send|receive NAME
#include <arrowdev.hpp>

#include "batches.h"

static void send(arrowdev::Writer writer) {
  writer.send(arrowdev::Array(make_batch(1)));
  writer.send(arrowdev::Stream(make_stream(2, 5, 0)));
  try {
    writer.send(arrowdev::Stream(make_stream(5, 6, EIO)));
  } catch (const arrowdev::Error& failure) {
    if (failure.status != ARROWDEV_IO) throw;
  }
  const float x[] = {0.5f, 1, 2, 3, 4, 5};
  const int16_t y[] = {1, 3, -2, -4};
  writer.send({{"x", arrowdev::Tensor(x, {2, 3})},
               {"y", arrowdev::Tensor(y, {2, 2})},
               {"step", 7},
               {"rate", 0.25},
               {"split", "train"}});
  writer.finish();
}

static void receive(arrowdev::Reader& reader) {
  try {
    for (const arrowdev::Message& message : reader) {
      for (const arrowdev_message_part& part : message) print_part(&part);
    }
  } catch (const arrowdev::Error& failure) {
    if (failure.status != ARROWDEV_WRITER_FAILED) throw;
    printf("failure %s\n", failure.what());
    receive(reader);
  }
}

int main(int argc, char** argv) {
  const arrowdev::Arena arena = arrowdev::attach(argv[argc - 1], 0);
  if (std::string_view(argv[1]) == "send") {
    send(arrowdev::Writer(arena));
  } else {
    arrowdev::Reader reader(arena);
    receive(reader);
  }
}
