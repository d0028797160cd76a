"""A stream of frames, whatever holds it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from alert_ros.images.picture import Picture
from alert_ros.sources.labels.truth import Truth


@dataclass
class Frame:
    #: A folder's relative path, or an index.
    name: str
    picture: Picture
    #: The path of the folder, video or bag.
    source: str
    #: Frames of one group may be near copies.
    group: str
    #: In nanoseconds; None for images from a folder.
    stamp: int | None = None
    #: When it was recorded, in nanoseconds.
    arrival: int = 0
    #: The true mask, and the mask that a segmenter gave at the time, where they are known.
    truth: Truth | None = None
    recorded: Picture | None = None
    #: Where the true mask is, or should be, for messages.
    truth_name: str = "on the truth topic"
    #: Its place in a table, or in a replay.
    row: int = 0

    @property
    def label(self) -> str:
        """For messages."""
        if self.stamp is not None:
            return f"{self.source}, frame {self.name}"
        source = Path(self.source)
        return str((source if source.is_dir() else source.parent) / self.name)


class Source(ABC):
    """Can be iterated more than once."""

    path: Path
    #: The number of frames; for a video, its header's estimate.
    count: int
    #: Whether its frames have stamps.
    timed = False

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def spread(self, count: int, most_read: int) -> Iterator[Frame]:
        """About so many frames at even steps. A stream is read only so far for them."""
        read = min(self.count, most_read)
        return islice(self, 0, read, max(read // count, 1))

    @property
    def names(self) -> list[str]:
        """Of frames that have no stamps."""
        return [frame.name for frame in self]

    @property
    def labelled(self) -> int:
        """About how many frames have a true mask, if any has."""
        return self.count

    @property
    def files(self) -> list[Path]:
        return [self.path]

    @property
    def protected(self) -> list[Path]:
        """What must not be overwritten."""
        return self.files
