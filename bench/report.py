"""Prints a benchmark run's results and draws its chart: report.py RESULTS.json [DOCS]."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

import advice
import headlines
from rows import Case, Row, tabulate

Table = dict[Case, list[Row]]
HEADINGS = (
    "Size",
    "Receiver",
    "Transport",
    "Time an item",
    "Spread",
    "Ours is",
    "CPU an item",
    "Peak MiB",
)


def duration(seconds: float) -> str:
    for unit, scale in (("ns", 1e9), ("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def cells(case: Case, row: Row, ours: Row) -> tuple[str, ...]:
    time = duration(row.seconds)
    if row.p99_seconds is not None:
        time += f" (p99 {duration(row.p99_seconds)})"
    elif case.counts_bytes and case.size >= 1 << 20:
        time += f" ({case.size / row.seconds / 1e9:.1f} GB/s)"
    ratio = "" if row is ours else f"{row.over(ours):.2f}x"
    usage = duration(row.cpu_seconds), f"{row.peak_bytes / 2**20:.0f}" * bool(row.peak_bytes)
    return case.label, case.receiver, row.transport, time, f"±{row.spread:.0%}", ratio, *usage


def works_of(table: Table) -> list[str]:
    return list(dict.fromkeys(case.work for case in table))


def markdown(table: Table, machine: dict[str, str]) -> str:
    lines = [
        "Measured on: " + "; ".join(f"{name} {value}" for name, value in machine.items()) + "."
    ]
    for work in works_of(table):
        cases = sorted(
            (case for case in table if case.work == work),
            key=lambda c: (c.receiver != "takes", c.size),
        )
        body = [
            HEADINGS,
            *(cells(case, row, table[case][0]) for case in cases for row in table[case]),
        ]
        widths = [max(map(len, column)) for column in zip(*body, strict=True)]
        body.insert(1, tuple("-" * width for width in widths))
        lines += ["", f"### {work}", ""]
        lines += ["| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in body]
    return "\n".join(lines) + "\n"


def merged(earlier: str, figures: str) -> str:
    """Keeps the earlier tables of the works that were not measured."""
    (_, *old), (setting, *new) = (text.split("\n### ") for text in (earlier, figures))
    tables = {table.partition("\n")[0]: table for table in (*old, *new)}
    return "\n### ".join((setting, *tables.values()))


def rewrite(page: Path, update: Callable[[str], str]) -> str:
    before, old, after = re.split(r"(?<=s -->\n)|(?=<!-- end -->)", page.read_text())
    page.write_text(before + (new := update(old)) + after)
    return new


def write(results: Path, docs: Path | None) -> None:
    """Prints the tables and draws the chart, into the manual too if it is given."""
    run = json.loads(results.read_text())
    table = tabulate(run["samples"])
    leading = headlines.markdown(table)
    parts = markdown(table, run["machine"]), advice.markdown(run["samples"])
    figures = "\n".join(filter(None, parts))
    print(leading, figures, sep="\n")
    if docs:
        leading = rewrite(docs / "performance.md", lambda old: headlines.markdown(table, old))
        rewrite(docs / "figures.md", lambda old: merged(old, figures))
    headlines.plot(leading, (docs or results.parent) / "performance.png")


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
