"""The producer's side of Python's DLPack protocol."""

import ctypes
from typing import Any

from . import _abi, _capsules
from ._calls import FOREVER, call, wait
from ._devices import CPU, CUDA, HOST_TYPES, ROCM, TYPES, Device, destination
from ._handles import Handle, create
from ._library import c

_LEGACY_STREAM = {CUDA: 1, TYPES["cuda_managed"]: 1, ROCM: 0}
_FORBIDDEN_STREAMS = {CUDA: (0,), ROCM: (1, 2)}


def device_of(device: Device) -> tuple[int, int]:
    """DLPack numbers device types as Arrow does, but its id is small and 0 for host memory."""
    known = device.type not in HOST_TYPES and 0 <= device.id < 2**31
    return device.type, device.id if known else 0


def legacy_stream(device_type: int) -> int | None:
    return _LEGACY_STREAM.get(device_type)


def _set_stream(options: _abi.TensorOptions, device_type: int, stream: int | None) -> None:
    if stream is None:
        stream = legacy_stream(device_type)
    elif not isinstance(stream, int):
        raise TypeError(f"stream is an int or None, not {type(stream).__name__}")
    elif stream < -1 or stream in _FORBIDDEN_STREAMS.get(device_type, ()):
        raise ValueError(f"DLPack does not allow stream={stream} on this device")
    elif device_type == CPU and stream != -1:
        raise ValueError("data on the CPU takes no stream; pass stream=None")
    if stream == -1:
        options.flags |= _abi.NO_WAIT
    elif stream is not None:
        options.flags |= _abi.HAS_STREAM
        options.stream = stream


def export(
    array: Handle,
    device: Device,
    options: _abi.TensorOptions,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[Any, int] | None,
    copy: bool | None,
) -> object:
    """Implements __dlpack__."""
    if dl_device is not None and (int(dl_device[0]), dl_device[1]) != device_of(device):
        source, device = device, Device(int(dl_device[0]), dl_device[1])
        if copy is False:
            raise BufferError(f"going from {source} to {device} needs a copy, but copy is False")
        try:
            target = destination(device, None, fallback=False)
        except ValueError as error:
            raise BufferError(str(error)) from None
        array = create("array", c.array_transfer, array, target, FOREVER)
    if copy:
        options.flags |= _abi.ALWAYS_COPY
    name = _capsules.TENSOR
    if max_version is None or max_version[0] < 1:
        name = _capsules.OLD_TENSOR
        options.flags |= _abi.UNVERSIONED
    _set_stream(options, device.type, stream)
    if not options.flags & (_abi.HAS_STREAM | _abi.NO_WAIT):
        wait(lambda ns, error: c.array_wait(array, None, ns, error), None)
    tensor = ctypes.c_size_t()
    try:
        call(c.tensor_export, array, ctypes.byref(options), FOREVER, ctypes.byref(tensor))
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
