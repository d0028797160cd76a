"""The gate's parameters, each defined once for the node, its parameter file and the commands."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields, replace
from typing import Any

from alert_ros.core.errors import AlertError
from alert_ros.model.region import ALLOWED, WHOLE_FRAME, Region, checked_region

MODEL_THRESHOLD = -1.0


def _setting(default: Any, description: str, *, live: bool = True, **limits: Any) -> Any:
    return field(default=default, metadata={"description": description, "live": live, **limits})


@dataclass(frozen=True)
class Settings:
    model: str = _setting("", "Path of the model file; empty for the shipped model.")
    threshold: float = _setting(
        MODEL_THRESHOLD,
        "Frames that score below this are dropped; -1 for the model's own threshold.",
        range=(0.0, 1.0),
    )
    max_gap: float = _setting(
        0.25,
        "Seconds without a passed frame after which one is forced through; 0 turns this off.",
        range=(0.0, 3600.0),
    )
    max_rate: float = _setting(
        0.0,
        "Pass only the best frame of each 1/max_rate seconds; 0 turns this off.",
        range=(0.0, 1000.0),
    )
    monitor_only: bool = _setting(False, "Score every frame and pass every frame.")
    bit_depth: int = _setting(
        0, "Bits that the camera uses in 16-bit images; 0 finds their range.", range=(8, 16)
    )
    infrared: bool = _setting(
        False, "16UC1 frames are a picture, and no depth; a narrow band of counts is thermal."
    )
    region: Region = _setting(
        WHOLE_FRAME,
        "Left, top, right and bottom of the part of the frame that counts, as shares of it.",
    )
    use_sim_time: bool = _setting(False, "Follow /clock; and a still picture is not frozen.")
    companion_topics: tuple[str, ...] = _setting(
        (), "More topics with a header, forwarded for passed frames only.", live=False
    )
    companion_tolerance: float = _setting(
        0.015,
        "Seconds by which the stamp of camera_info or a companion may differ from its frame's.",
        live=False,
        range=(0.0, 1.0),
    )
    image_transport: str = _setting(
        "raw",
        "Whether to gate the Image topic or its /compressed.",
        live=False,
        choices=("raw", "compressed"),
    )
    input_reliability: str = _setting(
        "auto",
        "Reliability of the subscriptions; auto follows the publishers.",
        live=False,
        choices=("auto", "reliable", "best_effort"),
    )
    input_depth: int = _setting(5, "Queue length of the input.", live=False, range=(1, 1000))
    output_reliability: str = _setting(
        "reliable",
        "Reliability of the outputs; reliable suits both kinds of subscriber.",
        live=False,
        choices=("reliable", "best_effort"),
    )
    output_depth: int = _setting(5, "Queue length of the outputs.", live=False, range=(1, 1000))

    def changed(self, values: Mapping[str, Any]) -> Settings:
        """A copy with the values that name a setting. Raises AlertError for a bad one."""
        known = values.keys() & SETTINGS.keys()
        return replace(self, **{name: _checked(SETTINGS[name], values[name]) for name in known})


SETTINGS = {setting.name: setting for setting in fields(Settings)}


def allowed(setting: Field[Any]) -> str:
    """What a setting accepts, in words."""
    if setting.name == "region":
        return ALLOWED
    if choices := setting.metadata.get("choices"):
        return " or ".join(choices)
    if limits := setting.metadata.get("range"):
        kind = "a whole number" if isinstance(setting.default, int) else "a number"
        return f"{kind} from {limits[0]:g} to {limits[1]:g}"
    words: dict[type, str] = {bool: "true or false", str: "text", tuple: "a list of topic names"}
    return words[type(setting.default)]


def _checked(setting: Field[Any], value: Any) -> Any:
    if setting.name == "region":
        return checked_region(value)
    kind: type = type(setting.default)
    if limits := setting.metadata.get("range"):
        valid = type(value) in (int, float) and (
            value == setting.default or (limits[0] <= value <= limits[1] and kind(value) == value)
        )
    elif kind is tuple:
        value = [] if value is None else value  # how ROS reads an empty list
        valid = isinstance(value, list | tuple) and all(isinstance(item, str) for item in value)
        value = dict.fromkeys(filter(None, value)) if valid else value
    else:
        valid = isinstance(value, kind) and value in setting.metadata.get("choices", [value])
    if not valid:
        raise AlertError(f"{setting.name} must be {allowed(setting)}, not {value!r}")
    return kind(value)
