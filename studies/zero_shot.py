"""Section 5: zero-shot learning on Animals with Attributes, leaving out unreliable attributes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from curves import SPLITS, spread
from joblib import Parallel, delayed

from alert_ros.attributes.zero_shot import (
    AttributeAlerts,
    PlattScaling,
    class_mean_accuracy,
    classify,
)
from alert_ros.core.types import Array

TRAINING_IMAGES = 1200
COLUMNS = ("All attributes", "By confidence", "By global validation", "ALERT", "Attributes ignored")


def trial(
    known: tuple[Array, Array],
    test: tuple[Array, Array],
    signatures: Array,
    priors: Array | None,
    seed: int,
) -> list[float]:
    """The classes' split is fixed, so a trial draws the unseen images that ALERT is trained on."""
    rows = np.random.default_rng(seed).permutation(len(known[1]))[:TRAINING_IMAGES]
    probabilities, classes = known[0][rows], known[1][rows]
    warned = AttributeAlerts(priors).fit(probabilities, classes, signatures).predict(test[0])
    # Both baselines ignore as many attributes as ALERT does.
    sureness = np.abs(test[0] - 0.5)
    correct = ((probabilities > 0.5) == signatures[classes]).mean(axis=0)
    count = warned.sum(axis=1).mean()
    unsure = sureness < np.quantile(sureness, warned.mean())
    least_correct = correct.argsort().argsort() < round(count)
    present, truth = np.unique(test[1], return_inverse=True)
    predictions = (
        classify(test[0], signatures[present], ignored, priors)
        for ignored in (None, unsure, least_correct, warned)
    )
    return [*(100 * class_mean_accuracy(predicted, truth) for predicted in predictions), count]


def run(data: Path) -> None:
    awa = np.load(data / "awa/attribute_scores.npz")
    scores, classes = awa["scores"], awa["image_class"]
    split = awa["class_split"][classes]
    platt = PlattScaling().fit(scores[split == "base"], awa["signatures"][classes[split == "base"]])
    signatures = awa["signatures"][:, platt.kept_]
    known, test = (
        (platt.transform(scores[split == s]), classes[split == s]) for s in ("validation", "test")
    )
    print(f"| Class-mean accuracy, % | {' | '.join(COLUMNS)} |\n|{'---|' * 6}")
    for title, priors in (("Equation 3", None), ("Priors divided out", platt.priors_)):
        trials = Parallel(-1)(
            delayed(trial)(known, test, signatures, priors, seed) for seed in range(SPLITS)
        )
        print(f"| {title} | {' | '.join(spread(column, 1) for column in np.transpose(trials))} |")
