"""Every use of a name that PyTorch does not publish. _versions.py checks that each is there."""

import array
import inspect
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import torch

from .. import _native
from .._startup import PickledOnce
from ._gather import Allocate, gather, is_gatherable
from ._lending import Lender
from ._versions import LOOP_PARAMETERS

# These come after _versions.py, which gives a clear error if one has moved.
# isort: split
from torch._utils import ExceptionWrapper
from torch.utils.data import dataloader
from torch.utils.data._utils import collate, fetch, pin_memory, worker

# What starts a persistent worker's next epoch, and what ends a worker's share of a stream.
Resume, EndOfStream = worker._ResumeIteration, worker._IterableDatasetStopIteration
# Between two forks, each page that reading a signature touches must be copied again.
_signatures: "weakref.WeakKeyDictionary[Any, inspect.Signature]" = weakref.WeakKeyDictionary()


class _Unmarked(dataloader._BaseDataLoaderIter):  # type: ignore[misc]
    def __next__(self) -> Any:
        """Leaves out PyTorch's mark for the profiler unless one runs, since it is slow."""
        if self._IterableDataset_len_called is not None or torch.autograd._profiler_enabled():
            return super().__next__()
        batch = self._next_data()
        self._num_yielded += 1
        return batch


class WorkersIterator(_Unmarked, dataloader._MultiProcessingDataLoaderIter):  # type: ignore[misc]
    pass


class SingleProcessIterator(_Unmarked, dataloader._SingleProcessDataLoaderIter):  # type: ignore[misc]
    def __init__(self, loader: Any) -> None:
        super().__init__(loader)
        self._dataset_fetcher: Any = _gathering(self._dataset_fetcher, self._collate_fn, None)


class _GatheringFetcher(fetch._MapDatasetFetcher):  # type: ignore[misc]
    allocate: Allocate | None

    def fetch(self, indices: Any) -> Any:
        return gather(self.dataset, indices, self.allocate) or super().fetch(indices)


def _gathering(fetcher: Any, collate_fn: object, allocate: Allocate | None) -> Any:
    """Gives a fetcher that gathers, if this one would collate tuples of tensors by default."""
    if type(fetcher) is not fetch._MapDatasetFetcher or not is_gatherable(fetcher.dataset):
        return fetcher
    by_type = collate.default_collate_fn_map
    stacks = getattr(by_type.get(torch.Tensor), "__module__", None) in (collate.__name__, __name__)
    default = collate_fn is collate.default_collate and fetcher.auto_collation
    if not (default and stacks) or isinstance((), tuple(by_type)):
        return fetcher
    gathering = _GatheringFetcher(fetcher.dataset, True, fetcher.collate_fn, fetcher.drop_last)
    gathering.allocate = allocate
    return gathering


def in_pinning_thread() -> bool:
    return getattr(threading.current_thread(), "_target", None) is pin_memory._pin_memory_loop


class ErrorForTheLoop:
    """Takes an error past the pinning thread, which would die if it were raised there.

    That thread unpacks it as a number and a failure, and passes it on. The loop unpacks it next.
    """

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __iter__(self) -> Iterator[object]:
        if not in_pinning_thread():
            raise self._error
        return iter((None, ExceptionWrapper((type(self._error), self._error, None))))


class WorkerCall:
    """The call that an iterator asks a worker process to make, with its arguments by name."""

    def __init__(self, loop: Callable[..., None], arguments: dict[str, Any]) -> None:
        self._loop, self._arguments = loop, arguments
        self.worker, self.workers = arguments["worker_id"], arguments["num_workers"]
        # Newer loops take the dataset out of a list, so that nothing else keeps it in the worker.
        self._in_holder = "dataset_holder" in arguments
        if self._in_holder:
            arguments["dataset"] = arguments.pop("dataset_holder")[0]
        # These may refer to each other, so they are in one pickle.
        names = arguments.keys() & {"dataset", "collate_fn", "init_fn"}
        self._common = PickledOnce({name: arguments.pop(name) for name in names})
        # torchdata's loop sends each batch in a tuple with the worker's number and its state.
        self.sends_state = "worker_state" in arguments
        # Whether the training process puts the batches on a device itself.
        self.uploads = False

    @classmethod
    def recognize(cls, target: Any = None, args: Any = (), **others: Any) -> "WorkerCall | None":
        """Takes Process's arguments. Gives None unless they are for a loop like PyTorch's."""
        try:
            if target not in _signatures:
                _signatures[target] = inspect.signature(target)
            arguments = _signatures[target].bind(*args).arguments
        except (TypeError, ValueError):
            return None
        return (
            cls(target, arguments) if not others and arguments.keys() >= LOOP_PARAMETERS else None
        )

    @property
    def collate_fn(self) -> Any:
        return self._common.value["collate_fn"]

    @property
    def pickled_bytes(self) -> int | None:
        return self._common.pickled_bytes

    def share_pickle_with(self, first: "WorkerCall") -> None:
        """Has the dataset pickled once for all of an iterator's workers."""
        if all(first._common.value.get(name) is v for name, v in self._common.value.items()):
            self._common = first._common

    def take_queues(self) -> tuple[Any, ...]:
        """Removes and gives the queue of indices, the queue of batches and the event that stops."""
        return tuple(map(self._arguments.pop, ("index_queue", "data_queue", "done_event")))

    def run(self, indices: object, batches: object, done: object, collate_fn: object) -> None:
        if self._in_holder:
            self._arguments["dataset_holder"] = [self._common.value.pop("dataset")]
        self._loop(
            index_queue=indices,
            data_queue=batches,
            done_event=done,
            **self._common.value | {"collate_fn": collate_fn},
            **self._arguments,
        )


def failure_to_send(batch: object, worker: int) -> object:
    """Gives what makes the loader raise the exception being handled, in place of that batch."""
    if isinstance(batch, ExceptionWrapper):
        # Only the class of the worker's own exception can have failed to pickle.
        batch.exc_type = RuntimeError
        return batch
    return ExceptionWrapper(where=f"while DataLoader worker process {worker} sent a batch")


def failure_to_upload() -> object:
    """Like failure_to_send, for the training process."""
    return ExceptionWrapper(where="while a DataLoader's batch went to its device")


def collate_with(lender: Lender) -> None:
    """Has collation in this process take its flat CPU tensors from the lender."""
    allocate, create_fetcher = lender.allocate, dataloader._DatasetKind.create_fetcher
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
        # Until the worker has a writer, that copy would start the library.
        done = lender.writer is not None and _native.stack(batch, out.data_ptr(), nbytes)
        return out if done else torch.stack(batch, out=out)

    def fetcher_for(*args: Any, **kwargs: Any) -> Any:
        fetcher = create_fetcher(*args, **kwargs)
        # A dataset may have loaders of its own.
        ours = getattr(fetcher, "collate_fn", None) is lender
        return _gathering(fetcher, lender.function, lender.lend) if ours else fetcher

    dataloader._DatasetKind.create_fetcher = staticmethod(fetcher_for)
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
