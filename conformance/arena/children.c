// Forked children that end before they have opened a writer or a reader.
#include <errno.h>
#include <linux/sched.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arena_support.h"
#include "journeys.h"

// Long enough for a reader to have drawn its conclusions.
#define A_WHILE (700 * MILLISECOND)

static int32_t next(const struct ends* e, int64_t timeout_ns) {
  return arrowdev_reader_next_unit(e->reader, -1, timeout_ns, NULL, ERR);
}

// Before Linux 6.15, nothing has the status of a child that has been waited for.
static void act_as_an_older_kernel(void) {
  // Old headers lack this number, which is the same on every architecture.
  enum { PIDFD_OPEN = 434 };
  refuse_call(PIDFD_OPEN, 0, 0, 0, ENOSYS);
}

static void need_a_newer_kernel(void) {
  struct utsname system;
  int major, minor;
  CHECK_EQ(uname(&system), 0);
  CHECK_EQ(sscanf(system.release, "%d.%d", &major, &minor), 2);
  if (major * 100 + minor < 615) SKIP("the kernel is older than 6.15");
}

static void do_nothing(void* unused) { (void)unused; }

static void run_true(void* unused) {
  (void)unused;
  FAIL("exec gave %d", execlp("true", "true", NULL));
}

static void die(void* unused) {
  (void)unused;
  raise(SIGKILL);
}

static void fail(void* unused) {
  (void)unused;
  _exit(3);
}

static void* wait_in_vain(void* context) {
  CHECK_FAILS(next(context, -1), ARROWDEV_WRITER_MISSING, "must finish");
  return NULL;
}

TEST(an_endless_wait_fails_once_no_child_and_no_thread_can_end_it) {
  if (test_is_sanitized()) SKIP("a sanitizer has a thread of its own");
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  struct ends full = ends_create(ARENA_OPTIONS(.lanes = 1, .capacity = 4 * KIB), AS_WRITER);
  CHECK_OK(send_tagged(full.writer, 7, 3 * KIB, 0));
  CHECK_EQ(wait_child(fork_child(do_nothing, NULL), PATIENCE), 0);
  CHECK_STATUS(ARROWDEV_PEER_DIED, send_tagged(full.writer, 7, 3 * KIB, -1));
  pthread_t reader;
  CHECK_EQ(pthread_create(&reader, NULL, wait_in_vain, &e), 0);
  CHECK_EQ(pthread_join(reader, NULL), 0);
  ends_close(&full);
  ends_close(&e);
}

static void send_one(void* token) {
  struct ends e = ends_attach(token, AS_WRITER);
  CHECK_OK(send_tagged(e.writer, 7, KIB, PATIENCE));
  ends_close(&e);
}

TEST(an_endless_wait_fails_when_one_child_has_sent_and_another_has_not) {
  if (test_is_sanitized() || test_is_static()) SKIP("it needs a runtime in a child, and no thread but its own");
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 2), AS_READER);
  CHECK_EQ(wait_child(fork_child(send_one, e.info.token), PATIENCE), 0);
  CHECK_EQ(wait_child(fork_child(do_nothing, NULL), PATIENCE), 0);
  expect_tagged(e.reader, 7);
  wait_in_vain(&e);
  ends_close(&e);
}

static void* send_late(void* context) {
  struct ends* e = context;
  sleep_ns(A_WHILE);
  CHECK_OK(arrowdev_writer_open(e->arena, -1, &e->writer, NULL, ERR));
  CHECK_OK(send_tagged(e->writer, 7, KIB, PATIENCE));
  return NULL;
}

static void check_that_children_which_end_well_change_nothing(void* (*send)(void*)) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK_EQ(wait_child(fork_child(do_nothing, NULL), PATIENCE), 0);
  CHECK_EQ(wait_child(fork_child(run_true, NULL), PATIENCE), 0);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&e, A_WHILE));
  pthread_t writer;
  struct received unit;
  CHECK_EQ(pthread_create(&writer, NULL, send, &e), 0);
  CHECK_OK(receive_tagged(e.reader, -1, &unit));
  release_tagged(&unit);
  CHECK_EQ(pthread_join(writer, NULL), 0);
  ends_close(&e);
}

TEST(children_that_end_well_change_nothing) { check_that_children_which_end_well_change_nothing(send_late); }

TEST(children_that_end_well_change_nothing_on_an_older_kernel) {
  act_as_an_older_kernel();
  check_that_children_which_end_well_change_nothing(send_late);
}

static void become_an_ordinary_user(void) {
  if (geteuid() == 0 && setuid(65534) != 0) SKIP("there is no other user");
  // The change has closed /proc/self/fd to this process.
  CHECK_EQ(prctl(PR_SET_DUMPABLE, 1), 0);
}

TEST(a_child_that_ends_badly_is_reported_though_it_has_been_waited_for) {
  need_a_newer_kernel();
  become_an_ordinary_user();
  for (int killed = 0; killed < 2; killed++) {
    struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
    CHECK_NE(wait_child(fork_child(killed ? die : fail, NULL), PATIENCE), 0);
    CHECK_FAILS(next(&e, PATIENCE), ARROWDEV_PEER_DIED, "before it used");
    ends_close(&e);
  }
}

TEST(a_fork_that_fails_changes_nothing) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  refuse_call(SYS_clone, 0, CLONE_VM, 0, EAGAIN);
  CHECK_EQ(fork(), -1);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&e, A_WHILE));
  ends_close(&e);
}

static void* wait_elsewhere_and_send(void* context) {
  arrowdev_arena absent;
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_arena_attach(test_temp_path("absent"), 2 * A_WHILE, &absent, ERR));
  return send_late(context);
}

TEST(a_thread_that_waits_in_another_call_may_still_claim_the_lane) {
  check_that_children_which_end_well_change_nothing(wait_elsewhere_and_send);
}

TEST(an_older_kernel_tells_of_a_killed_child_until_it_has_been_waited_for) {
  act_as_an_older_kernel();
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  const pid_t child = fork_child(die, NULL);
  CHECK_FAILS(next(&e, PATIENCE), ARROWDEV_PEER_DIED, "before it used");
  wait_child(child, PATIENCE);
  ends_close(&e);
}

TEST(an_endless_wait_for_a_child_that_an_older_kernel_has_forgotten_fails) {
  if (test_is_sanitized()) SKIP("a sanitizer has a thread of its own");
  act_as_an_older_kernel();
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  wait_child(fork_child(die, NULL), PATIENCE);
  wait_in_vain(&e);
  ends_close(&e);
}

TEST(a_declared_workers_death_is_reported_on_an_older_kernel_too) {
  act_as_an_older_kernel();
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK_OK(arrowdev_declare_worker(NULL, 0, 0, ERR));
  wait_child(fork_child(die, NULL), PATIENCE);
  CHECK_FAILS(next(&e, PATIENCE), ARROWDEV_PEER_DIED, "before it used");
  ends_close(&e);
}

TEST(the_death_of_a_pooled_worker_changes_nothing) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK_OK(arrowdev_declare_worker(NULL, 0, 1, ERR));
  wait_child(fork_child(die, NULL), PATIENCE);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&e, A_WHILE));
  ends_close(&e);
}

static void leave(void* unused) {
  (void)unused;
  arrowdev_before_exit(0, NULL);
}

TEST(a_declared_worker_is_missed_only_by_the_arenas_that_it_names) {
  struct ends named = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  struct ends other = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK_OK(arrowdev_declare_worker(&named.arena, 1, 0, ERR));
  CHECK_EQ(wait_child(fork_child(leave, NULL), PATIENCE), 0);
  CHECK_FAILS(next(&named, PATIENCE), ARROWDEV_WRITER_MISSING, "must finish");
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&other, A_WHILE));
  ends_close(&other);
  ends_close(&named);
}

static void* fork_a_child_that_leaves(void* unused) {
  CHECK_EQ(wait_child(fork_child(leave, NULL), PATIENCE), 0);
  return unused;
}

TEST(a_declaration_counts_only_if_it_is_valid_and_its_own_thread_forks_a_child) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  const arrowdev_arena with_a_reader[] = {e.arena, {e.reader.id}};
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_declare_worker(with_a_reader, 2, 0, ERR));
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_declare_worker(NULL, 1, 0, ERR));
  fork_a_child_that_leaves(NULL);
  CHECK_OK(arrowdev_declare_worker(&e.arena, 1, 0, ERR));
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, fork_a_child_that_leaves, NULL), 0);
  CHECK_EQ(pthread_join(thread, NULL), 0);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&e, A_WHILE));
  fork_a_child_that_leaves(NULL);
  CHECK_STATUS(ARROWDEV_WRITER_MISSING, next(&e, PATIENCE));
  struct ends later = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK_OK(arrowdev_declare_worker(&later.arena, 1, 0, ERR));
  refuse_call(SYS_clone, 0, CLONE_VM, 0, EAGAIN);
  CHECK_EQ(fork(), -1);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&later, A_WHILE));
  ends_close(&later);
  ends_close(&e);
}

static void expect_a_death(void* token) {
  struct ends e = ends_attach(token, AS_READER);
  CHECK_STATUS(ARROWDEV_TIMEOUT, next(&e, 2 * A_WHILE));
  CHECK_FAILS(next(&e, -1), ARROWDEV_PEER_DIED, "before it used");
}

TEST(a_creator_that_joins_a_stalled_reader_does_not_stand_in_for_a_worker) {
  if (test_is_sanitized() || test_is_static()) SKIP("it needs a runtime in a child, and no thread but its own");
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), 0);
  CHECK_OK(arrowdev_declare_worker(NULL, 0, 0, ERR));
  wait_child(fork_child(die, NULL), PATIENCE);
  const pid_t reader = fork_child(expect_a_death, e.info.token);
  int status;
  CHECK_EQ(waitpid(reader, &status, 0), reader);
  CHECK_EQ(status, 0);
  ends_close(&e);
}

static bool is_deserted(const struct ends* e, bool threads) {
  int32_t deserted;
  CHECK_OK(arrowdev_arena_note_endless_wait(e->arena, threads, &deserted, ERR));
  return deserted;
}

static void stop(void* unused) {
  (void)unused;
  raise(SIGSTOP);
}

static void* nap_for_ever(void* unused) {
  for (;;) sleep_ns(MILLISECOND);
  return unused;
}

TEST(an_arena_is_deserted_once_the_others_that_had_it_have_gone) {
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  CHECK(!is_deserted(&e, false));
  const pid_t child = fork_child(stop, NULL);
  CHECK(!is_deserted(&e, false));
  kill_and_reap(child);
  if (!test_is_sanitized()) CHECK_EVENTUALLY(is_deserted(&e, true));
  pthread_t thread;
  CHECK_EQ(pthread_create(&thread, NULL, nap_for_ever, NULL), 0);
  CHECK(is_deserted(&e, false) && !is_deserted(&e, true));
  ends_close(&e);
}

static int count_descriptors(void) { return count_entries("/proc/self/fd"); }

static void check_descriptors_and_stop(void* most) {
  CHECK_LE(count_descriptors(), *(int*)most);
  stop(NULL);
}

TEST(children_cost_their_parent_few_descriptors_and_none_once_they_or_the_arena_have_gone) {
  need_a_newer_kernel();
  struct ends e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  ends_close(&e);
  const int with_no_arena = count_descriptors();
  e = ends_create(ARENA_OPTIONS(.lanes = 1), AS_READER);
  int with_no_child = count_descriptors();
  pid_t children[20];
  for (int i = 0; i < COUNT_OF(children); i++) {
    wait_until_stopped(children[i] = fork_child(check_descriptors_and_stop, &with_no_child));
  }
  CHECK_EQ(count_descriptors(), with_no_child + 16);
  for (int i = 0; i + 1 < COUNT_OF(children); i++) kill_and_reap(children[i]);
  CHECK_EVENTUALLY(count_descriptors() == with_no_child + 1);
  ends_close(&e);
  CHECK_EQ(count_descriptors(), with_no_arena);
  kill_and_reap(children[COUNT_OF(children) - 1]);
}
