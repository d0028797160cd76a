"""Plays recorded frames through the node's own scoring and policy."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, NamedTuple

from alert_ros.frames.picture import Pixels
from alert_ros.frames.raw import RawImage
from alert_ros.frames.skips import Skips
from alert_ros.frames.source import Frame, Source
from alert_ros.gating.judge import Verdict, judge, threshold_of
from alert_ros.gating.policy import Decision, Policy
from alert_ros.gating.settings import Settings
from alert_ros.model import Model
from alert_ros.workers import Workers, progress

_log = logging.getLogger(__name__)
_WORTH_THREADS = 200  # frames


class Replayed(NamedTuple):
    #: Counts through all the sources.
    number: int
    frame: Frame
    verdict: Verdict
    #: Whatever else the work found out about the frame.
    extra: Any


Work = Callable[[Frame], tuple[Verdict, Any]]


def _score(model: Model, settings: Settings, frame: Frame) -> tuple[Verdict, None]:
    return judge(frame.picture, model, settings)._replace(thumbnail=None), None


def map_lightly(
    work: Callable[[Frame], Any], source: Source, workers: Workers
) -> Iterator[tuple[Frame, Any]]:
    """For work that costs about one score. Threads pay only if frames need decompressing."""
    frames = iter(source)
    first = list(islice(frames, 1))
    decoded = any(isinstance(frame.picture, RawImage | Pixels) for frame in first)
    if decoded or source.count < _WORTH_THREADS or not find_spec("joblib"):
        workers = replace(workers, jobs=1)
    return workers.map(work, chain(first, frames), shared=True, batch=16)


class Replay:
    """Iterates over decisions as the node would make them, so a held frame's comes late.

    Each source starts afresh. `work` replaces plain scoring; `heavy` work gets processes.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        model: Model,
        settings: Settings,
        workers: Workers,
        work: Work | None = None,
        heavy: bool = False,
    ) -> None:
        self._sources, self._settings, self._workers = sources, settings, workers
        self._work, self._heavy = work or partial(_score, model, settings), heavy
        self.threshold = threshold_of(settings, model)
        self.warnings: list[str] = []

    def __iter__(self) -> Iterator[Decision[Replayed]]:
        number = 0
        for source in self._sources:
            policy: Policy[Replayed] = Policy(self._settings, self.threshold)
            by_threshold = replace(self._settings, max_gap=0.0, max_rate=0.0)
            skips, scored, slow, warning = Skips(), 0, 0, ""
            results = (
                self._workers.map(self._work, source, batch=2)
                if self._heavy
                else map_lightly(self._work, source, self._workers)
            )
            for frame, (verdict, extra) in progress(results, source.count, source.path.name):
                if frame.stamp is None:
                    policy.settings = by_threshold
                if verdict.score is None:
                    skips.add(frame, verdict.cause, verdict.error)
                else:
                    scored += 1
                item = Replayed(number, frame, verdict, extra)
                yield from policy.tick(frame.arrival)
                yield from policy.offer(item, verdict.score, frame.stamp or 0, frame.arrival)
                number += 1
                if too_slow := policy.too_slow:
                    slow, warning = slow + 1, too_slow
            skips.finish(scored, "could not be scored and pass as they are")
            yield from policy.flush()
            if 2 * slow >= scored:
                self.warnings.append(f"{source.path}: {warning}")
                _log.warning(self.warnings[-1])
