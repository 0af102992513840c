"""Pickles what several new processes start with once, into shared data.

multiprocessing pickles a process's arguments for each process, and writes them to a pipe that the
process reads only after its imports. Large arguments therefore start the workers one by one.
"""

import gc
import io
import os
import pickle
import socket
from functools import lru_cache
from multiprocessing import context
from multiprocessing.reduction import ForkingPickler
from typing import Any

from . import Channel, _native
from ._library import c, create
from ._objects import leaf_size
from ._references import is_plain_tensor, reference_to
from ._store import STARTUP, Builder, Store
from ._transit import InTransit

# Less than this fits in the pipe, and is not worth starting the library for.
_LARGE_BYTES = 32 << 10
# A persistent id starts with one of these, and an index.
_ARRAY, _PER_PROCESS, _TENSOR = range(3)
# The modules whose reducers pass a handle to one process.
_HANDLE_MODULES = ("torch.", "arrowdev.", "multiprocessing.sharedctypes")


class PickledOnce:
    """Stands for a value among the arguments of several processes. Each reads it from `value`."""

    def __init__(self, value: Any, pickled_bytes: int | None = None) -> None:
        # The size is that of the pickle that this process made the value from, less its arrays.
        self.value, self.pickled_bytes = value, pickled_bytes
        self._reduced: tuple[Any, ...] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        if self._reduced is None:
            try:
                self._reduced = _load, _Dump(self.value).arguments()
            except Exception:
                # If the fault is the value's own, the standard way raises it too.
                self._reduced = PickledOnce, (self.value, 0)
        return self._reduced


class _Dump:
    """One pickle for every process, less its arrays and the handles that each needs its own of.

    While it pickles, it stands in for the new process. Any other object that asks for a descriptor
    to be passed on then raises AttributeError, since such a pickle would serve only one process.
    """

    def __init__(self, value: Any) -> None:
        self._arrays: list[Any] = []
        self._per_process: list[Any] = []
        # Each object is kept with its persistent id, so that no other takes its address.
        self._known: dict[int, tuple[Any, tuple[Any, ...]]] = {}
        self._storages: dict[tuple[int, int], int] = {}
        self._file = io.BytesIO()
        pickler = ForkingPickler(self._file)
        pickler.persistent_id = _native.unless_plain(self._id_of)  # type: ignore[method-assign]
        new_process = context.get_spawning_popen()
        context.set_spawning_popen(self)  # type: ignore[arg-type]
        try:
            pickler.dump(value)
        finally:
            context.set_spawning_popen(new_process)

    def _id_of(self, obj: Any) -> tuple[Any, ...] | None:
        if known := self._known.get(id(obj)):
            return known[1]
        place: tuple[Any, ...]
        if leaf_size(obj) < _LARGE_BYTES:
            if not _is_handle(type(obj)):
                return None
            place = _PER_PROCESS, _add(self._per_process, obj)
        elif reference := reference_to(obj, _LARGE_BYTES):
            place = _PER_PROCESS, _add(self._per_process, reference)
        elif is_plain_tensor(obj) and obj.numel():
            view = obj.dtype, obj.storage_offset(), tuple(obj.shape), obj.stride()
            place = _TENSOR, len(self._known), self._storage_of(obj), *view
        else:
            place = _ARRAY, _add(self._arrays, obj)
        self._known[id(obj)] = obj, place
        return place

    def _storage_of(self, tensor: Any) -> int:
        """Tensors that overlap, as sliding windows do, have one copy of their storage."""
        storage = tensor.untyped_storage()
        span = storage.data_ptr(), storage.nbytes()
        if span not in self._storages:
            self._storages[span] = _add(self._arrays, _native.view_of(storage, *span))
        return self._storages[span]

    def arguments(self) -> tuple[bytes | InTransit, list[Any]]:
        """Gives those of _load."""
        pickled = self._file.getbuffer()
        if not self._arrays and len(pickled) < _LARGE_BYTES:
            return bytes(pickled), self._per_process
        # The kernel closes /proc to the children of a process that has changed its user.
        if os.stat("/proc/self/fd").st_uid != os.geteuid():
            raise PermissionError("no other process can open this one's shared data")
        with Builder(create("share", c.share_open, None)) as builder:
            builder.append(pickled)
            builder.append(self._arrays)
            return InTransit(builder.finish(STARTUP)), self._per_process


def _add(items: list[Any], item: Any) -> int:
    items.append(item)
    return len(items) - 1


def _is_handle(cls: type) -> bool:
    """Whether it is a lock, a queue, a shared tensor or the like."""
    reduce = ForkingPickler._extra_reducers.get(cls)  # type: ignore[attr-defined]
    module = getattr(reduce, "__module__", None) or ""
    return module.startswith(_HANDLE_MODULES) or _derives_from_a_handle(cls)


@lru_cache(maxsize=1024)
def _derives_from_a_handle(cls: type) -> bool:
    modules = (str(base.__module__) for base in cls.__mro__)
    return issubclass(cls, Channel | socket.socket) or any(
        module.startswith("multiprocessing.") for module in modules
    )


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, arrays: list[Any], per_process: list[Any]) -> None:
        super().__init__(file)
        self._arrays, self._per_process = arrays, per_process
        self._storages: dict[int, Any] = {}
        self._tensors: dict[int, Any] = {}

    def persistent_load(self, place: tuple[Any, ...]) -> Any:
        kind, index, *details = place
        if kind != _TENSOR:
            return (self._arrays if kind == _ARRAY else self._per_process)[index]
        if index not in self._tensors:
            self._tensors[index] = self._tensor(*details)
        return self._tensors[index]

    def _tensor(self, array: int, dtype: Any, *view: Any) -> Any:
        import torch

        if array not in self._storages:
            flat = torch.frombuffer(self._arrays[array], dtype=torch.uint8)
            self._storages[array] = flat.untyped_storage()
        return torch.empty(0, dtype=dtype, device="cpu").set_(self._storages[array], *view)


class _MemoryFile(io.RawIOBase):
    """Reads memory as a file. BytesIO would copy it all first."""

    def __init__(self, data: memoryview) -> None:
        self._rest = data

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _load(source: Store | bytes, per_process: list[Any]) -> PickledOnce:
    if isinstance(source, bytes):
        return PickledOnce(_Unpickler(io.BytesIO(source), [], per_process).load(), len(source))
    file = io.BufferedReader(_MemoryFile(pickled := source.peek(0)))
    # The collector would go through millions of new objects many times, and find no garbage.
    collecting = gc.isenabled()
    gc.disable()
    try:
        return PickledOnce(_Unpickler(file, source.get(1), per_process).load(), len(pickled))
    finally:
        if collecting:
            gc.enable()
