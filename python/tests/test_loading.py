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
