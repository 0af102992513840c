"""The sequence and the mapping that read shared data, one item at a time."""

import array
import numbers
import operator
import zlib
from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from functools import cached_property
from multiprocessing.reduction import ForkingPickler
from typing import Any

from . import _native
from ._store import Store
from ._transit import InTransit


class SharedSequence(_native.Items, Sequence[Any]):
    """A read-only sequence in shared memory. Each access decodes a fresh copy of one item."""

    def __init__(self, store: Store | bytes, indices: range | None = None) -> None:
        self._store = store = _attached(store)
        indices = range(store.info.n_items) if indices is None else indices
        # A slice of at most one item may have any step, however large.
        self._indices = indices = indices if len(indices) > 1 else _unit_step(indices)
        self._decode = store.get
        addresses = store.info.items or 0, store.info.data
        super().__init__(*addresses, indices.start, indices.step, len(indices))

    def _slice(self, part: slice) -> "SharedSequence":
        return SharedSequence(self._store, self._indices[part])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | tuple | SharedSequence):
            return NotImplemented
        return self is other or (len(self) == len(other) and all(map(operator.eq, self, other)))

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedSequence, (self._store.token, self._indices)

    def __repr__(self) -> str:
        return f"<arrowdev shared sequence of {len(self)} items>"


def _attached(store: Store | bytes) -> Store:
    if not isinstance(store, Store | bytes):
        # PyTorch tries to rebuild a container from its items, and makes a plain one after this.
        raise TypeError("shared data is made by arrowdev.share")
    return Store.attach(store) if isinstance(store, bytes) else store


def _unit_step(indices: range) -> range:
    return range(indices[0], indices[0] + 1) if indices else range(0)


def _portable_hash(key: Any, strict: bool) -> int:
    """Hashes equal keys alike in every process, which `hash` does only for numbers.

    With `strict`, it raises LookupError for a key that it cannot vouch for.
    """
    if isinstance(key, str):
        return zlib.crc32(key.encode(errors="surrogatepass"))
    if isinstance(key, bytes):
        return zlib.crc32(key)
    if isinstance(key, tuple):
        return hash(tuple(_portable_hash(member, strict) for member in key))
    if key is None:
        return 0
    if strict and not isinstance(key, int | numbers.Number):
        raise LookupError
    return hash(key)


def _first_slot(hashed: int, slots: int) -> int:
    """Spreads hashes such as consecutive numbers, by Fibonacci hashing."""
    return (hashed * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFFFFFF) * slots >> 64


class KeyTable:
    """Builds a hash table with linear probing, whose slots hold 1 more than a key's position."""

    def __init__(self) -> None:
        self._hashes: array.array[int] | None = array.array("q")

    def add(self, key: Any) -> None:
        try:
            if self._hashes is not None:
                self._hashes.append(_portable_hash(key, strict=True))
        except LookupError:
            self._hashes = None

    def to_bytes(self) -> bytes:
        """Gives no bytes if some key has no portable hash."""
        if self._hashes is None:
            return b""
        size = 2 * len(self._hashes) + 1
        slots = array.array("q", [0]) * size
        for position, hashed in enumerate(self._hashes, 1):
            slot = _first_slot(hashed, size)
            while slots[slot]:
                slot = (slot + 1) % size
            slots[slot] = position
        return slots.tobytes()


class SharedMapping(Mapping[Any, Any]):
    """A read-only mapping in shared memory: keys and values in turn, and then a KeyTable."""

    def __init__(self, store: Store | bytes) -> None:
        self._store = store = _attached(store)
        last = store.info.n_items - 1
        self._keys = SharedSequence(store, range(0, last, 2))
        self._values = SharedSequence(store, range(1, last, 2))
        self._slots = store.peek(last).cast("q")

    @cached_property
    def _positions(self) -> dict[Any, int]:
        """Stands in for the table, in each process, when there is none."""
        return {key: position for position, key in enumerate(self._keys)}

    def _find(self, key: Any) -> int | None:
        if not (slots := self._slots):
            return self._positions.get(key)
        slot = _first_slot(_portable_hash(key, strict=False), len(slots))
        while position := slots[slot]:
            if self._keys[position - 1] == key:
                return position - 1
            slot = (slot + 1) % len(slots)
        return None

    def __getitem__(self, key: Any) -> Any:
        if (position := self._find(key)) is None:
            raise KeyError(key)
        return self._values[position]

    def __contains__(self, key: object) -> bool:
        return self._find(key) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys)

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def values(self) -> ValuesView[Any]:
        return _Values(self)

    def items(self) -> ItemsView[Any, Any]:
        return _Items(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedMapping, (self._store.token,)

    def __repr__(self) -> str:
        return f"<arrowdev shared mapping of {len(self)} items>"


class _Values(ValuesView[Any]):
    _mapping: SharedMapping

    def __iter__(self) -> Iterator[Any]:
        return iter(self._mapping._values)


class _Items(ItemsView[Any, Any]):
    _mapping: SharedMapping

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return zip(self._mapping._keys, self._mapping._values, strict=True)


def _reduce_for_a_process(shared: SharedSequence | SharedMapping) -> tuple[Any, ...]:
    """Unlike a plain pickle, one from multiprocessing or a channel is meant to be loaded."""
    cls, (_, *rest) = shared.__reduce__()
    return cls, (InTransit(shared._store), *rest)


ForkingPickler.register(SharedSequence, _reduce_for_a_process)
ForkingPickler.register(SharedMapping, _reduce_for_a_process)
