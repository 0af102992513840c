"""Sequences of arrays: streams that are read once, and tables that can be read again."""

import itertools
import threading
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from . import _native
from ._array import (
    DeviceArray,
    StreamExporter,
    export_stream,
    from_arrow,
    is_array,
    stream_capsule,
    stream_of,
)
from ._devices import CPU, destination
from ._layout import Layout, layout
from ._library import c, call, create, int32, wait_for
from ._native import Handle, capsule_pointer

if TYPE_CHECKING:
    from ._channel import Channel


class Callee:
    """Python code that the library calls.

    A with block raises what that code raised, in place of the library's report of it.
    """

    # The compiled module sets it.
    failure: BaseException | None = None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if self.failure is None or not isinstance(error, OSError):
            return
        try:
            # These two would pass for a clean end, and gzip raises the first for a cut file.
            if not isinstance(self.failure, EOFError | StopIteration):
                raise self.failure from None
            error.__cause__ = self.failure
        finally:
            self.failure = None


class Stream(StreamExporter):
    """Arrays of one layout, each delivered once: by iterating, or to an Arrow consumer."""

    # For the reads that give none.
    _timeout: float | None = None
    _source = Callee()
    # Whether a read runs code that is not ours, which may depend on the thread that runs it.
    _foreign = True
    # The channel that it reads, which knows when nobody is left to end a wait.
    _channel: object = None

    def __init__(
        self,
        handle: Handle,
        timeout: float | None = None,
        foreign: bool = False,
        channel: object = None,
    ) -> None:
        self._handle, self._timeout = handle, timeout
        self._foreign, self._channel = foreign, channel

    def _wait_for(self, kind: str, function: Any, timeout: float | None) -> Handle:
        with self._source:
            return wait_for(kind, function, self._handle, timeout=timeout, watcher=self._channel)

    @cached_property
    def layout(self) -> Layout:
        """The schema of the arrays. It may wait for the source."""
        return Layout(self._wait_for("layout", c.stream_layout, self._timeout))

    def read(self, timeout: float | None = None) -> DeviceArray:
        """Gives the next array, or raises EOFError."""
        timeout = self._timeout if timeout is None else timeout
        return DeviceArray(self._wait_for("array", c.stream_next, timeout))

    def read_all(self) -> "Table":
        """Collects the remaining arrays."""
        return Table(self.layout, self)

    def __iter__(self) -> "Stream":
        return self

    def __next__(self) -> DeviceArray:
        try:
            return self.read()
        except EOFError:
            raise StopIteration from None

    def to(
        self, device: object, prefetch: int = 2, *, fallback: bool = False, stream: Any = None
    ) -> "Stream":
        """Gives the same arrays on a device, with up to `prefetch` transfers started ahead."""
        target, ahead = destination(device, stream, fallback), int32(prefetch, "prefetch")
        moved = create("stream", c.stream_transfer, self._handle, target, ahead)
        return Stream(moved, self._timeout, self._foreign, self._channel)

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _export_stream(self, on_cpu: bool) -> object:
        return export_stream(self._handle, on_cpu, self._timeout)

    def __repr__(self) -> str:
        known = vars(self).get("layout")
        return f"<arrowdev.Stream {known._root if known else '(schema not read yet)'}>"


class _Source(Callee):
    """The iterator that a stream and all its exports share."""

    def __init__(self, schema: Layout, arrays: Iterator[DeviceArray]) -> None:
        self._layout, self._arrays = schema, arrays
        self._turn = threading.RLock()
        self._broken_by: str | None = None

    def take(self) -> DeviceArray | None:
        with self._turn:
            # A generator that raised looks like one that ended, and that would lose rows silently.
            if self._broken_by:
                raise self._ended_early()
            self._broken_by = "an interruption"
            try:
                array = next(self._arrays, None)
            except Exception as error:
                self._broken_by = f"{type(error).__name__}: {error}"
                if isinstance(error, EOFError):  # Its reader would take it for a clean end.
                    raise self._ended_early() from error
                raise
            self._broken_by = None
        # A consumer trusts the schema, so an array of another would make it read out of bounds.
        if array is not None and not self._layout._describes(array.layout):
            raise ValueError(f"the stream is of {self._layout._root}, but it was given {array!r}")
        return array

    def _ended_early(self) -> OSError:
        return OSError(f"the stream ended early, after {self._broken_by}")

    def fill_schema(self, out: int, on_cpu: bool) -> None:
        call(c.layout_export, self._layout._handle, out)

    def fill_array(self, out: int, on_cpu: bool) -> None:
        if (array := self.take()) is not None:
            array._export(None, out, on_cpu)


class IteratorStream(Stream):
    """A stream that Python code feeds. It enters the library only where it must."""

    _source: _Source

    def __init__(self, schema: Layout, arrays: Iterator[DeviceArray], device_type: int) -> None:
        vars(self)["layout"] = schema
        self._source, self._device_type = _Source(schema, arrays), device_type

    @cached_property
    def _handle(self) -> Handle:  # type: ignore[override]
        return _import(self._export_stream(on_cpu=False), on_cpu=False)

    def read(self, timeout: float | None = None) -> DeviceArray:
        if timeout is not None:
            raise ValueError("this stream takes no timeout; give one to what feeds it")
        if (array := self._source.take()) is None:
            raise EOFError("the stream has ended")
        return array

    def close(self) -> None:
        self._source = _Source(self.layout, iter(()))
        vars(self).pop("_handle", None)

    def _export_stream(self, on_cpu: bool) -> object:
        capsule, address = stream_capsule(on_cpu)
        _native.feed_stream(address, self._source, 0 if on_cpu else self._device_type)
        return capsule


class Table(StreamExporter):
    """Chunks of one layout, as a table, chunked array or frame arrives. It can be read again."""

    def __init__(self, schema: Any, chunks: Iterable[DeviceArray]) -> None:
        self.layout = layout(schema)
        self.chunks = tuple(chunks)

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    def __iter__(self) -> Iterator[DeviceArray]:
        return iter(self.chunks)

    def to(self, device: object, fallback: bool = False, **options: Any) -> "Table":
        """Gives the chunks on a device, as DeviceArray.to does."""
        return Table(self.layout, [chunk.to(device, fallback, **options) for chunk in self.chunks])

    def _export_stream(self, on_cpu: bool) -> object:
        return export_stream(stream_of(self.layout, self.chunks), on_cpu)

    def __repr__(self) -> str:
        where = f" on {self.chunks[0].device}" if self.chunks else ""
        size = f"{len(self)} rows in {len(self.chunks)} chunks"
        return f"<arrowdev.Table {self.layout._root}, {size}{where}>"


def _import(capsule: object, on_cpu: bool) -> Handle:
    if on_cpu:
        return create("stream", c.stream_import_cpu, capsule_pointer(capsule, "arrow_array_stream"))
    return create("stream", c.stream_import, capsule_pointer(capsule, "arrow_device_array_stream"))


def is_stream(kind: type) -> bool:
    return hasattr(kind, "__arrow_c_device_stream__") or hasattr(kind, "__arrow_c_stream__")


def _as_array(item: Any) -> DeviceArray:
    return item if isinstance(item, DeviceArray) else from_arrow(item)


def stream(source: Any, schema: Any = None) -> Stream:
    """Takes an Arrow stream, table, frame or array, or any iterable of arrays, with no copy.

    An iterable's first array is read at once, for its device. `schema` is for one that is empty.
    """
    if isinstance(source, Stream):
        return source
    if isinstance(source, _native.Channel):
        return cast("Channel", source)._as_stream()
    if hasattr(source, "__arrow_c_device_stream__"):
        return Stream(_import(source.__arrow_c_device_stream__(), on_cpu=False), foreign=True)
    if hasattr(source, "__arrow_c_stream__"):
        return Stream(_import(source.__arrow_c_stream__(), on_cpu=True), foreign=True)
    if is_array(type(source)):
        array = from_arrow(source)
        return Stream(stream_of(array.layout, [array]))
    arrays = map(_as_array, source)
    if (first := next(arrays, None)) is not None:
        return IteratorStream(
            first.layout, itertools.chain(iter([first]), arrays), first.device.type
        )
    if schema is None:
        raise ValueError("the iterable is empty, so pass the stream's schema")
    return IteratorStream(layout(schema), arrays, CPU)
