"""Measures whole epochs, and feeding JAX, beside the peers: one line of JSON for each round."""

import importlib
import itertools
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import loaders
from loaders import Repeating, Work, make_loader, whole_cpu_seconds
from rows import DECODED, OURS, Sample

IMAGES, CLASSES, BATCH = 512, 4, 32
EPOCHS = [
    f"{library}{how}"
    for library in (OURS, "PyTorch")
    for how in ("", ", no workers", ", 1 worker", ", persistent")
] + [DECODED, *loaders.GRAIN]


def files_in(folder: Path) -> list[tuple[str, int]]:
    """Gives each JPEG with its class. The first measurement writes them."""
    files = [(str(folder / f"{number}.jpg"), number % CLASSES) for number in range(IMAGES)]
    if not any(folder.iterdir()):
        for path, _ in files:
            Path(path).write_bytes(loaders.random_jpeg())
    return files


class Augmented:
    """Augments images that are files, or pixels with the channels last."""

    def __init__(self, samples: Any) -> None:
        import torch
        from torchvision.transforms import v2

        self.samples = samples
        # torchvision's quickest way: it resizes bytes, and makes floats of only the crop.
        self.transform = v2.Compose(
            [
                v2.RandomResizedCrop(224),
                v2.RandomHorizontalFlip(),
                v2.ToDtype(torch.float32, scale=True),
                v2.Normalize([0.5] * 3, [0.25] * 3, inplace=True),
            ]
        )

    def __len__(self) -> int:
        return len(self.samples)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        image, label = self.samples[index]
        pixels = decoded(image) if isinstance(image, str) else image
        return self.transform(pixels.permute(2, 0, 1)), label


def decoded(path: str) -> Any:
    return importlib.import_module("torchvision.io").decode_image(path).permute(1, 2, 0)


class GrainEpochs:
    """Cuts Grain's batches into epochs of tensors."""

    def __init__(self, batches: Iterator[Any]) -> None:
        self.batches = batches

    def __iter__(self) -> Iterator[Any]:
        from_numpy = importlib.import_module("torch").from_numpy
        for batch in itertools.islice(self.batches, IMAGES // BATCH):
            yield [from_numpy(np.asarray(part)) for part in batch]


def timed_epochs(loader: Any, name: str, epochs: int, step: Any = id) -> list[Sample]:
    """The first epoch is not timed."""
    for batch in loader:
        step(batch)
    began, cpu = time.perf_counter(), whole_cpu_seconds()
    for _ in range(epochs):
        for batch in loader:
            step(batch)
    sample = {
        "seconds_per_item": (time.perf_counter() - began) / epochs,
        "cpu_seconds_per_item": (whole_cpu_seconds() - cpu) / epochs,
    }
    return [sample | loaders.advice(name, loader)]


def measure_jpegs(folder: Path, trains: bool, name: str, seconds: float) -> list[Sample]:
    samples: Any = files_in(folder)
    if name == DECODED:
        share = importlib.import_module("arrowdev").share
        samples = share((decoded(path), label) for path, label in samples)
    if name in loaders.GRAIN:
        batches = loaders.grain_loader(name, Augmented(samples), BATCH, shuffle=True)
        with closing(batches):
            return timed_epochs(GrainEpochs(batches), name, 1, training_step() if trains else id)
    configuration = f"{OURS}, persistent" if name == DECODED else name
    loader = make_loader(configuration, Augmented(samples), BATCH, shuffle=True)
    return timed_epochs(loader, name, 1, training_step() if trains else id)


def training_step() -> Callable[[Any], None]:
    import torch
    from torch import nn

    model = nn.Sequential(
        *(nn.Conv2d(3, 16, 8, stride=8), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(32, CLASSES)),
    )
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)

    def step(batch: Any) -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(batch[0]), batch[1]).backward()
        optimizer.step()

    return step


def measure_short_epoch(shape: tuple[int, ...], name: str, seconds: float) -> list[Sample]:
    import torch

    samples = [(torch.rand(shape), n) for n in range(32 * 16)]
    configuration = name if "," in name else f"{name}, 8 workers"
    return timed_epochs(make_loader(configuration, samples, 16), "", 8)


def measure_waiting(name: str, seconds: float) -> list[Sample]:
    """Each sample takes a while to arrive, as from a network."""
    return timed_epochs(make_loader(name, [0.004] * 256, 8, collate_fn=fetch_all), name, 1)


def fetch_all(delays: list[float]) -> Any:
    for delay in delays:
        time.sleep(delay)
    return np.array(delays)


def measure_jax(name: str, seconds: float) -> list[Sample]:
    pixels = np.random.default_rng(0).integers(256, size=(80, 224, 224, 3), dtype=np.uint8)
    dataset, batch_size = Repeating(list(pixels)), 40
    if name.startswith("Grain"):
        batches = loaders.grain_loader(name, dataset, batch_size)
    else:
        batches = make_loader(name, dataset, batch_size)
    jax = importlib.import_module("jax")
    jax.devices()

    def arrays() -> Iterator[Any]:
        for batch in iterator:
            yield jax.device_put(np.asarray(batch)).block_until_ready()

    iterator = iter(batches)
    try:
        return loaders.measure(arrays, seconds, reads=False)[1:]
    finally:
        getattr(iterator, "close", tuple)()


def main() -> None:
    with tempfile.TemporaryDirectory() as temporary:
        training, loading = (partial(measure_jpegs, Path(temporary), t) for t in (True, False))
        small, large = (partial(measure_short_epoch, shape) for shape in ((40,), (3, 64, 64)))
        waiting = [OURS, *(f"{OURS}, {n} workers" for n in ("no", 8)), "PyTorch, 8 workers"]
        for_jax = [f"{OURS}, forkserver", f"{OURS}, no workers", *loaders.GRAIN]
        short = [f"{library}{how}" for how in ("", ", no workers") for library in (OURS, "PyTorch")]
        loaders.run(
            Work("A whole job, an epoch of training on JPEGs", "torchvision", training, EPOCHS),
            Work("An epoch of JPEGs, decoded once or each time", "torchvision", loading, EPOCHS),
            Work("An epoch of samples that each wait 4 ms", "torch", measure_waiting, waiting),
            Work("A short epoch of small batches, with 8 new workers", "torch", small, short),
            Work("A short epoch of 768 KiB batches, with 8 new workers", "torch", large, short),
            Work("NumPy batches of 6 MB for JAX", "torch jax", measure_jax, for_jax),
        )


if __name__ == "__main__":
    main()
