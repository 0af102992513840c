"""Trains a PyTorch model on batches from two C++ workers.

make build/cpp-loader && python examples/cpp_loader.py build/cpp-loader
"""

import os
import subprocess
import sys

import torch

import arrowdev


def main(program: str) -> None:
    model = torch.nn.Linear(2, 1)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    name, batches = f"cpp-loader-{os.getpid()}", 0
    with arrowdev.Channel("1MiB", writers=2, name=name) as channel:
        workers = [subprocess.Popen([program, name, str(seed)]) for seed in range(2)]
        # Named parts arrive as a dict, and tensors as NumPy arrays in the shared memory.
        for batch in channel:
            x, y = torch.from_numpy(batch["x"]), torch.from_numpy(batch["y"])
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(model(x), y).backward()
            optimizer.step()
            batches += 1
    for worker in workers:
        worker.wait()
    print("{} batches; the weights are {:.1f}, {:.1f}".format(batches, *model.weight[0].tolist()))


if __name__ == "__main__":
    main(sys.argv[1])
