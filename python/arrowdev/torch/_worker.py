"""Runs PyTorch's worker loop over channels, and collates straight into shared memory."""

import threading
from contextlib import suppress
from typing import Any

import torch

from .. import Channel, Writer
from .._children import PEER_GONE, abandon, unpacked
from .._parcels import AsInMultiprocessing
from .._references import holds_shared_arrays
from ._lending import Lender
from ._pace import Stopwatch
from ._private import EndOfStream, WorkerCall, failure_to_send, provide_shared_storage
from ._queues import SKIPPED, numbered


def work(call: WorkerCall, indices: Channel, batches: Channel) -> None:
    try:
        writer = batches.writer(call.worker)
    except PEER_GONE:
        return
    link = _Link(indices, writer, call)
    provide_shared_storage(link.collate.allocate)
    call.run(link, link, link.done, link.collate)
    with suppress(*PEER_GONE):
        link.collate.settle()
    abandon(indices)


class _Link:
    """Both of a worker's queues: `get` gives indices, and `put` sends a batch."""

    def __init__(self, indices: Channel, writer: Writer, call: WorkerCall) -> None:
        self._indices, self._writer, self._with_state = indices, writer, call.sends_state
        self._shares_gpu_tensors = not call.uploads
        self._stopwatch = Stopwatch()
        self.collate = Lender(call.collate_fn, writer)
        self.done = threading.Event()
        self._owes_answer = False

    def get(self, timeout: float | None = None) -> Any:
        """Gives None when it is time to exit. The timeout is only for noticing a dead parent."""
        try:
            self.collate.settle()
            if self._owes_answer and not self.done.is_set():
                self._writer.send(SKIPPED)
            item = None if self.done.is_set() else unpacked(self._indices.recv())
        except PEER_GONE:
            self.done.set()
            return None
        self._stopwatch, self._owes_answer = Stopwatch(), True
        return item

    def put(self, item: tuple[object, Any]) -> None:
        number, content = item
        self._owes_answer = False
        with_state = self._with_state and type(number) is int
        batch, *state = content if with_state else (content,)
        is_batch = type(number) is int and type(batch) is not EndOfStream
        cost = self._stopwatch.cost() if is_batch else None
        try:
            try:
                self.collate.send(numbered(number, self._carried(content), cost))
            except PEER_GONE:
                raise
            except Exception:
                failure = failure_to_send(batch, self._writer.lane)
                content = (failure, state[0], None) if with_state else failure
                self._writer.send(numbered(number, content, cost))
        except PEER_GONE:
            self.done.set()

    def _carried(self, content: object) -> object:
        """A channel would bring a GPU's tensors to the host, and copy arrays out of shared data."""
        shares = self._shares_gpu_tensors and (
            torch.cuda.is_initialized() or holds_shared_arrays(content)
        )
        return AsInMultiprocessing(content) if shares else content

    def cancel_join_thread(self) -> None:
        """There is no thread that exit would wait for."""

    def close(self) -> None:
        """The lane ends with the process."""
