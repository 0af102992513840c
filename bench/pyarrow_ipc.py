"""Measures Arrow IPC through memory with pyarrow.

Usage: pyarrow_ipc.py stream|message COLUMNS takes|reads SECONDS
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa

ROWS = 1024


def as_stream(batch: pa.RecordBatch, schema: pa.Schema) -> pa.Buffer:
    """The way that pyarrow's manual gives."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        writer.write_batch(batch)
    written = sink.getvalue()
    pa.ipc.open_stream(written).read_next_batch()
    return written


def as_message(batch: pa.RecordBatch, schema: pa.Schema) -> pa.Buffer:
    """The least that pyarrow can do: no schema crosses."""
    written = batch.serialize()
    pa.ipc.read_record_batch(written, schema)
    return written


def main() -> None:
    round_trip = {"stream": as_stream, "message": as_message}[sys.argv[1]]
    columns, reads, seconds = int(sys.argv[2]), sys.argv[3] == "reads", float(sys.argv[4])
    rng = np.random.default_rng()
    batch = pa.record_batch({f"x{i}": rng.integers(2**62, size=ROWS) for i in range(columns)})
    schema = batch.schema

    def repeat(duration: float) -> int:
        items, end = 0, time.perf_counter() + duration
        while time.perf_counter() < end:
            written = round_trip(batch, schema)
            if reads:
                np.frombuffer(written, np.uint64).sum()
            items += 1
        return items

    repeat(seconds / 2)
    cpu, start = time.process_time(), time.perf_counter()
    items = repeat(seconds)
    result = {
        "seconds_per_item": (time.perf_counter() - start) / items,
        "cpu_seconds_per_item": (time.process_time() - cpu) / items,
        "peak_rss_bytes": int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
        << 10,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
