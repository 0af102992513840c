"""Buffers, NumPy arrays and tensors, which travel as one part each, beside a short description.

A description is "kind;shape;type", such as b"C;3,224;<f4". The kinds are C and F for NumPy's two
orders, T for a tensor and G for one that requires a gradient, b for bytes, a for a bytearray and
m for a memoryview. It comes from another process, so it is checked like any input.
"""

import ast
import ctypes
import math
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from ._cache import Cache
from ._devices import CPU, CUDA, ROCM
from ._memory import BYTES_OFFSET, ORIGIN, WORDS, locate
from ._tensor import DTYPES, Tensor
from ._unit import Unit

# A description, an address, a size, and what keeps that address valid.
Leaf = tuple[bytes, int, int, object]
# Gives None for an object that has to be pickled after all.
Describer = Callable[[Any], Leaf | None]
Builder = Callable[[Unit, int], Any]


def _description(kind: str, shape: Any, element: object) -> bytes:
    return f"{kind};{','.join(map(str, shape))};{element}".encode()


def _dtype_of(name: str) -> Any:
    import numpy

    if name.startswith("["):
        return numpy.lib.format.descr_to_dtype(ast.literal_eval(name))
    return numpy.dtype(name)


@lru_cache(maxsize=256)
def _name_of(dtype: Any) -> str | None:
    """Names a dtype, unless it holds pointers or the name would lose something."""
    if dtype.hasobject or not dtype.itemsize:
        return None
    try:
        name = repr(dtype.descr) if dtype.names is not None else str(dtype.str)
        return name if _dtype_of(name) == dtype else None
    except (TypeError, ValueError, SyntaxError):
        return None


def _describe_numpy(key: tuple[str, tuple[int, ...], Any]) -> bytes | None:
    order, shape, dtype = key
    name = _name_of(dtype)
    return None if name is None else _description(order, shape, name)


_NUMPY_DESCRIPTIONS = Cache(_describe_numpy)

# Where PyArray_DATA looks. It is part of NumPy's C ABI, and ten times quicker than asking.
_WORD = ctypes.sizeof(ctypes.c_void_p)
_DATA_OFFSET = object.__basicsize__ - ORIGIN


def _numpy_leaf(array: Any) -> Leaf | None:
    order, dtype = "C", array.dtype
    if not array.flags.c_contiguous:
        if array.flags.f_contiguous:
            order = "F"
        else:
            array = array.copy()
    # Dtypes that differ in the last two ways compare equal, so the cache cannot tell.
    description = _NUMPY_DESCRIPTIONS[order, array.shape, dtype]
    if description is None or dtype.metadata is not None or dtype.isalignedstruct:
        return None
    return description, WORDS[(id(array) + _DATA_OFFSET) // _WORD], array.nbytes, array


def _numpy_describer(numpy: Any) -> Describer | None:
    probe = numpy.zeros(1)
    leaf = _numpy_leaf(probe)
    return _numpy_leaf if leaf and leaf[1] == probe.ctypes.data else None


_TORCH_DESCRIPTIONS: Cache[tuple[str, Any, Any], bytes] = Cache(
    lambda key: _description(key[0], key[1], str(key[2]).removeprefix("torch."))
)


def _torch_leaf(tensor: Any) -> Leaf | None:
    plain = tensor.layout is sys.modules["torch"].strided and not tensor.__dict__
    if not plain or tensor.is_quantized or tensor.is_nested or tensor.is_meta:
        return None
    kind = "G" if tensor.requires_grad else "T"
    if not (tensor.is_cpu and tensor.is_contiguous()) or tensor.is_conj() or tensor.is_neg():
        tensor = tensor.detach().cpu().resolve_conj().resolve_neg().contiguous()
    description = _TORCH_DESCRIPTIONS[kind, tensor.shape, tensor.dtype]
    return description, tensor.data_ptr(), tensor.numel() * tensor.element_size(), tensor


def _bytes_leaf(data: bytes) -> Leaf:
    return b"b;;", id(data) + BYTES_OFFSET, len(data), data


def _bytearray_leaf(data: bytearray) -> Leaf:
    return b"a;;", *locate(data)


# What memoryview.cast can give. Other views arrive as flat bytes.
_CASTABLE = frozenset("cbB?hHiIlLqQnNfd")


def memoryview_leaf(view: memoryview) -> Leaf:
    description = b"m;;"
    if (view.ndim != 1 or view.format != "B") and view.format in _CASTABLE and view.nbytes:
        description = _description("m", view.shape, view.format)
    return description, *locate(view if view.c_contiguous else view.tobytes())


def _find_describer(kind: type) -> Describer | None:
    if (numpy := sys.modules.get("numpy")) and kind is numpy.ndarray:
        return _numpy_describer(numpy)
    if (torch := sys.modules.get("torch")) and kind is torch.Tensor:
        return _torch_leaf
    builtin: dict[type, Describer] = {
        bytes: _bytes_leaf,
        bytearray: _bytearray_leaf,
        memoryview: memoryview_leaf,
    }
    return builtin.get(kind)


# By exact type: a subclass has state of its own, which only its pickle knows.
DESCRIBERS = Cache(_find_describer)


def _wrong_size(needed: int, found: int) -> ValueError:
    return ValueError(f"the message is malformed: an array of {needed} bytes came with {found}")


def _uploaded(unit: Unit, part: int, name: str, shape: tuple[int, ...], fortran: bool) -> Any:
    """Gives the part on the device, or None if DLPack has no such type or the upload fell back."""
    if name not in DTYPES or (data := unit.array(part)).device.type == CPU:
        return None
    return Tensor(data, name, shape, fortran)


def _numpy_builder(order: str, shape: tuple[int, ...], name: str) -> Builder:
    from numpy import ndarray

    dtype = _dtype_of(name)
    if dtype.hasobject or not dtype.itemsize:
        raise ValueError("such an array is not plain data")
    size = math.prod(shape) * dtype.itemsize
    portable = dtype.name if dtype.isnative else ""

    def build(unit: Unit, part: int) -> Any:
        parts = unit.parts
        if parts[2 * part + 1] != size:
            raise _wrong_size(size, parts[2 * part + 1])
        if unit.uploaded and (moved := _uploaded(unit, part, portable, shape, order == "F")):
            return moved
        if not size:
            return ndarray(shape, dtype, order=order)
        return ndarray(shape, dtype, unit, parts[2 * part] - ORIGIN, None, order)

    return build


def _torch_builder(requires_grad: bool, shape: tuple[int, ...], name: str) -> Builder:
    import torch

    dtype = vars(torch).get(name)
    if not isinstance(dtype, torch.dtype) or name.startswith("q"):
        raise ValueError("PyTorch has no such plain dtype")
    size = math.prod(shape) * torch.empty(0, dtype=dtype).element_size()

    def build(unit: Unit, part: int) -> Any:
        if unit.parts[2 * part + 1] != size:
            raise _wrong_size(size, unit.parts[2 * part + 1])
        if unit.uploaded and (moved := _uploaded(unit, part, name, shape, False)):
            if moved.device.type not in (CUDA, ROCM) or not torch.cuda.is_available():
                return moved
            tensor = torch.from_dlpack(moved)
        elif size:
            tensor = torch.frombuffer(unit.memory(part), dtype=dtype).view(shape)
        else:
            tensor = torch.empty(shape, dtype=dtype)
        return tensor.detach().requires_grad_() if requires_grad else tensor

    return build


def _make_builder(description: bytes) -> Builder:
    try:
        kind, sizes, name = description.decode().split(";", 2)
        shape = tuple(map(int, sizes.split(","))) if sizes else ()
        if min(shape, default=0) < 0:
            raise ValueError("a size is negative")
        if kind in ("C", "F"):
            return _numpy_builder(kind, shape, name)
        if kind in ("T", "G"):
            return _torch_builder(kind == "G", shape, name)
        if kind == "m" and name in _CASTABLE:
            return lambda unit, part: unit.memory(part).cast(name, shape)  # type: ignore[call-overload]
        plain: dict[str, Builder] = {
            "b": Unit.copy,
            "a": lambda unit, part: bytearray(unit.memory(part)),
            "m": Unit.memory,
        }
        return plain[kind]
    except (KeyError, TypeError, ValueError, SyntaxError, RecursionError) as error:
        raise ValueError(
            f"the message is malformed: it describes an array as {description[:80]!r} ({error})"
        ) from None


BUILDERS = Cache(_make_builder)
