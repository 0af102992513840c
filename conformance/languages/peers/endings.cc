// endings HOW NAME ends a writer in one way, or receives. It prints each call's status.
#include <arrowdev.hpp>
#include <csignal>
#include <cstdlib>
#include <iostream>

static int32_t show(int32_t status) {
  std::cout << status << std::endl;
  return status;
}

static void watch(const arrowdev::Arena& arena, bool serves) {
  arrowdev::Reader reader(arena);
  int32_t status = show(ARROWDEV_OK);
  for (int count = 0; status != ARROWDEV_END && status != ARROWDEV_SHUTDOWN; count++) {
    if (serves && count == 5) arrowdev_arena_shutdown(arena.get(), nullptr);
    try {
      status = show(reader.receive() ? ARROWDEV_OK : ARROWDEV_END);
    } catch (const arrowdev::Error& error) {
      status = show(error.status);
    }
  }
}

static void send(arrowdev::Writer& writer) {
  writer.send({{"n", 1}});
  show(ARROWDEV_OK);
}

static void work(const arrowdev::Arena& arena, std::string_view how) {
  if (how == "killed-early") std::raise(SIGKILL);
  arrowdev::Writer writer(arena);
  send(writer);
  if (how == "stay" && std::cin.get() == EOF) send(writer);
  if (how == "finish" || how == "finish-exit-3") writer.finish();
  if (how == "fail") arrowdev_writer_fail(writer.get(), "disk error", nullptr);
  if (how == "cut-short") throw std::logic_error("no such shard");
  if (how == "killed") std::raise(SIGKILL);
  if (how == "exit-0") std::exit(0);
  if (how == "exit-3" || how == "finish-exit-3") std::exit(3);
}

int main(int argc, char** argv) try {
  const std::string_view how = argv[1];
  const char* name = argv[argc - 1];
  const auto arena = how == "serve" ? arrowdev::create(name, ARROWDEV_ANY_WRITERS) : arrowdev::attach(name, 0);
  how == "watch" || how == "serve" ? watch(arena, how == "serve") : work(arena, how);
} catch (const arrowdev::Error& error) {
  show(error.status);
} catch (const std::logic_error&) {
  return 0;
}
