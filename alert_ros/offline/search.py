"""Searches recordings by the attributes of their frames."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

from alert_ros.attributes.search import likeness, strength
from alert_ros.core.errors import AlertError, FrameError
from alert_ros.core.files import staged
from alert_ros.core.types import Array
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Picture
from alert_ros.model.model import Model
from alert_ros.offline.shortlist import Shortlist, sketch
from alert_ros.sources.folder import read_picture
from alert_ros.sources.progress import progress
from alert_ros.sources.skips import Attempt, Skips
from alert_ros.sources.source import Frame, Source
from alert_ros.sources.workers import Workers


class Hit(NamedTuple):
    source: str
    name: str
    stamp: int | None
    score: float


def _look(model: Model, settings: Settings, picture: Picture) -> tuple[Array, Array]:
    thumbnail = model.thumbnail(picture, settings.bit_depth)
    return model.predictor.w_scores(thumbnail, model.region_for(settings.region)), sketch(thumbnail)


def _look_at(model: Model, settings: Settings, frame: Frame) -> tuple[Array, Array]:
    return _look(model, settings, frame.picture)


def search_frames(
    sources: Sequence[Source],
    model: Model,
    attributes: Sequence[str],
    like: Path | None,
    top: int,
    settings: Settings,
    workers: Workers,
) -> list[Hit]:
    """The frames strongest in the attributes, or most like an image in them (or in all)."""
    known = model.predictor.features.attributes
    if unknown := [name for name in attributes if name not in known]:
        raise AlertError(
            f"this older model does not know {unknown[0]}; search with the shipped one"
        )
    columns = [known.index(name) for name in dict.fromkeys(attributes or known)]
    try:
        target = _look(model, settings, read_picture(like))[0] if like else None
    except FrameError as error:
        raise AlertError(f"{like}: {error}") from None
    shortlist: Shortlist[Hit] = Shortlist(top)
    for source in sources:
        results = workers.map_lightly(Attempt(partial(_look_at, model, settings)), source)
        for frame, (w_scores, look) in Skips().usable(
            progress(results, source.count, source.path.name)
        ):
            if target is None:
                score = float(strength(w_scores, columns)) / len(columns)
            else:
                score = float(likeness(w_scores, target, columns))
            shortlist.offer(score, frame, look, Hit(frame.source, frame.name, frame.stamp, score))
    return shortlist.items


def export_hits(
    hits: Sequence[Hit], sources: Sequence[Source], folder: Path, bit_depth: int
) -> None:
    """Write each hit at full size, as RANK_FRAME.png."""
    ranks = {(hit.source, hit.name): rank for rank, hit in enumerate(hits, 1)}
    with staged(folder) as draft:
        draft.mkdir()
        for frame in (frame for source in sources for frame in source):
            if rank := ranks.pop((frame.source, frame.name), 0):
                _, png = cv2.imencode(".png", frame.picture.bgr(bit_depth))
                (draft / f"{rank:03}_{Path(frame.name).stem}.png").write_bytes(png.tobytes())
            if not ranks:
                break
