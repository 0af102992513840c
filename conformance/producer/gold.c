// We keep the rules that we hold others to, for every layout on every device.
#include <glob.h>
#include <limits.h>

#include "harness.h"

DEVICE_TEST(our_streams_of_the_gold_files_keep_every_rule) {
  char pattern[PATH_MAX];
  snprintf(pattern, sizeof pattern, "%s/*.stream", test_shared_path("arrow-gold"));
  glob_t files;
  CHECK_EQ(glob(pattern, 0, NULL, &files), 0);
  arrowdev_transfer_options options = test_device_options();

  for (size_t i = 0; i < files.gl_pathc; i++) {
    arrowdev_stream file, moved;
    struct ArrowDeviceArrayStream exported;
    CHECK_OK(arrowdev_ipc_open(files.gl_pathv[i], &file, ERR));
    CHECK_OK(arrowdev_stream_transfer(file, &options, 1, &moved, ERR));
    CHECK_OK(arrowdev_stream_export(moved, NULL, PATIENCE, &exported, ERR));
    CHECK_OK(arrowdev_stream_close(file, ERR));
    CHECK_OK(arrowdev_stream_close(moved, ERR));

    arrowdev_finding first;
    int64_t n_findings;
    CHECK_OK(arrowdev_producer_check_stream(&exported, PATIENCE, &first, 1, &n_findings, ERR));
    bool only_unlocated = n_findings == 1 && first.level == ARROWDEV_LEVEL_UNCHECKED &&
                          first.rule == ARROWDEV_RULE_ADDRESS && !(test_device()->capabilities & ARROWDEV_CAN_LOCATE);
    if (n_findings > 0 && !only_unlocated) FAIL("%s: %s: %s", files.gl_pathv[i], first.field, first.message);
  }
  globfree(&files);
}
