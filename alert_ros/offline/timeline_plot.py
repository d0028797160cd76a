"""The report's plot of scores, the state and the findings over time."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from alert_ros.core.types import Array
from alert_ros.gate.decision import ACTIONS, DROP, FORCED, OK, STALE, WARN
from alert_ros.offline.measuring import Measurements
from alert_ros.offline.replay import RecordedFinding

_BLUE, _RED, _ORANGE = "#0b63b6", "#c2364b", "#d97a00"
_STATES = {OK: ("OK", "#8fce9f"), WARN: ("WARN", "#f5c26b"), STALE: ("STALE", "#9aa1a9")}
_MOST_POINTS, _MOST_PANELS = 1200, 6


def timeline_plot(measurements: Measurements) -> Figure:
    """A panel for each recording. Frames without times, or too many recordings, share one."""
    rows = measurements.rows
    parts = [(name, rows[rows["source"] == i]) for i, name in enumerate(measurements.sources)]
    timed = len(parts) <= _MOST_PANELS and bool(np.isfinite(rows["time"]).all())
    parts = parts if timed else [("", rows)]
    found = [[each for each in measurements.findings if each.source == name] for name, _ in parts]
    heights = [h for each in found for h in (2.2, 0.25 * (1 + len(each)))[: 1 + timed]]
    figure = Figure((10.4, sum(heights) + 0.7 * len(parts)), layout="constrained")
    panels = figure.subplots(len(heights), height_ratios=heights, squeeze=False).reshape(
        len(parts), -1
    )
    for (name, part), findings, (axes, *lanes) in zip(parts, found, panels):
        x = part["arrival"] - part["arrival"][0] if timed else part["number"]
        _draw_scores(axes, x, part, measurements.threshold)
        if len(parts) > 1:
            axes.set_title(Path(name).name, loc="left", fontsize="small", parse_math=False)
        for lane in lanes:
            lane.sharex(axes)
            axes.tick_params(labelbottom=False)
            _draw_lanes(lane, x, part["state"], findings)
    figure.axes[-1].set_xlabel("seconds" if timed else "frame")
    named = {n: h for axes in figure.axes for h, n in zip(*axes.get_legend_handles_labels())}
    figure.legend(
        named.values(), named, frameon=False, fontsize="small", loc="outside upper right", ncols=7
    )
    return figure


def _draw_scores(axes: Any, x: Array, rows: Array, threshold: float) -> None:
    """A long recording is drawn as the range of scores in each slice."""
    starts = np.unique(np.linspace(0, len(rows), _MOST_POINTS, endpoint=False).astype(int))
    low, high = (bound.reduceat(rows["score"], starts) for bound in (np.fmin, np.fmax))
    x = x[starts]
    axes.fill_between(x, low, high, color=_BLUE, alpha=0.3, linewidth=0)
    axes.plot(x, low, color=_BLUE, linewidth=0.9, marker="." * (len(x) < 50), label="score")
    for action, label, style in (
        (DROP, "dropped", (".", _RED)),
        (FORCED, "forced", ("^", _ORANGE)),
    ):
        if (has := np.maximum.reduceat(rows["action"] == ACTIONS.index(action), starts)).any():
            axes.plot(x[has], low[has], style[0], color=style[1], markersize=4, label=label)
    axes.axhline(threshold, color="#222222", linestyle="--", linewidth=1, label="threshold")
    axes.set_ylabel("score")
    axes.ticklabel_format(useOffset=False)
    axes.margins(x=0.01, y=0.08)
    axes.spines[["top", "right"]].set_visible(False)


def _draw_lanes(axes: Any, x: Array, states: Array, findings: Sequence[RecordedFinding]) -> None:
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    spans = np.column_stack([x[starts], np.diff(x[starts], append=x[-1])])
    for level, (name, colour) in _STATES.items():
        if (has := states[starts] == level).any():
            axes.broken_barh(spans[has], (-0.4, 0.8), color=colour, label=name)
    for lane, finding in enumerate(findings, 1):
        bars = [(first, last - first) for first, last in finding.spans]
        axes.broken_barh(bars, (lane - 0.3, 0.6), color=_RED, linewidth=2)
        if finding.problem == "silence":  # which lies between two frames
            axes.broken_barh(bars, (-0.4, 0.8), color=_STATES[STALE][1], label="STALE")
    names = ["state", *(finding.problem for finding in findings)]
    axes.set_yticks(range(len(names)), names, fontsize="small", parse_math=False)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.spines[["top", "right", "left"]].set_visible(False)
