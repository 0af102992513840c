"""Arrow's Python protocols, against independent libraries."""

import gc
import os
import weakref

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, ROOT, need, passed, skip

BATCH = pa.record_batch({"n": [1, None, 3], "s": ["a", "bb", None], "x": [0.5, 1.5, 2.5]})
GOLD = ROOT.parent / "shared" / "arrow-gold"


def addresses(array):
    return [buffer and buffer.address for buffer in array.buffers()]


def only(source, *methods):
    """Hides an object's other protocols."""
    bound = {name: staticmethod(getattr(source, name)) for name in methods}
    return type("Only", (), bound)()


@pytest.mark.parametrize("inward", ["__arrow_c_array__", "__arrow_c_device_array__"])
@pytest.mark.parametrize("outward", ["__arrow_c_array__", "__arrow_c_device_array__"])
def test_pyarrow_gets_its_own_buffers_back(inward, outward):
    ours = arrowdev.from_arrow(only(BATCH, inward))
    back = pa.record_batch(only(ours, outward))
    assert back == BATCH
    assert addresses(back["s"]) == addresses(ours["s"]) == addresses(BATCH["s"])
    assert pa.schema(ours) == BATCH.schema


def test_streams_go_both_ways_with_no_copy():
    table = pa.Table.from_batches([BATCH, BATCH[1:]])
    relayed = arrowdev.stream(only(arrowdev.stream(table), "__arrow_c_device_stream__"))
    back = pa.table(relayed)
    assert back == table
    assert addresses(back["x"].chunk(0)) == addresses(BATCH["x"])


def test_nanoarrow_shares_both_ways():
    nanoarrow, device = need("nanoarrow"), need("nanoarrow.device")
    theirs = nanoarrow.c_array([1, 2, 3], nanoarrow.int32())
    address = theirs.buffers[1]
    ours = arrowdev.from_arrow(device.c_device_array(theirs))
    assert nanoarrow.c_array(ours).buffers[1] == address
    assert device.c_device_array(ours).array.buffers[1] == address
    chunked = nanoarrow.Array(pa.chunked_array([[1], [2]]))
    assert nanoarrow.Array(passed(chunked)).to_pylist() == [1, 2]


def test_polars_shares_both_ways():
    frame = need("polars").DataFrame(arrowdev.from_arrow(BATCH))
    assert frame.to_dicts() == BATCH.to_pylist()
    assert next(arrowdev.stream(frame))["x"].buffers()[1].address == addresses(BATCH["x"])[1]


def test_duckdb_queries_what_a_channel_delivers():
    received = passed(pa.Table.from_batches([BATCH] * 4))
    with need("duckdb").connect() as database:
        database.register("received", received)
        assert database.sql("select sum(n) from received").fetchall() == [(16,)]
        result = passed(database.sql("select max(s) as s from received"))
    assert pa.table(result).to_pylist() == [{"s": "bb"}]


def test_rows_and_columns_are_taken_with_no_copy():
    ours = arrowdev.from_arrow(BATCH)
    assert pa.record_batch(ours[1:].select(["x", 0])) == BATCH[1:].select(["x", "n"])
    assert pa.array(ours.column(-1)[5:]) == BATCH["x"][:0]
    assert (len(ours), ours["n"].null_count, ours.layout.names) == (3, 1, ["n", "s", "x"])
    with pytest.raises(KeyError, match="absent"):
        ours["absent"]


def test_the_protocols_arguments_are_honoured():
    ours = arrowdev.from_arrow(BATCH)
    ours.__arrow_c_device_array__(BATCH.schema.__arrow_c_schema__(), future=None)
    with pytest.raises(NotImplementedError, match="future"):
        ours.__arrow_c_device_stream__(future=1)
    with pytest.raises(ValueError, match="2 fields"):
        ours.__arrow_c_stream__(BATCH.schema.remove(0).__arrow_c_schema__())
    with pytest.raises(TypeError, match="stream"):
        arrowdev.from_arrow(pa.table(BATCH))


def test_full_validation_names_the_field():
    text = pa.array([b"\xff"]).view(pa.string())
    ours = arrowdev.from_arrow(pa.record_batch({"comment": text}))
    ours.validate()
    with pytest.raises(ValueError, match="comment"):
        ours.validate(full=True)


def test_an_iterable_becomes_a_lazy_stream_that_keeps_to_its_schema():
    pulled = []
    source = (pulled.append(n) or BATCH for n in range(3))
    reader = pa.RecordBatchReader.from_stream(arrowdev.stream(source))
    assert (reader.read_next_batch(), pulled) == (BATCH, [0])
    del reader
    source = weakref.ref(source)
    assert source() is None
    assert pa.table(arrowdev.stream([BATCH] * 2).to("cpu")).num_rows == 6
    with pytest.raises(OSError, match="was given"):
        pa.table(arrowdev.stream([BATCH, BATCH.select([0])]))


@pytest.mark.parametrize("use", [list, arrowdev.Stream.read_all, pa.table])
def test_an_iterables_own_eof_error_is_not_a_clean_end(use):
    def cut_short():
        yield BATCH
        raise EOFError("the file is cut")

    with pytest.raises(OSError, match="EOFError: the file is cut"):
        use(arrowdev.stream(cut_short()))


def test_wrapped_memory_is_kept_until_its_last_use():
    values = np.arange(4, dtype="i4")
    ours = arrowdev.wrap("i", [arrowdev.Node(4, [b"\x0b", values])])
    theirs, values = pa.array(ours), weakref.ref(values)
    ours.close()
    assert (theirs.to_pylist(), addresses(theirs)[1]) == ([0, 1, None, 3], values().ctypes.data)
    del theirs
    assert values() is None


def test_a_lease_is_granted_only_to_the_sole_holder():
    with arrowdev.allocate(pa.uint8(), [arrowdev.Node(3, [0, 3], 0)]) as lease:
        lease.memory(1)[:] = b"abc"
    ours = lease.array
    shared = pa.array(ours)
    with pytest.raises(BufferError) as refusal, ours.lease():
        pass
    assert refusal.value.reason == "shared"
    with ours.lease(allow_copy=True) as lease:
        memory = lease.memory(1)
        memory[0] = 0
    assert (pa.array(ours).to_pylist(), shared.to_pylist()) == ([0, 98, 99], [97, 98, 99])
    ours.close()
    gc.collect()
    assert memory == b"\0bc"


def test_the_checker_finds_a_wrong_null_count_and_passes_ours():
    wrong = pa.Array.from_buffers(pa.int8(), 2, [pa.py_buffer(b"\3"), pa.py_buffer(b"ab")], 1)
    found = arrowdev.check(pa.record_batch({"w": wrong}), "array")
    assert ("null_count", "must", "w") in [finding[:3] for finding in found]
    for protocol in ("array", "device_array", "stream", "device_stream"):
        assert arrowdev.check(passed(BATCH), protocol) == []
    assert arrowdev.check(arrowdev.stream([BATCH, BATCH])) == []


def gold_tables():
    if not GOLD.is_dir():
        skip("shared", f"{GOLD} is absent")
    paths = sorted([*GOLD.glob("*.stream"), *GOLD.glob("*.arrow_file")])
    assert len(paths) == 64
    for path in paths:
        opener = pa.ipc.open_stream if path.suffix == ".stream" else pa.ipc.open_file
        whole = opener(os.fspath(path)).read_all()
        for table in (whole, whole[1:], whole[7:12]):
            yield path.name, table


def assert_same(got, expected, name):
    got = pa.table(got)
    got.validate(full=True)
    assert got.equals(expected, check_metadata=True), name


def test_gold_files_cross_a_channel():
    with arrowdev.Channel(4 * MIB) as channel:
        for name, table in gold_tables():
            channel.send(table)
            assert_same(channel.recv(), table, name)
            channel.send_stream(table)
            assert_same(channel.recv_stream(), table, name)


def test_gold_files_go_to_each_device_and_back(device):
    with arrowdev.Channel(4 * MIB) as channel:
        for name, table in gold_tables():
            assert_same(arrowdev.stream(table).to(device).to("cpu"), table, name)
            channel.send(table)
            assert_same(next(channel.to(device)).to("cpu"), table, name)
