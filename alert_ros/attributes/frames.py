"""Searches recordings by the attributes of their frames."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2

from alert_ros.arrays import Array
from alert_ros.attributes import ATTRIBUTES
from alert_ros.attributes.search import likeness, strength
from alert_ros.errors import AlertError, FrameError
from alert_ros.frames.folder import read_picture
from alert_ros.frames.picture import Picture
from alert_ros.frames.shortlist import Shortlist, sketch
from alert_ros.frames.skips import Skips
from alert_ros.frames.source import Frame, Source
from alert_ros.gating.replay import map_lightly
from alert_ros.model import Model
from alert_ros.outputs import staged
from alert_ros.workers import Workers, progress


class Hit(NamedTuple):
    source: str
    name: str
    stamp: int | None
    score: float


def _look(model: Model, bit_depth: int, picture: Picture) -> tuple[Array, Array]:
    assert model.attributes
    thumbnail = picture.thumbnail(bit_depth)
    return model.attributes(model.features.describe(thumbnail).vector), sketch(thumbnail)


def _look_at(model: Model, bit_depth: int, frame: Frame) -> tuple[Array, Array] | FrameError:
    try:
        return _look(model, bit_depth, frame.picture)
    except FrameError as error:
        return error


def search_frames(
    sources: Sequence[Source],
    model: Model,
    attributes: Sequence[str],
    like: Path | None,
    top: int,
    bit_depth: int,
    workers: Workers,
) -> list[Hit]:
    """The frames strongest in the attributes, or most like an image in them (or in all)."""
    if not model.attributes:
        raise AlertError("this model has no frame attributes; search with the shipped one")
    columns = [ATTRIBUTES.index(name) for name in dict.fromkeys(attributes or ATTRIBUTES)]
    try:
        target = _look(model, bit_depth, read_picture(like))[0] if like else None
    except FrameError as error:
        raise AlertError(f"{like}: {error}") from None
    shortlist: Shortlist[Hit] = Shortlist(top)
    for source in sources:
        skips, usable = Skips(), 0
        results = map_lightly(partial(_look_at, model, bit_depth), source, workers)
        for frame, result in progress(results, source.count, source.path.name):
            if isinstance(result, FrameError):
                skips.add(frame, result.kind, str(result))
                continue
            usable += 1
            w_scores, look = result
            if target is None:
                score = float(strength(w_scores, columns)) / len(columns)
            else:
                score = float(likeness(w_scores, target, columns))
            shortlist.offer(score, frame, look, Hit(frame.source, frame.name, frame.stamp, score))
        skips.finish(usable)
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
