"""Workers that never send, senders that find no lane, and sends that nobody could receive."""

import asyncio
import multiprocessing
import resource
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, die, script, until, worker

each_method = pytest.mark.parametrize("method", START_METHODS)
SHARED = {}


def drained(channel):
    return list(channel.to("cpu", timeout=PATIENCE))


def send_all(channel, *items):
    for item in items:
        channel.send(item)


def close_in_a_handler(channel):
    try:
        channel.send(1)
        raise KeyError("no such shard")
    except KeyError:
        channel.close()
        sys.exit(1)


@each_method
def test_a_worker_that_closes_in_a_handler_has_failed(method):
    with arrowdev.Channel() as channel, worker(close_in_a_handler, channel, method=method):
        assert channel.recv(timeout=PATIENCE) == 1
        with pytest.raises(arrowdev.WriterError, match="no such shard"):
            channel.recv(timeout=PATIENCE)


def in_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def send_and_raise(channel, *items):
    send_all(channel, *items)
    raise KeyError("no such shard")


def lose_a_sending_thread(channel, then):
    # The second thread is likely to get the first one's id.
    in_a_thread(send_all, channel, 1)
    in_a_thread(send_and_raise, channel, 2)
    in_a_thread(send_all, channel, 3)
    then(channel)


@each_method
@pytest.mark.parametrize("then", [send_all, arrowdev.Channel.close])
def test_a_worker_whose_sending_thread_raises_has_failed(method, then):
    with arrowdev.Channel() as channel:
        with worker(lose_a_sending_thread, channel, then, method=method) as sender:
            pass
        assert (sender.exitcode, [channel.recv(timeout=0) for _ in range(3)]) == (0, [1, 2, 3])
        with pytest.raises(arrowdev.WriterError, match="no such shard"):
            channel.recv(timeout=PATIENCE)


def get_over_a_sending_thread(channel):
    lose_a_sending_thread(channel, arrowdev.Channel.finish)
    channel.send(4)


def test_a_finish_says_that_a_threads_exception_did_no_harm():
    with arrowdev.Channel() as channel, worker(get_over_a_sending_thread, channel):
        assert drained(channel) == [1, 2, 3]
        channel.next_epoch()
        assert drained(channel) == [4]


def lose_another_thread(channel):
    channel.send(1)
    in_a_thread(send_and_raise, channel)


def test_an_exception_in_a_thread_that_never_sent_changes_nothing():
    with arrowdev.Channel() as channel, worker(lose_another_thread, channel):
        assert drained(channel) == [1]


@each_method
@pytest.mark.parametrize("writers", [1, 2])
def test_a_worker_that_is_killed_before_its_first_send_is_reported(method, writers):
    with arrowdev.Channel(writers=writers) as channel:
        for n in range(1, writers):
            with worker(send_all, channel, n, method=method):
                assert channel.recv(timeout=PATIENCE) == n
        with worker(die, channel, method=method), pytest.raises(arrowdev.PeerDied):
            channel.recv(timeout=PATIENCE)
        assert drained(channel) == []


class Job:
    def run(self):
        raise KeyError(f"no such shard for {SHARED['channel']}")


def test_a_worker_that_raises_with_the_channel_in_a_global_is_reported():
    with arrowdev.Channel() as SHARED["channel"]:
        with worker(Job().run):
            pass
        with pytest.raises(arrowdev.WriterError, match="before it used the channel"):
            SHARED["channel"].recv(timeout=PATIENCE)


def send_with_no_addresses(channel):
    resource.setrlimit(resource.RLIMIT_AS, (64 * MIB, 64 * MIB))
    channel.send(1)


def test_a_worker_that_cannot_start_the_library_is_reported():
    with arrowdev.Channel() as channel:
        with worker(send_with_no_addresses, channel):
            pass
        with pytest.raises((arrowdev.WriterError, arrowdev.PeerDied)):
            channel.recv(timeout=PATIENCE)


@each_method
@pytest.mark.parametrize("idle", [send_all, arrowdev.Channel.close])
def test_a_worker_that_returns_without_sending_is_reported(method, idle):
    go = multiprocessing.get_context(method).Event()
    with arrowdev.Channel(writers=2) as channel:
        with worker(send_when_told, channel, go, method=method):
            with worker(idle, channel, method=method):
                pass
            go.set()
        assert channel.recv(timeout=PATIENCE) == "late"
        with pytest.raises(arrowdev.WriterMissing, match="must finish"):
            asyncio.run(channel.recv_async(timeout=PATIENCE))


@each_method
def test_a_worker_that_is_not_needed_may_return_without_sending(method):
    go = multiprocessing.get_context(method).Event()
    with arrowdev.Channel() as channel, worker(send_when_told, channel, go, method=method):
        with worker(send_all, channel, method=method):
            pass
        with pytest.raises(TimeoutError):
            channel.recv(timeout=0.2)
        go.set()
        assert drained(channel) == ["late"]


def test_a_wait_that_no_process_is_left_to_end_is_an_error():
    pytest.importorskip("pyarrow")
    program = """
        import multiprocessing, pyarrow, arrowdev
        channel, full = arrowdev.Channel(), arrowdev.Channel(1 << 16)
        full.send(bytes(50_000))
        multiprocessing.get_context("fork").Process(target=int).start()
        for wait in (
            channel.recv,
            channel.recv_stream,
            lambda: next(channel.to("opencl", fallback=True)),
            lambda: pyarrow.table(channel),
            lambda: next(arrowdev.stream(channel)),
            lambda: arrowdev.write_ipc(channel, "/dev/null"),
            lambda: full.send(bytes(50_000)),
            lambda: full.send_stream(pyarrow.table({"x": range(3000)})),
            lambda: full.in_place(3000).__enter__(),
        ):
            try:
                wait()
            except Exception as error:
                print(error)
    """
    assert script(program).stdout.count("every other process has left") == 9


@pytest.mark.slow
@pytest.mark.parametrize("workers", [0, 2])
def test_sending_every_task_before_reading_a_result_is_an_error_and_loses_nothing(workers):
    program = f"""
        import multiprocessing, numpy, arrowdev
        def echo(tasks, results):
            for task in tasks:
                results.send(task.copy())
        tasks = arrowdev.Channel(readers={workers} or 1)
        results = arrowdev.Channel(writers=2) if {workers} else tasks
        for _ in range({workers}):
            multiprocessing.get_context("fork").Process(target=echo, args=(tasks, results)).start()
        {workers} or tasks.fileno()
        try:
            for n in range(200):
                tasks.send(numpy.full(1 << 17, n))
        except arrowdev.Deadlock:
            tasks.finish()
            print(n > 0, sorted(int(result[0]) for result in results) == list(range(n)))
    """
    done = script(program)
    assert done.stdout == "True True\n", done.stderr


def send_when_told(channel, go):
    go.wait(PATIENCE)
    channel.send("late")


@each_method
def test_children_that_have_nothing_to_do_with_the_channel_change_nothing(method):
    go = multiprocessing.get_context(method).Event()
    with arrowdev.Channel() as channel, worker(send_when_told, channel, go, method=method):
        for unrelated in int, die, Job().run:
            with worker(unrelated):
                pass
        with pytest.raises(TimeoutError):
            channel.recv(timeout=0.3)
        go.set()
        assert drained(channel) == ["late"]


@each_method
def test_a_broadcast_goes_on_without_a_reader_that_is_killed_before_it_receives(method):
    with arrowdev.Channel(MIB, readers=2, broadcast=True) as channel:
        channel.fileno()
        with worker(die, channel, method=method):
            pass
        for n in range(9):
            channel.send(np.full(MIB // 4, n, "u1"), timeout=PATIENCE)
            assert channel.recv(timeout=0, copy=True)[0] == n
        assert sorted(reader["state"] for reader in channel.reader_stats()) == ["dead", "open"]


@each_method
def test_a_sender_that_comes_after_the_end_is_refused(method):
    with arrowdev.Channel() as channel:
        with worker(send_all, channel, 0, method=method):
            assert drained(channel) == [0]
        with worker(send_all, channel, 1, method=method) as late:
            pass
        assert late.exitcode == 1
        with pytest.raises(arrowdev.WriterError, match="writers=None"):
            channel.recv(timeout=0)
        channel.next_epoch()
        with worker(send_all, channel, 2, method=method):
            assert drained(channel) == [2]


def try_to_send(item):
    with suppress(OSError):
        SHARED["channel"].send(item)
        return item


def keep(channel):
    SHARED["channel"] = channel


@each_method
def test_each_item_of_a_pool_that_replaces_its_workers_arrives_or_its_send_raises(method):
    received = []
    with arrowdev.Channel(writers=2) as channel:
        context = multiprocessing.get_context(method)
        with context.Pool(2, keep, (channel,), maxtasksperchild=1) as pool:
            sent = pool.map_async(try_to_send, range(1, 7), chunksize=1)
            while True:
                with suppress(arrowdev.WriterError, arrowdev.WriterMissing):
                    received.extend(channel.to("cpu", timeout=PATIENCE))
                    break
            assert sorted(received) == sorted(filter(None, sent.get(PATIENCE)))


@each_method
def test_a_sender_too_many_is_an_error_on_both_sides(method):
    with arrowdev.Channel() as channel:
        channel.send("first")
        with worker(send_all, channel, "second", method=method) as second:
            pass
        channel.finish()
        assert (second.exitcode, channel.recv(timeout=0)) == (1, "first")
        with pytest.raises(arrowdev.WriterError, match="writers=None"):
            channel.recv(timeout=0)
        assert drained(channel) == []


def test_the_error_for_a_sender_too_many_names_the_open_channel():
    with arrowdev.Channel() as channel:
        channel.send(0)
        with pytest.raises(OSError, match="writers=None"):
            channel.writer()


def read_and_die(name):
    channel = arrowdev.Channel.attach(name)
    channel.recv()
    die()


def test_every_send_fails_from_a_readers_death_until_another_comes(tmp_path):
    with arrowdev.Channel(name=tmp_path / "channel") as channel:
        send_all(channel, 0, 1)
        with worker(read_and_die, channel.name):
            pass
        for _ in range(100):
            with pytest.raises(arrowdev.PeerDied):
                channel.send("lost")
        with arrowdev.Channel.attach(channel.name) as successor:
            assert successor.recv(timeout=0) == 1
            channel.send(2)
            assert successor.recv(timeout=0) == 2


def send_and_stay(channel, go):
    channel.send(1)
    go.wait(PATIENCE)


def expect_a_cut(channel, reading):
    assert channel.recv(timeout=PATIENCE) == 1
    reading.set()
    with pytest.raises(BrokenPipeError, match="before writer 0 had finished"):
        drained(channel)


@each_method
def test_the_creators_close_on_an_unfinished_writer_is_an_error_for_a_receiver(method):
    go, reading = (multiprocessing.get_context(method).Event() for _ in range(2))
    channel = arrowdev.Channel()
    with worker(send_and_stay, channel, go, method=method):
        with worker(expect_a_cut, channel, reading, method=method) as receiver:
            assert reading.wait(PATIENCE)
            channel.close()
        go.set()
    assert receiver.exitcode == 0


def send_until_the_close(channel):
    with pytest.raises(BrokenPipeError):
        while True:
            channel.send(np.zeros(1024))


def test_a_blocked_sender_hears_of_the_creators_close_and_not_of_its_readers(tmp_path):
    channel = arrowdev.Channel(name=tmp_path / "queue", capacity=MIB, readers=2)
    with worker(send_until_the_close, channel) as sender:
        with arrowdev.Channel.attach(channel.name) as other:
            other.recv(timeout=PATIENCE)
            channel.recv(timeout=PATIENCE)
        reader = channel._reader
        # The sender gets all the time that it needs to act on the reader's close.
        channel._reader = SimpleNamespace(close=lambda: (reader.close(), sender.join(PATIENCE)))
        channel.close()
    assert sender.exitcode == 0


def test_a_work_queues_reader_takes_no_item_ahead(tmp_path, device):
    with arrowdev.Channel(name=tmp_path / "queue", readers=2) as channel:
        send_all(channel, *(np.full(4, n) for n in range(4)))
        channel.finish()
        with arrowdev.Channel.attach(channel.name) as brief:
            next(brief.to(device))
        assert [item[0] for item in drained(channel)] == [1, 2, 3]


@pytest.mark.parametrize("wait", ["recv_async", "send_async"])
def test_a_close_cancels_an_asynchronous_wait(wait):
    async def main():
        channel = arrowdev.Channel(MIB)
        if wait == "send_async":
            channel.send(bytes(MIB * 3 // 4))
        arguments = [bytes(MIB * 3 // 4)] * (wait == "send_async")
        waiting = asyncio.ensure_future(getattr(channel, wait)(*arguments))
        await asyncio.sleep(0.01)
        channel.close()
        with pytest.raises(arrowdev.Cancelled):
            await waiting

    asyncio.run(main())


def test_a_worker_that_dies_between_two_epochs_is_reported_in_the_next():
    def one_epoch():
        channel.send(0)
        channel.finish()
        go.wait(PATIENCE)
        raise KeyError("no second shard")

    go = multiprocessing.get_context("fork").Event()
    with arrowdev.Channel() as channel, worker(one_epoch):
        assert drained(channel) == [0]
        go.set()
        until(lambda: channel.stats()[0]["state"] != "open")
        channel.next_epoch()
        with pytest.raises((arrowdev.WriterError, arrowdev.PeerDied)):
            channel.recv(timeout=PATIENCE)
