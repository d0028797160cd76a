"""`train` with no segmenter."""

import cv2
import numpy as np
import pytest
from kit import BLACK, covered, dimmed, refusal, run, save, scene

from alert_ros import load_model
from alert_ros.demo.scene import photograph


def murky(seed):
    return cv2.add(dimmed(cv2.blur(scene(seed), (5, 5)), 0.2), (110, 120, 80, 0))


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("murky")
    for seed in range(30):
        save(folder / f"images/{seed}.png", murky(seed))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("alert_ros.training.camera._VIEWS", 400)
        assert "no segmenter" in run("train", folder / "images", "-o", folder / "camera.npz").out
    return load_model(folder / "camera.npz")


def test_it_passes_a_camera_that_the_shipped_model_drops(gate, model):
    unseen = [murky(seed) for seed in range(100, 130)]
    assert np.mean([model.score(frame) < model.threshold for frame in unseen]) > 0.8
    assert min(map(gate.score, unseen)) >= gate.threshold
    assert gate.meaning == model.meaning


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda frame: dimmed(frame, 0.06), "dark"),
        (lambda frame: covered(frame, 0.4), "blocked"),
        (lambda frame: cv2.blur(frame, (31, 31)), None),
        (lambda frame: np.full_like(frame, 140), None),
    ],
    ids=["dark", "covered", "blurred", "blank"],
)
def test_it_drops_that_cameras_damage(gate, damage, cause):
    for seed in range(100, 105):
        prediction = gate.predict(damage(murky(seed)))
        assert prediction.score < gate.threshold
        assert cause in (None, prediction.cause)


def test_it_stays_sane_in_a_new_place(gate):
    assert gate.score(photograph()) >= gate.threshold
    for frame in (BLACK, dimmed(photograph(), 0.06), covered(photograph(), 0.3)):
        assert gate.score(frame) < gate.threshold


def test_footage_from_a_covered_lens_is_refused(tmp_path):
    for index in range(8):
        save(tmp_path / f"{index}.png", BLACK + index)
    assert "8 that show nothing" in refusal("train", tmp_path, "-o", tmp_path / "camera.npz")
