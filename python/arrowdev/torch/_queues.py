"""The training process's ends of the channels, in the form of the queues that PyTorch expects."""

import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.process import BaseProcess
from typing import Any

from .. import Cancelled, Channel, PeerDied, WriterError
from .._children import PEER_GONE, abandon, close_at_exit, packed
from ._device import Target, Uploads
from ._pace import Pace
from ._private import ErrorForTheLoop, Resume, in_pinning_thread

# One more lane is the training process's own.
MOST_WORKERS = 255
_NUMBER, _COST = "arrowdev.batch", "arrowdev.cost"
_CHECK_SECONDS = 0.25
# A worker's answer to indices that it passes over, as it does after the end of its stream.
SKIPPED = None


def numbered(number: object, batch: Any, cost: bytes | None) -> object:
    """Gives what a worker sends. A dict takes the other two in, and if flat needs no pickle."""
    if type(batch) is dict and _NUMBER not in batch and _COST not in batch:
        return {**batch, _NUMBER: number, _COST: cost}
    return number, batch, cost


class Indices:
    """Tells one worker what to fetch."""

    def __init__(self, follow: Callable[[object], None]) -> None:
        self.channel = Channel(keep_types=True)
        # Whether the iterator counts on this worker, so that its exit is an error.
        self.wanted = True
        self._follow = follow
        self._writer = self.channel.writer(0)
        self._backlog: queue.SimpleQueue[object] | None = None
        self._close = close_at_exit(self, self.channel.close)

    def put(self, item: object) -> None:
        """Never waits: the worker may itself be waiting for its batches to be read."""
        self.wanted = item is not None
        self._follow(item)
        if item is None:
            self.close()
        elif self._backlog is not None:
            self._backlog.put(item)
        elif self._close.still_active():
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
                # One long wait for a worker that is slow to start would cause a warning.
                while not self._sent(item):
                    time.sleep(0.005)

    def _sent(self, item: object) -> bool:
        try:
            self._writer.send(item, timeout=0)
        except TimeoutError:
            return False
        return True

    def close(self) -> None:
        """Tells the worker to exit."""
        if self._backlog is not None:
            self._backlog.put(None)
        self._close()


class Epochs:
    """Starts a Pace for each epoch, which it recognizes by what the workers are told."""

    def __init__(self, workers: int, publish: Callable[[Pace], None]) -> None:
        self.pace = self._next = Pace(workers)
        self._publish = publish

    def follow(self, item: object) -> None:
        if type(item) is Resume:
            # Until its first indices go out, the last epoch's batches may still arrive.
            self._next = Pace(self.pace.workers, started_workers=False)
        elif type(item) is tuple and item[0] == 0:
            self.pace = self._next
            self._publish(self.pace)


class Batches:
    """Receives from all the workers, each of which has a lane."""

    def __init__(
        self, workers: int, device: Target | None, publish: Callable[[Pace], None]
    ) -> None:
        self.epochs = Epochs(workers, publish)
        self.channel = Channel(writers=workers + 1, keep_types=True)
        self.workers: dict[int, tuple[BaseProcess, Indices]] = {}
        # The processes tell how the workers are, so the channel must neither end nor warn of a
        # lane whose worker is slow to start. One lane stays open, and the others count as used.
        self._open_lane = self.channel.writer(workers)
        for lane in range(workers):
            self.channel.writer(lane).close()
        self._uploads = None if device is None else Uploads(self.channel, device)
        self._check_at = 0.0
        self._woken = threading.Event()
        self.close = close_at_exit(self, partial(abandon, self.channel))

    def follow(self, worker: int, request: object) -> None:
        """Is told of everything that a worker is."""
        self.epochs.follow(request)
        if self._uploads is not None:
            self._uploads.follow(worker, request)

    def get(self, timeout: float) -> Any:
        receive = self.channel.recv if self._uploads is None else self._uploads.receive
        asked_at = now = time.monotonic()
        end = asked_at + timeout
        while self.close.still_active():
            if now >= self._check_at:
                self._check_at = now + _CHECK_SECONDS
                if error := self._lost_worker():
                    if in_pinning_thread():
                        return ErrorForTheLoop(error)
                    raise error
            try:
                item = receive(min(end, self._check_at) - now)
            except TimeoutError:
                pass
            except (PeerDied, WriterError) as ending:
                if ending.lane in self.workers:
                    self.workers[ending.lane][0].join(_CHECK_SECONDS)
                self._check_at = 0.0
            except (Cancelled, ValueError):
                if self.close.still_active():
                    raise
            else:
                if item is not SKIPPED:
                    return self._opened(item, asked_at)
            if (now := time.monotonic()) >= end and self._check_at:
                raise queue.Empty
        # The program is exiting under a thread that still loads, or the iterator is shutting down.
        self._woken.wait(timeout)
        raise queue.Empty

    def _opened(self, item: Any, asked_at: float) -> tuple[object, object]:
        if type(item) is dict:
            item = item.pop(_NUMBER), item, item.pop(_COST)
        number, batch, cost = item
        if cost is not None:
            self.epochs.pace.received(cost, None if in_pinning_thread() else asked_at)
        if self._uploads is not None and self._uploads.staged:
            self.epochs.pace.staged = True
        return number, batch

    def _lost_worker(self) -> RuntimeError | None:
        for process, indices in self.workers.values():
            if indices.wanted and (status := process.exitcode) is not None:
                indices.wanted = False
                return RuntimeError(
                    f"DataLoader worker (pid(s) {process.pid}) exited unexpectedly, "
                    f"with exit status {status}"
                )
        return None

    def qsize(self) -> int:
        """Programs ask an iterator's `_data_queue` this, to see whether the workers keep up."""
        return sum(lane["unread_units"] for lane in self.channel.stats())

    def put(self, item: object) -> None:
        """PyTorch puts something here only to wake its pinning thread, as it shuts down."""
        self._woken.set()
        self.close()
