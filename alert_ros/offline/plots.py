"""The report's plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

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
    axes.ticklabel_format(useOffset=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, fontsize="small")


def curve_plot(
    rates: Sequence[float], curves: Mapping[str, Sequence[float]], label: str, *, ram: bool = False
) -> Figure:
    figure = Figure((5.2, 3.6), layout="constrained")
    draw_curves(figure.subplots(), rates, curves, label, ram=ram)
    return figure
