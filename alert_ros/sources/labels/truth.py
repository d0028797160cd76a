"""A frame's true mask, whatever holds it, and the numbering of classes that are known by name."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from alert_ros.core.errors import FrameError
from alert_ros.core.types import Array
from alert_ros.sources.labels.label_map import LabelMap

BACKGROUND_NAMES = ("background", "_background_", "__background__")
#: Isaac Sim's word for what nobody has given a class.
UNLABELLED_NAME = "unlabelled"


class Truth(ABC):
    @abstractmethod
    def class_ids(self, width: int, height: int) -> Array:
        """For a frame of that size, which only some forms need. Raises FrameError."""


@dataclass(frozen=True)
class Numbering:
    """Class ids by name in lower case."""

    ids: dict[str, int]
    #: For pixels of no class.
    background: int = 0
    ignore: int = 255
    #: For messages.
    origin: str = "the label map"

    @classmethod
    def in_order(cls, names: Iterable[str], ignore: int) -> Numbering:
        """From 1, since 0 is the background."""
        classes = [name for name in names if name not in (*BACKGROUND_NAMES, UNLABELLED_NAME)]
        return cls({name: number for number, name in enumerate(classes, 1)}, 0, ignore)

    @classmethod
    def of_label_map(cls, labels: LabelMap, used: Iterable[str], ignore: int) -> Numbering:
        """If a class that is `used` has the id 0, what lies between the classes is unlabelled."""
        takes_zero = any(labels.names.get(name) == 0 for name in used)
        named = [labels.names[name] for name in BACKGROUND_NAMES if name in labels.names]
        background = named[0] if named else ignore if takes_zero else 0
        return cls(labels.names, background, ignore, str(labels.path))

    def id_of(self, name: str) -> int:
        if name in self.ids:
            return self.ids[name]
        if name in BACKGROUND_NAMES:
            return self.background
        if name == UNLABELLED_NAME:
            return self.ignore
        raise FrameError("bad_mask", f"its class {name!r} is not in {self.origin}")
