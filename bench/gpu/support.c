// Payloads, their checks, and the loading of drivers.
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "gpu.h"

void fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "bench-gpu: ");
  vfprintf(stderr, format, arguments);
  fprintf(stderr, "\n");
  va_end(arguments);
  exit(1);
}

void* load_driver(const char* variable, const char* usual) {
  const char* chosen = getenv(variable);
  void* driver = dlopen(chosen != NULL && *chosen != '\0' ? chosen : usual, RTLD_NOW);
  if (driver == NULL) fail("%s", dlerror());
  return driver;
}

void* load_symbol(void* driver, const char* name) {
  void* symbol = dlsym(driver, name);
  if (symbol == NULL) fail("the driver has no %s", name);
  return symbol;
}

uint32_t* random_words(size_t words) {
  static unsigned short state[3] = {1, 2, 3};
  uint32_t* data = malloc(words * sizeof *data);
  if (data == NULL) fail("no memory for the payload");
  for (size_t i = 0; i < words; i++) data[i] = (uint32_t)jrand48(state);
  return data;
}

uint32_t checksum(const uint32_t* data, size_t words) {
  uint32_t sum = 0;
  for (size_t i = 0; i < words; i++) sum += data[i] * (uint32_t)(2 * i + 1);
  return sum;
}

static void copy_sums(struct bench* bench, enum direction direction, void* to, const void* from) {
  bench->runtime->copy(bench->consumer, direction, to, from, MAX_SUMS * sizeof *bench->sums);
  bench->runtime->finish(bench->consumer);
}

void clear_sums(struct bench* bench) {
  memset(bench->host_sums, 0, MAX_SUMS * sizeof *bench->sums);
  copy_sums(bench, TO_DEVICE, bench->sums, bench->host_sums);
}

void launch_checksum(struct bench* bench, int slot, const uint32_t* data, uint32_t words) {
  struct launch launch = {.to = bench->sums + slot, .from = data, .words = words};
  bench->runtime->launch(bench->consumer, CHECKSUM, launch);
}

void expect_sums(struct bench* bench, const uint32_t* expected, int count) {
  copy_sums(bench, TO_HOST, bench->host_sums, bench->sums);
  for (int i = 0; i < count; i++) {
    if (bench->host_sums[i] == expected[i]) continue;
    fail("wrong data arrived on %s: checksum %d is %#x, not %#x", bench->device.name, i, bench->host_sums[i],
         expected[i]);
  }
}

static void release_schema(struct ArrowSchema* schema) { schema->release = NULL; }

arrowdev_layout batch_layout(int columns) {
  struct ArrowSchema fields[columns], *children[columns];
  char names[columns][16];
  for (int i = 0; i < columns; i++) {
    snprintf(names[i], sizeof names[i], "c%d", i);
    fields[i] = (struct ArrowSchema){.format = "I", .name = names[i], .release = release_schema};
    children[i] = &fields[i];
  }
  struct ArrowSchema schema = {.format = "+s", .n_children = columns, .children = children, .release = release_schema};
  arrowdev_layout layout;
  CALL(arrowdev_layout_create, &schema, &layout);
  return layout;
}

const uint32_t* column_address(arrowdev_array batch, int column) {
  arrowdev_node node;
  arrowdev_buffer buffers[2];
  CALL(arrowdev_array_node, batch, 1 + column, &node, buffers, 2);
  return (const uint32_t*)buffers[1].address + node.offset;
}
