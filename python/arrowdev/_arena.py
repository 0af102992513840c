"""An arena that follows its Python object into other processes."""

import ctypes
import os
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any, Protocol

from . import _abi
from ._calls import call, int32, int64, sized, wait
from ._devices import fields
from ._handles import Handle, create, own
from ._library import c

_LANE_STATES = {
    getattr(_abi, name): name.removeprefix("LANE_").lower()
    for name in dir(_abi)
    if name.startswith("LANE_")
}


class _Inheritable(Protocol):
    def _forget_parent(self) -> None: ...


_inheritable: weakref.WeakSet[_Inheritable] = weakref.WeakSet()


def forget_after_fork(holder: _Inheritable) -> None:
    """Has a forked child reset the holder, so that no hot path needs to ask who it is."""
    _inheritable.add(holder)


def _after_fork() -> None:
    for holder in list(_inheritable):
        holder._forget_parent()


os.register_at_fork(after_in_child=_after_fork)


def _encoded(name: "str | os.PathLike[str]") -> bytes:
    encoded = os.fsencode(name)
    if not encoded or b"\0" in encoded:
        raise ValueError(f"{name!r} cannot name an arena")
    return encoded


def _describe(handle: Handle) -> _abi.ArenaInfo:
    info = sized(_abi.ArenaInfo)
    call(c.arena_describe, handle, ctypes.byref(info))
    return info


def _unlink(name: bytes, creator: int) -> None:
    if os.getpid() == creator:
        with suppress(FileNotFoundError):
            call(c.arena_unlink, name)


class Arena:
    """This process's attachment. A forked child attaches again when it first needs to."""

    def __init__(self, handle: Handle) -> None:
        self._handle: Handle | None = handle
        self._turn = threading.Lock()
        self._name_remover: Any = None
        self.info = _describe(handle)
        self.created_here = False
        self.closed = False
        forget_after_fork(self)

    @classmethod
    def create(
        cls,
        kind: int,
        capacity: int,
        segment_size: int = 0,
        lanes: int = 1,
        name: "str | os.PathLike[str] | None" = None,
    ) -> "Arena":
        shape = sized(_abi.ArenaOptions, kind=kind, segment_size=segment_size)
        shape.capacity, shape.lanes = int64(capacity, "capacity"), int32(lanes, "writers")
        shape.name = None if name is None else _encoded(name)
        arena = cls(create("arena", c.arena_create, ctypes.byref(shape)))
        arena.created_here = True
        if shape.name:
            arena._name_remover = weakref.finalize(arena, _unlink, shape.name, os.getpid())
        return arena

    @classmethod
    def attach(cls, name: "str | os.PathLike[str]", timeout: float | None) -> "Arena":
        token, result = _encoded(name), own("arena")

        def attempt(timeout_ns: int, error: Any) -> int:
            status: int = c.arena_attach(token, timeout_ns, ctypes.byref(result), error)
            return _abi.TIMEOUT if status == _abi.NOT_FOUND else status

        try:
            wait(attempt, timeout)
        except FileNotFoundError as error:
            raise TimeoutError(str(error)) from None
        return cls(result)

    def _forget_parent(self) -> None:
        self._handle, self._turn, self.created_here = None, threading.Lock(), False

    @property
    def handle(self) -> Handle:
        with self._turn:
            if self.closed:
                raise ValueError("the arena is closed")
            if self._handle is None:
                # The inherited descriptor works even if the parent has since let go.
                self._handle = create("arena", c.arena_attach_descriptor, self.info.descriptor)
                self.info = _describe(self._handle)
            return self._handle

    def __reduce__(self) -> tuple[Any, ...]:
        info = _describe(self.handle)
        context = sys.modules.get("multiprocessing.context")
        if context and context.get_spawning_popen():
            return _by_descriptor, (context.reduction.DupFd(info.descriptor),)
        return _by_token, (info.token,)

    def lanes(self) -> list[dict[str, Any]]:
        found = []
        for lane in range(self.info.lanes):
            info = sized(_abi.LaneInfo)
            call(c.arena_describe_lane, self.handle, lane, ctypes.byref(info))
            found.append(fields(info) | {"state": _LANE_STATES[info.state]})
        return found

    def shut_down(self) -> None:
        if not self.closed:
            call(c.arena_shutdown, self.handle)

    def close(self) -> None:
        # The handle is dropped, not closed: bytes reserved in place hold it to stay mapped.
        with self._turn:
            self._handle, self.closed = None, True
        if self._name_remover:
            self._name_remover()


def _by_descriptor(passed: Any) -> Arena:
    descriptor = passed.detach()
    try:
        return Arena(create("arena", c.arena_attach_descriptor, descriptor))
    finally:
        os.close(descriptor)


def _by_token(token: bytes) -> Arena:
    return Arena(create("arena", c.arena_attach, token, 0))
