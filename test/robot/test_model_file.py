import json
import pickle

import numpy as np
import pytest
from kit import BLACK, ROOT, covered, refusal, run, save, scene

from alert_ros import AlertError, load_model
from alert_ros.model.damage import KINDS
from alert_ros.model.file import probe_picture, write_model
from alert_ros.model.network import CHANNELS

SHIPPED = ROOT / "models/default.npz"
PLACES = "adaptation.parts.cell_head.places"
PICTURES = [
    probe_picture()[::-1],
    probe_picture() // 8,
    probe_picture()[:90, :120],
    BLACK,
    scene(500, (96, 72)),
    covered(scene(501, (96, 72)), 0.6),
]


def altered(path, change):
    arrays = dict(np.load(ROOT / "test/data/format_2.npz"))
    metadata = json.loads(arrays["metadata"].tobytes())
    change(metadata, arrays)
    np.savez(path, **arrays | {"metadata": np.frombuffer(json.dumps(metadata).encode(), "u1")})
    return path


@pytest.mark.parametrize(
    "name", ["format_1", "format_1_table", "format_2", "format_2_table", "format_3"]
)
def test_a_released_format_scores_as_it_did(name, tmp_path):
    """Each was written by its release. Never make these files again: add one for a new format."""
    original = load_model(ROOT / f"test/data/{name}.npz")
    write_model(original, tmp_path / "copy.npz")
    expected = json.loads((ROOT / f"test/data/{name}.json").read_text())
    pictures = PICTURES[: len(expected["scores"])]
    # Each version of OpenCV draws the last two a little differently.
    slack = np.array([1e-4] * 4 + [5e-3] * 2)[: len(pictures)]
    for model in (original, load_model(tmp_path / "copy.npz")):
        predictions = [model.predict(each) for each in pictures]
        assert np.allclose([each.score for each in predictions], expected["scores"], 0, slack)
        assert [each.cause for each in predictions] == expected["causes"]
        assert model.threshold == expected["threshold"]
        assert model.error_scale == expected.get("error_scale")
        assert len(model.held_out.score) and len(model.trained_on)
        if "map_rows" in expected:
            assert [each.familiar for each in predictions] == expected["familiar"]
            rows = [each.map.mean(axis=1) for each in predictions]
            assert np.allclose(rows, expected["map_rows"], 0, slack[:, None])


def test_the_shipped_network_was_built_for_the_table_of_damage(model):
    features = model.predictor.features
    assert features.causes == tuple(kind.cause for kind in KINDS)
    assert features.cells(scene()).shape[1] == CHANNELS


def test_format_1_has_a_flat_map_and_refuses_a_region():
    model = load_model(ROOT / "test/data/format_1.npz")
    prediction = model.predict(scene())
    assert prediction.familiar and np.allclose(prediction.map, prediction.score)
    with pytest.raises(AlertError, match="train it again"):
        model.predict(scene(), (0, 0.5, 1, 1))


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
        (lambda m, a: m.update(feature_version=3), "version 3 of its features"),
        (lambda m, a: m.update(features="os"), "no feature set"),
        (lambda m, a: m.update(threshold=7), "damaged"),
        (
            lambda m, a: a.update({PLACES: a[PLACES] + 5}),
            "scores differently",
        ),
        (lambda m, a: a.update({PLACES: np.array(np.nan)}), "not finite"),
        (lambda m, a: a.pop("adaptation.calibration.raw"), "damaged"),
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
