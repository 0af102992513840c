"""Measures the Python package beside its peers, and prints one line of JSON for each round."""

import argparse
import gc
import importlib
import importlib.util
import itertools
import json
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import numpy as np

from python_transports import FORK, TRANSPORTS, random_payload

# The package of this checkout, in the processes that measure too.
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "python"))

KIB, MIB = 1 << 10, 1 << 20
# Each size, and the items that every transport may have in flight.
SLOTS = {4 * KIB: 32, 64 * KIB: 16, MIB: 6, 32 * MIB: 6}
WORKS = {
    "Channel, dict with NumPy array": ("our channel", "SPDL pool"),
    "Channel with no capacity": ("our growing channel", "our channel"),
    "Channel while tracing": ("our traced channel", "our channel"),
    "Inside SPDL, pool": ("our pool", "SPDL pool"),
    "Inside SPDL, ring": ("our ring", "SPDL ring"),
    "Python, raw buffers": ("our buffers", "iceoryx2", "DataLoader", "multiprocessing.Queue"),
}
ONLY_SIZE = {"Channel while tracing": 64 * KIB}
SHOWN = {"our channel": "a plain Channel with a capacity"}
Figures = dict[str, Any]


def cpu_seconds(pids: list[int]) -> float:
    """Reads the clock of each process, whose id is made as clock_getcpuclockid makes it."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in pids)


def peak_bytes(pids: list[int]) -> int:
    statuses = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids)
    return KIB * sum(map(int, re.findall(r"VmHWM:\s*(\d+)", statuses)))


def checksum(buffer: Any) -> Any:
    return np.bitwise_xor.reduce(np.frombuffer(buffer, np.uint64))


def consume(items: Iterator[Any], read: Callable[[Any], None] | None, seconds: float) -> int:
    """Takes items for at least that long, looking at the clock seldom. Gives their number."""
    end, count = time.perf_counter() + seconds, 0
    while time.perf_counter() < end:
        step = 1 + count // 8
        for item in itertools.islice(items, step):
            if read:
                read(item)
        count += step
    return count


def measure(name: str, size: int, seconds: float) -> list[Figures]:
    transport, payload = TRANSPORTS[name], random_payload(size)
    expected, results = checksum(payload), []

    def read(item: Any) -> None:
        if checksum(transport.payload(item)) != expected:
            raise RuntimeError(f"{name} delivered other bytes than were sent")

    with transport.start(payload, SLOTS[size]) as items:
        # Before any timing the worker gets as far ahead as it may, of a loop that holds two items
        # as it turns. So a channel that grows has grown, and then every slot is touched.
        held = next(items), next(items)
        time.sleep(0.05 + size * 8e-9)
        del held
        for _ in range(2 * SLOTS[size]):
            read(next(items))
        consume(items, read, seconds / 3)
        processes = [multiprocessing.current_process(), *multiprocessing.active_children()]
        pids = [process.pid for process in processes if process.pid]
        for receiver, reader in (("takes", None), ("reads", read)):
            consume(items, reader, seconds / 5)
            start, cpu = time.perf_counter(), cpu_seconds(pids)
            count = consume(items, reader, seconds)
            results.append(
                {
                    "receiver": receiver,
                    "seconds_per_item": (time.perf_counter() - start) / count,
                    "cpu_seconds_per_item": (cpu_seconds(pids) - cpu) / count,
                    "peak_rss_bytes": peak_bytes(pids),
                }
            )
        del items
    gc.collect()
    return results


def measure_afresh(name: str, size: int, seconds: float) -> list[Figures]:
    """Runs in a process that has imported only this peer, and forks so that peaks start low."""
    if module := TRANSPORTS[name].module:
        importlib.import_module(module)
    with ProcessPoolExecutor(1, FORK) as fresh:
        return fresh.submit(measure, name, size, seconds).result()


def available(name: str) -> bool:
    module = TRANSPORTS[name].module
    if module and not importlib.util.find_spec(module.partition(".")[0]):
        print(f"not measured: {name}, since {module} is not installed", file=sys.stderr)
        return False
    return True


def start_silent_tracker() -> None:
    """Python's tracker prints a traceback for each segment that SPDL's arenas unlink."""
    with open(os.devnull, "w") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        resource_tracker.ensure_running()
        os.dup2(stderr, 2)
        os.close(stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.25, help="of each measurement")
    parser.add_argument("--only", default="", help="a pattern that picks among 'WORK, SIZE'")
    options = parser.parse_args()

    start_silent_tracker()
    present = [name for name in TRANSPORTS if available(name)]
    with ExitStack() as stack:
        spawn = multiprocessing.get_context("spawn")
        hosts = {name: stack.enter_context(ProcessPoolExecutor(1, spawn)) for name in present}
        for size, number in itertools.product(SLOTS, range(1, options.rounds + 1)):
            works = [work for work in WORKS if re.search(options.only, f"{work}, {size}")]
            works = [work for work in works if ONLY_SIZE.get(work, size) == size]
            names = [name for name in present if any(name in WORKS[work] for work in works)]
            if names:
                print(f"Python, {size} bytes, round {number} of {options.rounds}", file=sys.stderr)
            for name in names if number % 2 else reversed(names):
                rounds = hosts[name].submit(measure_afresh, name, size, options.seconds).result()
                for work, figures in itertools.product(works, rounds):
                    if name in WORKS[work]:
                        shown = "arrowdev" if name == WORKS[work][0] else SHOWN.get(name, name)
                        labels = {"work": work, "size": size, "transport": shown}
                        print(json.dumps(labels | figures), flush=True)


if __name__ == "__main__":
    main()
