// However a C++ writer is left, the receiver sees a clean end only if it has had everything.
#include <functional>
#include <string>

#include "expect.h"

// Runs a worker, and returns the steps received and then how they ended.
static std::string outcome(const std::function<void(const arrowdev::Arena&)>& worker) {
  const arrowdev::Arena arena = arrowdev::create(nullptr, 1, 1 << 20);
  try {
    worker(arena);
  } catch (const std::logic_error&) {
  }
  std::string seen;
  try {
    for (const arrowdev::Message& message : arrowdev::Reader(arena)) seen += std::to_string(message["step"].integer);
  } catch (const arrowdev::Error& error) {
    EXPECT(error.status == ARROWDEV_WRITER_FAILED);
    return seen + " failed";
  }
  return seen + " end";
}

static arrowdev::Writer after_two(arrowdev::Writer writer) {
  for (int step = 0; step < 2; step++) writer.send({{"step", step}});
  return writer;
}

static arrowdev::Writer opened_by_the_c_call(const arrowdev::Arena& arena) {
  arrowdev::Writer writer;
  arrowdev::call(arrowdev_writer_open, arena.get(), 0, writer.out(), nullptr);
  return writer;
}

// The reader has left the first epoch. Whether the worker then unwinds or finishes, the second is whole.
static void outlive_an_epoch(bool unwinds) {
  const arrowdev::Arena arena = arrowdev::create(nullptr, 1, 1 << 20);
  arrowdev::Writer writer(arena);
  arrowdev::Reader reader(arena);
  arrowdev::call(arrowdev_reader_next_epoch, reader.get());
  try {
    if (unwinds) after_two(std::move(writer));
    writer.send({{"step", 0}});
    EXPECT(false);
  } catch (const arrowdev::Error& error) {
    EXPECT(error.status == ARROWDEV_CANCELLED);
  }
  if (unwinds) {
    writer = arrowdev::Writer(arena);
  } else {
    writer.finish();
  }
  writer.send({{"step", 1}});
  EXPECT(reader.receive()["step"].integer == 1);
}

static void share_two_steps() {
  const arrowdev::Shared built(nullptr, [](arrowdev::Shared& items) {
    for (int step = 0; step < 2; step++) items.append({{"step", step}});
  });
  const arrowdev::Shared attached(built.info().token, [](arrowdev::Shared&) { EXPECT(false); });
  EXPECT(attached.info().n_items == 2);
  EXPECT(attached[1]["step"].integer == 1);
}

int main() {
  share_two_steps();
  outlive_an_epoch(false);
  outlive_an_epoch(true);
  using arrowdev::Writer;
  EXPECT(outcome([](auto& arena) { after_two(Writer(arena)).finish(); }) == "01 end");
  EXPECT(outcome([](auto& arena) { after_two(Writer(arena)); }) == "01 failed");
  EXPECT(outcome([](auto& arena) { after_two(opened_by_the_c_call(arena)); }) == "01 end");
  EXPECT(outcome([](auto& arena) {
           Writer writer = after_two(opened_by_the_c_call(arena));
           throw std::logic_error("bad row");
         }) == "01 failed");
  EXPECT(outcome([](auto& arena) {
           Writer writer = after_two(Writer(arena));
           writer.finish();
           throw std::logic_error("after the last row");
         }) == "01 end");
  EXPECT(counter(ARROWDEV_COUNTER_LIVE_HANDLES) == 0);
}
