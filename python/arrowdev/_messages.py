"""Turns an object into the parts of one unit, and back. Array data is never pickled."""

import io
import marshal
import pickle
from collections.abc import Callable
from ctypes import addressof
from typing import Any

from ._array import DeviceArray, from_arrow, is_array
from ._buffers import empty_array
from ._cache import Cache
from ._errors import PickleRefused, WriterError
from ._leaves import BUILDERS, DESCRIBERS, Describer, memoryview_leaf
from ._memory import BYTES_OFFSET, MEMORY, ORIGIN, copy_of, export_writable, locate
from ._streams import Table, is_stream, stream
from ._unit import Unit

# A unit's tag says how to read its parts. The manual lists them, for writers in other languages.
PLAIN, MEMORYVIEW, LEAF, TABLE, EMPTY_TABLE, BATCH, STREAM_END, STREAM_BROKEN, DICT, PICKLE = range(
    10
)

# A tag, the three words of each arrowdev_part in turn, and what keeps those valid.
Message = tuple[int, list[int] | tuple[int, ...], object]
Encoder = Callable[[Any], Message]

_ATOMS = frozenset((int, float, str, bool, type(None)))
_MARSHAL_VERSION = 4
# A dict with more entries is pickled, since finding arrays that occur twice takes quadratic time.
_SMALL_DICT = 64
# Shorter bytes cost less inside a pickle than as a part.
_SMALL_BYTES = 1024


def encode_bytes(data: bytes, tag: int = PLAIN) -> Message:
    return tag, (id(data) + BYTES_OFFSET, len(data), 0), data


def _leaf_encoder(describe: Describer) -> Encoder:
    def encode(obj: Any) -> Message:
        if (leaf := describe(obj)) is None:
            return _encode_pickle(obj)
        description, address, size, _ = leaf
        return LEAF, (id(description) + BYTES_OFFSET, len(description), 0, address, size, 0), leaf

    return encode


_encode_shaped_view = _leaf_encoder(memoryview_leaf)


def _encode_memoryview(view: memoryview) -> Message:
    if view.format != "B" or view.strides != (1,):
        return _encode_shaped_view(view)
    if view.readonly:
        address, size, held = locate(view)
        return MEMORYVIEW, (address, size, 0), held
    exported = export_writable(view)
    return MEMORYVIEW, (addressof(exported), len(view), 0), exported


def _is_arrow(kind: type) -> bool:
    # pandas speaks Arrow too, but only by converting, which would lose its index and dtypes.
    pandas = any(base.__module__.partition(".")[0] == "pandas" for base in kind.__mro__)
    return not pandas and (is_array(kind) or is_stream(kind))


def _chunks(obj: Any) -> tuple[int, tuple[DeviceArray, ...]]:
    if isinstance(obj, DeviceArray):
        return PLAIN, (obj,)
    if is_array(type(obj)):
        try:
            return PLAIN, (from_arrow(obj),)
        except ValueError:
            # nanoarrow's Array is an array only while it has exactly one chunk.
            if not is_stream(type(obj)):
                raise
    table = obj if isinstance(obj, Table) else stream(obj).read_all()
    return (TABLE, table.chunks) if table.chunks else (EMPTY_TABLE, (empty_array(table.layout),))


def _encode_arrow(obj: Any) -> Message:
    tag, chunks = _chunks(obj)
    words: list[int] = []
    for chunk in chunks:
        if chunk._closed:
            raise ValueError("a closed array cannot be sent")
        words += 0, 0, chunk._handle.value
    return tag, words, chunks


def _encode_dict(obj: dict[Any, Any]) -> Message:
    """The usual batch, a flat dict of arrays and scalars, costs a fraction of a pickle."""
    if len(obj) > _SMALL_DICT:
        return _encode_pickle(obj)
    outline, words = obj.copy(), [0, 0, 0]
    held: list[object] = []
    for key, value in obj.items():
        if type(key) is not str:
            return _encode_pickle(obj)
        if type(value) not in _ATOMS:
            describe = DESCRIBERS[type(value)]
            if describe is None or (leaf := describe(value)) is None or leaf[1] in words:
                return _encode_pickle(obj)
            outline[key] = leaf[0]
            words += leaf[1], leaf[2], 0
            held.append(leaf)
    header = marshal.dumps(outline, _MARSHAL_VERSION)
    words[0], words[1] = id(header) + BYTES_OFFSET, len(header)
    return DICT, words, (header, held)


_IS_ARROW = Cache(_is_arrow)
_NEVER_LEAVES = _ATOMS | {dict, list, tuple}


class _Pickler(pickle.Pickler):
    """Takes arrays out as parts. Part 0 is the pickle, and its out-of-band buffers come last."""

    def __init__(self, file: io.BytesIO, buffers: list[pickle.PickleBuffer]) -> None:
        super().__init__(file, 5, buffer_callback=buffers.append)
        self.words = [0, 0, 0]
        self.held: list[object] = []
        self._seen: dict[int, tuple[int, int, object]] = {}

    def persistent_id(self, obj: Any) -> tuple[int, int, object] | None:
        """Gives (tag, first part, description or number of chunks) for an object taken out."""
        kind = type(obj)
        if kind in _NEVER_LEAVES or (kind is bytes and len(obj) < _SMALL_BYTES):
            return None
        if (known := self._seen.get(id(obj))) is not None:
            return known
        first = len(self.words) // 3
        if (describe := DESCRIBERS[kind]) is not None and (leaf := describe(obj)) is not None:
            self.words += leaf[1], leaf[2], 0
            self.held += obj, leaf
            known = LEAF, first, leaf[0]
        elif _IS_ARROW[kind]:
            tag, words, chunks = _encode_arrow(obj)
            self.words += words
            self.held += obj, chunks
            known = tag, first, len(words) // 3
        else:
            return None
        self._seen[id(obj)] = known
        return known


def _encode_pickle(obj: Any) -> Message:
    file = io.BytesIO()
    buffers: list[pickle.PickleBuffer] = []
    file.write(bytes(4))  # The number of out-of-band buffers.
    pickler = _Pickler(file, buffers)
    pickler.dump(obj)
    if buffers:
        file.seek(0)
        file.write(len(buffers).to_bytes(4, "little"))
    for buffer in buffers:
        address, size, held = locate(buffer.raw())
        pickler.words += address, size, 0
        pickler.held.append(held)
    header = file.getvalue()
    pickler.words[:2] = id(header) + BYTES_OFFSET, len(header)
    return PICKLE, pickler.words, (header, pickler.held)


def _find_encoder(kind: type) -> Encoder:
    if kind is bytes:
        return encode_bytes
    if kind is memoryview:
        return _encode_memoryview
    if kind is dict:
        return _encode_dict
    if (describe := DESCRIBERS[kind]) is not None:
        return _leaf_encoder(describe)
    return _encode_arrow if _IS_ARROW[kind] else _encode_pickle


ENCODERS = Cache(_find_encoder)


def _decode_plain(unit: Unit) -> Any:
    """One array or one piece of bytes. Only a writer in another language sends more, or none."""
    if len(unit.parts) == 2:
        address, size = unit.parts
        return unit.array(0) if size < 0 else copy_of(address, size)
    sizes = unit.parts[1::2]
    return [unit.array(part) if size < 0 else unit.copy(part) for part, size in enumerate(sizes)]


def _decode_memoryview(unit: Unit) -> memoryview:
    address, size = unit.parts
    if size <= 0:
        return unit.memory(0)
    start = address - ORIGIN
    return memoryview(unit).cast("B")[start : start + size]


def _arrow(unit: Unit, tag: int, first: int, count: int) -> DeviceArray | Table:
    chunks = [unit.array(part) for part in range(first, first + count)]
    if tag == PLAIN:
        return chunks[0]
    return Table(chunks[0].layout, chunks if tag == TABLE else ())


def _decode_table(unit: Unit) -> Any:
    return _arrow(unit, unit.tag, 0, max(1, len(unit.parts) // 2))


def _decode_leaf(unit: Unit) -> Any:
    if len(unit.parts) != 4:
        raise ValueError("the message is malformed: an array should have two parts")
    return BUILDERS[unit.copy(0)](unit, 1)


def _decode_broken(unit: Unit) -> Any:
    error = WriterError(
        f"writer {unit.lane} broke off its stream: {unit.copy(0).decode(errors='replace')}"
    )
    error.lane = unit.lane
    raise error


def _decode_dict(unit: Unit) -> Any:
    start = unit.parts[0] - ORIGIN
    obj, part = marshal.loads(MEMORY[start : start + unit.parts[1]]), 0
    for key, value in obj.items():
        if type(value) is bytes:
            part += 1
            obj[key] = BUILDERS[value](unit, part)
    return obj


class _Unpickler(pickle.Unpickler):
    def __init__(self, unit: Unit) -> None:
        file, n_parts = io.BytesIO(unit.copy(0)), len(unit.parts) // 2
        n_buffers = int.from_bytes(file.read(4), "little")
        super().__init__(file, buffers=map(unit.memory, range(n_parts - n_buffers, n_parts)))
        self._unit = unit
        self._built: dict[int, Any] = {}

    def persistent_load(self, pid: tuple[int, int, Any]) -> Any:
        tag, first, detail = pid
        if first not in self._built:
            unit = self._unit
            self._built[first] = (
                BUILDERS[detail](unit, first) if tag == LEAF else _arrow(unit, *pid)
            )
        return self._built[first]


def _decode_pickle(unit: Unit) -> Any:
    return _Unpickler(unit).load()


def _refuse(unit: Unit) -> Any:
    raise PickleRefused(
        f"writer {unit.lane} sent a Python structure, and this channel has allow_pickle=False; "
        "send Arrow data, an array or bytes, or pass allow_pickle=True if every writer is trusted"
    )


_WITHOUT_PICKLE: dict[int, Callable[[Unit], Any]] = {
    PLAIN: _decode_plain,
    MEMORYVIEW: _decode_memoryview,
    LEAF: _decode_leaf,
    TABLE: _decode_table,
    EMPTY_TABLE: _decode_table,
    BATCH: _decode_plain,
    STREAM_BROKEN: _decode_broken,
    DICT: _refuse,
    PICKLE: _refuse,
}


class _Decoders(dict[int, Callable[[Unit], Any]]):
    def __missing__(self, tag: int) -> Callable[[Unit], Any]:
        raise ValueError(f"a message has tag {tag}, which this version of arrowdev does not know")


# By allow_pickle, and then by tag.
DECODERS = {
    False: _Decoders(_WITHOUT_PICKLE),
    True: _Decoders(_WITHOUT_PICKLE | {DICT: _decode_dict, PICKLE: _decode_pickle}),
}
