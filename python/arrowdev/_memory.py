"""From Python's buffers to addresses, and back."""

import ctypes
from collections.abc import Callable
from typing import Any, NoReturn

from ._library import interpreter

# A window is one ctypes type over all addresses, since making a type for each size costs more than
# sending a message. It starts above 0, which NumPy takes for "no buffer".
ORIGIN = 64


class Window(ctypes.Array[ctypes.c_ubyte]):
    """Exports memory to Python. Its __del__ runs after the last array or memoryview over it."""

    __slots__ = ("__del__",)
    __del__: Callable[[], object]
    _type_ = ctypes.c_ubyte
    _length_ = 1 << 60

    def __getitem__(self, _: Any) -> NoReturn:
        raise TypeError("this object only keeps memory alive; use the array that it is the base of")


def window(release: Callable[[], object]) -> Window:
    made = Window.from_address(ORIGIN)
    made.__del__ = release
    return made


def view_of(owner: Window, address: int, size: int) -> memoryview:
    """Gives writable bytes that keep their owner alive."""
    start = address - ORIGIN if size else 0
    return memoryview(owner).cast("B")[start : start + size]


def holding(keep: object) -> Window:
    """Gives a window that keeps an object alive."""
    return window([keep].clear)


MEMORY = view_of(holding(None), ORIGIN, Window._length_)
WORDS = MEMORY.cast("Q")

# What PyBytes_AS_STRING adds to an object's address.
BYTES_OFFSET = bytes.__basicsize__ - 1

# From this size a copy is worth giving up the interpreter lock for.
_LARGE = 256 << 10

_new_bytes = interpreter(
    "PyBytes_FromStringAndSize", ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t
)
_get_buffer = interpreter(
    "PyObject_GetBuffer", ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int
)
_release_buffer = interpreter("PyBuffer_Release", None, ctypes.c_void_p)
_PyBuffer = ctypes.c_size_t * 10
export_writable = (ctypes.c_char * 0).from_buffer


def copy_of(address: int, size: int) -> bytes:
    if size < _LARGE:
        return MEMORY[address - ORIGIN : address - ORIGIN + size].tobytes()
    made: bytes = _new_bytes(None, size)
    ctypes.memmove(id(made) + BYTES_OFFSET, address, size)
    return made


def locate(data: Any) -> tuple[int, int, object]:
    """Gives a buffer's address and size, and an object that holds both fixed while it lives."""
    if type(data) is bytes:
        return id(data) + BYTES_OFFSET, len(data), data
    if type(data) is memoryview and not data.readonly and data.c_contiguous:
        exported = export_writable(data)
        return ctypes.addressof(exported), data.nbytes, exported
    view = memoryview(data)
    if not view.c_contiguous:
        raise BufferError("the buffer is not contiguous; copy it first, with bytes()")
    if not view.readonly:
        return locate(view)
    described = _PyBuffer()
    _get_buffer(view, described, 0)
    address = described[0]
    _release_buffer(described)
    return address, view.nbytes, view
