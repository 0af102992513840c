// Arrow C++ as the producer and as the consumer of device arrays, device streams and asynchronous
// streams. The values must be equal, and at the addresses where Arrow first put them.
#include <arrow/array.h>
#include <arrow/c/bridge.h>
#include <arrow/json/from_string.h>
#include <arrow/memory_pool.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/async_generator.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>

#include <chrono>
#include <thread>

#include "expect.h"

using arrowdev::call;
using arrowdev::Unique;
using Batch = std::shared_ptr<arrow::RecordBatch>;

static std::vector<Batch> make_batches() {
  const std::pair<std::shared_ptr<arrow::DataType>, const char*> columns[] = {
      {arrow::int64(), "[1, null, 3, 4]"},
      {arrow::boolean(), "[true, false, null, true]"},
      {arrow::utf8(), R"(["a", "bb", null, "東京"])"},
      {arrow::utf8_view(), R"(["short", "long enough to be out of line", null, "another that is out of line"])"},
      {arrow::list(arrow::float32()), "[[1, 2], null, [], [3, null]]"},
      {arrow::struct_({arrow::field("x", arrow::int8())}), R"([{"x": 1}, {"x": null}, null, {"x": 4}])"},
      {arrow::map(arrow::utf8(), arrow::int32()), R"([[["k", 1]], [], null, [["l", 2], ["m", null]]])"},
      {arrow::dictionary(arrow::int16(), arrow::utf8(), true), R"(["p", "q", null, "p"])"},
  };
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [type, json] : columns) {
    fields.push_back(arrow::field("column" + std::to_string(fields.size()), type));
    arrays.push_back(arrow::json::ArrayFromJSONString(type, json).ValueOrDie());
  }
  auto schema = arrow::schema(fields, arrow::key_value_metadata({"from"}, {"Arrow C++"}));
  Batch whole = arrow::RecordBatch::Make(schema, 4, arrays);
  std::vector<Batch> batches;
  for (int i = 0; i < 12; i++) batches.push_back(whole->Slice(i % 3));
  return batches;
}

static void expect_same_memory(const arrow::ArrayData& got, const arrow::ArrayData& sent) {
  for (size_t b = 1; b < sent.buffers.size(); b++) {
    if (sent.buffers[b] && sent.buffers[b]->size() > 0) EXPECT(got.buffers[b]->address() == sent.buffers[b]->address());
  }
  for (size_t c = 0; c < sent.child_data.size(); c++) expect_same_memory(*got.child_data[c], *sent.child_data[c]);
  if (sent.dictionary) expect_same_memory(*got.dictionary, *sent.dictionary);
}

static void expect_equal(const Batch& got, const Batch& sent) {
  EXPECT(got && got->ValidateFull().ok());
  EXPECT(got->Equals(*sent, /*check_metadata=*/true));
}

static void expect_shared(const Batch& got, const Batch& sent) {
  expect_equal(got, sent);
  for (int c = 0; c < sent->num_columns(); c++) expect_same_memory(*got->column_data(c), *sent->column_data(c));
}

static arrowdev::Array from_arrow(const Batch& batch) {
  Unique<ArrowSchema> schema;
  Unique<ArrowDeviceArray> exported;
  EXPECT(arrow::ExportDeviceRecordBatch(*batch, nullptr, exported.out(), schema.out()).ok());
  arrowdev::Layout layout;
  arrowdev::Array array;
  call(arrowdev_layout_create, schema.get(), layout.out());
  call(arrowdev_array_import, layout.get(), exported.get(), nullptr, array.out());
  return array;
}

static Batch to_arrow(const arrowdev::Array& array) {
  Unique<ArrowSchema> schema;
  Unique<ArrowDeviceArray> exported;
  call(arrowdev_array_export, array.get(), nullptr, patience_ns, schema.out(), exported.out());
  return arrow::ImportDeviceRecordBatch(exported.get(), schema.get()).ValueOrDie();
}

static arrowdev::Stream our_stream(const std::vector<Batch>& batches) {
  std::vector<arrowdev::Array> owners;
  std::vector<arrowdev_array> arrays;
  for (const Batch& batch : batches) arrays.push_back(owners.emplace_back(from_arrow(batch)).get());
  arrowdev::Layout layout;
  arrowdev::Stream stream;
  call(arrowdev_array_layout, arrays[0], layout.out());
  call(arrowdev_stream_create, layout.get(), arrays.data(), arrays.size(), stream.out());
  return stream;
}

static void expect_stream(const arrowdev::Stream& stream, const std::vector<Batch>& batches) {
  arrowdev::Array array;
  for (const Batch& batch : batches) {
    EXPECT(call(arrowdev_stream_next, stream.get(), patience_ns, array.out()));
    expect_shared(to_arrow(array), batch);
  }
  EXPECT(!call(arrowdev_stream_next, stream.get(), patience_ns, array.out()));
}

template <typename Condition>
static bool eventually(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(patience_ns);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}

static void arrays_in_both_directions(const std::vector<Batch>& batches) {
  for (const Batch& batch : batches) expect_shared(to_arrow(from_arrow(batch)), batch);

  arrowdev::Array slice;
  call(arrowdev_array_slice, from_arrow(batches[0]).get(), 1, 2, slice.out());
  expect_shared(to_arrow(slice), batches[0]->Slice(1, 2));
}

static void arrays_that_we_packed(const std::vector<Batch>& batches) {
  auto options = arrowdev::sized<arrowdev_transfer_options>();
  options.flags = ARROWDEV_ALWAYS_COPY;
  options.device_type = ARROW_DEVICE_CPU;
  for (const Batch& batch : batches) {
    arrowdev::Array copy;
    call(arrowdev_array_transfer, from_arrow(batch).get(), &options, patience_ns, copy.out());
    expect_equal(to_arrow(copy), batch);
  }
}

static void a_device_stream_from_arrow(const std::vector<Batch>& batches) {
  Unique<ArrowDeviceArrayStream> exported;
  EXPECT(
      arrow::ExportDeviceRecordBatchReader(arrow::RecordBatchReader::Make(batches).ValueOrDie(), exported.out()).ok());
  arrowdev::Stream stream;
  call(arrowdev_stream_import, exported.get(), stream.out());
  expect_stream(stream, batches);
}

static void a_device_stream_to_arrow(const std::vector<Batch>& batches) {
  Unique<ArrowDeviceArrayStream> exported;
  call(arrowdev_stream_export, our_stream(batches).get(), nullptr, patience_ns, exported.out());
  auto reader = arrow::ImportDeviceRecordBatchReader(exported.get()).ValueOrDie();
  for (const Batch& batch : batches) expect_shared(reader->Next().ValueOrDie(), batch);
  EXPECT(reader->Next().ValueOrDie() == nullptr);
}

// Arrow's producer runs on its caller's thread until the stream ends.
static std::thread produce_async(const std::vector<Batch>& batches, ArrowAsyncDeviceStreamHandler* handler) {
  return std::thread([&batches, handler] {
    arrow::ExportAsyncRecordBatchReader(batches[0]->schema(), arrow::MakeVectorGenerator(batches),
                                        arrow::DeviceAllocationType::kCPU, handler)
        .Wait();
  });
}

static void an_async_stream_from_arrow(const std::vector<Batch>& batches) {
  ArrowAsyncDeviceStreamHandler handler;
  arrowdev::Stream stream;
  call(arrowdev_stream_import_async, 2, &handler, stream.out());
  std::thread producer = produce_async(batches, &handler);
  expect_stream(stream, batches);
  producer.join();
}

static void an_async_stream_from_arrow_that_we_abandon(const std::vector<Batch>& batches) {
  ArrowAsyncDeviceStreamHandler handler;
  arrowdev::Stream stream;
  arrowdev::Array first;
  call(arrowdev_stream_import_async, 2, &handler, stream.out());
  std::thread producer = produce_async(batches, &handler);
  call(arrowdev_stream_next, stream.get(), patience_ns, first.out());
  stream.reset();
  producer.join();
  expect_shared(to_arrow(first), batches[0]);
}

static void an_async_stream_to_arrow(const std::vector<Batch>& batches) {
  static ArrowAsyncDeviceStreamHandler handler;  // Arrow gives no sign of when it is released.
  auto pending = arrow::CreateAsyncDeviceStreamHandler(&handler, arrow::internal::GetCpuThreadPool(), 3);
  call(arrowdev_stream_export_async, our_stream(batches).get(), nullptr, &handler);
  auto consumer = pending.result().ValueOrDie();
  EXPECT(consumer.device_type == arrow::DeviceAllocationType::kCPU);
  for (const Batch& batch : batches) expect_shared(consumer.generator().result().ValueOrDie().batch, batch);
  EXPECT(consumer.generator().result().ValueOrDie().batch == nullptr);
}

static void the_checker_on_arrows_async_producer(const std::vector<Batch>& batches) {
  struct Run {
    const std::vector<Batch>& batches;
    std::thread producer;
  } run{batches, {}};
  auto start = [](void* context, ArrowAsyncDeviceStreamHandler* handler) -> int32_t {
    auto* run = static_cast<Run*>(context);
    run->producer = produce_async(run->batches, handler);
    return 0;
  };
  arrowdev_finding findings[8];
  int64_t n;
  call(arrowdev_producer_check_async, start, &run, patience_ns, findings, 8, &n);
  run.producer.join();
  for (int i = 0; i < n; i++) std::fprintf(stderr, "  %s\n", findings[i].message);
  // Arrow leaves reserved as it finds it, and is otherwise correct.
  for (int i = 0; i < n; i++) EXPECT(findings[i].rule == ARROWDEV_RULE_RESERVED);
}

#define RUN(test) run(#test, test)

static void run(const char* name, void (*test)(const std::vector<Batch>&)) {
  std::fprintf(stderr, "%s\n", name);
  test(make_batches());
  EXPECT(eventually([] {
    call(arrowdev_release_drain, patience_ns);
    return counter(ARROWDEV_COUNTER_LIVE_ARRAYS) + counter(ARROWDEV_COUNTER_LIVE_HANDLES) == 0 &&
           arrow::default_memory_pool()->bytes_allocated() == 0;
  }));
}

int main() {
  RUN(arrays_in_both_directions);
  RUN(a_device_stream_from_arrow);
  RUN(a_device_stream_to_arrow);
  RUN(an_async_stream_from_arrow);
  RUN(an_async_stream_from_arrow_that_we_abandon);
  RUN(an_async_stream_to_arrow);
  RUN(the_checker_on_arrows_async_producer);
  EXPECT(counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST) == 0);
  RUN(arrays_that_we_packed);
}
