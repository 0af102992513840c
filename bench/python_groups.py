"""One measurement of several processes at work: python_groups.py NAME SIZE SECONDS.

This process sends, and its steps are timed. The others only take delivery, or reply.
"""

import ctypes
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import arrowdev
from python_bench import MIB, SLOTS, consume, cpu_seconds, peak_bytes
from python_transports import FORK, SPARE, iceoryx_service, random_payload, worker

Step = Callable[[], object]
REQUEST = {"command": "step", "action": 3, "scale": 0.5}


def start(stack: ExitStack, target: Callable[[], None], count: int = 1) -> None:
    for _ in range(count):
        stack.enter_context(worker(target, kill=True))


def ask_each(links: list[tuple[Callable[[Any], None], Step]]) -> Step:
    """A step sends a request to every worker, and then takes every reply."""

    def step() -> None:
        for send, _ in links:
            send(REQUEST)
        for _, receive in links:
            if receive() != REQUEST:
                raise RuntimeError("a reply differs from its request")

    return step


def echo(receive: Step, send: Callable[[Any], None]) -> None:
    while True:
        send(receive())


def our_requests(stack: ExitStack, workers: int) -> Step:
    pairs = [(arrowdev.Channel(), arrowdev.Channel()) for _ in range(workers)]
    for requests, replies in pairs:
        start(stack, partial(echo, requests.recv, replies.send))
    return ask_each([(requests.send, replies.recv) for requests, replies in pairs])


def pipe_requests(stack: ExitStack, workers: int) -> Step:
    pairs = [FORK.Pipe() for _ in range(workers)]
    for _, theirs in pairs:
        start(stack, partial(echo, theirs.recv, theirs.send))
    return ask_each([(ours.send, ours.recv) for ours, _ in pairs])


def slots_for(size: int) -> int:
    return SLOTS.get(size, SLOTS[MIB])


def take_all(receive: Step) -> None:
    while True:
        receive()


def our_readers(readers: int, broadcast: bool, stack: ExitStack, size: int) -> Step:
    channel = arrowdev.Channel(
        slots_for(size) * (size + SPARE), readers=readers, broadcast=broadcast
    )
    start(stack, partial(take_all, channel.recv), readers)
    payload = random_payload(size)
    return partial(channel.send, memoryview(payload) if broadcast else payload)


def queue_readers(stack: ExitStack, size: int) -> Step:
    queue = FORK.Queue(slots_for(size))
    queue.cancel_join_thread()
    start(stack, partial(take_all, queue.get), 2)
    return partial(queue.put, random_payload(size))


def iceoryx_readers(stack: ExitStack, size: int) -> Step:
    import iceoryx2 as iox

    service = partial(iceoryx_service, f"arrowdev-bench-{os.getpid()}", slots_for(size), 2)
    subscribed, done = FORK.Semaphore(0), FORK.RawValue("b")

    def subscribe() -> None:
        subscriber = service().subscriber_builder().create()
        subscribed.release()
        while not done.value:
            # Three processes share the cores, so one that only spun would hold up the rest.
            if subscriber.receive() is None:
                os.sched_yield()

    for _ in range(2):
        stack.enter_context(worker(subscribe))
        subscribed.acquire()
    stack.callback(setattr, done, "value", 1)
    builder = service().publisher_builder().initial_max_slice_len(size).max_loaned_samples(1)
    publisher = builder.backpressure_strategy(iox.BackpressureStrategy.RetryUntilDelivered).create()

    # Unlike a bare address, this keeps the payload alive.
    address = random_payload(size).ctypes.data_as(ctypes.c_void_p)

    def step() -> None:
        sample = publisher.loan_slice_uninit(size)
        ctypes.memmove(sample.payload_ptr, address, size)
        if sample.assume_init().send() != 2:
            raise RuntimeError("iceoryx2 did not deliver to both subscribers")

    return step


def zeromq_readers(stack: ExitStack, size: int) -> Step:
    import zmq

    address = f"ipc://{stack.enter_context(tempfile.TemporaryDirectory())}/socket"

    def subscribe() -> None:
        socket = zmq.Context().socket(zmq.SUB)
        socket.set(zmq.RCVHWM, slots_for(size))
        socket.connect(address)
        socket.subscribe(b"")
        take_all(partial(socket.recv, copy=size < zmq.COPY_THRESHOLD))

    start(stack, subscribe, 2)
    socket = stack.enter_context(zmq.Context().socket(zmq.XPUB))
    for option in ((zmq.XPUB_NODROP, 1), (zmq.XPUB_VERBOSE, 1), (zmq.LINGER, 0)):
        socket.set(*option)
    socket.set(zmq.SNDHWM, slots_for(size))
    socket.bind(address)
    for _ in range(2):
        socket.recv()
    return partial(socket.send, random_payload(size), copy=False)


MEASUREMENTS: dict[str, Callable[[ExitStack, int], Step]] = {
    "our_requests": our_requests,
    "pipe_requests": pipe_requests,
    "our_broadcast": partial(our_readers, 2, True),
    "iceoryx_broadcast": iceoryx_readers,
    "zeromq_broadcast": zeromq_readers,
    "our_queue": partial(our_readers, 2, False),
    "standard_queue": queue_readers,
    # These two give this process's CPU time as the time of a step.
    "cpu_for_four": partial(our_readers, 4, True),
    "cpu_for_one": partial(our_readers, 1, False),
}


def main(name: str, size: int, seconds: float) -> None:
    clock = time.process_time if name.startswith("cpu_") else time.perf_counter
    with ExitStack() as stack:
        steps: Iterator[object] = iter(MEASUREMENTS[name](stack, size), ...)
        pids = [
            os.getpid(),
            *(child.pid for child in multiprocessing.active_children() if child.pid),
        ]
        # Every worker has started, and every slot has been touched, before any timing.
        for _ in range(3 * slots_for(size)):
            next(steps)
        consume(steps, None, seconds / 2)
        begun, cpu = clock(), cpu_seconds(pids)
        count = consume(steps, None, seconds)
        figures = {
            "seconds_per_item": (clock() - begun) / count,
            "cpu_seconds_per_item": (cpu_seconds(pids) - cpu) / count,
            "peak_rss_bytes": peak_bytes(pids),
        }
    print(json.dumps(figures))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), float(sys.argv[3]))
