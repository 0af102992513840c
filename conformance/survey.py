"""Runs the producer checker on other libraries' exports of each Arrow stream in a folder.

Usage: survey.py FOLDER
"""

import sys
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

import duckdb
import nanoarrow
import nanoarrow.device
import polars
import pyarrow as pa

import arrowdev


def through_duckdb(table: pa.Table) -> object:
    return duckdb.connect().from_arrow(table).query("source", "select * from source")


def through_nanoarrow(table: pa.Table) -> object:
    """Reads the table with nanoarrow's own IPC reader, so that the structs are its own."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return nanoarrow.ArrayStream.from_readable(pa.BufferReader(sink.getvalue())).read_all()


PRODUCERS = {
    ("pyarrow", "device_array"): lambda table: table.to_batches()[0],
    ("pyarrow", "array"): lambda table: table.to_batches()[0],
    ("pyarrow", "stream"): lambda table: table,
    ("nanoarrow", "device_array"): lambda table: nanoarrow.device.c_device_array(
        through_nanoarrow(table).chunk(0)
    ),
    ("nanoarrow", "stream"): through_nanoarrow,
    ("polars", "stream"): polars.from_arrow,
    ("duckdb", "stream"): through_duckdb,
}


def main(folder: str) -> None:
    tables = {
        p.stem: pa.ipc.open_stream(p).read_all() for p in sorted(Path(folder).glob("*.stream"))
    }
    for (library, protocol), produce in PRODUCERS.items():
        checked, found = 0, defaultdict(dict)
        for name, table in tables.items():
            try:
                findings = arrowdev.check(produce(table), protocol)
            except (arrowdev.Error, KeyboardInterrupt):
                raise
            except BaseException:  # The library cannot hold this file. Polars raises a panic.
                continue
            checked += 1
            for finding in findings:
                found[finding.level, finding.rule].setdefault(name, finding)
        print(f"{library} {version(library)}, {protocol}: {checked} of {len(tables)} files")
        for files in found.values():
            name, first = next(iter(files.items()))
            print(f"  {len(files)} files, such as {name}: {first}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
