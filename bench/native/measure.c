#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

arrowdev_error error;

static pid_t peers[256];
static int n_peers;

void must(int32_t status, const char* call) {
  if (status == ARROWDEV_OK) return;
  fprintf(stderr, "%s: %s\n", call, error.message);
  exit(1);
}

static double read_clock(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

double now(void) { return read_clock(CLOCK_MONOTONIC); }

static void* mapped(int64_t size, int sharing) {
  void* data = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (data == MAP_FAILED) {
    perror("mmap");
    exit(1);
  }
  return data;
}

void* shared_bytes(int64_t size) { return mapped(size, MAP_SHARED); }

void* random_bytes(int64_t size) {
  uint32_t* words = mapped(size + 4, MAP_PRIVATE);
  for (int64_t i = 0; i <= size / 4; i++) words[i] = mrand48();
  return words;
}

void read_every_byte(const void* data, int64_t size) {
  uint64_t sum = 0;
  for (int64_t i = 0; i < size / 8; i++) sum += ((const uint64_t*)data)[i];
  __asm__ volatile("" : : "r"(sum));
}

void start_peer(void (*peer)(const work*, const char*), const work* w, const char* token) {
  if ((peers[n_peers++] = fork()) != 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  peer(w, token);
  _exit(0);
}

static double cpu_seconds(void) {
  double total = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  for (int i = 0; i < n_peers; i++) {
    clockid_t clock;
    if (clock_getcpuclockid(peers[i], &clock) == 0) total += read_clock(clock);
  }
  return total;
}

// getrusage would include the peak of whatever ran this program.
static long peak_bytes(pid_t process) {
  char line[256];
  long kib = 0;
  snprintf(line, sizeof line, "/proc/%d/status", process);
  FILE* status = fopen(line, "r");
  while (status != NULL && fgets(line, sizeof line, status) != NULL) sscanf(line, "VmHWM: %ld", &kib);
  if (status != NULL) fclose(status);
  return kib << 10;
}

// Ends the peers and the line, with the sum of each process's peak memory.
static void finish(double cpu_per_item) {
  long peak = peak_bytes(getpid());
  for (int i = 0; i < n_peers; i++) peak += peak_bytes(peers[i]);
  for (int i = 0; i < n_peers; i++) kill(peers[i], SIGKILL);
  while (wait(NULL) > 0) continue;
  printf(", \"cpu_seconds_per_item\": %g, \"peak_rss_bytes\": %ld}\n", cpu_per_item, peak);
}

// The clock is read after ever longer runs, so that it adds nothing to a short step.
static int64_t repeat(const work* w, void (*step)(const work*), double seconds) {
  int64_t items = 0;
  for (double end = now() + seconds; now() < end;) {
    for (int64_t run = items / 16 + 1; run > 0; run--, items++) step(w);
  }
  return items;
}

void measure(const work* w, void (*step)(const work*)) {
  // The first step also waits for the peers to start.
  step(w);
  repeat(w, step, w->seconds / 2);
  double cpu = cpu_seconds(), start = now();
  int64_t items = repeat(w, step, w->seconds);
  printf("{\"seconds_per_item\": %g", (now() - start) / items);
  finish((cpu_seconds() - cpu) / items);
}

static int by_value(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

void measure_latency(const work* w, double (*step)(const work*), double extra_seconds) {
  enum { MOST = 200000 };
  static double samples[MOST];
  step(w);
  for (double end = now() + w->seconds / 2; now() < end;) step(w);
  int n = 0;
  double cpu = cpu_seconds();
  for (double end = now() + w->seconds; n < MOST && now() < end;) samples[n++] = step(w);
  cpu = cpu_seconds() - cpu;
  qsort(samples, n, sizeof *samples, by_value);
  printf("{\"seconds_per_item\": %g, \"p99_seconds\": %g", samples[n / 2] + extra_seconds,
         samples[n * 99 / 100] + extra_seconds);
  finish(cpu / n);
}
