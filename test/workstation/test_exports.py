"""ONNX exports as people have them."""

import numpy as np
import onnx
import pytest
from kit import refusal, run, scene
from onnx import TensorProto, helper, numpy_helper
from station import ids, logits, write_onnx

from alert_ros import AlertError
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import Preprocessing

PICTURE = scene(0, (96, 72))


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


ULTRALYTICS = {"author": "Ultralytics", "task": "segment"}
END_TO_END = ULTRALYTICS | {"end2end": "True"}
WITH_NMS = ULTRALYTICS | {"end2end": "False", "args": "{'batch': 1, 'nms': True}"}
CELLS = 64 + 16 + 4  # of a 64x64 input


def yolo(path, rows, count, metadata, in_columns=False):
    """The prototypes make the lower half of each box its mask."""
    prototypes = np.ones((1, 32, 16, 16))
    prototypes[..., :8, :] = -1
    table = np.zeros((1, count, len(rows[0]) + 32))
    table[0, 5 : 5 + len(rows)] = [[*row, *np.eye(32)[0]] for row in rows]
    outputs = {"output0": table.swapaxes(1, 2) if in_columns else table, "output1": prototypes}
    return with_outputs(path / "y.onnx", outputs, (1, 3, 64, 64), metadata)


@pytest.mark.parametrize(
    ("row", "count", "metadata", "in_columns"),
    [
        ([16, 32, 32, 32, 0, 0.1, 0.9], CELLS, ULTRALYTICS, True),
        ([16, 32, 32, 32, 0, 0.1, 0.9], CELLS, ULTRALYTICS, False),
        ([16, 32, 32, 32, 0.9, 0, 0.1, 0.9], 3 * CELLS, {"stride": "32", "names": "[]"}, False),
        *(([0, 16, 32, 48, 0.9, 2], most, END_TO_END, False) for most in (30, CELLS, 300, 1000)),
        ([0, 16, 32, 48, 0.9, 2], 1000, WITH_NMS, False),
        ([0, 16, 32, 48, 0.9, 2], 30, {"author": "Ultralytics"}, False),
    ],
)
def test_instances_are_painted_and_the_letterbox_undone(tmp_path, row, count, metadata, in_columns):
    """A 128x64 frame lies in rows 16 to 48 of the input. The box holds its left half."""
    file = yolo(tmp_path, [row], count, metadata, in_columns)
    frame = scene(0, (128, 64))
    expected = np.zeros((64, 128))
    expected[32:, :64] = 3
    assert np.array_equal(open_segmenter(file)(frame).ids_like(frame), expected)


def test_a_rider_does_not_delete_a_motorcycle_but_its_own_double(tmp_path):
    rows = [[30, 32, 40, 60, 0.9, 0], [34, 32, 40, 60, 0, 0.6], [26, 32, 40, 60, 0.5, 0]]
    found = open_segmenter(yolo(tmp_path, rows, CELLS, ULTRALYTICS, True))(scene(0, (64, 64)))
    assert found.ids[50, [8, 30, 52]].tolist() == [0, 1, 2]


def test_a_table_that_two_families_share_is_refused(tmp_path):
    file = yolo(tmp_path, [[0, 16, 32, 48, 0.9, 1]], CELLS, {})
    with pytest.raises(
        AlertError, match=r"a row for each cell or .* end to end; keep its metadata"
    ):
        open_segmenter(file)(PICTURE)


def test_an_export_for_another_task_is_refused(tmp_path):
    file = with_outputs(
        tmp_path / "d.onnx", {"out": "Identity"}, metadata=ULTRALYTICS | {"task": "depth"}
    )
    with pytest.raises(AlertError, match="its task as depth"):
        open_segmenter(file)(PICTURE)


def test_a_dynamic_export_gets_the_size_that_it_declares(tmp_path):
    model = onnx.load(write_onnx(tmp_path / "s.onnx", size=None))
    helper.set_model_props(model, {"author": "Ultralytics", "imgsz": "[320, 320]", "stride": "64"})
    onnx.save(model, tmp_path / "s.onnx")
    assert "320x256" in open_segmenter(str(tmp_path / "s.onnx")).describe(PICTURE)["input"]


@pytest.mark.parametrize(
    "beside",
    [ids(PICTURE)[None], np.zeros((1, 3 * (9 * 12 + 5 * 6 + 3 * 3), 85))],
    ids=["its ids", "a detector's boxes"],
)
def test_a_semantic_network_of_32_classes_is_no_yolo(tmp_path, beside):
    scores = np.full((1, 32, 72, 96), -99.0)
    scores[0, :3] = logits(PICTURE).transpose(2, 0, 1)
    found = open_segmenter(with_outputs(tmp_path / "s.onnx", {"one": beside, "two": scores}))(
        PICTURE
    )
    assert found.classes == 32 and np.array_equal(found.ids, ids(PICTURE))


def queries(classes_name, masks_name):
    """The first finds no object, and the others one class each, in another order."""
    order = [3, 2, 0, 1]
    masks = np.array([np.where(ids(PICTURE) == each, 9, -9) for each in order])
    masks[0] = 20
    return {classes_name: 9 * np.eye(4)[None, order], masks_name: masks[None]}


@pytest.mark.parametrize(
    "names", [("class_queries_logits", "masks_queries_logits"), ("pred_logits", "pred_masks")]
)
def test_the_queries_of_mask2former_are_combined_into_classes(tmp_path, names):
    found = open_segmenter(with_outputs(tmp_path / "m.onnx", queries(*names)))(PICTURE)
    assert found.classes == 3 and np.array_equal(found.ids, ids(PICTURE))
    assert found.entropy.max() < 0.1


@pytest.mark.parametrize(
    "outputs",
    [
        queries("labels", "masks"),
        queries("pred_logits", "pred_masks") | {"pred_boxes": np.zeros((1, 4, 4))},
        {"boxes": np.zeros((1, 4)), "masks": np.full((1, 1, 72, 96), 0.3)},
    ],
    ids=["RF-DETR", "DETR", "Mask R-CNN"],
)
def test_other_queries_and_instances_are_not_taken_for_classes(tmp_path, outputs):
    file = with_outputs(tmp_path / "m.onnx", outputs)
    with pytest.raises(AlertError, match=r"may be objects; .*--segmenter-output .*module:function"):
        open_segmenter(file)(PICTURE)
    (name,) = (name for name in outputs if "masks" in name)
    assert open_segmenter(file, Preprocessing(output=name))(PICTURE).ids.shape == (72, 96)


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
