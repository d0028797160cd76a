import numpy as np
import pytest
from kit import scene
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.metrics import accuracy_score, jaccard_score, recall_score
from station import ids, logits, write_onnx

from alert_ros.segmenters.base import Segmentation, read_output
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import Preprocessing
from alert_ros.segmenters.quality import QualityMetric, own_references

PICTURE = scene(0, (96, 72))


@pytest.mark.parametrize(
    "export",
    [{}, {"nhwc": True}, {"size": None}, {"nhwc": True, "size": None, "kind": "u1"},
     {"output": "ids"}, {"output": "probabilities"}, {"mean": 0.45, "std": 0.22}],
)  # fmt: skip
def test_the_usual_exports_agree(tmp_path, export):
    preprocessing = Preprocessing((export.get("mean", 0),), (export.get("std", 1),) * 3)
    found = open_segmenter(str(write_onnx(tmp_path / "s.onnx", **export)), preprocessing)(PICTURE)
    assert np.array_equal(found.ids, ids(PICTURE))
    if export.get("output") == "ids":
        assert found.entropy is None
    else:
        expected = entropy(softmax(logits(PICTURE), axis=2), axis=2).mean()
        assert found.entropy.mean() == pytest.approx(expected, abs=1e-3)


def test_channel_order(tmp_path):
    (tmp_path / "first_channel.py").write_text("def segment(image):\n    return image[..., 0]\n")
    for channels, index in ((None, 0), ("rgb", 2)):
        segment = open_segmenter(
            f"{tmp_path}/first_channel.py:segment", Preprocessing(channels=channels)
        )
        assert np.array_equal(segment(PICTURE).ids, PICTURE[..., index])


def test_more_classes_than_rows_and_a_single_logit():
    scores = np.random.RandomState(0).rand(1, 150, 24, 32)
    assert np.array_equal(read_output(scores, 4 / 3, False).ids, scores[0].argmax(axis=0))
    for foreground in (scores[:, :1], scores[:, :1] * 8 - 4):
        assert np.array_equal(read_output(foreground, 4 / 3, False).ids, scores[0, 0] > 0.5)


@pytest.mark.parametrize("classes", [(), (1, 3)])
def test_measures_agree_with_scikit_learn(classes):
    rng = np.random.RandomState(0)
    truth = rng.choice([0, 1, 2, 3, 255], (30, 40), p=[0.5, 0.2, 0.1, 0.1, 0.1])
    found = np.where(rng.rand(30, 40) < 0.7, truth % 4, rng.randint(0, 4, (30, 40))).astype("u2")
    pairs, labels = (truth[truth < 255], found[truth < 255]), list(classes or range(4))
    expected = {
        "pixel": accuracy_score(*pairs, sample_weight=np.isin(pairs[0], labels)),
        "class-mean": recall_score(*pairs, labels=labels, average="macro"),
        "iou": jaccard_score(*pairs, labels=labels, average="macro"),
    }
    for measure, value in expected.items():
        assert QualityMetric(measure, classes).against_truth(
            Segmentation(found), truth
        ).quality == pytest.approx(value)


def test_stability_tells_a_steady_segmenter_from_an_erratic_one():
    def stability(segment):
        found = segment(scene())
        return (
            QualityMetric().against_itself(found, own_references(scene(), found, segment)).quality
        )

    rng = np.random.RandomState(0)
    assert stability(lambda bgr: Segmentation(ids(bgr))) > 0.98
    assert stability(lambda bgr: Segmentation(ids(bgr) * (rng.rand(240, 320) < 0.5))) < 0.75


def test_a_lost_foreground_costs_half_however_much_background_there_is():
    reference = np.zeros((240, 320), "u2")
    reference[:48, :80] = 1
    nothing = Segmentation(0 * reference)
    assert QualityMetric().against_itself(nothing, [reference]).quality == pytest.approx(0.5)
    assert QualityMetric("balanced").against_truth(nothing, reference).quality == pytest.approx(0.5)
    assert QualityMetric().against_truth(nothing, reference).quality == pytest.approx(0.95)


@pytest.mark.parametrize(
    ("available", "used"),
    [
        (["AzureExecutionProvider", "CPUExecutionProvider"], []),
        (
            ["TensorrtExecutionProvider", "CUDAExecutionProvider", "CPUExecutionProvider"],
            ["CUDAExecutionProvider"],
        ),
    ],
)
def test_a_segmenter_asks_for_a_gpu_where_there_is_one(tmp_path, monkeypatch, available, used):
    import onnxruntime

    asked, on_cpu = [], onnxruntime.InferenceSession

    def session(model, options, providers, **others):
        asked.append(providers)
        return on_cpu(model, options, providers=providers[-1:])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: available)
    monkeypatch.setattr("alert_ros.segmenters.onnx_file._sessions", {})
    monkeypatch.setattr(onnxruntime, "InferenceSession", session)
    open_segmenter(str(write_onnx(tmp_path / "s.onnx")))
    assert asked == [[*used, "CPUExecutionProvider"]]
