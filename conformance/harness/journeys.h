// Steps that the array and device tests share. Each fails the test on an error.
// None closes a handle that it is given.
#ifndef CONFORMANCE_JOURNEYS_H
#define CONFORMANCE_JOURNEYS_H

#include <pthread.h>

#include "harness.h"
#include "samples.h"

// The timeout for what must not happen yet.
#define MOMENT (20 * MILLISECOND)

#define CHECK_FAILS(call, status, words) (CHECK_STATUS(status, call), CHECK_MESSAGE(words))

#define OPTIONS(...) (&(arrowdev_options){.struct_size = sizeof(arrowdev_options), __VA_ARGS__})
#define ON_STREAM(stream_) OPTIONS(.flags = ARROWDEV_HAS_STREAM, .stream = (stream_))

// An array with the text of its rows.
struct batch {
  const struct field* field;
  arrowdev_array array;
  char* rows;
};

arrowdev_layout layout_of(const struct field* field);
// The source moves.
arrowdev_array import_host(const struct field* field, struct ArrowArray* source);
arrowdev_array import_device(const struct field* field, struct ArrowDeviceArray* source);
struct batch host_batch(const struct field* field, int64_t rows, unsigned seed);
struct batch device_batch(const struct field* field, int64_t rows, unsigned seed);
void batch_close(struct batch batch);
void array_close(arrowdev_array array);

arrowdev_array_info describe(arrowdev_array array);
void* buffer_address(arrowdev_array array, int64_t node, int64_t buffer);
struct ArrowDeviceArray export_array(arrowdev_array array, uint32_t flags);
// Wraps an export as another runtime would, so that the library does not know it for its own.
void disguise(struct ArrowArray* array);

arrowdev_transfer_options target(int32_t device_type, int64_t device_id, uint32_t flags);
arrowdev_array transfer(arrowdev_array array, arrowdev_transfer_options options);
// Copies to the device under test, even if that is the CPU.
arrowdev_array to_device(arrowdev_array array);

// Checks the values and the schema of an array on any device.
void check_rows(const struct field* field, arrowdev_array array, const char* rows);
void check_host_rows(const struct field* field, const struct ArrowArray* array, const char* rows);

// Both ends of an arena.
struct channel {
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
};

struct channel channel_open(int64_t capacity);
arrowdev_array channel_pass(struct channel channel, arrowdev_array array);
int64_t channel_held_units(struct channel channel);
void channel_close(struct channel channel);

// The ways that an array can go.
enum path {
  PATH_EXPORT,
  PATH_OTHER_RUNTIME,
  PATH_ARENA,
  PATH_DEVICE,
  PATH_ARENA_TO_DEVICE,
  PATH_DEVICE_TO_DEVICE,
  PATH_PINNED,
  PATH_MANAGED,
  PATHS
};

arrowdev_array travel(enum path path, const struct field* field, arrowdev_array array);
// The source moves, and must give these rows at the end of each path.
void check_every_path(const struct field* field, struct ArrowArray* source, const char* rows);

int64_t device_counter(int32_t counter);
int64_t bytes_copied(void);
// Waits for the releases that are waiting on events.
void drain(void);

// The notices since notices_start.
struct notices {
  int count[ARROWDEV_NOTICE_UNREAD_UNITS + 1];
  int32_t last_reason, last_device_type;
  int64_t last_device_id;
};

void notices_start(struct notices* notices);
void notices_stop(void);

#endif
