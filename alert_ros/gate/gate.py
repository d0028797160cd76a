"""The gate: everything about a camera's frames that depends on time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple

from alert_ros.gate.companions import Companions, Slot
from alert_ros.gate.decision import OK, Decision, Item, Status
from alert_ros.gate.health import Finding, Health
from alert_ros.gate.load import LoadMonitor
from alert_ros.gate.policy import Policy
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import MODEL_THRESHOLD, Settings
from alert_ros.images.picture import Picture
from alert_ros.model.model import Model


class Companion(NamedTuple):
    topic: str
    message: Any
    #: Whether its frame passed.
    passed: bool


def threshold_of(settings: Settings, model: Model) -> float:
    return model.threshold if settings.threshold == MODEL_THRESHOLD else settings.threshold


class Gate(Generic[Item]):
    """The node and every replay drive one of these.

    It reads no clock: `now` is an arrival time in nanoseconds, and it never runs backwards. Each
    frame that is offered comes back in exactly one decision, at once or from a later call.
    """

    def __init__(
        self, model: Model, settings: Settings, now: int, companions: Iterable[str] = ()
    ) -> None:
        self._policy: Policy[Item] = Policy(settings)
        self._health = Health(self._policy, now)
        self._load = LoadMonitor()
        self._matchers: dict[str, Companions[Any]] = {
            topic: Companions(settings.companion_tolerance) for topic in companions
        }
        self._slots: dict[Decision[Item], list[Slot[Any]]] = {}
        self._matched: list[Companion] = []
        self.configure(model, settings)

    def configure(self, model: Model, settings: Settings) -> list[Decision[Item]]:
        """Change both, or raise AlertError and change nothing. A held frame is decided first."""
        model.region_for(settings.region)
        decisions = self.flush()
        self.model, self.threshold = model, threshold_of(settings, model)
        self.settings = self._policy.settings = settings
        return decisions

    def admit(self, waiting: Sequence[tuple[int, int | None]], now: int, publishers: int) -> int:
        """How many of the waiting frames to skip, so that the newest is not delayed for long.

        Each is given by its stamp and its publisher's sequence number. Losses are counted.
        """
        period = self._policy.timeline.period
        missed = sum(self._load.missed_before(number, stamp, period) for stamp, number in waiting)
        if missed and publishers < 2:
            # A full queue means that they arrived, and were overwritten while we were busy.
            if len(waiting) == self.settings.input_depth > 1:
                self._health.lost_to_overload(missed, now)
            else:
                self._health.lost_in_transport(missed, now)
        if skipped := max(len(waiting) - self._load.affordable, 0):
            self._health.lost_to_overload(skipped, now)
        return skipped

    def camera_changed(self) -> None:
        """The next frame comes from another publisher, which counts its frames anew."""
        self._load.restart()

    def offer(
        self, item: Item, picture: Picture, stamp: int, now: int, scored: ScoredFrame | None = None
    ) -> list[Decision[Item]]:
        """Take a frame. It is scored here, unless a worker has done that."""
        scored = scored or score_frame(picture, self.model, self.settings)
        frame = Decision(item, scored, self.threshold)
        self._slots[frame] = [matcher.expect(stamp) for matcher in self._matchers.values()]
        decisions = self._record(self._policy.offer(frame, stamp, now))
        self._health.received(frame, picture, now)
        return decisions

    def took(self, duration: int) -> None:
        """Note the nanoseconds that a frame took, from its payload to its publication."""
        self._load.took(duration)
        self._health.took(duration)

    @property
    def deadline(self) -> int | None:
        """When to call `tick`, if a frame is being held."""
        return self._policy.deadline

    def tick(self, now: int) -> list[Decision[Item]]:
        return self._record(self._policy.tick(now))

    def flush(self) -> list[Decision[Item]]:
        """Decide the held frame now, as at the end of a recording."""
        return self._record(self._policy.flush())

    def offer_companion(self, topic: str, message: Any, stamp: int) -> None:
        self._match(topic, self._matchers[topic].offer(stamp, message))

    def take_companions(self) -> list[Companion]:
        """Those whose frames have been decided since the last call."""
        matched, self._matched = self._matched, []
        return matched

    def state(self, now: int) -> Finding:
        """For a planner."""
        return self._health.state(now)

    def findings(self, now: int, silence: str, others: Sequence[Finding] = ()) -> list[Finding]:
        """What is wrong, the worst first. `silence` is what to say if no frames arrive."""
        return self._health.findings(now, silence, others)

    def diagnostics(self, now: int, silence: str, others: Sequence[Finding] = ()) -> Status:
        """The findings, the totals since the start, and the rates since the last call."""
        findings = self.findings(now, silence, others)
        values = self._health.values(now) | {"threshold": f"{self.threshold:.4f}"}
        message = " | ".join(finding.message for finding in findings)
        return Status(findings[0].level if findings else OK, message or "ok", values)

    def _record(self, decisions: list[Decision[Item]]) -> list[Decision[Item]]:
        for decision in decisions:
            self._health.decided(decision)
            for topic, slot in zip(self._matchers, self._slots.pop(decision)):
                self._match(topic, Companions.decide(slot, decision.passed))
        return decisions

    def _match(self, topic: str, slot: Slot[Any] | None) -> None:
        if slot:
            self._matched.append(Companion(topic, slot.message, bool(slot.passed)))
