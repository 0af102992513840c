"""PyTorch's batches on a GPU: with real PyTorch on a card, and otherwise with cuda_stand_in."""

import collections
import gc
import itertools
import multiprocessing
import os
import types
import warnings
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest

import arrowdev
import loading
from support import BUSY_CYCLES, MIB, PATIENCE, need, skip

torch = need("torch")
pytestmark = [pytest.mark.exchange, pytest.mark.filterwarnings("ignore:.*will create:UserWarning")]


@pytest.fixture
def cuda(request, monkeypatch):
    if not torch.cuda.is_available():
        need("cuda_stand_in").StandIn(request.getfixturevalue("fake"), monkeypatch)
    else:
        # An earlier test's garbage would change the figures.
        gc.collect()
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


def check_side_stream(cuda, batches):
    side, copies = cuda.Stream(), []
    for batch in batches:
        side.wait_stream(cuda.current_stream())
        batch.record_stream(side)
        with cuda.stream(side):
            if not copies:
                cuda._sleep(BUSY_CYCLES)
            copies.append(batch.clone())
    cuda.synchronize()
    assert [value_of(copy) for copy in copies] == list(range(12))


def test_a_side_stream_reads_its_own_batch_after_record_stream(cuda):
    with sent(filled(n) for n in range(12)) as batches:
        check_side_stream(cuda, batches)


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
        with pytest.raises(torch.cuda.OutOfMemoryError):
            next(channel.to(GPU))
        del hog
        assert value_of(next(channel.to(GPU))) == 1


def test_tensors_share_their_block_on_a_device_that_has_no_room_to_copy_them_apart(cuda):
    limit_memory(cuda, 36 * MIB)
    item = [filled(n, 4 * MIB) for n in range(5)] + [torch.full((MIB,), 5, dtype=torch.int32)]
    got = passed(item)
    assert [value_of(tensor) for tensor in got] == list(range(6))
    assert [(t.dtype, t.shape, t.is_cuda) for t in got] == [(t.dtype, t.shape, True) for t in item]
    assert len({tensor.untyped_storage().data_ptr() for tensor in got}) == 1


def test_an_item_that_pytorch_has_no_room_to_move_comes_with_the_error(cuda):
    limit_memory(cuda, 0)
    item, tensor_of = awkward_items()["PackedSequence"]
    with pytest.raises(torch.cuda.OutOfMemoryError) as raised:
        passed(item)
    assert value_of(tensor_of(raised.value.item)) == 1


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


PLAIN = {"SimpleNamespace", "Pinnable"}


def awkward_items():
    packed = torch.nn.utils.rnn.pack_sequence([filled(1, 3), filled(1, 2)])
    items = {
        "PackedSequence": (packed, lambda got: got.data),
        "SimpleNamespace": (types.SimpleNamespace(data=filled(1)), lambda got: got.data),
        "Movable": ([Movable()], lambda got: got[0].data),
        "Pinnable": (Pinnable(), lambda got: got.data),
        "OwnPickle": (OwnPickle(filled(1)), lambda got: got.pair[0][0]),
    }
    if hasattr(torch, "float8_e8m0fnu"):
        exponents = {"x": filled(1).view(torch.float8_e8m0fnu)}
        items["float8_e8m0fnu"] = exponents, lambda got: got["x"].view(torch.uint8)
    return items


@pytest.mark.parametrize("name", awkward_items())
def test_a_tensor_inside_any_object_reaches_the_device(cuda, name):
    item, tensor_of = awkward_items()[name]
    got = passed(item)
    assert type(got) is type(item)
    assert tensor_of(got).is_cuda and value_of(tensor_of(got)) == 1


@pytest.mark.parametrize("name", sorted(PLAIN))
def test_an_objects_plain_attributes_go_up_with_their_message(cuda, name):
    before = arrowdev.stats()["bytes_host_to_device"]
    passed(awkward_items()[name][0])
    assert arrowdev.stats()["bytes_host_to_device"] - before == MIB


def test_an_objects_own_to_decides_what_stays_on_the_host(cuda):
    packed, movable = passed([awkward_items()["PackedSequence"][0], Movable()])
    assert packed.batch_sizes.is_cpu and movable.lengths.is_cpu


@pytest.mark.parametrize("name", sorted(awkward_items().keys() - PLAIN))
def test_what_only_pytorch_can_move_is_named_where_it_cannot(fake, name):
    with arrowdev.Channel() as channel:
        for _ in range(2):
            channel.send(awkward_items()[name][0])
        with pytest.raises(TypeError, match=name) as raised:
            next(channel.to("cuda_host"))
        assert value_of(awkward_items()[name][1](raised.value.item)) == 1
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


def loader_of(dataset, workers, **options):
    options.setdefault("device", "cuda")
    context = "fork" if workers else None
    return loading.ours.DataLoader(
        dataset, None, num_workers=workers, multiprocessing_context=context, **options
    )


@pytest.mark.parametrize("workers", [0, 2])
def test_a_side_stream_reads_each_of_the_loaders_batches(cuda, workers):
    check_side_stream(cuda, iter(loader_of(loading.Calls(filled, 12), workers)))


def test_batches_that_are_early_wait_on_the_host(cuda):
    others = multiprocessing.get_context("fork").Semaphore(0)

    def first_comes_last(index):
        if index == 0:
            # The other workers have 14 batches to make meanwhile.
            assert all(others.acquire(timeout=PATIENCE) for _ in range(14))
        else:
            others.release()
        return filled(index)

    before = cuda.memory_allocated()
    batches = loader_of(loading.Calls(first_comes_last, 24), 8)
    assert [value_of(batch) for batch in batches] == list(range(24))
    # The loop's last batch, the next, and two more.
    assert cuda.max_memory_allocated() - before <= 4 * MIB


@pytest.mark.skipif(not hasattr(torch.utils.data.DataLoader([]), "in_order"), reason="old PyTorch")
def test_a_loader_that_wants_no_order_is_not_held_up_by_a_slow_batch(cuda):
    seen = multiprocessing.get_context("fork").Event()

    def first_waits(index):
        assert index or seen.wait(PATIENCE)
        return filled(index)

    batches = iter(loader_of(loading.Calls(first_waits, 4), 2, in_order=False))
    assert value_of(next(batches)) == 1
    seen.set()
    assert sorted(map(value_of, batches)) == [0, 2, 3]


class Uneven(torch.utils.data.IterableDataset):
    def __iter__(self):
        worker = torch.utils.data.get_worker_info().id
        return (filled(10 * worker + n, 64) for n in range([5, 0, 2][worker]))


@pytest.mark.parametrize("persistent", [False, True])
def test_streams_that_end_apart_keep_their_order_over_broken_epochs(cuda, persistent):
    loader = loader_of(Uneven(), 3, persistent_workers=persistent, timeout=PATIENCE)
    for taken in (None, 3, None):
        batches = itertools.islice(loader, taken)
        assert [value_of(batch) for batch in batches] == [0, 20, 1, 21, 2, 3, 4][:taken]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_batch_that_cannot_be_moved_is_an_error_in_its_place(fake, workers):
    items = [1, Movable(), 3]
    batches = iter(loader_of(items, workers, device="cuda_host", timeout=workers * PATIENCE))
    assert next(batches) == 1
    with pytest.raises(TypeError, match="Movable"):
        next(batches)
    assert list(batches) == [3]


def test_a_dataset_that_is_on_the_gpu_is_left_there(cuda):
    there = filled(7).to("cuda")
    before = arrowdev.stats()
    loader = loader_of([{"there": there, "host": filled(8)}], 0, collate_fn=dict)
    (batch,) = loader
    rise = {name: value - before[name] for name, value in arrowdev.stats().items()}
    assert batch["there"] is there and value_of(batch["host"]) == 8
    assert (rise["bytes_device_to_host"], rise["bytes_host_to_device"]) == (0, MIB)


@pytest.mark.parametrize("device", [0, "CUDA:0", torch.device("cuda")])
def test_the_loader_reads_a_device_as_pytorch_does(cuda, device):
    (batch,) = loader_of([filled(5)], 0, device=device)
    assert batch.device == torch.device("cuda:0") and value_of(batch) == 5


def test_a_wrong_device_is_refused_before_the_first_batch():
    with pytest.raises(ValueError, match="names no device"):
        loader_of([1], 0, device="gpu")


def test_the_loaders_report_tells_of_a_refusal_to_pin(fake):
    loader = loader_of(loading.Calls(filled, 6), 1)
    fake.allow_pinning(0)
    try:
        with pytest.warns(RuntimeWarning, match="cannot be pinned"):
            assert len(list(loader)) == 6
    finally:
        fake.allow_pinning(1)
    assert "would not pin" in loader.report()


def test_more_workers_are_not_advised_for_a_wait_that_staging_causes():
    from arrowdev.torch._pace import Pace

    pace = Pace(2, batches=100, to_last=10, waited=5, busy=6, cpu=1, work=6)
    assert "Add workers" in pace.report()
    pace.staged = True
    assert "Add workers" not in pace.report()


@pytest.mark.parametrize("kind", ["pool", "ring"])
def test_pytorch_finds_an_spdl_arenas_bytes_pinned_on_a_card(kind):
    if not torch.cuda.is_available():
        skip("gpu", "this PyTorch has no GPU")
    make = partial(arrowdev.SegmentPool, count=2) if kind == "pool" else arrowdev.RingBuffer
    with make(MIB, pin_memory=True) as arena:
        writer, reader = arena.open_writer(), arena.open_reader()
        writer.begin_unit()
        place = writer.write_binary(bytes([9]) * MIB)
        writer.commit_unit()
        tensor = torch.frombuffer(reader.read_binary(*place), dtype=torch.uint8)
        assert tensor.is_pinned() and value_of(tensor.to("cuda", non_blocking=True)) == 9


def test_a_dead_worker_is_reported_while_another_workers_batch_is_awaited(fake):
    reported = multiprocessing.get_context("fork").Event()

    def sample(index):
        if index == 1:
            os._exit(0)
        return reported.wait(PATIENCE)

    batches = iter(loader_of(loading.Calls(sample, 2), 2))
    with pytest.raises(RuntimeError, match="exited unexpectedly"):
        next(batches)
    reported.set()
