"""The DLPack rules of PyTorch, NumPy and XLA, against the fake CUDA driver."""

import ctypes
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import counted, until

VALUES = np.arange(24, dtype="f4")
CPU, CUDA, MANAGED = 1, 2, 13
# The fake driver's count of context-wide waits.
FENCES = 10


def described(capsule):
    """Gives an unversioned tensor's address and device type."""
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_size_t.from_address(tensor).value, ctypes.c_int32.from_address(tensor + 8).value


def column(device):
    return arrowdev.from_arrow(pa.array(VALUES)).to(device)


@pytest.mark.parametrize("memory", ["cuda_managed", "cuda_host"])
def test_numpy_waits_for_host_memory_that_a_copy_is_filling(fake, memory):
    source = column("cuda")
    source.wait()
    seen = []
    with fake.stalled():
        there, waits = source.to(memory), arrowdev.stats()["waits"]
        reader = threading.Thread(target=lambda: seen.append(np.asarray(there).copy()))
        reader.start()
        until(lambda: seen or arrowdev.stats()["waits"] > waits)
    reader.join()
    assert (seen[0] == VALUES).all()


@pytest.mark.parametrize("memory", ["cuda_managed", "cuda_host"])
def test_pytorch_shares_pinned_and_managed_memory(fake, torch, memory):
    there = column(memory)
    tensor = torch.from_dlpack(there, copy=False)
    assert (tensor.data_ptr(), tensor.tolist()) == (there.buffers()[1].address, VALUES.tolist())
    assert arrowdev.from_dlpack(there).device == there.device


def test_a_gpu_consumer_shares_managed_memory_under_either_name(fake):
    there = column("cuda_managed")
    address = there.buffers()[1].address
    assert described(there.__dlpack__(stream=1)) == (address, MANAGED)
    assert described(there.__dlpack__(dl_device=(CUDA, 0), copy=False)) == (address, CUDA)
    assert described(there.__dlpack__(dl_device=(CPU, 0), copy=False)) == (address, CPU)


def test_the_default_stream_reaches_a_cuda_producer_as_1(fake):
    class DefaultStream:
        cuda_stream = 0

    class Producer:
        def __dlpack_device__(self):
            return CUDA, 0

        def __dlpack__(self, *, stream, max_version):
            assert stream == 1, "PyTorch refuses 0"
            return column("cuda").__dlpack__(stream=stream, max_version=max_version)

    for stream in (DefaultStream(), 0, None):
        taken = arrowdev.from_dlpack(Producer(), stream=stream)
        assert (np.asarray(taken.to("cpu")) == VALUES).all()


def test_a_slice_that_xla_would_refuse_is_copied_or_refused(fake):
    there, stream = column("cuda"), fake.stream_create(0)
    with counted() as rise:
        copied, shared = (there[n:].__dlpack__(stream=stream) for n in (1, 4))
    assert (rise["fallbacks_misaligned"], rise["bytes_device_to_device"]) == (1, 92)
    assert described(shared)[0] == there.buffers()[1].address + 16
    assert described(copied)[0] % 16 == 0
    assert fake.read(stream, described(copied)[0], 92) == VALUES[1:].tobytes()
    with pytest.raises(BufferError, match="multiple of 16") as refusal:
        there[1:].__dlpack__(stream=stream, copy=False)
    assert refusal.value.reason == "misaligned"


@pytest.mark.exchange
def test_a_result_joins_its_batch_with_no_copy(device):
    batch = arrowdev.from_arrow(pa.record_batch({"x": VALUES, "y": VALUES}, metadata={"k": "v"}))
    there, result = batch.to(device), arrowdev.from_dlpack(VALUES * 2).to(device)
    with counted() as rise:
        joined, alone = (
            arrowdev.join({"x": result, "z": result}, there),
            arrowdev.join({"r": result}),
        )
    assert not any(value for name, value in rise.items() if name.startswith("bytes"))
    want = pa.record_batch({"x": VALUES * 2, "y": VALUES, "z": VALUES * 2}, metadata={"k": "v"})
    assert pa.record_batch(joined.to("cpu")).equals(want, check_metadata=True)
    assert pa.record_batch(alone.to("cpu")) == pa.record_batch({"r": VALUES * 2})
    with pytest.raises(ValueError, match="23 rows"):
        arrowdev.join({"short": result[1:]}, there)


def test_an_adopted_context_is_a_device_for_the_length_of_a_block(fake):
    context = fake.context_handle(fake.context_create(0))
    with arrowdev.adopt("cuda", context) as engine:
        assert engine.handles().context == context
        with column("cuda").accept(context=context, allow_copy=True) as moved:
            assert (moved.device, moved.fallback_reason) == (engine, "context_mismatch")
            assert (np.asarray(moved.to("cpu")) == VALUES).all()
    assert engine not in arrowdev.devices()


def test_a_tensor_on_a_gpu_is_sent_with_one_download(fake):
    with arrowdev.Channel() as channel:
        channel.send(np.arange(200_000, dtype="f4"))
        there = next(channel.to("cuda"))
        with counted() as rise:
            channel.send(there)
        assert (rise["transfers_device_to_host"], rise["bytes_host_to_host"]) == (1, 0)
        assert (np.asarray(channel.recv()) == np.arange(200_000)).all()


@pytest.mark.parametrize("cupys", [False, True])
def test_a_deleted_tensor_waits_for_its_stream_unless_it_is_cupys(fake, monkeypatch, cupys):
    stream = fake.stream_create(0)
    current = SimpleNamespace(ptr=stream if cupys else 0)
    cupy = SimpleNamespace(cuda=SimpleNamespace(get_current_stream=lambda: current))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    arrowdev.device("cuda").trim_pool()
    fences = fake.count(FENCES)
    capsule = column("cuda").__dlpack__(stream=stream)
    if cupys:
        fake.stream_destroy(stream)
    del capsule
    arrowdev.drain()
    arrowdev.device("cuda").trim_pool()
    assert fake.count(FENCES) - fences == cupys
