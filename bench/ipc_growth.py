"""Measures how the time to read or rewrite Arrow IPC grows with what is in it.

Usage: ipc_growth.py arrowdev|pyarrow WORK COUNT SECONDS
pyarrow does only the work file_deltas.
"""

import io
import json
import resource
import sys
import time
from collections.abc import Callable

import pyarrow as pa

import arrowdev

WORDS_IN_A_DELTA = 100


def encoded(batches: list[pa.RecordBatch], form: str) -> bytes:
    sink, options = io.BytesIO(), pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with getattr(pa.ipc, "new_" + form)(sink, batches[0].schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue()


def with_deltas(count: int, form: str) -> bytes:
    """Each batch has one row, and follows a delta."""
    words = pa.array([f"word {n:09}" for n in range(count * WORDS_IN_A_DELTA)])
    sizes = range(WORDS_IN_A_DELTA, len(words) + 1, WORDS_IN_A_DELTA)
    columns = [pa.DictionaryArray.from_arrays([size - 1], words[:size]) for size in sizes]
    return encoded([pa.record_batch({"word": column}) for column in columns], form)


def with_schemas(count: int) -> bytes:
    return b"".join(encoded([pa.record_batch({f"x{n}": [n]})], "stream") for n in range(count))


def with_dictionaries(count: int) -> bytes:
    column = pa.array(["a"]).dictionary_encode()
    return encoded([pa.record_batch({f"x{n}": column for n in range(count)})], "stream")


def read_streams(content: bytes) -> None:
    file = io.BytesIO(content)
    while file.tell() < len(content):
        for _ in arrowdev.read_ipc(file):
            pass


def job(ours: bool, work: str, count: int) -> Callable[[], object]:
    if work == "file_deltas":
        content = with_deltas(count, "file")
        return lambda: (arrowdev.read_ipc if ours else pa.ipc.open_file)(content).read_all()
    if work == "schemas":
        content = with_schemas(count)
    elif work == "rewrite_columns":
        content = with_dictionaries(count)
    else:
        content = with_deltas(count, "stream")
    if work.startswith("rewrite"):
        return lambda: arrowdev.write_ipc(arrowdev.read_ipc(content), io.BytesIO())
    return lambda: read_streams(content)


def main() -> None:
    run = job(sys.argv[1] == "arrowdev", sys.argv[2], int(sys.argv[3]))
    run()
    items, cpu, start = 0, time.process_time(), time.perf_counter()
    while not items or time.perf_counter() < start + float(sys.argv[4]):
        run()
        items += 1
    result = {
        "seconds_per_item": (time.perf_counter() - start) / items,
        "cpu_seconds_per_item": (time.process_time() - cpu) / items,
        "peak_rss_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10,
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
