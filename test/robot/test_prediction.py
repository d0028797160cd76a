"""What the shipped model predicts, on made-up pictures. test_real_data.py has real ones."""

import cv2
import numpy as np
import pytest
from kit import ROOT, covered, dimmed, refusal, run, save, scene

from alert_ros import AlertError
from alert_ros.model.region import coverage

LOWER_HALF = (0, 0.5, 1, 1)


def test_the_shipped_model_drops_plain_damage(model):
    damaged = {
        "dark": dimmed(scene(), 0.03),
        "overexposed": cv2.convertScaleAbs(scene(), alpha=4, beta=60),
        "blurred": cv2.GaussianBlur(scene(), (0, 0), 7),
        "blocked": covered(scene(), 0.2, level=60),
    }
    assert model.score(scene()) > model.threshold
    for cause, image in damaged.items():
        assert model.score(image) < model.threshold and model.cause(image) == cause
    assert model.cause(scene()) == "hard_scene"
    assert (ROOT / "models/default.npz").stat().st_size < 5e6


def test_a_prediction_agrees_with_score_and_cause(model):
    image = covered(scene(), 0.5)
    prediction = model.predict(image)
    assert (prediction.score, prediction.cause) == (model.score(image), model.cause(image))
    assert prediction.familiar is True and prediction.map.shape == (6, 8)
    assert 0 <= prediction.map[3:].mean() < 0.3 and 0.7 < prediction.map[:2].mean() <= 1


def test_only_the_region_counts(model):
    road_covered, sky_covered = covered(scene(), 0.5), covered(scene(), 0, 0.45)
    assert model.predict(road_covered, LOWER_HALF).score < 0.3
    assert model.predict(road_covered, LOWER_HALF).cause == "blocked"
    assert model.score(sky_covered) < model.threshold
    clean = model.predict(scene(), LOWER_HALF).score
    assert model.predict(sky_covered, LOWER_HALF).score == pytest.approx(clean, abs=0.1)
    with pytest.raises(AlertError, match="region must be"):
        model.predict(scene(), (0, 0, 640, 480))


def test_a_cell_counts_by_its_share_of_the_region():
    assert np.allclose(coverage((0.25, 0, 1, 0.75), (2, 2)), [[0.5, 1], [0.25, 0.5]])


def test_score_and_search_take_a_region(tmp_path):
    save(tmp_path / "road.png", covered(scene(), 0.5))
    save(tmp_path / "sky.png", covered(scene(1), 0, 0.45))
    rows = run("score", tmp_path, "--region", *LOWER_HALF).rows
    assert [(row["action"], row["familiar"]) for row in rows] == [("drop", "1"), ("pass", "1")]
    for region, first in ((LOWER_HALF, "road.png"), ((0, 0, 1, 0.4), "sky.png")):
        assert run("search", tmp_path, "blocked", "--region", *region).rows[0]["frame"] == first
    old = ["--model", ROOT / "test/data/format_1.npz"]
    assert "train it again" in refusal("score", tmp_path, "--region", *LOWER_HALF, *old)
