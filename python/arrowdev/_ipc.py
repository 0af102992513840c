"""Arrow IPC files and streams."""

import ctypes
import errno
import io
import os
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from . import _abi, _native
from ._library import c, call, create, int32, nanoseconds, sized
from ._streams import Callee, Stream, stream

_FORMS = {"file": _abi.FORM_FILE, "stream": _abi.FORM_STREAM}
_COMPRESSIONS = {
    None: _abi.COMPRESSION_NONE,
    "lz4": _abi.COMPRESSION_LZ4,
    "zstd": _abi.COMPRESSION_ZSTD,
}
# A file object may keep what it is given, so it deals in copies, of at most this many bytes.
_PIECE = 1 << 20
_PATH_MAX = 4096


class _File(Callee):
    """A file object, as the library's callbacks use it."""

    def __init__(self, file: Any) -> None:
        self.file = file

    def read(self, into: int, size: int) -> int:
        size = min(size, _PIECE)
        data = self.file.read(size)
        if data is None:
            raise BlockingIOError("the file is non-blocking; pass its descriptor instead")
        if isinstance(data, str):
            raise TypeError("Arrow IPC needs a file that is open in binary mode")
        data = bytes(data)
        ctypes.memmove(into, data, min(len(data), size))
        return len(data) if len(data) <= size else -1

    def write(self, address: int, size: int) -> int:
        data = ctypes.string_at(address, min(size, _PIECE))
        done = self.file.write(data)
        # None means "all" from many objects, but "nothing" by the rules for raw files.
        if done is None and isinstance(self.file, io.RawIOBase):
            raise BlockingIOError("the file is non-blocking; pass its descriptor instead")
        _flush(self.file)
        return len(data) if done is None else min(int(done), len(data))

    def seek(self, offset: int, whence: int) -> int:
        self.file.seek(offset, whence)
        return int(self.file.tell())


def _flush(file: Any) -> None:
    if hasattr(file, "flush"):
        file.flush()


def _place(where: Any, method: str) -> bytes | int | _File:
    """Gives a path, a descriptor, or a file that has the method."""
    if isinstance(where, int):
        return int32(where, "the descriptor")
    if isinstance(where, str | bytes | os.PathLike):
        path = os.path.expanduser(os.fsencode(where))
        if b"\0" in path:
            raise ValueError(f"the path {path[:200]!r} has a null byte")
        return path
    if hasattr(where, "encoding") and hasattr(where, "buffer"):  # As sys.stdout has.
        _flush(where)
        where = where.buffer
    if hasattr(where, method):
        return _File(where)
    if hasattr(where, "fileno"):
        return int(where.fileno())
    if method == "read":
        return _File(io.BytesIO(memoryview(where)))
    raise TypeError(f"expected a path, a descriptor or a file, not {type(where).__name__}")


def _could_be_path(data: bytes) -> bool:
    """Arrow IPC always has a null byte. The other tests get a file of text its own message."""
    return 0 < len(data) < _PATH_MAX and b"\0" not in data and b"\n" not in data


def read_ipc(source: Any) -> Stream:
    """Reads either form of Arrow IPC from a path, bytes, a buffer, a file or a descriptor."""
    if isinstance(source, bytes) and not _could_be_path(source):
        source = io.BytesIO(source)
    elif isinstance(source, bytes) and not os.path.lexists(os.path.expanduser(source)):
        raise FileNotFoundError(errno.ENOENT, "neither Arrow IPC nor a file's path", source[:200])
    place = _place(source, "read")
    if not isinstance(place, _File):
        function = c.ipc_open if isinstance(place, bytes) else c.ipc_open_descriptor
        return Stream(create("stream", function, place))
    file = place.file
    seekable = file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek")
    callbacks = _native.READ_FILE, _native.SEEK_FILE if seekable else None, _native.RELEASE_OBJECT
    with place:
        _native.retain(place)
        try:
            handle = create("stream", c.ipc_open_callback, *callbacks, id(place))
        except Exception:
            _native.release(place)
            raise
    opened = Stream(handle, foreign=True)
    opened._source = place
    return opened


def write_ipc(
    data: Any,
    target: Any,
    *,
    form: str = "file",
    compression: str | None = None,
    timeout: float | None = None,
) -> None:
    """Writes whatever arrowdev.stream takes, from any device, to a path, file or descriptor."""
    if form not in _FORMS:
        raise ValueError(f"form is 'file' or 'stream', not {form!r}")
    if compression not in _COMPRESSIONS:
        raise ValueError(f"compression is None, 'lz4' or 'zstd', not {compression!r}")
    chosen = sized(_abi.IPCOptions, form=_FORMS[form], compression=_COMPRESSIONS[compression])
    place, how = _place(target, "write"), (ctypes.byref(chosen), nanoseconds(timeout))
    batches = stream(data)
    with batches._source:
        if isinstance(place, _File):
            with place:
                call(c.ipc_write_callback, batches._handle, _native.WRITE_FILE, id(place), *how)
        else:
            function = c.ipc_write if isinstance(place, bytes) else c.ipc_write_descriptor
            _interruptibly(partial(call, function, batches._handle, place, *how), batches)


def _interruptibly(write: Callable[[], None], batches: Stream) -> None:
    """A write cannot be resumed, so it runs on another thread while this one waits for Ctrl-C."""
    if batches._foreign or threading.current_thread() is not threading.main_thread():
        return write()
    done, failures = threading.Event(), []

    def run() -> None:
        try:
            write()
        except Exception as error:
            failures.append(error)
        done.set()

    thread = threading.Thread(target=run)
    try:
        try:
            thread.start()
        except RuntimeError:
            run()  # The interpreter is exiting, or has no thread to spare.
        done.wait()
    except BaseException:
        call(c.stream_cancel, batches._handle)
        if thread.ident is not None:
            done.wait()
        raise
    if failures:
        raise failures.pop()
