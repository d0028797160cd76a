"""What the gate has seen, as counts and as findings that name their remedy."""

from __future__ import annotations

from collections import Counter, deque
from statistics import fmean
from typing import Any

from alert_ros.core.types import SECOND
from alert_ros.gate.decision import ACTIONS, ERROR, WARN, Decision
from alert_ros.gate.state import Finding
from alert_ros.model.prediction import HARD_SCENE

_MEMORY = 5 * SECOND  # for which a passing problem stays in the report
_LONG_RUN = 2 * SECOND


class Health:
    """`now` is always an arrival time in nanoseconds."""

    def __init__(self, now: int) -> None:
        self.counts: Counter[str] = Counter()
        self._errors: Counter[str] = Counter()
        self._reported: tuple[int, Counter[str]] = (now, Counter())
        self._work: deque[int] = deque(maxlen=100)
        self._holds: deque[int] = deque(maxlen=10)
        self._recent: dict[str, tuple[int, Finding]] = {}
        self._run: tuple[int, str] | None = None  # when frames turned unreliable, and why now
        self._time = 0

    def received(self, frame: Decision[Any]) -> None:
        self.counts["received"] += 1
        self.counts["unfamiliar"] += not frame.familiar
        self._time = frame.time
        if error := frame.scored.error:
            self._errors[error.kind] += 1
            message = f"frames cannot be decoded, and pass unscored: {error}"
            remedy = "" if ";" in str(error) else "; check the camera driver and the topic"
            self._note("decoding", frame.arrival, ERROR, message + remedy)
        elif frame.unreliable:
            self.counts["below threshold"] += 1
            self._run = (self._run[0] if self._run else frame.time, frame.cause)
        else:
            self._run = None

    def decided(self, decision: Decision[Any], now: int) -> None:
        self.counts[decision.action] += 1
        if decision.passed:
            self.counts["passed"] += 1
            self._holds.append(now - decision.arrival)

    def took(self, duration: int) -> None:
        self._work.append(duration)

    def lost_in_transport(self, count: int, now: int, remedy: str) -> None:
        self.counts["lost in transport"] += count
        self._note("transport", now, WARN, f"frames are lost in transport; {remedy}")

    def lost_to_overload(self, count: int, now: int) -> None:
        self.counts["lost to overload"] += count
        remedy = "lower the camera's rate or size, or free some CPU"
        self._note("overload", now, WARN, f"frames are lost to overload; {remedy}")

    def findings(self, now: int) -> list[Finding]:
        found = [finding for when, finding in self._recent.values() if now - when < _MEMORY]
        if long_run := self._long_run():
            found.append(Finding(WARN, long_run, "long run"))
        return found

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
            "latency (ms)": f"{(fmean(self._work or [0]) + fmean(self._holds or [0])) / 1e6:.2f}",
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
