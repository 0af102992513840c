"""Turns the samples of a benchmark run into one row for each work, size, receiver and transport."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median, quantiles
from typing import Any

OURS = "arrowdev"
DECODED = "decoded once into arrowdev.share"
Sample = dict[str, Any]


@dataclass(frozen=True)
class Row:
    """The medians of one transport's rounds."""

    transport: str
    # Each round's seconds, in order.
    rounds: tuple[float, ...]
    p99_seconds: float | None
    cpu_seconds: float
    peak_bytes: float

    @property
    def seconds(self) -> float:
        return median(self.rounds)

    @property
    def spread(self) -> float:
        """Half the distance between the quartiles, as a share of the median."""
        if len(self.rounds) < 2:
            return 0
        low, _, high = quantiles(self.rounds, method="inclusive")
        return (high - low) / 2 / self.seconds

    def over(self, ours: "Row") -> float:
        """Divides round by round, since neighbours in time met the machine in the same state."""
        return median(peer / own for peer, own in zip(self.rounds, ours.rounds, strict=False))


@dataclass(frozen=True, order=True)
class Case:
    """What a group of rows has in common."""

    work: str
    size: int
    receiver: str

    @property
    def counts_bytes(self) -> bool:
        return self.size > 0 and not any(map(self.work.count, ("Growth", "columns", "workers")))

    @property
    def label(self) -> str:
        if not self.counts_bytes:
            return f"{self.size:,}" if self.size else ""
        shift = min(self.size.bit_length() - 1, 20) // 10
        return f"{self.size >> 10 * shift} {('B', 'KiB', 'MiB')[shift]}"


def summarise(transport: str, rounds: list[Sample]) -> Row:
    tails = [sample["p99_seconds"] for sample in rounds if "p99_seconds" in sample]
    return Row(
        transport,
        tuple(sample["seconds_per_item"] for sample in rounds),
        median(tails) if tails else None,
        median(sample["cpu_seconds_per_item"] for sample in rounds),
        median(sample["peak_rss_bytes"] for sample in rounds),
    )


def tabulate(samples: list[Sample]) -> dict[Case, list[Row]]:
    """Groups the samples, with ours first. A software device's only prove their harness."""
    groups: dict[Case, dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        if sample.get("hardware", True):
            # One GPU is often both a CUDA and an OpenCL device.
            work = sample["work"] + (f", on {sample['device']}" if "device" in sample else "")
            case = Case(work, sample["size"], sample["receiver"])
            groups[case][sample["transport"]].append(sample)
    return {
        case: sorted(
            (summarise(*entry) for entry in group.items()), key=lambda row: row.transport != OURS
        )
        for case, group in groups.items()
    }
