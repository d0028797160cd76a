"""A report's figures in plain words."""

from __future__ import annotations

from alert_ros.model.prediction import CONFIDENCE, STABILITY
from alert_ros.offline.figures import Figures


def verdict(figures: Figures) -> str:
    kept = f"{figures['share_kept']:.1%} of {figures['frames']} frames"
    if not (quality := figures.get("quality")):
        return f"The gate would keep {kept}. To learn whether that helps, add --segmenter."
    gain, points = quality["gain"]["gate"], quality["points"]
    ranking = f"gain {gain['value']:.2f}, 95% interval {gain['low']:.2f} to {gain['high']:.2f}"
    if gain["low"] <= 0:
        return f"These frames do not show that the gate ranks better than chance ({ranking})."
    if points["gated"] <= max(points["ungated"], 0):
        return (
            f"The gate ranks frames better than chance ({ranking}), but keeping {kept} does not "
            f"pay at a cost of {quality['cost']:g} for a bad frame. See the table of thresholds."
        )
    return (
        f"The gate helps: it keeps {kept}, and their {quality['name']} is {quality['kept']:.3f} "
        f"against {quality['all']:.3f} for all frames ({ranking})."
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
