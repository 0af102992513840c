"""Keeps shared data alive while its token is on the way to another process.

A new process's arguments are kept for as long as its Process object. Any other token goes with a
*receipt*, which the receiver sends back over a datagram socket once it has opened the data.
"""

import os
import socket
import threading
from contextlib import suppress
from multiprocessing.context import get_spawning_popen
from multiprocessing.util import Finalize
from typing import Any

from ._store import Store

_RECEIPT_BYTES = 16
# How long an exiting process waits for others to open what only it may have.
_EXIT_SECONDS = 3.0


class _Receipts:
    """The stores that await a receipt. A thread listens for as long as there are any."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._stores: dict[bytes, Store] = {}
        self._socket: socket.socket | None = None
        self._at_exit: Any = None

    def expect(self, store: Store) -> tuple[bytes, bytes]:
        """Gives an address, and the receipt to send there."""
        with self._changed:
            if self._socket is None:
                listener = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
                listener.settimeout(None)
                # The kernel picks an abstract address.
                listener.bind("")
                threading.Thread(target=self._listen, args=(listener,), daemon=True).start()
                self._socket = listener
            receipt = os.urandom(_RECEIPT_BYTES)
            self._stores[receipt] = store
            return self._socket.getsockname(), receipt

    def _listen(self, listener: socket.socket) -> None:
        with listener:
            while True:
                receipt = listener.recv(_RECEIPT_BYTES)
                with self._changed:
                    self._stores.pop(receipt, None)
                    self._changed.notify_all()
                    if not self._stores:
                        self._socket = None
                        return

    def watch_exit(self) -> None:
        if self._at_exit is None or not self._at_exit.still_active():
            # This comes after a multiprocessing queue has pickled its last items.
            self._at_exit = Finalize(None, self._wait_at_exit, exitpriority=-10)

    def _wait_at_exit(self) -> None:
        def all_delivered() -> bool:
            return all(store.builder != os.getpid() for store in self._stores.values())

        with self._changed:
            self._changed.wait_for(all_delivered, _EXIT_SECONDS)

    def forget_parent(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self.__init__()  # type: ignore[misc]


_receipts = _Receipts()
after_fork_in_child = _receipts.forget_parent
watch_exit = _receipts.watch_exit


class InTransit:
    """Unpickles as a store, which lasts until then."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def __reduce__(self) -> tuple[Any, ...]:
        store = self._store
        if (new_process := get_spawning_popen()) is None:
            return _receive, (store.token, *_receipts.expect(store))
        vars(new_process).setdefault("_arrowdev_stores", []).append(store)
        return Store.attach, (store.token,)


def _receive(token: bytes, address: bytes, receipt: bytes) -> Store:
    try:
        return Store.attach(token)
    finally:
        # The sender may have gone, or have had the receipt from another reader of a broadcast.
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
            sender.settimeout(1)
            sender.connect(address)
            sender.send(receipt)
