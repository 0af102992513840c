"""Holds the GPU benchmarks' lines of JSON to their targets: targets.py FILE."""

import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

# The work, its peers, the figure, and how many times better than the peer ours is to be.
TARGETS = (
    (
        "GPU: arena to device, 100 columns",
        ("cuMemcpyHtoDAsync", "hipMemcpyAsync", "clEnqueueSVMMemcpy"),
        "seconds_per_item",
        0.9,
    ),
    ("GPU: worker to first kernel", ("DataLoader",), "kernel_start_seconds", 2.0),
)


def main(path: Path) -> None:
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    for work, peers, figure, target in TARGETS:
        cases: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for line in lines:
            if line["work"] == work and line["receiver"] == "takes":
                where = line["model"] + ("" if line["hardware"] else " (not a GPU)")
                cases[f"{line['size'] / 2**20:.0f} MiB on {where}"][line["transport"]].append(
                    line[figure]
                )
        if not cases:
            print(f"{work}: not measured")
        for case, rounds in cases.items():
            for peer in rounds.keys() & peers:
                pairs = zip(rounds[peer], rounds["arrowdev"], strict=False)
                ratio = median(theirs / ours for theirs, ours in pairs)
                verdict = "meets" if ratio >= target else "MISSES"
                print(f"{work}, {case}: {ratio:.2f} times {peer}, which {verdict} {target}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
