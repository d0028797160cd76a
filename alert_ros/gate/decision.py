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
    #: These are in nanoseconds: the frame's time on the timeline, and how long it was held.
    time: int = 0
    delay: int = 0
    action: str = ""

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
        """What is wrong with an unreliable or unscored frame; otherwise empty."""
        prediction, error, _ = self.scored
        return error.kind if error else prediction.cause if prediction and self.unreliable else ""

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
        return Status(WARN if self.unreliable else OK, self.action, values)
