"""Set-ups that cannot be right, and those that only look so."""

import numpy as np
import pytest
from kit import BLACK, attempt, refusal, run, save, scene
from station import cones, logits, with_cones, write_onnx

from alert_ros import AlertError
from alert_ros.offline.check import check
from alert_ros.segmenters.base import Segmenter, read_output
from alert_ros.segmenters.preprocessing import USUAL, Preprocessing
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.opening import open_source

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


def test_check_tells_what_it_fed_and_read(training, tmp_path):
    told = run("check", *training[1:], "-o", tmp_path / "check.html").out
    for words in (
        "x0: 96x72, float32",
        "x2: 1x3x72x96",
        "--mean 0 --std 1",
        "1: ",
        " ms",
        "accuracy",
        "fed as it was trained; gives classes; finds something",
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


class Network(Segmenter):
    """Like a real one, it is less sure and less steady the further its input is from its own."""

    name = "network"

    def __init__(self, wants, fed, doubt_of_the_scene=0.0):
        self.wants = wants
        self.preprocessing = fed
        self.doubt_of_the_scene = doubt_of_the_scene

    def __call__(self, bgr):
        wants, fed = self.wants, self.preprocessing
        error = abs(np.log(np.mean(wants.std) / np.mean(fed.std))) + self.doubt_of_the_scene
        error += abs(np.mean(wants.mean) - np.mean(fed.mean)) + (wants.channels != fed.channels)
        noise = np.random.RandomState(bgr[0].sum()).normal(0, 2, (*bgr.shape[:2], 3))
        scores = 3 * logits(bgr) / (1 + error) + noise * (0.1 + error)
        return read_output(scores / (1 + error), 4 / 3, channels_last=True)

    def alternatives(self):
        others = (each for each in USUAL.values() if each != self.preprocessing)
        return (Network(self.wants, each, self.doubt_of_the_scene) for each in others)


def checked(shop, network):
    return check([open_source(shop / "train/images")], network, QualityMetric(), False, 0)


@pytest.mark.parametrize("wants", ["ImageNet", "-1 to 1", "0 to 255", "Caffe", "ImageNet, BGR"])
def test_a_wrong_scaling_is_found_without_masks(shop, wants):
    checkup = checked(shop, Network(USUAL[wants], USUAL["0 to 1"]))
    assert checkup.failed_test == "fed as it was trained" and str(USUAL[wants]) in checkup.problem
    for doubt in (0, 1):
        rightly_fed = checked(shop, Network(USUAL[wants], USUAL[wants], doubt))
        assert not rightly_fed.problem and not rightly_fed.advice


def test_a_scene_that_suits_the_other_order_of_colours_gets_a_note(shop):
    checkup = checked(shop, Network(USUAL["0 to 1, BGR"], USUAL["0 to 1"]))
    assert not checkup.problem
    assert "may not suit this scene" in checkup.advice[0] and "bgr" in checkup.advice[0]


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
    said = run(*given, "--mean", 0.501, "--std", 0.5, "--ignore", 255).err
    assert "with --mean 0.5 --std 0.5, not --mean 0.501" in said and "--ignore 9, not 255" in said


def test_mean_and_std_on_two_scales_are_refused():
    with pytest.raises(AlertError, match="one scale"):
        Preprocessing((123.0,), (0.229,)).checked()
