"""Pictures, encoders and a command runner, on the robot's packages alone."""

import contextlib
import csv
import io
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from alert_ros import load_model
from alert_ros.cli.main import main
from alert_ros.core.errors import FrameError
from alert_ros.gate.scoring import ScoredFrame
from alert_ros.images.picture import Pixels
from alert_ros.images.raw import RawImage
from alert_ros.model.prediction import Prediction

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "alert_ros"]
SECOND = 10**9
TICK = SECOND // 25
BLACK = np.zeros((240, 320, 3), np.uint8)


@cache
def scene(seed=0, size=(320, 240)):
    """Overlapping shapes of all sizes, which have about the statistics of a photograph."""
    rng = np.random.RandomState(seed)
    image = np.full((480, 640, 3), 120, np.uint8)
    for radius in np.sort(5 / np.sqrt(rng.uniform(0.001, 1, 900)))[::-1]:
        centre = rng.uniform((0, 0), (640, 480))
        corners = centre + rng.normal(0, radius, (4, 2))
        colour = np.clip(rng.uniform(30, 220) + rng.normal(0, 12, 3), 0, 255)
        cv2.fillPoly(image, [corners.astype(np.int32)], colour.tolist())
    image = cv2.resize(cv2.blur(image, (3, 3)), size, interpolation=cv2.INTER_AREA)
    image.flags.writeable = False
    return image


def covered(image, top=0.0, bottom=1.0, level=25):
    """With its rows between those shares covered."""
    image = image.copy()
    image[round(top * len(image)) : round(bottom * len(image))] = level
    return image


load_model_once = cache(load_model)


def offer(gate, score, stamp, now, item=None, cause="dark", familiar=True, clock=None):
    """Hand a gate a frame with that score; None is a frame that cannot be decoded."""
    scored = ScoredFrame(Prediction(score, cause, familiar, np.ones((6, 8))))
    if score is None:
        scored = ScoredFrame(None, FrameError("corrupt", "the JPEG is cut off"))
    return gate.offer(item, Pixels(BLACK), stamp, now, scored, clock)


def panning(index, size=(320, 240)):
    """A frame of a camera that turns."""
    return np.roll(scene(0, size), 7 * index, axis=1)


def dimmed(image, gain):
    return cv2.convertScaleAbs(image, alpha=gain)


def encode(bgr, encoding, padding=0, big_endian=False):
    """A RawImage of the picture, made without the code under test."""
    height, width = bgr.shape[:2]
    name = encoding.rstrip("0123456789")
    yuv = np.clip(bgr @ np.array(_BGR_TO_YUV).T + (16.5, 128.5, 128.5), 0, 255).astype(np.uint8)
    luma, u, v = yuv.transpose(2, 0, 1)
    if encoding in ("nv12", "nv21", "nv24"):
        by = 1 if encoding == "nv24" else 2
        chroma = np.dstack((v, u) if encoding == "nv21" else (u, v))[::by, ::by]
        planes = [_padded(luma, padding), _padded(chroma, padding * (3 - by))]
        return RawImage(width, height, encoding, width + padding, b"".join(planes))
    if encoding in ("uyvy", "yuv422", "yuyv", "yuv422_yuy2"):
        chroma = np.dstack([u, v])[:, ::2].reshape(height, width)
        pixels = np.dstack([chroma, luma] if encoding in ("uyvy", "yuv422") else [luma, chroma])
    elif name.startswith("bayer"):
        pixels = np.empty((height, width), np.uint8)
        for index, colour in enumerate(name[-4:]):
            rows, columns = slice(index // 2, None, 2), slice(index % 2, None, 2)
            pixels[rows, columns] = bgr[rows, columns, "bgr".index(colour)]
    else:
        order = {"8UC1": "mono", "8UC3": "bgr", "8UC4": "bgra"}.get(encoding, name)
        channels = dict(zip("bgr", cv2.split(bgr)), a=np.full_like(luma, 255))
        grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
        pixels = grey if order == "mono" else np.dstack([channels[each] for each in order])
    if encoding.endswith("16"):
        pixels = (pixels.astype("u2") * 256 + 7).astype(">u2" if big_endian else "<u2")
    data = _padded(pixels, padding)
    return RawImage(width, height, encoding, len(data) // height, data, big_endian)


_BGR_TO_YUV = [[0.098, 0.504, 0.257], [0.439, -0.291, -0.148], [-0.071, -0.368, 0.439]]
INTERLEAVED = [f"{o}{b}" for o in ("rgb", "bgr", "rgba", "bgra") for b in (8, 16)] + [
    "8UC3",
    "8UC4",
]
MONO = ["mono8", "mono16", "8UC1"]
BAYER = [f"bayer_{p}{b}" for p in ("rggb", "bggr", "gbrg", "grbg") for b in (8, 16)]
YUV = ["uyvy", "yuv422", "yuyv", "yuv422_yuy2", "nv12", "nv21", "nv24"]
ENCODINGS = INTERLEAVED + MONO + BAYER + YUV


def _padded(pixels, padding):
    return b"".join(row.tobytes() + b"\xff" * padding for row in pixels)


def compress(bgr, suffix=".jpg"):
    return cv2.imencode(suffix, bgr)[1].tobytes()


def save(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), image)
    return path


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return list(csv.DictReader(io.StringIO(self.out)))


def attempt(*arguments):
    """Run the command in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def run(*arguments):
    outcome = attempt(*arguments)
    assert outcome.status == 0, outcome.err
    return outcome


def refusal(*arguments):
    """The one line with which the command fails."""
    outcome = attempt(*arguments)
    assert outcome.status != 0, outcome.out
    assert outcome.err.count("\n") == 1, outcome.err
    return outcome.err
