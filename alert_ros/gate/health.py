"""What the gate has seen, as counts and as findings that name their remedy."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from alert_ros.core.errors import FrameError
from alert_ros.core.types import SECOND
from alert_ros.gate.decision import ACTIONS, ERROR, OK, STALE, WARN, Decision
from alert_ros.gate.policy import Policy
from alert_ros.gate.state import ForcedState
from alert_ros.images.picture import Picture
from alert_ros.model.prediction import HARD_SCENE

_MEMORY = 5 * SECOND  # for which a passing problem stays in the report
_LONG_RUN = 2 * SECOND
_LONG_UNFAMILIAR = 4 * SECOND
_UNFAMILIAR = "the scene is unfamiliar, so only damage is judged; train the gate on this scene too"
PROFILE_REMEDY = "give the camera driver config/fastdds_large_images.xml (see docs/node.md)"


class Finding(NamedTuple):
    level: int
    message: str
    #: The same for every finding about one problem, whatever its details.
    problem: str = ""


class Health:
    """`now` is always an arrival time in nanoseconds."""

    def __init__(self, policy: Policy[Any], now: int) -> None:
        self._policy = policy
        self._forced = ForcedState()
        self.counts: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()
        self._reported: tuple[int, Counter[str]] = (now, Counter())
        self._latencies: deque[int] = deque(maxlen=100)
        self._recent: dict[str, tuple[int, Finding]] = {}
        self._run: tuple[int, str] | None = None  # when frames turned unreliable, and why now
        self._last_frame: int | None = None
        self._latest: Picture | None = None
        self._brightest_16_bit = self._unfamiliar = self._time = 0

    def received(self, frame: Decision[Any], picture: Picture, now: int) -> None:
        self.counts["received"] += 1
        self.counts["unfamiliar"] += not frame.familiar
        self._last_frame, self._latest = now, picture
        # It falls again while the scene is familiar, so one such frame does not end the finding.
        step = min(frame.time - self._time, SECOND) * (-1 if frame.familiar else 1)
        self._unfamiliar = min(max(self._unfamiliar + step, 0), 2 * _LONG_UNFAMILIAR)
        self._time = frame.time
        if error := frame.scored.error:
            self._errors[error.kind] += 1
            message = f"frames cannot be decoded, and pass unscored: {error}"
            self._note("decoding", now, ERROR, f"{message}; check the camera driver and the topic")
        elif frame.unreliable:
            self.counts["below threshold"] += 1
            self._run = (self._run[0] if self._run else frame.time, frame.cause)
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
        self._note("transport", now, WARN, f"frames are lost in transport; {PROFILE_REMEDY}")

    def lost_to_overload(self, count: int, now: int) -> None:
        self.counts["lost to overload"] += count
        remedy = "lower the camera's rate or size, or free some CPU"
        self._note("overload", now, WARN, f"frames are lost to overload; {remedy}")

    def state(self, now: int) -> Finding:
        """For a planner."""
        patience = max(SECOND, 3 * self._policy.timeline.period)
        if self._last_frame is None or now - self._last_frame > patience:
            return Finding(STALE, "no input")
        if self._forced.active:
            return Finding(WARN, "unreliable frames are being forced through")
        return Finding(OK, "ok")

    def findings(self, now: int, silence: str, others: Sequence[Finding]) -> list[Finding]:
        if self.state(now).level == STALE:
            return [Finding(ERROR, silence, "silence")]
        found = [finding for when, finding in self._recent.values() if now - when < _MEMORY]
        warnings = {
            "bit depth": self._unused_bits(),
            "long run": self._long_run(),
            "unfamiliar": _UNFAMILIAR if self._unfamiliar >= _LONG_UNFAMILIAR else "",
            "slow camera": self._policy.too_slow,
        }
        found += [*others, *(Finding(WARN, text, name) for name, text in warnings.items() if text)]
        return sorted(found, key=lambda finding: -finding.level)

    def values(self, now: int) -> dict[str, str]:
        """Totals since the start, and rates since the last call."""
        then, before = self._reported
        self._reported = (now, self.counts.copy())
        seconds = max(now - then, 1) / SECOND
        losses = ("lost in transport", "lost to overload")
        totals = ("received", *ACTIONS, "below threshold", "unfamiliar", *losses)
        return {
            "input rate (Hz)": f"{(self.counts['received'] - before['received']) / seconds:.1f}",
            "output rate (Hz)": f"{(self.counts['passed'] - before['passed']) / seconds:.1f}",
            "latency (ms)": f"{sum(self._latencies) / max(len(self._latencies), 1) / 1e6:.2f}",
            **{name: str(self.counts[name]) for name in totals},
            **{f"unscored: {kind}": str(count) for kind, count in self._errors.items()},
        }

    def _note(self, problem: str, now: int, level: int, message: str) -> None:
        self._recent[problem] = (now, Finding(level, message, problem))

    def _long_run(self) -> str:
        if not self._run or self._time - self._run[0] < _LONG_RUN:
            return ""
        remedy = (
            "the segmenter finds this scene hard"
            if self._run[1] == HARD_SCENE
            else "check the lens and the exposure"
        )
        return f"a long run of unreliable frames ({self._run[1]}); {remedy}"

    def _unused_bits(self) -> str:
        """Looks at the latest frame only, since this decodes it again."""
        picture, self._latest = self._latest, None
        with suppress(FrameError):
            if (
                picture
                and picture.claims_16_bits
                and (samples := picture.samples()[0]).itemsize == 2
            ):
                self._brightest_16_bit = max(self._brightest_16_bit, int(samples[::3, ::3].max()))
        bits = self._brightest_16_bit.bit_length()
        suggested = max(8, bits + bits % 2)
        if not bits or suggested >= self._policy.settings.bit_depth:
            return ""
        return f"the top bits of the 16-bit frames stay unused; try bit_depth {suggested}"
