"""A memo for hot paths."""

from collections.abc import Callable
from typing import TypeVar

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class Cache(dict[_Key, _Value]):
    """A bounded memo whose hits cost one dict lookup."""

    def __init__(self, make: Callable[[_Key], _Value]) -> None:
        self._make = make

    def __missing__(self, key: _Key) -> _Value:
        if len(self) >= 4096:
            self.clear()
        value = self[key] = self._make(key)
        return value
