"""Datasets for the loader's tests, and their comparison with PyTorch's loader."""

import importlib
import itertools
import random
from collections import namedtuple
from collections.abc import Mapping

import numpy as np

from support import need

torch = need("torch")
# Only PyTorch's absence skips the tests. If our package cannot use it, they fail.
ours = importlib.import_module("arrowdev.torch")
data = torch.utils.data
Pair = namedtuple("Pair", "left right")


class Marked(torch.Tensor):
    pass


def sample(index, noisy):
    """Holds one of everything that collates. Noise shows how each generator was seeded."""
    index, info = int(index), data.get_worker_info()
    values = {
        "image": torch.arange(index, index + 24.0).reshape(2, 3, 4).permute(2, 0, 1),
        "pair": Pair(np.full(3, index, np.int16), [index / 3, index % 2 == 0]),
        "half": torch.tensor(index, dtype=torch.bfloat16),
        "marked": torch.full((2,), index).as_subclass(Marked),
        "none": torch.empty(0, 2),
        "name": f"sample {index}",
    }
    if noisy:
        values["noise"] = torch.rand(2), np.random.rand(), random.random()
        values["worker"] = [info.id, info.num_workers, str(info.seed)] if info else -1
    return values


class Samples(data.Dataset):
    def __init__(self, size, noisy=True):
        self.size, self.noisy, self.shift = size, noisy, 0

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return sample(index + self.shift, self.noisy)


class Shards(data.IterableDataset):
    """Each worker has more samples than the one before."""

    def __init__(self, size, noisy=True):
        self.size, self.noisy, self.shift = size, noisy, 0

    def __iter__(self):
        worker = info.id if (info := data.get_worker_info()) else 0
        for index in range(self.size + 5 * worker):
            yield sample(100 * worker + index + self.shift, self.noisy)


class Calls(data.Dataset):
    """Gives what a function makes of each index."""

    def __init__(self, function, size=8):
        self.function, self.size = function, size

    def __len__(self):
        return self.size

    def __getitem__(self, index):
        return self.function(index)


class Endless(data.Sampler):
    def __iter__(self):
        return itertools.cycle(range(7))


def shift_by_worker(worker):
    data.get_worker_info().dataset.shift = 1000 * (worker + 1)


def as_it_is(samples):
    return samples


def collate_and_cut(samples):
    batch = data.default_collate(samples)
    image = batch["image"]
    return image[:, 1:], image[0], image.transpose(1, 3), image * 2, batch["pair"].left.numpy()


def plain(obj):
    """Gives every type and bit of a batch, in a form that == compares."""
    if isinstance(obj, torch.Tensor):
        bits = obj.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)
        return type(obj), obj.dtype, obj.shape, bits.numpy().tobytes()
    if isinstance(obj, np.ndarray):
        return type(obj), obj.dtype, obj.shape, obj.tobytes()
    if isinstance(obj, Mapping):
        return type(obj), [(key, plain(value)) for key, value in obj.items()]
    if isinstance(obj, list | tuple):
        return type(obj), [plain(value) for value in obj]
    return type(obj), obj


def seed_all(seed):
    torch.manual_seed(seed)
    np.random.seed(seed)
    random.seed(seed)


def enabled(*args, base=data.DataLoader, **options):
    with ours.enable():
        return base(*args, **options)


def with_context(*args, base=data.DataLoader, multiprocessing_context=None, **options):
    if options.get("num_workers"):
        options["multiprocessing_context"] = ours.context(multiprocessing_context)
    return base(*args, **options)


# The three ways to get our transport. Each takes DataLoader's arguments.
WAYS = {"class": ours.DataLoader, "enable": enabled, "context": with_context}


def assert_same(use, seed=0, way="class"):
    """Calls use(DataLoader) with PyTorch's class and ours, and compares all that it keeps."""
    outcomes = []
    for kind in data.DataLoader, WAYS[way]:
        seed_all(seed)
        kept = use(kind)
        assert kept
        outcomes.append((plain(kept), plain(torch.get_rng_state())))
    assert outcomes[1] == outcomes[0]
