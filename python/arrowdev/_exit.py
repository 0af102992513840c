"""Ends this process's lanes, and passes on to the library what only Python knows of an exit."""

import atexit
import os
import sys
import threading
import traceback
from typing import Any

from . import _native
from ._errors import Cancelled, exiting
from ._library import c
from ._native import Handle

_lanes: set[Handle] = set()
# The lanes whose writers were collected, each with its arena's identity.
_dropped: dict[Handle, bytes] = {}
# The lanes that a thread had sent on when an exception ended it, each with that failure.
_cut_short: dict[Handle, str] = {}
# Its attribute `lanes` has those that this thread has sent on.
_sender = threading.local()
# The exception that ended a multiprocessing worker, where Python shows it.
_worker_failure: str | None = None
_watching = _follows_forks = False


def add_lane(writer: Handle) -> None:
    _lanes.add(writer)
    watch_exit()


def _encoded(failure: str | None) -> bytes | None:
    return (
        None if failure is None else failure.replace("\0", "\\0").encode(errors="backslashreplace")
    )


def watch_thread(writer: Handle) -> None:
    """Has the lane fail at its close if an exception ends the calling thread.

    Such an exception leaves the process's exit status at 0.
    """
    if not hasattr(_sender, "lanes"):
        # The thread's own hook is wrapped, since threading.excepthook is the program's to set.
        thread: Any = threading.current_thread()
        report = thread._invoke_excepthook

        def cut_short(dying: threading.Thread) -> None:
            error = sys.exc_info()[1]
            if not isinstance(error, Cancelled) and (failure := describe(error)):
                for lane in _sender.lanes & _lanes:
                    _cut_short.setdefault(lane, failure)
            report(dying)

        _sender.lanes, thread._invoke_excepthook = set(), cut_short
    _sender.lanes = _sender.lanes & _lanes | {writer}


def forgive_threads(writer: Handle) -> None:
    _cut_short.pop(writer, None)


def _close_lanes_cut_short() -> None:
    for writer in list(_cut_short):
        close_lane(writer)


def close_lane(writer: Handle) -> None:
    if (failure := _cut_short.pop(writer, None)) is not None:
        c.writer_abandon(writer, _encoded(failure), None)
    writer.close()
    _lanes.discard(writer)
    _dropped.pop(writer, None)


def abandon_lane(writer: Handle, failure: str | None) -> None:
    """Closes a lane, which fails unless it has finished."""
    if writer in _lanes:
        c.writer_abandon(writer, _encoded(failure), None)
    close_lane(writer)


def fail_lane(writer: Handle, failure: str) -> None:
    if writer in _lanes:
        # A send that another thread is blocked in would otherwise hold this up.
        c.writer_cancel(writer, None)
        c.writer_fail(writer, _encoded(failure), None)
    close_lane(writer)


def drop_lane(writer: Handle, arena: bytes) -> None:
    """Leaves a lane open: its writer may be going with an exception, or in `sys.exit(main())`."""
    if writer in _lanes:
        _dropped[writer] = arena


def close_dropped_lanes(arena: bytes | None = None) -> None:
    """A program that goes on to use a channel has got over whatever dropped its writers.

    While it handles an exception, that is certain only for the arena that it uses.
    """
    for writer, home in list(_dropped.items()):
        if home == arena or sys.exc_info()[1] is None:
            close_lane(writer)


def describe(error: BaseException | None) -> str | None:
    """Gives the failure that an exception stands for, if it does."""
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return None
    return "".join(traceback.format_exception(error))


def watch_exit() -> None:
    global _watching
    if not _watching:
        _watching = True
        atexit.register(_end_program)
        _watch_worker()


def _watch_worker() -> None:
    global _follows_forks
    if (util := sys.modules.get("multiprocessing.util")) is None:
        return
    util.Finalize(None, _end_worker, exitpriority=-100)
    if not _follows_forks:
        # A worker that is starting drops the finalizers that it finds, and then runs this hook.
        _follows_forks = True
        util.register_after_fork(_start_worker, _start_worker)


def _start_worker(_: object) -> None:
    _watch_worker()
    leave = os._exit

    def record_and_leave(status: int) -> None:
        """A worker's own call of os._exit(0) is a good end, unless it leaves a lane open."""
        try:
            if status == 0 and not _lanes and not exiting.is_set():
                c.before_exit(0, None)
        finally:
            leave(status)

    os._exit = record_and_leave  # type: ignore[assignment]


def after_fork_in_child() -> None:
    global _worker_failure
    _worker_failure = None
    _lanes.clear()
    _dropped.clear()
    _cut_short.clear()
    exiting.clear()
    if _watching and not _follows_forks:
        _watch_worker()


def _end_program() -> None:
    exiting.set()
    _close_lanes_cut_short()
    uncaught = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    if failure := _worker_failure or describe(uncaught):
        c.before_exit(1, _encoded(failure))
    # Only the library learns the exit status. It ends the lanes that are still open then.
    _native.retain(_lanes.copy())


def _end_worker() -> None:
    """A forked worker's last step is os._exit, which has its status and runs no exit handler."""
    global _worker_failure
    if sys.modules["multiprocessing"].parent_process() is None:
        return
    # Up to Python 3.12.3 the finalizers run while the target's exception is still in flight.
    _worker_failure, leave = describe(sys.exc_info()[1]), os._exit

    def tell_and_leave(status: int) -> None:
        try:
            exiting.set()
            _close_lanes_cut_short()
            c.before_exit(status, _encoded(_worker_failure))
        finally:
            leave(status)

    os._exit = tell_and_leave  # type: ignore[assignment]
