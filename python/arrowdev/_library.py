"""Loads libarrowdev when it is first needed, and calls it.

The calls that are made for every message are in the compiled module. The rest go through ctypes.
"""

from __future__ import annotations

import ctypes
import math
import os
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from . import _abi, _fork, _native
from ._errors import exception, text
from ._native import Handle

FOREVER = -1

_FILE_NAME = "libarrowdev.so"
_SONAME = f"{_FILE_NAME}.{_abi.ABI_MAJOR}"

_Struct = TypeVar("_Struct", bound=ctypes.Structure)


def _refuse_musl() -> None:
    """Loading a Go library under musl crashes, so this has to come first."""
    try:
        glibc = os.confstr("CS_GNU_LIBC_VERSION")
    except (OSError, ValueError):
        glibc = None
    if not glibc:
        raise ImportError(
            "arrowdev needs glibc: its library is written in Go, and musl (Alpine Linux) cannot "
            "load Go libraries at run time; use a glibc image such as python:3-slim"
        )


def _find() -> str:
    package = os.path.dirname(os.path.abspath(__file__))
    checkout = os.path.dirname(os.path.dirname(package))
    for folder in (package, os.path.join(checkout, "build")):
        if os.path.exists(path := os.path.join(folder, _FILE_NAME)):
            return path
    raise ImportError(
        f"{_FILE_NAME} is not in {package}; install arrowdev with pip, run make in its checkout, "
        "or set ARROWDEV_LIBRARY to the library's path"
    )


def _loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def _mismatch(library: ctypes.CDLL) -> str | None:
    return _native.mismatch(library._handle, _abi.ABI_MAJOR, _abi.ABI_MINOR)


def _open() -> tuple[str, ctypes.CDLL]:
    """Prefers a library that the process has already, since handles belong to one instance."""
    if not _CHOSEN and (present := _loaded(_SONAME)) and _mismatch(present) is None:
        return _SONAME, present
    path = _CHOSEN or _find()
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise ImportError(f"cannot load arrowdev's library: {error}") from None
    if mismatch := _mismatch(library):
        raise ImportError(f"{path} does not suit this package: {mismatch}")
    return path, library


_library: ctypes.CDLL | None = None
_loading = threading.RLock()
PATH: str
"""Where the library is, once it has been loaded."""


def load() -> ctypes.CDLL:
    global _library, PATH
    if _library is None:
        with _loading:
            PATH, opened = _open()
            _native.bind(opened._handle, exception)
            _library = opened
    return _library


class _Functions:
    """The C API, without its prefix. Calls release the interpreter lock."""

    def __getattr__(self, name: str) -> Any:
        if (signature := _abi.SIGNATURES.get("arrowdev_" + name)) is None:
            raise AttributeError(name)
        function = load()["arrowdev_" + name]
        function.restype, *function.argtypes = signature
        setattr(self, name, function)
        return function


c = _Functions()


def after_fork_in_child() -> None:
    """Another thread may have been loading the library when this process was forked."""
    global _loading
    _loading = threading.RLock()


_fork.register()
_refuse_musl()
# Loading is put off until the first call, unless a user's choice needs checking.
if _CHOSEN := os.environ.get("ARROWDEV_LIBRARY"):
    load()


def sized(kind: type[_Struct], /, **fields: Any) -> _Struct:
    """Makes an options or info struct."""
    return kind(ctypes.sizeof(kind), **fields)


def fields(info: ctypes.Structure) -> dict[str, Any]:
    """Gives an info struct as a dict."""
    values = {field[0]: getattr(info, field[0]) for field in info._fields_[1:]}
    values.pop("reserved", None)
    return {name: text(v) if isinstance(v, bytes) else v for name, v in values.items()}


def int32(value: int, name: str) -> int:
    """Checks an argument that ctypes would silently wrap."""
    if not -(2**31) <= value < 2**31:
        raise ValueError(f"{name} is out of range: {value}")
    return value


def int64(value: int, name: str) -> int:
    """Checks an argument that ctypes would silently wrap."""
    if not -(2**63) <= value < 2**63:
        raise ValueError(f"{name} is out of range: {value}")
    return value


def call(function: Callable[..., int], *arguments: Any) -> None:
    report = _abi.ErrorReport()
    if function(*arguments, ctypes.byref(report)):
        raise exception(report.status, report.reason, report.lane, report.message)


def own(kind: str) -> Handle:
    """Gives the owner of a handle that a call has yet to write to its `out`.

    It exists before the call, since Ctrl-C is most often raised just as a call returns.
    """
    return Handle(ctypes.c_size_t.from_buffer(getattr(c, kind + "_close")).value)


def create(kind: str, function: Callable[..., int], *arguments: Any) -> Handle:
    """Calls a function whose last output is a new handle."""
    result = own(kind)
    call(function, *arguments, result.out)
    return result


def wait(
    function: Callable[..., int], *arguments: Any, timeout: float | None, watcher: object = None
) -> None:
    """Calls a function whose last argument is timeout_ns, so that Ctrl-C can end it.

    A wait with no timeout asks the watcher's _if_peers_gone whether anyone is left to end it.
    """
    _native.repeat(lambda ns, error: function(*arguments, ns, error), timeout, watcher)


def wait_for(
    kind: str,
    function: Callable[..., int],
    *arguments: Any,
    timeout: float | None,
    watcher: object = None,
) -> Handle:
    """Like wait, for a function that then outputs a new handle."""
    result = own(kind)
    _native.repeat(lambda ns, error: function(*arguments, ns, result.out, error), timeout, watcher)
    return result


def nanoseconds(timeout: float | None) -> int:
    """Converts seconds for the C API. As in the standard library, a negative timeout polls."""
    if timeout is None or timeout > 1e9:
        return FOREVER
    return max(0, math.ceil(timeout * 1e9))


def countdown(timeout: float | None) -> Callable[[], float | None]:
    """Gives a function that says how much of a timeout is left."""
    if timeout is None:
        return lambda: None
    end = time.monotonic() + timeout
    return lambda: max(0.0, end - time.monotonic())
