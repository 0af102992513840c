"""Runs arrowdev and its peers in alternating rounds, and prints and stores the results."""

import argparse
import json
import platform
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import report
from rows import OURS, Sample

BENCH = Path(__file__).parent
BUILD = BENCH.parent / "build"
KIB, MIB = 1 << 10, 1 << 20
BOTH = ("takes", "reads")
PEER_PACKAGES: tuple[str, ...] = ("spdl-core", "iceoryx2", "torch", "pyarrow", "nanoarrow")
PEER_PACKAGES += ("numpy", "pyzmq", "torchdata", "torchvision", "pandas", "polars", "joblib")
PEER_PACKAGES += ("grain", "jax")


@dataclass(frozen=True)
class Work:
    """One job, and the command that measures it for each transport."""

    name: str
    sizes: tuple[int, ...]
    commands: dict[str, list[str]]
    receivers: tuple[str, ...] = ("takes",)


def native(name: str) -> list[str]:
    return [str(BUILD / "bench-native"), name, "{size}", "{receiver}", "{seconds}"]


def host(work: str) -> list[str]:
    return [str(BUILD / "bench-host"), work, "{seconds}"]


def pyarrow(way: str) -> list[str]:
    return [sys.executable, str(BENCH / "pyarrow_ipc.py"), way, "{size}", "{receiver}", "{seconds}"]


def group(name: str) -> list[str]:
    return [sys.executable, str(BENCH / "python_groups.py"), name, "{size}", "{seconds}"]


def fork(way: str) -> list[str]:
    return [sys.executable, str(BENCH / "python_fork.py"), way, "{size}", "{seconds}"]


def ipc_growth(what: str, work: str, size: int, *peers: str) -> Work:
    script = [sys.executable, str(BENCH / "ipc_growth.py")]
    commands = {name: [*script, name, work, "{size}", "{seconds}"] for name in (OURS, *peers)}
    return Work(f"Growth with {what}", (size, 10 * size), commands)


ARROW_GO = [str(BUILD / "bench-arrowgo"), "{size}", "{seconds}"]
# It is built only where Rust is installed.
ICEORYX = BUILD / "cargo" / "release" / "bench-iceoryx2"
WORKS = (
    Work(
        "C, one way",
        (64,),
        {OURS: native("arena_one_way")}
        | ({"iceoryx2 from Rust": [str(ICEORYX), "{seconds}"]} if ICEORYX.exists() else {}),
    ),
    Work(
        "C, write_binary",
        (MIB, 32 * MIB),
        {OURS: native("arena_write"), "memcpy": native("memcpy_write")},
        BOTH,
    ),
    Work(
        "C, hand-over in place",
        (64, 64 * KIB, 32 * MIB),
        {OURS: native("arena_handover"), "a word and 5 calls": native("word_handover")},
    ),
    Work(
        "C, columns through the arena",
        (8,),
        {
            OURS: native("arena_batch"),
            "pyarrow IPC stream": pyarrow("stream"),
            "pyarrow IPC message": pyarrow("message"),
        },
        BOTH,
    ),
    Work(
        "C, import and export of columns",
        (8, 100),
        {OURS: native("import_export"), "arrow-go cdata": ARROW_GO},
    ),
    Work(
        "C, structural check of columns",
        (100,),
        {OURS: native("layout_check"), "nanoarrow": native("nanoarrow_check")},
    ),
    Work(
        "Growth with columns, imported and exported", (100, 1000), {OURS: native("import_export")}
    ),
    Work(
        "Growth with columns, through the arena",
        (100, 1000),
        {OURS: native("arena_batch"), "memcpy": native("memcpy_columns")},
    ),
    Work("Growth with units held", (5000, 50000), {OURS: native("held_units")}),
    Work("Growth with writers", (2, 20), {OURS: native("many_writers")}),
    ipc_growth("dictionary deltas, read from an IPC file", "file_deltas", 200, "pyarrow"),
    ipc_growth("dictionary deltas, read from an IPC stream", "stream_deltas", 200),
    ipc_growth("dictionary deltas, from an IPC stream to a file", "rewrite_deltas", 200),
    ipc_growth("schemas, read as IPC streams in a row", "schemas", 500),
    ipc_growth("dictionary columns, from an IPC stream to a file", "rewrite_columns", 500),
    Work(
        "Loading the library",
        (0,),
        {OURS: [str(BUILD / "bench-load"), str(BUILD / "libarrowdev.so")]},
    ),
    Work("Host, a forked child's first call", (0,), {OURS: host("fork")}),
    Work("Host, a call from a fiber", (0,), {OURS: host("fiber"), "its own stack": host("stack")}),
    Work("Host, 100 ms of an idle wait", (0,), {OURS: host("idle")}),
)

GROUP_WORKS = (
    Work(
        "Python, a request and a reply with each of several workers",
        (1, 4, 8),
        {OURS: group("our_requests"), "multiprocessing.Pipe": group("pipe_requests")},
    ),
    Work(
        "Python, broadcast to 2 readers",
        (4 * KIB, MIB),
        {
            OURS: group("our_broadcast"),
            "iceoryx2": group("iceoryx_broadcast"),
            "ZeroMQ": group("zeromq_broadcast"),
        },
    ),
    Work(
        "Python, work queue of arrays to 2 readers",
        (64 * KIB,),
        {OURS: group("our_queue"), "multiprocessing.Queue": group("standard_queue")},
    ),
    Work(
        "Python, the writer's CPU time in a broadcast to 4 readers",
        (16 * MIB,),
        {OURS: group("cpu_for_four"), "one reader": group("cpu_for_one")},
    ),
    Work(
        "Python, the first fork with received arrays kept",
        (16 * MIB, 160 * MIB, 1600 * MIB),
        {OURS: fork("first"), "a later fork": fork("later"), "ordinary memory": fork("ordinary")},
    ),
)


def output_of(command: list[str]) -> str:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=1800
    ).stdout


def measure(work: Work, rounds: int, seconds: float) -> Iterator[Sample]:
    for size in work.sizes:
        for receiver in work.receivers:
            print(f"{work.name}, {size}, the receiver {receiver}", file=sys.stderr)
            labels = {"work": work.name, "size": size, "receiver": receiver}
            for number in range(rounds):
                for transport, command in list(work.commands.items())[:: (-1) ** number]:
                    line = output_of([word.format(seconds=seconds, **labels) for word in command])
                    yield {**labels, "transport": transport, **json.loads(line)}


def samples_from(command: list[str]) -> list[Sample]:
    return [json.loads(line) for line in output_of(command).splitlines()]


def machine() -> dict[str, str]:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    installed = {d.name.lower().replace("_", "-"): d.version for d in metadata.distributions()}
    return {
        "processor": f"{len(models)} cores of {models[0]}" if models else platform.machine(),
        "system": f"{platform.system()} {platform.release().partition('-')[0]}",
        "Python": platform.python_version(),
        **{name: installed[name] for name in PEER_PACKAGES if name in installed},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = "c", "python", "loaders", "shared", "gpu"
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument(
        "--only", default="", help="a pattern that picks among the C and Python works"
    )
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=0.15, help="of each measurement")
    parser.add_argument(
        "--publish", action="store_true", help="also rewrite the figures under docs/"
    )
    options = parser.parse_args()

    samples: list[Sample] = []
    rounds = ["--rounds", str(options.rounds)]
    seconds = ["--seconds", str(options.seconds)]
    for part, works in (("c", WORKS), ("python", GROUP_WORKS)):
        for work in works if part in options.parts else ():
            if re.search(options.only, work.name):
                samples += measure(work, options.rounds, options.seconds)
    loaders = [("loaders", name) for name in ("loaders.py", "jobs.py", "workers.py")]
    for part, name in (("python", "python_bench.py"), *loaders):
        if part in options.parts:
            script = [sys.executable, str(BENCH / name), "--only", options.only]
            samples += samples_from([*script, *rounds, *seconds])
    if "shared" in options.parts:
        script = [sys.executable, str(BENCH / "shared_data.py"), "--only", options.only]
        samples += samples_from([*script, *rounds])
    if "gpu" in options.parts:
        samples += samples_from([str(BUILD / "bench-gpu"), *rounds])
        samples += samples_from([sys.executable, str(BENCH / "gpu/gpu.py"), *rounds])

    results = BUILD / "bench"
    results.mkdir(exist_ok=True)
    setting = machine() | {"rounds": f"{options.rounds} of {options.seconds:g} s"}
    (results / "results.json").write_text(
        json.dumps({"machine": setting, "samples": samples}, indent=1)
    )
    report.write(results / "results.json", BENCH.parent / "docs" if options.publish else None)


if __name__ == "__main__":
    main()
