"""The loader's `device` argument: batches that are uploaded straight from their channel."""

from typing import Any

import torch

from .. import Channel
from .._children import close_at_exit
from .._errors import Ended
from ._private import SingleProcessIterator


def upload_target(device: object) -> object:
    """Gives None if batches for this device stay on the host."""
    return None if device is None or str(device).partition(":")[0] == "cpu" else device


def _as_pytorch_means(device: str) -> str:
    """To PyTorch, "cuda" is the device that this rank has chosen, and may be one of AMD's."""
    if device == "cuda" and torch.cuda.is_initialized():
        device = f"cuda:{torch.cuda.current_device()}"
    return device.replace("cuda", "rocm") if torch.version.hip else device


def receive(channel: Channel, device: object, timeout: float | None) -> Any:
    """Gives the next item, on the device if there is one."""
    if device is None:
        return channel.recv(timeout)
    for item in channel.to(_as_pytorch_means(str(device)), timeout=timeout):
        return item
    raise Ended


class UploadingIterator(SingleProcessIterator):  # type: ignore[misc]
    """With no workers a batch still goes up through a channel, and so arrives in the same form."""

    def __init__(self, loader: Any, device: object) -> None:
        super().__init__(loader)
        self._channel, self._device = Channel(keep_types=True), device
        self._writer = self._channel.writer(0)
        close_at_exit(self, self._channel.close)

    def _next_data(self) -> Any:
        self._writer.send(super()._next_data())
        return receive(self._channel, self._device, None)
