// The owners of arrowdev.hpp close each thing once, however they are moved or left.
#include <string>
#include <type_traits>
#include <vector>

#include "expect.h"

using arrowdev::call;
using arrowdev::Unique;

template <typename... Types>
constexpr bool move_only = ((std::is_nothrow_move_constructible_v<Types> && std::is_nothrow_move_assignable_v<Types> &&
                             !std::is_copy_constructible_v<Types> && !std::is_copy_assignable_v<Types>) &&
                            ...);
static_assert(move_only<arrowdev::Arena, arrowdev::Array, arrowdev::Layout, arrowdev::Reader, arrowdev::Stream,
                        arrowdev::View, arrowdev::Writer, Unique<ArrowSchema>, Unique<ArrowDeviceArray>>);

static int frees;

static arrowdev::Array make_array() {
  static int32_t values[] = {1, 2, 3};
  ArrowSchema plain{};
  plain.format = "i";
  plain.release = [](ArrowSchema* self) { self->release = nullptr; };
  Unique<ArrowSchema> schema(&plain);
  EXPECT(schema && !plain.release);

  arrowdev::Layout layout;
  call(arrowdev_layout_create, schema.get(), layout.out());
  const arrowdev_node node{3, 0, 0, 2};
  const arrowdev_buffer buffers[] = {{}, {values, sizeof values, 0, 0}};
  auto options = arrowdev::sized<arrowdev_wrap_options>();
  options.release = [](void*) { frees++; };
  arrowdev::Array array;
  call(arrowdev_array_wrap, layout.get(), &node, 1, buffers, 2, &options, array.out());
  return array;
}

static void handles_move() {
  std::vector<arrowdev::Array> arrays;
  for (int i = 0; i < 10; i++) arrays.push_back(make_array());
  EXPECT(counter(ARROWDEV_COUNTER_LIVE_HANDLES) == 10 && frees == 0);
  arrays[0] = std::move(arrays[1]);
  EXPECT(arrays[0] && !arrays[1] && frees == 1);
  auto& same = arrays[0];
  arrays[0] = std::move(same);
  EXPECT(arrays[0] && frees == 1);
  call(arrowdev_array_slice, arrays[2].get(), 0, 1, arrays[0].out());
  EXPECT(frees == 2);
  call(arrowdev_array_close, arrays[3].release());
  EXPECT(!arrays[3] && frees == 3);
  arrays.clear();
  EXPECT(frees == 10);
}

static void structs_move() {
  Unique<ArrowDeviceArray> first, second;
  call(arrowdev_array_export, make_array().get(), nullptr, patience_ns, nullptr, first.out());
  call(arrowdev_array_export, make_array().get(), nullptr, patience_ns, nullptr, second.out());
  EXPECT(frees == 0);
  first = std::move(second);
  auto& same = first;
  first = std::move(same);
  EXPECT(first && !second && frees == 1);
  EXPECT(static_cast<const int32_t*>(first->array.buffers[1])[2] == 3);
  first.reset();
  EXPECT(!first && frees == 2);
}

static void failures_throw_and_the_end_does_not() {
  try {
    arrowdev::Array array = make_array(), slice;
    arrowdev::Layout layout;
    arrowdev::Stream stream;
    call(arrowdev_array_layout, array.get(), layout.out());
    call(arrowdev_stream_create, layout.get(), nullptr, 0, stream.out());
    EXPECT(!call(arrowdev_stream_next, stream.get(), 0, slice.out()));
    call(arrowdev_array_slice, array.get(), 2, 77, slice.out());
    EXPECT(false);
  } catch (const arrowdev::Error& error) {
    EXPECT(error.status == ARROWDEV_INVALID_ARGUMENT);
    EXPECT(std::string(error.what()).find("77") != std::string::npos);
  }
  EXPECT(frees == 1);
}

int main() {
  for (auto test : {handles_move, structs_move, failures_throw_and_the_end_does_not}) {
    frees = 0;
    test();
    EXPECT(counter(ARROWDEV_COUNTER_LIVE_HANDLES) == 0 && counter(ARROWDEV_COUNTER_LIVE_ARRAYS) == 0);
  }
}
