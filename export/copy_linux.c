// A forked child's copy of the library. dlopen knows a library by its file, so the copy needs a file
// of its own, in memory. That leaves out the code and the constants, which are most of it: they are
// mapped from our own file afterwards, and only then do the copy's constructors run.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fork.h"
#include "host.h"
#include "start.h"

#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 0x8u
#endif

// The library's file is held open from the start, since it may be replaced or deleted later.
static struct file {
  bool shared;
  int descriptor;
  struct stat identity;
  char path[4096];
} own_file = {.descriptor = -1};

static struct {
  uintptr_t base;
  const ElfW(Phdr) * segments, *end, *dynamic, *unwinding;
  int argc;
  char** argv;
} own;

static const ElfW(Dyn) * own_entries(void) { return (const ElfW(Dyn)*)(own.base + own.dynamic->p_vaddr); }

// Returns a dynamic entry's value, or 0.
static uintptr_t own_entry(ElfW(Sxword) tag) {
  const ElfW(Dyn)* entry = own_entries();
  while (entry->d_tag != DT_NULL && entry->d_tag != tag) entry++;
  return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

// The loader has added the base to some entries.
static uintptr_t own_address(ElfW(Sxword) tag) { return own_entry(tag) + (own_entry(tag) < own.base ? own.base : 0); }

static bool holds(const ElfW(Phdr) * segment, uintptr_t address) {
  return address - segment->p_vaddr < segment->p_memsz;
}

static int find_own_object(struct dl_phdr_info* object, size_t size, void* unused) {
  bool ours = false;
  own.base = object->dlpi_addr;
  own.segments = object->dlpi_phdr;
  own.end = own.segments + object->dlpi_phnum;
  own.dynamic = own.unwinding = NULL;
  for (const ElfW(Phdr)* segment = own.segments; segment < own.end; segment++) {
    if (segment->p_type == PT_DYNAMIC) own.dynamic = segment;
    if (segment->p_type == PT_GNU_EH_FRAME) own.unwinding = segment;
    if (segment->p_type == PT_LOAD) ours |= holds(segment, (uintptr_t)&own - own.base);
  }
  if (!ours) return 0;
  // Anything else has the archive linked in, and a copy of it would run its own start-up again.
  own_file.shared = own.dynamic != NULL && own_entry(DT_SONAME) != 0 &&
                    strncmp((const char*)(own_address(DT_STRTAB) + own_entry(DT_SONAME)), "libarrowdev", 11) == 0;
  snprintf(own_file.path, sizeof own_file.path, "%s", object->dlpi_name);
  return 1;
}

__attribute__((constructor)) static void hold_own_file(int argc, char** argv) {
  own.argc = argc;
  own.argv = argv;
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

// A daemon may have closed every descriptor, and something else may have the number now.
static bool find_own_file(void) {
  if (is_own_file(own_file.descriptor)) return true;
  int reopened = open(own_file.path, O_RDONLY | O_CLOEXEC);
  if (!is_own_file(reopened)) {
    if (reopened >= 0) close(reopened);
    return false;
  }
  own_file.descriptor = reopened;
  return true;
}

// The loader reads the first segment, and writes to the writable ones.
static bool is_left_out(const ElfW(Phdr) * segment) {
  return segment->p_type == PT_LOAD && segment->p_offset != 0 && !(segment->p_flags & PF_W) &&
         (segment->p_flags & PF_X || (own.unwinding != NULL && holds(segment, own.unwinding->p_vaddr)));
}

// Like the next two, this returns why it failed, or NULL.
static const char* copy_segment(const ElfW(Phdr) * segment, int target) {
  if (lseek(target, segment->p_offset, SEEK_SET) < 0) return strerror(errno);
  for (off_t at = segment->p_offset, end = at + segment->p_filesz; at < end;) {
    ssize_t sent = sendfile(target, own_file.descriptor, &at, end - at);
    if (sent == 0) return "its file was truncated";
    if (sent < 0 && errno != EINTR) return strerror(errno);
  }
  return NULL;
}

static const char* write_copy(int target) {
  if (!find_own_file()) return "its descriptor was closed and its file replaced";
  if (ftruncate(target, own_file.identity.st_size) != 0) return strerror(errno);
  for (const ElfW(Phdr)* segment = own.segments; segment < own.end; segment++) {
    const char* cause = segment->p_type == PT_LOAD && !is_left_out(segment) ? copy_segment(segment, target) : NULL;
    if (cause != NULL) return cause;
  }
  // The loader must run none of the code, so those entries get a tag that it ignores.
  const ElfW(Dyn)* entries = own_entries(), ignored = {.d_tag = DT_LOOS};
  for (size_t i = 0; entries[i].d_tag != DT_NULL; i++) {
    ElfW(Sxword) tag = entries[i].d_tag;
    bool runs = tag == DT_INIT || tag == DT_INIT_ARRAY || tag == DT_FINI || tag == DT_FINI_ARRAY;
    if (runs && pwrite(target, &ignored, sizeof ignored, own.dynamic->p_offset + i * sizeof ignored) < 0)
      return strerror(errno);
  }
  return NULL;
}

static const char* map_left_out(uintptr_t base) {
  for (const ElfW(Phdr)* segment = own.segments; segment < own.end; segment++) {
    size_t before = segment->p_vaddr % getpagesize();
    if (is_left_out(segment) && mmap((void*)(base + segment->p_vaddr - before), before + segment->p_filesz,
                                     PROT_READ | (segment->p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED,
                                     own_file.descriptor, segment->p_offset - before) == MAP_FAILED) {
      return strerror(errno);
    }
  }
  return NULL;
}

// Runs in the copy, whose own file has holes.
static void adopt(const struct file* whole) {
  close(own_file.descriptor);
  own_file = *whole;
  arrowdev_is_copy = true;
}

static uintptr_t fail(struct arrowdev_problem* why, const char* what, const char* cause) {
  snprintf(why->text, sizeof why->text, "%s: %.150s", what, cause);
  return 0;
}

static uintptr_t start_copy(int memory, uint64_t generation, struct arrowdev_problem* why) {
  // dlopen matches by name, so the name differs from every earlier copy's whatever the descriptor.
  char path[4096] = "/proc/self/fd";
  size_t length = strlen(path);
  for (uint64_t i = 0; i < generation && length < sizeof path - 32; i++) path[length++] = '/';
  snprintf(path + length, sizeof path - length, "%d", memory);
  void* copy = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  struct link_map* loaded = NULL;
  const char* cause =
      copy == NULL || dlinfo(copy, RTLD_DI_LINKMAP, &loaded) != 0 ? dlerror() : map_left_out(loaded->l_addr);
  if (cause != NULL) return fail(why, "cannot load a copy of the library", cause);
  uintptr_t apart = loaded->l_addr - own.base;
  void (**constructors)(int, char**, char**) = (void*)(own_address(DT_INIT_ARRAY) + apart);
  for (size_t i = 0; i < own_entry(DT_INIT_ARRAYSZ) / sizeof *constructors; i++)
    constructors[i](own.argc, own.argv, environ);
  ((__typeof__(&adopt))((uintptr_t)adopt + apart))(&own_file);
  return apart;
}

// Returns the limit that leaves no room for a copy, or NULL.
static const char* find_limit(void) {
  // Writing past this limit would raise SIGXFSZ.
  struct rlimit file_limit;
  if (getrlimit(RLIMIT_FSIZE, &file_limit) == 0 && file_limit.rlim_cur < (rlim_t)own_file.identity.st_size) {
    return "a memory file as long as the library, past RLIMIT_FSIZE (ulimit -f)";
  }
  return arrowdev_find_shortage();
}

uintptr_t arrowdev_load_copy(uint64_t generation, struct arrowdev_problem* why) {
  if (!own_file.shared) return fail(why, "the Go runtime does not survive fork", "it is linked statically");
  const char* limit = find_limit();
  why->is_limit = limit != NULL;
  if (limit != NULL) {
    snprintf(why->text, sizeof why->text, "it needs %s", limit);
    return 0;
  }
  // The seal forbids only execve, so this works under every setting of vm.memfd_noexec.
  int memory = memfd_create("libarrowdev", MFD_CLOEXEC | MFD_NOEXEC_SEAL);
  if (memory < 0 && errno == EINVAL) memory = memfd_create("libarrowdev", MFD_CLOEXEC);
  if (memory < 0) return fail(why, "cannot make a memory file", strerror(errno));
  const char* cause = write_copy(memory);
  uintptr_t apart = cause == NULL ? start_copy(memory, generation, why) : fail(why, "cannot copy the library", cause);
  close(memory);
  return apart;
}
