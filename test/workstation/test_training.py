import re
import shutil
import time

import cv2
import numpy as np
import pytest
from kit import BLACK, covered, dimmed, refusal, run, save, scene
from PIL import Image
from station import cones, ids, with_cones, write_bag, write_data_set, write_onnx

from alert_ros import load_model
from alert_ros.faults.drawing import is_grey
from alert_ros.faults.simulation import apply_faults
from alert_ros.metrics.curves import best_threshold
from alert_ros.metrics.operating_point import mix_weights
from alert_ros.model.damage import FAULTS
from alert_ros.sources.folder import read_picture

UNSEEN = scene(500, (96, 72))
COUNTING = """
import numpy as np, station
def segment(bgr):
    with open({log!r}, "a") as log:
        log.write(".")
    return station.logits(bgr) * float(open({weights!r}).read())
"""
DEAD = [BLACK, BLACK + 128, BLACK + 255, cv2.GaussianBlur(scene(), (0, 0), 25)]


def train(folder, *options):
    summary = run("train", folder / "images", *options, "-o", folder / "m.npz").out
    assert summary.startswith("Training on")
    return load_model(folder / "m.npz"), summary


def test_a_trained_gate_predicts_accuracy(trained):
    model = load_model(trained)
    assert model.meaning == "balanced pixel accuracy"  # these masks are mostly one class
    assert model.score(UNSEEN) > max(model.threshold, model.score(dimmed(UNSEEN, 0.1)) + 0.3)
    scenes = [scene(seed, (96, 72)) for seed in range(500, 520)]
    predicted = np.mean([model.score(dimmed(each, 0.9)) for each in scenes])
    assert predicted == pytest.approx(
        np.mean([ids(dimmed(s, 0.9)) == ids(s) for s in scenes]), abs=0.1
    )
    assert "would drop" in run("info", trained).out


def test_the_threshold_is_a_fifth_under_the_usual_quality(shop, tmp_path):
    """Every frame of this recording is as good as the next, which is no reason to be strict."""
    for index in range(18):
        save(tmp_path / f"images/{index}.png", np.roll(scene(0, (96, 72)), index, axis=1))
    model, summary = train(tmp_path, "--segmenter", shop / "segmenter.onnx")
    held = model.held_out
    assert model.threshold == pytest.approx(0.8 * np.median(held.quality[~held.faulted]))
    assert "0.0% of held-out recorded frames (95% interval 0.0% to 18.5%)" in summary
    assert len(set(held.group)) == 5


def test_a_cost_gives_the_threshold_that_earns_most(training, tmp_path):
    run(*training, "--cost", 3, "--good-enough", 0.8, "-o", tmp_path / "m.npz")
    model = load_model(tmp_path / "m.npz")
    held, weight = model.held_out, mix_weights(model.held_out.faulted)
    assert weight[held.faulted].sum() / weight.sum() == pytest.approx(0.2)
    assert model.threshold == best_threshold(held.score, held.quality >= 0.8, 3, weight)


def test_an_unfamiliar_scene_is_judged_by_its_damage(trained):
    from alert_ros.demo.scene import photograph

    model, usual = load_model(trained), [scene(seed, (96, 72)) for seed in range(500, 520)]
    assert np.mean([model.predict(each).familiar for each in usual]) > 0.8
    prediction = model.predict(photograph())
    assert (prediction.familiar, prediction.cause) == (False, "hard_scene")
    assert model.threshold < prediction.score < model.good_enough / 0.8
    dark = model.predict(dimmed(photograph(), 0.08))
    assert dark.score < model.threshold and dark.cause == "dark"


@pytest.mark.parametrize("masks", [False, True])
def test_ruined_frames_are_counted_and_taken_as_bad(shop, tmp_path, masks):
    """The segmenter is sure and steady on black, and the masks of those frames agree with it."""
    shutil.copytree(shop / "train", tmp_path, dirs_exist_ok=True)
    for index, frame in enumerate([BLACK[:72, :96]] * 5 + [dimmed(UNSEEN, 0.07)]):
        save(tmp_path / f"images/garage/{index}.png", frame)
        save(tmp_path / f"masks/garage/{index}.png", ids(frame))
    options = ["--masks", tmp_path / "masks"] * masks
    model, summary = train(tmp_path, "--segmenter", shop / "segmenter.onnx", *options)
    assert re.search("ruined as recorded: +6 frames", summary)
    assert (
        max(map(model.score, [*DEAD, dimmed(scene(7), 0.07)]))
        < model.threshold
        < model.score(UNSEEN)
    )


def test_a_recording_of_nothing_is_refused(shop, tmp_path):
    for index in range(8):
        save(tmp_path / f"{index}.png", BLACK + index)
    arguments = ["--segmenter", shop / "segmenter.onnx", "-o", tmp_path / "m.npz"]
    assert "0 usable frames, and 8 that show nothing" in refusal("train", tmp_path, *arguments)


@pytest.mark.parametrize("masks", [False, True])
def test_losing_a_small_foreground_counts(tmp_path, masks):
    for index in range(18):
        save(tmp_path / f"images/{index // 3}/{index}.png", frame := with_cones(index))
        save(tmp_path / f"masks/{index // 3}/{index}.png", cones(frame))
    options = ["--masks", tmp_path / "masks"] * masks
    model, _ = train(tmp_path, "--segmenter", "station:cones", "-j", 1, *options)
    assert model.meaning == ("balanced pixel accuracy" if masks else "stability")
    frame = with_cones(99)
    assert 0.02 < cones(frame).mean() < 0.1 and not cones(dim := dimmed(frame, 0.15)).any()
    assert max(map(model.score, [dim, *DEAD])) < model.threshold < model.score(frame)


def test_a_model_keeps_the_region_that_it_was_trained_for(shop, tmp_path):
    for index in range(18):
        frame = scene(index, (96, 72))
        save(tmp_path / f"images/{index // 3}/{index}.png", covered(frame, 0.5, level=0))
    region = ["--region", 0, 0, 1, 0.5]
    model, summary = train(tmp_path, "--segmenter", shop / "segmenter.onnx", *region)
    assert model.region == (0, 0, 1, 0.5) and re.search("ruined as recorded: +0 frames", summary)
    assert (
        model.score(covered(UNSEEN, 0, 0.5))
        < model.threshold
        < model.score(covered(UNSEEN, 0.5, level=0))
    )


def test_a_region_given_later_counts_too(trained):
    model, lower_half = load_model(trained), (0, 0.5, 1, 1)
    assert model.predict(covered(UNSEEN, 0.5, level=0), lower_half).score < model.threshold
    assert model.predict(covered(UNSEEN, 0, 0.4, level=0), lower_half).score > model.threshold
    assert (
        model.predict(covered(UNSEEN, 0.5, level=0)).map[4:].mean()
        < 0.5
        < model.predict(UNSEEN).map.mean()
    )


def test_a_seed_repeats_on_any_number_of_cores(training, trained, tmp_path):
    run(
        *training,
        "-o",
        tmp_path / "again.npz",
        "-j",
        1,
        "--no-cache",
        "--good-enough",
        0.9,
        "--cost",
        3,
    )
    again, first = load_model(tmp_path / "again.npz"), load_model(trained)
    assert again.score(UNSEEN) == first.score(UNSEEN)
    assert again.good_enough == 0.9 and again.threshold > first.threshold


@pytest.mark.parametrize(
    ("function", "meaning"), [("logits", "confident agreement"), ("ids", "stability")]
)
def test_training_without_masks(shop, tmp_path, function, meaning):
    arguments = ["--segmenter", f"station:{function}", "-j", 1, "-o", tmp_path / "gate.npz"]
    summary = run("train", shop / "train/images", *arguments).out
    model = load_model(tmp_path / "gate.npz")
    assert model.meaning == meaning and "accuracy" not in summary
    assert model.score(UNSEEN) > model.score(
        apply_faults(UNSEEN, {"noise": 1}, np.random.default_rng(0))
    )
    assert np.mean(model.held_out.score[~model.held_out.faulted] < model.threshold) < 0.15


def test_a_mono_camera_with_the_papers_features(shop, tmp_path):
    write_data_set(tmp_path, drives=3, frames=4, grey=True)
    arguments = ["--segmenter", shop / "segmenter.onnx", "--masks", tmp_path / "masks"]
    for features in ("network", "paper"):
        run(
            "train",
            tmp_path / "images",
            *arguments,
            "--features",
            features,
            "-o",
            tmp_path / "m.npz",
        )
        model = load_model(tmp_path / "m.npz")
        assert model.score(UNSEEN[..., 1]) > model.score(dimmed(UNSEEN[..., 1], 0.1)) + 0.1
    adaptation = model.predictor.adaptation
    assert len(adaptation.parts.frame_head.kernels) == 9 and adaptation.parts.cell_head is None
    assert adaptation.mix[0] > 0 and not adaptation.mix[1:].any()


def test_a_gate_no_better_than_chance_still_drops_dead_frames(shop, tmp_path):
    """Each drive has its own accuracy, which only a split that leaks could predict."""
    (tmp_path / "blind.py").write_text("def segment(bgr):\n    return bgr[..., 0] * 0\n")
    for index, share in enumerate(np.random.RandomState(1).uniform(0.1, 0.9, 8)):
        for copy in range(3):
            save(tmp_path / f"images/{index}/{copy}.png", np.roll(scene(index, (96, 72)), copy, 1))
            mask = np.random.RandomState(copy).rand(72, 96) < share
            save(tmp_path / f"masks/{index}/{copy}.png", mask.astype("u1"))
    arguments = ["--segmenter", f"{tmp_path}/blind.py:segment", "--masks", tmp_path / "masks"]
    arguments.append("--no-check")
    assert (
        "no better than chance"
        in run("train", tmp_path / "images", *arguments, "-o", tmp_path / "m.npz").out
    )
    model = load_model(tmp_path / "m.npz")
    assert max(map(model.score, DEAD)) < model.threshold < model.score(scene(3, (96, 72)))


def test_the_cache_resumes_and_is_never_stale(tmp_path):
    write_data_set(tmp_path, drives=3, frames=2)
    log, weights = tmp_path / "calls", tmp_path / "weights"
    (tmp_path / "counting.py").write_text(COUNTING.format(log=str(log), weights=str(weights)))

    def train():
        log.write_text("")
        arguments = ["--segmenter", f"{tmp_path}/counting:segment", "--masks", tmp_path / "masks"]
        run(
            "train",
            tmp_path / "images",
            *arguments,
            "-j",
            1,
            "--no-check",
            "-o",
            tmp_path / "m.npz",
        )
        return len(log.read_text()), load_model(tmp_path / "m.npz").held_out.quality[0]

    weights.write_text("1")
    calls, quality = train()
    again, same = train()
    assert (
        same == quality and again <= 6 + 5 and calls > 60
    )  # four runs are timed, and one is the probe
    save(tmp_path / "masks/drive0/0.png", np.ones((72, 96), "u1"))
    assert train()[1] < quality
    save(tmp_path / "images/drive0/0.png", UNSEEN)
    assert again < train()[0] <= again + calls / 5
    weights.write_text("2")
    assert train()[0] > 60


def test_the_cache_gives_up_what_was_unused_longest(tmp_path, monkeypatch):
    from alert_ros.segmenters import cache
    from alert_ros.segmenters.opening import open_segmenter

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("ALERT_ROS_CACHE_MB", "1")
    monkeypatch.setattr(cache, "_SHELVES", 16)
    monkeypatch.setattr(cache, "_digest", lambda *parts, real=cache._digest: "00" + real(*parts))
    segment = cache.CachedSegmenter(open_segmenter("station:logits"), UNSEEN)
    for index in range(1, 20):
        segment(scene(0, (96, 72))), segment(scene(index, (96, 72)))
        time.sleep(0.01)
    assert 30_000 < sum(file.stat().st_size for file in tmp_path.rglob("*.npz")) <= 10**6 / 16
    from_cache = [segment(scene(index, (96, 72))).seconds == 0 for index in (0, 19, 1)]
    assert from_cache == [True, True, False]


def test_a_long_bag_is_sampled_and_cut_into_blocks(shop, tmp_path):
    bag = write_bag(
        tmp_path / "bag", {"/image": [scene(index % 7, (96, 72)) for index in range(120)]}
    )
    run(
        "train",
        bag,
        "--segmenter",
        shop / "segmenter.onnx",
        "--max-frames",
        12,
        "-o",
        tmp_path / "m.npz",
    )
    about = load_model(tmp_path / "m.npz").provenance
    assert (about["frames"], about["groups"]) == (12, 5)


def test_bad_frames_are_skipped_and_counted(shop, tmp_path):
    shutil.copytree(shop / "train", tmp_path / "set")
    (tmp_path / "set/images/drive0/0.png").write_bytes(b"nonsense")
    (tmp_path / "set/masks/drive0/1.png").unlink()
    save(tmp_path / "set/masks/drive0/2.png", np.zeros((5, 5), "u1"))
    arguments = ["--segmenter", shop / "segmenter.onnx", "--masks", tmp_path / "set/masks"]
    warning = run("train", tmp_path / "set/images", *arguments, "-o", tmp_path / "m.npz").err
    assert all(words in warning for words in ("3 of 24", "1 corrupt", "1 no_mask", "1 bad_mask"))


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        (np.zeros((5, 5), "u1"), "0.png is 5x5, but the image is 96x72"),
        (scene(0, (96, 72)), "a colour image"),
        (np.full((72, 96), 7, "u1"), "the id 7, but the segmenter has 3 classes"),
        (np.eye(72, 96, dtype="u1") * 255, "no id but 0 and 255"),
    ],
)
def test_masks_that_cannot_be_right(training, shop, tmp_path, mask, words):
    for image in (shop / "train/images").rglob("*.png"):
        save(tmp_path / image.relative_to(shop / "train/images"), mask)
    assert words in refusal(*training, "--masks", tmp_path, "-o", tmp_path / "m.npz")


def test_bad_input_gets_one_line(training, shop, tmp_path):
    output = ["-o", tmp_path / "m.npz"]
    (tmp_path / "empty").mkdir()
    (tmp_path / "text.onnx").write_text("hello")
    classifier = write_onnx(tmp_path / "classifier.onnx", output="labels")
    assert "empty: holds no images" in refusal("train", tmp_path / "empty", *training[2:], *output)
    assert "empty: holds no masks" in refusal(*training, "--masks", tmp_path / "empty", *output)
    assert "is missing" in refusal(*training, "--masks", shop / "other/masks/drive5", *output)
    assert "text.onnx: is not an ONNX" in refusal(
        *training, "--segmenter", tmp_path / "text.onnx", *output
    )
    assert "classifier.onnx: is no segmenter" in refusal(
        *training, "--segmenter", classifier, *output
    )
    assert "cannot be imported" in refusal(*training, "--segmenter", "absent:f", *output)
    assert "need a segmenter" in refusal(*training[:2], *training[4:], *output)
    assert "only 1 usable" in refusal(
        "train", shop / "train/images/drive0/0.png", *training[2:4], *output
    )
    assert "also an input" in refusal(*training, "-o", shop / "segmenter.onnx")
    assert not (tmp_path / "m.npz").exists()


def test_a_palette_mask_gives_its_ids(tmp_path):
    mask = Image.fromarray(ids(UNSEEN))
    mask.putpalette([200, 0, 0, 0, 200, 0, 0, 0, 200])
    mask.save(tmp_path / "mask.png")
    assert np.array_equal(read_picture(tmp_path / "mask.png").class_ids(), ids(UNSEEN))


@pytest.mark.parametrize("kind", [fault.name for fault in FAULTS])
def test_each_fault_grows_with_severity_and_keeps_mono_mono(kind):
    def damage(image, severity, seed=0):
        return apply_faults(image, {kind: severity}, np.random.default_rng(seed))

    mild, severe = (
        np.mean([np.abs(damage(scene(), s, i) - 1.0 * scene()) for i in range(4)])
        for s in (0.1, 0.9)
    )
    always_ruins = kind in ("dead_frame", "wrong_layout", "no_signal")
    assert 0 < mild < severe or always_ruins
    assert is_grey(damage(scene()[..., [0, 0, 0]], 0.5))
    assert damage(scene()[:2, :3], 1).shape == (2, 3, 3)


def test_only_the_head_that_counts_is_fitted(trained):
    adaptation = load_model(trained).predictor.adaptation
    assert adaptation.parts.frame_head is None
    assert adaptation.mix[:2].tolist() == [0, 0] and adaptation.mix[2:].sum() > 0
