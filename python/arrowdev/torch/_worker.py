"""Runs PyTorch's worker loop over channels, and collates straight into shared memory."""

import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.utils.data import default_collate

from .. import Channel, Draft, Writer
from .._children import PEER_GONE, abandon, exit_with_parent, unpacked
from ._private import WorkerCall, failure_to_send, move_to_private_memory, provide_shared_storage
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
        # The open message, and its with block. Collation enters that, and put leaves it.
        self._draft: tuple[Draft, AbstractContextManager[Draft]] | None = None
        self.collate = _Collate(collate_fn, self._reserve)
        self.done = threading.Event()

    def get(self, timeout: float) -> Any:
        """Gives None when it is time to exit. The timeout is only for noticing a dead parent."""
        self.collate.settle()
        try:
            return None if self.done.is_set() else unpacked(self._indices.recv())
        except PEER_GONE:
            self.done.set()
            return None

    def _reserve(self, nbytes: int) -> memoryview:
        if self._draft is None:
            block = self._writer.in_place()
            self._draft = block.__enter__(), block
        return self._draft[0].reserve(nbytes)

    def _send(self, item: object) -> None:
        draft, self._draft = self._draft, None
        try:
            self._writer.send(item)
        finally:
            if draft is not None:
                draft[1].__exit__(None, None, None)

    def put(self, item: tuple[object, object]) -> None:
        try:
            try:
                self._send(numbered(*item))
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


class _Collate:
    """Calls a collate_fn, and lends it the next message's memory for the tensors that it stacks.

    That memory is used again once the receiver drops the batch, so a function that keeps tensors
    for later must not have it. A user's function therefore collates its first batch in private
    memory, and is lent the message's only for as long as it has never kept anything.
    """

    def __init__(self, function: Callable[[Any], Any], reserve: Callable[[int], memoryview]):
        self._function, self._reserve = function, reserve
        self._lending, self._keeps = function is default_collate, False
        self._collating_in: int | None = None
        self._given: list[weakref.ref[Any]] = []

    def __call__(self, samples: Any) -> Any:
        self._collating_in = threading.get_ident()
        try:
            return self._function(samples)
        finally:
            self._collating_in = None

    def allocate(self, nbytes: int, dtype: Any) -> Any:
        # A dataset may collate for itself, and then keep the result for as long as it likes.
        for_batch = nbytes and self._collating_in == threading.get_ident()
        if for_batch and self._lending:
            flat = torch.frombuffer(self._reserve(nbytes), dtype=dtype)
        else:
            flat = torch.empty(nbytes // dtype.itemsize, dtype=dtype, device="cpu")
        if for_batch:
            self._given.append(weakref.ref(flat.untyped_storage()))
        return flat

    def settle(self) -> None:
        """Runs between batches: the last is sent and dropped, and its memory not yet used again."""
        if not self._given:
            return
        for reference in self._given:
            if (storage := reference()) is not None:
                self._keeps = True
                if self._lending:
                    move_to_private_memory(storage)
        self._given.clear()
        self._lending = not self._keeps
