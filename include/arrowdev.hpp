// Move-only C++17 owners for arrowdev's handles and Arrow's structs. The calls stay those of
// arrowdev.h:
//
//   arrowdev::Array moved;
//   arrowdev::call(arrowdev_array_transfer, array.get(), &options, timeout_ns, moved.out());
//
// SPDX-License-Identifier: Apache-2.0
#ifndef ARROWDEV_HPP
#define ARROWDEV_HPP

#include <arrowdev.h>

#include <stdexcept>
#include <utility>

namespace arrowdev {

// A failed call. what() is its message.
class Error : public std::runtime_error {
 public:
  explicit Error(const arrowdev_error& error)
      : std::runtime_error(error.message),
        status(error.status),
        reason(error.reason),
        lane(error.lane) {}

  int32_t status, reason, lane;
};

#ifdef __cpp_exceptions
// Calls a function of arrowdev.h, adding its last argument. Returns false for ARROWDEV_END, and
// throws Error for any other failure.
template <typename Function, typename... Arguments>
bool call(Function function, Arguments&&... arguments) {
  arrowdev_error error;
  const int32_t status = function(std::forward<Arguments>(arguments)..., &error);
  if (status != ARROWDEV_OK && status != ARROWDEV_END) throw Error(error);
  return status == ARROWDEV_OK;
}
#endif

// Returns a zeroed options or info struct with its struct_size set.
template <typename Struct>
Struct sized() noexcept {
  Struct value{};
  value.struct_size = sizeof value;
  return value;
}

// Owns a handle, and closes it.
template <typename Handle, int32_t (*Close)(Handle, arrowdev_error*)>
class Owner {
 public:
  Owner() noexcept = default;
  explicit Owner(Handle handle) noexcept : handle_(handle) {}
  Owner(Owner&& other) noexcept : handle_(other.release()) {}
  Owner& operator=(Owner&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Owner() { reset(); }

  explicit operator bool() const noexcept { return handle_.id != 0; }
  Handle get() const noexcept { return handle_; }

  // Closes the handle held, and gives a call the place for a new one. Do not pass both get() and
  // out() of one owner to the same call.
  Handle* out() noexcept {
    reset();
    return &handle_;
  }

  // Gives up the handle without closing it.
  [[nodiscard]] Handle release() noexcept { return std::exchange(handle_, Handle{}); }

  void reset(Handle handle = {}) noexcept {
    const Handle old = std::exchange(handle_, handle);
    if (old.id != 0) Close(old, nullptr);
  }

 private:
  Handle handle_{};
};

using Arena = Owner<arrowdev_arena, arrowdev_arena_close>;
using Array = Owner<arrowdev_array, arrowdev_array_close>;
using Layout = Owner<arrowdev_layout, arrowdev_layout_close>;
using Reader = Owner<arrowdev_reader, arrowdev_reader_close>;
using Stream = Owner<arrowdev_stream, arrowdev_stream_close>;
using View = Owner<arrowdev_view, arrowdev_view_close>;
using Writer = Owner<arrowdev_writer, arrowdev_writer_close>;

// Owns an ArrowSchema, ArrowArray, ArrowDeviceArray or one of the streams, and releases it unless
// a consumer has moved it out.
template <typename Struct>
class Unique {
 public:
  Unique() noexcept = default;
  // Moves from source, by Arrow's rule.
  explicit Unique(Struct* source) noexcept : value_(*source) { base(*source).release = nullptr; }
  Unique(Unique&& other) noexcept : Unique(other.get()) {}
  Unique& operator=(Unique&& other) noexcept {
    Unique taken(std::move(other));
    std::swap(value_, taken.value_);
    return *this;
  }
  ~Unique() { reset(); }

  explicit operator bool() const noexcept { return base(value_).release != nullptr; }
  Struct* get() noexcept { return &value_; }
  const Struct* get() const noexcept { return &value_; }
  Struct* operator->() noexcept { return &value_; }
  const Struct* operator->() const noexcept { return &value_; }

  // Releases the struct held, and gives a producer the place for a new one.
  Struct* out() noexcept {
    reset();
    return &value_;
  }

  void reset() noexcept {
    if (*this) base(value_).release(&base(value_));
    value_ = Struct{};
  }

 private:
  template <typename Other>
  static Other& base(Other& value) noexcept {
    return value;
  }
  static ArrowArray& base(ArrowDeviceArray& value) noexcept { return value.array; }
  static const ArrowArray& base(const ArrowDeviceArray& value) noexcept { return value.array; }

  Struct value_{};
};

}  // namespace arrowdev

#endif
