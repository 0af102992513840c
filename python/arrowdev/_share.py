"""Puts an object in shared memory once, for every process of this user on the machine."""

import ctypes
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

from . import _native
from ._collections import KeyTable, SharedMapping, SharedSequence
from ._library import c, create
from ._store import MAPPING, SEQUENCE, WHOLE, Builder, Store
from ._streams import Table
from ._transit import watch_exit

_ABSENT: Any = object()
# The names that are being built, each with its builder's thread.
_building: set[tuple[str | None, int]] = set()


def share(
    obj: Any = _ABSENT,
    *,
    name: str | None = None,
    build: Callable[[], Any] | None = None,
    timeout: float | None = None,
) -> Any:
    """Writes an object to shared memory once, and gives something that reads as it did.

    A mapping gives a read-only mapping, and any other iterable a read-only sequence. An array, a
    tensor, a table or a frame comes back as its own type. The data lasts while any process uses it.

    Args:
        obj: What to share.
        name: Lets unrelated processes of this user share one copy. With only a name, this attaches.
        build: Gives the object, in place of `obj`. Of the processes that give one name, only one
            calls it, and the others wait.
        timeout: The longest to wait for another process's `build`, in seconds.
    """
    if obj is not _ABSENT and build is not None:
        raise TypeError("share takes an object or build=, not both")
    if obj is _ABSENT and build is None and name is None:
        raise TypeError("share needs an object, build= or name=")
    if build is not None and not callable(build):
        raise TypeError(f"build must be a function, not {type(build).__name__}")
    if name is not None and (not isinstance(name, str) or not name or "\0" in name):
        raise ValueError(f"the name must be a non-empty str with no NUL, not {name!r}")
    if name is None and isinstance(obj, SharedSequence | SharedMapping):
        return obj
    if (turn := (name, threading.get_ident())) in _building and name is not None:
        raise ValueError(f"building the shared data {name!r} asks for that same data")

    handle = create("share", c.share_open, name and name.encode(errors="surrogateescape"))
    must_build = ctypes.c_int32()
    try:
        output = ctypes.byref(must_build)
        _native.repeat(lambda ns, error: c.share_wait(handle, ns, output, error), timeout)
        if must_build.value and obj is _ABSENT and build is None:
            raise FileNotFoundError(f"no process has shared data named {name!r}; pass build=")
    except BaseException:
        # A traceback that is kept must not keep the name from the other processes.
        handle.close()
        raise
    if not must_build.value:
        return _reader_of(Store(handle))
    watch_exit()
    _building.add(turn)
    try:
        with Builder(handle) as builder:
            store = builder.finish(_write(builder, obj if build is None else build()))
    finally:
        _building.discard(turn)
    return _reader_of(store)


def _write(builder: Builder, obj: Any) -> int:
    """Gives the store's tag."""
    if isinstance(obj, str):
        raise TypeError("a str cannot be shared by itself; to attach by name, pass name=")
    if isinstance(obj, bytes | bytearray):
        obj = memoryview(obj)
    is_array = hasattr(type(obj), "__array__") or isinstance(obj, memoryview | Table)
    if is_array or not isinstance(obj, Iterable):
        # A subclass of ndarray is pickled whole, and a memmap loses nothing as a plain array.
        builder.append(obj.__array__() if type(obj).__name__ == "memmap" else obj)
        return WHOLE
    if isinstance(obj, Mapping):
        table = KeyTable()
        for index, (key, value) in enumerate(obj.items()):
            try:
                builder.append(key)
                builder.append(value)
            except Exception as error:
                raise _blame(f"item {index}, with key {key!r:.80},", error) from error
            table.add(key)
        builder.append(table.to_bytes())
        return MAPPING
    for index, item in enumerate(obj):
        try:
            builder.append(item)
        except Exception as error:
            raise _blame(f"item {index}", error) from error
    return SEQUENCE


def _blame(item: str, error: Exception) -> Exception:
    kind = type(error) if type(error) in (MemoryError, OSError) else TypeError
    return kind(f"{item} cannot be shared: {error}")


def _reader_of(store: Store) -> Any:
    if store.info.tag == MAPPING:
        return SharedMapping(store)
    if store.info.tag != WHOLE:
        return SharedSequence(store)
    whole = store.get(0)
    # A small object is a copy, which would not keep the data for others who ask for its name.
    with suppress(TypeError):
        weakref.finalize(whole, id, store).atexit = False
    return whole
