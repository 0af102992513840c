"""The producer's side of Python's DLPack protocol."""

import ctypes
from typing import Any

from . import _abi, _capsules
from ._calls import int32, wait
from ._devices import CUDA, HOST_TYPES, ROCM, TYPES, Device, stream_handle
from ._handles import Handle
from ._library import c

# The number that DLPack gives the default stream. The driver's handle for it is 0.
_DEFAULT_STREAM = {CUDA: 1, TYPES["cuda_managed"]: 1, ROCM: 0}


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


def export(
    array: Handle,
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
        options.flags |= _abi.HAS_STREAM
        options.stream = stream
    name = _capsules.TENSOR
    if max_version is None or max_version[0] < 1:
        name = _capsules.OLD_TENSOR
        options.flags |= _abi.UNVERSIONED
    tensor = ctypes.c_size_t()
    how, out = ctypes.byref(options), ctypes.byref(tensor)
    try:
        wait(lambda ns, error: c.tensor_export(array, how, ns, out, error), None)
    except NotImplementedError as error:
        raise BufferError(str(error)) from None
    return _capsules.of_tensor(tensor.value, name)


def to_numpy(source: Any, dtype: Any, copy: bool | None) -> Any:
    """Implements __array__, so that numpy.asarray shares the data or says why it cannot."""
    import numpy

    if source.device.type not in HOST_TYPES:
        raise BufferError(f'the data is on {source.device}; call .to("cpu") first')
    shared = numpy.from_dlpack(source)
    return numpy.asarray(shared, dtype) if copy is None else numpy.array(shared, dtype, copy=copy)
