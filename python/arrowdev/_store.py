"""Writes and reads the items of shared data, through the C API.

An item that holds no array is one pickle. Any other is the message that a channel would send.
"""

import ctypes
import os
import pickle
import weakref
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

from . import _abi, _exit, _native
from ._items import Assembler
from ._library import c, call, create, own, sized
from ._native import Handle
from ._objects import Rules, is_leaf

_assemble = Assembler(allow_pickle=True, keep_types=True).assemble
# A pickler's memo never shrinks, and takes time to clear. It is replaced after a pickle this long.
_LONG_PICKLE = 16 << 10
_open_stores: "weakref.WeakValueDictionary[bytes, Store]" = weakref.WeakValueDictionary()


class Store:
    """Finished shared data."""

    # Whether this process, or one that it was forked from, has had any.
    ever_opened = False

    def __init__(self, handle: Handle, built_here: bool = False) -> None:
        self.info = describe(handle)
        self._handle, self.token, self._process = handle, self.info.token, os.getpid()
        self.builder = self._process if built_here else None
        Store.ever_opened = True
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


class _HoldsArrays(Exception):
    pass


class _PlainPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """Is not asked about scalars and built-in containers."""
        if is_leaf(obj):
            raise _HoldsArrays
        if isinstance(obj, _native.Items):
            raise TypeError("it holds shared data, which might not last as long; use a list")
        return NotImplemented


class Builder(_native.Writer):
    """Appends items to shared data that it is this process's turn to build."""

    def __init__(self, handle: Handle) -> None:
        self._handle, self._id = handle, handle.value
        self._take_apart = Rules(allow_pickle=True, keep_types=True).take_apart
        self._pieces: list[bytes] = []
        self._pickler = self._new_pickler()

    def _new_pickler(self) -> pickle.Pickler:
        return _PlainPickler(SimpleNamespace(write=self._pieces.append), 5)

    def _if_deserted(self) -> None:
        """A builder waits for no other process."""

    def append(self, item: Any) -> None:
        if type(item) is bytes:
            return _native.append_item(self, item)
        try:
            self._pickler.dump(item)
            pickled = b"".join(self._pieces)
        except _HoldsArrays:
            self._pickler = self._new_pickler()
            return _native.append_item(self, item)
        finally:
            self._pieces.clear()
        if len(pickled) < _LONG_PICKLE:
            self._pickler.clear_memo()
        else:
            self._pickler = self._new_pickler()
        return _native.append_pickle(self._handle, pickled)

    def finish(self, tag: int = 0) -> Store:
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
