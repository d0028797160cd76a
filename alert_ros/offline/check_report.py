"""Writes the page of `alert-ros check`."""

from __future__ import annotations

from pathlib import Path

import cv2

from alert_ros.core.files import staged
from alert_ros.offline.check import FRAMES, Checkup
from alert_ros.offline.pages import render
from alert_ros.offline.setup_trial import SetupTrial

_WIDTH = 400


def write_check(path: Path, checkup: Checkup, ignore: int) -> None:
    assert checkup.trial
    trial, frames = checkup.trial, []
    better = checkup.better.found if checkup.better else [None] * FRAMES
    for (name, bgr, truth), found, other in zip(trial.specimens[:FRAMES], trial.found, better):
        size = (_WIDTH, max(round(_WIDTH * bgr.shape[0] / bgr.shape[1]), 2))
        masks = {"its mask": found.ids, "the true mask": truth}
        masks["with the better preprocessing"] = other and other.ids
        shown = {title: ids for title, ids in masks.items() if ids is not None}
        frames.append((name, cv2.resize(bgr, size, interpolation=cv2.INTER_AREA), shown))
    shares = sorted(enumerate(trial.class_shares.tolist()), key=lambda pair: -pair[1])
    values = {
        "checkup": checkup,
        "frames": frames,
        "ignore": ignore,
        "shares": [pair for pair in shares if pair[1]][:40],
        "tried": [_row(each) for each in checkup.tried] if checkup.tried[1:] else [],
    }
    with staged(path) as draft:
        draft.write_bytes(render("check.html", values))


def _row(trial: SetupTrial) -> dict[str, object]:
    return {
        "options": str(trial.segmenter.preprocessing),
        "information": trial.information,
        "steadiness": vars(trial).get("steadiness"),  # only where it was worth measuring
        "accuracy": trial.accuracy if trial.has_truth else None,
        "picture": cv2.resize(trial.specimens[0].bgr, (128, 96), interpolation=cv2.INTER_AREA),
        "ids": trial.found[0].ids,
    }
