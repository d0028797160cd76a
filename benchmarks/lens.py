"""Plays the clips with dirt fixed over a fifth of the lens, and with what only looks like it.

python benchmarks/lens.py DATA
"""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np
from common import data_parser, print_table

from alert_ros import load_model
from alert_ros.core.types import SECOND, Array
from alert_ros.gate.frozen import FreezeWatch
from alert_ros.gate.gate import Gate
from alert_ros.gate.lens import LensWatch
from alert_ros.gate.scoring import score_frame
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels
from alert_ros.model.model import Model
from alert_ros.sources.video import Video

MOVING = ("city_a", "city_b", "highway", "dusk", "rc_car_shaking")
Clip = list[tuple[int, Array]]
Overlay = Callable[[Array], Array]
Y, X = np.mgrid[:240, :320] / np.array([240.0, 320.0])[:, None, None]
_MUDS = ((30, 45, 60), (50, 80, 110), (15, 18, 22), (90, 110, 130))


def overlay(where: Array, colour: tuple[int, ...], soft: float = 1, opacity: float = 1) -> Overlay:
    share = cv2.GaussianBlur(where.astype("f4"), (0, 0), soft) * np.float32(opacity)
    layer = np.full((240, 320, 3), colour, np.uint8)
    return lambda frame: cv2.blendLinear(layer, frame, share, 1 - share)


def dirt(seed: int, opacity: float) -> Overlay:
    """A round blot, a square one or a few splashes. It is not drawn by the simulated faults."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0.22, 0.78, 2)
    splashes = cv2.resize(rng.normal(size=(3, 4)), (320, 240), interpolation=cv2.INTER_CUBIC)
    field = (np.hypot(X - x, Y - y), np.maximum(abs(X - x), abs(Y - y)), splashes)[seed % 3]
    where = field < np.quantile(field, 0.2)
    return overlay(where, _MUDS[rng.integers(len(_MUDS))], rng.choice([1, 5, 12]), opacity)


NO_DIRT: dict[str, Overlay] = {
    "as it is": lambda frame: frame,
    "a red bonnet": overlay(Y > 0.8 + 0.2 * (X - 0.5) ** 2, (30, 30, 140)),
    "a high, dark bonnet": overlay(Y > 0.7 + 0.5 * (X - 0.5) ** 2, (45, 40, 40)),
    "bars above and below": overlay(abs(Y - 0.5) > 0.375, (0, 0, 0), 0.1),
    "bars at the sides": overlay(abs(X - 0.5) > 0.3, (0, 0, 0), 0.1),
    "a round image": overlay(np.hypot((X - 0.5) * 4 / 3, Y - 0.5) > 0.56, (8, 8, 8)),
}


def read_clip(data: Path, name: str) -> Clip:
    return [(f.arrival, f.picture.thumbnail()) for f in Video(data / f"drives/{name}.mp4")]


def findings(model: Model, clip: Clip, change: Overlay, seconds: float = 1e3) -> dict[str, str]:
    """Those about the lens or a frozen camera, within that time."""
    gate: Gate[None] = Gate(model, Settings(), 0)
    found: dict[str, str] = {}
    for now, frame in (each for each in clip if each[0] <= seconds * SECOND):
        gate.offer(None, Pixels(change(frame)), now + SECOND, now)
        found |= {f.problem: f.message for f in gate.findings(now)}
    return {problem: found[problem] for problem in found.keys() & {"lens", "frozen"}}


def rows(data: Path, model: Model) -> Iterator[list[object]]:
    for number, name in enumerate((*MOVING, "standing_still")):
        clip, seeds = read_clip(data, name), range(1000 + 12 * number, 1012 + 12 * number)
        found = [
            sum("lens" in findings(model, clip, dirt(seed, opacity), 5) for seed in seeds)
            for opacity in (1, 0.9, 0.8)
        ]
        wrong = [kind for kind, change in NO_DIRT.items() if findings(model, clip, change)]
        yield [name, *found, ", ".join(wrong) or "none"]


def microseconds(model: Model, clip: Clip) -> float:
    """What both watches add to a frame, at 30 Hz and with dirt to judge."""
    lens = LensWatch()
    lens.configure(model, model.region)
    freeze = FreezeWatch()
    change = dirt(0, 1)
    times = []
    for index, (_, frame) in enumerate(clip):
        time.sleep(1 / 30)
        scored = score_frame(Pixels(change(frame)), model, Settings())
        now = index * SECOND // 30
        started = time.perf_counter()
        freeze.is_frozen(scored, now, False)
        lens.look(scored, now)
        times.append(time.perf_counter() - started)
    return 1e6 * fmean(times[len(times) // 2 :])


if __name__ == "__main__":
    folder, shipped = data_parser(__doc__).parse_args().data, load_model()
    cv2.setNumThreads(1)
    header = ["Found within 5 s, of 12", "Opaque", "90% opaque", "80% opaque", "False findings"]
    print_table(header, rows(folder, shipped))
    print(f"\nBoth watches: {microseconds(shipped, read_clip(folder, 'highway')):.0f} us a frame.")
