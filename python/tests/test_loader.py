"""arrowdev.torch.DataLoader, beside PyTorch's."""

import inspect
import itertools
import multiprocessing
import os
import pickle
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import arrowdev
import loading
from loading import Calls, Samples, Shards, assert_same, data, plain, torch
from support import PATIENCE, counted, script, skip, until

DataLoader = pytest.importorskip("arrowdev.torch").DataLoader
Pace = arrowdev.torch._pace.Pace
pytestmark = [
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore:.*(will create|no accelerator):UserWarning"),
]
FORK = multiprocessing.get_context("fork")


def forking(dataset, **options):
    return DataLoader(dataset, **{"num_workers": 2, "multiprocessing_context": FORK} | options)


def random_options(rng):
    """Gives a loader's arguments, and how many batches to take in each epoch."""
    pick = rng.choice
    options = {"num_workers": pick([0, 1, 2, 2, 3]), "pin_memory": pick([False, False, True])}
    source = pick(["map", "map", "map", "iterable", "pipe", "map pipe"])
    ordered = True
    if options["num_workers"]:
        ordered = source != "map" or pick([True, True, False])
        options |= {
            "multiprocessing_context": "fork",
            "persistent_workers": pick([False, True]),
            "prefetch_factor": pick([None, 1, 3]),
            "timeout": pick([0, PATIENCE]),
            "worker_init_fn": pick([None, loading.shift_by_worker]) if ordered else None,
            "in_order": ordered,
        }
    options["batch_size"] = pick([None, 1, 3, 4])
    if options["batch_size"]:
        options["drop_last"] = pick([False, True])
        options["collate_fn"] = pick([None, None, loading.as_it_is, loading.collate_and_cut])
    options["generator"] = pick([None, torch.Generator().manual_seed(rng.getrandbits(32))])
    takes = pick([(None, None), (1, None)]) if ordered else (None, None)

    if source == "iterable":
        return options | {"dataset": Shards(17)}, takes
    if source == "pipe":
        pipe = data.datapipes.iter.IterableWrapper(range(55)).shuffle().sharding_filter()
        return options | {"dataset": pipe.map(Samples(55).__getitem__)}, takes
    dataset = options["dataset"] = Samples(11, noisy=ordered)
    if source == "map pipe":
        options["dataset"] = data.datapipes.map.SequenceWrapper(dataset)
    sampling = pick(
        [
            {"shuffle": False},
            {"shuffle": True},
            {"sampler": data.WeightedRandomSampler(range(11), 9)},
            {"sampler": data.DistributedSampler(dataset, 2, 1)},
            {"sampler": torch.tensor([3, 1, 4, 1, 5])},
            {"sampler": loading.Endless()} if ordered else {},
            {"batch_sampler": [[0], np.arange(9), torch.tensor([2, 2])]},
        ]
    )
    if "batch_sampler" in sampling:
        sampling |= {"batch_size": 1, "drop_last": False}
    if isinstance(sampling.get("sampler"), loading.Endless):
        takes = 5, 6
    return options | sampling, takes


@pytest.mark.parametrize("seed", range(int(os.environ.get("ARROWDEV_SEEDS", 4))))
def test_random_arguments_give_pytorchs_batches(seed):
    def epochs(kind):
        options, takes = random_options(random.Random(seed))
        loader = kind(**options)
        kept = [[plain(batch) for batch in itertools.islice(loader, count)] for count in takes]
        return kept if loader.in_order else [sorted(map(repr, epoch)) for epoch in kept]

    assert_same(epochs, seed)


def test_two_live_iterators_give_pytorchs_batches():
    def interleave(kind):
        loader = kind(Samples(6), 2, True, num_workers=1, multiprocessing_context=FORK)
        return list(zip(loader, loader, strict=True))

    assert_same(interleave)


def test_it_takes_pytorchs_arguments_and_a_device():
    theirs = inspect.signature(data.DataLoader).parameters
    assert list(inspect.signature(DataLoader[int].__origin__).parameters) == [*theirs, "device"]
    copy = pickle.loads(pickle.dumps(forking(range(4), batch_size=2)))
    assert isinstance(copy, data.DataLoader)
    assert [batch.tolist() for batch in copy] == [[0, 1], [2, 3]]
    with pytest.raises(ValueError, match="multiprocessing_context"):
        DataLoader(range(4), num_workers=1, multiprocessing_context="thread")


def test_importing_arrowdev_does_not_import_pytorch():
    result = script("import sys; from arrowdev import *; print('torch' in sys.modules)")
    assert (result.stdout, result.stderr) == ("False\n", "")


def test_batches_of_any_size_can_be_kept_and_changed():
    sizes = [1, 300_000, 5, 3_000_000, 0, 70_000] * 2
    dataset = Calls(lambda index: torch.full((sizes[index],), index, dtype=torch.int32), len(sizes))
    loader = forking(dataset, persistent_workers=True)
    kept = [batch.add_(epoch) for epoch in (100, 200) for batch in loader]
    del loader
    for number, batch in enumerate(kept):
        epoch, index = divmod(number, len(sizes))
        assert torch.equal(batch, dataset[index][None] + 100 * (epoch + 1))


def mapping_of(tensor):
    for line in Path("/proc/self/maps").read_text().splitlines():
        start, end = (int(bound, 16) for bound in line.split()[0].split("-"))
        if start <= tensor.data_ptr() < end:
            return line
    raise AssertionError("the tensor is nowhere")


def copied_so_far(index):
    return torch.zeros(100_000), arrowdev.stats()["bytes_host_to_host"]


@pytest.mark.parametrize(
    ("collate_fn", "more"), [(None, 0), (lambda samples: data.default_collate(samples), 0)]
)
def test_collation_writes_straight_into_shared_memory(collate_fn, more):
    batches = list(forking(Calls(copied_so_far), num_workers=1, collate_fn=collate_fn))
    # Stacking is each batch's one copy.
    assert (batches[-1][1] - batches[0][1]) // 400_000 == len(batches) - 1 + more
    assert "arrowdev" in mapping_of(batches[-1][0])


def negated(value):
    return torch.tensor([complex(0, value)]).conj().imag


ODD_SAMPLES = {
    "a lazy sign": [torch.ones(1), negated(2)],
    "a lazy conjugate": [torch.tensor([1j]), torch.tensor([2j]).conj()],
    "gaps": [torch.arange(4), torch.arange(8)[::2]],
    "another order": [torch.rand(2, 3), torch.rand(3, 2).T],
    "a repeat": [torch.arange(3), torch.tensor(7).expand(3)],
    "an offset": [torch.arange(8)[:4], torch.arange(8)[4:]],
    "a narrower type": [torch.ones(2, dtype=torch.float64), torch.ones(2)],
    "a type of the same width": [torch.ones(2), torch.ones(2, dtype=torch.int32)],
    "no dimensions": [torch.tensor(True), torch.tensor(False)],
    "no elements": [torch.ones(0, 3), torch.ones(0, 3)],
    "a subclass": [torch.ones(2), torch.nn.Parameter(torch.zeros(2), False)],
    "a real among labels": [1, 2.5],
    "a truth among labels": [2, True],
    "only truths": [True, False],
    "the widest labels": [-(2**63), 2**63 - 1],
}


def test_odd_samples_collate_as_in_pytorch():
    samples = [{name: pair[k] for name, pair in ODD_SAMPLES.items()} for k in range(2)]
    options = {"batch_size": 2, "num_workers": 1, "multiprocessing_context": FORK}
    assert_same(lambda kind: list(kind(samples, **options)))


@pytest.mark.parametrize(
    ("samples", "said"),
    [
        ([torch.ones(2), torch.ones(2, requires_grad=True)], "automatic differentiation"),
        ([torch.ones(2, 3), torch.ones(3, 2)], "equal size"),
        ([1, 2**63], "[Oo]verflow"),
    ],
)
def test_samples_that_pytorch_refuses_are_refused(samples, said):
    with pytest.raises((RuntimeError, ValueError), match=said):
        next(iter(forking(samples, batch_size=2, num_workers=1)))


def test_the_profiler_sees_the_wait_for_each_batch():
    batches = iter(forking(range(3), num_workers=1))
    with torch.autograd.profiler.profile() as profile:
        next(batches)
    assert any("enumerate(DataLoader)" in event.name for event in profile.function_events)


class Mixer:
    """A collate_fn that adds in a batch which it has kept."""

    def __init__(self, keep_at, form):
        self.keep_at, self.form, self.calls, self.kept = keep_at, form, 0, None

    def __call__(self, samples):
        batch = data.default_collate(samples)
        if self.calls == self.keep_at:
            self.kept = self.form(batch)
        self.calls += 1
        return batch if self.kept is None else (batch, torch.as_tensor(self.kept).sum())


@pytest.mark.parametrize(("keep_at", "form"), [(0, torch.Tensor.numpy), (2, lambda t: t[0, 1:])])
def test_what_a_collate_fn_keeps_is_not_overwritten(keep_at, form):
    dataset = Calls(lambda index: torch.full((20_000,), index + 1), 16)

    def sums(kind):
        options = {"collate_fn": Mixer(keep_at, form), "multiprocessing_context": FORK}
        return [batch[-1].sum() for batch in kind(dataset, num_workers=1, **options)]

    assert_same(sums)


def test_a_dataset_may_collate_ahead_for_itself():
    pipe = data.datapipes.iter.IterableWrapper(torch.arange(48).reshape(24, 2)).batch(2).collate()
    options = {"batch_size": None, "num_workers": 1, "multiprocessing_context": FORK}
    assert_same(lambda kind: list(kind(pipe.shuffle(buffer_size=5), **options)))


def test_it_uses_no_dev_shm_and_no_descriptor_for_a_tensor():
    def in_dev_shm(pid="self"):
        return Path(f"/proc/{pid}/maps").read_text().count("/dev/shm/")

    before = in_dev_shm()
    batches = iter(forking(Calls(lambda index: [torch.ones(3)] * 50, 40), num_workers=1))
    kept = [next(batches)]
    descriptors = len(os.listdir("/proc/self/fd"))
    kept += itertools.islice(batches, 30)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert max(in_dev_shm(), in_dev_shm(batches._workers[0].pid)) <= before


def test_a_deep_prefetch_never_blocks_both_ways():
    indices = [np.full(1 << 20, index) for index in range(12)]
    options = {"batch_size": None, "num_workers": 1, "prefetch_factor": 12, "timeout": PATIENCE}
    loader = forking(Calls(loading.as_it_is), sampler=indices, **options)
    assert [int(batch[-1]) for batch in loader] == list(range(12))


def local_exception():
    class Local(Exception):
        pass

    raise Local("cannot be pickled")


@pytest.mark.parametrize(
    ("fault", "kind", "said"),
    [
        (lambda: {}["absent"], KeyError, "worker process 1(.|\n)*in __getitem__(.|\n)*absent"),
        (local_exception, RuntimeError, "in local_exception(.|\n)*cannot be pickled"),
        (threading.Lock, TypeError, "sent a batch(.|\n)*cannot pickle"),
    ],
)
def test_a_workers_exception_arrives_in_its_batchs_place(fault, kind, said):
    dataset = Calls(lambda index: fault() if index == 1 else index, 4)
    batches = iter(forking(dataset, collate_fn=loading.as_it_is))
    assert next(batches) == [0]
    with pytest.raises(kind, match=said):
        next(batches)
    assert list(batches) == [[2], [3]]


def test_a_failed_collation_leaves_the_worker_usable():
    dataset = Calls(lambda index: (torch.ones(4), torch.ones(3 if index == 0 else 2)), 4)
    batches = iter(forking(dataset, batch_size=2, num_workers=1))
    with pytest.raises(RuntimeError, match="worker process 0"):
        next(batches)
    assert plain(list(batches)) == plain([[torch.ones(2, 4), torch.ones(2, 2)]])


def test_the_report_is_of_the_latest_epoch():
    loader = forking(range(4), persistent_workers=True)
    assert "No batch" in loader.report()
    list(loader)
    assert loader.report().startswith("4 batches")
    list(itertools.islice(loader, 2))
    assert loader.report().startswith("2 batches")


@pytest.mark.parametrize(
    ("batches", "first", "rest", "advice"),
    [
        (100, 0.1, 4, ["Add workers"]),
        (100, 3, 0.1, ["The workers keep up", "persistent_workers=True"]),
        (2, 6, 4, ["too few batches", "persistent_workers=True"]),
    ],
)
def test_the_reports_advice_follows_the_waits(batches, first, rest, advice):
    lines = Pace(0, batches, first, 10, rest).report(workers=2, persistent=False).splitlines()
    assert all(words in line for words, line in zip(advice, lines[1:], strict=True))


def test_a_timeout_can_be_waited_out():
    reading, writing = FORK.Pipe(duplex=False)
    batches = iter(forking(Calls(lambda index: reading.recv(), 1), num_workers=1, timeout=0.3))
    with pytest.raises(RuntimeError, match=r"timed out after 0\.3 seconds"):
        next(batches)
    writing.send(7)
    batches._timeout = PATIENCE
    assert next(batches) == 7


@pytest.mark.parametrize(
    "end", [lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: os._exit(0), sys.exit]
)
def test_a_worker_that_ends_is_an_error_even_with_no_signal_handler(end):
    def load():
        return list(forking(Calls(lambda index: end() if index == 3 else index), timeout=PATIENCE))

    handler = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    try:
        with ThreadPoolExecutor(1) as thread, pytest.raises(RuntimeError, match="exited unexp"):
            thread.submit(load).result(PATIENCE / 2)
    finally:
        signal.signal(signal.SIGCHLD, handler)


def test_leaving_early_stops_workers_that_wait_to_send(capfd):
    batches = iter(forking(Calls(lambda index: torch.zeros(1 << 20), 99), prefetch_factor=12))
    workers = batches._workers
    next(batches)
    del batches
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert capfd.readouterr().err == ""


def running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_busy_worker_does_not_outlive_a_killed_parent():
    reading, writing = FORK.Pipe(duplex=False)

    def hang(index):
        writing.send(os.getpid())
        time.sleep(2 * PATIENCE)

    parent = FORK.Process(target=lambda: list(forking(Calls(hang))))
    parent.start()
    workers = [reading.recv() for _ in range(2) if reading.poll(PATIENCE)]
    parent.kill()
    parent.join()
    assert len(workers) == 2
    until(lambda: not any(map(running, workers)))


class Pinnable:
    def __init__(self, samples):
        self.batch, self.pinned_by = data.default_collate(samples), None

    def pin_memory(self):
        self.pinned_by = threading.current_thread()
        return self


def test_pin_memory_goes_through_pytorchs_thread(monkeypatch):
    if not torch.accelerator.is_available():
        answers = {"is_available": True, "current_accelerator": torch.device("cuda")}
        for name in (*answers, "current_device_index", "set_device_index"):
            monkeypatch.setattr(torch.accelerator, name, lambda *_, n=name: answers.get(n, 0))
    loader = forking(torch.arange(12), batch_size=2, collate_fn=Pinnable, pin_memory=True)
    next(iter(loader))
    batches = list(loader)
    assert torch.equal(torch.cat([each.batch for each in batches]), torch.arange(12))
    assert batches[0].pinned_by not in (None, threading.current_thread())
    assert not batches[0].pinned_by.is_alive()


def downloaded(tensor, device):
    assert str(tensor.device) == device
    return tensor.cpu() if isinstance(tensor, torch.Tensor) else torch.from_dlpack(tensor.to("cpu"))


def labelled(index):
    return {"image": torch.full((3, 64, 64), index / 2), "label": index, "name": str(index)}


@pytest.mark.exchange
@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("kind", ["cuda", "rocm", "opencl"])
def test_batches_arrive_on_the_device(kind, workers):
    try:
        device = str(arrowdev.device(kind))
    except arrowdev.DeviceError as error:
        skip(kind, str(error))
    dataset = Calls(labelled, 14)
    options = {"num_workers": workers, "multiprocessing_context": FORK if workers else None}
    batches = list(DataLoader(dataset, 4, device=kind, pin_memory=True, **options))
    for batch in batches:
        batch.update({key: downloaded(batch[key], device) for key in ("image", "label")})
    assert plain(batches) == plain(list(data.DataLoader(dataset, 4)))


def test_cuda_means_what_it_does_to_pytorch(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", "7.0")
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 99)
    with pytest.raises(arrowdev.DeviceError, match="rocm"):
        next(iter(DataLoader(range(1), device=torch.device("cuda"))))


def test_uploads_start_ahead_and_come_straight_from_the_channel(fake):
    size = 3 * 64 * 64 * 4
    batches = iter(forking(Calls(labelled, 3), num_workers=1, prefetch_factor=3, device="cuda"))
    channel = batches._data_queue.end.channel
    until(lambda: channel.stats()[0]["unread_units"] == 3)
    with counted() as rise:
        next(batches)
    assert rise["bytes_host_to_device"] >= 3 * size
    assert rise["bytes_host_to_host"] < size
    assert len(list(batches)) == 2
