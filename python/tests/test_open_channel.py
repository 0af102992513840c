"""Channel(writers=None), which any number of senders join and leave."""

import multiprocessing
import os
import signal
from contextlib import ExitStack

import pytest

import arrowdev
from support import PATIENCE, START_METHODS, worker
from usage import descriptors

each_method = pytest.mark.parametrize("method", START_METHODS)
SHARED = {}


def keep(channel):
    SHARED["channel"] = channel


def send(item):
    SHARED["channel"].send(item)


@each_method
def test_a_pool_may_replace_its_workers(method):
    with arrowdev.Channel(writers=None) as channel:
        context = multiprocessing.get_context(method)
        with context.Pool(2, keep, (channel,), maxtasksperchild=1) as pool:
            pool.map(send, range(6), chunksize=1)
            pool.close()
            pool.join()
        assert sorted(channel.recv(timeout=0) for _ in range(6)) == list(range(6))
        with pytest.raises(TimeoutError):
            channel.recv(timeout=0)


def test_the_loop_ends_once_the_creator_has_closed_and_all_is_read(tmp_path):
    channel = arrowdev.Channel(writers=None, name=tmp_path / "open")
    with arrowdev.Channel.attach(channel.name) as client:
        client.send(1)
        client.finish()
        client.send(2)
        channel.close()
        with pytest.raises(BrokenPipeError):
            client.send(3)
    assert (list(channel), channel.writers) == ([1, 2], None)


def end_badly(channel, how):
    channel.send(how)
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    raise KeyError("no such shard")


@each_method
@pytest.mark.parametrize(
    ("how", "error"), [("kill", arrowdev.PeerDied), ("raise", arrowdev.WriterError)]
)
def test_a_failure_is_reported_once_and_harms_no_other_sender(method, how, error):
    with arrowdev.Channel(writers=None) as channel:
        channel.send("before")
        assert channel.recv(timeout=0) == "before"
        with worker(end_badly, channel, how, method=method):
            assert channel.recv(timeout=PATIENCE) == how
        with pytest.raises(error):
            channel.recv(timeout=PATIENCE)
        channel.send("after")
        channel.close()
        assert list(channel) == ["after"]


def test_256_send_at_once_and_one_more_is_refused(tmp_path):
    with arrowdev.Channel(writers=None, name=tmp_path / "open") as channel, ExitStack() as writers:
        for n in range(256):
            writers.enter_context(channel.writer()).send(n)
        with arrowdev.Channel.attach(channel.name) as extra, pytest.raises(OSError, match="256"):
            extra.send("one more")
        assert sorted(channel.recv(timeout=0) for _ in range(256)) == list(range(256))
        with pytest.raises(arrowdev.WriterError, match="found no lane"):
            channel.recv(timeout=0)


@pytest.mark.parametrize("count", [1000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_short_clients_leave_memory_and_descriptors_flat(tmp_path, count):
    def serve(clients):
        for n in range(clients):
            with arrowdev.Channel.attach(server.name) as client:
                client.send(n)
            assert server.recv(timeout=0) == n
        with open("/proc/self/maps") as mappings:
            return server.memory, descriptors(), sum(server.name in line for line in mappings)

    with arrowdev.Channel(writers=None, name=tmp_path / "open") as server:
        # A lane's queue gets its memory in its first lap, whoever sends.
        with server.writer() as writer:
            for n in range(17_000):
                writer.send(n)
                server.recv(timeout=0)
        early, late = serve(100), serve(count - 100)
    assert all(after <= before for before, after in zip(early, late, strict=True)), (early, late)


def serve_one_and_die(name, ready):
    server = arrowdev.Channel(writers=None, name=name)
    server.fileno()
    ready.wait(PATIENCE)
    server.recv()
    os.kill(os.getpid(), signal.SIGKILL)


def test_a_server_that_is_killed_starts_again_and_gets_what_was_unread(tmp_path):
    name, ready = tmp_path / "open", multiprocessing.get_context("fork").Event()
    with worker(serve_one_and_die, name, ready):
        client = arrowdev.Channel.attach(name, PATIENCE)
        for n in range(3):
            client.send(n)
        ready.set()
    with client:
        with pytest.raises(arrowdev.PeerDied):
            client.send("to nobody")
        with arrowdev.Channel(writers=None, name=name) as server:
            client.send(3)
            assert [server.recv(timeout=0) for _ in range(3)] == [1, 2, 3]


def test_a_name_is_not_taken_from_a_server_that_lives(tmp_path):
    server = arrowdev.Channel(writers=None, name=tmp_path / "open")
    with server, pytest.raises(OSError, match="in use") as refused:
        arrowdev.Channel(writers=None, name=server.name)
    assert refused.value.errno is not None


@pytest.mark.parametrize("option", [{"capacity": "1MiB"}, {"ordered": True}])
def test_what_needs_a_count_of_writers_is_refused(option):
    with pytest.raises(ValueError, match="writers"):
        arrowdev.Channel(writers=None, **option)
