"""Channels between real processes, and how those end."""

import gc
import multiprocessing
import os
import re
import signal
import sys
import threading
import warnings

import numpy as np
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, script, worker

each_method = pytest.mark.parametrize("method", START_METHODS)


def drained(channel):
    return [int(item["x"][-1]) for item in channel.to("cpu", timeout=PATIENCE)]


def count(channel, first, stop):
    for n in range(first, stop):
        channel.send({"x": np.full(5000, n)})


def end_badly(channel, how):
    count(channel, 0, 1)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "exit":
        sys.exit(3)
    raise KeyError("no such shard")


@each_method
def test_a_worker_that_returns_has_finished(method):
    with (
        arrowdev.Channel(MIB, writers=2) as channel,
        worker(count, channel, 0, 200, method=method),
        worker(count, channel, 200, 400, method=method),
    ):
        assert sorted(drained(channel)) == list(range(400))


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize(
    ("how", "error"),
    [("kill", arrowdev.PeerDied), ("raise", arrowdev.WriterError), ("exit", arrowdev.WriterError)],
)
def test_a_worker_that_ends_badly_is_reported_after_its_items(method, how, error):
    with arrowdev.Channel(MIB) as channel:
        with worker(end_badly, channel, how, method=method):
            assert channel.recv(timeout=PATIENCE)["x"][0] == 0
            with pytest.raises(error):
                channel.recv(timeout=PATIENCE)
        with worker(count, channel, 5, 6):
            pass
        assert drained(channel) == [5]


def count_from_a_thread(channel):
    count(channel, 0, 1)
    threading.Thread(target=count, args=(channel, 1, 200)).start()


def test_a_worker_has_not_finished_while_its_threads_still_send():
    with arrowdev.Channel(MIB) as channel, worker(count_from_a_thread, channel):
        assert drained(channel) == list(range(200))


def test_a_pools_worker_keeps_one_lane_across_tasks():
    with arrowdev.Channel(MIB) as channel:
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.starmap(count, [(channel, n, n + 1) for n in range(5)], chunksize=1)
            assert channel.stats()[0]["state"] == "open"
            pool.close()
            pool.join()
        assert drained(channel) == list(range(5))


def serve_epochs(channel, epochs):
    for epoch in range(epochs):
        try:
            count(channel, 100 * epoch, 100 * epoch + 60)
        except arrowdev.Cancelled:
            continue
        finally:
            channel.finish()


def test_a_persistent_worker_follows_epochs_that_are_broken_off():
    with arrowdev.Channel(MIB) as channel, worker(serve_epochs, channel, 12):
        for epoch in range(12):
            expected = list(range(100 * epoch, 100 * epoch + 60))
            if epoch % 3:
                assert channel.recv(timeout=PATIENCE)["x"][0] == expected[0]
            else:
                assert drained(channel) == expected
            channel.next_epoch()


def test_a_child_cannot_harm_what_it_inherits():
    def meddle():
        kept.clear()
        channel.send("from the child")
        channel.close()

    with arrowdev.Channel(MIB, writers=2) as channel:
        count(channel, 7, 8)
        kept = [channel.recv()]
        with worker(meddle) as child:
            assert channel.recv(timeout=PATIENCE) == "from the child"
        for n in range(100):
            count(channel, n, n + 1)
            channel.recv(timeout=0)
        assert (kept[0]["x"] == 7).all()
        assert child.exitcode == 0


def expect_three(channel):
    assert drained(channel) == [0, 1, 2]


@each_method
def test_the_receiver_may_be_the_worker_and_outlive_the_creators_close(method):
    channel = arrowdev.Channel(MIB)
    with worker(expect_three, channel, method=method) as receiver, channel:
        count(channel, 0, 3)
    assert receiver.exitcode == 0


def flood(channel):
    with pytest.raises(BrokenPipeError):
        count(channel, 0, 10**9)


def test_closing_the_channel_stops_its_writers():
    channel = arrowdev.Channel(MIB)
    with worker(flood, channel) as writer, channel:
        channel.recv(timeout=PATIENCE)
    assert writer.exitcode == 0


def test_an_unrelated_process_attaches_by_name(tmp_path):
    name = tmp_path / "arena"
    with pytest.raises(TimeoutError):
        arrowdev.Channel.attach(name, timeout=0.1)
    send = f"import arrowdev; ch = arrowdev.Channel.attach({str(name)!r}); ch.send(b'hello')"
    with arrowdev.Channel(MIB, writers=2, name=name) as channel:
        assert script(send).stderr == ""
        assert channel.recv(timeout=0) == b"hello"
        assert script(send + "; 1 / 0").returncode == 1
        assert channel.recv(timeout=0) == b"hello"
        with pytest.raises(arrowdev.WriterError, match="ZeroDivisionError"):
            channel.recv(timeout=0)
    assert not name.exists()


ENDINGS = {
    "sys.exit(1)": ("ch = start(); sys.exit(1)", "status 1"),
    "sys.exit(text)": ("ch = start(); sys.exit('disk error')", "status 1"),
    "sys.exit(main())": ("sys.exit((lambda: start() and 2)())", "status 2"),
    "finally": ("ch = start()\ntry: 1 / 0\nfinally: ch.close()", "ZeroDivisionError"),
    "except": ("ch = start()\ntry: 1 / 0\nexcept Exception: ch.close()", "ZeroDivisionError"),
    "except, and exit": (
        "ch = start()\ntry: 1 / 0\nexcept Exception: ch.close(); sys.exit(1)",
        "ZeroDivisionError",
    ),
    "except, and raise": (
        "ch = start()\ntry:\n try: 1 / 0\n except Exception: ch.close(); raise\nexcept: pass",
        "ZeroDivisionError",
    ),
    "finally, caught later": (
        "ch = start()\ntry:\n try: 1 / 0\n finally: ch.close()\nexcept Exception: pass",
        "ZeroDivisionError",
    ),
    "exit in finally": ("ch = start()\ntry: sys.exit(4)\nfinally: ch.close()", "SystemExit: 4"),
    "sys.exit(0)": ("ch = start()\ntry: sys.exit(0)\nfinally: ch.close()", None),
    "return": ("start()", None),
    "close first": ("start().close(); sys.exit(1)", None),
    "handled": ("ch = start()\ntry: 1 / 0\nexcept Exception: ch.finish(); ch.close()", None),
    "in a handler": ("try: 1 / 0\nexcept Exception: start().close()", None),
}


@pytest.mark.parametrize(("ending", "failure"), ENDINGS.values(), ids=ENDINGS)
def test_only_a_writer_that_says_so_or_exits_well_has_finished(tmp_path, ending, failure):
    start = f"""
import sys, arrowdev
def start():
    ch = arrowdev.Channel.attach({str(tmp_path / "arena")!r})
    ch.send(1)
    return ch
"""
    with arrowdev.Channel(name=tmp_path / "arena") as channel:
        script(start + ending)
        assert channel.recv(timeout=0) == 1
        with pytest.raises(arrowdev.WriterError if failure else EOFError, match=failure):
            channel.recv(timeout=PATIENCE)


def test_a_writer_that_is_dropped_finishes_while_its_process_goes_on(tmp_path):
    with arrowdev.Channel(name=tmp_path / "arena") as channel:
        for n in range(2):
            arrowdev.Channel.attach(tmp_path / "arena").send(n)
        assert list(channel.to("cpu", timeout=PATIENCE)) == [0, 1]


def raise_at_once(*_):
    raise KeyError("no such shard")


def raise_in_a_with_block(channels):
    with channels["out"]:
        raise_at_once()


def raise_and_close(channels):
    try:
        raise_at_once()
    finally:
        channels["out"].close()


@each_method
@pytest.mark.parametrize("work", [raise_at_once, raise_in_a_with_block, raise_and_close])
def test_a_worker_that_raises_before_its_first_send_is_reported(method, work):
    with arrowdev.Channel() as channel, arrowdev.Channel() as bystander:
        with worker(work, {"out": channel}, method=method):
            pass
        with pytest.raises(arrowdev.WriterError):
            channel.recv(timeout=0)
        assert bystander.stats()[0]["state"] == "unclaimed"


def test_leaving_early_is_no_cause_for_a_warning():
    with warnings.catch_warnings(record=True) as caught, arrowdev.Channel() as channel:
        warnings.simplefilter("always")
        count(channel, 0, 3)
        channel.recv()
    assert caught == []


@pytest.mark.slow
def test_a_lane_that_nobody_claims_is_named_in_one_warning():
    with arrowdev.Channel(writers=2) as channel, pytest.warns(RuntimeWarning) as caught:
        channel.writer(0).close()
        with pytest.raises(TimeoutError):
            channel.recv(timeout=33)
    assert [bool(re.search(r"(lane|writer) 1\b", str(w.message))) for w in caught] == [True]


@pytest.mark.slow
def test_a_reader_that_never_starts_is_named_in_one_warning():
    channel = arrowdev.Channel(MIB, readers=2, broadcast=True)
    with channel, pytest.warns(RuntimeWarning) as caught:
        channel.send(bytes(700_000))
        channel.recv()
        with pytest.raises(TimeoutError):
            channel.send(bytes(700_000), timeout=33)
    assert ["reader 1 has never" in str(w.message) for w in caught] == [True]


def pong(channel):
    channel.recv(timeout=PATIENCE)["reply"].send("pong")


def test_a_connection_travels_as_through_a_queue():
    with arrowdev.Channel() as channel, worker(pong, channel):
        ours, theirs = multiprocessing.Pipe()
        channel.send({"reply": theirs})
        assert ours.poll(PATIENCE)
        assert ours.recv() == "pong"


def test_a_close_from_the_collector_finishes_the_writers_first(tmp_path):
    class Owner:
        def __init__(self):
            self.channel, self.cycle = arrowdev.Channel(name=tmp_path / "owned"), self
            self.writer = self.channel.writer()

        def __del__(self):
            self.channel.close()

    owner = Owner()
    with arrowdev.Channel.attach(tmp_path / "owned") as receiver:
        del owner
        gc.collect()
        assert [lane["state"] for lane in receiver.stats()] == ["finished"]
