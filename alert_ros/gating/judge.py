"""One frame's way from payload to score, the same on the robot and in a replay."""

from __future__ import annotations

from typing import Any, NamedTuple

from alert_ros.arrays import Array
from alert_ros.errors import FrameError, one_line
from alert_ros.frames.picture import Picture
from alert_ros.gating.policy import Decision
from alert_ros.gating.settings import MODEL_THRESHOLD, Settings
from alert_ros.model import Model


class Verdict(NamedTuple):
    score: float | None
    #: What is wrong: an attribute below the threshold, a kind of error without a score, else empty.
    cause: str = ""
    error: str = ""
    thumbnail: Array | None = None


def threshold_of(settings: Settings, model: Model) -> float:
    return model.threshold if settings.threshold == MODEL_THRESHOLD else settings.threshold


def judge(picture: Picture, model: Model, settings: Settings) -> Verdict:
    """Never raises: no frame may end the node or a replay."""
    try:
        thumbnail = picture.thumbnail(settings.bit_depth)
        description = model.features.describe(thumbnail)
        score = model.rate(description)
        if not 0 <= score <= 1:
            raise ValueError(f"the model gave {score}")
        cause = model.explain(description) if score < threshold_of(settings, model) else ""
    except FrameError as error:
        return Verdict(None, error.kind, str(error))
    except Exception as error:
        return Verdict(None, "scoring_failed", f"scoring failed: {one_line(error)}")
    return Verdict(score, cause, thumbnail=thumbnail)


def decision_values(decision: Decision[Any], cause: str) -> dict[str, str]:
    """A decision as text, for the decision topic and for CSV."""
    return {
        "score": "nan" if decision.score is None else repr(decision.score),
        "threshold": repr(decision.threshold),
        "passed": str(int(decision.passed)),
        "action": decision.action,
        "cause": cause,
    }


def decision_level(decision: Decision[Any]) -> int:
    """A DiagnosticStatus level: OK, WARN for an unreliable frame, ERROR for an unscored one."""
    return 2 if decision.score is None else int(decision.unreliable)
