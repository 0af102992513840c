"""Measures arrowdev.share beside its peers: one line of JSON for each round."""

import argparse
import importlib
import itertools
import json
import multiprocessing
import os
import pickle
import random
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import arrowdev
from loaders import bytes_in, installed
from rows import OURS, Sample

FORK = multiprocessing.get_context("fork")
DICTS, WORKERS, TASKS, MOST_ROUNDS = 500_000, 4, 100, 3
PEER_BUFFER = "pickle.loads of a slice"


def family(pid: int) -> list[int]:
    """Lists a process and all its descendants."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    found = [pid]
    for member in found:
        found += [child for child, parent in parents.items() if parent == member]
    return found


def total(field: str) -> int:
    return sum(bytes_in(f"/proc/{pid}/smaps_rollup", field) for pid in family(os.getpid()))


def cpu_seconds() -> float:
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in family(os.getpid()))


class Stopwatch:
    def __init__(self) -> None:
        self._cpu, self._began = cpu_seconds(), time.perf_counter()

    def sample(self, work: str, items: int = 1, **others: Any) -> Sample:
        seconds = time.perf_counter() - self._began
        return {
            "work": work,
            "seconds_per_item": seconds / items,
            "cpu_seconds_per_item": (cpu_seconds() - self._cpu) / items,
            "peak_rss_bytes": total("Pss"),
        } | others


def annotations(count: int) -> list[dict[str, Any]]:
    """Makes records like those of COCO's instances."""
    number = random.Random(0).random
    return [
        {
            "id": i,
            "image_id": i // 7,
            "file_name": f"train/{i // 7:012}.jpg",
            "category_id": i % 80,
            "iscrowd": 0,
            "area": number(),
            "bbox": [number() for _ in range(4)],
            "segmentation": [[number() for _ in range(8)]],
        }
        for i in range(count)
    ]


def boxes_of(samples: list[Any]) -> Any:
    return np.array([sample["bbox"] for sample in samples])


def loader_class(transport: str) -> Any:
    module = "torch.utils.data" if transport == "PyTorch" else "arrowdev.torch"
    return importlib.import_module(module).DataLoader


def measure_loader(transport: str) -> list[Sample]:
    """The epoch's memory is what all the processes' PSS gained from before the workers started."""
    server = multiprocessing.get_context("forkserver")
    server.set_forkserver_preload(["torch", "numpy", loader_class(transport).__module__])
    first_child = server.Process()
    first_child.start()
    first_child.join()
    data, first = annotations(DICTS), f"Shared data, 4 workers' first batch of {DICTS:,} dicts"
    sharing = Stopwatch()
    if transport == OURS:
        data, _original = arrowdev.share(data), data
    shared = sharing.sample(first)
    # PSS counts only the pages that some process has touched.
    for _ in data:
        pass
    before = total("Pss")
    options = {"multiprocessing_context": server, "persistent_workers": True}
    loader = loader_class(transport)(
        data, 256, shuffle=True, num_workers=WORKERS, collate_fn=boxes_of, **options
    )
    watch = Stopwatch()
    next(batches := iter(loader))
    samples = [started := watch.sample(first)]
    watch, count = Stopwatch(), sum(1 for _ in batches)
    epoch = watch.sample("Shared data, an epoch of them, and the memory that workers add", count)
    samples.append(epoch | {"peak_rss_bytes": epoch["peak_rss_bytes"] - before})
    if transport == OURS:
        times = {key: started[key] + shared[key] for key in started if key.endswith("per_item")}
        samples.append(started | times | {"transport": "arrowdev, counting share"})
    loader._iterator._shutdown_workers()
    return samples


def images(count: int) -> Iterator[dict[str, Any]]:
    return ({"pixels": np.full(64 << 10, i % 256, "u1")} for i in range(count))


def brightness_of(samples: list[Any]) -> int:
    return sum(int(sample["pixels"].max()) for sample in samples)


def rank(transport: str, name: str, count: int, barrier: Any) -> None:
    build = partial(images, count)
    data = arrowdev.share(name=name, build=build) if transport == OURS else list(build())
    options = {"multiprocessing_context": FORK, "persistent_workers": True}
    loader = loader_class(transport)(
        data, 16, num_workers=WORKERS, collate_fn=brightness_of, **options
    )
    sum(loader)
    barrier.wait()
    barrier.wait()


def memory_files() -> int:
    """Adds up the family's memory files, whose pages PSS misses while nobody maps them."""
    sizes = {}
    for pid in family(os.getpid()):
        for path in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if os.readlink(path).startswith("/memfd:"):
                    sizes[path.stat().st_ino] = 512 * path.stat().st_blocks
    return sum(sizes.values())


def measure_ranks(transport: str) -> list[Sample]:
    """The data's memory is what the job takes beyond the same job with one item."""
    loader_class(transport)
    used = []
    for count in 1, 4096:
        barrier, watch = FORK.Barrier(3, timeout=600), Stopwatch()
        arguments = transport, f"bench-{os.getpid()}-{count}", count, barrier
        ranks = [FORK.Process(target=rank, args=arguments) for _ in range(2)]
        for process in ranks:
            process.start()
        barrier.wait()
        sample = watch.sample("Shared data, 2 ranks of 4 workers, and the memory for 256 MiB")
        used.append(total("Pss_Anon") + memory_files())
        barrier.wait()
        for process in ranks:
            process.join()
    return [sample | {"peak_rss_bytes": used[1] - used[0]}]


def measure_access(transport: str) -> list[Sample]:
    """The peer's loop has no class round it, and keeps its offsets in a list."""
    samples, loads = [], pickle.loads
    arrowdev.share([0])
    for size in DICTS // 10, DICTS:
        data, order = annotations(size), random.Random(0).choices(range(size), k=200_000)
        watch = Stopwatch()
        if transport == OURS:
            rows = arrowdev.share(data)
        else:
            pickles = [pickle.dumps(row, 5) for row in data]
            starts = [0, *itertools.accumulate(map(len, pickles))]
            buffer = memoryview(b"".join(pickles))
        samples.append(watch.sample("Growth with dicts, written to shared data", size, size=size))
        # The first pass maps the pages.
        for _ in range(2):
            watch = Stopwatch()
            if transport == OURS:
                for i in order:
                    rows[i]
            else:
                for i in order:
                    loads(buffer[starts[i] : starts[i + 1]])
        work = "Growth with dicts, read at random from shared data"
        samples.append(watch.sample(work, len(order), size=size))
    return samples


def sum_of_part(values: Any, part: int) -> float:
    return float(np.array_split(values, TASKS)[part].sum())


def sum_of_all(values: Any, part: int) -> float:
    return float(values.sum()) / TASKS


def measure_tasks(task: Callable[[Any, int], float], reads: str, transport: str) -> list[Sample]:
    """Each side is warm. Its first run on an array includes the copy to shared memory."""
    if transport == "joblib":
        joblib = importlib.import_module("joblib")
        runner, prepare = joblib.Parallel(2), np.asarray
    else:
        runner, prepare = arrowdev.ProcessPoolExecutor(2, FORK), arrowdev.share

    def run(values: Any) -> None:
        if transport == "joblib":
            sums = runner(joblib.delayed(task)(values, k) for k in range(TASKS))
        else:
            sums = runner.map(task, itertools.repeat(values), range(TASKS))
        assert round(sum(sums)) == len(values)

    work = f"Shared data, a 100 MB argument for 100 tasks that each read {reads}"
    ones = np.ones(100_000_000 // 8)
    with runner:
        run(prepare(np.ones(1 << 20)))
        watch = Stopwatch()
        run(values := prepare(ones))
        samples = [watch.sample(f"{work}, with its first copy", TASKS)]
        watch = Stopwatch()
        run(values)
        samples.append(watch.sample(work, TASKS))
    if transport == "joblib":
        importlib.import_module("joblib.externals.loky").get_reusable_executor().shutdown()
    return samples


# Each job's function, the package that it needs, and its peers.
JOBS: dict[str, tuple[Callable[[str], list[Sample]], str, tuple[str, ...]]] = {
    "loader": (measure_loader, "torch", ("arrowdev, the plain list", "PyTorch")),
    "ranks": (measure_ranks, "torch", ("PyTorch",)),
    "access": (measure_access, "numpy", (PEER_BUFFER,)),
    "tasks": (partial(measure_tasks, sum_of_all, "it all"), "joblib", ("joblib",)),
    "short tasks": (partial(measure_tasks, sum_of_part, "a hundredth"), "joblib", ("joblib",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help=f"at most {MOST_ROUNDS} are run")
    parser.add_argument("--only", default="", help="a pattern that picks among 'JOB: TRANSPORT'")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "This DataLoader will create")

    for job, (function, package, peers) in JOBS.items():
        names = [name for name in (OURS, *peers) if re.search(options.only, f"{job}: {name}")]
        if not names or not installed(package):
            continue
        print(f"Shared data, {job}", file=sys.stderr)
        for number in range(min(options.rounds, MOST_ROUNDS)):
            for name in names[:: (-1) ** number]:
                with ProcessPoolExecutor(1, FORK) as fresh:
                    for figures in fresh.submit(function, name).result():
                        labels = {"size": 0, "receiver": "takes", "transport": name}
                        print(json.dumps(labels | figures), flush=True)


if __name__ == "__main__":
    main()
