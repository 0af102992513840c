"""Takes the device memory of PyTorch's tensors from PyTorch.

Its allocator then decides when memory is reused, and record_stream, empty_cache and the memory
statistics cover our batches as they do any other.
"""

import math
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

from . import _abi, _native
from ._devices import CUDA, ROCM


class Uploaded(NamedTuple):
    """A tensor that the library has put into memory from Allocations."""

    address: int
    dtype: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    requires_grad: bool


class Allocations(NamedTuple):
    """The state of the allocator in native/tensor_memory.c, for one device."""

    make: Callable[[int], Any]
    # The tensors of bytes that the library has asked for and not delivered, by address.
    unclaimed: dict[int, Any]
    # The addresses of those that it has delivered and has yet to free.
    claimed: list[int]
    failures: list[BaseException]


@cache
def _allocations(empty: Callable[..., Any], device: Any) -> Allocations:
    return Allocations(partial(empty, dtype=sys.modules["torch"].uint8, device=device), {}, [], [])


def torch_device(device_type: int, device_id: int | None) -> Any:
    """Gives PyTorch's name for a device, or None unless PyTorch is imported and can use it."""
    torch = sys.modules.get("torch")
    if torch is None or device_type != (ROCM if torch.version.hip else CUDA):
        return None
    if not torch.cuda.is_available():
        return None
    index = torch.cuda.current_device() if device_id is None else device_id
    return torch.device("cuda", index) if index < torch.cuda.device_count() else None


class TorchMemory:
    """Serves one receive, on the stream that is current."""

    def __init__(self, device: Any) -> None:
        self._torch, self._device = sys.modules["torch"], device
        self._state = _allocations(self._torch.empty, device)

    def serve(self, how: _abi.ReceiveOptions, target: _abi.TransferOptions) -> None:
        """Has a receive put PyTorch's tensors, and no other parts, in PyTorch's memory."""
        target.flags |= _abi.HAS_DEVICE_ID
        target.device_id = self._device.index
        target.allocate, target.free = _native.ALLOCATE_TENSOR, _native.FREE_TENSOR
        target.allocator_context = id(self._state)
        how.flags |= _abi.HAS_STREAM
        how.allocator_hint_mask, how.allocator_hint = _native.KIND, _native.TORCH
        how.allocator_stream = self._torch.cuda.current_stream(self._device).cuda_stream

    def take_failure(self) -> BaseException | None:
        """Gives what PyTorch last raised in place of an allocation, and forgets the rest."""
        failures = self._state.failures
        latest = failures[-1:]
        failures.clear()
        return latest[0] if latest else None

    def claim(self, values: list[Any]) -> None:
        """Turns each Uploaded among a message's values into a tensor with a storage of its own."""
        blocks = sorted(self._state.unclaimed.copy(), reverse=True)
        sharers: dict[int, list[int]] = {}
        for index, value in enumerate(values):
            if type(value) is Uploaded:
                start = next(start for start in blocks if start <= value.address)
                sharers.setdefault(start, []).append(index)
        for start, indices in sharers.items():
            # The current stream waits for the upload, so PyTorch may reuse the block in its order.
            self._state.claimed.append(start)
            block = self._state.unclaimed.pop(start)
            parts = [values[index] for index in indices]
            places = [(block, 0)]
            if len(parts) > 1 or parts[0].address != start:
                try:
                    places = [(piece, 0) for piece in self._split(block, start, parts)]
                except self._torch.cuda.OutOfMemoryError:
                    # The item has been taken by now, so its tensors stay as views.
                    places = [(block, (p.address - start) // p.dtype.itemsize) for p in parts]
            for index, part, (piece, offset) in zip(indices, parts, places, strict=True):
                tensor = self._torch.empty(0, dtype=part.dtype, device=self._device)
                tensor.set_(piece.untyped_storage(), offset, part.shape, part.strides or ())
                values[index] = tensor.requires_grad_(part.requires_grad)

    def _split(self, block: Any, start: int, parts: list[Uploaded]) -> list[Any]:
        """Copies tensors out of their block, on the device and in a few kernels.

        As views, one that was kept would keep them all, and torch.save refuses a storage that is
        viewed as two dtypes.
        """
        sizes = [math.prod(part.shape) * part.dtype.itemsize for part in parts]
        pieces = [self._state.make(size) for size in sizes]
        sources = [block.narrow(0, p.address - start, n) for p, n in zip(parts, sizes, strict=True)]
        # Empty tensors would take PyTorch off its fast path.
        pairs = [pair for pair in zip(pieces, sources, strict=True) if pair[0].numel()]
        if pairs:
            self._torch._foreach_copy_(*map(list, zip(*pairs, strict=True)))
        return pieces
