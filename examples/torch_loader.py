"""Trains a model on batches that forked workers send through a channel.

Sizing: each worker gets `capacity` bytes. It needs room for the batch that is being trained on, the
prefetched ones and the one being written, so (prefetch + 2) batches keep every stage busy.
"""

import multiprocessing

import torch

import arrowdev

WORKERS, EPOCHS, BATCHES, ROWS, FEATURES, PREFETCH = 2, 3, 20, 256, 64, 2
BATCH_BYTES = ROWS * (FEATURES + 1) * 4 + 4096


def load(channel: arrowdev.Channel, lane: int) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(lane)
    with channel.writer(lane) as writer:
        for _ in range(EPOCHS):
            for _ in range(BATCHES):
                x = torch.randn(ROWS, FEATURES)
                writer.send({"x": x, "y": x.sum(1, keepdim=True)})
            writer.finish()


def main() -> None:
    with arrowdev.Channel((PREFETCH + 2) * BATCH_BYTES, WORKERS, ordered=True) as channel:
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=load, args=(channel, lane)) for lane in range(WORKERS)]
        for worker in workers:
            worker.start()

        device = "cuda" if torch.cuda.is_available() else "cpu"
        model = torch.nn.Linear(FEATURES, 1).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
        for epoch in range(EPOCHS):
            for batch in channel.to(device, prefetch=PREFETCH):
                loss = torch.nn.functional.mse_loss(model(batch["x"]), batch["y"])
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            print(f"epoch {epoch} on {device}: loss {loss.item():.2g}")
            channel.next_epoch()

        for worker in workers:
            worker.join()
    assert loss.item() < 0.01


if __name__ == "__main__":
    main()
