"""Plays recorded frames through the node's own Gate."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import merge
from itertools import chain
from typing import Any, NamedTuple

from alert_ros.core.types import SECOND
from alert_ros.gate.companions import Companion
from alert_ros.gate.decision import Decision
from alert_ros.gate.gate import Gate, Surroundings, threshold_of
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import Settings
from alert_ros.model.model import Model
from alert_ros.sources.progress import progress
from alert_ros.sources.skips import Skips
from alert_ros.sources.source import Frame, Source
from alert_ros.sources.workers import Workers

_log = logging.getLogger(__name__)
_SILENCE = "the camera is silent: the recording has a gap"


class Replayed(NamedTuple):
    #: Counts through all the sources.
    number: int
    frame: Frame
    #: Whatever else the work found out about the frame.
    extra: Any


class RecordedCompanion(NamedTuple):
    arrival: int
    topic: str
    stamp: int
    #: Whatever should come back in `Replay.dropped_companions`.
    message: Any


@dataclass
class RecordedFinding:
    """Something that /diagnostics would have said. Times are seconds into the source."""

    source: str
    problem: str
    level: int
    message: str
    first: float
    last: float
    #: The start and the end of each time that it was said.
    spans: list[list[float]] = field(default_factory=list)

    def __str__(self) -> str:
        until = f" to {self.last:.1f} s" if self.last > self.first else ""
        return f"{self.source}, at {self.first:.1f} s{until}: {self.message}"


Work = Callable[[Frame], tuple[ScoredFrame, Any]]


def _score(model: Model, settings: Settings, frame: Frame) -> tuple[ScoredFrame, None]:
    """Without the thumbnail, since hundreds of results may wait."""
    scored = score_frame(frame.picture, model, settings)
    green = None if scored.green is None else scored.green.copy()
    return scored._replace(thumbnail=None, green=green), None


def _numbered(source: Source, first: int) -> Iterator[Frame]:
    return (replace(frame, row=row) for row, frame in enumerate(source, first))


class Replay:
    """Iterates over decisions as the node would make them, so a held frame's comes late.

    Each source gets a new Gate. `work` replaces plain scoring; `heavy` work gets processes.
    `companions` has the messages of each such topic, for a replay of one bag.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        model: Model,
        settings: Settings,
        workers: Workers,
        work: Work | None = None,
        heavy: bool = False,
        companions: Mapping[str, Iterator[RecordedCompanion]] | None = None,
    ) -> None:
        self._sources, self._model, self._settings, self._workers = (
            sources,
            model,
            settings,
            workers,
        )
        self._work, self._heavy = work or partial(_score, model, settings), heavy
        self._companions = companions or {}
        self.threshold = threshold_of(settings, model)
        #: These fill as the replay goes on.
        self.findings: list[RecordedFinding] = []
        self.dropped_companions: list[Companion] = []
        #: The level of the gate's state after each frame.
        self.states = bytearray()

    def __iter__(self) -> Iterator[Decision[Replayed]]:
        for source in self._sources:
            yield from self._play(source)

    def _play(self, source: Source) -> Iterator[Decision[Replayed]]:
        # Pictures from a folder have no times, so the threshold alone judges them.
        settings = (
            self._settings if source.timed else replace(self._settings, max_gap=0.0, max_rate=0.0)
        )
        gate: Gate[Replayed] = Gate(
            self._model, settings, 0, self._companions, is_stream=source.timed
        )
        gate.surroundings = Surroundings(_SILENCE)
        watch, skips = _Watch(gate, source), Skips("could not be scored and pass as they are")
        results = (
            self._workers.map(self._work, _numbered(source, len(self.states)), batch=2)
            if self._heavy
            else self._workers.map_lightly(self._work, source)
        )
        frames = (
            (frame.arrival, frame, *found)
            for frame, found in progress(results, source.count, source.path.name)
        )
        events: Iterator[Any] = merge(
            frames, *self._companions.values(), key=lambda event: event[0]
        )
        for event in chain(events, [None]):
            if event is None:
                skips.finish()
                yield from gate.flush()
            elif isinstance(event, RecordedCompanion):
                gate.offer_companion(event.topic, event.message, event.stamp)
            else:
                now, frame, scored, extra = event
                skips.count(frame, scored.error)
                yield from gate.tick(now)
                watch.before_frame(now)
                item = Replayed(len(self.states), frame, extra)
                stamp = frame.stamp or 0
                yield from gate.offer(item, frame.picture, stamp, now, scored, clock=now)
                self.states.append(gate.state(now).level)
            self.dropped_companions += [each for each in gate.take_companions() if not each.passed]
        for finding in watch.finish():
            self.findings.append(finding)
            if finding.problem != "decoding":  # the count of skipped frames has said that
                _log.warning(finding)


class _Watch:
    """Asks a gate for its findings once a second, as the node does."""

    def __init__(self, gate: Gate[Any], source: Source) -> None:
        self._gate, self._source = gate, source
        self._found: dict[str, RecordedFinding] = {}
        self._start: int | None = None
        self._due = self._last_frame = 0

    def before_frame(self, now: int) -> None:
        if self._start is None:
            self._start, self._due = now, now + SECOND
        elif now >= self._due:
            self._due += (now - self._due) // SECOND * SECOND
            self._ask(self._due)
            self._due += SECOND
        self._last_frame = now

    def finish(self) -> list[RecordedFinding]:
        self._ask(self._last_frame)
        return list(self._found.values())

    def _ask(self, now: int) -> None:
        seconds = (now - (self._start or 0)) / SECOND
        for level, message, problem in self._gate.findings(now):
            first = RecordedFinding(
                str(self._source.path), problem, level, message, seconds, seconds
            )
            finding = self._found.setdefault(problem, first)
            if problem == "silence":  # which began a second after the last frame
                finding.spans.append(
                    [min(seconds, seconds - (now - self._last_frame) / SECOND + 1), seconds]
                )
            elif finding.spans and seconds - finding.last <= 1.001:
                finding.spans[-1][1] = seconds
            else:
                finding.spans.append([seconds, seconds])
            finding.last = seconds
