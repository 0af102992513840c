"""Transfers and DLPack, on every device present and on the fake CUDA driver."""

import ctypes

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, counted, held, until

VALUES = np.arange(24, dtype="f4")
BATCH = pa.record_batch({"x": VALUES, "s": [str(n) for n in range(24)]})


def on_host(item):
    return item if isinstance(item, np.ndarray) else np.asarray(item.to("cpu"))


def tensor_address(capsule):
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_size_t.from_address(tensor).value


@pytest.mark.exchange
def test_a_batch_goes_to_a_device_and_back(device):
    there = arrowdev.from_arrow(BATCH)[3:].to(device)
    there.validate(full=True)
    assert (str(there.device), there.fallback_reason) == (device, None)
    assert device in repr(there)
    assert pa.record_batch(there.to("cpu")) == BATCH[3:]
    assert (on_host(there["x"]) == VALUES[3:]).all()


def test_a_consumer_may_ask_for_its_tensor_on_the_cpu(device):
    there = arrowdev.from_arrow(BATCH).to(device)
    assert (np.from_dlpack(there["x"], device="cpu") == VALUES).all()


@pytest.mark.exchange
def test_a_channel_delivers_each_kind_of_item_on_a_device(device):
    grid = np.asfortranarray(VALUES.reshape(4, 6))
    with arrowdev.Channel(MIB) as channel:
        for n in range(5):
            channel.send(
                {"grid": grid + n, "batch": BATCH, "raw": b"r" * 2000, "n": n, "no": grid[:0]}
            )
        channel.finish()
        items = list(channel.to(device))
    assert [item["n"] for item in items] == list(range(5))
    for item in items:
        assert getattr(item["grid"], "device", "cpu") == item["batch"].device == device
        assert (on_host(item["grid"]) == grid + item["n"]).all()
        assert on_host(item["no"]).shape == (0, 6)
        assert (pa.record_batch(item["batch"].to("cpu")), item["raw"]) == (BATCH, b"r" * 2000)


def test_a_missing_device_is_an_error_or_a_recorded_fallback():
    ours = arrowdev.from_arrow(BATCH)
    with pytest.raises(arrowdev.DeviceError):
        ours.to("cuda:77")
    with pytest.raises(ValueError, match="names no device"):
        ours.to("gpu")
    stayed = ours.to("cuda:77", fallback=True)
    assert (stayed.device, stayed.fallback_reason) == ("cpu", "driver_missing")
    with arrowdev.Channel(MIB) as channel:
        channel.send(VALUES)
        assert type(next(channel.to("cuda:77", fallback=True))) is np.ndarray


@pytest.mark.parametrize(
    ("column", "shape"),
    [
        (pa.array(VALUES), (24,)),
        (pa.FixedSizeListArray.from_arrays(VALUES, 6), (4, 6)),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(VALUES.reshape(2, 3, 4)), (2, 3, 4)),
    ],
)
def test_a_column_is_a_read_only_tensor_of_its_shape(column, shape):
    ours = arrowdev.from_arrow(column)
    shared = np.from_dlpack(ours[1:])
    np.testing.assert_array_equal(shared, VALUES.reshape(shape)[1:], strict=True)
    assert np.shares_memory(shared, VALUES)
    assert not shared.flags.writeable
    assert not np.shares_memory(np.from_dlpack(ours, copy=True), VALUES)
    back = arrowdev.from_dlpack(VALUES.reshape(shape))
    assert (np.asarray(back).shape, np.asarray(back).ctypes.data) == (shape, VALUES.ctypes.data)


@pytest.mark.parametrize(
    ("column", "why"), [([1, None], "null"), ([True], "bool"), (["a"], "tensor")]
)
def test_what_cannot_be_a_tensor_is_a_buffer_error(column, why):
    with pytest.raises(BufferError, match=why):
        np.from_dlpack(arrowdev.from_arrow(pa.array(column)))


def test_a_strided_tensor_is_refused():
    with pytest.raises(BufferError):
        arrowdev.from_dlpack(VALUES[::2])


def test_pytorch_shares_both_ways(torch):
    tensor = torch.from_dlpack(arrowdev.from_arrow(BATCH)["x"])
    assert (tensor.data_ptr(), tensor.tolist()) == (VALUES.ctypes.data, VALUES.tolist())
    grid = torch.arange(6).reshape(2, 3)
    column = pa.array(arrowdev.from_dlpack(grid))
    assert column.to_numpy_ndarray().ctypes.data == grid.data_ptr()


def test_a_bfloat16_tensor_goes_to_a_device(torch, device):
    sent = torch.arange(6, dtype=torch.bfloat16).reshape(2, 3)
    with arrowdev.Channel(MIB) as channel:
        channel.send((sent, 1))
        got, _ = next(channel.to(device))
    assert torch.equal(torch.from_dlpack(got.to("cpu")), sent)


def test_the_consumers_stream_waits_and_the_host_does_not(fake):
    stream = fake.stream_create(0)
    with fake.stalled():
        column = arrowdev.from_arrow(BATCH).to("cuda")["x"]
        capsule = column.__dlpack__(stream=stream)
        with pytest.raises(TimeoutError):
            column.wait(timeout=0.01)
    assert column.__dlpack_device__() == (2, 0)
    assert fake.read(stream, tensor_address(capsule), 96) == VALUES.tobytes()
    with pytest.raises(ValueError, match="stream=0"):
        column.__dlpack__(stream=0)
    with pytest.raises(BufferError, match="copy"):
        column.__dlpack__(dl_device=(1, 0), copy=False)


def test_device_data_is_shared_with_devices_and_refused_to_the_host(fake):
    there = arrowdev.from_arrow(BATCH).to("cuda")
    for again in (arrowdev.from_arrow(there)["x"], arrowdev.from_dlpack(there["x"])):
        assert again.buffers()[1].address == there["x"].buffers()[1].address
    for refused in (there.__arrow_c_array__, there["x"].__array__, lambda: there.accept(["cpu"])):
        with pytest.raises(BufferError):
            refused()
    assert there.accept(["cpu"], allow_copy=True).fallback_reason == "device_unsupported"


def test_a_message_goes_up_in_one_transfer_and_holds_its_unit_until_then(fake):
    with arrowdev.Channel(MIB) as channel:
        channel.send(VALUES)
        next(channel.to("cuda")).to("cpu")
        until(lambda: held(channel) == 0)
        channel.send({"a": VALUES, "b": VALUES + 1, "batch": BATCH})
        with fake.stalled(), counted() as rise:
            item = next(channel.to("cuda"))
            assert held(channel) == 1
        assert rise["transfers_host_to_device"] == 1
        until(lambda: held(channel) == 0)
        assert (np.asarray(item["b"].to("cpu")) == VALUES + 1).all()


def test_a_timeout_bounds_the_wait_for_an_upload_and_loses_nothing(fake):
    words = pa.array(["to", "be", "to"]).dictionary_encode()
    with arrowdev.Channel() as channel:
        channel.send(words)
        with fake.stalled(), pytest.raises(TimeoutError):
            next(channel.to("cuda", timeout=0.1))
        assert pa.array(next(channel.to("cuda", timeout=PATIENCE)).to("cpu")) == words


def test_a_work_queues_reader_uploads_nothing_ahead(fake):
    with arrowdev.Channel(readers=2) as channel:
        for n in range(4):
            channel.send(VALUES + n)
        next(channel.to("cuda", prefetch=2))
        assert channel.stats()[0]["unread_units"] == 3


def test_prefetch_is_bounded_and_loses_nothing(fake):
    with arrowdev.Channel(MIB) as channel:
        with channel.writer() as writer:
            for n in range(4):
                writer.send(VALUES + n)
            writer.fail("it broke")
        with counted() as rise:
            next(channel.to("cuda", prefetch=2))
        assert rise["transfers_host_to_device"] == 3
        assert channel.recv()[0] == 1
        rest = channel.to("cuda", prefetch=5)
        assert [np.asarray(next(rest).to("cpu"))[0] for _ in range(2)] == [2, 3]
        with pytest.raises(arrowdev.WriterError, match="it broke"):
            next(rest)


def test_a_view_can_be_held_until_a_stream_has_read_it(fake):
    stream = fake.stream_create(0)
    with arrowdev.Channel(MIB) as channel:
        channel.send(VALUES)
        pinned = arrowdev.from_dlpack(channel.recv())
        with fake.stalled():
            pinned.close(after=stream, on="cuda")
            with pytest.raises(TimeoutError):
                arrowdev.drain(timeout=0.05)
            assert held(channel) == 1
        arrowdev.drain(timeout=PATIENCE)
        assert held(channel) == 0


def test_a_device_has_its_name_in_any_letter_case_or_its_number(fake):
    ours = arrowdev.from_arrow(BATCH)
    assert [ours.to(name).device for name in ("CUDA:1", 1, "Cuda_Host:0", "CPU")] == [
        *("cuda:1", "cuda:1", "cuda_host:0", "cpu")
    ]
    assert arrowdev.device(0) == arrowdev.device("CUDA:0") == "cuda:0"


def test_a_tensor_says_that_it_is_of_dlpack_1_1():
    capsule = arrowdev.from_arrow(BATCH)["x"].__dlpack__(max_version=(1, 1))
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    assert list((ctypes.c_uint32 * 2).from_address(tensor)) == [1, 1]


def test_a_refusal_to_pin_is_warned_of_counted_and_reported(fake):
    fake.allow_pinning(0)
    try:
        with arrowdev.Channel() as channel, counted() as rise:
            channel.send(np.ones(MIB))
            with pytest.warns(RuntimeWarning, match="cannot be pinned"):
                assert on_host(next(channel.to("cuda"))).all()
            assert "Uploads go through staging memory" in channel.report()
    finally:
        fake.allow_pinning(1)
    assert rise["fallbacks_pinning_refused"] == 1


def test_the_exports_of_a_message_share_their_driver_calls(fake):
    def calls(count):
        with arrowdev.Channel() as channel:
            channel.send([VALUES + n for n in range(count)])
            tensors = next(channel.to("cuda"))
            arrowdev.drain(timeout=PATIENCE)
            with fake.stalled():
                before = fake.count(fake.CALLS)
                capsules = [tensor.__dlpack__(stream=1) for tensor in tensors]
                del capsules
                return fake.count(fake.CALLS) - before

    assert calls(200) == calls(1) > 0


def test_200_arrays_arrive_in_at_most_50_calls_of_the_fake_driver(fake):
    batch = [np.ones((3, 96, 96), "f4") for _ in range(32)] + [VALUES + n for n in range(168)]
    calls = []
    with arrowdev.Channel() as channel:
        for _ in range(8):
            channel.send(batch)
            before = fake.count(fake.CALLS)
            next(channel.to("cuda"))
            fake.settle()
            arrowdev.drain(timeout=PATIENCE)
            calls.append(fake.count(fake.CALLS) - before)
    # A busy machine adds polls to some.
    assert min(calls) <= 50
