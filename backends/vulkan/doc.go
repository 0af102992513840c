// Package vulkan is the backend for Vulkan 1.2 devices, built with the tag
// vulkan. Buffers are VkDeviceAddress values, and data is finished before it
// is exported, since a VkEvent cannot order two queues.
//
// A VkQueue may be used by one thread at a time, so the queue that consumers
// get is never one that we submit to unasked. Where the host can map device
// memory, copies need no queue; elsewhere they are staged on a second one.
package vulkan
