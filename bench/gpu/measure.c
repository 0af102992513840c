// Rounds, the stopwatch and the report.
#include <inttypes.h>
#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

#include "gpu.h"

enum { WARM_UP_ITEMS = 3 };

static const char* const direction_names[DIRECTIONS] = {"host_to_device", "device_to_host", "device_to_device"};

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double now(void) { return seconds_on(CLOCK_MONOTONIC); }

static int64_t counter(int32_t which) {
  int64_t value;
  CALL(arrowdev_counter_read, which, 0, 0, &value);
  return value;
}

static void add_counters(struct tally* tally, int sign) {
  for (int i = 0; i < DIRECTIONS; i++) {
    tally->bytes[i] += sign * counter(ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE + i);
    tally->transfers[i] += sign * counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE + i);
  }
  tally->host_bytes += sign * counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST);
  tally->waited_ns += sign * counter(ARROWDEV_COUNTER_WAIT_NS);
}

void watch_start(struct item* item) {
  add_counters(&item->tally, -1);
  item->cpu_started = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
  item->started = now();
}

void watch_stop(struct item* item) {
  item->tally.seconds += now() - item->started;
  item->tally.cpu_seconds += seconds_on(CLOCK_PROCESS_CPUTIME_ID) - item->cpu_started;
  add_counters(&item->tally, 1);
}

void counted_copy(struct item* item, uint64_t stream, enum direction direction, void* to, const void* from,
                  size_t size) {
  item->bench->runtime->copy(stream, direction, to, from, size);
  item->tally.bytes[direction] += (int64_t)size;
  item->tally.transfers[direction]++;
}

void counted_finish(struct item* item, uint64_t stream) {
  double start = now();
  item->bench->runtime->finish(stream);
  item->tally.waited_ns += (int64_t)((now() - start) * 1e9);
}

struct turn {
  const struct work* work;
  const struct transport* transport;
  struct item item;
  int64_t items;
};

static void move_item(struct turn* turn) {
  static uint32_t stamp;
  turn->item.stamp = ++stamp;
  clear_sums(turn->item.bench);
  turn->transport->move(turn->work->state, &turn->item);
  turn->items++;
}

static void check_copies(const struct turn* turn) {
  const struct tally* tally = &turn->item.tally;
  for (int i = 0; i < DIRECTIONS; i++) {
    int64_t promised = turn->transport->transfers[i] * turn->items;
    if (tally->transfers[i] == promised) continue;
    fprintf(stderr, "FAILED: %s made %" PRId64 " transfers %s, not %" PRId64 "\n", turn->transport->name,
            tally->transfers[i], direction_names[i], promised);
    turn->item.bench->broken = true;
  }
  if (tally->host_bytes != 0) {
    fprintf(stderr, "FAILED: %s copied %" PRId64 " bytes an item on the host\n", turn->transport->name,
            tally->host_bytes / turn->items);
    turn->item.bench->broken = true;
  }
}

static void print_text(const char* key, const char* text) {
  printf("\"%s\": \"", key);
  for (const unsigned char* c = (const unsigned char*)text; *c != '\0'; c++) {
    printf(*c < ' ' || *c > '~' || *c == '"' || *c == '\\' ? "\\u%04x" : "%c", *c);
  }
  printf("\", ");
}

static void print_turn(const struct turn* turn, int round) {
  const struct tally* tally = &turn->item.tally;
  const arrowdev_device_info* device = &turn->item.bench->device;
  double items = (double)turn->items;
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);

  printf("{");
  print_text("work", turn->work->name);
  printf("\"size\": %zu, ", turn->work->size);
  print_text("receiver", turn->item.reads ? "reads" : "takes");
  print_text("transport", turn->transport->name);
  printf("\"seconds_per_item\": %.6g, \"cpu_seconds_per_item\": %.6g, \"peak_rss_bytes\": %ld, ",
         tally->seconds / items, tally->cpu_seconds / items, usage.ru_maxrss * 1024);
  print_text("device", device->name);
  print_text("model", device->model);
  printf("\"hardware\": %s, ", device->software ? "false" : "true");
  for (int i = 0; i < DIRECTIONS; i++) {
    printf("\"bytes_%s\": %" PRId64 ", \"transfers_%s\": %g, ", direction_names[i], tally->bytes[i] / turn->items,
           direction_names[i], (double)tally->transfers[i] / items);
  }
  printf("\"bytes_host_to_host\": %" PRId64 ", ", tally->host_bytes / turn->items);
  printf("\"waited_seconds\": %.6g, ", (double)tally->waited_ns * 1e-9 / items);
  if (tally->kernel_start_seconds > 0) {
    printf("\"kernel_start_seconds\": %.6g, ", tally->kernel_start_seconds / items);
  }
  printf("\"bytes_per_second\": %.6g, \"round\": %d, \"items\": %" PRId64 "}\n",
         (double)turn->work->size * items / tally->seconds, round, turn->items);
  fflush(stdout);
}

void measure(struct bench* bench, const struct work* work) {
  // Pinning, first allocations and the compiling of kernels happen here.
  for (int i = 0; i < work->transport_count; i++) {
    struct turn turn = {work, &work->transports[i], {.bench = bench, .reads = true}, 0};
    while (turn.items < WARM_UP_ITEMS) move_item(&turn);
  }
  for (int round = 0; round < bench->rounds; round++) {
    fprintf(stderr, "%s: %s, round %d of %d\n", bench->device.name, work->name, round + 1, bench->rounds);
    for (int reads = 0; reads < 2; reads++) {
      for (int i = 0; i < work->transport_count; i++) {
        // Each transport goes first in turn.
        const struct transport* transport = &work->transports[(i + round) % work->transport_count];
        struct turn turn = {work, transport, {.bench = bench, .reads = reads}, 0};
        double end = now() + bench->turn_seconds;
        do {
          move_item(&turn);
        } while (bench->timed && now() < end);
        check_copies(&turn);
        if (bench->timed) print_turn(&turn, round);
      }
    }
  }
}
