"""The launch files, under the real `ros2 launch`, from an installed package."""

import os
import shutil
import signal
import subprocess

import psutil
import pytest
from kit import BLACK, TICK, scene

pytest.importorskip("launch_ros", reason="needs launch_ros, which comes only with a ROS 2 install")

from diagnostic_msgs.msg import DiagnosticArray
from rig import image, values
from sensor_msgs.msg import Image


def launch(rig, file, *arguments, **environment):
    if not shutil.which("ros2"):
        pytest.skip("needs the ros2 command")
    command = ["ros2", "launch", "alert_ros", file, f"namespace:={rig.namespace}", *arguments]
    process = rig.enter_context(subprocess.Popen(command, env=os.environ | environment))
    rig.callback(process.send_signal, signal.SIGINT)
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
    assert gate.environ()["FASTRTPS_DEFAULT_PROFILES_FILE"].endswith("fastdds_large_images.xml")
    gate.kill()
    rig.until(lambda: [child for child in launcher.children() if child.pid != gate.pid])
    rig.until(lambda: rig.camera.publish(image(scene())) or rig.idle(0.1) or len(rig.decisions) > 2)


def test_a_users_own_profile_stays(rig, tmp_path):
    own = tmp_path / "own.xml"
    own.write_text("<dds><profiles/></dds>")
    launcher = launch(rig, "gate.launch.py", FASTRTPS_DEFAULT_PROFILES_FILE=str(own))
    rig.connect()
    assert launcher.children()[0].environ()["FASTRTPS_DEFAULT_PROFILES_FILE"] == str(own)


def test_demo_launch_joins_the_three(rig):
    pytest.importorskip("sklearn", reason="the demo's photograph comes with scikit-learn")
    launch(rig, "demo.launch.py")
    decisions, masks = rig.listen(DiagnosticArray, "gate/decision"), rig.listen(Image, "mask")
    rig.until(
        lambda: masks and {"pass", "drop"} <= {values(d.status[0])["action"] for d in decisions}
    )
