"""The library's counters."""

import ctypes
import itertools

from . import _devices
from ._calls import call, wait
from ._library import c


def stats(device: object = None) -> dict[str, int]:
    """Gives this process's counters by name, in total or for one device."""
    of = _devices.Device(0, 0) if device is None else _devices.device(device)
    counters, value = {}, ctypes.c_int64()
    for counter in itertools.takewhile(c.counter_name, itertools.count()):
        call(c.counter_read, counter, of.type, of.id, ctypes.byref(value))
        counters[c.counter_name(counter).decode()] = value.value
    return counters


def drain(timeout: float | None = None) -> None:
    """Waits for the releases that are waiting on a device, and runs them."""
    wait(c.release_drain, timeout)
