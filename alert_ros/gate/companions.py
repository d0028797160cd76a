"""Pairs camera_info and other companion messages with their frames, so that they share a fate."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from alert_ros.core.types import SECOND

Message = TypeVar("Message")
# Small records of frames wait longer than messages, which may be megabytes each.
_WAITING_FRAMES = 300
_WAITING_MESSAGES = 30


def camera_info_topic(image_topic: str) -> str:
    """The sibling of an image topic, or of the topic that it is the /compressed of."""
    parent, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{parent}{slash}camera_info"


@dataclass(eq=False)
class Slot(Generic[Message]):
    """A frame's place for one message of one topic."""

    stamp: int
    passed: bool | None = None
    message: Message | None = None


class Companions(Generic[Message]):
    """For one topic. Each frame claims the one message nearest its stamp, whichever comes first.

    Dropped frames claim theirs too, so that those never pass with a neighbour. `offer` and `decide`
    return the slot once it has both its message and its fate.
    """

    def __init__(self, tolerance: float) -> None:
        self._tolerance = round(tolerance * SECOND)
        self._open: deque[Slot[Message]] = deque(maxlen=_WAITING_FRAMES)
        self._early: deque[Slot[Message]] = deque(maxlen=_WAITING_MESSAGES)

    def expect(self, stamp: int) -> Slot[Message]:
        """Note a frame's arrival."""
        if self._open and stamp < self._open[-1].stamp:  # a new lap: those will never be filled
            self._open.clear()
        slot = self._claim(self._early, stamp)
        if slot is None:
            self._open.append(slot := Slot(stamp))
        return slot

    def offer(self, stamp: int, message: Message) -> Slot[Message] | None:
        """Note a message's arrival."""
        slot = self._claim(self._open, stamp)
        if slot is None:
            self._early.append(Slot(stamp, message=message))
            return None
        slot.message = message
        return None if slot.passed is None else slot

    @staticmethod
    def decide(slot: Slot[Message], passed: bool) -> Slot[Message] | None:
        slot.passed = passed
        return None if slot.message is None else slot

    def _claim(self, queue: deque[Slot[Message]], stamp: int) -> Slot[Message] | None:
        """Take the nearest entry, and forget the older ones that it has overtaken."""
        # Some drivers leave stamps at zero; those pair with the newest on the other side.
        distances = [abs(slot.stamp - stamp) if slot.stamp and stamp else 0 for slot in queue]
        if not distances or (least := min(distances)) > self._tolerance:
            return None
        for _ in range(len(queue) - 1 - distances[::-1].index(least)):
            queue.popleft()
        return queue.popleft()
