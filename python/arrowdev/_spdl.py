"""Arenas for SPDL's iterate_in_subprocess."""

import ctypes
import weakref
from functools import partial
from typing import Any, TypeVar

from . import _abi
from ._arena import Arena
from ._calls import Deadline, call
from ._errors import exception
from ._handles import CLOSERS, Handle, create, own
from ._library import c
from ._memory import locate, view_of, window

_Self = TypeVar("_Self")
_NO_SPACE = (_abi.TIMEOUT, _abi.TOO_LARGE, _abi.SHUTDOWN, _abi.PEER_DIED, _abi.CANCELLED)


class ArenaWriter:
    """SPDL's ArenaWriterProtocol. One thread uses it at a time."""

    def __init__(self, arena: "_SPDLArena", handle: Handle) -> None:
        self._arena = arena
        self._handle = handle
        self._report = _abi.ErrorReport()
        self._error = ctypes.addressof(self._report)
        self._number = ctypes.c_int64()
        self._result = ctypes.addressof(self._number)

    def _repeat(self, attempt: Any) -> None:
        """Carries on with a call that failed without waiting."""
        deadline, status = Deadline(self._arena.acquire_timeout), self._report.status
        while status == _abi.TIMEOUT and (timeout_ns := deadline.slice_ns()):
            status = attempt(timeout_ns)
        if not status:
            return
        error = deadline.failure(self._report)
        if status not in _NO_SPACE:
            raise error
        advice = self._arena._advice(waited=status == _abi.TIMEOUT)
        raise BufferError(
            f"{error}. {advice}" if status in (_abi.TIMEOUT, _abi.TOO_LARGE) else str(error)
        )

    def begin_unit(self) -> None:
        """Opens a unit, waiting up to acquire_timeout for space."""
        if c.writer_begin_unit(self._handle, -1, 0, self._error):
            self._repeat(lambda ns: c.writer_begin_unit(self._handle, -1, ns, self._error))

    def write_binary(self, data: Any) -> tuple[int, int]:
        """Copies contiguous bytes into the open unit, and gives their offset and size."""
        address, size, _held = locate(data)
        write = partial(c.writer_write_binary, self._handle, address, size)
        if write(0, self._result, self._error):
            self._repeat(lambda ns: write(ns, self._result, self._error))
        return self._number.value, size

    def commit_unit(self) -> int:
        """Makes the unit readable, and gives its span."""
        if c.writer_commit_unit(self._handle, 0, self._result, self._error):
            self._repeat(None)
        return self._number.value

    def abort_unit(self) -> None:
        """Rolls back the open unit."""
        call(c.writer_abort_unit, self._handle)

    def reset(self) -> None:
        """Starts a new epoch. It discards nothing."""
        call(c.writer_reset, self._handle)

    def __repr__(self) -> str:
        return f"<arrowdev.ArenaWriter of {self._arena!r}>"


class ArenaReader:
    """SPDL's ArenaReaderProtocol. One thread uses it at a time."""

    def __init__(self, arena: "_SPDLArena", handle: Handle, zero_copy: bool) -> None:
        self.zero_copy = zero_copy
        self._arena = arena
        self._handle = handle
        self._report = _abi.ErrorReport()
        self._error = ctypes.addressof(self._report)
        self._found = (ctypes.c_uint64 * 2)()
        self._data = ctypes.addressof(self._found)

    def read_binary(self, offset: int, nbytes: int) -> memoryview:
        """Gives bytes of the current unit, which stay valid while anything refers to them."""
        if c.reader_read_binary(
            self._handle, offset, nbytes, self._data, self._data + 8, self._error
        ):
            raise exception(self._report)
        address, view = self._found[:]
        return view_of(window(partial(CLOSERS["view"], view, None)), address, nbytes)

    def end_unit(self, span: int, anchors: object = None, *, pinned: object = None) -> None:
        """Is done with the current unit. Its views keep it alive, so no anchors are needed."""
        if c.reader_end_unit(self._handle, self._error):
            raise exception(self._report)

    def reset(self) -> None:
        """Drops what is unread from the writer's earlier epochs."""
        call(c.reader_reset, self._handle)

    def __repr__(self) -> str:
        return f"<arrowdev.ArenaReader of {self._arena!r}>"


class _SPDLArena:
    """SPDL's ArenaProtocol."""

    def __init__(self, kind: int, capacity: int, segment_size: int, acquire_timeout: float):
        if not acquire_timeout >= 0:
            raise ValueError(f"acquire_timeout cannot be negative: {acquire_timeout}")
        self.acquire_timeout = acquire_timeout
        self._arena = Arena.create(kind, capacity, segment_size)
        self._ends: list[weakref.ref[ArenaWriter] | weakref.ref[ArenaReader]] = []

    def _advice(self, waited: bool) -> str:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ends": []}

    def open_writer(self) -> ArenaWriter:
        """Gives the writing end, in any process."""
        result = ctypes.c_uint64()
        call(c.writer_open, self._arena.handle, 0, ctypes.byref(result), None)
        writer = ArenaWriter(self, own("writer", result.value))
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
