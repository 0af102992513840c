"""Loading and packaging."""

import os
import re
import shutil

import pytest

import arrowdev
from support import run, script


def test_importing_needs_no_other_package():
    result = run("-S", "-c", "import arrowdev; print(arrowdev.devices()[0])")
    assert (result.stdout, result.stderr) == ("cpu\n", "")


def test_importing_starts_no_thread():
    environment = {k: v for k, v in os.environ.items() if k != "ARROWDEV_LIBRARY"}
    result = script(
        "import arrowdev, os; print(len(os.listdir('/proc/self/task')))", env=environment
    )
    assert (result.stdout, result.stderr) == ("1\n", "")


def test_musl_is_refused_before_the_library_is_loaded():
    result = script("""
        import ctypes, os
        def confstr(name): raise OSError(22, "Invalid argument")
        os.confstr, ctypes.CDLL = confstr, None
        import arrowdev
    """)
    assert re.search("ImportError: arrowdev needs glibc.*musl", result.stderr)


@pytest.mark.parametrize(
    ("path", "said"), [("absent.so", "absent.so"), ("libm.so.6", "not libarrowdev")]
)
def test_a_wrong_library_is_named(path, said):
    result = script("import arrowdev", env=os.environ | {"ARROWDEV_LIBRARY": path})
    assert re.search(f"ImportError: .*{said}", result.stderr)


def test_another_abi_is_refused_at_import(tmp_path):
    copy = shutil.copytree(os.path.dirname(arrowdev.__file__), tmp_path / "arrowdev")
    with (copy / "_abi.py").open("a") as declarations:
        declarations.write("ABI_MAJOR += 1\n")
    environment = os.environ | {"ARROWDEV_LIBRARY": arrowdev._library.PATH}
    result = script("import arrowdev", cwd=tmp_path, env=environment)
    assert re.search("ImportError: .* does not suit this package", result.stderr)


def test_the_doctor_lists_every_backend():
    result = run("-m", "arrowdev", "doctor")
    assert (result.returncode, result.stderr) == (0, "")
    for name in ("cpu", "cuda", "rocm", "metal", "opencl", "vulkan"):
        assert f"\n  {name} " in result.stdout
