"""A multiprocessing context that gives a loader's iterator our transport for its queues."""

import importlib
import socket
import sys
import threading
import weakref
from multiprocessing.context import BaseContext
from typing import Any, ClassVar

import torch

from .._lifeline import tied_process
from ._device import Target
from ._pace import Pace
from ._pending import Pending
from ._pipe import Pipe
from ._private import WorkerCall
from ._queues import MOST_WORKERS, Batches, Indices
from ._worker import Unattached, work

# The call of each iterator's first worker, by the iterator's queue of batches.
_first_calls: "weakref.WeakKeyDictionary[Pending, WorkerCall]" = weakref.WeakKeyDictionary()


class _Done(threading.Event):
    """Set as the iterator shuts down. The workers learn of that from their pipes."""

    def __init__(self, batches: Batches) -> None:
        super().__init__()
        self._batches = batches

    def set(self) -> None:
        super().set()
        self._batches.put(None)


class Context(BaseContext):
    """Starts a loader's workers as `base` does, and has their batches come through a channel."""

    # The latest epoch of any loader in this process, and the latest that used this context.
    latest: ClassVar[Pace | None] = None
    pace: Pace | None = None

    def __init__(self, base: BaseContext | None, device: Target | None = None) -> None:
        self.base, self.device = base, device

    def report(self) -> str:
        """Says how long the loop has waited for workers in the latest epoch, and what to change."""
        return describe(self.pace)

    def _publish(self, pace: Pace) -> None:
        self.pace = Context.latest = pace

    def get_context(self, method: str | None = None) -> Any:
        return (self.base or torch.multiprocessing).get_context(method)

    def get_start_method(self, allow_none: bool = False) -> Any:
        return (self.base or torch.multiprocessing).get_start_method(allow_none)

    def Queue(self, maxsize: int = 0) -> Any:
        return Pending(lambda: self.get_context().Queue(maxsize))

    def Event(self) -> Any:
        return Pending(lambda: self.get_context().Event())

    def Process(self, *args: Any, **options: Any) -> Any:
        call = None if args else WorkerCall.recognize(**options)
        queues = call.take_queues() if call and call.workers <= MOST_WORKERS else ()
        if call is None or set(map(type, queues)) != {Pending}:
            return self.get_context().Process(*args, **options)
        if "numpy" in sys.modules:
            # Each forked worker seeds it, and would otherwise import it for itself in every epoch.
            importlib.import_module("numpy.random")
        call.uploads = self.device is not None
        indices, batches, done = queues
        if not isinstance(batches.end, Batches):
            batches.become(Batches(call.workers, self.device, self._publish))
            done.become(_Done(batches.end))
        call.share_pickle_with(_first_calls.setdefault(batches, call))
        here, there = socket.socketpair()
        indices.become(Indices(here, batches.follower(call.worker)))
        arguments = call, Pipe(there), Unattached(batches.channel)
        process = tied_process(self.get_context(), work, *arguments)
        batches.add(call.worker, process, indices.end)
        return process


def describe(pace: Pace | None) -> str:
    return pace.report() if pace and pace.batches else "No batch has come from a worker yet."
