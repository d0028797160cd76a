"""The commands read a parameter file as the node does."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import refusal, run

from alert_ros import AlertError
from alert_ros.gate.settings import Settings
from alert_ros.offline.parameter_file import read_parameter_file

_SECTIONS = st.sampled_from(
    [
        *(["/**"], ["gate"], ["/gate"], ["/*"], ["/**/gate"], ["/*/gate"], ["/front/**"]),
        *(["/rear/**"], ["/front/gate"], ["front", "gate"], ["/front", "gate"], ["/**", "gate"]),
        *(["navigate_to_pose"], ["gate_2"], ["/front/*"], ["/", "gate"], ["/front/**/gate"]),
    ]
)
_LINES = st.sampled_from(
    [f"threshold: {each}" for each in ("0.25", "5e-1", ".75", "1", "+0.1", "1.")] * 3
    + [f"max_rate: {each}" for each in ("010", "0x10", "1E1", "7", "09")] * 2
    + [f"monitor_only: {each}" for each in ("y", "On", "false", "NO")] * 2
    + [f"model: {each}" for each in ("a.npz", "'1'", "null", "!!str 2", "2020-01-01", '""')]
    + ["region: [0.0, 0.5, 1.0, 1.0]", "companion_topics: [a, b]", "companion_topics: []"] * 2
    + ["max_gap: '1'", "max_gap: 1_0", "max_gap: .nan", "region: [0, 0.5, 1, 1]", "model:"]
    + ["other: {threshold: 0.3}", "use_sim_time: true"]
)
_numbers = itertools.count()


@given(
    st.lists(
        st.tuples(_SECTIONS, st.lists(_LINES, min_size=1, max_size=3)), min_size=1, max_size=4
    ),
    st.sampled_from(["", "/front", "/front/left"]),
)
def test_generated_files_give_the_nodes_own_values(folder, context, sections, namespace):
    from rclpy.node import Node

    from alert_ros.ros.parameters import declare_settings

    file = folder / f"{next(_numbers)}.yaml"
    file.write_text(
        "".join(
            "".join(
                f"{'  ' * depth}{key}:\n" for depth, key in enumerate([*keys, "ros__parameters"])
            )
            + "".join(f"{'  ' * (len(keys) + 1)}{line}\n" for line in lines)
            for keys, lines in sections
        )
    )
    try:
        offline = read_parameter_file(file, f"{namespace}/gate")
    except AlertError as error:
        offline = Settings() if "give --node" in str(error) else None
    node = live = None
    try:
        arguments = ["--ros-args", "--params-file", str(file)]
        node = Node("gate", context=context, namespace=namespace, cli_args=arguments, **_BARE)
        live = declare_settings(node)
    except (AlertError, RuntimeError):
        pass
    if node:
        node.destroy_node()
    assert offline == live


_BARE = {"enable_rosout": False, "start_parameter_services": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("parameters")


@pytest.fixture(scope="module")
def context():
    from rig import Rig

    with Rig() as rig:
        yield rig.node.context


def test_the_node_option_picks_a_cameras_sections(bag, tmp_path):
    file = tmp_path / "gate.yaml"
    text = "/{}/**:\n  ros__parameters:\n    threshold: {}\n    max_gap: 0\n"
    file.write_text(text.format("front", 0) + text.format("rear", 1))
    assert "/front/**, /rear/**, so give --node" in refusal("score", bag, "--params-file", file)
    for node, passed in (("/front/gate", "1"), ("rear/gate", "0")):
        rows = run("score", bag, "--params-file", file, "--node", node).rows
        assert {row["passed"] for row in rows} == {passed}
