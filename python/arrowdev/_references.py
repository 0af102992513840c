"""Pickles an array that lies in shared data as its place there, and not as its bytes.

The receiver maps those bytes for itself, so its writes reach nobody else. An array that the sender
has written to no longer lies in shared data, and travels by value.
"""

import ctypes
import importlib
import pickle
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _native
from ._collections import SharedMapping, SharedSequence, _attached
from ._library import c, own
from ._mailbox import Posted
from ._objects import Rules
from ._store import STARTUP, Store, describe
from ._transit import InTransit

# An address and a size, and a function with its arguments that makes the object from those bytes.
_Recipe = tuple[int, int, Callable[..., Any], tuple[Any, ...]]


class Reference:
    """Unpickles as the array that it stands for."""

    def __init__(self, original: object, store: Store, *arguments: object) -> None:
        # A pickler knows the original by its id, which no other object may then take.
        self._original, self._store, self._arguments = original, store, arguments
        self._is_kept = False

    def keep_in(self, kept: list[object]) -> None:
        """Saves the receipt, for a sender that has `kept` until the receiver has answered."""
        kept.append(self._store)
        self._is_kept = True

    def __reduce__(self) -> tuple[Any, ...]:
        store = self._store.token if self._is_kept else InTransit(self._store)
        return _resolve, (store, *self._arguments)


def _resolve(
    source: Store | bytes, offset: int, size: int, make: Callable[..., Any], details: Any
) -> Any:
    return make(_attached(source).map(offset, size), *details)


def post(obj: Any, rules: Rules) -> Posted | None:
    """Gives what stands for shared data in a channel, once its mailbox has the data."""
    if isinstance(obj, SharedSequence | SharedMapping):
        store, (make, (_, *arguments)) = obj._store, obj.__reduce__()
    elif reference := reference_to(obj):
        store, make, arguments = reference._store, _resolve, list(reference._arguments)
    else:
        return None
    receipt = rules.mailbox.post(rules.lane, store.descriptor())
    return None if receipt is None else Posted(receipt, make, (store.token, *arguments), False)


def reference_to(obj: Any, least: int = _native.LEAST_REFERENCE) -> Reference | None:
    """Gives None unless all of an array, a tensor, a table or a frame lies in shared data."""
    describer = _DESCRIBERS.get(type(obj).__module__.partition(".")[0])
    if describer is None or not _native.has_shared_data() or (recipe := describer(obj)) is None:
        return None
    address, size, make, details = recipe
    if size < least:
        return None
    handle, offset = own("share"), ctypes.c_int64()
    if c.share_locate(address, size, handle.out, ctypes.byref(offset), None):
        return None
    store = Store.attach(describe(handle).token)
    # Each epoch has such a store, and one batch that was kept would keep it all.
    if store.info.tag == STARTUP:
        return None
    return Reference(obj, store, offset.value, size, make, details)


def _extent(shape: Sequence[int], strides: Sequence[int], width: int) -> tuple[int, int]:
    """Gives the bytes that strided values reach before their first, and in all."""
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    before = -sum(reach for reach in reaches if reach < 0)
    return before, 0 if 0 in shape else sum(map(abs, reaches)) + width


def _describe_numpy(values: Any) -> _Recipe | None:
    if type(values) is not sys.modules["numpy"].ndarray or values.dtype.hasobject:
        return None
    before, size = _extent(values.shape, values.strides, values.itemsize)
    details = values.shape, values.dtype, before, values.strides
    return values.ctypes.data - before, size, _make_numpy, details


def _make_numpy(data: memoryview, shape: Any, dtype: Any, offset: int, strides: Any) -> Any:
    import numpy

    return numpy.ndarray(shape, dtype, data.obj, offset, strides)


def is_plain_tensor(obj: Any) -> bool:
    """Whether it is a tensor on the CPU that its storage, dtype and strides describe in full."""
    torch = sys.modules.get("torch")
    if torch is None or type(obj) is not torch.Tensor or obj.layout is not torch.strided:
        return False
    special = obj.requires_grad, obj.is_nested, obj.is_quantized, obj.is_conj(), obj.is_neg()
    return obj.is_cpu and not any(special) and not vars(obj)


def _describe_torch(tensor: Any) -> _Recipe | None:
    if not is_plain_tensor(tensor):
        return None
    _, elements = _extent(tensor.shape, tensor.stride(), 1)
    details = tuple(tensor.shape), tensor.dtype, tensor.stride()
    return tensor.data_ptr(), elements * tensor.element_size(), _make_torch, details


def _make_torch(data: memoryview, shape: Any, dtype: Any, strides: Any) -> Any:
    import torch

    return torch.frombuffer(data, dtype=dtype).as_strided_(shape, strides)


def _describe_pyarrow(data: Any) -> _Recipe | None:
    """Takes the buffers out of its pickle, and describes one run of memory that has them all."""
    if not hasattr(data, "get_total_buffer_size"):
        return None
    spans: list[tuple[int, int]] = []

    def stays_in_pickle(buffer: pickle.PickleBuffer) -> bool:
        address, size, _ = _native.locate(buffer)
        if size:
            spans.append((address, size))
        return not size

    pickled = pickle.dumps(data, 5, buffer_callback=stays_in_pickle)
    if not spans:
        return None
    start, end = min(spans)[0], max(map(sum, spans))
    return start, end - start, _make_pyarrow, (pickled, [(at - start, n) for at, n in spans])


def _make_pyarrow(data: memoryview, pickled: bytes, spans: list[tuple[int, int]]) -> Any:
    return pickle.loads(pickled, buffers=[data[at : at + size] for at, size in spans])


def _describe_polars(data: Any) -> _Recipe | None:
    polars = sys.modules["polars"]
    if not (is_frame := type(data) is polars.DataFrame) and type(data) is not polars.Series:
        return None
    if any(dtype.is_object() for dtype in (data.dtypes if is_frame else [data.dtype])):
        return None
    try:
        table = importlib.import_module("pyarrow").table(data if is_frame else data.to_frame())
    except (ImportError, ValueError, NotImplementedError):
        # Polars has types of its own, such as Int128.
        return None
    recipe = _describe_pyarrow(table)
    return recipe and (*recipe[:2], _make_polars, (is_frame, *recipe[3]))


def _make_polars(data: memoryview, is_frame: bool, *details: Any) -> Any:
    frame = importlib.import_module("polars").DataFrame(_make_pyarrow(data, *details))
    return frame if is_frame else frame.to_series()


_DESCRIBERS = {
    "numpy": _describe_numpy,
    "torch": _describe_torch,
    "pyarrow": _describe_pyarrow,
    "polars": _describe_polars,
}
