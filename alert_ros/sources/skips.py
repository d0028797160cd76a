"""One bad frame among many is counted, not fatal."""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from alert_ros.core.errors import AlertError, FrameError
from alert_ros.sources.source import Frame

_log = logging.getLogger(__name__)
AnyFrame = TypeVar("AnyFrame", bound=Frame)
Result = TypeVar("Result")


@dataclass(frozen=True)
class Attempt(Generic[AnyFrame, Result]):
    """Work on a frame that returns its FrameError, so that a worker can send that back."""

    work: Callable[[AnyFrame], Result]

    def __call__(self, frame: AnyFrame) -> Result | FrameError:
        try:
            return self.work(frame)
        except FrameError as error:
            return error


class Skips:
    """Counts frames. `fate` tells what becomes of the bad ones."""

    def __init__(self, fate: str = "skipped") -> None:
        self._fate, self.first, self._usable = fate, "", 0
        self._kinds: Counter[str] = Counter()

    def count(self, frame: Frame, error: FrameError | None) -> None:
        if error is None:
            self._usable += 1
        else:
            self._kinds[error.kind] += 1
            self.first = self.first or f"{frame.label}: {error}"

    def usable(
        self, results: Iterable[tuple[AnyFrame, Result | FrameError]]
    ) -> Iterator[tuple[AnyFrame, Result]]:
        """The results of an `Attempt` that are no errors. At their end it finishes."""
        for frame, result in results:
            self.count(frame, result if isinstance(result, FrameError) else None)
            if not isinstance(result, FrameError):
                yield frame, result
        self.finish()

    def finish(self) -> None:
        """Say what was left out; raise AlertError if that was everything."""
        total = self._kinds.total()
        if not self._usable:
            others = f" (and none of the other {total - 1} frames is usable)" if total > 1 else ""
            raise AlertError((self.first or "there is no frame") + others)
        if total:
            kinds = ", ".join(f"{count} {kind}" for kind, count in self._kinds.items())
            share = f"{total} of {total + self._usable} frames"
            _log.warning(f"{share} {self._fate} ({kinds}); first {self.first}")
