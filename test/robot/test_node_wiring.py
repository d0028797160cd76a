"""How the gate connects, starts and stops."""

import itertools
import signal

import pytest
from kit import BLACK, SECOND, TICK, save, scene
from rig import BEST_EFFORT, LATCHED, Rig, image, level, stamp_of, stamped

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from std_msgs.msg import String

from alert_ros import AlertError


@pytest.mark.parametrize("camera_first", [True, False])
@pytest.mark.parametrize("kinds", [(10, BEST_EFFORT), (BEST_EFFORT, 10)])
def test_frames_flow_from_any_camera_and_after_its_restart(rig, camera_first, kinds):
    camera = rig.node.create_publisher(Image, "image_raw", kinds[0]) if camera_first else None
    rig.gate(threshold=0)
    reliable = rig.listen(Image, "gated/image_raw")
    best_effort = []
    rig.node.create_subscription(Image, "gated/image_raw", best_effort.append, BEST_EFFORT)
    for lap, kind in enumerate(kinds, 1):
        camera = camera or rig.node.create_publisher(Image, "image_raw", kind)
        wanted = [camera.qos_profile.reliability]

        def flowing(camera=camera, lap=lap, wanted=wanted):
            camera.publish(image(scene(0, (32, 24)), lap))
            rig.idle(0.02)
            subscribers = rig.node.get_subscriptions_info_by_topic(camera.topic_name)
            arrived = all(lap in map(stamp_of, heard) for heard in (reliable, best_effort))
            return arrived and [each.qos_profile.reliability for each in subscribers] == wanted

        rig.until(flowing)
        rig.node.destroy_publisher(camera)
        camera = None


def test_reliability_can_be_overridden(rig):
    node = rig.gate(input_reliability="best_effort", output_reliability="best_effort")
    rig.publisher(Image, "image_raw")
    rig.idle(0.5)
    ends = node.get_subscriptions_info_by_topic(f"{rig.namespace}/image_raw")
    ends += node.get_publishers_info_by_topic(f"{rig.namespace}/gated/image_raw")
    assert [end.qos_profile.reliability for end in ends] == [ReliabilityPolicy.BEST_EFFORT] * 2


@pytest.mark.parametrize("given", ["/cam/image_raw", "/cam/image_raw/compressed"])
def test_siblings_follow_the_remapped_names(rig, given):
    node = rig.gate(
        f"image_raw:={given}", "gated/image_raw:=/out/image", image_transport="compressed"
    )
    assert {each.topic_name for each in node.subscriptions} == {
        "/cam/image_raw/compressed",
        "/cam/camera_info",
    }
    assert {each.topic_name for each in node.publishers} > {
        "/out/image/compressed",
        "/out/camera_info",
    }


@pytest.mark.parametrize(
    ("remaps", "parameters", "words"),
    [
        (["gated/image_raw:=image_raw"], {}, "loop"),
        ([], {"companion_topics": "[gated/image_raw]"}, "loop"),
        ([], {"companion_topics": "['a b']"}, "not a topic name"),
        ([], {"threshold": 1.5}, "threshold"),
        ([], {"threshold": "nan"}, "threshold"),
        ([], {"model": "/absent.npz"}, "absent.npz"),
    ],
)
def test_a_bad_start_is_refused(rig, remaps, parameters, words):
    with pytest.raises(AlertError, match=words):
        rig.gate(*remaps, **parameters)


def test_camera_info_is_never_fed_back(rig):
    node = rig.gate("gated/image_raw:=image_gated")
    rig.connect(output="image_gated")
    assert rig.send(scene(), TICK)["action"] == "pass"
    assert not [each for each in node.publishers if each.topic_name.endswith("camera_info")]


@pytest.mark.parametrize("info_first", [True, False])
def test_companions_pass_with_their_frames_only(rig, info_first):
    rig.start(max_gap=0, companion_topics="[depth/image, imu]")
    sources = [
        (rig.publisher(CameraInfo, "camera_info"), CameraInfo, "gated/camera_info", 0),
        (
            rig.publisher(Image, "depth/image"),
            Image,
            f"gated{rig.namespace}/depth/image",
            4_000_000,
        ),
        (rig.publisher(Imu, "imu", BEST_EFFORT), Imu, f"gated{rig.namespace}/imu", -4_000_000),
    ]
    heard = [rig.listen(kind, output) for _, kind, output, _ in sources]
    stamps = [SECOND + index * TICK for index in range(10)]
    for index, stamp in enumerate(stamps):
        frame = scene() if index in (3, 7) else BLACK
        if not info_first:
            rig.send(frame, stamp)
        for publisher, kind, _, offset in sources:
            publisher.publish(stamped(kind(), stamp + offset))
        rig.idle(0.02)
        if info_first:
            rig.send(frame, stamp)
    assert rig.passed_stamps(2) == [stamps[3], stamps[7]]
    for messages, (*_, offset) in zip(heard, sources):
        assert list(map(stamp_of, messages)) == [stamps[3] + offset, stamps[7] + offset]


@pytest.mark.parametrize("how", ["latched once", "on a timer", "an old stamp", "20 ms off"])
def test_the_calibration_arrives_however_it_is_published(rig, how):
    info = CameraInfo(width=777)
    driver = rig.node.create_publisher(CameraInfo, "camera_info", LATCHED if "once" in how else 10)
    if "once" in how:
        driver.publish(stamped(info, SECOND))
    rig.start()
    plain = rig.listen(CameraInfo, "gated/camera_info")
    rig.until(driver.get_subscription_count)
    stamps = [9 * SECOND + index * SECOND // 10 for index in range(15)]
    for index, stamp in enumerate(stamps):
        own = {"an old stamp": SECOND, "20 ms off": stamp + 20_000_000}.get(how)
        if own := own or (how == "on a timer" and index % 10 == 0 and stamp + 50_000_000):
            driver.publish(stamped(info, own))
        rig.idle(0.03)
        rig.send(scene(index), stamp)
    rig.idle(0.05)
    assert [(stamp_of(each), each.width) for each in plain[-7:]] == [(s, 777) for s in stamps[-7:]]
    late = []
    rig.node.create_subscription(CameraInfo, "gated/camera_info", late.append, LATCHED)
    assert rig.until(lambda: late)[0].width == 777


def test_a_lost_frame_at_90_hz_does_not_shift_the_depth(rig):
    rig.start(max_gap=0, companion_topics="[depth]")
    depth, heard = rig.publisher(Image, "depth"), rig.listen(Image, f"gated{rig.namespace}/depth")
    stamps = [SECOND + index * SECOND // 90 for index in range(12)]
    for index, stamp in enumerate(stamps):
        if index != 4:
            rig.send(BLACK if index % 2 else scene(), stamp)
        depth.publish(stamped(Image(), stamp))
        rig.idle(0.02)
    assert list(map(stamp_of, heard)) == rig.passed_stamps(5)


def test_a_companion_that_is_never_published_is_reported(rig):
    rig.start(companion_topics="[depth]")
    stamps = itertools.count(SECOND, TICK)
    report = rig.diagnosis("nothing arrives", lambda: rig.send(BLACK, next(stamps)))
    assert level(report) == 1 and report.name == f"gate: {rig.namespace} camera"


def test_the_output_may_take_the_name_that_the_input_had(rig):
    camera = f"{rig.namespace}/camera/image_raw"
    rig.gate(f"image_raw:={camera}", "gated/image_raw:=image_raw")
    rig.connect(camera=camera, output="image_raw")
    assert rig.send(scene(), TICK)["action"] == "pass" and rig.passed_stamps(1) == [TICK]


@pytest.mark.parametrize("camera_first", [True, False])
def test_a_best_effort_camera_is_never_asked_for_more(rig, capfd, camera_first):
    if not camera_first:
        rig.gate()
        rig.idle(0.5)
    rig.node.create_publisher(CameraInfo, "camera_info", BEST_EFFORT)
    camera = rig.node.create_publisher(Image, "image_raw", BEST_EFFORT)
    if camera_first:
        rig.gate()
    rig.until(camera.get_subscription_count)
    rig.idle(0.5)
    assert "incompatible" not in capfd.readouterr().err


def test_no_frame_is_lost_or_doubled_while_the_gate_turns_reliable(rig):
    rig.process("gate", threshold=0)
    decisions = rig.listen(DiagnosticArray, "gate/decision")
    rig.idle(0.5)
    camera = rig.publisher(Image, "image_raw")
    for index in range(1, 61):
        camera.publish(image(BLACK[:8, :8], index * TICK))
        rig.until(lambda index=index: len(decisions) >= index)
        rig.idle(0.005)
    assert list(map(stamp_of, decisions)) == [index * TICK for index in range(1, 61)]


def test_a_subscriber_that_the_output_cannot_serve_is_a_warning(rig):
    rig.start(output_reliability="best_effort")
    states = rig.states()
    rig.diagnosis("set output_reliability", lambda: rig.send(scene()))
    assert level(states[-1]) == 1


def test_a_companion_without_a_header_is_reported(rig):
    rig.start(companion_topics="[words]")
    rig.node.create_publisher(String, "words", 1)
    assert level(rig.diagnosis("has no header", lambda: rig.send(scene()))) == 1


def test_two_cameras_in_namespaces(rig):
    with Rig() as other:
        rig.start(max_gap=0)
        other.start(max_gap=0)
        assert (rig.send(BLACK, 1)["action"], other.send(scene(), 2)["action"]) == ("drop", "pass")
        assert (other.passed_stamps(1), rig.passed_stamps(0), len(rig.decisions)) == ([2], [], 1)


def test_diagnostics_tell_why_the_camera_is_silent(rig):
    rig.gate()
    assert level(rig.diagnosis("start the driver")) == 2
    rig.node.create_publisher(CompressedImage, "image_raw/compressed", 1)
    rig.diagnosis("change image_transport")
    rig.publisher(Image, "image_raw")
    rig.diagnosis("has a publisher, but no frame arrives")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("busy", [False, True])
def test_a_signal_ends_it_promptly_and_quietly(rig, stop, busy):
    gate = rig.process("gate")
    decisions, camera = (
        rig.listen(DiagnosticArray, "gate/decision"),
        rig.publisher(Image, "image_raw"),
    )
    frame = image(scene())
    states = rig.states()
    rig.until(lambda: camera.publish(frame) or (decisions and states and level(states[-1]) != 3))
    for _ in range(20 * busy):
        camera.publish(frame)
    gate.send_signal(stop)
    errors = gate.communicate(timeout=5)[1]
    assert gate.returncode == 0 and "Traceback" not in errors and "rror" not in errors
    assert "deprecated" not in errors.lower()
    rig.until(lambda: states[-1].message == "the gate has stopped" and level(states[-1]) == 3)


def test_the_process_refuses_a_bad_value_in_one_line(rig):
    gate = rig.process("gate", threshold=1.5)
    assert (
        gate.communicate(timeout=20)[1]
        == "alert-ros: error: threshold must be a number from 0 to 1\n"
    )
    assert gate.returncode == 1


def test_the_state_is_latched(rig):
    rig.gate()
    rig.idle(0.3)
    states = rig.states()
    assert level(rig.until(lambda: states)[0]) == 3


def test_the_camera_node_waits_for_a_subscriber(rig, tmp_path):
    from alert_ros.demo.camera_node import CameraNode

    for index in range(3):
        save(tmp_path / f"{index}.png", scene(index, (32, 24)))
    arguments = rig.ros_arguments(source=tmp_path, rate=50, loop="false")
    rig.executor.add_node(node := CameraNode(context=rig.node.context, cli_args=arguments))
    rig.callback(node.destroy_node)
    rig.idle(0.3)
    frames = rig.listen(Image, "image_raw")
    assert bytes(rig.until(lambda: frames)[0].data) == scene(0, (32, 24)).tobytes()
