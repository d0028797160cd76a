"""One camera of a bag, as a stream of frames."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.images.compressed import CompressedImage
from alert_ros.images.deep import DeepCamera
from alert_ros.images.messages import COMPRESSED_IMAGE, IMAGE, VIDEO_TYPES, Header, read_image
from alert_ros.images.picture import Picture
from alert_ros.images.video import VideoPacket
from alert_ros.sources.bags.bag import Bag
from alert_ros.sources.bags.channel import Message
from alert_ros.sources.folder import ImageFile
from alert_ros.sources.labels.label_map import LabelMap
from alert_ros.sources.labels.painted import PaintedMask
from alert_ros.sources.source import Frame, Source

if TYPE_CHECKING:
    from alert_ros.sources.bags.video import StreamDecoder

_SAMPLE_OF_MESSAGES = 240
_MASK_TOLERANCE = 1_000_000  # a mask carries its frame's own stamp, at most rounded
# The endings of a camera's topics, from the one that is best to read.
_TRANSPORTS = ("", "/compressed", "/ffmpeg", "/foxglove", "/h264", "/h265", "/zstd")
_log = logging.getLogger(__name__)


def picture_of(message: Message) -> tuple[Header, Picture]:
    return read_image(message.data, message.channel.type_name, ros1=message.channel.ros1)


def _transport_of(topic: str) -> str:
    return next(ending for ending in _TRANSPORTS[::-1] if topic.endswith(ending))


def _base_of(topic: str) -> str:
    return topic.removesuffix(_transport_of(topic))


class BagCamera(Source):
    timed = True

    def __init__(
        self,
        path: Path,
        topic: str | None = None,
        truth_topic: str | None = None,
        mask_topic: str | None = None,
        infrared: bool = False,
        labels: LabelMap | None = None,
    ) -> None:
        self.path = path
        self._infrared = infrared
        self._labels = labels
        self._has_warned = False
        self.bag = Bag(path)
        self._image_counts: Counter[str] = Counter()
        for channel, messages in self.bag.counts.items():
            is_camera = channel.type_name in (IMAGE, COMPRESSED_IMAGE, *VIDEO_TYPES)
            if messages and is_camera and channel.encoding in ("cdr", "ros1"):
                self._image_counts[channel.topic] += messages
        self._masks = {
            role: self._image_topic(name)
            for role, name in {"truth": truth_topic, "recorded": mask_topic}.items()
            if name
        }
        self.topic = self._image_topic(topic) if topic else self._only_camera()
        self.count = self._image_counts[self.topic]
        if self.first_packet:  # a frame may take several messages
            sample = list(islice(self._as_recorded(), _SAMPLE_OF_MESSAGES))
            frames = len(list(self._decoder().whole_frames(sample)))
            self.count = math.ceil(self.count * frames / len(sample))

    def __iter__(self) -> Iterator[Frame]:
        masks = {role: _MaskTrack(self.bag, topic) for role, topic in self._masks.items()}
        camera = DeepCamera()
        for frame in self._decoded() if self.first_packet else self._as_recorded():
            frame.picture = camera.read(frame.picture, frame.stamp or 0, self._infrared)
            found = {role: track.at(frame.stamp or 0) for role, track in masks.items()}
            frame.recorded = found.get("recorded")
            if truth := found.get("truth"):
                frame.truth = PaintedMask(truth, self._labels)
            yield frame

    @cached_property
    def first_packet(self) -> VideoPacket | None:
        """If the camera was recorded as a video stream."""
        picture = self._first_picture(self.topic)
        return picture if isinstance(picture, VideoPacket) else None

    @property
    def other_transports(self) -> list[str]:
        """The topics on which the same camera was also recorded."""
        others = self._image_counts.keys() - {self.topic, *self._masks.values()}
        return sorted(topic for topic in others if _base_of(topic) == _base_of(self.topic))

    def is_video(self, topic: str) -> bool:
        return isinstance(self._first_picture(topic), VideoPacket)

    @property
    def labelled(self) -> int:
        return min(self.count, self._image_counts[self._masks.get("truth", self.topic)])

    @property
    def files(self) -> list[Path]:
        return [self.path, self.bag.files[0].with_name("metadata.yaml"), *self.bag.files]

    @property
    def protected(self) -> list[Path]:
        return [*self.files, self._labels.path] if self._labels else self.files

    def _as_recorded(self) -> Iterator[Frame]:
        name = str(self.path)
        for index, message in enumerate(self.bag.messages([self.topic])):
            header, picture = picture_of(message)
            yield Frame(str(index), picture, name, name, header.stamp, message.time)

    def _decoder(self) -> StreamDecoder:
        from alert_ros.sources.bags.video import StreamDecoder  # late: PyAV is slow to import

        assert self.first_packet
        return StreamDecoder(self.first_packet, f"{self.path}, {self.topic}")

    def _decoded(self) -> Iterator[Frame]:
        decoder = self._decoder()
        yield from decoder.decode(self._as_recorded())
        if decoder.loss and not self._has_warned:
            self._has_warned = True
            _log.warning(decoder.loss)

    def _image_topic(self, name: str) -> str:
        for wanted in (name + ending for ending in _TRANSPORTS):
            for topic in self._image_counts:
                if topic.lstrip("/") == wanted.lstrip("/"):
                    return topic
        others = ", ".join(sorted(self._image_counts)) or "no topic"
        raise AlertError(f"{self.path}: has no images on {name}; it has them on {others}")

    def _only_camera(self) -> str:
        topics = sorted(self._image_counts.keys() - self._masks.values())
        if not topics:
            raise AlertError(f"{self.path}: holds no Image, CompressedImage or video messages")
        # With nothing but depth, one is taken, and its frames then say why they are no use.
        cameras = topics if len(topics) == 1 else [t for t in topics if not self._is_depth(t)]
        cameras = self._one_transport_each(cameras)
        if len(cameras) > 1:
            listed = ", ".join(cameras)
            raise AlertError(f"{self.path}: has several cameras; pick one with --topic: {listed}")
        return (cameras or topics)[0]

    def _one_transport_each(self, topics: list[str]) -> list[str]:
        """Of a camera that was recorded in several, the best that has nearly all of its frames."""
        cameras: dict[str, list[str]] = {}
        for topic in sorted(topics, key=lambda topic: _TRANSPORTS.index(_transport_of(topic))):
            cameras.setdefault(_base_of(topic), []).append(topic)
        counts = self._image_counts
        return sorted(
            next(topic for topic in own if counts[topic] >= 0.9 * max(map(counts.__getitem__, own)))
            for own in cameras.values()
        )

    def _first_picture(self, topic: str) -> Picture | None:
        return next((picture_of(message)[1] for message in self.bag.messages([topic])), None)

    def _is_depth(self, topic: str) -> bool:
        try:
            if picture := self._first_picture(topic):
                (picture.as_infrared() if self._infrared else picture).samples(detail=1)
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
                if isinstance(mask, CompressedImage) and mask.has_palette:
                    return ImageFile(mask.data)  # which keeps the palette's ids
                return mask
        return None
