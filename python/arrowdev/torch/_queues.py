"""The training process's ends of the pipes and the channel, as the queues that PyTorch expects."""

import math
import pickle
import queue
import select
import socket
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any

from torch import Tensor

from .. import Cancelled, Channel, PeerDied, WriterError
from .._children import abandon, close_at_exit
from ._device import Target, Uploads
from ._pace import Pace
from ._pipe import Pipe, framed, pickled_if_small
from ._private import ErrorForTheLoop, Resume, in_pinning_thread

# One more lane is the training process's own.
MOST_WORKERS = 255
_NUMBER, _COST = "arrowdev.batch", "arrowdev.cost"
# The names of a short list's tensors.
_POSITIONS = [f"arrowdev.{position}" for position in range(8)]
_CHECK_SECONDS = 0.25
# A worker's answer to indices that it passes over, as it does after the end of its stream.
SKIPPED = None
# The last frame in a worker's pipe, when it goes over to the channel.
SWITCHED = b""


def numbered(number: object, batch: Any, cost: bytes | None) -> object:
    """Gives what a worker sends. A dict takes the other two in, and if flat needs no pickle."""
    if type(batch) is dict and batch.keys().isdisjoint((_NUMBER, _COST, _POSITIONS[0])):
        return {**batch, _NUMBER: number, _COST: cost}
    if type(batch) is list and len(batch) <= len(_POSITIONS) and set(map(type, batch)) == {Tensor}:
        return {**dict(zip(_POSITIONS, batch, strict=False)), _NUMBER: number, _COST: cost}
    return number, batch, cost


class Indices:
    """Tells one worker what to fetch."""

    def __init__(self, end: socket.socket, follow: Callable[[object], None]) -> None:
        self.pipe = Pipe(end)
        # Whether the iterator counts on this worker, so that its exit is an error.
        self.wanted = True
        self._follow = follow
        self._backlog: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._feeder: threading.Thread | None = None
        self._dismiss = close_at_exit(self, partial(_dismiss, self.pipe, self._backlog))

    def put(self, item: object) -> None:
        """Never waits: the worker may itself be waiting for its batches to be read."""
        self.wanted = item is not None
        self._follow(item)
        if item is None:
            self._dismiss()
        elif self._dismiss.still_active():
            self._write(framed(pickled_if_small(item, math.inf) or ForkingPickler.dumps(item)))

    def _write(self, data: bytes) -> None:
        if self._feeder is None:
            if not (data := self.pipe.write_some(data)):
                return
            arguments = self.pipe, self._backlog
            self._feeder = threading.Thread(target=_feed, args=arguments, daemon=True)
            self._feeder.start()
        self._backlog.put(data)

    def close(self) -> None:
        self._dismiss()
        # A feeder may be about to use the descriptor, which then closes when it is collected.
        if self._feeder is None:
            self.pipe.socket.close()


def _feed(pipe: Pipe, backlog: "queue.SimpleQueue[bytes | None]") -> None:
    with suppress(ConnectionError):
        for data in iter(backlog.get, None):
            pipe.write(data)


def _dismiss(pipe: Pipe, backlog: "queue.SimpleQueue[bytes | None]") -> None:
    backlog.put(None)
    pipe.shut_down()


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
    """Receives from all the workers, each of which has a pipe and a lane."""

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
        # The workers that have yet to switch to the channel, by descriptor, and their answers.
        self._on_pipes: dict[int, tuple[BaseProcess, Indices]] = {}
        self._ready: deque[Any] = deque()
        self._poll = select.poll()
        self._any_switched = False
        self._check_at = 0.0
        self._woken = threading.Event()
        self.close = close_at_exit(self, partial(abandon, self.channel))

    def add(self, worker: int, process: BaseProcess, indices: Indices) -> None:
        self.workers[worker] = process, indices
        if self._uploads is None:
            self._on_pipes[indices.pipe.socket.fileno()] = process, indices
            self._poll.register(indices.pipe.socket, select.POLLIN)

    def follower(self, worker: int) -> Callable[[object], None]:
        """Gives what is told of everything that a worker is. It makes no cycle with this."""
        epochs, uploads = self.epochs, self._uploads

        def follow(request: object) -> None:
            epochs.follow(request)
            if uploads is not None:
                uploads.follow(worker, request)

        return follow

    def get(self, timeout: float) -> Any:
        receive = self._receive if self._uploads is None else self._uploads.receive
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

    def _receive(self, timeout: float) -> Any:
        """Gives each worker's answers in the order that it sent them."""
        if not self._ready:
            if not self._on_pipes:
                return self.channel.recv(timeout)
            self._collect(timeout)
            if not self._ready:
                return SKIPPED
        item = self._ready.popleft()
        return pickle.loads(item) if type(item) is bytes else item

    def _collect(self, timeout: float) -> None:
        taken = []
        if self._any_switched:
            self._poll.register(self.channel, select.POLLIN)
            with suppress(TimeoutError):
                taken.append(self.channel.recv(0))
        # Whatever the item's worker sent before it is in that worker's pipe by now, and goes first.
        for descriptor, _ in self._poll.poll(0 if taken else max(timeout, 0) * 1000):
            if descriptor in self._on_pipes:
                self._read_pipe(descriptor)
        self._ready += taken

    def _read_pipe(self, descriptor: int) -> None:
        process, indices = self._on_pipes[descriptor]
        if is_open := indices.pipe.read(self._ready):
            if not self._ready or self._ready[-1] != SWITCHED:
                return
            self._ready.pop()
            self._any_switched = True
        self._poll.unregister(descriptor)
        del self._on_pipes[descriptor]
        if indices.wanted and not is_open:
            process.join(_CHECK_SECONDS)
            self._check_at = 0.0

    def _opened(self, item: Any, asked_at: float) -> tuple[object, object]:
        if type(item) is dict:
            number, cost = item.pop(_NUMBER), item.pop(_COST)
            batch = list(item.values()) if _POSITIONS[0] in item else item
        else:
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
        pipes = [indices.pipe for _, indices in list(self._on_pipes.values())]
        in_pipes = sum(frame != SWITCHED for pipe in pipes for frame in pipe.peek())
        in_lanes: int = sum(lane["unread_units"] for lane in self.channel.stats())
        return len(self._ready) + in_pipes + in_lanes

    def put(self, item: object) -> None:
        """PyTorch puts something here only to wake its pinning thread, as it shuts down."""
        self._woken.set()
        self.close()
        for _, indices in self.workers.values():
            indices.put(None)
