"""Tensors, and the producer's side of Python's DLPack protocol."""

import ctypes
import math
import sys
from typing import Any

from . import _abi, _native
from ._devices import CUDA, HOST_TYPES, ROCM, TYPES, Device, stream_handle
from ._library import c, int32, sized

# The number that DLPack gives the default stream. The driver's handle for it is 0.
_DEFAULT_STREAM = {CUDA: 1, TYPES["cuda_managed"]: 1, ROCM: 0}

# DLPack's type code and width, by the name that NumPy and PyTorch share.
DTYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (32, 64, 128)},
    "bfloat16": (4, 16),
    "bool": (6, 8),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
}


class Tensor:
    """An n-dimensional array on a device. Hand it to torch, cupy or jax with from_dlpack."""

    def __init__(
        self,
        data: Any,
        dtype: str,
        shape: tuple[int, ...],
        fortran: bool = False,
        *,
        strides: tuple[int, ...] | None = None,
    ) -> None:
        """Takes a DeviceArray of its bytes. Strides are in elements."""
        if strides is None:
            steps = (shape[:i] if fortran else shape[i + 1 :] for i in range(len(shape)))
            strides = tuple(map(math.prod, steps))
        self._data = data
        self._strides = strides
        self.dtype = dtype
        self.shape = shape

    @property
    def device(self) -> Device:
        found: Device = self._data.device
        return found

    def to(self, device: object, fallback: bool = False, **options: Any) -> "Tensor":
        """Gives the tensor on another device, as DeviceArray.to does."""
        moved = self._data.to(device, fallback, **options)
        return Tensor(moved, self.dtype, self.shape, strides=self._strides)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[Any, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        ndim = len(self.shape)
        numbers = (ctypes.c_int64 * (2 * ndim))(*self.shape, *self._strides)
        how = sized(_abi.TensorOptions, flags=_abi.EXCLUSIVE, ndim=ndim)
        how.type_code, how.type_bits = DTYPES[self.dtype]
        how.shape = ctypes.addressof(numbers)
        how.strides = how.shape + 8 * ndim
        return export_tensor(self._data._handle, how, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return device_of(self.device)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return to_numpy(self, dtype, copy)

    def __repr__(self) -> str:
        return f"<arrowdev.Tensor {self.dtype} {self.shape} on {self.device}>"


def device_of(device: Device) -> tuple[int, int]:
    """DLPack numbers device types as Arrow does, but its id is small and 0 for host memory."""
    known = device.type not in HOST_TYPES and 0 <= device.id < 2**31
    return device.type, device.id if known else 0


def stream_number(device_type: int, stream: Any) -> int | None:
    """Gives what a producer's __dlpack__ takes for a stream, or for the default one."""
    if stream is None:
        return _DEFAULT_STREAM.get(device_type)
    handle = stream_handle(stream)
    return _DEFAULT_STREAM.get(device_type, handle) if handle in (0, 1) else handle


def _lasts(stream: int) -> bool:
    """PyTorch and JAX keep their streams for good. CuPy destroys one with its Python object."""
    cupy = sys.modules.get("cupy")
    return cupy is None or stream != cupy.cuda.get_current_stream().ptr


def export_tensor(
    array: _native.Handle,
    options: _abi.TensorOptions,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[Any, int] | None,
    copy: bool | None,
) -> object:
    """Implements __dlpack__."""
    options.flags |= _abi.ARRAY_API
    if copy is not False:
        options.flags |= _abi.ALWAYS_COPY if copy else _abi.ALLOW_COPY
    if dl_device is not None:
        options.device_type, options.device_id = (int32(int(n), "dl_device") for n in dl_device)
    if stream is not None:
        if not isinstance(stream, int):
            raise TypeError(f"stream is an int or None, not {type(stream).__name__}")
        if not -1 <= stream < 2**64:
            raise ValueError(f"DLPack does not allow stream={stream}")
        options.flags |= _abi.HAS_STREAM | (_abi.LASTING_STREAM if _lasts(stream) else 0)
        options.stream = stream
    name = "dltensor_versioned"
    if max_version is None or max_version[0] < 1:
        name = "dltensor"
        options.flags |= _abi.UNVERSIONED
    tensor = ctypes.c_size_t()
    how, out = ctypes.byref(options), ctypes.byref(tensor)
    try:
        _native.repeat(lambda ns, error: c.tensor_export(array, how, ns, out, error), None)
    except NotImplementedError as error:
        raise BufferError(str(error)) from None
    return _native.tensor_capsule(tensor.value, name)


def to_numpy(source: Any, dtype: Any, copy: bool | None) -> Any:
    """Implements __array__, so that numpy.asarray shares the data or says why it cannot."""
    import numpy

    if source.device.type not in HOST_TYPES:
        raise BufferError(f'the data is on {source.device}; call .to("cpu") first')
    shared = numpy.from_dlpack(source)
    return numpy.asarray(shared, dtype) if copy is None else numpy.array(shared, dtype, copy=copy)
