#include <stdio.h>
#include <stdlib.h>

#include "bench.h"

static const struct {
  const char* name;
  void (*run)(const work*);
} measurements[] = {
    {"arena_write", arena_write},     {"memcpy_write", memcpy_write},       {"arena_handover", arena_handover},
    {"word_handover", word_handover}, {"arena_batch", arena_batch},         {"import_export", import_export},
    {"layout_check", layout_check},   {"nanoarrow_check", nanoarrow_check}, {"held_units", held_units},
    {"many_writers", many_writers},   {"memcpy_columns", memcpy_columns},   {"arena_one_way", arena_one_way},
};

int main(int argc, char** argv) {
  MUST(ARROWDEV_ABI_CHECK(&error));
  for (size_t i = 0; argc == 5 && i < sizeof measurements / sizeof *measurements; i++) {
    if (strcmp(argv[1], measurements[i].name) == 0) {
      work w = {atoll(argv[2]), strcmp(argv[3], "reads") == 0, atof(argv[4])};
      measurements[i].run(&w);
      return 0;
    }
  }
  fprintf(stderr, "usage: %s NAME SIZE takes|reads SECONDS\n", argv[0]);
  return 2;
}
