"""The answer of `evaluate`: each of its rules, and recordings that once fooled it."""

import json
import re

import numpy as np
import pytest
from kit import attempt, dimmed, run, save, scene
from station import ids, write_bag

from alert_ros.metrics.operating_point import share_estimate
from alert_ros.offline.verdict import answer, ranking, verdict

SIZE = (96, 72)


def share(count, of):
    estimate = share_estimate(np.arange(of) < count, np.arange(of) % 30)
    return {"count": count, "of": of, **estimate._asdict()}


def figures_with(**changes):
    """Those of a gate that is ready. A change goes wherever its name is."""
    acceptance = {
        "good_frames_dropped": share(6, 300),
        "harmful_faults_caught": share(180, 200),
        "unfamiliar": share(3, 400),
        "by_kind": {"dark": share(20, 20)},
        "bad_frames_passed": share(20, 60),
        "sound_frames_dropped": share(50, 400),
    }
    quality = {
        "name": "pixel accuracy",
        "default_threshold": {"threshold": 0.71, "bad_passed": 24, "good_dropped": 20},
        "gain": {"gate": {"value": 0.6, "low": 0.5, "high": 0.7}},
        "rise": {"value": 0.03, "low": 0.01, "high": 0.05},
        "kept": 0.83,
        "all": 0.8,
    }
    figures = {
        "acceptance": acceptance,
        "quality": quality,
        "outcome": {
            "bad": 60,
            "bad_passed": 20,
            "bad_passed_interval": [12, 28],
            "good": 300,
            "good_dropped": 6,
            "good_dropped_interval": [2, 13],
        },
        "frames": 400,
        "threshold": 0.6,
        "share_below_threshold": 0.12,
        "share_kept": 0.88,
        "actions": {"forced": 0, "unscored": 0},
        "findings": [],
        "training_frames": 0,
        "different_pictures": 20,
        "monitor_only": False,
        "another_segmenter": False,
        "trained_for": "seg.onnx",
        "segmented": True,
    }
    for name, value in changes.items():
        (part,) = (each for each in (figures, acceptance, quality) if name in each)
        part[name] = value
    return figures


MOST_PASS = share(59, 62)
RULES = [
    ({}, "ready", "catches 180 of 200"),
    ({"bad_frames_passed": share(31, 62)}, "ready", "monitor_only"),
    ({"bad_frames_passed": share(4, 4)}, "ready", "too few real failures"),
    ({"bad_frames_passed": share(5, 5)}, "damage only", "5 of 5 real failures"),
    ({"bad_frames_passed": MOST_PASS}, "damage only", "threshold 0.710, 24 of them would pass"),
    (
        {
            "bad_frames_passed": MOST_PASS,
            "default_threshold": {"threshold": 0.7, "bad_passed": 40, "good_dropped": 20},
        },
        "damage only",
        "To catch most, train the gate",
    ),
    (
        {"bad_frames_passed": MOST_PASS, "default_threshold": {"bad_passed": 59}},
        "damage only",
        "No threshold catches more",
    ),
    ({"share_below_threshold": 1}, "not ready", "drops every frame"),
    ({"another_segmenter": True}, "not ready", "another segmenter, seg.onnx"),
    ({"sound_frames_dropped": share(284, 400)}, "not ready", "284 of 400 frames that are sound"),
    ({"good_frames_dropped": share(60, 300)}, "not ready", "60 of 300 good frames"),
    ({"monitor_only": True}, "not ready", "monitor_only"),
    ({"threshold": 0}, "not ready", "at threshold 0"),
    ({"actions": {"forced": 0, "unscored": 201}}, "not ready", "cannot be scored"),
    ({"harmful_faults_caught": share(100, 200)}, "not ready", "only 100 of 200"),
    ({"by_kind": {"foggy": share(2, 20)}}, "not ready", "of the kind foggy"),
    ({"by_kind": {"foggy": share(1, 3)}}, "ready", "monitor_only"),
    ({"findings": [{"problem": "slow camera"}]}, "not ready", "Raise max_gap"),
    ({"unfamiliar": share(300, 400)}, "not ready", "unfamiliar"),
    ({"harmful_faults_caught": None}, "too little to tell", "add --segmenter"),
    ({"training_frames": 1}, "too little to tell", "trained on 1 of these"),
    ({"training_frames": 9, "bad_frames_passed": MOST_PASS}, "too little to tell", "trained on"),
    ({"different_pictures": 19}, "too little to tell", "only 19 different pictures"),
    ({"good_frames_dropped": share(27, 300)}, "too little to tell", "good frames dropped"),
    ({"harmful_faults_caught": share(145, 200)}, "too little to tell", "faults caught"),
    ({"unfamiliar": share(190, 400)}, "too little to tell", "unfamiliar frames"),
]


@pytest.mark.parametrize(("changes", "expected", "words"), RULES)
def test_each_rule(changes, expected, words):
    found = answer(figures_with(**changes))
    assert found.answer == expected and words in f"{found.reason} {found.next_step}"


@pytest.mark.parametrize("name", ["pixel accuracy", "confident agreement", "stability"])
def test_the_counts_come_first_and_say_what_they_leave_out(name):
    figures = figures_with(name=name)
    said = verdict(figures, answer(figures))
    assert said.startswith(
        "Ready. Bad masks: 60 without the gate, 20 with it (95% interval 12 to 28); "
        "good frames lost: 6 of 300 (95% interval 2 to 13). "
    )
    assert ("was not measured" in said) == (name != "pixel accuracy")


def test_helping_takes_a_sure_rise():
    assert ranking(figures_with()).startswith("The gate helps")
    slight = figures_with(rise={"value": 0.003, "low": -0.001, "high": 0.007})
    assert "helps" not in ranking(slight) and "better than chance" in ranking(slight)


@pytest.fixture
def judge(tmp_path, shop, trained):
    def evaluate(source, *options):
        given = ["--model", trained, "--segmenter", shop / "segmenter.onnx", *options]
        status = attempt("evaluate", source, *given, "--exit-status", "-o", tmp_path / "r.html")[0]
        return status, json.loads((tmp_path / "r.json").read_text())

    return evaluate


def test_failures_that_no_picture_shows_are_counted(tmp_path, judge):
    """Two frames in five are upside down, which their true masks are not."""
    for index in range(100):
        frame = scene(1000 + index, SIZE)
        save(tmp_path / f"in/{index // 10}/{index}.png", frame[::-1] if index % 5 < 2 else frame)
        save(tmp_path / f"masks/{index // 10}/{index}.png", ids(frame))
    status, figures = judge(tmp_path / "in", "--masks", tmp_path / "masks")
    outcome = figures["outcome"]
    assert (status, figures["answer"]) == (5, "damage only")
    assert outcome["good"] == 60 and outcome["bad"] >= outcome["bad_passed"] > 30
    assert figures["verdict"].startswith(f"Damage only. Bad masks: {outcome['bad']} without")


def test_a_recording_of_which_training_took_a_sample(tmp_path, shop, judge):
    for index in range(100):
        save(tmp_path / f"in/{index}.png", scene(1000 + index, SIZE))
    few = ["--max-frames", 24, "-o", tmp_path / "m.npz"]
    run("train", tmp_path / "in", "--segmenter", shop / "segmenter.onnx", *few)
    status, figures = judge(tmp_path / "in", "--model", tmp_path / "m.npz")
    assert status == 4 and "trained on 24 of these frames" in figures["reason"]


@pytest.mark.parametrize("noise", [0, 3])
def test_one_picture_many_times(tmp_path, judge, noise):
    rng = np.random.default_rng(0)
    frames = [scene(1000, SIZE) + rng.normal(0, noise, (72, 96, 3)) for _ in range(120)]
    bag = write_bag(tmp_path / "bag", {"/image": [f.clip(0, 255).astype("u1") for f in frames]})
    status, figures = judge(bag)
    assert status == 4 and figures["reason"].startswith("these frames show")


def test_a_gate_that_drops_most_of_a_sound_drive(tmp_path, judge, trained):
    """Its segmenter does badly on the dim frames, so that the gate drops no good one."""
    for index in range(100):
        frame = scene(1000 + index, SIZE)
        save(tmp_path / f"in/{index}.png", dimmed(frame, 0.4) if index % 10 < 7 else frame)
        save(tmp_path / f"masks/{index}.png", ids(frame))
    rows = run("score", tmp_path / "in", "--model", trained).rows
    strict = ["--threshold", np.quantile([float(row["score"]) for row in rows], 0.65)]
    status, figures = judge(tmp_path / "in", "--masks", tmp_path / "masks", *strict)
    assert figures["outcome"]["good_dropped"] <= 1
    assert status == 3 and "sound for this camera" in figures["reason"]


@pytest.mark.parametrize("colour", [(0, 135, 0), (0, 255, 0), (255, 0, 0), (16, 16, 16)])
def test_blank_frames_show_no_overlap(tmp_path, trained, colour):
    from alert_ros import load_model
    from alert_ros.images.picture import Pixels, checksum
    from alert_ros.model.file import write_model

    blank = np.full((72, 96, 3), colour, np.uint8)
    model = load_model(trained)
    model.trained_on[0] = checksum(Pixels(blank).thumbnail())
    write_model(model, tmp_path / "m.npz")
    for index, frame in enumerate([blank, blank, scene(1000, SIZE), scene(1001, SIZE)]):
        save(tmp_path / f"in/{index}.png", frame)
    tuned = run("tune", tmp_path / "in", "--model", tmp_path / "m.npz", "--keep", 0.5)
    assert "keeps 50.0%" in tuned.out


def test_a_report_speaks_plainly_in_the_words_of_the_node(tmp_path, shop, judge):
    from alert_ros.model.damage import CAUSES

    _, figures = judge(shop / "other/images", "--masks", shop / "other/masks", "--measure", "iou")
    page = re.sub(r'src="[^"]*"', "", (tmp_path / "r.html").read_text())
    assert "Mean IoU" in page and "mean mean" not in page.lower()
    assert set(figures["acceptance"]["by_kind"]) == set(CAUSES)


def test_a_slow_segmenters_time_has_no_exponent(shop, monkeypatch):
    from alert_ros.segmenters.function import FunctionSegmenter

    real = FunctionSegmenter.__call__
    monkeypatch.setattr(
        FunctionSegmenter, "__call__", lambda *given: real(*given)._replace(seconds=1.62)
    )
    assert "1620.0 ms" in run("check", shop / "other/images", "--segmenter", "station:ids").out
