"""Makes models/default.npz, the shipped model, and prints the figures of its model card.

    python models/make_default.py DATA

DATA holds camvid/ and idd/ (train/images and segmenter.onnx), york/images and lnsim/images.

The model must judge damage, not how much a scene looks like a road. So the two road segmenters only
tell how much each simulated fault harms a segmentation, and every scene then gets that harm as its
target: an undamaged picture of anything is 1.
"""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor

from alert_ros import __version__
from alert_ros.arrays import Array
from alert_ros.features import feature_set
from alert_ros.features.network import GRID
from alert_ros.frames.folder import ImageFolder
from alert_ros.frames.picture import Pixels
from alert_ros.frames.source import Frame
from alert_ros.meanings import INTACTNESS
from alert_ros.model import Model
from alert_ros.model_file import write_model
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.training.faults import FAULTS, apply_faults, draw_faults, to_grey
from alert_ros.training.fitting import fit_model
from alert_ros.training.recipe import Recipe
from alert_ros.training.samples import Sample
from alert_ros.training.segmentation import collect
from alert_ros.workers import Workers

FOLDERS = {
    "camvid": "camvid/train/images",
    "idd": "idd/train/images",
    "york": "york/images",
    "lnsim": "lnsim/images",
}
VIEWS = {"camvid": 8, "idd": 4, "york": 20, "lnsim": 3}
# These erase detail. The road segmenters mind that little, since they can guess a road's layout
# without it, but most others cannot; so their harm has a floor that grows with their severity.
DESTRUCTIVE = ("defocus", "motion_blur", "overexposure", "fog")
GOOD_ENOUGH = 0.7
THRESHOLD = 0.67


def severities(faults: dict[str, float]) -> list[float]:
    return [faults.get(kind, -0.1) for kind in FAULTS]


def learn_harm(data: Path) -> HistGradientBoostingRegressor:
    """From the severity of each fault to the share of labels that it changes."""
    samples = []
    for name in ("camvid", "idd"):
        segmenter = open_segmenter(str(data / name / "segmenter.onnx"))
        samples += collect(
            [ImageFolder(data / FOLDERS[name])], segmenter, Recipe(), Workers()
        ).samples
    harm = HistGradientBoostingRegressor(monotonic_cst=[1] * len(FAULTS), random_state=0)
    return harm.fit(
        [severities(s.faults) for s in samples], [s.trouble[:, 0].mean() for s in samples]
    )


def other_camera(bgr: Array, rng: np.random.Generator) -> Array:
    """Another tone curve and, at times, another lens, other colours or another mounting."""
    if rng.random() < 0.5:  # a narrower lens, which sees plainer scenes
        height, width = (int(side * rng.uniform(0.45, 0.8)) for side in bgr.shape[:2])
        top = rng.integers(bgr.shape[0] - height) * rng.integers(2)
        bgr = bgr[top : top + height, rng.integers(bgr.shape[1] - width) :][:, :width]
    levels = 255 * (np.arange(256) / 255) ** rng.uniform(0.75, 1.35) * rng.uniform(0.8, 1)
    hsv = cv2.cvtColor(cv2.LUT(bgr, levels.astype(np.uint8)), cv2.COLOR_BGR2HSV_FULL)
    hsv[..., 1] = np.minimum(hsv[..., 1] * rng.uniform(0.6, 1.8), 255)
    if rng.random() < 0.4:
        hsv[..., 0] += np.uint8(rng.integers(256))
    turns = int(rng.integers(4)) if rng.random() < 0.3 else 0
    return np.ascontiguousarray(np.rot90(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR_FULL), turns))


def vary(job: tuple[Frame, int, int]) -> list[Sample]:
    """Views of a frame as other cameras would give it, clean and with faults; no targets yet."""
    frame, views, seed = job
    rng, describe, samples = np.random.default_rng(seed), feature_set().describe, []
    for view in range(views):
        bgr = other_camera(frame.picture.bgr(), rng) if view else frame.picture.bgr()
        if rng.random() < 0.3:
            bgr = to_grey(bgr)
        if rng.random() < 0.6:
            width = int(rng.choice([200, 240, 320]))
            bgr = cv2.resize(bgr, (width, width * 3 // 4), interpolation=cv2.INTER_AREA)
        for faults in ({}, draw_faults(rng), draw_faults(rng), draw_faults(rng)):
            image = apply_faults(bgr, faults, rng) if faults else bgr
            description = describe(Pixels(image).thumbnail())
            samples.append(Sample(description, 1.0, np.empty(0), faults, not faults))
    return samples


def samples_of(folder: Path, views: int, harm: HistGradientBoostingRegressor) -> list[list[Sample]]:
    jobs = ((frame, views, index) for index, frame in enumerate(ImageFolder(folder)))
    frames = [samples for _, samples in Workers().map(vary, jobs, batch=4)]
    lost = iter(harm.predict([severities(s.faults) for samples in frames for s in samples]))

    def with_target(sample: Sample, share: float) -> Sample:
        worst = max(sample.faults.get(kind, 0) for kind in DESTRUCTIVE)
        share = float(np.clip(share, 0.8 * worst, 1)) if sample.faults else 0.0
        trouble = np.tile(np.array([share, 0], np.float32), (GRID[0] * GRID[1], 1))
        return sample._replace(quality=1 - share, trouble=trouble)

    return [[with_target(sample, next(lost)) for sample in samples] for samples in frames]


def fit(sources: list[list[list[Sample]]]) -> Model:
    # Each fold holds out a fifth of every source, in one piece.
    samples = [sample for frames in sources for frame in frames for sample in frame]
    group = [5 * i // len(frames) for frames in sources for i, f in enumerate(frames) for _ in f]
    model = fit_model(samples, np.array(group), feature_set())
    return replace(model, threshold=THRESHOLD, good_enough=GOOD_ENOUGH, meaning=INTACTNESS)


def ruin(bgr: Array, rng: np.random.Generator) -> dict[str, Array]:
    """Plain damage, made without the simulated faults that the model is trained on."""
    covered = bgr.copy()
    turned = np.rot90(covered, int(rng.integers(4)))
    turned[: int(len(turned) * rng.uniform(0.75, 0.9))] = rng.integers(0, 120) + rng.integers(
        0, 30, 3
    )
    return {
        "black": cv2.convertScaleAbs(bgr, alpha=rng.uniform(0, 0.04)),
        "blown out": cv2.convertScaleAbs(bgr, alpha=rng.uniform(4, 8), beta=rng.uniform(60, 160)),
        "covered": covered,
        "blurred": cv2.GaussianBlur(bgr, (0, 0), bgr.shape[1] * rng.uniform(0.012, 0.03)),
        "smeared": cv2.blur(bgr, (round(bgr.shape[1] * rng.uniform(0.06, 0.12)), 1)),
        "veiled": cv2.convertScaleAbs(
            bgr, alpha=rng.uniform(0.1, 0.25), beta=rng.uniform(100, 180)
        ),
    }


def report(name: str, folder: Path, model: Model) -> None:
    rng = np.random.default_rng(0)
    for mode, convert in (("colour", np.asarray), ("grey", to_grey)):
        scores: dict[str, list[float]] = {}
        for frame in ImageFolder(folder):
            bgr = convert(frame.picture.bgr())
            for kind, image in ({"undamaged": bgr} | ruin(bgr, rng)).items():
                scores.setdefault(kind, []).append(model.score(convert(image)))
        cells = [
            f"{kind} {np.mean((np.array(values) >= model.threshold) == (kind == 'undamaged')):.1%}"
            for kind, values in scores.items()
        ]
        print(
            f"{name} left out, {mode}: passes {cells[0]}; drops {', '.join(cells[1:])}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    harm = learn_harm(data)
    sources = {name: samples_of(data / FOLDERS[name], VIEWS[name], harm) for name in FOLDERS}
    for left_out in ("york", "lnsim"):
        model = fit([frames for name, frames in sources.items() if name != left_out])
        report(left_out, data / FOLDERS[left_out], model)
    provenance = {
        "trained": f"by models/make_default.py of alert_ros {__version__}",
        "sources": ["CamVid", "IDD Lite", "York Urban", "LNSIM"],
        "frames": sum(map(len, sources.values())),
        "threshold rule": "passes undamaged frames from other cameras; see models/README.md",
    }
    model = replace(fit(list(sources.values())), provenance=provenance)
    write_model(model, Path(__file__).with_name("default.npz"))


if __name__ == "__main__":
    main()
