// Allocations and pinned ranges.
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

// The drivers promise this alignment, so an allocation gets no better.
enum { ALIGNMENT = 256, UNWRITTEN_BYTE = 0xDD };

static struct region* regions;

struct region* region_at(uintptr_t address) {
  struct region* region = regions;
  while (region != NULL && address - region->base >= region->size) region = region->next;
  return region;
}

char* region_bytes(uintptr_t address, size_t size) {
  struct region* region = region_at(address);
  if (region == NULL || size > region->size - (address - region->base)) return NULL;
  return region->bytes + (address - region->base);
}

static void count_region(const struct region* region, int sign) {
  bool pin = region->memory == REGISTERED_MEMORY;
  machine.counters[pin ? FAKEGPU_LIVE_PINS : FAKEGPU_LIVE_ALLOCATIONS] += sign;
  if (pin) machine.counters[FAKEGPU_LIVE_PINNED_BYTES] += sign * (int64_t)region->size;
  if (sign > 0) machine.counters[pin ? FAKEGPU_PINS : FAKEGPU_ALLOCATIONS]++;
  if (region->memory == FAKEGPU_DEVICE_MEMORY) {
    device_of(region->context)->used_bytes += sign * (int64_t)region->size;
    machine.counters[FAKEGPU_LIVE_DEVICE_BYTES] += sign * (int64_t)region->size;
  }
}

static void add_region(struct region value) {
  struct region* region = zeroed(sizeof *region);
  *region = value;
  region->id = ++machine.serial;
  region->next = regions;
  regions = region;
  count_region(region, 1);
}

static void* map(void* at, size_t size, int protection) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (at != NULL ? MAP_FIXED : 0);
  return mmap(at, size, protection, flags, -1, 0);
}

// The addresses stay reserved and inaccessible, so that a late use faults.
static void remove_region(struct region* region) {
  struct region** link = &regions;
  while (*link != region) link = &(*link)->next;
  *link = region->next;
  count_region(region, -1);
  if (region->memory == FAKEGPU_DEVICE_MEMORY) {
    free(region->bytes);
  } else if (region->memory != REGISTERED_MEMORY) {
    map(region->bytes - ALIGNMENT, region->size + ALIGNMENT, PROT_NONE);
  }
  free(region);
}

static bool fits(const struct context* context, int memory, size_t size) {
  const struct device* device = device_of(context);
  size_t limit;
  device_bytes(&limit, context->device);
  if (size > limit || memory != FAKEGPU_DEVICE_MEMORY) return size <= limit;
  if (device->limit_bytes >= 0) limit = (size_t)device->limit_bytes;
  return (size_t)device->used_bytes + size <= limit;
}

int memory_allocate(struct context* context, int memory, size_t size, bool portable, uintptr_t* address) {
  if (size == 0) return misuse(INVALID_VALUE, "an allocation of 0 bytes");
  if (!fits(context, memory, size)) return OUT_OF_MEMORY;
  bool hidden = memory == FAKEGPU_DEVICE_MEMORY;
  char* mapping = map(NULL, size + ALIGNMENT, hidden ? PROT_NONE : PROT_READ | PROT_WRITE);
  if (mapping == MAP_FAILED) return OUT_OF_MEMORY;
  char* bytes = hidden ? zeroed(size) : mapping + ALIGNMENT;
  memset(bytes, UNWRITTEN_BYTE, size);
  *address = (uintptr_t)mapping + ALIGNMENT;
  add_region((struct region){
      .context = context, .memory = memory, .portable = portable, .base = *address, .size = size, .bytes = bytes});
  return OK;
}

// A real free often waits for the device, but need not. This one never does.
int memory_free(uintptr_t address, bool pinned) {
  struct region* region = region_at(address);
  if (region == NULL || region->base != address || region->memory == REGISTERED_MEMORY ||
      pinned != (region->memory == FAKEGPU_PINNED_MEMORY)) {
    return misuse(INVALID_VALUE, "%#" PRIxPTR " is freed but is no such allocation", address);
  }
  remove_region(region);
  return OK;
}

int memory_pin(uintptr_t address, size_t size, bool portable) {
  if (machine.no_pinning) return NOT_SUPPORTED;
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  if (size == 0 || address % page != 0 || msync((void*)address, size, MS_ASYNC) != 0) {
    return misuse(INVALID_VALUE, "%#" PRIxPTR " is pinned but starts no mapped pages", address);
  }
  for (const struct region* other = regions; other != NULL; other = other->next) {
    if (address < other->base + other->size && other->base < address + size) return ALREADY_PINNED;
  }
  for (size_t at = 0; at < size && machine.watches_pages; at += page) {
    (void)*(volatile char*)(address + at);
  }
  add_region((struct region){.context = current_context(),
                             .memory = REGISTERED_MEMORY,
                             .portable = portable,
                             .base = address,
                             .size = size,
                             .bytes = (char*)address});
  return OK;
}

// Pinning touched each page, and punching one out takes it from every mapping's page table.
bool memory_kept_its_pages(uintptr_t address, size_t size) {
  const struct region* region = region_at(address);
  if (!machine.watches_pages || region == NULL || region->memory != REGISTERED_MEMORY) return true;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), first = address / page;
  size_t count = (address + size - 1) / page - first + 1;
  uint64_t* entries = zeroed(8 * count);
  int table = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
  bool known = pread(table, entries, 8 * count, (off_t)(8 * first)) == (ssize_t)(8 * count);
  bool kept = true;
  for (size_t i = 0; i < count && known; i++) kept &= entries[i] >> 62 != 0;
  close(table);
  free(entries);
  return kept;
}

int memory_unpin(uintptr_t address) {
  struct region* region = region_at(address);
  if (region == NULL || region->base != address || region->memory != REGISTERED_MEMORY) {
    return misuse(NOT_PINNED, "%#" PRIxPTR " is unpinned but was not pinned", address);
  }
  if (msync(region->bytes, region->size, MS_ASYNC) != 0) {
    misuse(OK, "%#" PRIxPTR " was unmapped while it was pinned", address);
  }
  remove_region(region);
  return OK;
}

void memory_reset(const struct context* context) {
  for (struct region *region = regions, *next; region != NULL; region = next) {
    next = region->next;
    if (region->context == context) remove_region(region);
  }
}
