"""A stand-in for PyTorch's CUDA side, over the fake driver. It says nothing of a real card.

Its allocator keeps the rules of c10/cuda/CUDACachingAllocator.cpp, without the splitting of blocks:

- A block belongs to the stream that was current when it was allocated. Once freed it is reused at
  once, and only on that stream, although queued work may still use it.
- record_stream delays that until the other stream's work at the time of the free is done. It
  ignores memory that the allocator does not own.
- When the device is full, it waits for those events, frees its cache and tries again.

A tensor is a CPU tensor whose address is in the fake's device memory, which the host cannot touch.
"""

import ctypes
import threading
import types
import weakref
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch

_empty, _to = torch.empty, torch.Tensor.to


@dataclass(eq=False)
class Block:
    address: int
    size: int
    stream: "Stream"
    other_streams: set = field(default_factory=set)


class Stream:
    def __init__(self, fake, default=False):
        self._fake = fake
        self.handle = fake.stream_default(0) if default else fake.stream_create(0)
        self.cuda_stream = 0 if default else self.handle

    def wait_stream(self, other):
        event = self._fake.event_record(other.handle)
        self._fake.stream_wait(self.handle, event)
        self._fake.event_destroy(event)


class StandIn:
    """Has the functions of torch.cuda that the package and the tests use."""

    CAPACITY = 1 << 30
    FUNCTIONS = (
        *("is_available", "is_initialized", "current_device", "device_count", "Stream", "stream"),
        *("current_stream", "synchronize", "_sleep", "empty_cache", "memory_allocated"),
        *("memory_reserved", "max_memory_allocated", "reset_peak_memory_stats"),
        *("set_per_process_memory_fraction", "get_device_properties"),
    )

    def __init__(self, fake, monkeypatch):
        self._fake, self._current = fake, Stream(fake, default=True)
        self._live, self._cached, self._awaiting, self._timers = {}, [], [], []
        self._peak, self._limit = 0, self.CAPACITY
        self._tensor_class = self._make_tensor_class()
        for name in self.FUNCTIONS:
            monkeypatch.setattr(torch.cuda, name, getattr(self, name))
        monkeypatch.setattr(torch, "empty", self._empty)
        monkeypatch.setattr(torch, "_foreach_copy_", self._copy_each)
        monkeypatch.setattr(torch.Tensor, "to", lambda *a, **k: self._to(*a, **k))

    # The allocator.

    def _malloc(self, size):
        size = -(-size // 512) * 512
        self._process_events()
        fits = [b for b in self._cached if b.stream is self._current and size <= b.size <= 2 * size]
        if fits:
            self._cached.remove(block := min(fits, key=lambda b: b.size))
        else:
            if not (address := self._device_malloc(size)):
                self.empty_cache()
                address = self._device_malloc(size)
            if not address:
                raise torch.cuda.OutOfMemoryError(
                    f"CUDA out of memory. Tried to allocate {size} bytes"
                )
            block = Block(address, size, self._current)
        self._live[block.address] = block
        self._peak = max(self._peak, self.memory_allocated())
        return block

    def _device_malloc(self, size):
        return self.memory_reserved() + size <= self._limit and self._fake.allocate(0, 0, size)

    def _free(self, block):
        del self._live[block.address]
        events = [self._fake.event_record(stream.handle) for stream in block.other_streams]
        block.other_streams.clear()
        self._awaiting.append((block, events))

    def _process_events(self):
        for entry in list(self._awaiting):
            block, events = entry
            if all(self._fake.event_state(event) == 1 for event in events):
                self._awaiting.remove(entry)
                self._cached.append(block)
                for event in events:
                    self._fake.event_destroy(event)

    def empty_cache(self):
        self.synchronize()
        self._process_events()
        while self._cached:
            self._fake.deallocate(self._cached.pop().address)

    def memory_allocated(self):
        return sum(block.size for block in self._live.values())

    def memory_reserved(self):
        idle = [*self._cached, *(block for block, _ in self._awaiting)]
        return self.memory_allocated() + sum(block.size for block in idle)

    def max_memory_allocated(self):
        return self._peak

    def reset_peak_memory_stats(self):
        self._peak = self.memory_allocated()

    def set_per_process_memory_fraction(self, fraction):
        self._limit = fraction * self.CAPACITY

    def get_device_properties(self, device):
        return types.SimpleNamespace(total_memory=self.CAPACITY)

    # Devices and streams.

    def is_available(self):
        return True

    is_initialized = is_available

    def current_device(self):
        return 0

    def device_count(self):
        return 1

    def Stream(self):
        return Stream(self._fake)

    def current_stream(self, device=None):
        return self._current

    @contextmanager
    def stream(self, stream):
        before, self._current = self._current, stream
        try:
            yield
        finally:
            self._current = before

    def _sleep(self, cycles):
        handle = self._current.handle
        self._fake.stall_stream(handle, 1)
        self._timers.append(threading.Timer(cycles / 2e9, self._fake.stall_stream, (handle, 0)))
        self._timers[-1].start()

    def synchronize(self):
        while self._timers:
            self._timers.pop().join()
        self._fake.settle()

    # Tensors.

    def _empty(self, *size, device=None, **options):
        if device is None or torch.device(device).type != "cuda":
            return _empty(*size, device=device, **options)
        shape = _empty(*size, device="meta", **options)
        if shape.nbytes == 0:
            return self._tensor_class._make_subclass(self._tensor_class, _empty(*size, **options))
        block = self._malloc(shape.nbytes)
        memory = (ctypes.c_char * shape.nbytes).from_address(block.address)
        weakref.finalize(memory, self._free, block).atexit = False
        flat = torch.frombuffer(memory, dtype=shape.dtype)
        return flat.view(shape.shape).as_subclass(self._tensor_class)

    def _copy_each(self, targets, sources):
        for target, source in zip(targets, sources, strict=True):
            assert target.nbytes == source.nbytes
            addresses = target.data_ptr(), source.data_ptr()
            self._fake.kernel_read(self._current.handle, *addresses, target.nbytes)

    def _like(self, tensor, device):
        result = self._empty(tensor.numel(), dtype=tensor.dtype, device=device)
        return result.as_strided(tensor.shape, tensor.stride())

    def _to(self, tensor, *arguments, **options):
        where = arguments[0] if arguments else options.get("device")
        if not isinstance(where, str | torch.device) or torch.device(where).type != "cuda":
            return _to(tensor, *arguments, **options)
        if not tensor.is_cpu:
            return tensor
        moved = self._like(tensor, "cuda")
        addresses = moved.data_ptr(), tensor.data_ptr()
        self._fake.kernel_write(self._current.handle, *addresses, tensor.nbytes)
        return moved

    def _make_tensor_class(self):
        cuda, fake = self, self._fake

        class CudaTensor(torch.Tensor):
            is_cpu, is_cuda, device = False, True, torch.device("cuda", 0)

            def __repr__(self):
                return f"<a stand-in's tensor of {self.dtype} and {tuple(self.shape)}>"

            def record_stream(self, stream):
                block = cuda._live.get(self.untyped_storage().data_ptr())
                if block is not None and stream is not block.stream:
                    block.other_streams.add(stream)

            def fill_(self, byte):
                assert self.dtype == torch.uint8
                fake.kernel_fill(cuda._current.handle, self.data_ptr(), byte, self.nbytes)
                return self

            def clone(self):
                cuda._copy_each([result := cuda._like(self, "cuda")], [self])
                return result

            def cpu(self):
                result = cuda._like(self, "cpu")
                if self.nbytes:
                    cuda._copy_each([result], [self])
                cuda.synchronize()
                return result

        return CudaTensor
