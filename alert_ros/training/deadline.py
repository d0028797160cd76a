"""The time that a training, or one step of it, has left."""

from __future__ import annotations

import math
from time import perf_counter


class Deadline:
    """So many seconds from now; by default never."""

    def __init__(self, seconds: float = math.inf) -> None:
        self._end = perf_counter() + seconds

    @property
    def seconds_left(self) -> float:
        """Below 0 once it has passed."""
        return self._end - perf_counter()

    def share(self, share: float) -> Deadline:
        """For a step that may take that share of what is left."""
        return Deadline(self.seconds_left * min(share, 1))
