"""For torchrun: trains a tiny model in each way with each loader, and saves what a rank saw."""

import json
import multiprocessing
import sys
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import accelerate
import lightning
import torch
from torch.utils import data

import arrowdev.torch

ROWS = torch.arange(24.0)[:, None]
DATASET = data.TensorDataset(ROWS, 3 * ROWS)
WAYS = (
    (data.DataLoader, nullcontext),
    (arrowdev.torch.DataLoader, nullcontext),
    (data.DataLoader, arrowdev.torch.enable),
)


def collate(samples):
    """Also tells whose transport it is: only PyTorch's collates into what it calls shared."""
    x, y = data.default_collate(samples)
    return x, y, torch.tensor(not x.is_shared())


class Model(lightning.LightningModule):
    def __init__(self, make_loader=None):
        super().__init__()
        self.line, self.make_loader = torch.nn.Linear(1, 1), make_loader
        self.seen, self.in_channel = [], set()

    def forward(self, batch):
        x, y, in_channel = batch
        self.seen.append(x[:, 0].tolist())
        self.in_channel.add(bool(in_channel))
        return torch.nn.functional.mse_loss(self.line(x), y)

    def training_step(self, batch):
        return self(batch)

    def train_dataloader(self):
        return self.make_loader()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.001)


def step(optimizer, loss):
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def by_hand(kind):
    model, sampler = Model(), data.DistributedSampler(DATASET)
    parallel, optimizer = (
        torch.nn.parallel.DistributedDataParallel(model),
        model.configure_optimizers(),
    )
    loader = kind(DATASET, 4, sampler=sampler, persistent_workers=True)
    for epoch in range(2):
        sampler.set_epoch(epoch)
        for batch in loader:
            step(optimizer, parallel(batch))
    return model


def fit(model, *loaders):
    quiet = dict.fromkeys(
        ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
    )
    trainer = lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", max_epochs=2, **quiet)
    trainer.fit(model, *loaders)
    return model


# Lightning rebuilds a loader from its attributes, or from its arguments if a hook made it.
def lightning_argument(kind):
    return fit(Model(), kind(DATASET, 4, True, persistent_workers=True))


def lightning_hook(kind):
    return fit(Model(lambda: kind(DATASET, 4, shuffle=True)))


def accelerated(kind):
    model = Model()
    parallel, optimizer, loader = accelerate.Accelerator(cpu=True).prepare(
        model, model.configure_optimizers(), kind(DATASET, 4, True)
    )
    for epoch in loader, accelerate.skip_first_batches(loader, 0):
        for batch in epoch:
            step(optimizer, parallel(batch))
    return model


def main():
    # Where Python's default is a fork server, each worker would otherwise import these again.
    multiprocessing.set_forkserver_preload(["accelerate", "arrowdev.torch", "lightning"])
    torch.distributed.init_process_group("gloo")
    outcomes = {}
    for train in by_hand, accelerated, lightning_argument, lightning_hook:
        for kind, transport in WAYS:
            torch.manual_seed(0)
            with transport():
                model = train(partial(kind, num_workers=1, collate_fn=collate))
            outcomes.setdefault(train.__name__, []).append(
                {
                    "seen": model.seen,
                    "weight": model.line.weight.item(),
                    "in_channel": sorted(model.in_channel),
                }
            )
    Path(sys.argv[1], f"{torch.distributed.get_rank()}.json").write_text(json.dumps(outcomes))
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
