"""Fits the per-cell part of a head. Each frame gives it 48 examples, where the kernel gets one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.neural_network import MLPRegressor

from alert_ros.features.network import DETAILS, GRID
from alert_ros.head import CellNetwork, ease
from alert_ros.training.samples import Sample

_LAYERS = (32, 32, 32)
_EPOCHS = 8
_ROWS_AT_ONCE = 10_000
_FEWEST_ROWS_SEEN = 400_000
_MOST_CELLS = 300_000
_TROUBLE_WEIGHTS = np.array([4, 3], np.float32)  # of errors and entropy: about unit spread each


def fit_cells(samples: Sequence[Sample], weight: float, seed: int = 0) -> CellNetwork:
    """Its output has a mean of 0 and a spread of `weight` on these samples."""
    columns, rows = GRID
    row, column = np.divmod(np.arange(rows * columns), columns)
    neighbours = np.array(
        [np.clip(row + step, 0, rows - 1) * columns + column for step in (0, -1, 1)]
    )
    places = np.column_stack([row / (rows - 1), np.abs(2 * column / (columns - 1) - 1)])

    cells = np.array([np.transpose(sample.description.cells) for sample in samples])  # type: ignore[arg-type]
    details = np.array([sample.description.vector[-DETAILS:] for sample in samples])
    trouble = np.array([sample.trouble for sample in samples]) * _TROUBLE_WEIGHTS
    chosen = np.random.default_rng(seed).permutation(len(samples) * len(row))[:_MOST_CELLS]
    frame, cell = np.divmod(chosen, len(row))
    inputs = np.empty((len(chosen), 3 * cells.shape[2] + 2 + DETAILS), np.float32)
    for start in range(0, len(chosen), _ROWS_AT_ONCE):  # or the copies would double the memory
        rows_now = slice(start, start + _ROWS_AT_ONCE)
        frames, these = frame[rows_now], cell[rows_now]
        around = cells[frames[:, None], neighbours.T[these]].reshape(len(frames), -1)
        inputs[rows_now] = np.hstack([around, places[these], details[frames]])
    centre, spread = inputs[:50_000].mean(axis=0), inputs[:50_000].std(axis=0) + 1e-3
    inputs -= centre
    inputs /= spread

    network = MLPRegressor(
        hidden_layer_sizes=_LAYERS,
        alpha=0.5,
        batch_size=min(512, len(inputs)),
        random_state=np.random.RandomState(seed),
    )
    # Few on purpose: more would learn the drives by heart. A small set needs more to get anywhere.
    for _ in range(max(_EPOCHS, _FEWEST_ROWS_SEEN // len(inputs))):
        network.partial_fit(inputs, trouble[frame, cell])

    # The standardisation, and the cells' fixed places, are folded into the first layer.
    weights = network.coefs_[0] / spread[:, None]
    bias = network.intercepts_[0] - centre @ weights
    of_cells, of_places, of_details = np.split(weights, [-DETAILS - 2, -DETAILS])
    fitted = CellNetwork(
        neighbours=neighbours,
        first=of_cells.reshape(3, -1, _LAYERS[0]),
        places=(places @ of_places + bias).astype(np.float32),
        context=of_details,
        layers=[*network.coefs_[1:-1], network.coefs_[-1].sum(axis=1, keepdims=True)],
        biases=[*network.intercepts_[1:-1], network.intercepts_[-1].sum(keepdims=True)],
        scaling=np.array([1.0, 0.0]),
    )
    eases = np.array([ease(fitted.trouble(sample.description)) for sample in samples])
    gain = weight / (eases.std() + 1e-3)
    return replace(fitted, scaling=np.array([gain, -gain * eases.mean()]))
