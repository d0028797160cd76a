"""Choosing a threshold in the user's terms, from held-out outcomes."""

from __future__ import annotations

from functools import partial

import numpy as np
from scipy.special import betaincinv

from alert_ros.core.errors import AlertError
from alert_ros.core.types import Array
from alert_ros.metrics.curves import best_threshold, gain
from alert_ros.metrics.groups import Estimate, jackknife
from alert_ros.model.model import Outcomes

FAULT_SHARE = 0.2
_FEWEST_KEPT = 10


def mix_weights(faulted: Array, share: float = FAULT_SHARE) -> Array:
    """Weights with a mean of 1 that give the frames with simulated faults that share in all."""
    count = int(faulted.sum())
    if count in (0, len(faulted)):
        return np.ones(len(faulted))
    return np.where(faulted, share / count, (1 - share) / (len(faulted) - count)) * len(faulted)


def dropped_share(outcomes: Outcomes, threshold: float, rows: Array) -> Estimate:
    """Of those rows."""
    return share_estimate(outcomes.score[rows] < threshold, outcomes.group[rows])


def share_estimate(hits: Array, group: Array) -> Estimate:
    """The 95% interval holds for near copies, and where there is no hit at all."""
    share, low, high = jackknife(lambda part: float(hits[part].mean()), group)
    count, others = int(hits.sum()), int((~hits).sum())
    # Clopper and Pearson's bounds, for independent frames.
    low = min(low, float(betaincinv(count, others + 1, 0.025))) if count else 0.0
    high = max(high, float(betaincinv(count + 1, others, 0.975))) if others else 1.0
    return Estimate(share, max(low, 0.0), min(high, 1.0))


def gain_estimate(outcomes: Outcomes) -> Estimate:
    weight = mix_weights(outcomes.faulted)

    def of(part: Array) -> float:
        return gain(outcomes.score[part], outcomes.quality[part], weight[part])

    value, low, high = jackknife(of, outcomes.group)
    return Estimate(value, max(low, -1.0), min(high, 1.0))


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
