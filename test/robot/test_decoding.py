import json
import pickle
import struct
import subprocess
import zlib
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import BAYER, ENCODINGS, INTERLEAVED, MONO, ROOT, YUV, compress, encode, scene

from alert_ros import AlertError, load_model
from alert_ros.core.errors import FrameError
from alert_ros.images.compressed import CompressedImage
from alert_ros.images.picture import Pixels
from alert_ros.images.raw import RawImage

SMOOTH = cv2.resize(np.random.RandomState(0).randint(40, 215, (3, 4, 3), "u1"), (128, 96))


def kind_of_error(picture):
    with pytest.raises(FrameError) as caught:
        picture.thumbnail()
    return caught.value.kind


@pytest.mark.parametrize("encoding", INTERLEAVED)
def test_colour_encodings_are_exact(encoding):
    assert np.array_equal(encode(scene(), encoding).bgr(), scene())


@pytest.mark.parametrize("encoding", MONO)
def test_mono_encodings_are_exact(encoding):
    grey = cv2.cvtColor(scene(), cv2.COLOR_BGR2GRAY)
    assert np.array_equal(encode(scene(), encoding).bgr(), np.dstack([grey] * 3))


@pytest.mark.parametrize("encoding", BAYER + YUV)
def test_subsampled_encodings_keep_their_colours(encoding):
    assert cv2.absdiff(encode(SMOOTH, encoding).bgr(), SMOOTH).mean() < 1.5


@given(
    st.sampled_from(ENCODINGS),
    st.integers(1, 9),
    st.integers(1, 9),
    st.integers(0, 7),
    st.booleans(),
)
def test_padding_and_byte_order_change_nothing(encoding, across, down, padding, big_endian):
    bgr = np.random.RandomState(across).randint(0, 256, (2 * down, 2 * across, 3), "u1")
    picture = encode(bgr, encoding, padding, big_endian)
    assert np.array_equal(picture.bgr(), encode(bgr, encoding).bgr())
    assert np.array_equal(picture.thumbnail(), Pixels(picture.bgr()).thumbnail())


@given(
    st.sampled_from([*ENCODINGS, "", "16UC1", "h264"]),
    *[st.integers(0, 12) | st.integers(0, 2**32 - 1)] * 3,
    st.binary(max_size=400),
)
def test_any_layout_gives_pixels_or_our_error(encoding, width, height, step, data):
    try:
        assert RawImage(width, height, encoding, step, data).bgr().shape == (height, width, 3)
    except FrameError as error:
        assert error.kind in (
            "empty",
            "too_large",
            "bad_layout",
            "short_data",
            "bad_encoding",
            "depth",
        )


def test_twelve_bits_in_sixteen():
    grey = scene()[..., 0]
    raw = RawImage(320, 240, "mono16", 640, (grey.astype("<u2") << 4).tobytes())
    assert np.array_equal(raw.bgr(bit_depth=12)[..., 0], grey)
    assert raw.bgr(bit_depth=8).max() == 255  # too small a depth saturates; it does not wrap


@pytest.mark.parametrize(
    ("text", "stored"),
    [
        ("png", lambda bgr: bgr),
        ("rgb8; png compressed bgr8", lambda bgr: bgr),
        ("rgb8; png compressed ", lambda bgr: bgr),
        ("bgr8; png compressed rgb8", lambda bgr: bgr[..., ::-1]),
        ("bgr16; png compressed bgr16", lambda bgr: bgr.astype("u2") * 257),
    ],
)
def test_the_format_names_the_decoded_order(text, stored):
    assert np.array_equal(CompressedImage(compress(stored(scene()), ".png"), text).bgr(), scene())


def test_compressed_bayer_is_demosaiced():
    raw = encode(scene(), "bayer_grbg8")
    png = compress(np.frombuffer(raw.data, "u1").reshape(240, 320), ".png")
    assert np.array_equal(CompressedImage(png, "bayer_grbg8; png compressed ").bgr(), raw.bgr())


def test_a_large_jpeg_is_decoded_small_and_scores_alike(model):
    picture = CompressedImage(compress(scene(0, (1920, 1080))), "jpg")
    assert picture.samples(detail=1)[0].shape == (270, 480, 3)
    assert model.score(picture.thumbnail()) == pytest.approx(model.score(picture.bgr()), abs=0.02)


def test_a_noisy_jpeg_is_decoded_finely_enough_to_show_it(model):
    noisy = scene(0, (1920, 1080)) + np.random.RandomState(0).normal(0, 60, (1080, 1920, 1))
    picture = CompressedImage(compress(noisy.clip(0, 255).astype("u1")))
    assert model.score(picture.thumbnail()) < model.threshold


def test_format_1_sees_a_large_jpeg_as_it_did():
    jpeg = compress(scene(0, (1920, 1080)))
    half = cv2.imdecode(np.frombuffer(jpeg, "u1"), cv2.IMREAD_REDUCED_COLOR_2)
    seen = load_model(ROOT / "test/data/format_1.npz").thumbnail(CompressedImage(jpeg), 0)
    assert np.array_equal(seen, cv2.resize(half, (320, 240)))


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.99])
def test_a_cut_off_image_is_refused(suffix, share):
    data = compress(scene(), suffix)
    assert kind_of_error(CompressedImage(data[: int(len(data) * share)])) == "corrupt"


def test_oversized_frames_are_refused_from_their_headers():
    jpeg, png = bytearray(compress(scene())), bytearray(compress(scene(), ".png"))
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 9000, 9000)
    struct.pack_into(">II", png, 16, 9000, 9000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    raw = RawImage(9000, 9000, "mono8", 9000, b"")
    for picture in (CompressedImage(bytes(jpeg)), CompressedImage(bytes(png)), raw):
        assert kind_of_error(picture) == "too_large"


def test_a_jpeg_is_read_as_a_subscriber_reads_it():
    jpeg = compress(scene())
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"
    turned = jpeg[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + jpeg[2:]
    assert CompressedImage(turned, upright=True).bgr().shape == (320, 240, 3)
    for data in (turned, jpeg[:-2], jpeg[:-2] + b"\0" * 99):
        assert np.array_equal(CompressedImage(data).bgr(), CompressedImage(jpeg).bgr())


def test_no_decoder_prints_for_a_frame(capfd):
    jpeg, png = compress(scene()), compress(scene(), ".png")
    CompressedImage(jpeg[:-2] + b"stray bytes" * 9 + jpeg[-2:]).thumbnail()
    CompressedImage(jpeg[:5000] + jpeg[-2:]).thumbnail()
    assert kind_of_error(CompressedImage(png[:200] + b"damage" + png[206:])) == "corrupt"
    assert "JPEG" not in (printed := capfd.readouterr().err) and "libpng" not in printed


def test_depth_is_named():
    mono16 = encode(scene(), "mono16")
    assert kind_of_error(replace(mono16, encoding="16UC1")) == "depth"
    assert kind_of_error(CompressedImage(b"", "32FC1; compressedDepth png")) == "depth"


def test_a_view_of_a_message_can_go_to_a_worker():
    raw = encode(scene(), "rgb8")
    copy = pickle.loads(pickle.dumps(replace(raw, data=memoryview(raw.data))))
    assert np.array_equal(copy.bgr(), scene())


@pytest.mark.parametrize(
    "bad", [None, np.zeros((4, 4, 3)), np.zeros((0, 0, 3), "u1"), np.zeros(5, "u1")]
)
def test_score_refuses_what_is_no_image(model, bad):
    with pytest.raises(AlertError):
        model.score(bad)


def test_score_takes_any_opencv_image(model):
    grey = cv2.cvtColor(scene(), cv2.COLOR_BGR2GRAY)
    assert model.score(grey) == model.score(grey[..., None]) == model.score(np.dstack([grey] * 3))
    assert model.score(scene()[:, ::-1]) == model.score(cv2.flip(scene(), 1))
    assert 0 < model.score(np.zeros((1, 2, 3), "u1")) < 1


CV_BRIDGE = """
import json, sys, cv_bridge, sensor_msgs.msg
for fields in json.load(sys.stdin):
    message = sensor_msgs.msg.Image(**{**fields, "data": bytes.fromhex(fields["data"])})
    print(cv_bridge.CvBridge().imgmsg_to_cv2(message, "bgr8").tobytes().hex())
"""


def read_with_cv_bridge(images):
    """Through the system's Python: Debian's cv_bridge does not run under the newest numpy."""
    python = {"args": ["/usr/bin/python3", "-c", CV_BRIDGE], "env": {}, "text": True}
    if subprocess.run(**python, input="[]", capture_output=True).returncode:
        pytest.skip("needs Debian's python3-cv-bridge")
    fields = [
        {name: getattr(each, name) for name in ("width", "height", "encoding", "step")}
        | {"data": bytes(each.data).hex(), "is_bigendian": int(getattr(each, "big_endian", 0))}
        for each in images
    ]
    lines = subprocess.check_output(**python, input=json.dumps(fields)).split()
    return [np.frombuffer(bytes.fromhex(line), "u1").reshape(96, 128, 3) for line in lines]


def test_pixels_agree_with_cv_bridge():
    known = [name for name in (*INTERLEAVED, *MONO, *BAYER, "yuv422") if "UC" not in name]
    images = [encode(scene(0, (128, 96)), name) for name in known]
    images += [encode(scene(0, (128, 96)), "mono16", big_endian=True)]
    for image, theirs in zip(images, read_with_cv_bridge(images), strict=True):
        # It divides 16 bits by 257 where we shift, and demosaics before doing so.
        assert cv2.absdiff(image.bgr(), theirs).max() <= 2 * image.claims_16_bits, image.encoding


def test_cv_bridge_reads_what_the_gate_passes(rig):
    rig.start(threshold=0)
    rig.send(encode(scene(0, (128, 96)), "rgb8"))
    rig.passed_stamps(1)
    assert np.array_equal(read_with_cv_bridge(rig.passed)[0], scene(0, (128, 96)))


@pytest.mark.parametrize("encoding", ["rgb8", "bgr8", "rgba8", "bgra8"])
def test_a_tiff_of_the_transport_is_in_the_cameras_own_order(encoding):
    """It hands the camera's bytes to OpenCV's encoder as they are."""
    pixels = np.frombuffer(encode(scene(), encoding).data, "u1").reshape(240, 320, -1)
    picture = CompressedImage(compress(pixels, ".tiff"), f"{encoding}; tiff compressed ")
    assert np.array_equal(picture.bgr(), scene())
