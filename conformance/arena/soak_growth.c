// Writers send checked units of every size through a growing arena, to one reader, a work queue or
// a broadcast, while writers and readers are killed and replaced at random. `make soak` runs the
// worker called soak_growth at full length.
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arena_support.h"

enum { LANES = 2, READERS = 3, HELD = 4, MOST_UNITS = 1 << 22 };

// What the processes tell each other outside the arena, so that the arena is not its own witness.
struct witness {
  int64_t largest;
  atomic_bool writers_stop, readers_stop;
  atomic_bool opened[LANES + READERS];
  atomic_int_least64_t acknowledged[LANES];
  // Each reader has a bit.
  atomic_uchar received[LANES][MOST_UNITS];
};

static struct witness* map_witness(int file) {
  void* memory = mmap(NULL, sizeof(struct witness), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  CHECK(memory != MAP_FAILED);
  return memory;
}

// Sizes are spread evenly over their orders of magnitude, and the larger ones are rare.
static int64_t size_of(const struct witness* witness, uint64_t tag) {
  if (tag / LANES == 100) return witness->largest;
  uint64_t seed = tag * UINT64_C(0x9e3779b97f4a7c15), rarity = next_random(&seed);
  int64_t most = witness->largest >> (rarity % 2048 == 0 ? 0 : rarity % 64 == 0 ? 6 : 12);
  return 1 + (int64_t)(next_random(&seed) % (uint64_t)most >> next_random(&seed) % 8);
}

static uint64_t word_of(uint64_t tag, int64_t index) {
  return (tag + 1) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)index;
}

static void fill(void* data, int64_t size, uint64_t tag) {
  for (int64_t i = 0; i < size / 8; i++) ((uint64_t*)data)[i] = word_of(tag, i);
  uint64_t last = word_of(tag, size / 8);
  memcpy((char*)data + size / 8 * 8, &last, size % 8);
}

static void check_filled(const arrowdev_part* part, uint64_t tag) {
  uint64_t wrong = 0, last = word_of(tag, part->size / 8);
  for (int64_t i = 0; i < part->size / 8; i++) wrong |= ((const uint64_t*)part->data)[i] ^ word_of(tag, i);
  if (wrong || memcmp((const char*)part->data + part->size / 8 * 8, &last, part->size % 8))
    FAIL("unit %lld is corrupt", (long long)tag);
}

WORKER(soak_growth_writer) {
  struct witness* witness = map_witness(atoi(argv[1]));
  int32_t lane = atoi(argv[2]);
  struct ends e = ends_attach(argv[0], 0);
  CHECK_OK(arrowdev_writer_open(e.arena, lane, &e.writer, NULL, ERR));
  witness->opened[lane] = true;
  // The last writer may have died between a commit and its acknowledgement.
  int64_t index = lane_info(&e, lane).committed_units;
  CHECK(index == witness->acknowledged[lane] || index == witness->acknowledged[lane] + 1);
  for (witness->acknowledged[lane] = index; !witness->writers_stop; witness->acknowledged[lane] = index) {
    uint64_t tag = index * LANES + lane;
    int64_t size = size_of(witness, tag);
    int32_t status =
        index < MOST_UNITS ? arrowdev_writer_begin_unit(e.writer, size, PATIENCE, ERR) : ARROWDEV_PEER_DIED;
    if (status == ARROWDEV_PEER_DIED || status == ARROWDEV_NO_MEMORY) {
      sleep_ns(MILLISECOND);
      continue;
    }
    CHECK_OK(status);
    void* data;
    CHECK_OK(arrowdev_writer_reserve(e.writer, size, 0, &data, NULL, ERR));
    fill(data, size, tag);
    CHECK_OK(arrowdev_writer_commit_unit(e.writer, tag, NULL, ERR));
    index++;
  }
  ends_close(&e);
}

// A reader writes over each unit that it gets, under a tag that no writer or other reader uses.
static uint64_t own_tag(uint64_t tag, int reader) { return tag + ((uint64_t)(reader + 1) << 40); }

static void release(struct received* unit, int reader) {
  if (!unit->info.view.id) return;
  check_filled(&unit->part, own_tag(unit->info.tag, reader));
  CHECK_OK(arrowdev_view_close(unit->info.view, ERR));
  unit->info.view.id = 0;
}

WORKER(soak_growth_reader) {
  struct witness* witness = map_witness(atoi(argv[1]));
  int reader = atoi(argv[2]) - LANES;
  struct ends e = ends_attach(argv[0], AS_READER);
  // In a broadcast, none of what is committed from here on may be missed.
  int64_t due[LANES];
  for (int lane = 0; lane < LANES; lane++) due[lane] = witness->acknowledged[lane] + 1;
  witness->opened[LANES + reader] = true;
  struct received held[HELD] = {0};
  for (uint64_t seed = getpid();;) {
    struct received* unit = &held[next_random(&seed) % HELD];
    release(unit, reader);
    bool last = witness->readers_stop;
    *unit = (struct received){.info.struct_size = sizeof unit->info};
    int32_t status = arrowdev_reader_receive(e.reader, -1, NULL, 200 * MILLISECOND, &unit->info, &unit->part, 1, ERR);
    if (status != ARROWDEV_OK) {
      if (status != ARROWDEV_TIMEOUT && status != ARROWDEV_PEER_DIED) CHECK_STATUS(ARROWDEV_END, status);
      for (int i = 0; i < HELD; i++) release(&held[i], reader);
      if (status == ARROWDEV_END && last) break;
      sleep_ns(MILLISECOND);
      continue;
    }
    int32_t lane = unit->info.lane;
    int64_t index = (int64_t)unit->info.tag / LANES;
    int before = atomic_fetch_or(&witness->received[lane][index], 1 << reader);
    if (e.info.broadcast) {
      CHECK_LE(index, due[lane]);
      if (index == due[lane]) due[lane]++;
    } else {
      CHECK_EQ(before, 0);
    }
    CHECK_EQ(unit->info.sequence, index);
    CHECK_EQ(unit->part.size, size_of(witness, unit->info.tag));
    check_filled(&unit->part, unit->info.tag);
    fill((void*)unit->part.data, unit->part.size, own_tag(unit->info.tag, reader));
  }
  ends_close(&e);
}

struct soak {
  struct ends ends;
  struct witness* witness;
  int witness_file;
  // The writers come first.
  pid_t peers[LANES + READERS];
  int64_t writer_kills, reader_kills, peak;
};

static void start(struct soak* soak, int peer) {
  char file_text[16], peer_text[16];
  snprintf(file_text, sizeof file_text, "%d", soak->witness_file);
  snprintf(peer_text, sizeof peer_text, "%d", peer);
  soak->witness->opened[peer] = false;
  const char* role = peer < LANES ? "soak_growth_writer" : "soak_growth_reader";
  soak->peers[peer] = spawn_worker(role, soak->ends.info.token, file_text, peer_text, NULL);
}

// The kernel's count.
static int64_t memory_of(struct soak* soak) {
  struct stat file;
  CHECK_EQ(fstat(soak->ends.info.descriptor, &file), 0);
  if (file.st_blocks * 512 > soak->peak) soak->peak = file.st_blocks * 512;
  return file.st_blocks * 512;
}

static int64_t units_sent(struct soak* soak) {
  memory_of(soak);
  return soak->witness->acknowledged[0] + soak->witness->acknowledged[1];
}

// A broadcast's first reader is spared, to show that it gets everything.
static void kill_a_peer(struct soak* soak, uint64_t* seed) {
  int spared = soak->ends.info.broadcast, peer = next_random(seed) % (LANES + soak->ends.info.readers - spared);
  if (peer >= LANES) peer += spared;
  // One time in eight it may die as it starts.
  if (next_random(seed) % 8) CHECK_EVENTUALLY(soak->witness->opened[peer]);
  kill_and_reap(soak->peers[peer]);
  ++*(peer < LANES ? &soak->writer_kills : &soak->reader_kills);
  start(soak, peer);
}

// Only a reader that was killed between taking a unit and noting it may have lost one.
static int64_t check_deliveries(struct soak* soak) {
  int64_t missing = 0, counted = 0;
  for (int lane = 0; lane < LANES; lane++) {
    CHECK_EQ(lane_info(&soak->ends, lane).committed_units, soak->witness->acknowledged[lane]);
    for (int64_t i = 0; i < soak->witness->acknowledged[lane]; i++) {
      missing += !(soak->witness->received[lane][i] & (soak->ends.info.broadcast ? 1 : 0xff));
    }
    CHECK_EVENTUALLY(lane_info(&soak->ends, lane).used_bytes == 0);
  }
  for (int place = 0; place < soak->ends.info.readers; place++) {
    arrowdev_reader_info info = {.struct_size = sizeof info};
    CHECK_OK(arrowdev_arena_describe_reader(soak->ends.arena, place, &info, ERR));
    counted += info.lost_units;
  }
  CHECK_LE(missing, soak->ends.info.broadcast ? 0 : soak->reader_kills);
  CHECK_LE(missing, counted);
  return missing;
}

static void run_soak(int readers, int broadcast, int64_t units, int64_t kills, int64_t largest, bool await_idle) {
  struct soak soak = {.witness_file = memfd_create("witness", 0)};
  CHECK_EQ(ftruncate(soak.witness_file, sizeof(struct witness)), 0);
  soak.witness = map_witness(soak.witness_file);
  soak.witness->largest = largest;
  // The limit is tight, so that memory keeps passing from lane to lane.
  soak.ends = ends_create(
      ARENA_OPTIONS(.lanes = LANES + 1, .readers = readers, .broadcast = broadcast, .limit = 2 * largest), 0);
  // This writer keeps the stream from ending, should all the others be dead at once.
  CHECK_OK(arrowdev_writer_open(soak.ends.arena, LANES, &soak.ends.writer, NULL, ERR));
  for (int peer = LANES + readers - 1; peer >= 0; peer--) {
    start(&soak, peer);
    CHECK_EVENTUALLY(soak.witness->opened[peer]);
  }
  int64_t began = now_ns();
  for (uint64_t seed = 1, k = 1; k <= (uint64_t)kills; k++) {
    CHECK_EVENTUALLY(units_sent(&soak) >= (int64_t)k * units / kills);
    sleep_ns(next_random(&seed) % (20 * MILLISECOND));
    kill_a_peer(&soak, &seed);
  }
  soak.witness->writers_stop = true;
  for (int peer = 0; peer < LANES + readers; peer++) {
    if (peer == LANES) CHECK_OK(arrowdev_writer_finish(soak.ends.writer, ERR));
    soak.witness->readers_stop = peer >= LANES;
    CHECK_EQ(wait_child(soak.peers[peer], PATIENCE), 0);
  }
  int64_t missing = check_deliveries(&soak);
  CHECK_LE(soak.peak, 2 * largest);
  if (await_idle) CHECK_EVENTUALLY(memory_of(&soak) < 8 * MIB);
  printf(
      "%s: %lld units, none corrupt or repeated; %lld kills of writers and %lld of readers, who lost %lld; "
      "%.0f MiB at the peak, %.1f MiB at the end; %.1f s\n",
      broadcast     ? "broadcast"
      : readers > 1 ? "work queue"
                    : "one reader",
      (long long)units_sent(&soak), (long long)soak.writer_kills, (long long)soak.reader_kills, (long long)missing,
      (double)soak.peak / MIB, (double)memory_of(&soak) / MIB, (double)(now_ns() - began) / SECOND);
  ends_close(&soak.ends);
  CHECK_EQ(munmap(soak.witness, sizeof(struct witness)) | close(soak.witness_file), 0);
}

WORKER(soak_growth) {
  CHECK(argv[0] && argv[1]);
  for (int kind = 0; kind < 3; kind++)
    run_soak(kind ? READERS : 1, kind == 2, atoll(argv[0]), atoll(argv[1]), 256 * MIB, true);
  check_nothing_is_live();
}

TEST(a_short_soak_of_one_reader_loses_nothing) { run_soak(1, 0, 2000, 8, 8 * MIB, false); }
TEST(a_short_soak_of_a_work_queue_loses_nothing) { run_soak(READERS, 0, 2000, 8, 8 * MIB, false); }
TEST(a_short_soak_of_a_broadcast_loses_nothing) { run_soak(READERS, 1, 2000, 8, 8 * MIB, false); }
