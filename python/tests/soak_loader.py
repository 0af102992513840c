"""Runs many epochs of a loader whose workers do not persist, and fails unless its costs stay flat.

Usage: soak_loader.py EPOCHS
"""

import os
import statistics
import sys

import torch

import usage
from arrowdev.torch import DataLoader

LABELS = 8 << 10


def cpu_seconds():
    return sum(os.times()[:4])


def main(epochs):
    images = torch.ones(1 << 18).expand(4 * 18, -1)
    labels = torch.arange(LABELS // 8).expand(4, -1)
    options = {"num_workers": 2, "multiprocessing_context": "fork"}
    loaders = DataLoader(images, 18, **options), DataLoader(labels, 1, **options)
    kept, samples = [], []
    for _ in range(epochs):
        start = cpu_seconds()
        for batch, label in zip(*loaders, strict=True):
            assert batch[-1, -1] == 1 and label[0, -1] == LABELS // 8 - 1
        kept.append(label)
        samples.append(
            {
                "shared memory": usage.shared_memory(),
                "private memory": usage.status("RssAnon"),
                "descriptors": usage.descriptors(),
                "mappings": usage.mappings(),
                "CPU seconds": cpu_seconds() - start,
            }
        )
    tenth = epochs // 10
    # An epoch may add the labels that are kept from it, and 24 KiB.
    allowed = {"private memory": 8 * tenth * (32 << 10), "shared memory": 18 << 20}
    allowed |= {"descriptors": 4, "mappings": 50}
    flat = True
    for name in samples[0]:
        early, late = (
            statistics.fmean(sample[name] for sample in part)
            for part in (samples[tenth : 2 * tenth], samples[-tenth:])
        )
        print(f"{name}: {early:.6g} in the second tenth, {late:.6g} in the last")
        flat &= late - early <= allowed.get(name, early / 4)
    sys.exit(None if flat else "that is not flat")


if __name__ == "__main__":
    main(int(sys.argv[1]))
