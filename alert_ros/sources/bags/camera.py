"""One camera of a bag, as a stream of frames."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.images.messages import COMPRESSED_IMAGE, IMAGE, Header, read_image
from alert_ros.images.picture import Picture
from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.storage import Message
from alert_ros.sources.source import Frame, Source

_MASK_TOLERANCE = 1_000_000  # a mask carries its frame's own stamp, at most rounded


def picture_of(message: Message) -> tuple[Header, Picture]:
    return read_image(message.data, message.channel.type_name, ros1=message.channel.ros1)


class BagCamera(Source):
    timed = True

    def __init__(
        self,
        path: Path,
        topic: str | None = None,
        truth_topic: str | None = None,
        mask_topic: str | None = None,
    ) -> None:
        self.path = path
        self.bag = Bag(path)
        self._image_counts: Counter[str] = Counter()
        for channel, messages in self.bag.counts.items():
            if messages and channel.type_name in (IMAGE, COMPRESSED_IMAGE):
                self._image_counts[channel.topic] += messages
        self._masks = {
            role: self._image_topic(name)
            for role, name in {"truth": truth_topic, "recorded": mask_topic}.items()
            if name
        }
        self.topic = self._image_topic(topic) if topic else self._only_camera()
        self.count = self._image_counts[self.topic]

    def __iter__(self) -> Iterator[Frame]:
        masks = {role: _MaskTrack(self.bag, topic) for role, topic in self._masks.items()}
        name = str(self.path)
        for index, message in enumerate(self.bag.messages([self.topic])):
            header, picture = picture_of(message)
            found: dict[str, Any] = {role: track.at(header.stamp) for role, track in masks.items()}
            yield Frame(str(index), picture, name, name, header.stamp, message.time, **found)

    @property
    def labelled(self) -> int:
        return min(self.count, self._image_counts[self._masks.get("truth", self.topic)])

    @property
    def files(self) -> list[Path]:
        return [self.path, self.bag.files[0].with_name("metadata.yaml"), *self.bag.files]

    def _image_topic(self, name: str) -> str:
        for wanted in (name, f"{name}/compressed"):
            for topic in self._image_counts:
                if topic.lstrip("/") == wanted.lstrip("/"):
                    return topic
        others = ", ".join(sorted(self._image_counts)) or "no topic"
        raise AlertError(f"{self.path}: has no images on {name}; it has them on {others}")

    def _only_camera(self) -> str:
        topics = sorted(self._image_counts.keys() - self._masks.values())
        if not topics:
            raise AlertError(f"{self.path}: holds no Image or CompressedImage messages")
        # With nothing but depth, one is taken, and its frames then say why they are no use.
        cameras = topics if len(topics) == 1 else [t for t in topics if not self._is_depth(t)]
        if len(cameras) > 1:
            listed = ", ".join(cameras)
            raise AlertError(f"{self.path}: has several cameras; pick one with --topic: {listed}")
        return (cameras or topics)[0]

    def _is_depth(self, topic: str) -> bool:
        try:
            picture_of(next(self.bag.messages([topic])))[1].samples(reduced=True)
        except FrameError as error:
            return error.kind == "depth"
        return False


class _MaskTrack:
    """Walks a mask topic beside the camera's, however much later the masks were recorded."""

    def __init__(self, bag: Bag, topic: str) -> None:
        self._masks = map(picture_of, bag.messages([topic]))
        self._next = next(self._masks, None)

    def at(self, stamp: int) -> Picture | None:
        while self._next and self._next[0].stamp <= stamp + _MASK_TOLERANCE:
            (header, mask), self._next = self._next, next(self._masks, None)
            if header.stamp >= stamp - _MASK_TOLERANCE:
                return mask
        return None
