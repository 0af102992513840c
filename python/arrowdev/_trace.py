"""Shows where a job's time and bytes go."""

import ctypes
import itertools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from . import _abi
from ._errors import text
from ._library import c, call, create

_JOIN = "ARROWDEV_TRACE_JOIN"
_KINDS = {v: k.removeprefix("NOTICE_").lower() for k, v in vars(_abi).items() if "NOTICE_" in k}


@contextmanager
def trace(path: "str | os.PathLike[str]") -> Iterator[None]:
    """Writes a file for Perfetto that shows this process, and those that the block starts."""
    call(c.trace_start, os.fsencode(path))
    tracer, os.environ[_JOIN] = os.getpid(), os.path.abspath(path)
    try:
        yield
    finally:
        # A forked child may leave the block too.
        if os.getpid() == tracer:
            os.environ.pop(_JOIN, None)
            call(c.trace_stop)


def mark(name: str = "work") -> None:
    """Marks in a trace that work on the last item received starts now."""
    call(c.trace_mark, name.encode())


class Notice(NamedTuple):
    """Something that happened with no caller to tell, such as a fallback or a lost device."""

    kind: str
    message: str


@contextmanager
def notices(listener: Callable[[Notice], object]) -> Iterator[None]:
    """Calls the listener with each notice during the block, on a thread that is using arrowdev."""
    key = next(_keys)
    _listeners[key] = listener
    try:
        subscription = create("subscription", c.subscription_open, _deliver, None, key)
        try:
            yield
        finally:
            subscription.close()
    finally:
        del _listeners[key]


_keys = itertools.count(1)
_listeners: dict[int, Callable[[Notice], object]] = {}


def _hear(key: int, kind: int, _reason: int, _type: int, _id: int, message: bytes) -> None:
    # Another thread's delivery may outlast the block.
    if listener := _listeners.get(key):
        listener(Notice(_KINDS[kind], text(message)))


_callback = _abi.NoticeFn(_hear)
_deliver = ctypes.cast(_callback, ctypes.c_void_p)
