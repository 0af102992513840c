"""Programs that use a loader at random and end in different ways: loader_story.py SEEDS.

Each runs in a fork of this process, which saves importing PyTorch again, once with PyTorch's loader
and once with ours. The output is a line of JSON for each: how it exited, and what it printed.
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
import warnings
from functools import partial

import torch

from loading import WAYS, Calls, data


def fetch(failing, index):
    if index == failing:
        raise KeyError(index)
    return torch.full((20_000,), index)


def story(kind, seed):
    global loader, batches
    rng, ending = random.Random(seed), ENDINGS[seed % len(ENDINGS)]
    torch.manual_seed(seed)
    loader = kind(
        Calls(partial(fetch, 30 if ending == "a sample fails" else None), 40),
        batch_size=rng.choice([1, 2]),
        num_workers=rng.choice([1, 2]),
        persistent_workers=ending == "after an epoch" or rng.choice([False, True]),
        multiprocessing_context="forkserver" if seed % 5 == 3 else "fork",
    )
    batches = iter(loader)
    print([next(batches)[:, 0].tolist() for _ in range(rng.randint(2, 4))], flush=True)
    if ending in ("after an epoch", "a sample fails"):
        print(sum(1 for _ in batches))
    elif ending == "ctrl-c":
        os.killpg(0, signal.SIGINT)
        time.sleep(60)
    elif ending == "sigterm":
        signal.raise_signal(signal.SIGTERM)
    elif ending == "the loop fails":
        raise ValueError("in the loop")
    elif ending == "exit":
        sys.exit(3)


ENDINGS = (
    "in mid-epoch",
    "after an epoch",
    "ctrl-c",
    "exit",
    "the loop fails",
    "a sample fails",
    "sigterm",
)


def main():
    for seed in range(int(sys.argv[1])):
        for kind in data.DataLoader, list(WAYS.values())[seed % len(WAYS)]:
            with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
                if (child := os.fork()) == 0:
                    os.setsid()
                    os.dup2(out.fileno(), 1)
                    os.dup2(err.fileno(), 2)
                    return story(kind, seed)
                status = os.waitpid(child, 0)[1]
                out.seek(0)
                err.seek(0)
                print(json.dumps([status, out.read(), err.read()]), flush=True)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*(will create|multi-threaded)")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main()
