"""Streams a Parquet or Arrow IPC file to a device: file_to_device.py [FILE [DEVICE]]."""

import sys
import tempfile

import pyarrow as pa
import pyarrow.parquet as pq

import arrowdev


def upload(path: str, device: str = "best") -> None:
    if path.endswith(".parquet"):
        file = pq.ParquetFile(path)
        batches = arrowdev.stream(file.iter_batches(), file.schema_arrow)
    else:
        batches = arrowdev.read_ipc(path)
    for batch in batches.to(device, prefetch=2):
        # torch.from_dlpack(batch["price"]) would share a column from here.
        batch.wait()
        print(batch)
    print(arrowdev.stats()["bytes_host_to_device"], "bytes uploaded so far")


def main() -> None:
    if len(sys.argv) > 1:
        upload(*sys.argv[1:3])
        return
    table = pa.table({"id": range(100_000), "price": [n / 4 for n in range(100_000)]})
    with tempfile.TemporaryDirectory() as folder:
        pq.write_table(table, f"{folder}/prices.parquet")
        arrowdev.write_ipc(table, f"{folder}/prices.arrow")
        upload(f"{folder}/prices.parquet")
        upload(f"{folder}/prices.arrow")


if __name__ == "__main__":
    main()
