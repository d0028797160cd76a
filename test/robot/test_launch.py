"""The launch files, under the real `ros2 launch`, from an installed package."""

import re
import shutil
import signal
import subprocess

import psutil
import pytest
from kit import BLACK, ROOT, TICK, scene

pytest.importorskip("launch_ros", reason="needs launch_ros, which comes only with a ROS 2 install")

from diagnostic_msgs.msg import DiagnosticArray
from rig import image, values
from sensor_msgs.msg import Image


def start(rig, *arguments):
    if not shutil.which("ros2"):
        pytest.skip("needs the ros2 command")
    process = rig.enter_context(subprocess.Popen(["ros2", "launch", *arguments]))
    rig.callback(process.send_signal, signal.SIGINT)
    return process


def launch(rig, file, *arguments):
    process = start(rig, "alert_ros", file, f"namespace:={rig.namespace}", *arguments)
    return psutil.Process(process.pid)


def test_gate_launch_takes_its_arguments_and_respawns(rig, tmp_path):
    (tmp_path / "gate.yaml").write_text(
        "/**:\n  ros__parameters:\n    max_gap: 0\n    threshold: 0.9\n"
    )
    arguments = ["input:=cam/image", "output:=good/image", "threshold:=1", "use_sim_time:=true"]
    arguments.append("region:=[0, 0.5, 1, 1]")
    launcher = launch(rig, "gate.launch.py", *arguments, f"params_file:={tmp_path}/gate.yaml")
    rig.connect(camera="cam/image", output="good/image")
    rig.idle(0.5)
    decisions = [rig.send(BLACK, index * 20 * TICK) for index in (1, 2)]
    assert [(d["action"], d["threshold"]) for d in decisions] == [("drop", "1.0")] * 2
    (gate,) = launcher.children()
    gate.kill()
    rig.until(lambda: [child for child in launcher.children() if child.pid != gate.pid])
    rig.until(lambda: rig.camera.publish(image(scene())) or rig.idle(0.1) or len(rig.decisions) > 2)


@pytest.mark.parametrize("sections", [("/**", "gate"), ("/gate", "/**"), ("/**", "/**/gate")])
def test_an_argument_wins_over_every_section(rig, tmp_path, sections):
    file = tmp_path / "gate.yaml"
    file.write_text("".join(f"{s}:\n  ros__parameters:\n    threshold: 0.9\n" for s in sections))
    start(rig, "alert_ros", "gate.launch.py", "threshold:=0.2", f"params_file:={file}")
    rig.decisions = rig.listen(DiagnosticArray, "/gate/decision")
    rig.camera = rig.publisher(Image, "/image_raw")
    rig.idle(0.5)
    assert rig.send(scene(), TICK)["threshold"] == "0.2"


def test_the_manuals_include_keeps_the_namespace_and_takes_substitutions(rig, tmp_path):
    manual = re.search(r"```python\n(.*?)```", (ROOT / "docs/node.md").read_text(), re.S)[1]
    (tmp_path / "own.launch.py").write_text(
        f"""{manual}
import launch, launch_ros
def generate_launch_description():
    pushed = launch_ros.actions.PushRosNamespace("{rig.namespace}")
    return launch.LaunchDescription([launch.actions.GroupAction([pushed, action])])
"""
    )
    own = ["camera:=cam/image", "model:=/yolo.pt", "output:=screen", "params_file:=/nav2.yaml"]
    start(rig, tmp_path / "own.launch.py", *own)
    rig.decisions = rig.listen(DiagnosticArray, "front/gate/decision")
    passed = rig.listen(Image, "front/gated/image_raw")
    rig.camera = rig.publisher(Image, "front/cam/image")
    rig.idle(0.5)
    assert rig.send(scene(), TICK)["action"] == "pass" and rig.until(lambda: passed)


@pytest.mark.parametrize("argument", ["model:=/nope.npz", "threshold:=high"])
def test_a_bad_argument_stops_the_launch_with_the_reason(rig, capfd, argument):
    assert start(rig, "alert_ros", "gate.launch.py", argument).wait(20) != 0
    printed = "".join(capfd.readouterr())
    assert printed.count("alert-ros: error:") == 1
    assert "no such model file" in printed or "threshold must be" in printed


def test_demo_launch_joins_the_three(rig):
    pytest.importorskip("sklearn", reason="the demo's photograph comes with scikit-learn")
    launch(rig, "demo.launch.py")
    decisions, masks = rig.listen(DiagnosticArray, "gate/decision"), rig.listen(Image, "mask")
    rig.until(
        lambda: masks and {"pass", "drop"} <= {values(d.status[0])["action"] for d in decisions}
    )
