// bench-gpu [DEVICE] [--rounds N]
//
// Measures an arena's upload, and a hand-over between two runtimes, beside the driver calls that
// one would write by hand. It prints a line of JSON for each round, and progress on stderr. The
// status is 1 if data arrived wrong or took more copies than promised.
#include "gpu.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_ROUNDS = 7, MAX_ROUNDS = 1000, MAX_DEVICES = 64 };

// A round has a turn for each of five transports with each of two receivers. Turns shorten on a
// machine with many devices, so that a default run measures for no longer than RUN_SECONDS.
#define TURNS_PER_ROUND 10
#define TURN_SECONDS 0.25
#define RUN_SECONDS 40.0

static const struct runtime* runtime_of(const arrowdev_device_info* device) {
#ifdef HAVE_OPENCL
  if (device->device_type == ARROW_DEVICE_OPENCL) return &opencl_runtime;
#endif
  if (device->device_type == ARROW_DEVICE_ROCM) return &hip_runtime;
  return device->device_type == ARROW_DEVICE_CUDA ? &cuda_runtime : NULL;
}

static int list_devices(arrowdev_device_info* devices) {
  int count = 0;
  for (int index = 0; count < MAX_DEVICES; index++) {
    arrowdev_error error;
    ARROWDEV_INIT(&devices[count]);
    int32_t status = arrowdev_device_describe(index, &devices[count], &error);
    if (status == ARROWDEV_END) break;
    if (status != ARROWDEV_OK) fail("cannot list devices: %s", error.message);
    if (runtime_of(&devices[count]) != NULL) count++;
  }
  return count;
}

static bool run_device(const arrowdev_device_info* device, int rounds, double turn_seconds) {
  const struct runtime* runtime = runtime_of(device);
  struct bench bench = {.runtime = runtime, .device = *device, .rounds = rounds, .turn_seconds = turn_seconds};
  arrowdev_device_handles handles;
  ARROWDEV_INIT(&handles);
  CALL(arrowdev_device_open, device->device_type, device->device_id, &handles);
  bench.timed = runtime->open(device->device_id, &handles);
  const char* remark = !bench.timed       ? "; a fake driver, so checked but not measured"
                       : device->software ? "; it runs on the CPU, so these are not GPU figures"
                                          : "";
  fprintf(stderr, "%s: %s%s\n", device->name, device->model, remark);

  bench.producer = runtime->new_stream();
  bench.consumer = runtime->new_stream();
  bench.sums = runtime->allocate(MAX_SUMS * sizeof *bench.sums);
  bench.host_sums = runtime->allocate_host(MAX_SUMS * sizeof *bench.sums);
  measure_upload(&bench);
  measure_handover(&bench);
  runtime->free(bench.sums);
  runtime->free_host(bench.host_sums);
  CALL(arrowdev_device_trim_pool, device->device_type, device->device_id, TIMEOUT_NS);
  runtime->close();
  return !bench.broken;
}

static int usage(void) {
  fprintf(stderr,
          "usage: bench-gpu [DEVICE] [--rounds N]\n"
          "  DEVICE  such as cuda:0 or opencl; by default every CUDA, ROCm and OpenCL device\n"
          "  N       from 1 to %d; by default %d\n",
          MAX_ROUNDS, DEFAULT_ROUNDS);
  return 2;
}

int main(int argc, char** argv) {
  const char* name = NULL;
  long rounds = DEFAULT_ROUNDS;
  for (int i = 1; i < argc; i++) {
    if (strcmp(argv[i], "--rounds") == 0 && i + 1 < argc) {
      char* end;
      rounds = strtol(argv[++i], &end, 10);
      if (*end != '\0' || rounds < 1 || rounds > MAX_ROUNDS) return usage();
    } else if (argv[i][0] != '-' && name == NULL) {
      name = argv[i];
    } else {
      return usage();
    }
  }
  arrowdev_error error;
  if (ARROWDEV_ABI_CHECK(&error) != ARROWDEV_OK) fail("%s", error.message);

  static arrowdev_device_info devices[MAX_DEVICES];
  int count = 1;
  if (name != NULL) {
    ARROWDEV_INIT(&devices[0]);
    CALL(arrowdev_device_find, name, &devices[0]);
    if (runtime_of(&devices[0]) == NULL) {
      fprintf(stderr, "bench-gpu: skipped: %s is not a CUDA, ROCm or OpenCL device\n", devices[0].name);
      return 0;
    }
  } else if ((count = list_devices(devices)) == 0) {
    fprintf(stderr, "bench-gpu: skipped: no CUDA, ROCm or OpenCL device is present\n");
    return 0;
  }

  double share = RUN_SECONDS / (count * DEFAULT_ROUNDS * TURNS_PER_ROUND);
  bool passed = true;
  for (int i = 0; i < count; i++) {
    passed &= run_device(&devices[i], (int)rounds, share < TURN_SECONDS ? share : TURN_SECONDS);
  }
  return passed ? 0 : 1;
}
