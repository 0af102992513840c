"""Forked children that end without having used a channel, related to it or not."""

import ctypes
import errno
import multiprocessing
import os
import struct
import subprocess
import textwrap
import threading
import time
from contextlib import contextmanager
from functools import partial
from multiprocessing.pool import ThreadPool

import pytest

import arrowdev
from support import PATIENCE, START_METHODS, die, run, script, worker

# Long enough for a reader to have drawn its conclusions.
A_WHILE = 0.6
KERNEL = tuple(int(number) for number in os.uname().release.split("-")[0].split(".")[:2])
each_method = pytest.mark.parametrize("method", START_METHODS)
needs_newer_kernel = pytest.mark.skipif(KERNEL < (6, 15), reason="the kernel is older than 6.15")


def refuse_pidfds():
    """Gives this thread alone a seccomp filter that fails pidfd_open, if it can."""
    load, jump_if_equal, leave, pidfd_open = 0x20, 0x15, 0x06, 434
    fail, allow = 0x50000 | errno.ENOSYS, 0x7FFF0000
    steps = [(load, 0, 0, 0), (jump_if_equal, 0, 1, pidfd_open), (leave, 0, 0, fail)]
    steps.append((leave, 0, 0, allow))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    program = struct.pack("HP", len(steps), ctypes.addressof(code))
    no_new_privileges, set_seccomp, prctl = 38, 22, ctypes.CDLL(None).prctl
    prctl(no_new_privileges, *map(ctypes.c_ulong, (1, 0, 0, 0)))
    return prctl(set_seccomp, ctypes.c_ulong(2), program) == 0


@pytest.fixture(params=["this kernel", "an older kernel"])
def on_a_kernel(request):
    """Calls a function. Before Linux 6.15, a child that has been waited for leaves no status."""
    with ThreadPool(1) as thread:
        if request.param == "an older kernel" and not thread.apply(refuse_pidfds):
            pytest.skip("there are no seccomp filters")
        yield lambda function, *arguments: thread.apply(function, arguments)


def fork_and_wait(body):
    if (child := os.fork()) == 0:
        body()
        os._exit(0)
    os.waitpid(child, 0)


def run_worker(target, *arguments):
    with worker(target, *arguments):
        pass


def check_that_a_thread_can_still_send(channel):
    late = threading.Timer(A_WHILE, lambda: (channel.send("late"), channel.finish()))
    late.start()
    try:
        assert list(channel) == ["late"]
    finally:
        late.join()


def test_children_that_end_well_change_nothing(on_a_kernel):
    with arrowdev.Channel() as channel:
        on_a_kernel(run_worker, int)
        on_a_kernel(run_worker, lambda: os._exit(0))
        on_a_kernel(fork_and_wait, int)
        on_a_kernel(lambda: subprocess.run("true", preexec_fn=os.setsid, check=True))
        check_that_a_thread_can_still_send(channel)


@needs_newer_kernel
def test_a_worker_that_gets_round_the_exit_hook_with_status_0_changes_nothing():
    with arrowdev.Channel() as channel:
        run_worker(os._exit, 0)
        check_that_a_thread_can_still_send(channel)


def test_a_killed_worker_that_only_inherited_the_channel_is_reported(on_a_kernel):
    with arrowdev.Channel() as channel:
        on_a_kernel(run_worker, die)
        with pytest.raises(arrowdev.PeerDied, match=r"before it used.*\n.*open its writer"):
            channel.recv(timeout=PATIENCE)


@needs_newer_kernel
def test_a_killed_child_of_a_bare_fork_is_reported():
    with arrowdev.Channel() as channel:
        fork_and_wait(die)
        with pytest.raises(arrowdev.PeerDied, match="before it used the channel"):
            channel.recv(timeout=PATIENCE)


def expect_a_death(channel, reading):
    channel.fileno()
    reading.set()
    with pytest.raises(arrowdev.PeerDied, match="before it used the channel"):
        channel.recv(timeout=PATIENCE / 2)


@each_method
def test_a_worker_hears_that_another_was_killed_before_its_first_send(method):
    reading = multiprocessing.get_context(method).Event()
    with arrowdev.Channel() as channel:
        with worker(expect_a_death, channel, reading, method=method) as receiver:
            assert reading.wait(PATIENCE)
            with worker(die, channel, method=method):
                pass
        assert receiver.exitcode == 0


@each_method
def test_a_worker_that_ignores_a_channel_within_its_arguments_is_missed(method):
    with arrowdev.Channel() as channel, arrowdev.Channel() as other:
        looped = [list(range(10_000)), {"out": (partial(print, channel),)}]
        looped.append(looped)
        with worker(len, looped, method=method):
            pass
        with pytest.raises(arrowdev.WriterMissing, match="must finish"):
            channel.recv(timeout=PATIENCE)
        with pytest.raises(TimeoutError):
            other.recv(timeout=0)


@contextmanager
def bystander(method):
    started = multiprocessing.get_context(method).Event()
    with worker(pause, started, method=method) as process:
        assert started.wait(PATIENCE)
        yield
        process.kill()


def pause(started):
    started.set()
    time.sleep(2 * PATIENCE)


@each_method
def test_a_child_that_lives_on_does_not_hide_the_death_of_a_writer(method):
    with arrowdev.Channel() as channel, bystander(method):
        with worker(die, channel, method=method):
            pass
        with pytest.raises(arrowdev.PeerDied):
            channel.recv(timeout=PATIENCE)


def test_a_worker_that_is_killed_before_any_of_its_code_runs_is_reported():
    program = """
        import multiprocessing, os
        doomed = False
        os.register_at_fork(after_in_child=lambda: doomed and os.kill(os.getpid(), 9))
        import arrowdev
        channel, (parent_lives, life) = arrowdev.Channel(), os.pipe()
        if os.fork() == 0:
            os.close(life)
            os._exit(len(os.read(parent_lives, 1)))
        doomed = True
        multiprocessing.get_context("fork").Process(target=id, args=(channel,)).start()
        channel.recv(timeout=20)
    """
    assert "PeerDied" in script(program).stderr


@each_method
def test_a_child_that_lives_on_does_not_hide_the_death_of_a_reader(method):
    with arrowdev.Channel(1 << 16) as channel, bystander(method):
        channel.send(bytes(50_000))
        with worker(die, channel, method=method):
            pass
        with pytest.raises(arrowdev.PeerDied):
            channel.send(bytes(50_000), timeout=PATIENCE)


def close_and_pause(channel, closed):
    channel.close()
    pause(closed)


@each_method
def test_a_worker_that_has_closed_the_channel_does_not_hide_a_death(method):
    closed = multiprocessing.get_context(method).Event()
    with (
        arrowdev.Channel() as channel,
        worker(close_and_pause, channel, closed, method=method) as idle,
    ):
        assert closed.wait(PATIENCE)
        with worker(die, channel, method=method):
            pass
        with pytest.raises(arrowdev.PeerDied):
            channel.recv(timeout=PATIENCE)
        idle.kill()


class Sender:
    def __init__(self, channel):
        self.channel = channel

    def run(self):
        time.sleep(A_WHILE)
        self.channel.send("late")


@each_method
def test_a_sender_with_the_channel_in_an_attribute_stands_in_for_an_idle_worker(method):
    with arrowdev.Channel() as channel, worker(Sender(channel).run, method=method):
        with worker(id, channel, method=method):
            pass
        assert list(channel) == ["late"]


def use_a_pool():
    context = multiprocessing.get_context("fork")
    started = context.Barrier(3)
    # The workers are still in their initializer when the block ends, so it has to kill them.
    with context.Pool(2, lambda: (started.wait(), time.sleep(PATIENCE))):
        started.wait(PATIENCE)


def test_a_pool_that_kills_its_workers_changes_nothing():
    with arrowdev.Channel() as channel:
        use_a_pool()
        check_that_a_thread_can_still_send(channel)


def expect_to_have_missed_items(channel):
    with pytest.raises(arrowdev.PeerDied, match="missed the first"):
        list(channel)
    assert list(channel) == []


def test_a_broadcasts_reader_is_told_if_its_place_was_given_up():
    with arrowdev.Channel(1 << 16, readers=2, broadcast=True) as channel:
        channel.fileno()
        run_worker(die, channel)
        for _ in range(3):
            channel.send(bytes(50_000), timeout=PATIENCE)
            channel.recv(timeout=0, copy=True)
        channel.finish()
        with worker(expect_to_have_missed_items, channel) as late:
            pass
        assert late.exitcode == 0


def start_a_worker_and_expect_its_death(channel):
    with worker(die, channel), pytest.raises(arrowdev.PeerDied):
        channel.recv(timeout=PATIENCE / 2)


@each_method
def test_a_worker_hears_of_the_death_of_its_own_worker(method):
    with arrowdev.Channel() as channel:
        with worker(start_a_worker_and_expect_its_death, channel, method=method) as receiver:
            pass
        assert receiver.exitcode == 0


PIPELINE = """
    import contextlib, multiprocessing, os, sys, time, arrowdev

    def first(channels):
        if sys.argv[2] == "is killed":
            os.kill(os.getpid(), 9)
        if sys.argv[2] == "raises":
            raise KeyError("no such shard")
        if sys.argv[2] == "is slow":
            time.sleep(1)
            (channels or CHANNELS)[0].send(1)

    def relay(channels, stage):
        source, target = (channels or CHANNELS)[stage : stage + 2]
        # One stage has claimed its lane by the time that it waits, and the other has not.
        send = target.writer().send if stage else target.send
        while True:
            # A stage may be the first to notice, but the last reader must notice for itself.
            with contextlib.suppress(arrowdev.PeerDied):
                return [send(item) for item in source]

    if __name__ == "__main__":
        CHANNELS = [arrowdev.Channel() for _ in range(3)]
        handed = None if sys.argv[1] == "globals" else CHANNELS
        context = multiprocessing.get_context(sys.argv[1] if handed else "fork")
        for target, *arguments in (relay, 1), (relay, 0), (first,):
            context.Process(target=target, args=(handed, *arguments), daemon=True).start()
        if sys.argv[2] == "is slow":
            # This one fails or leaves at once, but is not what the stages wait for.
            context.Process(target=len, args=(handed,)).start()
        try:
            print(list(CHANNELS[2]))
        except Exception as error:
            print(type(error).__name__)
"""


@pytest.mark.parametrize(
    ("method", "first_stage", "outcome"),
    [
        *((method, "is killed", "PeerDied") for method in ("globals", *START_METHODS)),
        ("globals", "raises", "WriterError"),
        ("fork", "returns", "WriterMissing"),
        ("globals", "is slow", "[1]"),
        ("fork", "is slow", "[1]"),
    ],
)
def test_a_pipeline_whose_stages_have_every_channel(tmp_path, method, first_stage, outcome):
    (tmp_path / "pipeline.py").write_text(textwrap.dedent(PIPELINE))
    assert run(tmp_path / "pipeline.py", method, first_stage).stdout == outcome + "\n"


def test_a_wait_is_hopeless_when_the_other_threads_only_wait_for_it():
    program = """
        import multiprocessing, arrowdev
        from concurrent.futures import ThreadPoolExecutor
        channel = arrowdev.Channel()
        multiprocessing.get_context("fork").Process(target=int).start()
        with ThreadPoolExecutor() as threads:
            print(threads.submit(channel.recv).exception())
    """
    assert "every other process has left" in script(program).stdout


JOINING = """
    import multiprocessing, os, sys, threading, time, arrowdev

    def start(target, *arguments):
        process = multiprocessing.get_context("fork").Process(target=target, args=arguments)
        process.start()
        return process

    def report(function, *arguments):
        try:
            os.write(1, f"{function(*arguments)} ".encode())
        except Exception as error:
            os.write(1, f"{type(error).__name__} ".encode())
            sys.exit(1)

    def die(*_):
        os.kill(os.getpid(), 9)

    def fail():
        raise KeyError("no such shard")

    def send_late():
        time.sleep(1)
        channel.send("late")
        channel.finish()

    def receive():
        report(list, channel)

    def listen_and_send():
        threading.Thread(target=pipeline[0].recv, daemon=True).start()
        time.sleep(0.5)
        send_late()

    def flood(timeout=None):
        report(lambda: [channel.send(bytes(50_000), timeout) for _ in range(2)])

    def relay(channels, stage):
        source, target = (channels or pipeline)[stage : stage + 2]
        report(lambda: [target.send(item) for item in source])

    def join(*workers):
        for worker in workers:
            worker.join()

    pipeline = [arrowdev.Channel(1 << 16) for _ in range(3)]
    channel = pipeline[-1]
    exec(sys.argv[1])
"""


@pytest.mark.parametrize(
    ("parent", "outcome"),
    [
        ("join(start(die), start(receive))", "PeerDied"),
        ("join(start(fail), start(receive))", "WriterError"),
        ("start(receive); start(fail).join(); os.wait()", "WriterError"),
        ("join(start(die), start(flood))", "PeerDied"),
        *(
            (
                f"start(die, {c}); start(relay, {c}, 0); start(relay, {c}, 1); start(receive)",
                "PeerDied PeerDied PeerDied",
            )
            for c in ("None", "pipeline")
        ),
        # In these a child fails, but the sender or the reader lives.
        ("join(start(die), start(receive), start(send_late))", "['late']"),
        ("start(die); start(receive); start(time.sleep, 1).join(); send_late()", "['late']"),
        (
            "start(die); t = threading.Thread(target=send_late); r = start(receive); t.start(); "
            "r.join()",
            "['late']",
        ),
        ("start(die); start(report, channel.recv, 1.5).join()", "TimeoutError"),
        ("start(die); start(flood, 1.5).join()", "TimeoutError"),
        ("start(die); start(listen_and_send); start(receive).join()", "['late']"),
        ("start(die); start(listen_and_send); receive()", "['late']"),
    ],
)
def test_a_parent_that_only_joins_its_workers_is_not_waited_for(parent, outcome):
    done = run("-c", textwrap.dedent(JOINING), parent)
    assert sorted(done.stdout.split()) == outcome.split(), done.stderr
