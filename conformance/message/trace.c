// A job's trace and report, as a C program gets them. The Python tests look closer at what is in a
// trace.
#include <signal.h>
#include <unistd.h>

#include "support.h"

static int count_in(const char* path, const char* words) {
  static char contents[1 << 20];
  FILE* file = fopen(path, "r");
  CHECK(file != NULL);
  contents[fread(contents, 1, sizeof contents - 1, file)] = 0;
  fclose(file);
  int count = 0;
  for (const char* at = contents; (at = strstr(at, words)) != NULL; at++) count++;
  return count;
}

static void pass_messages(struct channel channel, int count) {
  for (int n = 0; n < count; n++) {
    send_message(channel, MESSAGE(0, {.data = "abc", .size = 3}));
    arrowdev_message message = receive_message(channel);
    CHECK_OK(arrowdev_trace_mark("first kernel", ERR));
    message_close(message);
  }
}

TEST(a_trace_has_what_happened_between_its_start_and_its_stop) {
  const char* path = test_temp_path("run.json");
  struct channel channel = channel_open(1 << 20);
  pass_messages(channel, 2);
  CHECK_FAILS(arrowdev_trace_start("/no/such/folder/run.json", ERR), ARROWDEV_IO, "/no/such");
  CHECK_OK(arrowdev_trace_start(path, ERR));
  CHECK_STATUS(ARROWDEV_BUSY, arrowdev_trace_start(path, ERR));
  pass_messages(channel, 3);
  CHECK_OK(arrowdev_trace_stop(ERR));
  CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_trace_stop(ERR));
  pass_messages(channel, 1);
  CHECK_EQ(count_in(path, "\"send\""), 3);
  CHECK_EQ(count_in(path, "\"first kernel\""), 3);
  CHECK_NE(access(test_temp_path("run.json.parts"), F_OK), 0);

  arrowdev_report report = {.struct_size = sizeof report};
  CHECK_OK(arrowdev_arena_report(channel.arena, &report, ERR));
  CHECK_CONTAINS(report.text, "1.0 to send, 0.0 to receive");
  channel_close(channel);
}

WORKER(passes_four) {
  pass_messages(channel_open(1 << 20), 4);
  if (strcmp(argv[0], "killed") == 0) raise(SIGKILL);
}

TEST(the_environment_traces_a_program_whether_it_exits_or_is_killed) {
  const char* path = test_temp_path("run.json");
  setenv("ARROWDEV_TRACE", path, 1);
  CHECK_EQ(wait_child(spawn_worker("passes_four", "killed", NULL), PATIENCE), 128 + SIGKILL);
  char output[1000];
  CHECK_EQ(run_command((const char*[]){test_command(), "trace", path, NULL}, PATIENCE, output, sizeof output), 0);
  CHECK_EQ(count_in(path, "\"receive\""), 4);
  CHECK_EQ(unlink(path), 0);
  // The events of the earlier run are not in this one's.
  CHECK_EQ(wait_child(spawn_worker("passes_four", "exits", NULL), PATIENCE), 0);
  CHECK_EQ(count_in(path, "\"receive\""), 4);
}
