"""Deals with the tensors of a received item that the library could not put on the device.

Those are the ones inside an object that knows how to move or rebuild itself, and the ones whose
dtype or layout DLPack cannot describe. PyTorch moves them. Nothing stays behind in silence.
"""

import enum
import sys
import types
import warnings
from collections import deque
from collections.abc import Iterator
from typing import Any

from . import _native
from ._array import DeviceArray
from ._streams import Table
from ._tensor import Tensor

# These hold no data of the item's own.
_OPAQUE = (
    *(int, float, str, bytes, bytearray, memoryview, type(None), type, enum.Enum),
    *(types.ModuleType, types.FunctionType, Tensor, DeviceArray, Table),
)


def may_have_leftovers(labels: list[tuple[Any, int]], values: list[Any]) -> bool:
    """Looks at a message's parts, which is quicker than walking the item."""
    for (_, hint), value in zip(labels, values, strict=True):
        kind = hint & _native.KIND
        if kind == _native.DESCRIPTION or (hint & _native.STAYS and kind != _native.NUMPY_SCALAR):
            return True
        # Such a pickle may hold a tensor whole, as it does a quantized one, or refer to an array.
        is_pickle = kind == _native.PICKLE and type(value) is bytes
        if is_pickle and (b"torch" in value or b"_make_numpy" in value):
            return True
    return False


def move_leftovers(item: Any, device: str, torch_device: Any) -> Any:
    """Takes PyTorch's name for the device too, or None if PyTorch cannot use it."""
    return _Mover(device, torch_device).visit(item, None)


def _entries(obj: Any) -> Iterator[tuple[Any, Any, Any]]:
    """Yields what an object holds, each with a function and a key that replace it."""
    if isinstance(obj, dict):
        yield from ((dict.__setitem__, *entry) for entry in list(dict.items(obj)))
    elif isinstance(obj, list | deque):
        yield from ((type(obj).__setitem__, *entry) for entry in list(enumerate(obj)))
    elif isinstance(obj, tuple):
        yield from ((None, *entry) for entry in enumerate(obj))
    for name, value in list(getattr(obj, "__dict__", {}).items()):
        yield _set_attribute, name, value
    for cls in type(obj).__mro__:
        for name, slot in vars(cls).items() if "__slots__" in vars(cls) else ():
            if isinstance(slot, types.MemberDescriptorType) and hasattr(obj, name):
                yield object.__setattr__, name, getattr(obj, name)


def _set_attribute(obj: Any, name: str, value: Any) -> None:
    vars(obj)[name] = value


class _Mover:
    def __init__(self, device: str, torch_device: Any) -> None:
        self._device, self._torch_device = device, torch_device
        self._tensor = getattr(sys.modules.get("torch"), "Tensor", ())
        self._ndarray = getattr(sys.modules.get("numpy"), "ndarray", ())
        # Each object is kept beside its result, so that no id is used twice.
        self._done: dict[int, tuple[Any, Any]] = {}

    def visit(self, obj: Any, owner: type | None) -> Any:
        """Gives the object with its tensors on the device. owner is the class that holds it."""
        if isinstance(obj, _OPAQUE):
            return obj
        if id(obj) not in self._done:
            self._done[id(obj)] = obj, obj
            self._done[id(obj)] = obj, self._moved(obj, owner)
        return self._done[id(obj)][1]

    def _moved(self, obj: Any, owner: type | None) -> Any:
        cls = type(obj)
        if isinstance(obj, self._tensor):
            return self._moved_tensor(obj, owner) if obj.is_cpu else obj
        if isinstance(obj, self._ndarray):
            self._warn(f"a NumPy array of {obj.dtype}", owner)
            return obj
        if callable(getattr(cls, "to", None)) and self._holds_host_tensor(obj, set()):
            return obj.to(self._reachable(f"the tensors of a {cls.__qualname__}"))
        if cls not in (dict, list, tuple):
            owner = owner or cls
        members = {}
        for replace, key, value in _entries(obj):
            if (moved := self.visit(value, owner)) is value:
                continue
            if replace is None:
                members[key] = moved
            else:
                replace(obj, key, moved)
        if not members:
            return obj
        rebuilt = tuple.__new__(cls, (members.get(*entry) for entry in enumerate(obj)))
        getattr(rebuilt, "__dict__", {}).update(getattr(obj, "__dict__", {}))
        return rebuilt

    def _moved_tensor(self, tensor: Any, owner: type | None) -> Any:
        parameter = sys.modules["torch"].nn.Parameter
        if type(tensor) is parameter and self._torch_device is None:
            self._warn("a Parameter", owner)
            return tensor
        what = f"a {type(tensor).__qualname__} of {tensor.dtype} and {tensor.layout}"
        moved = tensor.detach().to(self._reachable(what + _inside(owner)))
        if type(tensor) is parameter:
            return parameter(moved, tensor.requires_grad)
        vars(moved).update(vars(tensor) | vars(moved))
        return moved.requires_grad_() if tensor.requires_grad else moved

    def _holds_host_tensor(self, obj: Any, seen: set[int]) -> bool:
        if isinstance(obj, self._tensor):
            return bool(obj.is_cpu)
        if isinstance(obj, _OPAQUE) or id(obj) in seen:
            return False
        seen.add(id(obj))
        return any(self._holds_host_tensor(value, seen) for _, _, value in _entries(obj))

    def _reachable(self, what: str) -> Any:
        if self._torch_device is None:
            raise TypeError(
                f"only PyTorch can move {what}, and it cannot use {self._device}; send plain "
                "tensors in dicts, lists, tuples or dataclasses, or receive on the CPU"
            )
        return self._torch_device

    def _warn(self, what: str, owner: type | None) -> None:
        message = f"{what}{_inside(owner)} cannot go to {self._device}, and stays on the host"
        warnings.warn(message, RuntimeWarning, stacklevel=1)


def _inside(owner: type | None) -> str:
    return "" if owner is None else f" in a {owner.__qualname__}"
