"""Parsed schemas."""

import ctypes
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from ._errors import text
from ._library import c, call, create
from ._native import Handle, arrow_capsule, capsule_pointer

_NULLABLE = 2


class ArrowSchema(ctypes.Structure):
    pass


ArrowSchema._fields_ = (
    ("format", ctypes.c_char_p),
    ("name", ctypes.c_char_p),
    ("metadata", ctypes.c_void_p),
    ("flags", ctypes.c_int64),
    ("n_children", ctypes.c_int64),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowSchema))),
    ("dictionary", ctypes.POINTER(ArrowSchema)),
    ("release", ctypes.c_void_p),
    ("private_data", ctypes.c_void_p),
)


class Field(NamedTuple):
    name: str
    format: str
    children: tuple["Field", ...]
    dictionary: "Field | None"

    def walk(self) -> Iterator["Field"]:
        """Yields the fields in the order of an array's nodes."""
        yield self
        for child in (self.dictionary,) if self.dictionary else self.children:
            yield from child.walk()

    def __str__(self) -> str:
        if not self.children:
            return self.format
        shown = [f"{child.name}: {child}" for child in self.children[:8]]
        if len(self.children) > len(shown):
            shown.append(f"{len(self.children) - len(shown)} more")
        return f"{self.format}<{', '.join(shown)}>"


def _read(schema: ArrowSchema) -> Field:
    return Field(
        text(schema.name or b""),
        text(schema.format),
        tuple(_read(schema.children[i].contents) for i in range(schema.n_children)),
        _read(schema.dictionary.contents) if schema.dictionary else None,
    )


class Layout:
    """A parsed Arrow schema. Pass it to pyarrow.schema() or pyarrow.field() to look inside."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def __arrow_c_schema__(self) -> object:
        capsule, address = arrow_capsule("arrow_schema")
        call(c.layout_export, self._handle, address)
        return capsule

    @cached_property
    def _root(self) -> Field:
        capsule = self.__arrow_c_schema__()
        return _read(ArrowSchema.from_address(capsule_pointer(capsule, "arrow_schema")))

    @property
    def format(self) -> str:
        """Arrow's format string: "+s" for a record batch, "f" for float32 and so on."""
        return self._root.format

    @property
    def names(self) -> list[str]:
        """The names of the columns."""
        return [child.name for child in self._root.children]

    def _position(self, column: int | str) -> int:
        count = len(self._root.children)
        if not isinstance(column, str):
            if not -count <= column < count:
                raise IndexError(f"there is no column {column} among {count}")
            return column % count
        found = [i for i, child in enumerate(self._root.children) if child.name == column]
        if len(found) != 1:
            raise KeyError(f"{len(found)} columns are named {column!r} in {self._root}")
        return found[0]

    def _describes(self, other: "Layout") -> bool:
        """Whether arrays of the other layout can be read with this one."""
        return other is self or other._root[1:] == self._root[1:]

    def __repr__(self) -> str:
        return f"<arrowdev.Layout {self._root}>"


def layout_of_capsule(capsule: object) -> Layout:
    return Layout(create("layout", c.layout_create, capsule_pointer(capsule, "arrow_schema")))


def layout(schema: Any) -> Layout:
    """Parses anything with __arrow_c_schema__, or the format string of a type with no children."""
    if isinstance(schema, Layout):
        return schema
    if isinstance(schema, str):
        # The library only reads the schema, so any release that is not NULL marks it as live.
        plain = ArrowSchema(schema.encode(), b"", flags=_NULLABLE, release=1)
        return Layout(create("layout", c.layout_create, ctypes.byref(plain)))
    if not hasattr(schema, "__arrow_c_schema__"):
        raise TypeError(f"{type(schema).__name__} has no __arrow_c_schema__, so it is no schema")
    return layout_of_capsule(schema.__arrow_c_schema__())
