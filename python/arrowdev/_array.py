"""Arrow arrays on any device."""

import ctypes
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple

from . import _abi, _native
from ._devices import (
    CPU,
    HOST_TYPES,
    Device,
    destination,
    device,
    options,
    parse,
    placed,
    stream_handle,
)
from ._errors import reason_name
from ._layout import ArrowSchema, Layout, layout, layout_of_capsule
from ._library import (
    FOREVER,
    c,
    call,
    countdown,
    create,
    int64,
    nanoseconds,
    own,
    sized,
    wait,
    wait_for,
)
from ._native import Handle, arrow_capsule, capsule_pointer
from ._tensor import device_of, export_tensor, stream_number, to_numpy


class Buffer(NamedTuple):
    """One buffer, on its array's device. The fields are those of arrowdev_buffer."""

    address: int
    size: int
    allocation: int = 0
    offset: int = 0


class StreamExporter:
    """Arrow's stream protocol, for a class that has a layout."""

    @cached_property
    def layout(self) -> Layout:
        raise NotImplementedError

    def _export_stream(self, on_cpu: bool) -> object:
        raise NotImplementedError

    def _honour(self, requested: object | None) -> None:
        """We cast nothing, so a requested schema only has to describe the same fields."""
        if requested is None:
            return
        asked = ArrowSchema.from_address(capsule_pointer(requested, "arrow_schema")).n_children
        if asked != len((root := self.layout._root).children):
            raise ValueError(f"the requested schema has {asked} fields, but the data is {root}")

    def __arrow_c_schema__(self) -> object:
        return self.layout.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        self._honour(requested_schema)
        return self._export_stream(on_cpu=True)

    def __arrow_c_device_stream__(
        self, requested_schema: object | None = None, **kwargs: Any
    ) -> object:
        refuse_keywords(kwargs)
        self._honour(requested_schema)
        return self._export_stream(on_cpu=False)


class DeviceArray(StreamExporter):
    """An immutable Arrow array or record batch, on the CPU or another device.

    Whatever is made from it keeps its buffers alive, so it may be closed or dropped at any time.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._closed = False
        # A lease's memoryviews hold the handle itself, so close() must leave it to them.
        self._lent = False

    @cached_property
    def _info(self) -> _abi.ArrayInfo:
        info = sized(_abi.ArrayInfo)
        call(c.array_describe, self._handle, ctypes.byref(info))
        return info

    @cached_property
    def layout(self) -> Layout:
        """The array's schema."""
        return Layout(create("layout", c.array_layout, self._handle))

    @property
    def device(self) -> Device:
        return Device(self._info.device_type, self._info.device_id)

    @property
    def fallback_reason(self) -> str | None:
        """Why this array is a copy or is not where it was asked for, such as "driver_missing"."""
        return reason_name(self._info.reason)

    @property
    def null_count(self) -> int | None:
        """None if nobody has counted the nulls."""
        return None if self._info.null_count < 0 else int(self._info.null_count)

    def __len__(self) -> int:
        return int(self._info.length)

    def __getitem__(self, key: str | slice) -> "DeviceArray":
        """Gives a column by its name, or a slice of the rows, with no copy."""
        if isinstance(key, str):
            return self.column(key)
        if not isinstance(key, slice):
            raise TypeError("index with a column's name or a slice of rows; column(i) takes an int")
        start, stop, step = key.indices(len(self))
        if step != 1:
            raise ValueError("a slice with a step would need a copy")
        return self._derive(c.array_slice, start, max(0, stop - start))

    def column(self, column: int | str) -> "DeviceArray":
        """Gives one column of a batch, with no copy."""
        return self._derive(c.array_column, self.layout._position(column))

    def select(self, columns: Iterable[int | str]) -> "DeviceArray":
        """Gives a batch of the chosen columns, with no copy."""
        chosen = [self.layout._position(column) for column in columns]
        return self._derive(c.array_select, (ctypes.c_int64 * len(chosen))(*chosen), len(chosen))

    def _derive(self, function: Any, *arguments: Any) -> "DeviceArray":
        return DeviceArray(create("array", function, self._handle, *arguments))

    def buffers(self, node: int = 0) -> list[Buffer | None]:
        """Lists a node's buffers. Nodes are numbered depth first; an absent bitmap is None."""
        found, index = _abi.Node(), int64(node, "node")
        call(c.array_node, self._handle, index, ctypes.byref(found), None, 0)
        listed = (_abi.Buffer * found.n_buffers)()
        call(c.array_node, self._handle, index, ctypes.byref(found), listed, len(listed))
        return [
            Buffer(b.address, b.size, b.allocation, b.offset) if b.address else None for b in listed
        ]

    def to(
        self,
        device: object,
        fallback: bool = False,
        *,
        stream: Any = None,
        copy: bool = False,
        timeout: float | None = None,
    ) -> "DeviceArray":
        """Gives the rows on a device, shared if they are there already.

        With fallback, a device that is missing, full or lost gives the CPU and a fallback_reason.
        """
        left, target = countdown(timeout), destination(device, stream, fallback, copy)
        if parse(device)[0] != CPU:
            return DeviceArray(
                wait_for("array", c.array_transfer, self._handle, target, timeout=timeout)
            )
        # A download that timed out would start again, so only the wait before it is in slices.
        if self._info.device_type != CPU:
            self.wait(timeout)
        return self._derive(c.array_transfer, target, nanoseconds(left()))

    def accept(
        self,
        devices: Iterable[object] = (),
        *,
        allow_copy: bool = False,
        pinned: bool = False,
        managed: bool = False,
        events: bool = True,
        context: int = 0,
        timeout: float | None = None,
    ) -> "DeviceArray":
        """Gives the array in a form that a consumer of these devices can use.

        It is shared where that is safe. Otherwise it is copied if that is allowed, or BufferError
        is raised, whose reason attribute says why.
        """
        named = [
            _abi.AcceptedDevice(kind, 0, -1 if n is None else n) for kind, n in map(parse, devices)
        ]
        listed = (_abi.AcceptedDevice * len(named))(*named)
        flags = allow_copy * _abi.ALLOW_COPY | (not events) * _abi.NO_EVENTS
        flags |= pinned * _abi.ACCEPT_PINNED | managed * _abi.ACCEPT_MANAGED
        wanted = sized(_abi.AcceptOptions, flags=flags, n_devices=len(named), context=context)
        wanted.devices = ctypes.addressof(listed)
        return self._derive(c.array_accept, ctypes.byref(wanted), nanoseconds(timeout))

    def wait(self, timeout: float | None = None, *, stream: Any = None) -> None:
        """Waits until the array may be read, or makes a device stream wait instead."""
        wait(c.array_wait, self._handle, options(0, stream), timeout=timeout)

    def validate(self, full: bool = False, *, timeout: float | None = None) -> None:
        """Raises ValueError, naming the field, if the structure or (full) the data is invalid."""
        call(
            c.array_validate, self._handle, options(full * _abi.VALIDATE_FULL), nanoseconds(timeout)
        )

    @contextmanager
    def lease(
        self, *, allow_copy: bool = False, stream: Any = None, timeout: float | None = None
    ) -> Iterator["Lease"]:
        """Grants the right to write the buffers, if nothing else holds them.

        Otherwise it raises BufferError or, with allow_copy, points this array at a copy of its own.
        """
        chosen = options(allow_copy * _abi.ALLOW_COPY, stream)
        call(c.lease_begin, self._handle, chosen, nanoseconds(timeout))
        with Lease(self, stream) as lease:
            yield lease

    def close(self, *, after: Any = None, on: object = None) -> None:
        """Lets go of the buffers now, or once the work so far on the stream `after` is done.

        For an array in host memory, `on` names that stream's device.
        """
        if self._lent:
            self._handle = own("array") if after is None else self[:]._handle
            self._lent = False
        if after is not None:
            owner = Device(0, 0) if on is None else device(on)
            call(c.array_close_after, self._handle, owner.type, owner.id, stream_handle(after))
            self._handle.disown()
        self._handle.close()
        self._closed = True

    def __enter__(self) -> "DeviceArray":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _export(self, schema: int | None, target: int, on_cpu: bool) -> None:
        # Several consumers ignore sync_event, so they get finished data.
        if self._info.device_type != CPU:
            self.wait()
        if on_cpu:
            call(c.array_export_cpu, self._handle, None, FOREVER, schema, target, None)
        else:
            call(c.array_export, self._handle, options(_abi.FINISHED), FOREVER, schema, target)

    def _capsules(self, requested_schema: object | None, on_cpu: bool) -> tuple[object, object]:
        self._honour(requested_schema)
        schema, schema_address = arrow_capsule("arrow_schema")
        array, array_address = arrow_capsule("arrow_array" if on_cpu else "arrow_device_array")
        self._export(schema_address, array_address, on_cpu)
        return schema, array

    def __arrow_c_array__(self, requested_schema: object | None = None) -> tuple[object, object]:
        return self._capsules(requested_schema, on_cpu=True)

    def __arrow_c_device_array__(
        self, requested_schema: object | None = None, **kwargs: Any
    ) -> tuple[object, object]:
        refuse_keywords(kwargs)
        return self._capsules(requested_schema, on_cpu=False)

    def _export_stream(self, on_cpu: bool) -> object:
        return export_stream(stream_of(self.layout, [self]), on_cpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        how = sized(_abi.TensorOptions)
        return export_tensor(self._handle, how, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return to_numpy(self, dtype, copy)

    def __repr__(self) -> str:
        if self._closed:
            return "<arrowdev.DeviceArray, closed>"
        why = f" ({self.fallback_reason})" if self.fallback_reason else ""
        return f"<arrowdev.DeviceArray {self.layout._root}, {len(self)} rows on {self.device}{why}>"


class Lease:
    """The right to write an array's buffers, until end() or the end of a with block."""

    def __init__(self, array: DeviceArray, stream: Any) -> None:
        self.array = array
        self._stream = stream
        self._open = True

    def memory(self, buffer: int, node: int = 0) -> memoryview:
        """Gives a buffer in host memory to write. For a device, take array.buffers(node)."""
        if not self._open:
            raise ValueError("the lease has ended")
        if self.array.device.type not in HOST_TYPES:
            raise BufferError(f"the host cannot touch memory on {self.array.device}")
        found = self.array.buffers(node)[buffer]
        if found is None or found.size < 0:
            raise BufferError(f"buffer {buffer} of node {node} is absent, or its size is unknown")
        self.array._lent = True
        return _native.view_of(self.array._handle, found.address, found.size)

    def end(self) -> DeviceArray:
        """Ends the lease, recording an event on its stream, and gives the array."""
        if self._open:
            self._open = False
            vars(self.array).pop("_info", None)
            call(c.lease_end, self.array._handle, options(0, self._stream))
        return self.array

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *_: object) -> None:
        self.end()

    def __repr__(self) -> str:
        return f"<arrowdev.Lease, {'open' if self._open else 'ended'}, of {self.array!r}>"


def refuse_keywords(keywords: dict[str, Any]) -> None:
    """Arrow's rule for keywords that later versions of its protocol may add."""
    if unknown := [name for name, value in keywords.items() if value is not None]:
        raise NotImplementedError(f"unsupported keywords: {', '.join(unknown)}")


def stream_of(schema: Layout, arrays: Sequence[DeviceArray]) -> Handle:
    handles = (ctypes.c_uint64 * len(arrays))(*(array._handle.value for array in arrays))
    return create("stream", c.stream_create, schema._handle, handles, len(handles))


def export_stream(stream: Handle, on_cpu: bool, timeout: float | None = None) -> object:
    capsule, address = stream_capsule(on_cpu)
    if on_cpu:
        call(c.stream_export_cpu, stream, None, nanoseconds(timeout), address)
    else:
        call(c.stream_export, stream, options(_abi.FINISHED), nanoseconds(timeout), address)
    _native.unlock_stream(address, bool(on_cpu))
    return capsule


def stream_capsule(on_cpu: bool) -> tuple[object, int]:
    return arrow_capsule("arrow_array_stream" if on_cpu else "arrow_device_array_stream")


def is_array(kind: type) -> bool:
    return hasattr(kind, "__arrow_c_device_array__") or hasattr(kind, "__arrow_c_array__")


def from_arrow(source: Any, *, exclusive: bool = False) -> DeviceArray:
    """Takes anything with __arrow_c_device_array__ or __arrow_c_array__, with no copy.

    With exclusive, the caller vouches that nothing else uses the buffers, so they can be leased.
    """
    if hasattr(source, "__arrow_c_device_array__"):
        schema, array = source.__arrow_c_device_array__()
        take, name = c.array_import, "arrow_device_array"
    elif hasattr(source, "__arrow_c_array__"):
        schema, array = source.__arrow_c_array__()
        take, name = c.array_import_cpu, "arrow_array"
    else:
        raise TypeError(
            f"{type(source).__name__} has no __arrow_c_array__ or __arrow_c_device_array__; "
            "arrowdev.stream takes tables and streams, and arrowdev.from_dlpack takes tensors"
        )
    chosen = options(_abi.EXCLUSIVE) if exclusive else None
    parsed = layout_of_capsule(schema)
    made = DeviceArray(create("array", take, parsed._handle, capsule_pointer(array, name), chosen))
    vars(made)["layout"] = parsed
    return made


def from_dlpack(source: Any, *, stream: Any = None) -> DeviceArray:
    """Takes a row-major tensor, with no copy.

    One dimension gives a numeric array, and more a fixed-shape tensor array. On a GPU the array's
    event is recorded on `stream`, or on the default stream.
    """
    if not hasattr(source, "__dlpack__"):
        raise TypeError(f"{type(source).__name__} has no __dlpack__, so it is no tensor")
    stream = stream_number(int(source.__dlpack_device__()[0]), stream)
    asked: dict[str, Any] = {} if stream is None else {"stream": stream}
    if isinstance(source, DeviceArray):
        asked["dl_device"] = source.__dlpack_device__()
    try:
        capsule = source.__dlpack__(max_version=(1, 0), **asked)
    except TypeError:
        capsule = source.__dlpack__(**asked)
    versioned = "dltensor_versioned" in repr(capsule)
    name = "dltensor_versioned" if versioned else "dltensor"
    chosen = options(0 if versioned else _abi.UNVERSIONED, stream)
    tensor = capsule_pointer(capsule, name)
    # Marked first: an interrupt in between then leaks the tensor, and cannot free it twice.
    _native.mark_used(capsule, name, True)
    try:
        return DeviceArray(create("array", c.tensor_import, tensor, chosen))
    except Exception as error:
        _native.mark_used(capsule, name, False)
        if isinstance(error, NotImplementedError):
            raise BufferError(str(error)) from None
        raise


class Node(NamedTuple):
    """One field of an array. An array lists a field, then its children or its dictionary."""

    length: int
    buffers: Sequence[Any]
    null_count: int = -1
    offset: int = 0


def _listed(nodes: Sequence[Node], buffers: list[tuple[int, int]]) -> tuple[Any, int, Any, int]:
    node_list = (_abi.Node * len(nodes))()
    for into, node in zip(node_list, nodes, strict=True):
        for name in ("length", "null_count", "offset"):
            setattr(into, name, int64(getattr(node, name), name))
        into.n_buffers = len(node.buffers)
    buffer_list = (_abi.Buffer * len(buffers))(*(_abi.Buffer(*buffer) for buffer in buffers))
    return node_list, len(nodes), buffer_list, len(buffers)


def wrap(
    schema: Any,
    nodes: Sequence[Node],
    device: object = "cpu",
    *,
    owner: object = None,
    stream: Any = None,
    exclusive: bool = False,
) -> DeviceArray:
    """Makes an array of existing memory, with no copy.

    Each buffer is None, a bytes-like object, or (address, size) on the device. Those objects and
    `owner` are kept until the last use. `stream` is the one that fills the buffers.
    """
    held, buffers = [owner], []
    for buffer in (buffer for node in nodes for buffer in node.buffers):
        if buffer is None or isinstance(buffer, tuple):
            buffers.append(buffer[:2] if buffer else (0, 0))
        else:
            address, size, hold = _native.locate(buffer)
            buffers.append((address, size))
            held.append(hold)
    chosen = placed(_abi.WrapOptions, device, stream, exclusive * _abi.EXCLUSIVE)
    chosen.release, chosen.release_context = _native.RELEASE_OBJECT, id(held)
    arguments = (layout(schema)._handle, *_listed(nodes, buffers), ctypes.byref(chosen))
    _native.retain(held)
    try:
        return DeviceArray(create("array", c.array_wrap, *arguments))
    except Exception:
        _native.release(held)
        raise


def allocate(
    schema: Any,
    nodes: Sequence[Node],
    device: object = "cpu",
    *,
    stream: Any = None,
    timeout: float | None = None,
) -> Lease:
    """Allocates an array to fill. Each buffer is a size in bytes; 0 leaves a bitmap out."""
    sizes = [(0, int64(size or 0, "a size")) for node in nodes for size in node.buffers]
    arguments = (*_listed(nodes, sizes), destination(device, stream, False), nanoseconds(timeout))
    made = create("array", c.array_allocate, layout(schema)._handle, *arguments)
    return Lease(DeviceArray(made), stream)


# Buffers by the start of a format string, where there are not two.
_BUFFER_COUNTS = {"n": 0, "+r": 0, "+s": 1, "+w": 1, "+us": 1, "+v": 3} | dict.fromkeys("uUzZ", 3)


def empty_array(schema: Layout) -> DeviceArray:
    """Gives an array of no rows, to carry the schema of a table with no chunks."""
    nodes = []
    for field in schema._root.walk():
        counts = (n for start, n in _BUFFER_COUNTS.items() if field.format.startswith(start))
        nodes.append(Node(0, [None] * next(counts, 2), 0))
    return wrap(schema, nodes)
