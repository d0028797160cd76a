"""Section 4.2: vanishing points, focal length and camera rotation on York Urban."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from itertools import permutations, product
from pathlib import Path

import cv2
import numpy as np
from curves import Result, describe, study
from scipy.spatial.transform import Rotation

from alert_ros.core.types import Array

FOCAL, CENTRE = 674.918, np.array([307.551, 251.454])
TOLERANCE = np.radians(2)
HYPOTHESES = 3000


def line_segments(path: Path) -> Array:
    """Segments x 2 ends x (x, y, 1), measured from the principal point."""
    grey = np.asarray(cv2.imread(str(path), cv2.IMREAD_GRAYSCALE))
    ends = cv2.createLineSegmentDetector().detect(grey)[0].reshape(-1, 2, 2) - CENTRE
    ends = ends[np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1) > 25]
    return np.dstack([ends, np.ones((len(ends), 2))])


def deviations(segments: Array, points: Array) -> Array:
    """The angle between each segment and the line from its middle to each vanishing point."""
    middle, along = segments.mean(axis=1)[:, :2], (segments[:, 1] - segments[:, 0])[:, :2]
    towards = points[..., None, :2] - points[..., None, 2:] * middle
    cross = towards[..., 0] * along[:, 1] - towards[..., 1] * along[:, 0]
    return np.arctan2(np.abs(cross), np.abs((towards * along).sum(axis=-1)))


def estimate(segments: Array, rng: np.random.Generator) -> tuple[Array, float, float]:
    """RANSAC for a Manhattan frame: its three directions, the focal length, the outliers' share."""
    lengths = np.linalg.norm(segments[:, 0] - segments[:, 1], axis=1)
    lines = np.cross(segments[:, 0], segments[:, 1])
    a, b, c = lines[rng.choice(len(lines), (3, HYPOTHESES), p=lengths / lengths.sum())]
    focal = np.exp(rng.uniform(np.log(300), np.log(1500), HYPOTHESES))
    camera = np.column_stack([focal, focal, np.ones(HYPOTHESES)])
    first = np.cross(a * camera, b * camera)
    second = np.cross(first, c * camera)
    frames = np.stack([first, second, np.cross(first, second)], axis=1)
    frames /= np.linalg.norm(frames, axis=2, keepdims=True) + 1e-30
    nearest = deviations(segments, frames * camera[:, None]).min(axis=1)
    support = (np.maximum(1 - nearest / TOLERANCE, 0) * lengths).sum(axis=1)
    best = np.argmax(support * (np.abs(np.linalg.det(frames)) > 0.5))
    return frames[best], focal[best], float(np.mean(nearest[best] > TOLERANCE))


def errors(segments: Array, truth: Array, found: Array, focal: float) -> list[float]:
    """The paper's five measures, in degrees except for the focal length's."""
    true_angles = deviations(segments, truth * (FOCAL, FOCAL, 1))
    # A point's error is its distance, as an angle, from the lines of the true point.
    own = (true_angles == true_angles.min(axis=0)) & (true_angles < TOLERANCE)
    found = max(
        (found[list(order)] for order in permutations(range(3))),
        key=lambda f: np.abs(f * truth).sum(),
    )
    angles = deviations(segments, found * (focal, focal, 1))
    each = np.sort([np.degrees(row[mine].mean()) for row, mine in zip(angles, own) if mine.any()])
    truth = truth * [[1], [1], [np.sign(np.linalg.det(truth))]]
    turns = [truth.T @ (found * np.array(signs)[:, None]) for signs in product((1, -1), repeat=3)]
    rotation = min(
        Rotation.from_matrix(turn).magnitude() for turn in turns if np.linalg.det(turn) > 0
    )
    return [each.mean(), each[0], each[:2].sum(), abs(focal / FOCAL - 1), np.degrees(rotation)]


def run(data: Path) -> Iterator[Result]:
    with (data / "york/directions.csv").open() as file:
        rows = list(csv.reader(file))[1:]
    paths = [data / "york/images" / row[0] for row in rows]
    rng, measured, outliers = np.random.default_rng(0), [], []
    for path, row in zip(paths, rows):
        segments = line_segments(path)
        found, focal, share = estimate(segments, rng)
        measured.append(errors(segments, np.array(row[1:], float).reshape(3, 3), found, focal))
        outliers.append(share)
    tasks = [
        ("Vanishing points", "mean error (degrees)"),
        ("Vanishing points", "least error"),
        ("Vanishing points", "sum of the two least"),
        ("Focal length", "relative error"),
        ("Rotation", "error (degrees)"),
    ]
    vectors = describe(paths)
    for (task, label), values in zip(tasks, np.transpose(measured)):
        base = -np.array(outliers) if task == "Vanishing points" else None
        yield study(Result(task, label, True), vectors, values, np.arange(len(paths)), base)
