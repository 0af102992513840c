"""Each transport of the Python benchmark: one worker that sends one payload again and again.

All get room for the same number of items, except the channel that grows, and all copy the payload
afresh for each item.
"""

import ctypes
import itertools
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

FORK = multiprocessing.get_context("fork")
# For an item's description and padding.
SPARE = 512


class Transport(NamedTuple):
    # Given the payload and the number of items in flight, starts a worker and gives its items.
    start: Callable[[Any, int], AbstractContextManager[Iterator[Any]]]
    # Gives an item's payload as a buffer.
    payload: Callable[[Any], Any]
    # The peer's module, if it is one.
    module: str | None = None


@contextmanager
def worker(target: Callable[[], None], kill: bool = False) -> Iterator[None]:
    process = FORK.Process(target=target)
    process.start()
    try:
        yield
        process.join(0 if kill else 10)
    finally:
        process.kill()
        process.join()


def dicts(payload: Any) -> Iterator[dict[str, Any]]:
    return ({"x": payload, "index": index} for index in itertools.count())


def buffers(payload: Any) -> Iterator[memoryview]:
    return itertools.repeat(memoryview(payload))


@contextmanager
def channel(
    items: Callable[[Any], Iterator[Any]], payload: Any, slots: int, grows: bool = False
) -> Iterator[Iterator[Any]]:
    import arrowdev

    def send() -> None:
        with suppress(BrokenPipeError):
            for item in items(payload):
                ch.send(item)

    ch = arrowdev.Channel(None if grows else slots * (payload.nbytes + SPARE))
    with worker(send), ch:
        yield iter(ch)


@contextmanager
def traced_channel(payload: Any, slots: int) -> Iterator[Iterator[Any]]:
    import arrowdev

    with (
        tempfile.TemporaryDirectory() as folder,
        arrowdev.trace(f"{folder}/trace.json"),
        channel(dicts, payload, slots) as items,
    ):
        yield items


@contextmanager
def spdl(ours: bool, ring: bool, payload: Any, slots: int) -> Iterator[Iterator[Any]]:
    from spdl import pipeline

    if ours:
        import arrowdev

        kinds: Any = arrowdev.SegmentPool, arrowdev.RingBuffer
    else:
        kinds = pipeline.SharedMemorySegmentPool, pipeline.SharedMemoryRingBuffer
    size = payload.nbytes + SPARE
    arena = kinds[1](slots * size) if ring else kinds[0](size, slots)
    # Beside the queue, one item is being written and the consumer holds up to two.
    source = pipeline.iterate_in_subprocess(
        partial(dicts, payload), arena=arena, buffer_size=slots - 3, mp_context="fork"
    )
    yield iter(source)


@contextmanager
def queue(payload: Any, slots: int) -> Iterator[Iterator[Any]]:
    data, items = payload.tobytes(), FORK.Queue(slots)

    def send() -> None:
        while True:
            items.put(data)

    with worker(send, kill=True):
        yield iter(items.get, None)


@contextmanager
def data_loader(payload: Any, slots: int) -> Iterator[Iterator[Any]]:
    from torch.utils import data

    class Endless(data.IterableDataset):  # type: ignore[misc]
        def __iter__(self) -> Iterator[Any]:
            return itertools.repeat(payload)

    yield iter(
        data.DataLoader(Endless(), batch_size=None, num_workers=1, prefetch_factor=slots - 2)
    )


def iceoryx_service(name: str, slots: int, subscribers: int) -> Any:
    import iceoryx2 as iox

    iox.set_log_level(iox.LogLevel.Error)
    node = iox.NodeBuilder.new().create(iox.ServiceType.Ipc)
    builder = node.service_builder(iox.ServiceName.new(name))
    builder = builder.publish_subscribe(iox.Slice[ctypes.c_uint8])
    builder = builder.payload_alignment(iox.Alignment.new(64))
    builder = builder.max_publishers(1).max_subscribers(subscribers).history_size(0)
    builder = builder.subscriber_max_buffer_size(slots - 3).subscriber_max_borrowed_samples(2)
    return builder.enable_safe_overflow(False).open_or_create()


@contextmanager
def iceoryx(payload: Any, slots: int) -> Iterator[Iterator[Any]]:
    """Lossless publish-subscribe of a byte slice. The subscriber polls, which is its quickest."""
    import iceoryx2 as iox

    name, size, address = f"arrowdev-bench-{os.getpid()}", payload.nbytes, payload.ctypes.data
    subscribed, done = FORK.Event(), FORK.Event()

    service = partial(iceoryx_service, name, slots, 1)

    def send() -> None:
        subscribed.wait()
        builder = service().publisher_builder().initial_max_slice_len(size).max_loaned_samples(1)
        publisher = builder.backpressure_strategy(
            iox.BackpressureStrategy.RetryUntilDelivered
        ).create()
        receivers = 0
        while receivers or not done.is_set():
            sample = publisher.loan_slice_uninit(size)
            ctypes.memmove(sample.payload_ptr, address, size)
            receivers = sample.assume_init().send()

    with worker(send):
        subscriber = service().subscriber_builder().create()
        subscribed.set()
        yield filter(None, iter(subscriber.receive, ...))
        done.set()
        subscriber.delete()


def in_dict(item: Any) -> Any:
    return item["x"]


def itself(item: Any) -> Any:
    return item


TRANSPORTS = {
    "our channel": Transport(partial(channel, dicts), in_dict),
    "our growing channel": Transport(partial(channel, dicts, grows=True), in_dict),
    "our traced channel": Transport(traced_channel, in_dict),
    "our pool": Transport(partial(spdl, True, False), in_dict, "spdl.pipeline"),
    "SPDL pool": Transport(partial(spdl, False, False), in_dict, "spdl.pipeline"),
    "our ring": Transport(partial(spdl, True, True), in_dict, "spdl.pipeline"),
    "SPDL ring": Transport(partial(spdl, False, True), in_dict, "spdl.pipeline"),
    "our buffers": Transport(partial(channel, buffers), itself),
    "iceoryx2": Transport(iceoryx, lambda sample: sample.payload().as_memory_view(), "iceoryx2"),
    "DataLoader": Transport(data_loader, lambda tensor: tensor.numpy(), "torch"),
    "multiprocessing.Queue": Transport(queue, itself),
}


def random_payload(size: int) -> Any:
    return np.random.default_rng().integers(0, 256, size, np.uint8)
