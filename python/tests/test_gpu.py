"""What only a card can show: real frameworks, side streams, graph captures and the loader.

The tests that take `gpu` skip on the fake driver. None of these needs pyarrow.
"""

import os

import numpy as np
import pytest

import arrowdev
from support import BUSY_CYCLES, MIB, PATIENCE, counted, need, script, skip

pytestmark = pytest.mark.exchange

VALUES = np.arange(MIB, dtype="f4")


@pytest.fixture
def gpu():
    for found in arrowdev.devices():
        if str(found) in ("cuda:0", "rocm:0") and "fake" not in found.info()["model"].lower():
            return str(found)
    return skip("gpu", "there is no real CUDA or ROCm device")


@pytest.fixture
def cuda(gpu, torch):
    if not torch.cuda.is_available():
        skip("gpu", "this PyTorch has no GPU")
    yield torch.cuda
    torch.cuda.synchronize()


@pytest.fixture
def any_gpu():
    """A card, or else the fake driver."""
    found = [name for name in ("cuda:0", "rocm:0") if name in arrowdev.devices()]
    return found[0] if found else skip("fake-cuda", "there is no CUDA or ROCm device")


def framework(name, request):
    if name == "torch":
        request.getfixturevalue("cuda")
    module = need(name)
    if name == "jax.numpy" and need("jax").default_backend() == "cpu":
        skip("gpu", "this JAX has no GPU")
    return module


def uploaded(device, values=VALUES):
    return arrowdev.from_dlpack(values).to(device)


def on_host(item):
    return np.asarray(item.cpu() if hasattr(item, "cpu") else item.to("cpu"))


@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_a_framework_shares_both_ways_and_can_use_any_slice(gpu, name, request):
    module, column = framework(name, request), uploaded(gpu)
    with counted() as rise:
        doubled = arrowdev.from_dlpack(module.from_dlpack(column) * 2)
    assert rise["bytes_device_to_host"] == rise["bytes_device_to_device"] == 0
    assert (on_host(doubled) == VALUES * 2).all()
    with counted() as rise:
        doubled = arrowdev.from_dlpack(module.from_dlpack(column[1:]) * 2)
    assert rise["fallbacks_misaligned"] == 1
    assert (on_host(doubled) == VALUES[1:] * 2).all()


@pytest.mark.parametrize("side", [False, True])
def test_a_tensor_is_taken_after_its_streams_work(cuda, torch, side):
    stream = cuda.Stream() if side else cuda.default_stream()
    with cuda.stream(stream):
        tensor = torch.zeros(MIB, device="cuda")
        cuda._sleep(BUSY_CYCLES)
        taken = arrowdev.from_dlpack(tensor.add_(7), stream=cuda.current_stream())
    assert (on_host(taken) == 7).all()


@pytest.mark.parametrize("side", [False, True])
def test_a_deleted_tensor_is_not_reused_under_a_queued_kernel(gpu, cuda, torch, side):
    with cuda.stream(cuda.Stream() if side else cuda.default_stream()):
        tensor = torch.from_dlpack(uploaded(gpu))
        cuda._sleep(BUSY_CYCLES)
        copied = tensor.clone()
        del tensor
    for _ in range(4):
        uploaded(gpu, -VALUES).wait()
    cuda.synchronize()
    assert (on_host(copied) == VALUES).all()


def test_a_graph_capture_survives_releases(gpu, cuda, torch):
    tensors = [torch.from_dlpack(uploaded(gpu)) for _ in range(4)]
    exports = [uploaded(gpu).__arrow_c_device_array__() for _ in range(4)]
    total, graph = torch.zeros(1, device="cuda"), cuda.CUDAGraph()
    with cuda.graph(graph):
        total += 1
        tensors.clear()
        exports.clear()
        uploaded(gpu).wait()
        arrowdev.drain(timeout=PATIENCE)
    graph.replay()
    assert total.item() == 1


def test_a_non_blocking_copy_is_safe_from_the_next_send(gpu, cuda, torch):
    with arrowdev.Channel(VALUES.nbytes + MIB) as channel:
        channel.send(VALUES)
        next(channel.to(gpu)).to("cpu")
        channel.send(torch.from_numpy(VALUES), timeout=PATIENCE)
        received = channel.recv()
        assert not received.is_pinned()
        cuda._sleep(BUSY_CYCLES)
        copied = received.to("cuda", non_blocking=True)
        del received
        channel.send(torch.from_numpy(-VALUES), timeout=PATIENCE)
        channel.recv()
    assert (on_host(copied) == VALUES).all()


def test_a_gpu_tensor_is_sent_with_one_download(cuda, torch):
    tensor = torch.zeros(MIB, device="cuda")
    with arrowdev.Channel() as channel:
        cuda._sleep(BUSY_CYCLES)
        with counted() as rise:
            channel.send(tensor.add_(7))
        assert (rise["transfers_device_to_host"], rise["bytes_host_to_host"]) == (1, 0)
        assert (channel.recv() == 7).all()


@pytest.mark.parametrize("memory", ["_host", "_managed"])
def test_the_host_waits_for_and_shares_pinned_and_managed_memory(gpu, cuda, torch, memory):
    if memory == "_managed" and not arrowdev.device(gpu).info()["managed_type"]:
        skip("managed", "the device has no managed memory")
    tensor = torch.zeros(MIB, device="cuda")
    cuda._sleep(BUSY_CYCLES)
    there = arrowdev.from_dlpack(tensor.add_(7)).to(gpu.replace(":", memory + ":"))
    assert (np.asarray(there) == 7).all()
    assert torch.from_dlpack(there).data_ptr() == there.buffers()[1].address


def test_a_growing_channel_uploads_with_no_host_copy(any_gpu):
    with arrowdev.Channel() as channel:
        for size in (MIB // 8, MIB, MIB // 2, MIB):
            channel.send(VALUES[:size])
            with counted() as rise:
                there = next(channel.to(any_gpu))
            assert (rise["transfers_host_to_device"], rise["bytes_host_to_host"]) == (1, 0)
            assert (on_host(there) == VALUES[:size]).all()


def test_each_reader_of_a_broadcast_uploads_with_no_host_copy(any_gpu):
    name = f"test-gpu-{os.getpid()}"
    with (
        arrowdev.Channel(name=name, readers=2, broadcast=True) as channel,
        arrowdev.Channel.attach(name) as other,
    ):
        channel.send(VALUES)
        for reader in (channel, other):
            with counted() as rise:
                there = next(reader.to(any_gpu))
            assert (rise["transfers_host_to_device"], rise["bytes_host_to_host"]) == (1, 0)
            assert (on_host(there) == VALUES).all()


def test_the_loader_gives_what_pytorchs_gives_with_pinned_memory(any_gpu, torch):
    images = torch.from_numpy(VALUES).reshape(64, -1)
    data = torch.utils.data.TensorDataset(images, torch.arange(64))
    options = {"batch_size": 8, "num_workers": 2, "multiprocessing_context": "fork"}
    theirs = torch.utils.data.DataLoader(data, pin_memory=torch.cuda.is_available(), **options)
    ours = need("arrowdev.torch").DataLoader(data, device=any_gpu, **options)
    for got, want in zip(ours, theirs, strict=True):
        assert all(str(part.device) != "cpu" for part in got)
        assert all((on_host(a) == b.numpy()).all() for a, b in zip(got, want, strict=True))


def survives_capture(cuda, torch, disturb):
    total, graph = torch.zeros(1, device="cuda"), cuda.CUDAGraph()
    with cuda.graph(graph):
        total += 1
        disturb()
        total += 1
    graph.replay()
    return total.item() == 2


@pytest.fixture
def in_capture(any_gpu, request, torch):
    """Gives what runs a function during a graph capture, and says whether that survived."""
    if torch.cuda.is_available():
        return lambda disturb: survives_capture(torch.cuda, torch, disturb)
    fake = request.getfixturevalue("fake")

    def on_the_fake(disturb):
        fake.stream_capture_begin(stream := fake.stream_create(0))
        disturb()
        return fake.stream_capture_end(stream) & 1

    return on_the_fake


def test_a_graph_capture_survives_an_eviction_from_the_pool(any_gpu, in_capture):
    device = arrowdev.device(any_gpu)
    device.trim_pool(PATIENCE)
    columns = [uploaded(any_gpu) for _ in range(3)]
    while columns:
        columns[-1].wait()
        columns.pop()
    arrowdev.drain(timeout=PATIENCE)
    assert arrowdev.stats(any_gpu)["pooled_bytes"] >= 3 * VALUES.nbytes

    def evict():
        device.limit_pool(0)
        arrowdev.drain(timeout=PATIENCE)
        assert arrowdev.stats(any_gpu)["pooled_bytes"] == 0

    try:
        assert in_capture(evict)
    finally:
        device.limit_pool(min(device.info()["memory_bytes"] // 8, 4 << 30))


def test_a_graph_capture_survives_the_end_of_a_pinned_step(any_gpu, in_capture):
    channel = arrowdev.Channel()
    channel.send(VALUES)
    with counted() as rise:
        assert (on_host(next(channel.to(any_gpu))) == VALUES).all()
    assert rise["fallbacks_pinning_refused"] == 0
    arrowdev.drain(timeout=PATIENCE)

    def unpin():
        channel.close()
        arrowdev.drain(timeout=PATIENCE)

    with counted() as rise:
        assert in_capture(unpin)
    assert rise["release_errors"] == 0


def test_a_receiver_that_has_yet_to_import_pytorch_gets_pytorchs_memory(gpu, cuda, torch):
    name = f"test-gpu-{os.getpid()}"
    with arrowdev.Channel(name=name) as channel:
        channel.send(torch.from_numpy(VALUES))
        result = script(f"""
            import arrowdev
            got = next(arrowdev.Channel.attach({name!r}).to({gpu!r}))
            import torch
            print(int(got[-1]), torch.cuda.memory_allocated())
        """)
    assert result.stdout == f"{MIB - 1} {VALUES.nbytes}\n", result.stderr
