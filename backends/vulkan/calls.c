//go:build vulkan

#include "calls.h"

#include <string.h>

#define FUNCTIONS(X)                          \
  X(vkDestroyInstance)                        \
  X(vkEnumeratePhysicalDevices)               \
  X(vkGetPhysicalDeviceProperties)            \
  X(vkGetPhysicalDeviceProperties2)           \
  X(vkGetPhysicalDeviceFeatures2)             \
  X(vkGetPhysicalDeviceMemoryProperties)      \
  X(vkGetPhysicalDeviceQueueFamilyProperties) \
  X(vkCreateDevice)                           \
  X(vkDestroyDevice)                          \
  X(vkGetDeviceQueue)                         \
  X(vkCreateBuffer)                           \
  X(vkDestroyBuffer)                          \
  X(vkGetBufferMemoryRequirements)            \
  X(vkAllocateMemory)                         \
  X(vkFreeMemory)                             \
  X(vkBindBufferMemory)                       \
  X(vkMapMemory)                              \
  X(vkGetBufferDeviceAddress)                 \
  X(vkCreateSemaphore)                        \
  X(vkDestroySemaphore)                       \
  X(vkSignalSemaphore)                        \
  X(vkWaitSemaphores)                         \
  X(vkCreateCommandPool)                      \
  X(vkDestroyCommandPool)                     \
  X(vkAllocateCommandBuffers)                 \
  X(vkBeginCommandBuffer)                     \
  X(vkEndCommandBuffer)                       \
  X(vkCmdPipelineBarrier)                     \
  X(vkCmdCopyBuffer)                          \
  X(vkQueueSubmit)

#define DECLARE(name) static PFN_##name name;
FUNCTIONS(DECLARE)

VkResult advk_new_instance(uintptr_t get_instance_proc_addr, uintptr_t* instance) {
  PFN_vkGetInstanceProcAddr find = (PFN_vkGetInstanceProcAddr)get_instance_proc_addr;
  PFN_vkCreateInstance create = (PFN_vkCreateInstance)find(NULL, "vkCreateInstance");
  if (create == NULL) return VK_ERROR_INCOMPATIBLE_DRIVER;
  VkApplicationInfo application = {
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pEngineName = "arrowdev", .apiVersion = VK_API_VERSION_1_2};
  VkInstanceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
  VkInstance made;
  VkResult result = create(&info, NULL, &made);
  if (result != VK_SUCCESS) return result;
#define BIND(name)                      \
  name = (PFN_##name)find(made, #name); \
  if (name == NULL) result = VK_ERROR_INCOMPATIBLE_DRIVER;
  FUNCTIONS(BIND)
  if (result != VK_SUCCESS && vkDestroyInstance != NULL) vkDestroyInstance(made, NULL);
  *instance = (uintptr_t)made;
  return result;
}

void advk_destroy_instance(uintptr_t instance) { vkDestroyInstance((VkInstance)instance, NULL); }

VkResult advk_list(uintptr_t instance, uint32_t* count, uintptr_t* physicals) {
  return vkEnumeratePhysicalDevices((VkInstance)instance, count, (VkPhysicalDevice*)physicals);
}

struct features {
  VkPhysicalDeviceFeatures2 base;
  VkPhysicalDeviceVulkan11Features v11;
  VkPhysicalDeviceVulkan12Features v12;
};

static void read_features(VkPhysicalDevice physical, struct features* out) {
  *out = (struct features){.base = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, .pNext = &out->v11},
                           .v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, .pNext = &out->v12},
                           .v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES}};
  vkGetPhysicalDeviceFeatures2(physical, &out->base);
}

void advk_describe(uintptr_t handle, struct advk_physical* out) {
  VkPhysicalDevice physical = (VkPhysicalDevice)handle;
  vkGetPhysicalDeviceProperties(physical, &out->properties);
  vkGetPhysicalDeviceMemoryProperties(physical, &out->memory);
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &out->family_count, NULL);
  if (out->family_count > ADVK_MAX_FAMILIES) out->family_count = ADVK_MAX_FAMILIES;
  vkGetPhysicalDeviceQueueFamilyProperties(physical, &out->family_count, out->families);
  if (out->properties.apiVersion < VK_API_VERSION_1_2) return;

  VkPhysicalDeviceVulkan12Properties v12 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES};
  VkPhysicalDeviceVulkan11Properties v11 = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                            .pNext = &v12};
  VkPhysicalDeviceProperties2 all = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, .pNext = &v11};
  vkGetPhysicalDeviceProperties2(physical, &all);
  out->largest_allocation = v11.maxMemoryAllocationSize;
  memcpy(out->driver_name, v12.driverName, sizeof out->driver_name);
  memcpy(out->driver_info, v12.driverInfo, sizeof out->driver_info);
  struct features features;
  read_features(physical, &features);
  out->has_features = features.v12.timelineSemaphore && features.v12.bufferDeviceAddress;
}

/* Consumers run their shaders on this device and cannot add features later, so
 * it gets all of Vulkan 1.2's but those that slow every access. */
VkResult advk_new_device(uintptr_t physical, struct advk_queues queues, uintptr_t* device) {
  static const float priorities[] = {1, 1};
  struct features features;
  read_features((VkPhysicalDevice)physical, &features);
  features.base.features.robustBufferAccess = VK_FALSE;
  features.v11.protectedMemory = VK_FALSE;
  features.v12.bufferDeviceAddressCaptureReplay = VK_FALSE;
  VkDeviceQueueCreateInfo families[] = {{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = queues.consumer_family,
                                         .queueCount = 1 + queues.staging_index,
                                         .pQueuePriorities = priorities},
                                        {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = queues.staging_family,
                                         .queueCount = 1,
                                         .pQueuePriorities = priorities}};
  VkDeviceCreateInfo info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                             .pNext = &features.base,
                             .queueCreateInfoCount = queues.staging_family == queues.consumer_family ? 1 : 2,
                             .pQueueCreateInfos = families};
  return vkCreateDevice((VkPhysicalDevice)physical, &info, NULL, (VkDevice*)device);
}

void advk_destroy_device(uintptr_t device) { vkDestroyDevice((VkDevice)device, NULL); }

uintptr_t advk_queue(uintptr_t device, uint32_t family, uint32_t index) {
  VkQueue queue;
  vkGetDeviceQueue((VkDevice)device, family, index, &queue);
  return (uintptr_t)queue;
}

VkResult advk_new_buffer(uintptr_t device, struct advk_queues queues, VkDeviceSize size, struct advk_buffer* buffer,
                         VkMemoryRequirements* needs) {
  uint32_t families[] = {queues.consumer_family, queues.staging_family};
  VkBufferCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
      .size = size,
      .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
               VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_VERTEX_BUFFER_BIT |
               VK_BUFFER_USAGE_INDEX_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT,
      .sharingMode = families[0] == families[1] ? VK_SHARING_MODE_EXCLUSIVE : VK_SHARING_MODE_CONCURRENT,
      .queueFamilyIndexCount = 2,
      .pQueueFamilyIndices = families};
  VkBuffer made;
  VkResult result = vkCreateBuffer((VkDevice)device, &info, NULL, &made);
  if (result != VK_SUCCESS) return result;
  vkGetBufferMemoryRequirements((VkDevice)device, made, needs);
  buffer->buffer = (uint64_t)made;
  return VK_SUCCESS;
}

VkResult advk_back_buffer(uintptr_t handle, VkDeviceSize size, uint32_t memory_type, int map,
                          struct advk_buffer* buffer) {
  VkDevice device = (VkDevice)handle;
  VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                     .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkMemoryAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                               .pNext = &flags,
                               .allocationSize = size,
                               .memoryTypeIndex = memory_type};
  VkDeviceMemory memory;
  VkResult result = vkAllocateMemory(device, &info, NULL, &memory);
  if (result != VK_SUCCESS) return result;
  buffer->memory = (uint64_t)memory;
  result = vkBindBufferMemory(device, (VkBuffer)buffer->buffer, memory, 0);
  if (result != VK_SUCCESS) return result;
  VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                     .buffer = (VkBuffer)buffer->buffer};
  buffer->address = vkGetBufferDeviceAddress(device, &query);
  if (!map) return VK_SUCCESS;
  void* mapped = NULL;
  result = vkMapMemory(device, memory, 0, VK_WHOLE_SIZE, 0, &mapped);
  buffer->mapped = (uintptr_t)mapped;
  return result;
}

void advk_destroy_buffer(uintptr_t device, struct advk_buffer buffer) {
  vkDestroyBuffer((VkDevice)device, (VkBuffer)buffer.buffer, NULL);
  vkFreeMemory((VkDevice)device, (VkDeviceMemory)buffer.memory, NULL);
}

VkResult advk_new_timeline(uintptr_t device, uint64_t* semaphore) {
  VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphoreCreateInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  VkSemaphore made;
  VkResult result = vkCreateSemaphore((VkDevice)device, &info, NULL, &made);
  if (result == VK_SUCCESS) *semaphore = (uint64_t)made;
  return result;
}

void advk_destroy_timeline(uintptr_t device, uint64_t semaphore) {
  vkDestroySemaphore((VkDevice)device, (VkSemaphore)semaphore, NULL);
}

VkResult advk_signal(uintptr_t device, uint64_t semaphore, uint64_t value) {
  VkSemaphoreSignalInfo info = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .semaphore = (VkSemaphore)semaphore, .value = value};
  return vkSignalSemaphore((VkDevice)device, &info);
}

VkResult advk_wait(uintptr_t device, uint64_t semaphore, uint64_t value, uint64_t timeout_ns) {
  VkSemaphore awaited = (VkSemaphore)semaphore;
  VkSemaphoreWaitInfo info = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, .semaphoreCount = 1, .pSemaphores = &awaited, .pValues = &value};
  return vkWaitSemaphores((VkDevice)device, &info, timeout_ns);
}

VkResult advk_new_commands(uintptr_t device, uint32_t family, uint64_t* pool, uintptr_t* commands) {
  VkCommandPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                  .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                  .queueFamilyIndex = family};
  VkCommandPool made;
  VkResult result = vkCreateCommandPool((VkDevice)device, &info, NULL, &made);
  if (result != VK_SUCCESS) return result;
  *pool = (uint64_t)made;
  VkCommandBufferAllocateInfo one = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = made, .commandBufferCount = 1};
  return vkAllocateCommandBuffers((VkDevice)device, &one, (VkCommandBuffer*)commands);
}

void advk_destroy_commands(uintptr_t device, uint64_t pool) {
  vkDestroyCommandPool((VkDevice)device, (VkCommandPool)pool, NULL);
}

/* Semaphores order work but do not carry writes between device and host. */
static void full_barrier(VkCommandBuffer commands) {
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT;
  VkAccessFlags writes = VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_WRITE_BIT;
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = writes,
                             .dstAccessMask = writes | VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

VkResult advk_record(uintptr_t handle, uint64_t to, uint64_t from, VkBufferCopy region) {
  VkCommandBuffer commands = (VkCommandBuffer)handle;
  VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                   .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
  VkResult result = vkBeginCommandBuffer(commands, &info);
  if (result != VK_SUCCESS) return result;
  full_barrier(commands);
  if (region.size > 0) {
    vkCmdCopyBuffer(commands, (VkBuffer)from, (VkBuffer)to, 1, &region);
    full_barrier(commands);
  }
  return vkEndCommandBuffer(commands);
}

VkResult advk_submit(uintptr_t queue, struct advk_batch batch) {
  VkSemaphore wait = (VkSemaphore)batch.wait, signal = (VkSemaphore)batch.signal;
  VkCommandBuffer commands = (VkCommandBuffer)batch.commands;
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .waitSemaphoreValueCount = batch.wait != 0,
                                          .pWaitSemaphoreValues = &batch.wait_value,
                                          .signalSemaphoreValueCount = batch.signal != 0,
                                          .pSignalSemaphoreValues = &batch.signal_value};
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .pNext = &values,
                       .waitSemaphoreCount = batch.wait != 0,
                       .pWaitSemaphores = &wait,
                       .pWaitDstStageMask = &stages,
                       .commandBufferCount = batch.commands != 0,
                       .pCommandBuffers = &commands,
                       .signalSemaphoreCount = batch.signal != 0,
                       .pSignalSemaphores = &signal};
  return vkQueueSubmit((VkQueue)queue, 1, &info, VK_NULL_HANDLE);
}
