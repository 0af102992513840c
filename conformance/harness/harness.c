// What a running test calls: checks, its device, paths and child processes.
#include "harness.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

_Thread_local arrowdev_error test_error;

static arrowdev_device_info device;
static const char* fake_driver;

void test_fail(const char* file, int line, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: ", file, line);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  if (test_error.message[0]) fprintf(stderr, "\n  last error: %s", test_error.message);
  fputc('\n', stderr);
  fflush(NULL);
  _exit(1);
}

bool test_is_required(const char* name) {
  const char* list = getenv("ARROWDEV_REQUIRE");
  char items[1024], item[128];
  snprintf(items, sizeof items, ",%s,", list ? list : "");
  snprintf(item, sizeof item, ",%s,", name);
  return strstr(items, item) != NULL;
}

void test_skip(const char* missing, const char* reason) {
  if (missing && test_is_required(missing)) FAIL("ARROWDEV_REQUIRE names %s, but %s", missing, reason);
  printf("skipped: %s\n", reason);
  fflush(NULL);
  _exit(77);
}

static const char* status_name(int32_t status) {
  const char* name = arrowdev_status_name(status);
  return name ? name : "an unknown status";
}

void test_check_status(const char* file, int line, const char* call, int32_t want, int32_t got) {
  if (got != want) {
    test_fail(file, line, "%s\n  gave %s (%d), not %s", call, status_name(got), got, status_name(want));
  }
}

void test_check_text(const char* file, int line, const char* text, const char* want, bool whole) {
  if (text && want && (whole ? strcmp(text, want) == 0 : strstr(text, want) != NULL)) return;
  test_fail(file, line, "\"%s\" %s \"%s\"", text ? text : "(NULL)", whole ? "is not" : "lacks", want ? want : "(NULL)");
}

int64_t now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * SECOND + time.tv_nsec;
}

void sleep_ns(int64_t duration) {
  struct timespec left = {duration / SECOND, duration % SECOND};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

// ---- Paths ----

// The list keeps each path reachable, so that LeakSanitizer does not report it.
static const char* join(const char* folder, size_t folder_length, const char* name) {
  static struct path {
    struct path* next;
    char text[PATH_MAX];
  }* paths;
  struct path* path = malloc(sizeof *path);
  CHECK(path != NULL);
  snprintf(path->text, sizeof path->text, "%.*s/%s", (int)folder_length, folder, name);
  path->next = __atomic_exchange_n(&paths, path, __ATOMIC_SEQ_CST);
  return path->text;
}

const char* test_program(void) {
  static char path[PATH_MAX];
  if (!path[0]) CHECK(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
  return path;
}

static const char* beside_program(const char* name) {
  const char* program = test_program();
  return join(program, (size_t)(strrchr(program, '/') - program), name);
}

const char* test_command(void) {
  const char* bundled = beside_program("arrowdev");
  return access(bundled, X_OK) == 0 ? bundled : COMMAND;
}

const char* test_temp_path(const char* name) {
  const char* folder = getenv("ARROWDEV_TEST_TEMP");
  if (!folder) folder = "/tmp";
  return join(folder, strlen(folder), name);
}

const char* test_shared_path(const char* name) {
  const char* folder = beside_program("shared");
  if (access(folder, R_OK) != 0) folder = REPOSITORY "/../shared";
  const char* path = join(folder, strlen(folder), name);
  if (access(path, R_OK) != 0) SKIP_WITHOUT("shared", "../shared is absent");
  return path;
}

// ---- Devices ----

const char* test_fake_path(const char* label, const char** variable) {
  static const char* const fakes[][3] = {
      {"fake-cuda", "ARROWDEV_CUDA_DRIVER", "fakegpu/libcuda.so.1"},
      {"fake-rocm", "ARROWDEV_ROCM_DRIVER", "fakegpu/libamdhip64.so.7"},
      {"fake-rocm6", "ARROWDEV_ROCM_DRIVER", "fakegpu/libamdhip64.so.6"},
      {"fake-metal", "ARROWDEV_METAL_DRIVER", "fakemetal/libfakemetal.so"},
  };
  for (int i = 0; i < COUNT_OF(fakes); i++) {
    if (strcmp(label, fakes[i][0]) != 0) continue;
    *variable = fakes[i][1];
    return beside_program(fakes[i][2]);
  }
  return NULL;
}

void test_enter_device(const char* label) {
  const char* variable;
  fake_driver = test_fake_path(label, &variable);

  char backend[32];
  const char* name = fake_driver ? label + strlen("fake-") : label;
  snprintf(backend, sizeof backend, "%.*s", (int)strcspn(name, ":6"), name);

  ARROWDEV_INIT(&device);
  if (arrowdev_device_find(fake_driver ? backend : label, &device, ERR) != ARROWDEV_OK) {
    SKIP_WITHOUT(fake_driver ? label : backend, test_error.message);
  }
}

const arrowdev_device_info* test_device(void) {
  if (device.struct_size == 0) FAIL("only a DEVICE_TEST or TEST_ON has a device");
  return &device;
}

arrowdev_transfer_options test_device_options(void) {
  arrowdev_transfer_options options;
  ARROWDEV_INIT(&options);
  options.flags = ARROWDEV_HAS_DEVICE_ID;
  options.device_type = test_device()->device_type;
  options.device_id = test_device()->device_id;
  return options;
}

const char* test_fake_driver(void) { return fake_driver; }

bool test_is_static(void) { return dlopen("libarrowdev.so.1", RTLD_LAZY | RTLD_NOLOAD) == NULL; }

bool test_is_sanitized(void) { return dlsym(RTLD_DEFAULT, "__asan_init") != NULL; }

int64_t test_counter(int32_t counter) {
  int64_t value;
  arrowdev_error error;  // Not ERR: reading a counter must not wipe the message under test.
  if (arrowdev_counter_read(counter, 0, 0, &value, &error) != ARROWDEV_OK) FAIL("%s", error.message);
  return value;
}

void check_nothing_is_live(void) {
  static const int32_t live[] = {ARROWDEV_COUNTER_LIVE_HANDLES, ARROWDEV_COUNTER_LIVE_ARRAYS,
                                 ARROWDEV_COUNTER_LIVE_BYTES, ARROWDEV_COUNTER_LIVE_EVENTS};
  int64_t deadline = now_ns() + PATIENCE;
  for (int i = 0; i < COUNT_OF(live); i++) {
    for (;;) {
      CHECK_OK(arrowdev_release_drain(PATIENCE, ERR));
      int64_t value = test_counter(live[i]);
      if (value == 0) break;
      if (now_ns() > deadline) FAIL("%s is still %lld", arrowdev_counter_name(live[i]), (long long)value);
      sleep_ns(MILLISECOND);
    }
  }

  void* driver = fake_driver ? dlopen(fake_driver, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  int64_t (*take_misuses)(void) = driver ? dlsym(driver, "fakegpu_take_misuses") : NULL;
  if (take_misuses) CHECK_EQ(take_misuses(), 0);
}

// ---- Child processes ----

static pid_t spawn(const char* const* argv, const posix_spawn_file_actions_t* actions) {
  pid_t child;
  fflush(NULL);
  int code = posix_spawnp(&child, argv[0], actions, NULL, (char* const*)argv, environ);
  if (code != 0) FAIL("cannot run %s: %s", argv[0], strerror(code));
  return child;
}

pid_t spawn_worker(const char* name, ...) {
  const char* argv[32] = {test_program(), "--worker", name};
  va_list arguments;
  va_start(arguments, name);
  for (int i = 3; (argv[i] = va_arg(arguments, const char*)) != NULL; i++) CHECK(i < 30);
  va_end(arguments);
  return spawn(argv, NULL);
}

static bool other_threads_sleep(void) {
  glob_t threads;
  CHECK_EQ(glob("/proc/self/task/*/stat", 0, NULL, &threads), 0);
  int awake = 0;
  for (size_t i = 0; i < threads.gl_pathc; i++) {
    FILE* file = fopen(threads.gl_pathv[i], "re");
    char state;
    awake += !file || fscanf(file, "%*d (%*[^)]) %c", &state) != 1 || state != 'S';
    if (file) fclose(file);
  }
  globfree(&threads);
  return awake == 1;
}

pid_t fork_child(void (*body)(void* context), void* context) {
  // A thread that is starting, as Go's are when a program begins, allocates. The sanitizer's allocator
  // would leave a child with that thread's lock held. The second look finds threads born in the first.
  if (test_is_sanitized()) CHECK_EVENTUALLY(other_threads_sleep() && other_threads_sleep());
  fflush(NULL);
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body(context);
    fflush(NULL);
    _exit(0);
  }
  return child;
}

int wait_child(pid_t child, int64_t timeout_ns) {
  int64_t deadline = now_ns() + timeout_ns;
  for (;;) {
    int status;
    pid_t ended = waitpid(child, &status, WNOHANG);
    if (ended == child) return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    if (ended < 0 && errno != EINTR) FAIL("waitpid: %s", strerror(errno));
    if (now_ns() > deadline) {
      kill(child, SIGKILL);
      FAIL("child %d is still running after %lld ms", child, (long long)(timeout_ns / MILLISECOND));
    }
    sleep_ns(MILLISECOND);
  }
}

int run_command(const char* const* argv, int64_t timeout_ns, char* output, size_t output_size) {
  int capture = memfd_create("output", MFD_CLOEXEC);
  CHECK(capture >= 0);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, capture, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, capture, STDERR_FILENO);
  pid_t child = spawn(argv, &actions);
  posix_spawn_file_actions_destroy(&actions);

  int code = wait_child(child, timeout_ns);
  ssize_t size = pread(capture, output, output_size - 1, 0);
  CHECK(size >= 0);
  output[size] = '\0';
  close(capture);
  return code;
}
