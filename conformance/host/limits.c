// A forked child whose limits leave no room for a runtime of its own.
#include <sys/resource.h>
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
  if (test_is_static()) SKIP("only the shared library runs in a forked child");
  if (test_is_sanitized()) SKIP("the sanitizer's own runtime does not bear such limits");
  CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
  CHECK_EQ(wait_child(fork_child(call_under_limit, &limit), PATIENCE), 0);
}

TEST(a_child_is_told_which_limit_is_in_its_way_and_can_raise_it) {
  check_in_child((struct limit){RLIMIT_AS, 2 * GIB, "RLIMIT_AS", false});
  check_in_child((struct limit){RLIMIT_DATA, 32 * MIB, "RLIMIT_DATA", false});
  check_in_child((struct limit){RLIMIT_FSIZE, MIB, "RLIMIT_FSIZE", false});
  check_in_child((struct limit){RLIMIT_NPROC, 4, "RLIMIT_NPROC", false});
}

TEST(no_limit_on_address_space_aborts_a_child) {
  for (int64_t size = 2 * GIB; size < 4 * GIB; size += 56 * MIB) {
    check_in_child((struct limit){RLIMIT_AS, (rlim_t)size, "RLIMIT_AS", true});
  }
}
