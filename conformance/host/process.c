// The library among its host's signals, threads and dynamic loading.
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "arena_support.h"
#include "samples.h"

// This program has the library loaded from its start, so a load is that of a copy.
static const char* copy_of_library(void) {
  if (test_is_static()) SKIP("there is no shared library to load");
  Dl_info loaded;
  CHECK(dladdr(dlsym(RTLD_DEFAULT, "arrowdev_arena_create"), &loaded));
  const char* copy = test_temp_path("copy.so");
  const char* const command[] = {"cp", loaded.dli_fname, copy, NULL};
  char output[1024];
  CHECK_EQ(run_command(command, PATIENCE, output, sizeof output), 0);
  return copy;
}

#define IN(library, function) ((__typeof__(&function))dlsym(library, #function))

static void* load_and_export(const char* path, struct ArrowArray* array) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library) FAIL("%s", dlerror());
  struct ArrowSchema schema;
  struct ArrowArray source;
  arrowdev_layout layout;
  arrowdev_array imported;
  sample_schema(plain_batch, &schema);
  sample_array(plain_batch, 10, 1, &source);
  CHECK_OK(IN(library, arrowdev_layout_create)(&schema, &layout, ERR));
  if (schema.release) schema.release(&schema);
  CHECK_OK(IN(library, arrowdev_array_import_cpu)(layout, &source, NULL, &imported, ERR));
  CHECK_OK(IN(library, arrowdev_array_export_cpu)(imported, NULL, 0, NULL, array, NULL, ERR));
  CHECK_OK(IN(library, arrowdev_array_close)(imported, ERR));
  CHECK_OK(IN(library, arrowdev_layout_close)(layout, ERR));
  return library;
}

TEST(an_export_is_released_after_dlclose) {
  const char* path = copy_of_library();
  int threads = 0;
  for (int round = 0; round < 50; round++) {
    struct ArrowArray array;
    CHECK_EQ(dlclose(load_and_export(path, &array)), 0);
    CHECK_GT(samples_alive(), 0);
    array.release(&array);
    CHECK_EQ(samples_alive(), 0);
    if (round == 10) threads = count_entries("/proc/self/task");
  }
  // A runtime may start a few more threads when it likes; 40 more runtimes would start 160.
  CHECK_LT(count_entries("/proc/self/task"), threads + 40);
}

TEST(another_instances_handle_is_an_error) {
  void* other = dlopen(copy_of_library(), RTLD_NOW | RTLD_LOCAL);
  CHECK(other != NULL);
  struct ends ours = ends_create(ARENA_OPTIONS(.capacity = KIB), 0);
  arrowdev_arena theirs;
  CHECK_OK(IN(other, arrowdev_arena_create)(ARENA_OPTIONS(.capacity = KIB), &theirs, ERR));
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, arrowdev_arena_close(theirs, ERR));
  CHECK_MESSAGE("another instance");
  CHECK_STATUS(ARROWDEV_STALE_HANDLE, IN(other, arrowdev_arena_close)(ours.arena, ERR));
  CHECK_OK(IN(other, arrowdev_arena_close)(theirs, ERR));
  ends_close(&ours);
}

WORKER(exit_after_dlclose) {
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  CHECK(library != NULL);
  arrowdev_arena arena;
  arrowdev_writer writer;
  CHECK_OK(IN(library, arrowdev_arena_attach)(argv[0], 0, &arena, ERR));
  CHECK_OK(IN(library, arrowdev_writer_open)(arena, 0, &writer, NULL, ERR));
  CHECK_EQ(dlclose(library), 0);
}

TEST(an_exit_after_dlclose_finishes_a_writer) {
  const char* path = copy_of_library();
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_READER);
  CHECK_EQ(wait_child(spawn_worker("exit_after_dlclose", e.info.token, path, NULL), PATIENCE), 0);
  CHECK_STATUS(ARROWDEV_END, arrowdev_reader_next_unit(e.reader, -1, PATIENCE, NULL, ERR));
  ends_close(&e);
}

static atomic_int signals_seen;
static sigjmp_buf after_fault;

static void on_signal(int number) {
  signals_seen++;
  if (number == SIGSEGV) siglongjmp(after_fault, 1);
}

static void handle(int number) {
  struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
  CHECK_EQ(sigaction(number, &action, NULL), 0);
}

static void expect_signals(void) {
  signals_seen = 0;
  raise(SIGINT);
  CHECK_EQ(signals_seen, 1);
  volatile char* forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  CHECK(forbidden != MAP_FAILED);
  if (sigsetjmp(after_fault, 1) == 0) *forbidden = 1;
  CHECK_EQ(signals_seen, 2);
}

TEST(handlers_set_before_the_load_get_their_signals) {
  const char* path = copy_of_library();
  handle(SIGINT);
  handle(SIGSEGV);
  struct ArrowArray array;
  load_and_export(path, &array);
  expect_signals();
  array.release(&array);
}

TEST(handlers_set_after_the_load_get_their_signals) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  handle(SIGINT);
  handle(SIGSEGV);
  CHECK_OK(send_tagged(e.writer, 1, 64, 0));
  expect_signals();
  expect_tagged(e.reader, 1);
  ends_close(&e);
}

static void* send_and_exit(void* context) {
  arrowdev_part part = {.data = "from a thread", .size = 13};
  CHECK_OK(arrowdev_writer_send(((struct ends*)context)->writer, &part, 1, 0, PATIENCE, ERR));
  return NULL;
}

TEST(two_hundred_short_lived_threads_share_a_writer) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  int threads_before = count_entries("/proc/self/task");
  pthread_t threads[200];
  for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(pthread_create(&threads[i], NULL, send_and_exit, &e), 0);
  for (int i = 0; i < COUNT_OF(threads); i++) {
    arrowdev_unit_info unit = {.struct_size = sizeof unit};
    arrowdev_part part;
    CHECK_OK(arrowdev_reader_receive(e.reader, -1, NULL, PATIENCE, &unit, &part, 1, ERR));
    CHECK(part.size == 13 && memcmp(part.data, "from a thread", 13) == 0);
    CHECK_OK(arrowdev_view_close(unit.view, ERR));
  }
  for (int i = 0; i < COUNT_OF(threads); i++) CHECK_EQ(pthread_join(threads[i], NULL), 0);
  CHECK_EVENTUALLY(count_entries("/proc/self/task") < threads_before + 100);
  ends_close(&e);
}

static atomic_bool stopping;

static void* pester(void* thread) {
  for (; !stopping; sleep_ns(5 * MILLISECOND)) pthread_kill(*(pthread_t*)thread, SIGUSR1);
  return NULL;
}

// A wait that each signal started afresh would never end.
TEST(signals_neither_shorten_nor_lengthen_a_wait) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = KIB), AS_WRITER | AS_READER);
  handle(SIGUSR1);
  pthread_t self = pthread_self(), thread;
  CHECK_EQ(pthread_create(&thread, NULL, pester, &self), 0);
  for (int side = 0; side < 2; side++) {
    signals_seen = 0;
    CHECK_EVENTUALLY(signals_seen > 0);
    int64_t start = now_ns(), timeout = 200 * MILLISECOND;
    CHECK_STATUS(ARROWDEV_TIMEOUT, side == 0 ? arrowdev_reader_next_unit(e.reader, -1, timeout, NULL, ERR)
                                             : send_tagged(e.writer, 2, KIB, timeout));
    CHECK_GE(now_ns() - start, timeout);
    if (side == 0) CHECK_OK(send_tagged(e.writer, 1, KIB, 0));
  }
  stopping = true;
  CHECK_EQ(pthread_join(thread, NULL), 0);
  expect_tagged(e.reader, 1);
  ends_close(&e);
}

WORKER(send_arrays) {
  struct ends e = ends_create(ARENA_OPTIONS(.capacity = 16 * KIB), AS_WRITER | AS_READER);
  for (int i = 0; i < 2000; i++) {
    struct ArrowArray array;
    export_from_arena(&e, &array);
    CHECK_EQ(samples_alive(), 0);
    check_exported(&array);
    array.release(&array);
  }
  ends_close(&e);
  check_nothing_is_live();
}

TEST(no_release_depends_on_the_collector) {
  static const char* const settings[] = {"off", "1"};
  for (int i = 0; i < COUNT_OF(settings); i++) {
    CHECK_EQ(setenv("GOGC", settings[i], 1), 0);
    CHECK_EQ(wait_child(spawn_worker("send_arrays", NULL), PATIENCE), 0);
  }
}
