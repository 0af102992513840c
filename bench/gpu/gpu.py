"""Worker to first kernel: our DataLoader and a bare Channel, beside PyTorch's DataLoader.

Forked workers offer ready batches, and the consumer launches a kernel on each. A round measures
seconds_per_item with the workers running freely, then kernel_start_seconds with one batch at a
time: from the worker's offer until the kernel is seen to have run. CPU time and peak memory are
summed over the consumer and the workers, so shared pages count once for each.

It prints a line of JSON for each round, and progress on stderr.
"""

import argparse
import contextlib
import importlib.util
import itertools
import json
import multiprocessing
import os
import platform
import shutil
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

if __name__ == "__main__" and importlib.util.find_spec("torch") is None:
    print("gpu.py: skipped: PyTorch is not installed", file=sys.stderr)
    sys.exit(0)

import numpy
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

import arrowdev
import arrowdev.torch

WORK = "GPU: worker to first kernel"
SIZES = (1 << 20, 32 << 20)
WORKERS = 2
PREFETCH = 2
PAYLOADS = 3
WARM_UP_ITEMS = 16
SINGLE_ITEMS = 5
TURN_SECONDS = 0.3
TIMEOUT_SECONDS = 60
FORK = multiprocessing.get_context("fork")

Item = dict[str, Any]


class Workload(IterableDataset[Item]):  # type: ignore[misc]
    """The workers' side, the same for every transport.

    A worker offers a batch only when it is given a permit. So a turn begins and ends with nothing
    in flight, and one transport's workers are idle while another's run.
    """

    def __init__(self, payloads: list[Any]) -> None:
        self._payloads = payloads
        self._permits = [FORK.Semaphore(0) for _ in range(WORKERS)]
        self._turns = itertools.cycle(self._permits)
        self._stopped = FORK.RawValue("b", 0)
        self.pids = FORK.RawArray("i", WORKERS)

    def permit(self, count: int) -> None:
        for permits in itertools.islice(self._turns, count):
            permits.release()

    def stop(self) -> None:
        self._stopped.value = 1
        self.permit(WORKERS)

    def items(self, worker: int) -> Iterator[Item]:
        self.pids[worker] = os.getpid()
        for which in itertools.cycle(range(PAYLOADS)):
            self._permits[worker].acquire()
            if self._stopped.value:
                return
            # An array, since a tensor would move to shared memory once and be sent free after.
            yield {"x": self._payloads[which], "which": which, "offered": time.monotonic()}

    def __iter__(self) -> Iterator[Item]:
        info = get_worker_info()
        assert info is not None
        return self.items(info.id)


def send_items(channel: Any, workload: Workload, worker: int) -> None:
    with channel.writer(worker) as writer:
        for item in workload.items(worker):
            writer.send(item)


def our_name(device: Any) -> str:
    """PyTorch calls an AMD card "cuda" too."""
    return str(device).replace("cuda", "rocm") if torch.version.hip else str(device)


def through_channel(workload: Workload, device: Any) -> Iterator[Item]:
    with arrowdev.Channel(writers=WORKERS) as channel:
        workers = [
            FORK.Process(target=send_items, args=(channel, workload, worker), daemon=True)
            for worker in range(WORKERS)
        ]
        for process in workers:
            process.start()
        for item in channel.to(our_name(device), prefetch=PREFETCH, timeout=TIMEOUT_SECONDS):
            yield {**item, "x": torch.from_dlpack(item["x"])}
        for process in workers:
            process.join(TIMEOUT_SECONDS)


LOADER_OPTIONS: dict[str, Any] = {
    "batch_size": None,
    "num_workers": WORKERS,
    "prefetch_factor": PREFETCH,
    "multiprocessing_context": FORK,
    "timeout": TIMEOUT_SECONDS,
}


def through_our_loader(workload: Workload, device: Any) -> Iterator[Item]:
    yield from arrowdev.torch.DataLoader(workload, device=our_name(device), **LOADER_OPTIONS)


def through_loader(workload: Workload, device: Any) -> Iterator[Item]:
    for item in DataLoader(workload, pin_memory=device.type == "cuda", **LOADER_OPTIONS):
        yield {**item, "x": item["x"].to(device, non_blocking=True)}


TRANSPORTS = {
    "arrowdev": through_our_loader,
    "arrowdev.Channel": through_channel,
    "DataLoader": through_loader,
}


def cpu_seconds(pid: int) -> float:
    # The clock that clock_getcpuclockid gives on Linux, which Python does not wrap.
    return time.clock_gettime(~pid << 3 | 2)


def peak_rss_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return sum(int(line.split()[1]) << 10 for line in status.splitlines() if "VmHWM" in line)


class Pipeline:
    """One transport, with workers that last through all the rounds."""

    def __init__(self, name: str, payloads: list[Any], device: Any) -> None:
        self.name = name
        self._device = device
        self._workload = Workload(payloads)
        self._items = TRANSPORTS[name](self._workload, device)
        self._expected = {
            "takes": [int(payload[-1]) for payload in payloads],
            "reads": [int(payload.sum(dtype=numpy.int32)) for payload in payloads],
        }
        self._results: list[tuple[Any, int]] = []
        self._counts: dict[str, int] = {}

    def _run(self, receiver: str, count: int) -> float:
        """Runs a kernel on each of count batches. Returns when the last of them was offered."""
        self._workload.permit(count)
        for _ in range(count):
            item = next(self._items)
            batch = item["x"] if receiver == "reads" else item["x"][-1:]
            expected = self._expected[receiver][item["which"]]
            self._results.append((batch.sum(dtype=torch.int32), expected))
        if self._device.type == "cuda":
            torch.cuda.synchronize(self._device)
        return float(item["offered"])

    def _check(self) -> None:
        sums, expected = zip(*self._results, strict=True)
        self._results.clear()
        if sums[0].device != self._device:
            sys.exit(f"gpu.py: {self.name} delivered to {sums[0].device}, not {self._device}")
        if torch.stack(sums).tolist() != list(expected):
            sys.exit(f"gpu.py: {self.name} delivered wrong data")

    def warm_up(self) -> None:
        """Starts the workers, fills the allocators' caches, and sizes the turns."""
        self._run("reads", WARM_UP_ITEMS)
        for receiver in self._expected:
            start = time.monotonic()
            self._run(receiver, WARM_UP_ITEMS)
            fitting = int(WARM_UP_ITEMS * TURN_SECONDS / (time.monotonic() - start))
            self._counts[receiver] = max(fitting, WARM_UP_ITEMS)
        self._check()

    def measure(self, receiver: str) -> dict[str, float]:
        count, pids = self._counts[receiver], [os.getpid(), *self._workload.pids]
        cpu_start, start = sum(map(cpu_seconds, pids)), time.monotonic()
        self._run(receiver, count)
        seconds, cpu = time.monotonic() - start, sum(map(cpu_seconds, pids)) - cpu_start
        latencies = []
        for _ in range(SINGLE_ITEMS):
            offered = self._run("takes", 1)
            latencies.append(time.monotonic() - offered)
        self._check()
        return {
            "seconds_per_item": seconds / count,
            "cpu_seconds_per_item": cpu / count,
            "peak_rss_bytes": sum(map(peak_rss_bytes, pids)),
            "kernel_start_seconds": statistics.median(latencies),
            "items": count,
        }

    def close(self) -> None:
        self._workload.stop()
        for _ in self._items:
            pass


def progress(text: str) -> None:
    print(f"gpu.py: {text}", file=sys.stderr, flush=True)


def runnable_transports(size: int) -> list[str]:
    needed = (WORKERS * PREFETCH + 2) * size
    if shutil.disk_usage("/dev/shm").free >= needed:
        return list(TRANSPORTS)
    progress(f"skipped DataLoader at {size >> 20} MiB: it needs {needed >> 20} MiB in /dev/shm")
    return [name for name in TRANSPORTS if name != "DataLoader"]


def measure_size(size: int, device: Any, rounds: int) -> Iterator[dict[str, Any]]:
    random = numpy.random.default_rng(size)
    payloads = [
        random.integers(-(2**31), 2**31, size // 4, dtype=numpy.int32) for _ in range(PAYLOADS)
    ]
    with contextlib.ExitStack() as stack:
        pipelines = []
        for name in runnable_transports(size):
            pipeline = stack.enter_context(contextlib.closing(Pipeline(name, payloads, device)))
            pipeline.warm_up()
            pipelines.append(pipeline)
        for number in range(rounds):
            progress(f"{device}, {size >> 20} MiB, round {number + 1} of {rounds}")
            for receiver, pipeline in itertools.product(("takes", "reads"), pipelines):
                figures = pipeline.measure(receiver)
                yield {
                    "work": WORK,
                    "size": size,
                    "receiver": receiver,
                    "transport": pipeline.name,
                    **figures,
                    "bytes_per_second": size / figures["seconds_per_item"],
                    "round": number,
                }
            pipelines.reverse()


def why_no_gpu(kind: str, index: int) -> str | None:
    if kind not in ("cuda", "rocm"):
        return f"this runs on cuda, rocm or cpu, not on {kind}"
    if not torch.cuda.is_available() or bool(torch.version.hip) != (kind == "rocm"):
        return f"PyTorch {torch.__version__} sees no {kind} device; --device cpu runs without one"
    if "fake" in arrowdev.device(f"{kind}:{index}").info()["model"].lower():
        return "arrowdev has loaded the fake driver, whose timings mean nothing"
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default=our_name("cuda"), help="cuda[:N], rocm[:N] or cpu")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    name = arguments.device
    kind, colon, index = name.partition(":")
    if colon and not index.isdecimal():
        parser.error(f"a device's id is a number, as in cuda:1, not {name}")
    if arguments.rounds < 1:
        parser.error("--rounds is at least 1")

    if kind == "cpu":
        device, model = torch.device("cpu"), platform.machine()
        progress("on the CPU nothing is pinned or uploaded, so these are not GPU figures")
    elif reason := why_no_gpu(kind, int(index or 0)):
        progress(f"skipped: {reason}")
        return
    else:
        device = torch.device("cuda", int(index or 0))
        torch.cuda.set_device(device)
        model = torch.cuda.get_device_name(device)

    where = {"device": our_name(device), "model": model, "hardware": kind != "cpu"}
    for size in SIZES:
        for line in measure_size(size, device, arguments.rounds):
            print(json.dumps(line | where), flush=True)


if __name__ == "__main__":
    main()
