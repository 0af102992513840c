"""python -m arrowdev doctor: what is installed, which devices work, and why the others do not."""

import argparse
import json
import platform
import sys
from importlib import metadata
from typing import Any

from . import Channel, _abi, _library
from ._devices import listed
from ._library import c, fields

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


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m arrowdev", description=__doc__)
    parser.add_argument("command", choices=["doctor"])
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
