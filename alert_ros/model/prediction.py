"""What a model says about one frame, and what its score means."""

from __future__ import annotations

from typing import NamedTuple

from alert_ros.core.types import Array

#: The cause of a low score when the picture shows no damage.
HARD_SCENE = "hard_scene"


class Prediction(NamedTuple):
    #: From 0 to 1, high where the vision system will do well.
    score: float
    #: What is most wrong with the picture, such as `dark`; or `hard_scene` if nothing is.
    cause: str
    #: False where the scene is unlike the training frames. Then the score goes by damage alone.
    familiar: bool
    #: Rows x columns over the frame, from 0 to 1, high where the segmenter can be trusted.
    map: Array
    #: Cells x the network's damage channels, whatever the segmenter minds; None in format 1.
    damage: Array | None = None


# What a score predicts, in words. Only a model trained on the truth predicts accuracy.
CONFIDENCE = "confident agreement"
STABILITY = "stability"
INTACTNESS = "intactness"
ACCURACY = "accuracy"
SUCCESS = "chance of success"
ERROR_SCORE = "error score"

_NOT_CORRECTNESS = "it does not tell whether those labels are right"
_EXPLANATIONS = {
    CONFIDENCE: "the share of the frame that the segmenter labels with confidence, and as it would "
    f"without damage to the picture; {_NOT_CORRECTNESS}",
    STABILITY: "the share of the frame whose labels survive a small shift, a flip and damage to "
    f"the picture; {_NOT_CORRECTNESS}",
    INTACTNESS: "the share of a typical segmenter's labels that survive the damage to the picture; "
    "it does not judge how hard the scene is",
    ERROR_SCORE: "scale / (scale + error), which is 1 without error and 0.5 at the error scale",
}


def explained(meaning: str) -> str:
    return f"{meaning}: {_EXPLANATIONS[meaning]}" if meaning in _EXPLANATIONS else meaning
