"""A queue from worker processes to one receiver, through shared memory."""

import os
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

from . import _abi
from ._arena import Arena, forget_after_fork
from ._devices import CPU, destination, parse
from ._errors import Ended
from ._reader import Reader
from ._streams import Stream
from ._writer import Draft, Writer


class _Settings(NamedTuple):
    identity: bytes
    name: str | None
    ordered: bool
    allow_pickle: bool
    attach_timeout: float | None


# A process has one Channel for an identity, however often it is handed one, and so one lane.
_by_identity: "weakref.WeakValueDictionary[bytes, Channel]" = weakref.WeakValueDictionary()
# A pool's worker drops its channel after each task, which must not finish its lane.
_handed_over: set["Channel"] = set()

os.register_at_fork(after_in_child=_handed_over.clear)


class Channel:
    """Carries Arrow data, arrays, tensors and any picklable structure of them to one receiver.

    A send copies the data once, and a receive copies nothing. Hand the channel to a worker as you
    would a multiprocessing.Queue.

    Args:
        capacity: Bytes for each writer, reserved now.
        writers: How many processes send. The receiver's loop ends when all have finished.
        ordered: Take one item from each writer in turn, so that a run is repeatable.
        name: Lets unrelated processes attach.
        allow_pickle: Whether to receive more than Arrow data, arrays and bytes. By default only
            a channel with no name does.
        attach_timeout: Seconds after which a lane that nobody claimed raises WriterMissing.
    """

    def __init__(
        self,
        capacity: int,
        writers: int = 1,
        ordered: bool = False,
        name: "str | os.PathLike[str] | None" = None,
        *,
        allow_pickle: bool | None = None,
        attach_timeout: float | None = None,
    ) -> None:
        if capacity <= 0 or writers <= 0:
            raise ValueError(f"capacity and writers must be positive: {capacity}, {writers}")
        arena = Arena.create(_abi.KIND_POOL, capacity, lanes=writers, name=name)
        pickles = name is None if allow_pickle is None else bool(allow_pickle)
        named = None if name is None else os.fspath(name)
        self._start(arena, _Settings(os.urandom(16), named, bool(ordered), pickles, attach_timeout))

    @classmethod
    def attach(
        cls,
        name: "str | os.PathLike[str]",
        timeout: float | None = None,
        *,
        ordered: bool = False,
        allow_pickle: bool = False,
    ) -> "Channel":
        """Joins a named channel, waiting until it exists. The keywords matter to a receiver."""
        channel = cls.__new__(cls)
        settings = _Settings(os.urandom(16), os.fspath(name), ordered, bool(allow_pickle), None)
        channel._start(Arena.attach(name, timeout), settings)
        return channel

    def _start(self, arena: Arena, settings: _Settings) -> None:
        self._arena = arena
        self._settings = settings
        self._unpickled = False
        self._forget_parent()
        forget_after_fork(self)
        _by_identity[settings.identity] = self

    def _forget_parent(self) -> None:
        self._turn = threading.RLock()
        self._writer: Writer | None = None
        self._reader: Reader | None = None
        self._writers: weakref.WeakSet[Writer] = weakref.WeakSet()

    def __reduce__(self) -> tuple[Any, ...]:
        return _hand_over, (self._arena, self._settings)

    @property
    def capacity(self) -> int:
        return int(self._arena.info.capacity)

    @property
    def writers(self) -> int:
        return int(self._arena.info.lanes)

    @property
    def name(self) -> str | None:
        return self._settings.name

    def _require_open(self) -> None:
        if self._arena.closed:
            raise ValueError("the channel is closed")

    def writer(self, lane: int | None = None) -> Writer:
        """Claims a lane, or any free one. It can take over from a writer that closed or died."""
        if lane is not None and not 0 <= lane < self.writers:
            raise ValueError(f"there is no lane {lane}: the channel has writers={self.writers}")
        with self._turn:
            self._require_open()
            writer = Writer(self._arena, -1 if lane is None else lane)
            self._writers.add(writer)
            return writer

    def _claim(self) -> Writer:
        with self._turn:
            if self._writer is None:
                self._writer = self.writer()
                if self._unpickled:
                    _handed_over.add(self)
            return self._writer

    def send(self, obj: Any, timeout: float | None = None) -> None:
        """Copies an object into this process's lane, waiting for space.

        Raises BufferError if it can never fit, and Cancelled if the receiver has left this epoch.
        """
        (self._writer or self._claim()).send(obj, timeout)

    def send_stream(self, data: Any, timeout: float | None = None) -> None:
        """Sends a table, frame, stream or iterable of batches of any size, split by rows to fit."""
        self._claim().send_stream(data, timeout)

    def in_place(self, nbytes: int, timeout: float | None = None) -> AbstractContextManager[Draft]:
        """Opens a message whose buffers, `nbytes` in all, are filled with no copy."""
        return self._claim().in_place(nbytes, timeout)

    def finish(self) -> None:
        """Says that this process is done with this epoch. Later sends belong to the next."""
        self._claim().finish()

    def _read(self) -> Reader:
        with self._turn:
            self._require_open()
            if self._reader is None:
                _, _, ordered, allow_pickle, attach_timeout = self._settings
                self._reader = Reader(self._arena, ordered, allow_pickle, attach_timeout)
            return self._reader

    def recv(self, timeout: float | None = None, copy: bool = False) -> Any:
        """Gives the next item, or raises EOFError once every writer has finished.

        Its arrays hold space in the channel for as long as they live, unless `copy` is set.
        """
        return (self._reader or self._read()).recv(timeout, copy)

    async def recv_async(self, timeout: float | None = None, copy: bool = False) -> Any:
        """Like recv, for asyncio. Cancelling it loses nothing."""
        return await self._read().recv_async(timeout, copy)

    def recv_stream(self, timeout: float | None = None, copy: bool = True) -> Stream:
        """Gives what the next send_stream sends. The timeout is for each batch.

        Batches are copied out, so that collecting them cannot fill the channel. A consumer that
        drops each batch before long can pass copy=False.
        """
        return self._read().recv_stream(timeout, copy)

    def __iter__(self) -> Iterator[Any]:
        return self._read().items(None)

    def to(
        self,
        device: object,
        prefetch: int = 2,
        *,
        fallback: bool = False,
        stream: Any = None,
        timeout: float | None = None,
    ) -> Iterator[Any]:
        """Iterates over the items with their arrays and tensors on a device.

        Each goes up in one transfer, and up to `prefetch` that have arrived are started ahead.
        """
        if prefetch < 0:
            raise ValueError(f"prefetch cannot be negative: {prefetch}")
        if parse(device)[0] == CPU:
            return self._read().items(timeout)
        target = destination(device, stream, fallback)
        return self._read().items_on(target, prefetch, timeout)

    def __aiter__(self) -> "Channel":
        return self

    async def __anext__(self) -> Any:
        try:
            return await self.recv_async()
        except Ended:
            raise StopAsyncIteration from None

    def fileno(self) -> int:
        """A descriptor for select. When it is readable, recv with timeout 0 until TimeoutError."""
        return self._read().fileno()

    def next_epoch(self) -> None:
        """Drops what is unread, cancels the old epoch's sends and expects every finish again."""
        self._read().next_epoch()

    def stats(self) -> list[dict[str, Any]]:
        """Gives each lane's state, occupancy, held units and time blocked."""
        self._require_open()
        return self._arena.lanes()

    def close(self) -> None:
        """Detaches this process, and in the creator ends the channel. Items stay valid."""
        with self._turn:
            _handed_over.discard(self)
            for writer in list(self._writers):
                writer.close()
            if self._reader is not None:
                self._reader.close()
            self._writer = self._reader = None
            if self._arena.created_here:
                self._arena.shut_down()
            self._arena.close()

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: Any) -> None:
        for writer in list(self._writers):
            writer.__exit__(kind, error, trace)
        self.close()

    def __repr__(self) -> str:
        named = "" if self.name is None else f" {self.name!r}"
        state = ", closed" if self._arena.closed else ""
        return f"<arrowdev.Channel{named} of {self.writers} x {self.capacity} bytes{state}>"


def _hand_over(arena: Arena, settings: _Settings) -> Channel:
    channel = _by_identity.get(settings.identity)
    if channel is None or channel._arena.closed:
        channel = Channel.__new__(Channel)
        channel._start(arena, settings)
    channel._unpickled = not channel._arena.created_here
    return channel
