"""Keeps others from waiting for a worker that fails before it has used its channels."""

import gc
import sys
import types
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import Error

if TYPE_CHECKING:
    from ._channel import Channel

_NOT_ARGUMENTS = type, types.ModuleType, types.FunctionType, types.FrameType, _native.Channel


def stand_in(channels: Iterable["Channel"], failure: str) -> None:
    """Takes and gives up whatever may have been meant for this worker in each channel."""
    unused = [channel for channel in channels if channel._may_send or channel._may_receive]
    unused = [channel for channel in unused if not channel._arena.created_here]
    # A forked worker inherits every channel, but was handed only those that it refers to.
    held = _held_by_this_worker() if unused else set()
    for channel in unused:
        if channel._unpickled or id(channel) in held:
            with suppress(Error, OSError, ValueError):
                _give_up(channel, failure)


def _give_up(channel: "Channel", failure: str) -> None:
    states = [lane["state"] for lane in channel.stats()]
    sends = channel._may_send and "unclaimed" in states
    # If it may have been either, it leaves a reader's place only where that can lose no item
    # and cannot get in the way of the channel's only reader.
    harmless = channel.writers == 1 and channel.readers > 1
    receives = channel._may_receive and (harmless or not sends)
    if receives and any(reader["state"] == "unclaimed" for reader in channel.reader_stats()):
        channel._read().close()
    if sends:
        channel.writer(states.index("unclaimed")).fail(failure)


def _held_by_this_worker() -> set[int]:
    """Gives the ids of the worker's arguments, and of what they hold near the top."""
    module = sys.modules.get("multiprocessing.process")
    level: list[Any] = [vars(module.current_process())] if module else []
    found: set[int] = set()
    for _ in range(5):
        held = gc.get_referents(*(obj for obj in level if not isinstance(obj, _NOT_ARGUMENTS)))
        for function in (obj for obj in level if isinstance(obj, types.FunctionType)):
            held += function.__closure__ or ()
            held += [function.__globals__.get(name) for name in function.__code__.co_names]
        level = [obj for obj in held if id(obj) not in found and gc.is_tracked(obj)]
        found.update(map(id, level))
    return found
