"""Measures what many workers cost to start and to keep: one line of JSON for each round.

In these rows the time is the CPU time of all the processes.
"""

import importlib
import multiprocessing
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from loaders import FORK, POOLS, Work, make_loader, memory, run, whole_cpu_seconds
from rows import OURS, Sample

SMALL_BYTES, LARGE_BYTES, ITEMS_EACH = 256, 1 << 20, 4
# Idle memory goes back within the first. The second is how often PyTorch's workers poll.
SETTLE_SECONDS, IDLE_SECONDS = 6, 5


def start(kind: str, name: str, workers: int, size: int, midway: Callable[[], None]) -> Any:
    """Gives a loader or a pool whose workers have made their items, and are idle."""
    count = ITEMS_EACH * workers
    if kind == "pool":
        started = importlib.import_module(POOLS[name]).ProcessPoolExecutor(workers, FORK)
        items = started.map(np.negative, [np.ones(size, np.uint8)] * count)
    else:
        samples = [importlib.import_module("torch").ones(size // 4)] * count
        items = started = make_loader(f"{name}, {workers} workers, persistent", samples, 1)
    for number, _ in enumerate(items, 1):
        if number == count // 2:
            midway()
    return started


def stop(started: Any) -> None:
    getattr(started, "shutdown", lambda: started._iterator._shutdown_workers())()
    assert not multiprocessing.active_children()


def prepare(kind: str, name: str) -> None:
    """Imports are not timed. Starting the library in this process is."""
    if kind == "pool":
        _ = importlib.import_module(POOLS[name]).ProcessPoolExecutor
    else:
        make_loader(name, [0], 1)


def figures(cpu: float, peak: int) -> list[Sample]:
    return [{"seconds_per_item": cpu, "cpu_seconds_per_item": cpu, "peak_rss_bytes": peak}]


def measure_start(kind: str, workers: int, size: int, name: str, seconds: float) -> list[Sample]:
    prepare(kind, name)
    shared, cpu, peak = memory()[1], whole_cpu_seconds(), 0

    def weigh() -> None:
        """Memory is at its highest once every queue has filled."""
        nonlocal cpu, peak
        time.sleep(1)
        before = time.thread_time()
        peak = sum(memory()) - shared
        cpu += time.thread_time() - before

    stop(start(kind, name, workers, size, weigh))
    return figures(whole_cpu_seconds() - cpu, peak)


def measure_idle(kind: str, name: str, seconds: float) -> list[Sample]:
    shared = memory()[1]
    started = start(kind, name, 32, LARGE_BYTES, lambda: None)
    time.sleep(SETTLE_SECONDS)
    cpu = whole_cpu_seconds()
    time.sleep(IDLE_SECONDS)
    result = figures((whole_cpu_seconds() - cpu) / IDLE_SECONDS, sum(memory()) - shared)
    stop(started)
    return result


def works_of(kind: str, package: str, names: list[str]) -> list[Work]:
    def starting(workers: int, items: str, size: int) -> Work:
        title = f"CPU time to start and stop a {kind} of {workers} workers, with 4 {items} each"
        return Work(title, package, partial(measure_start, kind, workers, size), names)

    idle = f"CPU time in each second for a {kind} of 32 idle workers, after items of 1 MiB"
    return [
        starting(100, "small items", SMALL_BYTES),
        starting(32, "small items", SMALL_BYTES),
        starting(32, "items of 1 MiB", LARGE_BYTES),
        Work(idle, package, partial(measure_idle, kind), names),
    ]


if __name__ == "__main__":
    run(*works_of("pool", "numpy", list(POOLS)), *works_of("loader", "torch", [OURS, "PyTorch"]))
