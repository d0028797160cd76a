"""One bad frame among many is counted, not fatal."""

from __future__ import annotations

import logging
from collections import Counter

from alert_ros.errors import AlertError
from alert_ros.frames.source import Frame

_log = logging.getLogger(__name__)


class Skips:
    def __init__(self) -> None:
        self.kinds: Counter[str] = Counter()
        self._first = ""

    def add(self, frame: Frame, kind: str, message: str) -> None:
        self.kinds[kind] += 1
        self._first = self._first or f"{frame.label}: {message}"

    def finish(self, usable: int, fate: str = "skipped") -> None:
        """Say what was left out; raise AlertError if that was everything."""
        total = self.kinds.total()
        if not usable:
            others = f" (and none of the other {total - 1} frames is usable)" if total > 1 else ""
            raise AlertError((self._first or "there is no frame") + others)
        if total:
            kinds = ", ".join(f"{count} {kind}" for kind, count in self.kinds.items())
            _log.warning(
                f"{total} of {total + usable} frames {fate} ({kinds}); first {self._first}"
            )
