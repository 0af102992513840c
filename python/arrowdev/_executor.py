"""The standard process pool, over channels.

A ThreadPoolExecutor supplies the futures, the queue, cancellation and the wait at exit. Each of its
threads borrows a worker process, sends it one task and waits for the answer.
"""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool, _ExceptionWithTraceback
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.context import BaseContext
from multiprocessing.util import Finalize
from typing import Any, ParamSpec, TypeVar

from . import Channel
from ._children import PEER_GONE, abandon, exit_with_parent, packed, unpacked

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Task = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]
_START_POLL_SECONDS = 0.2


@dataclass(frozen=True)
class _Settings:
    context: Any
    initializer: Callable[..., object] | None
    initargs: tuple[Any, ...]
    max_tasks: int | None


def _serve(
    tasks: Channel, answers: Channel, initializer: Callable[..., object] | None, initargs: Any
) -> None:
    """A worker's life. Its first message says that it has started, and each later one answers."""
    exit_with_parent()
    with suppress(*PEER_GONE):
        answers.send(None)
    if initializer is not None:
        try:
            initializer(*initargs)
        except BaseException:
            logging.getLogger("concurrent.futures").critical(
                "Exception in initializer:", exc_info=True
            )
            return
    with suppress(*PEER_GONE):
        while True:
            _answer(answers, *unpacked(tasks.recv()))


def _answer(answers: Channel, function: Callable[..., Any], args: Any, kwargs: Any) -> None:
    try:
        answer: object = function(*args, **kwargs), None
    except BaseException as error:
        answer = _failure(error)
    try:
        answers.send(packed(answer))
    except Exception as error:
        answers.send(_failure(error))


def _failure(error: Any) -> tuple[None, object]:
    return None, _ExceptionWithTraceback(error, error.__traceback__)


class _Worker:
    """One process at a time, with a channel each way. Only the thread that borrowed it uses it."""

    def __init__(self, settings: _Settings) -> None:
        self._settings = settings
        self._start()

    def _start(self) -> None:
        settings = self._settings
        self._tasks, self._answers = Channel(keep_types=True), Channel(keep_types=True)
        self._writer = self._tasks.writer()
        arguments = self._tasks, self._answers, settings.initializer, settings.initargs
        process = settings.context.Process(target=_serve, args=arguments)
        process.start()
        self.process, self._served, self._dismissed = process, 0, False
        self._heard_from = False

    def run(self, task: _Task) -> tuple[Any, BaseException | None]:
        """Gives the task's result and exception. If this raises, the worker is of no more use."""
        if self._dismissed:
            self.process.join()
            self._start()
        # A channel reports only the death of a process that has used it.
        while not self._heard_from:
            try:
                self._answers.recv(_START_POLL_SECONDS)
                self._heard_from = True
            except TimeoutError:
                if not self.process.is_alive():
                    raise ChildProcessError("the worker ended as it was starting") from None
        try:
            self._writer.send(packed(task))
        except PEER_GONE:
            raise
        except Exception as error:
            return None, error
        answer: tuple[Any, BaseException | None] = unpacked(self._answers.recv())
        self._served += 1
        if self._served == self._settings.max_tasks:
            self.dismiss()
        return answer

    def dismiss(self) -> None:
        """Tells the process to exit, and does not wait."""
        if not self._dismissed:
            self._dismissed = True
            self._tasks.close()
            abandon(self._answers)


class _Pool:
    """The workers. It is apart from the executor so that tasks outlive a dropped executor."""

    def __init__(self, settings: _Settings, size: int) -> None:
        self._settings, self._size = settings, size
        self.workers: list[_Worker] = []
        self._idle: list[_Worker] = []
        self._unfinished: set[futures.Future[Any]] = set()
        self.closed = False
        self.broken: BaseException | None = None

    def provide(self) -> None:
        """Starts the workers that one more task needs, so that `run` always finds one idle."""
        if len(self.workers) == self._size:
            return
        needed = 1 + sum(not future.done() for future in self._unfinished.copy())
        if self._settings.context.get_start_method() == "fork":
            # Forking is safe only before there are threads.
            needed = self._size
        while len(self.workers) < min(needed, self._size):
            self.workers.append(_Worker(self._settings))
            self._idle.append(self.workers[-1])

    def track(self, future: futures.Future[Any]) -> None:
        self._unfinished.add(future)
        future.add_done_callback(self._forget)

    def _forget(self, future: futures.Future[Any]) -> None:
        self._unfinished.discard(future)
        if self.closed:
            self.close()

    def require_whole(self) -> None:
        if self.broken is not None:
            raise BrokenProcessPool(
                "a worker process ended abruptly or could not pass on a task or a result, "
                "so the process pool is not usable any more"
            ) from self.broken

    def run(self, task: _Task) -> Any:
        self.require_whole()
        worker = self._idle.pop()
        try:
            result, error = worker.run(task)
        except BaseException as cause:
            self.broken = self.broken or cause
            for each in self.workers:
                each.process.terminate()
            self.require_whole()
        finally:
            self._idle.append(worker)
        if error is None:
            return result
        try:
            raise error
        finally:
            # The traceback keeps this frame, which must keep neither it nor the arguments.
            del error, task

    def close(self) -> None:
        """Dismisses the workers after the last task. It takes no lock, as a finalizer calls it."""
        self.closed = True
        if not self._unfinished:
            with suppress(IndexError):
                while True:
                    self._idle.pop().dismiss()


class ProcessPoolExecutor(futures.ProcessPoolExecutor):
    """concurrent.futures.ProcessPoolExecutor, with arguments and results in shared memory.

    Arrays, tensors, frames and tables are copied once, and arrive with the type that they had.
    """

    __module__ = "arrowdev"

    # The base class gives `map`. Its constructor is not called, since that makes its queues.
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: BaseContext | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        if max_workers is None:
            max_workers = getattr(os, "process_cpu_count", os.cpu_count)() or 1
        if max_workers <= 0:
            raise ValueError("max_workers must be greater than 0")
        if initializer is not None and not callable(initializer):
            raise TypeError("initializer must be a callable")
        if mp_context is None:
            mp_context = multiprocessing.get_context("spawn" if max_tasks_per_child else None)
        if max_tasks_per_child is not None:
            if not isinstance(max_tasks_per_child, int):
                raise TypeError("max_tasks_per_child must be an integer")
            if max_tasks_per_child <= 0:
                raise ValueError("max_tasks_per_child must be at least 1")
            if mp_context.get_start_method() == "fork":
                raise ValueError("max_tasks_per_child needs an mp_context that does not fork")
        # Libraries such as Dask read this from any executor.
        self._max_workers = max_workers
        settings = _Settings(mp_context, initializer, initargs, max_tasks_per_child)
        self._pool = _Pool(settings, max_workers)
        self._threads = futures.ThreadPoolExecutor(max_workers, "arrowdev-pool")
        self._submitting = threading.Lock()
        # With a priority it also runs at exit, before multiprocessing waits for its children.
        self._close = Finalize(self, self._pool.close, exitpriority=10)

    def submit(
        self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> futures.Future[_T]:
        """Schedules fn(*args, **kwargs) in a worker process."""
        pool = self._pool
        with self._submitting:
            pool.require_whole()
            if pool.closed:
                raise RuntimeError("cannot schedule new futures after shutdown")
            pool.provide()
            future = self._threads.submit(pool.run, (fn, args, kwargs))
            pool.track(future)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Takes no more tasks. The workers exit when those that are not cancelled are done."""
        with self._submitting:
            self._close()
        self._threads.shutdown(wait, cancel_futures=cancel_futures)
        if wait:
            for worker in self._pool.workers:
                worker.process.join()
            self._pool.workers = []

    def terminate_workers(self) -> None:
        """Shuts down, cancels what has not started, and sends SIGTERM to every worker."""
        self.shutdown(wait=False, cancel_futures=True)
        for worker in self._pool.workers:
            worker.process.terminate()

    def kill_workers(self) -> None:
        """Like terminate_workers, with SIGKILL."""
        self.shutdown(wait=False, cancel_futures=True)
        for worker in self._pool.workers:
            worker.process.kill()
