"""What the three image studies share: ten splits in half, and the paper's two metrics on each."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import GroupKFold, GroupShuffleSplit, cross_val_predict

from alert_ros.core.types import Array
from alert_ros.metrics.curves import adr_curve, best_threshold, combine, gain, points, ram_curve
from alert_ros.offline.plots import draw_curves
from alert_ros.training.estimators import AlertRegressor, ImageFeatures

SPLITS = 10
CORRECT_SHARE = 0.65
RATES = np.linspace(0.05, 1, 96)


@dataclass
class Result:
    """Each list has an entry for each split."""

    task: str
    #: What the ADR curve shows, and whether that is an error.
    label: str
    is_error: bool
    gains: dict[str, list[float]] = field(default_factory=dict)
    earned: dict[str, list[float]] = field(default_factory=dict)
    adr: dict[str, list[Array]] = field(default_factory=dict)
    ram: dict[str, list[Array]] = field(default_factory=dict)


def halves(groups: Array) -> Iterator[tuple[Array, Array]]:
    return GroupShuffleSplit(SPLITS, test_size=0.5, random_state=0).split(groups, groups=groups)


def study(
    result: Result,
    vectors: dict[str, Array],
    values: Array,
    groups: Array,
    base_score: Array | None = None,
) -> Result:
    """`vectors` has the images' features by set, and `values` the system's accuracy or error."""
    sign = -1 if result.is_error else 1
    quality = sign * values
    good = quality >= np.quantile(quality, 1 - CORRECT_SHARE)
    # Errors have long tails, so they are mapped as `alert-ros train` maps a table's.
    target = np.median(values) / (np.median(values) + values) if result.is_error else values
    for train, test in halves(groups):
        scores = {
            name: AlertRegressor(name).fit(x[train], target[train], groups[train]).predict(x[test])
            for name, x in vectors.items()
        }
        if base_score is not None:
            scores["BASESCORE"] = base_score[test]
            scores["sum"] = combine(scores["paper"], base_score[test])
        for name, score in scores.items():
            result.gains.setdefault(name, []).append(gain(score, quality[test]))
        for name, score in (scores | {"oracle": quality[test]}).items():
            for curves, curve in (
                (result.adr, adr_curve(score, values[test])),
                (result.ram, ram_curve(score, good[test])),
            ):
                curves.setdefault(name, []).append(np.interp(RATES, curve.rate, curve.value))
        held_out = cross_val_predict(
            AlertRegressor("paper"),
            vectors["paper"][train],
            target[train],
            groups=groups[train],
            cv=GroupKFold(3),
        )
        kept = scores["paper"] >= best_threshold(held_out, good[train])
        for name, chosen in (("all", True), ("ALERT", kept)):
            result.earned.setdefault(name, []).append(np.mean(points(good[test]) * chosen))
    return result


def spread(values: Sequence[float] | Array, digits: int = 2) -> str:
    return f"{np.mean(values):.{digits}f} ± {np.std(values, ddof=1):.{digits}f}"


def print_results(results: Sequence[Result]) -> None:
    rankings = ("paper", "network", "BASESCORE", "sum")
    print(
        f"| Task | {' | '.join(rankings)} | Points, all kept | Points with ALERT |\n|{'---|' * 7}"
    )
    for result in results:
        gains = [spread(result.gains[name]) if name in result.gains else "" for name in rankings]
        cells = [f"{result.task}, {result.label}", *gains, *map(spread, result.earned.values())]
        print(f"| {' | '.join(cells)} |")


def plot(results: Sequence[Result], folder: Path) -> None:
    for kind in ("adr", "ram"):
        figure = Figure((12, 6.6), layout="constrained")
        for axes, result in zip(figure.subplots(2, 3).ravel(), results):
            curves = {name: np.mean(each, axis=0) for name, each in getattr(result, kind).items()}
            label = result.label if kind == "adr" else "points for each image"
            draw_curves(axes, RATES, curves, label, ram=kind == "ram")
            axes.set_title(result.task)
        figure.savefig(folder / f"studies_{kind}.png", dpi=80)


def describe(paths: Sequence[Path]) -> dict[str, Array]:
    return {name: ImageFeatures(name).transform(paths) for name in ("paper", "network")}
