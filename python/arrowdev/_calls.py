"""Calls into the library that raise on failure, and waits that Ctrl-C can end."""

import ctypes
import math
import re
import time
from collections.abc import Callable
from typing import Any, TypeVar

from . import _abi
from ._cache import Cache
from ._errors import exception

# Python runs signal handlers only between C calls, so no call waits longer than this.
SLICE_NS = 50_000_000
FOREVER = -1

# Integers that recur, as 64-bit arguments of an unchecked function.
WIDE: Cache[int, Any] = Cache(ctypes.c_int64.from_param)

_Struct = TypeVar("_Struct", bound=ctypes.Structure)


def sized(kind: type[_Struct], /, **fields: Any) -> _Struct:
    """Makes an options or info struct."""
    return kind(ctypes.sizeof(kind), **fields)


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
        raise exception(report)


def nanoseconds(timeout: float | None) -> int:
    """Converts seconds for the C API. As in the standard library, a negative timeout polls."""
    if timeout is None or timeout > 1e9:
        return FOREVER
    return max(0, math.ceil(timeout * 1e9))


class Deadline:
    """When a wait of several calls has to end."""

    __slots__ = ("_end_ns", "_timeout")

    def __init__(self, timeout: float | None) -> None:
        self._timeout = timeout
        span = nanoseconds(timeout)
        self._end_ns = None if span == FOREVER else time.monotonic_ns() + span

    def slice_ns(self) -> int:
        """How long the next call may wait: 0 once the deadline has passed."""
        if self._end_ns is None:
            return SLICE_NS
        return max(0, min(SLICE_NS, self._end_ns - time.monotonic_ns()))

    def failure(self, report: _abi.ErrorReport) -> Exception:
        """Gives the exception for a call. The library knew only of the last slice of a timeout."""
        error = exception(report)
        if report.status == _abi.TIMEOUT and self._timeout is not None:
            whole = rf"\1 {self._timeout:g} s"
            error.args = (re.sub(r"\b(within|after) [\d.]+[nµm]?s\b", whole, str(error), count=1),)
        return error

    def remaining(self) -> float | None:
        if self._end_ns is None:
            return None
        return max(0, self._end_ns - time.monotonic_ns()) / 1e9


def wait(attempt: Callable[[int, Any], int], timeout: float | None) -> None:
    """Repeats attempt(timeout_ns, error) while it times out, until the deadline."""
    deadline, report = Deadline(timeout), _abi.ErrorReport()
    while status := attempt(deadline.slice_ns(), ctypes.byref(report)):
        if status != _abi.TIMEOUT or not deadline.slice_ns():
            raise deadline.failure(report)
