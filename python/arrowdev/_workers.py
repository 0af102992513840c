"""Tells the library which forks start multiprocessing workers, and which channels those are handed.

The parent does that, so that it is known of a worker which is killed at once. Under the other start
methods, pickling the channels does it.
"""

import ctypes
import sys
import threading
from contextlib import suppress
from functools import cache, partial, wraps
from typing import Any

from . import _arena, _native
from ._library import c, call

# A worker's start looks at no more values for channels, so that it is quick with a large dataset.
_MOST_ARGUMENTS = 500

# While a thread is in Process.start, this has the `worker`, and from the fork on its `arenas`.
_starting = threading.local()


@cache
def watch_starts() -> None:
    from multiprocessing.process import BaseProcess

    start = BaseProcess.start

    @wraps(start)
    def start_in_view(self: BaseProcess) -> None:
        _starting.worker = self
        try:
            start(self)
        finally:
            vars(_starting).clear()

    BaseProcess.start = start_in_view  # type: ignore[method-assign]


def _arenas_given_to(worker: object) -> list[_arena.Arena]:
    given: list[Any] = list(vars(worker).values())
    for each in given:
        if type(each) is partial:
            given += each.args, each.keywords
        elif type(each) in (tuple, list, dict) and len(given) + len(each) <= _MOST_ARGUMENTS:
            given += each.values() if type(each) is dict else each
    arenas = {each._arena for each in given if issubclass(type(each), _native.Channel)}
    return [arena for arena in arenas if not arena.closed]


def before_fork() -> None:
    if (worker := getattr(_starting, "worker", None)) is None:
        return
    # A multiprocessing.Pool replaces a worker that dies, and kills them all when its block ends.
    pool = sys.modules.get("multiprocessing.pool")
    pooled = pool is not None and getattr(worker, "_target", None) is pool.worker
    # A process that cannot attach goes on with its fork, and its child counts as any other does.
    with suppress(Exception):
        _starting.arenas = _arenas_given_to(worker)
        handles = [arena.handle for arena in _starting.arenas]
        # A forked child that uses no arena is spared the library's start.
        if _arena.has_attached:
            ids = (ctypes.c_uint64 * len(handles))(*(handle.value for handle in handles))
            call(c.declare_worker, ids, len(ids), pooled)


def after_fork_in_child() -> None:
    _arena.handed[:] = getattr(_starting, "arenas", ())
    vars(_starting).clear()
