"""Objects arrive as pickle would give them, apart from the documented views."""

import collections
import dataclasses
import pickle
import random
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, Guarded, counted, held, need, passed

Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass(frozen=True, slots=True)
class Sample:
    first: object
    second: object


class Encoding(collections.UserDict):
    """Shaped like the BatchEncoding of transformers."""

    def __getstate__(self):
        return {"data": self.data}

    def __setstate__(self, state):
        self.data = state["data"]


class Wrapper(Mapping):
    def __init__(self, **entries):
        self.entries = entries

    def __getitem__(self, key):
        return self.entries[key]

    def __iter__(self):
        return iter(self.entries)

    def __len__(self):
        return len(self.entries)


class Archive(Wrapper):
    """Like an HDF5 file or a Zarr group, it loads what it is asked for."""

    def __init__(self, **entries):
        self.entries, self.loaded = entries, []

    def __getitem__(self, key):
        self.loaded.append(key)
        return self.entries[key].to_pylist()


class Opaque:
    def __init__(self, first, second):
        self.first, self.second = first, second


class Exporter(Opaque):
    """Like a Hugging Face Dataset, it holds a table and has an Arrow export of its own."""

    def __arrow_c_stream__(self, requested_schema=None):
        return self.first.__arrow_c_stream__(requested_schema)


def delivered(obj, device, **options):
    with arrowdev.Channel(**options) as channel:
        channel.send(obj)
        return next(channel.to(device, timeout=PATIENCE))


def random_array(rng):
    shape = [rng.randrange(5) if rng.random() < 0.1 else rng.randrange(1, 6) for _ in range(3)]
    values = np.random.default_rng(rng.getrandbits(32)).integers(0, 99, shape)
    values = values.transpose(rng.sample(range(3), 3)) if rng.random() < 0.4 else values
    return values[:: rng.choice([1, 1, 2, -1])]


def random_numpy(rng):
    values = random_array(rng)
    dtype = rng.choice(
        ["?", "u1", "i8", "f2", "f4", "c16", ">i4", "M8[s]", "U2", "O", "i1,f8", "g"]
    )
    return rng.choice(
        [values.astype(dtype), values.astype(dtype)[..., ::2], np.ma.masked_less(values, 9)]
    )


def random_torch(rng):
    torch = need("torch")
    dtype = rng.choice([torch.bool, torch.uint8, torch.int64, torch.bfloat16, torch.float32])
    values = torch.from_numpy(random_array(rng).copy("K")).to(dtype)
    return rng.choice(
        [
            values,
            values[..., ::2],
            values.sum(),
            values[None].expand(2, -1, -1, -1),
            values.float().requires_grad_(),
            values.to(torch.complex64).conj(),
            values.float().to_sparse(),
            torch.nn.Parameter(values.float()),
        ]
    )


def random_columns(rng):
    rows = [rng.choice([None, *range(9)]) for _ in range(rng.randrange(1, 9))]
    return {
        "n": [*rows, 1],
        "s": [*("word" * n if n else None for n in rows), "a"],
        "l": [*([n] * 2 for n in rows), [1]],
    }


def random_pyarrow(rng):
    table = pa.table(random_columns(rng))
    table = table.append_column("d", table["s"].dictionary_encode())
    table = pa.concat_tables([table] * rng.randrange(1, 3))[rng.randrange(2) :]
    column = table[rng.randrange(4)]
    return rng.choice([table, table.to_batches()[0], column, column.chunk(0), table.schema])


def random_polars(rng):
    polars = need("polars")
    frame = polars.DataFrame(random_columns(rng))[rng.randrange(2) :]
    cast = rng.choice(
        [polars.Int8, polars.Int128, polars.Float32, polars.Datetime, polars.Decimal(9, 2)]
    )
    frame = frame.with_columns(
        polars.col("n").cast(cast), c=polars.col("s").cast(polars.Categorical)
    )
    return rng.choice([frame, frame.to_series(rng.randrange(4))])


def random_pandas(rng):
    pandas = need("pandas")
    frame = pandas.DataFrame(random_columns(rng)).astype({"s": rng.choice(["category", "str"])})
    frame.index = pandas.date_range("2024-02-28", periods=len(frame), tz="UTC")
    return rng.choice([frame, frame["n"], frame[::2]])


def random_scipy(rng):
    sparse = need("scipy.sparse")
    kind = rng.choice([sparse.csr_array, sparse.coo_matrix, sparse.dok_array])
    return kind(np.eye(rng.randrange(1, 6)) * rng.random())


def random_image(rng):
    return need("PIL.Image").new(rng.choice(["RGB", "L", "F"]), (rng.randrange(1, 40), 30), 7)


def random_builtin(rng):
    data = rng.randbytes(rng.choice([0, 9, 3000]))
    return rng.choice([None, 2**70, 0.5, "text", {1}, np.int8(3), data, bytearray(data)])


LEAVES = random_numpy, random_torch, random_pyarrow, random_polars, random_pandas
LEAVES += random_scipy, random_image, random_builtin
CONTAINERS = Pair, Sample, Opaque, lambda *both: both, lambda *both: list(both)
CONTAINERS += tuple(
    lambda first, second, kind=kind: kind(first=first, second=second)
    for kind in (dict, dict, collections.OrderedDict, Encoding)
)


def random_object(rng, depth):
    if depth == 0:
        return rng.choice(LEAVES)(rng)
    first = random_object(rng, rng.randrange(depth))
    second = first if rng.random() < 0.1 else random_object(rng, depth - 1)
    return rng.choice(CONTAINERS)(first, second)


def members(obj):
    if isinstance(obj, Sample | Opaque):
        return [obj.first, obj.second]
    if isinstance(obj, dict | Encoding) and "first" in obj.keys():  # noqa: SIM118
        return list(obj.values())
    return list(obj) if isinstance(obj, list | tuple) else None


def is_portable(obj):
    """Whether it is an array that DLPack can describe."""
    torch = need("torch")
    if type(obj) is torch.Tensor:
        return obj.layout is torch.strided
    return type(obj) is np.ndarray and obj.dtype.isnative and obj.dtype.char in "?Blefd D"


def as_pickle_gives_it(got, expected, device, keep_types):
    """Checks a view's type and place, and turns it into the class that was sent."""
    library = type(expected).__module__.partition(".")[0]
    if device != "cpu" and is_portable(expected):
        assert (type(got), got.device) == (arrowdev.Tensor, device)
        back = need(library).from_dlpack(got.to("cpu"))
        return back.requires_grad_(expected.requires_grad) if library == "torch" else back
    is_view = library in ("pyarrow", "polars") and not isinstance(expected, pa.Schema)
    if not is_view or "Int128" in str(getattr(expected, "schema", getattr(expected, "dtype", ""))):
        return got
    if keep_types and device == "cpu":
        return got
    assert all(part.device == device for part in getattr(got, "chunks", [got]))
    makers = {
        pa.Table: pa.table,
        pa.RecordBatch: pa.record_batch,
        pa.ChunkedArray: pa.chunked_array,
    }
    maker = makers.get(type(expected), pa.array) if library == "pyarrow" else type(expected)
    assert isinstance(got, arrowdev.Table | arrowdev.DeviceArray)
    return maker(got.to("cpu"))


def assert_like_pickle(got, expected, device, keep_types, exposed=True):
    if (inner := members(expected)) is not None:
        assert type(got) is type(expected)
        pairs = zip(members(got), inner, strict=True)
        for pair in pairs:
            assert_like_pickle(*pair, device, keep_types, exposed and type(got) is not Opaque)
        assert (
            inner[0] is not inner[1]
            or members(got)[0] is members(got)[1]
            or not is_mutable(inner[0])
        )
        return
    if exposed or type(expected) is need("torch").Tensor:
        got = as_pickle_gives_it(got, expected, device, keep_types)
    assert type(got) is type(expected)
    library = type(expected).__module__.partition(".")[0]
    if library == "torch":
        need("torch").testing.assert_close(got, expected, rtol=0, atol=0)
        assert got.requires_grad == expected.requires_grad
    elif library == "numpy":
        assert (got.shape, got.dtype.name, got.tolist()) == (
            expected.shape,
            expected.dtype.name,
            expected.tolist(),
        )
    elif library == "scipy":
        assert got.toarray().tolist() == expected.toarray().tolist()
    elif library in ("pandas", "polars"):
        assert got.equals(expected)
        assert repr(got) == repr(expected)
    else:
        assert got == expected


def is_mutable(obj):
    return not isinstance(obj, int | float | str | bytes | np.generic)


def holds_a_sparse_tensor(obj):
    inner = members(obj)
    return (
        getattr(obj, "is_sparse", None) is True
        if inner is None
        else any(map(holds_a_sparse_tensor, inner))
    )


@pytest.mark.filterwarnings("ignore:a (NumPy array|Parameter).* stays on the host")
@pytest.mark.parametrize("keep_types", [False, True])
def test_any_structure_arrives_as_pickle_gives_it(device, keep_types):
    with arrowdev.Channel(keep_types=keep_types) as channel:
        for seed in range(250 if device == "cpu" else 40):
            rng = random.Random(f"{seed} {device} {keep_types}")
            sent = random_object(rng, rng.randrange(4))
            channel.send(sent)
            items = channel.to(device, timeout=PATIENCE)
            if device != "cpu" and holds_a_sparse_tensor(sent):
                with pytest.raises(TypeError, match="sparse_coo"):
                    next(items)
                continue
            try:
                assert_like_pickle(
                    next(items), pickle.loads(pickle.dumps(sent, 5)), device, keep_types
                )
            except Exception as error:
                raise AssertionError(f"seed {seed} sent {sent!r}") from error


def test_a_large_image_arrives_as_an_image():
    image = need("PIL.Image").new("RGB", (4000, 3000), (1, 2, 3))
    got = passed(image, None)
    assert (type(got), got.size, got.getpixel((3999, 2999))) == (type(image), image.size, (1, 2, 3))


def test_an_object_with_an_arrow_export_keeps_its_class_and_its_table():
    table = pa.table({"a": [1, 2]})
    alone, both = passed(Exporter(table, None)), passed([table, Exporter(table, None)])
    assert (type(alone), type(alone.first), alone.first) == (Exporter, pa.Table, table)
    assert both[0] is both[1].first
    assert both[0] == table


def test_an_export_that_pickle_refuses_is_arrow_data():
    table = pa.table({"a": [1, 2]})
    assert pa.table(passed({"rows": table.to_reader()})["rows"]) == table


def test_a_mapping_that_wraps_a_dict_moves_its_arrays(device):
    got = delivered(Wrapper(x=np.arange(3), inner=Wrapper(y=np.arange(2))), device)
    assert [str(x.device) for x in (got["x"], got["inner"]["y"])] == [device] * 2


def test_a_mapping_that_loads_its_values_is_left_alone(device):
    sent = Archive(x=pa.array([1, 2]))
    got = delivered({"archive": sent, "beside": np.arange(3)}, device)
    assert (sent.loaded, got["archive"]["x"], str(got["beside"].device)) == ([], [1, 2], device)


@pytest.mark.parametrize(
    "sent",
    [pa.table({"a\0b": [1]}), pa.record_batch({"s": [[{"a\0b": 1}]]}), pa.array([{"a\0b": 1}])],
)
def test_a_name_with_a_null_byte_arrives_whole(sent):
    assert passed(sent).equals(sent)
    assert passed({"x": sent})["x"].equals(sent)


def test_a_polars_column_of_objects_is_refused_as_by_pickle():
    polars = need("polars")
    column = polars.Series("o", [object()], dtype=polars.Object)
    for sent in (column, column.to_frame(), {"x": column}):
        with pytest.raises(Exception) as by_pickle:
            pickle.dumps(sent)
        with pytest.raises(by_pickle.type):
            passed(sent)


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_keep_types_copies_nothing_on_receipt(library):
    table = pa.table({"n": np.arange(100_000)})
    sent = table if library == "pyarrow" else need("polars").DataFrame(table)
    with arrowdev.Channel(keep_types=True, allow_pickle=False) as channel:
        channel.send(sent)
        with counted() as rise:
            got = channel.recv()
        assert (type(got), rise["bytes_host_to_host"], held(channel)) == (type(sent), 0, 1)
        assert got.equals(sent)


class Metres(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int8(), "tests.metres")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


def test_keep_types_keeps_an_extension_type_that_is_not_registered():
    sent = pa.table({"m": Metres().wrap_array(pa.array([1], pa.int8()))})
    assert passed(sent, keep_types=True) == sent


@pytest.fixture(scope="module")
def image_class():
    class Image(need("torch").Tensor):
        """Like torchvision's, it needs its attributes for an operation in place."""

        @classmethod
        def __torch_function__(cls, function, types, args=(), kwargs=None):
            assert not function.__name__.endswith("grad_") or args[0].canvas
            return super().__torch_function__(function, types, args, kwargs)

    Image.__qualname__ = "Image"
    cls = globals()["Image"] = Image
    return cls


def test_a_tensor_subclass_sends_only_its_own_bytes(torch, image_class):
    sent = torch.rand(8, MIB // 4)[3].as_subclass(image_class)
    sent.canvas = (4, 5)
    with counted() as rise:
        got = passed(sent)
    assert MIB <= rise["bytes_host_to_host"] < MIB + 4096
    assert (type(got), got.canvas, torch.equal(got, sent)) == (image_class, (4, 5), True)


def test_a_tensor_subclass_moves_to_a_device(torch, image_class, device):
    sent = torch.rand(2, 3).as_subclass(image_class)
    got = delivered({"image": sent}, device)["image"]
    assert str(got.device) == device
    assert torch.equal(torch.from_dlpack(got.to("cpu")), sent)


def test_a_tensor_dict_keeps_its_type_or_moves_its_tensors(torch, device):
    tensordict = need("tensordict")
    sent = tensordict.TensorDict({"x": torch.rand(2, 3), "in": {"y": torch.ones(2)}}, [2], "cpu")
    got = delivered(sent.refine_names("batch").lock_(), device)
    assert isinstance(got, Mapping)
    assert str(got["in"]["y"].device) == device
    assert torch.equal(torch.from_dlpack(got["x"].to("cpu")), sent["x"])
    if device == "cpu":
        assert (type(got), got.batch_size, got.names) == (type(sent), sent.batch_size, ["batch"])
        assert got.is_locked


def test_the_order_of_a_tensors_dimensions_is_kept(torch, device):
    sent = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)
    got = torch.from_dlpack(delivered(sent, device).to("cpu"))
    assert (got.stride(), torch.equal(got, sent)) == (sent.stride(), True)


@pytest.mark.parametrize("container", [dict, collections.OrderedDict])
def test_tied_tensors_stay_tied_and_travel_once(torch, container):
    weight = torch.rand(512, 512)
    sent = container(row=weight[7], a=weight.detach(), b=weight.detach(), transposed=weight.T)
    with counted() as rise:
        got = passed(sent)
    assert rise["bytes_host_to_host"] < MIB + 4096
    torch.testing.assert_close(got, sent, rtol=0, atol=0)
    got["a"][7, 1] = -1
    assert got["row"][1] == got["b"][7, 1] == got["transposed"][1, 7] == -1


def test_tied_tensors_move_to_a_device(torch, device):
    weight = torch.rand(4, 6)
    sent = [weight, weight[2], weight.T]
    for got, expected in zip(delivered(sent, device), sent, strict=True):
        assert torch.equal(torch.from_dlpack(got.to("cpu")), expected)


def test_a_memoryview_keeps_its_format_or_is_refused():
    half = memoryview(np.ones((2, 3), "f2"))
    try:
        got = passed(half)
    except TypeError as error:
        assert "'e'" in str(error)
    else:
        assert (got.format, got.shape) == ("e", (2, 3))
    with pytest.raises(TypeError, match="format"):
        passed(memoryview(np.ones(2, "i1,f8")))


def test_a_tensor_on_a_device_can_be_sent_on(device):
    values = np.arange(6.0).reshape(2, 3).T
    assert passed({"x": delivered(values, device)})["x"].tolist() == values.tolist()


def test_a_reducer_that_multiprocessing_was_given_is_used():
    assert passed({"in": [Guarded(np.arange(3))]})["in"][0].value.tolist() == [0, 1, 2]
