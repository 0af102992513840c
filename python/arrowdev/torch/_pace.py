"""What an epoch cost the training loop and its workers, and what to change.

A channel's own report cannot tell: workers that are ahead wait for indices, not for space.
"""

import os
import resource
import struct
import time
from contextlib import suppress
from dataclasses import dataclass, field

import torch

_NOTABLE_SHARE = 0.05
# Workers that are busy for this share of the time are what the loop waits for.
_SATURATED_SHARE = 0.8
# Work that takes this many times as long as it would alone is short of cores.
_CROWDED = 1.5
# A worker that has copied less than this may have copied only the interpreter's own objects.
_NOTABLE_COPY_BYTES = 64 << 20
_LARGEST_TRIAL_BYTES = 64 << 20
_COST = struct.Struct("3d2q")


def _number_in(path: str, after: bytes) -> int:
    """Gives 0 if the kernel does not say."""
    with (
        suppress(OSError, IndexError),
        open(f"/proc/thread-self/{path}", "rb", buffering=0) as file,
    ):
        return int(file.read().partition(after)[2].split(None, 1)[0])
    return 0


def _queued_seconds() -> float:
    return _number_in("schedstat", b" ") / 1e9


def _seconds_to_allocate(nbytes: int) -> float:
    """Tries what a batch's memory would cost the loop, where page faults can be most of it."""
    size, times = min(nbytes, _LARGEST_TRIAL_BYTES), []
    for _ in range(3):
        began = time.thread_time()
        torch.empty(size, dtype=torch.uint8, device="cpu")[:: resource.getpagesize()] = 0
        times.append(time.thread_time() - began)
    return min(times) * nbytes / size if size else 0


class Stopwatch:
    """Times a worker's making of each batch, and measures what it has copied of its parent.

    A worker that was not forked gives the size of the pickle that it started with.
    """

    def __init__(self, pickled_bytes: int | None) -> None:
        self._copied, forked = pickled_bytes or 0, pickled_bytes is None
        self._inherited = _number_in("status", b"RssAnon:") << 10 if forked else 0
        self._measure_at = _NOTABLE_COPY_BYTES // resource.getpagesize()
        self._slept = True
        self.start()

    def start(self) -> None:
        self._began, self._usage = time.monotonic(), resource.getrusage(resource.RUSAGE_THREAD)
        self._queued = _queued_seconds() if self._slept else None

    def cost(self, lent_bytes: int) -> bytes:
        """Gives the elapsed and CPU times, the time with a core to itself, and two sizes."""
        before, now = self._usage, resource.getrusage(resource.RUSAGE_THREAD)
        passed = time.monotonic() - self._began
        cpu = now.ru_utime + now.ru_stime - before.ru_utime - before.ru_stime
        # A thread that never slept spent the rest of the time waiting for a core. Otherwise only
        # the scheduler knows, and asking it is slow.
        self._slept = now.ru_nvcsw != before.ru_nvcsw
        alone = passed if self._slept else cpu
        if self._slept and self._queued is not None:
            alone = max(cpu, passed - (_queued_seconds() - self._queued))
        # Each page that is copied takes a fault. Counting the pages is slow, and so is done seldom.
        if self._inherited and now.ru_minflt >= self._measure_at:
            self._measure_at = now.ru_minflt * 3 // 2
            if shared := _number_in("smaps_rollup", b"Shared_Dirty:") << 10:
                self._copied = self._inherited - shared
        return _COST.pack(passed, cpu, alone, self._copied, lent_bytes)


@dataclass
class Pace:
    """One epoch's times, in seconds."""

    workers: int
    began: float = field(default_factory=time.monotonic)
    started_workers: bool = True
    batches: int = 0
    to_first: float = 0.0
    to_last: float = 0.0
    # The loop's wait after the first batch. It is unknown if the pinning thread receives.
    waited: float | None = 0.0
    # The sums of the workers' three times.
    busy: float = 0.0
    cpu: float = 0.0
    work: float = 0.0
    # The most bytes of this process's objects that a worker has its own copy of.
    copied: int = 0
    # The bytes that batches were stacked into, which in a worker are reused.
    lent: int = 0
    # Whether the loop has copied batches to staging memory on their way to a device.
    staged: bool = False

    def received(self, cost: bytes, asked_at: float | None) -> None:
        now = time.monotonic()
        self.to_last = now - self.began
        if asked_at is None or self.waited is None:
            self.waited = None
        elif self.batches:
            self.waited += now - asked_at
        self.batches += 1
        if self.batches == 1:
            self.to_first = self.to_last
        busy, cpu, work, copied, lent = _COST.unpack(cost)
        self.copied, self.lent = max(self.copied, copied), self.lent + lent
        if self.batches > self.workers:
            # A worker's first batch also pays for what it sets up.
            self.busy, self.cpu, self.work = self.busy + busy, self.cpu + cpu, self.work + work

    def report(self) -> str:
        rest = "" if self.waited is None else f" and {self.waited:.3g} s for the rest"
        lines = [
            f"{self.batches} batches took {self.to_last:.3g} s. "
            f"The loop waited {self.to_first:.3g} s for the first{rest}.",
            self._advice(len(os.sched_getaffinity(0))),
        ]
        # A lone worker also owns each page that the training process has written to.
        if self.copied >= _NOTABLE_COPY_BYTES and self.workers > 1:
            lines += [
                f"Each worker has its own copy of {self.copied >> 20} MiB of this process's "
                "objects. If those are the dataset's, keep them in arrowdev.share."
            ]
        if self.staged:
            lines += [
                "The driver would not pin shared memory, so the loop copies each batch again."
            ]
        if self.started_workers and self.to_first > _NOTABLE_SHARE * self.to_last:
            lines += ["With persistent_workers=True, later epochs need not start workers again."]
        return "\n".join(lines)

    def _advice(self, cores: int) -> str:
        if self.batches <= self.workers:
            return "That is too few batches to tell whether the workers keep up."
        saturated = self.busy > _SATURATED_SHARE * self.workers * (self.to_last - self.to_first)
        work = self.work * self.batches / (self.batches - self.workers)
        computes = self.cpu > self.work / 2
        no_core = computes and (self.workers >= cores or self.busy > _CROWDED * self.work)
        if self.waited is not None and not self.staged:
            # More workers would shorten the later waits, if anything, but not the first.
            first = self.to_first if self.started_workers else 0
            lost = first + (0 if saturated and not no_core else self.waited)
            if lost > work:
                work += self.batches * _seconds_to_allocate(self.lent // self.batches)
            if lost > max(work, _NOTABLE_SHARE * self.to_last):
                return (
                    f"The loop could make the batches itself in about {work:.3g} s, which is less "
                    "than it waited. The workers are not worth having: try num_workers=0."
                )
        if not (saturated if self.waited is None else self.waited > _NOTABLE_SHARE * self.to_last):
            return "The workers keep up. More workers or a quicker loader will not help."
        if self.staged and not saturated:
            return "The workers keep up, and the loop waits for its uploads. More will not help."
        if no_core:
            return (
                "The loop waits for the workers, and they have no spare core. Make samples "
                "quicker, or use more cores. More workers will not help."
            )
        return "The loop waits for the workers. Add workers, or make samples quicker."
