// arrowdev for C++17. A worker sends messages, and a receiver ranges over them:
//
//   arrowdev::Writer writer(arrowdev::attach("batches"));
//   writer.send({{"pixels", arrowdev::Tensor(pixels, {64, 3, 224, 224})}, {"step", step}});
//   writer.finish();
//
//   for (arrowdev::Message& message : arrowdev::Reader(arena)) train(*message["pixels"].tensor);
//
// Every handle and Arrow struct has a move-only owner, which works with the calls of arrowdev.h:
//
//   arrowdev::Array moved;
//   arrowdev::call(arrowdev_array_transfer, array.get(), &options, timeout_ns, moved.out());
//
// SPDX-License-Identifier: Apache-2.0
#ifndef ARROWDEV_HPP
#define ARROWDEV_HPP

#include <arrowdev.h>

#include <exception>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace arrowdev {

// A failed call. what() is its message.
class Error : public std::runtime_error {
 public:
  explicit Error(const arrowdev_error& error)
      : std::runtime_error(error.message), status(error.status), reason(error.reason), lane(error.lane) {}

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
using Stream = Owner<arrowdev_stream, arrowdev_stream_close>;
using View = Owner<arrowdev_view, arrowdev_view_close>;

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

// The timeout that never passes.
inline constexpr int64_t forever = -1;

// Describes row-major values on the CPU, which it does not own.
class Tensor {
 public:
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Tensor(const Number* values, std::vector<int64_t> shape) : shape_(std::move(shape)) {
    tensor_.data = const_cast<Number*>(values);
    tensor_.device_type = ARROW_DEVICE_CPU;
    tensor_.ndim = static_cast<int32_t>(shape_.size());
    tensor_.code = std::is_same_v<Number, bool>       ? 6
                   : std::is_floating_point_v<Number> ? 2
                   : std::is_unsigned_v<Number>       ? 1
                                                      : 0;
    tensor_.bits = 8 * sizeof(Number);
    tensor_.lanes = 1;
    tensor_.shape = shape_.data();
  }
  Tensor(Tensor&&) noexcept = default;
  Tensor& operator=(Tensor&&) noexcept = default;

  const arrowdev_dl_tensor* get() const noexcept { return &tensor_; }

 private:
  std::vector<int64_t> shape_;
  arrowdev_dl_tensor tensor_{};
};

// A part to send, which refers to its name and value. The name may be nullptr.
struct Part : arrowdev_message_part {
  Part(const char* label, const Array& value) noexcept : Part(Type{ARROWDEV_PART_ARRAY}, label) { array = value.get(); }
  Part(const char* label, const arrowdev_dl_tensor* value) noexcept : Part(Type{ARROWDEV_PART_TENSOR}, label) {
    tensor = value;
  }
  Part(const char* label, const Tensor& value) noexcept : Part(label, value.get()) {}
  Part(const char* label, std::string_view value) noexcept : Part(label, value.data(), value.size()) {
    type = ARROWDEV_PART_TEXT;
  }
  Part(const char* label, const void* bytes, size_t count) noexcept : Part(Type{ARROWDEV_PART_BYTES}, label) {
    data = bytes;
    size = static_cast<int64_t>(count);
  }
  template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
  Part(const char* label, Number value) noexcept : Part(Type{ARROWDEV_PART_REAL}, label) {
    if constexpr (std::is_floating_point_v<Number>) {
      real = static_cast<double>(value);
    } else {
      type = std::is_same_v<Number, bool> ? ARROWDEV_PART_BOOLEAN : ARROWDEV_PART_INTEGER;
      integer = static_cast<int64_t>(value);
    }
  }

 private:
  enum Type : int32_t {};
  Part(Type part_type, const char* label) noexcept : arrowdev_message_part{} {
    name = label;
    type = part_type;
  }
};

static_assert(sizeof(Part) == sizeof(arrowdev_message_part), "a list of Parts is passed to C as it is");

// A received message. Its parts last as long as it does, so move it to keep them.
class Message {
 public:
  Message() noexcept = default;
  // Takes over the view.
  explicit Message(const arrowdev_message& received) noexcept : message_(received), view_(received.view) {}

  explicit operator bool() const noexcept { return static_cast<bool>(view_); }
  const arrowdev_message& get() const noexcept { return message_; }
  size_t size() const noexcept { return view_ ? static_cast<size_t>(message_.n_parts) : 0; }
  const arrowdev_message_part* begin() const noexcept { return message_.parts; }
  const arrowdev_message_part* end() const noexcept { return begin() + size(); }

  // The first part with a name, or nullptr.
  const arrowdev_message_part* find(std::string_view name) const noexcept {
    for (const arrowdev_message_part& part : *this) {
      if (part.name != nullptr && name == part.name) return &part;
    }
    return nullptr;
  }

#ifdef __cpp_exceptions
  const arrowdev_message_part& operator[](std::string_view name) const {
    if (const arrowdev_message_part* part = find(name)) return *part;
    throw std::out_of_range("the message has no part called " + std::string(name));
  }
  const arrowdev_message_part& operator[](size_t position) const {
    if (position < size()) return begin()[position];
    throw std::out_of_range("the message has only " + std::to_string(size()) + " parts");
  }

  // One part as an array that outlives the message.
  Array array(const arrowdev_message_part& part) const {
    Array result;
    call(arrowdev_view_array, view_.get(), &part - begin(), result.out());
    return result;
  }
#endif

 private:
  arrowdev_message message_{};
  View view_;
};

// A lane's writer. If an exception unwinds it, the receiver gets ARROWDEV_WRITER_FAILED.
class Writer : public Owner<arrowdev_writer, arrowdev_writer_close> {
 public:
  using Owner::Owner;
  Writer() noexcept = default;
  Writer(Writer&& other) noexcept : Owner(std::move(other)), must_finish_(other.must_finish_) {}
  Writer& operator=(Writer&& other) noexcept {
    if (this != &other) abandon_if_cut_short();
    must_finish_ = other.must_finish_;
    Owner::operator=(std::move(other));
    return *this;
  }
  ~Writer() { abandon_if_cut_short(); }

#ifdef __cpp_exceptions
  // Claims a lane, or any free one. Call finish() after the last send: without it the receiver gets
  // ARROWDEV_WRITER_FAILED, so that an early return never passes for the end.
  explicit Writer(const Arena& arena, int32_t lane = -1) : must_finish_(true) {
    call(arrowdev_writer_open, arena.get(), lane, out(), nullptr);
  }

  void send(std::initializer_list<Part> parts, int64_t timeout_ns = forever) {
    send(parts.begin(), parts.size(), timeout_ns);
  }
  void send(const Array& array, int64_t timeout_ns = forever) { send({{nullptr, array}}, timeout_ns); }
  void send(const Part* parts, size_t count, int64_t timeout_ns = forever) {
    auto message = sized<arrowdev_message>();
    message.parts = parts;
    message.n_parts = static_cast<int64_t>(count);
    call(arrowdev_writer_send_message, get(), &message, timeout_ns);
  }
  // Sends the rest of a stream. After a timeout it can be called again.
  void send(const Stream& stream, int64_t timeout_ns = forever) {
    call(arrowdev_writer_send_stream, get(), stream.get(), 0, timeout_ns);
  }

  // Says that everything has been sent. Later sends belong to the next epoch. A send that the
  // reader's next epoch cancelled has said so already, and a finish straight after it does nothing.
  void finish() { call(arrowdev_writer_finish, get()); }
#endif

 private:
  void abandon_if_cut_short() noexcept {
    if (*this && (must_finish_ || std::uncaught_exceptions() > exceptions_)) {
      arrowdev_writer_abandon(release(), nullptr, nullptr);
    }
  }

  bool must_finish_ = false;
  int exceptions_ = std::uncaught_exceptions();
};

// An arena's reader. A range for over it ends when every writer has finished, and throws Error if
// one fails.
class Reader : public Owner<arrowdev_reader, arrowdev_reader_close> {
 public:
  using Owner::Owner;
  Reader() noexcept = default;

#ifdef __cpp_exceptions
  explicit Reader(const Arena& arena) { call(arrowdev_reader_open, arena.get(), nullptr, out()); }

  // The next message, on the target's device if there is one. It is false at the end.
  Message receive(int64_t timeout_ns = forever, const arrowdev_transfer_options* target = nullptr) {
    auto message = sized<arrowdev_message>();
    call(arrowdev_reader_receive_message, get(), -1, nullptr, target, timeout_ns, &message);
    return Message(message);
  }

  struct End {};
  class Iterator {
   public:
    explicit Iterator(Reader& reader) : reader_(&reader) { ++*this; }
    Message& operator*() noexcept { return message_; }
    bool operator!=(End) const noexcept { return more_; }
    Iterator& operator++() {
      // The writer may need this one's space for the next.
      message_ = Message();
      message_ = reader_->receive();
      more_ = static_cast<bool>(message_);
      return *this;
    }

   private:
    Reader* reader_;
    Message message_;
    bool more_ = false;
  };
  Iterator begin() { return Iterator(*this); }
  End end() const noexcept { return {}; }
#endif
};

// Shared data: a list of messages, of which the machine holds one copy for all of a user's processes.
class Shared : public Owner<arrowdev_share, arrowdev_share_close> {
 public:
  using Owner::Owner;
  Shared() noexcept = default;

#ifdef __cpp_exceptions
  // Gives the data that a name or a token stands for, or new data for nullptr. If no process has it
  // or is building it, this calls build(*this), whose exception also reaches those who wait.
  template <typename Build>
  Shared(const char* token_or_name, Build&& build, int64_t timeout_ns = forever) {
    int32_t must_build;
    call(arrowdev_share_open, token_or_name, out());
    call(arrowdev_share_wait, get(), timeout_ns, &must_build);
    if (!must_build) return;
    try {
      build(*this);
    } catch (const std::exception& error) {
      arrowdev_share_fail(get(), error.what(), nullptr);
      throw;
    }
    call(arrowdev_share_finish, get(), 0);
  }

  // Adds an item, during the build.
  void append(std::initializer_list<Part> parts) {
    auto message = sized<arrowdev_message>();
    message.parts = parts.begin();
    message.n_parts = static_cast<int64_t>(parts.size());
    call(arrowdev_share_append, get(), &message, forever);
  }

  // Has the number of items and the token.
  arrowdev_share_info info() const {
    auto described = sized<arrowdev_share_info>();
    call(arrowdev_share_describe, get(), &described);
    return described;
  }

  Message operator[](int64_t index) const {
    auto message = sized<arrowdev_message>();
    call(arrowdev_share_get, get(), index, &message);
    return Message(message);
  }
#endif
};

#ifdef __cpp_exceptions
// Creates an arena, which grows as needed unless it has a capacity. With a name, unrelated
// processes can attach. With ARROWDEV_ANY_WRITERS they come and go, until arrowdev_arena_shutdown.
inline Arena create(const char* name = nullptr, int32_t writers = 1, int64_t capacity = 0) {
  auto options = sized<arrowdev_arena_options>();
  options.name = name;
  options.lanes = writers;
  options.capacity = capacity;
  Arena arena;
  call(arrowdev_arena_create, &options, arena.out());
  return arena;
}

// Attaches by token or by name, and waits until a name exists.
inline Arena attach(const char* token_or_name, int64_t timeout_ns = forever) {
  Arena arena;
  call(arrowdev_arena_attach, token_or_name, timeout_ns, arena.out());
  return arena;
}
#endif

}  // namespace arrowdev

#endif
