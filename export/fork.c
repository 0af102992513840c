#define _GNU_SOURCE
#include "fork.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "_cgo_export.h"
#include "entry.h"
#include "host.h"

bool arrowdev_is_forked;

// All of these but distance, once set, are guarded by loading.
static pthread_mutex_t loading = PTHREAD_MUTEX_INITIALIZER;
static uintptr_t distance;
static uint64_t generation;
static char problem[256];
// A limit may be raised, so the next call tries again. Any other problem is final.
static bool problem_is_limit;

int32_t arrowdev_refuse_in_child(arrowdev_error* error) {
  pthread_mutex_lock(&loading);
  int32_t status = arrowdev_refuse(
      error, problem_is_limit ? ARROWDEV_LIMIT : ARROWDEV_FORKED,
      "arrowdev cannot run in this child of fork: %s. %s, or start workers with the spawn start "
      "method (fork, then exec)",
      problem, problem_is_limit ? "Raise the limit" : "Link libarrowdev.so on Linux");
  pthread_mutex_unlock(&loading);
  return status;
}

#ifdef __linux__
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#ifndef MFD_EXEC
#define MFD_EXEC 0x10u
#endif

// The library's file is held open from the start, since it may be replaced or deleted later.
static struct {
  bool shared;
  int descriptor;
  struct stat identity;
  char path[4096];
  uintptr_t base;
} own_file = {.descriptor = -1};

static int find_own_object(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size;
  (void)unused;
  const ElfW(Dyn)* dynamic = NULL;
  bool ours = false;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_DYNAMIC) dynamic = (const ElfW(Dyn)*)start;
    if (segment->p_type == PT_LOAD) ours |= (uintptr_t)&own_file - start < segment->p_memsz;
  }
  if (!ours) return 0;
  uintptr_t strings = 0, soname = 0;
  for (; dynamic != NULL && dynamic->d_tag != DT_NULL; dynamic++) {
    if (dynamic->d_tag == DT_STRTAB) strings = dynamic->d_un.d_ptr;
    if (dynamic->d_tag == DT_SONAME) soname = dynamic->d_un.d_val;
  }
  if (strings < object->dlpi_addr) strings += object->dlpi_addr;
  // Anything else has the archive linked in, and a copy of it would run its own start-up again.
  own_file.shared = soname != 0 && strncmp((const char*)(strings + soname), "libarrowdev", 11) == 0;
  own_file.base = object->dlpi_addr;
  snprintf(own_file.path, sizeof own_file.path, "%s", object->dlpi_name);
  return 1;
}

static void hold_own_file(void) {
  dl_iterate_phdr(find_own_object, NULL);
  if (!own_file.shared) return;
  own_file.descriptor = open(own_file.path, O_RDONLY | O_CLOEXEC);
  fstat(own_file.descriptor, &own_file.identity);
}

static bool is_own_file(int descriptor) {
  struct stat now;
  return fstat(descriptor, &now) == 0 && now.st_dev == own_file.identity.st_dev &&
         now.st_ino == own_file.identity.st_ino;
}

static bool fail(const char* what, const char* cause) {
  problem_is_limit = false;
  snprintf(problem, sizeof problem, "%s: %.150s", what, cause);
  return false;
}

// A daemon may have closed every descriptor, and something else may have the number now.
static bool copy_own_file(int target) {
  if (!is_own_file(own_file.descriptor)) {
    int reopened = open(own_file.path, O_RDONLY | O_CLOEXEC);
    if (!is_own_file(reopened)) {
      if (reopened >= 0) close(reopened);
      return fail("cannot copy the library", "its descriptor was closed and its file replaced");
    }
    own_file.descriptor = reopened;
  }
  for (off_t done = 0; done < own_file.identity.st_size;) {
    ssize_t sent = sendfile(target, own_file.descriptor, &done, own_file.identity.st_size - done);
    if (sent == 0) return fail("cannot copy the library", "its file was truncated");
    if (sent < 0 && errno != EINTR) return fail("cannot copy the library", strerror(errno));
  }
  return true;
}

// Runs in the copy.
static void adopt(void) { arrowdev_go_adopt(); }

static bool start_copy(int memory) {
  // dlopen matches by name, so the name differs from every earlier copy's whatever the descriptor.
  char path[4096] = "/proc/self/fd";
  size_t length = strlen(path);
  for (uint64_t i = 0; i < generation && length < sizeof path - 32; i++) path[length++] = '/';
  snprintf(path + length, sizeof path - length, "%d", memory);
  void* copy = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  struct link_map* loaded = NULL;
  if (copy == NULL || dlinfo(copy, RTLD_DI_LINKMAP, &loaded) != 0) {
    return fail("cannot load a copy of the library", dlerror());
  }
  uintptr_t apart = loaded->l_addr - own_file.base;
  ((__typeof__(&adopt))((uintptr_t)adopt + apart))();
  __atomic_store_n(&distance, apart, __ATOMIC_RELEASE);
  return true;
}

static bool load_copy(void) {
  if (!own_file.shared) return fail("the Go runtime does not survive fork", "it is linked statically");
  if (!arrowdev_has_room_for_copy(own_file.identity.st_size, problem, sizeof problem)) {
    problem_is_limit = true;
    return false;
  }
  int memory = memfd_create("libarrowdev", MFD_CLOEXEC | MFD_EXEC);
  if (memory < 0 && errno == EINVAL) memory = memfd_create("libarrowdev", MFD_CLOEXEC);
  if (memory < 0) return fail("cannot make an executable memory file", strerror(errno));
  bool started = copy_own_file(memory) && start_copy(memory);
  close(memory);
  return started;
}
#else
static void hold_own_file(void) {}

static bool load_copy(void) {
  (void)generation;
  snprintf(problem, sizeof problem, "the Go runtime does not survive fork on this system");
  return false;
}
#endif

uintptr_t arrowdev_distance_to_copy(void) {
  uintptr_t known = __atomic_load_n(&distance, __ATOMIC_ACQUIRE);
  if (known != 0) return known;
  pthread_mutex_lock(&loading);
  if (distance == 0 && (problem[0] == '\0' || problem_is_limit)) load_copy();
  pthread_mutex_unlock(&loading);
  return distance;
}

// Only the library that the program loaded is ever called directly, so only it loads copies.
static void enter_child(void) {
  pthread_mutex_init(&loading, NULL);
  arrowdev_is_forked = true;
  distance = 0;
  problem[0] = '\0';
  generation++;
}

__attribute__((constructor)) static void prepare_for_fork(void) {
  hold_own_file();
  pthread_atfork(NULL, NULL, enter_child);
}
