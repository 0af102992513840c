"""The standard process pool, with its large tasks and results in shared memory.

The standard library's own queues, manager thread and worker loop do the work. This module swaps
what goes through the queues for parcels, and starts the workers.
"""

import _thread
import multiprocessing
import os
import pickle
import queue
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent import futures
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from multiprocessing.context import BaseContext
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from ._lifeline import cut, tied_process
from ._parcels import Parcel, ParentEnds, Unreachable, WorkerEnds, pack, unpack
from ._startup import PickledOnce

if TYPE_CHECKING:
    # Its private classes differ from one Python to the next.
    standard: Any
else:
    from concurrent.futures import process as standard

_P = ParamSpec("_P")
_T = TypeVar("_T")
# In place of a task's number, a worker says that it could not reach a task, that it is leaving, or
# that it needs the address of the channel for results.
_UNREACHABLE, _RETIRED, _NEEDS_ADDRESS = -1, -2, -3


class _Task(standard._CallItem):  # type: ignore[misc]
    """Becomes a parcel when the call queue's thread pickles it."""

    send: Any = None
    kept: list[object] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        call = self.fn, self.args, self.kwargs
        return pickle.loads, (pack(self.work_id, call, self.send, self.kept),)


class _WorkerQueues:
    """Both queues, as the standard worker loop sees them."""

    def __init__(self, calls: Any, results: Any, ends: WorkerEnds, max_tasks: int | None) -> None:
        self._calls, self._results, self._ends = calls, results, ends
        self._tasks_left = max_tasks

    def get(self, block: bool) -> Any:
        while self._tasks_left != 0:
            if (parcel := self._calls.get(block)) is None:
                return None
            try:
                number, call = unpack(parcel, self._ends.take_task)
            except Unreachable:
                self._results.put((_UNREACHABLE, None))
                continue
            if self._tasks_left is not None:
                self._tasks_left -= 1
            return standard._CallItem(number, *call)
        self._results.put((_RETIRED, os.getpid()))
        sys.exit()

    def put(self, item: Any) -> None:
        if type(item) is int:
            self._results.put(item)
            return
        # The queue's own `put` would pickle it a second time.
        data = pack(item.work_id, (item.exception, item.result), self._send_large)
        with self._results._wlock:
            self._results._writer.send_bytes(data)

    def _send_large(self, result: Any) -> bytes:
        return self._ends.send_result(partial(self._results.put, (_NEEDS_ADDRESS, None)), result)


def _serve(admission: Connection, queues: _WorkerQueues, startup: PickledOnce) -> None:
    with admission:
        os.read(admission.fileno(), 1)
    standard._process_worker(queues, queues, *startup.value)


def _start_worker(processes: dict[Any, BaseProcess], context: Any, *arguments: object) -> None:
    """A worker waits until it is in `processes`. One that Ctrl-C keeps out of it is killed."""
    admission, admit = multiprocessing.Pipe(duplex=False)
    process = tied_process(context, _serve, admission, *arguments)
    try:
        process.start()
        processes[process.pid] = process
        admit.send_bytes(b"")
    except BaseException:
        if process in processes.values():
            admit.send_bytes(b"")
        else:
            cut(process)
        raise


class _CallQueue:
    """The call queue, as the manager thread sees it."""

    def __init__(self, calls: Any, ends: ParentEnds) -> None:
        self._calls, self._ends, self.full = calls, ends, calls.full

    def put(self, call: Any, block: bool = True, through_pipe: bool = False) -> None:
        task = _Task(call.work_id, call.fn, call.args, call.kwargs)
        task.send = None if through_pipe else self._ends.send_task
        if work := self._calls.pending_work_items.get(call.work_id):
            task.kept = work.shared_data = []
        self._calls.put(task, block)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._calls, name)


class _Manager(standard._ExecutorManagerThread):  # type: ignore[misc]
    def __init__(self, executor: Any) -> None:
        super().__init__(executor)
        self._ends: ParentEnds = executor._channels
        self._start_worker = executor._worker_starter()
        self._starting = threading.Lock()
        self._unreachable: list[int] = []
        self.call_queue: Any = _CallQueue(self.call_queue, self._ends)

    def start(self) -> None:
        """Starts the thread, unless it has started already.

        Ctrl-C can leave Thread.start half done for good, so that is called from a short-lived
        thread, where Python runs no signal handler.
        """
        done, errors = threading.Lock(), []

        def start_once() -> None:
            try:
                with self._starting:
                    if self.ident is None:
                        threading.Thread.start(self)
            except Exception as error:
                errors.append(error)
            done.release()

        done.acquire()
        _thread.start_new_thread(start_once, ())
        done.acquire()
        if errors:
            raise errors[0]

    def join_executor_internals(self) -> None:
        # Older Pythons wake this thread at exit with no lock, and could write to a closed pipe.
        # They read `_closed` after they have set the flag that is read here.
        if not hasattr(wakeup := self.thread_wakeup, "_lock"):
            with self.shutdown_lock:
                wakeup._closed = True
                if not standard._global_shutdown:
                    wakeup._writer.close()
                    wakeup._reader.close()
        super().join_executor_internals()

    def run(self) -> None:
        try:
            super().run()
        finally:
            self._ends.close()

    def add_call_item_to_queue(self) -> None:
        while self._unreachable and not self.call_queue.full():
            number = self._unreachable.pop(0)
            work = self.pending_work_items[number]
            call = standard._CallItem(number, work.fn, work.args, work.kwargs)
            self.call_queue.put(call, through_pipe=True)
        if not self._unreachable:
            super().add_call_item_to_queue()

    def wait_result_broken_or_wakeup(self) -> tuple[Any, bool, list[str] | None]:
        item, broken, cause = super().wait_result_broken_or_wakeup()
        try:
            return self._open(item) if type(item) in (tuple, bytes) else item, broken, cause
        except BaseException as error:
            return None, True, traceback.format_exception(error)

    def _open(self, parcel: Parcel) -> Any:
        """Gives a task's outcome, or deals with a worker's notice."""
        number, content = unpack(parcel, self._ends.take_result)
        if number == _UNREACHABLE:
            self._unreachable.append(self._ends.take_back())
        elif number == _NEEDS_ADDRESS:
            self._ends.open_results()
        elif number == _RETIRED:
            self.processes[content].join()
            with self.shutdown_lock:
                del self.processes[content]
                if self.pending_work_items:
                    self._start_worker()
        else:
            return standard._ResultItem(number, *content)
        return None

    def terminate_broken(self, cause: list[str] | None) -> None:
        """Fails the futures first, to name the worker and to run their callbacks with no lock."""
        self._ends.sending = False
        said = "A process in the process pool was terminated abruptly"
        details = "" if cause else "".join(map(_ending, self._ended_workers()))
        with self.shutdown_lock:
            if executor := self.executor_reference():
                executor._broken = f"{said}, and the pool is not usable anymore.{details}"
                executor._shutdown_thread = True
            # The standard code would replace that reason with one that names no worker.
            self.executor_reference: Any = lambda: None
        del executor
        said += f" while the future was running or pending.{details}"
        for number in list(self.pending_work_items):
            error = standard.BrokenProcessPool(said)
            if cause:
                error.__cause__ = standard._RemoteTraceback(f"\n'''\n{''.join(cause)}'''")
            with suppress(KeyError, futures.InvalidStateError):
                self.pending_work_items.pop(number).future.set_exception(error)
        # Python 3.10 would wait for a write to this pipe, which nobody reads now.
        self.call_queue._reader.close()
        super().terminate_broken(cause)

    def _ended_workers(self) -> list[BaseProcess]:
        workers = list(self.processes.values())
        ready = wait([worker.sentinel for worker in workers], 0)
        return [worker for worker in workers if worker.sentinel in ready]


def _ending(worker: BaseProcess) -> str:
    # A process's sentinel closes a moment before its status can be had.
    give_up = time.monotonic() + 1
    while (status := worker.exitcode) is None and time.monotonic() < give_up:
        time.sleep(0.001)
    reason = f" ({signal.strsignal(-status)})" if status and status < 0 else ""
    return f" Process {worker.pid} ended with exit status {status}{reason}."


class ProcessPoolExecutor(futures.ProcessPoolExecutor):
    """concurrent.futures.ProcessPoolExecutor, with large arguments and results in shared memory.

    Arrays, tensors, frames and tables are copied once, and arrive with the type that they had.
    """

    __module__ = "arrowdev"
    _channels: ParentEnds | None = None
    if TYPE_CHECKING:
        _processes: Any
        _call_queue: Any
        _executor_manager_thread: Any
        _max_workers: int
        _mp_context: Any

    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: BaseContext | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        # Python 3.10 lacks this option, and later ones can hang as they replace a worker.
        if max_tasks_per_child is not None:
            mp_context = mp_context or multiprocessing.get_context("spawn")
            if not isinstance(max_tasks_per_child, int):
                raise TypeError("max_tasks_per_child must be an integer")
            if max_tasks_per_child <= 0:
                raise ValueError("max_tasks_per_child must be at least 1")
            if mp_context.get_start_method() == "fork":
                raise ValueError("max_tasks_per_child needs an mp_context that does not fork")
        super().__init__(max_workers, mp_context, initializer, initargs)
        self._max_tasks_per_child = max_tasks_per_child
        self._startup = PickledOnce((initializer, initargs))
        # Ctrl-C can leave a Queue's lock held, but not a SimpleQueue's.
        self._work_ids = queue.SimpleQueue()  # type: ignore[assignment]
        self._locks_to_release: list[Any] = []
        if sys.version_info >= (3, 14):
            # It can also come just as a with block takes its lock. An RLock knows its owner.
            locks = self._locks_to_release = [threading.RLock(), threading.RLock()]
            self._shutdown_lock, self._executor_manager_thread_wakeup._lock = locks

    def submit(
        self, fn: Callable[_P, _T], /, *args: _P.args, **kwargs: _P.kwargs
    ) -> futures.Future[_T]:
        """Schedules fn(*args, **kwargs) in a worker process."""
        try:
            return super().submit(fn, *args, **kwargs)
        except BaseException:
            self._recover()
            raise

    def _recover(self) -> None:
        """Completes what a submit left half done, so that every worker is dismissed in the end."""
        for lock in self._locks_to_release:
            with suppress(RuntimeError):
                lock.release()
        with self._shutdown_lock:
            self._queue_count += 1
            if self._processes and not self._shutdown_thread and not self._broken:
                with suppress(Exception):
                    self._start_executor_manager_thread()
                self._start_manager()
                self._executor_manager_thread_wakeup.wakeup()

    def _worker_starter(self) -> Callable[[], None]:
        """The function does not keep the executor, which may be dropped before its tasks end."""
        if self._channels is None:
            self._channels = ParentEnds(self._max_workers)
        ends = WorkerEnds(self._channels.answer, self._max_workers)
        limit = self._max_tasks_per_child
        queues = _WorkerQueues(self._call_queue, self._result_queue, ends, limit)
        return partial(_start_worker, self._processes, self._mp_context, queues, self._startup)

    def _spawn_process(self) -> None:
        self._worker_starter()()

    def _adjust_process_count(self) -> None:
        """Counts tasks, since Ctrl-C can leave the standard semaphore of idle workers locked."""
        if len(self._processes) < min(self._max_workers, len(self._pending_work_items)):
            self._spawn_process()
            # The manager must watch the new worker too.
            self._executor_manager_thread_wakeup.wakeup()

    def _start_executor_manager_thread(self) -> None:
        if self._executor_manager_thread is None:
            # Forking is safe only before there are threads.
            forks = self._mp_context.get_start_method() == "fork"
            while forks and len(self._processes) < self._max_workers:
                self._spawn_process()
            self._start_manager()

    def _start_manager(self) -> None:
        """May be called again after it was interrupted."""
        manager = self._executor_manager_thread = self._executor_manager_thread or _Manager(self)
        standard._threads_wakeups[manager] = self._executor_manager_thread_wakeup
        manager.start()

    if sys.version_info < (3, 14):

        def terminate_workers(self) -> None:
            """Shuts down, cancels what has not started, and sends SIGTERM to every worker."""
            for worker in self._abandon_workers():
                worker.terminate()

        def kill_workers(self) -> None:
            """Like terminate_workers, with SIGKILL."""
            for worker in self._abandon_workers():
                worker.kill()

        def _abandon_workers(self) -> list[BaseProcess]:
            workers = self._processes or {}
            self.shutdown(wait=False, cancel_futures=True)
            return list(workers.values())
