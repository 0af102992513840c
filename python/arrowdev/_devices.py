"""Devices, the options that name them, and their counters."""

import ctypes
import itertools
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _abi
from ._library import c, call, fields, int64, nanoseconds, sized, wait

CPU, CUDA, ROCM = 1, 2, 10
TYPES = {
    "best": 0,
    "cpu": CPU,
    "cuda": CUDA,
    "cuda_host": 3,
    "opencl": 4,
    "vulkan": 7,
    "metal": 8,
    "rocm": ROCM,
    "rocm_host": 11,
    "cuda_managed": 13,
}
_NAMES = {number: name for name, number in TYPES.items()}
HOST_TYPES = frozenset((CPU, TYPES["cuda_host"], TYPES["rocm_host"], TYPES["cuda_managed"]))


class DriverHandles(NamedTuple):
    """What another runtime needs to share a device. Those that its API lacks are 0."""

    context: int
    device: int
    instance: int
    stream: int
    queue_family: int


class Device:
    """A device, by Arrow's device type and an id. It equals its name, such as "cuda:0"."""

    __slots__ = ("id", "type")

    def __init__(self, type: int, id: int) -> None:
        self.type = type
        self.id = id

    def __str__(self) -> str:
        name = _NAMES.get(self.type, f"type{self.type}")
        return name if self.type == CPU or self.id < 0 else f"{name}:{self.id}"

    def __repr__(self) -> str:
        return f"<arrowdev.Device {self}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device | str) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def info(self) -> dict[str, Any]:
        """Gives the fields of arrowdev_device_info: model, driver, memory_bytes and so on."""
        return fields(_find(str(self)))

    def handles(self) -> DriverHandles:
        """Starts the device if need be, and gives its driver's handles."""
        found = sized(_abi.DeviceHandles)
        call(c.device_open, self.type, self.id, ctypes.byref(found))
        return DriverHandles(*(getattr(found, name) for name in DriverHandles._fields))

    def limit_pool(self, max_idle_bytes: int) -> None:
        """Caps the idle memory that is kept for reuse. 0 turns pooling off."""
        call(c.device_limit_pool, self.type, self.id, int64(max_idle_bytes, "max_idle_bytes"))

    def trim_pool(self, timeout: float | None = None) -> None:
        """Gives idle memory back to the driver."""
        call(c.device_trim_pool, self.type, self.id, nanoseconds(timeout))


def listed(describe: Callable[..., int], kind: type[ctypes.Structure]) -> Iterator[Any]:
    """Yields the info struct of each backend or device."""
    for index in itertools.count():
        info = sized(kind)
        try:
            call(describe, index, ctypes.byref(info))
        except EOFError:
            return
        yield info


def _find(name: str) -> _abi.DeviceInfo:
    info = sized(_abi.DeviceInfo)
    call(c.device_find, name.encode(), ctypes.byref(info))
    return info


def devices() -> list[Device]:
    """Lists the devices present, the CPU first."""
    found = listed(c.device_describe, _abi.DeviceInfo)
    return [Device(info.device_type, info.device_id) for info in found]


def device(name: object = "best") -> Device:
    """Looks up a device. "best" is the first GPU, or else the CPU."""
    return _look_up(name)


def _look_up(name: object) -> Device:
    info = _find(name_of(name))
    return Device(info.device_type, info.device_id)


def name_of(device: object) -> str:
    """Spells a device's name. A number is that GPU, as in PyTorch."""
    if isinstance(device, int) and not isinstance(device, bool):
        torch = sys.modules.get("torch")
        return f"{'rocm' if torch and torch.version.hip else 'cuda'}:{device}"
    return str(device).lower()


def parse(name: object) -> tuple[int, int | None]:
    """Gives a name's device type and id, whether or not that device is present."""
    kind, colon, number = name_of(name).partition(":")
    if kind not in TYPES or (colon and not number.isdecimal()):
        raise ValueError(
            f"{name!r} names no device; use one of {', '.join(TYPES)}, with an optional id as in "
            "'cuda:1'"
        )
    return TYPES[kind], int64(int(number), "the device id") if colon else None


def stream_handle(stream: Any) -> int:
    """Gives the driver's handle for an int, or a stream of PyTorch, CuPy or cuda.core."""
    if isinstance(stream, int):
        return stream
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    for name in ("cuda_stream", "ptr"):
        if hasattr(stream, name):
            return int(getattr(stream, name))
    raise TypeError(f"a stream is a driver's handle as an int, or an object with one: {stream!r}")


def options(flags: int = 0, stream: Any = None) -> Any:
    """Gives a pointer to an arrowdev_options."""
    if stream is None:
        return ctypes.byref(sized(_abi.Options, flags=flags))
    flags |= _abi.HAS_STREAM
    return ctypes.byref(sized(_abi.Options, flags=flags, stream=stream_handle(stream)))


def placed(kind: type[ctypes.Structure], name: object, stream: Any, flags: int) -> Any:
    """Makes an options struct that names a device and a stream."""
    device_type, device_id = parse(name)
    made = sized(kind, flags=flags, device_type=device_type)
    if device_id is not None and device_type != CPU:
        made.flags |= _abi.HAS_DEVICE_ID
        made.device_id = device_id
    if stream is not None:
        made.flags |= _abi.HAS_STREAM
        made.stream = stream_handle(stream)
    return made


def transfer_options(name: object, stream: Any, fallback: bool, copy: bool = False) -> Any:
    flags = (_abi.CPU_FALLBACK if fallback else 0) | (_abi.ALWAYS_COPY if copy else 0)
    return placed(_abi.TransferOptions, name, stream, flags)


def destination(name: object, stream: Any, fallback: bool, copy: bool = False) -> Any:
    """Gives a pointer to an arrowdev_transfer_options."""
    return ctypes.byref(transfer_options(name, stream, fallback, copy))


def stats(device: object = None) -> dict[str, int]:
    """Gives this process's counters by name, in total or for one device."""
    of = Device(0, 0) if device is None else _look_up(device)
    counters, value = {}, ctypes.c_int64()
    for counter in itertools.takewhile(c.counter_name, itertools.count()):
        call(c.counter_read, counter, of.type, of.id, ctypes.byref(value))
        counters[c.counter_name(counter).decode()] = value.value
    return counters


def drain(timeout: float | None = None) -> None:
    """Waits for the releases that are waiting on a device, and runs them."""
    wait(c.release_drain, timeout=timeout)
