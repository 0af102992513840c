"""PyTorch's batches on a GPU: with real PyTorch on a card, and otherwise with cuda_stand_in."""

import collections
import types
import warnings
from contextlib import contextmanager

import numpy as np
import pytest

import arrowdev
from support import BUSY_CYCLES, MIB, PATIENCE, need

torch = need("torch")
pytestmark = pytest.mark.exchange


@pytest.fixture
def cuda(request, monkeypatch):
    if not torch.cuda.is_available():
        need("cuda_stand_in").StandIn(request.getfixturevalue("fake"), monkeypatch)
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    yield torch.cuda
    arrowdev.drain(timeout=PATIENCE)
    torch.cuda.set_per_process_memory_fraction(1.0)
    torch.cuda.empty_cache()


GPU = "rocm" if torch.version.hip else "cuda"


def filled(value, size=MIB):
    return torch.full((size,), value, dtype=torch.uint8)


def value_of(tensor):
    """Gives the one value that a tensor on the device is filled with."""
    low, high = tensor.cpu().aminmax()
    assert low == high
    return int(low)


def limit_memory(cuda, size):
    total = cuda.get_device_properties(0).total_memory
    cuda.set_per_process_memory_fraction((cuda.memory_reserved() + size) / total)


@contextmanager
def sent(items, **options):
    """Gives an iterator on the GPU, whose channel has the next three items whenever it is asked."""
    with arrowdev.Channel() as channel:
        received, items = channel.to(GPU, timeout=PATIENCE, **options), iter(items)

        def each():
            unread = 0
            for item in items:
                channel.send(item)
                if (unread := unread + 1) == 3:
                    unread -= 1
                    yield next(received)
            for _ in range(unread):
                yield next(received)

        yield each()


def passed(item):
    with sent([item]) as items:
        return next(items)


def test_a_side_stream_reads_its_own_batch_after_record_stream(cuda):
    side, copies = cuda.Stream(), []
    with cuda.stream(side):
        cuda._sleep(BUSY_CYCLES)
    with sent(filled(n) for n in range(12)) as batches:
        for batch in batches:
            side.wait_stream(cuda.current_stream())
            batch.record_stream(side)
            with cuda.stream(side):
                copies.append(batch.clone())
    cuda.synchronize()
    assert [value_of(copy) for copy in copies] == list(range(12))


@pytest.mark.parametrize("side", [False, True])
def test_an_upload_comes_after_earlier_use_of_its_memory_and_before_its_consumer(cuda, side):
    with cuda.stream(cuda.Stream() if side else cuda.current_stream()):
        cuda._sleep(BUSY_CYCLES)
        earlier = torch.empty(MIB, dtype=torch.uint8, device="cuda").fill_(1)
        address, copy = earlier.data_ptr(), earlier.clone()
        del earlier
        batch = passed(filled(2))
        assert batch.data_ptr() == address
        assert (value_of(batch.clone()), value_of(copy)) == (2, 1)


def test_a_loop_that_is_ahead_of_the_gpu_needs_a_few_batches_of_memory(cuda):
    before, firsts = cuda.memory_allocated(), []
    limit_memory(cuda, 64 * MIB)
    cuda._sleep(BUSY_CYCLES)
    with sent(filled(n, 8 * MIB) for n in range(40)) as batches:
        for batch in batches:
            firsts.append(batch[:64].clone())
    assert [value_of(first) for first in firsts] == list(range(40))
    assert cuda.max_memory_allocated() - before < 5 * 8 * MIB


def test_pytorchs_cache_is_the_only_one(cuda):
    pooled, before = arrowdev.stats(GPU)["pooled_bytes"], cuda.memory_reserved()
    limit_memory(cuda, 128 * MIB)
    torch.empty(120 * MIB, dtype=torch.uint8, device="cuda")
    sizes = [4, 24, 9, 17, 6, 21]
    with sent(filled(n, n * MIB) for n in sizes) as batches:
        for size, batch in zip(sizes, batches, strict=True):
            assert cuda.memory_allocated() >= size * MIB
            assert value_of(batch) == size
    del batch
    cuda.empty_cache()
    assert cuda.memory_reserved() == before
    assert arrowdev.stats(GPU)["pooled_bytes"] <= pooled


def test_a_full_device_is_pytorchs_error_and_loses_nothing(cuda):
    limit_memory(cuda, 48 * MIB)
    hog = torch.empty(40 * MIB, dtype=torch.uint8, device="cuda")
    with arrowdev.Channel() as channel:
        for n in range(2):
            channel.send(filled(n, 24 * MIB))
        assert next(channel.to(GPU, prefetch=0, fallback=True)).is_cpu
        with pytest.raises(torch.OutOfMemoryError):
            next(channel.to(GPU))
        del hog
        assert value_of(next(channel.to(GPU))) == 1


def test_an_upload_that_is_never_delivered_goes_back_to_pytorch(cuda):
    before = cuda.memory_allocated()
    with sent(filled(n) for n in range(3)) as batches:
        assert value_of(next(batches)) == 0
        assert cuda.memory_allocated() - before == 2 * MIB
    arrowdev.drain(timeout=PATIENCE)
    assert cuda.memory_allocated() == before


def detection_batch():
    images = [torch.full((3, 96, 96), float(n)) for n in range(32)]
    targets = [
        {"boxes": torch.rand(n, 4), "labels": torch.arange(n), "crowd": torch.ones(n) > 0}
        | {"area": torch.rand(n + 2, 2).T, "id": torch.tensor(n)}
        for n in range(32)
    ]
    return list(zip(images, targets, strict=True))


def test_every_tensor_has_its_values_strides_and_a_storage_of_its_own(cuda):
    before, want = cuda.memory_allocated(), detection_batch()
    got = passed(want)
    for (image, target), (want_image, want_target) in zip(got, want, strict=True):
        for a, b in [(image, want_image), *((target[key], want_target[key]) for key in target)]:
            assert a.is_cuda and a._base is None and torch.equal(a.cpu(), b)
            assert a.stride() == b.stride() or not b.numel()
    kept = got[5][1]["labels"]
    del got, image, target, a
    assert cuda.memory_allocated() - before == 512
    assert kept.cpu().tolist() == list(range(5))


@pytest.mark.parametrize("capacity", [None, 16 * MIB])
def test_driver_calls_go_by_the_message_on_the_fake_driver(cuda, fake, capacity):
    batch, calls = detection_batch() + [torch.ones(3) for _ in range(8)], []
    with arrowdev.Channel(capacity) as channel:
        received = channel.to(GPU)
        for _ in range(8):
            channel.send(batch)
            before = fake.count(fake.CALLS)
            next(received)
            fake.settle()
            arrowdev.drain(timeout=PATIENCE)
            calls.append(fake.count(fake.CALLS) - before)
    # A busy machine adds polls to some.
    assert min(calls) <= 50


def test_numpy_arrays_stay_out_of_pytorchs_memory(cuda):
    before = cuda.memory_allocated()
    got = passed({"array": np.full(MIB, 3, "u1"), "tensor": filled(4).float().requires_grad_()})
    assert cuda.memory_allocated() - before == 4 * MIB
    assert got["tensor"].requires_grad and got["tensor"].is_leaf
    assert (np.asarray(got["array"].to("cpu")) == 3).all()
    assert value_of(got["tensor"].detach()) == 4


class Movable:
    def __init__(self):
        self.data, self.lengths = filled(1), filled(2, 4)

    def to(self, device):
        self.data = self.data.to(device)
        return self


class Pinnable:
    def __init__(self):
        self.data = filled(1)

    def pin_memory(self):
        raise AssertionError("there is nothing left to pin")


class OwnPickle:
    __slots__ = ("pair",)

    def __init__(self, data):
        self.pair = collections.deque([(data, "text")])

    def __reduce__(self):
        return OwnPickle, (self.pair[0][0],)


def awkward_items():
    packed = torch.nn.utils.rnn.pack_sequence([filled(1, 3), filled(1, 2)])
    exponents = filled(1).view(torch.float8_e8m0fnu)
    return {
        "PackedSequence": (packed, lambda got: got.data),
        "SimpleNamespace": (types.SimpleNamespace(data=filled(1)), lambda got: got.data),
        "Movable": ([Movable()], lambda got: got[0].data),
        "Pinnable": (Pinnable(), lambda got: got.data),
        "OwnPickle": (OwnPickle(filled(1)), lambda got: got.pair[0][0]),
        "float8_e8m0fnu": ({"x": exponents}, lambda got: got["x"].view(torch.uint8)),
    }


@pytest.mark.parametrize("name", awkward_items())
def test_a_tensor_inside_any_object_reaches_the_device(cuda, name):
    item, tensor_of = awkward_items()[name]
    got = passed(item)
    assert type(got) is type(item)
    assert tensor_of(got).is_cuda and value_of(tensor_of(got)) == 1


@pytest.mark.parametrize("name", ["SimpleNamespace", "Pinnable"])
def test_an_objects_plain_attributes_go_up_with_their_message(cuda, name):
    before = arrowdev.stats()["bytes_host_to_device"]
    passed(awkward_items()[name][0])
    assert arrowdev.stats()["bytes_host_to_device"] - before == MIB


def test_an_objects_own_to_decides_what_stays_on_the_host(cuda):
    packed, movable = passed([awkward_items()["PackedSequence"][0], Movable()])
    assert packed.batch_sizes.is_cpu and movable.lengths.is_cpu


@pytest.mark.parametrize("name", ["PackedSequence", "Movable", "OwnPickle", "float8_e8m0fnu"])
def test_what_only_pytorch_can_move_is_named_where_it_cannot(fake, name):
    with arrowdev.Channel() as channel:
        for _ in range(2):
            channel.send(awkward_items()[name][0])
        with pytest.raises(TypeError, match=name):
            next(channel.to("cuda_host"))
        assert next(channel.to("cuda:77", fallback=True)) is not None


def test_an_array_that_has_no_device_form_is_named(cuda):
    with pytest.warns(RuntimeWarning, match="<U1 cannot go to"):
        assert passed({"names": np.array(["a"])})["names"] == "a"
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        passed({"x": filled(1), "n": np.float32(1), "text": "a", "more": [b"b"]})


def test_an_empty_tensor_ignores_the_default_device():
    with arrowdev.Channel() as channel:
        channel.send([torch.ones(0, 2), torch.ones(2)])
        with torch.device("meta"):
            assert [tensor.device.type for tensor in channel.recv()] == ["cpu", "cpu"]
