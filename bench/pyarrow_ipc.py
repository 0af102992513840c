"""Measures Arrow IPC through memory with pyarrow: pyarrow_ipc.py COLUMNS takes|reads SECONDS."""

import json
import resource
import sys
import time

import numpy as np
import pyarrow as pa

ROWS = 1024


def main() -> None:
    columns, reads, seconds = int(sys.argv[1]), sys.argv[2] == "reads", float(sys.argv[3])
    rng = np.random.default_rng()
    batch = pa.record_batch({f"x{i}": rng.integers(2**62, size=ROWS) for i in range(columns)})
    schema = batch.schema

    # One message with the schema reused is the least that pyarrow can do.
    def repeat(duration: float) -> int:
        items, end = 0, time.perf_counter() + duration
        while time.perf_counter() < end:
            message = batch.serialize()
            pa.ipc.read_record_batch(message, schema)
            if reads:
                np.frombuffer(message, np.uint64).sum()
            items += 1
        return items

    repeat(seconds / 2)
    cpu, start = time.process_time(), time.perf_counter()
    items = repeat(seconds)
    result = {
        "seconds_per_item": (time.perf_counter() - start) / items,
        "cpu_seconds_per_item": (time.process_time() - cpu) / items,
        "peak_rss_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
