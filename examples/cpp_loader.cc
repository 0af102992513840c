// A C++ worker that makes training batches for cpp_loader.py: cpp-loader NAME SEED
#include <arrowdev.hpp>
#include <random>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  arrowdev::Writer writer(arrowdev::attach(argv[1]));
  std::mt19937 random(std::stoi(argv[2]));
  std::normal_distribution<float> normal;

  constexpr int64_t rows = 256;
  std::vector<float> x(2 * rows), y(rows);
  for (int step = 0; step < 100; step++) {
    for (float& value : x) value = normal(random);
    for (int64_t row = 0; row < rows; row++) y[row] = 2 * x[2 * row] - 3 * x[2 * row + 1];
    writer.send(
        {{"x", arrowdev::Tensor(x.data(), {rows, 2})}, {"y", arrowdev::Tensor(y.data(), {rows, 1})}, {"step", step}});
  }
  writer.finish();
}
