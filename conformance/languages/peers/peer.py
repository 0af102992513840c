"""peer.py send|receive NAME"""

import sys
from contextlib import suppress

import numpy as np
import pyarrow as pa

import arrowdev


def make_batch(n):
    return pa.record_batch({"id": [n, -n], "name": ["a", "bc"]})


def failing():
    yield make_batch(5)
    raise OSError("disk error")


def send(channel):
    channel.send(make_batch(1))
    channel.send_stream(map(make_batch, range(2, 5)))
    with suppress(OSError):
        channel.send_stream(failing())
    x = np.array([[0.5, 1, 2], [3, 4, 5]], "float32")
    y = np.array([[1, -2], [3, -4]], "int16").T
    channel.send({"x": x, "y": y, "step": 7, "rate": 0.25, "split": "train"})


def show(item):
    if not isinstance(item, dict):
        print("batch", *("{id}:{name}".format(**row) for row in pa.record_batch(item).to_pylist()))
        return
    for name, value in item.items():
        if isinstance(value, np.ndarray):
            print(name, value.dtype, *("| " + " ".join(f"{n:g}" for n in row) for row in value))
        else:
            print(name, value)


def receive(channel):
    try:
        for item in channel:
            show(item)
    except arrowdev.WriterError as error:
        print("failure", error)
        receive(channel)


{"send": send, "receive": receive}[sys.argv[1]](arrowdev.Channel.attach(sys.argv[2]))
