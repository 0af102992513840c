// VK_ERROR_DEVICE_LOST, which fakes/vulkan/lossy_loader.c puts between the library and a real driver.
#include "second_runtime.h"

TEST(a_lost_device_ends_waits_and_refuses_new_work) {
  const char* loader = built_for("vulkan", "liblossy_loader.so");
  setenv("ARROWDEV_VULKAN_DRIVER", loader, 1);
  arrowdev_device_info device;
  ARROWDEV_INIT(&device);
  if (arrowdev_device_find("vulkan", &device, ERR) != ARROWDEV_OK) {
    SKIP_WITHOUT("vulkan", test_error.message);
  }
  arrowdev_array pending = allocate_column(&device);
  void (*lose)(void) = driver_function(loader, "lose_vulkan_devices");
  lose();
  CHECK_OK(arrowdev_lease_end(pending, ON_STREAM(open_device(&device).stream), ERR));
  check_loss(&device, pending);
}
