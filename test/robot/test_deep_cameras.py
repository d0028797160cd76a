"""Cameras that fill a part of 16 bits."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import compress, scene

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

    assert min(score(LIGHT) for _ in range(10)) > 0.9
    for light in (0.05 * LIGHT, 0.7 + 0.06 * LIGHT):  # alone, each could be another camera's best
        assert max(score(light) for _ in range(40)) < model.threshold


def test_one_garbled_frame_is_forgotten(model):
    camera, good = DeepCamera(), raw(sensor(LIGHT, 28500, 30030))
    camera.read(raw(np.random.RandomState(0).randint(0, 65535, (240, 320), "<u2")))
    assert model.score([camera.read(good) for _ in range(30)][-1].thumbnail()) > 0.9


def test_colour_and_bayer_are_found_too(model):
    assert model.score(scene().astype("u2") * 16 + np.eye(240, 320, dtype="u2")[..., None]) > 0.9
    assert model.score(raw(sensor(LIGHT, 0, 1023), "bayer_rggb16").thumbnail()) > 0.8
