"""The training process's ends of the channels, in the form of the queues that PyTorch expects."""

import os
import queue
import threading
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

import torch

from .. import Cancelled, Channel, PeerDied, WriterError
from .._children import PEER_GONE, abandon, packed
from .._errors import Ended

_NUMBER = "arrowdev.batch"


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


def numbered(number: object, batch: Any) -> object:
    """Gives what a worker sends. A dict takes its number in, and if it is flat needs no pickle."""
    takes_it = type(batch) is dict and _NUMBER not in batch
    return {**batch, _NUMBER: number} if takes_it else (number, batch)


class Indices:
    """Tells one worker what to fetch."""

    def __init__(self) -> None:
        self.channel = Channel(keep_types=True)
        self._writer = self.channel.writer()
        self._backlog: queue.SimpleQueue[object] | None = None

    def put(self, item: object) -> None:
        """Never waits: the worker may itself be waiting for its batches to be read."""
        if item is None:
            self.close()
        elif self._backlog is not None:
            self._backlog.put(item)
        else:
            try:
                self._writer.send(packed(item), timeout=0)
            except TimeoutError:
                self._backlog = queue.SimpleQueue()
                self._backlog.put(item)
                threading.Thread(target=self._feed, args=(self._backlog,), daemon=True).start()
            except PEER_GONE:
                pass  # The wait for its batch reports the worker's death.

    def _feed(self, backlog: "queue.SimpleQueue[object]") -> None:
        with suppress(*PEER_GONE, ValueError):
            while (item := backlog.get()) is not None:
                self._writer.send(item)

    def close(self) -> None:
        """Tells the worker to exit."""
        if self._backlog is not None:
            self._backlog.put(None)
        self.channel.close()


class Batches:
    """Receives from all the workers, each of which has a lane."""

    def __init__(self, workers: int, device: object) -> None:
        self.channel = Channel(writers=workers, keep_types=True)
        self.workers: dict[int, BaseProcess] = {}
        self._device = device
        self._unwanted = threading.Event()
        self._open_in: int | None = os.getpid()

    def get(self, timeout: float) -> Any:
        """Raises Empty early if a worker has died, upon which PyTorch looks for it."""
        try:
            item = receive(self.channel, self._device, timeout)
            return (item.pop(_NUMBER), item) if type(item) is dict else item
        except TimeoutError:
            pass
        except (PeerDied, WriterError) as error:
            self.workers[error.lane or 0].join(1)
        except Ended:
            self._unwanted.wait(timeout)
        except (Cancelled, ValueError):
            if not self._unwanted.is_set():
                raise
        raise queue.Empty

    def put(self, item: object) -> None:
        """PyTorch puts something here only to wake its pinning thread, as it shuts down."""
        self._unwanted.set()
        self.close()

    def close(self) -> None:
        """Drops what is unread, and ends the sends that are waiting."""
        # A forked child that collects its copy of the iterator gets here too.
        if self._open_in == os.getpid():
            self._open_in = None
            abandon(self.channel)
