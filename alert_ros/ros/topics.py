"""The names of the gate's topics, derived from the two that users remap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from alert_ros.core.errors import AlertError
from alert_ros.gate.companions import camera_info_topic
from alert_ros.gate.settings import Settings
from alert_ros.images.messages import VIDEO_TYPES
from alert_ros.images.video import CANNOT_CUT, DECODE_FIRST


class Name(NamedTuple):
    #: For rclpy, which remaps whatever it is given: a full name would be remapped twice.
    given: str
    full: str


class Route(NamedTuple):
    source: Name
    output: Name


@dataclass(frozen=True)
class Topics:
    images: Route
    #: The input's sibling camera_info, unless that is the output's sibling too.
    calibration: Route | None
    companions: list[Route]
    #: The input under the other image transport, to tell a user who chose the wrong one.
    other_transport: str

    @property
    def forwarded(self) -> list[Route]:
        return [route for route in (self.calibration, *self.companions) if route]


def derive_topics(settings: Settings, resolve: Callable[[str], str]) -> Topics:
    """`resolve` applies the namespace and remappings. Raises AlertError for a loop."""
    suffix = "/compressed" if settings.image_transport == "compressed" else ""

    def name(given: str) -> Name:
        return Name(given, resolve(given))

    def transported(base: Name) -> Name:
        return base if base.full.endswith(suffix) else name(base.full + suffix)

    images = Route(*(transported(name(each)) for each in ("image_raw", "gated/image_raw")))
    infos = [camera_info_topic(each.full) for each in images]
    folder, calibration = infos[1].removesuffix("/camera_info"), None
    if infos[0] == infos[1]:
        folder += "/gated"
    else:  # these keep their names, by which the gate knows a calibration, even if remapped
        calibration = Route(*(Name(topic, topic) for topic in infos))
    sources = {source.full: source for source in map(name, settings.companion_topics)}
    if images.source.full in sources:
        raise AlertError(f"companion_topics lists the input {images.source.full} itself")
    companions = [
        Route(source, name(folder + full))
        for full, source in sources.items()
        if not calibration or full != resolve(infos[0])
    ]
    source = images.source.full
    other = source.removesuffix(suffix) if suffix else f"{source}/compressed"
    topics = Topics(images, calibration, companions, other)
    inputs, outputs = (
        {resolve(each.given) for each in side} for side in zip(images, *topics.forwarded)
    )
    for topic in inputs & outputs:
        raise AlertError(f"{topic} is both an input and an output, which would loop; remap one")
    return topics


def explain_silence(
    topic: str, wanted: str, offered: list[str], has_sibling: bool, transport_remedy: str
) -> str:
    """Why no frames arrive, from the types published on the topic and on its other transport."""
    if wanted in offered:
        return (
            f"the camera is silent: {topic} has a publisher, but no frame arrives; check the "
            f"driver and input_reliability, and if it is sending, {transport_remedy}"
        )
    if offered and offered[0] in VIDEO_TYPES:
        return f"the camera is silent: {topic} is video, and {CANNOT_CUT}; {DECODE_FIRST}"
    if offered:
        remedy = "check the remapping and image_transport"
        return f"the camera is silent: {topic} carries {offered[0]}, not {wanted}; {remedy}"
    remedy = "change image_transport" if has_sibling else "start the driver, or remap image_raw"
    return f"the camera is silent: nothing publishes {topic}; {remedy}"
