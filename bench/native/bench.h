// One measurement a process: bench-native NAME SIZE takes|reads SECONDS prints it as JSON.

#ifndef BENCH_H
#define BENCH_H

#include <stdbool.h>
#include <sys/types.h>

#include "arrowdev.h"

typedef struct {
  int64_t size;  // Bytes, columns, units or writers.
  bool reads;    // Whether the receiver reads every byte.
  double seconds;
} work;

extern arrowdev_error error;

#define PATIENCE_NS 10000000000
#define MUST(call) must((call), #call)
void must(int32_t status, const char* call);

double now(void);
void* random_bytes(int64_t size);
void* shared_bytes(int64_t size);
void read_every_byte(const void* data, int64_t size);

// Runs a function in a child, which is killed when the measurement is printed.
void start_peer(void (*peer)(const work*, const char* token), const work* w, const char* token);

// Repeats a step for a warm-up and then for the work's time, and prints the result.
void measure(const work* w, void (*step)(const work*));

// The same for a step that times itself. It prints the median and the 99th percentile, plus extra.
void measure_latency(const work* w, double (*step)(const work*), double extra_seconds);

// Creates an arena and, unless reader is NULL, its reader, and returns its token.
const char* open_arena(int64_t capacity, int lanes, int max_units, arrowdev_reader* reader);
arrowdev_writer open_writer(const char* token);

void arena_write(const work* w);
void memcpy_write(const work* w);
void arena_one_way(const work* w);
void arena_handover(const work* w);
void word_handover(const work* w);
void arena_batch(const work* w);
void memcpy_columns(const work* w);
void import_export(const work* w);
void layout_check(const work* w);
void nanoarrow_check(const work* w);
void held_units(const work* w);
void many_writers(const work* w);

#endif
