# Code generated from abi/internal/spec. DO NOT EDIT.
# fmt: off
"""The ctypes declarations of arrowdev.h."""

import ctypes
from typing import Any

VERSION = "0.3.0"
ABI_MAJOR = 1
ABI_MINOR = 2

OK = 0
INVALID_ARGUMENT = 1
INVALID_DATA = 2
STALE_HANDLE = 3
ABI_MISMATCH = 4
UNSUPPORTED = 5
LIMIT = 6
NO_MEMORY = 7
TIMEOUT = 8
CANCELLED = 9
WRONG_STATE = 10
BUSY = 11
NOT_FOUND = 12
IO = 13
FORKED = 14
INTERNAL = 15
END = 16
TOO_LARGE = 17
SHUTDOWN = 18
PEER_DIED = 19
WRITER_FAILED = 20
WRITER_MISSING = 21
DEADLOCK = 22
DAMAGED = 23
NO_DEVICE = 24
DEVICE_ERROR = 25
DEVICE_LOST = 26
COPY_REQUIRED = 27

REASON_NONE = 0
REASON_DEVICE_UNSUPPORTED = 1
REASON_DRIVER_MISSING = 2
REASON_CONTEXT_MISMATCH = 3
REASON_EVENT_NOT_USABLE = 4
REASON_LIFETIME_UNPROVABLE = 5
REASON_CROSSING_PROCESS = 6
REASON_OUT_OF_DEVICE_MEMORY = 7
REASON_SHARED = 8
REASON_DEVICE_LOST = 9
REASON_MISALIGNED = 10
REASON_PINNING_REFUSED = 11

HAS_STREAM = 1
HAS_DEVICE_ID = 2
ALLOW_COPY = 4
ALWAYS_COPY = 8
CPU_FALLBACK = 16
FINISHED = 32
EXCLUSIVE = 64
ACCEPT_PINNED = 128
ACCEPT_MANAGED = 256
NO_EVENTS = 512
VALIDATE_FULL = 1024
NO_WAIT = 2048
UNVERSIONED = 4096
ROTATE = 8192
TAGS_AS_MARKS = 16384
QUICK = 32768
NO_COMMIT = 65536
CALLER_COPIES = 131072
ARRAY_API = 1048576
LASTING_STREAM = 2097152

CAN_IMPORT_EVENTS = 1
CAN_WAIT_ON_STREAM = 2
CAN_PIN = 4
CAN_LOCATE = 8
CAN_COPY_PEER = 16

HOLDER_CONTEXT = 0
HOLDER_STREAM = 1
HOLDER_DEVICE_STREAM = 2

FORM_STREAM = 0
FORM_FILE = 1

COMPRESSION_NONE = 0
COMPRESSION_LZ4 = 1
COMPRESSION_ZSTD = 2

KIND_POOL = 0
KIND_RING = 1

ANY_WRITERS = -1

LANE_UNCLAIMED = 0
LANE_OPEN = 1
LANE_FINISHED = 2
LANE_FAILED = 3
LANE_DEAD = 4

PART_BYTES = 0
PART_ARRAY = 1
PART_TENSOR = 2
PART_TEXT = 3
PART_INTEGER = 4
PART_REAL = 5
PART_BOOLEAN = 6
PART_NULL = 7

MARK_NONE = 0
MARK_TABLE = 1
MARK_BATCH = 2
MARK_FAILURE = 3

HINT_STAY = 2147483648

COUNTER_BYTES_HOST_TO_HOST = 0
COUNTER_BYTES_HOST_TO_DEVICE = 1
COUNTER_BYTES_DEVICE_TO_HOST = 2
COUNTER_BYTES_DEVICE_TO_DEVICE = 3
COUNTER_TRANSFERS_HOST_TO_HOST = 4
COUNTER_TRANSFERS_HOST_TO_DEVICE = 5
COUNTER_TRANSFERS_DEVICE_TO_HOST = 6
COUNTER_TRANSFERS_DEVICE_TO_DEVICE = 7
COUNTER_ZERO_COPY_IMPORTS = 8
COUNTER_WAITS = 9
COUNTER_WAIT_NS = 10
COUNTER_TIMEOUTS = 11
COUNTER_RELEASE_ERRORS = 12
COUNTER_DEVICE_LOSSES = 13
COUNTER_LIVE_ARRAYS = 14
COUNTER_LIVE_BYTES = 15
COUNTER_LIVE_EVENTS = 16
COUNTER_LIVE_HANDLES = 17
COUNTER_POOLED_BYTES = 18
COUNTER_FALLBACKS_DEVICE_UNSUPPORTED = 19
COUNTER_FALLBACKS_DRIVER_MISSING = 20
COUNTER_FALLBACKS_CONTEXT_MISMATCH = 21
COUNTER_FALLBACKS_EVENT_NOT_USABLE = 22
COUNTER_FALLBACKS_LIFETIME_UNPROVABLE = 23
COUNTER_FALLBACKS_CROSSING_PROCESS = 24
COUNTER_FALLBACKS_OUT_OF_DEVICE_MEMORY = 25
COUNTER_FALLBACKS_SHARED = 26
COUNTER_FALLBACKS_DEVICE_LOST = 27
COUNTER_FALLBACKS_MISALIGNED = 28
COUNTER_FALLBACKS_PINNING_REFUSED = 29

NOTICE_FALLBACK = 1
NOTICE_TIMEOUT = 2
NOTICE_DEVICE_LOST = 3
NOTICE_RELEASE_ERROR = 4
NOTICE_UNCLAIMED_LANE = 5
NOTICE_UNREAD_UNITS = 6
NOTICE_UNCLAIMED_PLACE = 7
NOTICE_FORK_DENIED = 8

RULE_SCHEMA = 0
RULE_LIVE = 1
RULE_BUFFER_COUNT = 2
RULE_CHILDREN = 3
RULE_LENGTH = 4
RULE_NULL_BUFFER = 5
RULE_NULL_COUNT = 6
RULE_CONTENTS = 7
RULE_ALIGNMENT = 8
RULE_RESERVED = 9
RULE_DEVICE_TYPE = 10
RULE_DEVICE_ID = 11
RULE_EVENT = 12
RULE_ADDRESS = 13
RULE_RELEASE = 14
RULE_RELEASE_CHILDREN = 15
RULE_MOVE = 16
RULE_STREAM_CALLBACKS = 17
RULE_STREAM_END = 18
RULE_STREAM_ERROR = 19
RULE_ASYNC_ORDER = 20
RULE_ASYNC_REQUEST = 21

LEVEL_MUST = 0
LEVEL_SHOULD = 1
LEVEL_UNCHECKED = 2

DeviceReadFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ctypes.c_int64)
DevicePollFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)
ReleaseFn = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
AllocateFn = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_uint64)
FreeFn = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64)
ReadFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64,
    ctypes.c_void_p, ctypes.c_void_p)
WriteFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64,
    ctypes.c_void_p, ctypes.c_void_p)
SeekFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int32,
    ctypes.c_void_p, ctypes.c_void_p)
NoticeFn = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int32, ctypes.c_int32, ctypes.c_int32,
    ctypes.c_int64, ctypes.c_char_p)
AsyncStartFn = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p)


class ErrorReport(ctypes.Structure):
    """arrowdev_error."""

    _fields_ = (
        ("status", ctypes.c_int32),
        ("reason", ctypes.c_int32),
        ("lane", ctypes.c_int32),
        ("message", ctypes.c_char * 4084),
    )


class Options(ctypes.Structure):
    """arrowdev_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("stream", ctypes.c_uint64),
    )


class BackendInfo(ctypes.Structure):
    """arrowdev_backend_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("built_in", ctypes.c_int32),
        ("device_count", ctypes.c_int64),
        ("name", ctypes.c_char * 16),
        ("problem", ctypes.c_char * 512),
    )


class DeviceInfo(ctypes.Structure):
    """arrowdev_device_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int64),
        ("pinned_type", ctypes.c_int32),
        ("managed_type", ctypes.c_int32),
        ("capabilities", ctypes.c_uint32),
        ("software", ctypes.c_int32),
        ("lost", ctypes.c_int32),
        ("reason", ctypes.c_int32),
        ("memory_bytes", ctypes.c_int64),
        ("alignment", ctypes.c_int64),
        ("name", ctypes.c_char * 48),
        ("model", ctypes.c_char * 128),
        ("driver", ctypes.c_char * 128),
        ("note", ctypes.c_char * 1024),
    )


class DeviceHandles(ctypes.Structure):
    """arrowdev_device_handles."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("queue_family", ctypes.c_uint32),
        ("context", ctypes.c_uint64),
        ("device", ctypes.c_uint64),
        ("instance", ctypes.c_uint64),
        ("stream", ctypes.c_uint64),
    )


class AdoptOptions(ctypes.Structure):
    """arrowdev_adopt_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("device_type", ctypes.c_int32),
        ("context", ctypes.c_uint64),
        ("device", ctypes.c_uint64),
        ("stream", ctypes.c_uint64),
        ("device_id", ctypes.c_int64),
        ("read", ctypes.c_void_p),
        ("poll", ctypes.c_void_p),
        ("callback_context", ctypes.c_void_p),
    )


class Node(ctypes.Structure):
    """arrowdev_node."""

    _fields_ = (
        ("length", ctypes.c_int64),
        ("null_count", ctypes.c_int64),
        ("offset", ctypes.c_int64),
        ("n_buffers", ctypes.c_int64),
    )


class Buffer(ctypes.Structure):
    """arrowdev_buffer."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("allocation", ctypes.c_uint64),
        ("offset", ctypes.c_int64),
    )


class WrapOptions(ctypes.Structure):
    """arrowdev_wrap_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("device_type", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
        ("device_id", ctypes.c_int64),
        ("stream", ctypes.c_uint64),
        ("release", ctypes.c_void_p),
        ("release_context", ctypes.c_void_p),
    )


class Column(ctypes.Structure):
    """arrowdev_column."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("array", ctypes.c_uint64),
    )


class ArrayInfo(ctypes.Structure):
    """arrowdev_array_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int64),
        ("length", ctypes.c_int64),
        ("null_count", ctypes.c_int64),
        ("n_children", ctypes.c_int64),
        ("n_nodes", ctypes.c_int64),
        ("reason", ctypes.c_int32),
        ("leased", ctypes.c_int32),
    )


class TransferOptions(ctypes.Structure):
    """arrowdev_transfer_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("device_type", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
        ("device_id", ctypes.c_int64),
        ("stream", ctypes.c_uint64),
        ("allocate", ctypes.c_void_p),
        ("free", ctypes.c_void_p),
        ("allocator_context", ctypes.c_void_p),
    )


class AcceptedDevice(ctypes.Structure):
    """arrowdev_accepted_device."""

    _fields_ = (
        ("device_type", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
        ("device_id", ctypes.c_int64),
    )


class AcceptOptions(ctypes.Structure):
    """arrowdev_accept_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("devices", ctypes.c_void_p),
        ("n_devices", ctypes.c_int64),
        ("context", ctypes.c_uint64),
    )


class TensorOptions(ctypes.Structure):
    """arrowdev_tensor_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("stream", ctypes.c_uint64),
        ("type_bits", ctypes.c_int32),
        ("type_code", ctypes.c_int32),
        ("ndim", ctypes.c_int64),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
    )


class IPCOptions(ctypes.Structure):
    """arrowdev_ipc_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("form", ctypes.c_int32),
        ("compression", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
    )


class ArenaOptions(ctypes.Structure):
    """arrowdev_arena_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("kind", ctypes.c_int32),
        ("capacity", ctypes.c_int64),
        ("segment_size", ctypes.c_int64),
        ("lanes", ctypes.c_int32),
        ("max_units", ctypes.c_int32),
        ("name", ctypes.c_char_p),
        ("memo_size", ctypes.c_int64),
        ("limit", ctypes.c_int64),
        ("readers", ctypes.c_int32),
        ("broadcast", ctypes.c_int32),
    )


class ArenaInfo(ctypes.Structure):
    """arrowdev_arena_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("kind", ctypes.c_int32),
        ("capacity", ctypes.c_int64),
        ("segment_size", ctypes.c_int64),
        ("lanes", ctypes.c_int32),
        ("max_units", ctypes.c_int32),
        ("descriptor", ctypes.c_int32),
        ("format_version", ctypes.c_int32),
        ("shut_down", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
        ("epoch", ctypes.c_uint64),
        ("data", ctypes.c_void_p),
        ("data_size", ctypes.c_int64),
        ("token", ctypes.c_char * 4096),
        ("limit", ctypes.c_int64),
        ("memory_bytes", ctypes.c_int64),
        ("readers", ctypes.c_int32),
        ("broadcast", ctypes.c_int32),
        ("any_writers", ctypes.c_int32),
        ("reserved_2", ctypes.c_int32),
    )


class LaneInfo(ctypes.Structure):
    """arrowdev_lane_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("state", ctypes.c_int32),
        ("used_bytes", ctypes.c_int64),
        ("high_water_bytes", ctypes.c_int64),
        ("unread_units", ctypes.c_int64),
        ("held_units", ctypes.c_int64),
        ("held_bytes", ctypes.c_int64),
        ("committed_units", ctypes.c_int64),
        ("writer_blocked_ns", ctypes.c_int64),
        ("reader_blocked_ns", ctypes.c_int64),
    )


class ReaderInfo(ctypes.Structure):
    """arrowdev_reader_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("state", ctypes.c_int32),
        ("process", ctypes.c_int32),
        ("slowest", ctypes.c_int32),
        ("taken_units", ctypes.c_int64),
        ("unread_units", ctypes.c_int64),
        ("held_units", ctypes.c_int64),
        ("held_bytes", ctypes.c_int64),
        ("lost_units", ctypes.c_int64),
        ("blocked_ns", ctypes.c_int64),
    )


class Part(ctypes.Structure):
    """arrowdev_part."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("array", ctypes.c_uint64),
    )


class ReaderOptions(ctypes.Structure):
    """arrowdev_reader_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("attach_timeout_ns", ctypes.c_int64),
        ("pinned_type", ctypes.c_int32),
        ("reserved", ctypes.c_int32),
        ("pinned_id", ctypes.c_int64),
    )


class UnitInfo(ctypes.Structure):
    """arrowdev_unit_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("lane", ctypes.c_int32),
        ("tag", ctypes.c_uint64),
        ("n_parts", ctypes.c_int64),
        ("view", ctypes.c_uint64),
        ("span", ctypes.c_int64),
        ("sequence", ctypes.c_uint64),
        ("epoch", ctypes.c_uint64),
    )


class DLTensor(ctypes.Structure):
    """arrowdev_dl_tensor."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


class MessagePart(ctypes.Structure):
    """arrowdev_message_part."""

    _fields_ = (
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int32),
        ("hint", ctypes.c_uint32),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("array", ctypes.c_uint64),
        ("tensor", ctypes.c_void_p),
        ("integer", ctypes.c_int64),
        ("real", ctypes.c_double),
    )


class Message(ctypes.Structure):
    """arrowdev_message."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("stream", ctypes.c_uint64),
        ("parts", ctypes.c_void_p),
        ("n_parts", ctypes.c_int64),
        ("tag", ctypes.c_uint64),
        ("mark", ctypes.c_int32),
        ("lane", ctypes.c_int32),
        ("view", ctypes.c_uint64),
        ("plain", ctypes.c_int32),
        ("reason", ctypes.c_int32),
    )


class ReceiveOptions(ctypes.Structure):
    """arrowdev_receive_options."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("flags", ctypes.c_uint32),
        ("prefetch", ctypes.c_int64),
        ("allocator_hint_mask", ctypes.c_uint32),
        ("allocator_hint", ctypes.c_uint32),
        ("allocator_stream", ctypes.c_uint64),
        ("lane_order", ctypes.c_void_p),
        ("n_lane_order", ctypes.c_int64),
    )


class ShareItem(ctypes.Structure):
    """arrowdev_share_item."""

    _fields_ = (
        ("offset", ctypes.c_int64),
        ("size", ctypes.c_int64),
        ("hint", ctypes.c_int64),
    )


class ShareInfo(ctypes.Structure):
    """arrowdev_share_info."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("reserved", ctypes.c_int32),
        ("tag", ctypes.c_uint64),
        ("items", ctypes.c_void_p),
        ("n_items", ctypes.c_int64),
        ("data", ctypes.c_void_p),
        ("size", ctypes.c_int64),
        ("token", ctypes.c_char * 64),
    )


class Report(ctypes.Structure):
    """arrowdev_report."""

    _fields_ = (
        ("struct_size", ctypes.c_uint32),
        ("text", ctypes.c_char * 2044),
    )


class Finding(ctypes.Structure):
    """arrowdev_finding."""

    _fields_ = (
        ("rule", ctypes.c_int32),
        ("level", ctypes.c_int32),
        ("batch", ctypes.c_int64),
        ("field", ctypes.c_char * 256),
        ("message", ctypes.c_char * 512),
    )


# Each function's result type, then its argument types.
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "arrowdev_abi_check": (
        ctypes.c_int32, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32,
        ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p,
    ),
    "arrowdev_version_string": (
        ctypes.c_char_p,
    ),
    "arrowdev_release_drain": (
        ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_status_name": (
        ctypes.c_char_p, ctypes.c_int32,
    ),
    "arrowdev_reason_name": (
        ctypes.c_char_p, ctypes.c_int32,
    ),
    "arrowdev_backend_describe": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_device_describe": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_device_find": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_device_open": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_device_adopt": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_device_disown": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_device_limit_pool": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_device_trim_pool": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_layout_create": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_layout_export": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_layout_check": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_layout_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_array_import": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_import_cpu": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_wrap": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_export": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_export_cpu": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_describe": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_layout": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_node": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_array_slice": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_select": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_column": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_join": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_validate": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_array_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_array_close_after": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_int64, ctypes.c_uint64,
        ctypes.c_void_p,
    ),
    "arrowdev_array_transfer": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_accept": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_array_allocate": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_array_wait": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_array_cancel": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_event_wait": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_lease_begin": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_lease_end": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_tensor_export": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_tensor_import": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_capsule_destructor": (
        ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_object_releaser": (
        ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_stream_import": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_import_cpu": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_import_async": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_create": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_stream_transfer": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int32, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_stream_layout": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_next": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_export": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_stream_export_cpu": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_stream_export_async": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_stream_cancel": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_stream_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_ipc_open": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_ipc_open_descriptor": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_ipc_open_callback": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_ipc_write": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p,
    ),
    "arrowdev_ipc_write_descriptor": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p,
    ),
    "arrowdev_ipc_write_callback": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_arena_create": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_attach": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_attach_descriptor": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_invite": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_declare_worker": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int32, ctypes.c_void_p,
    ),
    "arrowdev_arena_note_endless_wait": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_describe": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_describe_lane": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_describe_reader": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_shutdown": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_arena_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_arena_unlink": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_open": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_writer_send": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_uint64,
        ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_writer_send_array": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_writer_send_stream": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_int64,
        ctypes.c_void_p,
    ),
    "arrowdev_writer_begin_unit": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_writer_write_binary": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_reserve": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_commit_unit": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_abort_unit": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_reset": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_finish": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_fail": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_descriptor": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_writer_cancel": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_abandon": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_before_exit": (
        None, ctypes.c_int32, ctypes.c_char_p,
    ),
    "arrowdev_reader_open": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_receive": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_reader_receive_array": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_stream": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_reader_next_unit": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_reader_read_binary": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_copy_binary": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_reader_end_unit": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_reader_discard": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_reset": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_reader_next_epoch": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_reader_descriptor": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_cancel": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_reader_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_view_parts": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_view_array": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_view_transfer": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_view_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_writer_send_message": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_writer_lend": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_tensor_stack": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p,
    ),
    "arrowdev_reader_receive_message": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_reader_receive_stream": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_view_tensor": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_view_release_part": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_share_open": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_share_wait": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_share_append": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
    ),
    "arrowdev_share_finish": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_share_fail": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_share_describe": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_share_get": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_share_locate": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_share_map": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_share_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_counter_read": (
        ctypes.c_int32, ctypes.c_int32, ctypes.c_int32, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_subscription_open": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
        ctypes.c_void_p,
    ),
    "arrowdev_subscription_close": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p,
    ),
    "arrowdev_notice_subscribe": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_counter_name": (
        ctypes.c_char_p, ctypes.c_int32,
    ),
    "arrowdev_trace_start": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_trace_stop": (
        ctypes.c_int32, ctypes.c_void_p,
    ),
    "arrowdev_trace_mark": (
        ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p,
    ),
    "arrowdev_arena_report": (
        ctypes.c_int32, ctypes.c_uint64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_producer_check_array": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_producer_check_array_cpu": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_producer_check_stream": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_producer_check_stream_cpu": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64,
        ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_producer_check_async": (
        ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p,
        ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p,
    ),
    "arrowdev_rule_name": (
        ctypes.c_char_p, ctypes.c_int32,
    ),
    "arrowdev_level_name": (
        ctypes.c_char_p, ctypes.c_int32,
    ),
}
