"""Measures a fork, and its child's exit, while the parent keeps arrays of 1 MiB.

Usage: python_fork.py first|later|ordinary BYTES SECONDS
The first fork since the arrays were received remaps them. Later ones only keep them for the child.
"""

import json
import os
import resource
import sys
import time

import numpy as np

import arrowdev

MIB = 1 << 20


def keep(channel: arrowdev.Channel, way: str, size: int) -> list[object]:
    kept = []
    for _ in range(size // MIB):
        channel.send(np.ones(MIB, "u1"))
        array = channel.recv()
        array.max()
        kept.append(array.copy() if way == "ordinary" else array)
    return kept


def fork() -> tuple[float, float]:
    start, cpu = time.perf_counter(), time.process_time()
    if (child := os.fork()) == 0:
        os._exit(0)
    usage = os.wait4(child, 0)[2]
    return time.perf_counter() - start, time.process_time() - cpu + usage.ru_utime + usage.ru_stime


def main(way: str, size: int, seconds: float) -> None:
    with arrowdev.Channel() as channel:
        kept = keep(channel, way, size)
        fork()
        times: list[tuple[float, float]] = []
        end = time.perf_counter() + seconds
        while not times or time.perf_counter() < end:
            if way == "first":
                kept.clear()
                fork()
                kept += keep(channel, way, size)
            times.append(fork())
    wall, cpu = np.mean(times, axis=0)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    print(
        json.dumps({"seconds_per_item": wall, "cpu_seconds_per_item": cpu, "peak_rss_bytes": peak})
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
