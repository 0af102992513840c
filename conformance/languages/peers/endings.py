"""endings.py HOW NAME ends a writer in one way, or receives. It prints each call's status."""

import itertools
import signal
import sys
from contextlib import suppress

import arrowdev
from arrowdev import _abi

STATUSES = {
    EOFError: _abi.END,
    arrowdev.WriterError: _abi.WRITER_FAILED,
    arrowdev.PeerDied: _abi.PEER_DIED,
    BrokenPipeError: _abi.SHUTDOWN,
    OSError: _abi.BUSY,
}


def show(call, *arguments):
    status = _abi.OK
    try:
        call(*arguments)
    except tuple(STATUSES) as error:
        status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    print(status, flush=True)
    return status


def watch():
    show(channel.fileno)
    for count in itertools.count():
        if how == "serve" and count == 5:
            channel.close()
        if show(channel.recv) in (_abi.END, _abi.SHUTDOWN):
            return


def work():
    if how == "killed-early":
        signal.raise_signal(signal.SIGKILL)
    if how == "fail":
        writer = channel.writer()
        show(writer.send, 1)
        writer.fail("disk error")
    elif show(channel.send, 1) != _abi.OK:
        return
    if how == "stay" and sys.stdin.read() == "":
        show(channel.send, 2)
    if how in ("finish", "finish-exit-3"):
        channel.finish()
    if how == "cut-short":
        with suppress(KeyError), channel:
            raise KeyError("no such shard")
    if how == "killed":
        signal.raise_signal(signal.SIGKILL)
    sys.exit(3 if how in ("exit-3", "finish-exit-3") else 0)


how, name = sys.argv[1:]
serves = how == "serve"
channel = arrowdev.Channel(writers=None, name=name) if serves else arrowdev.Channel.attach(name)
watch() if serves or how == "watch" else work()
