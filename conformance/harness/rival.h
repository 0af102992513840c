// A second runtime in the process, played by the fake driver's controls.
#ifndef CONFORMANCE_RIVAL_H
#define CONFORMANCE_RIVAL_H

#include "fakegpu.h"
#include "journeys.h"

#define FAKE_TEST(name) TEST_ON(name, "fake-cuda fake-rocm")
#define FAKE_CUDA_TEST(name) TEST_ON(name, "fake-cuda")

// The controls of the fake GPU under test, or NULL for any other device.
const struct fakegpu* fake(void);

// A stream on which nothing runs until it is resumed.
uintptr_t stalled_stream(int context);
void resume(uintptr_t stream);

// The producer of one array on the device.
struct producer {
  // Set by the test: where the buffers go, and the stream that fills them.
  int context, memory;
  uintptr_t stream;

  // The text of the rows, which producer_finish frees.
  char* rows;
  uintptr_t event;
  int releases;
  pthread_t released_on;
  struct ArrowArray host;
};

// The buffers hold rubbish until the stream has run; sync_event fires after that.
struct ArrowDeviceArray produce(struct producer* producer, const struct field* field, int64_t rows);
arrowdev_array import_produced(struct producer* producer, const struct field* field, int64_t rows);
// Checks that the array was released exactly once.
void producer_finish(struct producer* producer);

// The handle behind a sync_event.
uintptr_t event_of(const struct ArrowDeviceArray* array);

// The library's counts of bytes and transfers must be the driver's own.
void check_counts_agree(void);
// Trims both devices, and checks that the driver holds only what an open device always has.
void check_driver_holds_nothing(void);

#endif
