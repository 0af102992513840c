"""A queue between processes, through shared memory."""

import ctypes
import gc
import math
import os
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import Any, NamedTuple

from . import _abi, _exit, _native, _workers
from ._arena import Arena, byte_count, forget_after_fork, retry_when_ready
from ._devices import CPU, options, parse
from ._errors import (
    Cancelled,
    Deadlock,
    DeadlockOrTimeout,
    Ended,
    ShutDown,
    WriterMissing,
    WrongState,
    exit_quietly,
)
from ._items import Assembler
from ._library import c, call, create, int32, nanoseconds, sized, wait_for
from ._mailbox import Mailbox
from ._native import Handle
from ._objects import Rules
from ._streams import Stream
from ._upload import Uploader
from ._writer import Draft, Writer

_ANY_LANE = -1
# The library reports a deadlock every 2 s. A receiver outwaits some reports, since the collector
# may free the items that block its writer, and more if other threads or tasks may.
_REPORTS_ALONE, _REPORTS, _REPORT_SECONDS = 2, 6, 2.0

# Receives, given a timeout.
_Attempt = Callable[[float | None], Any]


class _Settings(NamedTuple):
    identity: bytes
    name: str | None
    ordered: bool
    allow_pickle: bool
    keep_types: bool
    attach_timeout: float | None


# A process has one Channel for an identity, however often it is handed one, and so one lane.
_by_identity: "weakref.WeakValueDictionary[bytes, Channel]" = weakref.WeakValueDictionary()
# A pool's worker drops its channel after each task, which must not give up its lane or its place.
_handed_over: set["Channel"] = set()

after_fork_in_child = _handed_over.clear


class Channel(_native.Channel):
    """Carries Arrow data, arrays, tensors and any picklable structure of them between processes.

    A send copies the data once, and a receive copies nothing. Hand the channel to a worker as you
    would a multiprocessing.Queue. A size is a number of bytes, or text such as "64MiB".

    Args:
        capacity: A fixed size for each writer, reserved now. Without one the channel grows.
        writers: How many processes send. A receiver's loop ends when all have finished. With None,
            any number come and go, and it ends when the channel's creator closes it.
        ordered: Take one item from each writer in turn, so that a run is repeatable.
        name: Lets unrelated processes attach.
        limit: A bound on all the memory of a channel that grows.
        readers: How many processes receive. Each item goes to one of them.
        broadcast: Give every item to every reader.
        keep_types: Deliver pyarrow and Polars objects as themselves.
        allow_pickle: Whether to receive more than Arrow data, arrays, bytes, scalars and flat
            dicts of them. By default only a channel with no name does.
        attach_timeout: Seconds after which a lane that nobody claimed raises WriterMissing.
    """

    def __init__(
        self,
        capacity: float | str | None = None,
        writers: int | None = 1,
        ordered: bool = False,
        name: "str | os.PathLike[str] | None" = None,
        *,
        limit: float | str | None = None,
        readers: int = 1,
        broadcast: bool = False,
        keep_types: bool = False,
        allow_pickle: bool | None = None,
        attach_timeout: float | None = None,
    ) -> None:
        if (writers is not None and writers <= 0) or readers <= 0:
            raise ValueError(f"writers and readers must be positive: {writers}, {readers}")
        if writers is None and ordered:
            raise ValueError("writers that come and go cannot be ordered; give their number")
        arena = Arena.create(
            name,
            capacity=0 if capacity is None else byte_count(capacity, "capacity"),
            limit=0 if limit is None else byte_count(limit, "limit"),
            lanes=_abi.ANY_WRITERS if writers is None else int32(writers, "writers"),
            readers=int32(readers, "readers"),
            broadcast=bool(broadcast),
        )
        pickles = name is None if allow_pickle is None else bool(allow_pickle)
        named = None if name is None else os.fspath(name)
        choices = bool(ordered), pickles, bool(keep_types)
        # A reference needs a receiver that unpickles, and that is alone in collecting it.
        mailbox = Mailbox.create() if name is None and pickles and readers == 1 else Mailbox()
        self._start(arena, _Settings(os.urandom(16), named, *choices, attach_timeout), mailbox)

    @classmethod
    def attach(
        cls,
        name: "str | os.PathLike[str]",
        timeout: float | None = None,
        *,
        ordered: bool = False,
        keep_types: bool = False,
        allow_pickle: bool = False,
    ) -> "Channel":
        """Joins a named channel, waiting until it exists. The keywords matter to a receiver."""
        channel = cls.__new__(cls)
        choices = bool(ordered), bool(allow_pickle), bool(keep_types)
        settings = _Settings(os.urandom(16), os.fspath(name), *choices, None)
        channel._start(Arena.attach(name, timeout), settings, Mailbox())
        return channel

    def _start(self, arena: Arena, settings: _Settings, mailbox: Mailbox) -> None:
        self._arena, self._settings, self._mailbox = arena, settings, mailbox
        self._assembler = Assembler(settings.allow_pickle, settings.keep_types, mailbox)
        self._assemble = self._assembler.assemble
        self._forget_parent()
        forget_after_fork(self)
        _workers.watch_starts()
        _by_identity[settings.identity] = self

    def _forget_parent(self) -> None:
        self._mailbox.forget_parent()
        self._turn = threading.RLock()
        self._writer: Writer | None = None
        self._writers: weakref.WeakSet[Writer] = weakref.WeakSet()
        # The collector empties that set before it runs a finalizer, which may then call close.
        self._lanes: dict[int, Handle] = {}
        self._reader: Handle | None = None
        self._unpickled = False

    def __reduce__(self) -> tuple[Any, ...]:
        return _hand_over, (self._arena, self._settings, self._mailbox)

    @property
    def capacity(self) -> int | None:
        """The bytes that each writer has, or None if the channel grows."""
        return int(self._arena.info.capacity) or None

    @property
    def writers(self) -> int | None:
        return None if self._arena.info.any_writers else int(self._arena.info.lanes)

    @property
    def readers(self) -> int:
        return int(self._arena.info.readers)

    @property
    def memory(self) -> int:
        """The bytes of shared memory that the channel takes now."""
        self._require_open()
        return int(self._arena.describe().memory_bytes)

    @property
    def name(self) -> str | None:
        return self._settings.name

    def _require_open(self) -> None:
        if self._arena.closed:
            exit_quietly()
            raise ValueError("the channel is closed")

    def _note_use(self) -> None:
        if self._unpickled:
            _handed_over.add(self)

    def writer(self, lane: int | None = None) -> Writer:
        """Claims a lane, or any free one. It can take over from a writer that closed or died."""
        if lane is not None and not 0 <= lane < self._arena.info.lanes:
            raise ValueError(f"there is no lane {lane}: the channel has writers={self.writers}")
        with self._turn:
            self._require_open()
            rules = Rules(self._settings.allow_pickle, self._settings.keep_types)
            writer = Writer(self._arena, _ANY_LANE if lane is None else lane, rules, self._mailbox)
            self._writers.add(writer)
            self._lanes[writer.lane] = writer._handle
            return writer

    def _claim(self) -> Writer:
        # From Python 3.14, Ctrl-C can come just as a with block takes its lock, and leave it held.
        if (writer := self._writer) is not None:
            return writer
        with self._turn:
            if self._writer is None:
                self._writer = self.writer()
                self._note_use()
            return self._writer

    # send and recv are the base class's, in native/base_classes.c.

    async def send_async(self, obj: Any, timeout: float | None = None) -> None:
        """Like send, for asyncio. If it is cancelled, nothing was sent."""
        await self._claim().send_async(obj, timeout)

    def send_stream(self, data: Any, timeout: float | None = None) -> None:
        """Sends a table, frame, stream or iterable of batches of any size, split by rows to fit."""
        self._claim().send_stream(data, timeout)

    def in_place(
        self, nbytes: int | str | None = None, timeout: float | None = None
    ) -> AbstractContextManager[Draft]:
        """Opens a message whose buffers, `nbytes` in all, are filled with no copy."""
        return self._claim().in_place(nbytes, timeout)

    def finish(self) -> None:
        """Says that this process is done with this epoch. Later sends belong to the next."""
        self._claim().finish()

    def _read(self) -> Handle:
        if (reader := self._reader) is not None:
            return reader
        with self._turn:
            self._require_open()
            if self._reader is None:
                _native.warn_of_notices()
                chosen = sized(_abi.ReaderOptions, flags=self._settings.ordered * _abi.ROTATE)
                if (patience := self._settings.attach_timeout) is not None:
                    chosen.attach_timeout_ns = max(0, nanoseconds(patience) or 1)
                _exit.close_dropped_lanes(self._arena.identity)
                reader = create("reader", c.reader_open, self._arena.handle, ctypes.byref(chosen))
                reader.old_tags = self._arena.info.format_version < 3
                self._reader = reader
                self._arena.sole_reader_here = self.readers == 1
                self._note_use()
            return self._reader

    def _receiving(self, attempt: _Attempt, timeout: float | None) -> Any:
        end = math.inf if timeout is None else time.monotonic() + timeout
        try:
            return attempt(timeout)
        except (Deadlock, ShutDown, ValueError) as error:
            return self._recover(error, attempt, timeout, end - time.monotonic())

    def _recover(
        self, error: Exception, attempt: _Attempt, timeout: float | None, left: float
    ) -> Any:
        """Raises what a failed receive means to its caller, or outwaits a deadlock.

        The library cannot tell whether the items that block a writer are about to be let go.
        """
        end, reports = time.monotonic() + left, 0
        while isinstance(stall := error, Deadlock):
            reports += 1
            if reports >= (_REPORTS if threading.active_count() > 1 else _REPORTS_ALONE):
                raise _advised(Deadlock, stall) from None
            if timeout != 0:
                gc.collect()
            try:
                return attempt(end - time.monotonic())
            except (Deadlock, ShutDown, ValueError) as again:
                error = again
            except TimeoutError:
                long = timeout is None or timeout > _REPORT_SECONDS
                raise _advised(DeadlockOrTimeout if long else TimeoutError, stall) from None
        if self._arena.closed:
            raise Cancelled("the channel was closed during the wait") from None
        if isinstance(error, ShutDown) and error.lane is None:
            raise Ended("the channel was closed by the process that made it") from None
        raise error

    def _if_peers_gone(self) -> Exception | None:
        """Gives the error for an endless wait that nobody is left to end."""
        if not self._arena.peers_are_gone():
            return None
        return WriterMissing(
            f"every other process has left the channel, and not all of its {self.writers} writers "
            "have finished; a worker with nothing to send must call finish()"
        )

    def _resume(
        self, error: Exception, reader: Handle, flags: int, timeout: float | None, left: float
    ) -> Any:
        attempt = partial(_native.receive, reader, flags, 0, 0, self._assemble)
        return self._recover(error, attempt, timeout, left)

    async def recv_async(self, timeout: float | None = None, copy: bool = False) -> Any:
        """Like recv, for asyncio. Cancelling it loses nothing."""
        reports = 0

        def poll() -> Any:
            nonlocal reports
            try:
                return self.recv(0, copy)
            except TimeoutError as error:
                if stall := getattr(error, "_stall", None):
                    if (reports := reports + 1) >= _REPORTS:
                        raise _advised(Deadlock, stall) from None
                    gc.collect()
                raise

        self._require_open()
        try:
            return await retry_when_ready(poll, self.fileno, timeout)
        except ValueError:
            if self._arena.closed:
                raise Cancelled("the channel was closed during the wait") from None
            raise

    def recv_stream(self, timeout: float | None = None, copy: bool | None = None) -> Stream:
        """Gives what the next send_stream sends. The timeout is for each batch.

        A channel with a capacity copies the batches out, so that collecting them cannot fill it.
        A consumer that drops each batch before long can pass copy=False.
        """
        arguments = self._read(), _ANY_LANE, self._stream_options(copy)
        try:
            handle = self._receiving(
                lambda left: wait_for(
                    "stream", c.reader_receive_stream, *arguments, timeout=left, watcher=self
                ),
                timeout,
            )
        except WrongState:
            raise TypeError("the next message is not Arrow data; take it with recv()") from None
        return Stream(handle, timeout)

    def _stream_options(self, copy: bool | None) -> Any:
        copies = self.capacity is not None if copy is None else copy
        return options(_abi.ALWAYS_COPY if copies else 0)

    def _as_stream(self) -> Stream:
        how = self._stream_options(None)
        return Stream(create("stream", c.reader_stream, self._read(), _ANY_LANE, how), channel=self)

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """Exports the batches of every writer's streams and tables, as one stream."""
        return self._as_stream().__arrow_c_stream__(requested_schema)

    def __iter__(self) -> Iterator[Any]:
        self._read()
        return _until_the_end(self.recv, None)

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

        Up to `prefetch` items that have arrived start their uploads ahead.
        """
        uploader = Uploader(self._assembler, device, prefetch, fallback, stream)
        self._read()
        if parse(device)[0] == CPU:
            return _until_the_end(self.recv, timeout)
        return _until_the_end(partial(self._upload, uploader), timeout)

    def _upload(self, uploader: Uploader, timeout: float | None) -> Any:
        return self._receiving(partial(uploader.receive, self._read(), watcher=self), timeout)

    def __aiter__(self) -> "Channel":
        return self

    async def __anext__(self) -> Any:
        try:
            return await self.recv_async()
        except Ended:
            raise StopAsyncIteration from None

    def fileno(self) -> int:
        """A descriptor for select. When it is readable, recv with timeout 0 until TimeoutError."""
        descriptor = ctypes.c_int32()
        call(c.reader_descriptor, self._read(), ctypes.byref(descriptor))
        return descriptor.value

    def next_epoch(self) -> None:
        """Drops what is unread, cancels the old epoch's sends and expects every finish again."""
        call(c.reader_next_epoch, self._read())

    def stats(self) -> list[dict[str, Any]]:
        """Gives each lane's state, occupancy, held units and time blocked.

        With several readers, "slowest_reader" is the one that most holds the writers back, if any.
        """
        self._require_open()
        if self.readers == 1:
            return self._arena.lanes()
        slowest = (place for place, reader in enumerate(self.reader_stats()) if reader["slowest"])
        named = {"slowest_reader": next(slowest, None)}
        return [lane | named for lane in self._arena.lanes()]

    def reader_stats(self) -> list[dict[str, Any]]:
        """Gives each reader's state, process, and units taken, unread, held and lost."""
        self._require_open()
        return self._arena.readers()

    def report(self) -> str:
        """Says which side waits for which, how many copies each byte took, and what to change."""
        self._require_open()
        verdict = sized(_abi.Report)
        call(c.arena_report, self._arena.handle, ctypes.byref(verdict))
        return str(verdict.text.decode())

    def close(self) -> None:
        """Detaches this process, and in the creator ends the channel. Items stay valid.

        This process's writers end as by Writer.close. The creator of an open channel can still
        receive what was sent before, and is detached once the Channel is collected.
        """
        with self._turn:
            _handed_over.discard(self)
            for writer in list(self._writers):
                writer.close()
            # These are the lanes whose writers have been collected.
            failure = _exit.describe(sys.exc_info()[1])
            while self._lanes:
                _, lane = self._lanes.popitem()
                if failure is None:
                    _exit.close_lane(lane)
                else:
                    _exit.abandon_lane(lane, failure)
            self._writer = None
            if self.writers is None and self._arena.created_here:
                self._arena.shut_down()
                self._arena.remove_name()
            else:
                reader, self._reader = self._reader, None
                self._arena.close([] if reader is None else [reader])
                self._mailbox.close()

    def __enter__(self) -> "Channel":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        for writer in list(self._writers):
            writer.__exit__(kind, error, trace)
        self.close()

    def __repr__(self) -> str:
        named = "" if self.name is None else f" {self.name!r}"
        size = "growing lanes" if self.capacity is None else f"{self.capacity} bytes"
        state = ", closed" if self._arena.closed else ""
        return f"<arrowdev.Channel{named} of {self.writers or 'any'} x {size}{state}>"


def _until_the_end(receive: _Attempt, timeout: float | None) -> Iterator[Any]:
    # An EOFError from inside a pickle is not the end.
    with suppress(Ended):
        while True:
            yield receive(timeout)


def _advised(kind: type[Exception], stall: Exception) -> Exception:
    error = kind(
        f"{stall}. A loop's variable still holds the last item while the next is awaited, so leave "
        "room for two more items than you keep, use recv(copy=True), or give no capacity."
    )
    vars(error).update(vars(stall), _stall=stall)
    return error


def _hand_over(arena: Arena, settings: _Settings, mailbox: Mailbox) -> Channel:
    channel = _by_identity.get(settings.identity)
    if channel is None or channel._arena.closed:
        channel = Channel.__new__(Channel)
        channel._start(arena, settings, mailbox)
    channel._unpickled = not channel._arena.created_here
    return channel
