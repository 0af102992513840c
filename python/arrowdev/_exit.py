"""Ends a process's lanes as the process ends, so that only an exit with status 0 is a clean end."""

import _thread
import atexit
import dis
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable
from types import FrameType

from . import _native
from ._errors import exiting, working_threads
from ._library import c
from ._native import Handle

# How long a lane whose writer was collected stays open, in case the process is about to fail.
_GRACE_SECONDS = 1.0
# The functions of multiprocessing that keep a worker's exit status, in a variable of one name.
_WORKER_FRAMES = ("multiprocessing.process", "_bootstrap"), ("multiprocessing.spawn", "spawn_main")

# The instructions that end a handler, raise, or start another handler.
_HANDLER_STEPS = {"POP_EXCEPT", "RERAISE", "RAISE_VARARGS", "PUSH_EXC_INFO", "SETUP_FINALLY"}

_lanes: set[Handle] = set()
_abandoned: set[Handle] = set()
_hooked = False
_worker_frame: FrameType | None = None

# Each is called with a worker's failure.
before_failing: list[Callable[[str], None]] = []


def add_lane(writer: Handle) -> None:
    _lanes.add(writer)
    if not _hooked:
        _hook()


def end_lane(writer: Handle, failure: str | None = None) -> None:
    if failure is not None and writer in _lanes:
        # A send that another thread is blocked in would otherwise hold this up.
        c.writer_cancel(writer, None)
        c.writer_fail(writer, failure.replace("\0", "\\0").encode(errors="backslashreplace"), None)
    writer.close()
    _lanes.discard(writer)
    _abandoned.discard(writer)


def abandon_lane(writer: Handle) -> None:
    """Finishes a lane soon. In `sys.exit(main())` its writer goes before the status is known."""

    def finish() -> None:
        time.sleep(_GRACE_SECONDS)
        if not exiting.is_set():
            end_lane(writer)

    if writer in _lanes and not exiting.is_set():
        _abandoned.add(writer)
        # The threading module takes locks that the collector may have interrupted.
        _thread.start_new_thread(finish, ())


def finish_abandoned_lanes() -> None:
    for writer in list(_abandoned):
        end_lane(writer)


def watch_worker() -> None:
    """Prepares for the exit of a process that multiprocessing is starting, or has started."""
    if util := sys.modules.get("multiprocessing.util"):
        # Its start-up may yet drop the finalizers that it finds. It then runs this hook.
        util.register_after_fork(_hook, lambda hook: hook())
        if not _hooked and _find_worker_frame():
            _hook()


def _forget_parent() -> None:
    global _hooked
    _hooked = False
    _lanes.clear()
    _abandoned.clear()
    exiting.clear()
    watch_worker()


os.register_at_fork(after_in_child=_forget_parent)


def _hook() -> None:
    global _hooked, _worker_frame
    _hooked, _worker_frame = True, _find_worker_frame()
    if _worker_frame is None:
        atexit.register(_end_program)
    else:
        # A worker may leave through os._exit, and run only these finalizers.
        sys.modules["multiprocessing.util"].Finalize(None, _end_worker, exitpriority=-100)


def _find_worker_frame() -> FrameType | None:
    frame = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame and (frame.f_globals.get("__name__"), frame.f_code.co_name) not in _WORKER_FRAMES:
        frame = frame.f_back
    return frame


def describe(error: BaseException | None) -> str | None:
    """Gives the failure that an exception stands for, if it does."""
    if error is None or (isinstance(error, SystemExit) and error.code in (None, 0)):
        return None
    return "".join(traceback.format_exception(error))


def is_caught(error: BaseException | None) -> bool:
    """Tells an except block that deals with an exception from a finally block that it passes.

    Python shows the two alike, and only their code differs. In doubt the answer is no.
    """
    if error is None or error.__traceback__ is None:
        return False
    frame = error.__traceback__.tb_frame
    steps = (s.opname for s in dis.get_instructions(frame.f_code) if s.offset > frame.f_lasti)
    return next((step for step in steps if step in _HANDLER_STEPS), None) == "POP_EXCEPT"


def _end_program() -> None:
    exiting.set()
    if failure := describe(None if hasattr(sys, "ps1") else getattr(sys, "last_value", None)):
        _end_lanes(failure)
    # Only the library learns the exit status. It ends the lanes that are still open then.
    _native.retain(_lanes.copy())


def _end_worker() -> None:
    # Up to Python 3.12.3 the finalizers run while the target's exception is still in flight.
    failure = describe(sys.exc_info()[1])
    if failure is None and _worker_frame and (code := _worker_frame.f_locals.get("exitcode")):
        failure = f"the worker exited with status {code}; its stderr has the cause"
    if failure is not None:
        for prepare in before_failing:
            prepare(failure)
    if failure is None and _lanes and working_threads():
        # Those Pythons also run them before they wait for the worker's threads.
        threading.Thread(target=_end_after_threads).start()
    else:
        _end_lanes(failure)


def _end_after_threads() -> None:
    while threads := working_threads():
        threads[0].join()
    _end_lanes(None)


def _end_lanes(failure: str | None) -> None:
    exiting.set()
    for writer in list(_lanes):
        end_lane(writer, failure)
