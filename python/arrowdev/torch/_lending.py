"""Lends a batch's shared memory to collation, so that samples are stacked where they are read.

A collate_fn may keep some of that memory. So a batch is written to its unit, and the unit is
committed only once the batch has been dropped. The library then gives whatever still refers to the
memory a copy of its own, before the receiver or a later batch can change it.
"""

import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from .. import Draft, Writer, _native
from ._pipe import LARGE_BYTES


class Lender:
    """Calls a collate_fn, and sends its batches. Call settle before each wait for more work."""

    def __init__(self, function: Callable[[Any], Any], open_writer: Callable[[], Writer]) -> None:
        self.function, self._open_writer = function, open_writer
        # Opening it starts the library, so that waits for the first batch that needs it.
        self.writer: Writer | None = None
        self._collating_in: int | None = None
        self._lending = True
        # The open unit, its with block, what was lent of it, and whether it holds a batch.
        self._draft: Draft | None = None
        self._block = ExitStack()
        self._lent: list[weakref.ref[memoryview]] = []
        self._written, self.lent_bytes = False, 0

    def __call__(self, samples: Any) -> Any:
        self._collating_in = threading.get_ident()
        try:
            return self.function(samples)
        finally:
            self._collating_in = None

    def opened(self) -> Writer:
        if self.writer is None:
            self.writer = self._open_writer()
        return self.writer

    def allocate(self, nbytes: int, dtype: Any) -> Any:
        """Gives collation a flat tensor."""
        # A dataset may collate for itself, which has nothing to do with the batch.
        return self.lend(nbytes, dtype, self._collating_in == threading.get_ident())

    def lend(self, nbytes: int, dtype: Any, for_batch: bool = True) -> Any:
        worthwhile = nbytes >= (LARGE_BYTES if self.writer is None else 1)
        if not (worthwhile and for_batch and self._lending):
            return torch.empty(nbytes // dtype.itemsize, dtype=dtype, device="cpu")
        if self._draft is None:
            self._draft = self._block.enter_context(self.opened().in_place())
        memory = self._draft.reserve(nbytes)
        self._lent.append(weakref.ref(memory))
        self.lent_bytes += nbytes
        return torch.frombuffer(memory, dtype=dtype)

    def send(self, item: object) -> None:
        """After a failure, another item can be sent in its place."""
        if self._draft is None:
            self.opened().send(item)
            return
        try:
            _native.send_uncommitted(self.opened(), item)
            self._written = True
        except BaseException:
            self.settle()
            raise

    def settle(self) -> None:
        """Commits the batch that was sent, which the caller has dropped."""
        if self._draft is None:
            return
        # Lending to a function that keeps its memory costs more than it saves.
        self._lending = not self._written or all(memory() is None for memory in self._lent)
        written, self._draft, self._lent, self._written = self._written, None, [], False
        self.lent_bytes = 0
        with self._block:
            if written:
                _native.commit_unit(self.opened()._handle)
