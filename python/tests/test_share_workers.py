"""Shared data in the pool and the loader, and what they share without being asked."""

import gc
import multiprocessing
import os
import pickle
import signal
from multiprocessing.reduction import DupFd

import numpy as np
import pyarrow as pa
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, mapping_at, need, worker
from test_share import open_stores

FORK, SERVER = map(multiprocessing.get_context, ("fork", "forkserver"))
started = None


def file_at(address):
    """Gives the name of the shared data at an address, which is unique."""
    return mapping_at(address).partition("arrowdev-share.")[2] or None


def address_of(data):
    if isinstance(data, pa.Table):
        return data["n"].chunk(0).buffers()[1].address
    if hasattr(data, "columns"):
        return data["n"].to_numpy().ctypes.data
    return data.data_ptr() if hasattr(data, "data_ptr") else data.ctypes.data


def locate(data):
    return file_at(address_of(data)), data


def increment(values):
    values += 1
    return values


@pytest.fixture
def pool():
    with arrowdev.ProcessPoolExecutor(1, FORK) as executor:
        yield lambda *call: executor.submit(*call).result(PATIENCE)


each_library = pytest.mark.parametrize("library", ["numpy", "torch", "pyarrow", "pandas", "polars"])


def shared_part(library):
    values, module = np.arange(100_000), need(library)
    if library == "numpy":
        part = arrowdev.share(values.reshape(100, -1))[::-2, 5:]
    elif library == "torch":
        part = arrowdev.share(module.from_numpy(values).reshape(100, -1))[3:].T
    else:
        make = module.table if library == "pyarrow" else module.DataFrame
        part = arrowdev.share(make({"n": values, "word": ["a", "b" * 20] * 50_000}))[7:]
    return part


@each_library
def test_what_lies_in_shared_data_goes_to_a_task_and_back_by_reference(pool, library):
    part = shared_part(library)
    seen, returned = pool(locate, part)
    assert seen is not None
    assert seen == locate(part)[0] == locate(returned)[0]
    assert type(returned) is type(part)
    assert part.equals(returned) if hasattr(part, "equals") else (part == returned).all()


@each_library
def test_what_lies_in_shared_data_goes_through_a_channel_by_reference(library):
    part = shared_part(library)
    with arrowdev.Channel(keep_types=True) as channel:
        # After a copy of one tensor, the compiled module sends the others by itself.
        channel.send(pickle.loads(pickle.dumps(part)))
        for item in part, {"x": part, "y": part}:
            channel.send(item)
        _, bare, entries = (channel.recv(0) for _ in range(3))
    assert entries["x"] is entries["y"]
    for received in bare, entries["x"]:
        assert type(received) is type(part)
        assert locate(received)[0] == locate(part)[0] is not None
        assert part.equals(received) if hasattr(part, "equals") else (part == received).all()


@pytest.mark.parametrize("library", ["numpy", "torch", "pyarrow"])
def test_a_reference_arrives_with_the_type_and_on_the_device_that_a_copy_would(library, device):
    part = shared_part(library)
    copy = pickle.loads(pickle.dumps(part))
    with arrowdev.Channel() as channel:
        channel.send([part]), channel.send([copy]), channel.finish()
        (referred,), (copied,) = channel.to(device)
    assert type(referred) is type(copied)
    if library != "pyarrow":
        assert referred.device == copied.device
        values = referred if device == "cpu" else referred.to("cpu")
        assert (np.from_dlpack(values) == np.asarray(copy)).all()
    else:
        assert referred.chunks[0].device == copied.chunks[0].device
        tables = (pa.table(chunk.to("cpu")) for chunk in (referred.chunks[0], copied.chunks[0]))
        assert next(tables).equals(next(tables))


def share_send_and_die(channel):
    channel.send([arrowdev.share(np.ones(MIB)), arrowdev.share(["ab"])])
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize("method", START_METHODS)
def test_a_reference_outlives_the_only_process_that_had_the_data(method):
    before = open_stores()
    with arrowdev.Channel(64 << 10) as channel:
        with worker(share_send_and_die, channel, method=method):
            pass
        ones, words = channel.recv(PATIENCE)
        assert (ones.sum(), list(words)) == (MIB, ["ab"])
        del ones, words
        gc.collect()
        assert open_stores() <= before


def test_a_reference_that_was_dropped_does_not_keep_its_data():
    before = open_stores()
    with arrowdev.Channel() as channel:
        channel.send(arrowdev.share(np.zeros(MIB)))
        channel.finish()
        channel.next_epoch()
        channel.send(arrowdev.share(np.ones(MIB)))
        assert channel.recv(0).all()
        gc.collect()
        assert open_stores() <= before


def receive_sums(channel):
    return [channel.recv(PATIENCE).sum() for _ in range(2)]


def test_a_receiver_that_comes_by_a_token_gets_what_was_sent_before_and_after(pool):
    pool(int)
    with arrowdev.Channel() as channel:
        channel.send(arrowdev.share(np.ones(MIB)))
        pickle.dumps(channel)
        channel.send(arrowdev.share(np.ones(2 * MIB)))
        gc.collect()
        assert pool(receive_sums, channel) == [MIB, 2 * MIB]


def test_more_references_than_the_mailbox_takes_go_as_copies():
    ones = arrowdev.share(np.ones(MIB // 2, "u1"))
    with arrowdev.Channel() as channel:
        channel.send([ones[:] for _ in range(400)])
        assert sum(int(received[-1]) for received in channel.recv(0)) == 400


def test_a_write_reaches_no_later_task_and_a_written_array_travels_by_value(pool):
    zeros = arrowdev.share(np.zeros(MIB, "u1"))
    for _ in range(2):
        assert (pool(increment, zeros) == 1).all()
    assert not zeros.any()
    zeros[-1] = 9
    seen, returned = pool(locate, zeros)
    assert (seen, returned[-1]) == (None, 9)


class SharedOnTheWay:
    def __reduce__(self):
        return np.asarray, (arrowdev.share(np.ones(MIB)),)


def test_an_argument_that_only_its_pickle_has_lasts_until_its_task_runs(pool):
    assert pool(np.sum, SharedOnTheWay()) == MIB


def test_a_task_can_return_data_that_it_shared(pool):
    assert pool(arrowdev.share, [1, 2]) == [1, 2]
    assert pool(arrowdev.share, np.ones(MIB)).sum() == MIB


class Counted:
    pickles = 0

    def __init__(self, **attributes):
        vars(self).update(attributes)

    def __getstate__(self):
        Counted.pickles += 1
        return vars(self)


class Descriptor:
    """Passes a descriptor by a reduction of its own."""

    def __init__(self, fd):
        self.fd = fd if isinstance(fd, int) else fd.detach()

    def __reduce__(self):
        return Descriptor, (DupFd(self.fd),)


def start(state):
    global started
    started = state


def meet():
    started.barrier.wait(PATIENCE)
    with started.total.get_lock():
        started.total.value += int(started.ones.sum())
    started.ones[:] = 0
    started.queue.put(os.getpid())
    return file_at(started.ones.ctypes.data)


def test_initargs_are_pickled_once_with_one_copy_of_their_arrays():
    handles = {"barrier": SERVER.Barrier(2), "total": SERVER.Value("q"), "queue": SERVER.Queue()}
    state, Counted.pickles = Counted(ones=np.ones(MIB, "u1"), **handles), 0
    with arrowdev.ProcessPoolExecutor(2, SERVER, start, (state,)) as executor:
        first, second = (task.result(PATIENCE) for task in [executor.submit(meet) for _ in "ab"])
    assert first == second is not None
    assert (Counted.pickles, state.total.value) == (1, 2 * MIB)
    assert state.queue.get(timeout=PATIENCE) != state.queue.get(timeout=PATIENCE)


def write_to_descriptor():
    return os.write(started.fd, b"x")


def test_initargs_that_pass_a_descriptor_their_own_way_still_work():
    read_end, write_end = os.pipe()
    with arrowdev.ProcessPoolExecutor(1, SERVER, start, (Descriptor(write_end),)) as executor:
        assert executor.submit(write_to_descriptor).result(PATIENCE) == 1
    assert os.read(read_end, 1) == b"x"
    os.close(read_end)
    os.close(write_end)


class Windows(Counted):
    def __len__(self):
        return len(self.windows)

    def __getitem__(self, index):
        self.visits[index] += 1
        window = self.windows[index]
        return file_at(window.data_ptr()), window.storage_offset(), self.rows[index], self.prepared

    def prepare(self, worker):
        self.prepared = True


def test_the_loader_pickles_its_dataset_once_with_one_copy_of_its_tensors(torch):
    series, visits = torch.arange(MIB), torch.zeros(2).share_memory_()
    dataset = Windows(windows=[series[:-1], series[1:]], visits=visits, rows=arrowdev.share([5, 6]))
    Counted.pickles = 0
    options = {"multiprocessing_context": SERVER, "worker_init_fn": dataset.prepare}
    first, second = need("arrowdev.torch").DataLoader(dataset, None, num_workers=2, **options)
    assert first[0] == second[0] is not None
    assert (first[1:], second[1:]) == ([0, 5, True], [1, 6, True])
    assert (Counted.pickles, visits.tolist(), series.is_shared()) == (1, [1, 1], False)


def test_pytorchs_own_loader_reads_a_shared_sequence(torch):
    rows = arrowdev.share({"id": i, "pixels": np.full(MIB, i, "u1")} for i in range(4))
    loader = torch.utils.data.DataLoader(rows, 2, num_workers=1, multiprocessing_context=FORK)
    assert [batch["pixels"][:, -1].tolist() for batch in loader] == [[0, 1], [2, 3]]


def test_a_batch_that_lies_in_shared_data_leaves_a_worker_by_reference(torch):
    rows = arrowdev.share({"pixels": torch.full((MIB,), i)} for i in range(2))
    options = {"num_workers": 1, "multiprocessing_context": FORK}
    batches = [row["pixels"] for row in need("arrowdev.torch").DataLoader(rows, None, **options)]
    assert [int(batch[-1]) for batch in batches] == [0, 1]
    assert {file_at(batch.data_ptr()) for batch in batches} == {locate(rows[0]["pixels"])[0]}
