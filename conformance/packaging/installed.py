"""Runs the commands and the README's programs on an installed package: installed.py SITE."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import arrowdev
from manual import PROGRAMS
from support import script

KILLED_JOB = """
    import arrowdev, os, signal
    with arrowdev.trace("run.json"), arrowdev.Channel(name=os.path.abspath("dead")) as channel:
        channel.send(b"unread")
        os.kill(os.getpid(), signal.SIGKILL)
"""


def ask(*command: str | Path) -> Any:
    return json.loads(subprocess.check_output([*command, "--json"]))


def check_commands(*command: str | Path) -> None:
    with arrowdev.Channel(name=os.path.abspath("live")) as channel:
        channel.send(b"unread")
        assert ask(*command, "inspect", "./live")["lanes"][0]["unread_units"] == 1
    assert script(KILLED_JOB).returncode == -signal.SIGKILL
    assert os.path.abspath("dead") in ask(*command, "clean", os.getcwd())["removed"]
    ask(*command, "trace", "run.json")
    assert any(
        event["ph"] == "X" for event in json.loads(Path("run.json").read_text())["traceEvents"]
    )
    assert subprocess.run([*command, "inspect", "./absent"], capture_output=True).returncode == 1


def main(site: Path) -> None:
    os.chdir(site)
    found = ask(sys.executable, "-S", "-m", "arrowdev", "doctor")
    assert found["path"] == str(site / "arrowdev" / "libarrowdev.so")
    assert (found["library"], found["channel_problem"]) == (arrowdev.__version__, None)
    for name, command in {
        "module": (sys.executable, "-m", "arrowdev"),
        "script": (site / "bin" / "arrowdev",),
    }.items():
        (site / name).mkdir()
        os.chdir(site / name)
        check_commands(*command)
    programs = [program for name, program in PROGRAMS.items() if name.startswith("README-")]
    assert programs
    for program in programs:
        program.check(Path.cwd())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
