"""Section 4.3: an SVR that predicts the memorability of LNSIM's scenes."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from curves import Result, describe, study

from alert_ros.training.estimators import AlertRegressor


def run(data: Path) -> Iterator[Result]:
    with (data / "lnsim/memorability.csv").open() as file:
        rows = list(csv.DictReader(file))
    truth = np.array([float(row["memorability"]) for row in rows])
    vectors = describe([data / "lnsim/images" / row["image"] for row in rows])
    # The system is trained on a third of the scenes, which ALERT then never sees.
    own = np.arange(len(rows)) % 3 == 0
    system = AlertRegressor("paper").fit(vectors["paper"][own], truth[own])
    error = np.abs(system.predict(vectors["paper"][~own]) / truth[~own] - 1)
    others = {name: values[~own] for name, values in vectors.items()}
    yield study(
        Result("Memorability", "relative error", True), others, error, np.arange(len(error))
    )
