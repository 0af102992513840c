"""Takes an object apart into the parts of a message. Array data is never pickled.

The compiled module sends scalars, bytes, most arrays and tensors and flat dicts of them by itself.
It brings everything else here, and _items puts it together again.

A *leaf* is an array, a tensor, some bytes or Arrow data. It is *exposed* if only plain containers
lead to it. Only then may it change its type, by becoming a DeviceArray or moving to a device.
"""

import array
import dataclasses
import enum
import importlib
import inspect
import io
import math
import pickle
import sys
from collections import Counter, UserDict
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar, cast

from . import _abi, _items, _native
from ._array import DeviceArray, empty_array, from_arrow, is_array
from ._devices import CUDA, ROCM
from ._mailbox import Mailbox
from ._native import is_part
from ._streams import Table, is_stream, stream
from ._tensor import DTYPES, Tensor

# A name or None, a hint, and a value that the compiled module takes.
Part = tuple[str | None, int, Any]

_SCALARS = frozenset((int, float, str, bool, type(None)))

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cached(function: _Function) -> _Function:
    """Keeps the signature, and the answers for the classes and dtypes that are in use."""
    return cast(_Function, lru_cache(maxsize=1024)(function))


class Message(NamedTuple):
    mark: int
    parts: list[Part]


class _Kind(enum.Enum):
    PART = enum.auto()
    MEMORYVIEW = enum.auto()
    NUMPY = enum.auto()
    NUMPY_SCALAR = enum.auto()
    TORCH = enum.auto()
    TORCH_SUBCLASS = enum.auto()
    TENSOR = enum.auto()
    ARROW = enum.auto()
    # It has an Arrow export, which is used only if pickle refuses it.
    EXPORTER = enum.auto()
    OTHER = enum.auto()


def _registered_reducer(cls: type) -> Callable[[Any], Any] | None:
    """Gives the function that was registered for a class with multiprocessing's pickler."""
    reduction = sys.modules.get("multiprocessing.reduction")
    reduce = reduction.ForkingPickler._extra_reducers.get(cls) if reduction else None
    # PyTorch's would move data to /dev/shm, those for ctypes work only as a process starts, and
    # the one for partial drops its attributes.
    module = getattr(reduce, "__module__", None) or ""
    unwanted = module.startswith(("torch.", "multiprocessing.sharedctypes")) or cls is partial
    return None if unwanted else reduce


def _kind_of(cls: type) -> _Kind:
    kind = _classify(cls)
    # A reducer can be registered at any time, so this is not cached.
    if kind in (_Kind.TORCH_SUBCLASS, _Kind.ARROW, _Kind.EXPORTER) and _registered_reducer(cls):
        return _Kind.OTHER
    return kind


def is_leaf(obj: Any) -> bool:
    return _kind_of(type(obj)) not in (_Kind.OTHER, _Kind.NUMPY_SCALAR)


def leaf_size(obj: Any) -> float:
    """Gives the bytes that a channel would carry outside a pickle, without starting the library.

    It is 0 for an object that multiprocessing's pickler should have, such as a tensor that is
    shared already, and infinite for one that only a channel carries well.
    """
    kind = _kind_of(cls := type(obj))
    if kind is _Kind.OTHER or kind is _Kind.NUMPY_SCALAR or _registered_reducer(cls):
        return 0
    if kind is _Kind.PART:
        return 0 if cls in _SCALARS else len(obj)
    if kind is _Kind.NUMPY:
        return 0 if obj.dtype.hasobject else int(obj.nbytes)
    if kind is _Kind.TORCH or kind is _Kind.TORCH_SUBCLASS:
        dense = obj.is_cpu and obj.layout is sys.modules["torch"].strided
        return math.inf if dense and not obj.is_shared() else 0
    if _arrow_hint(cls):
        polars = cls.__module__.startswith("polars")
        return float(obj.estimated_size() if polars else obj.get_total_buffer_size())
    return 0 if kind is _Kind.EXPORTER and _pickles(obj) else math.inf


@_cached
def _classify(cls: type) -> _Kind:
    if cls in _SCALARS or cls in (bytes, bytearray):
        return _Kind.PART
    if cls is memoryview:
        return _Kind.MEMORYVIEW
    if cls is Tensor:
        return _Kind.TENSOR
    if numpy := sys.modules.get("numpy"):
        if cls is numpy.ndarray:
            return _Kind.NUMPY
        name = cls.__name__.rstrip("_")
        if cls.__module__ == "numpy" and name in DTYPES:
            return _Kind.NUMPY_SCALAR
    if (torch := sys.modules.get("torch")) and issubclass(cls, torch.Tensor):
        if cls is torch.Tensor:
            _native.meet_torch(cls, torch.int8, torch.uint8)
            return _Kind.TORCH
        return _Kind.TORCH_SUBCLASS if _adds_only_attributes(cls, torch) else _Kind.OTHER
    if cls in (DeviceArray, Table) or _arrow_hint(cls):
        return _Kind.ARROW
    exports = is_array(cls) or is_stream(cls)
    return _Kind.EXPORTER if exports and not _pickles_its_own_way(cls) else _Kind.OTHER


def _adds_only_attributes(cls: type, torch: Any) -> bool:
    hooks = "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__torch_dispatch__"
    return cls is torch.nn.Parameter or all(
        getattr(cls, name, None) is getattr(torch.Tensor, name, None)
        for name in (*hooks, "__slots__")
    )


def _pickles_its_own_way(cls: type) -> bool:
    hooks = (getattr(cls, name, None) for name in ("__reduce__", "__getstate__", "__setstate__"))
    return any(inspect.isfunction(hook) and hook.__module__ != "dataclasses" for hook in hooks)


@_cached
def _arrow_hint(cls: type) -> int:
    """Names the class that keep_types gives back, or is 0."""
    for index, (module, name, _) in enumerate(_items.ARROW_CLASSES):
        base = getattr(sys.modules.get(module), name, None)
        if base and issubclass(cls, base) and cls.__module__.partition(".")[0] == module:
            return _native.ARROW_TYPES + index
    return 0


def _described(kind: str, shape: Iterable[int], element: object, data: memoryview) -> list[Part]:
    """Gives the two parts of an array whose type DLPack lacks."""
    description = f"{kind};{','.join(map(str, shape))};{element}"
    return [(None, _native.DESCRIPTION, description), (None, 0, data)]


def _memoryview_parts(view: memoryview) -> list[Part]:
    data = view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())
    if view.ndim == 1 and view.format.lstrip("@<>=!") == "B":
        return [(None, 0, data)]
    try:
        data.cast(view.format, view.shape)  # type: ignore[call-overload]
    except (TypeError, ValueError):
        raise TypeError(
            f"a memoryview of format {view.format!r} and shape {view.shape} cannot be made again; "
            "send numpy.asarray(view) or bytes(view)"
        ) from None
    return _described("m", view.shape or (), view.format, data)


@_cached
def _dtype_name(dtype: Any) -> str | None:
    """Names a dtype, unless it holds pointers or the name would lose something."""
    if dtype.hasobject or not dtype.itemsize:
        return None
    try:
        name = repr(dtype.descr) if dtype.names is not None else str(dtype.str)
        return name if _items.dtype_of(name) == dtype else None
    except (TypeError, ValueError, SyntaxError):
        return None


def _numpy_parts(values: Any) -> list[Part] | None:
    if is_part(values):
        return [(None, 0, values)]
    dtype = values.dtype
    # Dtypes that differ in the first two ways compare equal, so the cache cannot tell.
    if dtype.metadata is not None or dtype.isalignedstruct or not (name := _dtype_name(dtype)):
        return None
    order = "F" if values.flags.fnc else "C"
    flat = values.ravel(order)
    if is_part(dense := flat.reshape(values.shape, order=order)):
        return [(None, 0, dense)]
    return _described(order, values.shape, name, memoryview(flat.view("u1")))


def _torch_parts(tensor: Any) -> list[Part] | None:
    torch = sys.modules["torch"]
    # Each question to a subclass would go through its __torch_function__.
    if type(tensor) is not torch.Tensor and tensor.layout is torch.strided:
        tensor = torch.Tensor.as_subclass(tensor, torch.Tensor)
    if (
        tensor.layout is not torch.strided
        or tensor.is_nested
        or tensor.is_quantized
        or tensor.is_meta
    ):
        return None
    hint = _native.TORCH | (_native.REQUIRES_GRAD if tensor.requires_grad else 0)
    if tensor.is_conj() or tensor.is_neg():
        tensor = tensor.resolve_conj().resolve_neg()
    if not _is_dense(tensor):
        # A clone keeps the order of the dimensions, which means nothing for one that is repeated.
        tensor = tensor.contiguous() if 0 in tensor.stride() else tensor.clone()
    if (name := _torch_dtype_name(tensor.dtype)) not in DTYPES:
        data = tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy()
        return _described(
            "G" if tensor.requires_grad else "T", tensor.shape, name, memoryview(data)
        )
    if tensor.is_cuda:
        torch.cuda.current_stream(tensor.device).synchronize()
    elif not tensor.is_cpu:
        tensor = tensor.cpu()
    return [(None, hint, torch.to_dlpack(tensor))]


@_cached
def _torch_dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def _is_dense(tensor: Any) -> bool:
    if tensor.is_contiguous():
        return True
    order = sorted(range(tensor.ndim), key=tensor.stride, reverse=True)
    return bool(tensor.permute(order).is_contiguous())


def _array_parts(obj: Any, kind: _Kind) -> list[Part] | None:
    """Gives the parts of a scalar, or of a leaf that is not Arrow data, or None to pickle it."""
    if kind is _Kind.TORCH or kind is _Kind.TORCH_SUBCLASS:
        return _torch_parts(obj)
    if kind is _Kind.NUMPY:
        return _numpy_parts(obj)
    if kind is _Kind.PART:
        return [(None, 0, obj)] if is_part(obj) else None
    if kind is _Kind.MEMORYVIEW:
        return _memoryview_parts(obj)
    if kind is _Kind.NUMPY_SCALAR:
        return [(None, _native.NUMPY_SCALAR | _native.STAYS, obj.__array__())]
    if kind is _Kind.TENSOR:
        # DLPack gives no address on the other devices.
        reachable = obj if obj.device.type in (CUDA, ROCM) else obj.to("cpu")
        reachable._data.wait()
        return [(None, 0, reachable.__dlpack__())]
    return None


def _views_among(tensors: list[tuple[int, Any]]) -> dict[int, tuple[int, int]]:
    """Finds the tensors that lie inside others, as tied weights do.

    It takes each with its index, and gives those indices' bases and offsets, in elements.
    """
    spans = sorted((t.data_ptr(), -t.nbytes, index, t) for index, t in tensors)
    views, end, outer = {}, 0, spans[0]
    for span in spans:
        start, negative_size, index, tensor = span
        if start - negative_size > end:
            end, outer = start - negative_size, span
        elif negative_size and _is_view_of(outer[3], tensor):
            views[index] = outer[2], (start - outer[0]) // tensor.element_size()
    return views


def _is_view_of(base: Any, tensor: Any) -> bool:
    def traits(t: Any) -> object:
        return t.dtype, t.device, t.is_conj(), t.is_neg(), t.data_ptr() % t.element_size()

    return traits(base) == traits(tensor) and _is_dense(base) and _is_dense(tensor)


def _members(obj: Any) -> Iterable[Any]:
    """Lists what a plain container holds."""
    cls = type(obj)
    if cls is list or cls is tuple:
        return obj  # type: ignore[no-any-return]
    if isinstance(obj, dict):
        return dict.values(obj)
    if _is_tensor_dict(cls):
        return obj.values()  # type: ignore[no-any-return]
    if isinstance(obj, UserDict):
        return [obj.data]
    if isinstance(obj, Mapping):
        # It is not asked for its values, since it may load them or make them without end.
        state = list(getattr(obj, "__dict__", {}).values())
        if len(state) == 1 and isinstance(state[0], dict):
            return state
    if isinstance(obj, tuple):
        # A named tuple with a constructor of its own may look at what it is given.
        maker = next(base for base in cls.__mro__ if "__new__" in vars(base))
        return obj if "_fields" in vars(maker) else ()
    if dataclasses.is_dataclass(cls) and not _pickles_its_own_way(cls):
        return [getattr(obj, field.name, None) for field in dataclasses.fields(obj)]
    return ()


def _is_tensor_dict(cls: type) -> bool:
    return (cls.__module__, cls.__name__) == ("tensordict._td", "TensorDict")


def _members_or_attributes(obj: Any) -> Iterable[Any]:
    """Also lists the attributes of an object that has no code to move or rebuild itself."""
    cls = type(obj)
    plain = all(getattr(cls, h) is getattr(object, h) for h in ("__reduce_ex__", "__reduce__"))
    if cls is SimpleNamespace or (plain and not _pickles_its_own_way(cls)):
        holds_data = _kind_of(cls) is _Kind.OTHER and not isinstance(obj, type | FunctionType)
        if holds_data and not hasattr(cls, "to") and not _registered_reducer(cls):
            return _members(obj) or getattr(obj, "__dict__", {}).values()
    return _members(obj)


def _count_exposures(root: Any, members: Callable[[Any], Iterable[Any]] = _members) -> Counter[int]:
    """Counts, by id, how often each object is held by the plain containers under the root."""
    counts: Counter[int] = Counter()
    # This also keeps alive whatever a container makes on demand, so that no id is used twice.
    found = [root]
    for obj in found:
        counts[id(obj)] += 1
        if counts[id(obj)] == 1:
            found += [member for member in members(obj) if type(member) not in _SCALARS]
    return counts


@dataclasses.dataclass(frozen=True)
class Rules:
    """How a channel sends objects."""

    allow_pickle: bool
    keep_types: bool
    # What lies in shared data goes by reference, if this takes it.
    mailbox: Mailbox = dataclasses.field(default_factory=Mailbox)
    lane: int = 0

    def references(self) -> Any:
        """Gives the module that makes references, if there can be any."""
        if self.mailbox.is_open and _native.has_shared_data():
            return importlib.import_module("._references", __package__)
        return None

    def take_apart(self, obj: Any) -> Message:
        cls = type(obj)
        if cls is Message:
            return obj  # type: ignore[no-any-return]
        kind = _kind_of(cls)
        references = self.references()
        if references and any(map(references.reference_to, obj.values() if cls is dict else [obj])):
            parts = None
        elif cls is dict:
            parts = self._flat_parts(obj)
        elif kind is _Kind.ARROW or kind is _Kind.EXPORTER:
            if arrow := self.arrow_parts(obj, kind):
                return arrow
            parts = None
        else:
            parts = _array_parts(obj, kind) if _is_bare(obj, kind) else None
        return Message(_abi.MARK_NONE, _Leaves(obj, self).pickled() if parts is None else parts)

    def _flat_parts(self, entries: dict[Any, Any]) -> list[Part] | None:
        """Gives the named parts of a dict that needs no pickle."""
        parts: list[Part] = []
        leaves, tensors = [], []
        for name, value in list(entries.items()):
            kind = _kind_of(type(value))
            if not (type(name) is str and name and "\0" not in name and is_part(name)):
                return None
            if kind is _Kind.ARROW and is_array(type(value)):
                arrow = self.arrow_parts(value, kind)
                found = arrow.parts if arrow and arrow.mark == _abi.MARK_NONE else None
            else:
                found = _array_parts(value, kind) if _is_bare(value, kind) else None
            if found is None:
                return None
            found[-1] = name, *found[-1][1:]
            parts += found
            if type(value) not in _SCALARS and kind is not _Kind.NUMPY_SCALAR:
                leaves.append(id(value))
            if kind is _Kind.TORCH:
                tensors.append((len(parts), value))
        # Only a pickle can say that two entries are one object, or share memory.
        shares = len(set(leaves)) < len(leaves) or (len(tensors) > 1 and _views_among(tensors))
        return None if shares and self.allow_pickle else parts

    def arrow_parts(self, obj: Any, kind: _Kind) -> Message | None:
        """Gives an array, or a table's chunks, unless pickle has to carry the object."""
        hint = _arrow_hint(type(obj))
        if kind is _Kind.EXPORTER and _pickles(obj):
            return None
        if hint and self._arrow_would_change(obj):
            return None
        try:
            data = _import_arrow(obj)
        except (ValueError, NotImplementedError):
            # Polars has types of its own, such as Int128.
            if type(obj).__module__.startswith("polars"):
                return None
            raise
        if isinstance(data, DeviceArray):
            mark, chunks = _abi.MARK_NONE, [data]
        else:
            mark, chunks = _abi.MARK_TABLE, list(data.chunks) or [empty_array(data.layout)]
            hint |= 0 if data.chunks else _native.NO_CHUNKS
        if any(chunk._closed for chunk in chunks):
            raise ValueError("a closed array cannot be sent")
        return Message(mark, [(None, hint, chunk._handle) for chunk in chunks])

    def _arrow_would_change(self, obj: Any) -> bool:
        if type(obj).__module__.startswith("polars"):
            # Such a column exports the addresses of its Python objects.
            dtypes = obj.dtypes if hasattr(obj, "dtypes") else [obj.dtype]
            return any(dtype.is_object() for dtype in dtypes)
        # The export cuts a name at a null byte, and only pickle can tell a receiver of an
        # extension type that it has not registered.
        types = _names_and_types(obj)
        return "\0" in types or (self.keep_types and self.allow_pickle and "extension<" in types)


def _names_and_types(data: Any) -> str:
    if hasattr(data, "type"):
        return str(data.type)
    return str(data.schema.to_string(show_field_metadata=False, show_schema_metadata=False))


def _is_bare(obj: Any, kind: _Kind) -> bool:
    """Whether the object has no class or attributes that would take a pickle."""
    return kind is not _Kind.TORCH_SUBCLASS and not (kind is _Kind.TORCH and vars(obj))


def _pickles(obj: Any) -> bool:
    try:
        pickle.dumps(obj, 5, buffer_callback=lambda _: False)
    except Exception:
        return False
    return True


def _import_arrow(obj: Any) -> DeviceArray | Table:
    if isinstance(obj, DeviceArray | Table):
        return obj
    if is_array(type(obj)):
        try:
            return from_arrow(obj)
        except ValueError:
            # nanoarrow's Array is an array only while it has exactly one chunk.
            if not is_stream(type(obj)):
                raise
    return stream(obj).read_all()


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        cls = type(obj)
        if cls.__module__ == "socket":
            # Importing it registers the reducer that duplicates a socket.
            importlib.import_module("multiprocessing.reduction")
        if reduce := _registered_reducer(cls):
            return reduce(obj)
        if _is_tensor_dict(cls):
            # Its own pickle would record the CPU as the device of tensors that may move.
            names = obj.names if any(obj.names) else None
            details = obj.batch_size, obj.device, names, obj.is_locked
            return _items.tensor_dict, (dict(obj.items()), *details)
        return NotImplemented


@dataclasses.dataclass(slots=True)
class _Leaf:
    obj: Any
    # The indices of its parts, and what stands for it in the pickle.
    parts: range
    reference: Any
    occurrences: int = 1


class _Leaves:
    """Takes the leaves out of an object while it is pickled. The pickle is part 0."""

    def __init__(self, root: Any, rules: Rules) -> None:
        self._root, self._rules, self._references = root, rules, rules.references()
        self._parts: list[Part] = [(None, 0, None)]
        self._leaves: dict[int, _Leaf] = {}
        self._tensors: list[tuple[int, Any]] = []
        # While the pickler has met only dicts, lists and tuples, every leaf is exposed.
        self._met_an_object = False
        self._exposures: Counter[int] | None = None

    def pickled(self) -> list[Part]:
        file, parts = io.BytesIO(), self._parts
        buffers: list[pickle.PickleBuffer] = []
        pickler = _Pickler(file, 5, buffer_callback=buffers.append)
        pickler.persistent_id = _native.unless_plain(self._reference)  # type: ignore[method-assign]
        pickler.dump(self._root)
        parts[0] = None, _native.PICKLE, file.getvalue()
        if self._met_an_object:
            # A tensor stays a tensor on a GPU, so it can also move as an object's attribute.
            tensors = {id(tensor) for _, tensor in self._tensors}
            movable = _count_exposures(self._root, _members_or_attributes) if tensors else Counter()
            for key, leaf in self._leaves.items():
                if (movable[key] if key in tensors else self._exposed(leaf.obj)) < leaf.occurrences:
                    for index in leaf.parts:
                        parts[index] = None, parts[index][1] | _native.STAYS, parts[index][2]
        if len(self._tensors) > 1:
            self._share_memory()
        parts += [(None, _native.PICKLE_BUFFER, buffer.raw()) for buffer in buffers]
        return parts

    def _exposed(self, obj: Any) -> int:
        if not self._met_an_object:
            return 1
        if self._exposures is None:
            self._exposures = _count_exposures(self._root)
        return self._exposures[id(obj)]

    def _reference(self, obj: Any) -> Any:
        """Gives a part's index, (index, chunks) for a table, or (index, class, attributes)."""
        if leaf := self._leaves.get(id(obj)):
            leaf.occurrences += 1
            return leaf.reference
        kind, first = _kind_of(type(obj)), len(self._parts)
        mark, parts = _abi.MARK_NONE, None
        if kind is _Kind.NUMPY_SCALAR:
            return None
        if self._references and (posted := self._references.post(obj, self._rules)):
            posted = posted._replace(exposed=kind is not _Kind.OTHER and bool(self._exposed(obj)))
            self._leaves[id(obj)] = _Leaf(obj, range(0), posted)
            return posted
        if kind is _Kind.ARROW or kind is _Kind.EXPORTER:
            wanted = isinstance(obj, DeviceArray | Table) or self._exposed(obj)
            if wanted and (arrow := self._rules.arrow_parts(obj, kind)):
                mark, parts = arrow
        elif kind is not _Kind.OTHER:
            parts = _array_parts(obj, kind)
        if parts is None:
            self._met_an_object = True
            return None
        self._parts += parts
        last = len(self._parts) - 1
        reference: Any = (first, len(parts)) if mark == _abi.MARK_TABLE else last
        if not _is_bare(obj, kind):
            reference = last, type(obj), vars(obj)
            self._met_an_object |= bool(vars(obj))
        if parts[0][1] & _native.KIND == _native.TORCH:
            self._tensors.append((last, obj))
        self._leaves[id(obj)] = _Leaf(obj, range(first, last + 1), reference)
        return reference

    def _share_memory(self) -> None:
        parts, tensors = self._parts, dict(self._tensors)
        for index, (base, offset) in _views_among(self._tensors).items():
            tensor, flags = tensors[index], parts[index][1] & ~_native.KIND
            if flags & _native.STAYS == parts[base][1] & _native.STAYS:
                numbers = array.array("q", (base, offset, *tensor.shape, *tensor.stride()))
                parts[index] = None, _native.TORCH_VIEW | flags, numbers.tobytes()
