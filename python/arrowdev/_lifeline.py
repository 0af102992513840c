"""Has the kernel kill a worker when the process that started it ends.

A lifeline is a pipe that is never written to. Only the parent has its write end, and the worker
asks for SIGKILL when that closes. This takes no thread, so it also ends a worker that holds the
interpreter lock. PR_SET_PDEATHSIG would not do: it follows the thread that started the worker, and
under a fork server it follows the server.
"""

import fcntl
import os
import signal
import weakref
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

_write_ends: "weakref.WeakKeyDictionary[BaseProcess, Connection]" = weakref.WeakKeyDictionary()


def after_fork_in_child() -> None:
    for end in list(_write_ends.values()):
        end.close()
    _write_ends.clear()


def tied_process(context: Any, target: Callable[..., None], *args: object) -> BaseProcess:
    """Gives a process, not yet started, that cannot outlive this one."""
    read_end, write_end = Pipe(duplex=False)
    process: BaseProcess = context.Process(target=_run, args=(read_end, target, *args))
    _write_ends[process] = write_end
    return process


def cut(process: BaseProcess) -> None:
    """Kills a tied process, even one whose start was interrupted before its id was known."""
    _write_ends.pop(process).close()


def _run(lifeline: Connection, target: Callable[..., None], *args: object) -> None:
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC | os.O_NONBLOCK)
    # The write end may have closed before the signal was asked for.
    with suppress(BlockingIOError):
        os.read(lifeline.fileno(), 1)
        os.kill(os.getpid(), signal.SIGKILL)
    target(*args)
