"""Lends a batch's shared memory to collation, so that samples are stacked where they are read."""

import threading
import weakref
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch.utils.data import default_collate

from .. import Draft, Writer
from ._private import move_to_private_memory


class Lender:
    """Calls a collate_fn, and sends its batches. Call settle before each wait for more work."""

    def __init__(self, function: Callable[[Any], Any], writer: Writer) -> None:
        self._function, self._writer = function, writer
        self._lending, self._keeps = function is default_collate, False
        self._collating_in: int | None = None
        self._given: list[weakref.ref[Any]] = []
        # The open message, and its with block. Collation enters that, and send leaves it.
        self._draft: tuple[Draft, AbstractContextManager[Draft]] | None = None

    def _reserve(self, nbytes: int) -> memoryview:
        if self._draft is None:
            block = self._writer.in_place()
            self._draft = block.__enter__(), block
        return self._draft[0].reserve(nbytes)

    def send(self, item: object) -> None:
        draft, self._draft = self._draft, None
        try:
            self._writer.send(item)
        finally:
            if draft is not None:
                draft[1].__exit__(None, None, None)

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
