// The fake driver catches the faults that the other tests rely on it to catch.
#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "rival.h"

FAKE_TEST(the_host_cannot_read_device_memory) {
  int ends[2];
  CHECK_EQ(pipe(ends), 0);
  void* on_device = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, 8);
  void* pinned = fake()->allocate(0, FAKEGPU_PINNED_MEMORY, 8);
  CHECK(write(ends[1], on_device, 8) == -1 && errno == EFAULT);
  CHECK_EQ(write(ends[1], pinned, 8), 8);
  fake()->deallocate(pinned);
  CHECK(write(ends[1], pinned, 8) == -1 && errno == EFAULT);
  fake()->deallocate(on_device);
}

FAKE_TEST(work_runs_late_and_a_free_under_it_is_a_misuse) {
  uintptr_t stream = fake()->stream_create(0);
  void* address = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, 1);
  fake()->set_latency(MOMENT);
  int64_t start = now_ns();
  fake()->kernel_fill(stream, address, 7, 1);
  fake()->settle();
  CHECK_GE(now_ns() - start, MOMENT);
  char byte;
  fake()->peek(&byte, address, 1);
  CHECK_EQ(byte, 7);

  fake()->stall_stream(stream, true);
  fake()->kernel_fill(stream, address, 8, 1);
  fake()->deallocate(address);
  resume(stream);
  fake()->settle();
  CHECK_EQ(fake()->take_misuses(), 1);
}

FAKE_CUDA_TEST(a_call_with_no_current_context_is_rejected) {
  enum { INVALID_CONTEXT = 201 };
  unsigned (*synchronize)(void) = dlsym(dlopen(test_fake_driver(), RTLD_NOW), "cuCtxSynchronize");
  CHECK_EQ(synchronize(), INVALID_CONTEXT);
  CHECK_EQ(fake()->take_misuses(), 1);
  fake()->context_select(0);
  CHECK_EQ(synchronize(), 0);
}

FAKE_CUDA_TEST(a_copy_from_pinned_pages_that_were_punched_out_is_a_misuse) {
  enum { SIZE = 1 << 16 };
  unsigned (*pin)(void*, size_t, unsigned) = dlsym(dlopen(test_fake_driver(), RTLD_NOW), "cuMemHostRegister_v2");
  char* shared = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  void* on_device = fake()->allocate(0, FAKEGPU_DEVICE_MEMORY, SIZE);
  if (access("/proc/self/pagemap", R_OK) != 0) SKIP("the page table cannot be read");
  fake()->watch_pinned_pages();
  fake()->context_select(0);
  CHECK_EQ(pin(shared, SIZE, 1), 0);
  for (int punched = 0; punched < 2; punched++) {
    if (punched) CHECK_EQ(madvise(shared, SIZE, MADV_REMOVE), 0);
    fake()->upload(0, on_device, shared, SIZE);
    fake()->settle();
    CHECK_EQ(fake()->take_misuses(), punched);
  }
}
