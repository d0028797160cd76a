"""A report's figures in plain words: whether to put the gate on the robot, and what to do next."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from alert_ros.model.prediction import CONFIDENCE, STABILITY
from alert_ros.offline import DAMAGE_ONLY, NOT_READY, READY, TOO_LITTLE
from alert_ros.offline.figures import Figures
from alert_ros.offline.shortlist import ENOUGH_PICTURES

#: The shares on whose right side a ready gate stays.
LIMITS = {
    "bad_frames_passed": 0.5,
    "good_frames_dropped": 0.1,
    "harmful_faults_caught": 0.7,
    "unfamiliar": 0.5,
}
_LEAST_CAUGHT_OF_A_KIND = 0.5
# Whatever their quality, a planner that loses this share of the sound frames is starved.
_MOST_SOUND_DROPPED = 0.5
# A gate that catches half of the failures lets this many through in a row once in 32 times.
_FEWEST_FAILURES_PASSED = 5
_TRAIN = "Train it for this segmenter with `alert-ros train`"
_LOWER = "Lower the threshold with `alert-ros tune --keep`, or train on such a recording too"
_LONGER = "Evaluate it on more or longer recordings"


class Answer(NamedTuple):
    answer: str
    reason: str
    next_step: str


def answer(figures: Figures) -> Answer:
    """The first that applies."""
    for reason, next_step in _objections(figures):
        return Answer(NOT_READY, reason, next_step)
    for reason, next_step in _gaps_in_the_evidence(figures):
        return Answer(TOO_LITTLE, reason, next_step)
    shares = figures["acceptance"]
    failures = shares["bad_frames_passed"]
    caught = f"the gate catches {_count(shares['harmful_faults_caught'])} harmful simulated faults"
    is_most = failures["count"] > LIMITS["bad_frames_passed"] * failures["of"]
    if is_most and failures["count"] >= _FEWEST_FAILURES_PASSED:
        reason = f"{caught}, but {_count(failures)} real failures score above its threshold"
        return Answer(DAMAGE_ONLY, reason, _help_for_failures(figures))
    if doubts := " and ".join(_doubts(shares)):
        reason = f"{caught}, but the share of {doubts} could be on either side of its limit"
        return Answer(TOO_LITTLE, reason, _LONGER)
    if failures["of"] < _FEWEST_FAILURES_PASSED or is_most:
        caught += "; these frames hold too few real failures to tell whether it catches those"
    return Answer(READY, caught, "Put it on the robot, with monitor_only:=true for the first day")


def verdict(figures: Figures, found: Answer) -> str:
    """The answer, then what the planner gets, then why and what to do."""
    sentences = [found.answer, _outcome(figures), found.reason, found.next_step]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in sentences if text)


def _outcome(figures: Figures) -> str:
    outcome = figures["outcome"]
    if not outcome:
        return ""
    bad = f"{outcome['bad']} without the gate, {outcome['bad_passed']} with it"
    if outcome["bad"]:
        bad += " (95% interval {} to {})".format(*outcome["bad_passed_interval"])
    good = f"{outcome['good_dropped']} of {outcome['good']}"
    if outcome["good"]:
        good += " (95% interval {} to {})".format(*outcome["good_dropped_interval"])
    what = "bad masks" if figures["segmented"] else "bad results"
    counts = f"{what}: {bad}; good frames lost: {good}"
    if figures["quality"]["name"] in (CONFIDENCE, STABILITY):
        counts += (
            ". Without true masks, whether the masks are right was not measured: a bad one is "
            "only one on which the segmenter is unsure or unsteady"
        )
    return counts


def _objections(figures: Figures) -> Iterator[tuple[str, str]]:
    """Each with its remedy, the gravest first."""
    shares = figures["acceptance"]
    good = shares["good_frames_dropped"]
    caught = shares["harmful_faults_caught"]
    sound = shares["sound_frames_dropped"]
    if figures["share_below_threshold"] == 1:
        forced = ", apart from those that max_gap forces through"
        reason = f"the gate drops every frame{forced if figures['actions']['forced'] else ''}"
        yield reason, f"Look at the dropped frames. {_LOWER}"
    if figures["monitor_only"]:
        yield "with monitor_only the gate passes every frame", "Evaluate it without that"
    if figures["another_segmenter"]:
        yield f"the gate was trained for another segmenter, {figures['trained_for']}", _TRAIN
    if sound["count"] > _MOST_SOUND_DROPPED * sound["of"]:
        reason = f"the gate drops {_count(sound)} frames that are sound for this camera"
        yield reason, f"Look at the dropped frames and their masks. {_LOWER}"
    if good and good["low"] > LIMITS["good_frames_dropped"]:
        yield f"the gate drops {_count(good)} good frames", _LOWER
    if figures["threshold"] == 0:
        yield "at threshold 0 the gate passes every frame", "Choose one with `alert-ros tune`"
    if figures["actions"]["unscored"] > figures["frames"] / 2:
        yield "most frames cannot be scored, and pass", "Check the topic and its encoding"
    if not caught:
        return
    stricter = f"{_TRAIN}, or raise its threshold"
    if caught["high"] < LIMITS["harmful_faults_caught"]:
        yield f"the gate catches only {_count(caught)} harmful simulated faults", stricter
    for kind, each in shares["by_kind"].items():
        if each["high"] < _LEAST_CAUGHT_OF_A_KIND:
            yield (
                f"the gate catches only {_count(each)} harmful faults of the kind {kind}",
                stricter,
            )
    if any(finding["problem"] == "slow camera" for finding in figures["findings"]):
        yield "the camera is so slow that max_gap forces every frame through", "Raise max_gap"
    if shares["unfamiliar"]["low"] > LIMITS["unfamiliar"]:
        unfamiliar = _count(shares["unfamiliar"])
        reason = f"{unfamiliar} frames are unfamiliar, so the gate sees only their damage"
        yield reason, "Train it on a recording from there too"


def _gaps_in_the_evidence(figures: Figures) -> Iterator[tuple[str, str]]:
    if figures["acceptance"]["harmful_faults_caught"] is None:
        dropped = f"{figures['share_below_threshold']:.1%} of {figures['frames']} frames"
        reason = f"the gate would drop {dropped}, but no fault could be tried"
        yield reason, "For an answer, add --segmenter"
    # Training takes a sample of a recording, and the frames in between are near copies.
    if count := figures["training_frames"]:
        reason = f"the gate was trained on {count} of these frames"
        yield reason, "Evaluate it on another recording"
    if (count := figures["different_pictures"]) < ENOUGH_PICTURES:
        pictures = "one picture" if count == 1 else f"only {count} different pictures"
        yield f"these frames show {pictures}", "Evaluate it on a recording with more variety"


def _doubts(shares: Figures) -> Iterator[str]:
    if shares["good_frames_dropped"]["high"] > LIMITS["good_frames_dropped"]:
        yield "good frames dropped"
    if shares["harmful_faults_caught"]["low"] < LIMITS["harmful_faults_caught"]:
        yield "faults caught"
    if shares["unfamiliar"]["high"] > LIMITS["unfamiliar"]:
        yield "unfamiliar frames"


def _help_for_failures(figures: Figures) -> str:
    failures = figures["acceptance"]["bad_frames_passed"]
    tuned = figures["quality"]["default_threshold"]
    train = "the gate on such frames with their true masks, or the segmenter itself"
    if tuned["bad_passed"] >= failures["count"]:
        return f"No threshold catches more of them at a fair price: train {train}"
    advice = (
        f"At threshold {tuned['threshold']:.3f}, {tuned['bad_passed']} of them would pass and "
        f"{tuned['good_dropped']} of {figures['outcome']['good']} good frames would be lost; "
        "`alert-ros tune` on these frames sets it"
    )
    if tuned["bad_passed"] > LIMITS["bad_frames_passed"] * failures["of"]:
        advice += f". To catch most, train {train}"
    return advice


def _count(figure: Figures) -> str:
    return f"{figure['count']} of {figure['of']}"


def ranking(figures: Figures) -> str:
    """Whether dropping pays on the frames as they were recorded; empty if nothing measured them."""
    if not (quality := figures.get("quality")):
        return ""
    kept = f"{figures['share_kept']:.1%} of {figures['frames']} frames"
    gain = quality["gain"]["gate"]
    rise = quality["rise"]
    interval = f"gain {gain['value']:.2f}, 95% interval {gain['low']:.2f} to {gain['high']:.2f}"
    if gain["low"] <= 0:
        return f"These frames do not show that the gate ranks better than chance ({interval})."
    if rise["low"] <= 0:
        return (
            f"The gate ranks frames better than chance ({interval}), but keeping {kept} does not "
            f"surely raise their {quality['name']}."
        )
    return (
        f"The gate helps: it keeps {kept}, and their {quality['name']} is {quality['kept']:.3f} "
        f"against {quality['all']:.3f} for all frames (95% interval of the rise {rise['low']:.3f} "
        f"to {rise['high']:.3f}; {interval})."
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
            found.append(f"Quality here is {quality['explanation']}.")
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
