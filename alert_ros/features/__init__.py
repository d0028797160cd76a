"""Pixels to vectors: named feature sets behind one interface."""

from __future__ import annotations

from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from alert_ros.errors import AlertError

if TYPE_CHECKING:
    from alert_ros.features.base import FeatureSet

DEFAULT_FEATURES = "network"
# Imported on demand, since `paper` needs scikit-image, which a robot need not have.
FEATURE_SETS = {"network": "NetworkFeatures", "paper": "PaperFeatures"}


@lru_cache(maxsize=4)
def feature_set(name: str = DEFAULT_FEATURES, weights: bytes = b"") -> FeatureSet:
    """The feature set of that name, with a model's weights or else the package's own."""
    if name not in FEATURE_SETS:
        raise AlertError(f"no feature set is named {name!r}; there are: {', '.join(FEATURE_SETS)}")
    kind: type[FeatureSet] = getattr(import_module(f"{__name__}.{name}"), FEATURE_SETS[name])
    return kind(weights)
