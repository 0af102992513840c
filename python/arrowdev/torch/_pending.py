"""A queue or an event whose job is not known until it is handed to a process.

A loader's iterator asks its context for them before it says what they are for. One that goes to a
worker loop that we know becomes a channel. Any other becomes multiprocessing's own, when it is
first used, pickled or inherited, so that a loader with a protocol of its own still works.
"""

import weakref
from collections.abc import Callable
from typing import Any

_undecided: "weakref.WeakSet[Pending]" = weakref.WeakSet()


class Pending:
    def __init__(self, make_ordinary: Callable[[], Any]) -> None:
        self.end: Any = None
        self._make_ordinary, self._joins = make_ordinary, True
        _undecided.add(self)

    def become(self, end: Any) -> None:
        _undecided.discard(self)
        self.end = end
        # These are called for every batch, so they do not go through __getattr__.
        for name in "put", "get":
            if hasattr(end, name):
                setattr(self, name, getattr(end, name))

    def decided(self) -> Any:
        if self.end is None:
            self.become(self._make_ordinary())
            if not self._joins:
                self.cancel_join_thread()
        return self.end

    def cancel_join_thread(self) -> None:
        """The iterator calls this before it starts a worker. A channel has no such thread."""
        self._joins = False
        if hasattr(self.end, "cancel_join_thread"):
            self.end.cancel_join_thread()

    def __getattr__(self, name: str) -> Any:
        return getattr(self.decided(), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _same, (self.decided(),)


def _same(end: object) -> object:
    return end


def before_fork() -> None:
    for pending in list(_undecided):
        pending.decided()
