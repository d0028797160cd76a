"""A report's figures in plain words: whether to put the gate on the robot, and what to do next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from alert_ros.model.prediction import CONFIDENCE, STABILITY
from alert_ros.offline import NOT_READY, READY, TOO_LITTLE
from alert_ros.offline.figures import Figures

#: The gate is ready if each whole interval is on the right side of its limit.
LIMITS = {"good_frames_dropped": 0.1, "harmful_faults_caught": 0.7, "unfamiliar": 0.5}
_LEAST_CAUGHT_OF_A_KIND = 0.5
_NEARLY_ALL = 0.9
_TRAIN = "Train it for this segmenter with `alert-ros train`"


class Answer(NamedTuple):
    answer: str
    reason: str
    next_step: str

    def __str__(self) -> str:
        return f"{self.answer.capitalize()}: {self.reason}. {self.next_step}."


def answer(figures: Figures) -> Answer:
    for reason, next_step in _objections(figures):
        return Answer(NOT_READY, reason, next_step)
    good, caught, unfamiliar = (figures["acceptance"][name] for name in LIMITS)
    if caught is None:
        dropped = f"{figures['share_below_threshold']:.1%} of {figures['frames']} frames"
        reason = f"the gate would drop {dropped}, but no fault could be tried"
        return Answer(TOO_LITTLE, reason, "For an answer, add --segmenter")
    said = f"drops {_share(good)} good frames, and catches {_share(caught)} harmful faults"
    if figures["training_frames"] > figures["frames"] / 2:
        reason = f"the gate {said}, but it was trained on these frames"
        return Answer(TOO_LITTLE, reason, "Evaluate it on another recording")
    doubts = {
        "good frames dropped": good["high"] > LIMITS["good_frames_dropped"],
        "faults caught": caught["low"] < LIMITS["harmful_faults_caught"],
        "unfamiliar frames": unfamiliar["high"] > LIMITS["unfamiliar"],
    }
    if unsure := " and ".join(name for name, doubt in doubts.items() if doubt):
        reason = f"the gate {said}, but the share of {unsure} could be on either side of its limit"
        return Answer(TOO_LITTLE, reason, "Evaluate it on more or longer recordings")
    next_step = "Put it on the robot, with monitor_only:=true for the first day"
    return Answer(READY, f"the gate {said}", next_step)


def _objections(figures: Figures) -> Iterator[tuple[str, str]]:
    """Each with its remedy, the gravest first."""
    good, caught, unfamiliar = (figures["acceptance"][name] for name in LIMITS)
    lower = "Lower the threshold with `alert-ros tune --keep`, or train on such a recording too"
    if (dropped := figures["share_below_threshold"]) >= _NEARLY_ALL:
        share = "every frame" if dropped == 1 else f"{dropped:.0%} of the frames"
        forced = figures["actions"]["forced"] and ", apart from those that max_gap forces through"
        yield f"the gate drops {share}{forced or ''}", f"Look at the dropped frames. {lower}"
    if figures["another_segmenter"]:
        yield f"the gate was trained for another segmenter, {figures['trained_for']}", _TRAIN
    if good and good["low"] > LIMITS["good_frames_dropped"]:
        yield f"the gate drops {_share(good)} good frames", lower
    if figures["monitor_only"]:
        yield "with monitor_only the gate passes every frame", "Evaluate it without that"
    if figures["threshold"] == 0:
        yield "at threshold 0 the gate passes every frame", "Choose one with `alert-ros tune`"
    if figures["actions"]["unscored"] > figures["frames"] / 2:
        yield "most frames cannot be scored, and pass", "Check the topic and its encoding"
    if caught and caught["high"] < LIMITS["harmful_faults_caught"]:
        yield (
            f"the gate catches only {_share(caught)} harmful faults",
            f"{_TRAIN}, or raise its threshold",
        )
    for kind, each in figures["acceptance"]["by_kind"].items():
        if each["high"] < _LEAST_CAUGHT_OF_A_KIND:
            yield (
                f"the gate catches only {_share(each)} harmful faults of the kind '{kind}'",
                f"{_TRAIN}, or raise its threshold",
            )
    if caught and any(finding["problem"] == "slow camera" for finding in figures["findings"]):
        yield "the camera is so slow that max_gap forces every frame through", "Raise max_gap"
    if caught and unfamiliar["low"] > LIMITS["unfamiliar"]:
        reason = f"{_share(unfamiliar)} frames are unfamiliar, so the gate sees only their damage"
        yield reason, "Train it on a recording from there too"


def _share(figure: Figures) -> str:
    return f"{figure['count']} of {figure['of']}"


def ranking(figures: Figures) -> str:
    """Whether dropping pays on the frames as they were recorded; empty if nothing measured them."""
    if not (quality := figures.get("quality")):
        return ""
    kept = f"{figures['share_kept']:.1%} of {figures['frames']} frames"
    gain, points = quality["gain"]["gate"], quality["points"]
    interval = f"gain {gain['value']:.2f}, 95% interval {gain['low']:.2f} to {gain['high']:.2f}"
    if gain["low"] <= 0:
        return f"These frames do not show that the gate ranks better than chance ({interval})."
    if points["gated"] <= max(points["ungated"], 0):
        return (
            f"The gate ranks frames better than chance ({interval}), but keeping {kept} earns no "
            f"more than keeping all, at a cost of {quality['cost']:g} for a bad frame."
        )
    return (
        f"The gate helps: it keeps {kept}, and their {quality['name']} is {quality['kept']:.3f} "
        f"against {quality['all']:.3f} for all frames ({interval})."
    )


def cautions(figures: Figures) -> list[str]:
    found = []
    if count := figures["training_frames"]:
        found.append(
            f"The model was trained on {count} of these frames, so the figures flatter it. "
            "Evaluate on another recording."
        )
    if (share := figures["share_unfamiliar"]) >= 0.25:
        found.append(
            f"{share:.0%} of the frames are unfamiliar, so the gate judged them by damage alone. "
            "Train it on a recording from there too."
        )
    if count := figures["actions"]["unscored"]:
        found.append(f"{count} frames could not be scored, and count as kept.")
    if quality := figures.get("quality"):
        if quality["name"] in (CONFIDENCE, STABILITY):
            found.append(f"Without true masks, quality here is {quality['explanation']}.")
        if quality["name"] == CONFIDENCE:
            found.append("That quality is made from the entropy, so the entropy's gain is no test.")
        if missing := figures["frames"] - figures["actions"]["unscored"] - quality["frames"]:
            found.append(
                f"{missing} frames had no usable mask, and are not in the quality figures."
            )
    if age := figures.get("mask_age"):
        late = [age[stack]["share_of_time_late"] for stack in ("gated", "ungated")]
        if late[0] > late[1] + 1e-6:
            found.append(
                f"The latest mask is past the deadline {late[0]:.1%} of the time with the gate, "
                f"and {late[1]:.1%} without. Lower max_gap to cut that."
            )
    return found
