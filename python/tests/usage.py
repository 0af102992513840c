"""What a process and its arenas take of the machine, by the kernel's count."""

import os
import re
from pathlib import Path


def status(field, process="self"):
    text = Path(f"/proc/{process}/status").read_text()
    return int(re.search(rf"{field}:\s*(\d+) kB", text)[1]) << 10


def descriptors():
    return len(os.listdir("/proc/self/fd"))


def mappings():
    return Path("/proc/self/maps").read_text().count("\n")


def arena_files():
    """Gives a path to each arena's file that this process has open, by its inode."""
    found = {}
    for number in os.listdir("/proc/self/fd"):
        path = f"/proc/self/fd/{number}"
        try:
            if "arrowdev-arena" in os.readlink(path):
                found[os.stat(path).st_ino] = path
        except FileNotFoundError:
            continue
    return found


def shared_memory():
    """Adds up the pages of the arenas that this process has open."""
    total = 0
    for path in arena_files().values():
        try:
            total += os.stat(path).st_blocks * 512
        except FileNotFoundError:
            continue
    return total


class Witness:
    """Sees an arena's pages after it has been closed, as a forked child's descriptor would."""

    def __init__(self):
        self._files = [os.open(path, os.O_RDONLY) for path in arena_files().values()]

    def memory(self):
        return sum(os.fstat(file).st_blocks * 512 for file in self._files)

    def close(self):
        for file in self._files:
            os.close(file)
