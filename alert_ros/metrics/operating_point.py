"""Choosing a threshold in the user's terms, from held-out outcomes."""

from __future__ import annotations

from functools import partial

import numpy as np

from alert_ros.arrays import Array
from alert_ros.errors import AlertError
from alert_ros.metrics.curves import best_threshold, gain
from alert_ros.metrics.groups import Estimate, jackknife
from alert_ros.model import Outcomes

FAULT_SHARE = 0.2
_FEWEST_KEPT = 10


def mix_weights(faulted: Array, share: float = FAULT_SHARE) -> Array:
    """Weights with a mean of 1 that give the frames with simulated faults that share in all."""
    count = int(faulted.sum())
    if count in (0, len(faulted)):
        return np.ones(len(faulted))
    return np.where(faulted, share / count, (1 - share) / (len(faulted) - count)) * len(faulted)


def usual_good_enough(outcomes: Outcomes) -> float:
    """The quality that 90% of the recorded frames reach."""
    return float(np.quantile(outcomes.quality[~outcomes.faulted], 0.1, method="lower"))


def gain_estimate(outcomes: Outcomes, level: float = 0.95) -> Estimate:
    weight = mix_weights(outcomes.faulted)

    def of(part: Array) -> float:
        return gain(outcomes.score[part], outcomes.quality[part], weight[part])

    value, low, high = jackknife(of, outcomes.group, level)
    return Estimate(value, max(low, -1.0), min(high, 1.0))


def beats_chance(outcomes: Outcomes) -> bool:
    """With 95% confidence, one-sided."""
    return gain_estimate(outcomes, 0.9).low > 0


def threshold_for_cost(outcomes: Outcomes, good_enough: float, cost: float) -> float:
    """The best by the risk-averse metric."""
    good = outcomes.quality >= good_enough
    best = best_threshold(outcomes.score, good, cost, mix_weights(outcomes.faulted))
    return float(np.clip(best, 0, 1))


def threshold_for_share(scores: Array, share: float) -> float:
    """The highest that keeps at least that share of the scores."""
    return (
        0.0 if share >= 1 else float(np.sort(scores)[::-1][int(np.ceil(share * len(scores))) - 1])
    )


def threshold_for_quality(outcomes: Outcomes, wanted: float) -> float:
    """The lowest at which the kept frames reach that mean quality, with 95% confidence."""
    weight, best = mix_weights(outcomes.faulted), 0.0

    def mean_quality(kept: Array, part: Array) -> float:
        chosen = kept & part
        return np.average(outcomes.quality[chosen], weights=weight[chosen]) if chosen.any() else 0.0

    # Few candidates: each is another chance to meet the bound by luck.
    for threshold in [0.0, *np.quantile(outcomes.score, np.linspace(0.05, 0.95, 19))]:
        kept = outcomes.score >= threshold
        if kept.sum() >= _FEWEST_KEPT:
            bound = jackknife(partial(mean_quality, kept), outcomes.group, 0.9).low
            if bound >= wanted:
                return float(threshold)
            best = max(best, bound)
    raise AlertError(
        f"a mean of {wanted:g} for the kept frames is out of reach: the most that these frames "
        f"support with 95% confidence is {best:.3f}"
    )
