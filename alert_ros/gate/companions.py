"""Pairs camera_info and other companion messages with their frames, so that they share a fate."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import Any, NamedTuple

from alert_ros.core.types import SECOND
from alert_ros.gate.timeline import Period

_WAITING_FRAMES = 300
# So many messages wait for their frames, and more while they are small.
_WAITING_MESSAGES, _WAITING_BYTES, _OVERHEAD = 30, 2**20, 200
# Of a period. A little over half, so that jitter leaves no stamp without a nearest one.
_REACH = 0.6
_PATIENCE = 2 * SECOND
# A calibration that has come with each frame is waited for over this many.
_LATE_FRAMES = 3


def camera_info_topic(image_topic: str) -> str:
    """The sibling of an image topic, or of the topic that it is the /compressed of."""
    parent, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{parent}{slash}camera_info"


def is_calibration(topic: str) -> bool:
    return topic.rpartition("/")[2] == "camera_info"


class Companion(NamedTuple):
    topic: str
    message: Any
    #: Whether its frame passed.
    passed: bool
    #: For a calibration that stands in for a frame's own, the stamp to give it.
    stamp: int | None = None


@dataclass(eq=False)
class Slot:
    """A frame's place for one message of one topic."""

    stamp: int
    number: int = 0
    passed: bool | None = None
    message: Any = None
    size: int = 0
    served: bool = False


class _Queue(deque[Slot]):
    """Those of one side that wait for the other."""

    def __init__(self, maxlen: int | None = None) -> None:
        super().__init__(maxlen=maxlen)
        self.period, self.newest, self.size = Period(), 0, 0

    def note(self, stamp: int) -> None:
        if stamp > self.newest > 0:
            self.period.add(stamp - self.newest)
        self.newest = stamp

    def take(self) -> Slot:
        self.size -= self[0].size
        return self.popleft()


class Companions:
    """For one topic. Each frame claims the one message nearest its stamp, whichever comes first.

    Dropped frames claim theirs too, so that those never pass with a neighbour. `offer` and `decide`
    return the companion once both it and its fate are known.
    """

    def __init__(self, topic: str, tolerance: float) -> None:
        self.topic, self._tolerance = topic, round(tolerance * SECOND)
        self._open, self._early = _Queue(_WAITING_FRAMES), _Queue()
        self._frames = self._time = self._time_of_match = 0
        self._latest: Any = None

    def expect(self, stamp: int, time: int) -> Slot:
        """Note a frame's arrival. `time` is on the timeline."""
        if self._open and stamp < self._open[0].stamp:  # a new lap: those will never be filled
            self._open.clear()
        self._frames, self._time = self._frames + 1, time
        self._open.note(stamp)
        slot = Slot(stamp, self._frames)
        if early := self._claim(self._early, stamp):
            self._fill(slot, early.message)
        else:
            self._open.append(slot)
        return slot

    def offer(self, stamp: int, message: Any, size: int = 0) -> Companion | None:
        """Note the arrival of a message of so many bytes."""
        early, self._latest = self._early, message
        early.note(stamp)
        if slot := self._claim(self._open, stamp):
            self._fill(slot, message)
            return self._serve(slot)
        early.append(Slot(stamp, message=message, size=size + _OVERHEAD))
        early.size += size + _OVERHEAD
        while len(early) > _WAITING_MESSAGES and early.size > _WAITING_BYTES:
            early.take()
        return None

    def decide(self, slot: Slot, passed: bool) -> Companion | None:
        slot.passed = passed
        return self._serve(slot)

    @property
    def problem(self) -> str:
        """Why the frames have long gone without their companions, if they have."""
        if self._time - self._time_of_match < max(_PATIENCE, 3 * self._early.period.value):
            return ""
        if not self._early:
            return f"nothing arrives on the companion {self.topic}; check its name and its driver"
        return (
            f"no stamp on the companion {self.topic} matches a frame's; synchronise the two, or "
            "raise companion_tolerance"
        )

    def _fill(self, slot: Slot, message: Any) -> None:
        slot.message, self._time_of_match = message, self._time

    def _serve(self, slot: Slot) -> Companion | None:
        if slot.served or slot.passed is None or slot.message is None:
            return None
        return Companion(self.topic, slot.message, slot.passed)

    def _claim(self, queue: _Queue, stamp: int) -> Slot | None:
        """Take the nearest entry, and forget the older ones that it has overtaken."""
        if not queue:
            return None
        if not (stamp and queue[-1].stamp):  # some drivers leave stamps at zero
            nearest = len(queue) - 1
        else:
            # Further than half a period, a nearer one is still to come, or has been lost.
            periods = (side.period.value for side in (self._open, self._early))
            reach = min([self._tolerance, *(_REACH * period for period in periods if period)])
            distances = [abs(slot.stamp - stamp) for slot in queue]
            if (least := min(distances)) > reach:
                return None
            nearest = distances.index(least)
        for _ in range(nearest):
            queue.take()
        return queue.take()


class Calibrations(Companions):
    """For camera_info, which holds until it changes. Many drivers send it once, or on a timer.

    A frame that will get none of its own passes with the latest.
    """

    def __init__(self, topic: str, tolerance: float) -> None:
        super().__init__(topic, tolerance)
        self._last_filled = self._frames_at_match = 0
        self._comes_with_frames = False

    def decide(self, slot: Slot, passed: bool) -> Companion | None:
        is_due = self._comes_with_frames and self._frames - self._frames_at_match <= _LATE_FRAMES
        if not passed or slot.message is not None or self._latest is None or is_due:
            return super().decide(slot, passed)
        slot.served = True
        return Companion(self.topic, self._latest, True, slot.stamp)

    @property
    def problem(self) -> str:
        return super().problem if self._latest is None else ""

    def _fill(self, slot: Slot, message: Any) -> None:
        super()._fill(slot, message)
        self._comes_with_frames = slot.number == self._last_filled + 1
        self._last_filled, self._frames_at_match = slot.number, self._frames
