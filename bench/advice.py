"""Checks the advice of a loader's report() against the quickest measured number of workers."""

from collections import defaultdict
from statistics import median, mode

from rows import Sample

# A choice is as good as the best if it is within this of it, which is about the machine's noise.
TOLERANCE = 1.2


def advised(report: str, workers: int, choices: list[int]) -> int:
    if "num_workers=0" in report:
        return 0
    more = [choice for choice in choices if choice > workers]
    return min(more, default=workers) if "Add workers" in report else workers


def markdown(samples: list[Sample]) -> str:
    """The advice is followed from each number of workers until it leads nowhere new."""
    works: dict[str, dict[int, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in samples:
        if "report" in sample and sample["receiver"] == "takes":
            works[sample["work"]][sample["workers"]].append(sample)
    lines = [
        "### The advice of report()\n",
        "| Work | Workers at first | After the advice | Quickest | Time over that | Verdict |",
        "|---|---|---|---|---|---|",
    ]
    for work, rounds in works.items():
        times = {n: median(sample["seconds_per_item"] for sample in rounds[n]) for n in rounds}
        steps = {n: mode(advised(s["report"], n, list(rounds)) for s in rounds[n]) for n in rounds}
        best = min(times, key=times.__getitem__)
        for first in sorted(rounds.keys() - {0}):
            chosen = first
            for _ in rounds:
                chosen = steps.get(chosen, chosen)
            if chosen in times:
                loss = times[chosen] / times[best]
                verdict = "right" if loss <= TOLERANCE else "WRONG"
                lines.append(f"| {work} | {first} | {chosen} | {best} | {loss:.2f} | {verdict} |")
    return "\n".join(lines) + "\n" if works else ""
