"""PyTorch's DataLoader, with batches that reach the training process through a channel.

PyTorch still samples, seeds, fetches and orders. Only its queues and its shared memory are ours.
"""

import inspect
from typing import Any, TypeVar

import torch.utils.data

from ._context import Context
from ._private import Loader

__all__ = ["DataLoader"]

_Sample_co = TypeVar("_Sample_co", covariant=True)
_PYTORCH = torch.utils.data.DataLoader


class DataLoader(Loader[_Sample_co]):
    """Takes all of torch.utils.data.DataLoader's arguments, and gives the same batches.

    Args:
        device: Where each batch's arrays and tensors are delivered, such as "cuda". They are
            uploaded ahead from the channel's own pinned memory, so `pin_memory` is not used.
    """

    def __init__(self, *args: Any, device: object = None, **kwargs: Any) -> None:
        self.device = device
        super().__init__(*args, **kwargs)
        if self._uploads:
            self.pin_memory = False

    def report(self) -> str:
        """Says how long the loop has waited for workers in the latest epoch, and what to change."""
        if self._pace is None or not self._pace.batches:
            return "No batch has come from a worker yet."
        return self._pace.report(self.num_workers, self.persistent_workers)

    # Accelerate rebuilds a loader as PyTorch's own class, from its attributes. The channels come
    # with this attribute, and so survive that.
    @property
    def multiprocessing_context(self) -> Context | None:
        """The context that starts the workers, wrapped so that its queues are channels."""
        if not self.num_workers:
            return None
        return Context(super().multiprocessing_context, self.device if self._uploads else None)

    @multiprocessing_context.setter
    def multiprocessing_context(self, context: Any) -> None:
        plain = context.base if isinstance(context, Context) else context
        _PYTORCH.multiprocessing_context.fset(self, plain)


# Lightning rebuilds a loader from the names in its signature.
_inherited = inspect.signature(_PYTORCH.__init__)
DataLoader.__init__.__signature__ = _inherited.replace(  # type: ignore[attr-defined]
    parameters=[
        *_inherited.parameters.values(),
        inspect.Parameter("device", inspect.Parameter.KEYWORD_ONLY, default=None),
    ]
)
