"""Traces, reports and notices."""

import fcntl
import json
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter

import numpy as np
import pytest

import arrowdev
from manual import PROGRAMS
from support import MIB, PATIENCE, START_METHODS, run, until, worker


def events_of(path):
    return json.loads(path.read_text())["traceEvents"]


def slices(events, name):
    return [event for event in events if event["ph"] == "X" and event["name"].startswith(name)]


def send_three(channel, then=None):
    for n in range(3):
        channel.send({"x": np.full(MIB, n, "uint8")})
    if then:
        os.kill(os.getpid(), then)


@pytest.mark.parametrize("method", START_METHODS[:2])
def test_each_send_leads_to_its_receive_its_upload_and_the_work(method, fake, tmp_path):
    path = tmp_path / "run.json"
    with (
        arrowdev.trace(path),
        arrowdev.Channel() as channel,
        worker(send_three, channel, method=method) as process,
    ):
        for _ in channel.to("cuda:0", timeout=PATIENCE):
            arrowdev.mark("first kernel")
        del _
        fake.settle()
        arrowdev.drain(timeout=PATIENCE)
    assert os.listdir(tmp_path) == ["run.json"]
    events = events_of(path)

    def under(end):
        """The slice that Perfetto binds an arrow's end to."""
        (found,) = (
            event
            for event in slices(events, "")
            if event["tid"] == end["tid"] and 0 <= end["ts"] - event["ts"] <= event["dur"]
        )
        return found

    starts = {event["id"]: under(event) for event in events if event["ph"] == "s"}
    arrows = [(starts[event["id"]], under(event)) for event in events if event["ph"] == "f"]
    assert Counter((a["name"], b["name"]) for a, b in arrows) == {
        ("send", "receive"): 3,
        ("receive", "upload to cuda:0"): 3,
        ("receive", "first kernel"): 3,
    }
    assert all(a["args"]["sequence"] == b["args"]["sequence"] for a, b in arrows)
    assert {send["pid"] for send in slices(events, "send")} == {process.pid}
    assert all(upload["args"]["bytes"] == MIB for upload in slices(events, "upload"))
    for send, work in zip(slices(events, "send"), slices(events, "first kernel"), strict=True):
        assert work["args"]["microseconds_since_send"] >= work["ts"] - send["ts"] - 1 > 0
    assert Counter(event["ph"] for event in events if event["name"] == "hold") == {"b": 3, "e": 3}
    occupancy = [event["args"]["bytes"] for event in events if event["ph"] == "C"]
    assert max(occupancy) >= MIB
    assert occupancy[-1] == 0


def test_a_killed_worker_leaves_its_events(tmp_path):
    channel = arrowdev.Channel()
    with (
        arrowdev.trace(tmp_path / "run.json"),
        channel,
        worker(send_three, channel, signal.SIGKILL),
    ):
        pass
    assert len(slices(events_of(tmp_path / "run.json"), "send")) == 3


def test_waits_and_fallbacks_are_traced_and_fallbacks_are_noticed(fake, tmp_path):
    first, second = [], []
    with arrowdev.trace(tmp_path / "run.json"), arrowdev.Channel() as channel:
        with pytest.raises(TimeoutError):
            channel.recv(timeout=0.01)
        on_device = arrowdev.from_dlpack(np.zeros(1000, "uint8")).to("cuda:0")
        with arrowdev.notices(first.append):
            with arrowdev.notices(second.append):
                channel.send(on_device)
            channel.send(on_device)
        channel.send(on_device)
    assert [notice.kind for notice in first] == ["fallback"] * 2
    assert second == first[:1]
    events = events_of(tmp_path / "run.json")
    assert [event["args"]["bytes"] for event in slices(events, "fallback")] == [1000] * 3
    assert slices(events, "wait for a message")


def trace_amid_signals(path, ready):
    signal.signal(signal.SIGUSR1, lambda *_: None)
    arrowdev.Channel().close()
    ready.set()
    with arrowdev.trace(path):
        signal.signal(signal.SIGUSR1, signal.SIG_IGN)


def test_the_host_s_signals_do_not_stop_a_process_joining_a_trace(tmp_path):
    path, ready = tmp_path / "run.json", multiprocessing.get_context("fork").Event()
    (tmp_path / "run.json.parts").mkdir()
    with open(tmp_path / "run.json.parts/lock", "w") as lock:
        # A trace's first process holds this while it clears the folder.
        fcntl.lockf(lock, fcntl.LOCK_EX)
        with worker(trace_amid_signals, path, ready) as process:
            assert ready.wait(PATIENCE)
            for _ in range(20):
                os.kill(process.pid, signal.SIGUSR1)
                time.sleep(0.005)
            lock.close()
    assert process.exitcode == 0


def test_a_path_that_cannot_be_written_is_an_error_that_names_it(tmp_path):
    wrong = str(tmp_path / "absent/run.json")
    source = "import arrowdev; arrowdev.Channel().send(1)"
    assert wrong in run("-c", source, env=os.environ | {"ARROWDEV_TRACE": wrong}).stderr


def test_the_report_says_that_the_reader_waits_for_a_slow_writer():
    with arrowdev.Channel() as channel:
        assert channel.report().startswith("Nothing has been sent yet.")
        receiver = threading.Thread(target=channel.recv)
        receiver.start()
        start = time.monotonic()
        waited = lambda: channel.stats()[0]["reader_blocked_ns"] / 1e9  # noqa: E731
        until(lambda: waited() > max(0.05, (time.monotonic() - start) / 4))
        channel.send(np.zeros(MIB))
        receiver.join()
        report = channel.report()
    assert "The reader waits for the writers" in report
    assert "1.0 to send, 0.0 to receive" in report


def test_the_guide_s_program_runs(tmp_path):
    assert "Each byte took" in PROGRAMS["tracing-1"].check(tmp_path)
    assert len(slices(events_of(tmp_path / "run.json"), "step")) == 40
