"""The few ratios that lead the manual's page, and the README's chart of them."""

from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from rows import DECODED, OURS, Case, Row

KIB, MIB = 1 << 10, 1 << 20


class Headline(NamedTuple):
    title: str
    work: str
    size: int
    peer: str
    ours: str = OURS


JOB = "A whole job, an epoch of training on JPEGs"
TENSORS = "DataLoader, a TensorDataset of "
HEADLINES = (
    Headline("Whole job, training on JPEGs", JOB, 0, "PyTorch"),
    Headline("Whole job, JPEGs decoded once", JOB, 0, "PyTorch", DECODED),
    Headline("Loader, TensorDataset", f"{TENSORS}40 floats and a label, 512 rows", 0, "PyTorch"),
    Headline("Loader, 64 float32 images", "DataLoader, 64 float32 images", 0, "PyTorch"),
    Headline("Loader, tokens", "DataLoader, 32 rows of tokens", 0, "PyTorch"),
    Headline("Loader, JPEG decoding", "DataLoader, 16 JPEGs decoded", 0, "PyTorch"),
    Headline("Loader, 6 MB for JAX", "NumPy batches of 6 MB for JAX", 0, "Grain"),
    Headline(
        "Pool, a pandas frame", "Process pool, a pandas result", 32 * MIB, "concurrent.futures"
    ),
    Headline("Channel, a dict of 4 KiB", "Channel, dict with NumPy array", 4 * KIB, "SPDL pool"),
    Headline("Channel, a dict of 32 MiB", "Channel, dict with NumPy array", 32 * MIB, "SPDL pool"),
    Headline("Python, a buffer of 4 KiB", "Python, raw buffers", 4 * KIB, "iceoryx2"),
    Headline("Python, a buffer of 1 MiB", "Python, raw buffers", MIB, "iceoryx2"),
    Headline("C, 64 bytes one way", "C, one way", 64, "iceoryx2 from Rust"),
    Headline("C, exchanging 100 columns", "C, import and export of columns", 100, "arrow-go cdata"),
)


def ratio(table: dict[Case, list[Row]], headline: Headline, receiver: str) -> float | None:
    """Compares each library's quickest configuration, which a transport has after its comma."""
    rows = table.get(Case(headline.work, headline.size, receiver), [])
    rows = sorted(rows, key=lambda row: row.seconds)
    peer, ours = (
        next((row for row in rows if row.transport.partition(",")[0] == library), None)
        for library in (headline.peer, headline.ours)
    )
    return peer.over(ours) if peer and ours else None


def markdown(table: dict[Case, list[Row]], earlier: str = "") -> str:
    """Keeps an earlier table's rows for the works that were not measured."""
    lines = [
        "| Work | Peer | Times as fast, taking delivery | Reading every byte |",
        "|---|---|---|---|",
    ]
    for headline in HEADLINES:
        start = f"| {headline.title} | {headline.peer} | "
        both = ratio(table, headline, "takes"), ratio(table, headline, "reads")
        if any(both):
            cells = ("" if value is None else f"{value:.1f}" for value in both)
            lines.append(start + " | ".join(cells) + " |")
        else:
            lines += [line for line in earlier.splitlines() if line.startswith(start)]
    return "\n".join(lines) + "\n"


def plot(headlines: str, path: Path) -> None:
    """Draws the table that markdown gave."""
    rows = [line.strip("| ").split(" | ") for line in headlines.splitlines()[2:]]
    bars = {f"{title}, against {peer}": float(value) for title, peer, value, *_ in rows}
    ratios = list(bars.values())
    figure = Figure(figsize=(9, 1 + 0.3 * len(bars)), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a7fb8" if value >= 1 else "#c8553d" for value in ratios]
    drawn = axes.barh(list(bars), [value - 1 for value in ratios], left=1, color=colours)
    axes.bar_label(drawn, [f"{value:.1f}" for value in ratios], padding=3)
    axes.set(xscale="log", xlabel="times as fast as the peer's best configuration")
    axes.set_xlim(min(ratios, default=1) / 2, max(ratios, default=1) * 2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.invert_yaxis()
    axes.axvline(1, color="black", linewidth=0.8)
    figure.savefig(path, dpi=90)
