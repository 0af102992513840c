"""Ends a process's lanes as the process ends, so that only a kill or a crash reads as a death."""

import atexit
import os
import sys
import threading
import traceback
import weakref
from types import FrameType
from typing import Protocol


class _Lane(Protocol):
    def _leave(self, failure: str | None) -> None: ...


_open: weakref.WeakSet[_Lane] = weakref.WeakSet()
_hooked_in: int | None = None
_bootstrap: FrameType | None = None

os.register_at_fork(after_in_child=_open.clear)


def end_at_exit(lane: _Lane) -> None:
    global _hooked_in, _bootstrap
    _open.add(lane)
    if _hooked_in == os.getpid():
        return
    _hooked_in, _bootstrap = os.getpid(), _find_bootstrap()
    if _bootstrap is None:
        atexit.register(_end_lanes)
    else:
        # A worker of multiprocessing leaves through os._exit, and runs only these finalizers.
        from multiprocessing.util import Finalize

        Finalize(None, _end_lanes, exitpriority=-100)


def _find_bootstrap() -> FrameType | None:
    """Finds the frame that runs a worker's target, which is where its exit code is kept."""
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame is not None:
        module = frame.f_globals.get("__name__")
        if (module, frame.f_code.co_name) == ("multiprocessing.process", "_bootstrap"):
            break
        frame = frame.f_back
    return frame


def _failure() -> str | None:
    """Says why the process is ending, unless it ends well."""
    if _bootstrap is None:
        error = None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)
    else:
        # Up to Python 3.12.3 the finalizers run while the target's exception is still in flight.
        error = sys.exc_info()[1]
        if error is None and (code := _bootstrap.f_locals.get("exitcode")):
            return f"the worker exited with status {code}; its stderr has the cause"
    if error is None or (isinstance(error, SystemExit) and not error.code):
        return None
    return "".join(traceback.format_exception(error))


def _end_lanes() -> None:
    failure = _failure()
    if failure is None and _working_threads():
        # Older Pythons run a worker's finalizers before they wait for its threads.
        threading.Thread(target=_leave_after_threads).start()
    else:
        _leave(failure)


def _working_threads() -> list[threading.Thread]:
    ours = threading.current_thread(), threading.main_thread()
    return [t for t in threading.enumerate() if t.is_alive() and not t.daemon and t not in ours]


def _leave_after_threads() -> None:
    while threads := _working_threads():
        threads[0].join()
    _leave(None)


def _leave(failure: str | None) -> None:
    for lane in list(_open):
        lane._leave(failure)
