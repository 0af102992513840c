#include "probe.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

typedef void (*release_fn)(void*);

// The kernel refuses to write from a bad address, where reading it here would fault.
int arrowdev_check_readable(uintptr_t address, int64_t size) {
  const uintptr_t page = (uintptr_t)getpagesize(), end = address + (uintptr_t)size;
  int ends[2], readable = 1;
  if (end < address) return 0;
  if (pipe(ends) != 0) return -1;
  for (char byte; address < end && readable == 1; address = (address | (page - 1)) + 1) {
    if (write(ends[1], (const void*)address, 1) != 1 || read(ends[0], &byte, 1) != 1) {
      readable = errno == EFAULT ? 0 : -1;
    }
  }
  close(ends[0]);
  close(ends[1]);
  return readable;
}

static void decoy(void* self) { (void)self; }

uintptr_t arrowdev_check_decoy(void) { return (uintptr_t)decoy; }

// A stand-in is bound to one callback for good. It needs nothing of the struct but its release
// member, so it works wherever the producer moves the struct and whenever it calls.
// clang-format off
#define EACH_SPY(F) \
  F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15) \
  F(16) F(17) F(18) F(19) F(20) F(21) F(22) F(23) F(24) F(25) F(26) F(27) F(28) F(29) F(30) F(31)
// clang-format on
enum { SPIES = 32 };

static struct {
  uintptr_t release, offset;
} bound[SPIES];
static pthread_mutex_t binding = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local int seen;

static void watch(int spy, void* self) {
  release_fn* member = (release_fn*)((char*)self + bound[spy].offset);
  *member = (release_fn)bound[spy].release;
  (*member)(self);
  seen |= ARROWDEV_CHECK_CALLED | (*member ? ARROWDEV_CHECK_LEFT_LIVE : 0);
}

#define DEFINE_SPY(n) \
  static void spy_##n(void* self) { watch(n, self); }
#define LIST_SPY(n) spy_##n,
EACH_SPY(DEFINE_SPY)
static const release_fn spies[SPIES] = {EACH_SPY(LIST_SPY)};

uintptr_t arrowdev_check_spy(uintptr_t release, uintptr_t offset) {
  uintptr_t spy = 0;
  pthread_mutex_lock(&binding);
  for (int i = 0; i < SPIES && spy == 0; i++) {
    if (bound[i].release == 0) {
      bound[i].release = release;
      bound[i].offset = offset;
    }
    if (bound[i].release == release && bound[i].offset == offset) spy = (uintptr_t)spies[i];
  }
  pthread_mutex_unlock(&binding);
  return spy;
}

int arrowdev_check_release(uintptr_t release, uintptr_t self) {
  seen = 0;
  ((release_fn)release)((void*)self);
  return seen;
}

int arrowdev_check_get(uintptr_t function, uintptr_t stream, uintptr_t out) {
  return ((int (*)(void*, void*))function)((void*)stream, (void*)out);
}

uintptr_t arrowdev_check_last_error(uintptr_t function, uintptr_t stream) {
  return (uintptr_t)((const char* (*)(void*))function)((void*)stream);
}
