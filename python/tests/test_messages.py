"""What a channel carries, and in what form it arrives."""

import collections
import dataclasses
import pickle
import threading

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, counted, held, need, passed

GRID = np.arange(24.0).reshape(2, 3, 4)
ARRAYS = {
    "row-major": GRID,
    "column-major": np.asfortranarray(GRID),
    "strided": GRID[::-1, ::2, 1:],
    "broadcast": np.broadcast_to(np.int16(7), (3, 5)),
    "read-only": np.frombuffer(b"abcdefgh", "<u2"),
    "big-endian": np.arange(5, dtype=">i4"),
    "no dimensions": np.array(2.5),
    "empty": np.empty((0, 3), "f4"),
    "bool": np.array([True, False]),
    "complex": np.array([1 + 2j]),
    "dates": np.array(["2024-02-29", "NaT"], "M8[D]"),
    "text": np.array(["a", "çé;"]),
    "records": np.array([(1, (2.0, 3.0), b"x")], [("a", "i1"), ("b;", "f8", 2), ("c", "S3")]),
}
PICKLED_ARRAYS = {
    "objects": np.array([{"a": 1}, None]),
    "aligned records": np.zeros(2, np.dtype([("a", "i1"), ("b", "f8")], align=True)),
    "metadata": np.zeros(2, np.dtype("f8", metadata={"unit": "m"})),
    "masked": np.ma.array([1, 2], mask=[0, 1]),
}
PLACES = {
    "alone": (lambda x: x, lambda x: x),
    "in a dict": (lambda x: {"n": 1, "x": x}, lambda d: d["x"]),
    "nested": (lambda x: [({"x": x},)], lambda d: d[0][0]["x"]),
}
in_each_place = pytest.mark.parametrize(("put", "get"), PLACES.values(), ids=PLACES)


@dataclasses.dataclass
class Sample:
    image: object
    label: object


@in_each_place
@pytest.mark.parametrize("sent", ARRAYS.values(), ids=ARRAYS)
def test_an_array_arrives_as_a_view_that_the_receiver_may_modify(sent, put, get):
    with arrowdev.Channel(MIB) as channel:
        channel.send(put(sent))
        got = get(channel.recv())
        np.testing.assert_array_equal(got, sent, strict=True)
        assert got.flags.writeable
        assert got.flags.f_contiguous or not sent.flags.f_contiguous
        assert not got.flags.owndata or not sent.size


@in_each_place
@pytest.mark.parametrize("dtype", ["f4", "M8[s]"])
def test_an_array_holds_its_unit_while_it_lives(dtype, put, get):
    with arrowdev.Channel(MIB) as channel:
        channel.send(put(np.zeros(20_000, dtype)))
        got = get(channel.recv())[1:]
        assert held(channel) == 1
        del got
        assert held(channel) == 0


@in_each_place
@pytest.mark.parametrize("sent", PICKLED_ARRAYS.values(), ids=PICKLED_ARRAYS)
def test_an_array_that_is_more_than_its_bytes_loses_nothing(sent, put, get):
    got = get(passed(put(sent)))
    assert (type(got), got.tolist(), repr(got.dtype)) == (
        type(sent),
        sent.tolist(),
        repr(sent.dtype),
    )
    assert got.dtype.metadata == sent.dtype.metadata


@in_each_place
@pytest.mark.parametrize("size", [0, 5, 2000, MIB])
@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_bytes_keep_their_type(kind, size, put, get):
    sent = kind(np.random.default_rng(size).bytes(size))
    got = get(passed(put(sent)))
    assert type(got) is kind
    assert got == sent


def test_a_memoryview_keeps_its_shape():
    assert passed(memoryview(GRID)).tolist() == GRID.tolist()
    assert passed(memoryview(b"abcdef")[::2]) == b"ace"


@in_each_place
def test_tensors_of_every_kind_arrive_equal(torch, put, get):
    grid = torch.arange(12.0).reshape(3, 4)
    for sent in (
        *(grid.to(kind) for kind in (torch.bfloat16, torch.float16, torch.int64, torch.bool)),
        *(grid.T, grid[1, 2], grid[:0], grid.to(torch.complex64).mul(1j).conj()),
        *(grid[1:], grid[:, 1:2], torch.tensor([2j]).conj().imag, grid.to(torch.uint16)),
        *(grid.clone().requires_grad_(), torch.nn.Parameter(grid)),
    ):
        got = get(passed(put(sent)))
        torch.testing.assert_close(got, sent, rtol=0, atol=0)
        assert (type(got), got.requires_grad) == (type(sent), sent.requires_grad)


def test_a_tensor_keeps_every_dtype_and_a_lazy_sign(torch):
    for name, dtype in vars(torch).items():
        if isinstance(dtype, torch.dtype) and not name.startswith("q"):
            sent = torch.ones(64, dtype=torch.uint8).view(dtype)
            got = passed(sent, None)
            assert (got.dtype, got.view(torch.uint8).tolist()) == (dtype, [1] * 64)
    assert passed(torch._neg_view(torch.arange(3))).tolist() == [0, -1, -2]


def test_a_flat_dict_keeps_its_tensors_attributes_and_shared_memory(torch):
    rows, marked = torch.zeros(3, 4), passed(torch.ones(2))
    marked.unit = "metres"
    assert passed(marked).unit == passed({"x": marked})["x"].unit == "metres"
    for sent in ({"all": rows, "row": rows[1]}, {"row": rows[1], "all": rows}):
        got = passed(sent)
        got["row"].add_(1)
        assert got["all"].sum(1).tolist() == [0, 4, 0]


def test_a_slice_of_a_tensor_holds_its_unit(torch):
    with arrowdev.Channel(MIB) as channel:
        channel.send(torch.ones(40_000, dtype=torch.bfloat16))
        part = channel.recv()[-90:].add_(1)
        assert (held(channel), part.sum()) == (1, 180)
        del part
        assert held(channel) == 0


@pytest.mark.parametrize(
    "sent",
    [
        *(None, 7, "text", {}, {1: 2}, {"a": 1.5, "b": None, "c": True, "d": 2**80, "\ud800": b""}),
        *(
            {"": 1},
            {"a\0b": 1},
            {"a": "\ud800"},
            {"a": "b\0c"},
            2**63,
            -0.0,
            np.float32(1.5),
            [],
            (),
        ),
        *({"n": np.int64(3)}, collections.OrderedDict(b=1, a=2), Sample([1], {2})),
        {str(i): i for i in range(100)},
    ],
    ids=ascii,
)
def test_plain_objects_arrive_as_pickle_would_give_them(sent):
    assert repr(passed(sent)) == repr(sent)


def test_an_object_that_occurs_twice_arrives_once():
    got = passed({"a": GRID, "b": GRID})
    assert got["a"] is got["b"]
    loop = [GRID]
    loop.append(loop)
    got = passed(loop)
    assert got[1] is got


def test_a_message_may_have_many_parts():
    assert [int(a[0]) for a in passed([np.full(3, i) for i in range(500)])] == list(range(500))


def test_array_data_is_copied_once():
    with counted() as rise:
        got = passed(Sample(np.ones(MIB, "u1"), pa.array(np.arange(MIB // 8))))
    assert 2 * MIB <= rise["bytes_host_to_host"] < 2 * MIB + 4096
    assert pa.array(got.label)[77].as_py() == 77


def test_a_pickle_buffer_travels_out_of_band():
    with arrowdev.Channel(MIB) as channel:
        channel.send([GRID, pickle.PickleBuffer(bytearray(b"xyz" * 30_000))])
        got = channel.recv()[1]
        assert (bytes(got), held(channel)) == (b"xyz" * 30_000, 1)


@in_each_place
def test_a_table_is_one_message_that_can_be_read_again(put, get):
    table = pa.concat_tables([pa.table({"a": [1, None], "b": ["x", "y"]})] * 3)
    got = get(passed(put(table)))
    assert (len(got), len(got.chunks)) == (6, 3)
    assert pa.table(got) == pa.table(got) == table
    assert pa.chunked_array(get(passed(put(table["b"])))) == table["b"]
    nothing = pa.Table.from_batches([], table.schema)
    assert pa.table(get(passed(put(nothing)))) == nothing


def test_a_polars_frame_arrives():
    polars = need("polars")
    frame = polars.DataFrame({"a": [1, None], "s": ["a string longer than twelve", None]})
    assert polars.DataFrame(passed(frame)).equals(frame)


def test_an_object_that_fails_to_pickle_leaves_the_channel_usable():
    with arrowdev.Channel(MIB) as channel:
        with pytest.raises(TypeError, match="pickle"):
            channel.send({"x": GRID, "lock": threading.Lock()})
        channel.send("next")
        assert channel.recv(timeout=0) == "next"
        assert channel.stats()[0]["committed_units"] == 1


class Explosive:
    def __reduce__(self):
        return pytest.fail, ("the receiver unpickled a message",)


def test_a_named_channel_unpickles_nothing_by_default(tmp_path):
    with arrowdev.Channel(MIB, name=tmp_path / "arena") as channel:
        for refused in (Explosive(), {"x": [GRID]}, PICKLED_ARRAYS["objects"]):
            channel.send(refused)
            with pytest.raises(arrowdev.PickleRefused, match="allow_pickle=True"):
                channel.recv()
        for taken in (*ARRAYS.values(), b"abc", pa.array([1, 2])):
            channel.send(taken)
            np.testing.assert_array_equal(channel.recv(), taken)
    assert passed({1: 2}, name=tmp_path / "arena", allow_pickle=True) == {1: 2}


def test_a_named_channel_takes_a_flat_dict_by_default(tmp_path):
    scalars = {"n": -(2**63), "f": 0.5, "yes": True, "no": None, "s": "çé", "label": np.int16(3)}
    for sent in (scalars | ARRAYS, {"a": GRID, "b": GRID, "raw": b"x"}, {}):
        got = passed(sent, name=tmp_path / "arena")
        assert [(k, type(v)) for k, v in got.items()] == [(k, type(v)) for k, v in sent.items()]
        np.testing.assert_equal(got, sent)
    got = passed({"column": pa.array([1, None])}, name=tmp_path / "arena")
    assert pa.array(got["column"]).to_pylist() == [1, None]


def test_a_named_channel_takes_a_dict_of_tensors(torch, tmp_path):
    sent = {str(n): torch.full((2, 3), n, dtype=torch.bfloat16) for n in range(50)}
    torch.testing.assert_close(passed(sent, name=tmp_path / "arena"), sent)


@pytest.mark.parametrize("value", [2, np.float32(2)])
def test_parts_that_share_a_name_all_arrive(value):
    with arrowdev.Channel(MIB) as channel:
        writer = channel.writer()
        message = writer._take_apart({"a": 1, "b": value})
        writer.send(message._replace(parts=[("a", *part[1:]) for part in message.parts]))
        assert channel.recv() == [1, 2]
