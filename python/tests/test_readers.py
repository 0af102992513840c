"""Several readers: a work queue and a broadcast."""

import asyncio
import os
import signal
from contextlib import ExitStack

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, until, worker

each_kind = pytest.mark.parametrize("broadcast", [False, True], ids=["queue", "broadcast"])


def report(channel, results, read):
    results.send(read(channel))


def numbers(channel):
    return [int(item["x"][-1]) for item in channel.to("cpu", timeout=PATIENCE)]


def count(channel, stop=300):
    for n in range(stop):
        channel.send({"x": np.full(5000, n)}, timeout=PATIENCE)
    channel.finish()


def read_by_three(write, read, method="fork", **options):
    """Gives what each reader returned."""
    with ExitStack() as stack:
        channel = stack.enter_context(arrowdev.Channel(readers=3, **options))
        results = stack.enter_context(arrowdev.Channel(writers=3))
        for _ in range(3):
            stack.enter_context(worker(report, channel, results, read, method=method))
        write(channel)
        return list(results.to("cpu", timeout=PATIENCE))


def assert_delivered(seen, expected, broadcast):
    if broadcast:
        assert seen == [expected] * 3
    else:
        assert sorted(n for some in seen for n in some) == expected


@each_kind
@pytest.mark.parametrize(("capacity", "method"), [(None, "fork"), (MIB, "fork"), (None, "spawn")])
def test_each_item_goes_to_one_reader_or_to_all(broadcast, capacity, method):
    seen = read_by_three(count, numbers, method, capacity=capacity, broadcast=broadcast)
    assert_delivered(seen, list(range(300)), broadcast)


@each_kind
def test_streams_with_dictionaries_reach_every_reader(broadcast):
    def write(channel):
        words = pa.array([f"{n:02}" for n in range(60)]).dictionary_encode()
        channel.send_stream(pa.table({"w": words}).to_reader(2))
        channel.finish()

    def read(channel):
        return [word for batch in channel for word in pa.record_batch(batch)["w"].to_pylist()]

    seen = read_by_three(write, read, broadcast=broadcast)
    assert_delivered(seen, [f"{n:02}" for n in range(60)], broadcast)


def test_a_queues_reader_that_got_no_batch_is_told_why_it_has_no_table():
    with arrowdev.Channel(readers=2) as channel:
        channel.send_stream(pa.table({"n": [1]}))
        channel.finish()
        with worker(list, channel):
            pass
        with pytest.raises(OSError, match="this reader of the work queue got no array"):
            pa.table(channel)


@each_kind
def test_readers_may_use_asyncio(broadcast):
    async def read(channel):
        return [int(item["x"][0]) async for item in channel]

    seen = read_by_three(count, lambda channel: asyncio.run(read(channel)), broadcast=broadcast)
    assert_delivered(seen, list(range(300)), broadcast)


@each_kind
def test_each_reader_starts_the_next_epoch_itself(broadcast):
    def read(channel):
        first = numbers(channel)
        channel.next_epoch()
        return first, numbers(channel)

    seen = read_by_three(lambda ch: [count(ch, n) for n in (9, 20)], read, broadcast=broadcast)
    for epoch, stop in zip(zip(*seen, strict=True), (9, 20), strict=True):
        assert_delivered(list(epoch), list(range(stop)), broadcast)


@pytest.mark.parametrize("size", [10, MIB])
def test_a_late_reader_misses_nothing_and_sees_no_other_readers_writes(tmp_path, size, device):
    name = tmp_path / "arena"
    with arrowdev.Channel(name=name, readers=2, broadcast=True) as channel:
        channel.send({"x": np.ones(size, "u1")})
        first = channel.recv()["x"]
        first[:] = 2
        with arrowdev.Channel.attach(name) as late:
            second = next(late.to(device, timeout=0))["x"]
        second = second if device == "cpu" else np.asarray(second.to("cpu"))
        assert (set(first), set(second)) == ({2}, {1})


def take_two_and_die(channel):
    _kept = channel.recv(timeout=PATIENCE), channel.recv(timeout=PATIENCE)
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_dead_readers_items_are_counted_and_the_rest_are_delivered():
    with arrowdev.Channel(readers=2) as channel:
        count(channel, 9)
        with worker(take_two_and_die, channel):
            pass
        assert numbers(channel) == list(range(2, 9))
        until(lambda: sum(reader["lost_units"] for reader in channel.reader_stats()) == 2)


def fail_to_start(channel):
    raise MemoryError("the model does not fit")


def fail_in_a_with_block(channel):
    with channel:
        fail_to_start(channel)


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("work", [fail_to_start, fail_in_a_with_block])
def test_a_reader_that_fails_before_it_receives_holds_no_broadcast_back(work, method):
    with arrowdev.Channel(MIB, readers=2, broadcast=True) as channel:
        channel.send(0)
        with worker(work, channel, method=method):
            pass
        assert channel.recv(timeout=0) == 0
        for n in range(9):
            channel.send(np.full(MIB // 4, n, "u1"), timeout=PATIENCE)
            assert channel.recv(timeout=0, copy=True)[0] == n


@pytest.mark.parametrize(("readers", "sent_first"), [(1, True), (2, True), (2, False)])
def test_a_writer_whose_readers_all_fail_before_they_receive_is_told(readers, sent_first):
    with arrowdev.Channel(MIB, readers=readers) as channel:
        if sent_first:
            channel.send(0)
        for _ in range(readers):
            with worker(fail_to_start, channel):
                pass
        with pytest.raises(arrowdev.PeerDied):
            count(channel)


def test_a_worker_that_is_refused_is_not_taken_for_the_other_end():
    with arrowdev.Channel(readers=2, broadcast=True) as channel:
        channel.send(0)
        with worker(count, channel) as extra:
            pass
        assert (extra.exitcode, {r["state"] for r in channel.reader_stats()}) == (1, {"unclaimed"})
    with arrowdev.Channel() as channel:
        channel.fileno()
        with worker(numbers, channel) as extra:
            pass
        assert (extra.exitcode, channel.stats()[0]["state"]) == (1, "unclaimed")


def test_a_slow_reader_is_named(tmp_path):
    name = tmp_path / "arena"
    with (
        arrowdev.Channel(MIB, name=name, readers=2, broadcast=True) as channel,
        arrowdev.Channel.attach(name) as slow,
    ):
        channel.fileno(), slow.fileno()
        with pytest.raises(TimeoutError, match="reader 1"):
            for _ in range(9):
                channel.send(bytes(MIB // 4), timeout=0.01)
                channel.recv()
        assert channel.stats()[0]["slowest_reader"] == 1
        assert [reader["unread_units"] > 0 for reader in channel.reader_stats()] == [False, True]


@pytest.mark.parametrize("readers", [0, 65])
def test_an_impossible_number_of_readers_is_refused(readers):
    with pytest.raises(ValueError, match="readers"):
        arrowdev.Channel(readers=readers)
