"""Fits the head for the cells. Each frame gives it 48 examples."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.utils.extmath import randomized_svd

from alert_ros.core.types import Array
from alert_ros.model.adaptation import RegionFeatures
from alert_ros.model.features import Features
from alert_ros.model.heads import CellHead, neighbours
from alert_ros.model.network import CELLS, CHANNELS, COLUMNS, ROWS
from alert_ros.training.deadline import Deadline
from alert_ros.training.lessons import Lesson
from alert_ros.training.samples import Sample

_LAYERS = (64, 32)
_SKETCH_SIZE, _SKETCH_SCALE = 24, 0.5
_EPOCHS = 16
# Damage makes large errors, which would take all the effort from telling sound frames apart.
_SOUND_REPEATS = 3
_FRAMES_IN_A_ROUND = 800
_LEARNING_RATE = 0.004
_PENALTY = 0.6
# Learning the segmenter's classes on the side teaches the hidden layers where its borders lie.
_MOST_CLASSES = 12
_LOSS_WEIGHTS, _CLASS_WEIGHT = np.array([5, 5, 3], np.float32), 2.0


def _commonest_classes(lessons: Sequence[Lesson]) -> Array:
    ids, counts = np.unique([lesson.classes for lesson in lessons[::5]], return_counts=True)
    return ids[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]]


def _targets(lessons: Sequence[Lesson], classes: Array) -> Array:
    """Lessons x cells x outputs."""
    losses = np.array([lesson.losses for lesson in lessons]).clip(0, 4)
    losses = np.dstack([losses, np.sqrt(losses[..., 1])]) * _LOSS_WEIGHTS
    points = np.array([lesson.classes for lesson in lessons])
    shares = [(points == each).mean(axis=2, dtype=np.float32) * _CLASS_WEIGHT for each in classes]
    return np.dstack([losses, *shares])


def _rounds(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[list[Lesson]]:
    """Endless. Each takes the samples' first, second and third lessons in turn."""
    pool = np.repeat(np.arange(len(samples)), [1 if s.damaged else _SOUND_REPEATS for s in samples])
    size = min(_FRAMES_IN_A_ROUND, len(samples))
    while True:
        for chosen in rng.permutation(pool)[: len(pool) // size * size].reshape(-1, size):
            offered = (samples[index].lessons for index in chosen)
            yield [lessons[turn % len(lessons)] for turn, lessons in enumerate(offered)]


def _falling_rates(rounds: int, deadline: Deadline) -> Iterator[float]:
    """The learning rate of each round. If time runs short it falls faster, in fewer rounds."""
    share = 1.0
    rounds_left = rounds
    while rounds_left > 0:
        before = deadline.seconds_left
        yield _LEARNING_RATE * share
        share -= share / rounds_left
        rounds_left -= 1
        seconds_left = deadline.seconds_left
        round_seconds = before - seconds_left
        if seconds_left < rounds_left * round_seconds:
            rounds_left = int(seconds_left / round_seconds)


def fit_cell_head(
    samples: Sequence[Sample],
    in_region: Callable[[Features], RegionFeatures],
    seed: int,
    deadline: Deadline,
) -> CellHead:
    row, column = np.divmod(np.arange(CELLS), COLUMNS)
    places = np.column_stack([np.eye(ROWS)[row], np.abs(2 * column / (COLUMNS - 1) - 1)])
    some = np.concatenate([s.features.cells for s in samples[:: 1 + len(samples) // 1000]])
    centre, spread = some.mean(axis=0), some.std(axis=0) + 0.05
    classes = _commonest_classes([sample.lessons[0] for sample in samples])
    counted = in_region(samples[0].features).weights > 0

    axes = randomized_svd((some - centre) / spread, _SKETCH_SIZE, random_state=seed)[2]
    sketch = (axes.T / spread[:, None] * _SKETCH_SCALE).astype(np.float32)

    def inputs_of(lessons: Sequence[Lesson]) -> Array:
        frames = [in_region(Features(lesson.cells.astype(np.float32))) for lesson in lessons]
        cells, filled, means = (
            np.array([getattr(frame, part) for frame in frames]) - centre
            for part in ("cells", "filled", "mean_cell")
        )
        parts = (cells / spread, (means / spread)[:, None], neighbours(filled @ sketch), places)
        whole = [np.broadcast_to(part, (len(frames), CELLS, part.shape[-1])) for part in parts]
        return np.concatenate(whole, axis=2, dtype=np.float32)

    # A round at a time, since all rows at once would not fit in memory, and so that the rate falls.
    rounds = max(_EPOCHS * len(samples) // _FRAMES_IN_A_ROUND, _EPOCHS)
    network = MLPRegressor(
        hidden_layer_sizes=_LAYERS,
        alpha=_PENALTY,
        max_iter=1,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    rates = _falling_rates(rounds, deadline)
    for rate, lessons in zip(rates, _rounds(samples, np.random.default_rng(seed))):
        targets = _targets(lessons, classes)
        rows = counted & np.isfinite(targets).all(axis=2)
        network.set_params(
            learning_rate_init=rate,
            batch_size=min(512, int(rows.sum()) // 8 + 1),
        )
        network.fit(inputs_of(lessons)[rows], targets[rows])

    # The standardisation, and the cells' fixed places, are folded into the first layer.
    own, context, around, of_places = np.split(
        network.coefs_[0], [CHANNELS, 2 * CHANNELS, -places.shape[1]]
    )
    own, context = own / spread[:, None], context / spread[:, None]
    bias = network.intercepts_[0] - centre @ (own + context)
    bias -= neighbours(np.tile(centre @ sketch, (CELLS, 1)))[0] @ around
    return CellHead(
        own=own,
        sketch=sketch,
        around=around,
        places=(places @ of_places + bias).astype(np.float32),
        context=context,
        layers=[*network.coefs_[1:-1], network.coefs_[-1][:, :3] / _LOSS_WEIGHTS],
        biases=[*network.intercepts_[1:-1], network.intercepts_[-1][:3] / _LOSS_WEIGHTS],
    )
