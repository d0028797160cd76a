"""What the gate decides about a frame, and the message that says so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from alert_ros.gate.scoring import ScoredFrame

PASS, DROP, FORCED, THROTTLED, UNSCORED = ACTIONS = (
    "pass", "drop", "forced", "throttled", "unscored",
)  # fmt: skip
OK, WARN, ERROR, STALE = range(4)  # as in diagnostic_msgs/DiagnosticStatus

Item = TypeVar("Item")


class Status(NamedTuple):
    """The content of a diagnostic_msgs/DiagnosticStatus."""

    level: int
    message: str
    values: dict[str, str]


@dataclass(eq=False)
class Decision(Generic[Item]):
    #: Whatever the caller handed in with the frame.
    item: Item
    scored: ScoredFrame
    threshold: float
    #: In nanoseconds: when the frame came, its time on the timeline, and how long it was held.
    arrival: int = 0
    time: int = 0
    delay: int = 0
    action: str = ""
    frozen: bool = False
    late: bool = False
    range_is_a_guess: bool = False

    @property
    def score(self) -> float | None:
        return self.scored.score

    @property
    def passed(self) -> bool:
        return self.action in (PASS, FORCED, UNSCORED)

    @property
    def unreliable(self) -> bool:
        return (score := self.score) is not None and score < self.threshold

    @property
    def familiar(self) -> bool:
        return self.scored.prediction is None or self.scored.prediction.familiar

    @property
    def cause(self) -> str:
        """What is wrong with an unscored, unreliable or frozen frame; otherwise empty."""
        if error := self.scored.error:
            return error.kind
        if self.scored.prediction and self.unreliable:
            return self.scored.prediction.cause
        return "frozen" if self.frozen else ""

    def status(self) -> Status:
        """As the node publishes it, `filter` records it and `score` prints it."""
        values = {
            "score": "nan" if self.score is None else repr(self.score),
            "threshold": repr(self.threshold),
            "passed": str(int(self.passed)),
            "action": self.action,
            "cause": self.cause,
            "familiar": str(int(self.familiar)),
        }
        if error := self.scored.error:
            return Status(ERROR, str(error), values)
        return Status(WARN if self.cause else OK, self.action, values)
