// Units of bytes between processes, beside the least that the same job can cost.

#include <stdatomic.h>

#include "bench.h"

enum { SLOTS = 4 };

static arrowdev_reader reader;

const char* open_arena(int64_t capacity, int lanes, int max_units, arrowdev_reader* opened) {
  static arrowdev_arena_info info;
  arrowdev_arena_options options;
  ARROWDEV_INIT(&options);
  options.capacity = capacity;
  options.lanes = lanes;
  options.max_units = max_units;
  arrowdev_arena arena;
  MUST(arrowdev_arena_create(&options, &arena, &error));
  if (opened != NULL) MUST(arrowdev_reader_open(arena, NULL, opened, &error));
  ARROWDEV_INIT(&info);
  MUST(arrowdev_arena_describe(arena, &info, &error));
  return info.token;
}

arrowdev_writer open_writer(const char* token) {
  arrowdev_arena arena;
  arrowdev_writer writer;
  MUST(arrowdev_arena_attach(token, 0, &arena, &error));
  MUST(arrowdev_writer_open(arena, -1, &writer, NULL, &error));
  return writer;
}

static arrowdev_view receive_bytes(int32_t lane, arrowdev_part* part) {
  arrowdev_unit_info info;
  ARROWDEV_INIT(&info);
  MUST(arrowdev_reader_receive(reader, lane, NULL, -1, &info, part, 1, &error));
  return info.view;
}

// ---- Copying in ----

static void write_units(const work* w, const char* token) {
  arrowdev_writer writer = open_writer(token);
  for (const void* payload = random_bytes(w->size);;) {
    MUST(arrowdev_writer_begin_unit(writer, w->size, -1, &error));
    MUST(arrowdev_writer_write_binary(writer, payload, w->size, -1, NULL, &error));
    MUST(arrowdev_writer_commit_unit(writer, 0, NULL, &error));
  }
}

static void take_unit(const work* w) {
  arrowdev_part part;
  arrowdev_view view = receive_bytes(-1, &part);
  if (w->reads) read_every_byte(part.data, part.size);
  MUST(arrowdev_view_close(view, &error));
}

void arena_write(const work* w) {
  start_peer(write_units, w, open_arena(SLOTS * w->size, 1, 0, &reader));
  measure(w, take_unit);
}

// Each word has a cache line to itself.
static struct {
  _Alignas(128) _Atomic uint64_t written;
  _Atomic double sent_at;
  _Alignas(128) _Atomic uint64_t taken;
}* words;
static char* slots;
static const void* source;

static void copy_once(const work* w) {
  memcpy(slots, source, w->size);
  __asm__ volatile("" : : : "memory");
}

static void fill_slots(const work* w, const char* token) {
  (void)token;
  source = random_bytes(w->size);
  for (uint64_t n = 0;; words->written = ++n) {
    while (n - words->taken == SLOTS) continue;
    memcpy(slots + n % SLOTS * w->size, source, w->size);
  }
}

static void read_slot(const work* w) {
  uint64_t n = words->taken;
  while (words->written == n) continue;
  read_every_byte(slots + n % SLOTS * w->size, w->size);
  words->taken = n + 1;
}

// With nobody reading, this is a bare memcpy to one place, with no second process at all.
void memcpy_write(const work* w) {
  words = shared_bytes(sizeof *words);
  slots = shared_bytes((w->reads ? SLOTS : 1) * w->size);
  if (w->reads) {
    start_peer(fill_slots, w, NULL);
  } else {
    source = random_bytes(w->size);
  }
  measure(w, w->reads ? read_slot : copy_once);
}

// ---- One way ----
// Two processes pass one unit to and fro, so that each step is half of a round trip.

static arrowdev_writer own_writer;
static char reply_token[sizeof((arrowdev_arena_info*)0)->token];

static void send_unit(const work* w) {
  MUST(arrowdev_writer_send(own_writer, &(arrowdev_part){source, w->size, {0}}, 1, 0, -1, &error));
}

static void echo_units(const work* w, const char* token) {
  arrowdev_arena arena;
  MUST(arrowdev_arena_attach(token, 0, &arena, &error));
  MUST(arrowdev_reader_open(arena, NULL, &reader, &error));
  for (own_writer = open_writer(reply_token);; send_unit(w)) take_unit(w);
}

static void send_or_take(const work* w) {
  static bool sent;
  ((sent = !sent) ? send_unit : take_unit)(w);
}

void arena_one_way(const work* w) {
  source = random_bytes(w->size);
  strcpy(reply_token, open_arena(1 << 20, 1, 0, &reader));
  const char* token = open_arena(1 << 20, 1, 0, NULL);
  own_writer = open_writer(token);
  start_peer(echo_units, w, token);
  // The peer has started once it has replied.
  send_unit(w);
  take_unit(w);
  measure(w, send_or_take);
}

// ---- Handing over ----
// The writer sends one unit at a time, and its clock starts before begin_unit. The time travels as
// the unit's tag, as it does in the shared word's own cache line.

static void hand_over_units(const work* w, const char* token) {
  arrowdev_writer writer = open_writer(token);
  for (uint64_t n = 0;; n++) {
    while (words->taken != n) continue;
    void* data;
    double start = now();
    MUST(arrowdev_writer_begin_unit(writer, w->size, -1, &error));
    MUST(arrowdev_writer_reserve(writer, w->size, -1, &data, NULL, &error));
    *(uint64_t*)data = n;
    MUST(arrowdev_writer_commit_unit(writer, start * 1e9, NULL, &error));
  }
}

static double time_unit(const work* w) {
  (void)w;
  arrowdev_part part;
  arrowdev_unit_info info;
  ARROWDEV_INIT(&info);
  MUST(arrowdev_reader_receive(reader, -1, NULL, -1, &info, &part, 1, &error));
  double latency = now() - info.tag * 1e-9;
  MUST(arrowdev_view_close(info.view, &error));
  words->taken++;
  return latency;
}

void arena_handover(const work* w) {
  words = shared_bytes(sizeof *words);
  start_peer(hand_over_units, w, open_arena(SLOTS * w->size, 1, 0, &reader));
  measure_latency(w, time_unit, 0);
}

static void hand_over_words(const work* w, const char* token) {
  (void)w;
  (void)token;
  for (uint64_t n = 0;; atomic_store_explicit(&words->written, ++n, memory_order_release)) {
    while (words->taken != n) continue;
    atomic_store_explicit(&words->sent_at, now(), memory_order_relaxed);
  }
}

static double time_word(const work* w) {
  (void)w;
  while (words->written == words->taken) continue;
  double start = words->sent_at, latency = now() - start;
  words->taken++;
  return latency;
}

static double seconds_per_call(void) {
  enum { CALLS = 200000 };
  double start = now();
  for (int i = 0; i < CALLS; i++) MUST(ARROWDEV_ABI_CHECK(&error));
  return (now() - start) / CALLS;
}

void word_handover(const work* w) {
  double five_calls = 5 * seconds_per_call();
  words = shared_bytes(sizeof *words);
  start_peer(hand_over_words, w, NULL);
  measure_latency(w, time_word, five_calls);
}

// ---- Growth ----

enum { SMALL_UNIT = 4096 };

// Holds size units, and returns every other one first, which splits the free space the most.
static void hold_and_return(const work* w) {
  static arrowdev_view views[65536];
  arrowdev_part sent = {source, 64, {0}}, received;
  for (int64_t i = 0; i < w->size; i++) {
    MUST(arrowdev_writer_send(own_writer, &sent, 1, 0, 0, &error));
    views[i] = receive_bytes(-1, &received);
  }
  for (int first = 0; first < 2; first++) {
    for (int64_t i = first; i < w->size; i += 2) MUST(arrowdev_view_close(views[i], &error));
  }
}

void held_units(const work* w) {
  source = random_bytes(64);
  own_writer = open_writer(open_arena(64 * w->size, 1, w->size, &reader));
  measure(w, hold_and_return);
}

// Takes as many units as there are writers.
static void take_round(const work* w) {
  for (int64_t i = 0; i < w->size; i++) take_unit(w);
}

void many_writers(const work* w) {
  const char* token = open_arena(256 * SMALL_UNIT, w->size, 0, &reader);
  for (int64_t i = 0; i < w->size; i++) start_peer(write_units, &(work){.size = SMALL_UNIT}, token);
  // Starting a writer is not part of the work.
  for (int lane = 0; lane < w->size; lane++) {
    arrowdev_part part;
    MUST(arrowdev_view_close(receive_bytes(lane, &part), &error));
  }
  measure(w, take_round);
}
