#include "arena_support.h"

#include <dirent.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "samples.h"

static void open_ends(struct ends* ends, int roles) {
  ends->info.struct_size = sizeof ends->info;
  CHECK_OK(arrowdev_arena_describe(ends->arena, &ends->info, ERR));
  if (roles & AS_WRITER) CHECK_OK(arrowdev_writer_open(ends->arena, -1, &ends->writer, NULL, ERR));
  if (roles & AS_READER) CHECK_OK(arrowdev_reader_open(ends->arena, NULL, &ends->reader, ERR));
}

struct ends ends_create(const arrowdev_arena_options* options, int roles) {
  struct ends ends = {0};
  CHECK_OK(arrowdev_arena_create(options, &ends.arena, ERR));
  open_ends(&ends, roles);
  return ends;
}

struct ends ends_attach(const char* token_or_name, int roles) {
  struct ends ends = {0};
  CHECK_OK(arrowdev_arena_attach(token_or_name, PATIENCE, &ends.arena, ERR));
  open_ends(&ends, roles);
  return ends;
}

void ends_close(struct ends* ends) {
  if (ends->writer.id) CHECK_OK(arrowdev_writer_close(ends->writer, ERR));
  if (ends->reader.id) CHECK_OK(arrowdev_reader_close(ends->reader, ERR));
  CHECK_OK(arrowdev_arena_close(ends->arena, ERR));
}

arrowdev_lane_info lane_info(const struct ends* ends, int32_t lane) {
  arrowdev_lane_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_arena_describe_lane(ends->arena, lane, &info, ERR));
  return info;
}

uint64_t next_random(uint64_t* state) {
  *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return *state >> 33;
}

// Every word depends on the tag, the size and its own place, so that a torn, shortened or
// overwritten unit cannot pass.
static uint64_t word_of(uint64_t tag, int64_t size, int64_t index) {
  return ((tag + 1) * UINT64_C(0x9e3779b97f4a7c15) ^ (uint64_t)size << 20) + (uint64_t)index;
}

int32_t send_tagged(arrowdev_writer writer, uint64_t tag, int64_t size, int64_t timeout_ns) {
  CHECK_EQ(size % 8, 0);
  int32_t status = arrowdev_writer_begin_unit(writer, size, timeout_ns, ERR);
  if (status != ARROWDEV_OK) return status;
  void* data;
  CHECK_OK(arrowdev_writer_reserve(writer, size, 0, &data, NULL, ERR));
  for (int64_t i = 0; i < size / 8; i++) ((uint64_t*)data)[i] = word_of(tag, size, i);
  return arrowdev_writer_commit_unit(writer, tag, NULL, ERR);
}

static void check_intact(const struct received* unit) {
  const uint64_t* words = unit->part.data;
  uint64_t wrong = 0;
  for (int64_t i = 0; i < unit->part.size / 8; i++) {
    wrong |= words[i] ^ word_of(unit->info.tag, unit->part.size, i);
  }
  if (wrong) FAIL("unit %lld of lane %d is corrupt", (long long)unit->info.tag, unit->info.lane);
}

int32_t receive_tagged(arrowdev_reader reader, int64_t timeout_ns, struct received* unit) {
  *unit = (struct received){.info.struct_size = sizeof unit->info};
  int32_t status = arrowdev_reader_receive(reader, -1, NULL, timeout_ns, &unit->info, &unit->part, 1, ERR);
  if (status == ARROWDEV_OK) {
    CHECK_EQ(unit->info.n_parts, 1);
    check_intact(unit);
  }
  return status;
}

void release_tagged(struct received* unit) {
  check_intact(unit);
  CHECK_OK(arrowdev_view_close(unit->info.view, ERR));
  unit->info.view.id = 0;
}

void expect_tagged(arrowdev_reader reader, uint64_t tag) {
  struct received unit;
  CHECK_OK(receive_tagged(reader, PATIENCE, &unit));
  CHECK_EQ(unit.info.tag, tag);
  release_tagged(&unit);
}

enum { EXPORTED_ROWS = 100 };

void export_from_arena(const struct ends* ends, struct ArrowArray* array) {
  struct ArrowSchema schema;
  sample_schema(FIELD("i", "n", ), &schema);
  arrowdev_layout layout;
  CHECK_OK(arrowdev_layout_create(&schema, &layout, ERR));
  if (schema.release) schema.release(&schema);
  struct ArrowArray source;
  sample_node(&source, EXPORTED_ROWS, 0, 2, 0);
  int32_t* values = sample_buffer(&source, 1, NULL, EXPORTED_ROWS * sizeof *values);
  for (int i = 0; i < EXPORTED_ROWS; i++) values[i] = i;

  arrowdev_array sent, arrived;
  CHECK_OK(arrowdev_array_import_cpu(layout, &source, NULL, &sent, ERR));
  CHECK_OK(arrowdev_writer_send_array(ends->writer, sent, PATIENCE, ERR));
  CHECK_OK(arrowdev_array_close(sent, ERR));
  CHECK_OK(arrowdev_reader_receive_array(ends->reader, -1, NULL, PATIENCE, &arrived, NULL, ERR));
  CHECK_OK(arrowdev_array_export_cpu(arrived, NULL, PATIENCE, NULL, array, NULL, ERR));
  CHECK_OK(arrowdev_array_close(arrived, ERR));
  CHECK_OK(arrowdev_layout_close(layout, ERR));
}

void check_exported(const struct ArrowArray* array) {
  CHECK_EQ(array->length, EXPORTED_ROWS);
  for (int i = 0; i < EXPORTED_ROWS; i++) {
    CHECK_EQ(((const int32_t*)array->buffers[1])[array->offset + i], i);
  }
}

void kill_and_reap(pid_t child) {
  CHECK_EQ(kill(child, SIGKILL), 0);
  CHECK_EQ(wait_child(child, PATIENCE), 128 + SIGKILL);
}

void wait_until_stopped(pid_t child) {
  int status = 0;
  CHECK_EVENTUALLY(waitpid(child, &status, WUNTRACED | WNOHANG) == child);
  CHECK(WIFSTOPPED(status));
}

void refuse_call(int call, int argument, uint32_t mask, uint32_t value, int code) {
  struct sock_filter filter[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * argument),
      BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | code),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog program = {COUNT_OF(filter), filter};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) != 0) {
    SKIP("there are no seccomp filters");
  }
}

int count_entries(const char* folder) {
  DIR* listing = opendir(folder);
  CHECK(listing != NULL);
  int count = 0;
  for (struct dirent* entry; (entry = readdir(listing)) != NULL;) count += entry->d_name[0] != '.';
  closedir(listing);
  return count;
}

int count_lines(const char* path, const char* text) {
  FILE* file = fopen(path, "re");
  CHECK(file != NULL);
  int count = 0;
  for (char line[4096]; fgets(line, sizeof line, file);) count += strstr(line, text) != NULL;
  fclose(file);
  return count;
}
