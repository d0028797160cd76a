"""The robot side loads nothing from the workstation. `make lint` checks the order of imports."""

import subprocess
import sys

from kit import COMMAND, ROOT

WORKSTATION = {
    "sklearn",
    "scipy",
    "skimage",
    "joblib",
    "rosbags",
    "mcap",
    "matplotlib",
    "PIL",
    "tqdm",
}
ROS = {"rclpy", "sensor_msgs", "std_msgs", "diagnostic_msgs", "rcl_interfaces"}


def loaded_by(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    return set(listing.decode().split())


def test_the_robot_side_imports_nothing_from_the_workstation(rig):
    loaded = loaded_by("import alert_ros.ros.gate_node; alert_ros.load_model()")
    assert not loaded & WORKSTATION
    assert not loaded & {f"alert_ros.{name}" for name in ("sources", "faults", "metrics", "demo")}


def test_help_loads_no_library():
    assert not loaded_by("import alert_ros.cli.main") & {"numpy", "cv2", *WORKSTATION, *ROS}


def test_scoring_leaves_no_telemetry_behind(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([*COMMAND, "info"], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
