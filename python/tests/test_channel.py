"""A channel's waits, epochs, threads and streams, within one process."""

import asyncio
import collections
import inspect
import itertools
import select
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, counted, held, need, until

BIG = np.zeros(MIB * 3 // 5, "u1")
TABLE = pa.table({"n": np.arange(200_000), "s": pa.array(np.arange(200_000)).cast(pa.string())})


@pytest.fixture
def channel():
    with arrowdev.Channel(MIB) as made:
        yield made


@pytest.fixture
def background(channel):
    with ThreadPoolExecutor(4) as pool:
        yield pool.submit
        channel.close()


def test_waits_end_at_their_timeouts(channel):
    start = time.monotonic()
    with pytest.raises(TimeoutError):
        channel.recv(timeout=0.12)
    channel.send(BIG)
    with pytest.raises(TimeoutError):
        channel.send(BIG, timeout=0.12)
    assert time.monotonic() - start >= 0.24


def test_what_can_never_fit_fails_at_once(channel):
    with pytest.raises(BufferError, match="capacity"):
        channel.send(bytes(2 * MIB))


@pytest.mark.parametrize(
    "arguments", [(0,), (2**64 + MIB,), (MIB, 0), (MIB, 2**32 + 1), (MIB, 257)]
)
def test_impossible_sizes_are_refused(arguments):
    with pytest.raises(ValueError, match=r"capacity|writers|lanes"):
        arrowdev.Channel(*arguments)


@pytest.mark.parametrize(
    ("size", "expected"),
    [(1e6, 10**6), ("64MB", 64 * 10**6), ("1.5 MiB", 3 * MIB // 2), ("64k", 64000), ("4096", 4096)],
)
def test_a_size_may_be_a_float_or_text(size, expected):
    with arrowdev.Channel(size) as channel:
        assert channel.capacity == expected


@pytest.mark.parametrize("size", ["", "many", "1 parsec", "-1", float("nan"), float("inf"), 0.1])
def test_what_is_no_size_is_named(size):
    with pytest.raises(ValueError, match="limit"):
        arrowdev.Channel(limit=size)


def test_the_end_comes_after_every_writer_has_finished():
    with arrowdev.Channel(MIB, writers=2) as channel:
        with channel.writer(1) as writer:
            writer.send(1)
        assert channel.recv() == 1
        with pytest.raises(TimeoutError):
            channel.recv(timeout=0)
        channel.finish()
        with pytest.raises(EOFError):
            channel.recv()


def test_an_ordered_channel_takes_turns():
    with arrowdev.Channel(MIB, writers=3, ordered=True) as channel:
        for lane in (2, 0, 1):
            with channel.writer(lane) as writer:
                for item in range(lane, 8, 3):
                    writer.send(item)
        assert list(channel) == list(range(8))


def test_an_exception_in_a_writer_reaches_the_receiver_after_its_items(channel):
    with pytest.raises(KeyError), channel.writer(0) as writer:
        writer.send("first")
        raise KeyError("no such shard")
    assert channel.recv() == "first"
    with pytest.raises(arrowdev.WriterError, match=r"(?s)Traceback.*no such shard") as caught:
        channel.recv()
    assert caught.value.lane == 0


def test_a_writer_that_never_comes_is_reported():
    with (
        arrowdev.Channel(MIB, attach_timeout=0.1) as channel,
        pytest.raises(arrowdev.WriterMissing),
    ):
        channel.recv(timeout=PATIENCE)


def test_copies_hold_no_space(channel):
    kept = []
    for fill in range(5):
        channel.send({"x": BIG + fill, "a": pa.array([fill])}, timeout=0)
        kept.append(channel.recv(copy=True))
    assert [(item["x"][-1], pa.array(item["a"])[0].as_py()) for item in kept] == [
        (i, i) for i in range(5)
    ]


def test_a_receiver_that_holds_all_the_space_is_told_so(channel, background):
    channel.send(BIG)
    kept = channel.recv()
    sending = background(channel.send, BIG)
    with pytest.raises(arrowdev.Deadlock, match="copy=True"):
        channel.recv(timeout=4)
    garbage = [kept]
    garbage.append(garbage)
    del kept, garbage
    assert len(channel.recv(timeout=PATIENCE)) == len(BIG)
    sending.result(PATIENCE)


def test_a_short_wait_for_space_that_another_thread_holds_is_a_timeout(channel, background):
    channel.send(BIG)
    kept = channel.recv()
    sending = background(channel.send, BIG)
    for _ in range(3):
        with pytest.raises(TimeoutError) as caught:
            channel.recv(timeout=1)
        assert not isinstance(caught.value, arrowdev.Deadlock)
    del kept, caught
    assert len(channel.recv(timeout=PATIENCE)) == len(BIG)
    sending.result(PATIENCE)


@pytest.mark.parametrize("finishes", [True, False])
def test_a_new_epoch_drops_cancels_and_rearms(channel, background, finishes):
    channel.send(np.full(100, 7))
    kept = channel.recv()
    channel.send(BIG)
    blocked = background(channel.send, BIG)
    until(lambda: channel.stats()[0]["writer_blocked_ns"])
    channel.next_epoch()
    with pytest.raises(arrowdev.Cancelled):
        blocked.result(PATIENCE)
    if finishes:
        channel.finish()
    channel.send("new")
    channel.finish()
    assert list(channel) == ["new"]
    assert (kept == 7).all()


def test_threads_share_both_ends(channel, background):
    def send(first):
        for n in range(first, 2000, 2):
            channel.send({"x": np.full(500, n)})

    def receive():
        return [int(item["x"].sum()) // 500 for item in channel]

    receivers = [background(receive), background(receive)]
    for sender in [background(send, 0), background(send, 1)]:
        sender.result(PATIENCE)
    channel.finish()
    assert sorted(n for r in receivers for n in r.result(PATIENCE)) == list(range(2000))


def test_closing_wakes_a_waiting_thread(channel, background):
    waiting = background(channel.recv)
    until(lambda: channel.stats()[0]["reader_blocked_ns"])
    channel.close()
    with pytest.raises(arrowdev.Cancelled):
        waiting.result(PATIENCE)
    for use in (channel.recv, channel.finish, lambda: channel.send(1)):
        with pytest.raises(ValueError, match="closed"):
            use()


def test_asyncio_receives_without_blocking_the_loop(channel):
    async def collect():
        return [item async for item in channel]

    async def main():
        with pytest.raises(TimeoutError):
            await channel.recv_async(timeout=0.01)
        abandoned = asyncio.create_task(channel.recv_async())
        collectors = asyncio.gather(collect(), collect())
        await asyncio.sleep(0.01)
        abandoned.cancel()
        for n in range(20):
            channel.send(n)
            await asyncio.sleep(0)
        channel.finish()
        first, second = await asyncio.wait_for(collectors, PATIENCE)
        assert sorted(first + second) == list(range(20))

    asyncio.run(main())


def test_asyncio_sends_without_blocking_the_loop(channel):
    async def send():
        for n in range(10):
            await channel.send_async({"x": BIG, "n": n})
        channel.finish()

    async def main():
        await channel.send_async(BIG)
        with pytest.raises(TimeoutError):
            await channel.send_async(BIG, timeout=0.01)
        await channel.recv_async()
        sending, seen = asyncio.create_task(send()), []
        for _ in range(10):
            seen.append((await channel.recv_async(PATIENCE))["n"])
        await sending
        assert seen == list(range(10))

    asyncio.run(main())


@pytest.mark.parametrize("busy_with", ["recv", "send"])
def test_a_task_that_never_has_to_wait_can_be_cancelled(channel, busy_with):
    async def consume():
        channel.send(0)
        async for n in channel:
            channel.send(n + 1)

    async def produce():
        while True:
            await channel.send_async(0)
            channel.recv()

    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for((consume if busy_with == "recv" else produce)(), 0.02))


def test_select_sees_a_message(channel):
    channel.fileno()
    channel.send(1)
    assert select.select([channel], [], [], PATIENCE)[0] == [channel]


def test_a_message_built_in_place_is_not_copied(channel):
    with counted() as rise, channel.in_place(600_000) as draft:
        image, raw = draft.empty((100, 1000), "f4"), draft.reserve(8000)
        image[:], raw[:] = 2.5, bytes(range(8)) * 1000
        column = pa.Array.from_buffers(pa.uint8(), 8000, [None, pa.py_buffer(raw)])
        draft.send({"image": image, "column": column})
    assert rise["bytes_host_to_host"] < 1000
    got = channel.recv()
    assert (got["image"] == 2.5).all()
    assert pa.array(got["column"]).to_pylist() == list(range(8)) * 1000


def test_an_unsent_draft_gives_its_space_back(channel):
    with channel.in_place(len(BIG)) as draft:
        memory = draft.reserve(len(BIG))
    with pytest.raises(ValueError, match="given up"):
        draft.send(1)
    channel.send(BIG, timeout=0)
    channel.close()
    assert bytes(memory[-64:-60]) == bytes(4)


@pytest.mark.parametrize(
    "source", [lambda: TABLE, TABLE.to_reader, lambda: iter(TABLE.to_batches(70_000))]
)
def test_a_stream_larger_than_the_channel_is_collected(channel, background, source):
    sending = background(lambda: [channel.send_stream(source()) for _ in range(2)])
    assert pa.table(channel.recv_stream(timeout=PATIENCE)) == TABLE
    assert pa.table(channel.recv_stream(timeout=PATIENCE).read_all()) == TABLE
    sending.result(PATIENCE)
    assert held(channel) == 0


def test_streams_of_different_writers_do_not_mix():
    with arrowdev.Channel(MIB, writers=2, ordered=True) as channel:
        for lane in range(2):
            with channel.writer(lane) as writer:
                writer.send_stream(pa.table({f"c{lane}": range(9)}).to_reader(2))
        tables = [pa.table(channel.recv_stream()) for _ in range(2)]
    assert tables == [pa.table({f"c{lane}": range(9)}) for lane in range(2)]


def test_a_stream_with_no_batches_keeps_its_schema(channel):
    channel.send_stream(pa.Table.from_batches([], TABLE.schema))
    assert pa.table(channel.recv_stream()) == TABLE[:0]


def test_a_stream_that_broke_off_is_never_taken_for_a_whole_one(channel):
    def batches():
        yield pa.record_batch({"a": [1]})
        raise KeyError("bad shard")

    with pytest.raises(KeyError):
        channel.send_stream(batches())
    with pytest.raises(TimeoutError):
        channel.send_stream(TABLE, timeout=0)
    channel.finish()
    with pytest.raises(arrowdev.WriterError, match="bad shard"):
        channel.recv_stream().read_all()
    with pytest.raises(OSError, match="TimeoutError"):
        pa.table(channel.recv_stream())


def test_recv_stream_leaves_another_kind_of_message_in_place(channel):
    channel.send("text")
    with pytest.raises(TypeError, match="recv"):
        channel.recv_stream()
    assert channel.recv(timeout=0) == "text"


def count_with_duckdb(ch):
    return need("duckdb").sql("select count(*), sum(n) from ch").fetchall()[0]


def count_with_polars(channel):
    frame = need("polars").DataFrame(channel)
    return len(frame), frame["n"].sum()


def count_with_pyarrow(channel):
    table = pa.table(channel)
    return len(table), table["n"].to_numpy().sum()


@pytest.mark.parametrize("count", [count_with_duckdb, count_with_polars, count_with_pyarrow])
@pytest.mark.parametrize("capacity", [None, MIB])
def test_a_channel_is_one_stream_of_all_its_writers_rows(count, capacity):
    def send(lane):
        # The consumer is waiting by now, and must not keep the interpreter lock from this thread.
        until(lambda: channel.stats()[0]["reader_blocked_ns"] > 0)
        with channel.writer(lane) as writer:
            writer.send_stream(TABLE)
            writer.send(TABLE[:10])

    with ThreadPoolExecutor(2) as pool, arrowdev.Channel(capacity, writers=2) as channel:
        sending = [pool.submit(send, lane) for lane in range(2)]
        assert count(channel) == (2 * len(TABLE) + 20, 2 * (sum(range(len(TABLE))) + 45))
        assert [sent.result(PATIENCE) for sent in sending] == [None, None]


def test_a_writers_failure_fails_the_channels_stream(channel):
    with channel.writer() as writer:
        writer.send_stream(TABLE[:10])
        writer.fail("bad shard")
    with pytest.raises(OSError, match="bad shard"):
        pa.table(channel)


def test_a_receiver_gets_an_error_if_the_creator_closes_on_a_writer(tmp_path):
    creator = arrowdev.Channel(name=tmp_path / "channel")
    with arrowdev.Channel.attach(creator.name) as other:
        other.send(1)
        creator.close()
        items = iter(other)
        assert next(items) == 1
        for wait in items.__next__, other.recv:
            with pytest.raises(BrokenPipeError, match="before writer 0 had finished"):
                wait()


def test_the_compiled_methods_take_arguments_as_python_ones_do(channel):
    assert str(inspect.signature(channel.send)) == "(obj, timeout=None)"
    assert str(inspect.signature(channel.recv)) == "(timeout=None, copy=False)"
    channel.send(timeout=1, obj=BIG)
    for bad, said in [
        (lambda: channel.send(timeout=1), "missing the argument 'obj'"),
        (lambda: channel.send(1, obj=2), "multiple values for argument 'obj'"),
        (lambda: channel.recv(block=True), "unexpected keyword argument 'block'"),
        (lambda: channel.recv(1, True, 3), "at most 2"),
        (lambda: channel.recv("soon"), "str"),
    ]:
        with pytest.raises(TypeError, match=said):
            bad()
    kept = channel.recv(copy=1, timeout=1)
    assert (len(kept), held(channel)) == (len(BIG), 0)


def test_a_subclass_can_wrap_send_and_recv():
    class Doubling(arrowdev.Channel):
        def send(self, obj):
            super().send(2 * obj)

        def recv(self, *arguments):
            return 2 * super().recv(*arguments)

    with Doubling() as channel:
        channel.send(1)
        channel.finish()
        assert list(channel) == [4]


def test_a_signal_ends_a_loop_that_never_waits_and_runs_no_python():
    def interrupt(*_):
        raise InterruptedError

    with arrowdev.Channel() as channel:
        echoes = itertools.islice(map(channel.send, iter(channel.recv, None)), 10**7)
        channel.send(1)
        before = signal.signal(signal.SIGVTALRM, interrupt)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02)
        with pytest.raises(InterruptedError):
            collections.deque(echoes, 0)
        signal.signal(signal.SIGVTALRM, before)
        assert channel.stats()[0]["committed_units"] < 10**7
