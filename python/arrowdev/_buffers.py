"""Arrays made of the caller's buffers, or of new ones."""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _abi, _capsules
from ._array import DeviceArray, Lease
from ._calls import int64, nanoseconds
from ._devices import destination, placed
from ._handles import create
from ._layout import Layout, layout
from ._library import c
from ._memory import locate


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
            address, size, hold = locate(buffer)
            buffers.append((address, size))
            held.append(hold)
    chosen = placed(_abi.WrapOptions, device, stream, exclusive * _abi.EXCLUSIVE)
    chosen.release, chosen.release_context = _capsules.RELEASE_OBJECT, id(held)
    arguments = (layout(schema)._handle, *_listed(nodes, buffers), ctypes.byref(chosen))
    _capsules.retain(held)
    try:
        return DeviceArray(create("array", c.array_wrap, *arguments))
    except Exception:
        _capsules.release(held)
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
