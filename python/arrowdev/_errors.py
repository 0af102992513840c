"""The exception for each status of the C API."""

import pickle

from . import _abi
from ._library import c


class Error(RuntimeError):
    """The base of the failures that Python has no exception for."""

    lane: int | None = None
    """The writer that the error is about."""

    reason: str | None = None
    """Why a device or a copy was refused, such as "driver_missing"."""


class PeerDied(Error):
    """The process at the other end was killed or crashed."""


class WriterError(Error):
    """A writer failed. The message holds its traceback."""


class WriterMissing(Error):
    """A lane was still unclaimed when the channel's attach_timeout passed."""


class Cancelled(Error):
    """The receiver left this send's epoch, or another thread closed what was being waited on."""


class Deadlock(Error, BufferError):
    """The items that the receiver holds leave no room for the one that it waits for."""


class DeviceError(Error):
    """The device is absent, or its driver refused a call."""


class DeviceLost(DeviceError):
    """The device will not work again in this process."""


class Ended(EOFError):
    """The clean end of a channel or a stream."""


class PickleRefused(pickle.UnpicklingError, ValueError):
    """A message needed unpickling, which this channel does not allow. It was dropped."""


_EXCEPTIONS: dict[int, type[Exception]] = {
    _abi.INVALID_ARGUMENT: ValueError,
    _abi.INVALID_DATA: ValueError,
    _abi.STALE_HANDLE: ValueError,
    _abi.UNSUPPORTED: NotImplementedError,
    _abi.LIMIT: ValueError,
    _abi.NO_MEMORY: MemoryError,
    _abi.TIMEOUT: TimeoutError,
    _abi.CANCELLED: Cancelled,
    _abi.BUSY: OSError,
    _abi.NOT_FOUND: FileNotFoundError,
    _abi.IO: OSError,
    _abi.END: Ended,
    _abi.TOO_LARGE: BufferError,
    _abi.SHUTDOWN: BrokenPipeError,
    _abi.PEER_DIED: PeerDied,
    _abi.WRITER_FAILED: WriterError,
    _abi.WRITER_MISSING: WriterMissing,
    _abi.DEADLOCK: Deadlock,
    _abi.DAMAGED: OSError,
    _abi.NO_DEVICE: DeviceError,
    _abi.DEVICE_ERROR: DeviceError,
    _abi.DEVICE_LOST: DeviceLost,
    _abi.COPY_REQUIRED: BufferError,
}


def reason_name(reason: int) -> str | None:
    return None if reason == _abi.REASON_NONE else str(c.reason_name(reason).decode())


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def exception(report: _abi.ErrorReport) -> Exception:
    error = _EXCEPTIONS.get(report.status, Error)(text(report.message))
    vars(error).update(
        lane=None if report.lane < 0 else report.lane, reason=reason_name(report.reason)
    )
    return error
