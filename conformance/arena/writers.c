// Many writers and one reader: order, endings and epochs.
#include <string.h>

#include "arena_support.h"

enum { WRITERS = 3, EPOCHS = 90, UNITS = 12 };

static uint64_t tag_of(int epoch, int index) { return (uint64_t)epoch * 1000 + index; }

// Serves the epochs from argv[1] up to argv[2], as a data loader's worker does.
WORKER(serve_epochs) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  for (int epoch = atoi(argv[1]); epoch < atoi(argv[2]); epoch++) {
    int32_t status = ARROWDEV_OK;
    for (int i = 0; i < UNITS && status == ARROWDEV_OK; i++) {
      status = send_tagged(e.writer, tag_of(epoch, i), KIB, PATIENCE);
    }
    if (status != ARROWDEV_CANCELLED) {
      CHECK_OK(status);
      CHECK_OK(arrowdev_writer_finish(e.writer, ERR));
    }
  }
  ends_close(&e);
}

static void start_workers(const struct ends* e, int from, int to, pid_t* workers) {
  char first[16], last[16];
  snprintf(first, sizeof first, "%d", from);
  snprintf(last, sizeof last, "%d", to);
  for (int i = 0; i < WRITERS; i++) workers[i] = spawn_worker("serve_epochs", e->info.token, first, last, NULL);
  // A worker joins the epoch that it finds, so none may be left behind.
  for (int i = 0; i < WRITERS; i++) CHECK_EVENTUALLY(lane_info(e, i).state == ARROWDEV_LANE_OPEN);
}

static void join_workers(const pid_t* workers) {
  for (int i = 0; i < WRITERS; i++) CHECK_EQ(wait_child(workers[i], PATIENCE), 0);
}

// Reads all of an epoch or breaks off at random, and swaps the held view for a new one.
static void read_epoch(const struct ends* e, int epoch, uint64_t* seed, struct received* held) {
  int wanted = next_random(seed) % 3 ? (int)(next_random(seed) % (WRITERS * UNITS)) : WRITERS * UNITS;
  int next[WRITERS] = {0};
  for (int i = 0; i < wanted; i++) {
    if (held->info.view.id) release_tagged(held);
    CHECK_OK(receive_tagged(e->reader, PATIENCE, held));
    CHECK_EQ(held->info.tag, tag_of(epoch, next[held->info.lane]++));
    CHECK_EQ(held->info.epoch, epoch);
  }
  if (wanted == WRITERS * UNITS) {
    CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e->reader, -1, PATIENCE, NULL, ERR));
  }
  CHECK_OK(arrowdev_reader_next_epoch(e->reader, ERR));
}

static void run_epochs(int epochs_per_worker) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 4 * KIB, .lanes = WRITERS), AS_READER);
  struct received held = {0};
  pid_t workers[WRITERS];
  uint64_t seed = 1;
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    if (epoch % epochs_per_worker == 0) start_workers(&e, epoch, epoch + epochs_per_worker, workers);
    read_epoch(&e, epoch, &seed, &held);
    if ((epoch + 1) % epochs_per_worker == 0) join_workers(workers);
  }
  release_tagged(&held);
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_reader_next_unit(e.reader, -1, 0, NULL, ERR));
  for (int i = 0; i < WRITERS; i++) CHECK_EQ(lane_info(&e, i).used_bytes, 0);
  ends_close(&e);
}

TEST(epochs_broken_off_at_random_with_persistent_workers) { run_epochs(EPOCHS); }

TEST(epochs_broken_off_at_random_with_new_workers) { run_epochs(1); }

TEST(rotation_is_strict) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 4 * KIB, .lanes = WRITERS), 0);
  arrowdev_reader_options options = {.struct_size = sizeof options, .flags = ARROWDEV_ROTATE};
  CHECK_OK(arrowdev_reader_open(e.arena, &options, &e.reader, ERR));
  pid_t workers[WRITERS];
  start_workers(&e, 0, 1, workers);
  for (int i = 0; i < WRITERS * UNITS; i++) {
    struct received unit;
    CHECK_OK(receive_tagged(e.reader, PATIENCE, &unit));
    CHECK_EQ(unit.info.lane, i % WRITERS);
    CHECK_EQ(unit.info.tag, i / WRITERS);
    release_tagged(&unit);
  }
  CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e.reader, -1, PATIENCE, NULL, ERR));
  join_workers(workers);
  ends_close(&e);
}

WORKER(send_one_and_end) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  CHECK_OK(send_tagged(e.writer, 1, 64, 0));
  if (strcmp(argv[1], "die") == 0) _Exit(0);
  if (strcmp(argv[1], "fail") == 0) CHECK_OK(arrowdev_writer_fail(e.writer, "bad JPEG", ERR));
  ends_close(&e);
}

TEST(each_way_to_end_is_told_apart_and_names_its_writer) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB, .lanes = 4), 0);
  arrowdev_reader_options options = {.struct_size = sizeof options, .attach_timeout_ns = 50 * MILLISECOND};
  CHECK_OK(arrowdev_reader_open(e.arena, &options, &e.reader, ERR));
  static const struct {
    const char *way, *message;
    int32_t status, state;
  } endings[] = {
      {"finish", "end", ARROWDEV_END, ARROWDEV_LANE_FINISHED},
      {"fail", "bad JPEG", ARROWDEV_WRITER_FAILED, ARROWDEV_LANE_FAILED},
      {"die", "writer 2", ARROWDEV_PEER_DIED, ARROWDEV_LANE_DEAD},
  };
  for (int lane = 0; lane < COUNT_OF(endings); lane++) {
    CHECK_EQ(wait_child(spawn_worker("send_one_and_end", e.info.token, endings[lane].way, NULL), PATIENCE), 0);
    CHECK_EQ(lane_info(&e, lane).state, endings[lane].state);
    expect_tagged(e.reader, 1);
    CHECK_STATUS(endings[lane].status, arrowdev_reader_next_unit(e.reader, lane, PATIENCE, NULL, ERR));
    CHECK_MESSAGE(endings[lane].message);
    CHECK_EQ(test_error.lane, lane);
    CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e.reader, lane, 0, NULL, ERR));
  }
  CHECK_STATUS(ARROWDEV_WRITER_MISSING, arrowdev_reader_next_unit(e.reader, -1, -1, NULL, ERR));
  CHECK_EQ(test_error.lane, 3);
  ends_close(&e);
}
