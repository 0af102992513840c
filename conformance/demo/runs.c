// The demo, run as a user would.
#include <glob.h>
#include <libgen.h>
#include <limits.h>

#include "harness.h"

static char output[8192];

static int run_demo(const char* device, const char* file) {
  char folder[PATH_MAX], demo[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", test_program());
  snprintf(demo, sizeof demo, "%s/demo", dirname(folder));
  const char* argv[] = {demo, "--device", device, file, NULL};
  return run_command(argv, 5 * PATIENCE, output, sizeof output);
}

static long long bytes_at(const char* hop) {
  CHECK_CONTAINS(output, hop);
  return atoll(strstr(output, hop) + strlen(hop));
}

TEST_ON(the_sample_is_copied_once_into_the_arena_and_once_onto_a_device, "cpu fake-cuda") {
  if (run_demo(test_device()->name, NULL) != 0) FAIL("%s", output);
  CHECK_CONTAINS(output, "1835008 rows in 56 batches equal the source");
  long long sent = bytes_at("worker to arena");
  CHECK_GT(sent, 200 << 20);
  CHECK_EQ(bytes_at("arena to parent"), 0);
  CHECK_EQ(bytes_at("staged on the host"), 0);
  if (test_fake_driver()) {
    CHECK_LE(llabs(bytes_at("parent to device") - sent), sent / 100);
    CHECK_CONTAINS(output, "56 batches came with a sync_event");
  } else {
    CHECK_EQ(bytes_at("parent to device"), 0);
  }
}

TEST_ON(every_gold_file_arrives_intact, "cpu fake-cuda") {
  char pattern[PATH_MAX];
  snprintf(pattern, sizeof pattern, "%s/generated_*", test_shared_path("arrow-gold"));
  glob_t files;
  CHECK_EQ(glob(pattern, 0, NULL, &files), 0);
  CHECK_EQ(files.gl_pathc, 64);
  for (size_t i = 0; i < files.gl_pathc; i++) {
    if (run_demo(test_device()->name, files.gl_pathv[i]) != 0) FAIL("%s", output);
    CHECK_CONTAINS(output, "equal the source");
  }
  globfree(&files);
}

TEST(having_no_gpu_takes_one_line) {
  arrowdev_device_info best = {.struct_size = sizeof best};
  CHECK_STATUS(ARROWDEV_OK, arrowdev_device_find("best", &best, ERR));
  if (best.device_type != ARROW_DEVICE_CPU) SKIP("this machine has a GPU");
  CHECK_EQ(run_demo("best", test_shared_path("arrow-gold/generated_primitive.stream")), 0);
  CHECK_CONTAINS(output, "no GPU was found; \"arrowdev doctor\" says why\nchecked");
}

TEST(a_missing_file_or_device_is_explained) {
  CHECK_EQ(run_demo("best", test_temp_path("absent.arrow")), 1);
  CHECK_CONTAINS(output, "absent.arrow");
  CHECK_EQ(run_demo("abacus", NULL), 1);
  CHECK_CONTAINS(output, "abacus");
}
