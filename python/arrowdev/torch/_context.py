"""A multiprocessing context that gives PyTorch's iterator channels for its queues."""

import threading
from collections.abc import Callable
from multiprocessing.context import BaseContext
from typing import Any

import torch

from ._private import WorkerCall
from ._queues import Batches, Indices
from ._worker import work


class _Queue:
    """Stands for a queue whose job is not known until it is handed to a worker."""

    end: Any = None

    def become(self, end: Indices | Batches) -> None:
        self.end, self.put, self.get = end, end.put, getattr(end, "get", None)

    def close(self) -> None:
        if self.end is not None:
            self.end.close()

    def cancel_join_thread(self) -> None:
        """There is no thread that exit would wait for."""


class _Done(threading.Event):
    """Set as the iterator shuts down. The workers learn of that from their channels."""

    batches: Batches | None = None

    def set(self) -> None:
        super().set()
        if self.batches is not None:
            self.batches.close()


class Context(BaseContext):
    """Serves loaders' iterators only. It holds no state of theirs, so any number can share it."""

    def __init__(self, base: BaseContext | None, device: object) -> None:
        self.base, self._device = base, device

    def get_context(self, method: str | None = None) -> Any:
        return (self.base or torch.multiprocessing).get_context(method)

    def get_start_method(self, allow_none: bool = False) -> Any:
        return (self.base or torch.multiprocessing).get_start_method(allow_none)

    def Queue(self, maxsize: int = 0) -> Any:
        return _Queue()

    def Event(self) -> Any:
        return _Done()

    def Process(self, target: Callable[..., None], args: tuple[Any, ...]) -> Any:
        call = WorkerCall(target, args)
        indices, batches, done = call.take_queues()
        indices.become(Indices())
        if batches.end is None:
            done.batches = Batches(call.workers, self._device)
            batches.become(done.batches)
        channels = indices.end.channel, batches.end.channel
        process = self.get_context().Process(target=work, args=(call, *channels))
        batches.end.workers[call.worker] = process
        return process
