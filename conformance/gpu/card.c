// What a real card can show, through the driver's own calls. The fakes run it too, to try the test.
#include <dlfcn.h>

#include "rival.h"
#include "second_runtime.h"
#include "tensor_structs.h"

#define CARD_TEST(name) TEST_ON(name, "cuda rocm fake-cuda fake-rocm ?")

enum { NON_BLOCKING = 1, GLOBAL_MODE = 0 };

static bool is_cuda(void) { return test_device()->device_type == ARROW_DEVICE_CUDA; }

// A function of the driver that the library has loaded, all of whose arguments are words.
typedef unsigned (*driver_call)(uintptr_t, uintptr_t, uintptr_t);

static driver_call call_of(const char* cuda, const char* hip) {
  const char* names[] = {test_fake_driver(), is_cuda() ? "libcuda.so.1" : "libamdhip64.so.7", "libamdhip64.so.6"};
  for (int i = test_fake_driver() == NULL; i < COUNT_OF(names); i++) {
    if (dlopen(names[i], RTLD_NOW | RTLD_NOLOAD) != NULL) {
      return (driver_call)driver_function(names[i], is_cuda() ? cuda : hip);
    }
  }
  FAIL("the driver is not loaded");
}

#define DRIVE(cuda, hip, a, b, c) CHECK_EQ(call_of(cuda, hip)((uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c)), 0)

static uintptr_t stream_here(void) {
  uintptr_t stream;
  DRIVE("cuStreamCreate", "hipStreamCreateWithFlags", &stream, NON_BLOCKING, 0);
  return stream;
}

static uintptr_t side_stream(void) {
  uint64_t context = open_device(test_device()).context;
  DRIVE("cuCtxPushCurrent_v2", "hipSetDevice", is_cuda() ? context : (uint64_t)test_device()->device_id, 0, 0);
  return stream_here();
}

static void begin_capture(uintptr_t stream) {
  DRIVE("cuStreamBeginCapture_v2", "hipStreamBeginCapture", stream, GLOBAL_MODE, 0);
}

static void check_capture_survived(uintptr_t stream) {
  static void* graph;
  DRIVE("cuStreamEndCapture", "hipStreamEndCapture", stream, &graph, 0);
}

CARD_TEST(a_capture_survives_uploads_and_releases_beside_it) {
  uintptr_t capturing = side_stream(), consumer = side_stream();
  begin_capture(capturing);
  for (int round = 0; round < 20; round++) {
    arrowdev_array column = upload_column(test_device(), round % 2 ? consumer : 0);
    struct ArrowDeviceArray exported = export_array(column, 0);
    arrowdev_tensor_options options = {sizeof options, ARROWDEV_LASTING_STREAM, .stream = consumer};
    struct managed* tensor;
    CHECK_OK(arrowdev_tensor_export(column, &options, PATIENCE, (void**)&tensor, ERR));
    check_multiples(column, 1);
    array_close(column);
    tensor->deleter(tensor);
    exported.array.release(&exported.array);
  }
  drain();
  check_capture_survived(capturing);
}

CARD_TEST(a_capture_survives_polls_of_its_streams_earlier_work) {
  uintptr_t stream = side_stream();
  arrowdev_array column = upload_column(test_device(), stream);
  begin_capture(stream);
  check_multiples(column, 1);
  array_close(column);
  drain();
  check_capture_survived(stream);
}

TEST_ON(a_second_context_is_adopted_and_then_destroyed, "cuda fake-cuda ?") {
  arrowdev_adopt_options adopt = {.struct_size = sizeof adopt, .device_type = ARROW_DEVICE_CUDA};
  int device;
  DRIVE("cuDeviceGet", NULL, &device, test_device()->device_id, 0);
  DRIVE("cuCtxCreate_v2", NULL, &adopt.context, 0, device);
  arrowdev_device_info engine = {.struct_size = sizeof engine};
  CHECK_OK(arrowdev_device_adopt(&adopt, &engine, ERR));
  arrowdev_array theirs = upload_column(&engine, stream_here()), ours = to_device(theirs);
  check_multiples(theirs, 1);
  check_multiples(ours, 1);
  array_close(theirs);
  CHECK_OK(arrowdev_device_disown(ARROW_DEVICE_CUDA, engine.device_id, PATIENCE, ERR));
  DRIVE("cuCtxDestroy_v2", NULL, adopt.context, 0, 0);
  check_multiples(ours, 1);
  array_close(ours);
}
