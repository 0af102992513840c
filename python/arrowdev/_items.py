"""Puts a received message together as the object that was sent.

The compiled module makes scalars, bytes, most NumPy arrays and flat dicts by itself. It
brings everything else here. What a message says comes from another process, and is checked like
any input, unless it is a pickle.
"""

import ast
import dataclasses
import importlib
import io
import marshal
import math
import pickle
import weakref
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from . import _abi, _native
from ._array import DeviceArray, Node, from_arrow, is_array, wrap
from ._devices import CPU, CUDA, ROCM
from ._errors import PickleRefused
from ._mailbox import Mailbox, Posted
from ._native import Handle
from ._streams import Table, stream
from ._tensor import DTYPES, Tensor
from ._torch_memory import Uploaded, torch_device

# What keep_types gives back, in the order of the hints: a module, a class and what makes one.
ARROW_CLASSES = (
    ("pyarrow", "Array", "array"),
    ("pyarrow", "RecordBatch", "record_batch"),
    ("pyarrow", "ChunkedArray", "chunked_array"),
    ("pyarrow", "Table", "table"),
    ("polars", "Series", "Series"),
    ("polars", "DataFrame", "DataFrame"),
)
_DTYPE_NAMES = {(*numbers, 1): name for name, numbers in DTYPES.items()}

# The first release said what a unit was by its tag. The library turns the others into marks.
_OLD_MEMORYVIEW, _OLD_ARRAY, _OLD_EMPTY_TABLE, _OLD_DICT, _OLD_PICKLE = 1, 2, 4, 8, 9


@dataclasses.dataclass(frozen=True)
class Assembler:
    """How a channel receives objects."""

    allow_pickle: bool
    keep_types: bool
    mailbox: Mailbox = dataclasses.field(default_factory=Mailbox)
    # Sends an array to the device that is being received on, if there is one.
    upload: Callable[[DeviceArray], DeviceArray] | None = None

    def assemble(
        self, lane: int, old_tag: int, mark: int, labels: list[tuple[Any, int]], values: list[Any]
    ) -> Any:
        """Takes each part's name and hint, and its value as the compiled module left it."""
        hints = [hint for _, hint in labels]
        pickled = bool(hints) and hints[0] == _native.PICKLE
        if (pickled or old_tag in (_OLD_DICT, _OLD_PICKLE)) and not self.allow_pickle:
            raise PickleRefused(
                f"writer {lane} sent a Python structure, and this channel has allow_pickle=False; "
                "send Arrow data, an array, bytes or a flat dict of them, or pass "
                "allow_pickle=True if every writer is trusted"
            )
        _finish(hints, values)
        if pickled:
            return self._unpickle(hints, values)
        if mark == _abi.MARK_TABLE or old_tag == _OLD_EMPTY_TABLE:
            return self._table(hints[0] | _native.NO_CHUNKS * (old_tag == _OLD_EMPTY_TABLE), values)
        if old_tag:
            return self._old(old_tag, values)
        entries = [
            (name, self._kept(hint, value) if type(value) is DeviceArray else value)
            for (name, hint), value in zip(labels, values, strict=True)
            if hint != _native.DESCRIPTION
        ]
        named = {name: value for name, value in entries if name}
        if entries and len(named) == len(entries):
            return named
        return entries[0][1] if len(entries) == 1 else [value for _, value in entries]

    def _table(self, hint: int, chunks: list[Any]) -> Any:
        if not chunks or any(type(chunk) is not DeviceArray for chunk in chunks):
            raise _malformed("a table should be one or more arrays")
        table = Table(chunks[0].layout, () if hint & _native.NO_CHUNKS else chunks)
        return self._kept(hint, table, chunks[0])

    def _kept(self, hint: int, data: Any, first: DeviceArray | None = None) -> Any:
        """Gives Arrow data its old class, where that is wanted and the data is on the CPU."""
        index = (hint & _native.KIND) - _native.ARROW_TYPES
        if not (self.keep_types or hint & _native.STAYS) or not 0 <= index < len(ARROW_CLASSES):
            return data
        if (data if first is None else first).device.type != CPU:
            return data
        module, _, maker = ARROW_CLASSES[index]
        return getattr(importlib.import_module(module), maker)(data)

    def _unpickle(self, hints: list[int], values: list[Any]) -> Any:
        built: dict[int | bytes, Any] = {}

        def load(reference: Any) -> Any:
            if type(reference) is Unsent:
                return reference.value
            if type(reference) is Posted:
                if reference.receipt not in built:
                    built[reference.receipt] = self._collected(reference)
                return built[reference.receipt]
            index, *details = (reference,) if type(reference) is int else reference
            if index not in built:
                value = values[index]
                if len(details) == 1:
                    value = self._table(hints[index], values[index : index + details[0]])
                elif details:
                    value = _as_class(value, details[0], hints[index])
                elif type(value) is DeviceArray:
                    value = self._kept(hints[index], value)
                built[index] = value
            if len(details) == 2:
                attributes = vars(built[index])
                attributes.update(details[1] | attributes)
            return built[index]

        pairs = zip(hints, values, strict=True)
        return _loads(values[0], [v for hint, v in pairs if hint == _native.PICKLE_BUFFER], load)

    def _collected(self, posted: Posted) -> Any:
        """Gives what lies in shared data the type and the device that its copy would have had."""
        with self.mailbox.collect(posted.receipt):
            obj = posted.make(*posted.arguments)
        if not posted.exposed or (self.upload is None and self.keep_types):
            return obj
        if type(obj).__module__ in ("numpy", "torch"):
            return self._uploaded(obj)
        data = from_arrow(obj) if is_array(type(obj)) else stream(obj).read_all()
        chunks = [data] if isinstance(data, DeviceArray) else list(data.chunks)
        chunks = list(map(self.upload, chunks)) if self.upload else chunks
        if self.keep_types and chunks[0].device.type == CPU:
            return obj
        return chunks[0] if isinstance(data, DeviceArray) else Table(data.layout, chunks)

    def _uploaded(self, leaf: Any) -> Any:
        """Moves an array or a tensor that the library left on the CPU, if there is a device."""
        name = str(getattr(leaf, "dtype", "")).removeprefix("torch.")
        if self.upload is None or name not in DTYPES:
            return leaf
        for_torch = type(leaf).__module__ == "torch"
        fortran = not for_torch and leaf.flags.fnc
        flat = leaf.detach().contiguous().view(-1) if for_torch else leaf.ravel("CF"[fortran])
        data = flat.view(_torch_with("uint8")[1]).numpy() if for_torch else flat.view("u1")
        moved = self.upload(_as_array(data))
        if moved.device.type == CPU:
            return leaf
        tensor = Tensor(moved, name, tuple(leaf.shape), fortran)
        return _for_torch(tensor) if for_torch else tensor

    def _old(self, tag: int, values: list[Any]) -> Any:
        """Reads a unit that the first release sent, or that was written by hand for it."""
        if tag == _OLD_ARRAY and len(values) == 2:
            return self._old_leaf(bytes(values[0]), values[1])
        if tag == _OLD_DICT:
            outline, leaves = marshal.loads(values[0]), iter(values[1:])
            return {
                name: self._old_leaf(value, next(leaves)) if type(value) is bytes else value
                for name, value in outline.items()
            }
        if tag == _OLD_PICKLE:
            return self._old_pickle(values)
        if tag == _OLD_ARRAY or len(values) != 1:
            raise _malformed(f"a unit with tag {tag} cannot have {len(values)} parts")
        return values[0]

    def _old_pickle(self, values: list[Any]) -> Any:
        @cache
        def load(reference: tuple[int, int, Any]) -> Any:
            tag, first, detail = reference
            if tag == _OLD_ARRAY:
                return self._old_leaf(detail, values[first])
            hint = _native.NO_CHUNKS * (tag == _OLD_EMPTY_TABLE)
            return self._table(hint, values[first : first + detail]) if tag else values[first]

        n_buffers = int.from_bytes(values[0][:4], "little")
        return _loads(values[0][4:], values[len(values) - n_buffers :], load)

    def _old_leaf(self, description: bytes, data: Any) -> Any:
        """The library takes such an array for bytes, and so leaves it on the CPU."""
        return self._uploaded(_described(description.decode(errors="replace"), data))


class Unsent:
    """Stands for an object in a message that this process receives while this still exists."""

    def __init__(self, value: Any) -> None:
        self.value = value
        _unsent[id(self)] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _find_unsent, (id(self),)


_unsent: "weakref.WeakValueDictionary[int, Unsent]" = weakref.WeakValueDictionary()


def _find_unsent(key: int) -> Unsent:
    return _unsent[key]


def _malformed(why: str) -> ValueError:
    return ValueError(f"the message is malformed: {why}")


class _Unpickler(pickle.Unpickler):
    """Unlike its base class, it takes persistent_load as an attribute in every Python."""


def _loads(data: Any, buffers: list[Any], load: Callable[[Any], Any]) -> Any:
    unpickler = _Unpickler(io.BytesIO(data), buffers=buffers)
    unpickler.persistent_load = load  # type: ignore[method-assign]
    return unpickler.load()


def _finish(hints: list[int], values: list[Any]) -> None:
    """Makes the objects that the compiled module could not."""
    views = []
    for index, hint in enumerate(hints):
        value, kind = values[index], hint & _native.KIND
        if type(value) is Handle:
            values[index] = DeviceArray(value)
        elif kind == _native.DESCRIPTION and index + 1 < len(values):
            values[index + 1] = _described(str(value), values[index + 1])
        elif kind == _native.NUMPY_SCALAR and hasattr(value, "dtype"):
            values[index] = value[()]
        elif kind == _native.TORCH_VIEW and hints[0] == _native.PICKLE:
            views.append(index)
    for index in views:
        base, offset, *numbers = memoryview(values[index]).cast("q")
        shape, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        values[index] = _with_grad(_view(values[base], offset, shape, strides), hints[index])


def _as_array(data: Any) -> DeviceArray:
    return wrap("C", [Node(memoryview(data).nbytes, [None, data], 0)])


def _tensor(hint: int, data: Any, dtype: tuple[int, int, int], shape: Any, strides: Any) -> Any:
    """Takes a tensor's bytes: a buffer on the CPU, an address in PyTorch's memory, or a handle."""
    if (name := _DTYPE_NAMES.get(dtype)) is None:
        raise ValueError(f"no array library has a tensor of DLPack's (code, bits, lanes) {dtype}")
    for_torch = hint & _native.KIND == _native.TORCH
    if type(data) is int:
        grad = bool(hint & _native.REQUIRES_GRAD)
        return Uploaded(data, _torch_with(name)[1], shape, strides, grad)
    if type(data) is Handle:
        moved = Tensor(DeviceArray(data), name, shape, strides=strides)
        return _with_grad(_for_torch(moved), hint) if for_torch else moved
    if for_torch:
        return _with_grad(_torch_tensor(data, name, shape, strides), hint)
    return Tensor(_as_array(data), name, shape, strides=strides)


_native.make_tensors_with(_tensor)


@cache
def _torch_with(dtype_name: str) -> tuple[Any, Any]:
    import torch

    return torch, getattr(torch, dtype_name)


def _torch_tensor(data: Any, name: str, shape: tuple[int, ...], strides: Any = None) -> Any:
    torch, dtype = _torch_with(name)
    if 0 in shape:
        return torch.empty(shape, dtype=dtype, device="cpu")
    flat = torch.frombuffer(data, dtype=dtype)
    if len(shape) == 1:
        return flat
    # In place, so that the result is a tensor of its own and no view.
    return flat.resize_(shape) if strides is None else flat.as_strided_(shape, strides)


def _for_torch(moved: Tensor) -> Any:
    """Copies a tensor from our pool to PyTorch's memory, if PyTorch can use the device.

    It is in our pool only if PyTorch had not been imported when it was uploaded.
    """
    if moved.device.type in (CUDA, ROCM):
        import torch

        if torch_device(moved.device.type, moved.device.id) is not None:
            return torch.from_dlpack(moved).clone()
    return moved


def _with_grad(tensor: Any, hint: int) -> Any:
    if hint & _native.REQUIRES_GRAD and type(tensor) is not Tensor:
        return tensor.detach().requires_grad_()
    return tensor


def _view(base: Any, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Any:
    if type(base) is not Tensor:
        return base.detach().as_strided(shape, strides, base.storage_offset() + offset).detach()
    width = DTYPES[base.dtype][1] // 8
    data = base._data[offset * width : (offset + math.prod(shape)) * width]
    return Tensor(data, base.dtype, tuple(shape), strides=tuple(strides))


def _as_class(tensor: Any, cls: type, hint: int) -> Any:
    import torch

    if cls is torch.nn.Parameter:
        # It is of use only to PyTorch, so it comes back from a device that PyTorch cannot reach.
        data = torch.from_dlpack(tensor.to("cpu")) if type(tensor) is Tensor else tensor.detach()
        return torch.nn.Parameter(data, bool(hint & _native.REQUIRES_GRAD))
    if type(tensor) is Tensor or cls is torch.Tensor:
        return tensor
    # This runs none of the class's code, which may need attributes that are yet to be set.
    return torch.Tensor._make_subclass(cls, tensor.detach(), tensor.requires_grad)


def tensor_dict(entries: Any, batch_size: Any, device: Any, names: Any, locked: bool) -> Any:
    """Makes a TensorDict, or a plain dict of tensors that are where PyTorch cannot reach."""
    from tensordict import TensorDict

    if any(type(value) in (Tensor, dict) for value in entries.values()):
        return entries
    if device is not None:
        places = (getattr(value, "device", None) for value in entries.values())
        device = next((place for place in places if place and place.type != "cpu"), "cpu")
    return TensorDict(entries, batch_size, device=device, names=names, lock=locked)


def dtype_of(name: str) -> Any:
    import numpy

    if name.startswith("["):
        return numpy.lib.format.descr_to_dtype(ast.literal_eval(name))
    return numpy.dtype(name)


def _described(description: str, data: Any) -> Any:
    """Makes an array of bytes and "kind;shape;type", such as "C;3,224;<M8[s]".

    The kinds are C and F for NumPy's two orders, T for a tensor and G for one that requires a
    gradient, b for bytes, a for a bytearray and m for a memoryview.
    """
    try:
        kind, sizes, name = description.split(";", 2)
        shape = tuple(map(int, sizes.split(","))) if sizes else ()
        if min(shape, default=0) < 0:
            raise ValueError("a size is negative")
        data = memoryview(data)
        if kind in ("C", "F"):
            return _described_numpy(data, name, shape, kind)
        if kind in ("T", "G"):
            return _described_torch(data, name, shape).requires_grad_(kind == "G")
        if kind == "m":
            return data.cast(name, shape) if name else data
        return {"b": bytes, "a": bytearray}[kind](data)
    except (KeyError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        raise _malformed(f"it describes an array as {description[:80]!r} ({error})") from None


def _require_size(data: memoryview, shape: tuple[int, ...], width: int) -> None:
    if (size := math.prod(shape) * width) != data.nbytes:
        raise ValueError(f"it needs {size} bytes, but came with {data.nbytes}")


def _described_numpy(data: memoryview, name: str, shape: tuple[int, ...], order: str) -> Any:
    import numpy

    dtype = dtype_of(name)
    if dtype.hasobject or not dtype.itemsize:
        raise ValueError("such an array is not plain data")
    _require_size(data, shape, dtype.itemsize)
    return numpy.ndarray(shape, dtype, data.obj if data.nbytes else None, order=order)


def _described_torch(data: memoryview, name: str, shape: tuple[int, ...]) -> Any:
    import torch

    dtype = vars(torch).get(name)
    if not isinstance(dtype, torch.dtype) or name.startswith("q"):
        raise ValueError("PyTorch has no such plain dtype")
    _require_size(data, shape, dtype.itemsize)
    return _torch_tensor(data, name, shape)
