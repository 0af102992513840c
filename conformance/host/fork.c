// The library in a process that forks.
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "arena_support.h"

static void need_the_shared_library(void) {
  if (test_is_static()) SKIP("only the shared library runs in a forked child");
}

static atomic_bool stopping;

// Keeps the library's runtime allocating, collecting and opening files.
static void* keep_busy(void* unused) {
  while (!stopping) {
    struct ends e = ends_create(ARENA_OPTIONS(.capacity = 64 * KIB), AS_WRITER | AS_READER);
    for (int i = 0; i < 200; i++) {
      CHECK_OK(send_tagged(e.writer, i, KIB, 0));
      expect_tagged(e.reader, i);
    }
    ends_close(&e);
  }
  return unused;
}

static void send_one(void* context) {
  const struct ends* parent = context;
  struct ends e = ends_attach(parent->info.token, AS_WRITER);
  CHECK_OK(send_tagged(e.writer, getpid(), KIB, PATIENCE));
  ends_close(&e);
}

TEST(a_busy_threaded_parent_forks_a_thousand_writers) {
  need_the_shared_library();
  // A child can inherit the sanitizer's allocator with its lock held by a busy thread.
  if (test_is_sanitized()) SKIP("the sanitizer's runtime is not safe across such a fork");
  enum { AT_ONCE = 10 };
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 16 * KIB, .lanes = AT_ONCE), AS_READER);
  pthread_t threads[2];
  for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(pthread_create(&threads[i], NULL, keep_busy, NULL), 0);
  for (int forks = 0; forks < 1000; forks += AT_ONCE) {
    pid_t children[AT_ONCE];
    uint64_t owed = 0;
    for (int i = 0; i < AT_ONCE; i++) owed += children[i] = fork_child(send_one, &e);
    for (int i = 0; i < AT_ONCE; i++) CHECK_EQ(wait_child(children[i], PATIENCE), 0);
    for (struct received unit; receive_tagged(e.reader, 0, &unit) == ARROWDEV_OK; release_tagged(&unit)) {
      owed -= unit.info.tag;
    }
    CHECK_EQ(test_error.status, ARROWDEV_END);
    CHECK_EQ(owed, 0);
    CHECK_OK(arrowdev_reader_next_epoch(e.reader, ERR));
  }
  stopping = true;
  for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(pthread_join(threads[i], NULL), 0);
  ends_close(&e);
}

static int generation;

static void send_and_fork_again(void* context) {
  struct ends e = ends_attach(((const struct ends*)context)->info.token, AS_WRITER);
  CHECK_OK(send_tagged(e.writer, ++generation, KIB, PATIENCE));
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_arena_close(((const struct ends*)context)->arena, ERR));
  if (generation < 3) CHECK_EQ(wait_child(fork_child(send_and_fork_again, &e), PATIENCE), 0);
  ends_close(&e);
}

TEST(grandchildren_work_too) {
  need_the_shared_library();
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 4 * KIB, .lanes = 3), AS_READER);
  CHECK_EQ(wait_child(fork_child(send_and_fork_again, &e), PATIENCE), 0);
  for (int tag = 1; tag <= 3; tag++) expect_tagged(e.reader, tag);
  CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e.reader, -1, 0, NULL, ERR));
  ends_close(&e);
}

struct inheritance {
  struct ends ends;
  struct received view;
  struct ArrowArray arrays[2];
};

static void release_everything(void* context) {
  struct inheritance* parent = context;
  // Before the child's first call, and again after it has a runtime of its own.
  parent->arrays[0].release(&parent->arrays[0]);
  CHECK(parent->arrays[0].release == NULL);
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_view_close(parent->view.info.view, ERR));
  CHECK_MESSAGE("fork");
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_writer_close(parent->ends.writer, ERR));
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_reader_close(parent->ends.reader, ERR));
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_arena_shutdown(parent->ends.arena, ERR));
  // Each round leaves tens of kilobytes of garbage, so the child collects several times.
  for (int i = 0; i < 300 && !test_is_static(); i++) {
    struct ends own = ends_create(ARENA_OPTIONS(.capacity = 64 * KIB), AS_WRITER | AS_READER);
    struct ArrowArray array;
    export_from_arena(&own, &array);
    check_exported(&array);
    array.release(&array);
    ends_close(&own);
  }
  check_exported(&parent->arrays[1]);
  parent->arrays[1].release(&parent->arrays[1]);
  CHECK(parent->arrays[1].release == NULL);
}

TEST(nothing_that_a_child_releases_harms_its_parent) {
  struct inheritance own = {.ends = ends_create(ARENA_OPTIONS(.capacity = 16 * KIB), AS_WRITER | AS_READER)};
  CHECK_OK(send_tagged(own.ends.writer, 1, KIB, 0));
  CHECK_OK(receive_tagged(own.ends.reader, 0, &own.view));
  for (int i = 0; i < 2; i++) export_from_arena(&own.ends, &own.arrays[i]);
  int64_t held = lane_info(&own.ends, 0).held_units;
  CHECK_EQ(wait_child(fork_child(release_everything, &own), PATIENCE), 0);

  CHECK_EQ(lane_info(&own.ends, 0).held_units, held);
  CHECK_EQ(lane_info(&own.ends, 0).state, ARROWDEV_LANE_OPEN);
  int32_t status;
  while ((status = send_tagged(own.ends.writer, 2, 64, 0)) == ARROWDEV_OK) continue;
  CHECK_STATUS(ARROWDEV_TIMEOUT, status);
  for (int i = 0; i < 2; i++) {
    check_exported(&own.arrays[i]);
    own.arrays[i].release(&own.arrays[i]);
  }
  release_tagged(&own.view);
  ends_close(&own.ends);
}

// Sends the id of a child that never calls the library, and stops.
WORKER(fork_an_idler) {
  struct ends e = ends_attach(argv[0], AS_WRITER);
  pid_t idler = fork();
  if (idler == 0) {
    for (;;) pause();
  }
  CHECK_GT(idler, 0);
  CHECK_OK(send_tagged(e.writer, idler, 64, 0));
  raise(SIGSTOP);
}

TEST(a_living_child_does_not_hide_its_parents_death) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_READER);
  pid_t writer = spawn_worker("fork_an_idler", e.info.token, NULL);
  struct received idler, none;
  CHECK_OK(receive_tagged(e.reader, PATIENCE, &idler));
  kill_and_reap(writer);
  CHECK_STATUS(ARROWDEV_PEER_DIED, receive_tagged(e.reader, PATIENCE, &none));
  CHECK_EQ(kill((pid_t)idler.info.tag, SIGKILL), 0);
  release_tagged(&idler);
  ends_close(&e);
}

static void export_and_release(void* unused) {
  (void)unused;
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 16 * KIB), AS_WRITER | AS_READER);
  struct ArrowArray array;
  export_from_arena(&e, &array);
  check_exported(&array);
  array.release(&array);
  ends_close(&e);
  check_nothing_is_live();
}

TEST(a_child_forked_before_the_first_call_works_however_the_library_is_linked) {
  CHECK_EQ(wait_child(fork_child(export_and_release, NULL), PATIENCE), 0);
}

static void expect_advice(void* context) {
  arrowdev_arena arena;
  CHECK_STATUS(ARROWDEV_FORKED, arrowdev_arena_attach(context, -1, &arena, ERR));
  CHECK_MESSAGE("fork");
  CHECK_MESSAGE("spawn");
}

TEST(the_static_archive_tells_a_forked_child_what_to_do) {
  if (!test_is_static()) SKIP("this is about the static archive");
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), 0);
  CHECK_EQ(wait_child(fork_child(expect_advice, e.info.token), PATIENCE), 0);
  ends_close(&e);
}
