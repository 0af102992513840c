"""The DLPack rules of PyTorch, NumPy and XLA, against the fake CUDA driver."""

import ctypes
import threading

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import counted, until

VALUES = np.arange(24, dtype="f4")
CPU, CUDA, MANAGED = 1, 2, 13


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
