"""Spreads work over local cores or a Dask cluster, with results in order and bounded memory."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import chain, islice
from typing import Any, TypeVar

import cv2

from alert_ros.core.errors import AlertError, one_line
from alert_ros.sources.source import Frame, Source

Item = TypeVar("Item")
Result = TypeVar("Result")
_CONNECT_SECONDS = 10
_WORTH_THREADS = 200  # frames


@dataclass(frozen=True)
class Workers:
    #: Local workers; -1 for one on each core.
    jobs: int = -1
    #: The address of a Dask scheduler, which then does the work instead.
    dask: str | None = None

    @property
    def count(self) -> int:
        """How many work at once here. A cluster is taken to be no slower."""
        from joblib import cpu_count

        return min(self.jobs, cpu_count()) if self.jobs > 0 else cpu_count()

    def map(
        self,
        work: Callable[[Item], Result],
        items: Iterable[Item],
        *,
        shared: bool = False,
        batch: int = 1,
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, `batch` items to a task.

        Locally, `shared` uses threads, for work that is cheaper than copying its data.
        """
        if self.dask:
            return _on_cluster(work, _batches(items, batch), self.dask)
        if self.jobs == 1:
            return ((item, work(item)) for item in items)
        return _on_cores(work, _batches(items, batch), self.jobs, shared)

    def map_lightly(
        self, work: Callable[[Frame], Result], source: Source
    ) -> Iterator[tuple[Frame, Result]]:
        """For work that costs about one score. Threads pay only if frames need decompressing."""
        frames = iter(source)
        first = list(islice(frames, 1))
        decoded = not any(frame.picture.is_packed for frame in first)
        serial = decoded or source.count < _WORTH_THREADS or not find_spec("joblib")
        workers = replace(self, jobs=1) if serial else self
        return workers.map(work, chain(first, frames), shared=True, batch=16)


def _batches(items: Iterable[Item], size: int) -> Iterator[list[Item]]:
    iterator = iter(items)
    return iter(lambda: list(islice(iterator, size)), [])


def _do_batch(work: Callable[[Item], Result], batch: list[Item]) -> list[Result]:
    cv2.setNumThreads(1)
    return [work(item) for item in batch]


def _on_cores(
    work: Callable[[Item], Result], batches: Iterator[list[Item]], jobs: int, shared: bool
) -> Iterator[tuple[Item, Result]]:
    from joblib import Parallel, delayed, effective_n_jobs

    backend = "threading" if shared else "loky"
    with Parallel(jobs, backend=backend, batch_size=1, max_nbytes=None) as parallel:
        # In rounds, since joblib would otherwise read ahead of a slow consumer without limit.
        for round_ in _batches(batches, 8 * effective_n_jobs(jobs)):
            results = parallel(delayed(_do_batch)(work, batch) for batch in round_)
            for batch, done in zip(round_, results):
                yield from zip(batch, done)


def _on_cluster(
    work: Callable[[Item], Result], batches: Iterator[list[Item]], address: str
) -> Iterator[tuple[Item, Result]]:
    import cloudpickle
    from distributed import Client

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TimeoutError) as error:
        raise AlertError(f"no Dask cluster with workers at {address}: {one_line(error)}") from None
    with client:
        # A task rather than scattered data, so that it is made again if its worker dies.
        shared = client.submit(cloudpickle.loads, cloudpickle.dumps(work))
        ahead = 4 * max(sum(client.nthreads().values()), 1)
        pending: deque[tuple[list[Item], Any]] = deque()
        while True:
            for batch in islice(batches, ahead - len(pending)):
                # Pickled here, or Dask would look inside the frames for tasks.
                task = client.submit(_do_pickled, shared, cloudpickle.dumps(batch), pure=False)
                pending.append((batch, task))
            if not pending:
                return
            batch, task = pending.popleft()
            yield from zip(batch, task.result())


def _do_pickled(work: Callable[[Item], Result], batch: bytes) -> list[Result]:
    import cloudpickle

    return _do_batch(work, cloudpickle.loads(batch))
