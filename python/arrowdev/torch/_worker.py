"""Runs PyTorch's worker loop over channels, and collates straight into shared memory."""

import threading
from collections.abc import Callable
from typing import Any

from .. import Channel, Writer
from .._children import PEER_GONE, abandon, exit_with_parent, unpacked
from ._lending import Lender
from ._private import WorkerCall, failure_to_send, provide_shared_storage
from ._queues import numbered


def work(call: WorkerCall, indices: Channel, batches: Channel) -> None:
    exit_with_parent()
    try:
        writer = batches.writer(call.worker)
    except PEER_GONE:
        return
    link = _Link(indices, writer, call.collate_fn)
    provide_shared_storage(link.collate.allocate)
    call.run(link, link, link.done, link.collate)
    abandon(indices)
    if not link.done.is_set():
        writer.fail("the worker was interrupted")


class _Link:
    """Both of a worker's queues: `get` gives indices, and `put` sends a batch."""

    def __init__(self, indices: Channel, writer: Writer, collate_fn: Callable[[Any], Any]) -> None:
        self._indices, self._writer = indices, writer
        self.collate = Lender(collate_fn, writer)
        self.done = threading.Event()

    def get(self, timeout: float) -> Any:
        """Gives None when it is time to exit. The timeout is only for noticing a dead parent."""
        self.collate.settle()
        try:
            return None if self.done.is_set() else unpacked(self._indices.recv())
        except PEER_GONE:
            self.done.set()
            return None

    def put(self, item: tuple[object, object]) -> None:
        try:
            try:
                self.collate.send(numbered(*item))
            except PEER_GONE:
                raise
            except Exception:
                self._writer.send((item[0], failure_to_send(item[1], self._writer.lane)))
        except PEER_GONE:
            self.done.set()

    def cancel_join_thread(self) -> None:
        """There is no thread that exit would wait for."""

    def close(self) -> None:
        """The lane ends with the process."""
