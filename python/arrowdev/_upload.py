"""Receives a channel's items onto a device."""

import ctypes
import dataclasses
from collections.abc import Sequence
from functools import partial
from typing import Any

from . import _abi, _native
from ._array import DeviceArray
from ._devices import CPU, Device, device, name_of, parse, transfer_options
from ._errors import DeviceError
from ._items import Assembler
from ._leftovers import may_have_leftovers, move_leftovers
from ._library import sized
from ._native import Handle
from ._torch_memory import TorchMemory, torch_device


class Uploader:
    """Holds the arguments of Channel.to."""

    # The lanes of the next items, if the receiver wants them in some order.
    order: Sequence[int] = ()
    # The lane of the item that the last receive took, even if it then failed to put that together.
    lane_taken: int | None = None

    def __init__(
        self, assembler: Assembler, where: object, prefetch: int, fallback: bool, stream: Any
    ) -> None:
        if prefetch < 0:
            raise ValueError(f"prefetch cannot be negative: {prefetch}")
        self._name, self._prefetch, self._fallback = name_of(where), prefetch, fallback
        self._target = transfer_options(where, stream, fallback)
        self._type, self._id = parse(where)
        if self._name == "best":
            best = device()
            self._type, self._id = best.type, best.id
        upload = partial(DeviceArray.to, device=where, fallback=fallback, stream=stream)
        self._assemble = dataclasses.replace(assembler, upload=upload).assemble

    def receive(self, reader: Handle, timeout: float | None, watcher: object = None) -> Any:
        how = sized(_abi.ReceiveOptions, prefetch=self._prefetch)
        self.lane_taken = None
        if self.order:
            order = (ctypes.c_int32 * len(self.order))(*self.order)
            how.lane_order, how.n_lane_order = ctypes.addressof(order), len(order)
        target = _abi.TransferOptions.from_buffer_copy(self._target)
        memory = None
        if (theirs := torch_device(self._type, self._id)) is not None:
            target.device_type = self._type
            memory = TorchMemory(theirs)
            memory.serve(how, target)
        assemble = partial(self._finish, memory)
        try:
            addresses = ctypes.addressof(how), ctypes.addressof(target)
            return _native.receive(reader, _abi.NO_WAIT, *addresses, assemble, timeout, watcher)
        except MemoryError:
            if memory is None or (failure := memory.take_failure()) is None:
                raise
            raise failure from None
        finally:
            if memory is not None:
                memory.take_failure()

    def _finish(self, memory: TorchMemory | None, reason: int, *message: Any) -> Any:
        self.lane_taken, *_, labels, values = message
        if memory is not None:
            memory.claim(values)
        leftovers = reason == _abi.REASON_NONE and may_have_leftovers(labels, values)
        item = self._assemble(*message)
        if not leftovers or not self._is_present():
            return item
        try:
            # Assembling may have imported PyTorch.
            return move_leftovers(item, self._name, torch_device(self._type, self._id))
        except Exception as error:
            # The item has left the channel, so the error hands it over.
            vars(error)["item"] = item
            raise

    def _is_present(self) -> bool:
        """A message with nothing for the library to upload gives no reason for a fallback."""
        if not self._fallback:
            return self._type != CPU
        try:
            return device(Device(self._type, -1 if self._id is None else self._id)).type != CPU
        except DeviceError:
            return False
