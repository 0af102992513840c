"""Trains one small model with our loader, and again with PyTorch's and pin_memory=True.

It fails unless the weights are the same, and prints each loader's steps a second and peak device
memory. With --device cpu nothing is pinned or uploaded, which only tries this script.
"""

import argparse
import os
import sys
import time
from typing import Any, NamedTuple

import torch

import arrowdev.torch
from gpu import why_no_gpu

BATCH, SIDE, CLASSES = 64, 64, 10


class Images(torch.utils.data.Dataset[Any]):  # type: ignore[misc]
    """Its samples are quick to fetch, and need little of /dev/shm in PyTorch's loader."""

    def __init__(self, steps: int) -> None:
        generator = torch.Generator().manual_seed(0)
        self._images = torch.randint(256, (512, 3, SIDE, SIDE), generator=generator).byte()
        self._size = steps * BATCH

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> tuple[Any, int]:
        index %= len(self._images)
        return self._images[index], index % CLASSES


class Result(NamedTuple):
    weights: Any
    steps_a_second: float
    peak_bytes: int


def train(ours: bool, device: Any, steps: int) -> Result:
    """Times the second of two epochs."""
    on_gpu = device.type == "cuda"
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 4, stride=4),
        torch.nn.ReLU(),
        torch.nn.Flatten(),
        torch.nn.Linear(16 * (SIDE // 4) ** 2, CLASSES),
    ).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    kind = arrowdev.torch.DataLoader if ours else torch.utils.data.DataLoader
    loader: Any = kind(
        Images(steps),
        BATCH,
        shuffle=True,
        num_workers=2,
        persistent_workers=True,
        multiprocessing_context="fork",
        timeout=60,
        **({"device": device} if ours else {"pin_memory": on_gpu}),
    )
    for _ in range(2):
        if on_gpu:
            torch.cuda.synchronize()
            torch.cuda.reset_peak_memory_stats()
        start = time.monotonic()
        for batch in loader:
            images, labels = batch if ours else (t.to(device, non_blocking=True) for t in batch)
            loss = torch.nn.functional.cross_entropy(model(images / 255), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    weights = torch.nn.utils.parameters_to_vector(model.parameters()).detach().cpu()
    peak = torch.cuda.max_memory_allocated() if on_gpu else 0
    return Result(weights, steps / (time.monotonic() - start), peak)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device", default="cuda", help="cuda[:N], rocm[:N] or cpu")
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    kind, _, index = arguments.device.partition(":")
    if kind == "cpu":
        device, where = torch.device("cpu"), "the CPU (not a GPU)"
    elif reason := why_no_gpu(kind, int(index or 0)):
        print(f"training.py: skipped: {reason}")
        return
    else:
        device = torch.device("cuda", int(index or 0))
        torch.cuda.set_device(device)
        where = torch.cuda.get_device_name(device)
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.use_deterministic_algorithms(True)
    # Filling every new tensor would add a kernel to each upload.
    torch.utils.deterministic.fill_uninitialized_memory = False
    theirs, ours = (train(is_ours, device, arguments.steps) for is_ours in (False, True))
    for name, result in ("PyTorch's loader", theirs), ("our loader", ours):
        print(
            f"training on {where}, {name}: {result.steps_a_second:.0f} steps a second, "
            f"{result.peak_bytes / 2**20:.1f} MiB of device memory at most"
        )
    if not torch.equal(ours.weights, theirs.weights):
        sys.exit(f"training.py: the weights differ by {(ours.weights - theirs.weights).norm():g}")
    print("The weights are the same.")


if __name__ == "__main__":
    main()
