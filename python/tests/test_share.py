"""arrowdev.share: one copy of an object for every process."""

import enum
import gc
import multiprocessing
import os
import pickle
import random
import signal
import time
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import (
    MIB,
    PATIENCE,
    START_METHODS,
    counted,
    mapping_at,
    need,
    passed,
    script,
    until,
    worker,
)

FORK = multiprocessing.get_context("fork")
ROWS = [{"id": i, "box": [i, 0.5], "name": f"é{i}"} for i in range(50)]


class Colour(enum.Enum):
    RED, BLUE = 1, 2


def is_shared(address):
    return "arrowdev-share" in mapping_at(address)


def open_files():
    links = []
    for path in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            links.append(os.readlink(path))
    return links


def open_stores():
    return sum("arrowdev-share" in link for link in open_files())


@pytest.fixture
def name(tmp_path):
    return str(tmp_path)


def test_a_sequence_reads_as_the_list_did():
    items = [*ROWS, None, "text", b"", b"bytes", bytearray(b"x"), 1 << 80, Colour.RED, "x" * MIB]
    rows = arrowdev.share(items)
    assert isinstance(rows, Sequence)
    assert rows == items
    assert [type(row) for row in rows] == [type(item) for item in items]
    assert (rows[-1], rows[np.int64(3)], rows.index(None)) == (items[-1], items[3], 50)
    assert list(reversed(rows)) == items[::-1]
    choose = random.Random(1).choice
    bounds = [None, *range(-70, 70, 7)]
    for _ in range(50):
        part = slice(choose(bounds), choose(bounds), choose([None, 2, -3, 1 << 70]))
        assert list(rows[part][1:]) == items[part][1:]
    for index in len(items), -len(items) - 1, 1 << 70:
        with pytest.raises(IndexError):
            rows[index]
    with pytest.raises(TypeError):
        rows["id"]
    with pytest.raises(TypeError):
        rows[0] = 1
    assert arrowdev.share(rows) is rows
    assert list(arrowdev.share(())) == []


@pytest.mark.parametrize("odd_key", [("a", 1), Colour.RED])
def test_a_mapping_reads_as_the_dict_did(odd_key):
    plain = {f"k{i}": i for i in range(200)} | {i << 20: [i] for i in range(200)}
    plain |= {None: 0, b"k1": 1, 2.5: 2, odd_key: 3}
    shared = arrowdev.share(plain)
    assert isinstance(shared, Mapping)
    assert list(shared.items()) == list(plain.items())
    assert list(shared.values()) == list(plain.values())
    assert all(shared[key] == value for key, value in plain.items())
    assert shared[np.int64(1 << 20)] == shared[float(1 << 20)] == [1]
    assert ("k200" in shared, Colour.BLUE in shared, shared.get(7)) == (False, False, None)
    with pytest.raises(KeyError):
        shared["absent"]
    assert pickle.loads(pickle.dumps(shared)) == plain
    assert arrowdev.share({}) == {}


def test_an_iterable_is_consumed_as_a_stream():
    def arrays():
        earlier = []
        for i in range(5):
            assert sum(ref() is not None for ref in earlier) <= 1
            earlier.append(weakref.ref(array := np.full(MIB, i, "u1")))
            yield {"nested": [array]}

    assert [row["nested"][0][-1] for row in arrowdev.share(arrays())] == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("size", [10, MIB])
@pytest.mark.parametrize("label", [1, ["nested"]])
def test_a_write_to_an_item_shows_in_no_other_read(size, label):
    rows = arrowdev.share([{"pixels": np.zeros(size, "u1"), "label": label}])
    pixels = rows[0]["pixels"]
    assert is_shared(pixels.ctypes.data) == (size == MIB)
    pixels += 1
    assert pixels.all()
    assert not rows[0]["pixels"].any()


def test_arrays_and_tables_come_back_as_their_own_types_over_shared_memory():
    values = np.arange(100_000)
    array = arrowdev.share(np.asfortranarray(values.reshape(100, -1)))
    assert type(array) is np.ndarray
    assert array.flags.f_contiguous
    assert is_shared(array.ctypes.data)
    assert (array.ravel() == values).all()
    table = pa.table({"n": values, "word": pa.array(["a", "b"] * 50_000).dictionary_encode()})
    shared = arrowdev.share(table[5:])
    assert shared.equals(table[5:])
    assert is_shared(shared["n"].chunk(0).buffers()[1].address)
    assert bytes(arrowdev.share(b"some bytes")) == b"some bytes"


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_frame_comes_back_as_its_own_type_over_shared_memory(library):
    frame = need(library).DataFrame({"n": np.arange(100_000), "word": ["a", "b"] * 50_000})
    shared = arrowdev.share(frame)
    assert type(shared) is type(frame)
    assert shared.equals(frame)
    assert is_shared(shared["n"].to_numpy().ctypes.data)


def test_a_tensor_comes_back_over_shared_memory_and_can_be_written(torch):
    shared = arrowdev.share(torch.ones(512, 512, dtype=torch.bfloat16))
    assert is_shared(shared.data_ptr())
    assert shared.add_(1).equal(torch.full((512, 512), 2, dtype=torch.bfloat16))


def test_an_arrow_batch_among_the_items_goes_to_a_device_in_one_transfer(fake):
    batch = pa.record_batch({name: np.arange(10_000) for name in "abc"})
    rows = arrowdev.share([batch])
    with counted() as rise:
        moved = arrowdev.from_arrow(rows[0]).to("cuda")
    assert rise["transfers_host_to_device"] == 1
    assert pa.record_batch(moved.to("cpu")).equals(batch)


def check_rows(rows, by_name):
    assert rows == ROWS[1:]
    assert by_name["é7"]["pixels"].sum() == MIB


@pytest.mark.parametrize("method", START_METHODS)
def test_a_new_process_gets_data_that_its_parent_has_dropped(method):
    arguments = arrowdev.share(ROWS)[1:], arrowdev.share({"é7": {"pixels": np.ones(MIB, "u1")}})
    assert len(pickle.dumps(arguments)) < 400
    process = multiprocessing.get_context(method).Process(target=check_rows, args=arguments)
    del arguments
    process.start()
    process.join(PATIENCE)
    assert process.exitcode == 0


def test_a_channel_carries_a_handle_and_keeps_the_data_until_it_arrives():
    before = open_stores()
    with arrowdev.Channel(64 << 10) as channel:
        channel.send({"rows": arrowdev.share(ROWS * 100)}, timeout=PATIENCE)
        gc.collect()
        assert channel.recv(timeout=PATIENCE)["rows"][-1] == ROWS[-1]
    until(lambda: open_stores() <= before)
    assert passed(arrowdev.share({"a": 1})) == {"a": 1}


def test_data_that_a_worker_built_reaches_its_parent_although_the_worker_exits():
    queue = FORK.Queue()
    with worker(lambda: queue.put(arrowdev.share(ROWS))):
        rows = queue.get(timeout=PATIENCE)
    assert rows == ROWS


def test_the_data_goes_with_its_last_user(name):
    before, rows = open_stores(), arrowdev.share([np.ones(MIB)], name=name)
    pickled, array = pickle.dumps(rows), rows[0]
    del rows
    assert len(pickle.loads(pickled)) == len(arrowdev.share(name=name)) == 1
    del array
    assert open_stores() <= before
    with pytest.raises(FileNotFoundError, match="gone"):
        pickle.loads(pickled)
    with pytest.raises(FileNotFoundError, match="build="):
        arrowdev.share(name=name)


def is_awaited():
    """Whether a process is connected to this builder's socket, which is then listed twice."""
    lines = Path("/proc/net/unix").read_text().splitlines()
    sockets, files = (
        [line.split()[-2:] for line in lines if "@arrowdev-share." in line],
        open_files(),
    )
    ours = {address for inode, address in sockets if f"socket:[{inode}]" in files}
    return sum(address in ours for _, address in sockets) > 1


def build_when_awaited(name, building, finish):
    def build():
        building.set()
        until(is_awaited)
        return finish()

    with suppress(ZeroDivisionError):
        arrowdev.share(name=name, build=build)


def test_a_waiter_gets_what_another_built_although_that_exits_at_once(name):
    with worker(build_when_awaited, name, building := FORK.Event(), lambda: ROWS):
        assert building.wait(PATIENCE)
        rows = arrowdev.share(name=name, build=pytest.fail, timeout=PATIENCE)
    assert rows == ROWS
    assert arrowdev.share(name=name, build=pytest.fail) == ROWS


def test_a_waiter_gets_the_builders_error(name):
    with worker(build_when_awaited, name, building := FORK.Event(), lambda: 1 / 0):
        assert building.wait(PATIENCE)
        with pytest.raises(arrowdev.WriterError, match="ZeroDivisionError"):
            arrowdev.share(name=name, build=pytest.fail, timeout=PATIENCE)


def test_a_waiter_takes_over_from_a_killed_builder_whose_child_lives(name):
    child = FORK.Value("i")

    def fork_and_die():
        if (pid := os.fork()) == 0:
            time.sleep(2 * PATIENCE)
            os._exit(0)
        child.value = pid
        os.kill(os.getpid(), signal.SIGKILL)

    with worker(build_when_awaited, name, building := FORK.Event(), fork_and_die):
        assert building.wait(PATIENCE)
        assert arrowdev.share(name=name, build=lambda: ROWS, timeout=PATIENCE) == ROWS
        os.kill(child.value, signal.SIGKILL)


def test_nothing_remains_of_a_killed_holder_and_a_wait_can_time_out(name):
    building, built = FORK.Event(), FORK.Event()

    def hold():
        _rows = arrowdev.share(name=name + "/held", build=lambda: ROWS)
        built.set()
        arrowdev.share(name=name, build=lambda: (building.set(), time.sleep(PATIENCE)))

    with worker(hold) as holder:
        assert built.wait(PATIENCE)
        assert building.wait(PATIENCE)
        assert arrowdev.share(name=name + "/held") == ROWS
        with pytest.raises(TimeoutError):
            arrowdev.share(name=name, timeout=0.01)
        holder.kill()
    for gone in name, name + "/held":
        with pytest.raises(FileNotFoundError):
            arrowdev.share(name=gone)


def test_mistakes_get_clear_errors(name):
    with pytest.raises(TypeError, match="item 2 cannot be shared"):
        arrowdev.share([1, 2, lambda: 3])
    with pytest.raises(TypeError, match="item 1, with key 'b', cannot be shared"):
        arrowdev.share({"a": 1, "b": [np.ones(3), lambda: 3]})
    for handle in arrowdev.share({}), FORK.Pipe()[0]:
        with pytest.raises(TypeError, match=r"item 0 .* might not last"):
            arrowdev.share([[np.ones(MIB), handle]])
    with pytest.raises(ZeroDivisionError):
        arrowdev.share(1 / n for n in (1, 0))
    with pytest.raises(TypeError, match="name="):
        arrowdev.share("coco")
    with pytest.raises(TypeError, match="not both"):
        arrowdev.share([], build=list)
    with pytest.raises(ValueError, match="that same data"):
        arrowdev.share(name=name, build=lambda: arrowdev.share(name=name, build=list))


def test_data_that_does_not_fit_is_a_memory_error_with_the_figures():
    result = script("""
        import mmap, resource, arrowdev
        NO_RESERVE = 0x4000
        def attempt(data):
            try:
                arrowdev.share(data)
            except MemoryError as error:
                print(error)
        attempt(memoryview(mmap.mmap(-1, 1 << 44, mmap.MAP_PRIVATE | NO_RESERVE, mmap.PROT_READ)))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        attempt(iter(lambda: bytes(1000), None))
    """)
    whole, stream = result.stdout.splitlines()
    assert "needs 16" in whole
    assert "free" in whole
    assert "item " in stream
    assert "ulimit -f" in stream
