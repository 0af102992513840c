// What the tests of arenas and of the host process share.
#ifndef CONFORMANCE_ARENA_SUPPORT_H
#define CONFORMANCE_ARENA_SUPPORT_H

#include "harness.h"

#define KIB INT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

// An arena with the ends that this process has opened. An end that it has not has the id 0.
struct ends {
  arrowdev_arena arena;
  arrowdev_writer writer;
  arrowdev_reader reader;
  arrowdev_arena_info info;
};

enum { AS_WRITER = 1, AS_READER = 2 };

#define ARENA_OPTIONS(...) (&(arrowdev_arena_options){.struct_size = sizeof(arrowdev_arena_options), __VA_ARGS__})

// A writer takes any free lane.
struct ends ends_create(const arrowdev_arena_options* options, int roles);
struct ends ends_attach(const char* token_or_name, int roles);
void ends_close(struct ends* ends);
arrowdev_lane_info lane_info(const struct ends* ends, int32_t lane);

// Sends size bytes that follow from the tag, and returns the status.
int32_t send_tagged(arrowdev_writer writer, uint64_t tag, int64_t size, int64_t timeout_ns);

struct received {
  arrowdev_unit_info info;
  arrowdev_part part;
};

// Receives from any lane and returns the status. A unit must be intact.
int32_t receive_tagged(arrowdev_reader reader, int64_t timeout_ns, struct received* unit);
// Checks once more that the unit is intact, and closes its view.
void release_tagged(struct received* unit);
// Receives and releases a unit, which must have this tag.
void expect_tagged(arrowdev_reader reader, uint64_t tag);

// Sends and receives an array of the int32 values 0 to 99, and exports it.
void export_from_arena(const struct ends* ends, struct ArrowArray* array);
void check_exported(const struct ArrowArray* array);

void kill_and_reap(pid_t child);
// Waits until the child has stopped itself with SIGSTOP.
void wait_until_stopped(pid_t child);
// Makes a system call fail in every thread, if one of its arguments has some bits as given.
void refuse_call(int call, int argument, uint32_t mask, uint32_t value, int code);
// Counts what is in a folder, such as /proc/self/fd.
int count_entries(const char* folder);
// Counts the lines of a file that contain a text.
int count_lines(const char* path, const char* text);
// A seeded generator.
uint64_t next_random(uint64_t* state);

#endif
