#include <unistd.h>

#include <arrowdev.hpp>
#include <iostream>

int main(int, char** argv) {
  const std::string name = argv[1] + ("." + std::to_string(getpid()));
  const arrowdev::Arena replies = arrowdev::create(name.c_str());
  const float x[] = {0.5f, 1, 2};

  arrowdev::Writer server(arrowdev::attach(argv[1]));
  server.send({{"x", arrowdev::Tensor(x, {3})}, {"reply_to", name.c_str()}});
  server.finish();
  std::cout << "C++ got " << arrowdev::Reader(replies).receive(60'000'000'000)["total"].real << "\n";
}
