"""What the loader and the executor both need for the processes that they start."""

import multiprocessing
import os
import pickle
import threading
from contextlib import suppress
from functools import partial
from types import BuiltinFunctionType, FunctionType
from typing import Any

from . import Cancelled, Channel, PeerDied, WriterError
from ._errors import Ended

# What a send or a receive raises once the other end has left, well or badly.
PEER_GONE = (BrokenPipeError, Cancelled, Ended, PeerDied, WriterError)


class _NotSmall(Exception):
    pass


class _SmallFile:
    """Ends a pickle that outgrows one short write."""

    data = b""

    def write(self, data: bytes) -> None:
        if self.data or len(data) > 16 << 10:
            raise _NotSmall
        self.data = data


class _SmallPickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """Is not asked about scalars and built-in containers."""
        if type(obj) not in (FunctionType, BuiltinFunctionType, type, partial):
            raise _NotSmall
        return NotImplemented


def packed(item: object) -> object:
    """Pickles a small item of built-in types, since a channel is much quicker with bytes.

    Any other item is given back as it is, and so must not itself be bytes.
    """
    file = _SmallFile()
    try:
        _SmallPickler(file, 4).dump(item)
    except _NotSmall:
        return item
    return file.data


def unpacked(item: Any) -> Any:
    return pickle.loads(item) if type(item) is bytes else item


def abandon(channel: Channel) -> None:
    """Closes the receiving end with no warning about unread items, which nobody wants now."""
    with suppress(*PEER_GONE):
        channel.next_epoch()
    channel.close()


def exit_with_parent() -> None:
    """Ends this process soon after its parent, even in the middle of a task."""
    parent, started_by = multiprocessing.parent_process(), os.getppid()

    def watch() -> None:
        # Neither sign is enough: the parent's other children can hold its sentinel open, and a
        # fork server outlives it.
        while parent and parent.is_alive() and os.getppid() == started_by:
            parent.join(0.5)
        os._exit(1)

    threading.Thread(target=watch, name="arrowdev-parent", daemon=True).start()
