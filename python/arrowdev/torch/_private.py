"""Every use of a name that PyTorch does not publish."""

import array
import importlib
import inspect
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

import torch
from torch._utils import ExceptionWrapper
from torch.utils.data import dataloader
from torch.utils.data._utils import collate

from .. import Channel, _native
from ._pace import Pace
from ._queues import receive

_Sample_co = TypeVar("_Sample_co", covariant=True)
_CHECK_SECONDS = 0.25


class Loader(dataloader.DataLoader[_Sample_co], Generic[_Sample_co]):  # type: ignore[misc]
    """PyTorch's loader with the two iterators below."""

    device: object
    _pace: Pace | None = None

    @property
    def _uploads(self) -> bool:
        return self.device is not None and str(self.device).partition(":")[0] != "cpu"

    def _get_iterator(self) -> Any:
        if not self.num_workers:
            return _UploadingIterator(self) if self._uploads else super()._get_iterator()
        self.check_worker_number_rationality()
        return _WorkersIterator(self)


class _WorkersIterator(dataloader._MultiProcessingDataLoaderIter):  # type: ignore[misc]
    def __init__(self, loader: Loader[Any]) -> None:
        self._pace = loader._pace = Pace()
        if "numpy" in sys.modules:
            # Each forked worker seeds it, and would otherwise import it for itself in every epoch.
            importlib.import_module("numpy.random")
        super().__init__(loader)

    def _reset(self, loader: Loader[Any], first_iter: bool = False) -> None:
        if not first_iter:
            self._pace = loader._pace = Pace()
        super()._reset(loader, first_iter)

    def __next__(self) -> Any:
        """Leaves out PyTorch's mark for the profiler unless one runs, since it is slow."""
        if self._IterableDataset_len_called is not None or torch.autograd._profiler_enabled():
            return super().__next__()
        batch = self._next_data()
        self._num_yielded += 1
        return batch

    def _next_data(self) -> Any:
        asked_at = time.monotonic()
        batch = super()._next_data()
        self._pace.delivered(asked_at)
        return batch

    def _try_get_data(self, timeout: float = _CHECK_SECONDS) -> Any:
        """Waits in slices, since PyTorch looks for dead workers only when a wait ends."""
        end = time.monotonic() + timeout
        while True:
            arrived, data = super()._try_get_data(min(timeout, _CHECK_SECONDS))
            if arrived or (timeout := end - time.monotonic()) <= 0:
                return arrived, data


class _UploadingIterator(dataloader._SingleProcessDataLoaderIter):  # type: ignore[misc]
    """With no workers a batch still goes up through a channel, and so arrives in the same form."""

    def __init__(self, loader: Loader[Any]) -> None:
        super().__init__(loader)
        self._channel, self._device = Channel(keep_types=True), loader.device

    def _next_data(self) -> Any:
        self._channel.send(super()._next_data())
        return receive(self._channel, self._device, None)


class WorkerCall:
    """The call that PyTorch asks a worker process to make, with its arguments by name."""

    def __init__(self, loop: Callable[..., None], args: tuple[Any, ...]) -> None:
        self._loop = loop
        self._arguments = arguments = inspect.signature(loop).bind(*args).arguments
        self.worker, self.workers = arguments["worker_id"], arguments["num_workers"]
        self.collate_fn = arguments.pop("collate_fn")

    def take_queues(self) -> tuple[Any, ...]:
        """Removes and gives the queue of indices, the queue of batches and the event that stops."""
        return tuple(map(self._arguments.pop, ("index_queue", "data_queue", "done_event")))

    def run(self, indices: object, batches: object, done: object, collate_fn: object) -> None:
        self._loop(
            index_queue=indices,
            data_queue=batches,
            done_event=done,
            collate_fn=collate_fn,
            **self._arguments,
        )


def failure_to_send(batch: object, worker: int) -> object:
    """Gives what makes the loader raise the exception being handled, in place of that batch."""
    if isinstance(batch, ExceptionWrapper):
        # Only the class of the worker's own exception can have failed to pickle.
        batch.exc_type = RuntimeError
        return batch
    return ExceptionWrapper(where=f"while DataLoader worker process {worker} sent a batch")


def provide_shared_storage(allocate: Callable[[int, Any], Any]) -> None:
    """Has collation in this process take its flat CPU tensors from allocate(nbytes, dtype)."""
    _native.meet_torch(torch.Tensor, torch.int8, torch.uint8)

    def new_shared(size: int, *, device: Any = "cpu") -> Any:
        if torch.device(device).type == "cpu":
            return allocate(size, torch.uint8).untyped_storage()
        return torch.UntypedStorage(size, device=device)

    def stack(batch: Any, *, collate_fn_map: Any = None) -> Any:
        """Does what PyTorch's does for plain tensors, with the library's quicker copy."""
        first = batch[0]
        plain = type(first) is torch.Tensor and first.is_cpu and first.layout is torch.strided
        if not plain or first.is_nested or first.is_quantized:
            return collate.collate_tensor_fn(batch, collate_fn_map=collate_fn_map)
        nbytes = len(batch) * first.nbytes
        out = allocate(nbytes, first.dtype).resize_(len(batch), *first.shape)
        return out if _native.stack(batch, out.data_ptr(), nbytes) else torch.stack(batch, out=out)

    torch.UntypedStorage._new_shared = staticmethod(new_shared)
    by_type = collate.default_collate_fn_map
    if by_type[torch.Tensor] is collate.collate_tensor_fn:
        by_type[torch.Tensor] = stack
    if by_type[int] is collate.collate_int_fn:
        by_type[int] = _collate_ints


def _collate_ints(batch: Any, *, collate_fn_map: Any = None) -> Any:
    """torch.tensor takes longer over a batch's labels than stacking its rows does."""
    if set(map(type, batch)) == {int}:
        with suppress(OverflowError):
            return torch.frombuffer(array.array("q", batch), dtype=torch.int64).clone()
    return collate.collate_int_fn(batch, collate_fn_map=collate_fn_map)
