"""The frames that a report shows: those that the gate was most likely wrong about."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from alert_ros.core.types import Array
from alert_ros.gate.decision import FORCED, Decision
from alert_ros.gate.scoring import ScoredFrame
from alert_ros.offline.frame_measurer import Trial
from alert_ros.offline.shortlist import Shortlist, sketch
from alert_ros.sources.source import Frame

_PICTURES = 4
_KEPT, _DROPPED, _FORCED, _MISSED = (
    "The worst frames kept",
    "The best frames dropped",
    "The worst frames forced through",
    "Simulated faults that passed",
)


class Example(NamedTuple):
    name: str
    #: Its place among the frames, or among the trials.
    number: int
    scored: ScoredFrame
    #: Such as its cause.
    remark: str
    #: NaN where it was not measured.
    quality: float
    ids: Array | None


class Examples:
    """Frames are ranked by their quality, or where that is unknown by their score."""

    def __init__(self) -> None:
        self._lists = {
            t: Shortlist[Example](_PICTURES) for t in (_KEPT, _DROPPED, _FORCED, _MISSED)
        }

    def offer(
        self, frame: Frame, number: int, decision: Decision[Any], quality: float, ids: Array | None
    ) -> None:
        worth = (decision.score or 0.0) if math.isnan(quality) else quality
        example = Example(frame.name, number, decision.scored, decision.cause, quality, ids)
        if decision.action == FORCED:
            self._offer(_FORCED, -worth, frame, example)
        elif decision.unreliable:
            self._offer(_DROPPED, worth, frame, example)
        elif decision.passed:
            self._offer(_KEPT, -worth, frame, example)

    def offer_miss(self, frame: Frame, number: int, trial: Trial, undamaged_quality: float) -> None:
        example = Example(frame.name, number, trial.scored, trial.kind, trial.quality, trial.ids)
        self._offer(_MISSED, undamaged_quality - trial.quality, frame, example)

    def by_title(self, quality: Array, harmful: Array) -> dict[str, list[Example]]:
        """Only at the end is each frame's `quality` known, and which trials were `harmful`."""
        shown = {
            title: [
                each._replace(quality=quality[each.number]) for each in self._lists[title].items
            ]
            for title in (_KEPT, _DROPPED, _FORCED)
        }
        shown[_MISSED] = [each for each in self._lists[_MISSED].items if harmful[each.number]]
        return {title: examples for title, examples in shown.items() if examples}

    def _offer(self, title: str, merit: float, frame: Frame, example: Example) -> None:
        if (thumbnail := example.scored.thumbnail) is not None and self._lists[title].wants(merit):
            self._lists[title].offer(merit, frame, sketch(thumbnail), example)
