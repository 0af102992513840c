"""arrowdev.ProcessPoolExecutor, beside the standard one."""

import asyncio
import gc
import multiprocessing
import os
import random
import signal
import threading
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool

import numpy as np
import pytest

import arrowdev
from support import MIB, PATIENCE, START_METHODS, counted, need, script, until

FORK = multiprocessing.get_context("fork")
KINDS = futures.ProcessPoolExecutor, arrowdev.ProcessPoolExecutor
both = pytest.mark.parametrize("kind", KINDS, ids=["standard", "ours"])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
state = {}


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


@pytest.mark.parametrize("seed", range(int(os.environ.get("ARROWDEV_SEEDS", 2))))
def test_random_work_has_the_standard_outcomes(seed):
    def work(kind):
        pick = random.Random(seed).choice
        options = pick([{}, {"initializer": remember, "initargs": (seed,)}])
        errors = [KeyError("k"), EOFError(), BrokenPipeError(), SystemExit(3), StopIteration()]
        with kind(pick([1, 2, 3]), FORK, **options) as pool:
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
        running = pool.submit(wait_at_gate)
        assert gate[0].acquire(timeout=PATIENCE)
        killed = pool.submit(signal.raise_signal, signal.SIGKILL)
        for future in running, killed:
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
        running, waiting = pool.submit(wait_at_gate), pool.submit(int)
        assert gate[0].acquire(timeout=PATIENCE)
        getattr(pool, stop)()
        assert isinstance(running.exception(PATIENCE), BrokenProcessPool)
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


def test_a_busy_worker_does_not_outlive_a_killed_parent():
    # The script's output ends only when every process that shares it has gone.
    result = script(f"""
        import multiprocessing, time, arrowdev
        pool = arrowdev.ProcessPoolExecutor(1, multiprocessing.get_context("fork"))
        pool.submit(exec, "import os, time; os.kill(os.getppid(), 9); time.sleep({4 * PATIENCE})")
        time.sleep({PATIENCE})
    """)
    assert (result.returncode, result.stderr) == (-signal.SIGKILL, "")
