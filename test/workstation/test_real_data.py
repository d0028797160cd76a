"""On other people's frames and bags."""

import csv
import json

import camera
import cv2
import decisions
import feeding
import lens
import numpy as np
import pytest
import streams
from kit import refusal, run

from alert_ros import load_model
from alert_ros.metrics.curves import gain
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import USUAL, Preprocessing
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.folder import read_picture

ROAD = """
import numpy as np
from alert_ros.segmenters.opening import open_segmenter
everything = open_segmenter({path!r})
def segment(bgr):
    return (everything(bgr).ids == 3).astype(np.uint8)
"""


def truth(folder, part):
    with (folder / "truth.csv").open() as file:
        return {row["image"]: row for row in csv.DictReader(file) if row["folder"] == part}


@pytest.mark.parametrize("name", ["camvid", "idd"])
def test_our_accuracy_agrees_with_the_reference(data, name):
    segment = open_segmenter(str(data / name / "segmenter.onnx"))
    for part in ("images", "faulted"):
        for image, row in truth(data / name, part).items():
            found = segment(read_picture(data / name / "test" / part / image).bgr())
            mask = read_picture(
                (data / name / "test/masks" / image).with_suffix(".png")
            ).class_ids()
            accuracy = QualityMetric().against_truth(found, mask).quality
            assert accuracy == pytest.approx(float(row["pixel_accuracy"]), abs=0.005)
            assert found.entropy.mean() == pytest.approx(float(row["entropy"]), abs=0.005)


@pytest.mark.parametrize("folder", ["field", "wider"])
def test_the_shipped_model_on_real_pictures(data, folder):
    fine, ruined = (list(shares.values()) for shares in decisions.shipped(data / folder))
    assert min(fine) >= 0.9 and np.mean(fine) >= 0.97
    assert min(ruined) >= 0.6 and np.mean(ruined) >= 0.8


def test_an_impaired_picture_scores_under_a_fine_one(data):
    assert np.mean(list(decisions.impaired(data / "wider").values())) >= 0.75


def test_a_cameras_fixed_look_is_no_damage_and_hides_none(data, model):
    for name, (sound, blurred) in streams.cameras(data, model).items():
        assert sound >= 0.95 and blurred >= 0.9, name


def test_bursts_of_link_damage_are_dropped(data, model):
    for name, (sound, damaged) in streams.link(data, model).items():
        assert sound >= 0.98 and damaged >= 0.85, name


@pytest.mark.parametrize("name", [*lens.MOVING, "standing_still"])
def test_no_frame_of_a_sound_clip_is_called_garbled(data, name):
    assert "garbled" not in {row["cause"] for row in run("score", data / f"drives/{name}.mp4").rows}


def test_the_shipped_map_finds_a_damaged_quarter(data):
    assert min(decisions.quarters(data).values()) >= 0.9


def test_a_sunny_highway_has_no_cause(data, model):
    frames = decisions.frames_of(data / "drives/highway.mp4")
    assert {model.cause(frame) for frame in frames} == {"hard_scene"}


@pytest.mark.parametrize("name", [*lens.MOVING, "standing_still"])
def test_dirt_is_found_on_moving_clips_and_nothing_else_is(data, model, name):
    clip = lens.read_clip(data, name)
    found = sum("lens" in lens.findings(model, clip, lens.dirt(seed, 1), 5) for seed in (0, 1))
    assert found >= {"standing_still": 0, "rc_car_shaking": 1}.get(name, 2)
    assert [kind for kind, each in lens.NO_DIRT.items() if lens.findings(model, clip, each)] == []


def test_a_gate_trained_on_one_drive_decides_on_the_others(data):
    own, others, bad = decisions.one_drive(data, "0001TP", "--max-frames", 14).values()
    assert min(own, others) >= 0.95 and bad >= 0.8  # of 46 frames, and from a short training


def test_a_gate_trained_for_a_camera_alone(data, model):
    first, other = camera.murky_camera(data)
    own = camera.judged(camera.trained_on(first)[0], other, data)
    assert decisions.passed(model, other) < 0.5
    assert own.own_frames_passed >= 0.98 and own.own_damaged_frames_dropped >= 0.85
    assert own.fine_pictures_passed >= 0.95


def test_a_cameras_gate_is_no_hair_trigger_in_a_place_that_looks_half_familiar(data):
    gate, _ = camera.trained_on(list(decisions.frames_of(data / "idd/train/images"))[::3])
    assert decisions.passed(gate, decisions.frames_of(data / "wider/fine/crop_rows")) >= 0.9


def test_a_spoilt_recording(data):
    passed, dead = decisions.spoilt(data, "--max-frames", 16).values()
    assert passed >= 0.9 and dead == 1


def test_a_road_segmenter_trained_on_one_street(data, tmp_path):
    (tmp_path / "road.py").write_text(ROAD.format(path=str(data / "camvid/segmenter.onnx")))
    *passed, dead = decisions.road(data, f"{tmp_path}/road.py:segment", "--max-frames", 8).values()
    assert min(passed) >= 0.95 and dead == 1


def test_a_field_robots_real_failures_are_dropped(data, tmp_path):
    figures = decisions.field_robot(data, tmp_path)
    outcome = figures["outcome"]
    assert outcome["bad"] > 50 and outcome["bad_passed"] <= 0.55 * outcome["bad"]
    assert outcome["good_dropped"] <= 0.1 * outcome["good"]
    assert figures["ranking"].startswith("The gate helps")
    folder = data / "crops"
    given = ["--masks", folder / "test/masks", "--model", tmp_path / "crops.npz"]
    lenient = evaluate(tmp_path, folder, folder / "test/images", *given, "--threshold", 0.47)
    assert lenient["answer"] != "ready" and "helps" not in lenient["ranking"]


def evaluate(scratch, folder, source, *options):
    segmenter = ["--segmenter", folder / "segmenter.onnx"]
    run("evaluate", source, *segmenter, *options, "-o", scratch / "r.html")
    return json.loads((scratch / "r.json").read_text())


@pytest.fixture(scope="module")
def camvid_gate(data, tmp_path_factory):
    folder, output = data / "camvid", tmp_path_factory.mktemp("camvid") / "gate.npz"
    arguments = ["--segmenter", folder / "segmenter.onnx", "--masks", folder / "train/masks"]
    run("train", folder / "train/images", *arguments, "-o", output)
    return output


def test_a_sound_gate_is_ready_on_sound_frames_and_on_corrupted_ones(data, camvid_gate, tmp_path):
    folder = data / "camvid"
    given = ["--model", camvid_gate, "--masks", folder / "test/masks"]
    assert evaluate(tmp_path, folder, folder / "test/images", *given[:2])["answer"] == "ready"
    faulted = evaluate(tmp_path, folder, folder / "test/faulted", *given)
    assert faulted["answer"] in ("ready", "too little to tell")
    assert faulted["outcome"]["bad"] + faulted["outcome"]["good"] < faulted["frames"]


def test_a_gate_trained_on_camvid_ranks_and_holds_across_sizes(data, camvid_gate):
    folder, output = data / "camvid", camvid_gate
    for part, least in (("images", 0.55), ("faulted", 0.8)):
        rows, known = (
            run("score", folder / "test" / part, "--model", output).rows,
            truth(folder, part),
        )
        scores = [float(row["score"]) for row in rows]
        assert gain(scores, [float(known[row["frame"]]["pixel_accuracy"]) for row in rows]) > least
        assert len(set(scores)) == len(scores)
    model = load_model(output)
    assert model.meaning == "pixel accuracy"
    for path in sorted((folder / "test/images").rglob("*.jpg"))[::8]:
        image = cv2.imread(str(path))
        scores = [model.score(cv2.resize(image, size)) for size in ((640, 480), (1920, 1080))]
        scores.append(model.score(cv2.resize(image, (320, 240), interpolation=cv2.INTER_AREA)))
        assert np.ptp(scores) < 0.03


@pytest.fixture(scope="module")
def normalised(data, tmp_path_factory):
    """CamVid's segmenter as if it had been trained on ImageNet's mean and std."""
    path = tmp_path_factory.mktemp("n") / "n.onnx"
    return feeding.exported_for(USUAL["ImageNet"], data / "camvid/segmenter.onnx", path)


@pytest.mark.parametrize("with_masks", [False, True])
def test_a_forgotten_mean_and_std_are_found(data, normalised, tmp_path, with_masks):
    given = [data / "camvid/train/images", "--segmenter", normalised]
    given += ["--masks", data / "camvid/train/masks"] * with_masks
    remedy = "--mean 0.485 0.456 0.406 --std 0.229 0.224 0.225 --channels rgb"
    assert remedy in refusal("train", *given, "-o", tmp_path / "m.npz")
    as_in_mmsegmentation = "--mean 123.675 116.28 103.53 --std 58.395 57.12 57.375"
    assert "note:" not in run("check", *given, *as_in_mmsegmentation.split()).out


@pytest.mark.parametrize("export", ["0 to 255", "Caffe", "ImageNet"])
def test_an_export_for_another_preprocessing_is_stopped_without_masks(data, tmp_path, export):
    file = feeding.exported_for(USUAL[export], data / "idd/segmenter.onnx", tmp_path / "s.onnx")
    frames = data / "idd/train/images"
    assert str(USUAL[export]) in refusal("check", frames, "--segmenter", file)
    assert feeding.outcome(file, USUAL[export], frames) == "passed"
    assert feeding.outcome(file, Preprocessing(), frames) == "fed as it was trained"


@pytest.mark.parametrize("source", ["drives/dusk.mp4", "drives/rc_car_shaking.mp4", "york/images"])
def test_a_segmenter_far_from_home_is_not_stopped(data, source):
    outcome = run("check", data / source, "--segmenter", data / "idd/segmenter.onnx")
    assert "Nothing is plainly wrong" in outcome.out


def test_causes_and_search_on_corrupted_frames(data):
    folder = data / "idd/test/faulted"
    faults = {
        image: row["fault"].split("-") for image, row in truth(data / "idd", "faulted").items()
    }
    dropped = [row for row in run("score", folder).rows if row["action"] == "drop"]
    for cause, word in (("noisy", "noise"), ("blurred", "blur")):
        named = [
            r["cause"]
            for r in dropped
            if word in faults[r["frame"]][0] and int(faults[r["frame"]][1]) >= 3
        ]
        assert len(named) > 20 and named.count(cause) >= 0.8 * len(named), (cause, named)
        hits = run("search", folder, cause, "--top", 20).rows
        assert sum(word in faults[hit["frame"]][0] for hit in hits) >= 16


def test_snow_is_not_found_as_noise(data):
    folder = data / "idd/test/faulted"
    faults = {image: row["fault"] for image, row in truth(data / "idd", "faulted").items()}
    noisy, snowy = (
        [faults[hit["frame"]] for hit in run("search", folder, cause).rows]
        for cause in ("noisy", "rain_or_snow")
    )
    assert all("noise" in fault for fault in noisy)
    assert sum(fault.startswith(("snow", "spatter")) for fault in snowy) >= 8


@pytest.mark.parametrize(
    ("kind", "cause"), [("haze", "foggy"), ("dark", "dark"), ("overexposed", "overexposed")]
)
def test_real_faults_are_named(data, kind, cause):
    rows = run("score", data / "field/ruined" / kind).rows
    named = [row["cause"] for row in rows if row["action"] == "drop"]
    assert len(named) >= 10 and named.count(cause) >= 0.8 * len(named)


@pytest.mark.parametrize(
    ("name", "topic", "frames"),
    [
        ("fiducials/aruco_images.bag", "", 1),
        ("robologs/tiny.bag", "/dvs/image_raw", 4),
        ("robologs/tiny.mcap", "/dvs1/image_raw", 3),
        ("ros2bag_tools/images.bag", "", 3),
    ],
)
def test_other_peoples_bags_are_read_and_filtered(data, tmp_path, name, topic, frames):
    arguments = [data / "bags" / name, "--topic", topic]
    scores = [row["score"] for row in run("score", *arguments).rows]
    assert len(scores) == frames and "nan" not in scores
    run("filter", *arguments, "--threshold", 0, "-o", tmp_path / "out.bag")
    assert [
        row["score"] for row in run("score", tmp_path / "out.bag", *arguments[1:]).rows
    ] == scores


@pytest.mark.parametrize(
    "name", ["ctu_vras/raw.bag", "ctu_vras/compressed.bag", "ros_numpy/test.bag"]
)
def test_every_listed_camera_can_be_read(data, name):
    listed = refusal("score", data / "bags" / name).split("--topic: ")[1].strip().split(", ")
    assert len(listed) > 1
    for topic in listed:
        assert 0 < float(run("score", data / "bags" / name, "--topic", topic).rows[0]["score"]) < 1


def test_bags_without_a_usable_frame_are_refused(data):
    assert "is depth" in refusal("score", data / "bags/ctu_vras/compressedDepth.bag")
    broken = data / "bags/rosbags_rs/test_bag_mcap"
    listed = refusal("score", broken).split("--topic: ")[1].strip().split(", ")
    causes = " ".join(refusal("score", broken, "--topic", topic) for topic in listed)
    assert "bytes" in causes and "cut off" in causes
