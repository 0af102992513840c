// Starting the library under limits, in a process and in its forked child.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arena_support.h"

struct limit {
  int resource;
  rlim_t value;
  const char* name;
  // Whether the value is so high that the call may succeed.
  bool may_fit;
};

static void call_under_limit(void* context) {
  const struct limit* limit = context;
  // The limit on threads does not bind root.
  if (limit->resource == RLIMIT_NPROC && geteuid() == 0 && setuid(65534) != 0) return;
  struct rlimit before;
  CHECK_EQ(getrlimit(limit->resource, &before), 0);
  if (limit->value > before.rlim_max) return;
  CHECK_EQ(setrlimit(limit->resource, &(struct rlimit){limit->value, before.rlim_max}), 0);
  int32_t status = arrowdev_release_drain(PATIENCE, ERR);
  CHECK_EQ(setrlimit(limit->resource, &before), 0);
  if (status == ARROWDEV_OK && limit->may_fit) return;
  CHECK_STATUS(ARROWDEV_LIMIT, status);
  CHECK_MESSAGE(limit->name);
  if (!limit->may_fit && limit->resource != RLIMIT_NPROC) CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
}

static void check_in_child(struct limit limit) {
  if (test_is_sanitized()) SKIP("the sanitizer's own runtime does not bear such limits");
  CHECK_EQ(wait_child(fork_child(call_under_limit, &limit), PATIENCE), 0);
}

// From here on, a child needs a copy of the library.
static void start_in_parent(void) {
  if (test_is_static()) SKIP("only the shared library runs in a forked child");
  CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
}

TEST(a_first_call_is_told_which_limit_is_in_its_way_and_can_raise_it) {
  check_in_child((struct limit){RLIMIT_AS, GIB, "RLIMIT_AS", false});
  check_in_child((struct limit){RLIMIT_DATA, 32 * MIB, "RLIMIT_DATA", false});
  check_in_child((struct limit){RLIMIT_NPROC, 4, "RLIMIT_NPROC", false});
  check_in_child((struct limit){RLIMIT_NOFILE, 4, "RLIMIT_NOFILE", false});
}

TEST(a_child_is_told_which_limit_is_in_its_way_and_can_raise_it) {
  start_in_parent();
  check_in_child((struct limit){RLIMIT_AS, 2 * GIB, "RLIMIT_AS", false});
  check_in_child((struct limit){RLIMIT_DATA, 32 * MIB, "RLIMIT_DATA", false});
  check_in_child((struct limit){RLIMIT_NOFILE, 4, "RLIMIT_NOFILE", false});
  check_in_child((struct limit){RLIMIT_FSIZE, MIB, "RLIMIT_FSIZE", false});
  check_in_child((struct limit){RLIMIT_NPROC, 4, "RLIMIT_NPROC", false});
}

TEST(no_limit_on_address_space_aborts_a_child) {
  start_in_parent();
  for (int64_t size = 2 * GIB; size < 4 * GIB; size += 56 * MIB) {
    check_in_child((struct limit){RLIMIT_AS, (rlim_t)size, "RLIMIT_AS", true});
  }
}

// Runs the body in a child that starts the library itself, and then in one that needs a copy.
// It is given the number of the round.
static void check_with_and_without_copy(void (*body)(void*), int rounds) {
  for (int copy = 0; copy < (test_is_static() ? 1 : 2); copy++) {
    if (copy) start_in_parent();
    for (int round = 0; round < rounds; round++) {
      CHECK_EQ(wait_child(fork_child(body, &round), PATIENCE), 0);
    }
  }
}

static void keep_file_limit(void* unused) {
  (void)unused;
  struct rlimit before, after;
  CHECK_EQ(getrlimit(RLIMIT_NOFILE, &before), 0);
  before.rlim_cur = before.rlim_max / 2 < 1024 ? before.rlim_max / 2 : 1024;
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &before), 0);
  CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
  CHECK_EQ(getrlimit(RLIMIT_NOFILE, &after), 0);
  CHECK_EQ(after.rlim_cur, before.rlim_cur);
  CHECK_EQ(after.rlim_max, before.rlim_max);
}

TEST(the_limit_on_open_files_is_unchanged) { check_with_and_without_copy(keep_file_limit, 1); }

static void use_last_descriptors(void* spare) {
  enum { LIMIT = 64 };
  int taken[LIMIT], count = 0;
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){LIMIT, LIMIT}), 0);
  while ((taken[count] = open("/dev/null", O_RDONLY)) >= 0) count++;
  for (int i = 0; i < *(int*)spare; i++) close(taken[--count]);
  arrowdev_arena arena;
  if (arrowdev_arena_create(ARENA_OPTIONS(.capacity = KIB), &arena, ERR) == ARROWDEV_OK) {
    CHECK_OK(arrowdev_arena_close(arena, ERR));
  } else {
    CHECK_MESSAGE(*(int*)spare < 4 ? "RLIMIT_NOFILE" : "too many open files");
  }
  while (count > 0) close(taken[--count]);
  // A first wait or collection must not need a descriptor either.
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  while (open("/dev/null", O_RDONLY) >= 0) continue;
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_reader_next_unit(e.reader, -1, 2 * MILLISECOND, NULL, ERR));
}

TEST(a_shortage_of_descriptors_is_an_error_that_passes) { check_with_and_without_copy(use_last_descriptors, 9); }

static void start_under_16_gib(void* unused) {
  (void)unused;
  CHECK_EQ(setrlimit(RLIMIT_AS, &(struct rlimit){16 * GIB, 16 * GIB}), 0);
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  CHECK_OK(send_tagged(e.writer, 1, KIB, 0));
  expect_tagged(e.reader, 1);
  ends_close(&e);
}

WORKER(start_under_16_gib) { start_under_16_gib(NULL); }

TEST(thirty_two_workers_start_in_16_gib_of_address_space) {
  if (test_is_sanitized()) SKIP("the sanitizer's own runtime does not bear such limits");
  start_in_parent();
  // The first workers lower the limit themselves, and the rest inherit it.
  for (int round = 0; round < 3; round++) {
    pid_t workers[32];
    if (round == 1) start_under_16_gib(NULL);
    for (int i = 0; i < COUNT_OF(workers); i++) {
      workers[i] = round < 2 ? fork_child(start_under_16_gib, NULL) : spawn_worker("start_under_16_gib", NULL);
    }
    for (int i = 0; i < COUNT_OF(workers); i++) CHECK_EQ(wait_child(workers[i], PATIENCE), 0);
  }
}

// Refuses executable memory files, as vm.memfd_noexec=2 does.
static void start_without_executable_files(void* unused) {
  (void)unused;
  enum { EXECUTABLE = 0x10 };
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_memfd_create, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, EXECUTABLE, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(filter), filter}), 0);
  CHECK(syscall(SYS_memfd_create, "refused", EXECUTABLE) < 0 && errno == EACCES);
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  ends_close(&e);
}

TEST(a_child_needs_no_executable_memory_file) {
  if (prctl(PR_GET_SECCOMP) < 0) SKIP("the kernel has no seccomp");
  check_with_and_without_copy(start_without_executable_files, 1);
}
