"""Takes a process pool's large tasks and results past its pipes, through channels.

A *parcel* is what goes through the pipe in an item's place. A small item goes as it is.
A large item goes whole into a channel, and its parcel then says only to take one item from there.
Any will do, since each names its task, so the pipe and the channel need not keep the same order.
A process starts the library at its first large item, and uses the pipe if it cannot.
"""

import _socket
import io
import os
import pickle
from collections.abc import Callable
from contextlib import closing, suppress
from multiprocessing.connection import Connection, Pipe, wait
from multiprocessing.reduction import ForkingPickler
from multiprocessing.util import Finalize
from typing import Any

from . import Channel, Error, PeerDied, Writer, WriterError, _native
from ._children import abandon
from ._objects import leaf_size
from ._references import Reference, reference_to

# Below this a pipe is as quick as a channel.
_LARGE_BYTES = 32 << 10
_MOST_LANES, _MOST_READERS = 256, 64
# An item is in its channel before its parcel is sent, so only a fault makes this wait expire.
_TAKE_SECONDS = 5.0
_CHECK_SECONDS = 0.1
_NO_CHANNEL, _LONGEST_ADDRESS = b"-", 4096

# A task's number, a pickle, and the arrays that the pickle refers to by index.
_Pickled = tuple[int, bytes, list[Any]]
# A number and a small item, a channel's address, or a large item that no channel would take.
Parcel = tuple[int, Any] | bytes | _Pickled


class Unreachable(Exception):
    """This process cannot take the item from its channel."""


def _pickled(number: int, item: object) -> _Pickled:
    """Pickles as the standard pool does, but leaves the large arrays out."""
    leaves: list[Any] = []
    indices: dict[int, int] = {}

    def index_of(obj: Any) -> int | None:
        if id(obj) not in indices and leaf_size(obj) >= _LARGE_BYTES:
            indices[id(obj)] = len(leaves)
            leaves.append(reference_to(obj) or obj)
        return indices.get(id(obj))

    file = io.BytesIO()
    pickler = ForkingPickler(file)
    pickler.persistent_id = _native.unless_plain(index_of)  # type: ignore[method-assign]
    pickler.dump((number, item))
    return number, file.getvalue(), leaves


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, leaves: list[Any]) -> None:
        super().__init__(io.BytesIO(data))
        self._leaves = leaves

    def persistent_load(self, index: int) -> Any:
        return self._leaves[index]


class AsInMultiprocessing:
    """Has a channel carry an item as the pool does, so that a tensor on a GPU stays there."""

    def __init__(self, item: object) -> None:
        self._item = item

    def __reduce__(self) -> tuple[Any, ...]:
        return _item_of, _pickled(0, self._item)[1:]


def _item_of(data: bytes, leaves: list[Any]) -> Any:
    return _Unpickler(data, leaves).load()[1]


def pack(
    number: int,
    item: object,
    send: Callable[[_Pickled], bytes] | None,
    kept: list[object] | None = None,
) -> bytes:
    """Gives a pickled parcel. `send` puts a large item in a channel, and gives its address.

    `kept`, which must last until the item has arrived, takes the shared data that it refers to.
    """
    pickled = _, data, leaves = _pickled(number, item)
    if not leaves and len(data) < _LARGE_BYTES:
        return data
    references = [leaf for leaf in leaves if type(leaf) is Reference]
    if kept is not None:
        for reference in references:
            reference.keep_in(kept)
    if send is not None and (len(data) >= _LARGE_BYTES or len(references) < len(leaves)):
        # If the fault is the item's own, pickle raises what the standard pool would.
        with suppress(Exception):
            return pickle.dumps(send(pickled))
    return pickle.dumps(pickled)


def unpack(parcel: Parcel, take: Callable[[bytes], _Pickled]) -> Any:
    """Gives the number and the item."""
    opened = take(parcel) if isinstance(parcel, bytes) else parcel
    return opened if len(opened) == 2 else _Unpickler(*opened[1:]).load()


class ParentEnds:
    """A pool's two channels, which all its workers share."""

    def __init__(self, workers: int) -> None:
        self._workers = workers
        self._tasks: Channel | None = None
        self._results: Channel | None = None
        # A socket that gets the address of the channel for results, once. Workers only peek at it.
        self.answer, self._answering = Pipe()
        self.sending = True
        self._channels: list[Channel] = []
        # A pool whose manager thread never started closes them when it is collected.
        self.close = Finalize(self, _close_all, [self._channels, self.answer, self._answering])

    def open_results(self) -> None:
        """Answers the first worker that has a large result, and all the later ones."""
        if self._answering.closed:
            return
        address = _NO_CHANNEL
        with suppress(Error, ImportError, MemoryError, OSError):
            self._results = Channel(writers=min(self._workers + 1, _MOST_LANES), keep_types=True)
            self._channels.append(self._results)
            # While this lane is open the channel does not end, however workers come and go.
            self._open_lane = self._results.writer(0)
            address = pickle.dumps(self._results)
        with self._answering:
            os.write(self._answering.fileno(), address)

    def send_task(self, task: _Pickled) -> bytes:
        if self._tasks is None:
            tasks = Channel(readers=min(self._workers + 1, _MOST_READERS), keep_types=True)
            self._channels.append(tasks)
            # This takes a reader's place, for `take_back`.
            with suppress(TimeoutError):
                tasks.recv(0)
            self._writer, self._tasks_address = tasks.writer(0), pickle.dumps(tasks)
            self._tasks = tasks
        while self.sending:
            with suppress(TimeoutError):
                self._writer.send(task, timeout=0)
                return self._tasks_address
            # A wait inside the library would stop every coroutine of a host such as gevent.
            wait([self._writer.fileno()], _CHECK_SECONDS)
        raise BrokenPipeError("the pool is broken")

    def take_back(self) -> int:
        """Removes a task that a worker could not reach, and gives its number."""
        assert self._tasks is not None
        return int(self._tasks.recv(_TAKE_SECONDS)[0])

    def take_result(self, address: bytes) -> Any:
        assert self._results is not None
        while True:
            # The pool learns of a worker's death from the process itself.
            with suppress(PeerDied, WriterError):
                return self._results.recv(_TAKE_SECONDS)


def _close_all(channels: list[Channel], *pipes: Connection) -> None:
    for channel in channels:
        abandon(channel)
    for pipe in pipes:
        pipe.close()


class WorkerEnds:
    """A worker's ends of those channels, each opened at its first use."""

    def __init__(self, answer: Connection, workers: int) -> None:
        self._answer, self._workers = answer, workers
        self._results_address: bytes | None = None
        self._tasks: Channel | None = None
        self._writer: Writer | None = None

    def take_task(self, address: bytes) -> Any:
        try:
            if self._tasks is None:
                self._tasks = pickle.loads(address)
            return self._tasks.recv(_TAKE_SECONDS)
        except Exception as error:
            raise Unreachable from error
        finally:
            # With more workers than places, each gives its place up between tasks.
            if self._tasks is not None and self._workers >= _MOST_READERS:
                self._tasks.close()
                self._tasks = None

    def send_result(self, ask_for_address: Callable[[], None], result: _Pickled) -> bytes:
        if self._results_address is None:
            ask_for_address()
            wait([self._answer])
            with closing(_socket.socket(fileno=os.dup(self._answer.fileno()))) as answer:
                self._results_address = answer.recv(_LONGEST_ADDRESS, _socket.MSG_PEEK)
        if self._results_address == _NO_CHANNEL:
            raise Unreachable
        if self._writer is None:
            self._results = pickle.loads(self._results_address)
            self._writer = self._results.writer()
        try:
            self._writer.send(result)
        finally:
            if self._workers >= _MOST_LANES:
                self._writer.close()
                self._writer = None
        return self._results_address
