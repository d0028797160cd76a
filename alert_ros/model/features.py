"""What a model makes of a frame before it predicts anything."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from alert_ros.core.errors import AlertError
from alert_ros.core.files import resource
from alert_ros.core.types import Array
from alert_ros.model import DEFAULT_FEATURES, FEATURE_SETS
from alert_ros.model.damage import KINDS
from alert_ros.model.network import CELLS, CHANNELS, GRID, LOSS, STRENGTHS, input_planes
from alert_ros.model.region import WHOLE_FRAME, Region, coverage, crop
from alert_ros.model.runtime import load_network

_CAUSES = tuple(kind.cause for kind in KINDS)
# From this strength on, a frame has an attribute.
_PLAIN_STRENGTH = 0.2
BANDS = 3
_BAND_MEANS = np.repeat(np.eye(BANDS, dtype=np.float32), CELLS // BANDS, axis=1) * BANDS / CELLS


def band_means(cells: Array) -> Array:
    """Each channel's mean over the top, middle and bottom of the frame, as one vector."""
    return _BAND_MEANS.dot(cells).ravel()


@lru_cache(maxsize=16)
def cell_shares(region: Region) -> Array:
    """How much each cell counts for a region, from 0 to 1.

    A cell also sees half of its neighbours. So the region's edges move in by half a cell, unless
    they are the frame's own, and what lies outside costs nothing.
    """
    inner = list(region)
    for axis, cells in enumerate(GRID):
        step = min(0.5 / cells, (region[axis + 2] - region[axis]) / 4)
        inner[axis] += step * (region[axis] > 0)
        inner[axis + 2] -= step * (region[axis + 2] < 1)
    return coverage(tuple(inner), GRID).ravel()


@lru_cache(maxsize=16)
def cell_weights(region: Region) -> Array:
    """The shares, scaled to a sum of 1."""
    return cell_shares(region) / cell_shares(region).sum()


def region_mean(cells: Array, region: Region) -> Array:
    return cell_weights(region).dot(cells)


def intactness(cells: Array, region: Region) -> float:
    """The share of a typical segmenter's labels that survive the damage in the region."""
    return 1 - float(region_mean(cells[:, LOSS], region))


class Features(NamedTuple):
    #: The network's output: cells x channels.
    cells: Array
    #: The ALERT paper's features, where the model uses them.
    paper: Array | None = None

    @property
    def vector(self) -> Array:
        return band_means(self.cells) if self.paper is None else self.paper


class FeatureSet:
    """The network, and for `paper` that paper's features beside it."""

    #: Raise it when the numbers change, and keep the old code for the models that name the old one.
    version = 2

    def __init__(self, name: str, weights: bytes, causes: tuple[str, ...] = _CAUSES) -> None:
        self.name = name
        self.weights = weights
        #: For each kind of damage that its network tells apart.
        self.causes = causes
        self.attributes = tuple(dict.fromkeys(filter(None, causes)))
        self._kinds_of_attributes = np.array(
            [[cause == attribute for cause in causes] for attribute in self.attributes], np.float32
        )
        self._network = load_network(weights)
        self._paper = None
        #: The lengths of the vector's parts, each of which gets a kernel of its own.
        self.blocks: tuple[int, ...] = (BANDS * CHANNELS,)
        if name == "paper":  # imported late, since a robot need not have scikit-image
            from alert_ros.model.paper_features import BLOCKS, paper_vector

            self._paper, self.blocks = paper_vector, BLOCKS

    def cells(self, thumbnail: Array) -> Array:
        """The network's output for a 320x240 BGR image: cells x channels."""
        output = self._network(np.array([input_planes(thumbnail)], np.float32))
        return output.reshape(-1, CELLS).T

    def describe(self, thumbnail: Array, region: Region = WHOLE_FRAME) -> Features:
        """The paper's features have no cells, so they see only `region`."""
        paper = self._paper(crop(thumbnail, region)) if self._paper else None
        return Features(self.cells(thumbnail), paper)

    def attribute_margins(self, mean_cell: Array) -> Array:
        """For each of its attributes; above 0 where the frame has it."""
        return self._kinds_of_attributes.dot(mean_cell[STRENGTHS]) - _PLAIN_STRENGTH

    def __reduce__(self) -> tuple[Any, ...]:
        # For worker processes: a loaded network does not pickle.
        return feature_set, (self.name, self.weights, self.causes)


@lru_cache(maxsize=4)
def feature_set(
    name: str = DEFAULT_FEATURES, weights: bytes = b"", causes: tuple[str, ...] = _CAUSES
) -> FeatureSet:
    """The feature set of that name, with a model's network or else the shipped model's."""
    if name not in FEATURE_SETS:
        raise AlertError(f"no feature set is named {name!r}; there are: {', '.join(FEATURE_SETS)}")
    if not weights:
        with np.load(resource("models/default.npz")) as shipped:
            weights = shipped["feature_weights"].tobytes()
    return FeatureSet(name, weights, causes)
