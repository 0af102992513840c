"""Compiles arrowdev._native for the Python that runs this: build.py FOLDER."""

import os
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

SOURCES = Path(__file__).resolve().parent

# One build serves every CPython from 3.10, except a free-threaded one. The buffer protocol, which
# has not changed since 3.10, is in the stable ABI's headers only from 3.11.
STABLE = sys.version_info >= (3, 11) and not sysconfig.get_config_var("Py_GIL_DISABLED")


def build(folder: Path, *flags: str) -> Path:
    """Gives the path of the new module."""
    module = folder / (
        "_native" + (".abi3.so" if STABLE else sysconfig.get_config_var("EXT_SUFFIX"))
    )
    command = shlex.split(os.environ.get("CC", "cc"))
    command += "-O2", "-Wall", "-Wextra", "-fPIC", "-fvisibility=hidden", "-shared", *flags
    command += "-isystem", sysconfig.get_path("include"), "-I", str(SOURCES.parents[1] / "include")
    if STABLE:
        command.append("-DPy_LIMITED_API=0x030B0000")
    sources = sorted(SOURCES.glob("*.c"))
    subprocess.run([*command, "-o", module, *sources, "-ldl", "-pthread"], check=True)
    return module


if __name__ == "__main__":
    build(Path(sys.argv[1]), *sys.argv[2:])
