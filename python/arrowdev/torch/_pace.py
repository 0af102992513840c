"""How long a training loop waits for its loader, and what to change.

A channel's own report cannot tell: workers that are ahead wait for indices, not for space, and
with pin_memory it is not the loop that reads.
"""

import time
from dataclasses import dataclass, field

_NOTABLE_SHARE = 0.05


@dataclass
class Pace:
    """One epoch's times, in seconds."""

    began: float = field(default_factory=time.monotonic)
    batches: int = 0
    to_first: float = 0.0
    to_last: float = 0.0
    waited_after_first: float = 0.0

    def delivered(self, asked_at: float) -> None:
        now = time.monotonic()
        self.to_last = now - self.began
        if self.batches:
            self.waited_after_first += now - asked_at
        else:
            self.to_first = self.to_last
        self.batches += 1

    def report(self, workers: int, persistent: bool) -> str:
        lines = [
            f"{self.batches} batches took {self.to_last:.3g} s. The loop waited "
            f"{self.to_first:.3g} s for the first and {self.waited_after_first:.3g} s for the rest."
        ]
        notable = _NOTABLE_SHARE * self.to_last
        if self.batches <= workers:
            # Every wait so far was for a worker to start.
            lines += ["That is too few batches to tell whether the workers keep up."]
        elif self.waited_after_first > notable:
            lines += ["The loop waits for the workers. Add workers, or make samples quicker."]
        else:
            lines += ["The workers keep up. More workers or a quicker loader will not help."]
        if self.to_first > notable and not persistent:
            lines += ["With persistent_workers=True, later epochs need not start workers again."]
        return "\n".join(lines)
