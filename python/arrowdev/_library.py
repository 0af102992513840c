"""Finds and loads libarrowdev, and checks that it speaks this package's ABI."""

import ctypes
import os
import sys
from types import SimpleNamespace
from typing import Any

from . import _abi, _structs

_FILE_NAME = "libarrowdev.dylib" if sys.platform == "darwin" else "libarrowdev.so"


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


def _find() -> str:
    if chosen := os.environ.get("ARROWDEV_LIBRARY"):
        return chosen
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


def _check_abi() -> None:
    shared = (
        _structs.ArrowSchema,
        _structs.ArrowArray,
        _structs.ArrowDeviceArray,
        _structs.ArrowDeviceArrayStream,
        _structs.ArrowAsyncProducer,
    )
    report = _abi.ErrorReport()
    check = _declare("arrowdev_abi_check")
    if check(_abi.ABI_MAJOR, _abi.ABI_MINOR, *map(ctypes.sizeof, shared), ctypes.byref(report)):
        raise ImportError(f"{PATH} does not suit this package: {report.message.decode()}")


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
PATH = _find()
try:
    _library = ctypes.CDLL(PATH)
except OSError as error:
    raise ImportError(f"cannot load arrowdev's library: {error}") from None
_check_abi()
_keeping_lock = ctypes.PyDLL(PATH, handle=_library._handle)

# The C API, without its prefix. Calls release the interpreter lock.
c = SimpleNamespace(**{name.removeprefix("arrowdev_"): _declare(name) for name in _abi.SIGNATURES})
