"""The interface of a feature set."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

from alert_ros.arrays import Array
from alert_ros.features import feature_set


class Description(NamedTuple):
    """What a feature set makes of a frame."""

    vector: Array
    cells: Array | None = None  # channels x cells of a grid, for sets that describe each region


class FeatureSet(ABC):
    name: ClassVar[str]
    #: Raise it when the numbers change, and keep the old code for the models that name the old one.
    version: ClassVar[int]
    #: The lengths of the vector's parts, each of which gets a kernel of its own.
    blocks: ClassVar[tuple[int, ...]]

    def __init__(self, weights: bytes = b"") -> None:
        #: Whatever the set needs beyond its code; the model file carries it.
        self.weights = weights

    @abstractmethod
    def describe(self, thumbnail: Array) -> Description:
        """Describe a 320x240 BGR image."""

    def __reduce__(self) -> tuple[Any, ...]:
        # For worker processes: a loaded network does not pickle.
        return feature_set, (self.name, self.weights)
