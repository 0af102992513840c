"""Measures the loader and the process pool beside their peers: one line of JSON for each round."""

import argparse
import collections
import functools
import importlib
import importlib.util
import io
import itertools
import json
import multiprocessing
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from rows import OURS, Sample

FORK = multiprocessing.get_context("fork")
WORKERS, MOST_ROUNDS, FRAME_BYTES = 2, 5, 32 << 20
# Several times what any peer has in flight, so that its head start does not count for much.
FEWEST_ITEMS = 20


def processes() -> list[int]:
    return [os.getpid(), *(child.pid for child in multiprocessing.active_children() if child.pid)]


def cpu_seconds() -> float:
    """Reads the clock of each process, whose id is made as clock_getcpuclockid makes it."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in processes())


def bytes_in(path: str, field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path(path).read_text())[0])


def memory() -> tuple[int, int]:
    """Gives our private memory, and the machine's shared memory.

    Resident sizes would miss the batches in PyTorch's queue, which no process maps, and would
    count inherited pages many times.
    """
    pids = os.getppid(), *processes()
    private = sum(bytes_in(f"/proc/{pid}/smaps_rollup", "Pss_Anon") for pid in pids)
    return private, bytes_in("/proc/meminfo", "Shmem")


def read(item: Any) -> None:
    """Reads every byte of a batch or a frame."""
    if isinstance(item, dict | list | tuple):
        for part in item.values() if isinstance(item, dict) else item:
            read(part)
    elif hasattr(item, "columns"):
        read([item[name].to_numpy() for name in "abcd"])
    else:
        np.asarray(item).reshape(-1).view(np.uint8).max()


def measure(start: Callable[[], Iterator[Any]], seconds: float, reads: bool) -> list[Sample]:
    """Gives the figures for the first item, and then for each kind of receiver."""
    shared_before = memory()[1]

    def in_use() -> int:
        return sum(memory()) - shared_before

    def figures(receiver: str, began: float, cpu: float, count: int) -> Sample:
        return {
            "receiver": receiver,
            "seconds_per_item": (time.perf_counter() - began) / count,
            "cpu_seconds_per_item": (cpu_seconds() - cpu) / count,
            "peak_rss_bytes": in_use(),
        }

    began, cpu = time.perf_counter(), cpu_seconds()
    items = start()
    item = next(items)
    results = [figures("takes", began, cpu, 1)]
    for receiver in ("takes", "reads")[: 1 + reads]:
        # A forked worker's first pass over its data copies each page that it touches.
        warm_at = time.perf_counter() + seconds / 2
        for count, item in enumerate(items):  # noqa: B007
            if count >= 8 and time.perf_counter() > warm_at:
                break
        began, cpu, count = time.perf_counter(), cpu_seconds(), 0
        while count < FEWEST_ITEMS or time.perf_counter() < began + seconds:
            for item in itertools.islice(items, FEWEST_ITEMS // 2):
                if receiver == "reads":
                    read(item)
                count += 1
        results.append(figures(receiver, began, cpu, count))
    # Memory is at its highest when the receiver is slow and every queue is full.
    time.sleep(8 * results[1]["seconds_per_item"] + 0.05)
    peak = max(in_use(), *(result["peak_rss_bytes"] for result in results))
    return [results[0], *(result | {"peak_rss_bytes": peak} for result in results[1:])]


class Repeating:
    """A dataset that goes round samples held in memory."""

    def __init__(self, samples: list[Any], transform: Callable[[Any], Any] | None = None) -> None:
        self.samples, self.transform = samples, transform

    def __len__(self) -> int:
        return 1 << 30

    def __getitem__(self, index: int) -> Any:
        sample = self.samples[index % len(self.samples)]
        return self.transform(sample) if self.transform else sample


def zipped(samples: list[Any]) -> tuple[Any, ...]:
    return tuple(zip(*samples, strict=True))


def images(torch: Any) -> tuple[Repeating, int, Any]:
    return (
        Repeating([torch.rand(3, 224, 224) for _ in range(128)]),
        64,
        torch.utils.data.default_collate,
    )


def detection(torch: Any) -> tuple[Repeating, int, Any]:
    def target(boxes: int) -> dict[str, Any]:
        numbers = {name: torch.randint(80, (boxes,)) for name in ("labels", "area", "crowd")}
        return numbers | {
            "boxes": torch.rand(boxes, 4),
            "id": torch.tensor(1),
            "size": torch.ones(2),
        }

    pixels = functools.partial(torch.randint, 256, (3, 320, 320), dtype=torch.uint8)
    return Repeating([(pixels(), target(1 + n % 9)) for n in range(128)]), 16, zipped


def tokens(torch: Any) -> tuple[Repeating, int, Any]:
    row = functools.partial(torch.randint, 50_000, (512,))
    samples = [{"input_ids": row(), "attention_mask": row(), "label": n % 2} for n in range(1024)]
    return Repeating(samples), 32, torch.utils.data.default_collate


def decode(transform: Any, jpeg: bytes) -> Any:
    return transform(importlib.import_module("PIL.Image").open(io.BytesIO(jpeg)))


def jpegs(torch: Any) -> tuple[Repeating, int, Any]:
    from torchvision import transforms

    file = io.BytesIO()
    transforms.ToPILImage()(torch.rand(3, 48, 64)).resize((500, 375)).save(file, "JPEG", quality=90)
    steps = [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.5] * 3, [0.25] * 3),
    ]
    dataset = Repeating([file.getvalue()], functools.partial(decode, transforms.Compose(steps)))
    return dataset, 16, torch.utils.data.default_collate


# Each work's maker, and the package that it needs.
DATASETS = {
    "DataLoader, 64 float32 images": (images, "torch"),
    "DataLoader, 16 images with targets, zipped": (detection, "torch"),
    "DataLoader, 32 rows of tokens": (tokens, "torch"),
    "DataLoader, 16 JPEGs decoded": (jpegs, "torchvision"),
}
LOADERS = {
    OURS: ("arrowdev.torch", "DataLoader"),
    "PyTorch": ("torch.utils.data", "DataLoader"),
    "torchdata": ("torchdata.stateful_dataloader", "StatefulDataLoader"),
    "SPDL, processes": ("spdl.dataloader", "get_pytorch_dataloader"),
    "SPDL, threads": ("spdl.dataloader", "DataLoader"),
}


def measure_loader(work: str, name: str, seconds: float) -> list[Sample]:
    import torch

    module, attribute = LOADERS[name]
    make = getattr(importlib.import_module(module), attribute)
    torch.set_num_threads(1)
    dataset, batch_size, collate = DATASETS[work][0](torch)
    options: dict[str, Any] = {"batch_size": batch_size}
    if name == "SPDL, threads":
        options |= {"preprocessor": dataset.__getitem__, "aggregator": collate}
        options |= {"num_threads": WORKERS, "src": range(len(dataset))}
    else:
        options |= {"dataset": dataset, "collate_fn": collate, "num_workers": WORKERS}
        options |= {
            "multiprocessing_context": FORK,
            "persistent_workers": module != "spdl.dataloader",
        }
    first, *steady = measure(lambda: iter(make(**options)), seconds, reads=True)
    return [*steady, first | {"work": f"{work}: the first batch"}]


@functools.cache
def frame(library: str) -> Any:
    module = importlib.import_module(library)
    columns = {name: np.random.rand(FRAME_BYTES // 32) for name in "abcd"}
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)


# Each work's task, how many are in flight, and the package that it needs.
TASKS: dict[str, tuple[tuple[Any, ...], int, str]] = {
    "Process pool, a pandas result": ((frame, "pandas"), 2 * WORKERS, "pandas"),
    "Process pool, a Polars result": ((frame, "polars"), 2 * WORKERS, "polars"),
    "Process pool, a pyarrow result": ((frame, "pyarrow"), 2 * WORKERS, "pyarrow"),
    "Process pool, tiny tasks, 64 at a time": ((abs, -1), 64, "numpy"),
    "Process pool, tiny tasks, one at a time": ((abs, -1), 1, "numpy"),
}
POOLS = {OURS: "arrowdev", "concurrent.futures": "concurrent.futures"}


def results_of(pool: Executor, task: tuple[Any, ...], in_flight: int) -> Iterator[Any]:
    pending = collections.deque(pool.submit(*task) for _ in range(in_flight - 1))
    while True:
        pending.append(pool.submit(*task))
        yield pending.popleft().result()


def measure_pool(work: str, name: str, seconds: float) -> list[Sample]:
    task, in_flight, package = TASKS[work]
    importlib.import_module(package)
    large = task[0] is frame
    with importlib.import_module(POOLS[name]).ProcessPoolExecutor(WORKERS, FORK) as pool:
        _, *steady = measure(lambda: results_of(pool, task, in_flight), seconds, reads=large)
    return [figures | {"size": FRAME_BYTES * large} for figures in steady]


def installed(module: str) -> bool:
    package = module.partition(".")[0]
    if not (found := importlib.util.find_spec(package)):
        print(f"not measured: the rows that need {package}", file=sys.stderr)
    return found is not None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, help=f"at most {MOST_ROUNDS} are run")
    parser.add_argument("--seconds", type=float, default=0.25, help="of each measurement")
    parser.add_argument("--only", default="", help="a pattern that picks among 'WORK: TRANSPORT'")
    options = parser.parse_args()

    loaders = [name for name, (module, _) in LOADERS.items() if installed(module)]
    plan = [(work, entry[-1], measure_pool, list(POOLS)) for work, entry in TASKS.items()]
    plan += [(work, entry[-1], measure_loader, loaders) for work, entry in DATASETS.items()]
    for work, package, function, names in plan:
        names = [name for name in names if re.search(options.only, f"{work}: {name}")]
        if not names or not installed(package):
            continue
        print(work, file=sys.stderr)
        if function is measure_loader:
            importlib.import_module(package)
        for number in range(min(options.rounds, MOST_ROUNDS)):
            for name in names[:: (-1) ** number]:
                with ProcessPoolExecutor(1, FORK) as fresh:
                    for figures in fresh.submit(function, work, name, options.seconds).result():
                        labels = {"work": work, "size": 0, "transport": name}
                        print(json.dumps(labels | figures), flush=True)


if __name__ == "__main__":
    main()
