"""Runs PyTorch's worker loop over a pipe and a channel, and collates into shared memory."""

import gc
import pickle
import sys
import threading
from collections import deque
from contextlib import suppress
from multiprocessing.reduction import ForkingPickler
from typing import Any

import torch

from .. import Channel, Writer
from .._children import PEER_GONE
from .._parcels import AsInMultiprocessing
from ._lending import Lender
from ._pace import Stopwatch
from ._pipe import Pipe, framed, pickled_if_small
from ._private import EndOfStream, WorkerCall, collate_with, failure_to_send
from ._queues import SKIPPED, SWITCHED, numbered

_GONE = (*PEER_GONE, ConnectionResetError)


class Unattached:
    """Takes a channel to a new process, where unpickling it would start the library."""

    def __init__(self, channel: Channel | bytes) -> None:
        self._channel = channel

    def __reduce__(self) -> tuple[Any, ...]:
        return Unattached, (bytes(ForkingPickler.dumps(self._channel)),)

    def attach(self) -> Channel:
        if isinstance(self._channel, bytes):
            self._channel = pickle.loads(self._channel)
        assert isinstance(self._channel, Channel)
        return self._channel


def work(call: WorkerCall, pipe: Pipe, batches: Unattached) -> None:
    # A full collection would copy the page of every inherited object. A free-threaded Python
    # would write to them all to freeze them.
    if "t" not in sys.abiflags:
        gc.freeze()
    link = _Link(pipe, batches, call)
    collate_with(link.collate)
    call.run(link, link, link.done, link.collate)
    with suppress(*_GONE):
        link.collate.settle()


class _Link:
    """Both of a worker's queues: `get` gives indices, and `put` sends a batch.

    Answers go through the pipe until one needs the channel, and from then on through the channel.
    """

    def __init__(self, pipe: Pipe, batches: Unattached, call: WorkerCall) -> None:
        self._pipe, self._batches, self._call = pipe, batches, call
        self._requests: deque[bytes] = deque()
        self._stopwatch = Stopwatch(call.pickled_bytes)
        self.collate = Lender(call.collate_fn, self._switch_to_channel)
        self.done = threading.Event()
        self._owes_answer = False

    def _switch_to_channel(self) -> Writer:
        writer = self._batches.attach().writer(self._call.worker)
        self._pipe.write(framed(SWITCHED))
        return writer

    def get(self, timeout: float | None = None) -> Any:
        """Gives None when it is time to exit. The timeout is only for noticing a dead parent."""
        try:
            self.collate.settle()
            if self._owes_answer and not self.done.is_set():
                self.collate.send(SKIPPED)
        except _GONE:
            self.done.set()
        while not (self._requests or self.done.is_set()):
            if not self._pipe.read(self._requests):
                self.done.set()
        if self.done.is_set():
            return None
        item = pickle.loads(self._requests.popleft())
        self._owes_answer = self._call.uploads
        self._stopwatch.start()
        return item

    def put(self, item: tuple[object, Any]) -> None:
        number, content = item
        self._owes_answer = False
        with_state = self._call.sends_state and type(number) is int
        batch, *state = content if with_state else (content,)
        is_batch = type(number) is int and type(batch) is not EndOfStream
        cost = self._stopwatch.cost(self.collate.lent_bytes) if is_batch else None
        try:
            try:
                self._send(number, content, cost)
            except _GONE:
                raise
            except Exception:
                failure = failure_to_send(batch, self._call.worker)
                self._send(number, (failure, state[0], None) if with_state else failure, cost)
        except _GONE:
            self.done.set()

    def _send(self, number: object, content: object, cost: bytes | None) -> None:
        if not self._call.uploads:
            # A channel would bring a GPU's tensors to the host.
            if torch.cuda.is_initialized():
                content = AsInMultiprocessing(content)
            elif self.collate.writer is None and (
                small := pickled_if_small((number, content, cost))
            ):
                self._pipe.write(framed(small))
                return
        self.collate.send(numbered(number, content, cost))

    def cancel_join_thread(self) -> None:
        """There is no thread that exit would wait for."""

    def close(self) -> None:
        """The lane ends with the process."""
