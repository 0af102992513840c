// Shared data: messages that are written once and read by any process.
#include <signal.h>
#include <unistd.h>

#include "support.h"

enum { LARGE = 1 << 20 };

static arrowdev_share share_open(const char* token_or_name) {
  arrowdev_share share;
  CHECK_OK(arrowdev_share_open(token_or_name, &share, ERR));
  return share;
}

static void share_close(arrowdev_share share) { CHECK_OK(arrowdev_share_close(share, ERR)); }

static bool must_build(arrowdev_share share) {
  int32_t answer;
  CHECK_OK(arrowdev_share_wait(share, PATIENCE, &answer, ERR));
  return answer;
}

static void append(arrowdev_share share, const arrowdev_message* message) {
  CHECK_OK(arrowdev_share_append(share, message, PATIENCE, ERR));
}

static arrowdev_share_info share_info(arrowdev_share share) {
  arrowdev_share_info info = {.struct_size = sizeof info};
  CHECK_OK(arrowdev_share_describe(share, &info, ERR));
  return info;
}

static arrowdev_message get(arrowdev_share share, int64_t index) {
  arrowdev_message message = {.struct_size = sizeof message};
  CHECK_OK(arrowdev_share_get(share, index, &message, ERR));
  return message;
}

// Its items are a word, some named parts, and LARGE bytes of 7.
static void build(arrowdev_share share) {
  arrowdev_array batch = toy_array(3);
  char* sevens = memset(malloc(LARGE), 7, LARGE);
  append(share, MESSAGE(0, {.data = "word", .size = 5, .hint = 9}));
  append(share,
         MESSAGE(0, {.name = "id", .type = ARROWDEV_PART_INTEGER, .integer = 42}, {.name = "rows", .array = batch}));
  append(share, MESSAGE(0, {.data = sevens, .size = LARGE}));
  CHECK_OK(arrowdev_share_finish(share, 5, ERR));
  CHECK_OK(arrowdev_array_close(batch, ERR));
  free(sevens);
}

static void check_items(arrowdev_share share) {
  arrowdev_share_info info = share_info(share);
  CHECK_EQ(info.n_items, 3);
  CHECK_EQ(info.tag, 5);
  CHECK_EQ(info.items[0].hint, 9);
  CHECK_LT(info.items[1].hint, 0);
  CHECK_STREQ((const char*)info.data + info.items[0].offset, "word");
  arrowdev_message message = get(share, 1);
  arrowdev_array batch;
  CHECK_STREQ(message.parts[0].name, "id");
  CHECK_EQ(message.parts[0].integer, 42);
  CHECK_OK(arrowdev_view_array(message.view, 1, &batch, ERR));
  message_close(message);
  share_close(share);
  toy_take(batch, 3);
}

WORKER(read_shared) { check_items(share_open(argv[0])); }

TEST(another_process_reads_by_token_until_the_last_close) {
  arrowdev_share share = share_open(NULL);
  arrowdev_message message = {.struct_size = sizeof message};
  CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_share_get(share, 0, &message, ERR));
  build(share);
  CHECK_STATUS(ARROWDEV_WRONG_STATE, arrowdev_share_append(share, MESSAGE(0, {.size = 0}), PATIENCE, ERR));
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_share_get(share, 3, &message, ERR));
  arrowdev_share_info info = share_info(share);
  CHECK_EQ(wait_child(spawn_worker("read_shared", info.token, NULL), PATIENCE), 0);
  check_items(share);
  CHECK_STATUS(ARROWDEV_NOT_FOUND, arrowdev_share_open(info.token, &share, ERR));
}

TEST(a_write_shows_in_no_other_read_and_is_not_passed_by_reference) {
  arrowdev_share share = share_open(NULL), found;
  build(share);
  arrowdev_message written = get(share, 2);
  char* bytes = (char*)written.parts[0].data;
  int64_t offset;
  CHECK_OK(arrowdev_share_locate(bytes + 100, LARGE - 100, &found, &offset, ERR));
  bytes[LARGE - 1] = 1;

  char* mapped;
  arrowdev_view view;
  CHECK_OK(arrowdev_share_map(found, offset, LARGE - 100, (void**)&mapped, &view, ERR));
  CHECK_EQ(mapped[LARGE - 101], 7);
  mapped[0] = 1;
  CHECK_OK(arrowdev_view_close(view, ERR));
  CHECK_OK(arrowdev_share_map(found, offset, LARGE - 100, (void**)&mapped, &view, ERR));
  CHECK_EQ(mapped[0], 7);
  CHECK_OK(arrowdev_view_close(view, ERR));
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_share_map(found, offset, 2 * LARGE, (void**)&mapped, &view, ERR));
  share_close(found);
  CHECK_STATUS(ARROWDEV_NOT_FOUND, arrowdev_share_locate(bytes, LARGE, &found, &offset, ERR));
  CHECK_STATUS(ARROWDEV_NOT_FOUND, arrowdev_share_locate(&view, 1, &found, &offset, ERR));
  message_close(written);

  // The mapping that is kept for reuse expires, and the data goes with it.
  arrowdev_share_info info = share_info(share);
  share_close(share);
  CHECK_EVENTUALLY(arrowdev_share_open(info.token, &found, ERR) == ARROWDEV_NOT_FOUND || (share_close(found), false));
}

TEST(those_who_wait_for_a_name_get_the_data_although_its_builder_closes_at_once) {
  const char* name = test_temp_path("name");
  arrowdev_share builder = share_open(name), waiter = share_open(name);
  int32_t answer;
  CHECK(must_build(builder));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_share_wait(waiter, 0, &answer, ERR));
  build(builder);
  share_close(builder);
  CHECK(!must_build(waiter));
  arrowdev_share latecomer = share_open(name);
  CHECK(!must_build(latecomer));
  check_items(waiter);
  check_items(latecomer);
}

TEST(those_who_wait_get_the_builders_failure) {
  const char* name = test_temp_path("name");
  arrowdev_share builder = share_open(name), waiter = share_open(name);
  int32_t answer;
  CHECK(must_build(builder));
  CHECK_OK(arrowdev_share_fail(builder, "no such file", ERR));
  CHECK_STATUS(ARROWDEV_WRITER_FAILED, arrowdev_share_wait(waiter, PATIENCE, &answer, ERR));
  CHECK_MESSAGE("no such file");
  share_close(builder);
  share_close(waiter);
}

WORKER(build_for_ever) {
  CHECK(must_build(share_open(argv[0])));
  fclose(fopen(argv[0], "w"));
  for (;;) pause();
}

TEST(a_waiter_takes_over_from_a_builder_that_is_killed) {
  const char* name = test_temp_path("name");
  pid_t builder = spawn_worker("build_for_ever", name, NULL);
  CHECK_EVENTUALLY(access(name, F_OK) == 0);
  arrowdev_share waiter = share_open(name);
  kill(builder, SIGKILL);
  CHECK(must_build(waiter));
  build(waiter);
  check_items(waiter);
  CHECK_EQ(wait_child(builder, PATIENCE), 128 + SIGKILL);
}

TEST_ON(a_batch_goes_up_in_one_transfer_and_can_be_shared_from_there, "cuda rocm fake-cuda ?") {
  arrowdev_share share = share_open(NULL), second = share_open(NULL);
  build(share);
  arrowdev_message message = get(share, 1);
  arrowdev_transfer_options options = test_device_options();
  arrowdev_array moved;
  int64_t uploads = test_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE);
  CHECK_OK(arrowdev_array_transfer(message.parts[1].array, &options, PATIENCE, &moved, ERR));
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE), uploads + 1);
  message_close(message);
  share_close(share);

  append(second, MESSAGE(0, {.array = moved}));
  toy_take(moved, 3);
  CHECK_OK(arrowdev_share_finish(second, 0, ERR));
  message = get(second, 0);
  CHECK_OK(arrowdev_view_array(message.view, 0, &moved, ERR));
  toy_take(moved, 3);
  message_close(message);
  share_close(second);
}
