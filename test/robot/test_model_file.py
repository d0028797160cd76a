import json
import pickle

import cv2
import numpy as np
import pytest
from kit import BLACK, ROOT, dimmed, refusal, run, save, scene

from alert_ros import AlertError, load_model
from alert_ros.model_file import probe_picture, write_model

SHIPPED = ROOT / "models/default.npz"


def altered(path, change):
    arrays = dict(np.load(SHIPPED))
    metadata = json.loads(arrays["metadata"].tobytes())
    change(metadata, arrays)
    np.savez(path, **arrays | {"metadata": np.frombuffer(json.dumps(metadata).encode(), "u1")})
    return path


def test_a_released_format_scores_as_it_did():
    """Trained on the newest stack. Never make the file again: add one for each new format."""
    model = load_model(ROOT / "test/data/format_1.npz")
    pictures = [probe_picture()[::-1], probe_picture() // 8, probe_picture()[:90, :120], BLACK]
    expected = json.loads((ROOT / "test/data/format_1.json").read_text())
    assert [model.score(each) for each in pictures] == pytest.approx(expected["scores"], abs=1e-4)
    assert [model.cause(each) for each in pictures] == expected["causes"]
    assert (
        model.threshold == expected["threshold"]
        and len(model.held_out.score)
        and len(model.trained_on)
    )


def test_saving_and_loading_loses_nothing(model, tmp_path):
    write_model(model, tmp_path / "copy")
    copy, original = np.load(tmp_path / "copy"), np.load(SHIPPED)
    assert copy.files == original.files
    assert all(np.array_equal(copy[name], original[name]) for name in copy.files[1:])
    assert load_model(tmp_path / "copy").score(scene()) == model.score(scene())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda m, a: m.update(format_version=99), "newer format 99"),
        (lambda m, a: m.update(format="other"), "not an alert_ros model"),
        (lambda m, a: m.update(feature_version=2), "version 2 of its features"),
        (lambda m, a: m.update(features="os"), "no feature set"),
        (lambda m, a: m.update(threshold=7), "damaged"),
        (
            lambda m, a: a.update({"head.intercept": a["head.intercept"] + 0.1}),
            "scores differently",
        ),
        (lambda m, a: a.update({"head.intercept": np.array(np.nan)}), "not finite"),
        (lambda m, a: a.pop("calibration.raw"), "damaged"),
        (lambda m, a: a.update(extra=np.array([print], object)), "damaged"),
    ],
)
def test_an_altered_model_is_refused(tmp_path, change, words):
    with pytest.raises(AlertError, match=f"bad.npz: .*{words}"):
        load_model(altered(tmp_path / "bad.npz", change))


def test_other_files_are_refused_in_one_line(tmp_path):
    (tmp_path / "cut.npz").write_bytes(SHIPPED.read_bytes()[:100_000])
    (tmp_path / "pickle.npz").write_bytes(pickle.dumps({}))
    np.savez(tmp_path / "foreign.npz", x=[1])
    np.savez_compressed(tmp_path / "huge.npz", metadata=np.zeros(2**27 + 1, "u1"))
    causes = {
        "cut": "cut off",
        "pickle": "not an",
        "foreign": "not an",
        "huge": "limit",
        "none": "no such",
    }
    for name, words in causes.items():
        line = refusal("info", tmp_path / f"{name}.npz")
        assert f"{name}.npz" in line and words in line


def test_the_shipped_model_drops_plain_damage(model):
    covered = scene().copy()
    covered[:, :270] = 25
    damaged = {
        "dark": dimmed(scene(), 0.03),
        "overexposed": cv2.convertScaleAbs(scene(), alpha=4, beta=60),
        "blurred": cv2.GaussianBlur(scene(), (0, 0), 7),
        "blocked": covered,
    }
    assert model.score(scene()) > model.threshold
    for cause, image in damaged.items():
        assert model.score(image) < model.threshold and model.cause(image) == cause
    assert model.cause(scene()) == "hard_scene"
    assert SHIPPED.stat().st_size < 5e6


def test_info_times_the_model():
    assert " ms (" in run("info").out


def test_score_works_on_a_folder(model, tmp_path):
    for name, image in {"a/10.png": scene(), "a/9.png": BLACK, "=1+1.png": scene(1)}.items():
        save(tmp_path / name, image)
    (tmp_path / "a/broken.jpg").write_bytes(b"\xff\xd8")
    (tmp_path / "a/._9.png").write_bytes(b"left by macOS")
    outcome = run("score", tmp_path)
    assert [(row["frame"], row["stamp"], row["passed"], row["action"]) for row in outcome.rows] == [
        ("./=1+1.png", "", "1", "pass"),
        ("a/9.png", "", "0", "drop"),
        ("a/10.png", "", "1", "pass"),
        ("a/broken.jpg", "", "1", "unscored"),
    ]
    assert float(outcome.rows[2]["score"]) == model.score(scene())
    assert "1 of 4" in outcome.err and "broken.jpg" in outcome.err
