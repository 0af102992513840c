"""Makes a TensorDataset's batch with one gather for each tensor, where PyTorch goes row by row.

It does so only where the result is default_collate's, bit for bit. Any other batch is left to
PyTorch, which then also raises its own errors.
"""

import array
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.data import Subset, TensorDataset

from .._references import is_plain_tensor

# Gives an uninitialised flat tensor of a size in bytes and a dtype.
Allocate = Callable[[int, Any], Any]

_SEQUENCES, _INTEGERS = {list, tuple, range, torch.Tensor}, {int}
# PyTorch has imported it, if it is installed.
if _numpy := sys.modules.get("numpy"):
    _SEQUENCES.add(_numpy.ndarray)
    _INTEGERS |= {_numpy.int64, _numpy.int32}


def is_gatherable(dataset: Any) -> bool:
    """Whether it is PyTorch's own TensorDataset, or Subsets of one, with no method replaced."""
    while type(dataset) is Subset and _is_pytorchs(dataset, "__getitems__"):
        if type(dataset.indices) not in _SEQUENCES:
            return False
        dataset = dataset.dataset
    exact = type(dataset) is TensorDataset and not hasattr(dataset, "__getitems__")
    return exact and _is_pytorchs(dataset, "__getitem__")


def _is_pytorchs(dataset: Any, method: str) -> bool:
    namespace = getattr(getattr(dataset, method, None), "__globals__", None)
    return namespace is vars(torch.utils.data.dataset)


def gather(dataset: Any, indices: Any, allocate: Allocate | None) -> list[Any] | None:
    """Gives None for a batch that is PyTorch's to make."""
    if type(indices) not in _SEQUENCES or not is_gatherable(dataset):
        return None
    try:
        while type(dataset) is Subset:
            indices, dataset = [dataset.indices[index] for index in indices], dataset.dataset
        if not all(map(_stacks_contiguously, dataset.tensors)) or not _are_integers(indices):
            return None
        rows = torch.frombuffer(array.array("q", indices), dtype=torch.int64)
        return [_select(tensor, rows, allocate) for tensor in dataset.tensors]
    except Exception:
        # index_select refuses an index that is negative or out of range, and a few dtypes.
        return None


def _stacks_contiguously(tensor: Any) -> bool:
    """Stacking keeps the channels-last order of images and volumes."""
    if not is_plain_tensor(tensor) or not tensor.numel():
        return False
    if tensor.ndim < 4:
        return True
    strides = list(tensor.stride())
    return bool(tensor.is_contiguous()) and strides == sorted(strides, reverse=True)


def _are_integers(indices: Any) -> bool:
    """As an index, a bool or a byte is a mask, and a tensor with a dimension adds one."""
    if type(indices) is torch.Tensor:
        return bool(indices.ndim == 1 and indices.dtype is torch.int64)
    return _INTEGERS.issuperset(map(type, indices)) or all(
        type(index) is torch.Tensor and not index.ndim and index.dtype is torch.int64
        for index in indices
    )


def _select(tensor: Any, rows: Any, allocate: Allocate | None) -> Any:
    if allocate is None:
        return torch.index_select(tensor, 0, rows)
    length, *shape = tensor.shape
    count = rows.numel()
    out = allocate(tensor.nbytes // length * count, tensor.dtype).resize_(count, *shape)
    return torch.index_select(tensor, 0, rows, out=out)
