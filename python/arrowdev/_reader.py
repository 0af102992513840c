"""The receiving end of a channel."""

import ctypes
import gc
import os
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from . import _abi
from ._arena import Arena
from ._array import DeviceArray
from ._cache import Cache
from ._calls import SLICE_NS, WIDE, Deadline, call, nanoseconds, sized
from ._devices import CPU, options
from ._errors import Cancelled, Deadlock, Ended, Error, WriterError, exception
from ._handles import CLOSERS, create
from ._library import c, unchecked
from ._memory import ORIGIN
from ._messages import (
    BATCH,
    DECODERS,
    EMPTY_TABLE,
    MEMORYVIEW,
    PLAIN,
    STREAM_BROKEN,
    STREAM_END,
    TABLE,
)
from ._streams import IteratorStream, Stream, stream
from ._unit import Unit

ANY_LANE = -1
# How long another thread or task gets to let go of the items that block a writer.
_PATIENCE_SECONDS = 10.0
_STALL_PAUSE_SECONDS = 0.002

_receive, _poll = unchecked("reader_receive"), unchecked("reader_receive", keep_lock=True)
_LISTED_PARTS = 32
_MAX = WIDE[_LISTED_PARTS]
_SLICE, _NO_WAIT = WIDE[SLICE_NS], WIDE[0]
_COPY = options(_abi.ALWAYS_COPY)
_new_unit = Unit.from_address
# The lane, tag, n_parts and view of an arrowdev_unit_info, and each arrowdev_part's data and size.
_read_info = struct.Struct("4xiQqQ").unpack_from
_PART_READERS: Cache[int, Any] = Cache(lambda count: struct.Struct("Qq8x" * count).unpack_from)


class _Outputs:
    """Where one call writes. They are pooled, so that threads need no lock."""

    __slots__ = ("at_once", "delivered", "error", "info", "into", "listed", "parts", "report")

    def __init__(self, reader: Any) -> None:
        self.info = sized(_abi.UnitInfo)
        self.parts = (_abi.Part * _LISTED_PARTS)()
        self.report = _abi.ErrorReport()
        self.into = ctypes.byref(self.info)
        self.listed = ctypes.byref(self.parts)
        self.error = ctypes.byref(self.report)
        # The arguments of the usual call, which finds a unit waiting.
        any_lane = ctypes.c_int32.from_param(ANY_LANE)
        self.at_once = reader, any_lane, WIDE[0], _NO_WAIT, self.into, self.listed, _MAX, self.error
        # The last view that was given an owner.
        self.delivered = 0


class _Stall:
    """A reported deadlock. The library cannot tell if the held items are about to be let go."""

    def __init__(self, report: Exception, others_may_release: bool) -> None:
        self._said, self._lane = str(report), getattr(report, "lane", None)
        # Garbage may be all that holds them.
        gc.collect()
        self._end = time.monotonic() + (_PATIENCE_SECONDS if others_may_release else 0.5)

    def check(self, deadline: Deadline) -> None:
        if time.monotonic() > self._end or not deadline.slice_ns():
            raise self.error() from None

    def error(self) -> Deadlock:
        error = Deadlock(
            f"{self._said}. A loop's variable still holds the last item while the next is awaited, "
            "so leave room for two more items than you keep, or use recv(copy=True)."
        )
        error.lane = self._lane
        return error


class Reader:
    def __init__(
        self, arena: Arena, ordered: bool, allow_pickle: bool, attach_timeout: float | None
    ) -> None:
        chosen = sized(_abi.ReaderOptions, flags=ordered * _abi.ROTATE)
        if attach_timeout is not None:
            chosen.attach_timeout_ns = max(0, nanoseconds(attach_timeout) or 1)
        self._handle = create("reader", c.reader_open, arena.handle, ctypes.byref(chosen))
        self._id = ctypes.c_uint64.from_param(self._handle.value)
        self._close_view = CLOSERS["view id"]
        self._copies_out = arena.info.kind == _abi.KIND_RING
        self._decoders = DECODERS[allow_pickle]
        self._idle: deque[_Outputs] = deque()
        # Taken from the arena but not delivered: prefetched, or passed over by a stream.
        self._early: deque[Unit | Exception] = deque()
        self._epoch = 0
        self._closed = False

    def _take(self, timeout: float | None, copy: bool, lane: int = ANY_LANE) -> Unit:
        """Takes the next unit from the arena."""
        try:
            out = self._idle.pop()
        except IndexError:
            out = _Outputs(self._id)
        try:
            if copy or lane != ANY_LANE or self._copies_out:
                self._wait(out, _abi.TIMEOUT, timeout, _COPY if copy else None, lane)
            elif status := _poll(*out.at_once):
                self._wait(out, status, timeout, None, lane)
            unit = _new_unit(ORIGIN)
            unit.lane, unit.tag, count, view = _read_info(out.info)
            unit.__del__ = partial(self._close_view, view, None)
        except BaseException:
            # Ctrl-C may have come just after a unit did.
            if out.info.view not in (0, out.delivered):
                self._close_view(out.info.view, None)
            raise
        unit.view, unit.uploaded, parts = view, None, out.parts
        if count > _LISTED_PARTS:
            parts = (_abi.Part * count)()
            call(c.view_parts, view, parts, count)
        unit.parts = _PART_READERS[count](parts)
        out.delivered = view
        self._idle.append(out)
        return unit

    def _wait(self, out: _Outputs, status: int, timeout: float | None, how: Any, lane: int) -> None:
        """Carries on after a first attempt's status, without the interpreter lock."""
        if status == _abi.TIMEOUT:
            wait = _SLICE if timeout is None else _NO_WAIT
            status = _receive(self._id, lane, how, wait, out.into, out.listed, _MAX, out.error)
            if status == _abi.OK:
                return
        deadline, stall = Deadline(timeout), None
        while status != _abi.OK:
            if status == _abi.DEADLOCK:
                if timeout == 0:
                    raise exception(out.report)
                stall = stall or _Stall(exception(out.report), threading.active_count() > 1)
                stall.check(deadline)
                time.sleep(_STALL_PAUSE_SECONDS)
            elif status == _abi.TIMEOUT:
                if not deadline.slice_ns():
                    raise stall.error() if stall else deadline.failure(out.report)
            elif status == _abi.SHUTDOWN:
                raise Ended("the channel was closed by the process that made it")
            elif status == _abi.STALE_HANDLE and self._closed:
                raise Cancelled("the channel was closed during the wait")
            else:
                raise exception(out.report)
            span = ctypes.c_int64(deadline.slice_ns())
            status = _receive(self._id, lane, how, span, out.into, out.listed, _MAX, out.error)

    def _next(self, timeout: float | None, copy: bool) -> Unit:
        """Gives the next unit that holds a message."""
        while True:
            try:
                unit = self._early.popleft()
            except IndexError:
                unit = None
            if unit is None:
                unit = self._take(timeout, copy)
            if isinstance(unit, Exception):
                raise unit
            if unit.tag != STREAM_END:
                return unit

    def recv(self, timeout: float | None, copy: bool) -> Any:
        if self._early:
            unit = self._next(timeout, copy)
            unit.uploaded = None
        elif (unit := self._take(timeout, copy)).tag == STREAM_END:
            unit = self._next(timeout, copy)
        return self._decoders[unit.tag](unit)

    def items(self, timeout: float | None) -> Iterator[Any]:
        # An EOFError from inside a pickle is not the end.
        with suppress(Ended):
            while True:
                yield self.recv(timeout, False)

    def items_on(self, target: Any, prefetch: int, timeout: float | None) -> Iterator[Any]:
        with suppress(Ended):
            while True:
                yield self._recv_on(target, prefetch, timeout)

    async def recv_async(self, timeout: float | None, copy: bool) -> Any:
        import asyncio

        loop, deadline = asyncio.get_running_loop(), Deadline(timeout)
        stall, ready, own_descriptor = None, asyncio.Event(), None
        try:
            while True:
                try:
                    unit = self._next(0, copy)
                    break
                except TimeoutError:
                    if not deadline.slice_ns():
                        raise
                except Deadlock as error:
                    stall = stall or _Stall(error, others_may_release=True)
                    stall.check(deadline)
                    await asyncio.sleep(_STALL_PAUSE_SECONDS)
                    continue
                if own_descriptor is None:
                    # A loop has one callback for a descriptor, and other tasks may be waiting too.
                    own_descriptor = os.dup(self.fileno())
                    loop.add_reader(own_descriptor, ready.set)
                    continue
                ready.clear()
                timer = loop.call_later(deadline.slice_ns() / 1e9, ready.set)
                await ready.wait()
                timer.cancel()
        finally:
            if own_descriptor is not None:
                loop.remove_reader(own_descriptor)
                os.close(own_descriptor)
        unit.uploaded = None
        return self._decoders[unit.tag](unit)

    def fileno(self) -> int:
        descriptor = ctypes.c_int32()
        call(c.reader_descriptor, self._handle, ctypes.byref(descriptor))
        return descriptor.value

    def _recv_on(self, target: Any, prefetch: int, timeout: float | None) -> Any:
        """Gives the next item on a device, having started the uploads of those that follow it."""
        unit = self._next(timeout, False)
        try:
            _start_upload(unit, target)
        except BaseException:
            self._early.appendleft(unit)
            raise
        self._prefetch(target, prefetch)
        try:
            return self._decoders[unit.tag](unit)
        finally:
            unit.uploaded = None

    def _prefetch(self, target: Any, depth: int) -> None:
        while len(self._early) < depth:
            try:
                unit = self._take(0, False)
            except (TimeoutError, EOFError, Deadlock):
                return
            except (Error, OSError) as error:
                # It is reported only once, so it has to wait for its turn.
                self._early.append(error)
                return
            self._early.append(unit)
            try:
                _start_upload(unit, target)
            except (Error, MemoryError):
                # Delivering it tries again, and raises then.
                return

    def recv_stream(self, timeout: float | None, copy: bool) -> Stream:
        unit = self._next(timeout, copy)
        unit.uploaded = None
        if unit.tag == BATCH:
            first = unit.array(0)
            batches = self._batches([first], unit.lane, timeout, copy)
            return IteratorStream(first.layout, batches, CPU)
        one_array = unit.tag == PLAIN and unit.parts[1::2] == (-1,)
        if one_array or unit.tag in (TABLE, EMPTY_TABLE, STREAM_BROKEN):
            return stream(self._decoders[unit.tag](unit))
        self._early.appendleft(unit)
        raise TypeError("the next message is not Arrow data; take it with recv()")

    def _batches(
        self, first: list[DeviceArray], lane: int, timeout: float | None, copy: bool
    ) -> Iterator[DeviceArray]:
        epoch = self._epoch

        def step() -> DeviceArray | None:
            if epoch != self._epoch:
                raise Cancelled("next_epoch() dropped the rest of this stream")
            return first.pop() if first else self._next_batch(lane, timeout, copy)

        # Unlike a generator, this can be tried again after a timeout.
        return iter(step, None)

    def _next_batch(self, lane: int, timeout: float | None, copy: bool) -> DeviceArray | None:
        for position, early in enumerate(self._early):
            if getattr(early, "lane", None) == lane:
                del self._early[position]
                if isinstance(early, Exception):
                    raise early
                unit, unit.uploaded = early, None
                break
        else:
            try:
                unit = self._take(timeout, copy, lane)
            except EOFError:
                raise WriterError(f"writer {lane} ended in the middle of a stream") from None
        if unit.tag == STREAM_END:
            return None
        if unit.tag not in (BATCH, STREAM_BROKEN):
            self._early.appendleft(unit)
            raise WriterError(f"writer {lane} broke off its stream, and sent something else")
        batch: DeviceArray = self._decoders[unit.tag](unit)
        return batch

    def next_epoch(self) -> None:
        self._epoch += 1
        failures = [early for early in self._early if isinstance(early, Exception)]
        self._early = deque(failures)
        call(c.reader_next_epoch, self._handle)

    def close(self) -> None:
        self._closed = True
        self._early.clear()
        self._handle.close()


def _start_upload(unit: Unit, target: Any) -> None:
    only_bytes = unit.tag in (PLAIN, MEMORYVIEW) and -1 not in unit.parts[1::2]
    if unit.uploaded is None and unit.parts and not only_bytes:
        unit.upload(target)
