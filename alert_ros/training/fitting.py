"""From samples to an adaptation, and its scores on frames that it was not fitted on."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from alert_ros.core.types import Array
from alert_ros.metrics.curves import gain
from alert_ros.metrics.groups import Estimate, jackknife, splits
from alert_ros.metrics.operating_point import gain_estimate, mix_weights
from alert_ros.model.adaptation import (
    Adaptation,
    Opinions,
    Parts,
    RegionFeatures,
    in_region,
    log_quality,
)
from alert_ros.model.features import Features
from alert_ros.model.heads import Calibration, KernelHead, Novelty
from alert_ros.model.model import Outcomes
from alert_ros.model.region import WHOLE_FRAME, Region
from alert_ros.sources.workers import Workers, progress
from alert_ros.training.calibration import fit_calibration
from alert_ros.training.cells import fit_cell_head
from alert_ros.training.novelty import fit_novelty, with_usual_distances
from alert_ros.training.samples import Sample
from alert_ros.training.sensitivity import fit_sensitivity

_FOLDS = 3
_DAMAGE_RIVAL, _FIRST_CELL_RIVAL = 1, 2  # places in `Opinions.rivals`
_CLEAR_ADVANTAGE = 0.005  # in gain
_DAMAGED_SHARE = 0.4  # in weighing the parts, and in calibrating
#: Fits the head for the whole frame to some samples, given their vectors and groups.
FrameFitter = Callable[[Sequence[Sample], Array, Array], KernelHead]


class Fit(NamedTuple):
    adaptation: Adaptation
    outcomes: Outcomes
    #: Of the heads, on held-out frames. Unless it is surely above 0, only the damage counts.
    gain: Estimate


def usual_quality(samples: Sequence[Sample]) -> float:
    """The median of the sound recorded frames. Those with an empty mask are too easy to count."""
    sound = [sample for sample in samples if sample.recorded and not sample.damaged] or samples
    qualities = [sample.quality for sample in sound if not sample.empty]
    if len(qualities) < len(sound) / 10:
        qualities = [sample.quality for sample in sound]
    return max(float(np.median(qualities)) or float(np.mean(qualities)), 0.01)


@dataclass
class Fitter:
    samples: Sequence[Sample]
    #: A number for each sample.
    group: Array
    fit_frame_head: FrameFitter
    region: Region = WHOLE_FRAME
    dead_level: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        samples = self.samples
        self._partner = np.array([-1 if s.partner is None else s.partner for s in samples])
        self._quality = np.array([sample.quality for sample in samples])
        self._damaged = np.array([sample.damaged for sample in samples])
        self._recorded = np.array([sample.recorded for sample in samples])
        self._sound = self._recorded & ~self._damaged
        sound_cells = [sample.features.cells for sample in compress(samples, self._sound)]
        self._usual_cells = np.array(sound_cells[:: 1 + len(sound_cells) // 2000]).mean(axis=0)
        self._frames = [self._in_region(sample.features) for sample in samples]

    def _in_region(self, features: Features) -> RegionFeatures:
        return in_region(features, self.region, self._usual_cells)

    def fit(self, jobs: int = -1) -> Fit:
        parts, novelty, opinions, distances = self._cross_validate(jobs)
        # Other views of a frame help the fit, but only the recorded ones tell what the robot sees.
        real = (self._damaged | self._recorded) & (self._partner < 0)
        losses = np.array([frame.loss for frame in self._frames])
        novelty = with_usual_distances(novelty, distances[real], losses[real], self._sound[real])
        novelties = distances / np.interp(losses, novelty.losses, novelty.usual_distances)
        rivals = np.array([each.rivals for each in opinions])
        mix = self._weigh(rivals)
        weight = mix_weights(self._damaged[real], _DAMAGED_SHARE)
        calibration = fit_calibration(rivals[real] @ mix, self._quality[real], weight)

        def outcomes_of(adaptation: Adaptation) -> Outcomes:
            held_out = compress(zip(self._frames, opinions, novelties.tolist()), real)
            score = np.array([adaptation.combine(*each)[0] for each in held_out])
            return Outcomes(score, self._quality[real], self.group[real], self._damaged[real])

        adaptation = Adaptation(
            self._usual_cells, parts, mix, calibration, novelty, self.dead_level
        )
        if (estimate := gain_estimate(outcomes_of(adaptation))).low <= 0:
            adaptation = replace(
                adaptation, mix=np.eye(len(mix))[_DAMAGE_RIVAL], calibration=_by_damage_alone()
            )
        return Fit(adaptation, outcomes_of(adaptation), estimate)

    def _cross_validate(self, jobs: int) -> tuple[Parts, Novelty, list[Opinions], Array]:
        """The parts fitted on all samples, and what each sample gets from those without it."""
        everything = np.ones(len(self.samples), bool)
        folds = [(everything, ~everything)] + [
            (fit & ~np.isin(self._partner, self.group[held]), held)
            for fit, held in splits(self.group, _FOLDS)
        ]
        held_out: dict[int, tuple[Opinions, float]] = {}
        fitted = []
        # One BLAS thread gives the same sums on any number of cores; two fits bound the memory.
        with threadpool_limits(1), _quiet_fitting():
            workers = Workers(1 if jobs == 1 else 2)
            fits = workers.map(lambda fold: self._fit_parts(fold[0]), folds, shared=True)
            for (_, held), (parts, novelty) in progress(fits, len(folds), "fitting"):
                fitted.append((parts, novelty))
                for index in np.flatnonzero(held).tolist():
                    frame = self._frames[index]
                    held_out[index] = parts(frame), novelty.distance(frame.bands)
        opinions, distances = zip(*(held_out[index] for index in range(len(self.samples))))
        return *fitted[0], list(opinions), np.array(distances)

    def _fit_parts(self, rows: Array) -> tuple[Parts, Novelty]:
        samples = list(compress(self.samples, rows))
        frames: list[RegionFeatures] = list(compress(self._frames, rows))
        sensitivity = fit_sensitivity(samples, frames[0].weights)
        sound = compress(self._frames, self._sound)
        usually_left = np.median([frame.weights @ sensitivity(frame.cells) for frame in sound])
        vectors = np.array([frame.vector for frame in frames])
        has_cells = any(each.classes is not None for sample in samples for each in sample.lessons)
        parts = Parts(
            usual_quality(samples),
            float(usually_left),
            sensitivity,
            self.fit_frame_head(samples, vectors, self.group[rows]),
            fit_cell_head(samples, self._in_region, self.seed) if has_cells else None,
        )
        bands = np.array([frame.bands for frame in frames])
        return parts, fit_novelty(bands, self._recorded[rows], self.seed)

    def _weigh(self, rivals: Array) -> Array:
        """Weights of 0 or more, by how well each part predicted the held-out samples.

        The head for the whole frame can learn a drive by heart, which flatters it in folds that
        share drives. So the cell head decides alone unless the blend is surely better.
        """
        rows = self._partner < 0  # half of a spliced view was not held out
        rivals, quality = rivals[rows], self._quality[rows]
        weight = mix_weights(self._damaged[rows], _DAMAGED_SHARE)
        target = [log_quality(1 - each) for each in quality]

        def weights_of(used: Array) -> Array:
            scale = used / (rivals.std(axis=0) + 1e-6)
            # The penalty shares the weight among parts that are alike.
            ridge = Ridge(alpha=0.02 * len(rivals), positive=True, tol=1e-8)
            return ridge.fit(rivals * scale, target, weight).coef_ * scale

        of_cells = np.arange(rivals.shape[1]) >= _FIRST_CELL_RIVAL
        blend = weights_of(np.ones(len(of_cells)))
        if not of_cells.any():
            return blend
        cells_alone = weights_of(of_cells)

        def advantage(part: Array) -> float:
            both = [
                gain(rivals[part] @ mix, quality[part], weight[part])
                for mix in (blend, cells_alone)
            ]
            return both[0] - both[1]

        return (
            blend if jackknife(advantage, self.group[rows]).low > _CLEAR_ADVANTAGE else cells_alone
        )


def _by_damage_alone() -> Calibration:
    """Turns the rival that goes by damage back into its quality."""
    quality = np.linspace(0.01, 0.99, 30)
    raw = np.array([log_quality(1 - each) for each in quality])
    return Calibration(raw, np.log(quality / (1 - quality)))


@contextmanager
def _quiet_fitting() -> Iterator[None]:
    """The perceptron warns that a round does not converge, and it turns Ctrl-C into a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted")
        try:
            yield
        except UserWarning:
            raise KeyboardInterrupt from None
