"""Our arenas, by their contract and inside the real SPDL."""

import ctypes
import functools
import multiprocessing
import os

import numpy as np
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, counted, need, worker

ARENAS = {
    "pool": functools.partial(arrowdev.SegmentPool, MIB // 8, 8),
    "ring": functools.partial(arrowdev.RingBuffer, MIB),
}
each_arena = pytest.mark.parametrize("make", ARENAS.values(), ids=ARENAS)


def write(writer, *pieces):
    writer.begin_unit()
    try:
        places = [writer.write_binary(piece) for piece in pieces]
    except BufferError:
        writer.abort_unit()
        raise
    return places, writer.commit_unit()


def read(reader, places, span):
    views = [reader.read_binary(*place) for place in places]
    reader.end_unit(span)
    return views


@each_arena
def test_every_kind_of_buffer_is_written_with_one_copy(make):
    pieces = [b"abc", bytearray(b"de"), memoryview(b"xfghi")[1:], memoryview(np.ones((2, 2))), b""]
    with make(0) as arena:
        writer, reader = arena.open_writer(), arena.open_reader()
        with counted() as rise:
            places, span = write(writer, *pieces)
        assert rise["bytes_host_to_host"] == 41
        assert all(offset % 64 == 0 for offset, _ in places)
        for place, piece in zip(places, pieces, strict=True):
            assert reader.read_binary(*place) == bytes(piece)
            assert reader.zero_copy is isinstance(arena, arrowdev.SegmentPool)
        reader.end_unit(span)


@each_arena
def test_capacity_deadline_and_shutdown_are_buffer_errors(make):
    with make(0.06) as arena:
        writer = arena.open_writer()
        with pytest.raises(BufferError, match=r"Raise (segment_size|capacity)"):
            write(writer, bytes(2 * MIB))
        with pytest.raises(BufferError, match=r"acquire_timeout.*buffer_size"):
            for _ in range(9):
                write(writer, bytes(MIB // 8))
        arena.shutdown_arena()
        with pytest.raises(BufferError, match="shut down"):
            writer.begin_unit()


def test_what_is_made_from_a_view_keeps_its_unit_and_stalls_nothing():
    with arrowdev.SegmentPool(1000, 4, 0) as pool:
        writer, reader = pool.open_writer(), pool.open_reader()
        kept = np.frombuffer(read(reader, *write(writer, b"\x11" * 1000))[0], "u1")[5:]
        writer.reset()
        reader.reset()
        for _ in range(1000):
            read(reader, *write(writer, b"\x22" * 1000))
        assert pool.stats()["held_units"] == 1
    assert (kept == 0x11).all()


@each_arena
def test_spdls_discard_needs_no_reset(make):
    spdl = need("spdl.pipeline._arena._arena")
    with make(0) as arena:
        writer, reader = spdl._Arena(arena), spdl._Arena(arena)
        for n in range(0, 250, 5):
            items = [np.full(10_000, n + k) if k != 2 else "nothing large" for k in range(5)]
            for k, envelope in enumerate([writer.offload(item) for item in items]):
                if k == n % 3 or k == 4:
                    reader.discard(envelope)
                else:
                    assert np.array_equal(reader.restore(envelope), items[k])


@each_arena
def test_what_spdl_discards_makes_room_at_once(make):
    """A worker runs on until SPDL's stop command reaches it, which it cannot see while it waits."""
    spdl = need("spdl.pipeline._arena._arena")
    with make(0) as arena:
        writer, reader = spdl._Arena(arena), spdl._Arena(arena)
        for n in range(3):
            for _ in range(50):
                reader.discard(writer.offload(bytes(100_000)))
            item = reader.restore(writer.offload(bytes([n]) * 100_000))
            assert item == bytes([n]) * 100_000
            assert type(item) is (bytes if isinstance(arena, arrowdev.RingBuffer) else memoryview)


def test_a_ring_loses_nothing_to_a_read_of_bytes_that_are_in_no_unit():
    with arrowdev.RingBuffer(MIB, 0) as ring:
        writer, reader = ring.open_writer(), ring.open_reader()
        units = [write(writer, piece) for piece in (b"one", b"two")]
        with pytest.raises(ValueError, match="not within"):
            reader.read_binary(MIB - 8, 3)
        assert [read(reader, *unit) for unit in units] == [[b"one"], [b"two"]]


def test_a_reset_keeps_the_new_units_that_a_ring_had_looked_through():
    with arrowdev.RingBuffer(MIB, 0) as ring:
        writer, reader = ring.open_writer(), ring.open_reader()
        _, wanted, _ = (write(writer, piece) for piece in (b"skipped", b"wanted", b"stale"))
        writer.reset()
        new = write(writer, b"new")
        assert read(reader, *wanted) == [b"wanted"]
        reader.reset()
        assert read(reader, *new) == [b"new"]


@each_arena
def test_a_process_can_open_its_ends_again_while_the_first_live(make):
    with make(0) as arena:
        first = arena.open_writer(), arena.open_reader()
        kept = read(first[1], *write(first[0], b"kept"))
        first[0].begin_unit()
        writer, reader = arena.open_writer(), arena.open_reader()
        assert read(reader, *write(writer, b"next")) + kept == [b"next", b"kept"]


def double_each(incoming, outgoing, pipe, leave):
    """A worker of a process region, which resets nothing."""
    reader, writer = incoming.open_reader(), outgoing.open_writer()
    while (unit := pipe.recv()) is not None:
        pipe.send(write(writer, bytes(read(reader, *unit)[0]) * 2))
    if leave == "abruptly":
        os._exit(0)


@each_arena
@pytest.mark.parametrize(
    ("method", "leave"), [("fork", "in order"), ("fork", "abruptly"), ("spawn", "in order")]
)
def test_the_arenas_of_a_process_region_serve_one_pipeline_after_another(make, method, leave):
    ours, theirs = multiprocessing.Pipe()
    with make(PATIENCE) as incoming, make(PATIENCE) as outgoing:
        for pipeline in range(3 if method == "fork" else 2):
            writer, reader = incoming.open_writer(), outgoing.open_reader()
            # The parent writes before the worker has started.
            units = [write(writer, bytes([pipeline]) * 50_000)]
            with worker(double_each, incoming, outgoing, theirs, leave, method=method):
                for n in range(30):
                    ours.send(units.pop() if n == 0 else write(writer, bytes([pipeline]) * 50_000))
                    assert ours.poll(PATIENCE)
                    assert read(reader, *ours.recv()) == [bytes([pipeline]) * 100_000]
                # A pipeline that is stopped discards what is on its way.
                ours.send(write(writer, b"unwanted"))
                _, span = ours.recv()
                if isinstance(outgoing, arrowdev.SegmentPool):
                    reader.end_unit(span, [])
                ours.send(None)
            if pipeline == 1:
                del writer, reader


def address_of(view):
    return ctypes.addressof(ctypes.c_char.from_buffer(view))


@each_arena
def test_pin_memory_gives_the_reader_pinned_bytes_on_the_fake_driver(make, fake, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "1")
    pins, live = fake.count(fake.PINS), fake.count(fake.LIVE_PINS)
    with make(0, pin_memory=True) as arena:
        writer = arena.open_writer()
        unit = write(writer, b"small", b"", bytes(100_000))
        assert fake.count(fake.PINS) == pins
        reader, in_place = arena.open_reader(), isinstance(arena, arrowdev.SegmentPool)
        for _ in range(20):
            with counted() as rise:
                views = read(reader, *unit)
            assert views == [b"small", b"", bytes(100_000)]
            assert fake.knows(address_of(views[0])) and fake.knows(address_of(views[2]))
            assert rise["bytes_host_to_host"] == (0 if in_place else 100_005)
            unit = write(writer, b"small", b"", bytes(100_000))
        assert fake.count(fake.PINS) == pins + in_place
        assert (arrowdev.stats("cuda:1")["live_bytes"] == 0) is in_place
    assert views[0] == b"small"
    del views
    arrowdev.device("cuda:1").trim_pool(PATIENCE)
    assert fake.count(fake.LIVE_PINS) == live


@each_arena
def test_pin_memory_without_its_gpu_is_an_error_for_the_reader_only(make, monkeypatch):
    monkeypatch.setenv("LOCAL_RANK", "77")
    with make(0, pin_memory=True) as arena:
        write(arena.open_writer(), b"written")
        with pytest.raises(arrowdev.DeviceError):
            arena.open_reader()


class Items:
    def __init__(self, count):
        self.count, self.epoch = count, -1

    def __iter__(self):
        self.epoch += 1
        for n in range(self.count):
            yield {"x": np.full(8000, 100 * self.epoch + n), "raw": bytes([n]) * 5000, "n": n}


def loader(arena, method, count):
    pipeline = need("spdl.pipeline")
    source = functools.partial(Items, count)
    return pipeline.iterate_in_subprocess(
        source, arena=arena, mp_context=method, buffer_size=2, timeout=PATIENCE
    )


@each_arena
@pytest.mark.parametrize("method", START_METHODS)
def test_spdl_runs_epochs_while_views_are_held(make, method):
    items, kept = loader(make(PATIENCE), method, 30), []
    for epoch in range(3):
        seen = []
        for item in items:
            seen.append((item["x"][-1], item["raw"][-1]))
            if item["n"] == 7:
                kept.append(item["x"][10:])
        assert seen == [(100 * epoch + n, n) for n in range(30)]
    del items
    assert [set(view) for view in kept] == [{7}, {107}, {207}]


@each_arena
def test_epochs_that_are_broken_off_leak_no_space(make):
    arena = make(PATIENCE)
    items = loader(arena, "fork", 20)
    for epoch in range(40):
        for item in items:
            assert (item["x"] == 100 * epoch + item["n"]).all()
            if item["n"] == epoch % 5:
                break
    del item
    assert [item["n"] for item in items] == list(range(20))
    lane = arena.stats()
    assert (lane["used_bytes"], lane["held_units"], lane["unread_units"]) == (0, 0, 0)
