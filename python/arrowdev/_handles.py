"""Ownership of the library's handles.

An owner's __del__ is a slot that holds a C callable. No Python code runs when it is collected, so
Ctrl-C cannot be swallowed there, and it still works while the interpreter shuts down.
"""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

from ._calls import call
from ._library import address_of_function, c

# The first four are closed for every message, and are too quick to give up the interpreter lock.
_KEEPING_LOCK = ctypes.PYFUNCTYPE(None, ctypes.c_uint64, ctypes.c_void_p)
_RELEASING_LOCK = ctypes.CFUNCTYPE(None, ctypes.c_uint64, ctypes.c_void_p)
_KINDS = {
    "view": _KEEPING_LOCK,
    # For a plain int, which ctypes turns into a pointer faster than into an integer.
    "view id": ctypes.PYFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p),
    "array": _KEEPING_LOCK,
    "layout": _KEEPING_LOCK,
    "stream": _RELEASING_LOCK,
    "arena": _RELEASING_LOCK,
    "writer": _RELEASING_LOCK,
    "reader": _RELEASING_LOCK,
}

CLOSERS: dict[str, Callable[[int | ctypes.c_uint64, None], None]] = {}
_targets: list[ctypes.c_void_p] = []


def _bind_closers() -> None:
    """Makes this process's closers, and disarms those that inherited owners hold.

    Closing a parent's handle would do no harm, but it would start a runtime in a child that may
    have no use for one.
    """
    while _targets:
        _targets.pop().value = address_of_function(c.version_string)
    for kind, prototype in _KINDS.items():
        close = getattr(c, kind.removesuffix(" id") + "_close")
        _targets.append(ctypes.c_void_p(address_of_function(close)))
        CLOSERS[kind] = prototype.from_buffer(_targets[-1])


_bind_closers()
os.register_at_fork(after_in_child=_bind_closers)


class Handle(ctypes.c_uint64):
    """A handle that closes when it is collected. It passes to C as itself."""

    __slots__ = ("__del__",)
    __del__: Callable[[], object]

    def close(self) -> None:
        """Closes it now. A call that races with this gets an error from the library."""
        self.__del__()
        self.disown()

    def disown(self) -> None:
        self.__del__ = int

    def __reduce__(self) -> NoReturn:
        raise TypeError("arrowdev's objects cannot be pickled; send them through a Channel")


def own(kind: str, cell: ctypes.c_uint64 | None = None) -> Handle:
    """Gives the owner of a handle that a call has yet to write.

    It exists before the call, since Ctrl-C is most often raised just as a call returns.
    """
    if cell is None:
        cell = ctypes.c_uint64()
    handle = Handle.from_buffer(cell)
    handle.__del__ = partial(CLOSERS[kind], cell, None)
    return handle


def create(kind: str, function: Callable[..., int], *arguments: Any) -> Handle:
    """Calls a function whose last output is a new handle."""
    result = own(kind)
    call(function, *arguments, ctypes.byref(result))
    return result
