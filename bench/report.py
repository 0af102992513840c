"""Prints a benchmark run's results and plots them: report.py RESULTS.json [DOCS]."""

import json
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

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
    for unit, scale in (("ns", 1e9), ("µs", 1e6)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds * 1e3:.3g} ms"


def cells(case: Case, row: Row, ours: Row) -> tuple[str, ...]:
    time = duration(row.seconds)
    if row.p99_seconds is not None:
        time += f" (p99 {duration(row.p99_seconds)})"
    elif case.counts_bytes and case.size >= 1 << 20:
        time += f" ({case.size / row.seconds / 1e9:.1f} GB/s)"
    ratio = "" if row is ours else f"{row.over(ours):.2f}x"
    usage = duration(row.cpu_seconds), f"{row.peak_bytes / 2**20:.0f}"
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


def plot(table: Table, receiver: str, path: Path) -> None:
    """Draws how many times faster than each peer we are."""
    bars = [
        (f"{case.work}, {case.label}: {peer.transport}", peer.over(rows[0]))
        for work in works_of(table)
        for case, rows in table.items()
        if case.work == work and case.receiver == receiver
        for peer in rows[1:]
    ]
    figure = Figure(figsize=(10, 1 + 0.21 * len(bars)), layout="constrained")
    axes = figure.subplots()
    ratios = [ratio for _, ratio in bars]
    colours = ["#2a7fb8" if ratio >= 1 else "#c8553d" for ratio in ratios]
    drawn = axes.barh(
        [name for name, _ in bars], [ratio - 1 for ratio in ratios], left=1, color=colours
    )
    axes.bar_label(drawn, [f"{ratio:.2f}" for ratio in ratios], padding=3, fontsize=8)
    axes.set(
        xscale="log",
        xlabel=f"times faster than the peer, when the receiver {receiver}",
        ylim=(len(bars), -1),
    )
    axes.set_xlim(min(ratios, default=1) / 2, max(ratios, default=1) * 2)
    axes.tick_params(labelsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(path, dpi=90)


def write(results: Path, docs: Path | None) -> None:
    """Prints the tables and draws the plots, into the manual too if it is given."""
    run = json.loads(results.read_text())
    table = tabulate(run["samples"])
    text = markdown(table, run["machine"])
    print(text)
    for receiver in ("takes", "reads"):
        plot(table, receiver, (docs or results.parent) / f"performance-{receiver}.png")
    if docs:
        page = docs / "performance.md"
        figures = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end -->)", re.DOTALL)
        page.write_text(figures.sub(lambda _: text, page.read_text()))


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]) if len(sys.argv) > 2 else None)
