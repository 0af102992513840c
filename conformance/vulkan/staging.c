// A discrete card's route, which a software driver takes when told to.
#include "second_runtime.h"

TEST(the_copy_through_the_staging_buffer_is_counted) {
  setenv("ARROWDEV_VULKAN_STAGING", "1", 1);
  arrowdev_device_info device = {.struct_size = sizeof device};
  if (arrowdev_device_find("vulkan", &device, ERR) != ARROWDEV_OK) {
    SKIP_WITHOUT("vulkan", test_error.message);
  }
  arrowdev_array uploaded = upload_column(&device, 0);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST), COLUMN_BYTES);
  check_multiples(uploaded, 1);
  CHECK_EQ(test_counter(ARROWDEV_COUNTER_BYTES_HOST_TO_HOST), 2 * COLUMN_BYTES);
  array_close(uploaded);
}
