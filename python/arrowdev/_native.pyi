"""The compiled module. Its sources are in python/native."""

from collections.abc import Callable
from typing import Any, final

# The hints of a message's parts: a kind in the bits of KIND, and flags.
KIND: int
PICKLE: int
PICKLE_BUFFER: int
DESCRIPTION: int
TORCH: int
TORCH_VIEW: int
NUMPY_SCALAR: int
ARROW_TYPES: int
REQUIRES_GRAD: int
NO_CHUNKS: int
LEAST_REFERENCE: int
STAYS: int

# The address of an arrowdev_release_fn that undoes retain.
RELEASE_OBJECT: int
# The addresses of an allocator whose context is a _torch_memory.Allocations.
ALLOCATE_TENSOR: int
FREE_TENSOR: int
# The addresses of the IPC callbacks, which call the method of that name on their context.
READ_FILE: int
WRITE_FILE: int
SEEK_FILE: int

@final
class Handle:
    """Closes when it is collected, and passes to ctypes as its id. A call writes the id to out."""

    value: int
    out: int
    old_tags: bool
    def __init__(self, address_of_close: int, /) -> None: ...
    def close(self) -> None: ...
    def disown(self) -> None: ...

class Writer:
    """Calls the subclass's _require_open, _take_apart, _note and _if_peers_gone."""

    _id: int
    _refers: bool
    closed: bool
    def send(self, obj: Any, timeout: float | None = None) -> None:
        """Copies an object into the lane, waiting for space."""

class Channel:
    """A subclass has _writer, _claim, _reader, _read, _assemble, _resume and _if_peers_gone."""

    def send(self, obj: Any, timeout: float | None = None) -> None:
        """Copies an object into this process's lane, waiting while the receiver is behind."""
    def recv(self, timeout: float | None = None, copy: bool = False) -> Any:
        """Gives the next item, or raises EOFError once every writer has finished."""

@final
class Turn:
    """Holds a writer's lock, and aborts the unit that begin opened unless it was sent."""

    def __init__(
        self, writer: Writer, timeout: float | None, begin: Callable[[], Any] | None, /
    ) -> None: ...
    def __enter__(self) -> Any: ...
    def __exit__(self, *_: object) -> None: ...

class Items:
    """A range of the items of shared data. Calls the subclass's _decode and _slice."""

    def __init__(self, index: int, data: int, start: int, step: int, length: int, /) -> None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...

def get_item(share: Handle, index: int, assemble: Callable[..., Any], /) -> Any: ...
def append_item(builder: Writer, obj: Any, /) -> None: ...
def append_pickle(share: Handle, pickled: bytes, /) -> None: ...
def mismatch(library: int, major: int, minor: int, /) -> str | None: ...
def bind(library: int, make_exception: Callable[..., Exception], /) -> None: ...
def repeat(
    attempt: Callable[[int, int], int], timeout: float | None, watcher: object = None, /
) -> None:
    """Calls attempt(timeout_ns, error) while it times out, and lets signal handlers run."""

def view_of(owner: object, address: int, size: int, /) -> memoryview: ...
def locate(data: Any, /) -> tuple[int, int, object]:
    """Gives a buffer's address and size, and an object that holds both fixed while it lives."""

def retain(obj: object, /) -> None: ...
def release(obj: object, /) -> None: ...
def arrow_capsule(name: str, /) -> tuple[object, int]:
    """Gives a capsule of a zeroed Arrow struct, and the struct's address."""

def tensor_capsule(address: int, name: str, /) -> object: ...
def capsule_pointer(capsule: object, name: str, /) -> int: ...
def mark_used(capsule: object, name: str, used: bool, /) -> None: ...
def unlock_stream(address: int, on_cpu: bool, /) -> None:
    """Makes an exported stream wait without the interpreter lock."""

def feed_stream(address: int, source: Any, device_type: int, /) -> None:
    """Fills a stream, of the plain kind for device type 0, that calls the source's methods."""

def make_tensors_with(make: Callable[..., Any], /) -> None: ...
def note_shared_data() -> None: ...
def has_shared_data() -> bool:
    """Whether this process, or one that it was forked from, has had any that a user shared."""

def warn_of_notices() -> None: ...
def is_part(obj: object, /) -> bool:
    """Whether send takes the object as one part, with no help."""

def unless_plain(persistent_id: Callable[[Any], Any], /) -> Callable[[Any], Any]: ...
def receive(
    reader: Handle,
    flags: int,
    options: int,
    target: int,
    assemble: Callable[..., Any],
    timeout: float | None,
    watcher: object = None,
    /,
) -> Any: ...
def meet_torch(tensor_class: type, int8: object, uint8: object, /) -> None:
    """Lets send and stack take PyTorch's plain tensors with no help."""

def stack(samples: Any, address: int, size: int, /) -> bool:
    """Copies the samples to their batch, unless they differ or are not plain and contiguous."""

def begin_unit(
    writer: Handle, size: int, timeout: float | None, watcher: object = None, /
) -> None: ...
def write_binary(writer: Handle, data: Any, timeout: float | None, /) -> tuple[int, int]: ...
def reserve(writer: Handle, size: int, /) -> memoryview: ...
def send_uncommitted(writer: Writer, obj: Any, /) -> None:
    """Writes an object to the open unit, and leaves that for commit_unit."""

def commit_unit(writer: Handle, /) -> int: ...
def read_binary(
    reader: Handle, offset: int, size: int, zero_copy: bool | None, /
) -> memoryview: ...
def end_unit(reader: Handle, /) -> None: ...
