"""What earlier frames tell the gate: damage on the link, and a camera that the model misjudges."""

import cv2
import numpy as np
import pytest
from kit import ROOT, SECOND, TICK, covered, load_model_once, run, save, scene

from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels


def driving(index, seed=0, speed=3):
    """Unlike kit.panning, it does not wrap round."""
    left = speed * index % 320
    return scene(seed, (640, 480))[100:340, left : left + 320]


def played(frames, model=None):
    gate = Gate(load_model_once(model), Settings(max_gap=0.0), 0)
    decisions = []
    for index, frame in enumerate(frames):
        now = SECOND + index * TICK
        decisions += gate.offer(None, Pixels(frame), now, now)
    return decisions, {finding.problem: finding.message for finding in gate.findings(now)}


def garbled(frames, model=None):
    decisions, _ = played(frames, model)
    return [i for i, each in enumerate(decisions) if each.cause == "garbled" and not each.passed]


def with_bands_of_another_buffer(frame):
    lost = np.arange(240) // 30 % 2 == 1
    return np.where(lost[:, None, None], scene(7) // 2, frame)


LINK_FAULTS = {
    "wrapped sideways": lambda frame: np.roll(frame, 130, axis=1),
    "wrapped downwards": lambda frame: np.roll(frame, 90, axis=0),
    "bands of another buffer": with_bands_of_another_buffer,
}


def with_a_burst(fault):
    return [fault(driving(i)) if 10 <= i < 15 else driving(i) for i in range(20)]


@pytest.mark.parametrize("model", [None, ROOT / "test/data/format_2.npz"])
@pytest.mark.parametrize("fault", LINK_FAULTS)
def test_a_burst_of_link_damage_is_dropped_by_any_model(fault, model):
    assert garbled(with_a_burst(LINK_FAULTS[fault]), model) == [10, 11, 12, 13, 14]


def test_a_wrap_that_lasts_is_dropped_for_as_long():
    frames = [np.roll(driving(i), 130 * (5 <= i < 90), axis=1) for i in range(100)]
    assert garbled(frames) == list(range(5, 90))


def letterboxed(frame):
    return cv2.copyMakeBorder(frame[40:-40], 40, 40, 0, 0, cv2.BORDER_CONSTANT)


SOUND = {
    "a sharp turn": lambda i: driving(i, speed=60 * (i > 5)),
    "cuts": lambda i: driving(i, seed=i // 3),
    "a still scene": lambda i: driving(0),
    "the light comes on": lambda i: cv2.convertScaleAbs(driving(i), alpha=0.6 if i < 9 else 1.1),
    "cuts between bars": lambda i: letterboxed(driving(i, seed=i // 3)),
    "cuts in a stereo pair": lambda i: np.hstack([driving(i, i // 3), driving(i + 4, i // 3)]),
}


@pytest.mark.parametrize("name", SOUND)
def test_what_only_looks_like_link_damage_keeps_its_score(model, name):
    frames = [SOUND[name](index) for index in range(30)]
    decisions, _ = played(frames)
    assert [each.scored.score for each in decisions] == [model.score(frame) for frame in frames]


def test_bars_that_are_switched_on_become_the_cameras_look_within_a_second():
    frames = [letterboxed(driving(i)) if i >= 5 else driving(i) for i in range(60)]
    assert all(each.passed for each in played(frames)[0][32:])


def test_a_lens_that_was_covered_from_the_start_never_becomes_usual():
    decisions, _ = played(covered(driving(i), 0.5) for i in range(250))
    assert not any(each.passed for each in decisions)


def test_bars_do_not_dilute_damage(model):
    half_covered = driving(0).copy()
    half_covered[:, :160] = 60
    between_bars = cv2.copyMakeBorder(half_covered, 100, 100, 0, 0, cv2.BORDER_CONSTANT)
    assert model.score(between_bars) < model.score(half_covered) + 0.1 < model.threshold


def test_pictures_in_a_folder_say_nothing_of_each_other(model, tmp_path):
    frames = with_a_burst(LINK_FAULTS["wrapped sideways"])
    for index, frame in enumerate(frames):
        save(tmp_path / f"{index}.png", frame)
    scores = [float(row["score"]) for row in run("score", tmp_path).rows]
    assert scores == [model.score(frame) for frame in frames]


def test_the_node_decides_as_the_gate_alone_does(rig):
    frames = with_a_burst(LINK_FAULTS["wrapped sideways"])
    rig.start(max_gap=0)
    told = [rig.send(frame, SECOND + index * TICK) for index, frame in enumerate(frames)]
    assert [i for i, each in enumerate(told) if each["cause"] == "garbled"] == garbled(frames) != []


def hazy(frame):
    return cv2.convertScaleAbs(frame, alpha=0.15, beta=150)


def test_a_moving_camera_that_is_always_dropped_is_told_to_train():
    _, findings = played(hazy(driving(i)) for i in range(110))
    assert "foggy" in findings["misfit"] and "alert-ros train SOURCE" in findings["misfit"]


@pytest.mark.parametrize(
    "frame",
    [lambda i: hazy(driving(0)), lambda i: hazy(driving(i)) if i > 120 else driving(i)],
    ids=["standing still", "sound for most of the time"],
)
def test_other_cameras_are_not(frame):
    _, findings = played(map(frame, range(230)))
    assert "long run" in findings and "misfit" not in findings
