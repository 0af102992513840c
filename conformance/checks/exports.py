"""The library exports the header's functions and nothing else, and the suite calls each.

Usage: exports.py HEADER LIBRARY SUITE_OBJECT...
"""

import subprocess
import sys
from pathlib import Path

from declarations import functions


def symbols(*arguments: str) -> set[str]:
    listing = subprocess.check_output(["nm", "--format=posix", *arguments], text=True)
    return {line.split()[0] for line in listing.splitlines() if line}


def main(header: str, library: str, *objects: str) -> int:
    declared = set(functions(Path(header)))
    exported = symbols("--dynamic", "--defined-only", library)
    problems = {
        "exported but not declared": exported - declared,
        "declared but not exported": declared - exported,
        "never called by the suite": declared - symbols("--undefined-only", *objects),
    }
    for problem, names in problems.items():
        for name in sorted(names):
            print(f"{name} is {problem}")
    print(f"{len(declared)} functions")
    return int(any(problems.values()))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
