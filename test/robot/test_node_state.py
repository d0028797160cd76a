"""What the running node tells a planner. test_gate.py has the same rules in more detail."""

import itertools
import time

import numpy as np
import pytest
from kit import BLACK, ROOT, SECOND, TICK, panning, run, scene
from rig import image, level, values

# isort: split
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image

from alert_ros.images.raw import RawImage
from alert_ros.ros.subscription import TELLS_MORE

OK, WARN, ERROR, STALE = range(4)
SMALL = (64, 48)


@pytest.mark.parametrize("step", [0, TICK])
def test_a_frozen_camera(rig, step):
    rig.start()
    states, stamps = rig.states(), itertools.count(SECOND, step)
    assert level(rig.diagnosis("frozen", lambda: rig.send(scene(), next(stamps)))) == WARN
    decision = rig.send(scene(), next(stamps))
    assert (decision["cause"], decision["passed"], level(states[-1])) == ("frozen", "1", WARN)


@pytest.mark.parametrize(
    ("parameters", "frame"),
    [
        ({}, lambda index: image(panning(index))),
        ({"use_sim_time": "true"}, lambda index: image(scene(), SECOND + index * TICK)),
    ],
)
def test_what_is_not_frozen(rig, parameters, frame):
    rig.start(**parameters)
    states = rig.states()
    for index in range(40):
        assert rig.send(frame(index))["cause"] == ""
        rig.idle(0.03)
    assert level(states[-1]) == OK


@pytest.mark.parametrize("parameters", [{"max_gap": 0}, {"monitor_only": "true"}, {"threshold": 0}])
def test_black_frames_are_a_warning_whatever_the_parameters(rig, parameters):
    rig.start(**parameters)
    states = rig.states()
    for index in range(1, 21):
        rig.send(panning(index) if index < 4 else BLACK, index * TICK)
    rig.idle(0.05)
    assert [level(state) for state in states][-2:] == [OK, WARN]


def reason(rig, states):
    rig.idle(0.05)
    return values(states[-1])["reason"]


def test_two_old_buffers_with_fresh_stamps(rig):
    rig.start()
    states = rig.states()
    for index in range(30):
        rig.send(panning(index % 2), SECOND + index * TICK)
    assert (reason(rig, states), level(states[-1])) == ("frozen", WARN)


@pytest.mark.parametrize(("first_age", "expected"), [(0, "late"), (86400, "ok")])
def test_frames_that_fall_five_seconds_behind(rig, first_age, expected):
    rig.start()
    states, start = rig.states(), time.time_ns() - first_age * SECOND
    rig.send(panning(0), start)
    for index in range(1, 40):  # the clock cannot be moved, so the stamps go back
        rig.send(panning(index), start - 5 * SECOND + index * TICK)
    assert reason(rig, states) == expected
    assert float(values(rig.diagnosis())["age (ms)"]) > 1000 * (first_age + 3)


def deep(index, black, white):
    noise = np.random.RandomState(index).normal(0, 2, (240, 320))
    counts = (black + panning(index)[..., 1] / 255 * (white - black) + noise).clip(0).astype("<u2")
    return counts, RawImage(320, 240, "mono16", 640, counts.data.cast("B"))


def test_a_deep_camera_that_starts_in_the_dark(rig):
    rig.start()
    states = rig.states()
    for index in range(20):
        rig.send(deep(index, 0, 300)[1], SECOND + index * TICK)
    assert reason(rig, states) == "unknown_range" and OK not in map(level, states)
    for index in range(20, 70):
        rig.send(deep(index, 0, 4095)[1], SECOND + index * TICK)
    assert reason(rig, states) == "ok"


def test_a_hot_object_does_not_blind_a_thermal_camera(rig):
    rig.start()
    for index in range(40):
        counts, frame = deep(index, 4000, 5000)
        if index in range(5, 20):
            counts[100:124, 100:124] = 16383
        assert rig.send(frame, SECOND + index * TICK)["action"] == "pass"


def test_the_state_the_diagnostics_and_the_log_name_the_model(rig, capfd):
    path = ROOT / "test/data/format_2.npz"
    shipped, other = (run("info", *given).out.split(None, 3)[1:3] for given in ([], [path]))
    gate = rig.start()
    states = rig.states()
    assert values(rig.until(lambda: states)[-1])["model"].split() == shipped
    gate.set_parameters([Parameter("model", value=str(path))])
    rig.until(lambda: values(states[-1])["model"].split() == other)
    assert values(rig.diagnosis())["model"].split() == other
    log = capfd.readouterr().err
    assert " ".join(shipped) in log and " ".join(other) in log


def test_a_coarse_clock_keeps_max_rate(rig):
    rig.start(max_rate=5, threshold=0)
    for index in range(60):
        rig.camera.publish(image(panning(index, SMALL), SECOND + index // 3 * SECOND // 10))
        rig.idle(0.03)
    assert len(rig.passed_stamps(9)) <= 11


def test_two_cameras_with_their_own_clocks(rig):
    rig.start()
    cameras, states = [rig.camera, rig.publisher(Image, "image_raw")], rig.states()
    for index in range(50):
        rig.camera = cameras[index % 2]
        rig.send(BLACK, (1 + index % 2 * 1000) * SECOND + index * TICK)
    assert len(rig.passed_stamps(6)) <= 9
    rig.until(lambda: level(states[-1]) == STALE, seconds=3)


def test_a_camera_that_slows_down_has_lost_nothing(rig, monkeypatch):
    monkeypatch.setattr("alert_ros.ros.subscription.TELLS_MORE", False)
    rig.start()
    for index in [*range(1, 11), *range(12, 32, 2)]:
        rig.send(panning(index), index * TICK)
    assert values(rig.diagnosis())["lost in transport"] == "0"


def test_the_latency_includes_the_time_held(rig):
    rig.start(max_rate=1)
    rig.send(scene(), SECOND)
    assert 900 < float(values(rig.diagnosis())["latency (ms)"]) < 2000


@pytest.mark.skipif(not TELLS_MORE, reason="this rclpy gives no sequence numbers")
def test_losses_in_transport_name_the_profile(rig):
    """Real losses: best-effort frames larger than Fast DDS's default shared memory."""
    from rig import BEST_EFFORT

    rig.process("gate")
    camera, frame = rig.publisher(Image, "image_raw", BEST_EFFORT), image(scene(0, (1920, 1080)))

    def send():
        for message in (frame, frame, image(BLACK[:8, :8])):
            camera.publish(message)
        rig.idle(0.05)

    assert "fastdds_large_images.xml" in rig.diagnosis("lost in transport", send).message
