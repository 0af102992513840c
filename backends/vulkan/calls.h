/* The Vulkan calls of the backend. Handles cross as integers. */
#ifndef ARROWDEV_VULKAN_CALLS_H
#define ARROWDEV_VULKAN_CALLS_H

#define VK_NO_PROTOTYPES
#include <stdint.h>
#include <vulkan/vulkan_core.h>

enum { ADVK_MAX_FAMILIES = 16 };

struct advk_physical {
  VkPhysicalDeviceProperties properties;
  VkPhysicalDeviceMemoryProperties memory;
  VkQueueFamilyProperties families[ADVK_MAX_FAMILIES];
  uint32_t family_count;
  /* The rest is zero for a device older than Vulkan 1.2. */
  VkDeviceSize largest_allocation;
  char driver_name[VK_MAX_DRIVER_NAME_SIZE];
  char driver_info[VK_MAX_DRIVER_INFO_SIZE];
  int has_features; /* timeline semaphores and buffer device addresses */
};

/* Which queues a device gets: the consumer's, and ours for staged copies. */
struct advk_queues {
  uint32_t consumer_family, staging_family, staging_index;
};

struct advk_buffer {
  uint64_t buffer, memory, address;
  uintptr_t mapped;
};

/* One batch. A zero semaphore or command buffer is left out. */
struct advk_batch {
  uint64_t wait, wait_value, signal, signal_value;
  uintptr_t commands;
};

VkResult advk_new_instance(uintptr_t get_instance_proc_addr, uintptr_t* instance);
void advk_destroy_instance(uintptr_t instance);
VkResult advk_list(uintptr_t instance, uint32_t* count, uintptr_t* physicals);
void advk_describe(uintptr_t physical, struct advk_physical* out);

VkResult advk_new_device(uintptr_t physical, struct advk_queues queues, uintptr_t* device);
void advk_destroy_device(uintptr_t device);
uintptr_t advk_queue(uintptr_t device, uint32_t family, uint32_t index);

VkResult advk_new_buffer(uintptr_t device, struct advk_queues queues, VkDeviceSize size, struct advk_buffer* buffer,
                         VkMemoryRequirements* needs);
VkResult advk_back_buffer(uintptr_t device, VkDeviceSize size, uint32_t memory_type, int map,
                          struct advk_buffer* buffer);
void advk_destroy_buffer(uintptr_t device, struct advk_buffer buffer);

VkResult advk_new_timeline(uintptr_t device, uint64_t* semaphore);
void advk_destroy_timeline(uintptr_t device, uint64_t semaphore);
VkResult advk_signal(uintptr_t device, uint64_t semaphore, uint64_t value);
VkResult advk_wait(uintptr_t device, uint64_t semaphore, uint64_t value, uint64_t timeout_ns);

VkResult advk_new_commands(uintptr_t device, uint32_t family, uint64_t* pool, uintptr_t* commands);
void advk_destroy_commands(uintptr_t device, uint64_t pool);
/* Records a copy between two full barriers, or with size 0 one barrier. */
VkResult advk_record(uintptr_t commands, uint64_t to, uint64_t from, VkBufferCopy region);
VkResult advk_submit(uintptr_t queue, struct advk_batch batch);

#endif
