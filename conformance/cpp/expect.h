#ifndef EXPECT_H
#define EXPECT_H

#include <arrowdev.hpp>
#include <cstdio>
#include <cstdlib>

#define EXPECT(...)        \
  ((__VA_ARGS__) ? (void)0 \
                 : (std::fprintf(stderr, "%s:%d: %s is false\n", __FILE__, __LINE__, #__VA_ARGS__), std::_Exit(1)))

constexpr int64_t patience_ns = 120'000'000'000;

inline int64_t counter(int32_t id) {
  int64_t value;
  arrowdev::call(arrowdev_counter_read, id, 0, 0, &value);
  return value;
}

#endif
