"""PyCapsules of Arrow's and DLPack's structs, whose destructors are C functions of the library."""

import ctypes
from collections.abc import Callable
from typing import Any

from . import _abi, _structs
from ._library import address_of_function, c, interpreter

SCHEMA = b"arrow_schema"
ARRAY = b"arrow_array"
DEVICE_ARRAY = b"arrow_device_array"
STREAM = b"arrow_array_stream"
DEVICE_STREAM = b"arrow_device_array_stream"
TENSOR = b"dltensor_versioned"
OLD_TENSOR = b"dltensor"

_STRUCTS: dict[bytes, type[ctypes.Structure]] = {
    SCHEMA: _structs.ArrowSchema,
    ARRAY: _structs.ArrowArray,
    DEVICE_ARRAY: _structs.ArrowDeviceArray,
    STREAM: _structs.ArrowArrayStream,
    DEVICE_STREAM: _structs.ArrowDeviceArrayStream,
}

_object, _pointer, _size = ctypes.py_object, ctypes.c_void_p, ctypes.c_size_t
_calloc = interpreter("PyMem_RawCalloc", _pointer, _size, _size)
_new = interpreter("PyCapsule_New", _object, _pointer, ctypes.c_char_p, _pointer)
_get_pointer = interpreter("PyCapsule_GetPointer", _pointer, _object, ctypes.c_char_p)
_is_valid = interpreter("PyCapsule_IsValid", ctypes.c_int, _object, ctypes.c_char_p)
_set_name = interpreter("PyCapsule_SetName", ctypes.c_int, _object, ctypes.c_char_p)
retain: Callable[[object], None] = interpreter("Py_IncRef", None, _object)
release: Callable[[object], None] = interpreter("Py_DecRef", None, _object)


def _functions(*names: str) -> list[int]:
    return [address_of_function(ctypes.pythonapi[name]) for name in names]


_DESTRUCTOR = c.capsule_destructor(
    *_functions("PyCapsule_GetName", "PyCapsule_GetPointer", "PyMem_RawFree")
)

# C functions that undo retain(): for an arrowdev_release_fn's context, or a stream's private_data.
_REFERENCES = _functions("Py_IsInitialized", "PyGILState_Ensure", "Py_DecRef", "PyGILState_Release")
RELEASE_OBJECT, RELEASE_STREAM, RELEASE_DEVICE_STREAM = (
    c.object_releaser(holder, *_REFERENCES)
    for holder in (_abi.HOLDER_CONTEXT, _abi.HOLDER_STREAM, _abi.HOLDER_DEVICE_STREAM)
)

# A capsule points at its name, and may outlive this module.
_USED = {name: b"used_" + name for name in (TENSOR, OLD_TENSOR)}
retain((*_STRUCTS, *_USED, *_USED.values()))


def empty(name: bytes) -> tuple[object, int]:
    """Gives a capsule of a zeroed Arrow struct, and the struct's address."""
    address = _calloc(1, ctypes.sizeof(_STRUCTS[name]))
    if not address:
        raise MemoryError
    return _new(address, name, _DESTRUCTOR), address


def of_tensor(address: int, name: bytes) -> object:
    return _new(address, name, _DESTRUCTOR)


def is_named(capsule: object, name: bytes) -> bool:
    return bool(_is_valid(_object(capsule), name))


def pointer(capsule: object, name: bytes) -> int:
    """Gives the struct's address, which lasts as long as the capsule."""
    if not is_named(capsule, name):
        raise TypeError(f"expected a PyCapsule named {name.decode()!r}, not {capsule!r}")
    return int(_get_pointer(capsule, name))


def rename(capsule: object, name: bytes, used: bool) -> None:
    """Marks a DLPack capsule as consumed, or gives it back its tensor."""
    _set_name(capsule, _USED[name] if used else name)


def refuse_keywords(keywords: dict[str, Any]) -> None:
    """Arrow's rule for keywords that later versions of its protocol may add."""
    if unknown := [name for name, value in keywords.items() if value is not None]:
        raise NotImplementedError(f"unsupported keywords: {', '.join(unknown)}")
