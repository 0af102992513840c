"""What is received is ordinary memory: across a fork, and in what it costs to keep."""

import contextlib
import multiprocessing
import os
import random
import resource
import signal
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import arrowdev
import usage
from support import MIB, PATIENCE, held, need, script, until, worker

FORK = multiprocessing.get_context("fork")
SEEDS = range(int(os.environ.get("ARROWDEV_SEEDS", 2)))
KINDS = {
    "growing": {},
    "fixed": {"capacity": 160 * MIB},
    "limited": {"limit": "1GiB"},
    "work queue": {"readers": 2},
    "broadcast": {"readers": 2, "broadcast": True},
}


def isolated(source):
    result = script(source, cwd=Path(__file__).parent)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


class Standard:
    def __init__(self):
        queue = FORK.Queue()
        self.send, self.recv, self.close = queue.put, queue.get, queue.close


def ours(options):
    channel = arrowdev.Channel(**options)
    if options.get("broadcast"):
        # The other reader leaves at once, and so holds nothing up.
        with worker(lambda: (channel.fileno(), channel.close())):
            pass
    return channel


class Child:
    """A forked process that runs the same operations on what it inherited."""

    def __init__(self, kept):
        self._pipe, theirs = FORK.Pipe()
        if (pid := os.fork()) == 0:
            try:
                while True:
                    theirs.send(operate(kept, *theirs.recv()))
            finally:
                os._exit(0)
        self._pid = pid
        theirs.close()

    def operate(self, *operation):
        self._pipe.send(operation)
        return self._pipe.recv()

    def exit(self):
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)
        self._pipe.close()


def operate(kept, action, number):
    if action == "check":
        return [zlib.crc32(array) for array in kept]
    if action == "drop" and kept:
        del kept[number % len(kept)]
    elif action == "write" and kept:
        array = kept[number % len(kept)]
        array[number % len(array) :: 1 + number % 5000] += 1
    return None


def random_program(kind, seed):
    """Gives every value that any process saw."""
    rng, kept, children, seen = random.Random(seed), [], [], []
    new_queue = Standard if kind is None else lambda: ours(KINDS[kind])
    queues = [new_queue(), new_queue()]
    for step in range(250):
        choice, number = rng.random(), rng.randrange(1 << 20)
        if choice < 0.4:
            sizes = rng.choices([9, 900, 9000, 70_000, MIB, 18 * MIB], [9, 9, 9, 9, 4, 0.3], k=3)
            item = {f"x{k}": np.full(size, step, "u1") for k, size in enumerate(sizes)}
            queue = rng.choice(queues)
            queue.send(item if number % 3 else item["x0"])
            item = queue.recv()
            arrays = list(item.values()) if number % 3 else [item]
            kept += [array for array in arrays if rng.random() < 0.5]
            del kept[:-12], item, arrays
        elif choice < 0.85:
            operation = rng.choice(["write", "write", "drop", "check"]), number
            child = rng.choice([None, *children])
            seen.append(child.operate(*operation) if child else operate(kept, *operation))
        elif choice < 0.92 and len(children) < 3:
            children.append(Child(kept))
        elif choice < 0.97 and children:
            child = children.pop(number % len(children))
            seen.append(child.operate("check", 0))
            child.exit()
        elif choice >= 0.97:
            queues.pop(number % 2).close()
            queues.append(new_queue())
        if step == 150 and kind is not None:
            # The library works in the background twice a second.
            time.sleep(0.6)
    for child in children:
        seen.append(child.operate("check", 0))
        child.exit()
    return [*seen, operate(kept, "check", 0)]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_program_sees_the_values_that_it_would_with_a_standard_queue(seed):
    with ProcessPoolExecutor(len(KINDS) + 1, FORK) as pool:
        expected, *got = pool.map(random_program, [None, *KINDS], [seed] * (len(KINDS) + 1))
    assert len({str(values) for values in expected}) > 10
    assert dict(zip(KINDS, got, strict=True)) == dict.fromkeys(KINDS, expected)


def received(channel, size, value):
    channel.send(np.full(size, value, "u1"))
    return channel.recv()


@contextlib.contextmanager
def no_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize("scarcity", [contextlib.nullcontext, no_descriptors])
def test_no_write_and_no_later_item_crosses_a_fork(scarcity):
    go, going = os.pipe()
    with arrowdev.Channel() as channel:
        items = [received(channel, 8 * MIB, 8) for _ in range(4)]
        with scarcity():
            pid = os.fork()
        if pid == 0:
            items[0] //= 2
            os.kill(os.getpid(), signal.SIGSTOP)
            os.read(go, 1)
            os._exit([set(item[::999]) for item in items] != [{4}, {8}, {8}, {8}])
        os.waitpid(pid, os.WUNTRACED)
        assert (items[0] == 8).all()
        items[1] += 1
        del items[2:]
        for _ in range(8):
            received(channel, 8 * MIB, 0)
        os.write(going, b"x")
        os.kill(pid, signal.SIGCONT)
        assert os.waitpid(pid, 0)[1] == 0
    os.close(go)
    os.close(going)


def test_overlapping_forks_keep_only_what_each_child_saw():
    with arrowdev.Channel() as channel:
        children = []
        for n in range(30):
            kept = [received(channel, 18 * MIB, n)]
            children.append(Child(kept))
            if len(children) > 2:
                children.pop(0).exit()
        assert held(channel) <= 4
        assert channel.memory < 6 * 18 * MIB
        for child in children:
            child.exit()


def test_one_result_of_a_closed_channel_keeps_only_itself_after_a_fork():
    before = usage.status("RssAnon")
    with arrowdev.Channel() as channel:
        results = [received(channel, 4 * MIB, n) for n in range(100)]
        witness = usage.Witness()
    Child(results).exit()
    kept = results[50]
    del results
    until(lambda: witness.memory() + usage.status("RssAnon") - before < 16 * MIB)
    witness.close()
    assert (kept == 50).all()


def test_a_small_item_from_each_of_many_closed_channels_costs_little():
    said = isolated("""
        import numpy as np, arrowdev, usage
        kept, shared = [], 0
        for n in range(2500):
            if n == 500:
                before, descriptors, shared = usage.status("RssAnon"), usage.descriptors(), 0
            with arrowdev.Channel() as channel:
                channel.send(np.full(1024, n))
                kept.append(channel.recv())
                witness = usage.Witness()
            shared += witness.memory()
            witness.close()
        assert all((item == n).all() for n, item in enumerate(kept))
        assert usage.descriptors() == descriptors
        print((usage.status("RssAnon") - before + shared) // 2000)
    """)
    assert int(said) <= 32 << 10


@pytest.mark.parametrize("others", [1, 2, 9])
def test_keeping_one_small_array_of_an_item_keeps_about_that_much(others):
    said = isolated(f"""
        import numpy as np, arrowdev, usage
        rest = {{str(k): np.ones(60_000, "u1") for k in range({others})}}
        with arrowdev.Channel() as channel:
            labels, before = [], usage.status("RssAnon")
            for n in range(2000):
                channel.send(rest | {{"y": np.full(1024, n)}})
                labels.append(channel.recv()["y"])
            assert all((label == n).all() for n, label in enumerate(labels))
            print(channel.memory + usage.status("RssAnon") - before)
    """)
    assert int(said) < 2 * 2000 * 8192


def test_a_draft_that_is_touched_too_late_does_not_crash():
    with arrowdev.Channel() as channel, channel.in_place() as draft:
        array = draft.empty(MIB)
        draft.send(array)
    array[:] = 3
    assert array.sum() == 3 * MIB


LIMITED = """
import resource
resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
import numpy as np, arrowdev, usage
def lower_the_limit(*_):
    resource.setrlimit(resource.RLIMIT_AS, (usage.status("VmSize") + (2 << 30), 16 << 30))
"""


def test_a_pool_of_32_workers_has_addresses_enough():
    isolated(
        LIMITED
        + """
import multiprocessing
with arrowdev.ProcessPoolExecutor(32, multiprocessing.get_context("fork"), lower_the_limit) as pool:
    assert [result.sum() for result in pool.map(np.ones, [1 << 18] * 64)] == [1 << 18] * 64
    assert usage.status("VmSize") < 6 << 30
"""
    )


def test_a_loader_of_32_workers_has_addresses_enough_and_its_epochs_leave_nothing():
    need("torch")
    isolated(
        LIMITED
        + """
import warnings, torch
from arrowdev.torch import DataLoader
warnings.filterwarnings("ignore", "This DataLoader will create")
options = {"batch_size": 18, "multiprocessing_context": "fork"}
data = torch.ones(1 << 14).expand(64 * 18, -1)
loader = DataLoader(data, num_workers=32, worker_init_fn=lower_the_limit, **options)
for batch in loader:
    assert batch.min() == 1 and usage.status("VmSize") < 8 << 30

loader = DataLoader(torch.ones(1 << 18).expand(4 * 18, -1), num_workers=2, **options)
for epoch in range(20):
    for batch in loader:
        assert usage.shared_memory() < 8 * (18 << 20) and len(usage.arena_files()) < 10
"""
    )


class KeepsFromTheThird:
    def __init__(self, form):
        self.form, self.calls, self.kept = form, 0, []

    def __call__(self, samples):
        import torch

        batch, self.calls = torch.utils.data.default_collate(samples), self.calls + 1
        if self.calls >= 3:
            self.kept.append(self.form(batch))
        return batch, [float(np.asarray(kept).mean()) for kept in self.kept]


FORMS = {
    "tensor": lambda batch: batch[1:],
    "numpy": lambda batch: batch.numpy(),
    "dlpack": np.from_dlpack,
    "memoryview": lambda batch: memoryview(batch.numpy()[0]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("width", [10, 100_000])
def test_what_a_collate_fn_keeps_never_changes(torch, form, width):
    from arrowdev.torch import DataLoader

    data = (torch.arange(24) // 2).float().unsqueeze(1).expand(-1, width).contiguous()
    options = {"num_workers": 1, "multiprocessing_context": FORK, "timeout": PATIENCE}
    for n, (batch, kept) in enumerate(
        DataLoader(data, 2, collate_fn=KeepsFromTheThird(form), **options)
    ):
        assert (batch == n).all() and kept == list(range(2, n + 1))
        batch.zero_()
