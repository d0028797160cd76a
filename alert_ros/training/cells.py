"""Fits the head for the cells. Each frame gives it 48 examples, where the frame's head gets one."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from sklearn.neural_network import MLPRegressor
from sklearn.utils.extmath import randomized_svd

from alert_ros.core.types import Array
from alert_ros.model.adaptation import RegionFeatures
from alert_ros.model.heads import CellHead, neighbours
from alert_ros.model.network import CELLS, CHANNELS, COLUMNS, ROWS
from alert_ros.training.samples import Sample

_LAYERS = (64, 32)
_SKETCH_SIZE, _SKETCH_SCALE = 24, 0.5
_EPOCHS = 8
_FEWEST_ROUNDS = 12
_FRAMES_IN_A_ROUND = 800
_LEARNING_RATE = 0.004
_PENALTY = 0.6
# Learning the segmenter's classes on the side teaches the hidden layers where its borders lie.
_MOST_CLASSES = 12
_LOSS_WEIGHTS, _CLASS_WEIGHT = np.array([5, 5, 3], np.float32), 2.0


def _class_shares(samples: Sequence[Sample]) -> Array:
    """Samples x cells x the commonest classes."""
    known = [sample.classes for sample in samples if sample.classes is not None]
    points = np.array([known[0] if s.classes is None else s.classes for s in samples])
    ids, counts = np.unique(points[::5], return_counts=True)
    commonest = ids[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]]
    return np.dstack([(points == each).mean(axis=2, dtype=np.float32) for each in commonest])


def fit_cell_head(
    samples: Sequence[Sample], frames: Sequence[RegionFeatures], seed: int
) -> CellHead:
    rng = np.random.default_rng(seed)
    row, column = np.divmod(np.arange(CELLS), COLUMNS)
    places = np.column_stack([np.eye(ROWS)[row], np.abs(2 * column / (COLUMNS - 1) - 1)])
    some = np.concatenate([frame.cells for frame in frames[:: 1 + len(frames) // 1000]])
    centre, spread = some.mean(axis=0), some.std(axis=0) + 0.05
    losses = np.array([sample.losses for sample in samples]).clip(0, 4)
    losses = np.dstack([losses, np.sqrt(losses[..., 1])]) * _LOSS_WEIGHTS
    targets = np.dstack([losses, _class_shares(samples) * _CLASS_WEIGHT]).astype(np.float32)
    counted = np.flatnonzero(frames[0].weights)

    axes = randomized_svd((some - centre) / spread, _SKETCH_SIZE, random_state=seed)[2]
    sketch = (axes.T / spread[:, None] * _SKETCH_SCALE).astype(np.float32)

    def inputs_of(chosen: Array) -> Array:
        cells, filled, means = (
            np.array([getattr(frames[index], part) for index in chosen]) - centre
            for part in ("cells", "filled", "mean_cell")
        )
        parts = (cells / spread, (means / spread)[:, None], neighbours(filled @ sketch), places)
        whole = [np.broadcast_to(part, (len(chosen), CELLS, part.shape[-1])) for part in parts]
        inputs = np.concatenate(whole, axis=2, dtype=np.float32)
        return inputs[:, counted].reshape(-1, inputs.shape[-1])

    # A round at a time, since all rows at once would not fit in memory, and so that the rate falls.
    size = min(_FRAMES_IN_A_ROUND, len(frames))
    rounds = max(_EPOCHS * len(frames) // size, _FEWEST_ROUNDS)
    order = np.concatenate([rng.permutation(len(frames)) for _ in range(max(_EPOCHS, rounds))])
    network = MLPRegressor(
        hidden_layer_sizes=_LAYERS,
        alpha=_PENALTY,
        batch_size=min(512, size * len(counted) // 8 + 1),
        max_iter=1,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    for done, chosen in enumerate(order[: rounds * size].reshape(rounds, size)):
        network.set_params(learning_rate_init=_LEARNING_RATE * (1 - done / rounds))
        network.fit(inputs_of(chosen), targets[chosen][:, counted].reshape(-1, targets.shape[-1]))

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
