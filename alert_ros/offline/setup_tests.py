"""The named tests of `check`. Each says what is wrong with a set-up, or nothing if it passes."""

from __future__ import annotations

from collections.abc import Callable

from alert_ros.offline.feeding import SHAKY, Comparison, Lead
from alert_ros.offline.setup_trial import SetupTrial

SetupTest = Callable[[SetupTrial, Comparison], str]
_REMEDY = "check its preprocessing and its output, and that the recording shows what it finds"
# These are values of kappa.
_RANDOM_MASKS = 0.3
_NO_AGREEMENT = 0.05
_POOR_AGREEMENT = 0.2
_GOOD_AGREEMENT = 0.6


def _is_fed_as_trained(trial: SetupTrial, comparison: Comparison) -> str:
    best = comparison.best
    if not best or comparison.lead < Lead.RIGHT:
        return ""
    sign = "its masks are surer and steadier"
    if trial.has_truth:
        sign = f"its accuracy rises from {trial.accuracy:.2f} to {best.accuracy:.2f}"
    return f"it is fed wrongly: {sign} with {best.segmenter.preprocessing}"


def _gives_classes(trial: SetupTrial, comparison: Comparison) -> str:
    if trial.is_a_quantity:
        return "it is no segmenter: its one map holds a smooth quantity such as depth, not classes"
    return ""


def _finds_something(trial: SetupTrial, comparison: Comparison) -> str:
    if trial.is_one_class:
        sign = f"every pixel of {len(trial.specimens)} frames is class {trial.ids.max()}"
        return f"it finds nothing: {sign}; {_REMEDY}"
    return ""


def _follows_the_picture(trial: SetupTrial, comparison: Comparison) -> str:
    if trial.ignores_the_picture:
        return f"its output is constant, whatever the picture shows; {_REMEDY}"
    return ""


def _survives_a_mirror(trial: SetupTrial, comparison: Comparison) -> str:
    """Too large an input, and specks of noise on an empty mask, are less than steady too."""
    least = SHAKY if trial.is_sparse or trial.is_overdriven else _RANDOM_MASKS
    if max(trial.steadiness, trial.foreground_steadiness) < least:
        sign = "much of what it marks is gone when a frame is mirrored"
        return f"it finds nothing: {sign}; {_REMEDY}"
    return ""


def _numbers_classes_alike(trial: SetupTrial, comparison: Comparison) -> str:
    classes = trial.found[0].classes
    _, truth = trial.labelled
    if classes and (truth >= classes).mean() > 0.5:
        sign = f"the true masks hold the id {truth.max()}, but it has {classes} classes"
        return f"{sign}; see --ignore"
    if trial.agreement < _POOR_AGREEMENT and trial.kappa_if_renumbered > _GOOD_AGREEMENT:
        return f"{_disagreement(trial)}; the two number their classes differently"
    return ""


def _beats_chance(trial: SetupTrial, comparison: Comparison) -> str:
    if trial.agreement < _NO_AGREEMENT:
        return f"{_disagreement(trial)}; check that they are these frames', then {_REMEDY}"
    return ""


def _disagreement(trial: SetupTrial) -> str:
    return f"it agrees with almost nothing in the true masks (accuracy {trial.accuracy:.2f})"


_ALWAYS: dict[str, SetupTest] = {
    "fed as it was trained": _is_fed_as_trained,
    "gives classes": _gives_classes,
    "finds something": _finds_something,
    "follows the picture": _follows_the_picture,
}
_WITHOUT_TRUTH: dict[str, SetupTest] = {"survives a mirror": _survives_a_mirror}
_WITH_TRUTH: dict[str, SetupTest] = {
    "numbers its classes as the masks do": _numbers_classes_alike,
    "beats chance": _beats_chance,
}


def run_tests(trial: SetupTrial, comparison: Comparison) -> tuple[list[str], str, str]:
    """The names of those passed; and the name and the problem of the first to fail, if one does."""
    passed: list[str] = []
    for name, test in (_ALWAYS | (_WITH_TRUTH if trial.has_truth else _WITHOUT_TRUTH)).items():
        if problem := test(trial, comparison):
            return passed, name, problem
        passed.append(name)
    return passed, "", ""
