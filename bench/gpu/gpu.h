// What the GPU benchmark's files share: a thin runtime over CUDA, HIP or OpenCL, which plays
// the peers and the application, and the harness that times them.
#ifndef BENCH_GPU_H
#define BENCH_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arrowdev.h"

#define TIMEOUT_NS INT64_C(30000000000)

// ---- Runtimes. A call that fails ends the program. ----

// In the order of arrowdev's counters.
enum direction { TO_DEVICE, TO_HOST, ON_DEVICE, DIRECTIONS };

enum kernel {
  PRODUCE,   // to[i] = from[i] + stamp
  CHECKSUM,  // to[0] += from[i] * (2i + 1)
  KERNELS
};

struct launch {
  uint32_t* to;
  const uint32_t* from;
  uint32_t words, stamp;
};

struct runtime {
  // Joins arrowdev's context. Returns false for the fake driver, whose timings mean nothing.
  bool (*open)(int64_t id, const arrowdev_device_handles* handles);
  void (*close)(void);
  uint64_t (*new_stream)(void);
  void* (*allocate)(size_t size);
  void (*free)(void* address);
  // The host memory that the driver copies fastest.
  void* (*allocate_host)(size_t size);
  void (*free_host)(void* address);
  void (*copy)(uint64_t stream, enum direction direction, void* to, const void* from, size_t size);
  void (*launch)(uint64_t stream, enum kernel kernel, struct launch launch);
  // Makes a stream wait, on the device, for another's work so far.
  void (*follow)(uint64_t stream, uint64_t leader);
  void (*finish)(uint64_t stream);
  // The call that uploads, which names the peer.
  const char* upload_name;
};

extern const struct runtime cuda_runtime, hip_runtime, opencl_runtime;

// The text of a kernel, with its macros expanded.
#define QUOTED(...) #__VA_ARGS__
#define SOURCE(...) QUOTED(__VA_ARGS__)

// Returns whether the driver is the fake one, on which the other three stand in for its calls.
bool fake_open(void* driver);
void fake_close(void);
void fake_finish(void);
void fake_launch(uint64_t stream, enum kernel kernel, struct launch launch);

// ---- The harness ----

struct bench {
  const struct runtime* runtime;
  arrowdev_device_info device;
  bool timed;
  int rounds;
  double turn_seconds;
  uint64_t producer, consumer;
  // Where CHECKSUM kernels put their results.
  uint32_t *sums, *host_sums;
  // Set when a promise about copies is broken. The run goes on, since its figures show why.
  bool broken;
};

enum { MAX_SUMS = 100 };

// What a round has cost so far, in total.
struct tally {
  double seconds, cpu_seconds, kernel_start_seconds;
  // Time that the host was blocked before it could launch the receiver's kernel.
  int64_t waited_ns;
  int64_t bytes[DIRECTIONS], transfers[DIRECTIONS], host_bytes;
};

// One item on its way. Only what lies between watch_start and watch_stop is counted.
struct item {
  struct bench* bench;
  // The receiver reads every byte, rather than only taking delivery.
  bool reads;
  // Differs from item to item, so that stale data fails the check.
  uint32_t stamp;
  struct tally tally;
  double started, cpu_started;
};

struct transport {
  const char* name;
  void (*move)(void* state, struct item* item);
  // The transfers that one item must take, in each direction. It may copy nothing on the host.
  int64_t transfers[DIRECTIONS];
};

struct work {
  const char* name;
  size_t size;
  void* state;
  const struct transport* transports;
  int transport_count;
};

// Runs the transports in alternating rounds, and prints a line for each round.
void measure(struct bench* bench, const struct work* work);

void watch_start(struct item* item);
void watch_stop(struct item* item);
double now(void);
// A peer's copy, and its wait on the host. arrowdev's are read from its counters.
void counted_copy(struct item* item, uint64_t stream, enum direction direction, void* to, const void* from,
                  size_t size);
void counted_finish(struct item* item, uint64_t stream);

void clear_sums(struct bench* bench);
void launch_checksum(struct bench* bench, int slot, const uint32_t* data, uint32_t words);
void expect_sums(struct bench* bench, const uint32_t* expected, int count);
uint32_t checksum(const uint32_t* data, size_t words);
uint32_t* random_words(size_t words);

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char* format, ...);
void* load_driver(const char* variable, const char* usual);
void* load_symbol(void* driver, const char* name);

// Calls arrowdev, adding the error argument.
#define CALL(function, ...)                              \
  do {                                                   \
    arrowdev_error error_;                               \
    if (function(__VA_ARGS__, &error_) != ARROWDEV_OK) { \
      fail("%s: %s", #function, error_.message);         \
    }                                                    \
  } while (0)

// The layout of a batch of uint32 columns.
arrowdev_layout batch_layout(int columns);
const uint32_t* column_address(arrowdev_array batch, int column);

// ---- The rows ----

void measure_upload(struct bench* bench);
void measure_handover(struct bench* bench);

#endif
