// What the CUDA and HIP runtimes do instead on the fake driver.
#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>

#include "../../conformance/fakes/gpu/fakegpu.h"
#include "gpu.h"

static const struct fakegpu* fake;

bool fake_open(void* driver) { return (fake = dlsym(driver, "fakegpu_controls")) != NULL; }

void fake_close(void) {
  if (fake->count(FAKEGPU_MISUSES) != 0) fail("the fake driver was misused");
  int64_t pageable = fake->count(FAKEGPU_PAGEABLE_COPIES);
  if (pageable != 0) fail("%" PRId64 " copies used memory that was not pinned", pageable);
}

void fake_finish(void) {
  if (fake->settle() != 0) fail("work on the fake driver waits for ever");
}

// The fake driver runs no kernel. The host computes instead, on what a kernel at this point of the
// stream would have read.
void fake_launch(uint64_t stream, enum kernel kernel, struct launch launch) {
  size_t size = launch.words * sizeof(uint32_t);
  uint32_t *words = malloc(size), sum;
  if (words == NULL) fail("no memory to imitate a kernel");
  fake->kernel_read(stream, words, launch.from, size);
  fake->kernel_read(stream, &sum, launch.to, sizeof sum);
  fake_finish();
  if (kernel == PRODUCE) {
    for (uint32_t i = 0; i < launch.words; i++) words[i] += launch.stamp;
    fake->kernel_write(stream, launch.to, words, size);
  } else {
    sum += checksum(words, launch.words);
    fake->kernel_write(stream, launch.to, &sum, sizeof sum);
  }
  free(words);
}
