"""Wrote first-release.arena.gz, when run with release 0.1.0. Its units have the tags 0 to 9."""

import contextlib
import gzip
import pickle
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

import arrowdev

grid, batch = np.arange(6.0).reshape(2, 3), pa.record_batch({"a": [1, None]})


def broken():
    yield batch
    raise KeyError("bad shard")


with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "arena")
    # A Channel would remove the arena that it created. This leaves it, as a C program may.
    arena = arrowdev._arena.Arena.create(0, 1 << 16, name=path)
    arena._name_remover.detach()
    with arrowdev.Channel.attach(path) as channel:
        table = pa.Table.from_batches([batch, batch])
        for item in (b"bytes", memoryview(b"view"), grid.T, table):
            channel.send(item)
        channel.send(pa.Table.from_batches([], table.schema))
        channel.send_stream(table)
        with contextlib.suppress(KeyError):
            channel.send_stream(broken())
        channel.send({"x": grid, "raw": b"r", "n": 3})
        channel.send([grid, grid, batch, table, pickle.PickleBuffer(bytearray(b"out of band"))])
    arena.close()
    stored = gzip.compress(path.read_bytes(), mtime=0)
Path(__file__).with_name("first-release.arena.gz").write_bytes(stored)
