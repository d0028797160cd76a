"""Replays frames through the gate and, if there is one, through the vision system."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from alert_ros.core.types import SECOND, Array
from alert_ros.gate.decision import ACTIONS, Decision
from alert_ros.images.picture import checksum
from alert_ros.metrics.groups import number_groups
from alert_ros.model.damage import CAUSES
from alert_ros.model.grades import (
    DEAD_LEVEL,
    Grades,
    is_ruined,
    share_that_counts,
    usual_intactness,
    usual_quality,
)
from alert_ros.model.model import Outcomes
from alert_ros.offline.examples import Examples
from alert_ros.offline.frame_measurer import FrameMeasurer
from alert_ros.offline.replay import RecordedFinding, Replay, Replayed
from alert_ros.offline.shortlist import DifferentPictures
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Source
from alert_ros.sources.table import Table
from alert_ros.sources.workers import Workers


class _Row(NamedTuple):
    """What is kept of a frame, all as floats. NaN is unknown, and times are in seconds."""

    number: int
    source: int
    group: int
    arrival: float
    time: float
    delay: float
    score: float
    action: int
    passed: bool
    familiar: bool
    intactness: float
    quality: float
    empty: bool
    base_score: float
    gate_seconds: float
    segmenter_seconds: float
    #: These two are filled in at the end.
    state: float = np.nan
    ruined: bool = False


class _TrialRow(NamedTuple):
    #: That of its frame.
    number: int
    #: Its place in CAUSES.
    kind: int
    score: float
    intactness: float
    quality: float


@dataclass
class Measurements:
    #: A record with the fields of `_Row` for each frame, in order.
    rows: Array
    #: One with those of `_TrialRow` for each simulated fault; None if none was tried.
    trials: Array | None
    sources: list[str]
    threshold: float
    #: The name of the quality; empty if none was measured.
    meaning: str
    #: The model's own if it predicts this quality, and otherwise that of these frames.
    usual_quality: float
    #: The level under which a frame is bad, if the model has one for this quality.
    good_enough: float | None
    #: The name of the system's own confidence; empty if it gave none.
    baseline: str
    causes: dict[str, int]
    examples: Examples
    trained_on: int
    different_pictures: int
    findings: list[RecordedFinding]

    def grades(self, good_enough: float | None) -> Grades:
        """With the user's own level, if there is one."""
        chosen = self.good_enough if good_enough is None else good_enough
        return Grades.of(self.usual_quality, chosen)

    def harmful(self, grades: Grades) -> Array:
        """Which of the trials turned a good frame into a bad one."""
        if self.trials is None:
            return np.zeros(0, bool)
        frames = self.rows[self.trials["number"].astype(int)]
        was_good = grades.is_good(frames["quality"]) & (frames["ruined"] == 0)
        return was_good & grades.is_bad(self.trials["quality"])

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
    tally = _Tally(sources, measurer)
    for decision in replay:
        tally.add(decision)
    return tally.finish(replay)


class _Tally:
    def __init__(self, sources: Sequence[Source], measurer: FrameMeasurer) -> None:
        self._measurer = measurer
        self._names = [str(source.path) for source in sources]
        self._table = None
        self._listed = None
        self._meaning = ""
        if isinstance(sources[0], Table) and not measurer.segmenter:
            self._table = sources[0]
            self._listed, self._meaning, _ = self._table.quality(measurer.model.error_scale)
        checksums = measurer.model.trained_on
        self._known = set() if checksums is None else set(checksums.tolist())
        self._rows = array("d")
        self._trials = array("d")
        self._groups: dict[str, int] = {}
        self._causes: Counter[str] = Counter()
        self._skips = Skips("could not be measured")
        self._examples = Examples()
        self._pictures = DifferentPictures()
        self._trained_on = 0
        self._all_blank = True

    def add(self, decision: Decision[Replayed]) -> None:
        number, frame, result = decision.item
        row = self._row_of(decision)
        self._rows.extend(row)
        if decision.cause:
            self._causes[decision.cause] += 1
        if decision.scored.thumbnail is None:
            return
        self._skips.count(frame, result.error)
        self._all_blank &= result.blank_truth or bool(result.error)
        self._pictures.offer(decision.scored.thumbnail)
        # Any two blank frames are the same, without one being a training frame.
        if checksum(decision.scored.thumbnail) in self._known and result.intactness >= DEAD_LEVEL:
            self._trained_on += bool(np.ptp(decision.scored.thumbnail, axis=(0, 1)).any())
        self._examples.offer(frame, number, decision, row.quality, result.ids)
        for trial in result.trials:
            if trial.scored.score >= decision.threshold:
                index = len(self._trials) // len(_TrialRow._fields)
                self._examples.offer_miss(frame, index, trial, row.quality)
            kind = CAUSES.index(trial.kind)
            self._trials.extend(
                _TrialRow(number, kind, trial.scored.score, trial.intactness, trial.quality)
            )

    def finish(self, replay: Replay) -> Measurements:
        measurer = self._measurer
        model = measurer.model
        rows = np.sort(_records(self._rows, _Row._fields), order="number")
        rows["state"] = replay.states
        trials = _records(self._trials, _TrialRow._fields)
        _grade(rows, trials, own_reference=bool(measurer.segmenter) and not measurer.use_truth)
        meaning = self._meaning
        baseline = ""
        if measurer.segmenter or measurer.use_truth:
            self._skips.finish()
            measurer.metric.check_masks(self._all_blank)
            baseline = "entropy" if np.isfinite(rows["base_score"]).any() else ""
            meaning = measurer.metric.meaning(measurer.use_truth, bool(baseline))
        elif self._table and self._table.base_score is not None:
            rows["base_score"] = self._table.base_score
            baseline = "base_score"
        is_predicted = meaning == model.meaning and measurer.metric.classes == model.classes
        return Measurements(
            rows=rows,
            trials=trials if measurer.segmenter and measurer.frames_on_trial else None,
            sources=self._names,
            threshold=replay.threshold,
            meaning=meaning,
            usual_quality=model.usual_quality if is_predicted else _usual_quality(rows),
            good_enough=model.good_enough if is_predicted else None,
            baseline=baseline,
            causes=self._causes,
            examples=self._examples,
            trained_on=self._trained_on,
            different_pictures=self._pictures.count,
            findings=replay.findings,
        )

    def _row_of(self, decision: Decision[Replayed]) -> _Row:
        number, frame, result = decision.item
        return _Row(
            number=number,
            source=self._names.index(frame.source),
            group=self._groups.setdefault(frame.group, len(self._groups)),
            arrival=frame.arrival / SECOND,
            time=np.nan if frame.stamp is None else decision.time / SECOND,
            delay=decision.delay / SECOND,
            score=np.nan if decision.score is None else decision.score,
            action=ACTIONS.index(decision.action),
            passed=decision.passed,
            familiar=decision.familiar,
            intactness=result.intactness,
            quality=result.quality if self._listed is None else self._listed[frame.row],
            empty=result.empty,
            base_score=result.base_score,
            gate_seconds=result.gate_seconds,
            segmenter_seconds=result.segmenter_seconds,
        )


def _records(values: array[float], fields: Sequence[str]) -> Array:
    return np.array(values).view([(name, float) for name in fields])


def _grade(rows: Array, trials: Array, own_reference: bool) -> None:
    """Marks the ruined frames, and turns what was measured into the quality that counts."""
    usually_intact = usual_intactness(rows["intactness"])
    ruined = is_ruined(rows["intactness"], usually_intact)
    empty = rows["empty"] > 0
    rows["ruined"] = ruined
    # Where none of the chosen classes was found in a ruined frame, the damage is to blame.
    rows["quality"][ruined & empty & np.isnan(rows["quality"])] = 0
    rows["quality"] *= share_that_counts(rows["intactness"], usually_intact, empty, own_reference)
    on_empty = empty[trials["number"].astype(int)]
    trials["quality"] *= share_that_counts(trials["intactness"], usually_intact, on_empty, False)


def _usual_quality(rows: Array) -> float:
    known = rows[np.isfinite(rows["quality"])]
    if not len(known):
        return np.nan
    return usual_quality(known["quality"], known["ruined"] > 0, known["empty"] > 0)
