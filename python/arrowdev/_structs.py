"""Arrow's C structs."""

from ctypes import POINTER, Structure, c_char_p, c_int32, c_int64, c_void_p


class ArrowSchema(Structure):
    pass


ArrowSchema._fields_ = (
    ("format", c_char_p),
    ("name", c_char_p),
    ("metadata", c_void_p),
    ("flags", c_int64),
    ("n_children", c_int64),
    ("children", POINTER(POINTER(ArrowSchema))),
    ("dictionary", POINTER(ArrowSchema)),
    ("release", c_void_p),
    ("private_data", c_void_p),
)


class ArrowArray(Structure):
    _fields_ = (
        ("length", c_int64),
        ("null_count", c_int64),
        ("offset", c_int64),
        ("n_buffers", c_int64),
        ("n_children", c_int64),
        ("buffers", c_void_p),
        ("children", c_void_p),
        ("dictionary", c_void_p),
        ("release", c_void_p),
        ("private_data", c_void_p),
    )


class ArrowDeviceArray(Structure):
    _fields_ = (
        ("array", ArrowArray),
        ("device_id", c_int64),
        ("device_type", c_int32),
        ("sync_event", c_void_p),
        ("reserved", c_int64 * 3),
    )


_STREAM_FIELDS = (
    ("get_schema", c_void_p),
    ("get_next", c_void_p),
    ("get_last_error", c_void_p),
    ("release", c_void_p),
    ("private_data", c_void_p),
)


class ArrowArrayStream(Structure):
    _fields_ = _STREAM_FIELDS


class ArrowDeviceArrayStream(Structure):
    _fields_ = (("device_type", c_int32), *_STREAM_FIELDS)


class ArrowAsyncProducer(Structure):
    _fields_ = (
        ("device_type", c_int32),
        ("request", c_void_p),
        ("cancel", c_void_p),
        ("additional_metadata", c_void_p),
        ("private_data", c_void_p),
    )
