"""arrowdev.ProcessPoolExecutor, beside the standard one."""

import asyncio
import gc
import itertools
import multiprocessing
import os
import random
import re
import resource
import signal
import subprocess
import sys
import textwrap
import threading
import time
import traceback
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import numpy as np
import pytest

import arrowdev
from support import (
    MIB,
    PATIENCE,
    START_METHODS,
    Guarded,
    counted,
    mapping_at,
    need,
    run,
    running,
    script,
    until,
)

FORK = multiprocessing.get_context("fork")
KINDS = futures.ProcessPoolExecutor, arrowdev.ProcessPoolExecutor
both = pytest.mark.parametrize("kind", KINDS, ids=["standard", "ours"])
pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning"),
]
SEEDS = int(os.environ.get("ARROWDEV_SEEDS", 2))
state = {}


@pytest.fixture(autouse=True)
def _managers_end(_nothing_leaks):
    """A pool that is dropped, or shut down with no wait, closes its channels a moment later."""
    before = set(threading.enumerate())
    yield
    until(lambda: all(thread.daemon for thread in set(threading.enumerate()) - before))


def remember(value):
    state["value"] = value


def echo(*args, **kwargs):
    return args, kwargs, state.get("value")


def throw(error):
    raise error


def ramp(size):
    return np.arange(size)


def wait_at_gate():
    started, gate = state["value"]
    started.release()
    assert gate.acquire(timeout=PATIENCE)
    return os.getpid()


def outcome(get):
    try:
        result = get()
    except BaseException as error:
        return type(error), error.args, "in throw" in str(error.__cause__)
    return (result.dtype, result.tobytes()) if isinstance(result, np.ndarray) else repr(result)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_random_work_has_the_standard_outcomes(seed):
    def work(kind):
        pick = random.Random(seed).choice
        context = multiprocessing.get_context("forkserver" if seed % 2 else "fork")
        options = pick([{}, {"initializer": remember, "initargs": (seed,)}])
        errors = [KeyError("k"), EOFError(), BrokenPipeError(), SystemExit(3), StopIteration()]
        with kind(pick([1, 2, 3]), context, **options) as pool:
            calls = [
                lambda: pool.submit(
                    echo, pick([None, b"x" * 5000, "y" * 70_000, {1: [2.5]}]), fn=pick("ab")
                ),
                lambda: pool.submit(ramp, pick([0, 9, 200_000])),
                lambda: pool.submit(np.flip, ramp(pick([1, 100_000]))),
                lambda: pool.submit(throw, pick(errors)),
                lambda: pool.submit(threading.Lock),
                lambda: pool.submit(echo, threading.Lock()),
            ]
            submitted = [pick(calls)() for _ in range(20)]
            divisors = range(pick([-9, 9]), 0 if seed % 2 else 20, pick([-1, 1]))
            mapped = pool.map(divmod, range(30), divisors, chunksize=pick([1, 4]))
            seen = [outcome(mapped.__next__) for _ in range(12)]
            seen += [outcome(lambda f=f: f.result(PATIENCE)) for f in submitted]
        return [*seen, outcome(lambda: pool.submit(int))]

    assert work(arrowdev.ProcessPoolExecutor) == work(futures.ProcessPoolExecutor)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"max_workers": 0}, ValueError),
        ({"initializer": 1}, TypeError),
        ({"max_tasks_per_child": 0}, ValueError),
        ({"max_tasks_per_child": 1.0}, TypeError),
        ({"max_tasks_per_child": 1, "mp_context": FORK}, ValueError),
    ],
)
def test_wrong_arguments_are_refused(options, error):
    with pytest.raises(error, match=next(iter(options))):
        arrowdev.ProcessPoolExecutor(**options)


def same(obj):
    return obj


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_frame_keeps_its_type_and_outlives_the_pool(library):
    module, columns = need(library), {"n": np.arange(MIB), "x": np.ones(MIB)}
    frame = module.table(columns) if library == "pyarrow" else module.DataFrame(columns)
    # Polars' threads do not survive a fork.
    context = multiprocessing.get_context("spawn") if library == "polars" else FORK
    with arrowdev.ProcessPoolExecutor(1, context) as pool, counted() as rise:
        result = pool.submit(same, frame).result(PATIENCE)
    assert type(result) is type(frame)
    assert result.equals(frame)
    assert 16 * MIB <= rise["bytes_host_to_host"] < 17 * MIB


@pytest.mark.parametrize("method", START_METHODS[1:])
def test_a_worker_is_replaced_after_max_tasks_per_child(method):
    context = multiprocessing.get_context(method)
    with arrowdev.ProcessPoolExecutor(1, context, max_tasks_per_child=2) as pool:
        submitted = [pool.submit(os.getpid) for _ in range(4)]
    first, second, third, fourth = (future.result(0) for future in submitted)
    assert first == second != third == fourth


@pytest.fixture
def gate():
    return FORK.Semaphore(0), FORK.Semaphore(0)


@both
def test_only_tasks_that_have_not_started_are_cancelled(kind, gate):
    pool = kind(1, FORK, remember, (gate,))
    first, *waiting = [pool.submit(wait_at_gate)] + [pool.submit(int) for _ in range(9)]
    assert gate[0].acquire(timeout=PATIENCE)
    assert (first.running(), first.cancel(), waiting[-1].cancel()) == (True, False, True)
    with pytest.raises(futures.TimeoutError):
        next(pool.map(int, "1", timeout=0.01))
    pool.shutdown(wait=False, cancel_futures=True)
    until(waiting[-2].cancelled)
    gate[1].release()
    worker = first.result(PATIENCE)
    until(lambda: worker not in [child.pid for child in multiprocessing.active_children()])


@both
def test_a_long_task_holds_up_no_other(kind, gate):
    with kind(2, FORK, remember, (gate,)) as pool:
        slow = pool.submit(wait_at_gate)
        assert list(pool.map(abs, range(-20, 0), timeout=PATIENCE)) == list(range(20, 0, -1))
        assert not slow.done()
        gate[1].release()


@both
def test_a_killed_worker_breaks_every_task(kind, gate):
    with kind(2, FORK, remember, (gate,)) as pool:
        busy = pool.submit(wait_at_gate)
        assert gate[0].acquire(timeout=PATIENCE)
        killed = pool.submit(signal.raise_signal, signal.SIGKILL)
        for future in busy, killed:
            assert isinstance(future.exception(PATIENCE), BrokenProcessPool)
        with pytest.raises(BrokenProcessPool):
            pool.submit(int)


class Unloadable:
    def __reduce__(self):
        return throw, (TimeoutError("while unpickling"),)


@both
@pytest.mark.parametrize(
    ("options", "task"),
    [
        ({"initializer": throw, "initargs": (KeyError(),)}, (int,)),
        ({}, (os._exit, 0)),
        ({}, (Unloadable,)),
        ({}, (id, Unloadable())),
    ],
)
def test_what_else_breaks_a_pool(kind, options, task):
    with kind(1, FORK, **options) as pool:
        assert isinstance(pool.submit(*task).exception(PATIENCE), BrokenProcessPool)


def test_a_worker_that_dies_as_it_starts_breaks_the_pool():
    context = multiprocessing.get_context("spawn")
    with arrowdev.ProcessPoolExecutor(1, context, print, (Unloadable(),)) as pool:
        assert isinstance(pool.submit(int).exception(PATIENCE), BrokenProcessPool)


@pytest.mark.parametrize("stop", ["terminate_workers", "kill_workers"])
def test_workers_can_be_stopped_in_mid_task(stop, gate):
    with arrowdev.ProcessPoolExecutor(1, FORK, remember, (gate,)) as pool:
        busy, *_, waiting = [pool.submit(wait_at_gate)] + [pool.submit(int) for _ in range(9)]
        assert gate[0].acquire(timeout=PATIENCE)
        getattr(pool, stop)()
        assert isinstance(busy.exception(PATIENCE), BrokenProcessPool)
        assert waiting.cancelled()


def test_asyncio_runs_tasks_in_it():
    async def main(pool):
        loop = asyncio.get_running_loop()
        return await asyncio.gather(*(loop.run_in_executor(pool, ramp, n) for n in range(5)))

    with arrowdev.ProcessPoolExecutor(2, FORK) as pool:
        assert [len(result) for result in asyncio.run(main(pool))] == list(range(5))


def test_a_dropped_pool_finishes_its_tasks_and_then_its_workers(gate):
    future = arrowdev.ProcessPoolExecutor(1, FORK, remember, (gate,)).submit(wait_at_gate)
    gc.collect()
    gate[1].release()
    worker = future.result(PATIENCE)
    until(lambda: worker not in [child.pid for child in multiprocessing.active_children()])


def test_exit_waits_for_the_tasks_of_a_pool_that_was_not_shut_down():
    result = script("""
        import time, arrowdev
        pool = arrowdev.ProcessPoolExecutor(1)
        pool.submit(time.sleep, 0.2)
        pool.submit(print, "last", flush=True)
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "last\n", "")


@pytest.mark.parametrize("method", START_METHODS)
def test_a_worker_that_holds_the_interpreter_lock_does_not_outlive_a_killed_parent(method):
    # The parent also forks a bystander, which lives until this pipe closes.
    reading, writing = os.pipe()
    source = f"""
        import multiprocessing, os, time, arrowdev
        pool = arrowdev.ProcessPoolExecutor(1, multiprocessing.get_context({method!r}))
        print(pool.submit(os.getpid).result(), flush=True)
        if os.fork() == 0:
            os._exit(len(os.read({reading}, 1)))
        stuck = "import ctypes, os; os.kill(%d, 9); ctypes.PyDLL(None).sleep({4 * PATIENCE})"
        pool.submit(exec, stuck % os.getpid())
        time.sleep({PATIENCE})
    """
    command = sys.executable, "-W", "ignore", "-c", textwrap.dedent(source)
    with subprocess.Popen(command, stdout=subprocess.PIPE, pass_fds=[reading]) as parent:
        try:
            worker = int(parent.stdout.readline())
            assert parent.wait(PATIENCE) == -signal.SIGKILL
            until(lambda: not running(worker))
        finally:
            os.close(reading)
            os.close(writing)


def test_workers_outlive_the_thread_that_started_them():
    with arrowdev.ProcessPoolExecutor(1, FORK) as pool:
        with futures.ThreadPoolExecutor(1) as thread:
            worker = thread.submit(lambda: pool.submit(os.getpid).result()).result(PATIENCE)
        assert pool.submit(os.getpid).result(PATIENCE) == worker


@pytest.mark.parametrize("seed", range(3 * SEEDS))
def test_a_random_program_prints_and_exits_as_with_the_standard_pool(seed):
    def story(module):
        result = run(Path(__file__).with_name("pool_story.py"), module, seed)
        # Frames and addresses differ, as does the sentence that names a dead worker.
        said = re.sub(r"(?m)^ .*\n|0x\w+| Process \d+ ended.*", "", result.stderr)
        return result.returncode, result.stdout, said

    # At exit the standard pool of an older Python sometimes writes to a pipe that it has closed.
    while "Bad file descriptor" in (theirs := story("concurrent.futures"))[2]:
        continue
    assert "callback" in theirs[1]
    assert story("arrowdev") == theirs


@pytest.mark.parametrize("task", [(int,), (bytes, MIB), (os._exit, 1)])
def test_callbacks_run_one_at_a_time_and_under_no_lock_of_the_pools(task, gate):
    count, refusals = 0, []

    def add_one(future):
        nonlocal count
        before = count
        time.sleep(0.0001)
        count = before + 1
        try:
            pool.submit(int)
        except RuntimeError as error:
            refusals.append(error)

    with arrowdev.ProcessPoolExecutor(2, FORK, remember, (gate,)) as pool:
        for each in [(wait_at_gate,)] * 2 + [task] * 98:
            pool.submit(*each).add_done_callback(add_one)
        gate[1].release()
        gate[1].release()
        until(lambda: count == 100)
    assert len(refusals) >= 98 if task[0] is os._exit else len(refusals) <= 1


def interrupt_at(step):
    """Gives a profiler that raises where a signal's handler could: as calls start and return."""
    parent, steps = os.getpid(), itertools.count()

    def profile(frame, event, argument):
        callers = {caller.f_code.co_name for caller, _ in traceback.walk_stack(frame)}
        counts = event in ("call", "c_return") and "submit" in callers
        if counts and os.getpid() == parent and next(steps) == step:
            raise KeyboardInterrupt

    return profile


# Python drops an exception that is raised in a finalizer or a fork hook.
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("first", [True, False], ids=["first submit", "later submit"])
def test_ctrl_c_anywhere_in_submit_leaves_a_pool_that_works_and_ends(first):
    # The first submit takes about 300 steps, and a later one about 20. More seeds try more of them.
    stride = max(1, (60 if first else 6) // SEEDS)
    interrupted = 0
    for step in range(0, 330 if first else 24, stride):
        with arrowdev.ProcessPoolExecutor(2, FORK) as pool:
            if not first:
                pool.submit(int)
            sys.setprofile(interrupt_at(step))
            try:
                pool.submit(int)
            except KeyboardInterrupt:
                interrupted += 1
            finally:
                sys.setprofile(None)
            if step // stride % 2:
                assert pool.submit(abs, -7).result(PATIENCE) == 7
                assert len(pool._processes) == 2
        until(lambda: not multiprocessing.active_children())
    assert interrupted >= 5


def add_one_to(tensor):
    tensor += 1


def test_a_tensor_that_was_shared_stays_shared_and_no_other_becomes_so(torch):
    shared, private = torch.zeros(3).share_memory_(), torch.zeros(3)
    large = torch.zeros(MIB, dtype=torch.int8).share_memory_()
    with arrowdev.ProcessPoolExecutor(1, FORK) as pool, counted() as rise:
        list(pool.map(add_one_to, [shared, private, large[1:3]] * 4))
        returned, beside = pool.submit(same, (shared, private)).result(PATIENCE)
    assert (shared.tolist(), large[:4].tolist()) == ([4, 4, 4], [0, 4, 4, 0])
    assert returned.data_ptr() == shared.data_ptr()
    assert (private.tolist(), private.is_shared(), beside.is_shared()) == ([0, 0, 0], False, False)
    assert rise["bytes_host_to_host"] < MIB


@pytest.mark.parametrize("size", [1, MIB])
def test_a_registered_reducer_is_used_both_ways(size):
    with arrowdev.ProcessPoolExecutor(1, FORK) as pool:
        guarded = pool.submit(same, Guarded(np.arange(size))).result(PATIENCE)
    assert np.array_equal(guarded.value, np.arange(size))


@both
def test_a_stuck_worker_can_be_killed_through_the_private_table(kind, gate):
    with kind(1, FORK, remember, (gate,)) as pool:
        stuck = pool.submit(wait_at_gate)
        assert gate[0].acquire(timeout=PATIENCE)
        assert (pool._mp_context, list(pool._pending_work_items), pool._broken) == (
            FORK,
            [0],
            False,
        )
        for process in pool._processes.values():
            process.kill()
    assert isinstance(stuck.exception(0), BrokenProcessPool)


@pytest.mark.parametrize("method", ["fork", "forkserver"])
@pytest.mark.parametrize(
    ("task", "status"), [((os._exit, 3), "3"), ((signal.raise_signal, 9), r"-9 \(Killed\)")]
)
def test_a_crash_gives_the_process_id_and_the_exit_status(method, task, status):
    with arrowdev.ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        worker = pool.submit(os.getpid).result(PATIENCE)
        for call in pool.submit(*task).result, lambda: pool.submit(int):
            with pytest.raises(
                BrokenProcessPool, match=f"{worker} ended with exit status {status}"
            ):
                call()


def test_a_pool_breaks_while_large_tasks_wait_for_space(gate):
    with arrowdev.ProcessPoolExecutor(6, FORK, lambda: gate[1].acquire(timeout=PATIENCE)) as pool:
        submitted = [pool.submit(len, bytes(8 * MIB)) for _ in range(9)]
        until(
            lambda: pool._channels._tasks and pool._channels._tasks.stats()[0]["unread_units"] > 3
        )
        next(iter(pool._processes.values())).kill()
    assert {type(future.exception(0)) for future in submitted} == {BrokenProcessPool}


def in_channel(array):
    return "arrowdev" in mapping_at(array.ctypes.data)


def flip_together(values):
    state["value"].wait(PATIENCE)
    return values[::-1], in_channel(values)


@pytest.mark.parametrize("workers", [8, pytest.param(128, marks=pytest.mark.slow)])
def test_a_worker_takes_three_descriptors_though_every_one_moves_large_items(workers):
    arrowdev.stats()
    before = len(os.listdir("/proc/self/fd"))
    with arrowdev.ProcessPoolExecutor(workers, FORK, remember, (FORK.Barrier(workers),)) as pool:
        tasks = [np.arange(20_000) + n for n in range(2 * workers)]
        results = list(pool.map(flip_together, tasks, timeout=PATIENCE))
        assert len(os.listdir("/proc/self/fd")) - before <= 3 * workers + 24
    assert [(int(values[-1]), shared, in_channel(values)) for values, shared in results] == [
        (n, True, True) for n in range(2 * workers)
    ]


@pytest.mark.parametrize("method", START_METHODS)
def test_no_process_starts_the_library_until_there_is_a_large_item(method):
    source = f"""
        import multiprocessing, os, arrowdev
        with arrowdev.ProcessPoolExecutor(1, multiprocessing.get_context({method!r})) as pool:
            for size in 100, 1 << 20:
                pool.submit(bytes, size).result()
                print(len(pool.submit(os.listdir, "/proc/self/task").result()) > 1)
                print("libarrowdev" in open("/proc/self/maps").read())
    """
    environment = {k: v for k, v in os.environ.items() if k != "ARROWDEV_LIBRARY"}
    result = script(source, env=environment)
    assert (result.stdout.split(), result.stderr) == (["False"] * 2 + ["True"] * 2, "")


def leave_no_room_for_the_library():
    taken = int(re.findall(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[0]) << 10
    resource.setrlimit(resource.RLIMIT_AS, (taken + 100 * MIB,) * 2)


def test_a_worker_that_cannot_start_the_library_uses_the_pipes(capfd):
    tasks = [np.arange(100_000) + n for n in range(12)]
    with arrowdev.ProcessPoolExecutor(2, FORK, leave_no_room_for_the_library) as pool:
        results = list(pool.map(np.negative, tasks, timeout=PATIENCE))
    assert np.array_equal(results, np.negative(tasks))
    assert capfd.readouterr().err == ""


def test_replaced_workers_keep_using_shared_memory():
    context = multiprocessing.get_context("forkserver")
    with arrowdev.ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        results = list(pool.map(np.negative, [np.full(MIB, n) for n in range(3)], timeout=PATIENCE))
    assert [(int(each[-1]), in_channel(each)) for each in results] == [(-n, True) for n in range(3)]


def test_another_librarys_context_starts_the_workers_in_silence():
    need("loky")
    result = script("""
        import time, arrowdev, loky.backend
        with arrowdev.ProcessPoolExecutor(2, loky.backend.get_context("loky")) as pool:
            pool.submit(time.sleep, 0.6).result()
            print(pool.submit(bytes.upper, b"a" * 100_000).result()[-2:])
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "b'AA'\n", "")


def test_tasks_run_together_where_threads_are_coroutines():
    need("gevent")
    result = script(f"""
        from gevent import monkey
        monkey.patch_all()
        import multiprocessing, arrowdev
        context = multiprocessing.get_context("fork")
        barrier = context.Barrier(3)
        def meet(data):
            barrier.wait({PATIENCE})
            return data
        with arrowdev.ProcessPoolExecutor(3, context) as pool:
            print(sum(map(len, pool.map(meet, [b"a"] * 3 + [bytes(9_000_000)] * 12))))
    """)
    assert (result.returncode, result.stdout, result.stderr) == (0, "108000003\n", "")
