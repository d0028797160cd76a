"""What goes wrong between the sensor and the gate: in a codec, a cable or a driver."""

from __future__ import annotations

from contextlib import suppress

import cv2
import numpy as np
from numpy.random import Generator

from alert_ros.core.types import Array
from alert_ros.faults.drawing import Damaged, as_field, as_jpeg, grain, stretch, to_bytes, unit


def compression(image: Array, severity: float, rng: Generator) -> Damaged:
    """A starved JPEG or video stream, or one that fell back to a tiny size."""
    coarse = rng.random() < 0.3
    scale = min(1.0, (0.7 * 0.12**severity if coarse else rng.uniform(0.6, 1.5)) / unit(image))
    size = (max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale)))
    small = cv2.resize(to_bytes(image), size, interpolation=cv2.INTER_AREA)
    if coarse:
        return stretch(small, image, cv2.INTER_NEAREST) / 255, severity
    return stretch(as_jpeg(small, int(40 * 0.06**severity)), image) / 255, severity


def torn_frame(image: Array, severity: float, rng: Generator) -> Damaged:
    """Lost packets of a raw frame: bands or blocks are smeared, shifted, blank or random."""
    torn, lost = image.copy(), np.zeros(image.shape[:2], np.float32)
    height, width = image.shape[:2]
    blocks = rng.random() < 0.35
    for _ in range(1 + int((50 if blocks else 5) * severity)):
        top, left = int(rng.integers(height)), int(rng.integers(width)) * blocks
        tall = rng.uniform(0.05, 0.25 if blocks else 0.1 + 0.5 * severity)
        wide = rng.uniform(0.05, 0.3) if blocks else 1
        area = np.s_[top : top + 1 + int(height * tall), left : left + 1 + int(width * wide)]
        piece, shift = torn[area], int(rng.integers(width))
        shifted = np.roll(piece, shift, axis=1)
        fills = (piece[0].copy(), shifted, (0, 0.53, 0), 0.5, rng.random(3), 0)
        piece[:], lost[area] = fills[rng.integers(len(fills))], 1
    return torn, as_field(lost)


def wrong_layout(image: Array, severity: float, rng: Generator) -> Damaged:
    """A driver that gives the wrong row length, or samples whose top bits are lost."""
    if rng.random() < 0.5:
        return image * (2 + 14 * severity) % 1, 0.6 + 0.4 * severity
    height, width = image.shape[:2]
    step = 3 * width + int(rng.integers(4, 8 + int(60 * severity)))
    return np.resize(image, (height, step))[:, : 3 * width].reshape(image.shape), 1.0


def decoder_loss(image: Array, severity: float, rng: Generator) -> Damaged:
    """What a real H.264 decoder makes of a stream that has lost some of its data."""
    size = (16 * int(rng.integers(20, 41)), 16 * int(rng.integers(15, 25)))
    frame = cv2.resize(to_bytes(image), size)
    if rng.random() < 0.25:  # the key frame is lost, so only what has changed since is painted
        turn = cv2.getRotationMatrix2D((0, size[1] / 2), rng.normal(0, 3), rng.uniform(1, 1.15))
        before = cv2.warpAffine(frame, turn, size, borderMode=cv2.BORDER_REFLECT)
        packets = [_encoded([np.full_like(frame, 128)])[0], _encoded([before, frame])[1]]
        return stretch(_decoded(packets) / np.float32(255), image), 1.0
    (key_frame,) = _encoded([frame])
    cut_off = _decoded([key_frame[: int(len(key_frame) * (0.9 - 0.75 * severity))]])
    differs = as_field(cut_off) != as_field(_decoded([key_frame]))
    lost = np.maximum.accumulate(differs.any(axis=2), axis=0).astype(np.float32)
    return stretch(cut_off / np.float32(255), image), lost


def _encoded(frames: list[Array]) -> list[bytes]:
    import av  # late: the demo runs without it

    coder = av.CodecContext.create("libx264", "w")
    coder.height, coder.width = frames[0].shape[:2]
    coder.pix_fmt = "yuv420p"
    coder.options = {
        "preset": "superfast",
        "profile": "baseline",
        "threads": "1",
        "sc_threshold": "0",
    }
    pictures = [av.VideoFrame.from_ndarray(frame, "bgr24") for frame in frames]
    return [bytes(packet) for each in (*pictures, None) for packet in coder.encode(each)]


def _decoded(packets: list[bytes]) -> Array:
    """The last picture, or grey if there is none."""
    import av

    decoder = av.CodecContext.create("h264", "r")
    decoder.thread_count = 1
    picture: Array = np.full((2, 2, 3), 128, np.uint8)
    for packet in (*map(av.Packet, packets), None):
        with suppress(av.FFmpegError):
            for frame in decoder.decode(packet):
                picture = frame.to_ndarray(format="bgr24")
    return picture


def no_signal(image: Array, severity: float, rng: Generator) -> Damaged:
    """A frame grabber's own picture: colour bars, or a message on a plain screen."""
    screen = np.zeros((240, 320, 3), np.float32)
    if rng.random() < 0.7:
        usual = [[code >> bit & 1 for bit in (0, 2, 1)] for code in range(7, -1, -1)]
        bars = np.array([usual[: rng.integers(7, 9)]]) * rng.choice([0.75, 1])
        if rng.random() < 0.3:
            bars = rng.permutation(bars, axis=1)
        screen = stretch(bars, screen, cv2.INTER_NEAREST)
        for _ in range(rng.integers(3)):  # rows of other patches
            top = int(rng.uniform(0.6, 0.9) * 240)
            patches = rng.random((1, rng.integers(4, 12), 1)) * np.ones(3)
            screen[top:] = stretch(patches, screen[top:], cv2.INTER_NEAREST)
    else:
        screen[:] = rng.integers(2, size=3) * rng.random()
        text = np.zeros((240, 320), np.uint8)
        corner = (int(rng.integers(10, 140)), int(rng.integers(30, 200)))
        cv2.putText(text, "NO SIGNAL", corner, 0, rng.uniform(0.4, 1.3), (255,), 2)
        screen[text > 127] = 1
    return stretch(screen, image) + grain(image, rng) * 0.02 * severity * rng.random(), 1.0
