"""Sends bytes through an arena with ctypes alone. ARROWDEV_LIBRARY names the library."""

import ctypes
import os
from ctypes import byref, c_char, c_char_p, c_int32, c_int64, c_uint32, c_uint64
from pathlib import Path

built = Path(__file__).resolve().parents[1] / "build" / "libarrowdev.so"
library = ctypes.CDLL(os.environ.get("ARROWDEV_LIBRARY", str(built)))


class Error(ctypes.Structure):
    _fields_ = (
        ("status", c_int32),
        ("reason", c_int32),
        ("lane", c_int32),
        ("message", c_char * 4084),
    )


class ArenaOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("kind", c_int32),
        ("capacity", c_int64),
        ("segment_size", c_int64),
        ("lanes", c_int32),
        ("max_units", c_int32),
        ("name", c_char_p),
    )


def call(name: str, *arguments: object) -> None:
    error = Error()
    if library["arrowdev_" + name](*arguments, byref(error)):
        raise RuntimeError(error.message.decode())


arena, writer, reader, offset = c_uint64(), c_uint64(), c_uint64(), c_int64()
call("arena_create", byref(ArenaOptions(ctypes.sizeof(ArenaOptions), 0, 1 << 20)), byref(arena))
call("writer_open", arena, 0, byref(writer), None)
call("reader_open", arena, None, byref(reader))

sent, no_wait = b"hello from ctypes", c_int64(0)
size = c_int64(len(sent))
call("writer_begin_unit", writer, size, no_wait)
call("writer_write_binary", writer, sent, size, no_wait, byref(offset))
call("writer_commit_unit", writer, c_uint64(0), None)

received = ctypes.create_string_buffer(len(sent))
call("reader_copy_binary", reader, offset, size, received)
call("reader_end_unit", reader)
assert received.raw == sent
print(received.raw.decode())

call("reader_close", reader)
call("writer_close", writer)
call("arena_close", arena)
