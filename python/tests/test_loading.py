"""Loading the library into a process that has limits, or has it already."""

import os
import re
import shutil

import pytest

import arrowdev
from support import script

SHARE_AN_ARENA = """
    import ctypes
    installed = ctypes.CDLL({installed!r})
    import arrowdev
    from arrowdev._abi import COUNTER_LIVE_HANDLES
    with arrowdev.Channel(1 << 16):
        seen = ctypes.c_int64()
        installed.arrowdev_counter_read(
            COUNTER_LIVE_HANDLES, 0, ctypes.c_int64(0), ctypes.byref(seen), None
        )
        print(seen.value > 0)
"""


@pytest.fixture
def installed(tmp_path):
    arrowdev.devices()
    return str(shutil.copy(arrowdev._library.PATH, tmp_path / "libarrowdev.so.1"))


def test_a_library_that_is_loaded_already_is_the_one_used(installed):
    environment = {k: v for k, v in os.environ.items() if k != "ARROWDEV_LIBRARY"}
    result = script(SHARE_AN_ARENA.format(installed=installed), env=environment)
    assert (result.stdout, result.stderr) == ("True\n", "")


def test_a_library_that_is_asked_for_by_name_comes_first(installed):
    environment = os.environ | {"ARROWDEV_LIBRARY": arrowdev._library.PATH}
    result = script(SHARE_AN_ARENA.format(installed=installed), env=environment)
    assert (result.stdout, result.stderr) == ("False\n", "")


def test_too_little_address_space_is_an_error_and_no_abort():
    result = script("""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29))
        import arrowdev
        arrowdev.devices()
    """)
    assert re.search("ImportError: .*ulimit -v", result.stderr)


def test_python_and_its_forked_child_keep_their_signals_and_limits():
    result = script("""
        import os, resource, signal, warnings
        import arrowdev

        def check():
            limits = 1024, resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, limits)
            wanted = {signal.SIGTERM, signal.SIGCHLD, signal.SIGRTMIN}
            signal.pthread_sigmask(signal.SIG_SETMASK, {signal.SIGCHLD})
            arrowdev.Channel().close()
            assert signal.pthread_sigmask(signal.SIG_BLOCK, wanted) == {signal.SIGCHLD}
            assert resource.getrlimit(resource.RLIMIT_NOFILE) == limits
            for number in wanted:
                os.kill(os.getpid(), number)
                assert signal.sigtimedwait(wanted, 60).si_signo == number
            print("kept", flush=True)

        check()
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            check()
            os._exit(0)
        os.wait()
    """)
    assert (result.stdout, result.stderr) == ("kept\nkept\n", "")


def test_too_few_descriptors_are_an_error_until_there_are_more():
    result = script("""
        import os, resource
        os.environ.pop("ARROWDEV_LIBRARY", None)
        import arrowdev
        used = len(os.listdir("/proc/self/fd")) - 1
        resource.setrlimit(resource.RLIMIT_NOFILE, (used + 3, 256))
        try:
            arrowdev.Channel()
        except ImportError as error:
            print(error)
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        arrowdev.Channel().close()
    """)
    assert "ulimit -n" in result.stdout and result.stderr == ""
