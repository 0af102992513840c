"""Builds and runs the programs of each language."""

import os
import re
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parent / "peers"
ROOT = PEERS.parents[2]
GO_GUIDE = (ROOT / "docs/guides/go.md").read_text()
LANGUAGES = ["c", "c++", "go", "python"]


def run(*command, check=True, **options):
    return subprocess.run(
        command, check=check, timeout=600, stdout=subprocess.PIPE, text=True, **options
    ).stdout


def go_program(source, module):
    """Builds it outside the checkout, with the manual's line."""
    (module / "main.go").write_text(source)
    go = os.environ.get("GO", "go")
    run(go, "mod", "init", "example.com/peer", cwd=module)
    (line,) = re.findall(r"^replace .*", GO_GUIDE, re.MULTILINE)
    with (module / "go.mod").open("a") as file:
        print(line.replace("../arrowdev", str(ROOT)), file=file)
    run(go, "build", "-mod=mod", "-o", "peer", cwd=module)
    return module / "peer"


def commands(name, go_folder, module):
    """Gives the command that starts one of the peers in each language."""
    return {
        "c": [ROOT / f"build/{name}-c"],
        "c++": [ROOT / f"build/{name}-cpp"],
        "go": [go_program((PEERS / go_folder / "main.go").read_text(), module)],
        "python": [sys.executable, PEERS / f"{name}.py"],
    }
