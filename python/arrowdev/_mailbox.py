"""Keeps shared data alive while a channel holds a reference to it, even if the sender is killed.

A channel's *mailbox* is a socket that is connected to itself, and that every process of the channel
has. A sender posts the data's descriptor there with a *receipt*, and the kernel keeps it open until
the receiver collects it. A sender that cannot post sends a copy instead.
"""

import _socket
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from typing import Any, NamedTuple

# A receipt is the sender's lane, and then random bytes.
_LANE_BYTES, _RECEIPT_BYTES, _DESCRIPTOR_BYTES = 2, 16, 4


class Posted(NamedTuple):
    """Stands in a message for the object that make(*arguments) gives."""

    receipt: bytes
    make: Callable[..., Any]
    arguments: tuple[Any, ...]
    # Whether it is an exposed leaf, which may change its type or go to a device.
    exposed: bool


class Mailbox:
    """One process's use of a mailbox. A closed one refuses every post."""

    def __init__(self, descriptor: int | None = None) -> None:
        self._socket = None if descriptor is None else _socket.socket(fileno=descriptor)
        # The descriptors that came out ahead of their messages, in the order of their posting.
        self._early: dict[bytes, FileIO] = {}
        self._turn = threading.RLock()
        if self._socket is not None:
            self._socket.setblocking(False)
            os.set_inheritable(self._socket.fileno(), False)

    @classmethod
    def create(cls) -> "Mailbox":
        mailbox = cls()
        with suppress(OSError):
            mailbox = cls(_socket.socket(_socket.AF_UNIX, _socket.SOCK_DGRAM).detach())
        if box := mailbox._socket:
            try:
                # The kernel picks an abstract address. A connected socket refuses other senders.
                box.bind("")
                box.connect(box.getsockname())
            except OSError:
                mailbox.close()
        return mailbox

    @property
    def is_open(self) -> bool:
        return self._socket is not None

    def forget_parent(self) -> None:
        self._turn = threading.RLock()
        self._drop(list(self._early))

    def post(self, lane: int, descriptor: int) -> bytes | None:
        receipt = lane.to_bytes(_LANE_BYTES, "little") + os.urandom(_RECEIPT_BYTES - _LANE_BYTES)
        return receipt if self._send(receipt, descriptor) else None

    def _send(self, receipt: bytes, descriptor: int) -> bool:
        number = descriptor.to_bytes(_DESCRIPTOR_BYTES, sys.byteorder)
        with self._turn, suppress(OSError):
            if self._socket is not None:
                rights = _socket.SOL_SOCKET, _socket.SCM_RIGHTS, number
                return bool(self._socket.sendmsg([receipt], [rights], _socket.MSG_NOSIGNAL))
        return False

    def _take_until(self, wanted: bytes | None) -> None:
        room = _socket.CMSG_LEN(_DESCRIPTOR_BYTES)
        with suppress(BlockingIOError):
            while self._socket is not None and wanted not in self._early:
                receipt, rights, *_ = self._socket.recvmsg(
                    _RECEIPT_BYTES, room, _socket.MSG_CMSG_CLOEXEC
                )
                for _, _, number in rights:
                    self._early[receipt] = FileIO(int.from_bytes(number, sys.byteorder))

    def _drop(self, receipts: list[bytes]) -> None:
        for receipt in receipts:
            self._early.pop(receipt).close()

    @contextmanager
    def collect(self, receipt: bytes) -> Iterator[None]:
        """Holds the data open. The lane's earlier posts were for messages that never arrived."""
        with self._turn:
            self._take_until(receipt)
            try:
                yield
            finally:
                lane = [each for each in self._early if each.startswith(receipt[:_LANE_BYTES])]
                self._drop(lane[: lane.index(receipt) + 1] if receipt in lane else [])

    def close(self) -> None:
        """Leaves what it took early for the next receiver."""
        with self._turn:
            for receipt, file in self._early.items():
                self._send(receipt, file.fileno())
            self._drop(list(self._early))
            self._close_socket()

    def _close_socket(self) -> None:
        box, self._socket = self._socket, None
        if box is not None:
            box.close()

    __del__ = close

    def __reduce__(self) -> tuple[Any, ...]:
        if self._socket is None:
            return Mailbox, ()
        context = sys.modules.get("multiprocessing.context")
        if context and context.get_spawning_popen():
            return _by_descriptor, (context.reduction.DupFd(self._socket.fileno()),)
        # A process that comes by a token has no mailbox, and may be the receiver. So nobody posts
        # from now on, and this process holds what has been posted, where that one can find it.
        with self._turn:
            self._socket.shutdown(_socket.SHUT_WR)
            self._take_until(None)
            self._close_socket()
        return Mailbox, ()


def _by_descriptor(passed: Any) -> Mailbox:
    return Mailbox(passed.detach())
