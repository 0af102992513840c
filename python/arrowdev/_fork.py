"""What the package does at a fork, in order. The library's own handlers run inside the fork."""

import os
import sys

# A module has a function of the hook's name, and is passed over until it has been imported.
_BEFORE = ("torch._pending", "_arena", "_workers")
# The lock for loading comes first, since any of the others may call the library.
_IN_CHILD = ("_library", "_exit", "_lifeline", "_arena", "_workers", "_channel", "_transit")


def _run(modules: tuple[str, ...], hook: str) -> None:
    for name in modules:
        if handler := getattr(sys.modules.get(f"{__package__}.{name}"), hook, None):
            handler()


def register() -> None:
    os.register_at_fork(
        before=lambda: _run(_BEFORE, "before_fork"),
        after_in_child=lambda: _run(_IN_CHILD, "after_fork_in_child"),
    )
