#include "second_runtime.h"

#include <dlfcn.h>
#include <limits.h>
#include <unistd.h>

const struct field* const column_field = FIELD("i", "n", NULLABLE);

void* driver_function(const char* library, const char* name) {
  void* driver = dlopen(library, RTLD_NOW | RTLD_LOCAL);
  void* function = driver ? dlsym(driver, name) : NULL;
  if (function == NULL) FAIL("%s", dlerror());
  return function;
}

const char* built_for(const char* backend, const char* name) {
  static char path[PATH_MAX];
  const char* program = test_program();
  snprintf(path, sizeof path, "%.*s/%s/%s", (int)(strrchr(program, '/') - program), program, backend, name);
  if (access(path, R_OK) != 0) SKIP_WITHOUT(backend, "the suite was built without its tools");
  return path;
}

arrowdev_device_handles open_device(const arrowdev_device_info* device) {
  arrowdev_device_handles handles;
  ARROWDEV_INIT(&handles);
  CHECK_OK(arrowdev_device_open(device->device_type, device->device_id, &handles, ERR));
  return handles;
}

static arrowdev_transfer_options onto(const arrowdev_device_info* device) {
  return target(device->device_type, device->device_id, 0);
}

arrowdev_array counting_column(void) {
  struct ArrowArray source;
  sample_node(&source, COLUMN_ROWS, 0, 2, 0);
  int32_t* values = sample_buffer(&source, 1, NULL, COLUMN_BYTES);
  for (int row = 0; row < COLUMN_ROWS; row++) values[row] = row;
  return import_host(column_field, &source);
}

arrowdev_array upload_column(const arrowdev_device_info* device, uint64_t queue) {
  arrowdev_transfer_options options = onto(device);
  options.flags |= queue ? ARROWDEV_HAS_STREAM : 0;
  options.stream = queue;
  arrowdev_array source = counting_column(), uploaded = transfer(source, options);
  array_close(source);
  return uploaded;
}

arrowdev_array allocate_column(const arrowdev_device_info* device) {
  arrowdev_node node = {.length = COLUMN_ROWS, .n_buffers = 2};
  arrowdev_buffer buffers[2] = {{0}, {.size = COLUMN_BYTES}};
  arrowdev_transfer_options options = onto(device);
  arrowdev_layout layout = layout_of(column_field);
  arrowdev_array column;
  CHECK_OK(arrowdev_array_allocate(layout, &node, 1, buffers, 2, &options, PATIENCE, &column, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
  return column;
}

arrowdev_buffer column_values(arrowdev_array column) {
  arrowdev_node node;
  arrowdev_buffer buffers[2];
  CHECK_OK(arrowdev_array_node(column, 0, &node, buffers, 2, ERR));
  return buffers[1];
}

void check_multiples(arrowdev_array column, int factor) {
  struct ArrowArray host;
  CHECK_OK(arrowdev_array_export_cpu(column, OPTIONS(.flags = ARROWDEV_ALLOW_COPY), PATIENCE, NULL, &host, NULL, ERR));
  CHECK_EQ(host.length, COLUMN_ROWS);
  const int32_t* values = (const int32_t*)host.buffers[1] + host.offset;
  for (int row = 0; row < COLUMN_ROWS; row++) CHECK_EQ(values[row], row * factor);
  host.release(&host);
}

void check_loss(const arrowdev_device_info* device, arrowdev_array pending) {
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_wait(pending, NULL, PATIENCE, ERR));
  arrowdev_transfer_options options = onto(device);
  arrowdev_array source = counting_column(), result;
  CHECK_STATUS(ARROWDEV_DEVICE_LOST, arrowdev_array_transfer(source, &options, PATIENCE, &result, ERR));
  array_close(source);
  array_close(pending);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_DEVICE_LOSSES), 1);
}
