"""Nine of the ALERT paper's fourteen features. The rest are variants of these, or need a separate
geometric classifier.

The paper's code quantises descriptors with learnt vocabularies. These pool them over a grid
instead, so that the set needs no fitting.
"""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern

from alert_ros.core.types import Array
from alert_ros.images.picture import THUMBNAIL_SIZE

BLOCKS = (512, 256, 216, 288, 432, 18, 90, 216, 576)


def _pooled(maps: Array, side: int) -> Array:
    """The mean of each channel in each cell of a square grid."""
    rows = np.array_split(maps, side)
    cells = (cell for row in rows for cell in np.array_split(row, side, axis=1))
    return np.concatenate([cell.mean(axis=(0, 1)) for cell in cells])


def _histograms(codes: Array, count: int, side: int) -> Array:
    return np.sqrt(_pooled(np.eye(count, dtype=np.float32)[codes], side))


@cache
def _gabor_bank() -> list[tuple[Array, Array]]:
    def kernel(angle: float, phase: float) -> Array:
        gabor = cv2.getGaborKernel((9, 9), 2.0, angle, 4.0, 1.0, phase, cv2.CV_32F)
        return gabor - gabor.mean()

    return [(kernel(a, 0), kernel(a, np.pi / 2)) for a in np.arange(6) * np.pi / 6]


def _gabor_energy(grey: Array) -> Array:
    """Six orientations at three scales, on a 64x48 grid."""
    image, energies = cv2.resize(grey, (128, 96), interpolation=cv2.INTER_AREA).astype("f4"), []
    for _ in range(3):
        for even, odd in _gabor_bank():
            energy = np.hypot(cv2.filter2D(image, -1, even), cv2.filter2D(image, -1, odd))
            energies.append(cv2.resize(energy, (64, 48)))
        image = cv2.pyrDown(image)
    return np.dstack(energies)


def _dense_sift(half: Array) -> Array:
    points = [cv2.KeyPoint(x, y, 3, 0) for y in range(10, 120, 20) for x in range(10, 160, 20)]
    descriptors = np.asarray(cv2.SIFT.create().compute(half, points)[1])
    return np.sqrt(_pooled(descriptors.reshape(6, 8, 128), 2))


def _colour(bgr: Array) -> Array:
    lab = cv2.cvtColor(bgr, cv2.COLOR_BGR2Lab)
    counts = cv2.calcHist([lab], [0, 1, 2], None, [4, 8, 8], [0, 256, 64, 192, 64, 192])
    return np.sqrt(counts.ravel() / lab[..., 0].size)


def _textons(energy: Array) -> Array:
    """Each pixel's strongest filter, at one of three strengths."""
    strength = np.digitize(energy.max(axis=2), (40, 160))
    return _histograms(energy.argmax(axis=2) * 3 + strength, 54, 2)


def _line_histograms(half: Array) -> Array:
    found = cv2.createLineSegmentDetector().detect(half)[0]
    ends = np.zeros((0, 4)) if found is None else found.reshape(-1, 4)
    dx, dy = (ends[:, 2:] - ends[:, :2]).T
    lengths = np.hypot(dx, dy)
    angles = np.histogram(np.arctan2(dy, dx) % np.pi, 12, (0, np.pi), weights=lengths)[0]
    return np.sqrt(np.concatenate([angles, np.histogram(np.log2(lengths + 1), 6, (2, 8))[0]]))


def _self_similarity(grey: Array) -> Array:
    """How like each patch is to the patches around it (Shechtman and Irani)."""
    image = cv2.resize(grey, (80, 60), interpolation=cv2.INTER_AREA).astype("f4")
    steps = [(y * r, x * r) for r in (1, 3, 6) for y in (-1, 0, 1) for x in (-1, 0, 1) if x or y]
    differences = np.dstack([(image - np.roll(image, step, (0, 1))) ** 2 for step in steps])
    distances = cv2.blur(differences, (5, 5))
    return _pooled(np.exp(-distances / (distances[..., :8].max(axis=2, keepdims=True) + 25)), 3)


def paper_vector(bgr: Array) -> Array:
    thumbnail = cv2.resize(bgr, THUMBNAIL_SIZE)
    grey = cv2.cvtColor(thumbnail, cv2.COLOR_BGR2GRAY)
    half, energy = cv2.resize(grey, (160, 120)), _gabor_energy(grey)
    parts = [
        _dense_sift(half),
        _colour(thumbnail),
        _textons(energy),
        np.log1p(_pooled(energy, 4)),  # gist
        hog(half, 9, (20, 20), (1, 1)),
        _line_histograms(half),
        _histograms(local_binary_pattern(grey, 8, 1, "uniform").astype(int), 10, 3),
        _self_similarity(grey),
        cv2.resize(thumbnail, (16, 12), interpolation=cv2.INTER_AREA).ravel(),  # tiny image
    ]
    return np.concatenate(parts, dtype=np.float32)
