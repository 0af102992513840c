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
from ._library import c

# A worker's start looks at no more values for channels, so that it is quick with a large dataset.
_MOST_ARGUMENTS = 500

# While a thread is in Process.start, this has the worker's `arenas`, `handles` and `declare`.
_starting = threading.local()


@cache
def watch_starts() -> None:
    from multiprocessing.process import BaseProcess

    start = BaseProcess.start

    @wraps(start)
    def start_and_declare(self: BaseProcess) -> None:
        try:
            # A process that cannot attach still starts its worker, which counts as any child does.
            with suppress(Exception):
                _prepare(self)
            start(self)
        finally:
            vars(_starting).clear()

    BaseProcess.start = start_and_declare  # type: ignore[method-assign]


def _arenas_given_to(worker: object) -> list[_arena.Arena]:
    given: list[Any] = list(vars(worker).values())
    for each in given:
        if type(each) is partial:
            given += each.args, each.keywords
        elif type(each) in (tuple, list, dict) and len(given) + len(each) <= _MOST_ARGUMENTS:
            given += each.values() if type(each) is dict else each
    arenas = {each._arena for each in given if issubclass(type(each), _native.Channel)}
    return [arena for arena in arenas if not arena.closed]


def _prepare(worker: object) -> None:
    """Leaves the least for the fork's hook, in which Python drops a KeyboardInterrupt."""
    # A multiprocessing.Pool replaces a worker that dies, and kills them all when its block ends.
    pool = sys.modules.get("multiprocessing.pool")
    pooled = pool is not None and getattr(worker, "_target", None) is pool.worker
    _starting.arenas = _arenas_given_to(worker)
    _starting.handles = handles = [arena.handle for arena in _starting.arenas]
    # A forked child that uses no arena is spared the library's start.
    if _arena.has_attached:
        ids = (ctypes.c_uint64 * len(handles))(*(handle.value for handle in handles))
        _starting.declare = partial(c.declare_worker, ids, len(ids), pooled, None)


def before_fork() -> None:
    if hasattr(_starting, "declare"):
        _starting.declare()


def after_fork_in_child() -> None:
    _arena.handed[:] = getattr(_starting, "arenas", ())
    vars(_starting).clear()
