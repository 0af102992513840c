"""Checks the library's IPC against pyarrow on Arrow's integration files: LIBRARY FOLDER."""

import ctypes
import os
import sys
import tempfile
from pathlib import Path

import pyarrow as pa

FORMS = (0, 1)
CODECS = (None, "lz4", "zstd")
FOREVER = ctypes.c_int64(-1)

library = ctypes.CDLL(sys.argv[1])


def call(name, *arguments):
    error = ctypes.create_string_buffer(4096)
    if getattr(library, "arrowdev_" + name)(*arguments, error) != 0:
        raise AssertionError(error.raw[12:].split(b"\0")[0].decode())


def open_stream(path):
    stream = ctypes.c_uint64()
    call("ipc_open", bytes(path), ctypes.byref(stream))
    return stream


def we_read(path):
    stream, exported = open_stream(path), ctypes.create_string_buffer(40)
    call("stream_export_cpu", stream, None, FOREVER, exported)
    call("stream_close", stream)
    reader = pa.RecordBatchReader._import_from_c(ctypes.addressof(exported))
    return reader.schema, list(reader)


def we_write(source, target, form, codec):
    stream, options = open_stream(source), (ctypes.c_int32 * 4)(16, form, CODECS.index(codec), 0)
    call("ipc_write", stream, bytes(target), options, FOREVER)
    call("stream_close", stream)


def pyarrow_reads(path):
    content = path.read_bytes()
    if content.startswith(b"ARROW1"):
        reader = pa.ipc.open_file(content)
        return reader.schema, [reader.get_batch(i) for i in range(reader.num_record_batches)]
    reader = pa.ipc.open_stream(content)
    return reader.schema, list(reader)


def pyarrow_writes(content, target, form, **options):
    schema, batches = content
    new = pa.ipc.new_file if form else pa.ipc.new_stream
    with new(str(target), schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        for batch in batches:
            writer.write_batch(batch)


def check_same(got, want, what):
    assert got[0].equals(want[0], check_metadata=True), f"{what}: {got[0]} is not {want[0]}"
    assert len(got[1]) == len(want[1]), f"{what}: {len(got[1])} batches, not {len(want[1])}"
    for ours, theirs in zip(got[1], want[1], strict=True):
        ours.validate(full=True)
        assert ours.equals(theirs), f"{what}: the rows differ"


def check_file(path, scratch):
    want = pyarrow_reads(path)
    check_same(we_read(path), want, path.name)
    for form in FORMS:
        for codec in CODECS:
            what = f"{path.name} in form {form} with {codec}"
            we_write(path, scratch, form, codec)
            check_same(pyarrow_reads(scratch), want, "we wrote " + what)
            if codec and "union" in path.name:
                continue  # pyarrow 27 crashes when it compresses this file.
            pyarrow_writes(want, scratch, form, compression=codec)
            check_same(we_read(scratch), want, "pyarrow wrote " + what)
        if "run_end" not in path.name:  # Runs came after version 4.
            old = {"use_legacy_format": True, "metadata_version": pa.ipc.MetadataVersion.V4}
            pyarrow_writes(want, scratch, form, **old)
            check_same(we_read(scratch), want, f"{path.name} in the older form {form}")


def main():
    paths = sorted(Path(sys.argv[2]).glob("generated_*"))
    if not paths:
        print("../shared is absent")
        return 1 if "shared" in os.environ.get("ARROWDEV_REQUIRE", "").split(",") else 77
    with tempfile.TemporaryDirectory() as folder:
        for path in paths:
            check_file(path, Path(folder) / "batches")
    print(f"{len(paths)} files agree")
    return 0


if __name__ == "__main__":
    sys.exit(main())
