"""What the gate does with frames. Its wiring is in test_node_wiring.py."""

import time
from array import array
from dataclasses import replace

import numpy as np
import pytest
from kit import BLACK, ENCODINGS, ROOT, SECOND, TICK, compress, covered, dimmed, encode, scene
from rig import image, level, stamp_of, stamped, values

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Float32

from alert_ros import load_model
from alert_ros.gate.settings import SETTINGS
from alert_ros.images.raw import RawImage
from alert_ros.ros.subscription import TELLS_MORE

OK, WARN, ERROR, STALE = range(4)


def compressed(data, text, stamp=0):
    return stamped(CompressedImage(format=text, data=array("B", data)), stamp)


def change(node, **parameters):
    return node.set_parameters_atomically([Parameter(k, value=v) for k, v in parameters.items()])


def test_good_frames_pass_untouched_and_bad_ones_do_not(rig, model):
    rig.start()
    scores = rig.listen(Float32, "gate/score")
    frames = [
        image(encode(scene(), "rgb8", 3), TICK),
        image(BLACK, 2 * TICK),
        image(scene(), 3 * TICK),
    ]
    decisions = [rig.send(frame) for frame in frames]
    assert [(d["action"], d["passed"]) for d in decisions] == [
        ("pass", "1"),
        ("drop", "0"),
        ("pass", "1"),
    ]
    assert decisions[1]["cause"] in ("dark", "blocked")
    assert float(decisions[0]["threshold"]) == model.threshold
    rig.passed_stamps(2)
    assert rig.passed == frames[::2]
    assert [decision.header for decision in rig.decisions] == [frame.header for frame in frames]
    assert rig.until(lambda: scores)[0].data == pytest.approx(model.score(scene()))


def test_every_encoding_scores_as_its_pixels(rig, model):
    rig.start(max_gap=0)
    for encoding in ENCODINGS:
        raw = encode(scene(0, (160, 120)), encoding, padding=1, big_endian=True)
        assert float(rig.send(raw)["score"]) == model.score(raw.bgr()), encoding
    narrow = scene()[:4, :5].copy()
    assert float(rig.send(encode(narrow, "bgr8", padding=1))["score"]) == model.score(narrow)


def test_sixteen_bit_frames(rig, model):
    node = rig.start()
    grey = encode(scene(), "mono8").bgr()
    scores = {
        rig.send(encode(scene(), "mono16", big_endian=each))["score"] for each in (False, True)
    }
    assert change(node, bit_depth=12).successful
    twelve = RawImage(320, 240, "mono16", 640, (grey[..., 0].astype("<u2") << 4).tobytes())
    assert scores | {rig.send(twelve)["score"]} == {repr(model.score(grey))}


def test_malformed_frames_pass_marked_and_counted(rig, capfd):
    rig.start()
    good = encode(scene(), "bgr8")
    broken = {
        "bad_layout": replace(good, step=0),
        "short_data": replace(good, data=good.data[:99]),
        "empty": RawImage(0, 0, "bgr8", 0, b""),
        "bad_encoding": replace(good, encoding="h264"),
        "depth": replace(encode(scene(), "mono16"), encoding="16UC1"),
        "too_large": replace(good, width=10**5, height=10**5),
    }
    for cause, raw in broken.items():
        decision = rig.send(raw)
        assert (decision["action"], decision["passed"], decision["cause"]) == (
            "unscored",
            "1",
            cause,
        )
    assert rig.send(good)["action"] == "pass"
    assert len(rig.passed_stamps(7)) == 7
    report = rig.diagnosis("cannot be decoded", lambda: rig.send(good))
    assert level(report) == ERROR
    assert all(values(report)[f"unscored: {cause}"] == "1" for cause in broken)
    assert capfd.readouterr().err.count("a frame passes unscored") == 1


def test_compressed_frames(rig, model):
    rig.gate(image_transport="compressed")
    rig.connect(CompressedImage, "image_raw/compressed", "gated/image_raw/compressed")
    frames = [
        compressed(compress(scene())[:3000], "jpeg"),
        compressed(compress(scene(), ".png"), "rgb8; png compressed bgr8"),
        compressed(compress(scene()[..., 0]), "mono8; jpeg compressed "),
    ]
    cut, png, mono = map(rig.send, frames)
    assert (cut["cause"], float(png["score"]), mono["action"]) == (
        "corrupt",
        model.score(scene()),
        "pass",
    )
    rig.passed_stamps(3)
    assert rig.passed == frames


def test_other_transports_are_scored_or_named(rig, model):
    rig.gate(image_transport="compressed")
    rig.connect(CompressedImage, "image_raw/compressed", "gated/image_raw/compressed")
    tiff = compressed(compress(scene(), ".tif"), "bgr8; tiff compressed ")
    assert float(rig.send(tiff)["score"]) == model.score(scene())
    for text, cause, remedy in (("h264", "video", "republish"), ("zstd", "bad_encoding", "raw")):
        decision = rig.send(compressed(b"\0\0\0\1 and so on", text))
        assert (decision["action"], decision["cause"]) == ("unscored", cause)
        assert remedy in rig.decisions[-1].status[0].message


def test_a_deep_camera_needs_no_option_and_infrared_one(rig):
    node, grey = rig.start(max_gap=0), scene()[..., 1].astype("<u2")

    def action(pixels, encoding="mono16"):
        return rig.send(RawImage(320, 240, encoding, 640, pixels.tobytes()))["action"]

    assert [action(grey << 4), action(grey), action(grey << 4, "16UC1")] == [
        "pass",
        "drop",
        "unscored",
    ]
    assert change(node, infrared=True).successful and action(grey << 4, "16UC1") == "pass"
    assert change(node, bit_depth=16).successful and action(grey << 4) == "drop"
    assert "stay unused" in rig.diagnosis("try bit_depth 12", lambda: action(grey << 4)).message


def test_a_looping_bag_repeats_its_decisions(rig):
    rig.start()
    lap = [(BLACK, 100), (BLACK, 101), (scene(), 102)]
    decided = [rig.send(picture, second * SECOND)["action"] for picture, second in lap * 2]
    assert decided == ["drop", "forced", "pass"] * 2


def test_zero_stamps_do_not_stall_it_even_without_a_sim_clock(rig):
    rig.start(use_sim_time="true")
    assert rig.send(BLACK)["action"] == "drop"
    rig.until(lambda: rig.send(BLACK)["action"] == "forced", seconds=3)


def test_a_five_minute_dusk_warns_once_and_never_starves(rig):
    rig.start()
    states, rng = rig.states(), np.random.RandomState(0)
    rig.until(lambda: states)
    small = scene(0, (160, 120))
    for index, light in enumerate(np.geomspace(1, 0.01, 3000), 1):
        noise = rng.randint(0, 2, small.shape, np.uint8)  # without it, dark frames would repeat
        rig.send(dimmed(small, light * rng.uniform(0.85, 1)) + noise, index * SECOND // 10)
    assert [level(state) for state in states] == [STALE, OK, WARN]
    assert np.diff(rig.passed_stamps(1000)).max() <= 0.3 * SECOND
    assert level(rig.diagnosis("a long run of unreliable frames", lambda: rig.send(BLACK))) == WARN
    rig.until(lambda: level(states[-1]) == STALE)


def test_a_slow_camera_is_pointed_out(rig):
    rig.start()
    for second in range(1, 4):
        rig.send(scene(second), second * SECOND)
    assert level(rig.diagnosis("forces every one through")) == WARN


def test_the_best_frame_is_released_though_the_camera_stalls(rig):
    rig.start(max_rate=2, threshold=0.0)
    started = time.monotonic()
    for index, gain in enumerate((0.05, 1, 0.1), 1):
        rig.camera.publish(image(dimmed(scene(), gain), index * TICK))
    assert rig.passed_stamps(1) == [2 * TICK]
    assert time.monotonic() - started > 0.4
    decided = {stamp_of(each): values(each.status[0])["action"] for each in rig.decisions}
    assert decided == {TICK: "throttled", 2 * TICK: "pass", 3 * TICK: "throttled"}


def test_a_window_runs_on_simulated_time(rig):
    from rosgraph_msgs.msg import Clock

    rig.start(max_rate=2, use_sim_time="true")
    clock, now = rig.publisher(Clock, "/clock"), Clock()

    def advance(milliseconds):
        now.clock.sec, now.clock.nanosec = 5, now.clock.nanosec + milliseconds * 10**6
        clock.publish(now)
        rig.idle(0.05)

    for step in range(26):
        advance(1)
        if step == 6:
            rig.camera.publish(image(scene(), 5 * SECOND))
    assert not rig.passed
    advance(600)
    assert rig.passed_stamps(1) == [5 * SECOND]


def test_monitor_only(rig):
    rig.start(monitor_only="true")
    decision = rig.send(BLACK, TICK)
    assert decision["action"] == "pass" and decision["cause"] and rig.passed_stamps(1) == [TICK]


def test_settings_change_while_it_runs(rig, tmp_path):
    node = rig.start(threshold=1, max_gap=0)
    assert rig.send(scene())["action"] == "drop"
    for name, bad in (("threshold", 1.5), ("threshold", float("nan")), ("model", str(tmp_path))):
        result = change(node, **{name: bad})
        assert not result.successful and name in result.reason
    assert not change(node, image_transport="compressed").successful
    assert rig.send(scene())["threshold"] == "1.0"
    path = ROOT / "test/data/format_1.npz"
    assert change(node, threshold=-1, model=str(path)).successful
    other, decision = load_model(path), rig.send(scene())
    assert (float(decision["score"]), float(decision["threshold"])) == (
        other.score(scene()),
        other.threshold,
    )
    assert all(
        node.describe_parameter(name).description for name in SETTINGS.keys() - {"use_sim_time"}
    )


def test_the_preview_is_drawn_for_a_subscriber(rig):
    rig.start()
    previews = rig.listen(Image, "gate/preview")
    rig.send(covered(scene(), 0.5, level=0), TICK)
    rig.until(lambda: previews)
    picture = np.reshape(previews[0].data, (240, 320, 3))
    assert stamp_of(previews[0]) == TICK and (picture[:22] != scene()[:22]).mean() > 0.9
    assert picture[160:, :, 2].mean() > 50 > picture[160:, :, 1].mean()  # the map, in red


@pytest.mark.parametrize("numbered", {TELLS_MORE, False})
def test_overload_ends_on_the_newest_frame_and_is_counted_apart(rig, monkeypatch, numbered):
    monkeypatch.setattr("alert_ros.ros.subscription.TELLS_MORE", numbered)
    rig.start(max_gap=0)
    rig.send(BLACK, TICK)
    for index in range(2, 42):  # the gate shares our executor, so it cannot run meanwhile
        rig.camera.publish(image(scene(0, (64, 48)), index * TICK))
    rig.until(lambda: stamp_of(rig.decisions[-1]) == 41 * TICK)
    counts = values(rig.diagnosis())
    assert len(rig.decisions) == int(counts["received"]) <= 6
    assert int(counts["received"]) + int(counts["lost to overload"]) == 41


def test_a_backlog_is_skipped_when_frames_are_slow(rig, monkeypatch):
    from alert_ros.images import picture

    rig.start(max_gap=0)
    slow = picture.Picture.thumbnail
    monkeypatch.setattr(picture.Picture, "thumbnail", lambda *a: time.sleep(0.05) or slow(*a))
    for index in range(1, 9):
        rig.send(BLACK, index * TICK)
    for index in range(9, 13):
        rig.camera.publish(image(BLACK[:8, :8], index * TICK))
    time.sleep(0.2)  # until all four wait in the gate's queue
    rig.until(lambda: stamp_of(rig.decisions[-1]) == 12 * TICK)
    assert len(rig.decisions) == 9


def test_the_decision_and_the_map_are_sent_before_the_image(rig):
    rig.start()
    sent = {}

    def note(topic):
        return lambda _, info: sent.setdefault(topic, info["source_timestamp"])

    if not TELLS_MORE:
        pytest.skip("this rclpy does not tell when a message was sent")
    for kind, topic in (
        (DiagnosticArray, "gate/decision"),
        (Image, "gate/map"),
        (Image, "gated/image_raw"),
    ):
        rig.node.create_subscription(kind, topic, note(topic), 1)
    rig.send(scene(), TICK)
    rig.until(lambda: len(sent) == 3)
    assert max(sent, key=sent.get) == "gated/image_raw"


def test_the_map_and_the_region(rig, model):
    node = rig.start(max_gap=0, region="[0.0,0.5,1.0,1.0]")
    maps, frame = rig.listen(Image, "gate/map"), covered(scene(), 0, 0.45)
    decision = rig.send(frame, TICK)
    assert (decision["action"], decision["familiar"]) == ("pass", "1")
    (message,) = rig.until(lambda: maps)
    assert (message.encoding, message.header) == ("mono8", rig.decisions[0].header)
    cells = np.reshape(message.data, (message.height, message.width)) / 255
    assert np.allclose(cells, model.predict(frame).map, atol=0.003)
    assert not change(node, region=[0.0, 0.5, 1.0]).successful
    assert not change(node, model=str(ROOT / "test/data/format_1.npz")).successful
    assert rig.send(frame, 2 * TICK)["action"] == "pass"
    assert change(node, region=[0, 0, 1, 1]).successful
    assert rig.send(frame, 3 * TICK)["cause"] == "blocked"


def test_nothing_is_published_without_a_subscriber(rig, monkeypatch):
    node, published = rig.gate(), set()
    for publisher in node.publishers:
        monkeypatch.setattr(
            publisher, "publish", lambda _, p=publisher: published.add(p.topic_name)
        )
    decisions, camera = (
        rig.listen(DiagnosticArray, "gate/decision"),
        rig.publisher(Image, "image_raw"),
    )
    camera.publish(image(scene(), TICK))
    rig.until(lambda: f"{rig.namespace}/gate/decision" in published)
    assert {topic.rpartition("/")[2] for topic in published} <= {"decision", "state", "diagnostics"}
    assert decisions == []


def test_an_unfamiliar_scene_is_marked_and_reported(rig):
    rig.start(model=ROOT / "test/data/format_2.npz")
    decisions = [rig.send(scene(index), (1 + index) * SECOND // 5) for index in range(25)]
    assert {(each["familiar"], each["action"]) for each in decisions} == {("0", "pass")}

    def send_another():
        count = len(rig.decisions)
        rig.send(scene(count % 25), (1 + count) * SECOND // 5)

    assert level(rig.diagnosis("train the gate on this scene", send_another)) == WARN
