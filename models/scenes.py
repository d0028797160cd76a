"""Undamaged scenes for the shipped network.

Nearly half are its pictures. A robot also sees bare sky, bare road, rough soil, its own bonnet and
the night, none of which is damage, so those are painted around pieces of the pictures.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from closeups import heap, workspace
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import (
    X,
    Y,
    blend,
    clouds,
    grain,
    paint,
    patches,
    scaled,
    soften,
    stretch,
    tint,
    to_bytes,
    to_grey,
)
from alert_ros.sources.folder import find_images, read_picture

WIDTH, HEIGHT = SIZE = (320, 240)
_TILE_SIDE = 128
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)
# BGR at the top and at the horizon: clear, pale, overcast, white, evening, sunset, dusk, dark.
_SKIES = np.array(
    [
        [(0.85, 0.55, 0.3), (0.95, 0.85, 0.72)],
        [(0.9, 0.78, 0.62), (0.92, 0.9, 0.86)],
        [(0.62, 0.6, 0.58), (0.72, 0.71, 0.7)],
        [(0.88, 0.87, 0.86), (0.97, 0.97, 0.97)],
        [(0.6, 0.72, 0.95), (0.7, 0.9, 1.0)],
        [(0.5, 0.3, 0.25), (0.25, 0.55, 0.95)],
        [(0.45, 0.33, 0.26), (0.55, 0.5, 0.5)],
        [(0.08, 0.07, 0.07), (0.3, 0.28, 0.28)],
    ],
    np.float32,
)


def _is_usable(bgr: Array) -> bool:
    """The pictures are not screened: some are dark, blown out or blurred as they are."""
    grey = cv2.cvtColor(cv2.resize(bgr, SIZE, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2GRAY)
    sharpest = np.percentile(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), 99)
    return bool(grey.mean() > 28 and (grey > 247).mean() < 0.25 and sharpest > 14)


def _is_outdoors(bgr: Array) -> bool:
    """Roughly: it has foliage, or sky along its top."""
    blue, green, red = cv2.split(
        cv2.resize(bgr, (80, 60), interpolation=cv2.INTER_AREA).astype("f4")
    )
    rough = np.abs(cv2.Laplacian(green, -1)) > 15
    foliage, sky = (
        (green > red + 2) & (green > blue + 14) & rough,
        (blue > red + 25) & (green > red + 10) & ~rough,
    )
    return bool(foliage.mean() > 0.05 or (sky & (blue > 150))[:12].mean() > 0.3)


class Pictures(NamedTuple):
    #: Some are listed several times, to be drawn more often.
    views: list[Array]
    #: Small squares of soil, gravel and rock.
    tiles: list[Array]


@cache
def usable_pictures(folder: Path) -> list[Array]:
    pictures = (read_picture(path).bgr() for path in find_images(folder))
    return [each for each in pictures if len(each) <= _TILE_SIDE or _is_usable(each)]


@cache
def pictures_in(folder: Path) -> Pictures:
    """Most were taken indoors, so the others are drawn more often."""
    views = [each for each in usable_pictures(folder) if len(each) > _TILE_SIDE]
    tiles = [each for each in usable_pictures(folder) if len(each) <= _TILE_SIDE]
    return Pictures(views + list(filter(_is_outdoors, views)), tiles)


def _piece(pictures: Sequence[Array], size: tuple[int, int], rng: Generator) -> Array:
    """A random crop of a random picture, as floats."""
    picture = pictures[int(rng.integers(len(pictures)))]
    if rng.random() < 0.12:
        picture = np.rot90(picture, int(rng.integers(1, 4)))
    height, width = (int(side * (1 - 0.45 * rng.random() ** 2)) for side in picture.shape[:2])
    top, left = (rng.integers(1 + a - b) for a, b in zip(picture.shape, (height, width)))
    crop = picture[top : top + height, left : left + width][:, :: rng.choice([1, -1])]
    how = cv2.INTER_AREA if width > 2 * size[0] else rng.choice([cv2.INTER_LINEAR, cv2.INTER_CUBIC])
    return cv2.resize(crop, size, interpolation=int(how)).astype(np.float32) / 255


def _sky(horizon: float, rng: Generator) -> Array:
    top, bottom = _SKIES[rng.integers(len(_SKIES))] * tint(rng, 0.04) * rng.uniform(0.75, 1.1)
    height = np.minimum(Y / horizon, 1)
    sky = paint(1 - height, top) + paint(height, bottom)
    if rng.random() < 0.65:
        field = clouds(rng, int(rng.integers(2, 5)), 6, rng.uniform(0.42, 0.68))
        if rng.random() < 0.5:  # clouds flatten towards the horizon
            field = stretch(np.vstack([field, field[::-1], field]), field)
        cover = np.clip((field - rng.uniform(-0.8, 1)) * 0.3 * 12 ** rng.random(), 0, 1)
        shade = 1 - np.roll(cover * field, 4, axis=0) * rng.uniform(0, 0.25)
        colour = rng.uniform(0.55, 1.4) * bottom.mean() * tint(rng, rng.choice([0.03, 0.03, 0.2]))
        sky = blend(sky, paint(shade, colour), cover * rng.uniform(0.3, 1))
    return sky


def _foliage(pictures: Sequence[Array], rng: Generator) -> Array:
    """Leaves, grass or rock: the fine texture of many small pictures, in clumps of light."""
    pieces = [cv2.cvtColor(_piece(pictures, (160, 120), rng), cv2.COLOR_BGR2GRAY) for _ in range(2)]
    detail = np.tile(sum(each - cv2.blur(each, (5, 5)) for each in pieces), (2, 2))
    x, y = (place + stretch(clouds(rng, 30, 2), place) * 3 for place in (_COLUMNS, _ROWS))
    detail = cv2.remap(detail, x, y, cv2.INTER_NEAREST, None, cv2.BORDER_WRAP)
    specks = stretch(rng.standard_normal((rng.integers(40, 240), rng.integers(100, 320)), "f4"), x)
    clumps = stretch(clouds(rng, int(rng.integers(3, 14)), 5, 0.8), x) * rng.uniform(0.15, 0.65)
    light = np.exp(
        np.tanh(detail * 12) * rng.uniform(0.1, 0.6) + specks * rng.uniform(0, 0.4) + clumps
    )
    green = np.array([0.4, 1, 0.7]) ** rng.uniform(0, 1.2) * rng.uniform(0.06, 0.42)
    hues = paint(clouds(rng, 5, 3) * 0.1, rng.standard_normal(3))
    return paint(light, green * tint(rng, 0.15)) * stretch(1 + hues, x)


def _landscape(pictures: Sequence[Array], rng: Generator) -> Array:
    """Woods, or ridge behind ridge, at times mirrored in water."""
    horizon = rng.uniform(0.25, 0.9)
    scene = sky = stretch(_sky(horizon, rng), _ROWS)
    if rng.random() < 0.4:
        crowns = clouds(rng, 3, 7, rng.uniform(0.65, 0.9)) + Y * rng.uniform(0, 5)
        scene = blend(sky, _foliage(pictures, rng), patches(crowns, rng.uniform(0.55, 1), 0.1))
        for _ in range(rng.integers(12)):  # trunks
            x, lean = int(rng.integers(WIDTH)), int(rng.normal(0, 20))
            bark = (0.4 * rng.random() ** 2 * tint(rng, 0.1)).tolist()
            cv2.line(scene, (x + lean, 0), (x, HEIGHT), bark, int(1 + 9 * rng.random() ** 3))
        if rng.random() < 0.5:
            path = (
                np.abs(X - rng.uniform(0.3, 0.7)) * rng.uniform(0.2, 1.2) + clouds(rng, 20) * 0.01
            )
            scene = blend(scene, _ground(pictures, 0.5, rng), np.clip((Y - 0.5 - path) * 60, 0, 1))
        return scene
    land: Array = _foliage(pictures, rng) * rng.uniform(0.3, 1.3)
    ridges = int(rng.integers(1, 4))
    land = cv2.addWeighted(land, rough := rng.uniform(0.2, 1), soften(land, 6), 1 - rough, 0)
    for ridge in range(ridges):
        outline = stretch(clouds(rng, 2, 7)[60:61], _ROWS) * rng.uniform(0.005, 0.09)
        below = (_ROWS / HEIGHT - horizon + 0.08 * (ridges - 1 - ridge) + outline) * HEIGHT
        air = 0.6 * (ridges - 1 - ridge) / ridges
        scene = blend(scene, cv2.addWeighted(land, 1 - air, sky, air, 0), np.clip(below, 0, 1))
    if rng.random() < 0.35 and (shore := int((horizon + 0.06) * HEIGHT)) < HEIGHT:
        ripples = stretch(rng.standard_normal((HEIGHT, 12), "f4"), _ROWS) * rng.uniform(0, 3)
        mirrored = cv2.remap(scene, _COLUMNS, np.abs(2 * shore - _ROWS) + ripples, cv2.INTER_LINEAR)
        scene[shore:] = (mirrored * paint(0.75 + 0.03 * ripples, 1))[shore:]
    return scene


def _ground(pictures: Sequence[Array], horizon: float, rng: Generator) -> Array:
    """Asphalt, floor, grass, sand, snow or water, in perspective."""
    colour = rng.uniform(0.15, 0.7) * tint(rng, rng.choice([0.03, 0.05, 0.25]))
    texture = to_grey(_piece(pictures, (160, 120), rng))
    texture = 1 + (texture - float(texture.mean())) * (0.2 + rng.random() ** 2)
    texture *= paint(
        np.exp(clouds(rng, 3, 4) * rng.uniform(0.04, 0.15)), 1
    )  # no real ground is flat
    distance = 40 / np.maximum(_ROWS - horizon * HEIGHT + 12, 4)
    across = (_COLUMNS - rng.uniform(100, 220)) * distance + 80
    ground = cv2.remap(texture, across, distance * 110, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)
    ground = scaled(
        ground * (1 + grain(ground, rng)[..., :1] * rng.uniform(0.1, 0.28) ** 2), colour
    )
    vanishing = (int(rng.uniform(100, 220)), int(horizon * HEIGHT))
    for _ in range(rng.integers(5)):
        foot, wide = rng.uniform(-300, 620), rng.uniform(3, 14)
        line = np.array([vanishing, (foot, HEIGHT), (foot + wide, HEIGHT)], np.int32)
        cv2.fillPoly(ground, [line], (rng.uniform(0.5, 0.95) * tint(rng, 0.1)).tolist())
    if rng.random() < 0.3:  # the shadows of trees and houses
        shade = patches(clouds(rng, int(rng.integers(2, 8)), 5, 0.7), rng.uniform(0.2, 0.7), 0.2)
        shade = cv2.remap(
            shade, across * 0.6, distance * 150, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        ground = blend(ground * 1.3, 0.03, shade * rng.uniform(0.4, 0.85))
    return cv2.GaussianBlur(ground, (3, 3), rng.uniform(0.3, 0.7))


def _soil(pictures: Pictures, rng: Generator) -> Array:
    """A field, gravel or sand from above or at a slant, with plants, at times in hard sun."""
    tile = pictures.tiles[rng.integers(len(pictures.tiles))].astype(np.float32)
    grey = cv2.cvtColor(tile, cv2.COLOR_BGR2GRAY)
    relief = (grey - grey.mean()) / (grey.std() + 0.5)
    distance = 1 / (1 + _ROWS / HEIGHT * rng.uniform(0, 2.5))
    scale = 0.9 * 4 ** rng.random() * distance  # above 1, it is sampled as sparsely as a camera's

    def laid_flat(texture: Array, zoom: float) -> Array:
        x = (_COLUMNS - WIDTH / 2) * scale * zoom + rng.uniform(0, 128)
        y = np.cumsum(scale * distance / distance.mean(), axis=0) * zoom + rng.uniform(0, 128)
        return cv2.remap(texture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)

    rough = laid_flat(relief, 1) + laid_flat(relief, rng.uniform(0.2, 0.6)) * rng.random()
    light = np.exp(np.tanh(rough / 1.5) * 0.15 * 9 ** rng.random())
    light *= stretch(np.exp(clouds(rng, 3, 3) * rng.uniform(0.03, 0.2)), light)
    colour = (tile.mean(axis=(0, 1)) / grey.mean()) ** rng.uniform(-0.4, 1) * tint(rng, 0.08)
    ground = paint(light / light.mean(), colour * rng.uniform(0.25, 0.6))
    ground *= np.exp(paint(rough, rng.normal(0, 0.04, 3)))
    if rng.random() < 0.75:
        field = clouds(rng, int(rng.integers(8, 50)), 2) + clouds(rng, 3, 1) * rng.uniform(0, 0.8)
        leaves = laid_flat(patches(field, rng.uniform(0.02, 0.45), 0.2), rng.uniform(0.15, 0.6))
        plants = _foliage(pictures.views, rng) * rng.uniform(0.6, 2.2)
        ground = blend(ground, plants, leaves)
    return ground


def _under_water(image: Array, rng: Generator) -> Array:
    """Red is lost, and open water lies behind what is near."""
    colour = np.array([1, rng.uniform(0.3, 1.1), rng.uniform(0, 0.35)]) * rng.uniform(0.35, 0.85)
    water = paint(np.exp((0.5 - Y) * rng.uniform(0, 1.2) + clouds(rng, 2) * 0.08), colour)
    near = scaled(image, np.array([1, 1, rng.uniform(0.3, 1)]))
    far = clouds(rng, 3, 6, 0.6) * 0.5 - Y * rng.uniform(2, 6)
    return blend(near, water, np.maximum(patches(far, rng.uniform(0.05, 0.6), 0.05), 0.12))


def _outdoors(pictures: Sequence[Array], rng: Generator) -> Array:
    horizon = rng.uniform(0.3, 0.7) if rng.random() < 0.65 else rng.uniform(0.7, 1.05)
    count = int(rng.choice([1, 2, 4]))
    things = np.hstack(
        [_piece(pictures, (WIDTH // count, HEIGHT // count), rng) for _ in range(count)]
    )
    things = np.tile(things, (count, 1, 1))
    if rng.random() < 0.55:  # trees
        crowns = clouds(rng, 3, 6, 0.65) > rng.uniform(-1.5, 0.8)
        things = blend(things, _foliage(pictures, rng), crowns.astype(np.float32))
    sky = stretch(_sky(horizon, rng), things)
    things = cv2.addWeighted(things, 1 - (air := 0.55 * rng.random() ** 2), sky, air, 0)

    # The skyline rises to the sides of a street, and is blocky, leafy or both.
    tall = rng.uniform(0.03, 0.3)
    roofs = stretch(rng.random((1, int(4 * 10 ** rng.random()))), things, cv2.INTER_NEAREST)
    roofs += np.abs(_COLUMNS / WIDTH - rng.random()) * rng.uniform(0, 5)
    leafy = stretch(clouds(rng, 6, 5, 0.75), things) * rng.choice([0, 0.02, 0.06])
    solid = (horizon - 0.04 - tall * roofs + leafy < _ROWS / HEIGHT).astype(np.float32)
    for _ in range(rng.integers(8)):  # poles
        x, top = int(rng.integers(WIDTH)), int(HEIGHT * horizon * rng.uniform(0.2, 0.9))
        cv2.line(solid, (x, top), (x, HEIGHT), (1,), int(rng.integers(1, 4)))
    scene = blend(sky, things, cv2.GaussianBlur(solid, (3, 3), 0.6))
    verge = np.abs(_COLUMNS / WIDTH - 0.5) * rng.uniform(0, 0.5)
    for _ in range(rng.integers(4)):  # vehicles
        left, wide = rng.integers(WIDTH), int(rng.integers(10, 70))
        verge[:, left : left + wide] += wide / 400
    road = (horizon + verge < _ROWS / HEIGHT).astype(np.float32)
    return blend(scene, _ground(pictures, horizon, rng), road)


def _distant(pictures: Sequence[Array], rng: Generator) -> Array:
    """A town or a plant from afar, under much sky. Air pales it evenly, but it stays sharp."""
    horizon = rng.uniform(0.45, 0.8)
    count = int(rng.choice([4, 5, 8]))
    size = (WIDTH // count, HEIGHT // count)
    rows = [np.hstack([_piece(pictures, size, rng) for _ in range(count)]) for _ in range(2)]
    things = np.vstack([rows[index % 2] for index in range(count)])
    sky = stretch(_sky(horizon, rng), things)
    if rng.random() < 0.6:
        overcast = np.exp(clouds(rng, 2, 4) * rng.uniform(0, 0.1) + Y * rng.normal(0, 0.15))
        sky = stretch(paint(overcast, rng.uniform(0.45, 0.8) * tint(rng, 0.03)), things)
    air = np.array(cv2.mean(sky)[:3]) * tint(rng, 0.05) * rng.uniform(0.7, 1)
    things = blend(things * 0.7, air, rng.uniform(0.35, 0.75) + (horizon - Y).clip(-0.4, 0) * 0.5)
    skyline = np.zeros_like(_ROWS)
    for width in (int(rng.integers(8, 40)), int(rng.integers(60, 200))):
        heights = rng.random((1, width)) ** rng.uniform(1, 12) * rng.uniform(0.03, 0.2)
        skyline = np.maximum(skyline, stretch(heights, things, cv2.INTER_NEAREST))
    solid = (horizon - skyline < _ROWS / HEIGHT).astype(np.float32)
    return blend(sky, things, cv2.GaussianBlur(solid, (3, 3), 0.6))


def _rendered(rng: Generator) -> Array:
    """As a simulator draws: few or many flat shapes, at times under a sky and over a grid."""
    image = paint(np.ones_like(_ROWS), rng.uniform(0.25, 0.8) * tint(rng, 0.1))
    horizon = int(rng.uniform(0.3, 0.6) * HEIGHT) * (rng.random() < 0.4)
    if horizon:
        image[:horizon] = rng.uniform(0.5, 0.85) * tint(rng, 0.15)
        ink = (rng.random(),) * 3
        for step in range(1, 14):
            cv2.line(image, (WIDTH // 2, horizon), (step * 130 - 750, HEIGHT), ink)
            image[min(horizon + 200 // step, HEIGHT - 1)] = ink
    colourful, corners = rng.choice([0.06, 0.06, 0.3]), rng.choice([0, 3, 4, 4, 4])
    count = int(12 * 130 ** np.sqrt(rng.random())) // (1 + 4 * bool(horizon)) + 5
    for radius in np.sort(50 / count**0.45 / np.sqrt(rng.uniform(0.3 / count, 1, count)))[::-1]:
        x, y = rng.uniform(0, WIDTH), rng.normal(horizon, 25) if horizon else rng.uniform(0, HEIGHT)
        colour = np.clip(rng.uniform(0.1, 0.9) + rng.normal(0, colourful, 3), 0, 1).tolist()
        if corners:
            points = rng.normal((x, y), min(radius, 80), (corners, 2))
            cv2.fillPoly(image, [points.astype(np.int32)], colour)
        elif rng.random() < 0.3:
            cv2.circle(image, (int(x), int(y)), int(min(radius, 60) / 2), colour, cv2.FILLED)
        else:
            box = (int(x), int(y), *(int(min(radius, 70) * rng.uniform(0.4, 1.6)) for _ in "wh"))
            cv2.rectangle(image, box, colour, cv2.FILLED)
    return cv2.GaussianBlur(image, (5, 5), rng.uniform(0.3, 1.2))


def _at_night(image: Array, rng: Generator) -> Array:
    lamps = np.zeros_like(image)
    for _ in range(rng.integers(4, 25)):
        centre = (int(rng.integers(WIDTH)), int(rng.normal(0.4, 0.12) * HEIGHT))
        cv2.circle(lamps, centre, int(rng.integers(1, 4)), (1.5 * tint(rng, 0.3)).tolist(), -1)
    lit = np.exp(clouds(rng, 3) * 0.5) * (0.15 + Y)
    dim = image * stretch(paint(lit, tint(rng, 0.15)), image)
    dim *= rng.uniform(0.09, 0.2) / (float(dim.mean()) + 1e-3)
    return dim + cv2.blur(lamps, (3, 3)) + cv2.blur(cv2.blur(lamps, (13, 13)), (13, 13))


def _subject(pictures: Pictures, rng: Generator) -> Array:
    draw = rng.random()
    if draw < 0.04:
        return _distant(pictures.views, rng)
    if draw < 0.25:
        return _outdoors(pictures.views, rng)
    if draw < 0.33:
        return _landscape(pictures.views, rng)
    if draw < 0.41:
        return _soil(pictures, rng)
    if draw < 0.49:
        return _rendered(rng)
    image = _piece(pictures.views, SIZE, rng)
    if draw < 0.52:
        return _under_water(image, rng)
    if draw < 0.545:
        return heap(image, rng)
    if draw < 0.58:
        return workspace(image, _piece(pictures.views, SIZE, rng), rng)
    return image


def draw_scene(pictures: Pictures, rng: Generator) -> Array:
    """An 8-bit BGR frame of SIZE."""
    image = _subject(pictures, rng)
    if rng.random() < 0.06:
        image = _at_night(image, rng)
    elif rng.random() < 0.7:
        image = cv2.pow(np.maximum(image, 1e-4), rng.uniform(0.7, 1.4))
        gain = np.exp(rng.normal(-0.1, 0.3)) * tint(rng, rng.choice([0.03, 0.03, 0.15]))
        gain *= np.clip(level := float(image.mean() * gain.mean()), 0.13, 0.72) / level
        image = scaled(image, gain)
        grey, flatter = to_grey(image), 0.4 * rng.random() ** 3
        image = (grey + (image - grey) * rng.uniform(0.3, 1.4)) * (1 - flatter) + flatter * level
    if rng.random() < 0.15:  # a bonnet
        edge = 1 - rng.uniform(0.05, 0.17) + (X - 0.5) ** 2 * rng.uniform(0, 0.4)
        body = np.exp(clouds(rng, 3) * 0.25) * 0.5 * rng.random() ** 2
        image = blend(image, paint(body, tint(rng, 0.15)), np.clip((Y - edge) * 80, 0, 1))
    bgr = to_bytes(image)
    if rng.random() < 0.2:
        return to_grey(255 - bgr if rng.random() < 0.15 else bgr)  # as in the infrared
    return np.ascontiguousarray(bgr[..., rng.permutation(3)]) if rng.random() < 0.08 else bgr
