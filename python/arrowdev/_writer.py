"""The sending end of a channel."""

import ctypes
import math
import struct
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from types import TracebackType
from typing import Any

from . import _abi
from ._arena import Arena
from ._cache import Cache
from ._calls import SLICE_NS, WIDE, Deadline, call, int32, int64, wait
from ._errors import Cancelled, Error, exception
from ._exit import end_at_exit
from ._handles import Handle, own
from ._library import c, unchecked
from ._memory import holding, view_of
from ._messages import BATCH, ENCODERS, STREAM_BROKEN, STREAM_END, Message, encode_bytes
from ._streams import IteratorStream, Stream, Table, stream

_send = unchecked("writer_send")
_SLICE, _NO_WAIT = WIDE[SLICE_NS], WIDE[0]
# By the number of words: what packs them as arrowdev_parts, and the number of parts.
_PACKERS: Cache[int, tuple[Callable[..., bytes], Any]] = Cache(
    lambda words: (struct.Struct(f"{words}Q").pack, WIDE[words // 3])
)
_LONGEST_MESSAGE = 3584


class Writer:
    """One lane of a channel. Leaving its with block finishes it, and an exception fails it."""

    def __init__(self, arena: Arena, lane: int) -> None:
        result, claimed = own("writer"), ctypes.c_int32()
        outputs = ctypes.byref(result), ctypes.byref(claimed)
        self._arena = arena.handle
        call(c.writer_open, self._arena, int32(lane, "the lane"), *outputs)
        self._handle = result
        self._id = ctypes.c_uint64.from_param(result.value)
        self.lane = claimed.value
        self.closed = False
        self._exiting = False
        # Guards what follows, and keeps other threads out of a stream or a unit built in place.
        self._turn = threading.RLock()
        self._report = _abi.ErrorReport()
        self._error = ctypes.byref(self._report)
        # A cancellation has ended the epoch already, so a finish straight after it has no work.
        self._cancelled = False
        self._broken_stream: str | None = None
        end_at_exit(self)

    @contextmanager
    def _my_turn(self, deadline: Deadline) -> Iterator[None]:
        left = deadline.remaining()
        if not self._turn.acquire(timeout=-1 if left is None else left):
            raise TimeoutError(f"another thread kept writer {self.lane} busy until the timeout")
        try:
            if self.closed:
                raise ValueError(f"writer {self.lane} is closed")
            self._cancelled = False
            yield
        except (Error, ValueError) as error:
            if self._exiting and threading.current_thread() is not threading.main_thread():
                # The process is ending under this thread, which should go without a traceback.
                raise SystemExit from None
            if isinstance(error, Cancelled):
                self._cancelled, self._broken_stream = True, None
            raise
        finally:
            self._turn.release()

    def send(self, obj: Any, timeout: float | None = None) -> None:
        """Copies an object into the lane, waiting for space."""
        message = ENCODERS[type(obj)](obj)
        if timeout is None:
            with self._turn:
                if self._send_at_once(message, _SLICE):
                    return
        elif self._turn.acquire(False):
            try:
                if self._send_at_once(message, _NO_WAIT):
                    return
            finally:
                self._turn.release()
        deadline = Deadline(timeout)
        with self._my_turn(deadline):
            self._send_message(message, deadline)

    def _send_at_once(self, message: Message, wait: Any) -> bool:
        """The usual case, which needs no deadline."""
        if self._cancelled:
            return False
        tag, words, _held = message
        pack, count = _PACKERS[len(words)]
        status = _send(self._id, pack(*words), count, WIDE[tag], wait, self._error)
        if not status:
            return True
        if status == _abi.TIMEOUT or self.closed or self._exiting:
            return False
        self._cancelled = status == _abi.CANCELLED
        raise exception(self._report)

    def _send_message(self, message: Message, deadline: Deadline) -> None:
        tag, words, _held = message
        pack, count = _PACKERS[len(words)]
        parts = pack(*words)
        while status := _send(
            self._id, parts, count, WIDE[tag], ctypes.c_int64(deadline.slice_ns()), self._error
        ):
            if status == _abi.STALE_HANDLE and self.closed:
                raise Cancelled(f"writer {self.lane} was closed during the send")
            if status != _abi.TIMEOUT or not deadline.slice_ns():
                raise deadline.failure(self._report)

    def send_stream(self, data: Any, timeout: float | None = None) -> None:
        """Sends whatever arrowdev.stream takes, of any size, split by rows to fit."""
        source, deadline = stream(data), Deadline(timeout)
        with self._my_turn(deadline):
            self._report_broken_stream(deadline)
            try:
                for piece in _pieces(source):
                    self._pump(piece._handle, deadline)
                self._send_message((STREAM_END, (), None), deadline)
            except Cancelled:
                raise
            except BaseException as error:
                self._broken_stream = f"{type(error).__name__}: {error}"[:_LONGEST_MESSAGE]
                with suppress(Error, OSError, BufferError, ValueError):
                    self._report_broken_stream(Deadline(0))
                raise

    def _pump(self, source: Handle, deadline: Deadline) -> None:
        wait(
            lambda ns, error: c.writer_send_stream(self._handle, source, BATCH, ns, error),
            deadline.remaining(),
        )

    def _report_broken_stream(self, deadline: Deadline) -> None:
        """Keeps the receiver from taking the next stream for the rest of one that failed."""
        if self._broken_stream is not None:
            said = self._broken_stream.encode(errors="replace")
            self._send_message(encode_bytes(said, STREAM_BROKEN), deadline)
            self._broken_stream = None

    @contextmanager
    def in_place(self, nbytes: int, timeout: float | None = None) -> Iterator["Draft"]:
        """Opens a message whose buffers, `nbytes` in all, are filled where the receiver reads them.

        Leaving the block without sending gives the space back.
        """
        if nbytes < 0:
            raise ValueError(f"nbytes cannot be negative: {nbytes}")
        deadline, size = Deadline(timeout), int64(nbytes + Draft.SPARE, "nbytes")
        with self._my_turn(deadline):
            wait(
                lambda ns, error: c.writer_begin_unit(self._handle, size, ns, error),
                deadline.remaining(),
            )
            draft = Draft(self)
            try:
                yield draft
            finally:
                if draft._open:
                    draft._open = False
                    c.writer_abort_unit(self._handle, None)

    def finish(self) -> None:
        """Ends this writer's epoch. Later sends belong to the next."""
        with self._turn:
            if self.closed:
                raise ValueError(f"writer {self.lane} is closed")
            if not self._cancelled:
                call(c.writer_finish, self._handle)
            self._cancelled, self._broken_stream = False, None

    def fail(self, message: str) -> None:
        """Gives up the lane. The receiver gets WriterError after the messages already sent."""
        if not self.closed:
            said = message.replace("\0", "\\0").encode(errors="backslashreplace")
            # A send that another thread is blocked in would otherwise hold this up.
            c.writer_cancel(self._handle, None)
            c.writer_fail(self._handle, said, None)
            self.close()

    def close(self) -> None:
        """Finishes, and frees the lane for another writer."""
        self.closed = True
        self._handle.close()
        self._arena = own("arena")

    def _leave(self, failure: str | None) -> None:
        self._exiting = True
        if failure is None:
            self.close()
        else:
            self.fail(failure)

    def __enter__(self) -> "Writer":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        ended_well = isinstance(error, SystemExit) and not error.code
        if error is None or ended_well or (isinstance(error, Cancelled) and self._cancelled):
            self.close()
        else:
            self.fail("".join(traceback.format_exception(error)))

    def __repr__(self) -> str:
        return f"<arrowdev.Writer {self.lane}{', closed' if self.closed else ''}>"


def _pieces(source: Stream) -> Iterator[Stream]:
    """Steps through a Python iterator here, so that its exceptions reach the caller as they are."""
    if not isinstance(source, IteratorStream):
        yield source
        return
    empty = True
    for array in source:
        empty = False
        yield Table(source.layout, [array])._stream()
    if empty:
        yield Table(source.layout, [])._stream()


class Draft:
    """A message being built in place. Its buffers must not be touched after it is sent."""

    SPARE = 16 << 10
    """Room beyond nbytes, for the object's description and each buffer's padding to 64 bytes."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._open = True

    def _require_open(self) -> None:
        if not self._open:
            raise ValueError("this draft has been sent or given up; open another with in_place")

    def reserve(self, nbytes: int) -> memoryview:
        """Gives uninitialised bytes of the message, aligned to 64."""
        self._require_open()
        writer, address = self._writer, ctypes.c_size_t()
        size = int64(nbytes, "nbytes")
        call(c.writer_reserve, writer._handle, size, 0, ctypes.byref(address), None)
        return view_of(holding(writer._arena), address.value, size)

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
