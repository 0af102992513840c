"""Our arenas, by their contract and inside the real SPDL."""

import functools

import numpy as np
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, counted, need

ARENAS = {
    "pool": lambda timeout: arrowdev.SegmentPool(MIB // 8, 8, timeout),
    "ring": lambda timeout: arrowdev.RingBuffer(MIB, timeout),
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
        assert read(reader, places, span) == [bytes(piece) for piece in pieces]
        assert reader.zero_copy is isinstance(arena, arrowdev.SegmentPool)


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
