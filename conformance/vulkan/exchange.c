// A second Vulkan runtime shares our VkDevice and runs a shader over our buffers where they are.
#include "second_runtime.h"

#if __has_include(<vulkan/vulkan_core.h>)
#include <vulkan/vulkan_core.h>

#define DRIVER "libvulkan.so.1"
#define VK(call) CHECK_EQ(call, VK_SUCCESS)

static arrowdev_device_handles ours;
static VkDevice device;
static VkQueue queue;

static void share_device(void) {
  ours = open_device(test_device());
  device = (VkDevice)ours.context;
  queue = (VkQueue)ours.stream;
  if (queue == NULL) SKIP("the device has no queue to spare");
}

struct tripler {
  VkDescriptorSetLayout bindings;
  VkPipelineLayout layout;
  VkPipeline pipeline;
  VkDescriptorPool descriptors;
  VkCommandPool commands;
};

static struct tripler build_tripler(void) {
  struct tripler made;
  VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT, NULL};
  VkDescriptorSetLayoutCreateInfo bindings = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding};
  VK(API(vkCreateDescriptorSetLayout)(device, &bindings, NULL, &made.bindings));
  VkPushConstantRange address = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(VkDeviceAddress)};
  VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                       .setLayoutCount = 1,
                                       .pSetLayouts = &made.bindings,
                                       .pushConstantRangeCount = 1,
                                       .pPushConstantRanges = &address};
  VK(API(vkCreatePipelineLayout)(device, &layout, NULL, &made.layout));

  static uint32_t words[4096];
  FILE* shader = fopen(built_for("vulkan", "triple.spv"), "rb");
  CHECK(shader != NULL);
  size_t size = fread(words, 1, sizeof words, shader);
  fclose(shader);
  VkShaderModuleCreateInfo code = {
      .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words};
  VkComputePipelineCreateInfo pipeline = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                          .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                    .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                    .pName = "main"},
                                          .layout = made.layout};
  VK(API(vkCreateShaderModule)(device, &code, NULL, &pipeline.stage.module));
  VK(API(vkCreateComputePipelines)(device, VK_NULL_HANDLE, 1, &pipeline, NULL, &made.pipeline));
  API(vkDestroyShaderModule)(device, pipeline.stage.module, NULL);

  VkDescriptorPoolSize one = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1};
  VkDescriptorPoolCreateInfo descriptors = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, .maxSets = 1, .poolSizeCount = 1, .pPoolSizes = &one};
  VK(API(vkCreateDescriptorPool)(device, &descriptors, NULL, &made.descriptors));
  VkCommandPoolCreateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                      .queueFamilyIndex = ours.queue_family};
  VK(API(vkCreateCommandPool)(device, &commands, NULL, &made.commands));
  return made;
}

static void destroy_tripler(struct tripler* tripler) {
  VK(API(vkQueueWaitIdle)(queue));
  API(vkDestroyCommandPool)(device, tripler->commands, NULL);
  API(vkDestroyDescriptorPool)(device, tripler->descriptors, NULL);
  API(vkDestroyPipeline)(device, tripler->pipeline, NULL);
  API(vkDestroyPipelineLayout)(device, tripler->layout, NULL);
  API(vkDestroyDescriptorSetLayout)(device, tripler->bindings, NULL);
}

static void submit_tripler(struct tripler* tripler, const void* source, arrowdev_buffer target) {
  VkDescriptorSetAllocateInfo one_set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = tripler->descriptors,
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &tripler->bindings};
  VkDescriptorBufferInfo where = {(VkBuffer)target.allocation, (VkDeviceSize)target.offset, (VkDeviceSize)target.size};
  VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                .descriptorCount = 1,
                                .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                .pBufferInfo = &where};
  VK(API(vkAllocateDescriptorSets)(device, &one_set, &write.dstSet));
  API(vkUpdateDescriptorSets)(device, 1, &write, 0, NULL);

  VkCommandBufferAllocateInfo one_buffer = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = tripler->commands,
                                            .commandBufferCount = 1};
  VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  VkCommandBuffer commands;
  VK(API(vkAllocateCommandBuffers)(device, &one_buffer, &commands));
  VK(API(vkBeginCommandBuffer)(commands, &begin));
  API(vkCmdBindPipeline)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, tripler->pipeline);
  API(vkCmdBindDescriptorSets)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, tripler->layout, 0, 1, &write.dstSet, 0, NULL);
  API(vkCmdPushConstants)(commands, tripler->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof source, &source);
  API(vkCmdDispatch)(commands, COLUMN_ROWS / 64, 1, 1);
  VK(API(vkEndCommandBuffer)(commands));
  VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  VK(API(vkQueueSubmit)(queue, 1, &batch, VK_NULL_HANDLE));
}

// Keeps the queue's later work back until resume is given the semaphore.
static VkSemaphore stall(void) {
  VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphoreCreateInfo timeline = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, .pNext = &type};
  VkSemaphore gate;
  VK(API(vkCreateSemaphore)(device, &timeline, NULL, &gate));
  uint64_t open = 1;
  VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkTimelineSemaphoreSubmitInfo value = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                         .waitSemaphoreValueCount = 1,
                                         .pWaitSemaphoreValues = &open};
  VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                        .pNext = &value,
                        .waitSemaphoreCount = 1,
                        .pWaitSemaphores = &gate,
                        .pWaitDstStageMask = &stages};
  VK(API(vkQueueSubmit)(queue, 1, &batch, VK_NULL_HANDLE));
  return gate;
}

static void resume(VkSemaphore gate) {
  VkSemaphoreSignalInfo open = {VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, NULL, gate, 1};
  VK(API(vkSignalSemaphore)(device, &open));
}

TEST_ON(a_shader_reads_our_export_and_fills_a_leased_array_with_no_copy, "vulkan") {
  share_device();
  struct tripler tripler = build_tripler();
  const arrowdev_options* theirs = ON_STREAM(ours.stream);
  arrowdev_array uploaded = upload_column(test_device(), 0);
  int64_t copied = bytes_copied();

  struct ArrowDeviceArray input;
  CHECK_OK(arrowdev_array_export(uploaded, NULL, PATIENCE, NULL, &input, ERR));
  CHECK(input.device_type == ARROW_DEVICE_VULKAN && input.sync_event == NULL);
  arrowdev_buffer held = column_values(uploaded);
  VkBufferDeviceAddressInfo query = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, (VkBuffer)held.allocation};
  CHECK(API(vkGetBufferDeviceAddress)(device, &query) + (uint64_t)held.offset == (uint64_t)input.array.buffers[1]);
  array_close(uploaded);

  arrowdev_array output = allocate_column(test_device());
  VkSemaphore gate = stall();
  submit_tripler(&tripler, input.array.buffers[1], column_values(output));
  CHECK_OK(arrowdev_lease_end(output, theirs, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(output, NULL, MOMENT, ERR));
  resume(gate);
  CHECK_OK(arrowdev_array_wait(output, NULL, PATIENCE, ERR));
  CHECK(bytes_copied() == copied);
  check_multiples(output, 3);

  input.array.release(&input.array);
  array_close(output);
  destroy_tripler(&tripler);
  API(vkDestroySemaphore)(device, gate, NULL);
}

TEST_ON(an_upload_on_their_queue_comes_before_their_shader, "vulkan") {
  share_device();
  struct tripler tripler = build_tripler();
  const arrowdev_options* theirs = ON_STREAM(ours.stream);
  VkSemaphore gate = stall();
  arrowdev_array input = upload_column(test_device(), ours.stream);
  arrowdev_array output = allocate_column(test_device());
  submit_tripler(&tripler, column_values(input).address, column_values(output));
  CHECK_OK(arrowdev_lease_end(output, theirs, ERR));
  CHECK_STATUS(ARROWDEV_TIMEOUT, arrowdev_array_wait(input, NULL, MOMENT, ERR));
  CHECK_OK(arrowdev_array_close_after(input, 0, 0, ours.stream, ERR));
  resume(gate);
  check_multiples(output, 3);

  array_close(output);
  destroy_tripler(&tripler);
  API(vkDestroySemaphore)(device, gate, NULL);
}

WORKER(break_a_vulkan_rule) {
  arrowdev_device_info info;
  ARROWDEV_INIT(&info);
  CHECK_OK(arrowdev_device_find(argv[0], &info, ERR));
  device = (VkDevice)open_device(&info).context;
  VkFenceCreateInfo mislabelled = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO};
  VkFence fence = VK_NULL_HANDLE;
  API(vkCreateFence)(device, &mislabelled, NULL, &fence);
  API(vkDestroyFence)(device, fence, NULL);
}

// CTest fails a Vulkan case that prints these words, which would prove nothing without the layers.
TEST_ON(the_validation_layers_are_watching, "vulkan") {
  if (!getenv("VK_INSTANCE_LAYERS")) SKIP_WITHOUT("vulkan", "the validation layers are not on");
  const char* command[] = {test_program(), "--worker", "break_a_vulkan_rule", test_device()->name, NULL};
  char output[4096];
  run_command(command, PATIENCE, output, sizeof output);
  CHECK_CONTAINS(output, "Validation Error");
}

#else

TEST(second_runtime) { SKIP_WITHOUT("vulkan", "the suite was built without the Khronos headers"); }

#endif
