"""Dependencies run one way, and the robot side needs nothing from the workstation."""

import ast
import subprocess
import sys

from kit import COMMAND, ROOT

# Each may import only from those before it.
LAYERS = [
    "errors", "arrays", "meanings", "memory", "resources",
    "outputs", "transport", "workers", "frames",
    "features", "head", "attributes.wscores", "model", "model_file", "gating", "segmenters",
    "metrics", "attributes.weibull", "training", "attributes", "evaluation", "demo",
    "nodes", "cli", "__main__",
]  # fmt: skip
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


def imports():
    for file in (ROOT / "alert_ros").rglob("*.py"):
        module = ".".join(file.relative_to(ROOT / "alert_ros").with_suffix("").parts)
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                yield module, node.module
            elif isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names)


def layer(module):
    return next(i for i, name in enumerate(LAYERS) if f"{module}.".startswith(f"{name}."))


def test_imports_run_one_way():
    # The __init__ files of these hold only names and defaults.
    constants = {"alert_ros.attributes"}
    upward = [
        (module, imported)
        for module, imported in imports()
        if module != "__init__" and imported.startswith("alert_ros.") and imported not in constants
        if layer(imported.removeprefix("alert_ros.")) > layer(module)
    ]
    assert upward == []


def test_only_nodes_import_ros():
    users = {
        module.split(".")[0] for module, imported in imports() if imported.split(".")[0] in ROS
    }
    assert users == {"nodes"}


def loaded_by(code):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    )
    return set(listing.decode().split())


def test_the_robot_side_imports_nothing_from_the_workstation(rig):
    loaded = loaded_by("import alert_ros.nodes.gate; alert_ros.load_model()")
    assert not loaded & WORKSTATION
    assert not loaded & {f"alert_ros.{name}" for name in ("training", "evaluation", "segmenters")}


def test_help_loads_no_library():
    assert not loaded_by("import alert_ros.cli.main") & {"numpy", "cv2", *WORKSTATION, *ROS}


def test_scoring_leaves_no_telemetry_behind(tmp_path):
    environment = {"HOME": str(tmp_path), "PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([*COMMAND, "info"], env=environment, check=True)
    assert list(tmp_path.iterdir()) == []
