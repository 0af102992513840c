"""Arenas for SPDL's iterate_in_subprocess."""

import ctypes
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from . import _abi
from ._arena import Arena
from ._calls import WIDE, Deadline, call
from ._errors import exception
from ._handles import CLOSERS, Handle, create, own
from ._library import c, unchecked
from ._memory import locate, view_of, window

_Self = TypeVar("_Self")
_NO_MORE_UNITS = (_abi.SHUTDOWN, _abi.PEER_DIED, _abi.CANCELLED)
# A shorter copy keeps the interpreter lock, which SPDL's queue thread is waiting to take. A longer
# one out of a ring goes to the library's pool, whose pages are already mapped.
_LONG_COPY = 128 << 10

_begin = unchecked("writer_begin_unit", keep_lock=True)
_write = unchecked("writer_write_binary", keep_lock=True)
_commit = unchecked("writer_commit_unit", keep_lock=True)
_view = unchecked("reader_read_binary", keep_lock=True)
_copy = unchecked("reader_copy_binary", keep_lock=True)
_end = unchecked("reader_end_unit", keep_lock=True)
_write_long, _copy_long = unchecked("writer_write_binary"), unchecked("reader_read_binary")
_ZERO, _UNKNOWN_SIZE = WIDE[0], WIDE[-1]
_first_byte = ctypes.c_char.from_buffer


class _End:
    """The arguments of an end's calls, converted once. One thread uses an end at a time."""

    def __init__(self, arena: "_SPDLArena", handle: Handle) -> None:
        self._arena = arena
        self._handle = handle
        self._id = ctypes.c_uint64.from_param(handle.value)
        self._report = _abi.ErrorReport()
        self._error = ctypes.byref(self._report)
        self._inputs = ctypes.c_int64(), ctypes.c_int64()
        self._outputs = ctypes.c_uint64(), ctypes.c_uint64()
        self._first, self._second = map(ctypes.byref, self._outputs)

    def __repr__(self) -> str:
        return f"<arrowdev.{type(self).__name__} of {self._arena!r}>"


class ArenaWriter(_End):
    """SPDL's ArenaWriterProtocol."""

    def _repeat(self, attempt: Callable[..., int]) -> None:
        """Carries on with a call that failed without waiting."""
        deadline, status = Deadline(self._arena.acquire_timeout), self._report.status
        while status == _abi.TIMEOUT and (timeout_ns := deadline.slice_ns()):
            status = attempt(timeout_ns, self._error)
        if status:
            raise self._failure(deadline.failure(self._report))

    def _failure(self, error: Exception) -> Exception:
        status = self._report.status
        if status in (_abi.TIMEOUT, _abi.TOO_LARGE):
            return BufferError(f"{error}. {self._arena._advice(waited=status == _abi.TIMEOUT)}")
        return BufferError(str(error)) if status in _NO_MORE_UNITS else error

    def begin_unit(self) -> None:
        """Opens a unit, waiting up to acquire_timeout for space."""
        if _begin(self._id, _UNKNOWN_SIZE, _ZERO, self._error):
            self._repeat(partial(c.writer_begin_unit, self._handle, -1))

    def write_binary(self, data: Any) -> tuple[int, int]:
        """Copies contiguous bytes into the open unit, and gives their offset and size."""
        address, size = self._inputs
        address.value, size.value, _held = locate(data)
        write = _write if size.value < _LONG_COPY else _write_long
        if write(self._id, address, size, _ZERO, self._first, self._error):
            self._repeat(self._write_waiting)
        return self._outputs[0].value, size.value

    def _write_waiting(self, timeout_ns: int, error: Any) -> int:
        wait = ctypes.c_int64(timeout_ns)
        return int(_write_long(self._id, *self._inputs, wait, self._first, error))

    def commit_unit(self) -> int:
        """Makes the unit readable, and gives its span."""
        if _commit(self._id, _ZERO, self._first, self._error):
            raise self._failure(exception(self._report))
        return self._outputs[0].value

    def abort_unit(self) -> None:
        """Rolls back the open unit."""
        call(c.writer_abort_unit, self._handle)

    def reset(self) -> None:
        """Starts a new epoch. It discards nothing."""
        call(c.writer_reset, self._handle)


class ArenaReader(_End):
    """SPDL's ArenaReaderProtocol."""

    def __init__(self, arena: "_SPDLArena", handle: Handle, zero_copy: bool) -> None:
        super().__init__(arena, handle)
        self.zero_copy = zero_copy

    def read_binary(self, offset: int, nbytes: int) -> memoryview:
        """Gives bytes of the current unit, which stay valid while anything refers to them."""
        start, size = self._inputs
        start.value, size.value = offset, nbytes
        if not self.zero_copy and 0 < nbytes < _LONG_COPY:
            copied = bytearray(nbytes)
            if _copy(self._id, start, size, ctypes.byref(_first_byte(copied)), self._error):
                raise exception(self._report)
            return memoryview(copied)
        read = _view if self.zero_copy else _copy_long
        if read(self._id, start, size, self._first, self._second, self._error):
            raise exception(self._report)
        address, view = self._outputs
        owner = window(partial(CLOSERS["view id"], view.value, None))
        return view_of(owner, address.value, size.value)

    def end_unit(self, span: int, anchors: object = None, *, pinned: object = None) -> None:
        """Is done with the current unit. Its views keep it alive, so no anchors are needed."""
        if _end(self._id, self._error):
            raise exception(self._report)

    def reset(self) -> None:
        """Drops what is unread from the writer's earlier epochs."""
        call(c.reader_reset, self._handle)


class _SPDLArena:
    """SPDL's ArenaProtocol."""

    def __init__(self, kind: int, capacity: int, segment_size: int, acquire_timeout: float):
        if not acquire_timeout >= 0:
            raise ValueError(f"acquire_timeout cannot be negative: {acquire_timeout}")
        self.acquire_timeout = acquire_timeout
        self._arena = Arena.create(kind, capacity, segment_size)
        self._ends: list[weakref.ref[_End]] = []

    def _advice(self, waited: bool) -> str:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ends": []}

    def open_writer(self) -> ArenaWriter:
        """Gives the writing end, in any process."""
        result = own("writer")
        call(c.writer_open, self._arena.handle, 0, ctypes.byref(result), None)
        writer = ArenaWriter(self, result)
        self._ends.append(weakref.ref(writer))
        return writer

    def open_reader(self) -> ArenaReader:
        """Gives the reading end, in any process."""
        handle = create("reader", c.reader_open, self._arena.handle, None)
        reader = ArenaReader(self, handle, self._arena.info.kind == _abi.KIND_POOL)
        self._ends.append(weakref.ref(reader))
        return reader

    def shutdown_arena(self) -> None:
        """Wakes a blocked writer, and refuses new units. Committed units stay readable."""
        self._arena.shut_down()

    def stats(self) -> dict[str, Any]:
        """Gives the fields of arrowdev_lane_info: used_bytes, held_units and so on."""
        return self._arena.lanes()[0]

    def close(self) -> None:
        """Detaches this process, and in the creator shuts the arena down. Views stay valid."""
        if self._arena.created_here:
            self.shutdown_arena()
        while self._ends:
            end = self._ends.pop()()
            if end is not None:
                end._handle.close()
        self._arena.close()

    def unlink(self) -> None:
        """Has nothing to do: the memory has no name, and goes with its last user."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SegmentPool(_SPDLArena):
    """An arena of `count` segments, one for each item, whose reader gets zero-copy views."""

    def __init__(self, segment_size: int, count: int, acquire_timeout: float = 60.0) -> None:
        if segment_size <= 0 or count <= 0:
            raise ValueError(f"segment_size and count must be positive: {segment_size}, {count}")
        self.segment_size = segment_size
        self.count = count
        aligned = -(-segment_size // 64) * 64
        super().__init__(_abi.KIND_POOL, aligned * count, aligned, acquire_timeout)

    def _advice(self, waited: bool) -> str:
        if not waited:
            return f"Raise segment_size (now {self.segment_size}) to the size of the largest item."
        return (
            f"No segment came free within acquire_timeout ({self.acquire_timeout:g} s). Raise "
            f"count (now {self.count}) to SPDL's buffer_size, plus the items that the consumer "
            "holds at once, plus 2."
        )

    def __repr__(self) -> str:
        state = ", closed" if self._arena.closed else ""
        return f"<arrowdev.SegmentPool of {self.count} x {self.segment_size} bytes{state}>"


class RingBuffer(_SPDLArena):
    """An arena for items of any size up to `capacity`, whose reader gets copies."""

    def __init__(self, capacity: int, acquire_timeout: float = 60.0) -> None:
        if capacity <= 0:
            raise ValueError(f"capacity must be positive: {capacity}")
        self.capacity = capacity
        super().__init__(_abi.KIND_RING, capacity, 0, acquire_timeout)

    def _advice(self, waited: bool) -> str:
        cause = f"No space came free within acquire_timeout ({self.acquire_timeout:g} s). "
        return (
            f"{cause if waited else ''}Raise capacity (now {self.capacity}) to the size of the "
            "largest item, times SPDL's buffer_size plus 2."
        )

    def __repr__(self) -> str:
        state = ", closed" if self._arena.closed else ""
        return f"<arrowdev.RingBuffer of {self.capacity} bytes{state}>"
