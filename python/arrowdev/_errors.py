"""The exception for each status of the C API."""

import errno
import pickle
import threading

from . import _abi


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
    """Nobody is left to claim a lane, or the channel's attach_timeout has passed."""


class Cancelled(Error):
    """The receiver left this send's epoch, or another thread closed what was being waited on."""


class Deadlock(Error, BufferError):
    """The items that the receiver holds leave no room for the one that it waits for."""


class DeadlockOrTimeout(Deadlock, TimeoutError):
    """A long timeout passed in a deadlock that another thread may yet end."""


class WrongState(Error):
    """A call came out of order."""


class ShutDown(BrokenPipeError):
    """The creator has closed the arena. A receiver gets an unfinished writer's `lane`."""

    lane: int | None = None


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
    _abi.SHUTDOWN: ShutDown,
    _abi.WRONG_STATE: WrongState,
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
_REASONS = {
    number: name.removeprefix("REASON_").lower()
    for name, number in vars(_abi).items()
    if name.startswith("REASON_") and number != _abi.REASON_NONE
}

# Set once the process has begun to end its lanes.
exiting = threading.Event()


def reason_name(reason: int) -> str | None:
    return _REASONS.get(reason)


def text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def working_threads() -> list[threading.Thread]:
    """Lists the other threads that the process waits for before it exits."""
    ours = threading.current_thread(), threading.main_thread()
    return [t for t in threading.enumerate() if t.is_alive() and not t.daemon and t not in ours]


def exit_quietly() -> None:
    """Ends a thread that the process is exiting under, which should go without a traceback."""
    main = threading.main_thread()
    if (thread := threading.current_thread()) is not main and (
        exiting.is_set() or (thread.daemon and not main.is_alive() and not working_threads())
    ):
        raise SystemExit


def exception(status: int, reason: int, lane: int, message: bytes, timeout: float = 0) -> Exception:
    """Takes an arrowdev_error, and the timeout of the wait that it ended."""
    said = text(message)
    if status != _abi.TIMEOUT:
        exit_quietly()
    elif timeout > 0:
        said = f"after {timeout:g} s: {said}"
    error = _EXCEPTIONS.get(status, Error)(said)
    vars(error).update(lane=None if lane < 0 else lane, reason=reason_name(reason))
    if status == _abi.BUSY and isinstance(error, OSError):
        error.errno = errno.EBUSY
    return error
