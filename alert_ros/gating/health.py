"""What the gate has seen, as counts and as findings that name their remedy."""

from __future__ import annotations

from collections import Counter, deque
from contextlib import suppress
from typing import Any, NamedTuple

from alert_ros.errors import FrameError
from alert_ros.frames.picture import Picture
from alert_ros.frames.wire import SECOND
from alert_ros.gating.judge import Verdict
from alert_ros.gating.policy import ACTIONS, Decision, Policy
from alert_ros.gating.state import ForcedState

OK, WARN, ERROR, STALE = range(4)  # as in diagnostic_msgs/DiagnosticStatus
_MEMORY = 5 * SECOND  # for which a passing trouble stays in the report
_LONG_RUN = 2 * SECOND
_PROFILE = "give the camera driver config/fastdds_large_images.xml (see docs/node.md)"


class Finding(NamedTuple):
    level: int
    message: str


class Health:
    """`now` is always an arrival time in nanoseconds."""

    def __init__(self, policy: Policy[Any], now: int) -> None:
        self._policy = policy
        self._forced = ForcedState()
        self.counts: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()
        self._reported: tuple[int, Counter[str]] = (now, Counter())
        self._latencies: deque[int] = deque(maxlen=100)
        self._troubles: dict[str, tuple[int, Finding]] = {}
        self._run: tuple[int, str] | None = None  # when frames turned unreliable, and why now
        self._last_frame: int | None = None
        self._brightest_16_bit = 0

    def received(self, verdict: Verdict, now: int) -> None:
        self.counts["received"] += 1
        self._last_frame = now
        if verdict.score is None:
            self._errors[verdict.cause] += 1
            message = f"frames cannot be decoded, and pass unscored: {verdict.error}"
            self._note("decoding", now, ERROR, f"{message}; check the camera driver and the topic")
        elif verdict.cause:
            self.counts["below threshold"] += 1
            self._run = (self._run[0] if self._run else self._policy.timeline.now, verdict.cause)
        else:
            self._run = None

    def decided(self, decision: Decision[Any]) -> None:
        self.counts[decision.action] += 1
        self.counts["passed"] += decision.passed
        self._forced.update(decision)

    def took(self, duration: int) -> None:
        self._latencies.append(duration)

    def lost_in_transport(self, count: int, now: int) -> None:
        self.counts["lost in transport"] += count
        self._note("transport", now, WARN, f"frames are lost in transport; {_PROFILE}")

    def lost_to_overload(self, count: int, now: int) -> None:
        self.counts["lost to overload"] += count
        remedy = "lower the camera's rate or size, or free some CPU"
        self._note("overload", now, WARN, f"frames are lost to overload; {remedy}")

    def inspect_bits(self, picture: Picture) -> None:
        """Track how much of their range 16-bit frames use."""
        with suppress(FrameError):
            if picture.claims_16_bits and (samples := picture.samples()[0]).dtype.itemsize == 2:
                self._brightest_16_bit = max(self._brightest_16_bit, int(samples[::3, ::3].max()))

    def state(self, now: int) -> Finding:
        """For a planner."""
        patience = max(SECOND, 3 * self._policy.timeline.period)
        if self._last_frame is None or now - self._last_frame > patience:
            return Finding(STALE, "no input")
        if self._forced.active:
            return Finding(WARN, "unreliable frames are being forced through")
        return Finding(OK, "ok")

    def findings(self, now: int, silence: str, others: list[Finding]) -> list[Finding]:
        """The worst first. `silence` is what to say if no frames arrive."""
        if self.state(now).level == STALE:
            return [Finding(ERROR, silence)]
        found = [finding for when, finding in self._troubles.values() if now - when < _MEMORY]
        found += others
        bits = self._brightest_16_bit.bit_length()
        suggested = max(8, bits + bits % 2)
        if bits and suggested < self._policy.settings.bit_depth:
            message = f"the top bits of the 16-bit frames stay unused; try bit_depth {suggested}"
            found.append(Finding(WARN, message))
        if self._run and self._policy.timeline.now - self._run[0] >= _LONG_RUN:
            remedy = "check the lens and the exposure, or train the gate on this scene"
            found.append(
                Finding(WARN, f"a long run of unreliable frames ({self._run[1]}); {remedy}")
            )
        if self._policy.too_slow:
            found.append(Finding(WARN, self._policy.too_slow))
        return sorted(found, key=lambda finding: -finding.level) or [Finding(OK, "ok")]

    def values(self, now: int) -> dict[str, str]:
        """Totals since the start, and rates since the last call."""
        then, before = self._reported
        self._reported = (now, self.counts.copy())
        seconds = max(now - then, 1) / SECOND
        totals = ["received", *ACTIONS, "below threshold", "lost in transport", "lost to overload"]
        return {
            "input rate (Hz)": f"{(self.counts['received'] - before['received']) / seconds:.1f}",
            "output rate (Hz)": f"{(self.counts['passed'] - before['passed']) / seconds:.1f}",
            "latency (ms)": f"{sum(self._latencies) / max(len(self._latencies), 1) / 1e6:.2f}",
            "threshold": f"{self._policy.threshold:.4f}",
            **{name: str(self.counts[name]) for name in totals},
            **{f"unscored: {kind}": str(count) for kind, count in self._errors.items()},
        }

    def _note(self, trouble: str, now: int, level: int, message: str) -> None:
        self._troubles[trouble] = (now, Finding(level, message))


def explain_silence(topic: str, wanted: str, offered: list[str], has_sibling: bool) -> str:
    """Why no frames arrive, from the types published on the topic and on its other transport."""
    if wanted in offered:
        return (
            f"the camera is silent: {topic} has a publisher, but no frame arrives; check the "
            f"driver and input_reliability, and if it is sending, {_PROFILE}"
        )
    if offered:
        remedy = "check the remapping and image_transport"
        return f"the camera is silent: {topic} carries {offered[0]}, not {wanted}; {remedy}"
    remedy = "change image_transport" if has_sibling else "start the driver, or remap image_raw"
    return f"the camera is silent: nothing publishes {topic}; {remedy}"
