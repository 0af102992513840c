"""Channels between real processes, and how those end."""

import multiprocessing
import os
import signal
import sys
import threading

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
