// Arrow C++ takes an array that arrowdev has put on an OpenCL device.
//
// Arrow refuses a device type for which nobody has registered a memory manager. The one here is
// the least that an import needs: it copies a buffer to the CPU, and arrowdev does that for it.
#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/c/bridge.h>
#include <arrow/device.h>
#include <arrow/json/from_string.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <arrowdev.hpp>
#include <cstring>
#include <iostream>

using arrow::Result;
using arrow::Status;
using arrowdev::call;
using arrowdev::Unique;
using BufferPointer = std::shared_ptr<arrow::Buffer>;

constexpr int64_t timeout_ns = 120'000'000'000;

class OpenCLDevice : public arrow::Device {
 public:
  explicit OpenCLDevice(int64_t id) : id_(id) {}
  const char* type_name() const override { return "opencl"; }
  std::string ToString() const override { return "opencl:" + std::to_string(id_); }
  bool Equals(const Device& other) const override { return other.ToString() == ToString(); }
  int64_t device_id() const override { return id_; }
  arrow::DeviceAllocationType device_type() const override { return arrow::DeviceAllocationType::kOPENCL; }
  std::shared_ptr<arrow::MemoryManager> default_memory_manager() override;

 private:
  int64_t id_;
};

class OpenCLMemory : public arrow::MemoryManager {
 public:
  explicit OpenCLMemory(const std::shared_ptr<arrow::Device>& device) : MemoryManager(device) {}

  Result<std::shared_ptr<arrow::io::RandomAccessFile>> GetBufferReader(BufferPointer) override {
    return Status::NotImplemented("copy the buffer to the CPU to read it");
  }
  Result<std::shared_ptr<arrow::io::OutputStream>> GetBufferWriter(BufferPointer) override {
    return Status::NotImplemented("shared arrays are read-only");
  }
  Result<std::unique_ptr<arrow::Buffer>> AllocateBuffer(int64_t) override {
    return Status::NotImplemented("upload with arrowdev_array_transfer");
  }

 protected:
  Result<BufferPointer> CopyBufferTo(const BufferPointer& source, const std::shared_ptr<MemoryManager>& to) override {
    return CopyNonOwnedTo(*source, to);
  }

  Result<std::unique_ptr<arrow::Buffer>> CopyNonOwnedTo(const arrow::Buffer& source,
                                                        const std::shared_ptr<MemoryManager>& to) override {
    if (!to->is_cpu()) return nullptr;
    ARROW_ASSIGN_OR_RAISE(auto copy, to->AllocateBuffer(source.size()));
    try {
      if (source.size() > 0) Download(source, copy->mutable_data());
    } catch (const arrowdev::Error& error) {
      return Status::IOError(error.what());
    }
    return copy;
  }

 private:
  // Wraps the buffer as a uint8 array, and transfers that.
  void Download(const arrow::Buffer& source, uint8_t* to) const {
    Unique<ArrowSchema> schema;
    arrowdev::Layout bytes;
    ARROW_UNUSED(arrow::ExportType(*arrow::uint8(), schema.out()));
    call(arrowdev_layout_create, schema.get(), bytes.out());
    arrowdev_node node{source.size(), 0, 0, 2};
    arrowdev_buffer buffers[2]{};
    buffers[1].address = reinterpret_cast<void*>(source.address());
    buffers[1].size = source.size();
    auto where = arrowdev::sized<arrowdev_wrap_options>();
    where.flags = ARROWDEV_HAS_DEVICE_ID;
    where.device_type = ARROW_DEVICE_OPENCL;
    where.device_id = device()->device_id();
    arrowdev::Array wrapped;
    call(arrowdev_array_wrap, bytes.get(), &node, 1, buffers, 2, &where, wrapped.out());

    auto copying = arrowdev::sized<arrowdev_options>();
    copying.flags = ARROWDEV_ALLOW_COPY;
    Unique<ArrowArray> on_cpu;
    call(arrowdev_array_export_cpu, wrapped.get(), &copying, timeout_ns, nullptr, on_cpu.out(), nullptr);
    std::memcpy(to, on_cpu->buffers[1], static_cast<size_t>(source.size()));
  }
};

std::shared_ptr<arrow::MemoryManager> OpenCLDevice::default_memory_manager() {
  return std::make_shared<OpenCLMemory>(shared_from_this());
}

// Arrow reads string offsets during an import, before it looks at the event. So the export is of
// finished data, which has none.
static Result<std::shared_ptr<arrow::RecordBatch>> ToArrow(const arrowdev::Array& array) {
  auto finished = arrowdev::sized<arrowdev_options>();
  finished.flags = ARROWDEV_FINISHED;
  Unique<ArrowSchema> schema;
  Unique<ArrowDeviceArray> exported;
  call(arrowdev_array_export, array.get(), &finished, timeout_ns, schema.out(), exported.out());
  return arrow::ImportDeviceRecordBatch(exported.get(), schema.get());
}

static Result<arrowdev::Array> Upload(const arrow::RecordBatch& batch) {
  Unique<ArrowSchema> schema;
  Unique<ArrowArray> exported;
  ARROW_RETURN_NOT_OK(arrow::ExportRecordBatch(batch, exported.out(), schema.out()));
  arrowdev::Layout layout;
  arrowdev::Array on_cpu, on_device;
  call(arrowdev_layout_create, schema.get(), layout.out());
  call(arrowdev_array_import_cpu, layout.get(), exported.get(), nullptr, on_cpu.out());
  auto to = arrowdev::sized<arrowdev_transfer_options>();
  to.device_type = ARROW_DEVICE_OPENCL;
  call(arrowdev_array_transfer, on_cpu.get(), &to, timeout_ns, on_device.out());
  return on_device;
}

static Status Run() {
  ARROW_ASSIGN_OR_RAISE(auto ids, arrow::json::ArrayFromJSONString(arrow::int64(), "[1, null, 3]"));
  ARROW_ASSIGN_OR_RAISE(auto names, arrow::json::ArrayFromJSONString(arrow::utf8(), R"(["a", "bb", null])"));
  auto sent = arrow::RecordBatch::Make(
      arrow::schema({arrow::field("id", ids->type()), arrow::field("name", names->type())}), 3, {ids, names});
  ARROW_ASSIGN_OR_RAISE(arrowdev::Array array, Upload(*sent));
  std::cout << "With no memory manager: " << ToArrow(array).status() << "\n";

  ARROW_RETURN_NOT_OK(arrow::RegisterDeviceMapper(arrow::DeviceAllocationType::kOPENCL, [](int64_t id) {
    return std::make_shared<OpenCLDevice>(id)->default_memory_manager();
  }));
  ARROW_ASSIGN_OR_RAISE(auto batch, ToArrow(array));

  arrowdev_node node;
  arrowdev_buffer ours[2];
  call(arrowdev_array_node, array.get(), 1, &node, ours, 2);
  const BufferPointer& theirs = batch->column_data(0)->buffers[1];
  if (theirs->address() != reinterpret_cast<uintptr_t>(ours[1].address)) {
    return Status::Invalid("Arrow does not share our buffer");
  }
  std::cout << "With one, Arrow shares the buffers on " << theirs->device()->ToString() << "\n";
  ARROW_ASSIGN_OR_RAISE(auto back, batch->CopyTo(arrow::default_cpu_memory_manager()));
  return back->Equals(*sent) ? Status::OK() : Status::Invalid("the values differ");
}

int main() try {
  const Status status = Run();
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
} catch (const arrowdev::Error& error) {
  std::cerr << error.what() << "\n";
  return error.status == ARROWDEV_NO_DEVICE ? 77 : 1;
}
