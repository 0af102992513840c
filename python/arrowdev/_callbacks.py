"""Offers a Python iterator of arrays as an Arrow C stream.

Only reading runs Python code. The release callback is a C function, as it may run at exit.
"""

import ctypes
import errno
import threading
from collections.abc import Callable, Iterator

from . import _capsules
from ._array import DeviceArray
from ._calls import call
from ._layout import Layout
from ._library import address_of_function, c
from ._structs import ArrowArray, ArrowArrayStream, ArrowDeviceArrayStream


class Source:
    """The iterator that a stream and all its exports share."""

    def __init__(self, layout: Layout, arrays: Iterator[DeviceArray], device_type: int) -> None:
        self.layout = layout
        self.device_type = device_type
        self.problem = ctypes.create_string_buffer(4096)
        self._arrays = arrays
        # Unlike a generator, iter(function, sentinel) can go on after a timeout.
        self._resumes = isinstance(arrays, type(iter(int, None)))
        self._turn = threading.Lock()
        self._failure: str | None = None

    def take(self) -> DeviceArray | None:
        with self._turn:
            # A generator that raised looks like one that ended, and that would lose rows silently.
            if self._failure:
                raise OSError(f"the stream ended early, after {self._failure}")
            try:
                array = next(self._arrays, None)
            except BaseException as error:
                if not (self._resumes and isinstance(error, TimeoutError)):
                    self._failure = f"{type(error).__name__}: {error}"
                raise
        # A consumer trusts the schema, so an array of another would make it read out of bounds.
        if array is not None and not self.layout._describes(array.layout):
            raise ValueError(f"the stream is of {self.layout._root}, but it was given {array!r}")
        return array

    def export(self, name: bytes) -> object:
        capsule, address = _capsules.empty(name)
        if name is _capsules.STREAM:
            _CPU.fill(address, self)
        else:
            _DEVICE.fill(address, self)
            ArrowDeviceArrayStream.from_address(address).device_type = self.device_type
        return capsule


class _Callbacks:
    """The callbacks of one of the two stream structs."""

    def __init__(self, struct: type[ctypes.Structure], release: int) -> None:
        self._struct = struct
        self._release = release
        getter = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        self._functions = {
            "get_schema": getter(lambda stream, out: self._guarded(self._schema, stream, out)),
            "get_next": getter(lambda stream, out: self._guarded(self._next, stream, out)),
            "get_last_error": ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(self._last_error),
        }
        _capsules.retain(self)

    def fill(self, address: int, source: Source) -> None:
        stream = self._struct.from_address(address)
        for name, function in self._functions.items():
            setattr(stream, name, address_of_function(function))
        _capsules.retain(source)
        stream.private_data, stream.release = id(source), self._release

    def _source(self, stream: int) -> Source:
        found: Source = ctypes.cast(
            self._struct.from_address(stream).private_data, ctypes.py_object
        ).value
        return found

    def _guarded(self, step: Callable[[Source, int], None], stream: int, out: int) -> int:
        source = self._source(stream)
        try:
            step(source, out)
        except BaseException as error:
            said = f"{type(error).__name__}: {error}".encode(errors="replace")
            source.problem.value = said[-(len(source.problem) - 1) :]
            return errno.ETIMEDOUT if isinstance(error, TimeoutError) else errno.EIO
        return 0

    def _schema(self, source: Source, out: int) -> None:
        call(c.layout_export, source.layout._handle, out)

    def _next(self, source: Source, out: int) -> None:
        if (array := source.take()) is None:
            ctypes.memset(out, 0, ctypes.sizeof(ArrowArray))
        else:
            array._export(None, out, on_cpu=self._struct is ArrowArrayStream)

    def _last_error(self, stream: int) -> int:
        return ctypes.addressof(self._source(stream).problem)


_CPU = _Callbacks(ArrowArrayStream, _capsules.RELEASE_STREAM)
_DEVICE = _Callbacks(ArrowDeviceArrayStream, _capsules.RELEASE_DEVICE_STREAM)
