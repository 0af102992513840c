"""What the tests share."""

import ctypes
import importlib
import multiprocessing
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import contextmanager
from multiprocessing.reduction import ForkingPickler
from pathlib import Path

import pytest

import arrowdev

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 60
MIB = 1 << 20
# Keeps a stream busy for about a tenth of a second, so that a missing wait shows.
BUSY_CYCLES = 200_000_000
START_METHODS = ("fork", "spawn", "forkserver")


def skip(what, reason):
    """Skips, unless ARROWDEV_REQUIRE names what is missing."""
    if what in os.environ.get("ARROWDEV_REQUIRE", "").split(","):
        pytest.fail(f"{reason}, but ARROWDEV_REQUIRE names {what}")
    pytest.skip(reason, allow_module_level=True)


def need(module):
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        return skip(module.partition(".")[0], f"{module} is not installed")


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.002)


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def mapping_at(address):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if start <= address < end:
            return line
    raise AssertionError("nothing is mapped there")


class Guarded:
    """Its lock stops pickle, so only the reducer that multiprocessing was given can carry it."""

    def __init__(self, value):
        self.value, self.lock = value, threading.Lock()


ForkingPickler.register(Guarded, lambda guarded: (Guarded, (guarded.value,)))


@contextmanager
def worker(target, *arguments, method="fork"):
    process = multiprocessing.get_context(method).Process(target=target, args=arguments)
    process.start()
    try:
        yield process
        process.join(PATIENCE)
        assert process.exitcode is not None
    finally:
        process.kill()
        process.join()


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def run(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=3 * PATIENCE, **options)


def script(source, **options):
    return run("-c", textwrap.dedent(source), **options)


def passed(obj, capacity=8 * MIB, **options):
    """Gives the object as a channel delivers it."""
    with arrowdev.Channel(capacity, **options) as channel:
        channel.send(obj, timeout=PATIENCE)
        return channel.recv(timeout=PATIENCE)


def held(channel):
    return sum(lane["held_units"] for lane in channel.stats())


@contextmanager
def counted():
    """Fills a dict with how much each counter rose."""
    before, rise = arrowdev.stats(), {}
    yield rise
    rise.update({name: value - before[name] for name, value in arrowdev.stats().items()})


class FakeGPU:
    """The controls of the fake CUDA driver."""

    # Some of fakegpu_counter.
    CALLS, PINS, LIVE_DEVICE_BYTES, LIVE_PINS = 7, 9, 13, 14

    def __init__(self, path):
        self._library = ctypes.CDLL(path)

    def __getattr__(self, name):
        function = self._library["fakegpu_" + name]
        function.restype = ctypes.c_size_t
        return lambda *arguments: function(*map(ctypes.c_size_t, arguments))

    def read(self, stream, address, size):
        """Reads device memory as a kernel on that stream would."""
        target = ctypes.create_string_buffer(size)
        self.kernel_read(stream, ctypes.addressof(target), address, size)
        self.settle()
        return target.raw

    @contextmanager
    def stalled(self):
        self.stall_device(0, 1)
        try:
            yield
        finally:
            self.stall_device(0, 0)
