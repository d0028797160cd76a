"""The gate: everything about a camera's frames that depends on time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Generic, NamedTuple

from alert_ros.gate.companions import Calibrations, Companion, Companions, Slot, is_calibration
from alert_ros.gate.decision import ERROR, OK, WARN, Decision, Item, Status
from alert_ros.gate.frozen import FreezeWatch
from alert_ros.gate.health import Health
from alert_ros.gate.lateness import LatenessWatch
from alert_ros.gate.lens import LensWatch
from alert_ros.gate.link import LinkWatch
from alert_ros.gate.load import LoadMonitor, Waiting
from alert_ros.gate.misfit import MisfitWatch
from alert_ros.gate.policy import Policy
from alert_ros.gate.scoring import ScoredFrame, score_frame
from alert_ros.gate.settings import MODEL_THRESHOLD, Settings
from alert_ros.gate.state import Finding, State
from alert_ros.images.deep import DeepCamera, DeepPicture
from alert_ros.images.picture import Picture
from alert_ros.model.grades import DEAD_LEVEL
from alert_ros.model.model import Model


class Surroundings(NamedTuple):
    """What only the caller can know, in words."""

    #: What to say if no frames arrive.
    silence: str = "the camera is silent"
    #: What to do about frames that are lost on their way in.
    transport_remedy: str = ""
    #: Why passed frames do not reach a subscriber, if they do not.
    blockage: str = ""
    #: For each companion that cannot be forwarded, why not.
    unforwarded: tuple[tuple[str, str], ...] = ()


def threshold_of(settings: Settings, model: Model) -> float:
    return model.threshold if settings.threshold == MODEL_THRESHOLD else settings.threshold


class Gate(Generic[Item]):
    """The node and every replay drive one of these.

    It reads no clock: `now` is an arrival time in nanoseconds, and it never runs backwards. Each
    frame that is offered comes back in exactly one decision, at once or from a later call.
    `companions` are topics that must be there; the camera's own `calibration` need not be.
    Unless it `is_stream`, one frame says nothing of the next.
    """

    def __init__(
        self,
        model: Model,
        settings: Settings,
        now: int,
        companions: Iterable[str] = (),
        calibration: str | None = None,
        is_stream: bool = True,
    ) -> None:
        self._is_stream = is_stream
        self._link = LinkWatch()
        self._lateness = LatenessWatch()
        self.surroundings = Surroundings()
        self._now, self._required = now, list(companions)
        self._policy: Policy[Item] = Policy(settings)
        self._state, self._health, self._load = State(), Health(now), LoadMonitor()
        self._camera, self._most_bits = DeepCamera(), 0
        self._freeze, self._lens = FreezeWatch(), LensWatch()
        self._matchers = {
            topic: (Calibrations if is_calibration(topic) else Companions)(
                topic, settings.companion_tolerance
            )
            for topic in filter(None, [calibration, *self._required])
        }
        self._slots: dict[Decision[Item], list[Slot]] = {}
        self._matched: list[Companion] = []
        self.configure(model, settings)

    def configure(self, model: Model, settings: Settings) -> list[Decision[Item]]:
        """Change both, or raise AlertError and change nothing. A held frame is decided first."""
        self._lens.configure(model, model.region_for(settings.region))
        decisions = self.flush()
        self._misfit = MisfitWatch()
        self.model, self.threshold = model, threshold_of(settings, model)
        self.settings = self._policy.settings = settings
        self._state.floor = min(model.dead_score or DEAD_LEVEL, model.threshold)
        return decisions

    def admit(self, waiting: Sequence[Waiting], now: int, publishers: int) -> int:
        """How many of the waiting frames to skip, so that the newest is not delayed for long."""
        # A full queue means that they arrived, and were overwritten while we were busy.
        is_full = len(waiting) >= self.settings.input_depth > 1
        if (missed := self._load.missed(waiting, is_full)) and publishers < 2:
            if is_full:
                self._health.lost_to_overload(missed, now)
            else:
                self._health.lost_in_transport(missed, now, self.surroundings.transport_remedy)
        if skipped := max(len(waiting) - self._load.affordable, 0):
            self._health.lost_to_overload(skipped, now)
        return skipped

    def camera_changed(self) -> None:
        """The next frame comes from another publisher, with a count and levels of its own."""
        self._load.restart()
        self._lateness = LatenessWatch()
        self._link = LinkWatch()
        self._camera, self._most_bits = DeepCamera(), 0

    def offer(
        self,
        item: Item,
        picture: Picture,
        stamp: int,
        now: int,
        scored: ScoredFrame | None = None,
        clock: int | None = None,
    ) -> list[Decision[Item]]:
        """Take a frame. It is scored here, unless a worker has done that.

        `clock` is the time of its arrival as a live camera would stamp it, where that is known.
        """
        self._now, timeline = now, self._policy.timeline
        if not scored:
            picture = self._camera.read(picture, stamp, self.settings.infrared)
            scored = score_frame(picture, self.model, self.settings)
        if self._is_stream:
            scored = self._link.checked(scored, timeline.now)
        frame = Decision(item, scored, self.threshold, now)
        if isinstance(picture, DeepPicture):
            self._most_bits = max(self._most_bits, picture.found.bits)
            frame.range_is_a_guess = picture.found.is_a_guess and not self.settings.bit_depth
        decisions = self._policy.offer(frame, stamp)
        if clock is not None:
            is_late = self._lateness.is_late(stamp, clock, timeline.stamp_is_fresh)
            frame.late = is_late and not self.settings.use_sim_time
        may_repeat = self.settings.use_sim_time and timeline.stamp_is_fresh
        frame.frozen = self._freeze.is_frozen(scored, frame.time, may_repeat)
        self._lens.look(scored, frame.time)
        self._slots[frame] = [each.expect(stamp, frame.time) for each in self._matchers.values()]
        self._misfit.received(frame)
        self._state.received(frame)
        self._health.received(frame)
        return self._record(decisions)

    def took(self, duration: int) -> None:
        """Note the nanoseconds of work on a frame, from its payload to its publication."""
        self._load.took(duration)
        self._health.took(duration)

    @property
    def deadline(self) -> int | None:
        """When to call `tick`, if a frame is being held."""
        return self._policy.deadline

    def tick(self, now: int) -> list[Decision[Item]]:
        self._now = now
        return self._record(self._policy.tick(now))

    def flush(self) -> list[Decision[Item]]:
        """Decide the held frame now, as at the end of a recording."""
        return self._record(self._policy.flush())

    def offer_companion(self, topic: str, message: Any, stamp: int, size: int = 0) -> None:
        if companion := self._matchers[topic].offer(stamp, message, size):
            self._matched.append(companion)

    def take_companions(self) -> list[Companion]:
        """Those whose frames have been decided since the last call."""
        matched, self._matched = self._matched, []
        return matched

    def state(self, now: int) -> Finding:
        """For a planner."""
        return self._state.at(now, self._policy.window, self.surroundings.blockage)

    def findings(self, now: int) -> list[Finding]:
        """What is wrong, the worst first."""
        if self._state.is_silent(now):
            return [Finding(ERROR, self.surroundings.silence, "silence")]
        unused_bits = (
            f"the top bits of the 16-bit frames stay unused; try bit_depth {self._most_bits}, or 0"
        )
        warnings = {
            "bit depth": unused_bits * (0 < self._most_bits < self.settings.bit_depth),
            "output": self.surroundings.blockage,
            "lens": self._lens.problem,
            "misfit": self._misfit.problem,
            "slow camera": self._policy.too_slow,
            **{topic: self._matchers[topic].problem for topic in self._required},
            **dict(self.surroundings.unforwarded),
        }
        found = self._health.findings(now) + self._state.findings
        found += [Finding(WARN, text, name) for name, text in warnings.items() if text]
        return sorted(found, key=lambda finding: -finding.level)

    def diagnostics(self, now: int) -> Status:
        """The findings, the totals since the start, and the rates since the last call."""
        findings = self.findings(now)
        if not findings and (state := self.state(now)).level == WARN:
            findings = [state]
        values = self._health.values(now)
        if self._lateness.age is not None:
            values["age (ms)"] = f"{self._lateness.age / 1e6:.0f}"
        values |= {"threshold": f"{self.threshold:.4f}", "model": self.model.name}
        message = " | ".join(finding.message for finding in findings)
        return Status(findings[0].level if findings else OK, message or "ok", values)

    def _record(self, decisions: list[Decision[Item]]) -> list[Decision[Item]]:
        for decision in decisions:
            self._state.decided(decision, self._now)
            self._health.decided(decision, self._now)
            for matcher, slot in zip(self._matchers.values(), self._slots.pop(decision)):
                if companion := matcher.decide(slot, decision.passed):
                    self._matched.append(companion)
        return decisions
