"""What a score predicts, in words. Only a model trained on the truth predicts accuracy."""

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
