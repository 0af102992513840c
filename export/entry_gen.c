// Code generated from abi/internal/spec. DO NOT EDIT.

#include "entry.h"

#include "_cgo_export.h"

ASSERT_SIZE(arrowdev_error, 4096);
ASSERT_OFFSET(arrowdev_error, status, 0);
ASSERT_OFFSET(arrowdev_error, reason, 4);
ASSERT_OFFSET(arrowdev_error, lane, 8);
ASSERT_OFFSET(arrowdev_error, message, 12);
ASSERT_SIZE(arrowdev_options, 16);
ASSERT_OFFSET(arrowdev_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_options, flags, 4);
ASSERT_OFFSET(arrowdev_options, stream, 8);
ASSERT_SIZE(arrowdev_backend_info, 544);
ASSERT_OFFSET(arrowdev_backend_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_backend_info, built_in, 4);
ASSERT_OFFSET(arrowdev_backend_info, device_count, 8);
ASSERT_OFFSET(arrowdev_backend_info, name, 16);
ASSERT_OFFSET(arrowdev_backend_info, problem, 32);
ASSERT_SIZE(arrowdev_device_info, 1384);
ASSERT_OFFSET(arrowdev_device_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_device_info, device_type, 4);
ASSERT_OFFSET(arrowdev_device_info, device_id, 8);
ASSERT_OFFSET(arrowdev_device_info, pinned_type, 16);
ASSERT_OFFSET(arrowdev_device_info, managed_type, 20);
ASSERT_OFFSET(arrowdev_device_info, capabilities, 24);
ASSERT_OFFSET(arrowdev_device_info, software, 28);
ASSERT_OFFSET(arrowdev_device_info, lost, 32);
ASSERT_OFFSET(arrowdev_device_info, reason, 36);
ASSERT_OFFSET(arrowdev_device_info, memory_bytes, 40);
ASSERT_OFFSET(arrowdev_device_info, alignment, 48);
ASSERT_OFFSET(arrowdev_device_info, name, 56);
ASSERT_OFFSET(arrowdev_device_info, model, 104);
ASSERT_OFFSET(arrowdev_device_info, driver, 232);
ASSERT_OFFSET(arrowdev_device_info, note, 360);
ASSERT_SIZE(arrowdev_device_handles, 40);
ASSERT_OFFSET(arrowdev_device_handles, struct_size, 0);
ASSERT_OFFSET(arrowdev_device_handles, queue_family, 4);
ASSERT_OFFSET(arrowdev_device_handles, context, 8);
ASSERT_OFFSET(arrowdev_device_handles, device, 16);
ASSERT_OFFSET(arrowdev_device_handles, instance, 24);
ASSERT_OFFSET(arrowdev_device_handles, stream, 32);
ASSERT_SIZE(arrowdev_adopt_options, 64);
ASSERT_OFFSET(arrowdev_adopt_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_adopt_options, device_type, 4);
ASSERT_OFFSET(arrowdev_adopt_options, context, 8);
ASSERT_OFFSET(arrowdev_adopt_options, device, 16);
ASSERT_OFFSET(arrowdev_adopt_options, stream, 24);
ASSERT_OFFSET(arrowdev_adopt_options, device_id, 32);
ASSERT_OFFSET(arrowdev_adopt_options, read, 40);
ASSERT_OFFSET(arrowdev_adopt_options, poll, 48);
ASSERT_OFFSET(arrowdev_adopt_options, callback_context, 56);
ASSERT_SIZE(arrowdev_node, 32);
ASSERT_OFFSET(arrowdev_node, length, 0);
ASSERT_OFFSET(arrowdev_node, null_count, 8);
ASSERT_OFFSET(arrowdev_node, offset, 16);
ASSERT_OFFSET(arrowdev_node, n_buffers, 24);
ASSERT_SIZE(arrowdev_buffer, 32);
ASSERT_OFFSET(arrowdev_buffer, address, 0);
ASSERT_OFFSET(arrowdev_buffer, size, 8);
ASSERT_OFFSET(arrowdev_buffer, allocation, 16);
ASSERT_OFFSET(arrowdev_buffer, offset, 24);
ASSERT_SIZE(arrowdev_wrap_options, 48);
ASSERT_OFFSET(arrowdev_wrap_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_wrap_options, flags, 4);
ASSERT_OFFSET(arrowdev_wrap_options, device_type, 8);
ASSERT_OFFSET(arrowdev_wrap_options, reserved, 12);
ASSERT_OFFSET(arrowdev_wrap_options, device_id, 16);
ASSERT_OFFSET(arrowdev_wrap_options, stream, 24);
ASSERT_OFFSET(arrowdev_wrap_options, release, 32);
ASSERT_OFFSET(arrowdev_wrap_options, release_context, 40);
ASSERT_SIZE(arrowdev_column, 16);
ASSERT_OFFSET(arrowdev_column, name, 0);
ASSERT_OFFSET(arrowdev_column, array, 8);
ASSERT_SIZE(arrowdev_array_info, 56);
ASSERT_OFFSET(arrowdev_array_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_array_info, device_type, 4);
ASSERT_OFFSET(arrowdev_array_info, device_id, 8);
ASSERT_OFFSET(arrowdev_array_info, length, 16);
ASSERT_OFFSET(arrowdev_array_info, null_count, 24);
ASSERT_OFFSET(arrowdev_array_info, n_children, 32);
ASSERT_OFFSET(arrowdev_array_info, n_nodes, 40);
ASSERT_OFFSET(arrowdev_array_info, reason, 48);
ASSERT_OFFSET(arrowdev_array_info, leased, 52);
ASSERT_SIZE(arrowdev_transfer_options, 56);
ASSERT_OFFSET(arrowdev_transfer_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_transfer_options, flags, 4);
ASSERT_OFFSET(arrowdev_transfer_options, device_type, 8);
ASSERT_OFFSET(arrowdev_transfer_options, reserved, 12);
ASSERT_OFFSET(arrowdev_transfer_options, device_id, 16);
ASSERT_OFFSET(arrowdev_transfer_options, stream, 24);
ASSERT_OFFSET(arrowdev_transfer_options, allocate, 32);
ASSERT_OFFSET(arrowdev_transfer_options, free, 40);
ASSERT_OFFSET(arrowdev_transfer_options, allocator_context, 48);
ASSERT_SIZE(arrowdev_accepted_device, 16);
ASSERT_OFFSET(arrowdev_accepted_device, device_type, 0);
ASSERT_OFFSET(arrowdev_accepted_device, reserved, 4);
ASSERT_OFFSET(arrowdev_accepted_device, device_id, 8);
ASSERT_SIZE(arrowdev_accept_options, 32);
ASSERT_OFFSET(arrowdev_accept_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_accept_options, flags, 4);
ASSERT_OFFSET(arrowdev_accept_options, devices, 8);
ASSERT_OFFSET(arrowdev_accept_options, n_devices, 16);
ASSERT_OFFSET(arrowdev_accept_options, context, 24);
ASSERT_SIZE(arrowdev_tensor_options, 56);
ASSERT_OFFSET(arrowdev_tensor_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_tensor_options, flags, 4);
ASSERT_OFFSET(arrowdev_tensor_options, stream, 8);
ASSERT_OFFSET(arrowdev_tensor_options, type_bits, 16);
ASSERT_OFFSET(arrowdev_tensor_options, type_code, 20);
ASSERT_OFFSET(arrowdev_tensor_options, ndim, 24);
ASSERT_OFFSET(arrowdev_tensor_options, shape, 32);
ASSERT_OFFSET(arrowdev_tensor_options, strides, 40);
ASSERT_OFFSET(arrowdev_tensor_options, device_type, 48);
ASSERT_OFFSET(arrowdev_tensor_options, device_id, 52);
ASSERT_SIZE(arrowdev_ipc_options, 16);
ASSERT_OFFSET(arrowdev_ipc_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_ipc_options, form, 4);
ASSERT_OFFSET(arrowdev_ipc_options, compression, 8);
ASSERT_OFFSET(arrowdev_ipc_options, reserved, 12);
ASSERT_SIZE(arrowdev_arena_options, 64);
ASSERT_OFFSET(arrowdev_arena_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_arena_options, kind, 4);
ASSERT_OFFSET(arrowdev_arena_options, capacity, 8);
ASSERT_OFFSET(arrowdev_arena_options, segment_size, 16);
ASSERT_OFFSET(arrowdev_arena_options, lanes, 24);
ASSERT_OFFSET(arrowdev_arena_options, max_units, 28);
ASSERT_OFFSET(arrowdev_arena_options, name, 32);
ASSERT_OFFSET(arrowdev_arena_options, memo_size, 40);
ASSERT_OFFSET(arrowdev_arena_options, limit, 48);
ASSERT_OFFSET(arrowdev_arena_options, readers, 56);
ASSERT_OFFSET(arrowdev_arena_options, broadcast, 60);
ASSERT_SIZE(arrowdev_arena_info, 4200);
ASSERT_OFFSET(arrowdev_arena_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_arena_info, kind, 4);
ASSERT_OFFSET(arrowdev_arena_info, capacity, 8);
ASSERT_OFFSET(arrowdev_arena_info, segment_size, 16);
ASSERT_OFFSET(arrowdev_arena_info, lanes, 24);
ASSERT_OFFSET(arrowdev_arena_info, max_units, 28);
ASSERT_OFFSET(arrowdev_arena_info, descriptor, 32);
ASSERT_OFFSET(arrowdev_arena_info, format_version, 36);
ASSERT_OFFSET(arrowdev_arena_info, shut_down, 40);
ASSERT_OFFSET(arrowdev_arena_info, reserved, 44);
ASSERT_OFFSET(arrowdev_arena_info, epoch, 48);
ASSERT_OFFSET(arrowdev_arena_info, data, 56);
ASSERT_OFFSET(arrowdev_arena_info, data_size, 64);
ASSERT_OFFSET(arrowdev_arena_info, token, 72);
ASSERT_OFFSET(arrowdev_arena_info, limit, 4168);
ASSERT_OFFSET(arrowdev_arena_info, memory_bytes, 4176);
ASSERT_OFFSET(arrowdev_arena_info, readers, 4184);
ASSERT_OFFSET(arrowdev_arena_info, broadcast, 4188);
ASSERT_OFFSET(arrowdev_arena_info, any_writers, 4192);
ASSERT_OFFSET(arrowdev_arena_info, reserved_2, 4196);
ASSERT_SIZE(arrowdev_lane_info, 72);
ASSERT_OFFSET(arrowdev_lane_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_lane_info, state, 4);
ASSERT_OFFSET(arrowdev_lane_info, used_bytes, 8);
ASSERT_OFFSET(arrowdev_lane_info, high_water_bytes, 16);
ASSERT_OFFSET(arrowdev_lane_info, unread_units, 24);
ASSERT_OFFSET(arrowdev_lane_info, held_units, 32);
ASSERT_OFFSET(arrowdev_lane_info, held_bytes, 40);
ASSERT_OFFSET(arrowdev_lane_info, committed_units, 48);
ASSERT_OFFSET(arrowdev_lane_info, writer_blocked_ns, 56);
ASSERT_OFFSET(arrowdev_lane_info, reader_blocked_ns, 64);
ASSERT_SIZE(arrowdev_reader_info, 64);
ASSERT_OFFSET(arrowdev_reader_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_reader_info, state, 4);
ASSERT_OFFSET(arrowdev_reader_info, process, 8);
ASSERT_OFFSET(arrowdev_reader_info, slowest, 12);
ASSERT_OFFSET(arrowdev_reader_info, taken_units, 16);
ASSERT_OFFSET(arrowdev_reader_info, unread_units, 24);
ASSERT_OFFSET(arrowdev_reader_info, held_units, 32);
ASSERT_OFFSET(arrowdev_reader_info, held_bytes, 40);
ASSERT_OFFSET(arrowdev_reader_info, lost_units, 48);
ASSERT_OFFSET(arrowdev_reader_info, blocked_ns, 56);
ASSERT_SIZE(arrowdev_part, 24);
ASSERT_OFFSET(arrowdev_part, data, 0);
ASSERT_OFFSET(arrowdev_part, size, 8);
ASSERT_OFFSET(arrowdev_part, array, 16);
ASSERT_SIZE(arrowdev_reader_options, 32);
ASSERT_OFFSET(arrowdev_reader_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_reader_options, flags, 4);
ASSERT_OFFSET(arrowdev_reader_options, attach_timeout_ns, 8);
ASSERT_OFFSET(arrowdev_reader_options, pinned_type, 16);
ASSERT_OFFSET(arrowdev_reader_options, reserved, 20);
ASSERT_OFFSET(arrowdev_reader_options, pinned_id, 24);
ASSERT_SIZE(arrowdev_unit_info, 56);
ASSERT_OFFSET(arrowdev_unit_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_unit_info, lane, 4);
ASSERT_OFFSET(arrowdev_unit_info, tag, 8);
ASSERT_OFFSET(arrowdev_unit_info, n_parts, 16);
ASSERT_OFFSET(arrowdev_unit_info, view, 24);
ASSERT_OFFSET(arrowdev_unit_info, span, 32);
ASSERT_OFFSET(arrowdev_unit_info, sequence, 40);
ASSERT_OFFSET(arrowdev_unit_info, epoch, 48);
ASSERT_SIZE(arrowdev_dl_tensor, 48);
ASSERT_OFFSET(arrowdev_dl_tensor, data, 0);
ASSERT_OFFSET(arrowdev_dl_tensor, device_type, 8);
ASSERT_OFFSET(arrowdev_dl_tensor, device_id, 12);
ASSERT_OFFSET(arrowdev_dl_tensor, ndim, 16);
ASSERT_OFFSET(arrowdev_dl_tensor, code, 20);
ASSERT_OFFSET(arrowdev_dl_tensor, bits, 21);
ASSERT_OFFSET(arrowdev_dl_tensor, lanes, 22);
ASSERT_OFFSET(arrowdev_dl_tensor, shape, 24);
ASSERT_OFFSET(arrowdev_dl_tensor, strides, 32);
ASSERT_OFFSET(arrowdev_dl_tensor, byte_offset, 40);
ASSERT_SIZE(arrowdev_message_part, 64);
ASSERT_OFFSET(arrowdev_message_part, name, 0);
ASSERT_OFFSET(arrowdev_message_part, type, 8);
ASSERT_OFFSET(arrowdev_message_part, hint, 12);
ASSERT_OFFSET(arrowdev_message_part, data, 16);
ASSERT_OFFSET(arrowdev_message_part, size, 24);
ASSERT_OFFSET(arrowdev_message_part, array, 32);
ASSERT_OFFSET(arrowdev_message_part, tensor, 40);
ASSERT_OFFSET(arrowdev_message_part, integer, 48);
ASSERT_OFFSET(arrowdev_message_part, real, 56);
ASSERT_SIZE(arrowdev_message, 64);
ASSERT_OFFSET(arrowdev_message, struct_size, 0);
ASSERT_OFFSET(arrowdev_message, flags, 4);
ASSERT_OFFSET(arrowdev_message, stream, 8);
ASSERT_OFFSET(arrowdev_message, parts, 16);
ASSERT_OFFSET(arrowdev_message, n_parts, 24);
ASSERT_OFFSET(arrowdev_message, tag, 32);
ASSERT_OFFSET(arrowdev_message, mark, 40);
ASSERT_OFFSET(arrowdev_message, lane, 44);
ASSERT_OFFSET(arrowdev_message, view, 48);
ASSERT_OFFSET(arrowdev_message, plain, 56);
ASSERT_OFFSET(arrowdev_message, reason, 60);
ASSERT_SIZE(arrowdev_receive_options, 48);
ASSERT_OFFSET(arrowdev_receive_options, struct_size, 0);
ASSERT_OFFSET(arrowdev_receive_options, flags, 4);
ASSERT_OFFSET(arrowdev_receive_options, prefetch, 8);
ASSERT_OFFSET(arrowdev_receive_options, allocator_hint_mask, 16);
ASSERT_OFFSET(arrowdev_receive_options, allocator_hint, 20);
ASSERT_OFFSET(arrowdev_receive_options, allocator_stream, 24);
ASSERT_OFFSET(arrowdev_receive_options, lane_order, 32);
ASSERT_OFFSET(arrowdev_receive_options, n_lane_order, 40);
ASSERT_SIZE(arrowdev_share_item, 24);
ASSERT_OFFSET(arrowdev_share_item, offset, 0);
ASSERT_OFFSET(arrowdev_share_item, size, 8);
ASSERT_OFFSET(arrowdev_share_item, hint, 16);
ASSERT_SIZE(arrowdev_share_info, 112);
ASSERT_OFFSET(arrowdev_share_info, struct_size, 0);
ASSERT_OFFSET(arrowdev_share_info, reserved, 4);
ASSERT_OFFSET(arrowdev_share_info, tag, 8);
ASSERT_OFFSET(arrowdev_share_info, items, 16);
ASSERT_OFFSET(arrowdev_share_info, n_items, 24);
ASSERT_OFFSET(arrowdev_share_info, data, 32);
ASSERT_OFFSET(arrowdev_share_info, size, 40);
ASSERT_OFFSET(arrowdev_share_info, token, 48);
ASSERT_SIZE(arrowdev_report, 2048);
ASSERT_OFFSET(arrowdev_report, struct_size, 0);
ASSERT_OFFSET(arrowdev_report, text, 4);
ASSERT_SIZE(arrowdev_finding, 784);
ASSERT_OFFSET(arrowdev_finding, rule, 0);
ASSERT_OFFSET(arrowdev_finding, level, 4);
ASSERT_OFFSET(arrowdev_finding, batch, 8);
ASSERT_OFFSET(arrowdev_finding, field, 16);
ASSERT_OFFSET(arrowdev_finding, message, 272);

const char* arrowdev_status_name(int32_t value) {
  switch (value) {
    case ARROWDEV_OK: return "ok";
    case ARROWDEV_INVALID_ARGUMENT: return "invalid_argument";
    case ARROWDEV_INVALID_DATA: return "invalid_data";
    case ARROWDEV_STALE_HANDLE: return "stale_handle";
    case ARROWDEV_ABI_MISMATCH: return "abi_mismatch";
    case ARROWDEV_UNSUPPORTED: return "unsupported";
    case ARROWDEV_LIMIT: return "limit";
    case ARROWDEV_NO_MEMORY: return "no_memory";
    case ARROWDEV_TIMEOUT: return "timeout";
    case ARROWDEV_CANCELLED: return "cancelled";
    case ARROWDEV_WRONG_STATE: return "wrong_state";
    case ARROWDEV_BUSY: return "busy";
    case ARROWDEV_NOT_FOUND: return "not_found";
    case ARROWDEV_IO: return "io";
    case ARROWDEV_FORKED: return "forked";
    case ARROWDEV_INTERNAL: return "internal";
    case ARROWDEV_END: return "end";
    case ARROWDEV_TOO_LARGE: return "too_large";
    case ARROWDEV_SHUTDOWN: return "shutdown";
    case ARROWDEV_PEER_DIED: return "peer_died";
    case ARROWDEV_WRITER_FAILED: return "writer_failed";
    case ARROWDEV_WRITER_MISSING: return "writer_missing";
    case ARROWDEV_DEADLOCK: return "deadlock";
    case ARROWDEV_DAMAGED: return "damaged";
    case ARROWDEV_NO_DEVICE: return "no_device";
    case ARROWDEV_DEVICE_ERROR: return "device_error";
    case ARROWDEV_DEVICE_LOST: return "device_lost";
    case ARROWDEV_COPY_REQUIRED: return "copy_required";
    default: return NULL;
  }
}

const char* arrowdev_reason_name(int32_t value) {
  switch (value) {
    case ARROWDEV_REASON_NONE: return "none";
    case ARROWDEV_REASON_DEVICE_UNSUPPORTED: return "device_unsupported";
    case ARROWDEV_REASON_DRIVER_MISSING: return "driver_missing";
    case ARROWDEV_REASON_CONTEXT_MISMATCH: return "context_mismatch";
    case ARROWDEV_REASON_EVENT_NOT_USABLE: return "event_not_usable";
    case ARROWDEV_REASON_LIFETIME_UNPROVABLE: return "lifetime_unprovable";
    case ARROWDEV_REASON_CROSSING_PROCESS: return "crossing_process";
    case ARROWDEV_REASON_OUT_OF_DEVICE_MEMORY: return "out_of_device_memory";
    case ARROWDEV_REASON_SHARED: return "shared";
    case ARROWDEV_REASON_DEVICE_LOST: return "device_lost";
    case ARROWDEV_REASON_MISALIGNED: return "misaligned";
    case ARROWDEV_REASON_PINNING_REFUSED: return "pinning_refused";
    default: return NULL;
  }
}

const char* arrowdev_counter_name(int32_t value) {
  switch (value) {
    case ARROWDEV_COUNTER_BYTES_HOST_TO_HOST: return "bytes_host_to_host";
    case ARROWDEV_COUNTER_BYTES_HOST_TO_DEVICE: return "bytes_host_to_device";
    case ARROWDEV_COUNTER_BYTES_DEVICE_TO_HOST: return "bytes_device_to_host";
    case ARROWDEV_COUNTER_BYTES_DEVICE_TO_DEVICE: return "bytes_device_to_device";
    case ARROWDEV_COUNTER_TRANSFERS_HOST_TO_HOST: return "transfers_host_to_host";
    case ARROWDEV_COUNTER_TRANSFERS_HOST_TO_DEVICE: return "transfers_host_to_device";
    case ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_HOST: return "transfers_device_to_host";
    case ARROWDEV_COUNTER_TRANSFERS_DEVICE_TO_DEVICE: return "transfers_device_to_device";
    case ARROWDEV_COUNTER_ZERO_COPY_IMPORTS: return "zero_copy_imports";
    case ARROWDEV_COUNTER_WAITS: return "waits";
    case ARROWDEV_COUNTER_WAIT_NS: return "wait_ns";
    case ARROWDEV_COUNTER_TIMEOUTS: return "timeouts";
    case ARROWDEV_COUNTER_RELEASE_ERRORS: return "release_errors";
    case ARROWDEV_COUNTER_DEVICE_LOSSES: return "device_losses";
    case ARROWDEV_COUNTER_LIVE_ARRAYS: return "live_arrays";
    case ARROWDEV_COUNTER_LIVE_BYTES: return "live_bytes";
    case ARROWDEV_COUNTER_LIVE_EVENTS: return "live_events";
    case ARROWDEV_COUNTER_LIVE_HANDLES: return "live_handles";
    case ARROWDEV_COUNTER_POOLED_BYTES: return "pooled_bytes";
    case ARROWDEV_COUNTER_FALLBACKS_DEVICE_UNSUPPORTED: return "fallbacks_device_unsupported";
    case ARROWDEV_COUNTER_FALLBACKS_DRIVER_MISSING: return "fallbacks_driver_missing";
    case ARROWDEV_COUNTER_FALLBACKS_CONTEXT_MISMATCH: return "fallbacks_context_mismatch";
    case ARROWDEV_COUNTER_FALLBACKS_EVENT_NOT_USABLE: return "fallbacks_event_not_usable";
    case ARROWDEV_COUNTER_FALLBACKS_LIFETIME_UNPROVABLE: return "fallbacks_lifetime_unprovable";
    case ARROWDEV_COUNTER_FALLBACKS_CROSSING_PROCESS: return "fallbacks_crossing_process";
    case ARROWDEV_COUNTER_FALLBACKS_OUT_OF_DEVICE_MEMORY: return "fallbacks_out_of_device_memory";
    case ARROWDEV_COUNTER_FALLBACKS_SHARED: return "fallbacks_shared";
    case ARROWDEV_COUNTER_FALLBACKS_DEVICE_LOST: return "fallbacks_device_lost";
    case ARROWDEV_COUNTER_FALLBACKS_MISALIGNED: return "fallbacks_misaligned";
    case ARROWDEV_COUNTER_FALLBACKS_PINNING_REFUSED: return "fallbacks_pinning_refused";
    default: return NULL;
  }
}

const char* arrowdev_rule_name(int32_t value) {
  switch (value) {
    case ARROWDEV_RULE_SCHEMA: return "schema";
    case ARROWDEV_RULE_LIVE: return "live";
    case ARROWDEV_RULE_BUFFER_COUNT: return "buffer_count";
    case ARROWDEV_RULE_CHILDREN: return "children";
    case ARROWDEV_RULE_LENGTH: return "length";
    case ARROWDEV_RULE_NULL_BUFFER: return "null_buffer";
    case ARROWDEV_RULE_NULL_COUNT: return "null_count";
    case ARROWDEV_RULE_CONTENTS: return "contents";
    case ARROWDEV_RULE_ALIGNMENT: return "alignment";
    case ARROWDEV_RULE_RESERVED: return "reserved";
    case ARROWDEV_RULE_DEVICE_TYPE: return "device_type";
    case ARROWDEV_RULE_DEVICE_ID: return "device_id";
    case ARROWDEV_RULE_EVENT: return "event";
    case ARROWDEV_RULE_ADDRESS: return "address";
    case ARROWDEV_RULE_RELEASE: return "release";
    case ARROWDEV_RULE_RELEASE_CHILDREN: return "release_children";
    case ARROWDEV_RULE_MOVE: return "move";
    case ARROWDEV_RULE_STREAM_CALLBACKS: return "stream_callbacks";
    case ARROWDEV_RULE_STREAM_END: return "stream_end";
    case ARROWDEV_RULE_STREAM_ERROR: return "stream_error";
    case ARROWDEV_RULE_ASYNC_ORDER: return "async_order";
    case ARROWDEV_RULE_ASYNC_REQUEST: return "async_request";
    default: return NULL;
  }
}

const char* arrowdev_level_name(int32_t value) {
  switch (value) {
    case ARROWDEV_LEVEL_MUST: return "must";
    case ARROWDEV_LEVEL_SHOULD: return "should";
    case ARROWDEV_LEVEL_UNCHECKED: return "unchecked";
    default: return NULL;
  }
}

static int32_t enter_abi_check(uint32_t major, uint32_t minor, uint32_t schema_size,
    uint32_t array_size, uint32_t device_array_size, uint32_t device_stream_size,
    uint32_t async_producer_size, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_abi_check, major, minor, schema_size, array_size, device_array_size,
      device_stream_size, async_producer_size, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_abi_check(major, minor, schema_size, array_size, device_array_size,
      device_stream_size, async_producer_size, error));
  return status;
}
int32_t arrowdev_abi_check(uint32_t major, uint32_t minor, uint32_t schema_size,
    uint32_t array_size, uint32_t device_array_size, uint32_t device_stream_size,
    uint32_t async_producer_size, arrowdev_error* error) {
  return enter_abi_check(major, minor, schema_size, array_size, device_array_size,
      device_stream_size, async_producer_size, error);
}

static int32_t enter_release_drain(int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_release_drain, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_release_drain(timeout_ns, error));
  return status;
}
int32_t arrowdev_release_drain(int64_t timeout_ns, arrowdev_error* error) {
  return enter_release_drain(timeout_ns, error);
}

static int32_t enter_backend_describe(int32_t index, arrowdev_backend_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_backend_describe, index, info, error);
  arrowdev_backend_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_backend_describe(index, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_backend_describe(int32_t index, arrowdev_backend_info* info,
    arrowdev_error* error) {
  return enter_backend_describe(index, info, error);
}

static int32_t enter_device_describe(int32_t index, arrowdev_device_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_describe, index, info, error);
  arrowdev_device_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_describe(index, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_device_describe(int32_t index, arrowdev_device_info* info, arrowdev_error* error) {
  return enter_device_describe(index, info, error);
}

static int32_t enter_device_find(const char* name, arrowdev_device_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_find, name, info, error);
  arrowdev_device_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(name);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_find((uintptr_t)name, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_device_find(const char* name, arrowdev_device_info* info, arrowdev_error* error) {
  return enter_device_find(name, info, error);
}

static int32_t enter_device_open(int32_t device_type, int64_t device_id,
    arrowdev_device_handles* handles, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_open, device_type, device_id, handles, error);
  arrowdev_device_handles whole_handles = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(handles, false);
  REQUIRE(handles);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_open(device_type, device_id, &whole_handles, error));
  if (status == ARROWDEV_OK) store_sized(handles, &whole_handles, sizeof whole_handles);
  return status;
}
int32_t arrowdev_device_open(int32_t device_type, int64_t device_id,
    arrowdev_device_handles* handles, arrowdev_error* error) {
  return enter_device_open(device_type, device_id, handles, error);
}

static int32_t enter_device_adopt(const arrowdev_adopt_options* options, arrowdev_device_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_adopt, options, info, error);
  arrowdev_adopt_options whole_options = {0};
  arrowdev_device_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, OVERLAP(SIZED(info), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_adopt(&whole_options, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_device_adopt(const arrowdev_adopt_options* options, arrowdev_device_info* info,
    arrowdev_error* error) {
  return enter_device_adopt(options, info, error);
}

static int32_t enter_device_disown(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_disown, device_type, device_id, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_disown(device_type, device_id, timeout_ns, error));
  return status;
}
int32_t arrowdev_device_disown(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error) {
  return enter_device_disown(device_type, device_id, timeout_ns, error);
}

static int32_t enter_device_limit_pool(int32_t device_type, int64_t device_id,
    int64_t max_idle_bytes, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_limit_pool, device_type, device_id, max_idle_bytes, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_limit_pool(device_type, device_id, max_idle_bytes, error));
  return status;
}
int32_t arrowdev_device_limit_pool(int32_t device_type, int64_t device_id, int64_t max_idle_bytes,
    arrowdev_error* error) {
  return enter_device_limit_pool(device_type, device_id, max_idle_bytes, error);
}

static int32_t enter_device_trim_pool(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_device_trim_pool, device_type, device_id, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_device_trim_pool(device_type, device_id, timeout_ns, error));
  return status;
}
int32_t arrowdev_device_trim_pool(int32_t device_type, int64_t device_id, int64_t timeout_ns,
    arrowdev_error* error) {
  return enter_device_trim_pool(device_type, device_id, timeout_ns, error);
}

static int32_t enter_layout_create(const struct ArrowSchema* schema, arrowdev_layout* layout,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_layout_create, schema, layout, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(layout, OVERLAP(FIXED(layout), FIXED(schema)));
  REQUIRE(schema);
  REQUIRE(layout);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_layout_create((void*)schema, (void*)layout, error));
  return status;
}
int32_t arrowdev_layout_create(const struct ArrowSchema* schema, arrowdev_layout* layout,
    arrowdev_error* error) {
  return enter_layout_create(schema, layout, error);
}

static int32_t enter_layout_export(arrowdev_layout layout, struct ArrowSchema* schema,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_layout_export, layout, schema, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(schema, false);
  REQUIRE(schema);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_layout_export(layout.id, (void*)schema, error));
  return status;
}
int32_t arrowdev_layout_export(arrowdev_layout layout, struct ArrowSchema* schema,
    arrowdev_error* error) {
  return enter_layout_export(layout, schema, error);
}

static int32_t enter_layout_check(arrowdev_layout layout, const struct ArrowArray* source,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_layout_check, layout, source, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(source);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_layout_check(layout.id, (void*)source, error));
  return status;
}
int32_t arrowdev_layout_check(arrowdev_layout layout, const struct ArrowArray* source,
    arrowdev_error* error) {
  return enter_layout_check(layout, source, error);
}

static int32_t enter_layout_close(arrowdev_layout layout, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_layout_close, layout, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_layout_close(layout.id, error));
  return status;
}
int32_t arrowdev_layout_close(arrowdev_layout layout, arrowdev_error* error) {
  return enter_layout_close(layout, error);
}

static int32_t enter_array_import(arrowdev_layout layout, struct ArrowDeviceArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_import, layout, source, options, result, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), FIXED(source)) || OVERLAP(FIXED(result), SIZED(options)));
  REQUIRE(source);
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_import(layout.id, (void*)source, &whole_options, (void*)result, error));
  return status;
}
int32_t arrowdev_array_import(arrowdev_layout layout, struct ArrowDeviceArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_import(layout, source, options, result, error);
}

static int32_t enter_array_import_cpu(arrowdev_layout layout, struct ArrowArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_import_cpu, layout, source, options, result, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), FIXED(source)) || OVERLAP(FIXED(result), SIZED(options)));
  REQUIRE(source);
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_import_cpu(layout.id, (void*)source, &whole_options, (void*)result,
      error));
  return status;
}
int32_t arrowdev_array_import_cpu(arrowdev_layout layout, struct ArrowArray* source,
    const arrowdev_options* options, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_import_cpu(layout, source, options, result, error);
}

static int32_t enter_array_wrap(arrowdev_layout layout, const arrowdev_node* nodes, int64_t n_nodes,
    const arrowdev_buffer* buffers, int64_t n_buffers, const arrowdev_wrap_options* options,
    arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_wrap, layout, nodes, n_nodes, buffers, n_buffers, options, result,
      error);
  arrowdev_wrap_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  REQUIRE(nodes);
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_wrap(layout.id, (uintptr_t)nodes, n_nodes, (uintptr_t)buffers, n_buffers,
      &whole_options, (void*)result, error));
  return status;
}
int32_t arrowdev_array_wrap(arrowdev_layout layout, const arrowdev_node* nodes, int64_t n_nodes,
    const arrowdev_buffer* buffers, int64_t n_buffers, const arrowdev_wrap_options* options,
    arrowdev_array* result, arrowdev_error* error) {
  return enter_array_wrap(layout, nodes, n_nodes, buffers, n_buffers, options, result, error);
}

static int32_t enter_array_export(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowDeviceArray* target,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_export, array, options, timeout_ns, schema, target, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(schema, OVERLAP(FIXED(schema), SIZED(options)) || OVERLAP(FIXED(schema), FIXED(target)));
  CLEAR(target, OVERLAP(FIXED(target), SIZED(options)) || OVERLAP(FIXED(target), FIXED(schema)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(target);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_export(array.id, &whole_options, timeout_ns, (void*)schema, (void*)target,
      error));
  return status;
}
int32_t arrowdev_array_export(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowDeviceArray* target,
    arrowdev_error* error) {
  return enter_array_export(array, options, timeout_ns, schema, target, error);
}

static int32_t enter_array_export_cpu(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowArray* target, int32_t* reason,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_export_cpu, array, options, timeout_ns, schema, target, reason,
      error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(schema, OVERLAP(FIXED(schema), SIZED(options)) || OVERLAP(FIXED(schema), FIXED(target)) || OVERLAP(FIXED(schema), FIXED(reason)));
  CLEAR(target, OVERLAP(FIXED(target), SIZED(options)) || OVERLAP(FIXED(target), FIXED(schema)) || OVERLAP(FIXED(target), FIXED(reason)));
  CLEAR(reason, OVERLAP(FIXED(reason), SIZED(options)) || OVERLAP(FIXED(reason), FIXED(schema)) || OVERLAP(FIXED(reason), FIXED(target)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(target);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_export_cpu(array.id, &whole_options, timeout_ns, (void*)schema,
      (void*)target, (void*)reason, error));
  return status;
}
int32_t arrowdev_array_export_cpu(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowSchema* schema, struct ArrowArray* target, int32_t* reason,
    arrowdev_error* error) {
  return enter_array_export_cpu(array, options, timeout_ns, schema, target, reason, error);
}

static int32_t enter_array_describe(arrowdev_array array, arrowdev_array_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_describe, array, info, error);
  arrowdev_array_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_describe(array.id, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_array_describe(arrowdev_array array, arrowdev_array_info* info,
    arrowdev_error* error) {
  return enter_array_describe(array, info, error);
}

static int32_t enter_array_layout(arrowdev_array array, arrowdev_layout* layout,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_layout, array, layout, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(layout, false);
  REQUIRE(layout);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_layout(array.id, (void*)layout, error));
  return status;
}
int32_t arrowdev_array_layout(arrowdev_array array, arrowdev_layout* layout,
    arrowdev_error* error) {
  return enter_array_layout(array, layout, error);
}

static int32_t enter_array_node(arrowdev_array array, int64_t index, arrowdev_node* node,
    arrowdev_buffer* buffers, int64_t max_buffers, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_node, array, index, node, buffers, max_buffers, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(node, false);
  REQUIRE(node);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_node(array.id, index, (void*)node, (uintptr_t)buffers, max_buffers,
      error));
  return status;
}
int32_t arrowdev_array_node(arrowdev_array array, int64_t index, arrowdev_node* node,
    arrowdev_buffer* buffers, int64_t max_buffers, arrowdev_error* error) {
  return enter_array_node(array, index, node, buffers, max_buffers, error);
}

static int32_t enter_array_slice(arrowdev_array array, int64_t offset, int64_t length,
    arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_slice, array, offset, length, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_slice(array.id, offset, length, (void*)result, error));
  return status;
}
int32_t arrowdev_array_slice(arrowdev_array array, int64_t offset, int64_t length,
    arrowdev_array* result, arrowdev_error* error) {
  return enter_array_slice(array, offset, length, result, error);
}

static int32_t enter_array_select(arrowdev_array array, const int64_t* columns, int64_t n_columns,
    arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_select, array, columns, n_columns, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_select(array.id, (uintptr_t)columns, n_columns, (void*)result, error));
  return status;
}
int32_t arrowdev_array_select(arrowdev_array array, const int64_t* columns, int64_t n_columns,
    arrowdev_array* result, arrowdev_error* error) {
  return enter_array_select(array, columns, n_columns, result, error);
}

static int32_t enter_array_column(arrowdev_array array, int64_t column, arrowdev_array* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_column, array, column, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_column(array.id, column, (void*)result, error));
  return status;
}
int32_t arrowdev_array_column(arrowdev_array array, int64_t column, arrowdev_array* result,
    arrowdev_error* error) {
  return enter_array_column(array, column, result, error);
}

static int32_t enter_array_join(arrowdev_array batch, const arrowdev_column* columns,
    int64_t n_columns, int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_join, batch, columns, n_columns, timeout_ns, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_join(batch.id, (uintptr_t)columns, n_columns, timeout_ns, (void*)result,
      error));
  return status;
}
int32_t arrowdev_array_join(arrowdev_array batch, const arrowdev_column* columns, int64_t n_columns,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_join(batch, columns, n_columns, timeout_ns, result, error);
}

static int32_t enter_array_validate(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_validate, array, options, timeout_ns, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_validate(array.id, &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_array_validate(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_array_validate(array, options, timeout_ns, error);
}

static int32_t enter_array_close(arrowdev_array array, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_close, array, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_close(array.id, error));
  return status;
}
int32_t arrowdev_array_close(arrowdev_array array, arrowdev_error* error) {
  return enter_array_close(array, error);
}

static int32_t enter_array_close_after(arrowdev_array array, int32_t device_type, int64_t device_id,
    uint64_t stream, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_close_after, array, device_type, device_id, stream, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_close_after(array.id, device_type, device_id, stream, error));
  return status;
}
int32_t arrowdev_array_close_after(arrowdev_array array, int32_t device_type, int64_t device_id,
    uint64_t stream, arrowdev_error* error) {
  return enter_array_close_after(array, device_type, device_id, stream, error);
}

static int32_t enter_array_transfer(arrowdev_array array, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_transfer, array, options, timeout_ns, result, error);
  arrowdev_transfer_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_transfer(array.id, &whole_options, timeout_ns, (void*)result, error));
  return status;
}
int32_t arrowdev_array_transfer(arrowdev_array array, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_transfer(array, options, timeout_ns, result, error);
}

static int32_t enter_array_accept(arrowdev_array array, const arrowdev_accept_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_accept, array, options, timeout_ns, result, error);
  arrowdev_accept_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_accept(array.id, &whole_options, timeout_ns, (void*)result, error));
  return status;
}
int32_t arrowdev_array_accept(arrowdev_array array, const arrowdev_accept_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_accept(array, options, timeout_ns, result, error);
}

static int32_t enter_array_allocate(arrowdev_layout layout, const arrowdev_node* nodes,
    int64_t n_nodes, const arrowdev_buffer* buffers, int64_t n_buffers,
    const arrowdev_transfer_options* options, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_allocate, layout, nodes, n_nodes, buffers, n_buffers, options,
      timeout_ns, result, error);
  arrowdev_transfer_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  REQUIRE(nodes);
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_allocate(layout.id, (uintptr_t)nodes, n_nodes, (uintptr_t)buffers,
      n_buffers, &whole_options, timeout_ns, (void*)result, error));
  return status;
}
int32_t arrowdev_array_allocate(arrowdev_layout layout, const arrowdev_node* nodes, int64_t n_nodes,
    const arrowdev_buffer* buffers, int64_t n_buffers, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_array* result, arrowdev_error* error) {
  return enter_array_allocate(layout, nodes, n_nodes, buffers, n_buffers, options, timeout_ns,
      result, error);
}

static int32_t enter_array_wait(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_wait, array, options, timeout_ns, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_wait(array.id, &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_array_wait(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_array_wait(array, options, timeout_ns, error);
}

static int32_t enter_array_cancel(arrowdev_array array, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_array_cancel, array, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_array_cancel(array.id, error));
  return status;
}
int32_t arrowdev_array_cancel(arrowdev_array array, arrowdev_error* error) {
  return enter_array_cancel(array, error);
}

static int32_t enter_event_wait(const struct ArrowDeviceArray* source, int64_t timeout_ns,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_event_wait, source, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(source);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_event_wait((void*)source, timeout_ns, error));
  return status;
}
int32_t arrowdev_event_wait(const struct ArrowDeviceArray* source, int64_t timeout_ns,
    arrowdev_error* error) {
  return enter_event_wait(source, timeout_ns, error);
}

static int32_t enter_lease_begin(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_lease_begin, array, options, timeout_ns, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_lease_begin(array.id, &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_lease_begin(arrowdev_array array, const arrowdev_options* options,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_lease_begin(array, options, timeout_ns, error);
}

static int32_t enter_lease_end(arrowdev_array array, const arrowdev_options* options,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_lease_end, array, options, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_lease_end(array.id, &whole_options, error));
  return status;
}
int32_t arrowdev_lease_end(arrowdev_array array, const arrowdev_options* options,
    arrowdev_error* error) {
  return enter_lease_end(array, options, error);
}

static int32_t enter_tensor_export(arrowdev_array array, const arrowdev_tensor_options* options,
    int64_t timeout_ns, void** tensor, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_tensor_export, array, options, timeout_ns, tensor, error);
  arrowdev_tensor_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(tensor, OVERLAP(FIXED(tensor), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(tensor);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_tensor_export(array.id, &whole_options, timeout_ns, (void*)tensor, error));
  return status;
}
int32_t arrowdev_tensor_export(arrowdev_array array, const arrowdev_tensor_options* options,
    int64_t timeout_ns, void** tensor, arrowdev_error* error) {
  return enter_tensor_export(array, options, timeout_ns, tensor, error);
}

static int32_t enter_tensor_import(void* tensor, const arrowdev_options* options,
    arrowdev_array* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_tensor_import, tensor, options, result, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  REQUIRE(tensor);
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_tensor_import((uintptr_t)tensor, &whole_options, (void*)result, error));
  return status;
}
int32_t arrowdev_tensor_import(void* tensor, const arrowdev_options* options,
    arrowdev_array* result, arrowdev_error* error) {
  return enter_tensor_import(tensor, options, result, error);
}

static int32_t enter_stream_import(struct ArrowDeviceArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_import, source, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), FIXED(source)));
  REQUIRE(source);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_import((void*)source, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_import(struct ArrowDeviceArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error) {
  return enter_stream_import(source, result, error);
}

static int32_t enter_stream_import_cpu(struct ArrowArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_import_cpu, source, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), FIXED(source)));
  REQUIRE(source);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_import_cpu((void*)source, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_import_cpu(struct ArrowArrayStream* source, arrowdev_stream* result,
    arrowdev_error* error) {
  return enter_stream_import_cpu(source, result, error);
}

static int32_t enter_stream_import_async(int32_t depth,
    struct ArrowAsyncDeviceStreamHandler* handler, arrowdev_stream* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_import_async, depth, handler, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(handler, OVERLAP(FIXED(handler), FIXED(result)));
  CLEAR(result, OVERLAP(FIXED(result), FIXED(handler)));
  REQUIRE(handler);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_import_async(depth, (void*)handler, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_import_async(int32_t depth, struct ArrowAsyncDeviceStreamHandler* handler,
    arrowdev_stream* result, arrowdev_error* error) {
  return enter_stream_import_async(depth, handler, result, error);
}

static int32_t enter_stream_create(arrowdev_layout layout, const arrowdev_array* arrays,
    int64_t n_arrays, arrowdev_stream* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_create, layout, arrays, n_arrays, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_create(layout.id, (uintptr_t)arrays, n_arrays, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_create(arrowdev_layout layout, const arrowdev_array* arrays,
    int64_t n_arrays, arrowdev_stream* result, arrowdev_error* error) {
  return enter_stream_create(layout, arrays, n_arrays, result, error);
}

static int32_t enter_stream_transfer(arrowdev_stream stream,
    const arrowdev_transfer_options* options, int32_t prefetch, arrowdev_stream* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_transfer, stream, options, prefetch, result, error);
  arrowdev_transfer_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_transfer(stream.id, &whole_options, prefetch, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_transfer(arrowdev_stream stream, const arrowdev_transfer_options* options,
    int32_t prefetch, arrowdev_stream* result, arrowdev_error* error) {
  return enter_stream_transfer(stream, options, prefetch, result, error);
}

static int32_t enter_stream_layout(arrowdev_stream stream, int64_t timeout_ns,
    arrowdev_layout* layout, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_layout, stream, timeout_ns, layout, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(layout, false);
  REQUIRE(layout);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_layout(stream.id, timeout_ns, (void*)layout, error));
  return status;
}
int32_t arrowdev_stream_layout(arrowdev_stream stream, int64_t timeout_ns, arrowdev_layout* layout,
    arrowdev_error* error) {
  return enter_stream_layout(stream, timeout_ns, layout, error);
}

static int32_t enter_stream_next(arrowdev_stream stream, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_next, stream, timeout_ns, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_next(stream.id, timeout_ns, (void*)result, error));
  return status;
}
int32_t arrowdev_stream_next(arrowdev_stream stream, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_error* error) {
  return enter_stream_next(stream, timeout_ns, result, error);
}

static int32_t enter_stream_export(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowDeviceArrayStream* target, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_export, stream, options, timeout_ns, target, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(target, OVERLAP(FIXED(target), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(target);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_export(stream.id, &whole_options, timeout_ns, (void*)target, error));
  return status;
}
int32_t arrowdev_stream_export(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowDeviceArrayStream* target, arrowdev_error* error) {
  return enter_stream_export(stream, options, timeout_ns, target, error);
}

static int32_t enter_stream_export_cpu(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowArrayStream* target, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_export_cpu, stream, options, timeout_ns, target, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(target, OVERLAP(FIXED(target), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(target);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_export_cpu(stream.id, &whole_options, timeout_ns, (void*)target, error));
  return status;
}
int32_t arrowdev_stream_export_cpu(arrowdev_stream stream, const arrowdev_options* options,
    int64_t timeout_ns, struct ArrowArrayStream* target, arrowdev_error* error) {
  return enter_stream_export_cpu(stream, options, timeout_ns, target, error);
}

static int32_t enter_stream_export_async(arrowdev_stream stream, const arrowdev_options* options,
    struct ArrowAsyncDeviceStreamHandler* handler, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_export_async, stream, options, handler, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(handler);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_export_async(stream.id, &whole_options, (void*)handler, error));
  return status;
}
int32_t arrowdev_stream_export_async(arrowdev_stream stream, const arrowdev_options* options,
    struct ArrowAsyncDeviceStreamHandler* handler, arrowdev_error* error) {
  return enter_stream_export_async(stream, options, handler, error);
}

static int32_t enter_stream_cancel(arrowdev_stream stream, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_cancel, stream, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_cancel(stream.id, error));
  return status;
}
int32_t arrowdev_stream_cancel(arrowdev_stream stream, arrowdev_error* error) {
  return enter_stream_cancel(stream, error);
}

static int32_t enter_stream_close(arrowdev_stream stream, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_stream_close, stream, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_stream_close(stream.id, error));
  return status;
}
int32_t arrowdev_stream_close(arrowdev_stream stream, arrowdev_error* error) {
  return enter_stream_close(stream, error);
}

static int32_t enter_ipc_open(const char* path, arrowdev_stream* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_open, path, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(path);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_open((uintptr_t)path, (void*)result, error));
  return status;
}
int32_t arrowdev_ipc_open(const char* path, arrowdev_stream* result, arrowdev_error* error) {
  return enter_ipc_open(path, result, error);
}

static int32_t enter_ipc_open_descriptor(int32_t descriptor, arrowdev_stream* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_open_descriptor, descriptor, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_open_descriptor(descriptor, (void*)result, error));
  return status;
}
int32_t arrowdev_ipc_open_descriptor(int32_t descriptor, arrowdev_stream* result,
    arrowdev_error* error) {
  return enter_ipc_open_descriptor(descriptor, result, error);
}

static int32_t enter_ipc_open_callback(arrowdev_read_fn read_bytes, arrowdev_seek_fn seek,
    arrowdev_release_fn release, void* context, arrowdev_stream* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_open_callback, read_bytes, seek, release, context, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_open_callback((uintptr_t)read_bytes, (uintptr_t)seek, (uintptr_t)release,
      (uintptr_t)context, (void*)result, error));
  return status;
}
int32_t arrowdev_ipc_open_callback(arrowdev_read_fn read_bytes, arrowdev_seek_fn seek,
    arrowdev_release_fn release, void* context, arrowdev_stream* result, arrowdev_error* error) {
  return enter_ipc_open_callback(read_bytes, seek, release, context, result, error);
}

static int32_t enter_ipc_write(arrowdev_stream stream, const char* path,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_write, stream, path, options, timeout_ns, error);
  arrowdev_ipc_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  REQUIRE(path);
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_write(stream.id, (uintptr_t)path, &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_ipc_write(arrowdev_stream stream, const char* path,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  return enter_ipc_write(stream, path, options, timeout_ns, error);
}

static int32_t enter_ipc_write_descriptor(arrowdev_stream stream, int32_t descriptor,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_write_descriptor, stream, descriptor, options, timeout_ns, error);
  arrowdev_ipc_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_write_descriptor(stream.id, descriptor, &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_ipc_write_descriptor(arrowdev_stream stream, int32_t descriptor,
    const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  return enter_ipc_write_descriptor(stream, descriptor, options, timeout_ns, error);
}

static int32_t enter_ipc_write_callback(arrowdev_stream stream, arrowdev_write_fn write_bytes,
    void* context, const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_ipc_write_callback, stream, write_bytes, context, options, timeout_ns,
      error);
  arrowdev_ipc_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_ipc_write_callback(stream.id, (uintptr_t)write_bytes, (uintptr_t)context,
      &whole_options, timeout_ns, error));
  return status;
}
int32_t arrowdev_ipc_write_callback(arrowdev_stream stream, arrowdev_write_fn write_bytes,
    void* context, const arrowdev_ipc_options* options, int64_t timeout_ns, arrowdev_error* error) {
  return enter_ipc_write_callback(stream, write_bytes, context, options, timeout_ns, error);
}

static int32_t enter_arena_create(const arrowdev_arena_options* options, arrowdev_arena* arena,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_create, options, arena, error);
  arrowdev_arena_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(arena, OVERLAP(FIXED(arena), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE(arena);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_create(&whole_options, (void*)arena, error));
  return status;
}
int32_t arrowdev_arena_create(const arrowdev_arena_options* options, arrowdev_arena* arena,
    arrowdev_error* error) {
  return enter_arena_create(options, arena, error);
}

static int32_t enter_arena_attach(const char* token_or_name, int64_t timeout_ns,
    arrowdev_arena* arena, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_attach, token_or_name, timeout_ns, arena, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(arena, false);
  REQUIRE(token_or_name);
  REQUIRE(arena);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_attach((uintptr_t)token_or_name, timeout_ns, (void*)arena, error));
  return status;
}
int32_t arrowdev_arena_attach(const char* token_or_name, int64_t timeout_ns, arrowdev_arena* arena,
    arrowdev_error* error) {
  return enter_arena_attach(token_or_name, timeout_ns, arena, error);
}

static int32_t enter_arena_attach_descriptor(int32_t descriptor, arrowdev_arena* arena,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_attach_descriptor, descriptor, arena, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(arena, false);
  REQUIRE(arena);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_attach_descriptor(descriptor, (void*)arena, error));
  return status;
}
int32_t arrowdev_arena_attach_descriptor(int32_t descriptor, arrowdev_arena* arena,
    arrowdev_error* error) {
  return enter_arena_attach_descriptor(descriptor, arena, error);
}

static int32_t enter_arena_invite(arrowdev_arena arena, int32_t* descriptor,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_invite, arena, descriptor, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(descriptor, false);
  REQUIRE(descriptor);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_invite(arena.id, (void*)descriptor, error));
  return status;
}
int32_t arrowdev_arena_invite(arrowdev_arena arena, int32_t* descriptor, arrowdev_error* error) {
  return enter_arena_invite(arena, descriptor, error);
}

static int32_t enter_declare_worker(const arrowdev_arena* arenas, int64_t n_arenas, int32_t pooled,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_declare_worker, arenas, n_arenas, pooled, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_declare_worker((uintptr_t)arenas, n_arenas, pooled, error));
  return status;
}
int32_t arrowdev_declare_worker(const arrowdev_arena* arenas, int64_t n_arenas, int32_t pooled,
    arrowdev_error* error) {
  return enter_declare_worker(arenas, n_arenas, pooled, error);
}

static int32_t enter_arena_note_endless_wait(arrowdev_arena arena, int32_t check_threads,
    int32_t* deserted, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_note_endless_wait, arena, check_threads, deserted, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(deserted, false);
  REQUIRE(deserted);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_note_endless_wait(arena.id, check_threads, (void*)deserted, error));
  return status;
}
int32_t arrowdev_arena_note_endless_wait(arrowdev_arena arena, int32_t check_threads,
    int32_t* deserted, arrowdev_error* error) {
  return enter_arena_note_endless_wait(arena, check_threads, deserted, error);
}

static int32_t enter_arena_describe(arrowdev_arena arena, arrowdev_arena_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_describe, arena, info, error);
  arrowdev_arena_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_describe(arena.id, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_arena_describe(arrowdev_arena arena, arrowdev_arena_info* info,
    arrowdev_error* error) {
  return enter_arena_describe(arena, info, error);
}

static int32_t enter_arena_describe_lane(arrowdev_arena arena, int32_t lane,
    arrowdev_lane_info* info, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_describe_lane, arena, lane, info, error);
  arrowdev_lane_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_describe_lane(arena.id, lane, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_arena_describe_lane(arrowdev_arena arena, int32_t lane, arrowdev_lane_info* info,
    arrowdev_error* error) {
  return enter_arena_describe_lane(arena, lane, info, error);
}

static int32_t enter_arena_describe_reader(arrowdev_arena arena, int32_t place,
    arrowdev_reader_info* info, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_describe_reader, arena, place, info, error);
  arrowdev_reader_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_describe_reader(arena.id, place, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_arena_describe_reader(arrowdev_arena arena, int32_t place,
    arrowdev_reader_info* info, arrowdev_error* error) {
  return enter_arena_describe_reader(arena, place, info, error);
}

static int32_t enter_arena_shutdown(arrowdev_arena arena, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_shutdown, arena, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_shutdown(arena.id, error));
  return status;
}
int32_t arrowdev_arena_shutdown(arrowdev_arena arena, arrowdev_error* error) {
  return enter_arena_shutdown(arena, error);
}

static int32_t enter_arena_close(arrowdev_arena arena, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_close, arena, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_close(arena.id, error));
  return status;
}
int32_t arrowdev_arena_close(arrowdev_arena arena, arrowdev_error* error) {
  return enter_arena_close(arena, error);
}

static int32_t enter_arena_unlink(const char* name, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_unlink, name, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(name);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_unlink((uintptr_t)name, error));
  return status;
}
int32_t arrowdev_arena_unlink(const char* name, arrowdev_error* error) {
  return enter_arena_unlink(name, error);
}

static int32_t enter_writer_open(arrowdev_arena arena, int32_t lane, arrowdev_writer* writer,
    int32_t* claimed_lane, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_open, arena, lane, writer, claimed_lane, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(writer, OVERLAP(FIXED(writer), FIXED(claimed_lane)));
  CLEAR(claimed_lane, OVERLAP(FIXED(claimed_lane), FIXED(writer)));
  REQUIRE(writer);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_open(arena.id, lane, (void*)writer, (void*)claimed_lane, error));
  return status;
}
int32_t arrowdev_writer_open(arrowdev_arena arena, int32_t lane, arrowdev_writer* writer,
    int32_t* claimed_lane, arrowdev_error* error) {
  return enter_writer_open(arena, lane, writer, claimed_lane, error);
}

static int32_t enter_writer_send(arrowdev_writer writer, const arrowdev_part* parts,
    int64_t n_parts, uint64_t tag, int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_send, writer, parts, n_parts, tag, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_send(writer.id, (uintptr_t)parts, n_parts, tag, timeout_ns, error));
  return status;
}
int32_t arrowdev_writer_send(arrowdev_writer writer, const arrowdev_part* parts, int64_t n_parts,
    uint64_t tag, int64_t timeout_ns, arrowdev_error* error) {
  return enter_writer_send(writer, parts, n_parts, tag, timeout_ns, error);
}

static int32_t enter_writer_send_array(arrowdev_writer writer, arrowdev_array array,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_send_array, writer, array, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_send_array(writer.id, array.id, timeout_ns, error));
  return status;
}
int32_t arrowdev_writer_send_array(arrowdev_writer writer, arrowdev_array array, int64_t timeout_ns,
    arrowdev_error* error) {
  return enter_writer_send_array(writer, array, timeout_ns, error);
}

static int32_t enter_writer_send_stream(arrowdev_writer writer, arrowdev_stream stream,
    uint64_t tag, int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_send_stream, writer, stream, tag, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_send_stream(writer.id, stream.id, tag, timeout_ns, error));
  return status;
}
int32_t arrowdev_writer_send_stream(arrowdev_writer writer, arrowdev_stream stream, uint64_t tag,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_writer_send_stream(writer, stream, tag, timeout_ns, error);
}

static int32_t enter_writer_begin_unit(arrowdev_writer writer, int64_t size, int64_t timeout_ns,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_begin_unit, writer, size, timeout_ns, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_begin_unit(writer.id, size, timeout_ns, error));
  return status;
}
int32_t arrowdev_writer_begin_unit(arrowdev_writer writer, int64_t size, int64_t timeout_ns,
    arrowdev_error* error) {
  return enter_writer_begin_unit(writer, size, timeout_ns, error);
}

static int32_t enter_writer_write_binary(arrowdev_writer writer, const void* data, int64_t nbytes,
    int64_t timeout_ns, int64_t* offset, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_write_binary, writer, data, nbytes, timeout_ns, offset, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(offset, false);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_write_binary(writer.id, (uintptr_t)data, nbytes, timeout_ns,
      (void*)offset, error));
  return status;
}
int32_t arrowdev_writer_write_binary(arrowdev_writer writer, const void* data, int64_t nbytes,
    int64_t timeout_ns, int64_t* offset, arrowdev_error* error) {
  return enter_writer_write_binary(writer, data, nbytes, timeout_ns, offset, error);
}

static int32_t enter_writer_reserve(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, int64_t* offset, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_reserve, writer, nbytes, timeout_ns, data, offset, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(data, OVERLAP(FIXED(data), FIXED(offset)));
  CLEAR(offset, OVERLAP(FIXED(offset), FIXED(data)));
  REQUIRE(data);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_reserve(writer.id, nbytes, timeout_ns, (void*)data, (void*)offset,
      error));
  return status;
}
int32_t arrowdev_writer_reserve(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, int64_t* offset, arrowdev_error* error) {
  return enter_writer_reserve(writer, nbytes, timeout_ns, data, offset, error);
}

static int32_t enter_writer_commit_unit(arrowdev_writer writer, uint64_t tag, int64_t* span,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_commit_unit, writer, tag, span, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(span, false);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_commit_unit(writer.id, tag, (void*)span, error));
  return status;
}
int32_t arrowdev_writer_commit_unit(arrowdev_writer writer, uint64_t tag, int64_t* span,
    arrowdev_error* error) {
  return enter_writer_commit_unit(writer, tag, span, error);
}

static int32_t enter_writer_abort_unit(arrowdev_writer writer, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_abort_unit, writer, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_abort_unit(writer.id, error));
  return status;
}
int32_t arrowdev_writer_abort_unit(arrowdev_writer writer, arrowdev_error* error) {
  return enter_writer_abort_unit(writer, error);
}

static int32_t enter_writer_reset(arrowdev_writer writer, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_reset, writer, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_reset(writer.id, error));
  return status;
}
int32_t arrowdev_writer_reset(arrowdev_writer writer, arrowdev_error* error) {
  return enter_writer_reset(writer, error);
}

static int32_t enter_writer_finish(arrowdev_writer writer, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_finish, writer, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_finish(writer.id, error));
  return status;
}
int32_t arrowdev_writer_finish(arrowdev_writer writer, arrowdev_error* error) {
  return enter_writer_finish(writer, error);
}

static int32_t enter_writer_fail(arrowdev_writer writer, const char* message,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_fail, writer, message, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(message);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_fail(writer.id, (uintptr_t)message, error));
  return status;
}
int32_t arrowdev_writer_fail(arrowdev_writer writer, const char* message, arrowdev_error* error) {
  return enter_writer_fail(writer, message, error);
}

static int32_t enter_writer_descriptor(arrowdev_writer writer, int32_t* descriptor,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_descriptor, writer, descriptor, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(descriptor, false);
  REQUIRE(descriptor);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_descriptor(writer.id, (void*)descriptor, error));
  return status;
}
int32_t arrowdev_writer_descriptor(arrowdev_writer writer, int32_t* descriptor,
    arrowdev_error* error) {
  return enter_writer_descriptor(writer, descriptor, error);
}

static int32_t enter_writer_cancel(arrowdev_writer writer, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_cancel, writer, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_cancel(writer.id, error));
  return status;
}
int32_t arrowdev_writer_cancel(arrowdev_writer writer, arrowdev_error* error) {
  return enter_writer_cancel(writer, error);
}

static int32_t enter_writer_close(arrowdev_writer writer, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_close, writer, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_close(writer.id, error));
  return status;
}
int32_t arrowdev_writer_close(arrowdev_writer writer, arrowdev_error* error) {
  return enter_writer_close(writer, error);
}

static int32_t enter_writer_abandon(arrowdev_writer writer, const char* failure,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_abandon, writer, failure, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_abandon(writer.id, (uintptr_t)failure, error));
  return status;
}
int32_t arrowdev_writer_abandon(arrowdev_writer writer, const char* failure,
    arrowdev_error* error) {
  return enter_writer_abandon(writer, failure, error);
}

static int32_t enter_reader_open(arrowdev_arena arena, const arrowdev_reader_options* options,
    arrowdev_reader* reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_open, arena, options, reader, error);
  arrowdev_reader_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(reader, OVERLAP(FIXED(reader), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  REQUIRE(reader);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_open(arena.id, &whole_options, (void*)reader, error));
  return status;
}
int32_t arrowdev_reader_open(arrowdev_arena arena, const arrowdev_reader_options* options,
    arrowdev_reader* reader, arrowdev_error* error) {
  return enter_reader_open(arena, options, reader, error);
}

static int32_t enter_reader_receive(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_unit_info* info,
    arrowdev_part* parts, int64_t max_parts, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_receive, reader, lane, options, timeout_ns, info, parts, max_parts,
      error);
  arrowdev_options whole_options = {0};
  arrowdev_unit_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, OVERLAP(SIZED(info), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_receive(reader.id, lane, &whole_options, timeout_ns, &whole_info,
      (uintptr_t)parts, max_parts, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_reader_receive(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_unit_info* info,
    arrowdev_part* parts, int64_t max_parts, arrowdev_error* error) {
  return enter_reader_receive(reader, lane, options, timeout_ns, info, parts, max_parts, error);
}

static int32_t enter_reader_receive_array(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_unit_info* info, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_receive_array, reader, lane, options, timeout_ns, result, info,
      error);
  arrowdev_options whole_options = {0};
  arrowdev_unit_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)) || OVERLAP(FIXED(result), SIZED(info)));
  CLEAR_SIZED(info, OVERLAP(SIZED(info), SIZED(options)) || OVERLAP(SIZED(info), FIXED(result)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_receive_array(reader.id, lane, &whole_options, timeout_ns, (void*)result,
      &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_reader_receive_array(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_array* result,
    arrowdev_unit_info* info, arrowdev_error* error) {
  return enter_reader_receive_array(reader, lane, options, timeout_ns, result, info, error);
}

static int32_t enter_reader_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, arrowdev_stream* result, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_stream, reader, lane, options, result, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_stream(reader.id, lane, &whole_options, (void*)result, error));
  return status;
}
int32_t arrowdev_reader_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, arrowdev_stream* result, arrowdev_error* error) {
  return enter_reader_stream(reader, lane, options, result, error);
}

static int32_t enter_reader_next_unit(arrowdev_reader reader, int32_t lane, int64_t timeout_ns,
    arrowdev_unit_info* info, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_next_unit, reader, lane, timeout_ns, info, error);
  arrowdev_unit_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_next_unit(reader.id, lane, timeout_ns, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_reader_next_unit(arrowdev_reader reader, int32_t lane, int64_t timeout_ns,
    arrowdev_unit_info* info, arrowdev_error* error) {
  return enter_reader_next_unit(reader, lane, timeout_ns, info, error);
}

static int32_t enter_reader_read_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void** data, arrowdev_view* view, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_read_binary, reader, offset, nbytes, data, view, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(data, OVERLAP(FIXED(data), FIXED(view)));
  CLEAR(view, OVERLAP(FIXED(view), FIXED(data)));
  REQUIRE(data);
  REQUIRE(view);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_read_binary(reader.id, offset, nbytes, (void*)data, (void*)view, error));
  return status;
}
int32_t arrowdev_reader_read_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void** data, arrowdev_view* view, arrowdev_error* error) {
  return enter_reader_read_binary(reader, offset, nbytes, data, view, error);
}

static int32_t enter_reader_copy_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void* target, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_copy_binary, reader, offset, nbytes, target, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_copy_binary(reader.id, offset, nbytes, (uintptr_t)target, error));
  return status;
}
int32_t arrowdev_reader_copy_binary(arrowdev_reader reader, int64_t offset, int64_t nbytes,
    void* target, arrowdev_error* error) {
  return enter_reader_copy_binary(reader, offset, nbytes, target, error);
}

static int32_t enter_reader_end_unit(arrowdev_reader reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_end_unit, reader, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_end_unit(reader.id, error));
  return status;
}
int32_t arrowdev_reader_end_unit(arrowdev_reader reader, arrowdev_error* error) {
  return enter_reader_end_unit(reader, error);
}

static int32_t enter_reader_discard(arrowdev_reader reader, int32_t lane, int64_t* dropped,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_discard, reader, lane, dropped, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(dropped, false);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_discard(reader.id, lane, (void*)dropped, error));
  return status;
}
int32_t arrowdev_reader_discard(arrowdev_reader reader, int32_t lane, int64_t* dropped,
    arrowdev_error* error) {
  return enter_reader_discard(reader, lane, dropped, error);
}

static int32_t enter_reader_reset(arrowdev_reader reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_reset, reader, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_reset(reader.id, error));
  return status;
}
int32_t arrowdev_reader_reset(arrowdev_reader reader, arrowdev_error* error) {
  return enter_reader_reset(reader, error);
}

static int32_t enter_reader_next_epoch(arrowdev_reader reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_next_epoch, reader, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_next_epoch(reader.id, error));
  return status;
}
int32_t arrowdev_reader_next_epoch(arrowdev_reader reader, arrowdev_error* error) {
  return enter_reader_next_epoch(reader, error);
}

static int32_t enter_reader_descriptor(arrowdev_reader reader, int32_t* descriptor,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_descriptor, reader, descriptor, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(descriptor, false);
  REQUIRE(descriptor);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_descriptor(reader.id, (void*)descriptor, error));
  return status;
}
int32_t arrowdev_reader_descriptor(arrowdev_reader reader, int32_t* descriptor,
    arrowdev_error* error) {
  return enter_reader_descriptor(reader, descriptor, error);
}

static int32_t enter_reader_cancel(arrowdev_reader reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_cancel, reader, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_cancel(reader.id, error));
  return status;
}
int32_t arrowdev_reader_cancel(arrowdev_reader reader, arrowdev_error* error) {
  return enter_reader_cancel(reader, error);
}

static int32_t enter_reader_close(arrowdev_reader reader, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_close, reader, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_close(reader.id, error));
  return status;
}
int32_t arrowdev_reader_close(arrowdev_reader reader, arrowdev_error* error) {
  return enter_reader_close(reader, error);
}

static int32_t enter_view_parts(arrowdev_view view, arrowdev_part* parts, int64_t max_parts,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_parts, view, parts, max_parts, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(parts);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_parts(view.id, (uintptr_t)parts, max_parts, error));
  return status;
}
int32_t arrowdev_view_parts(arrowdev_view view, arrowdev_part* parts, int64_t max_parts,
    arrowdev_error* error) {
  return enter_view_parts(view, parts, max_parts, error);
}

static int32_t enter_view_array(arrowdev_view view, int64_t part, arrowdev_array* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_array, view, part, result, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(result, false);
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_array(view.id, part, (void*)result, error));
  return status;
}
int32_t arrowdev_view_array(arrowdev_view view, int64_t part, arrowdev_array* result,
    arrowdev_error* error) {
  return enter_view_array(view, part, result, error);
}

static int32_t enter_view_transfer(arrowdev_view view, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_unit_info* info, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_transfer, view, options, timeout_ns, info, error);
  arrowdev_transfer_options whole_options = {0};
  arrowdev_unit_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, OVERLAP(SIZED(info), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  REQUIRE_ZERO(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_transfer(view.id, &whole_options, timeout_ns, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_view_transfer(arrowdev_view view, const arrowdev_transfer_options* options,
    int64_t timeout_ns, arrowdev_unit_info* info, arrowdev_error* error) {
  return enter_view_transfer(view, options, timeout_ns, info, error);
}

static int32_t enter_view_close(arrowdev_view view, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_close, view, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_close(view.id, error));
  return status;
}
int32_t arrowdev_view_close(arrowdev_view view, arrowdev_error* error) {
  return enter_view_close(view, error);
}

static int32_t enter_writer_send_message(arrowdev_writer writer, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_send_message, writer, message, timeout_ns, error);
  arrowdev_message whole_message = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(message, whole_message);
  if (whole_message.stream != 0) whole_message.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_send_message(writer.id, &whole_message, timeout_ns, error));
  return status;
}
int32_t arrowdev_writer_send_message(arrowdev_writer writer, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_writer_send_message(writer, message, timeout_ns, error);
}

static int32_t enter_writer_lend(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, arrowdev_view* view, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_writer_lend, writer, nbytes, timeout_ns, data, view, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(data, OVERLAP(FIXED(data), FIXED(view)));
  CLEAR(view, OVERLAP(FIXED(view), FIXED(data)));
  REQUIRE(data);
  REQUIRE(view);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_writer_lend(writer.id, nbytes, timeout_ns, (void*)data, (void*)view, error));
  return status;
}
int32_t arrowdev_writer_lend(arrowdev_writer writer, int64_t nbytes, int64_t timeout_ns,
    void** data, arrowdev_view* view, arrowdev_error* error) {
  return enter_writer_lend(writer, nbytes, timeout_ns, data, view, error);
}

static int32_t enter_tensor_stack(const arrowdev_dl_tensor* samples, int64_t n_samples, void* batch,
    int64_t size, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_tensor_stack, samples, n_samples, batch, size, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(samples);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_tensor_stack((uintptr_t)samples, n_samples, (uintptr_t)batch, size, error));
  return status;
}
int32_t arrowdev_tensor_stack(const arrowdev_dl_tensor* samples, int64_t n_samples, void* batch,
    int64_t size, arrowdev_error* error) {
  return enter_tensor_stack(samples, n_samples, batch, size, error);
}

static int32_t enter_reader_receive_message(arrowdev_reader reader, int32_t lane,
    const arrowdev_receive_options* options, const arrowdev_transfer_options* target,
    int64_t timeout_ns, arrowdev_message* message, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_receive_message, reader, lane, options, target, timeout_ns,
      message, error);
  arrowdev_receive_options whole_options = {0};
  arrowdev_transfer_options whole_target = {0};
  arrowdev_message whole_message = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(message, OVERLAP(SIZED(message), SIZED(options)) || OVERLAP(SIZED(message), SIZED(target)));
  LOAD_SIZED(options, whole_options);
  LOAD_SIZED(target, whole_target);
  REQUIRE_ZERO(target, whole_target);
  if (whole_target.stream != 0) whole_target.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(message);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_receive_message(reader.id, lane, &whole_options, &whole_target,
      timeout_ns, &whole_message, error));
  if (status == ARROWDEV_OK) store_sized(message, &whole_message, sizeof whole_message);
  return status;
}
int32_t arrowdev_reader_receive_message(arrowdev_reader reader, int32_t lane,
    const arrowdev_receive_options* options, const arrowdev_transfer_options* target,
    int64_t timeout_ns, arrowdev_message* message, arrowdev_error* error) {
  return enter_reader_receive_message(reader, lane, options, target, timeout_ns, message, error);
}

static int32_t enter_reader_receive_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_stream* result,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_reader_receive_stream, reader, lane, options, timeout_ns, result, error);
  arrowdev_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(result, OVERLAP(FIXED(result), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(result);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_reader_receive_stream(reader.id, lane, &whole_options, timeout_ns,
      (void*)result, error));
  return status;
}
int32_t arrowdev_reader_receive_stream(arrowdev_reader reader, int32_t lane,
    const arrowdev_options* options, int64_t timeout_ns, arrowdev_stream* result,
    arrowdev_error* error) {
  return enter_reader_receive_stream(reader, lane, options, timeout_ns, result, error);
}

static int32_t enter_view_tensor(arrowdev_view view, int64_t part,
    const arrowdev_tensor_options* options, int64_t timeout_ns, void** tensor,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_tensor, view, part, options, timeout_ns, tensor, error);
  arrowdev_tensor_options whole_options = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR(tensor, OVERLAP(FIXED(tensor), SIZED(options)));
  LOAD_SIZED(options, whole_options);
  if (whole_options.stream != 0) whole_options.flags |= ARROWDEV_HAS_STREAM;
  REQUIRE(tensor);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_tensor(view.id, part, &whole_options, timeout_ns, (void*)tensor, error));
  return status;
}
int32_t arrowdev_view_tensor(arrowdev_view view, int64_t part,
    const arrowdev_tensor_options* options, int64_t timeout_ns, void** tensor,
    arrowdev_error* error) {
  return enter_view_tensor(view, part, options, timeout_ns, tensor, error);
}

static int32_t enter_view_release_part(arrowdev_view view, int64_t part, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_view_release_part, view, part, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_view_release_part(view.id, part, error));
  return status;
}
int32_t arrowdev_view_release_part(arrowdev_view view, int64_t part, arrowdev_error* error) {
  return enter_view_release_part(view, part, error);
}

static int32_t enter_share_open(const char* token_or_name, arrowdev_share* share,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_open, token_or_name, share, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(share, false);
  REQUIRE(share);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_open((uintptr_t)token_or_name, (void*)share, error));
  return status;
}
int32_t arrowdev_share_open(const char* token_or_name, arrowdev_share* share,
    arrowdev_error* error) {
  return enter_share_open(token_or_name, share, error);
}

static int32_t enter_share_wait(arrowdev_share share, int64_t timeout_ns, int32_t* must_build,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_wait, share, timeout_ns, must_build, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(must_build, false);
  REQUIRE(must_build);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_wait(share.id, timeout_ns, (void*)must_build, error));
  return status;
}
int32_t arrowdev_share_wait(arrowdev_share share, int64_t timeout_ns, int32_t* must_build,
    arrowdev_error* error) {
  return enter_share_wait(share, timeout_ns, must_build, error);
}

static int32_t enter_share_append(arrowdev_share share, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_append, share, message, timeout_ns, error);
  arrowdev_message whole_message = {0};
  int32_t status = ARROWDEV_OK;
  LOAD_SIZED(message, whole_message);
  if (whole_message.stream != 0) whole_message.flags |= ARROWDEV_HAS_STREAM;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_append(share.id, &whole_message, timeout_ns, error));
  return status;
}
int32_t arrowdev_share_append(arrowdev_share share, const arrowdev_message* message,
    int64_t timeout_ns, arrowdev_error* error) {
  return enter_share_append(share, message, timeout_ns, error);
}

static int32_t enter_share_finish(arrowdev_share share, uint64_t tag, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_finish, share, tag, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_finish(share.id, tag, error));
  return status;
}
int32_t arrowdev_share_finish(arrowdev_share share, uint64_t tag, arrowdev_error* error) {
  return enter_share_finish(share, tag, error);
}

static int32_t enter_share_fail(arrowdev_share share, const char* message, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_fail, share, message, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(message);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_fail(share.id, (uintptr_t)message, error));
  return status;
}
int32_t arrowdev_share_fail(arrowdev_share share, const char* message, arrowdev_error* error) {
  return enter_share_fail(share, message, error);
}

static int32_t enter_share_describe(arrowdev_share share, arrowdev_share_info* info,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_describe, share, info, error);
  arrowdev_share_info whole_info = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(info, false);
  REQUIRE(info);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_describe(share.id, &whole_info, error));
  if (status == ARROWDEV_OK) store_sized(info, &whole_info, sizeof whole_info);
  return status;
}
int32_t arrowdev_share_describe(arrowdev_share share, arrowdev_share_info* info,
    arrowdev_error* error) {
  return enter_share_describe(share, info, error);
}

static int32_t enter_share_get(arrowdev_share share, int64_t index, arrowdev_message* message,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_get, share, index, message, error);
  arrowdev_message whole_message = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(message, false);
  REQUIRE(message);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_get(share.id, index, &whole_message, error));
  if (status == ARROWDEV_OK) store_sized(message, &whole_message, sizeof whole_message);
  return status;
}
int32_t arrowdev_share_get(arrowdev_share share, int64_t index, arrowdev_message* message,
    arrowdev_error* error) {
  return enter_share_get(share, index, message, error);
}

static int32_t enter_share_locate(const void* data, int64_t size, arrowdev_share* share,
    int64_t* offset, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_locate, data, size, share, offset, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(share, OVERLAP(FIXED(share), FIXED(offset)));
  CLEAR(offset, OVERLAP(FIXED(offset), FIXED(share)));
  REQUIRE(data);
  REQUIRE(share);
  REQUIRE(offset);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_locate((uintptr_t)data, size, (void*)share, (void*)offset, error));
  return status;
}
int32_t arrowdev_share_locate(const void* data, int64_t size, arrowdev_share* share,
    int64_t* offset, arrowdev_error* error) {
  return enter_share_locate(data, size, share, offset, error);
}

static int32_t enter_share_map(arrowdev_share share, int64_t offset, int64_t size, void** data,
    arrowdev_view* view, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_map, share, offset, size, data, view, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(data, OVERLAP(FIXED(data), FIXED(view)));
  CLEAR(view, OVERLAP(FIXED(view), FIXED(data)));
  REQUIRE(data);
  REQUIRE(view);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_map(share.id, offset, size, (void*)data, (void*)view, error));
  return status;
}
int32_t arrowdev_share_map(arrowdev_share share, int64_t offset, int64_t size, void** data,
    arrowdev_view* view, arrowdev_error* error) {
  return enter_share_map(share, offset, size, data, view, error);
}

static int32_t enter_share_close(arrowdev_share share, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_share_close, share, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_share_close(share.id, error));
  return status;
}
int32_t arrowdev_share_close(arrowdev_share share, arrowdev_error* error) {
  return enter_share_close(share, error);
}

static int32_t enter_counter_read(int32_t counter, int32_t device_type, int64_t device_id,
    int64_t* value, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_counter_read, counter, device_type, device_id, value, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(value, false);
  REQUIRE(value);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_counter_read(counter, device_type, device_id, (void*)value, error));
  return status;
}
int32_t arrowdev_counter_read(int32_t counter, int32_t device_type, int64_t device_id,
    int64_t* value, arrowdev_error* error) {
  return enter_counter_read(counter, device_type, device_id, value, error);
}

static int32_t enter_subscription_open(arrowdev_notice_fn callback, arrowdev_release_fn release,
    void* context, arrowdev_subscription* subscription, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_subscription_open, callback, release, context, subscription, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(subscription, false);
  REQUIRE(subscription);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_subscription_open((uintptr_t)callback, (uintptr_t)release, (uintptr_t)context,
      (void*)subscription, error));
  return status;
}
int32_t arrowdev_subscription_open(arrowdev_notice_fn callback, arrowdev_release_fn release,
    void* context, arrowdev_subscription* subscription, arrowdev_error* error) {
  return enter_subscription_open(callback, release, context, subscription, error);
}

static int32_t enter_subscription_close(arrowdev_subscription subscription, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_subscription_close, subscription, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_subscription_close(subscription.id, error));
  return status;
}
int32_t arrowdev_subscription_close(arrowdev_subscription subscription, arrowdev_error* error) {
  return enter_subscription_close(subscription, error);
}

static int32_t enter_notice_subscribe(arrowdev_notice_fn callback, void* context,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_notice_subscribe, callback, context, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_notice_subscribe((uintptr_t)callback, (uintptr_t)context, error));
  return status;
}
int32_t arrowdev_notice_subscribe(arrowdev_notice_fn callback, void* context,
    arrowdev_error* error) {
  return enter_notice_subscribe(callback, context, error);
}

static int32_t enter_trace_start(const char* path, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_trace_start, path, error);
  int32_t status = ARROWDEV_OK;
  REQUIRE(path);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_trace_start((uintptr_t)path, error));
  return status;
}
int32_t arrowdev_trace_start(const char* path, arrowdev_error* error) {
  return enter_trace_start(path, error);
}

static int32_t enter_trace_stop(arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_trace_stop, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_trace_stop(error));
  return status;
}
int32_t arrowdev_trace_stop(arrowdev_error* error) {
  return enter_trace_stop(error);
}

static int32_t enter_trace_mark(const char* name, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_trace_mark, name, error);
  int32_t status = ARROWDEV_OK;
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_trace_mark((uintptr_t)name, error));
  return status;
}
int32_t arrowdev_trace_mark(const char* name, arrowdev_error* error) {
  return enter_trace_mark(name, error);
}

static int32_t enter_arena_report(arrowdev_arena arena, arrowdev_report* verdict,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_arena_report, arena, verdict, error);
  arrowdev_report whole_verdict = {0};
  int32_t status = ARROWDEV_OK;
  CLEAR_SIZED(verdict, false);
  REQUIRE(verdict);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_arena_report(arena.id, &whole_verdict, error));
  if (status == ARROWDEV_OK) store_sized(verdict, &whole_verdict, sizeof whole_verdict);
  return status;
}
int32_t arrowdev_arena_report(arrowdev_arena arena, arrowdev_report* verdict,
    arrowdev_error* error) {
  return enter_arena_report(arena, verdict, error);
}

static int32_t enter_producer_check_array(struct ArrowSchema* schema,
    struct ArrowDeviceArray* source, int64_t timeout_ns, arrowdev_finding* findings,
    int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_producer_check_array, schema, source, timeout_ns, findings, max_findings,
      n_findings, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(n_findings, OVERLAP(FIXED(n_findings), FIXED(schema)) || OVERLAP(FIXED(n_findings), FIXED(source)));
  REQUIRE(schema);
  REQUIRE(source);
  REQUIRE(n_findings);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_producer_check_array((void*)schema, (void*)source, timeout_ns,
      (uintptr_t)findings, max_findings, (void*)n_findings, error));
  return status;
}
int32_t arrowdev_producer_check_array(struct ArrowSchema* schema, struct ArrowDeviceArray* source,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error) {
  return enter_producer_check_array(schema, source, timeout_ns, findings, max_findings, n_findings,
      error);
}

static int32_t enter_producer_check_array_cpu(struct ArrowSchema* schema, struct ArrowArray* source,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_producer_check_array_cpu, schema, source, findings, max_findings,
      n_findings, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(n_findings, OVERLAP(FIXED(n_findings), FIXED(schema)) || OVERLAP(FIXED(n_findings), FIXED(source)));
  REQUIRE(schema);
  REQUIRE(source);
  REQUIRE(n_findings);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_producer_check_array_cpu((void*)schema, (void*)source, (uintptr_t)findings,
      max_findings, (void*)n_findings, error));
  return status;
}
int32_t arrowdev_producer_check_array_cpu(struct ArrowSchema* schema, struct ArrowArray* source,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  return enter_producer_check_array_cpu(schema, source, findings, max_findings, n_findings,
      error);
}

static int32_t enter_producer_check_stream(struct ArrowDeviceArrayStream* source,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_producer_check_stream, source, timeout_ns, findings, max_findings,
      n_findings, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(n_findings, OVERLAP(FIXED(n_findings), FIXED(source)));
  REQUIRE(source);
  REQUIRE(n_findings);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_producer_check_stream((void*)source, timeout_ns, (uintptr_t)findings,
      max_findings, (void*)n_findings, error));
  return status;
}
int32_t arrowdev_producer_check_stream(struct ArrowDeviceArrayStream* source, int64_t timeout_ns,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  return enter_producer_check_stream(source, timeout_ns, findings, max_findings, n_findings,
      error);
}

static int32_t enter_producer_check_stream_cpu(struct ArrowArrayStream* source, int64_t timeout_ns,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_producer_check_stream_cpu, source, timeout_ns, findings, max_findings,
      n_findings, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(n_findings, OVERLAP(FIXED(n_findings), FIXED(source)));
  REQUIRE(source);
  REQUIRE(n_findings);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_producer_check_stream_cpu((void*)source, timeout_ns, (uintptr_t)findings,
      max_findings, (void*)n_findings, error));
  return status;
}
int32_t arrowdev_producer_check_stream_cpu(struct ArrowArrayStream* source, int64_t timeout_ns,
    arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings, arrowdev_error* error) {
  return enter_producer_check_stream_cpu(source, timeout_ns, findings, max_findings, n_findings,
      error);
}

static int32_t enter_producer_check_async(arrowdev_async_start_fn start, void* context,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error) {
  FORWARD_IF_FORKED(enter_producer_check_async, start, context, timeout_ns, findings, max_findings,
      n_findings, error);
  int32_t status = ARROWDEV_OK;
  CLEAR(n_findings, false);
  REQUIRE(n_findings);
  CHECK(check_runtime(error));
  CHECK(arrowdev_go_producer_check_async((uintptr_t)start, (uintptr_t)context, timeout_ns,
      (uintptr_t)findings, max_findings, (void*)n_findings, error));
  return status;
}
int32_t arrowdev_producer_check_async(arrowdev_async_start_fn start, void* context,
    int64_t timeout_ns, arrowdev_finding* findings, int64_t max_findings, int64_t* n_findings,
    arrowdev_error* error) {
  return enter_producer_check_async(start, context, timeout_ns, findings, max_findings, n_findings,
      error);
}
