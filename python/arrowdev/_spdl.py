"""Arenas for SPDL's iterate_in_subprocess."""

import ctypes
import os
import weakref
from contextlib import suppress
from typing import Any, TypeVar

from . import _abi, _native
from ._arena import Arena, byte_count, forget_after_fork
from ._devices import ROCM, Device, device, devices
from ._errors import Cancelled, PeerDied, WrongState
from ._library import c, call, create, int64, own, sized

_Self = TypeVar("_Self")
_NO_MORE_UNITS = BrokenPipeError, PeerDied, Cancelled
_NO_SPACE = TimeoutError, BufferError


class _End:
    def __init__(self, arena: "_SPDLArena", handle: _native.Handle) -> None:
        self._arena = arena
        self._handle = handle

    def __repr__(self) -> str:
        return f"<arrowdev.{type(self).__name__} of {self._arena!r}>"


class ArenaWriter(_End):
    """SPDL's ArenaWriterProtocol."""

    def _failure(self, error: Exception) -> BufferError:
        """SPDL expects BufferError of an arena that cannot take a unit."""
        # Only the library's errors have a lane.
        if isinstance(error, _NO_SPACE) and hasattr(error, "lane"):
            return BufferError(f"{error}. {self._arena._advice(isinstance(error, TimeoutError))}")
        return BufferError(str(error))

    def begin_unit(self) -> None:
        """Opens a unit, waiting up to acquire_timeout for space."""
        try:
            _native.begin_unit(self._handle, -1, self._arena.acquire_timeout)
        except (*_NO_SPACE, *_NO_MORE_UNITS) as error:
            raise self._failure(error) from None

    def write_binary(self, data: Any) -> tuple[int, int]:
        """Copies contiguous bytes into the open unit, and gives their offset and size."""
        try:
            return _native.write_binary(self._handle, data, self._arena.acquire_timeout)
        except (*_NO_SPACE, *_NO_MORE_UNITS) as error:
            raise self._failure(error) from None

    def commit_unit(self) -> int:
        """Makes the unit readable, and gives its span."""
        try:
            return _native.commit_unit(self._handle)
        except _NO_MORE_UNITS as error:
            raise self._failure(error) from None

    def abort_unit(self) -> None:
        """Rolls back the open unit."""
        call(c.writer_abort_unit, self._handle)

    def reset(self) -> None:
        """Starts a new epoch. It discards nothing."""
        call(c.writer_reset, self._handle)


class ArenaReader(_End):
    """SPDL's ArenaReaderProtocol."""

    def __init__(self, arena: "_SPDLArena", handle: _native.Handle, gives_views: bool) -> None:
        super().__init__(arena, handle)
        self._gives_views = gives_views
        self._reads_in_place = None if arena.pin_memory else gives_views
        # SPDL reads this after a read_binary, to learn whether that gave a view. It also reads it
        # between units, and ends a unit that it discards only if it is true. A ring must hear of
        # those too, or they fill it while SPDL waits for the worker to stop.
        self.zero_copy = True

    def read_binary(self, offset: int, nbytes: int) -> memoryview:
        """Gives bytes of the current unit, which stay valid while anything refers to them."""
        self.zero_copy = self._gives_views
        return _native.read_binary(self._handle, offset, nbytes, self._reads_in_place)

    def end_unit(self, span: int, anchors: object = None, *, pinned: object = None) -> None:
        """Is done with the current unit. Its views keep it alive, so no anchors are needed."""
        self.zero_copy = True
        _native.end_unit(self._handle)

    def reset(self) -> None:
        """Drops what is unread from the writer's earlier epochs."""
        self.zero_copy = True
        call(c.reader_reset, self._handle)


def _local_gpu() -> Device:
    """Gives the GPU that SPDL pins for."""
    backend = "rocm" if any(found.type == ROCM for found in devices()) else "cuda"
    return device(f"{backend}:{os.environ.get('LOCAL_RANK', '0')}")


class _SPDLArena:
    """SPDL's ArenaProtocol."""

    def __init__(
        self, kind: int, capacity: int, segment_size: int, acquire_timeout: float, pin_memory: bool
    ) -> None:
        if not acquire_timeout >= 0:
            raise ValueError(f"acquire_timeout cannot be negative: {acquire_timeout}")
        self.acquire_timeout = acquire_timeout
        self.pin_memory = bool(pin_memory)
        self._arena = Arena.create(
            kind=kind, capacity=int64(capacity, "capacity"), segment_size=segment_size
        )
        self._forget_parent()
        forget_after_fork(self)

    def _forget_parent(self) -> None:
        # This process's ends, by class. One that nothing refers to closes, and frees its role.
        self._ends: weakref.WeakValueDictionary[type, Any] = weakref.WeakValueDictionary()

    def _advice(self, waited: bool) -> str:
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ends": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._forget_parent()
        forget_after_fork(self)

    def open_writer(self) -> ArenaWriter:
        """Gives the writing end, in any process. A process that has it already gets it again."""
        if self._arena.readers()[0]["state"] in ("dead", "finished"):
            # That was an earlier pipeline's. The next reader opens only once a unit has been sent.
            with suppress(OSError):
                create("reader", c.reader_open, self._arena.handle, None).close()
        writer: ArenaWriter | None = self._ends.get(ArenaWriter)
        if writer is not None:
            with suppress(WrongState):
                writer.abort_unit()
            return writer
        result = own("writer")
        call(c.writer_open, self._arena.handle, 0, result.out, None)
        writer = self._ends[ArenaWriter] = ArenaWriter(self, result)
        return writer

    def open_reader(self) -> ArenaReader:
        """Gives the reading end, in any process. A process that has it already gets it again."""
        reader: ArenaReader | None = self._ends.get(ArenaReader)
        if reader is not None:
            return reader
        options = sized(_abi.ReaderOptions)
        if self.pin_memory:
            gpu = _local_gpu()
            options.pinned_type, options.pinned_id = gpu.info()["pinned_type"], gpu.id
        handle = create("reader", c.reader_open, self._arena.handle, ctypes.byref(options))
        gives_views = self._arena.info.kind == _abi.KIND_POOL
        reader = self._ends[ArenaReader] = ArenaReader(self, handle, gives_views)
        return reader

    def shutdown_arena(self) -> None:
        """Wakes a blocked writer, and refuses new units. Committed units stay readable."""
        self._arena.shut_down()

    def stats(self) -> dict[str, Any]:
        """Gives the fields of arrowdev_lane_info: used_bytes, held_units and so on."""
        return self._arena.lanes()[0]

    def close(self) -> None:
        """Detaches this process, and in the creator shuts the arena down. Views stay valid."""
        ends = list(self._ends.values())
        self._ends.clear()
        self._arena.close(end._handle for end in ends)

    def unlink(self) -> None:
        """Has nothing to do: the memory has no name, and goes with its last user."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class SegmentPool(_SPDLArena):
    """An arena of `count` segments, one for each item, whose reader gets zero-copy views.

    With pin_memory, the reader's process pins the segments for its GPU. Keep a view until any
    asynchronous copy from it is done.
    """

    def __init__(
        self,
        segment_size: int | str,
        count: int,
        acquire_timeout: float = 60.0,
        *,
        pin_memory: bool = False,
    ) -> None:
        if count <= 0:
            raise ValueError(f"count must be positive: {count}")
        self.segment_size = byte_count(segment_size, "segment_size")
        self.count = count
        aligned = -(-self.segment_size // 64) * 64
        super().__init__(_abi.KIND_POOL, aligned * count, aligned, acquire_timeout, pin_memory)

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
    """An arena for items of any size up to `capacity`, whose reader gets copies.

    With pin_memory, the copies are in memory that is pinned for the reader's GPU.
    """

    def __init__(
        self, capacity: int | str, acquire_timeout: float = 60.0, *, pin_memory: bool = False
    ) -> None:
        self.capacity = byte_count(capacity, "capacity")
        super().__init__(_abi.KIND_RING, self.capacity, 0, acquire_timeout, pin_memory)

    def _advice(self, waited: bool) -> str:
        cause = f"No space came free within acquire_timeout ({self.acquire_timeout:g} s). "
        return (
            f"{cause if waited else ''}Raise capacity (now {self.capacity}) to the size of the "
            "largest item, times SPDL's buffer_size plus 2."
        )

    def __repr__(self) -> str:
        state = ", closed" if self._arena.closed else ""
        return f"<arrowdev.RingBuffer of {self.capacity} bytes{state}>"
