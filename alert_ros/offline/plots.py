"""The report's plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from alert_ros.core.types import Array

_COLOURS = {
    "gate": "#0b63b6",
    "paper": "#0b63b6",
    "combined": "#1a8a4a",
    "sum": "#1a8a4a",
    "oracle": "#222222",
}
_OTHER_COLOURS = ("#d97a00", "#9346b5", "#c2364b", "#6b7280")
_MOST_POINTS = 1200


def draw_curves(
    axes: Any,
    rates: Sequence[float] | Array,
    curves: Mapping[str, Sequence[float] | Array],
    label: str,
    *,
    ram: bool = False,
) -> None:
    """ADR curves, or with `ram` RAM curves, above the line of chance."""
    spare = iter(_OTHER_COLOURS)
    for name, values in curves.items():
        colour, style = _COLOURS.get(name) or next(spare), "--" if name == "oracle" else "-"
        axes.plot(
            rates, values, style, color=colour, label=name, linewidth=2.2 if name == "gate" else 1.3
        )
    overall = next(iter(curves.values()))[-1]
    axes.plot([0, 1], [0 if ram else overall, overall], ":", color="#777777", label="chance")
    axes.set(xlabel="share of frames kept", ylabel=label, xlim=(0, 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")


def curve_plot(
    rates: Sequence[float], curves: Mapping[str, Sequence[float]], label: str, *, ram: bool = False
) -> Figure:
    figure = Figure((5.2, 3.6), layout="constrained")
    draw_curves(figure.subplots(), rates, curves, label, ram=ram)
    return figure


def score_plot(rows: Array, threshold: float) -> Figure:
    """Score over time. A long recording is drawn as the range of scores in each slice."""
    timed = np.isfinite(rows["time"]).all() and not np.ptp(rows["source"])
    slices = np.array_split(np.arange(len(rows)), min(len(rows), _MOST_POINTS))
    starts = [indices[0] for indices in slices]
    x = rows["time" if timed else "number"][starts]
    low, high = (bound.reduceat(rows["score"], starts) for bound in (np.fmin, np.fmax))
    held_back = np.minimum.reduceat(rows["passed"], starts) == 0
    figure = Figure((10.4, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.fill_between(x, low, high, color=_COLOURS["gate"], alpha=0.3, linewidth=0)
    axes.plot(
        x, low, color=_COLOURS["gate"], linewidth=0.9, marker="." * (len(x) < 50), label="score"
    )
    axes.plot(x[held_back], low[held_back], ".", color="#c2364b", markersize=4, label="not passed")
    axes.axhline(threshold, color="#222222", linestyle="--", linewidth=1, label="threshold")
    axes.set(xlabel="seconds" if timed else "frame", ylabel="score", ylim=(-0.02, 1.02))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(frameon=False, fontsize="small", loc="outside upper right", ncols=3)
    return figure
