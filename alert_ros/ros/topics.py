"""The names of the gate's topics, derived from the two that users remap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from alert_ros.core.errors import AlertError
from alert_ros.gate.companions import camera_info_topic
from alert_ros.gate.health import PROFILE_REMEDY
from alert_ros.gate.settings import Settings


@dataclass(frozen=True)
class Topics:
    input: str
    output: str
    #: Where each companion, camera_info first, is forwarded to.
    companions: dict[str, str]
    #: The input under the other image transport, to tell a user who chose the wrong one.
    other_transport: str


def derive_topics(settings: Settings, resolve: Callable[[str], str]) -> Topics:
    """`resolve` applies the namespace and remappings. Raises AlertError for a loop."""
    # Resolved first, so that the siblings are those of the user's names.
    camera, gated = resolve("image_raw"), resolve("gated/image_raw")
    compressed = settings.image_transport == "compressed"
    raw = camera.removesuffix("/compressed") if compressed else camera
    other, suffix = (raw, "/compressed") if compressed else (f"{raw}/compressed", "")
    source, output = raw + suffix, gated.removesuffix(suffix) + suffix
    routes = {}
    # With the output beside the input, the camera's own camera_info already is its sibling.
    if camera_info_topic(source) != camera_info_topic(output):
        routes[camera_info_topic(source)] = camera_info_topic(output)
    folder = camera_info_topic(output).removesuffix("/camera_info")
    if not routes:
        folder += "/gated"
    for topic in map(resolve, settings.companion_topics):
        if topic == source:
            raise AlertError(f"companion_topics lists the input {topic} itself")
        routes.setdefault(topic, folder + topic)
    # Derived names can be remapped too, so a loop shows only after resolving those.
    outputs = {resolve(topic) for topic in (output, *routes.values())}
    for topic in outputs.intersection(map(resolve, (source, *routes))):
        raise AlertError(f"{topic} is both an input and an output, which would loop; remap one")
    return Topics(source, output, routes, other)


def explain_silence(topic: str, wanted: str, offered: list[str], has_sibling: bool) -> str:
    """Why no frames arrive, from the types published on the topic and on its other transport."""
    if wanted in offered:
        return (
            f"the camera is silent: {topic} has a publisher, but no frame arrives; check the "
            f"driver and input_reliability, and if it is sending, {PROFILE_REMEDY}"
        )
    if offered:
        remedy = "check the remapping and image_transport"
        return f"the camera is silent: {topic} carries {offered[0]}, not {wanted}; {remedy}"
    remedy = "change image_transport" if has_sibling else "start the driver, or remap image_raw"
    return f"the camera is silent: nothing publishes {topic}; {remedy}"
