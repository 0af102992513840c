"""Writes and reads the items of shared data, through the C API.

An item is the message that a channel would send, or one pickle where that is quicker to read.
"""

import ctypes
import os
import pickle
import weakref
from contextlib import suppress
from socket import socket
from types import SimpleNamespace
from typing import Any

from . import _abi, _exit, _native
from ._items import Assembler
from ._library import c, call, create, own, sized
from ._native import Handle
from ._objects import Rules, _registered_reducer, is_leaf

# The tags that say how to read a store. The last is for what workers start with.
SEQUENCE, MAPPING, WHOLE, STARTUP = range(4)

_assemble = Assembler(allow_pickle=True, keep_types=True).assemble
# A pickler's memo never shrinks, and takes time to clear. It is replaced after a pickle this long.
_LONG_PICKLE = 16 << 10
# The library gives a copy of fewer bytes than this, and not a view.
_LEAST_VIEW = 64 << 10
# Their reducers make a pickle that can be loaded only once.
_HANDLE_MODULES = "arrowdev._collections", "multiprocessing.connection"
_open_stores: "weakref.WeakValueDictionary[bytes, Store]" = weakref.WeakValueDictionary()


class Store:
    """Finished shared data."""

    def __init__(self, handle: Handle, built_here: bool = False) -> None:
        self.info = describe(handle)
        self._handle, self.token, self._process = handle, self.info.token, os.getpid()
        self.builder = self._process if built_here else None
        if self.info.tag != STARTUP:
            _native.note_shared_data()
        _open_stores[_id_in(self.token)] = self

    @classmethod
    def attach(cls, token: bytes) -> "Store":
        return _open_stores.get(_id_in(token)) or cls(create("share", c.share_open, token))

    def _own_handle(self) -> Handle:
        """A forked child reads its parent's mapping, and needs a handle only for a call."""
        if self._process != os.getpid():
            handle = create("share", c.share_open, self.token)
            self._handle, self.token, self._process = handle, describe(handle).token, os.getpid()
        return self._handle

    def descriptor(self) -> int:
        self._own_handle()
        return int(self.token.split(b":")[2])

    def get(self, index: int) -> Any:
        return _native.get_item(self._own_handle(), index, _assemble)

    def peek(self, index: int) -> memoryview:
        """Gives an item that is only bytes, read-only and where it lies."""
        item = _abi.ShareItem.from_address(self.info.items + index * ctypes.sizeof(_abi.ShareItem))
        return _native.view_of(self, self.info.data + item.offset, item.size).toreadonly()

    def map(self, offset: int, size: int) -> memoryview:
        """Gives some of the bytes, copy-on-write."""
        data, view = ctypes.c_void_p(), own("view")
        call(c.share_map, self._own_handle(), offset, size, ctypes.byref(data), view.out)
        return _native.view_of(view, data.value or 0, size)


def _id_in(token: bytes) -> bytes:
    return token.rpartition(b":")[2]


def describe(handle: Handle) -> _abi.ShareInfo:
    info = sized(_abi.ShareInfo)
    call(c.share_describe, handle, ctypes.byref(info))
    return info


class _ItemPickler(pickle.Pickler):
    """Also finds out whether an item needs more than a pickle."""

    has_small_arrays = needs_parts = False

    def reducer_override(self, obj: Any) -> Any:
        """Is not asked about scalars and built-in containers."""
        cls = type(obj)
        reduce = _registered_reducer(cls)
        if isinstance(obj, socket) or getattr(reduce, "__module__", None) in _HANDLE_MODULES:
            raise TypeError(f"it holds a {cls.__name__}, which might not last as long as the data")
        if cls.__module__ == "numpy" and is_leaf(obj) and obj.nbytes < _LEAST_VIEW:
            self.has_small_arrays = True
        elif reduce or is_leaf(obj):
            self.needs_parts = True
            # This pickle will be thrown away, so anything can stand for the object.
            return bool, ()
        return NotImplemented


def _is_flat(item: Any) -> bool:
    """Whether a channel would send it with no pickle, for any language to read."""
    return is_leaf(item) or (type(item) is dict and all(map(is_leaf, item.values())))


class Builder(_native.Writer):
    """Appends items to shared data that it is this process's turn to build."""

    def __init__(self, handle: Handle) -> None:
        self._handle, self._id = handle, handle.value
        self._take_apart = Rules(allow_pickle=True, keep_types=True).take_apart
        self._pieces: list[bytes] = []
        self._pickler = self._new_pickler()

    def _new_pickler(self) -> _ItemPickler:
        return _ItemPickler(SimpleNamespace(write=self._pieces.append), 5)

    def _if_peers_gone(self) -> None:
        """A builder waits for no other process."""

    def append(self, item: Any) -> None:
        if type(item) is bytes:
            return _native.append_item(self, item)
        pickler = self._pickler
        pickler.dump(item)
        pickled = b"".join(self._pieces)
        self._pieces.clear()
        as_parts = pickler.needs_parts or (pickler.has_small_arrays and _is_flat(item))
        if pickler.needs_parts or pickler.has_small_arrays or len(pickled) >= _LONG_PICKLE:
            self._pickler = self._new_pickler()
        else:
            pickler.clear_memo()
        if as_parts:
            return _native.append_item(self, item)
        return _native.append_pickle(self._handle, pickled)

    def finish(self, tag: int) -> Store:
        call(c.share_finish, self._handle, tag)
        return Store(self._handle, built_here=True)

    def __enter__(self) -> "Builder":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        """Tells those who wait of an error. After Ctrl-C or an exit, one of them builds instead."""
        if isinstance(error, Exception):
            why = (_exit.describe(error) or "").replace("\0", "\\0")
            with suppress(Exception):
                call(c.share_fail, self._handle, why.encode(errors="backslashreplace"))
        if error is not None:
            self._handle.close()
