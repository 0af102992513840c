"""The sending end of a channel."""

import ctypes
import dataclasses
import math
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any

from . import _abi, _exit, _native
from ._arena import Arena, byte_count, retry_when_ready
from ._errors import Cancelled, Error, PeerDied, exit_quietly
from ._library import c, call, countdown, int32, own, wait
from ._mailbox import Mailbox
from ._objects import Message, Rules
from ._streams import Stream, stream

_LONGEST_FAILURE = 3584


class Writer(_native.Writer):
    """One lane of a channel. Leaving its with block finishes it, and an exception fails it."""

    def __init__(self, arena: Arena, lane: int, rules: Rules, mailbox: Mailbox) -> None:
        _native.warn_of_notices()
        _exit.close_dropped_lanes(arena.identity)
        self._arena, self._handle = arena, own("writer")
        claimed = ctypes.c_int32()
        outputs = self._handle.out, ctypes.byref(claimed)
        call(c.writer_open, arena.handle, int32(lane, "the lane"), *outputs)
        self.lane, self._id = claimed.value, self._handle.value
        self._refers = mailbox.is_open
        self._take_apart = dataclasses.replace(rules, mailbox=mailbox, lane=self.lane).take_apart
        # An exception from before the writer says nothing about it.
        self._earlier_error = sys.exc_info()[1]
        self.closed = False
        _exit.add_lane(self._handle)

    def _require_open(self) -> None:
        if self.closed:
            exit_quietly()
            raise ValueError(f"writer {self.lane} is closed")

    def _note_sender(self) -> None:
        _exit.watch_thread(self._handle)

    def _note(self, error: BaseException) -> None:
        """Looks at a send's exception on its way out."""
        if self.closed and isinstance(error, Cancelled | ValueError):
            raise Cancelled(f"writer {self.lane} was closed during the send") from None

    def _if_peers_gone(self) -> Exception | None:
        """Gives the error for an endless wait that nobody is left to end."""
        if not self._arena.peers_are_gone():
            return None
        return PeerDied("every other process has left the channel, so nobody can receive")

    async def send_async(self, obj: Any, timeout: float | None = None) -> None:
        """Like send, for asyncio. If it is cancelled, nothing was sent."""
        self._require_open()
        message = self._take_apart(obj)
        try:
            await retry_when_ready(lambda: self.send(message, 0), self.fileno, timeout)
        except ValueError as error:
            self._note(error)
            raise

    def fileno(self) -> int:
        """A descriptor for select, readable when a send that timed out is worth trying again."""
        descriptor = ctypes.c_int32()
        call(c.writer_descriptor, self._handle, ctypes.byref(descriptor))
        return descriptor.value

    def send_stream(self, data: Any, timeout: float | None = None) -> None:
        """Sends whatever arrowdev.stream takes, of any size, split by rows to fit."""
        self._require_open()
        left, source = countdown(timeout), stream(data)
        with _native.Turn(self, timeout, None):
            try:
                self._pump(source, left())
            except Cancelled:
                raise
            except BaseException as error:
                self._give_up_stream(f"{type(error).__name__}: {error}")
                raise

    def _pump(self, source: Stream, timeout: float | None) -> None:
        try:
            with source._source:
                wait(
                    c.writer_send_stream,
                    self._handle,
                    source._handle,
                    0,
                    timeout=timeout,
                    watcher=self,
                )
        except Exception as error:
            self._note(error)
            raise

    def _give_up_stream(self, why: str) -> None:
        said = why[:_LONGEST_FAILURE].encode(errors="replace").decode()
        with suppress(Error, OSError, ValueError):
            self.send(Message(_abi.MARK_FAILURE, [(None, 0, said)]), 0)

    def in_place(
        self, nbytes: int | str | None = None, timeout: float | None = None
    ) -> AbstractContextManager["Draft"]:
        """Opens a message whose buffers, `nbytes` in all, are filled where the receiver reads them.

        Without `nbytes`, a channel that has a capacity reserves the whole lane. Leaving the block
        without sending gives the space back.
        """
        size = -1 if nbytes is None else byte_count(nbytes, "nbytes", least=0) + Draft.SPARE
        left = countdown(timeout)

        def begin() -> Draft:
            self._require_open()
            try:
                _native.begin_unit(self._handle, size, left(), self)
            except Exception as error:
                self._note(error)
                raise
            return Draft(self)

        return _native.Turn(self, timeout, begin)

    def finish(self) -> None:
        """Ends this writer's epoch. Later sends belong to the next."""
        with _native.Turn(self, None, None):
            self._require_open()
            call(c.writer_finish, self._handle)
            _exit.forgive_threads(self._handle)

    def fail(self, message: str) -> None:
        """Gives up the lane. The receiver gets WriterError after the messages already sent."""
        self.closed = True
        _exit.fail_lane(self._handle, message)

    def close(self) -> None:
        """Frees the lane for another writer, and finishes it.

        While an exception is being handled or is on its way out, or after one has ended a thread
        that sent, the lane fails instead, unless finish() came first.
        """
        error = sys.exc_info()[1]
        self.__exit__(None, None if error is self._earlier_error else error, None)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        self.closed = True
        if (failure := _exit.describe(error)) is None:
            _exit.close_lane(self._handle)
        else:
            # A writer whose epoch was cancelled has done nothing wrong.
            _exit.abandon_lane(self._handle, None if isinstance(error, Cancelled) else failure)

    def __del__(self) -> None:
        if not self.closed:
            if self._arena.sole_reader_here:
                _exit.close_lane(self._handle)
            else:
                _exit.drop_lane(self._handle, self._arena.identity)

    def __repr__(self) -> str:
        return f"<arrowdev.Writer {self.lane}{', closed' if self.closed else ''}>"


class Draft:
    """A message being built in place. Its buffers must not be touched after it is sent."""

    SPARE = 16 << 10
    """Room beyond nbytes, for the object's description and each buffer's padding to 64 bytes."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        # The end of the with block clears it too.
        self._open = True

    def _require_open(self) -> None:
        if not self._open:
            raise ValueError("this draft has been sent or given up; open another with in_place")

    def reserve(self, nbytes: int) -> memoryview:
        """Gives uninitialised bytes of the message, aligned to 64."""
        self._require_open()
        writer, size = self._writer, byte_count(nbytes, "nbytes", least=0)
        try:
            return _native.reserve(writer._handle, size)
        except Exception as error:
            writer._note(error)
            raise

    def empty(self, shape: int | Sequence[int], dtype: Any = "uint8") -> Any:
        """Gives an uninitialised NumPy array in the message."""
        import numpy

        element = numpy.dtype(dtype)
        count = shape if isinstance(shape, int) else math.prod(shape)
        return numpy.frombuffer(self.reserve(count * element.itemsize), element).reshape(shape)

    def send(self, obj: Any) -> None:
        """Sends the message. The buffers of obj that were reserved here are not copied."""
        self._require_open()
        self._writer.send(obj)
        self._open = False

    def __repr__(self) -> str:
        return f"<arrowdev.Draft of writer {self._writer.lane}, {'open' if self._open else 'done'}>"
