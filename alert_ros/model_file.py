"""The model file: one .npz of plain arrays and JSON. docs/model-file.md has the format."""

from __future__ import annotations

import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import count, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from alert_ros.arrays import Array
from alert_ros.attributes import ATTRIBUTES
from alert_ros.attributes.wscores import FrameAttributes, WeibullTails
from alert_ros.errors import AlertError, one_line
from alert_ros.features import feature_set
from alert_ros.head import Calibration, CellNetwork, Head, Kernel, Novelty
from alert_ros.model import Model, Outcomes
from alert_ros.outputs import staged
from alert_ros.resources import resource

FORMAT = "alert_ros"
FORMAT_VERSION = 1
MAX_BYTES = 128 * 2**20
PROBE_TOLERANCE = 0.005
_PARTS = ("head", "calibration", "attributes", "held_out", "trained_on")


def probe_picture() -> Array:
    """A fixed picture with edges, ramps and texture, made with integers alone."""
    y, x = np.ogrid[:300, :400]
    tiles = x // 50 * 7 + y // 43 * 11
    texture = 30 + (x * x // 9 + y * y // 7 + x * y // 13) % 32 + (300 - y) // 6
    return np.dstack([((tiles + 3 * c) % 9 * 14 + texture).astype(np.uint8) for c in range(3)])


def _probe(model: Model) -> dict[str, float]:
    description = model.describe(probe_picture())
    model.explain(description)
    # The raw value too, since the calibration can be flat enough here to hide a change.
    return {"score": model.rate(description), "raw": model.head(description)}


def write_model(model: Model, path: str | PathLike[str]) -> None:
    """Save atomically."""
    metadata = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "features": model.features.name,
        "feature_version": model.features.version,
        "threshold": model.threshold,
        "meaning": model.meaning,
        "good_enough": model.good_enough,
        "attributes": ATTRIBUTES if model.attributes else [],
        "probe": _probe(model),
        "provenance": model.provenance,
    }
    arrays: dict[str, Any] = {
        "metadata": np.frombuffer(json.dumps(metadata).encode(), np.uint8),
        "feature_weights": np.frombuffer(model.features.weights, np.uint8),
    }
    for part in _PARTS:
        arrays.update(_flatten(part, getattr(model, part)))
    with staged(Path(path)) as draft, draft.open("wb") as file:
        np.savez_compressed(file, **arrays)


def _flatten(name: str, value: Any) -> Iterator[tuple[str, Array]]:
    if is_dataclass(value):
        for member in fields(value):
            yield from _flatten(f"{name}.{member.name}", getattr(value, member.name))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _flatten(f"{name}.{index}", item)
    elif value is not None:
        yield name, np.asarray(value)


def read_model(path: str | PathLike[str] | None = None) -> Model:
    file = Path(path).expanduser() if path else resource("models/default.npz")
    if not file.is_file():
        raise AlertError(f"{file}: no such model file")
    try:
        return _checked_model(_read_arrays(file))
    except AlertError as error:
        raise AlertError(f"{file}: {error}") from None
    except ModuleNotFoundError as error:
        raise AlertError(f"{file}: its features need {error.name}, which is missing") from None
    except Exception as error:  # zipfile, zlib, numpy, json and both runtimes each have their own
        raise AlertError(f"{file}: the model file is damaged: {one_line(error)}") from None


def _read_arrays(file: Path) -> dict[str, Array]:
    if not zipfile.is_zipfile(file):
        raise AlertError("not an alert_ros model, or cut off")
    with np.load(file, allow_pickle=False) as archive:
        if "metadata" not in archive.files:
            raise AlertError("not an alert_ros model")
        if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
            raise AlertError(f"unpacks to over the limit of {MAX_BYTES >> 20} MB")
        return dict(archive)


def _checked_model(arrays: dict[str, Array]) -> Model:
    metadata = json.loads(arrays["metadata"].tobytes())
    if metadata.get("format") != FORMAT:
        raise AlertError("not an alert_ros model")
    if (version := metadata["format_version"]) > FORMAT_VERSION:
        raise AlertError(f"has the newer format {version}; upgrade alert_ros to read it")
    if not all(
        array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()
    ):
        raise ValueError("it holds numbers that are not finite")
    model = _assemble(metadata, arrays)
    if (version := metadata["feature_version"]) != model.features.version:
        raise AlertError(f"needs version {version} of its features; upgrade alert_ros to read it")
    if not 0 <= model.threshold <= 1:
        raise ValueError(f"its threshold is {model.threshold}")
    _check_records(model)
    with np.errstate(all="raise", under="ignore"):
        probe = _probe(model)
    for name, value in probe.items():
        if not abs(value - metadata["probe"][name]) <= PROBE_TOLERANCE:
            raise AlertError(
                f"scores differently here than where it was trained (probe {name} {value:.4f}, not "
                f"{metadata['probe'][name]:.4f}); train it again with this machine's OpenCV"
            )
    return model


def _check_records(model: Model) -> None:
    """The parts that the probe does not exercise."""
    if (held := model.held_out) is not None:
        shapes = {column.shape for column in vars(held).values()}
        if shapes != {(held.score.size,)} or held.faulted.dtype != bool or held.faulted.all():
            raise ValueError("its held-out predictions do not fit together")
    if model.trained_on is not None and model.trained_on.ndim != 1:
        raise ValueError("its fingerprints are no list")
    if (np.diff(model.calibration.raw) <= 0).any():
        raise ValueError("its calibration does not rise")


def _assemble(metadata: Mapping[str, Any], arrays: Mapping[str, Array]) -> Model:
    def has(prefix: str) -> bool:
        return any(f"{name}.".startswith(f"{prefix}.") for name in arrays)

    def numbered(prefix: str) -> list[str]:
        return list(takewhile(has, (f"{prefix}.{index}" for index in count())))

    def build(kind: Any, prefix: str, **parts: Any) -> Any:
        names = [member.name for member in fields(kind) if member.name not in parts]
        return kind(**{name: arrays[f"{prefix}.{name}"] for name in names}, **parts)

    cells = attributes = None
    if has("head.cells"):
        lists = {
            name: [arrays[key] for key in numbered(f"head.cells.{name}")]
            for name in ("layers", "biases")
        }
        cells = build(CellNetwork, "head.cells", **lists)
    if has("attributes"):
        tails = build(WeibullTails, "attributes.tails")
        attributes = build(FrameAttributes, "attributes", tails=tails)
    novelty = build(Novelty, "head.novelty") if has("head.novelty") else None
    kernels = [build(Kernel, prefix) for prefix in numbered("head.kernels")]
    return Model(
        features=feature_set(metadata["features"], arrays["feature_weights"].tobytes()),
        head=Head(kernels, float(arrays["head.intercept"]), cells, novelty),
        calibration=build(Calibration, "calibration"),
        threshold=float(metadata["threshold"]),
        meaning=str(metadata["meaning"]),
        good_enough=float(metadata["good_enough"]),
        attributes=attributes,
        held_out=build(Outcomes, "held_out") if has("held_out") else None,
        trained_on=arrays.get("trained_on"),
        provenance=dict(metadata["provenance"]),
    )
