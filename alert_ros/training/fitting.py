"""From samples to an adaptation, and its scores on frames that it was not fitted on."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from alert_ros.core.types import Array
from alert_ros.metrics.groups import Estimate, splits
from alert_ros.metrics.operating_point import gain_estimate, mix_weights
from alert_ros.model.adaptation import (
    Adaptation,
    Estimates,
    Estimators,
    RegionFeatures,
    Terms,
    in_region,
    log_quality,
)
from alert_ros.model.features import Features
from alert_ros.model.grades import usual_quality
from alert_ros.model.heads import Calibration, KernelHead, Novelty
from alert_ros.model.model import Outcomes
from alert_ros.model.region import WHOLE_FRAME, Region
from alert_ros.sources.progress import progress
from alert_ros.sources.workers import Workers
from alert_ros.training.calibration import fit_calibration
from alert_ros.training.cells import fit_cell_head
from alert_ros.training.deadline import Deadline
from alert_ros.training.novelty import fit_novelty, with_usual_distances
from alert_ros.training.samples import Sample
from alert_ros.training.sensitivity import fit_sensitivity

_FOLDS = 3
_FITS_AT_ONCE = 2  # more would not fit in a laptop's memory
_DAMAGED_SHARE = 0.4  # in weighing the terms, and in calibrating
#: Which terms the score is made of. A table has no simulated faults, so its SVM needs the damage.
OF_CELL_HEAD = Terms(frame_head=0, damage=0, cell_loss=1, cell_doubt=1)
OF_SVM = Terms(frame_head=1, damage=0)
OF_SVM_AND_DAMAGE = Terms(frame_head=1, damage=1)
_OF_DAMAGE = Terms(frame_head=0.0, damage=1.0)
#: Fits the head for the whole frame to some samples, given their vectors and groups.
FrameFitter = Callable[[Sequence[Sample], Array, Array], KernelHead]


class Fit(NamedTuple):
    adaptation: Adaptation
    outcomes: Outcomes
    #: Of the head, on held-out frames. Unless it is surely above 0, only the damage counts.
    gain: Estimate


class _Fold(NamedTuple):
    """Masks of samples."""

    fitted: Array
    held_out: Array


@dataclass
class Fitter:
    samples: Sequence[Sample]
    #: A number for each sample.
    group: Array
    terms: Terms = OF_CELL_HEAD
    #: Without one, the head for the cells is fitted.
    fit_frame_head: FrameFitter | None = None
    region: Region = WHOLE_FRAME
    dead_level: float = 0.0
    floor: float | None = None
    seed: int = 0
    deadline: Deadline = field(default_factory=Deadline)

    def __post_init__(self) -> None:
        samples = self.samples
        self._partner = np.array([-1 if s.partner is None else s.partner for s in samples])
        self._quality = np.array([sample.quality for sample in samples])
        self._damaged = np.array([sample.damaged for sample in samples])
        self._recorded = np.array([sample.recorded for sample in samples])
        self._empty = np.array([sample.empty for sample in samples])
        self._sound = self._recorded & ~self._damaged
        sound_cells = [sample.features.cells for sample in compress(samples, self._sound)]
        self._usual_cells = np.array(sound_cells[:: 1 + len(sound_cells) // 2000]).mean(axis=0)
        self._frames = [self._in_region(sample.features) for sample in samples]

    def fit(self, jobs: int = -1) -> Fit:
        parts, novelty, estimates, distances = self._cross_validate(jobs)
        # Other views of a frame help the fit, but only the recorded ones tell what the robot sees.
        real = (self._damaged | self._recorded) & (self._partner < 0)
        losses = np.array([frame.loss for frame in self._frames])
        novelty = with_usual_distances(novelty, distances[real], losses[real], self._sound[real])
        novelties = distances / np.interp(losses, novelty.losses, novelty.usual_distances)
        terms = np.array([each.terms for each in estimates])
        mix = self._weigh(terms)
        weight = mix_weights(self._damaged[real], _DAMAGED_SHARE)
        calibration = fit_calibration(terms[real] @ mix, self._quality[real], weight)

        def outcomes_of(adaptation: Adaptation) -> Outcomes:
            held_out = compress(zip(self._frames, estimates, novelties.tolist()), real)
            score = np.array([adaptation.combine(*each)[0] for each in held_out])
            return Outcomes(score, self._quality[real], self.group[real], self._damaged[real])

        adaptation = Adaptation(
            self._usual_cells, parts, mix, calibration, novelty, self.dead_level, floor=self.floor
        )
        gain = gain_estimate(outcomes_of(adaptation))
        if gain.low <= 0:
            adaptation = replace(
                adaptation, mix=np.array(_OF_DAMAGE), calibration=_by_damage_alone()
            )
        return Fit(adaptation, outcomes_of(adaptation), gain)

    def folds(self) -> list[_Fold]:
        """No fold is fitted on a view that is spliced with one of its held-out frames."""
        return [
            _Fold(fitted & ~np.isin(self._partner, self.group[held_out]), held_out)
            for fitted, held_out in splits(self.group, _FOLDS)
        ]

    def _in_region(self, features: Features) -> RegionFeatures:
        return in_region(features, self.region, self._usual_cells)

    def _cross_validate(self, jobs: int) -> tuple[Estimators, Novelty, list[Estimates], Array]:
        """What is fitted on all samples, and what each sample gets from the fit without it."""
        everything = np.ones(len(self.samples), bool)
        folds = [_Fold(everything, ~everything), *self.folds()]
        # One BLAS thread gives the same sums on any number of cores.
        with threadpool_limits(1), _quiet_fitting():
            fits = list(progress(self._fit_folds(folds, jobs), len(folds), "fitting"))
        held_out: dict[int, tuple[Estimates, float]] = {}
        for fold, (parts, novelty) in zip(folds, fits):
            for index in np.flatnonzero(fold.held_out).tolist():
                frame = self._frames[index]
                held_out[index] = parts(frame), novelty.distance(frame.bands)
        estimates, distances = zip(*(held_out[index] for index in range(len(self.samples))))
        return *fits[0], list(estimates), np.array(distances)

    def _fit_folds(self, folds: list[_Fold], jobs: int) -> Iterator[tuple[Estimators, Novelty]]:
        """A few at a time, each time with an even share of the time that is left."""
        at_once = 1 if jobs == 1 else _FITS_AT_ONCE
        for start in range(0, len(folds), at_once):
            deadline = self.deadline.share(at_once / (len(folds) - start))
            tasks = [(fold.fitted, deadline) for fold in folds[start : start + at_once]]
            fits = Workers(at_once).map(lambda task: self._fit_on(*task), tasks, shared=True)
            yield from (fit for _, fit in fits)

    def _fit_on(self, rows: Array, deadline: Deadline) -> tuple[Estimators, Novelty]:
        samples = list(compress(self.samples, rows))
        frames: list[RegionFeatures] = list(compress(self._frames, rows))
        sensitivity = fit_sensitivity(samples, frames[0].weights)
        sound = compress(self._frames, self._sound)
        usually_left = np.median([frame.weights @ sensitivity(frame.cells) for frame in sound])
        recorded = rows & self._recorded
        usual = usual_quality(
            self._quality[recorded], self._damaged[recorded], self._empty[recorded]
        )
        bands = np.array([frame.bands for frame in frames])
        novelty = fit_novelty(bands, self._recorded[rows], self.seed)
        parts = Estimators(usual, float(usually_left), sensitivity, None, None)
        if self.fit_frame_head:
            vectors = np.array([frame.vector for frame in frames])
            parts.frame_head = self.fit_frame_head(samples, vectors, self.group[rows])
        else:
            parts.cell_head = fit_cell_head(samples, self._in_region, self.seed, deadline)
        return parts, novelty

    def _weigh(self, terms: Array) -> Array:
        """Weights of 0 or more, by how well each term predicted the held-out samples."""
        rows = self._partner < 0  # half of a spliced view was not held out
        weight = mix_weights(self._damaged[rows], _DAMAGED_SHARE)
        target = [log_quality(1 - quality) for quality in self._quality[rows]]
        scale = np.array(self.terms) / (terms[rows].std(axis=0) + 1e-6)
        # The penalty shares the weight among terms that are alike.
        ridge = Ridge(alpha=0.02 * rows.sum(), positive=True, tol=1e-8)
        return ridge.fit(terms[rows] * scale, target, weight).coef_ * scale


def _by_damage_alone() -> Calibration:
    """Turns the damage's term back into its quality."""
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
