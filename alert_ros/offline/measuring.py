"""Replays frames through the gate and, if there is one, through the vision system."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.decision import ACTIONS
from alert_ros.metrics.groups import number_groups
from alert_ros.model.model import Outcomes
from alert_ros.offline.examples import Example, Examples
from alert_ros.offline.frame_measurer import FrameMeasurer
from alert_ros.offline.replay import RecordedFinding, Replay
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Source
from alert_ros.sources.table import Table
from alert_ros.sources.workers import Workers

_FIELDS = (
    "number", "source", "group", "arrival", "time", "delay", "score", "action", "passed",
    "familiar", "state", "quality", "base_score", "gate_seconds", "segmenter_seconds",
)  # fmt: skip


@dataclass
class Measurements:
    #: A record of _FIELDS for each frame, in order; NaN where a value is unknown.
    rows: Array
    sources: list[str]
    threshold: float
    #: The name of the quality; empty if none was measured.
    meaning: str
    #: The name of the system's own confidence; empty if it gave none.
    baseline: str
    causes: dict[str, int]
    examples: dict[str, list[Example]]
    trained_on: int
    findings: list[RecordedFinding]
    #: For each harmful simulated fault: its kind, whether it was caught, and its frame's number.
    #: None if no fault was tried.
    harmful: list[tuple[str, bool, int]] | None

    @property
    def measured(self) -> Array:
        """The rows that have both a score and a quality."""
        return self.rows[np.isfinite(self.rows["score"] + self.rows["quality"])]

    @property
    def outcomes(self) -> Outcomes:
        return _outcomes(self.measured)

    @property
    def scores(self) -> Outcomes:
        """Of every scored frame; its quality may be unknown."""
        return _outcomes(self.rows[np.isfinite(self.rows["score"])])


def _outcomes(rows: Array) -> Outcomes:
    faulted = np.zeros(len(rows), bool)
    return Outcomes(rows["score"], rows["quality"], number_groups(rows["group"]), faulted)


def measure(sources: Sequence[Source], measurer: FrameMeasurer, workers: Workers) -> Measurements:
    """Keeps a few numbers for each frame, and a dozen pictures."""
    replay = Replay(
        sources, measurer.model, measurer.settings, workers, measurer, bool(measurer.segmenter)
    )
    names = [str(source.path) for source in sources]
    known = set() if measurer.model.trained_on is None else set(measurer.model.trained_on.tolist())
    values, skips, examples = array("d"), Skips("could not be measured"), Examples()
    groups: dict[str, int] = {}
    causes: Counter[str] = Counter()
    harmful, trained_on, all_blank = [], 0, True
    table = sources[0] if isinstance(sources[0], Table) and not measurer.segmenter else None
    listed, meaning, _ = table.quality(measurer.model.error_scale) if table else (None, "", None)
    for decision in replay:
        number, frame, result = decision.item
        quality = result.quality if listed is None else listed[frame.row]
        values.extend(
            (
                number,
                names.index(frame.source),
                groups.setdefault(frame.group, len(groups)),
                frame.arrival / SECOND,
                np.nan if frame.stamp is None else decision.time / SECOND,
                decision.delay / SECOND,
                np.nan if decision.score is None else decision.score,
                ACTIONS.index(decision.action),
                decision.passed,
                decision.familiar,
                np.nan,
                quality,
                result.base_score,
                result.gate_seconds,
                result.segmenter_seconds,
            )
        )
        causes.update(filter(None, [decision.cause]))
        if (thumbnail := decision.scored.thumbnail) is None:
            continue
        skips.count(frame, result.error)
        all_blank &= result.blank_truth or bool(result.error)
        # Any two black frames are the same, without one being a training frame.
        trained_on += decision.scored.checksum in known and bool(np.ptp(thumbnail))
        examples.offer(frame, decision, quality, result.ids)
        for trial in result.harmful:
            harmful.append((trial.kind, caught := trial.scored.score < replay.threshold, number))
            if not caught:
                examples.offer_miss(frame, trial)

    rows = np.sort(np.frombuffer(values, [(name, float) for name in _FIELDS]), order="number")
    rows["state"], baseline = replay.states, ""
    if measurer.segmenter or measurer.use_truth:
        skips.finish()
        measurer.metric.check_masks(all_blank)
        baseline = "entropy" if np.isfinite(rows["base_score"]).any() else ""
        meaning = measurer.metric.meaning(measurer.use_truth, bool(baseline))
    elif table and table.base_score is not None:
        rows["base_score"], baseline = table.base_score, "base_score"
    return Measurements(
        rows, names, replay.threshold, meaning, baseline, causes,
        examples.by_title, trained_on, replay.findings, harmful if measurer.trials else None,
    )  # fmt: skip
