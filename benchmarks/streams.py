"""Plays the clips through odd but sound cameras, and over a link that damages bursts of frames.

    python benchmarks/streams.py DATA [--model M]

None of it is drawn by the code that models learn from.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from common import data_parser, print_table
from numpy.random import Generator

from alert_ros import load_model
from alert_ros.core.types import SECOND, Array
from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels
from alert_ros.model.model import Model
from alert_ros.sources.video import Video

WIDTH, HEIGHT = 640, 360
CLIPS = ("city_b", "highway", "dusk")
_RATE = 30
_BURST = 6
_SOUND_FRAMES = 40
_BLURRED_FRAMES = 10


def _letterboxed(level: int) -> Callable[[Array], Array]:
    """Into a square, as for a network."""
    bar = np.full(((WIDTH - HEIGHT) // 2, WIDTH, 3), level, np.uint8)
    return lambda bgr: np.vstack([bar, bgr, bar])


def _round(bgr: Array) -> Array:
    disc = cv2.circle(np.zeros_like(bgr), (WIDTH // 2, HEIGHT // 2), HEIGHT // 2, (255,) * 3, -1)
    squeezed = cv2.resize(bgr, (HEIGHT, HEIGHT), interpolation=cv2.INTER_AREA)
    sides = np.zeros((HEIGHT, (WIDTH - HEIGHT) // 2, 3), np.uint8)
    return cv2.multiply(np.hstack([sides, squeezed, sides]), cv2.blur(disc, (5, 5)), scale=1 / 255)


@cache
def _projector_pattern() -> Array:
    pattern = np.zeros((HEIGHT, WIDTH), np.uint8)
    for x, y in np.random.default_rng(1).integers((WIDTH, HEIGHT), size=(2500, 2)).tolist():
        cv2.circle(pattern, (x, y), 1, (255,), -1, cv2.LINE_AA)
    return pattern / np.float32(255)


def _with_dots(bgr: Array) -> Array:
    lit = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY) * (0.7 + 0.8 * _projector_pattern())
    return cv2.cvtColor(cv2.convertScaleAbs(lit), cv2.COLOR_GRAY2BGR)


CAMERAS: dict[str, Callable[[Array], Array]] = {
    "black bars": _letterboxed(0),
    "grey bars": _letterboxed(114),
    "a round image": _round,
    "a stereo pair": lambda bgr: np.hstack([bgr[:, 12:], bgr[:, :-12]]),
    "projector dots": _with_dots,
}


def _wrapped(axis: int) -> Callable[[Array, Generator], Array]:
    return lambda bgr, rng: np.roll(bgr, int(rng.uniform(0.25, 0.75) * bgr.shape[axis]), axis)


def _smeared(bgr: Array, rng: Generator) -> Array:
    """A key frame of which the decoder gets less than half."""
    coder = av.CodecContext.create("libx264", "w")
    coder.width = WIDTH
    coder.height = HEIGHT
    coder.pix_fmt = "yuv420p"
    coder.options = {"profile": "baseline", "threads": "1"}
    (packet,) = coder.encode(av.VideoFrame.from_ndarray(bgr, "bgr24")) + coder.encode(None)
    part = av.Packet(bytes(packet)[: int(packet.size * rng.uniform(0.3, 0.5))])
    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    return (decoder.decode(part) + decoder.decode(None))[0].to_ndarray(format="bgr24")


def _with_lost_packets(bgr: Array, rng: Generator) -> Array:
    """Half of its bands are black, or are left over from another picture."""
    left_over = cv2.flip(bgr, -1) * int(rng.integers(2))
    lost = (rng.permutation(15) % 2 == 0).repeat(HEIGHT // 15)
    return np.where(lost[:, None, None], left_over, bgr)


def _colour_bars(bgr: Array, rng: Generator) -> Array:
    hues = np.array([[30, 90, 60, 150, 0, 120]], np.uint8)
    hsv = np.dstack([hues, np.full_like(hues, 255), np.full_like(hues, rng.choice([191, 255]))])
    bars = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)
    return cv2.resize(bars, (WIDTH, HEIGHT), interpolation=cv2.INTER_NEAREST)


LINK_FAULTS: dict[str, Callable[[Array, Generator], Array]] = {
    "wrapped sideways": _wrapped(1),
    "wrapped downwards": _wrapped(0),
    "smeared by a decoder": _smeared,
    "packets missing": _with_lost_packets,
    "colour bars": _colour_bars,
}


def read_clip(data: Path, name: str, frames: int) -> list[Array]:
    pictures = (frame.picture.bgr() for frame in Video(data / f"drives/{name}.mp4"))
    return [cv2.resize(each, (WIDTH, HEIGHT)) for each in islice(pictures, frames)]


def passed_in_stream(model: Model, frames: Iterable[Array]) -> Array:
    gate: Gate[None] = Gate(model, Settings(max_gap=0.0), 0)
    passed = []
    for index, frame in enumerate(frames):
        now = SECOND + index * SECOND // _RATE
        passed += [decision.passed for decision in gate.offer(None, Pixels(frame), now, now)]
    return np.array(passed)


def cameras(data: Path, model: Model) -> dict[str, tuple[float, float]]:
    """For each camera, the sound frames passed, and those dropped once it has lost its focus."""
    clips = [read_clip(data, name, _SOUND_FRAMES + _BLURRED_FRAMES) for name in CLIPS[:2]]
    shares = {}
    for name, camera in CAMERAS.items():
        runs = []
        for clip in clips:
            sound = [camera(frame) for frame in clip[:_SOUND_FRAMES]]
            blurred = [cv2.blur(camera(frame), (45, 45)) for frame in clip[_SOUND_FRAMES:]]
            runs.append(passed_in_stream(model, sound + blurred))
        before, after = np.hsplit(np.array(runs), [_SOUND_FRAMES])
        shares[name] = (float(before.mean()), 1 - float(after.mean()))
    return shares


def link(data: Path, model: Model) -> dict[str, tuple[float, float]]:
    """The sound frames passed and the damaged ones dropped, with a burst each second."""
    rng = np.random.default_rng(0)
    clips = [read_clip(data, name, 4 * _RATE) for name in CLIPS]
    shares = {}
    for name, fault in LINK_FAULTS.items():
        sound: list[bool] = []
        damaged: list[bool] = []
        for clip in clips:
            hit = np.arange(len(clip)) % _RATE >= _RATE - _BURST
            frames = (fault(frame, rng) if is_hit else frame for frame, is_hit in zip(clip, hit))
            passed = passed_in_stream(model, frames)
            sound += passed[~hit].tolist()
            damaged += passed[hit].tolist()
        shares[name] = (float(np.mean(sound)), 1 - float(np.mean(damaged)))
    return shares


if __name__ == "__main__":
    parser = data_parser(__doc__)
    parser.add_argument("--model")
    options = parser.parse_args()
    gate_model = load_model(options.model)
    found = cameras(options.data, gate_model) | link(options.data, gate_model)
    rows = ([name, *(f"{share:.1%}" for share in pair)] for name, pair in found.items())
    print_table(["", "Sound frames passed", "Damaged frames dropped"], rows)
