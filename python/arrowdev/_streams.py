"""Sequences of arrays: streams that are read once, and tables that can be read again."""

import ctypes
import itertools
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from . import _abi, _callbacks, _capsules
from ._array import DeviceArray, from_arrow, is_array
from ._calls import FOREVER, call, int32, wait
from ._devices import CPU, destination, options
from ._handles import Handle, create, own
from ._layout import Layout, layout
from ._library import c


class Stream:
    """Arrays of one layout, each delivered once: by iterating, or to an Arrow consumer."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def _wait_for(self, kind: str, function: Any, timeout: float | None) -> Handle:
        result = own(kind)
        wait(lambda ns, error: function(self._handle, ns, ctypes.byref(result), error), timeout)
        return result

    @cached_property
    def layout(self) -> Layout:
        """The schema of the arrays. It may wait for the source."""
        return Layout(self._wait_for("layout", c.stream_layout, None))

    def read(self, timeout: float | None = None) -> DeviceArray:
        """Gives the next array, or raises EOFError."""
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
        return Stream(create("stream", c.stream_transfer, self._handle, target, ahead))

    def close(self) -> None:
        self._handle.close()

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _export(self, name: bytes) -> object:
        capsule, address = _capsules.empty(name)
        if name is _capsules.STREAM:
            call(c.stream_export_cpu, self._handle, None, FOREVER, address)
        else:
            call(c.stream_export, self._handle, options(_abi.FINISHED), FOREVER, address)
        return capsule

    def __arrow_c_schema__(self) -> object:
        return self.layout.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        if requested_schema is not None:
            self.layout._honour(requested_schema)
        return self._export(_capsules.STREAM)

    def __arrow_c_device_stream__(
        self, requested_schema: object | None = None, **kwargs: Any
    ) -> object:
        _capsules.refuse_keywords(kwargs)
        if requested_schema is not None:
            self.layout._honour(requested_schema)
        return self._export(_capsules.DEVICE_STREAM)

    def __repr__(self) -> str:
        known = vars(self).get("layout")
        return f"<arrowdev.Stream {known._root if known else '(schema not read yet)'}>"


class IteratorStream(Stream):
    """A stream that Python code feeds. It enters the library only where it must."""

    def __init__(self, schema: Layout, arrays: Iterator[DeviceArray], device_type: int) -> None:
        vars(self)["layout"] = schema
        self._source = _callbacks.Source(schema, arrays, device_type)

    @cached_property
    def _handle(self) -> Handle:  # type: ignore[override]
        return _import(self._export(_capsules.DEVICE_STREAM), _capsules.DEVICE_STREAM)

    def read(self, timeout: float | None = None) -> DeviceArray:
        if timeout is not None:
            raise ValueError("this stream takes no timeout; give one to what feeds it")
        if (array := self._source.take()) is None:
            raise EOFError("the stream has ended")
        return array

    def close(self) -> None:
        self._source = _callbacks.Source(self.layout, iter(()), self._source.device_type)
        vars(self).pop("_handle", None)

    def _export(self, name: bytes) -> object:
        return self._source.export(name)


class Table:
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

    def _stream(self) -> Stream:
        handles = (ctypes.c_uint64 * len(self.chunks))(*(a._handle.value for a in self.chunks))
        return Stream(create("stream", c.stream_create, self.layout._handle, handles, len(handles)))

    def __arrow_c_schema__(self) -> object:
        return self.layout.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._stream().__arrow_c_stream__(requested_schema)

    def __arrow_c_device_stream__(
        self, requested_schema: object | None = None, **kwargs: Any
    ) -> object:
        return self._stream().__arrow_c_device_stream__(requested_schema, **kwargs)

    def __repr__(self) -> str:
        where = f" on {self.chunks[0].device}" if self.chunks else ""
        size = f"{len(self)} rows in {len(self.chunks)} chunks"
        return f"<arrowdev.Table {self.layout._root}, {size}{where}>"


def _import(capsule: object, name: bytes) -> Handle:
    take = c.stream_import_cpu if name is _capsules.STREAM else c.stream_import
    return create("stream", take, _capsules.pointer(capsule, name))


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
    if hasattr(source, "__arrow_c_device_stream__"):
        return Stream(_import(source.__arrow_c_device_stream__(), _capsules.DEVICE_STREAM))
    if hasattr(source, "__arrow_c_stream__"):
        return Stream(_import(source.__arrow_c_stream__(), _capsules.STREAM))
    if is_array(type(source)):
        array = from_arrow(source)
        return Table(array.layout, [array])._stream()
    arrays = map(_as_array, source)
    if (first := next(arrays, None)) is not None:
        return IteratorStream(
            first.layout, itertools.chain(iter([first]), arrays), first.device.type
        )
    if schema is None:
        raise ValueError("the iterable is empty, so pass the stream's schema")
    return IteratorStream(layout(schema), arrays, CPU)
