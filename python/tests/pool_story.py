"""A program with a random use of a pool, and a random ending: pool_story.py MODULE SEED.

It has one worker, which waits at a gate until the story needs it, so what it prints is repeatable.
"""

import importlib
import multiprocessing
import os
import random
import signal
import sys
import time


def remember(*semaphores):
    global started, gate
    started, gate = semaphores


def wait_at_gate():
    started.release()
    gate.acquire()
    return "opened"


def outcome(future):
    if future.cancelled():
        return "cancelled"
    return type(future.exception()).__name__ if future.exception() else len(future.result())


def main(module, seed):
    rng = random.Random(seed)
    context = multiprocessing.get_context(rng.choice(["fork", "forkserver"]))
    remember(context.Semaphore(0), context.Semaphore(0))
    base = importlib.import_module(module).ProcessPoolExecutor

    class Counting(base):
        submitted = 0

        def submit(self, fn, /, *args, **kwargs):
            self.submitted += 1
            return super().submit(fn, *args, **kwargs)

    pool = rng.choice([base, Counting])(1, context, remember, (started, gate))
    tasks = [(bytes, 3), (bytes, 1 << 20), (bytes.upper, bytes(1 << 20)), (int, "x"), (sys.exit, 2)]
    submitted = [pool.submit(*task) for task in [(wait_at_gate,), *rng.choices(tasks, k=7)]]
    for number, future in enumerate(submitted):
        future.add_done_callback(lambda f, n=number: print("callback", n, outcome(f), flush=True))
    rng.choice(submitted).add_done_callback(rng.choice([id, lambda _: 1 / 0]))
    started.acquire()
    # This wakes the manager, which then fills the call queue.
    submitted.append(pool.submit(str))
    while not submitted[2].running():
        time.sleep(0.001)
    print(getattr(pool, "submitted", None), [future.running() for future in submitted], flush=True)

    ending = ENDINGS[seed % len(ENDINGS)]
    if ending in ("kill the worker", "interrupt the worker"):
        (worker,) = pool._processes
        os.kill(worker, signal.SIGKILL if ending == "kill the worker" else signal.SIGINT)
        pool.shutdown()
        return
    print([rng.choice(submitted).cancel() for _ in range(3)], flush=True)
    if ending == "cancel":
        pool.shutdown(wait=False, cancel_futures=True)
        while not submitted[-1].cancelled() or not all(f.done() for f in submitted[3:]):
            time.sleep(0.001)
    elif ending == "shut down twice":
        pool.shutdown(wait=False)
        pool.shutdown()
    elif ending == "drop":
        del pool
    gate.release()
    if ending == "submit late":
        pool.shutdown()
        pool.submit(int)
    elif ending == "ctrl-c":
        with pool:
            signal.raise_signal(signal.SIGINT)
    elif ending == "exit":
        sys.exit(5)


ENDINGS = (
    "kill the worker",
    "cancel",
    "ctrl-c",
    "drop",
    "interrupt the worker",
    "exit",
    "shut down twice",
    "submit late",
    "return",
)

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(sys.argv[1], int(sys.argv[2]))
