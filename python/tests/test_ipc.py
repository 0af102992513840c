"""read_ipc and write_ipc, judged by pyarrow."""

import bz2
import gc
import gzip
import io
import lzma
import mmap
import os
import signal
import socket
import weakref
import zipfile

import pytest

import arrowdev
from support import need, script

pa = need("pyarrow")

TABLE = pa.table({"n": range(200_000), "s": ["a", None] * 100_000})
SMALL = TABLE.slice(0, 3)
FORMS = pytest.mark.parametrize("form", ["file", "stream"])


def encoded(table, form="stream", **options):
    sink = io.BytesIO()
    new = getattr(pa.ipc, "new_" + form)
    with new(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table)
    return sink.getvalue()


def decoded(content, form):
    return getattr(pa.ipc, "open_" + form)(content).read_all()


def read(source):
    return pa.table(arrowdev.read_ipc(source))


@pytest.mark.parametrize(("form", "compression"), [("file", "zstd"), ("stream", None)])
def test_paths_of_every_kind_and_descriptors(tmp_path, monkeypatch, form, compression):
    path = tmp_path / "data.arrow"
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (path, str(path), bytes(path), "~/data.arrow"):
        arrowdev.write_ipc(SMALL, name, form=form, compression=compression)
        assert decoded(path.read_bytes(), form) == read(name) == SMALL
        with path.open("rb") as file:
            assert read(file.fileno()) == SMALL
        path.unlink()
        with pytest.raises(FileNotFoundError):
            arrowdev.read_ipc(name)


@FORMS
@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_a_compressing_file_is_used_through_its_own_methods(tmp_path, module, form):
    with module.open(tmp_path / "data", "wb") as file:
        arrowdev.write_ipc(SMALL, file, form=form)
    assert decoded(module.decompress((tmp_path / "data").read_bytes()), form) == SMALL
    with module.open(tmp_path / "data") as file:
        assert read(file) == SMALL


@FORMS
def test_bytes_buffers_and_files_in_memory(form):
    content = encoded(TABLE, form)
    mapped = mmap.mmap(-1, len(content))
    mapped[:] = content
    archive = zipfile.ZipFile(io.BytesIO(), "w")
    with archive.open("member", "w") as member:
        arrowdev.write_ipc(TABLE, member, form=form)
    for kind in (bytes, bytearray, memoryview, io.BytesIO, pa.py_buffer, pa.BufferReader):
        assert read(kind(content)) == TABLE
    assert read(mapped) == read(archive.open("member")) == TABLE
    for sink in (io.BytesIO(), pa.BufferOutputStream()):
        arrowdev.write_ipc(TABLE, sink, form=form)
        assert decoded(sink.getvalue(), form) == TABLE


def test_bytes_that_are_not_ipc_get_a_short_reason():
    for content, words in ((b"a,b\n" * 10**6, "CSV"), (b"", "empty"), (b"PAR1\0\0", "Parquet")):
        with pytest.raises(ValueError, match=words) as caught:
            arrowdev.read_ipc(content)
        assert len(str(caught.value)) < 200


def test_a_buffered_file_is_read_from_where_it_says_that_it_is(tmp_path):
    tables = [TABLE.slice(start, 2) for start in range(3)]
    (tmp_path / "data").write_bytes(b"".join(map(encoded, tables)) + b"rest")
    with (tmp_path / "data").open("rb") as file:
        file.read(4)
        file.seek(0)
        assert [read(file) for _ in tables] == tables
        assert file.read() == b"rest"


class Trickle:
    """Has only read and write, moves little at a time, and keeps what it is given."""

    def __init__(self):
        self.pieces = []

    def write(self, data):
        self.pieces.append(data[:5])
        return len(self.pieces[-1])

    def read(self, size):
        piece = self.pieces.pop(0) if self.pieces else b""
        if len(piece) > size:
            self.pieces.insert(0, piece[size:])
        return piece[:size]


@FORMS
def test_an_object_with_only_read_and_write(form):
    file = Trickle()
    arrowdev.write_ipc(SMALL, file, form=form)
    assert decoded(b"".join(file.pieces), form) == read(file) == SMALL


def test_each_batch_reaches_a_pipe_before_the_next_is_made():
    out, into = os.pipe()
    with open(out, "rb") as source, open(into, "w") as text:
        incoming = arrowdev.read_ipc(source)

        def batches():
            for batch in SMALL.to_batches() * 2:
                yield batch
                assert pa.record_batch(incoming.read()) == batch

        arrowdev.write_ipc(batches(), text, form="stream")
        assert list(incoming) == []


def test_a_socket_is_used_by_its_descriptor_and_so_times_out():
    near, far = socket.socketpair()
    with near, far:
        incoming = arrowdev.read_ipc(far)
        with pytest.raises(TimeoutError):
            incoming.read(timeout=0.01)
        arrowdev.write_ipc(SMALL, near, form="stream")
        assert pa.table(incoming) == SMALL


@pytest.mark.parametrize("kind", [PermissionError, KeyError, KeyboardInterrupt])
def test_what_a_file_raises_is_raised(kind):
    class Failing(io.BytesIO):
        failing = False

        def read(self, size):
            return self.write(b"") if self.failing else super().read(size)

        def write(self, data):
            raise kind("its own")

    file = Failing(encoded(SMALL))
    opened = arrowdev.read_ipc(file)
    file.failing = True
    for use in (opened.read_all, lambda: read(file), lambda: arrowdev.write_ipc(SMALL, file)):
        with pytest.raises(kind, match="its own"):
            use()


def test_a_signal_that_comes_between_callbacks_is_raised(capfd):
    """The file's first write sets a timer, which most likely ends while a batch is compressed."""

    class Sink:
        waiting = False

        def write(self, data):
            if not self.waiting:
                self.waiting = True
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)

    table = pa.concat_tables([TABLE] * 1000)
    old = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            arrowdev.write_ipc(table, Sink(), compression="zstd")
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, old)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("waits_for", ["a channel", "a pipe to read", "a pipe to write"])
def test_ctrl_c_ends_a_write_that_waits_and_leaves_no_file(tmp_path, waits_for):
    program = f"""
        import os, signal, pyarrow, arrowdev
        channel, (readable, writable) = arrowdev.Channel(), os.pipe()
        table = pyarrow.table({{"n": range(200_000)}})
        source, target = channel, {str(tmp_path / "out")!r}
        channel.send(table)
        if {waits_for == "a pipe to read"}:
            os.write(writable, table.schema.serialize())
            source = arrowdev.read_ipc(readable)
        if {waits_for == "a pipe to write"}:
            target = writable
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        try:
            arrowdev.write_ipc(source, target)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert script(program).stdout == "interrupted\n"
    assert list(tmp_path.iterdir()) == []


def test_what_a_source_raises_comes_out_of_a_write():
    file = Trickle()
    file.read = {}.pop
    with pytest.raises(KeyError):
        arrowdev.write_ipc(arrowdev.read_ipc(file), io.BytesIO())
    with pytest.raises(KeyError):
        arrowdev.read_ipc(file).read_all()


def test_a_stream_whose_source_failed_is_not_read_as_whole():
    def batches():
        yield from SMALL.to_batches()
        raise KeyError("no such shard")

    sink = io.BytesIO()
    with pytest.raises(KeyError):
        arrowdev.write_ipc(batches(), sink, form="stream")
    ours = arrowdev.read_ipc(sink.getvalue())
    assert pa.record_batch(ours.read()) == SMALL.to_batches()[0]
    with pytest.raises(ValueError, match="truncated"):
        ours.read()
    with pytest.raises((pa.ArrowInvalid, OSError), match="metadata bytes"):
        decoded(sink.getvalue(), "stream")


def test_a_cut_gzip_file_is_not_a_clean_end():
    content = gzip.compress(encoded(TABLE), 1)
    with pytest.raises(OSError, match="EOFError: Compressed file ended"):
        list(arrowdev.read_ipc(gzip.GzipFile(fileobj=io.BytesIO(content[:-1000]))))


def test_what_is_no_binary_file_is_refused():
    with pytest.raises(TypeError, match="binary mode"):
        arrowdev.read_ipc(io.StringIO("text"))
    with pytest.raises(TypeError, match="not 'list'"):
        arrowdev.read_ipc([])
    with pytest.raises(TypeError, match="not list"):
        arrowdev.write_ipc(SMALL, [])


def test_a_file_lives_as_long_as_something_may_read_it():
    file, empty = io.BytesIO(encoded(SMALL)), io.BytesIO()
    alive = weakref.WeakSet([file, empty])
    with pytest.raises(ValueError, match="empty"):
        arrowdev.read_ipc(empty)
    exported = pa.RecordBatchReader.from_stream(arrowdev.read_ipc(file))
    del file, empty
    gc.collect()
    assert len(alive) == 1
    assert exported.read_all() == SMALL
    del exported
    gc.collect()
    assert not alive


def test_chunks_with_different_dictionaries_are_written_as_write_feather_does():
    chunks = [pa.array(words).dictionary_encode() for words in (["a", "b"], ["c", None, "a"])]
    table, sink = pa.table({"word": pa.chunked_array(chunks)}), io.BytesIO()
    arrowdev.write_ipc(table, sink)
    assert decoded(sink.getvalue(), "file") == read(sink.getvalue()) == table.unify_dictionaries()
    assert need("polars").read_ipc(sink.getvalue())["word"].to_list() == ["a", "b", "c", None, "a"]


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_a_file_whose_dictionaries_grew_has_each_once_and_reads_as_a_stream(tmp_path, compression):
    def batch(words):
        flat = pa.array(words).dictionary_encode()
        nested = pa.DictionaryArray.from_arrays([1, 0], pa.StructArray.from_arrays([flat], ["w"]))
        return pa.record_batch({"flat": flat, "nested": nested})

    table = pa.Table.from_batches([batch(words) for words in (["a", "b"], ["c", "a"], ["d", "e"])])
    path, sink = tmp_path / "data", io.BytesIO()
    for target in (path, sink):
        arrowdev.write_ipc(table, target, compression=compression)
    assert path.read_bytes() == sink.getvalue()
    for reader in (pa.ipc.open_file(sink.getvalue()), pa.ipc.open_stream(sink.getvalue()[8:])):
        assert reader.read_all().to_pylist() == table.to_pylist()
        assert reader.stats.num_dictionary_batches == 3
        assert reader.stats.num_dictionary_deltas == reader.stats.num_replaced_dictionaries == 0


@FORMS
def test_the_metadata_of_a_batch_is_dropped_and_that_of_its_schema_kept(form):
    batch = SMALL.replace_schema_metadata({"of": "schema"}).to_batches()[0]
    source, sink = io.BytesIO(), io.BytesIO()
    with getattr(pa.ipc, "new_" + form)(source, batch.schema) as writer:
        writer.write_batch(batch, custom_metadata={"of": "batch"})
    arrowdev.write_ipc(arrowdev.read_ipc(source.getvalue()), sink, form="stream")
    again, metadata = pa.ipc.open_stream(sink.getvalue()).read_next_batch_with_custom_metadata()
    assert again.equals(batch, check_metadata=True)
    assert metadata is None


def test_a_128_bit_integer_is_named_with_its_column():
    polars = need("polars")
    file = polars.DataFrame({"big": polars.Series([1], dtype=polars.Int128)}).write_ipc(None)
    with pytest.raises(ValueError, match='field "big": its type is int128'):
        arrowdev.read_ipc(file.getvalue())


def test_short_bytes_that_are_no_path_are_said_to_be_neither():
    with pytest.raises(FileNotFoundError, match=r"neither Arrow IPC nor a file's path.*denied"):
        arrowdev.read_ipc(b'{"error": "denied"}')
