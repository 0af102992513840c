"""The loader's `device` argument: batches that are uploaded straight from their channel."""

import ctypes
import itertools
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

import torch

from .. import Channel, _abi
from .._children import close_at_exit
from .._devices import CPU, name_of, parse
from .._errors import WrongState
from .._items import Unsent
from .._library import c, call
from .._objects import Message, Rules, _Leaves
from .._torch_memory import torch_device
from .._upload import Uploader
from ._private import SingleProcessIterator, failure_to_upload

# The batches that go up ahead of the one that the loop is given.
_AHEAD = 2


class Target(NamedTuple):
    device: str
    in_order: bool


def upload_target(device: object, in_order: bool) -> Target | None:
    """Gives None if batches for this device stay on the host."""
    if device is None or parse(device)[0] == CPU:
        return None
    # To PyTorch, AMD's GPUs are "cuda" too.
    name = name_of(device).replace("cuda", "rocm") if torch.version.hip else name_of(device)
    return Target(name, in_order)


def _refusals_to_pin() -> int:
    count = ctypes.c_int64()
    call(c.counter_read, _abi.COUNTER_FALLBACKS_PINNING_REFUSED, 0, 0, ctypes.byref(count))
    return count.value


class Uploads:
    """Uploads the workers' answers in the order that the loop will get them.

    A batch that is early then waits on the host, and not on the device.
    """

    def __init__(self, channel: Channel, target: Target) -> None:
        self._channel, self._in_order = channel, target.in_order
        self._uploader = Uploader(channel._assembler, target.device, _AHEAD, False, None)
        # The lane and the number of each request that is yet to be answered, oldest first.
        self._owed: deque[tuple[int, object]] = deque()
        # Whether the last receive had to copy through staging memory.
        self.staged = False

    def follow(self, lane: int, request: object) -> None:
        """Notes what a worker is told. It answers each request once, until None dismisses it."""
        if request is None:
            self._owed = deque(owed for owed in self._owed if owed[0] != lane)
        else:
            self._owed.append((lane, request[0] if type(request) is tuple else None))

    def receive(self, timeout: float | None) -> Any:
        uploader, refusals = self._uploader, _refusals_to_pin()
        if self._in_order:
            uploader.order = [lane for lane, _ in itertools.islice(self._owed, 1 + _AHEAD)]
        try:
            item = self._channel._upload(uploader, timeout)
        except Exception:
            # A batch that was taken is lost, and the iterator would wait for it for ever.
            if (number := self._answered()) is None:
                raise
            return number, failure_to_upload(), None
        self._answered()
        self.staged = _refusals_to_pin() > refusals
        return item

    def _answered(self) -> object:
        """Gives the number of the request whose answer has just been taken, if one was."""
        for owed in self._owed:
            if owed[0] == self._uploader.lane_taken:
                self._owed.remove(owed)
                return owed[1]
        return None


class _HostLeaves(_Leaves):
    """Leaves the tensors that are on a GPU out of a message that stays in this process."""

    def __init__(self, batch: Any, device: Any) -> None:
        super().__init__(batch, Rules(allow_pickle=True, keep_types=True))
        self._device = device
        self._unsent: dict[int, tuple[Any, Unsent]] = {}

    def _reference(self, obj: Any) -> Any:
        if not (isinstance(obj, torch.Tensor) and obj.is_cuda):
            return super()._reference(obj)
        if id(obj) not in self._unsent:
            self._unsent[id(obj)] = obj, Unsent(obj.to(self._device))
        return self._unsent[id(obj)][1]


class UploadingIterator(SingleProcessIterator):
    """With no workers a batch still goes up through a channel, and so arrives in the same form."""

    def __init__(self, loader: Any, target: Target) -> None:
        super().__init__(loader)
        self._channel, self._device = Channel(keep_types=True), parse(target.device)
        self._uploader = Uploader(self._channel._assembler, target.device, 0, False, None)
        self._writer = self._channel.writer(0)
        close_at_exit(self, self._channel.close)

    def _next_data(self) -> Any:
        batch = super()._next_data()
        if (device := torch_device(*self._device)) is not None:
            # This holds what it leaves out, until the receive has put that back.
            leaves = _HostLeaves(batch, device)
            batch = Message(_abi.MARK_NONE, leaves.pickled())
        self._writer.send(batch)
        try:
            return self._channel._upload(self._uploader, None)
        except BaseException:
            # As when a dataset fails, the next call gives the next batch and not this one.
            if self._uploader.lane_taken is None:
                with suppress(WrongState):
                    call(c.reader_end_unit, self._channel._read())
            raise
