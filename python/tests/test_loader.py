"""arrowdev.torch.DataLoader, beside PyTorch's."""

import ctypes
import gc
import importlib
import inspect
import io
import itertools
import multiprocessing
import os
import pickle
import random
import resource
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from operator import getitem, itemgetter, methodcaller
from pathlib import Path

import numpy as np
import pytest

import arrowdev
import loading
from loading import WAYS, Calls, Samples, Shards, assert_same, data, ours, plain, torch
from support import PATIENCE, Guarded, counted, mapping_at, need, running, script, skip, until

DataLoader = ours.DataLoader
pytestmark = [
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore:.*(will create|no accelerator|set_vital):UserWarning"),
]
# `make test-training` runs all of these under forkserver too.
METHOD = os.environ.get("ARROWDEV_START_METHOD", "fork")
multiprocessing.set_forkserver_preload(["arrowdev.torch", "numpy.random", "pytest"])
HAS_IN_ORDER = "in_order" in inspect.signature(data.DataLoader).parameters
every_way = pytest.mark.parametrize("way", WAYS)


def loader_of(dataset, way="class", **options):
    return WAYS[way](dataset, **{"num_workers": 2, "multiprocessing_context": METHOD} | options)


def random_options(rng):
    """Gives a loader's arguments, and how many batches to take in each epoch."""
    pick = rng.choice
    options = {"num_workers": pick([0, 1, 2, 2, 3]), "pin_memory": pick([False, False, True])}
    source = pick(["map", "map", "map", "iterable", "pipe", "map pipe"])
    ordered = True
    if options["num_workers"]:
        ordered = source != "map" or pick([True, True, False]) or not HAS_IN_ORDER
        options |= {
            "multiprocessing_context": METHOD,
            "persistent_workers": pick([False, True]),
            "prefetch_factor": pick([None, 1, 3]),
            "timeout": pick([0, PATIENCE]),
            "worker_init_fn": pick([None, loading.shift_by_worker]) if ordered else None,
        } | ({} if ordered else {"in_order": False})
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
        return (
            kept if options.get("in_order", True) else [sorted(map(repr, epoch)) for epoch in kept]
        )

    assert_same(epochs, seed, list(WAYS)[seed % len(WAYS)])


def test_two_live_iterators_give_pytorchs_batches():
    def interleave(kind):
        loader = kind(Samples(6), 2, True, num_workers=1, multiprocessing_context=METHOD)
        return list(zip(loader, loader, strict=True))

    assert_same(interleave)


def test_it_takes_pytorchs_arguments_and_a_device():
    theirs = inspect.signature(data.DataLoader).parameters
    assert list(inspect.signature(DataLoader[int].__origin__).parameters) == [*theirs, "device"]
    copy = pickle.loads(pickle.dumps(loader_of(range(4), batch_size=2)))
    assert isinstance(copy, data.DataLoader)
    assert [batch.tolist() for batch in copy] == [[0, 1], [2, 3]]
    with pytest.raises(ValueError, match="multiprocessing_context"):
        DataLoader(range(4), num_workers=1, multiprocessing_context="thread")


def through_a_channel(loader):
    batch = next(iter(loader))
    return "arrowdev" in mapping_at(batch.data_ptr())


def test_enable_reaches_the_loaders_that_are_made_until_it_is_undone():
    class Theirs(data.DataLoader):
        def __init__(self):
            rows = torch.ones(2, 100_000)
            super().__init__(rows, num_workers=1, multiprocessing_context=METHOD)

    attributes, before = dict(vars(data.DataLoader)), Theirs()
    with ours.enable():
        with ours.enable():
            pass
        inside, alone = Theirs(), data.DataLoader(range(2))
        assert not through_a_channel(before)
    ours.enable()
    until_disabled = Theirs()
    ours.disable()
    assert list(map(through_a_channel, [inside, until_disabled, Theirs()])) == [True, True, False]
    assert dict(vars(data.DataLoader)) == attributes
    assert inside.multiprocessing_context.get_start_method() == METHOD
    assert (alone.multiprocessing_context, len(list(alone))) == (None, 2)
    with pytest.raises(ValueError, match="PyTorch's own transport"):
        ours.report(before)


def test_workers_that_are_added_later_use_the_channel():
    loader = DataLoader(torch.ones(2, 100_000))
    loader.num_workers, loader.prefetch_factor = 1, 2
    assert through_a_channel(loader)
    loader.num_workers = 0
    assert loader.multiprocessing_context is None


def test_enable_leaves_a_context_of_threads_alone():
    class Threads(multiprocessing.context.BaseContext):
        Process = threading.Thread

    threads = Threads()
    loader = loading.enabled(range(2), num_workers=1, multiprocessing_context=threads)
    assert loader.multiprocessing_context is threads


def double(queues):
    queues[1].put(2 * queues[0].get())


def test_a_loader_with_a_protocol_of_its_own_gets_ordinary_queues():
    context = ours.context(METHOD)
    queues = context.Queue(), context.Queue()
    process = context.Process(target=double, args=(queues,))
    process.start()
    queues[0].put(21)
    assert queues[1].get(timeout=PATIENCE) == 42
    process.join(PATIENCE)


@pytest.mark.parametrize("first", [True, False])
def test_a_subclasss_own_device_is_left_alone(first):
    class Theirs(DataLoader):
        def __init__(self):
            if first:
                self.device = "theirs"
            super().__init__(range(2), 2, num_workers=1, multiprocessing_context=METHOD)
            if not first:
                self.device = "theirs"

    loader = Theirs()
    assert (loader.device, [batch.tolist() for batch in loader]) == ("theirs", [[0, 1]])


def test_a_registered_reducer_carries_a_batch():
    loader = loader_of(range(2), batch_size=None, collate_fn=Guarded)
    assert [batch.value for batch in loader] == [0, 1]


@pytest.mark.parametrize(
    ("owner", "name", "value", "said"),
    [
        (torch, "__version__", "2.1.2+cpu", r"needs PyTorch 2\.3 or newer, and this is 2\.1\.2"),
        (sys.modules, "torch.utils.data._utils.collate", None, "has no .*_utils.collate"),
        (data._utils.worker, "_worker_loop", abs, "has no parameter collate_fn"),
    ],
)
def test_a_pytorch_that_could_crash_a_worker_is_refused_at_import(
    owner, name, value, said, monkeypatch
):
    (monkeypatch.setitem if owner is sys.modules else monkeypatch.setattr)(owner, name, value)
    for module in [module for module in sys.modules if module.startswith("arrowdev.torch")]:
        monkeypatch.delitem(sys.modules, module)
    with pytest.raises(ImportError, match=said) as refusal:
        importlib.import_module("arrowdev.torch")
    # Programs, and these tests, take ModuleNotFoundError to mean that PyTorch is not installed.
    assert type(refusal.value) is ImportError


class Counter(data.IterableDataset):
    """A stream with a state, and with more samples for each further worker."""

    at = 0

    def __iter__(self):
        worker = data.get_worker_info().id
        while self.at < 7 + 4 * worker:
            self.at += 1
            yield loading.sample(100 * worker + self.at, noisy=False)
        self.at = 0

    def state_dict(self):
        return {"at": torch.tensor(self.at)}

    def load_state_dict(self, state):
        self.at = int(state["at"])


@pytest.mark.parametrize(
    ("way", "dataset", "options"),
    [("context", Samples(15, noisy=False), {"shuffle": True}), ("enable", Counter(), {})],
)
def test_torchdatas_checkpoints_load_both_ways(way, dataset, options):
    theirs = need("torchdata.stateful_dataloader").StatefulDataLoader
    kinds = theirs, partial(WAYS[way], base=theirs)

    def make(kind):
        loading.seed_all(0)
        return kind(dataset, 2, num_workers=2, multiprocessing_context=METHOD, **options)

    whole = plain(list(make(theirs)))
    for saver, resumer in kinds, kinds[::-1]:
        first, second, file = make(saver), make(resumer), io.BytesIO()
        seen = list(itertools.islice(first, 3))
        torch.save(first.state_dict(), file)
        file.seek(0)
        second.load_state_dict(torch.load(file, weights_only=False))
        assert plain(seen + list(second)) == whole
        assert "batches took" in ours.report(second if saver is theirs else first)


def test_a_batch_that_torchdata_cannot_send_is_an_error_in_its_place():
    base = need("torchdata.stateful_dataloader").StatefulDataLoader
    dataset = Calls(partial(at_index, 1, a_lock), 2)
    batches = iter(loader_of(dataset, "context", base=base, collate_fn=loading.as_it_is))
    assert next(batches) == [0]
    with pytest.raises(TypeError, match="cannot pickle"):
        next(batches)


def test_importing_arrowdev_does_not_import_pytorch():
    result = script("import sys; from arrowdev import *; print('torch' in sys.modules)")
    assert (result.stdout, result.stderr) == ("False\n", "")


def test_batches_of_any_size_can_be_kept_and_changed():
    sizes = [1, 300_000, 5, 3_000_000, 0, 70_000] * 2
    dataset = [torch.full((size,), index, dtype=torch.int32) for index, size in enumerate(sizes)]
    loader = loader_of(dataset, persistent_workers=True)
    kept = [batch.add_(epoch) for epoch in (100, 200) for batch in loader]
    del loader
    for number, batch in enumerate(kept):
        epoch, index = divmod(number, len(sizes))
        assert torch.equal(batch, dataset[index][None] + 100 * (epoch + 1))


def copied_so_far(index):
    return torch.zeros(100_000), arrowdev.stats()["bytes_host_to_host"]


def own_collate(samples):
    return data.default_collate(samples)


@every_way
@pytest.mark.parametrize("collate_fn", [None, own_collate])
def test_collation_writes_straight_into_shared_memory(way, collate_fn):
    batches = list(loader_of(Calls(copied_so_far), way, num_workers=1, collate_fn=collate_fn))
    # Stacking is each batch's one copy.
    # The library does the stacking, and so counts it, only if PyTorch has DLPack's exchange API.
    stacked = (len(batches) - 1) * hasattr(torch.Tensor, "__dlpack_c_exchange_api__")
    assert (batches[-1][1] - batches[0][1]) // 400_000 == stacked
    assert "arrowdev" in mapping_at(batches[-1][0].data_ptr())


def negated(value):
    return torch.tensor([complex(0, value)]).conj().imag


ODD_SAMPLES = {
    "a lazy sign": [torch.ones(1), negated(2)],
    "a lazy conjugate": [torch.tensor([1j]), torch.tensor([2j]).conj()],
    "gaps": [torch.arange(4), torch.arange(8)[::2]],
    "another order": [torch.arange(6.0).view(2, 3), torch.arange(6.0).view(3, 2).T],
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


def odd_sample(index):
    return {name: pair[index] for name, pair in ODD_SAMPLES.items()}


def test_odd_samples_collate_as_in_pytorch():
    samples = Calls(odd_sample, 2)
    options = {"batch_size": 2, "num_workers": 1, "multiprocessing_context": METHOD}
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
        next(iter(loader_of(samples, batch_size=2, num_workers=1)))


def in_order_of(tensor, *order):
    return tensor.permute(order).contiguous().permute(np.argsort(order).tolist())


class Doubled(data.TensorDataset):
    def __getitem__(self, index):
        return tuple(2 * row for row in super().__getitem__(index))


def outcome(batches):
    """Gives the next batch with its strides, or the kind of error that came in its place."""
    try:
        batch = next(batches)
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        return type(error).__name__
    return [
        (part.stride(), part.requires_grad, part.int_repr() if part.is_quantized else part.detach())
        for part in batch
    ]


GRID = torch.arange(6 * 24.0).view(6, 2, 3, 4)
TABLE = data.TensorDataset(GRID, torch.arange(6))
ODD_INDICES = [
    *([5, 0, 5], (1, 2), range(3), [-1, 2], [0, 6], [-7], [], [True, False], [1.0], [2**63]),
    *(np.array([4, 1]), [np.int32(1), 3], np.array([[0, 1]]), np.array([True, False])),
    *(torch.tensor([3, 2]), list(torch.tensor([3, 2])), torch.tensor([[1], [2]])),
    *(torch.tensor([1, 0], dtype=torch.uint8), torch.tensor([-2]), [slice(2)], [[0, 1]]),
]


def odd_tensor_datasets():
    noise = torch.randint(-128, 128, (6, 16), dtype=torch.int8)
    kinds = "float16", "bfloat16", "float32", "complex64", "uint16", "float8_e5m2"
    bits = [noise.view(getattr(torch, kind)) for kind in kinds]
    yield data.TensorDataset(*bits[:4], *(column[:, 0] for column in bits[:4]), noise > 0)
    yield data.TensorDataset(GRID[:, 1, ::2], GRID[0, 0, 0, :1].expand(6), GRID.view(24, 6).T)
    yield from (data.TensorDataset(column[:, 0]) for column in bits[4:])
    odd = in_order_of(GRID, 0, 2, 3, 1), in_order_of(GRID[:, :1], 0, 2, 3, 1), torch.ones(6, 0)
    odd += GRID.clone().requires_grad_(), GRID.to_sparse(), GRID.as_subclass(loading.Marked)
    odd += torch.quantize_per_tensor(GRID, 2.0, 1, torch.quint8), (GRID * 1j).conj()
    yield from map(data.TensorDataset, odd)
    yield Doubled(GRID)
    yield data.Subset(data.Subset(TABLE, torch.tensor([5, 3, 1, 0])), np.array([3, -1, 0]))
    yield data.Subset(Doubled(GRID), [1, 2, 0])


@pytest.mark.filterwarnings("ignore:.*(quantize|TypedStorage)")
def test_a_tensor_datasets_batches_are_pytorchs_whatever_its_tensors():
    def use(kind):
        loaders = [kind(dataset, 2, shuffle=True) for dataset in odd_tensor_datasets()]
        return [outcome(iter(loader)) for loader in (*loaders, kind(TABLE, None))]

    assert_same(use)


@pytest.mark.filterwarnings("ignore:.*np.bool")
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("dataset", [TABLE, data.Subset(TABLE, [5, 4, 3, 2, 1, 0])])
def test_a_tensor_datasets_batches_are_pytorchs_whatever_the_indices(dataset, workers):
    def use(kind):
        options = {"num_workers": workers, "multiprocessing_context": METHOD if workers else None}
        batches = iter(kind(dataset, batch_sampler=ODD_INDICES, **options))
        return [outcome(batches) for _ in ODD_INDICES], list(batches)

    assert_same(use)


def forbid_stacking(worker):
    torch.stack = ours._private._native.stack = None


def test_a_tensor_dataset_is_gathered_and_in_a_worker_into_the_channel(monkeypatch):
    rows = torch.rand(8, 20_000)
    dataset = data.Subset(data.TensorDataset(rows), range(7, 0, -1))
    batches = list(loader_of(dataset, "enable", batch_size=4, worker_init_fn=forbid_stacking))
    assert "arrowdev" in mapping_at(batches[0][0].data_ptr())
    monkeypatch.setattr(torch, "stack", None)
    expected = plain([[rows.flip(0)[:4]], [rows.flip(0)[4:7]]])
    assert plain(batches) == plain(list(DataLoader(dataset, 4))) == expected


def test_a_tensor_dataset_is_not_gathered_past_a_programs_own_code(monkeypatch):
    assert next(iter(DataLoader(TABLE, 2, collate_fn=len))) == 2
    for kind in tuple, torch.Tensor:
        with monkeypatch.context() as patch:
            by_type = data._utils.collate.default_collate_fn_map
            patch.setitem(by_type, kind, lambda batch, collate_fn_map: "theirs")
            assert "theirs" in next(iter(DataLoader(TABLE, 2)))
    monkeypatch.setattr(data.TensorDataset, "__getitem__", lambda self, index: -index)
    assert next(iter(DataLoader(TABLE, 2))).tolist() == [0, -1]


def threads_after_making(size):
    return torch.ones(size), len(os.listdir("/proc/self/task"))


def test_a_worker_starts_no_thread_until_it_has_a_large_batch():
    sizes = [10, 1000, 10, 100_000, 10]
    loader = loader_of(Calls(threads_after_making), sampler=sizes, num_workers=1)
    threads = [int(count) for _, count in loader]
    assert threads[:4] == [threads[0]] * 4 and threads[4] > threads[0]


def tied(index):
    whole, array = torch.zeros(4), np.zeros(2)
    array.flags.writeable = False
    return [(whole, whole), (whole, whole[1:]), (array, array)][index]


@pytest.mark.parametrize("index", range(3))
def test_a_small_batch_is_writable_and_its_parts_share_what_they_did(index):
    options = {"sampler": [index], "num_workers": 1, "collate_fn": itemgetter(0)}
    ((first, second),) = loader_of(Calls(tied), **options)
    first += 1
    assert second[-1] == 1


class Switching(data.IterableDataset):
    """Worker 0 has only small samples, and the others a large one sooner or later."""

    def __iter__(self):
        worker = data.get_worker_info().id
        for n in range(6 + worker):
            yield torch.full((20_000 if worker and n == 2 * worker - 1 else 3,), 10 * worker + n)


def test_no_batch_is_lost_or_overtaken_as_workers_switch_to_the_channel():
    def use(kind):
        options = {"prefetch_factor": 8, "persistent_workers": True, "timeout": PATIENCE}
        loader = kind(Switching(), None, num_workers=3, multiprocessing_context=METHOD, **options)
        batches = iter(loader)
        # The ends of the streams are then in the channel while the first batches are in the pipes.
        if kind is DataLoader:
            until(lambda: batches._data_queue.qsize() == 7 + 8 + 8)
        return [*batches, *itertools.islice(loader, 2), *loader]

    assert_same(use)


def context_switches(pid):
    statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return [status.partition("voluntary_ctxt_switches")[2] for status in statuses]


@pytest.mark.slow
def test_idle_workers_do_not_wake_though_the_loop_keeps_a_large_batch():
    loader = loader_of(torch.ones(4, 1 << 18), persistent_workers=True)
    kept = list(loader)[-1]
    with arrowdev.ProcessPoolExecutor(1, multiprocessing.get_context(METHOD)) as pool:
        assert torch.equal(pool.submit(torch.neg, kept).result(), -kept)
        pids = [pool.submit(os.getpid).result(), *(w.pid for w in loader._iterator._workers)]

        def stay_asleep():
            before = list(map(context_switches, pids))
            time.sleep(2)
            return list(map(context_switches, pids)) == before

        until(stay_asleep)
    del kept
    until(lambda: loader._iterator._data_queue.channel.memory < 1 << 20)
    assert len(list(loader)) == 4


def faults_of_a_collection(index):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    gc.collect()
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


@pytest.mark.skipif("t" in sys.abiflags, reason="a free-threaded Python freezes nothing")
def test_a_workers_collector_copies_no_inherited_pages():
    assert next(iter(loader_of(Calls(faults_of_a_collection, 1), num_workers=1))) < 1000


class Lengths(list):
    def __getitem__(self, index):
        return sum(map(len, super().__getitem__(index)))


@pytest.mark.parametrize("size", [1, 25_000])
def test_the_report_tells_of_a_dataset_that_each_worker_has_copied(size):
    loader = loader_of(Lengths([[f"{n:4008}" for n in range(size)]]), sampler=[0] * 4)
    assert [int(batch) for batch in loader] == [4008 * size] * 4
    assert ("arrowdev.share" in loader.report()) == (size > 1)


def test_the_profiler_sees_the_wait_for_each_batch():
    batches = iter(loader_of(range(3), num_workers=1))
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


@pytest.mark.parametrize(
    ("keep_at", "form"), [(0, methodcaller("numpy")), (2, itemgetter((0, slice(1, None))))]
)
def test_what_a_collate_fn_keeps_is_not_overwritten(keep_at, form):
    dataset = [torch.full((20_000,), index + 1) for index in range(16)]

    def sums(kind):
        options = {"collate_fn": Mixer(keep_at, form), "multiprocessing_context": METHOD}
        return [batch[-1].sum() for batch in kind(dataset, num_workers=1, **options)]

    assert_same(sums)


def test_a_dataset_may_collate_ahead_for_itself():
    pipe = data.datapipes.iter.IterableWrapper(torch.arange(48).reshape(24, 2)).batch(2).collate()
    options = {"batch_size": None, "num_workers": 1, "multiprocessing_context": METHOD}
    assert_same(lambda kind: list(kind(pipe.shuffle(buffer_size=5), **options)))


def many_tensors(index):
    return [torch.ones(3)] * 50


def test_it_uses_no_dev_shm_and_no_descriptor_for_a_tensor():
    def in_dev_shm(pid="self"):
        return Path(f"/proc/{pid}/maps").read_text().count("/dev/shm/")

    before = in_dev_shm()
    batches = iter(loader_of(Calls(many_tensors, 40), num_workers=1))
    kept = [next(batches)]
    descriptors = len(os.listdir("/proc/self/fd"))
    kept += itertools.islice(batches, 30)
    assert len(os.listdir("/proc/self/fd")) <= descriptors
    assert max(in_dev_shm(), in_dev_shm(batches._workers[0].pid)) <= before


def test_a_deep_prefetch_never_blocks_both_ways():
    indices = [np.full(1 << 20, index) for index in range(12)]
    options = {"batch_size": None, "num_workers": 1, "prefetch_factor": 12, "timeout": PATIENCE}
    loader = loader_of(Calls(loading.as_it_is), sampler=indices, **options)
    assert [int(batch[-1]) for batch in loader] == list(range(12))


def at_index(chosen, fault, index):
    return fault() if index == chosen else index


def a_lock():
    return threading.Lock()


def local_exception():
    class Local(Exception):
        pass

    raise Local("cannot be pickled")


@pytest.mark.parametrize(
    ("fault", "kind", "said"),
    [
        (
            partial(getitem, {}, "absent"),
            KeyError,
            "worker process 1(.|\n)*in __getitem__(.|\n)*absent",
        ),
        (local_exception, RuntimeError, "in local_exception(.|\n)*cannot be pickled"),
        (a_lock, TypeError, "sent a batch(.|\n)*cannot pickle"),
    ],
)
def test_a_workers_exception_arrives_in_its_batchs_place(fault, kind, said):
    dataset = Calls(partial(at_index, 1, fault), 4)
    batches = iter(loader_of(dataset, collate_fn=loading.as_it_is))
    assert next(batches) == [0]
    with pytest.raises(kind, match=said):
        next(batches)
    assert list(batches) == [[2], [3]]


def test_a_failed_collation_leaves_the_worker_usable():
    dataset = [(torch.ones(4), torch.ones(3 if index == 0 else 2)) for index in range(4)]
    batches = iter(loader_of(dataset, batch_size=2, num_workers=1))
    with pytest.raises(RuntimeError, match="worker process 0"):
        next(batches)
    assert plain(list(batches)) == plain([[torch.ones(2, 4), torch.ones(2, 2)]])


@every_way
def test_the_report_is_of_the_latest_epoch(way):
    loader = loader_of(range(4), way, num_workers=1, persistent_workers=True)
    assert "No batch" in ours.report(loader)
    list(loader)
    assert ours.report(loader).startswith("4 batches")
    list(itertools.islice(loader, 2))
    assert ours.report(loader).startswith("2 batches")
    own = loader.report if way == "class" else loader.multiprocessing_context.report
    assert own() == ours.report() == ours.report(loader)
    assert "persistent_workers" not in own()


@pytest.mark.parametrize(
    ("times", "cores", "advice"),
    [
        ({"waited": 9, "busy": 19, "cpu": 19, "work": 19}, 8, "Add workers"),
        ({"waited": 9, "busy": 19, "cpu": 1, "work": 19}, 2, "Add workers"),
        ({"waited": 9, "busy": 19, "cpu": 15, "work": 15}, 2, "no spare core"),
        ({"waited": 9, "busy": 19, "cpu": 11, "work": 11}, 8, "no spare core"),
        ({"waited": 9, "busy": 8, "cpu": 6, "work": 6}, 2, "num_workers=0"),
        ({"waited": 9, "busy": 9, "cpu": 8, "work": 8, "workers": 1}, 8, "Add workers"),
        ({"waited": 0.1, "busy": 9, "cpu": 9, "work": 9}, 8, "The workers keep up"),
        ({"waited": None, "busy": 9, "cpu": 9, "work": 9}, 8, "The workers keep up"),
        ({"waited": None, "busy": 19, "cpu": 19, "work": 19}, 8, "Add workers"),
        ({"waited": 0.1, "to_first": 3}, 8, "persistent_workers=True"),
        ({"waited": 0.1, "to_first": 0.4, "work": 0.2, "to_last": 9}, 8, "num_workers=0"),
        ({"waited": 9, "busy": 8, "cpu": 6, "work": 6, "lent": 1 << 50}, 2, "no spare core"),
        ({"waited": 4, "batches": 2}, 8, "too few batches"),
    ],
)
def test_the_reports_advice_follows_the_times(times, cores, advice, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(cores))
    pace = ours._pace.Pace(**{"workers": 2, "batches": 100, "to_last": 10} | times)
    assert advice in pace.report().splitlines()[-1]


def compute(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


@pytest.mark.parametrize(
    ("work", "advice"), [(compute, "no spare core"), (time.sleep, "Add workers")]
)
def test_the_report_asks_for_more_workers_only_if_they_would_help(work, advice, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(2))
    loader = loader_of(Calls(work), sampler=[0.05] * 12, collate_fn=loading.as_it_is)
    list(loader)
    # The workers' times are as measured. The loop's depend on the machine's load, so they are
    # set to those of a loop that only waits.
    pace = ours._context.Context.latest
    pace.to_first, pace.to_last, pace.waited = 0, pace.work / 2, pace.work / 2
    assert advice in loader.report()


def test_the_iterators_queue_tells_how_many_batches_are_ready():
    batches = iter(loader_of(range(9), "enable"))
    until(lambda: batches._data_queue.qsize() == 4)
    assert len(list(batches)) == 9


def test_a_timeout_can_be_waited_out():
    reading, writing = multiprocessing.Pipe(duplex=False)
    batches = iter(
        loader_of(Calls(partial(at_index, 0, reading.recv), 1), num_workers=1, timeout=0.3)
    )
    with pytest.raises(RuntimeError, match=r"timed out after 0\.3 seconds"):
        next(batches)
    writing.send(7)
    batches._timeout = PATIENCE
    assert next(batches) == 7


@pytest.fixture
def no_signal_handler():
    """PyTorch's handler tells only the main thread, and not of a fork server's workers."""
    installed = data._utils.signal_handling
    installed._set_SIGCHLD_handler()
    handler = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    yield
    gc.collect()
    signal.signal(signal.SIGCHLD, handler)


@pytest.fixture
def pinning(monkeypatch):
    """Has PyTorch start its pinning thread, on a machine with no accelerator too."""
    if torch.cuda.is_available():
        return
    answers = {"is_available": True, "current_accelerator": torch.device("cuda")}
    calls = *answers, "current_device", "set_device", "current_device_index", "set_device_index"
    for module, name in itertools.product([torch.cuda, getattr(torch, "accelerator", None)], calls):
        if hasattr(module, name):
            monkeypatch.setattr(module, name, partial(answer, answers.get(name, 0), os.getpid()))


def answer(value, parent, *args):
    return value if os.getpid() == parent else False


KILL = partial(signal.raise_signal, signal.SIGKILL)


@pytest.mark.usefixtures("no_signal_handler", "pinning")
@pytest.mark.parametrize(
    ("way", "end", "options"),
    [
        ("class", KILL, {"timeout": PATIENCE}),
        ("class", sys.exit, {}),
        ("enable", partial(os._exit, 0), {}),
        ("context", KILL, {"pin_memory": True}),
    ],
)
def test_a_worker_that_ends_is_an_error_before_pytorch_would_look(way, end, options, monkeypatch):
    wait_for_data = data.dataloader._MultiProcessingDataLoaderIter._try_get_data
    monkeypatch.setattr(wait_for_data, "__defaults__", (4 * PATIENCE,))
    dataset = Calls(partial(at_index, 3, end))
    batches = iter(loader_of(dataset, way, collate_fn=loading.as_it_is, **options))
    said = rf"pid\(s\) {batches._workers[1].pid}\) exited unexpectedly"
    with ThreadPoolExecutor(1) as thread, pytest.raises(RuntimeError, match=said):
        thread.submit(list, batches).result(PATIENCE / 2)
    batches._shutdown_workers()


def zeros_or_death(size):
    return KILL() if size is None else torch.zeros(size)


@pytest.mark.usefixtures("no_signal_handler")
@pytest.mark.parametrize("sizes", [(1, 20_000), (20_000, 1), (20_000, 20_000)])
def test_a_workers_death_is_an_error_whichever_way_each_sends(sizes):
    batches = iter(loader_of(Calls(zeros_or_death), sampler=[*sizes, sizes[0], None]))
    with pytest.raises(RuntimeError, match=rf"pid\(s\) {batches._workers[1].pid}\) exited"):
        list(batches)
    batches._shutdown_workers()


def test_epochs_leave_no_descriptor_or_thread():
    def epoch():
        # An index this long waits for room in its worker's pipe.
        samples = [[1], list(range(100_000)), [1]]
        loader = loader_of(Calls(torch.tensor), sampler=samples, batch_size=None)
        assert [len(batch) for batch in loader] == [1, 100_000, 1]

    def usage():
        return len(os.listdir("/proc/self/fd")), threading.active_count()

    before = usage()
    # A fork server, once started, stays.
    epoch(), epoch()
    until(lambda: usage()[0] <= before[0] + 2 * (METHOD != "fork") and usage()[1] <= before[1])


@every_way
@pytest.mark.usefixtures("no_signal_handler")
def test_each_try_after_a_persistent_workers_death_names_it(way):
    loader = loader_of(range(8), way, persistent_workers=True)
    list(loader)
    worker = loader._iterator._workers[1]
    worker.kill()
    for _ in range(3):
        with pytest.raises(RuntimeError, match=rf"pid\(s\) {worker.pid}\) exited unexpectedly"):
            list(loader)
    loader._iterator._shutdown_workers()


@pytest.mark.parametrize("size", [7000, 1 << 20])
def test_leaving_early_stops_workers_that_wait_to_send(size, capfd):
    batches = iter(loader_of(Calls(torch.zeros), sampler=[size] * 99, prefetch_factor=24))
    workers = batches._workers
    next(batches)
    del batches
    assert [worker.exitcode for worker in workers] == [0, 0]
    assert capfd.readouterr().err == ""


def test_leaving_before_the_workers_have_started_is_quiet(capfd):
    for _ in range(3):
        batches = iter(loader_of(range(9)))
        workers = batches._workers
        del batches
        assert [worker.exitcode for worker in workers] == [0, 0]
    assert capfd.readouterr().err == ""


class SlowToArrive(list):
    def __reduce__(self):
        return arrive_late, (list(self),)


def arrive_late(samples):
    time.sleep(32)
    return samples


@pytest.mark.slow
def test_a_worker_that_is_slow_to_start_causes_no_warning():
    assert list(loader_of(SlowToArrive([7]), multiprocessing_context="forkserver")) == [7]


def hold_the_interpreter_lock(writing, index):
    writing.send(os.getpid())
    ctypes.PyDLL(None).sleep(2 * PATIENCE)


def load_all(dataset):
    list(loader_of(dataset))


def test_a_busy_worker_does_not_outlive_a_killed_parent():
    reading, writing = multiprocessing.Pipe(duplex=False)
    dataset = Calls(partial(hold_the_interpreter_lock, writing))
    parent = multiprocessing.get_context(METHOD).Process(target=load_all, args=(dataset,))
    parent.start()
    workers = [reading.recv() for _ in range(2) if reading.poll(PATIENCE)]
    parent.kill()
    parent.join()
    assert len(workers) == 2
    until(lambda: not any(map(running, workers)))


def pretend_to_use_cuda(worker):
    torch.cuda.is_initialized = lambda: True


def test_a_worker_that_uses_a_gpu_leaves_its_tensors_to_pytorchs_sharing():
    # A tensor in shared memory goes the same way as one on a GPU, and needs none.
    sample = {"shared": torch.zeros(3).share_memory_(), "array": np.ones(100_000)}
    options = {"batch_size": None, "num_workers": 1, "worker_init_fn": pretend_to_use_cuda}
    batches = iter(loader_of([sample], "enable", **options))
    batch = next(batches)
    batch["shared"] += 1
    assert (sample["shared"].tolist(), batch["array"].sum()) == ([1, 1, 1], 100_000)
    assert "arrowdev" in mapping_at(batch["array"].data_ptr())


def test_another_librarys_context_starts_the_workers_in_silence(capfd):
    context = need("loky.backend").get_context("loky")
    loader = loader_of(range(4), "enable", num_workers=1, multiprocessing_context=context)
    assert [int(batch) for batch in loader] == [0, 1, 2, 3]
    assert ours.report(loader).startswith("4 batches")
    assert capfd.readouterr().err == ""


class Pinnable:
    def __init__(self, samples):
        self.batch, self.pinned_by = data.default_collate(samples), None

    def pin_memory(self):
        self.pinned_by = threading.current_thread()
        return self


def test_pin_memory_goes_through_pytorchs_thread(pinning):
    loader = loader_of(torch.arange(12), batch_size=2, collate_fn=Pinnable, pin_memory=True)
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
    options = {"num_workers": workers, "multiprocessing_context": METHOD if workers else None}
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
    batches = iter(loader_of(Calls(labelled, 3), num_workers=1, prefetch_factor=3, device="cuda"))
    channel = batches._data_queue.channel
    until(lambda: channel.stats()[0]["unread_units"] == 3)
    with counted() as rise:
        next(batches)
    assert rise["bytes_host_to_device"] >= 3 * size
    assert rise["bytes_host_to_host"] < size
    assert len(list(batches)) == 2
