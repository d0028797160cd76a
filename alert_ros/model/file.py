"""The model file: one .npz of plain arrays and JSON. docs/model-file.md has the format."""

from __future__ import annotations

import hashlib
import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from itertools import count, takewhile
from os import PathLike
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from alert_ros.core.errors import AlertError, one_line
from alert_ros.core.files import resource, staged
from alert_ros.core.types import Array
from alert_ros.images.picture import Pixels
from alert_ros.model.features import feature_set
from alert_ros.model.format_1 import Predictor1, feature_set_1
from alert_ros.model.model import Model, Outcomes
from alert_ros.model.predictor import Predictor
from alert_ros.model.region import WHOLE_FRAME, checked_region

FORMAT = "alert_ros"
MAX_BYTES = 128 * 2**20
PROBE_TOLERANCE = 0.005
_HASH_DIGITS = 8
_NEWEST_FORMAT = 3
# Format 2 did not list the cause of each kind of damage that its network tells apart.
_FORMAT_2_CAUSES = (
    *("dark", "overexposed", "glare", "blurred", "blurred", "noisy", "noisy", "noisy"),
    *("foggy", "blocked", "blocked", ""),
)


def probe_picture() -> Array:
    """A fixed picture with edges, ramps and texture, made with integers alone."""
    y, x = np.ogrid[:300, :400]
    tiles = x // 50 * 7 + y // 43 * 11
    texture = 30 + (x * x // 9 + y * y // 7 + x * y // 13) % 32 + (300 - y) // 6
    return np.dstack([((tiles + 3 * c) % 9 * 14 + texture).astype(np.uint8) for c in range(3)])


def _probe(model: Model) -> dict[str, float]:
    given = Pixels(probe_picture()).thumbnail(), model.region
    return {"score": model.predictor.predict(*given).score, **model.predictor.probe_values(*given)}


def write_model(model: Model, path: str | PathLike[str]) -> None:
    """Save atomically. A model of format 1 stays in that format."""
    features = model.predictor.features
    metadata = {
        "format": FORMAT,
        "format_version": 1 if isinstance(model.predictor, Predictor1) else _NEWEST_FORMAT,
        "features": features.name,
        "feature_version": features.version,
        "causes": features.causes,
        "threshold": model.threshold,
        "meaning": model.meaning,
        "good_enough": model.good_enough,
        "measure": model.measure,
        "classes": model.classes,
        "ignore": model.ignore,
        "segmenter": model.segmenter,
        "error_scale": model.error_scale,
        "region": model.region,
        "probe": _probe(model),
        "provenance": model.provenance,
    }
    arrays: dict[str, Any] = {
        "metadata": np.frombuffer(json.dumps(metadata).encode(), np.uint8),
        "feature_weights": np.frombuffer(features.weights, np.uint8),
    }
    parts = {
        member.name: getattr(model.predictor, member.name) for member in fields(model.predictor)
    }
    parts |= {"features": None, "held_out": model.held_out, "trained_on": model.trained_on}
    for name, part in parts.items():
        arrays.update(_flatten(name, part))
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


def _unflatten(name: str, kind: Any, arrays: Mapping[str, Array]) -> Any:
    """The reverse of `_flatten`, for a value of that type."""

    def present(prefix: str) -> bool:
        return any(f"{key}.".startswith(f"{prefix}.") for key in arrays)

    if isinstance(kind, UnionType):
        return _unflatten(name, get_args(kind)[0], arrays) if present(name) else None
    if get_origin(kind) is list:
        items = takewhile(present, (f"{name}.{index}" for index in count()))
        return [_unflatten(item, get_args(kind)[0], arrays) for item in items]
    if isinstance(kind, type) and is_dataclass(kind):
        hints = get_type_hints(kind).items()
        return kind(**{key: _unflatten(f"{name}.{key}", hint, arrays) for key, hint in hints})
    return float(arrays[name]) if kind is float else arrays[name]


def read_model(path: str | PathLike[str] | None = None) -> Model:
    file = Path(path).expanduser() if path else resource("models/default.npz")
    if not file.is_file():
        raise AlertError(f"{file}: no such model file")
    try:
        model = _checked_model(_read_arrays(file))
    except AlertError as error:
        raise AlertError(f"{file}: {error}") from None
    except ModuleNotFoundError as error:
        raise AlertError(f"{file}: its features need {error.name}, which is missing") from None
    except Exception as error:  # zipfile, zlib, numpy, json and both runtimes each have their own
        raise AlertError(f"{file}: the model file is damaged: {one_line(error)}") from None
    model.name = _name_of(file)
    return model


def _name_of(file: Path) -> str:
    """Fit for a ROS message, whatever bytes the file's name has."""
    name = file.name.encode(errors="replace").decode()
    return f"{name} {hashlib.sha256(file.read_bytes()).hexdigest()[:_HASH_DIGITS]}"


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
    if (version := metadata["format_version"]) > _NEWEST_FORMAT:
        raise AlertError(f"has the newer format {version}; upgrade alert_ros to read it")
    if not all(
        array.dtype.kind in "biuf" and np.isfinite(array).all() for array in arrays.values()
    ):
        raise ValueError("it holds numbers that are not finite")
    model = _assemble(metadata, arrays)
    if (version := metadata["feature_version"]) != model.predictor.features.version:
        raise AlertError(f"needs version {version} of its features; upgrade alert_ros to read it")
    if not 0 <= model.threshold <= 1:
        raise ValueError(f"its threshold is {model.threshold}")
    _check_records(model, arrays)
    with np.errstate(all="raise", under="ignore"):
        probe = _probe(model)
    for name, value in probe.items():
        if not abs(value - metadata["probe"][name]) <= PROBE_TOLERANCE:
            raise AlertError(
                f"scores differently here than where it was trained (probe {name} {value:.4f}, not "
                f"{metadata['probe'][name]:.4f}); train it again with this machine's OpenCV"
            )
    return model


def _check_records(model: Model, arrays: Mapping[str, Array]) -> None:
    """The parts that the probe does not exercise."""
    if (held := model.held_out) is not None:
        shapes = {column.shape for column in vars(held).values()}
        if shapes != {(held.score.size,)} or held.faulted.dtype != bool or held.faulted.all():
            raise ValueError("its held-out predictions do not fit together")
    if model.trained_on is not None and model.trained_on.ndim != 1:
        raise ValueError("its checksums are no list")
    for name, knots in arrays.items():
        if name.endswith("calibration.raw") and (np.diff(knots) <= 0).any():
            raise ValueError("its calibration does not rise")


def _predictor_class_and_features(metadata: dict[str, Any], weights: bytes) -> tuple[type, Any]:
    if metadata["format_version"] == 1:
        return Predictor1, feature_set_1(metadata["features"], weights)
    causes = _FORMAT_2_CAUSES if metadata["format_version"] == 2 else metadata["causes"]
    return Predictor, feature_set(metadata["features"], weights, tuple(map(str, causes)))


def _assemble(metadata: dict[str, Any], arrays: Mapping[str, Array]) -> Model:
    kind, features = _predictor_class_and_features(metadata, arrays["feature_weights"].tobytes())
    parts = {
        name: _unflatten(name, hint, arrays)
        for name, hint in get_type_hints(kind).items()
        if name != "features"
    }
    provenance = dict(metadata["provenance"])
    if kind is Predictor1:  # which kept these only in its provenance
        metadata = {
            "measure": provenance.get("measure", "pixel"),
            "classes": provenance.get("classes", ()),
            "error_scale": provenance.get("error scale"),
            "region": WHOLE_FRAME,
        } | metadata
    return Model(
        predictor=kind(features, **parts),
        threshold=float(metadata["threshold"]),
        meaning=str(metadata["meaning"]),
        good_enough=float(metadata["good_enough"]),
        measure=str(metadata["measure"]),
        classes=tuple(map(int, metadata["classes"])),
        ignore=int(metadata.get("ignore", 255)),
        segmenter=dict(metadata.get("segmenter", {})),
        error_scale=metadata["error_scale"] and float(metadata["error_scale"]),
        region=checked_region(metadata["region"]),
        held_out=_unflatten("held_out", Outcomes | None, arrays),
        trained_on=arrays.get("trained_on"),
        provenance=provenance,
    )
