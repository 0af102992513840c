"""A channel with no capacity, and items that behave like ordinary memory."""

import gc
import os
import random
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, until, worker


def send_all(channel, items):
    for item in items:
        channel.send(item)
    channel.finish()


@pytest.fixture
def sending():
    """Gives a channel that a thread is sending the items to."""
    channels = []

    def start(items, *arguments, send=send_all, **options):
        channels.append(arrowdev.Channel(*arguments, **options))
        pool.submit(send, channels[-1], items)
        return channels[-1]

    with ThreadPoolExecutor(1) as pool:
        yield start
        for channel in channels:
            channel.close()


def test_items_of_any_size_go_through_and_may_all_be_kept(sending):
    sizes = [1, 100 * MIB, 0, 4096, MIB, 3, 40 * MIB]
    kept = list(sending(np.full(size, n, "u1") for n, size in enumerate(sizes)))
    assert [(len(item), set(item[::4096])) for item in kept] == [
        (size, {n} if size else set()) for n, size in enumerate(sizes)
    ]


def test_keeping_labels_does_not_keep_their_batches(sending):
    image = np.ones(MIB, "u1")
    channel = sending({"x": image, "y": np.full(64, n)} for n in range(2000))
    labels = [batch["y"] for batch in channel]
    assert channel.memory < 128 * MIB
    assert [label[-1] for label in labels] == list(range(2000))


@pytest.mark.parametrize("wrap", [dict, lambda **parts: [parts]], ids=["flat", "nested"])
def test_large_parts_return_one_by_one(sending, wrap):
    image = np.ones(4 * MIB, "u1")
    channel = sending(wrap(x=image, mask=np.full(MIB // 4, n, "u1")) for n in range(100))
    masks = [(batch if type(batch) is dict else batch[0])["mask"] for batch in channel]
    assert channel.memory < 128 * MIB
    assert [set(mask[::4096]) for mask in masks] == [{n} for n in range(100)]


def test_keeping_labels_on_a_device_does_not_keep_their_batches(sending, fake):
    image, before = np.ones(MIB, "u1"), arrowdev.stats("cuda")["live_bytes"]
    channel = sending({"x": image, "y": np.full(64, n)} for n in range(100))
    labels = [batch["y"] for batch in channel.to("cuda")]
    arrowdev.drain(PATIENCE)
    assert arrowdev.stats("cuda")["live_bytes"] - before < 8 * MIB
    assert [np.asarray(label.to("cpu"))[0] for label in labels] == list(range(100))


@pytest.mark.slow
def test_an_idle_channel_gives_its_memory_back():
    with arrowdev.Channel() as channel:
        channel.send(np.ones(100 * MIB, "u1"))
        channel.recv()
        assert channel.memory >= 100 * MIB
        until(lambda: channel.memory < 16 * MIB)


def test_reaching_the_limit_is_an_error_that_loses_nothing():
    with arrowdev.Channel(limit="16MiB") as channel:
        with pytest.raises(BufferError, match=r"20 MiB.*raise the limit"):
            channel.send(bytes(20 * MIB))
        kept = []
        with pytest.raises(MemoryError, match=r"16.*h[eo]ld|h[eo]ld.*16"):
            for n in range(17):
                channel.send(np.full(MIB, n, "u1"))
                kept.append(channel.recv())
        assert [item[-1] for item in kept] == list(range(len(kept)))
        kept.clear()
        channel.send(np.ones(MIB, "u1"), timeout=PATIENCE)


def test_a_capacity_and_a_limit_do_not_go_together():
    with pytest.raises(ValueError, match="limit"):
        arrowdev.Channel(MIB, limit="1GiB")


def test_a_draft_needs_no_size():
    with arrowdev.Channel() as channel:
        with channel.in_place() as draft:
            arrays = [draft.empty(size) for size in (9, 50 * MIB, MIB)]
            for array in arrays:
                array[-1] = 7
            draft.send(arrays[:2])
        assert [(len(array), array[-1]) for array in channel.recv()] == [(9, 7), (50 * MIB, 7)]


def test_a_fixed_channel_does_not_fill_with_kept_labels(sending):
    image = np.ones(800_000, "u1")
    channel = sending(({"x": image, "y": np.array([n])} for n in range(50)), 4 * MIB)
    assert [label[0] for label in [batch["y"] for batch in channel]] == list(range(50))


def test_a_fixed_channel_streams_batches_of_any_sizes_to_a_loop(sending):
    def send(channel, batches):
        channel.send_stream(batches)
        channel.finish()

    rng = random.Random(4)
    sizes = [rng.randrange(100_000, 500_000) for _ in range(60)]
    channel = sending((pa.array(np.zeros(size, "u1")) for size in sizes), MIB, send=send)
    assert sum(len(batch) for batch in channel) == sum(sizes)


@pytest.mark.parametrize("capacity", [None, MIB])
def test_an_item_that_a_forked_helper_inherits_never_changes(capacity):
    def helper():
        os.read(go, 1)
        assert (item == 1).all()

    go, going = os.pipe()
    with arrowdev.Channel(capacity) as channel:
        channel.send(np.full(300_000, 1, "u1"))
        item = channel.recv()
        with worker(helper) as child:
            item = None
            for _ in range(20):
                channel.send(np.full(300_000, 2, "u1"))
                channel.recv()
            os.write(going, b"x")
    os.close(go)
    os.close(going)
    assert child.exitcode == 0


def test_a_refilled_dictionary_arrives_with_its_values_at_the_send():
    values = np.zeros(3, "i8")
    column = pa.DictionaryArray.from_arrays(pa.array([2, 0], pa.int8()), pa.array(values))
    with arrowdev.Channel() as channel:
        for n in range(3):
            values[:] = n
            channel.send(column)
            assert pa.array(channel.recv()).to_pylist() == [n, n]


def test_a_writer_retains_no_batch():
    words, before = pa.array(["a", "b"]), pa.total_allocated_bytes()
    with arrowdev.Channel() as channel:
        for n in range(8):
            column = pa.DictionaryArray.from_arrays(pa.repeat(pa.scalar(1, pa.int8()), MIB), words)
            channel.send(pa.record_batch({"d": column}, metadata={"n": str(n)}))
            channel.recv()
        del column
        assert pa.total_allocated_bytes() - before < MIB


def test_a_receiver_keeps_nothing_for_each_shape_of_item():
    arrays = [np.zeros(1)[:] for _ in range(400)]
    with arrowdev.Channel() as channel:
        tracemalloc.start()
        for n in range(1, 400, 7):
            channel.send([np.zeros((n, 1), f"S{n}"), {f"k{n}": arrays[:n]}])
            channel.recv()
        gc.collect()
        growth = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
    assert growth < 100_000
