"""The commands together with running nodes."""

import json
import re
import subprocess

import cv2
import pytest
from kit import COMMAND, attempt, refusal, run
from rig import Rig, discovery_server, ran_apart, stamp_of, values

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import CameraInfo, Image

from alert_ros import load_model
from alert_ros.metrics.curves import gain
from alert_ros.sources.bags.bag import Bag


@pytest.mark.parametrize("settings", [{}, {"max_rate": 2.0}, {"max_rate": 5.0, "max_gap": 0.3}])
def test_a_bag_gives_the_same_decisions_live_and_offline(rig, bag, tmp_path, settings):
    file = tmp_path / "gate.yaml"
    file.write_text(json.dumps({"/**": {"ros__parameters": settings}}))
    rig.start(**settings)
    for message in Bag(bag).messages(["/cam/image_raw"]):
        rig.camera.publish(message.data)
        rig.idle(0.005)
    rig.until(lambda: len(rig.decisions) == 50)
    live = [values(each.status[0]) for each in sorted(rig.decisions, key=stamp_of)]
    offline = run("score", bag, "--params-file", file).rows
    for key in ("score", "passed", "action", "cause", "familiar"):
        assert [row[key] for row in live] == [row[key] for row in offline]
    run("evaluate", bag, "--params-file", file, "-o", tmp_path / "r.html")
    for action, count in json.loads((tmp_path / "r.json").read_text())["actions"].items():
        assert count == sum(row["action"] == action for row in live)


def test_real_frames_through_three_processes(rig, data, monkeypatch):
    from alert_ros.ros.transport import profile_environment

    for name, value in profile_environment().items():
        monkeypatch.setenv(name, value)
    folder = data / "camvid/test/faulted/0001TP"
    offline = run("score", folder).rows
    rig.process("gate", max_gap=0)
    rig.process("segmenter", "image_raw:=gated/image_raw", segmenter=data / "camvid/segmenter.onnx")
    decisions, masks = rig.listen(DiagnosticArray, "gate/decision"), rig.listen(Image, "mask")
    gated = rig.listen(Image, "gated/image_raw")
    rig.idle(3.5)  # the other ends of these links cannot be asked whether they have matched
    rig.process("camera", source=folder, rate=8, loop="false")
    passed = [row["passed"] == "1" for row in offline]
    rig.until(
        lambda: len(decisions) == len(offline) and len(masks) == len(gated) == sum(passed), 40
    )
    assert [values(each.status[0])["score"] for each in decisions] == [
        row["score"] for row in offline
    ]
    assert 0 < sum(passed) < len(passed)
    kept_frames = [
        cv2.imread(str(folder / row["frame"])) for row in offline if row["passed"] == "1"
    ]
    assert [bytes(each.data) for each in gated] == [frame.tobytes() for frame in kept_frames]
    assert [each.header for each in masks] == [
        d.header for d, kept in zip(decisions, passed) if kept
    ]


@pytest.fixture
def remote(rig, shop):
    """The options for a segmenter that runs as a node."""
    rig.process("segmenter", segmenter=shop / "segmenter.onnx")
    return ["--segmenter-topics", f"{rig.namespace}/image_raw", f"{rig.namespace}/mask"]


def test_training_and_evaluating_against_a_node(remote, shop, tmp_path):
    masks = ["--masks", shop / "other/masks"]
    run(
        "train",
        shop / "other/images",
        *remote,
        *masks,
        "--max-frames",
        12,
        "-o",
        tmp_path / "m.npz",
    )
    held_out = load_model(tmp_path / "m.npz").held_out
    assert gain(held_out.score, held_out.quality) > 0.3
    found = []
    for segmenter in (remote, ["--segmenter", shop / "segmenter.onnx"]):
        run("evaluate", shop / "other/images", *segmenter, *masks, "-o", tmp_path / "r.html")
        found.append(json.loads((tmp_path / "r.json").read_text())["quality"]["adr"]["gate"])
    assert found[0] == found[1]


@pytest.mark.parametrize("intruder", ["a live camera", "another node listens"])
def test_simulated_faults_never_reach_a_running_stack(rig, remote, bag, tmp_path, intruder):
    frames = []
    rig.node.create_subscription(Image, "image_raw", frames.append, 10)
    if "camera" in intruder:
        rig.node.create_publisher(Image, "image_raw", 1)
    else:
        rig.listen(Image, "mask")
    assert intruder in refusal("train", bag, *remote, "-o", tmp_path / "m.npz")
    rig.idle(0.1)
    assert frames == []


def test_a_node_that_pairs_frames_with_their_camera_info_gets_both(rig, bag):
    frames, infos = [], []
    rig.node.create_subscription(Image, "image_rect", frames.append, 10)
    rig.node.create_subscription(CameraInfo, "camera_info", infos.append, 10)
    topics = [f"{rig.namespace}/image_rect", f"{rig.namespace}/mask", "--timeout", 0.5]
    attempt("check", bag, "--segmenter-topics", *topics)
    rig.until(lambda: len(frames) == len(infos) == 3)
    assert [each.header for each in infos] == [each.header for each in frames]
    assert infos[0].width == frames[0].width and infos[0].k[0] > 0


def test_a_silent_segmenter_times_out(rig, bag, tmp_path):
    topics = ["--segmenter-topics", f"{rig.namespace}/in", f"{rig.namespace}/out", "--timeout", 0.5]
    assert "no node subscribes" in attempt("train", bag, *topics, "-o", tmp_path / "m.npz").err
    rig.node.create_subscription(Image, "in", lambda _: None, 1)
    assert "no mask for our frame" in refusal("train", bag, *topics, "-o", tmp_path / "m.npz")


def test_the_demo_shows_a_gain():
    output = subprocess.check_output([*COMMAND, "demo"], text=True, timeout=60)
    everything, kept = (float(share) for share in re.findall(r"frames +([\d.]+)%", output))
    assert kept > everything + 3
    assert "simulated: defocus" in output and "simulated: nothing" not in output


@pytest.mark.parametrize("intruder", ["a live camera", "another node listens", "does not show"])
def test_the_guard_sees_under_a_discovery_server_or_refuses(
    bag, tmp_path, monkeypatch, intruder, request
):
    if ran_apart(request):
        return
    with discovery_server(), Rig() as rig:
        frames = []
        rig.node.create_subscription(Image, "image_raw", frames.append, 10)
        if "camera" in intruder:
            rig.node.create_publisher(Image, "image_raw", 1)
        else:
            rig.node.create_subscription(Image, "mask", frames.append, 1)
        monkeypatch.delenv("ROS_SUPER_CLIENT")
        if "show" in intruder:  # as with a Fast DDS that has no super clients
            monkeypatch.setattr("alert_ros.segmenters.node.prepare_transport", lambda: None)
        topics = [f"{rig.namespace}/image_raw", f"{rig.namespace}/mask"]
        assert intruder in refusal(
            "train", bag, "--segmenter-topics", *topics, "-o", tmp_path / "m"
        )
        rig.idle(0.1)
        assert frames == []
