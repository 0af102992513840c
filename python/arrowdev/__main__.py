"""The package's commands.

doctor says what is installed, which devices work, and why the others do not. inspect, clean and
trace are those of the arrowdev command, which comes with the package.
"""

import argparse
import json
import os
import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any, NoReturn

from . import Channel, _abi, _library
from ._devices import listed
from ._library import c, fields

_FORWARDED = ("inspect", "clean", "trace")
_PEERS = ("numpy", "pyarrow", "torch", "spdl-core")


def _installed(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None


def _channel_problem() -> str | None:
    try:
        with Channel() as channel:
            channel.send(b"probe", timeout=5)
            return None if channel.recv(timeout=5) == b"probe" else "a message arrived changed"
    except (OSError, MemoryError, RuntimeError) as error:
        return str(error)


def _examine() -> dict[str, Any]:
    return {
        "package": _abi.VERSION,
        "abi": f"{_abi.ABI_MAJOR}.{_abi.ABI_MINOR}",
        "library": c.version_string().decode(),
        "path": _library.PATH,
        "python": platform.python_version(),
        "peers": {name: _installed(name) for name in _PEERS},
        "backends": [fields(info) for info in listed(c.backend_describe, _abi.BackendInfo)],
        "devices": [fields(info) for info in listed(c.device_describe, _abi.DeviceInfo)],
        "channel_problem": _channel_problem(),
    }


def _show(found: dict[str, Any]) -> None:
    print("arrowdev {package}, ABI {abi}, on Python {python}".format_map(found))
    print("library {library} at {path}".format_map(found))
    print(", ".join(f"{name} {version or 'absent'}" for name, version in found["peers"].items()))
    print("shared memory:", found["channel_problem"] or "works")
    print("backends:")
    for backend in found["backends"]:
        print(f"  {backend['name']:10}", backend["problem"] or f"{backend['device_count']} found")
    print("devices:")
    for device in found["devices"]:
        facts = (device["model"], device["driver"], "software" if device["software"] else "")
        print(f"  {device['name']:10}", ", ".join(filter(None, facts)))


def run_command() -> NoReturn:
    """Replaces this process with the arrowdev command: the wheel's, or else the checkout's."""
    package = Path(__file__).resolve().parent
    for path in (package / "arrowdev", package.parents[1] / "build" / "arrowdev"):
        if path.is_file():
            try:
                os.execv(path, ["arrowdev", *sys.argv[1:]])
            except OSError as error:
                sys.exit(f"cannot run {path}: {error.strerror}")
    sys.exit(f"the arrowdev command is not in {package}; install arrowdev with pip, or run make")


def main() -> int:
    if not set(_FORWARDED).isdisjoint(sys.argv[1:]):
        run_command()
    parser = argparse.ArgumentParser(prog="python -m arrowdev", description=__doc__)
    parser.add_argument("command", choices=["doctor", *_FORWARDED])
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")
    as_json = parser.parse_args().json
    found = _examine()
    if as_json:
        print(json.dumps(found, indent=2))
    else:
        _show(found)
    return 1 if found["channel_problem"] else 0


if __name__ == "__main__":
    sys.exit(main())
