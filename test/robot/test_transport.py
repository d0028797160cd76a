"""Large frames, shared memory and discovery servers, with the gate in a process of its own."""

import os
import re
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
from kit import SECOND, TICK, scene
from rig import (
    BEST_EFFORT,
    LATCHED,
    Rig,
    discovery_server,
    image,
    level,
    ran_apart,
    stamp_of,
    stamped,
)

# isort: split
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import Image

from alert_ros.ros import transport

pytestmark = pytest.mark.skipif(
    "fastrtps" not in transport.get_rmw_implementation_identifier(), reason="needs Fast DDS"
)


def relay(rig, size, count, **options):
    """Sends mono frames reliably, and hears them best-effort. Returns how many came back."""
    gate = rig.process("gate", threshold=0, **options)
    rig.decisions = rig.listen(DiagnosticArray, "gate/decision")
    passed = rig.listen(Image, "gated/image_raw", BEST_EFFORT, raw=True)
    rig.camera, frame, before = (
        rig.publisher(Image, "image_raw"),
        image(scene(0, size)),
        len(passed),
    )
    rig.idle(0.5)
    for index in range(count):
        rig.send(stamped(frame, SECOND + index * TICK))
        rig.idle(0.05)
    rig.idle(0.3)
    return gate, len(passed) - before


@pytest.mark.parametrize("confined", [False, True])
def test_the_bare_node_loses_no_1080p_frame(rig, confined):
    environment = os.environ | ({"ROS_LOCALHOST_ONLY": "1"} if confined else {})
    assert relay(rig, (1920, 1080), 10, env=environment)[1] == 10


def test_4k_gets_a_remedy_that_works(rig, tmp_path):
    gate, _ = relay(rig, (3840, 2160), 1)
    states, frame = rig.states(), image(scene(0, (3840, 2160)))
    report = rig.diagnosis("lost on their way out", lambda: rig.send(frame))
    assert 0 not in map(level, states)
    gate.terminate()
    size = re.search(r"segment_size of (\d+)", report.message)[1]
    if psutil.disk_usage("/dev/shm").free < 2 * int(size):
        pytest.skip("/dev/shm is too small to try the remedy")
    ((variable, shipped),) = transport.profile_environment().items()
    (tmp_path / "own.xml").write_text(Path(shipped).read_text().replace("16777216", size))
    with Rig() as other:
        environment = os.environ | {variable: str(tmp_path / "own.xml")}
        assert relay(other, (3840, 2160), 4, env=environment)[1] >= 3


def test_4k_to_a_reliable_subscriber_is_no_warning(rig):
    rig.process("gate", threshold=0)
    rig.connect()
    states, frame = rig.states(), image(scene(0, (3840, 2160)))
    for index in range(3):
        rig.send(stamped(frame, SECOND + index * TICK))
    assert len(rig.passed_stamps(3)) == 3
    assert not any("lost" in state.message for state in states)


def test_zenoh_serves_a_reliable_subscriber_from_a_best_effort_output(monkeypatch):
    subscribers = [SimpleNamespace(qos_profile=LATCHED)]
    assert transport.Transport().blockage(1000, "best_effort", subscribers)
    monkeypatch.setattr(transport, "get_rmw_implementation_identifier", lambda: "rmw_zenoh_cpp")
    assert not transport.Transport().blockage(1000, "best_effort", subscribers)


def test_a_killed_gate_leaves_no_segment_behind_the_next(rig):
    def segment_of(process):
        paths = (each.path for each in psutil.Process(process.pid).memory_maps())
        large = {Path(path) for path in paths if path.startswith("/dev/shm/fast")} - {*segments}
        return next((p for p in large if p.exists() and p.stat().st_size > 2**24), None)

    segments = []
    for index in range(4):
        gate = rig.process("gate")
        segments.append(rig.until(lambda gate=gate: segment_of(gate)))
        if index:
            gate.kill()
            gate.wait()
    assert [each.exists() for each in segments[:3]] == [True, False, False]
    transport.prepare_transport()
    assert not segments[3].exists()


def test_the_profile_is_given_unless_the_user_has_one_or_there_is_no_room(monkeypatch):
    monkeypatch.delenv("ROS_LOCALHOST_ONLY", raising=False)
    ((variable, file),) = transport.profile_environment().items()
    assert Path(file).samefile(transport.resource("config/fastdds_large_images.xml"))
    monkeypatch.setenv("ROS_LOCALHOST_ONLY", "1")
    is_confined = (
        "<address>127.0.0.1<" in Path(transport.profile_environment()[variable]).read_text()
    )
    assert is_confined == (variable.startswith("FASTRTPS"))  # Kilted ignores the variable
    monkeypatch.setenv(variable, "own.xml")
    assert transport.profile_environment() == {}
    monkeypatch.delenv(variable)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=2**23))
    assert transport.profile_environment() == {}


def test_the_remedy_fits_the_middleware(monkeypatch):
    for name, words in (("rmw_cyclonedds_cpp", "rmem_max"), ("rmw_zenoh_cpp", "reliably")):
        monkeypatch.setattr(transport, "get_rmw_implementation_identifier", lambda n=name: n)
        remedy = transport.Transport().remedy(25 * 2**20)
        assert words in remedy and "Fast" not in remedy


def test_companions_are_forwarded_under_a_discovery_server(request):
    if ran_apart(request):
        return
    with discovery_server(), Rig() as rig:
        environment = {k: v for k, v in os.environ.items() if k != "ROS_SUPER_CLIENT"}
        rig.process("gate", companion_topics="[depth]", env=environment)
        rig.connect()
        depth = rig.publisher(Image, "depth")
        heard = rig.listen(Image, f"gated{rig.namespace}/depth")
        rig.idle(1)
        depth.publish(stamped(Image(), SECOND))
        rig.send(scene(), SECOND)
        assert stamp_of(rig.until(lambda: heard)[0]) == SECOND
