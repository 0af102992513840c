"""The manual's pages, and the programs in them.

A Python block that starts with an import is a whole program. A text block straight after it is
all that it prints.
"""

import re
from typing import NamedTuple

from support import ROOT, run

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PROGRAM = re.compile(
    r"^```python\n((?:import|from) .*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S
)


class Program(NamedTuple):
    name: str
    source: str
    output: str

    def check(self, folder, *launcher, **options):
        """Runs it in a folder, and gives what it printed. Only a launcher may use stderr."""
        (folder / "program.py").write_text(self.source)
        result = run(*launcher, "program.py", cwd=folder, **options)
        assert result.returncode == 0, result.stderr
        assert launcher or result.stderr == ""
        assert result.stdout == (self.output or result.stdout)
        return result.stdout


def programs():
    """Gives each program by a name such as "channel-1", the first of channel.md."""
    found = (
        Program(f"{page.stem}-{number}", *blocks)
        for page in PAGES
        for number, blocks in enumerate(PROGRAM.findall(page.read_text()), 1)
    )
    return {program.name: program for program in found}


PROGRAMS = programs()
