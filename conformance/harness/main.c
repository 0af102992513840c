// Lists the cases, and supervises each in a process of its own.
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "harness.h"

// The build for an emulated machine sets a longer one.
#ifndef DEADLINE
#define DEADLINE (5 * PATIENCE)
#endif
#define NAME_SIZE 256
enum { PASSED = 0, FAILED = 1, SKIPPED = 77 };

static struct test_entry* entries;

void test_register(struct test_entry* entry) {
  static struct test_entry** last = &entries;
  *last = entry;
  last = &entry->next;
}

// Go handles its own faults. Up to GCC 13, the interceptor of dynamic TLS guesses a block's bounds
// from its address, now and then wrongly, and the leak check then crashes.
const char* __asan_default_options(void) { return "handle_segv=0:use_sigaltstack=0:intercept_tls_get_addr=0"; }
// Drivers keep what they allocate until the process ends.
const char* __lsan_default_options(void) { return "print_suppressions=0"; }
const char* __lsan_default_suppressions(void) {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang\nleak:libhwloc\nleak:libOpenCL\n"
         "leak:libvulkan\nleak:libVkLayer\nleak:libcuda.so\nleak:libamdhip64\nleak:libnvidia\n";
}

// The case `wraps` in arena/contract.c is arena_contract.wraps, followed by @device if it has one.
static void name_case(char* name, const struct test_entry* entry, const char* device) {
  const char* file = strrchr(entry->file, '/') + 1;
  const char* folder = file - 1;
  while (folder > entry->file && folder[-1] != '/') folder--;
  snprintf(name, NAME_SIZE, "%.*s_%.*s.%s%s%s", (int)(file - 1 - folder), folder, (int)strcspn(file, "."), file,
           entry->name, device ? "@" : "", device ? device : "");
}

// ---- Listing ----

typedef void visitor(const char* name);

static void visit_case(visitor* visit, const struct test_entry* entry, const char* device) {
  char name[NAME_SIZE];
  name_case(name, entry, device);
  visit(name);
}

static void visit_kind(visitor* visit, const struct test_entry* entry, const char* kind) {
  bool present = false;
  arrowdev_device_info info;
  ARROWDEV_INIT(&info);
  for (int32_t i = 0; arrowdev_device_describe(i, &info, ERR) == ARROWDEV_OK; i++) {
    if (strncmp(info.name, kind, strlen(kind)) != 0) continue;
    visit_case(visit, entry, info.name);
    present = true;
  }

  const char* variable;
  const char* fake = test_fake_path(kind, &variable);
  bool wanted = fake ? access(fake, R_OK) == 0 : !strchr(entry->kinds, '?');
  if (!present && (wanted || test_is_required(kind))) visit_case(visit, entry, kind);
}

static void visit_cases(visitor* visit) {
  for (const struct test_entry* entry = entries; entry; entry = entry->next) {
    if (!entry->test) continue;
    if (!entry->kinds) {
      visit_case(visit, entry, NULL);
      continue;
    }
    char kinds[NAME_SIZE], *rest;
    snprintf(kinds, sizeof kinds, "%s", entry->kinds);
    for (char* kind = strtok_r(kinds, " ?", &rest); kind; kind = strtok_r(NULL, " ?", &rest)) {
      visit_kind(visit, entry, kind);
    }
  }
}

static void print_case(const char* name) { puts(name); }

// ---- Running ----

static int run_case(const char* name) {
  const char* at = strchr(name, '@');
  for (const struct test_entry* entry = entries; entry; entry = entry->next) {
    char candidate[NAME_SIZE];
    name_case(candidate, entry, at ? at + 1 : NULL);
    if (!entry->test || strcmp(candidate, name) != 0) continue;
    if (at) test_enter_device(at + 1);
    entry->test();
    check_nothing_is_live();
    return PASSED;
  }
  FAIL("there is no case called %s", name);
}

static int run_worker(char** argv) {
  for (const struct test_entry* entry = entries; entry; entry = entry->next) {
    if (!entry->worker || strcmp(entry->name, argv[0]) != 0) continue;
    entry->worker(argv + 1);
    return 0;
  }
  FAIL("there is no worker called %s", argv[0]);
}

static int remove_entry(const char* path, const struct stat* info, int type, struct FTW* walk) {
  (void)info, (void)type, (void)walk;
  return remove(path);
}

static pid_t start_case(const char* name) {
  const char *at = strchr(name, '@'), *variable = NULL;
  const char* fake = at ? test_fake_path(at + 1, &variable) : NULL;
  const char* program = test_program();
  fflush(NULL);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child > 0) return child;

  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (fake) setenv(variable, fake, 1);
  execl(program, program, "--run", name, (char*)NULL);
  FAIL("cannot run %s: %s", program, strerror(errno));
}

static int supervise(const char* name) {
  char folder[] = "/tmp/arrowdev-test-XXXXXX";
  CHECK(mkdtemp(folder) != NULL);
  setenv("ARROWDEV_TEST_TEMP", folder, 1);

  // The child is reaped last, so that its id still names its group when that is killed.
  pid_t child = start_case(name);
  siginfo_t end = {0};
  for (int64_t deadline = now_ns() + DEADLINE; end.si_pid == 0 && now_ns() < deadline;) {
    sleep_ns(2 * MILLISECOND);
    waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT);
  }
  kill(-child, SIGKILL);
  waitpid(child, NULL, 0);
  nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

  if (end.si_pid == 0) {
    fprintf(stderr, "%s passed its deadline\n", name);
  } else if (end.si_code != CLD_EXITED) {
    fprintf(stderr, "%s died: %s\n", name, strsignal(end.si_status));
  } else if (end.si_status == PASSED || end.si_status == SKIPPED) {
    return end.si_status;
  }
  return FAILED;
}

static char** filters;
static int passed, failed, skipped;

static void run_if_chosen(const char* name) {
  bool chosen = filters[0] == NULL;
  for (char** filter = filters; *filter; filter++) chosen = chosen || strstr(name, *filter);
  if (!chosen) return;

  int64_t start = now_ns();
  int result = supervise(name);
  passed += result == PASSED;
  failed += result == FAILED;
  skipped += result == SKIPPED;
  printf("%s %s (%.2f s)\n",
         result == PASSED   ? "ok  "
         : result == FAILED ? "FAIL"
                            : "skip",
         name, (double)(now_ns() - start) / SECOND);
}

int main(int argc, char** argv) {
  if (argc >= 3 && strcmp(argv[1], "--worker") == 0) return run_worker(argv + 2);
  if (argc == 3 && strcmp(argv[1], "--run") == 0) return run_case(argv[2]);
  if (argc == 3 && strcmp(argv[1], "--case") == 0) return supervise(argv[2]);
  if (argc == 2 && strcmp(argv[1], "--list") == 0) {
    visit_cases(print_case);
    return 0;
  }
  filters = argv + 1;
  visit_cases(run_if_chosen);
  printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
  return failed > 0 || passed + skipped == 0;
}
