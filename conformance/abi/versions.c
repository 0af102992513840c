// A caller built on an older, a newer or a wrong header.
#include "toy_producer.h"

static int32_t check_abi(uint32_t major, uint32_t minor, int wrong_size) {
  uint32_t sizes[] = {sizeof(struct ArrowSchema), sizeof(struct ArrowArray), sizeof(struct ArrowDeviceArray),
                      sizeof(struct ArrowDeviceArrayStream), sizeof(struct ArrowAsyncProducer)};
  if (wrong_size >= 0) sizes[wrong_size] += 8;
  return arrowdev_abi_check(major, minor, sizes[0], sizes[1], sizes[2], sizes[3], sizes[4], ERR);
}

static void expect_both_versions(uint32_t major, uint32_t minor) {
  char version[32];
  CHECK_STATUS(ARROWDEV_ABI_MISMATCH, check_abi(major, minor, -1));
  snprintf(version, sizeof version, "%u.%u", major, minor);
  CHECK_MESSAGE(version);
  snprintf(version, sizeof version, "%d.%d", ARROWDEV_ABI_MAJOR, ARROWDEV_ABI_MINOR);
  CHECK_MESSAGE(version);
}

TEST(the_header_and_the_library_agree) {
  CHECK_OK(ARROWDEV_ABI_CHECK(ERR));
  CHECK_OK(ARROWDEV_ABI_CHECK(NULL));
  CHECK_OK(check_abi(ARROWDEV_ABI_MAJOR, 0, -1));
  CHECK_STREQ(arrowdev_version_string(), ARROWDEV_VERSION);
}

TEST(another_major_or_a_newer_minor_is_refused_naming_both_sides) {
  expect_both_versions(ARROWDEV_ABI_MAJOR + 1, 0);
  expect_both_versions(ARROWDEV_ABI_MAJOR - 1, 0);
  expect_both_versions(ARROWDEV_ABI_MAJOR, ARROWDEV_ABI_MINOR + 1);
}

TEST(an_arrow_struct_of_another_size_is_named) {
  const char* names[] = {"ArrowSchema", "ArrowArray", "ArrowDeviceArray", "ArrowDeviceArrayStream",
                         "ArrowAsyncProducer"};
  for (int i = 0; i < COUNT_OF(names); i++) {
    CHECK_STATUS(ARROWDEV_ABI_MISMATCH, check_abi(ARROWDEV_ABI_MAJOR, ARROWDEV_ABI_MINOR, i));
    CHECK_MESSAGE(names[i]);
  }
}

TEST(constants_have_names_and_other_numbers_have_none) {
  CHECK_STREQ(arrowdev_status_name(ARROWDEV_STALE_HANDLE), "stale_handle");
  CHECK_STREQ(arrowdev_reason_name(ARROWDEV_REASON_DRIVER_MISSING), "driver_missing");
  CHECK_STREQ(arrowdev_counter_name(ARROWDEV_COUNTER_LIVE_BYTES), "live_bytes");
  const int32_t unknown[] = {-1, 10000, INT32_MIN, INT32_MAX};
  for (int i = 0; i < COUNT_OF(unknown); i++) {
    int64_t value;
    CHECK(!arrowdev_status_name(unknown[i]) && !arrowdev_reason_name(unknown[i]) && !arrowdev_counter_name(unknown[i]));
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_counter_read(unknown[i], 0, 0, &value, ERR));
  }
}

static bool all_bytes_are(const void* start, const void* end, uint8_t value) {
  for (const uint8_t* byte = start; byte < (const uint8_t*)end; byte++) {
    if (*byte != value) return false;
  }
  return true;
}

TEST(an_older_result_struct_is_not_written_past_its_size) {
  arrowdev_device_info info;
  memset(&info, 0xA5, sizeof info);
  info.struct_size = offsetof(arrowdev_device_info, pinned_type);
  CHECK_OK(arrowdev_device_describe(0, &info, ERR));
  CHECK_EQ(info.struct_size, offsetof(arrowdev_device_info, pinned_type));
  CHECK_EQ(info.device_type, ARROW_DEVICE_CPU);
  CHECK_EQ(info.device_id, -1);
  CHECK(all_bytes_are(&info.pinned_type, &info + 1, 0xA5));

  CHECK_STATUS(ARROWDEV_END, arrowdev_device_describe(100000, &info, ERR));
  CHECK_EQ(info.device_type, 0);
  CHECK(all_bytes_are(&info.pinned_type, &info + 1, 0xA5));
}

TEST(a_newer_result_struct_gets_zeros_in_what_we_do_not_know) {
  struct {
    arrowdev_backend_info info;
    uint8_t newer[24], beyond[8];
  } result;
  memset(&result, 0xA5, sizeof result);
  result.info.struct_size = sizeof result - sizeof result.beyond;
  CHECK_OK(arrowdev_backend_describe(0, &result.info, ERR));
  CHECK_EQ(result.info.struct_size, sizeof result - sizeof result.beyond);
  CHECK_STREQ(result.info.name, "cpu");
  CHECK(all_bytes_are(result.newer, result.beyond, 0));
  CHECK(all_bytes_are(result.beyond, &result + 1, 0xA5));
}

TEST(older_options_are_not_read_past_their_size) {
  arrowdev_arena_options options;
  memset(&options, 0xA5, sizeof options);
  options.struct_size = offsetof(arrowdev_arena_options, segment_size);
  options.kind = ARROWDEV_KIND_POOL;
  options.capacity = 1 << 20;
  arrowdev_arena arena;
  CHECK_OK(arrowdev_arena_create(&options, &arena, ERR));

  arrowdev_arena_info info;
  ARROWDEV_INIT(&info);
  CHECK_OK(arrowdev_arena_describe(arena, &info, ERR));
  CHECK_EQ(info.lanes, 1);
  CHECK_EQ(info.segment_size, options.capacity);
  CHECK_OK(arrowdev_arena_close(arena, ERR));
}

TEST(newer_options_work_only_while_what_we_do_not_know_is_zero) {
  struct {
    arrowdev_options known;
    uint8_t newer[16];
  } options = {.known = {.struct_size = sizeof options, .flags = ARROWDEV_VALIDATE_FULL}};
  arrowdev_array array = toy_array(0);
  CHECK_OK(arrowdev_array_validate(array, &options.known, PATIENCE, ERR));
  options.newer[15] = 1;
  CHECK(arrowdev_array_validate(array, &options.known, PATIENCE, ERR) != ARROWDEV_OK);
  CHECK_MESSAGE("options");
  CHECK_OK(arrowdev_array_close(array, ERR));
}

TEST(a_nonsense_struct_size_is_refused_and_nothing_is_written) {
  const uint32_t sizes[] = {0, 1, 3, 0xA5A5A5A5, UINT32_MAX};
  arrowdev_array array = toy_array(0);
  for (int i = 0; i < COUNT_OF(sizes); i++) {
    arrowdev_options options = {.struct_size = sizes[i]};
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_validate(array, &options, PATIENCE, ERR));
    CHECK_MESSAGE("struct_size");

    arrowdev_array_info info;
    memset(&info, 0xA5, sizeof info);
    info.struct_size = sizes[i];
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_describe(array, &info, ERR));
    CHECK_MESSAGE("struct_size");
    CHECK(all_bytes_are(&info.device_type, &info + 1, 0xA5));
  }
  CHECK_OK(arrowdev_array_close(array, ERR));
}

TEST(unknown_flags_and_reserved_fields_are_refused) {
  arrowdev_array array = toy_array(0), result;
  const uint32_t flags[] = {0x80000000u, ARROWDEV_ROTATE};
  for (int i = 0; i < COUNT_OF(flags); i++) {
    arrowdev_options options = {sizeof options, flags[i], 0};
    CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_validate(array, &options, PATIENCE, ERR));
    CHECK_MESSAGE("flag");
  }
  arrowdev_transfer_options transfer = {.struct_size = sizeof transfer, .device_type = ARROW_DEVICE_CPU, .reserved = 1};
  CHECK_STATUS(ARROWDEV_INVALID_ARGUMENT, arrowdev_array_transfer(array, &transfer, PATIENCE, &result, ERR));
  CHECK_MESSAGE("reserved");
  CHECK_OK(arrowdev_array_close(array, ERR));
}
