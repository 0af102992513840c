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
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import closing
from multiprocessing import forkserver
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rows import OURS, Sample

FORK = multiprocessing.get_context("fork")
WORKERS, MOST_ROUNDS, FRAME_BYTES = 2, 5, 32 << 20
# Several times what any peer has in flight, so that its head start does not count for much.
FEWEST_ITEMS = 20


def processes() -> list[int]:
    server = vars(forkserver._forkserver)["_forkserver_pid"]
    children = [child.pid for child in multiprocessing.active_children()]
    return [pid for pid in (os.getpid(), server, *children) if pid]


def cpu_seconds() -> float:
    """Reads the clock of each process, whose id is made as clock_getcpuclockid makes it."""
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in processes())


def whole_cpu_seconds() -> float:
    """Also counts the children that have ended."""
    running = cpu_seconds()
    return running + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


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


def random_jpeg() -> bytes:
    file, pixels = io.BytesIO(), np.random.randint(256, size=(48, 64, 3), dtype=np.uint8)
    image = importlib.import_module("PIL.Image").fromarray(pixels)
    image.resize((500, 375)).save(file, "JPEG", quality=90)
    return file.getvalue()


def jpegs(torch: Any) -> tuple[Repeating, int, Any]:
    from torchvision import transforms

    steps = [
        transforms.RandomResizedCrop(224),
        transforms.RandomHorizontalFlip(),
        transforms.ToTensor(),
        transforms.Normalize([0.5] * 3, [0.25] * 3),
    ]
    dataset = Repeating([random_jpeg()], functools.partial(decode, transforms.Compose(steps)))
    return dataset, 16, torch.utils.data.default_collate


def table_rows(torch: Any) -> tuple[Any, int, Any]:
    columns = torch.rand(102_400, 40), torch.randint(2, (102_400,))
    return torch.utils.data.TensorDataset(*columns), 512, torch.utils.data.default_collate


def token_rows(torch: Any) -> tuple[Any, int, Any]:
    columns = (torch.randint(50_000, (8192, 512)) for _ in range(2))
    return torch.utils.data.TensorDataset(*columns), 32, torch.utils.data.default_collate


# A transport's name is a library, and after a comma how it differs from two forked workers.
LOADERS = {
    OURS: "arrowdev.torch.DataLoader",
    "PyTorch": "torch.utils.data.DataLoader",
    "torchdata": "torchdata.stateful_dataloader.StatefulDataLoader",
    "SPDL": "spdl.dataloader.get_pytorch_dataloader",
}
PACKAGES = {"torchdata": "torchdata", "SPDL": "spdl", "Grain": "grain"}
GRAIN = ["Grain", "Grain, no workers"]
TRANSPORTS = [
    f"{library}{how}"
    for library in (OURS, "PyTorch")
    for how in ("", ", no workers", ", 1 worker", ", forkserver")
] + ["torchdata", "SPDL, processes", "SPDL, threads"]


def workers_of(name: str) -> int:
    count = re.search(r"(no|\d+) worker", name)
    return int(count[1].replace("no", "0")) if count else WORKERS


def make_loader(name: str, dataset: Any, batch_size: int, **options: Any) -> Any:
    module, _, attribute = LOADERS[name.partition(",")[0]].rpartition(".")
    context: Any = FORK
    if name.endswith("forkserver"):
        # The server has its imports done before anything is timed.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([module, "numpy.random", *{"torchvision"} & {*sys.modules}])
        (first_child := context.Process()).start()
        first_child.join()
    persistent = options.pop("persistent_workers", name.endswith("persistent"))
    if workers := workers_of(name):
        options |= {"multiprocessing_context": context, "persistent_workers": persistent}
    make = getattr(importlib.import_module(module), attribute)
    return make(dataset, batch_size=batch_size, num_workers=workers, **options)


def grain_loader(name: str, dataset: Any, batch_size: int, shuffle: bool = False) -> Any:
    """Gives batches without end, so that Grain's workers start only once."""
    grain = importlib.import_module("grain")
    importlib.import_module("absl.flags").FLAGS.mark_as_parsed()
    if workers_of(name):
        # As in PyTorch's workers, a transform gets one thread.
        os.environ["OMP_NUM_THREADS"] = "1"
    # Grain advises no reading threads for samples that are in memory.
    reading = grain.ReadOptions(num_threads=0, prefetch_buffer_size=0)
    source = grain.MapDataset.source(dataset)
    source = source.shuffle(seed=0) if shuffle else source
    batches = source.repeat().to_iter_dataset(reading).batch(batch_size)
    return iter(batches.mp_prefetch(grain.MultiprocessingOptions(workers_of(name), 2)))


def as_numpy(sample: Any) -> Any:
    if isinstance(sample, dict):
        return {key: as_numpy(value) for key, value in sample.items()}
    return sample.numpy() if hasattr(sample, "numpy") else sample


def advice(name: str, loader: Any) -> Sample:
    """Gives what advice.py checks, for our loaders that differ only in their number of workers."""
    if not re.fullmatch(rf"{OURS}(, \w+ workers?)?", name):
        return {}
    return {"workers": loader.num_workers, "report": loader.report()}


def measure_loader(make_dataset: Callable[[Any], Any], name: str, seconds: float) -> list[Sample]:
    import torch

    # A loop with no workers has the other cores for its own threads.
    if workers_of(name):
        torch.set_num_threads(1)
    dataset, batch_size, collate = make_dataset(torch)
    if name in GRAIN:
        # Grain is quickest with NumPy's arrays.
        dataset.samples = list(map(as_numpy, dataset.samples))
        with closing(grain_loader(name, dataset, batch_size)) as batches:
            return measure(lambda: batches, seconds, reads=True)[1:]
    if name == "SPDL, threads":
        options = {"preprocessor": dataset.__getitem__, "aggregator": collate}
        make = importlib.import_module("spdl.dataloader").DataLoader
        order = range(len(dataset)) if type(dataset) is Repeating else None
        source = order or torch.utils.data.RandomSampler(dataset)
        loader = make(source, batch_size=batch_size, num_threads=WORKERS, **options)
    else:
        options = {"collate_fn": collate, "shuffle": type(dataset) is not Repeating}
        options["persistent_workers"] = not name.startswith("SPDL")
        loader = make_loader(name, dataset, batch_size, **options)
    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    first, *steady = measure(lambda: epochs, seconds, reads=True)
    if advice(name, loader):
        end = time.perf_counter() + seconds
        for count, _ in enumerate(loader):
            if count >= FEWEST_ITEMS and time.perf_counter() > end:
                break
        steady[0] |= advice(name, loader)
    # The rows that have it are enough to show what starting costs.
    return [*steady, first | {"part": "the first batch"}][: 2 + (type(dataset) is Repeating)]


@functools.cache
def frame(library: str) -> Any:
    module = importlib.import_module(library)
    columns = {name: np.random.rand(FRAME_BYTES // 32) for name in "abcd"}
    return module.table(columns) if library == "pyarrow" else module.DataFrame(columns)


POOLS = {OURS: "arrowdev", "concurrent.futures": "concurrent.futures"}


def results_of(pool: Executor, task: tuple[Any, ...], in_flight: int) -> Iterator[Any]:
    pending = collections.deque(pool.submit(*task) for _ in range(in_flight - 1))
    while True:
        pending.append(pool.submit(*task))
        yield pending.popleft().result()


def measure_pool(
    task: tuple[Any, ...], in_flight: int, package: str, name: str, seconds: float
) -> list[Sample]:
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


class Work(NamedTuple):
    title: str
    packages: str
    # Takes a transport and the seconds of each measurement.
    measure: Callable[[str, float], list[Sample]]
    transports: list[str]


def run(*works: Work) -> None:
    """Measures each transport in a fresh process, in rounds that alternate their order."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("--rounds", type=int, default=3, help=f"at most {MOST_ROUNDS} are run")
    parser.add_argument("--seconds", type=float, default=0.25, help="of each measurement")
    parser.add_argument("--only", default="", help="a pattern that picks among 'WORK: TRANSPORT'")
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "This DataLoader will create")
    for work in works:
        names = [n for n in work.transports if re.search(options.only, f"{work.title}: {n}")]
        names = [n for n in names if installed(PACKAGES.get(n.partition(",")[0], "numpy"))]
        if not names or not all(map(installed, work.packages.split())):
            continue
        print(work.title, file=sys.stderr)
        if work.packages.startswith("torch"):
            importlib.import_module(work.packages.split()[0])
        for number in range(min(options.rounds, MOST_ROUNDS)):
            for name in names[:: (-1) ** number]:
                with ProcessPoolExecutor(1, FORK) as fresh:
                    for figures in fresh.submit(work.measure, name, options.seconds).result():
                        title = ": ".join(filter(None, (work.title, figures.pop("part", None))))
                        labels = {"work": title, "size": 0, "receiver": "takes", "transport": name}
                        print(json.dumps(labels | {"peak_rss_bytes": 0} | figures), flush=True)


def main() -> None:
    def pool(title: str, package: str, task: tuple[Any, ...], in_flight: int) -> Work:
        measure = functools.partial(measure_pool, task, in_flight, package)
        return Work(f"Process pool, {title}", package, measure, list(POOLS))

    def loader(title: str, make_dataset: Callable[[Any], Any], package: str = "torch") -> Work:
        measure = functools.partial(measure_loader, make_dataset)
        # A fork server refuses PyTorch's descriptors for this many tensors, one for each.
        refused = "PyTorch, forkserver" if make_dataset in (detection, tokens) else None
        names = [name for name in TRANSPORTS if name != refused]
        names += GRAIN * (make_dataset in (images, tokens, jpegs))
        return Work(f"DataLoader, {title}", package, measure, names)

    run(
        *(
            pool(f"a {name} result", name.lower(), (frame, name.lower()), 2 * WORKERS)
            for name in ("pandas", "Polars", "pyarrow")
        ),
        pool("tiny tasks, 64 at a time", "numpy", (abs, -1), 64),
        pool("tiny tasks, one at a time", "numpy", (abs, -1), 1),
        loader("a TensorDataset of 40 floats and a label, 512 rows", table_rows),
        loader("a TensorDataset of two sets of tokens, 32 rows", token_rows),
        loader("64 float32 images", images),
        loader("16 images with targets, zipped", detection),
        loader("32 rows of tokens", tokens),
        loader("16 JPEGs decoded", jpegs, "torchvision"),
    )


if __name__ == "__main__":
    main()
