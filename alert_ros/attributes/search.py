"""Search in a multi-attribute space: a matrix of W-scores, with a row for each image."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array


class Hits(NamedTuple):
    """Best first."""

    rows: Array
    scores: Array


def strength(w_scores: Array, attributes: Sequence[int]) -> Array:
    """The L1 norm of those columns, for one row or for each."""
    _check(w_scores, attributes)
    return w_scores[..., list(attributes)].sum(axis=-1, dtype=np.result_type(w_scores, np.float32))


def likeness(
    w_scores: Array, target: Array, attributes: Sequence[int], context: Sequence[int] = ()
) -> Array:
    """From 0 to 1: one less the mean distance to the target, for one row or for each.

    The `context` attributes together count as much as one of the chosen ones.
    """
    _check(w_scores, attributes)
    _check(w_scores, [*attributes, *context])
    if target.shape != w_scores.shape[-1:]:
        raise AlertError(f"the target must be one row of {w_scores.shape[-1]} W-scores")
    weights = [(a, 1.0) for a in attributes] + [(a, 1 / len(context)) for a in context]
    distance = sum(weight * np.abs(w_scores[..., a] - target[a]) for a, weight in weights)
    return np.asarray(1 - distance / (len(attributes) + bool(len(context))))


def search(
    w_scores: ArrayLike,
    attributes: Sequence[int],
    bounds: Mapping[int, tuple[float, float]] | None = None,
    top: int = 100,
) -> Hits:
    """The rows strongest in those columns. `bounds` gives a low and a high limit by column."""
    matrix = np.asarray(w_scores)
    total = strength(matrix, attributes)
    for attribute, (low, high) in (bounds or {}).items():
        _check(matrix, [attribute])
        if not 0 <= low <= high <= 1:
            raise AlertError(f"bounds must rise within 0 to 1, unlike {low} to {high}")
        total[(matrix[:, attribute] < low) | (matrix[:, attribute] > high)] = -np.inf
    return _best(total, top)


def similar(
    w_scores: ArrayLike,
    target: ArrayLike,
    attributes: Sequence[int],
    context: Sequence[int] = (),
    top: int = 100,
) -> Hits:
    """The rows most like a target row in those columns; see `likeness`."""
    return _best(likeness(np.asarray(w_scores), np.asarray(target), attributes, context), top)


def _check(w_scores: Array, attributes: Sequence[int]) -> None:
    width = w_scores.shape[-1]
    if not len(attributes) or not all(0 <= attribute < width for attribute in attributes):
        raise AlertError(f"a query needs columns from 0 to {width - 1}, not {list(attributes)}")


def _best(scores: Array, top: int) -> Hits:
    if top < 1 or scores.ndim != 1:
        raise AlertError("a search needs a matrix of W-scores, and a top of at least 1")
    rows = np.argpartition(-scores, top)[:top] if top < len(scores) else np.arange(len(scores))
    rows = rows[np.lexsort((rows, -scores[rows]))]
    rows = rows[scores[rows] > -np.inf]
    return Hits(rows, scores[rows])
