"""Arrow IPC files and streams."""

import ctypes
import os
from typing import Any

from . import _abi
from ._calls import call, int32, nanoseconds, sized
from ._handles import create
from ._library import c
from ._streams import Stream, stream

_FORMS = {"file": _abi.FORM_FILE, "stream": _abi.FORM_STREAM}
_COMPRESSIONS = {
    None: _abi.COMPRESSION_NONE,
    "lz4": _abi.COMPRESSION_LZ4,
    "zstd": _abi.COMPRESSION_ZSTD,
}


def _place(where: Any) -> bytes | int:
    """Gives a path or a descriptor."""
    if isinstance(where, int):
        return int32(where, "the descriptor")
    if hasattr(where, "fileno"):
        if hasattr(where, "flush"):
            where.flush()
        return int(where.fileno())
    path = os.fsencode(where)
    if b"\0" in path:
        raise ValueError(f"the path {where!r} has a null byte")
    return path


def read_ipc(source: Any) -> Stream:
    """Reads either form of Arrow IPC from a path, a descriptor, or an object with fileno()."""
    place = _place(source)
    function = c.ipc_open if isinstance(place, bytes) else c.ipc_open_descriptor
    return Stream(create("stream", function, place))


def write_ipc(
    data: Any,
    target: Any,
    *,
    form: str = "file",
    compression: str | None = None,
    timeout: float | None = None,
) -> None:
    """Writes the record batches of whatever arrowdev.stream takes, from any device."""
    if form not in _FORMS:
        raise ValueError(f"form is 'file' or 'stream', not {form!r}")
    if compression not in _COMPRESSIONS:
        raise ValueError(f"compression is None, 'lz4' or 'zstd', not {compression!r}")
    chosen = sized(_abi.IPCOptions, form=_FORMS[form], compression=_COMPRESSIONS[compression])
    place = _place(target)
    function = c.ipc_write if isinstance(place, bytes) else c.ipc_write_descriptor
    call(function, stream(data)._handle, place, ctypes.byref(chosen), nanoseconds(timeout))
