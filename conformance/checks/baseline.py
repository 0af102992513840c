"""Holds the ABI to its baseline: every recorded fact must still be true.

Usage: baseline.py check|record HEADER BASELINE_FOLDER
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from declarations import functions, source, structs

MAY_CHANGE = ("ARROWDEV_VERSION", "ARROWDEV_ABI_MINOR")


def layouts(header: Path) -> list[str]:
    """Offsets and sizes, as the C compiler has them."""
    statements = []
    for name, members in structs(header).items():
        if members[0] != "uint32_t struct_size":  # The others cannot grow.
            statements.append(f'printf("struct {name}: %zu bytes\\n", sizeof(struct {name}));')
        for member in members:
            field = re.findall(r"\(\*(\w+)\)|(\w+)(?:\[\d+\])?$", member)[0]
            offset = f"offsetof(struct {name}, {''.join(field)})"
            statements.append(f'printf("struct {name} at %zu: {member}\\n", {offset});')

    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "layouts")
        compiler = shlex.split(os.environ.get("CC", "cc"))
        subprocess.run(
            [*compiler, "-include", str(header), "-x", "c", "-", "-o", str(program)],
            input="#include <stddef.h>\n#include <stdio.h>\n"
            f"int main(void) {{ {' '.join(statements)} }}",
            text=True,
            check=True,
        )
        return subprocess.check_output([program], text=True).splitlines()


def facts(header: Path) -> list[str]:
    text = source(header)
    constants = re.findall(r"^#define (ARROW\w+) +(\S+)", text, re.MULTILINE)
    callbacks = re.findall(r"^typedef [^;{]*;", text, re.MULTILINE)
    return [
        *(f"{name} = {value}" for name, value in constants if name not in MAY_CHANGE),
        *(" ".join(callback.split()) for callback in callbacks),
        *layouts(header),
        *(
            f"{result} {name}({', '.join(parameters)})"
            for name, (result, parameters) in functions(header).items()
        ),
    ]


def main(action: str, header_path: str, folder: str) -> int:
    header, record = Path(header_path), Path(folder, "abi.txt")
    current = facts(header)
    if action == "record":
        record.write_text("".join(f"{fact}\n" for fact in current))
        shutil.copy(header, folder)
        return 0

    recorded = record.read_text().splitlines()
    broken = [fact for fact in recorded if fact not in current]
    for fact in broken:
        print(f"changed or removed: {fact}")
    print(f"{len(recorded) - len(broken)} of {len(recorded)} facts hold; there are {len(current)}")
    return int(bool(broken) or not recorded)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
