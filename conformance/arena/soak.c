// Four writers send checked units while they are killed and replaced at random. `make soak` runs
// the worker called soak at full length.
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arena_support.h"

enum { LANES = 4, HELD = 16 };

// What a writer tells the reader outside the arena, so that the arena is not its own witness.
struct witness {
  _Alignas(128) atomic_uint_least64_t acknowledged;
  atomic_bool opened;
};

struct soak {
  struct ends ends;
  struct witness* witnesses;
  int witness_file;
  pid_t writers[LANES];
  uint64_t next[LANES], seed;
  struct received held[HELD];
  int64_t units, kills, deaths_due, deaths;
};

static struct witness* map_witnesses(int file) {
  void* memory = mmap(NULL, LANES * sizeof(struct witness), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

static int64_t size_of(uint64_t tag) {
  uint64_t choice = next_random(&tag);
  return 8 + 8 * (int64_t)(choice % (choice % 251 ? 128 : 4096));
}

WORKER(soak_writer) {
  int32_t lane = atoi(argv[1]), status;
  struct witness* witness = &map_witnesses(atoi(argv[2]))[lane];
  struct ends e = ends_attach(argv[0], 0);
  CHECK_OK(arrowdev_writer_open(e.arena, lane, &e.writer, NULL, ERR));
  witness->opened = true;
  // The last writer may have died between a commit and its acknowledgement.
  uint64_t index = lane_info(&e, lane).committed_units;
  CHECK(index == witness->acknowledged || index == witness->acknowledged + 1);
  do {
    atomic_store_explicit(&witness->acknowledged, index, memory_order_release);
    uint64_t tag = index++ * LANES + lane;
    status = send_tagged(e.writer, tag, size_of(tag), PATIENCE);
  } while (status == ARROWDEV_OK);
  CHECK_STATUS(ARROWDEV_SHUTDOWN, status);
  ends_close(&e);
}

static void start_writer(struct soak* soak, int lane) {
  char lane_text[16], file_text[16];
  snprintf(lane_text, sizeof lane_text, "%d", lane);
  snprintf(file_text, sizeof file_text, "%d", soak->witness_file);
  soak->witnesses[lane].opened = false;
  soak->writers[lane] = spawn_worker("soak_writer", soak->ends.info.token, lane_text, file_text, NULL);
}

static void replace_writer(struct soak* soak, int lane) {
  kill_and_reap(soak->writers[lane]);
  soak->kills++;
  soak->deaths_due += soak->witnesses[lane].opened;
  start_writer(soak, lane);
}

// The victim is at work. One time in eight its successor dies too, around when it claims the lane.
static void kill_a_writer(struct soak* soak, int64_t most_kills) {
  int lane = next_random(&soak->seed) % LANES;
  CHECK_EVENTUALLY(soak->witnesses[lane].opened);
  replace_writer(soak, lane);
  if (soak->kills < most_kills && next_random(&soak->seed) % 8 == 0) {
    sleep_ns(next_random(&soak->seed) % (10 * MILLISECOND));
    replace_writer(soak, lane);
  }
}

// Takes one unit or one death, and returns the status. Views are released in random order.
static int32_t take(struct soak* soak) {
  struct received* unit = &soak->held[next_random(&soak->seed) % HELD];
  if (unit->info.view.id) release_tagged(unit);
  int32_t status = receive_tagged(soak->ends.reader, PATIENCE, unit);
  if (status == ARROWDEV_OK) {
    CHECK_EQ(unit->info.tag, soak->next[unit->info.lane]++ * LANES + unit->info.lane);
    CHECK_EQ(unit->part.size, size_of(unit->info.tag));
    soak->units++;
  } else if (status == ARROWDEV_PEER_DIED) {
    soak->deaths++;
  } else if (status != ARROWDEV_SHUTDOWN) {
    CHECK_STATUS(ARROWDEV_END, status);
  }
  return status;
}

static int64_t resident_bytes(void) {
  long pages;
  FILE* file = fopen("/proc/self/statm", "re");
  CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
  fclose(file);
  return pages * sysconf(_SC_PAGESIZE);
}

static void drain(struct soak* soak) {
  CHECK_OK(arrowdev_writer_finish(soak->ends.writer, ERR));
  CHECK_OK(arrowdev_arena_shutdown(soak->ends.arena, ERR));
  for (int lane = 0; lane < LANES; lane++) CHECK_EQ(wait_child(soak->writers[lane], PATIENCE), 0);
  while (take(soak) != ARROWDEV_END) continue;
  for (int i = 0; i < HELD; i++) {
    if (soak->held[i].info.view.id) release_tagged(&soak->held[i]);
  }
  for (int lane = 0; lane < LANES; lane++) {
    CHECK_EQ(soak->next[lane], soak->witnesses[lane].acknowledged);
    CHECK_EQ(lane_info(&soak->ends, lane).used_bytes, 0);
  }
  CHECK_GE(soak->deaths, soak->deaths_due);
  CHECK_LE(soak->deaths, soak->kills);
}

static void run_soak(int64_t units, int64_t kills) {
  struct soak soak = {.seed = 1, .witness_file = memfd_create("witnesses", 0)};
  CHECK_EQ(ftruncate(soak.witness_file, LANES * sizeof(struct witness)), 0);
  soak.witnesses = map_witnesses(soak.witness_file);
  soak.ends = ends_create(ARENA_OPTIONS(.capacity = 4 * MIB, .lanes = LANES + 1, .max_units = 4096), AS_READER);
  // This writer keeps the stream from ending, should all the others be dead at once.
  CHECK_OK(arrowdev_writer_open(soak.ends.arena, LANES, &soak.ends.writer, NULL, ERR));
  for (int lane = 0; lane < LANES; lane++) start_writer(&soak, lane);

  int64_t start = now_ns(), early_bytes = 0, early_descriptors = 0;
  while (soak.units < units || soak.kills < kills) {
    CHECK(take(&soak) != ARROWDEV_END);
    if (soak.kills < kills && soak.units >= (soak.kills + 1) * units / (kills + 1)) {
      kill_a_writer(&soak, kills);
    }
    if (!early_bytes && soak.units >= units / 5) {
      early_bytes = resident_bytes();
      early_descriptors = count_entries("/proc/self/fd");
    }
  }
  int64_t late_bytes = resident_bytes();
  CHECK_EQ(count_entries("/proc/self/fd"), early_descriptors);
  // The Go heap grows to 4 MiB before its first collection. A sanitizer keeps freed memory.
  if (!test_is_sanitized()) CHECK_LT(late_bytes - early_bytes, 6 * MIB);
  drain(&soak);
  ends_close(&soak.ends);
  printf(
      "%lld units, none lost or corrupt; %lld kills, %lld of them after the lane was claimed, %lld reported\n"
      "reader resident: %.1f MiB after a fifth, %.1f MiB at the end; %.1f s\n",
      (long long)soak.units, (long long)soak.kills, (long long)soak.deaths_due, (long long)soak.deaths,
      (double)early_bytes / MIB, (double)late_bytes / MIB, (double)(now_ns() - start) / SECOND);
}

WORKER(soak) {
  CHECK(argv[0] && argv[1]);
  run_soak(atoll(argv[0]), atoll(argv[1]));
  check_nothing_is_live();
}

TEST(a_short_soak_loses_nothing) { run_soak(500000, 50); }
