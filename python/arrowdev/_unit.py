"""A received unit, before it is turned into the object that was sent."""

import ctypes
from typing import Any

from . import _abi
from ._array import DeviceArray
from ._calls import FOREVER, call, sized
from ._handles import Handle, create, own
from ._library import c
from ._memory import Window, copy_of, view_of


class Unit(Window):
    """Owns a view. The arrays made from its parts have it as their base."""

    __slots__ = ("lane", "parts", "tag", "uploaded", "view")
    lane: int
    tag: int
    view: int
    # The address and the size of each part in turn. An Arrow array's size is -1.
    parts: tuple[int, ...]
    # The same unit on a device, from the start of its upload until it is decoded.
    uploaded: Handle | None

    def extent(self, part: int) -> tuple[int, int]:
        if not 0 <= 2 * part < len(self.parts) or self.parts[2 * part + 1] < 0:
            raise ValueError(f"the message is malformed: its part {part} should hold bytes")
        return self.parts[2 * part], self.parts[2 * part + 1]

    def memory(self, part: int) -> memoryview:
        return view_of(self, *self.extent(part))

    def copy(self, part: int) -> bytes:
        return copy_of(*self.extent(part))

    def array(self, part: int) -> DeviceArray:
        return DeviceArray(create("array", c.view_array, self.uploaded or self.view, part))

    def upload(self, target: Any) -> None:
        info = sized(_abi.UnitInfo)
        moved = own("view", ctypes.c_uint64.from_buffer(info, _abi.UnitInfo.view.offset))
        call(c.view_transfer, self.view, target, FOREVER, ctypes.byref(info))
        self.uploaded = moved

    def __repr__(self) -> str:
        return f"<arrowdev unit of {len(self.parts) // 2} parts from writer {self.lane}>"
