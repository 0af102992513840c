"""An arena that follows its Python object into other processes, and what its ends share."""

import ctypes
import math
import os
import re
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Protocol

from . import _abi, _exit, _native
from ._library import c, call, countdown, create, fields, int64, own, sized
from ._native import Handle

_SIZE = re.compile(r"\s*(\d+\.?\d*(?:e\d+)?|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", re.IGNORECASE)
# A task that always finds its item ready lets the others run this often.
_YIELD_EVERY_SECONDS = 0.001
_LONGEST_NAP_SECONDS = 0.05

_LANE_STATES = {
    getattr(_abi, name): name.removeprefix("LANE_").lower()
    for name in dir(_abi)
    if name.startswith("LANE_")
}


class _Inheritable(Protocol):
    def _forget_parent(self) -> None: ...


_inheritable: weakref.WeakSet[_Inheritable] = weakref.WeakSet()


def forget_after_fork(owner: _Inheritable) -> None:
    """Has a forked child reset the owner, so that no hot path needs to ask who it is."""
    _inheritable.add(owner)


# The arenas that this forked worker got as arguments, until it forks itself or closes them.
handed: list["Arena"] = []
# Whether this process has attached any, and not only inherited them.
has_attached = False


def _attach_if_handed(arena: "Arena") -> None:
    with suppress(Exception):
        handed.remove(arena)
        arena.describe()


def before_fork() -> None:
    """The library keeps count of a process's children only for the arenas that it has attached."""
    for arena in list(handed):
        _attach_if_handed(arena)


def after_fork_in_child() -> None:
    global has_attached
    has_attached = False
    for owner in list(_inheritable):
        owner._forget_parent()


def byte_count(size: Any, name: str, least: int = 1) -> int:
    """Reads a size such as 4096, 1e6, "64MB" or "1.5 GiB"."""
    number = size
    if type(size) is int and least <= size < 2**63:
        return size
    if isinstance(size, str):
        if not (match := _SIZE.fullmatch(size)):
            raise ValueError(f'{name} is a number of bytes or a size such as "64MiB", not {size!r}')
        digits, prefix, binary = match.groups()
        power = "kmgt".index(prefix.lower()) + 1 if prefix else 0
        number = float(digits) * (1024 if binary else 1000) ** power
    elif not hasattr(size, "__float__") and not hasattr(size, "__index__"):
        raise TypeError(f'{name} is a number of bytes or a size such as "64MiB", not {size!r}')
    if not least <= number < math.inf:
        raise ValueError(f"{name} must be at least {least}, and finite: {size!r}")
    return int64(round(number), name)


_tasks = threading.local()


async def retry_when_ready(
    attempt: Callable[[], Any], fileno: Callable[[], int], timeout: float | None
) -> Any:
    """Repeats an attempt that raises TimeoutError, whenever a descriptor turns readable."""
    import asyncio

    loop, left, ready = asyncio.get_running_loop(), countdown(timeout), asyncio.Event()
    if time.monotonic() > getattr(_tasks, "yield_at", 0):
        await asyncio.sleep(0)
        _tasks.yield_at = time.monotonic() + _YIELD_EVERY_SECONDS
    descriptor = None
    try:
        while True:
            try:
                return attempt()
            except TimeoutError:
                if (seconds := left()) == 0:
                    raise
            if descriptor is None:
                # A loop has one callback for a descriptor, and other tasks may be waiting too.
                descriptor = os.dup(fileno())
                loop.add_reader(descriptor, ready.set)
            else:
                # The descriptor does not tell of a close, or of another thread's turn ending.
                ready.clear()
                timer = loop.call_later(min(seconds or math.inf, _LONGEST_NAP_SECONDS), ready.set)
                await ready.wait()
                timer.cancel()
    finally:
        if descriptor is not None:
            loop.remove_reader(descriptor)
            os.close(descriptor)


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


class _Invitation:
    """Stands for a descriptor, and keeps those made earlier for the same process."""

    def __init__(self, earlier: object) -> None:
        self._earlier = earlier


class Arena:
    """This process's attachment. A forked child attaches again when it first needs to."""

    def __init__(self, handle: Handle) -> None:
        self._handle: Handle | None
        self._hold(handle)
        self._turn = threading.Lock()
        self._name_remover: Any = None
        self.created_here = False
        # Set once this process is the only one that can receive.
        self.sole_reader_here = False
        # Set once a token has gone out, which any process may yet turn up with.
        self.token_given = False
        self.closed = False
        _exit.watch_exit()
        _exit.close_dropped_lanes()
        forget_after_fork(self)

    @classmethod
    def create(cls, name: "str | os.PathLike[str] | None" = None, **choices: int) -> "Arena":
        """Takes the fields of arrowdev_arena_options."""
        shape = sized(_abi.ArenaOptions, **choices)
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
            status: int = c.arena_attach(token, timeout_ns, result.out, error)
            return _abi.TIMEOUT if status == _abi.NOT_FOUND else status

        _native.repeat(attempt, timeout)
        return cls(result)

    def _hold(self, handle: Handle) -> Handle:
        global has_attached
        self._handle, has_attached = handle, True
        self.info = _describe(handle)
        return handle

    def _forget_parent(self) -> None:
        self._handle, self._turn = None, threading.Lock()
        self.created_here = self.sole_reader_here = False

    @property
    def handle(self) -> Handle:
        if (handle := self._handle) is not None:
            return handle
        with self._turn:
            if self.closed:
                raise ValueError("the arena is closed")
            if self._handle is not None:
                return self._handle
            # The inherited descriptor works even if the parent has since let go.
            return self._hold(create("arena", c.arena_attach_descriptor, self.info.descriptor))

    def __reduce__(self) -> tuple[Any, ...]:
        context = sys.modules.get("multiprocessing.context")
        if context and (popen := context.get_spawning_popen()):
            return _by_descriptor, (context.reduction.DupFd(self._invite(popen)),)
        self.token_given = True
        return _by_token, (self.describe().token,)

    def _invite(self, popen: Any) -> int:
        """Gives a descriptor whose lock shows that the process being started is alive.

        Our own copy must close once that process has one. Every Popen sets its sentinel just then,
        which drops whatever was there.
        """
        descriptor = ctypes.c_int32()
        call(c.arena_invite, self.handle, ctypes.byref(descriptor))
        invitation = _Invitation(getattr(popen, "sentinel", None))
        weakref.finalize(invitation, os.close, descriptor.value)
        popen.sentinel = invitation
        return descriptor.value

    @property
    def identity(self) -> bytes:
        """The same for every attachment of an arena."""
        return bytes(self.info.token.split(b":")[1])

    def peers_are_gone(self) -> bool:
        """Whether no other process or thread is left that could end a wait."""
        if self.token_given or self.closed:
            return False
        # A thread that runs no Python cannot use the channel, so on their own those do not count.
        deserted, threads = ctypes.c_int32(), len(sys._current_frames()) > 1
        call(c.arena_note_endless_wait, self.handle, threads, ctypes.byref(deserted))
        return bool(deserted)

    def describe(self) -> _abi.ArenaInfo:
        return _describe(self.handle)

    def lanes(self) -> list[dict[str, Any]]:
        lanes = self._figures(c.arena_describe_lane, _abi.LaneInfo, self.info.lanes)
        while self.info.any_writers and lanes and lanes[-1]["state"] == "unclaimed":
            lanes.pop()
        return lanes

    def readers(self) -> list[dict[str, Any]]:
        return self._figures(c.arena_describe_reader, _abi.ReaderInfo, self.info.readers)

    def _figures(self, describe: Any, kind: Any, count: int) -> list[dict[str, Any]]:
        found = []
        for index in range(count):
            info = sized(kind)
            call(describe, self.handle, index, ctypes.byref(info))
            found.append(fields(info) | {"state": _LANE_STATES[info.state]})
        return found

    def shut_down(self) -> None:
        if not self.closed:
            call(c.arena_shutdown, self.handle)

    def close(self, ends: Iterable[Handle]) -> None:
        """In the creator shuts it down, and then closes these readers and writers of it."""
        # The library hears that a worker has given up an arena only through an attachment.
        _attach_if_handed(self)
        # The handle is dropped, not closed, since another thread may be about to use it.
        with self._turn:
            handle, self._handle, self.closed = self._handle, None, True
        # This comes first, or a writer could take the reader's close for a death.
        if self.created_here and handle is not None:
            call(c.arena_shutdown, handle)
        for end in ends:
            end.close()
        self.remove_name()

    def remove_name(self) -> None:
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
