"""The second paper: precision at 100 for several attributes, on Animals with Attributes."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from scipy.stats import norm, zscore

from alert_ros.attributes.search import search
from alert_ros.attributes.weibull import WeibullCalibrator

QUERIES = 1000


def run(data: Path, split: str = "test") -> None:
    awa = np.load(data / "awa/attribute_scores.npz")
    rows = awa["class_split"][awa["image_class"]] == split
    scores, truth = (
        awa["scores"][rows].astype(float),
        awa["signatures"][awa["image_class"][rows]] > 0,
    )
    two_sided = np.minimum((scores < 0).sum(axis=0), (scores > 0).sum(axis=0)) >= 10
    usable = two_sided & truth.any(axis=0) & ~truth.all(axis=0)
    scores, truth = scores[:, usable], truth[:, usable]
    spaces = {
        "Raw sums": scores,
        "Gaussian, z-scores": zscore(scores),
        "Gaussian, CDF": norm.cdf(zscore(scores)),
        "W-scores": WeibullCalibrator().fit_transform(scores),
    }
    print(f"| Precision at 100 | Chance | {' | '.join(spaces)} |\n|{'---|' * 6}")
    rng = np.random.default_rng(0)
    for size in (2, 3):
        precisions: list[list[float]] = []
        while len(precisions) < QUERIES:
            query = rng.choice(scores.shape[1], size, replace=False).tolist()
            if (relevant := truth[:, query].all(axis=1)).any():
                hits = (search(space, query).rows for space in spaces.values())
                precisions.append([relevant.mean(), *(relevant[found].mean() for found in hits)])
        cells = (
            f"{np.mean(p):.3f} ± {np.std(p) / QUERIES**0.5:.3f}" for p in np.transpose(precisions)
        )
        print(f"| {size} of {usable.sum()} attributes | {' | '.join(cells)} |")
