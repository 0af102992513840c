"""For an engine that works on a device's arrays: its own context, and its results in a batch."""

import ctypes
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from . import _abi
from ._array import DeviceArray
from ._devices import Device, parse, stream_handle
from ._library import c, call, sized, wait, wait_for


@contextmanager
def adopt(kind: str, context: int, *, queue: Any = None) -> Iterator[Device]:
    """Gives a device whose memory and events are in a "cuda" or "opencl" context of yours.

    `queue` is your cl_command_queue. The device's arrays must be gone by the end of the block.
    """
    wanted = sized(_abi.AdoptOptions, device_type=parse(kind)[0], context=context)
    if queue is not None:
        wanted.stream = stream_handle(queue)
    info = sized(_abi.DeviceInfo)
    call(c.device_adopt, ctypes.byref(wanted), ctypes.byref(info))
    try:
        yield Device(info.device_type, info.device_id)
    finally:
        wait(c.device_disown, info.device_type, info.device_id, timeout=None)


def join(columns: Mapping[str, DeviceArray], batch: DeviceArray | None = None) -> DeviceArray:
    """Gives a batch of columns that have one length and one device, with no copy.

    The columns of `batch` come first, and a new one replaces the one of its name.
    """
    for name, column in columns.items():
        if not isinstance(column, DeviceArray):
            raise TypeError(f"column {name!r} is no DeviceArray; use from_dlpack or from_arrow")
        if "\0" in name:
            raise ValueError(f"a column's name cannot hold NUL: {name!r}")
    named = [_abi.Column(name.encode(), column._handle.value) for name, column in columns.items()]
    listed, base = (_abi.Column * len(named))(*named), 0 if batch is None else batch._handle
    return DeviceArray(wait_for("array", c.array_join, base, listed, len(named), timeout=None))
