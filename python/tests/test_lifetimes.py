"""Nothing that a program does with our objects' lifetimes may crash Python or print."""

import contextlib
import gc
import itertools
import pickle
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from arrowdev import _native
from support import MIB, PATIENCE, held, script

PRELUDE = """
import signal, sys, threading, time
import numpy as np, pyarrow as pa, arrowdev
ch = arrowdev.Channel(1 << 20)
batch = pa.record_batch({"x": [1.0, 2.0]})
def leave_running(target):
    threading.Thread(target=target, daemon=True).start()
    time.sleep(0.1)
"""
ENDINGS = {
    "views and capsules": """
ch.send([np.ones(9), batch, pa.table(batch)])
kept = view, array, table = ch.recv()
kept += array.__arrow_c_device_array__(), table.__arrow_c_stream__(), array["x"].__dlpack__()
kept += pa.table(table), np.from_dlpack(array["x"]), arrowdev.from_dlpack(view), kept
kept += pa.array(arrowdev.wrap("C", [arrowdev.Node(1, [None, b"a"])])),
kept += pa.RecordBatchReader.from_stream(arrowdev.stream([batch] * 2)),
sys.kept = kept
""",
    "threads that wait": """
other = arrowdev.Channel(4096)
leave_running(ch.recv)
leave_running(lambda: [other.send(bytes(3000)) for _ in range(9)])
""",
    "a thread that waits for this process's own lane": """
ch.send(1)
leave_running(lambda: [ch.recv() for _ in range(2)])
""",
    "a thread that waits for a daemon worker": """
import multiprocessing
work = lambda: (ch.send(1), time.sleep(600))
multiprocessing.get_context("fork").Process(target=work, daemon=True).start()
ch.recv()
leave_running(ch.recv)
import atexit
atexit.register(lambda: (multiprocessing.active_children()[0].kill(), time.sleep(0.7)))
""",
    "threads at work": """
leave_running(lambda: [ch.send({"x": np.ones(9), "b": batch}) for _ in iter(int, 1)])
leave_running(lambda: sum(1 for _ in ch))
""",
    "a transfer in flight": """
ch.send(np.ones(100_000))
kept = next(ch.to("cuda", fallback=True)), arrowdev.from_arrow(batch).to("cuda", fallback=True)
""",
}


@pytest.mark.parametrize("ending", ENDINGS.values(), ids=ENDINGS)
def test_exit_is_silent(ending):
    result = script(PRELUDE + ending)
    assert (result.returncode, result.stderr) == (0, "")


def test_any_order_of_letting_go_is_safe(device):
    for order in itertools.permutations(range(4)):
        channel = arrowdev.Channel(MIB)
        channel.send([np.arange(9), pa.array([4, 5])])
        view, array = channel.recv()
        moved = array.to(device)
        owners, result = [channel, array, view, moved], pa.array(moved.to("cpu"))
        tail = view[7:]
        del channel, view, array, moved
        for index in order:
            getattr(owners[index], "close", int)()
            owners[index] = None
            assert (result.to_pylist(), tail.tolist()) == ([4, 5], [7, 8])
    gc.collect()


def test_a_capsule_may_be_destroyed_while_an_exception_is_in_flight():
    ours = arrowdev.from_arrow(pa.array([1]))
    with pytest.raises(ZeroDivisionError):
        [
            ours.__arrow_c_array__(),
            ours.__dlpack__(),
            arrowdev.stream([ours]).__arrow_c_stream__(),
            1 / 0,
        ]


def test_a_closed_array_is_an_error_and_cannot_be_pickled():
    with arrowdev.from_arrow(pa.array([1])) as ours, pytest.raises(TypeError, match="Channel"):
        pickle.dumps(ours)
    with pytest.raises(ValueError, match="closed"):
        ours.to("cpu")
    with arrowdev.Channel(MIB) as channel, pytest.raises(ValueError, match="closed"):
        channel.send(ours)


@pytest.mark.parametrize("waiting", ["recv", "send"])
def test_ctrl_c_ends_an_endless_wait_and_the_channel_still_works(waiting):
    def press():
        pressed.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    pressed, delays, big = [], [], bytes(MIB * 3 // 4)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with arrowdev.Channel(MIB) as channel:
        if waiting == "send":
            channel.send(big)
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                threading.Timer(0.07, press).start()
                channel.recv() if waiting == "recv" else channel.send(big)
            delays.append(time.monotonic() - pressed[-1])
        channel.send(b"after")
        channel.finish()
        assert list(channel.to("cpu", timeout=PATIENCE)) == [big] * (waiting == "send") + [b"after"]
    signal.signal(signal.SIGINT, before)
    # A loaded machine can delay any one try.
    assert min(delays) < 0.2


@pytest.fixture
def ctrl_c_after():
    def interrupt(*_):
        raise KeyboardInterrupt

    @contextlib.contextmanager
    def block(seconds):
        try:
            with pytest.raises(KeyboardInterrupt):
                yield lambda: signal.setitimer(signal.ITIMER_REAL, seconds, 1)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    before = signal.signal(signal.SIGALRM, interrupt)
    yield block
    signal.signal(signal.SIGALRM, before)


def test_ctrl_c_at_any_instant_of_a_receive_leaks_no_space(ctrl_c_after):
    batch, delays = pa.record_batch({"a": [1]}), random.Random(1)
    with arrowdev.Channel(4 * MIB) as channel:
        channel.next_epoch()
        for _ in range(300):
            for _ in range(2):
                channel.send([np.ones(3), batch, batch[:1]])
            with ctrl_c_after(delays.uniform(1e-5, 1e-4)) as start:
                start()
                while True:
                    with contextlib.suppress(TimeoutError):
                        channel.recv(timeout=0)
        gc.collect()
        assert held(channel) == 0


def send_in_place(channel):
    with channel.in_place(64, timeout=1) as draft:
        draft.send(draft.reserve(64))


COLUMN = pa.array([1])
SENDS = {
    "send": lambda channel: channel.send([np.ones(3)], timeout=1),
    "send_stream": lambda channel: channel.send_stream(iter([COLUMN] * 2), timeout=1),
    "in_place": send_in_place,
}


@pytest.mark.parametrize("send", SENDS.values(), ids=SENDS)
def test_ctrl_c_at_any_instant_of_a_send_leaves_nothing_held(send, ctrl_c_after):
    delays = random.Random(2)
    with arrowdev.Channel() as channel, ThreadPoolExecutor(1) as other_thread:
        send(channel)
        for _ in range(200):
            with ctrl_c_after(delays.uniform(1e-5, 3e-4)) as start:
                start()
                for _ in range(100):
                    send(channel)
                time.sleep(PATIENCE)
            other_thread.submit(send_in_place, channel).result(PATIENCE)
            while channel.stats()[0]["unread_units"]:
                # An interrupted stream is reported as broken.
                with contextlib.suppress(arrowdev.WriterError):
                    channel.recv(timeout=0)


def test_objects_say_what_they_are():
    with arrowdev.Channel(MIB, writers=2) as channel, arrowdev.SegmentPool(64, 2) as pool:
        array = arrowdev.from_arrow(pa.record_batch({"x": [1.5]}))
        shown = " ".join(map(repr, [channel, channel.writer(1), pool, array, arrowdev.devices()]))
    for part in (
        "2 x 1048576 bytes",
        "Writer 1",
        "2 x 64 bytes",
        "x: g>, 1 rows on cpu",
        "Device cpu",
    ):
        assert part in shown
    assert "closed" in repr(channel)


def poll_that_copies_a_dictionary(channel, look):
    channel.send(pa.DictionaryArray.from_arrays([0], np.arange(4 * MIB)))
    reader, before = channel._read(), look()
    # The package's own assembler would let go of the lock for other calls.
    return before, _native.receive(reader, 0, 0, 0, lambda *_: look(), 0)


def last_release_that_unmaps(channel, look):
    channel.send(np.arange(4 * MIB))
    item = channel.recv()
    channel.close()
    before = look()
    del item
    return before, look()


@pytest.mark.parametrize("work", [poll_that_copies_a_dictionary, last_release_that_unmaps])
def test_other_threads_run_during_slow_work(work):
    ticks, stop, interval = [], threading.Event(), sys.getswitchinterval()

    def tick():
        while not stop.wait(0.0001):
            ticks.append(None)

    def another_thread_ran():
        with arrowdev.Channel() as channel:
            before, after = work(channel, ticks.__len__)
        return after > before

    # A thread now loses the interpreter lock only by letting go of it.
    sys.setswitchinterval(10 * PATIENCE)
    ticker = threading.Thread(target=tick)
    ticker.start()
    try:
        assert any(another_thread_ran() for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        stop.set()
        ticker.join()
