"""Moves Arrow batches and tensors between processes, runtimes and devices with few copies.

The package is a thin layer over libarrowdev's C API. A compiled module makes the calls that every
message needs, and ctypes the rest. Python decides only how objects become parts and back; each rule
about memory, waiting and endings is the library's, and so is the same in every language.
"""

from typing import TYPE_CHECKING

from ._abi import VERSION
from ._adopt import adopt, join
from ._array import Buffer, DeviceArray, Lease, Node, allocate, from_arrow, from_dlpack, wrap
from ._channel import Channel
from ._check import Finding, check
from ._devices import Device, DriverHandles, device, devices, drain, stats
from ._errors import (
    Cancelled,
    Deadlock,
    DeviceError,
    DeviceLost,
    Error,
    PeerDied,
    PickleRefused,
    WriterError,
    WriterMissing,
)
from ._ipc import read_ipc, write_ipc
from ._layout import Layout, layout
from ._spdl import ArenaReader, ArenaWriter, RingBuffer, SegmentPool
from ._streams import Stream, Table, stream
from ._tensor import Tensor
from ._trace import Notice, mark, notices, trace
from ._writer import Draft, Writer

if TYPE_CHECKING:
    from ._executor import ProcessPoolExecutor
    from ._share import share

__version__ = VERSION

__all__ = [
    "ArenaReader",
    "ArenaWriter",
    "Buffer",
    "Cancelled",
    "Channel",
    "Deadlock",
    "Device",
    "DeviceArray",
    "DeviceError",
    "DeviceLost",
    "Draft",
    "DriverHandles",
    "Error",
    "Finding",
    "Layout",
    "Lease",
    "Node",
    "Notice",
    "PeerDied",
    "PickleRefused",
    "ProcessPoolExecutor",
    "RingBuffer",
    "SegmentPool",
    "Stream",
    "Table",
    "Tensor",
    "Writer",
    "WriterError",
    "WriterMissing",
    "adopt",
    "allocate",
    "check",
    "device",
    "devices",
    "drain",
    "from_arrow",
    "from_dlpack",
    "join",
    "layout",
    "mark",
    "notices",
    "read_ipc",
    "share",
    "stats",
    "stream",
    "trace",
    "wrap",
    "write_ipc",
]

# Tracebacks and pickles then show the public names.
for _name in globals().keys() & __all__:
    globals()[_name].__module__ = __name__

if not TYPE_CHECKING:

    def __getattr__(name):
        """Imports these on first use, since they bring in multiprocessing."""
        if name == "share":
            from ._share import share

            return share
        if name != "ProcessPoolExecutor":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._executor import ProcessPoolExecutor

        return ProcessPoolExecutor
