// No Vulkan driver loses a device on request. This library, named in ARROWDEV_VULKAN_DRIVER, passes
// every call to the real loader and can make the waits report VK_ERROR_DEVICE_LOST.
#define VK_NO_PROTOTYPES
#include <dlfcn.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

static PFN_vkWaitSemaphores real_wait;
static int lost;

void lose_vulkan_devices(void) { __atomic_store_n(&lost, 1, __ATOMIC_SEQ_CST); }

static VkResult wait_unless_lost(VkDevice device, const VkSemaphoreWaitInfo* info, uint64_t timeout) {
  if (__atomic_load_n(&lost, __ATOMIC_SEQ_CST)) return VK_ERROR_DEVICE_LOST;
  return real_wait(device, info, timeout);
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  void* loader = dlopen("libvulkan.so.1", RTLD_NOW | RTLD_LOCAL);
  if (loader == NULL) return NULL;
  PFN_vkGetInstanceProcAddr find;
  *(void**)&find = dlsym(loader, "vkGetInstanceProcAddr");
  if (strcmp(name, "vkWaitSemaphores") != 0) return find(instance, name);
  real_wait = (PFN_vkWaitSemaphores)find(instance, name);
  return (PFN_vkVoidFunction)wait_unless_lost;
}
