"""W-scores from fitted Weibull tails. Numpy only."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from alert_ros.core.types import Array

# The Weibull CDF is exactly 0 or 1 for most scores. This much of a slowly rising curve is mixed in,
# so that those scores keep their order.
_TIE_BREAK = 1e-6


@dataclass
class WeibullTails:
    """One fit for each attribute. `gain * score + offset` puts its tail between 1 and 2."""

    gain: Array
    offset: Array
    shape: Array
    scale: Array

    def __call__(self, scores: Array) -> Array:
        shifted = scores * self.gain + self.offset
        # The upper clip only prevents an overflow: the CDF is 1 long before it.
        log_ratio = np.log(np.maximum(shifted, 1e-300) / self.scale)
        cdf = -np.expm1(-np.exp(np.minimum(self.shape * log_ratio, 50.0)))
        return (1 - _TIE_BREAK) * cdf + _TIE_BREAK * (0.5 + np.arctan(shifted) / np.pi)
