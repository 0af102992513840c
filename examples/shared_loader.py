"""One DataLoader feeds two training processes, which try different learning rates.

Each sample is decoded once, and each batch is copied once, into a channel that both of them read.
"""

import multiprocessing
from multiprocessing.sharedctypes import Synchronized

import torch

import arrowdev
from arrowdev.torch import DataLoader

RATES, EPOCHS, SAMPLES, BATCH_SIZE, FEATURES = (0.01, 0.1), 2, 640, 32, 16
FORK = multiprocessing.get_context("fork")


class Decoded(torch.utils.data.Dataset):
    """Stands for a dataset that is costly to decode, and counts how often it does."""

    def __init__(self, count: Synchronized) -> None:
        self.count = count

    def __len__(self) -> int:
        return SAMPLES

    def __getitem__(self, index: int) -> dict[str, object]:
        with self.count.get_lock():
            self.count.value += 1
        x = torch.randn(FEATURES, generator=torch.Generator().manual_seed(index))
        return {"x": x, "y": x.sum(0, keepdim=True), "index": index}


def train(channel: arrowdev.Channel, rate: float) -> None:
    torch.set_num_threads(1)
    model = torch.nn.Linear(FEATURES, 1)
    seen = []
    for batch in channel:
        loss = torch.nn.functional.mse_loss(model(batch["x"]), batch["y"])
        model.zero_grad()
        loss.backward()
        for parameter in model.parameters():
            parameter.data -= rate * parameter.grad
        seen += batch["index"].tolist()
    assert sorted(seen) == sorted(EPOCHS * list(range(SAMPLES)))
    print(f"rate {rate}: saw {len(seen)} samples, loss {loss.item():.2g}", flush=True)


def main() -> None:
    decodes = FORK.Value("i")
    loader = DataLoader(
        Decoded(decodes), BATCH_SIZE, shuffle=True, num_workers=1, multiprocessing_context=FORK
    )
    with arrowdev.Channel(readers=len(RATES), broadcast=True) as channel:
        trainers = [FORK.Process(target=train, args=(channel, rate)) for rate in RATES]
        for trainer in trainers:
            trainer.start()
        for _ in range(EPOCHS):
            for batch in loader:
                channel.send(batch)
        channel.finish()
        for trainer in trainers:
            trainer.join()
    print(f"{decodes.value} samples were decoded")
    assert [trainer.exitcode for trainer in trainers] == [0] * len(RATES)
    assert decodes.value == EPOCHS * SAMPLES


if __name__ == "__main__":
    main()
