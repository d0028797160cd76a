"""Predict from a camera frame alone how well a vision system will do on it."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING

from alert_ros.core.errors import AlertError

if TYPE_CHECKING:
    from alert_ros.model.model import Model

__all__ = ["AlertError", "load_model"]
__version__ = "0.3.0"


def load_model(path: str | PathLike[str] | None = None) -> Model:
    """Open a model file, or the shipped model. Raises AlertError for a file that is not usable."""
    # Imported late: the command must answer --help, and limit threads, before numpy loads.
    from alert_ros.model.file import read_model

    return read_model(path)
