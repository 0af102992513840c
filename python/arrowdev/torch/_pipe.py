"""The socket between a worker and the training process, which carries indices and small batches.

A worker therefore waits for work in the kernel, with no timer, and starts the library only for a
large batch. A frame is a length and a pickle.
"""

import pickle
import socket
import struct
import sys
from collections import deque
from contextlib import suppress
from itertools import pairwise
from typing import Any

import torch

from .. import _native
from .._objects import _registered_reducer, is_leaf
from .._references import is_plain_tensor

# From this size on, a batch goes through the channel.
LARGE_BYTES = 32 << 10
_LENGTH = struct.Struct("Q")
_READ_BYTES = 64 << 10


class _NotSmall(Exception):
    pass


class _BoundedFile:
    def __init__(self, limit: float) -> None:
        self.limit, self.data = limit, bytearray()

    def write(self, data: bytes) -> None:
        if len(self.data) + memoryview(data).nbytes >= self.limit:
            raise _NotSmall
        self.data += pickle.PickleBuffer(data).raw()


class _SmallPickler(pickle.Pickler):
    """Refuses whatever would not arrive as it does through a channel."""

    def __init__(self, file: _BoundedFile) -> None:
        super().__init__(file, 5)
        self._limit = file.limit
        # Each tensor's address and size, and the tensor, whose memory no other may then take.
        self.tensors: list[tuple[int, int, Any]] = []

    def reducer_override(self, obj: Any) -> Any:
        """Is not asked about scalars and built-in containers."""
        cls = type(obj)
        if cls is torch.Tensor and is_plain_tensor(obj) and obj.is_contiguous():
            address, size = obj.data_ptr(), obj.nbytes
            # Autograd has tensors of zeros with no memory.
            if size < self._limit and (address or not size):
                self.tensors.append((address, size, obj))
                data = bytes(_native.view_of(obj, address, size)) if size else b""
                return _tensor, (data, str(obj.dtype), tuple(obj.shape), obj.stride())
        elif cls is getattr(sys.modules.get("numpy"), "ndarray", None):
            # Pickle keeps an array read-only, and a channel does not.
            if obj.nbytes < self._limit and obj.flags.writeable:
                return NotImplemented
        elif not (is_leaf(obj) or _registered_reducer(cls) or isinstance(obj, torch.Tensor)):
            return NotImplemented
        raise _NotSmall


def _tensor(data: bytes, dtype: str, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    kind = getattr(torch, dtype.removeprefix("torch."))
    tensor = torch.empty_strided(shape, strides, dtype=kind, device="cpu")
    if data:
        _native.view_of(tensor, tensor.data_ptr(), len(data))[:] = data
    return tensor


def pickled_if_small(item: object, limit: float = LARGE_BYTES) -> bytearray | None:
    """Also gives None for an item with tensors that overlap, or that needs more than pickle."""
    file = _BoundedFile(limit)
    pickler = _SmallPickler(file)
    try:
        pickler.dump(item)
    except _NotSmall:
        return None
    if len(pickler.tensors) < 2:
        return file.data
    spans = sorted(entry[:2] for entry in pickler.tensors)
    return None if any(sum(one) > other[0] for one, other in pairwise(spans)) else file.data


def framed(pickled: bytes | bytearray | memoryview) -> bytes:
    return _LENGTH.pack(len(pickled)) + pickled


def _take_frames(data: bytearray) -> list[bytes]:
    frames = []
    while len(data) >= _LENGTH.size:
        if len(data) < (end := _LENGTH.size + _LENGTH.unpack_from(data)[0]):
            break
        frames.append(bytes(data[_LENGTH.size : end]))
        del data[:end]
    return frames


class Pipe:
    """One end."""

    def __init__(self, end: socket.socket) -> None:
        # The program may have given sockets a default timeout.
        end.setblocking(True)
        self.socket, self._unread = end, bytearray()

    def __reduce__(self) -> tuple[Any, ...]:
        return Pipe, (self.socket,)

    def __del__(self) -> None:
        self.socket.close()

    def write(self, data: bytes) -> None:
        self.socket.sendall(data, socket.MSG_NOSIGNAL)

    def write_some(self, data: bytes) -> bytes:
        """Never waits, and gives what is left."""
        try:
            return data[self.socket.send(data, socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT) :]
        except BlockingIOError:
            return data
        except ConnectionError:
            return b""  # The wait for its batch reports the worker's death.

    def read(self, frames: "deque[Any]") -> bool:
        """Waits for bytes, and adds every frame that has arrived. Gives False at the end."""
        data = more = b""
        try:
            self._unread += (data := (more := self.socket.recv(_READ_BYTES)))
            while len(more) == _READ_BYTES:
                self._unread += (more := self.socket.recv(_READ_BYTES, socket.MSG_DONTWAIT))
        except (BlockingIOError, ConnectionError):
            pass
        frames += _take_frames(self._unread)
        return bool(data)

    def peek(self) -> list[bytes]:
        """Gives the frames that read would, and leaves them."""
        with suppress(OSError):
            flags = socket.MSG_PEEK | socket.MSG_DONTWAIT
            return _take_frames(self._unread + self.socket.recv(1 << 20, flags))
        return []

    def shut_down(self) -> None:
        """Ends both ends' waits, though forked processes have copies of the descriptor."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)
