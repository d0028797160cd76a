"""Exports as people have them, and set-ups that cannot be right."""

import numpy as np
import onnx
import pytest
from kit import BLACK, attempt, refusal, run, save, scene
from onnx import TensorProto, helper, numpy_helper
from station import cones, ids, with_cones, write_onnx

from alert_ros import AlertError
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import Preprocessing

PICTURE = scene(0, (96, 72))
FUNCTIONS = """
import cv2, numpy as np, station
rng = np.random.RandomState(0)
def nothing(bgr): return 0 * bgr[..., 0]
def horizon(bgr): return np.indices(bgr.shape[:2])[0] // 36
def dice(bgr): return rng.randint(0, 3, bgr.shape[:2])
def metres(bgr): return 2.5 + bgr[..., 0] / 9
def nearness(bgr): return np.linspace(0, 0.9, 72)[:, None] + cv2.blur(bgr[..., 0], (9, 9)) / 2550
def renumbered(bgr): return (station.ids(bgr) + 1) % 3
def weak(bgr): return np.where(rng.rand(*bgr.shape[:2]) < 0.35, dice(bgr), station.ids(bgr))
def unsure(bgr): return station.logits(bgr) / 20
def sides(bgr): return (station.ids(bgr) == 2) * (1 + np.indices(bgr.shape[:2])[1] // 48)
"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    (file := tmp_path_factory.mktemp("functions") / "odd_segmenters.py").write_text(FUNCTIONS)
    return file


def with_outputs(path, outputs, shape=(1, 3, 72, 96), metadata=None):
    """An output is a constant, or the name of one of the test segmenter's values."""
    model = onnx.load(write_onnx(path, size=shape[:1:-1]))
    model.graph.output.pop()
    for name, value in outputs.items():
        if isinstance(value, str):
            model.graph.node.append(helper.make_node(value, ["x2"], [name]))
        else:
            constant = numpy_helper.from_array(value.astype("f4"))
            model.graph.node.append(helper.make_node("Constant", [], [name], value=constant))
        model.graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
    helper.set_model_props(model, metadata or {})
    onnx.save(model, path)
    return str(path)


def test_check_tells_what_it_fed_and_read(training, tmp_path):
    told = run("check", *training[1:], "-o", tmp_path / "check.html").out
    for words in (
        "x0: 96x72, float32",
        "x2: 1x3x72x96",
        "--mean 0 --std 1",
        "1: ",
        " ms",
        "accuracy",
    ):
        assert words in told
    assert (tmp_path / "check.html").read_text().count("the true mask") == 13


@pytest.mark.parametrize(
    ("name", "masks", "words"),
    [
        ("nothing", False, "finds nothing: every pixel"),
        ("horizon", False, "output is constant"),
        ("dice", False, "gone when a frame is mirrored"),
        ("dice", True, "agrees with almost nothing"),
        ("metres", False, "such as depth"),
        ("nearness", False, "such as depth"),
        ("renumbered", True, "number their classes differently"),
    ],
)
def test_a_set_up_that_cannot_be_right_is_stopped(shop, module, tmp_path, name, masks, words):
    given = [shop / "train/images", "--segmenter", f"{module}:{name}", "-j", 1]
    given += ["--masks", shop / "train/masks"] * masks
    for verb in ("train", "evaluate", "tune", "check"):
        assert words in refusal(verb, *given, "-o", tmp_path / verb)
    assert [file.name for file in tmp_path.iterdir()] == ["check"]


@pytest.mark.parametrize(
    ("name", "masks"), [("weak", False), ("weak", True), ("unsure", False), ("sides", False)]
)
def test_a_sound_but_weak_segmenter_is_not_stopped(shop, module, name, masks):
    given = ["--segmenter", f"{module}:{name}", *["--masks", shop / "train/masks"] * masks]
    assert "Nothing is plainly wrong" in run("check", shop / "train/images", *given).out


def test_something_rare_is_looked_for_longer_and_dead_frames_are_not_used(tmp_path):
    for index in range(60):
        plain = scene(index, (96, 72))[..., [1, 1, 1]]
        save(tmp_path / f"{index}.png", BLACK if index < 12 else plain)
    rare = scene(59, (96, 72))[..., [1, 1, 1]]
    rare[:3, :3] = with_cones(0)[cones(with_cones(0)) > 0][0]
    save(tmp_path / "58.png", rare)
    assert attempt("check", tmp_path, "--segmenter", "station:cones").status == 0


def test_the_model_remembers_how_it_was_fed_and_measured(shop, tmp_path):
    file, model = write_onnx(tmp_path / "s.onnx", mean=0.5, std=0.5), tmp_path / "m.npz"
    given = [shop / "train/images", "--segmenter", file, "--masks", shop / "train/masks"]
    assert "--mean 0.5 --std 0.5" in refusal("train", *given, "-o", model)
    run("train", *given, "--mean", 127.5, "--std", 127.5, "--ignore", 9, "-o", model)
    assert all(words in run("info", model).out for words in ("--mean 0.5 --std 0.5", "--ignore 9"))
    given = ["evaluate", *given, "--model", model, "-o", tmp_path / "r.html"]
    assert "trained with" not in run(*given).err
    said = run(*given, "--mean", 0.51, "--std", 0.5, "--ignore", 255).err
    assert "with --mean 0.5 --std 0.5, not --mean 0.51" in said and "--ignore 9, not 255" in said


def test_mean_and_std_on_two_scales_are_refused():
    with pytest.raises(AlertError, match="one scale"):
        Preprocessing((123.0,), (0.229,)).checked()


def test_several_outputs(shop, tmp_path):
    outputs = {"boxes": np.zeros((1, 25200, 6)), "road": "Identity", "lanes": "Neg"}
    file = with_outputs(tmp_path / "yolop.onnx", outputs)
    assert np.array_equal(open_segmenter(file)(PICTURE).ids, ids(PICTURE))
    assert not (
        open_segmenter(file, Preprocessing(output="lanes"))(PICTURE).ids == ids(PICTURE)
    ).any()
    given = ["evaluate", shop / "train/images", "--segmenter", file, "-o", tmp_path / "r.html"]
    assert "the output road is used; --segmenter-output picks another: lanes" in run(*given).err
    assert "it has boxes, road, lanes" in refusal(*given, "--segmenter-output", "sky")
    unreadable = refusal(*given, "--segmenter-output", "boxes")
    assert (
        "boxes [1, 25200, 6], road [1, 3, 72, 96]" in unreadable and "module:function" in unreadable
    )


@pytest.mark.parametrize("layout", ["v8", "v5", "with nms"])
def test_instances_are_painted_and_the_letterbox_undone(tmp_path, layout):
    """A 128x64 frame lies in rows 16 to 48 of the input. The box holds its left half."""
    weights, prototypes = np.eye(32)[0], np.ones((1, 32, 16, 16))
    prototypes[..., :8, :] = -1
    row = {
        "v8": [16, 32, 32, 32, 0, 0.1, 0.9],
        "v5": [16, 32, 32, 32, 0.9, 0, 0.1, 0.9],
        "with nms": [0, 16, 32, 48, 0.9, 2],
    }[layout]
    table = np.zeros((1, 84, len(row) + 32))
    table[0, 5] = [*row, *weights]
    outputs = {"output0": table.swapaxes(1, 2) if layout == "v8" else table, "output1": prototypes}
    file = with_outputs(tmp_path / "y.onnx", outputs, (1, 3, 64, 64), {"author": "Ultralytics"})
    frame, expected = scene(0, (128, 64)), np.zeros((64, 128))
    expected[32:, :64] = 3
    assert np.array_equal(open_segmenter(file)(frame).ids_like(frame), expected)


def test_a_letterbox_on_request(tmp_path):
    file = str(write_onnx(tmp_path / "s.onnx", size=(96, 96)))
    assert np.array_equal(
        open_segmenter(file, Preprocessing(letterbox=True))(PICTURE).ids, ids(PICTURE)
    )


def test_weights_in_another_file(tmp_path):
    import pickle

    from alert_ros.segmenters import onnx_file

    model, file = onnx.load(write_onnx(tmp_path / "s.onnx")), str(tmp_path / "s.onnx")
    onnx.save(model, file, save_as_external_data=True, location="s.onnx.data", size_threshold=0)
    weights, first = tmp_path / "s.onnx.data", open_segmenter(file, embed=True)
    weights.write_bytes(weights.read_bytes()[::-1])
    assert open_segmenter(file).digest != first.digest
    weights.unlink()
    onnx_file._sessions.clear()  # as on a worker that sees neither file
    assert np.array_equal(pickle.loads(pickle.dumps(first))(PICTURE).ids, ids(PICTURE))
    with pytest.raises(AlertError, match=r"s\.onnx\.data, are missing"):
        open_segmenter(file)
