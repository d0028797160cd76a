import os
import signal
import sys
from importlib.util import find_spec
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

# Here, since Ubuntu 22.04's pytest has no `pythonpath` setting.
sys.path[:0] = [str(Path(__file__).parents[1] / folder) for folder in ("test", "benchmarks")]

# Before rclpy loads: all ROS traffic stays on this machine, in a domain of its own.
os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(30 + os.getpid() % 70)
if os.environ.get("ROS_DISTRO") == "humble":
    os.environ["ROS_LOCALHOST_ONLY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

# A background job ignores SIGINT, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# As `colcon test` on a robot, where only the robot side is installed.
collect_ignore = [] if find_spec("rosbags") else ["workstation"]


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("ALERT_ROS_DATA", Path(__file__).parents[2] / "shared/data"))
    if not (folder / "camvid").is_dir():
        pytest.skip("needs the research data sets; set ALERT_ROS_DATA (see docs/benchmarks.md)")
    return folder


@pytest.fixture(scope="session")
def model():
    from alert_ros import load_model

    return load_model()


@pytest.fixture(autouse=True)
def environment():
    """Commands that run in this process set variables for the middleware."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture
def rig():
    from rig import Rig

    with Rig() as started:
        yield started
