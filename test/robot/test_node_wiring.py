"""How the gate connects, starts and stops."""

import signal

import pytest
from kit import BLACK, SECOND, TICK, save, scene
from rig import BEST_EFFORT, Rig, image, level, stamp_of, stamped

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, Imu
from std_msgs.msg import String

from alert_ros import AlertError
from alert_ros.ros.transport import profile_environment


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


def test_losses_in_transport_name_the_profile(rig):
    """Real losses: best-effort frames larger than Fast DDS's default shared memory."""
    rig.process("gate")
    camera, frame = rig.publisher(Image, "image_raw", BEST_EFFORT), image(scene(0, (1920, 1080)))

    def send():
        for message in (frame, frame, image(BLACK[:8, :8])):
            camera.publish(message)
        rig.idle(0.05)

    assert "fastdds_large_images.xml" in rig.diagnosis("lost in transport", send).message


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize("busy", [False, True])
def test_a_signal_ends_it_promptly_and_quietly(rig, stop, busy):
    gate = rig.process("gate")
    decisions, camera = (
        rig.listen(DiagnosticArray, "gate/decision"),
        rig.publisher(Image, "image_raw"),
    )
    frame = image(scene())
    rig.until(lambda: camera.publish(frame) or decisions)
    for _ in range(20 * busy):
        camera.publish(frame)
    gate.send_signal(stop)
    errors = gate.communicate(timeout=5)[1]
    assert gate.returncode == 0 and "Traceback" not in errors and "rror" not in errors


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


@pytest.mark.parametrize("own", ["FASTRTPS_DEFAULT_PROFILES_FILE", "ROS_LOCALHOST_ONLY"])
def test_the_profile_is_given_unless_the_user_has_a_set_up(monkeypatch, own):
    for name in (
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "ROS_LOCALHOST_ONLY",
    ):
        monkeypatch.delenv(name, raising=False)
    assert profile_environment()["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith("large_images.xml")
    monkeypatch.setenv(own, "1")
    assert profile_environment() == {}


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
