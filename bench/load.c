// bench-load LIBRARY prints, as JSON, what loading the library and making a first call cost.

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "arrowdev.h"

static double seconds_on(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static long resident_bytes(void) {
  long pages = 0;
  FILE* statm = fopen("/proc/self/statm", "r");
  if (statm == NULL || fscanf(statm, "%*d %ld", &pages) != 1) _exit(1);
  fclose(statm);
  return pages * sysconf(_SC_PAGESIZE);
}

int main(int argc, char** argv) {
  long before = resident_bytes();
  double cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID), start = seconds_on(CLOCK_MONOTONIC);
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
  if (library == NULL) {
    fprintf(stderr, "usage: bench-load LIBRARY (%s)\n", dlerror());
    return 2;
  }
  // Go starts in the background, and the first call waits for it.
  __typeof__(&arrowdev_release_drain) first_call = dlsym(library, "arrowdev_release_drain");
  if (first_call(0, NULL) != ARROWDEV_OK) return 1;
  double seconds = seconds_on(CLOCK_MONOTONIC) - start;
  printf("{\"seconds_per_item\": %g, \"cpu_seconds_per_item\": %g, \"peak_rss_bytes\": %ld}\n", seconds,
         seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu, resident_bytes() - before);
  return 0;
}
