"""PyTorch's loaders, with batches that reach the training process through a channel.

PyTorch still samples, seeds, fetches and orders. Only its queues and its shared memory are ours,
and they reach any loader through its `multiprocessing_context`.
"""

import inspect
from contextlib import AbstractContextManager, ExitStack
from multiprocessing.process import BaseProcess
from typing import Any, TypeVar

import torch.utils.data

from ._context import Context, describe
from ._device import UploadingIterator, upload_target
from ._private import SingleProcessIterator, WorkersIterator

__all__ = ["DataLoader", "context", "disable", "enable", "report"]

_Sample_co = TypeVar("_Sample_co", covariant=True)
_PYTORCH = torch.utils.data.DataLoader
_PLAIN = _PYTORCH.multiprocessing_context


def _get_context(loader: Any) -> Any:
    """PyTorch refuses a context for a loader with no workers, so a copy must not be given ours."""
    stored = _PLAIN.fget(loader)
    return stored.base if isinstance(stored, Context) and not loader.num_workers else stored


def _set_context(loader: Any, given: Any) -> None:
    ours = given if isinstance(given, Context) else None
    _PLAIN.fset(loader, ours.base if ours else given)
    base = _PLAIN.fget(loader)
    # Some libraries give a context whose workers are threads, which have nothing to gain.
    worker = getattr(base, "Process", BaseProcess)
    processes = isinstance(worker, type) and issubclass(worker, BaseProcess)
    if processes and getattr(loader, "num_workers", None):
        device = vars(loader).get("_upload_target", ours and ours.device)
        _PLAIN.fset(loader, ours if ours and ours.device == device else Context(base, device))


# Accelerate and Lightning copy this attribute when they rebuild a loader, and the channels with it.
_THROUGH_CHANNELS = property(_get_context, _set_context)


def enable() -> AbstractContextManager[object]:
    """Gives our transport to every PyTorch loader that this process makes from now on.

    Use the result in a with block to undo that at the block's end. Loaders keep what they got.
    """
    undo = ExitStack()
    undo.callback(setattr, _PYTORCH, "multiprocessing_context", _PYTORCH.multiprocessing_context)
    _PYTORCH.multiprocessing_context = _THROUGH_CHANNELS
    return undo


def disable() -> None:
    """Undoes enable, for the loaders that are made from now on."""
    _PYTORCH.multiprocessing_context = _PLAIN


def context(start_method: str | None = None) -> Context:
    """Gives a `multiprocessing_context` with our transport, for one loader of any class."""
    return Context(
        None if start_method is None else torch.multiprocessing.get_context(start_method)
    )


def report(loader: Any = None) -> str:
    """Says how long the loop has waited for workers in the latest epoch, and what to change.

    With no loader it is about the one that started an epoch last, which a library may have hidden.
    """
    if loader is None:
        return describe(Context.latest)
    if isinstance(used := loader.multiprocessing_context, Context):
        return used.report()
    if loader.num_workers:
        raise ValueError("this loader has PyTorch's own transport; make it after enable()")
    return describe(None)


class DataLoader(_PYTORCH[_Sample_co]):  # type: ignore[misc, valid-type]
    """Takes all of torch.utils.data.DataLoader's arguments, and gives the same batches.

    Args:
        device: Where each batch's arrays and tensors are delivered, such as "cuda". They are
            uploaded ahead from the channel's own pinned memory, so `pin_memory` is not used.
    """

    multiprocessing_context = _THROUGH_CHANNELS

    def __init__(self, *args: Any, device: object = None, **kwargs: Any) -> None:
        self._upload_target = upload_target(device, kwargs.get("in_order", True))
        if device is not None:
            # Lightning rebuilds a loader from its attributes. A subclass may have its own use
            # for this name, so it is neither overwritten nor read.
            self.__dict__.setdefault("device", device)
        super().__init__(*args, **kwargs)
        if self._upload_target is not None:
            self.pin_memory = False

    def report(self) -> str:
        """Says how long the loop has waited for workers in the latest epoch, and what to change."""
        return report(self)

    def _get_iterator(self) -> Any:
        if self.num_workers:
            # The number of workers may have been 0 when the context was set.
            _set_context(self, self.multiprocessing_context)
            self.check_worker_number_rationality()
            return WorkersIterator(self)
        if self._upload_target is not None:
            return UploadingIterator(self, self._upload_target)
        return SingleProcessIterator(self)


# Lightning rebuilds a loader from the names in its signature.
_inherited = inspect.signature(_PYTORCH.__init__)
DataLoader.__init__.__signature__ = _inherited.replace(  # type: ignore[attr-defined]
    parameters=[
        *_inherited.parameters.values(),
        inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, default=None),
    ]
)
