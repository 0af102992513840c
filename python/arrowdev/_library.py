"""Finds and loads libarrowdev, and checks that it speaks this package's ABI."""

from __future__ import annotations

import ctypes
import mmap
import os
import sys
from types import SimpleNamespace
from typing import Any

from . import _abi, _structs

_FILE_NAME = "libarrowdev.dylib" if sys.platform == "darwin" else "libarrowdev.so"
_SONAME = f"libarrowdev.so.{_abi.ABI_MAJOR}"
# What a Go runtime reserves as it starts. It aborts the process if it cannot.
_ADDRESS_SPACE = 1600 << 20


def _refuse_musl() -> None:
    """Loading a Go library under musl crashes, so this has to come first."""
    if sys.platform != "linux":
        return
    try:
        glibc = os.confstr("CS_GNU_LIBC_VERSION")
    except (OSError, ValueError):
        glibc = None
    if not glibc:
        raise ImportError(
            "arrowdev needs glibc: its library is written in Go, and musl (Alpine Linux) cannot "
            "load Go libraries at run time; use a glibc image such as python:3-slim"
        )


def _refuse_too_little_address_space() -> None:
    try:
        mmap.mmap(-1, _ADDRESS_SPACE, mmap.MAP_PRIVATE, prot=0).close()
    except OSError as error:
        raise ImportError(
            f"arrowdev's library needs {_ADDRESS_SPACE >> 20} MiB of free address space, though "
            f"little memory ({error.strerror}); raise RLIMIT_AS (ulimit -v)"
        ) from None


def _loaded(name: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(name, os.RTLD_NOLOAD)
    except OSError:
        return None


def _load() -> tuple[str, ctypes.CDLL]:
    """Prefers a library that the process has already, since handles belong to one instance."""
    path = os.environ.get("ARROWDEV_LIBRARY")
    if not path and (present := _loaded(_SONAME)) and _mismatch(present) is None:
        return _SONAME, present
    path = path or _find()
    if (library := _loaded(path)) is None:
        _refuse_too_little_address_space()
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            raise ImportError(f"cannot load arrowdev's library: {error}") from None
    if mismatch := _mismatch(library):
        raise ImportError(f"{path} does not suit this package: {mismatch}")
    return path, library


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


def _declare(name: str) -> Any:
    try:
        function = _library[name]
    except AttributeError:
        raise ImportError(
            f"{PATH} has no {name}: it is not libarrowdev, or is older than this package "
            f"({_abi.VERSION}); check ARROWDEV_LIBRARY"
        ) from None
    function.restype, *function.argtypes = _abi.SIGNATURES[name]
    return function


def _mismatch(library: ctypes.CDLL) -> str | None:
    if not hasattr(library, "arrowdev_abi_check"):
        return "it is not libarrowdev; check ARROWDEV_LIBRARY"
    shared = (
        _structs.ArrowSchema,
        _structs.ArrowArray,
        _structs.ArrowDeviceArray,
        _structs.ArrowDeviceArrayStream,
        _structs.ArrowAsyncProducer,
    )
    report = _abi.ErrorReport()
    check = library["arrowdev_abi_check"]
    if check(_abi.ABI_MAJOR, _abi.ABI_MINOR, *map(ctypes.sizeof, shared), ctypes.byref(report)):
        return str(report.message.decode())
    return None


def unchecked(name: str, keep_lock: bool = False) -> Any:
    """Gives a function that converts no arguments, which halves the cost of a call.

    A bare int passes as 32 bits, so wider arguments must be ctypes values. A call that is
    over in a microsecond should keep the interpreter lock: another thread would take it, and
    getting it back costs far more than the call.
    """
    return (_keeping_lock if keep_lock else _library)["arrowdev_" + name]


def interpreter(name: str, result: Any, *arguments: Any) -> Any:
    """Gives a function of CPython's, without retyping the one that other packages share."""
    function = ctypes.pythonapi[name]
    function.restype, function.argtypes = result, arguments
    return function


def address_of_function(function: Any) -> int:
    return ctypes.c_size_t.from_buffer(function).value


_refuse_musl()
PATH, _library = _load()
_keeping_lock = ctypes.PyDLL(PATH, handle=_library._handle)

# The C API, without its prefix. Calls release the interpreter lock.
c = SimpleNamespace(**{name.removeprefix("arrowdev_"): _declare(name) for name in _abi.SIGNATURES})
