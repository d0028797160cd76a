"""Cameras that fill a part of 16 bits."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import SECOND, compress, load_model_once, scene

from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.compressed import CompressedImage
from alert_ros.images.deep import DeepCamera
from alert_ros.images.picture import Pixels
from alert_ros.images.raw import RawImage

LIGHT = scene()[..., 1] / 255


def sensor(light, black, white, noise=2.0):
    counts = black + light * (white - black) + np.random.RandomState(0).normal(0, noise, (240, 320))
    return counts.clip(0, white if black < 1000 else 65535).astype("<u2")


def raw(pixels, encoding="mono16"):
    return RawImage(320, 240, encoding, 640, pixels.tobytes())


@pytest.mark.parametrize(
    ("black", "white"),
    [
        (0, 1023),
        (64, 1023),
        (0, 4095),
        (240, 4095),
        (0, 16383),
        (0, 65535),
        (28500, 30030),
        (7900, 8300),
    ],
)
def test_good_frames_pass_and_capped_or_blown_out_ones_do_not(model, black, white):
    assert model.score(sensor(LIGHT, black, white)) > 0.9
    ruined = [sensor(0 * LIGHT, black, white, noise) for noise in (0, 2, 10)]
    ruined += [sensor(np.minimum(gain * LIGHT, 1), black, white, 0) for gain in (5, 99)]
    assert max(map(model.score, ruined)) < model.threshold


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("told", [False, True])
def test_a_jpeg_of_the_top_bits(model, bits, told):
    def score(light):
        top = cv2.convertScaleAbs(sensor(light, 0, 2**bits - 1), alpha=255 / 65535)
        picture = CompressedImage(compress(top), "mono16; jpeg compressed mono8")
        return model.score(picture.thumbnail(bits * told))

    assert score(0 * LIGHT) < model.threshold < score(LIGHT)


@given(st.floats(0.005, 1), st.sampled_from([256, 257]))
def test_data_that_was_shifted_up_is_never_brightened(gain, factor):
    grey = cv2.convertScaleAbs(scene()[..., 1], alpha=gain)
    assert np.array_equal(Pixels(grey.astype("u2") * factor).bgr()[..., 0], grey)


def test_a_camera_that_has_shown_its_range_keeps_it(model):
    camera = DeepCamera()

    def score(light):
        return model.score(camera.read(raw(sensor(light, 0, 16383))).thumbnail())

    assert min(score(LIGHT) for _ in range(90)) > 0.9
    for light in (0.05 * LIGHT, 0.7 + 0.06 * LIGHT):  # alone, each could be another camera's best
        assert max(score(light) for _ in range(40)) < model.threshold


def test_one_garbled_frame_is_forgotten(model):
    camera, good = DeepCamera(), raw(sensor(LIGHT, 28500, 30030))
    camera.read(raw(np.random.RandomState(0).randint(0, 65535, (240, 320), "<u2")))
    assert model.score([camera.read(good) for _ in range(50)][-1].thumbnail()) > 0.9


def test_colour_and_bayer_are_found_too(model):
    assert model.score(scene().astype("u2") * 16 + np.eye(240, 320, dtype="u2")[..., None]) > 0.9
    assert model.score(raw(sensor(LIGHT, 0, 1023), "bayer_rggb16").thumbnail()) > 0.8


PERIOD = SECOND // 10
#: The black and the white of each.
CAMERAS = {
    "10 bits": (0, 1023),
    "12 bits": (0, 4095),
    "14 bits": (0, 16383),
    "16 bits": (0, 65535),
    "active infrared": (0, 900),
    "thermal": (4000, 5000),
    "radiometric": (28500, 30030),
    "warm thermal": (14500, 16200),
}


class Stream:
    """A gate with a 10 Hz camera that turns, and forces nothing through."""

    def __init__(self, black=0, white=4095, **chosen):
        self.gate = Gate(load_model_once(), Settings(max_gap=0, **chosen), 0)
        self.levels, self.frames, self.passed, self.reasons = (black, white), 0, [], []

    def show(self, seconds, light=lambda light: light, disturb=lambda counts, rng: counts):
        for _ in range(round(seconds * SECOND / PERIOD)):
            self.frames += 1
            seen = light(np.roll(LIGHT, 3 * self.frames, axis=1))
            counts = disturb(sensor(seen, *self.levels), np.random.RandomState(self.frames))
            picture = Pixels((255 * seen).astype("u1")) if self.levels == (0, 255) else raw(counts)
            now = self.frames * PERIOD
            (decision,) = self.gate.offer(None, picture, now, now)
            self.passed.append(decision.passed)
            self.reasons.append(self.gate.state(now).problem)
        return self


def painted(rows, columns, value):
    def disturb(counts, rng):
        counts[rows, columns] = value(rng, counts[rows, columns].shape)
        return counts

    return disturb


def garbage(rng, shape):
    return rng.randint(0, 2**16, shape)


DISTURBANCES = {
    "hot object": painted(np.s_[100:124], np.s_[100:124], lambda rng, shape: 16383),
    "reflector": painted(np.s_[100:130], np.s_[100:130], lambda rng, shape: 65535),
    "fire": painted(np.s_[:], np.s_[:160], lambda rng, shape: np.linspace(5000, 60000, 160)),
    "garbled rows": painted(np.s_[60:110], np.s_[:], garbage),
    "garbage": painted(np.s_[:], np.s_[:], garbage),
    "torn": painted(np.s_[120:], np.s_[:], lambda rng, shape: 0),
    "saturated": painted(np.s_[:], np.s_[:], lambda rng, shape: 65535),
    "bytes swapped": lambda counts, rng: counts.byteswap(),
    "gain": lambda counts, rng: (counts * 4.0).clip(0, 65535).astype("<u2"),
}


@settings(max_examples=40)
@given(
    st.sampled_from(list(CAMERAS.values())),
    st.sampled_from(list(DISTURBANCES.values())),
    st.sampled_from([0, 0.3, 3]),
    st.sampled_from([0.1, 1, 2]),
)
def test_two_seconds_after_any_disturbance_all_is_as_without_it(levels, disturb, before, lasting):
    stream = Stream(*levels).show(before).show(lasting, disturb=disturb).show(2).show(0.5)
    assert all(stream.passed[-5:]) and "unknown_range" not in stream.reasons[-5:]


@settings(max_examples=15)
@given(
    st.sampled_from([1023, 4095, 16383, 65535]),
    st.lists(st.sampled_from([(0, 1), (0, 0.6), (0, 0.04), (0.8, 0.05)]), min_size=1, max_size=4),
)
def test_a_stream_decides_as_its_8_bit_twin(white, spells):
    streams = [Stream(0, 255).show(3), Stream(0, white).show(3)]
    for stream in streams:
        for veil, gain in spells:
            stream.show(1, lambda light, veil=veil, gain=gain: veil + gain * light)
    assert streams[0].passed == streams[1].passed


@pytest.mark.parametrize("name", CAMERAS)
def test_a_sound_camera_is_ok_at_once_with_or_without_a_border_or_a_hot_spot(name):
    border = painted(np.s_[:8], np.s_[:], lambda rng, shape: 0)
    for disturb in (lambda counts, rng: counts, border, DISTURBANCES["reflector"]):
        stream = Stream(*CAMERAS[name]).show(0.3, disturb=disturb)
        assert all(stream.passed) and set(stream.reasons) == {"ok"}


@pytest.mark.parametrize("light", [lambda light: 0.07 * light, lambda light: 0.8 + 0.07 * light])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_start_in_the_dark_or_in_a_whiteout_is_never_ok(light, restarts):
    stream = Stream().show(3 * restarts)
    stream.gate.camera_changed()
    stream.show(2, light)
    assert set(stream.reasons[-20:]) == {"unknown_range"}
    found = {each.problem: each.message for each in stream.gate.findings(stream.frames * PERIOD)}
    assert "bit_depth" in found["unknown_range"]
    assert stream.show(2).reasons[-1] == "ok" and not any(stream.show(1, light).passed[-10:])


def test_a_parameter_settles_the_range():
    assert set(Stream(3000, 3800, infrared=True).show(1).reasons) == {"ok"}
    assert set(Stream(0, 1800, bit_depth=12).show(1).reasons) == {"ok"}


def test_a_camera_that_has_changed_its_mode_is_not_blinded_for_good():
    stream = Stream(0, 65535).show(3)
    stream.levels = (0, 1023)
    assert not any(stream.show(5).passed[-40:])
    assert stream.show(57).passed[-1] and stream.reasons[-1] != "ok"
