import json
import os
import shutil
from unittest.mock import ANY

import numpy as np
import pytest
from kit import (
    BLACK,
    ROOT,
    SECOND,
    TICK,
    attempt,
    covered,
    dimmed,
    panning,
    refusal,
    run,
    save,
    scene,
)
from station import drive, ids, stamp, with_cones, write_bag

from alert_ros import load_model


def evaluate(folder, *arguments):
    run("evaluate", *arguments, "-o", folder / "report.html")
    return json.loads((folder / "report.json").read_text())


@pytest.fixture
def unseen(shop, trained):
    return [shop / "other/images", "--model", trained, "--segmenter", shop / "segmenter.onnx"]


def test_without_a_segmenter(tmp_path, bag):
    figures = evaluate(tmp_path, bag)
    rows = run("score", bag).rows
    assert figures["share_kept"] == np.mean([row["passed"] == "1" for row in rows])
    assert figures["longest_gap"] == pytest.approx(0.28)
    assert figures["actions"]["forced"] == 2 and "quality" not in figures


def test_with_masks(tmp_path, shop, unseen):
    figures = evaluate(
        tmp_path, *unseen, "--masks", shop / "other/masks", "--threshold", 0.6, "--good-enough", 0.6
    )
    quality = figures["quality"]
    assert figures["ranking"].startswith("The gate helps") and figures["warnings"] == []
    assert quality["kept"] > quality["all"] > quality["dropped"]
    assert set(quality["gain"]) == {"gate", "entropy", "combined"}
    assert 0.5 < quality["gain"]["gate"]["low"] < quality["gain"]["gate"]["value"]
    assert quality["pays_for_costs"][0] < 0.5 < quality["pays_for_costs"][1]
    assert figures["cpu"]["segmenter_calls_avoided"] == figures["actions"]["drop"] > 0


def test_without_masks_it_is_not_called_accuracy(tmp_path, shop, bag):
    figures = evaluate(tmp_path, bag, "--segmenter", shop / "segmenter.onnx")
    assert figures["quality"]["name"] == "confident agreement"
    assert "accuracy" not in json.dumps(figures)


def test_training_frames_are_flagged(tmp_path, shop, trained):
    (warning,) = evaluate(tmp_path, shop / "train/images", "--model", trained)["warnings"]
    assert "trained on 24 of these frames" in warning


def test_a_replay_reports_what_the_robot_would_have_warned_of(tmp_path):
    frames = [panning(index, (96, 72)) for index in range(20)] + [BLACK[:72, :96]] * 85
    bag = write_bag(tmp_path / "bag", {"/image": frames})
    words = "at 3.0 s to 4.2 s: a long run of unreliable frames (dark)"
    assert (
        words in run("score", bag).err and words in run("filter", bag, "-o", tmp_path / "new").err
    )
    (finding,) = evaluate(tmp_path, bag)["findings"]
    assert (finding["problem"], finding["first"]) == ("long run", 3.0)
    assert "a long run of unreliable frames" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("delay", "problems"), [(lambda index: index * TICK // 2, ["late"]), (lambda _: 5 * SECOND, [])]
)
def test_frames_that_were_received_later_and_later_are_found(tmp_path, delay, problems):
    frames = [panning(index) for index in range(100)]
    bag = write_bag(tmp_path / "bag", {"/image": frames}, received=lambda i: stamp(i) + delay(i))
    assert [finding["problem"] for finding in evaluate(tmp_path, bag)["findings"]] == problems


def test_unfamiliar_frames_are_told(tmp_path, bag):
    model = ["--model", ROOT / "test/data/format_2.npz"]
    share = np.mean([row["familiar"] == "0" for row in run("score", bag, *model).rows])
    figures = evaluate(tmp_path, bag, *model)
    assert figures["share_unfamiliar"] == pytest.approx(share) and share > 0.5
    assert "unfamiliar" in figures["warnings"][0]


def test_dead_frames_are_bad_however_sure_the_segmenter_is(tmp_path, shop):
    for index in range(6):
        save(tmp_path / f"in/{index}.png", BLACK if index < 2 else scene(index))
    quality = evaluate(tmp_path, tmp_path / "in", "--segmenter", shop / "segmenter.onnx")["quality"]
    assert quality["dropped"] == 0 and quality["kept"] > 0.5


def test_quality_is_measured_in_the_region(tmp_path, shop):
    for index in range(6):
        save(tmp_path / f"in/{index}.png", covered(frame := scene(index, (96, 72)), 0.5))
        save(tmp_path / f"masks/{index}.png", ids(frame))
    given = [tmp_path / "in", "--segmenter", shop / "segmenter.onnx", "--masks", tmp_path / "masks"]
    whole, upper = (evaluate(tmp_path, *given, "--region", 0, 0, 1, bottom) for bottom in (1, 0.5))
    assert whole["quality"]["all"] < 0.8 and whole["share_kept"] == 0
    assert upper["quality"]["all"] == upper["share_kept"] == 1
    run("tune", tmp_path / "in", "--region", 0, 0, 1, 0.5, "--keep", 0.5, "-o", tmp_path / "t.npz")
    assert evaluate(tmp_path, tmp_path / "in", "--model", tmp_path / "t.npz")["share_kept"] == 0.5


def test_a_model_of_format_1_can_still_be_tuned(tmp_path):
    run(
        "tune",
        "--model",
        old := ROOT / "test/data/format_1.npz",
        "--keep",
        0.5,
        "-o",
        tmp_path / "t.npz",
    )
    before, after = load_model(old), load_model(tmp_path / "t.npz")
    assert after.score(scene()) == before.score(scene()) and after.threshold > before.threshold


def test_recorded_masks_and_the_price_of_dropping(tmp_path):
    frames, truth = list(drive()), [ids(scene(index % 5)) for index in range(50)]
    bag = write_bag(
        tmp_path / "bag", {"/image": frames, "/mask": map(ids, frames), "/truth": truth}
    )
    topics = ["--mask-topic", "/mask", "--truth-topic", "/truth"]
    figures = evaluate(tmp_path, bag, *topics, "--segmenter-rate", 25, "--deadline", 0.2)
    assert figures["quality"]["all"] == pytest.approx(
        np.mean([ids(f) == t for f, t in zip(frames, truth)])
    )
    assert [figures["mask_age"][stack]["missed_deadlines"] for stack in ("ungated", "gated")] == [
        0,
        2,
    ]
    assert "past the deadline" in figures["warnings"][0]
    assert "need the truth" in refusal(
        "evaluate", bag, *topics[:2], "--topic", "/image", "-o", tmp_path / "r.html"
    )


def test_tuning(tmp_path, shop, trained, unseen):
    def tuned(*arguments):
        run("tune", *arguments, "-o", tmp_path / "tuned.npz")
        return load_model(tmp_path / "tuned.npz")

    half = tuned(*unseen[:3], "--keep", 0.5)
    assert half.score(scene()) == load_model(trained).score(scene())
    assert evaluate(tmp_path, unseen[0], "--model", tmp_path / "tuned.npz")["share_kept"] == 0.5
    labelled = [*unseen, "--masks", shop / "other/masks"]
    threshold = tuned(*labelled, "--accuracy", 0.8).threshold
    assert evaluate(tmp_path, *labelled, "--threshold", threshold)["quality"]["kept"] > 0.8
    cheap, dear = (
        tuned("--model", trained, "--good-enough", 0.7, "--cost", c).threshold for c in (0.1, 5)
    )
    assert cheap < dear
    assert "out of reach" in refusal("tune", "--model", trained, "--accuracy", 0.999)
    assert "was trained on" in refusal(
        "tune", shop / "train/images", "--model", trained, "--keep", 0.5
    )
    assert "also an input" in refusal("tune", "--model", trained, "--keep", 0.5, "-o", trained)


def test_an_unrelated_json_stays_and_our_own_is_replaced(tmp_path, bag):
    (tmp_path / "tuesday.json").write_text('{"waypoints": []}')
    assert "in the way" in refusal("evaluate", bag, "-o", tmp_path / "tuesday.html")
    assert (tmp_path / "tuesday.json").read_text() == '{"waypoints": []}'
    assert evaluate(tmp_path, bag) == {**evaluate(tmp_path, bag), "cpu": ANY}


@pytest.mark.parametrize("classes", [[], ["--classes", 1]])
def test_dark_frames_are_bad_though_the_segmenter_finds_nothing_in_them(tmp_path, classes):
    for index in range(12):
        frame = with_cones(index)
        save(tmp_path / f"in/{index}.png", dimmed(frame, index / 60) if index < 4 else frame)
    given = [tmp_path / "in", "--segmenter", "station:cones", "-j", 1, "--threshold", 0.3, *classes]
    quality = evaluate(tmp_path, *given)["quality"]
    assert quality["frames"] == 12 and quality["dropped"] < 0.3 < 0.8 < quality["kept"]


@pytest.fixture(scope="module")
def tuesday(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuesday")
    for index in range(120):
        save(folder / f"{index // 10}/{index}.png", scene(1000 + index, (96, 72)))
    return folder


def test_a_good_gate_is_ready(tmp_path, tuesday, unseen):
    given = [tuesday, *unseen[1:], "--exit-status", "-o", tmp_path / "report.html"]
    assert run("evaluate", *given).out.startswith("Ready. Bad masks: ")
    figures = json.loads((tmp_path / "report.json").read_text())
    good, caught, unfamiliar, by_kind, *_ = figures["acceptance"].values()
    assert "whether the masks are right was not measured" in figures["verdict"]
    assert figures["answer"] == "ready" and "monitor_only" in figures["next_step"]
    assert good["high"] < 0.1 and caught["low"] > 0.7 and unfamiliar["high"] < 0.5
    assert sum(each["of"] for each in by_kind.values()) == caught["of"] > 30
    few = attempt("evaluate", tuesday / "0", *given[1:])
    assert few.status == 4 and few.out.startswith("Too little to tell")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--threshold", 1], "drops every frame"),
        (["--threshold", 0], "passes every frame"),
        (["--threshold", 0.02], "catches only"),
        (["--monitor-only"], "passes every frame"),
        (["--segmenter", "station:stripes", "-j", 1], "trained for another segmenter"),
    ],
)
def test_a_bad_gate_is_not_ready(tmp_path, shop, unseen, options, words):
    outcome = attempt("evaluate", *unseen, *options, "--exit-status", "-o", tmp_path / "r.html")
    assert outcome.status == 3 and outcome.out.startswith("Not ready") and words in outcome.out


def test_the_same_segmenter_as_a_function_is_no_other(tmp_path, unseen):
    assert not evaluate(tmp_path, *unseen, "--segmenter", "station:ids")["another_segmenter"]


def test_forced_frames_are_not_called_kept_without_a_word(tmp_path, bag):
    figures = evaluate(tmp_path, bag, "--threshold", 1)
    assert figures["verdict"].startswith("Not ready. The gate drops every frame, apart from")
    page = (tmp_path / "report.html").read_text()
    assert "frames forced through" in page and "frames kept</h2>" not in page


def test_the_pages_in_a_browser(tmp_path, shop, browser):
    name = "<img src=x onerror=alert(1)>.png"
    save(tmp_path / "frames" / name, dimmed(scene(), 0.9))
    for index in range(12):
        save(tmp_path / f"frames/{index}.png", dimmed(scene(index + 1), 0.8 - index / 15))
    given = [tmp_path / "frames", "--segmenter", shop / "segmenter.onnx"]
    run("check", *given, "-o", tmp_path / "check.html")
    figures = evaluate(tmp_path, *given)
    for page in ("check.html", "report.html"):
        browser.get((tmp_path / page).as_uri())
        images = browser.execute_script(
            "return [...document.images].map(i => [i.src, i.naturalWidth])"
        )
        assert len(images) > 15 and all(src.startswith("data:") and width for src, width in images)
        assert browser.execute_script("return document.body.scrollWidth <= innerWidth")
        assert browser.get_log("browser") == []
        assert page != "check.html" or name in browser.find_element("tag name", "body").text
    assert browser.find_element("id", "verdict").text == figures["verdict"]
    titles = [each.text for each in browser.find_elements("tag name", "h2")]
    assert titles[1:3] == ["The worst frames kept", "The best frames dropped"]
    assert titles[-3:] == [
        "How well it ranks frames (ADR)",
        "What dropping earns (RAM)",
        "Thresholds",
    ]
    rows = browser.find_elements("css selector", "#thresholds td:first-child")
    assert len({row.text for row in rows}) == len(rows)


@pytest.fixture
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    for flag in [
        *flags.split(),
        "--disable-component-update",
        *["--no-sandbox"] * (os.geteuid() == 0),
    ]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as opened:
        yield opened
