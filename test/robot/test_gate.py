"""The gate's state, findings and losses. Time is passed in, so nothing here waits."""

import pytest
from kit import SECOND, TICK, load_model_once, offer, scene

from alert_ros.gate.decision import ERROR, OK, STALE, WARN
from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.raw import RawImage


class Camera:
    """Feeds a gate whose threshold is 0.5."""

    def __init__(self, companions=(), **settings):
        self.gate = Gate(load_model_once(), Settings(threshold=0.5, **settings), 0, companions)
        self.now, self.decisions = SECOND, []

    def show(self, score, seconds=0.04, period=TICK, **frame):
        for _ in range(round(seconds * SECOND / period)):
            self.now += period
            self.decisions += self.gate.tick(self.now)
            self.decisions += offer(self.gate, score, self.now, self.now, **frame)
        return self

    def state(self, after=0.0):
        return self.gate.state(self.now + round(after * SECOND)).level

    def findings(self, after=0.0):
        found = self.gate.findings(self.now + round(after * SECOND), "silent")
        return {finding.problem: finding for finding in found}

    def counts(self):
        return self.gate.diagnostics(self.now, "").values


def test_the_state_warns_with_the_first_forced_frame():
    camera = Camera().show(0.9, 1).show(0.1, 0.24)
    assert camera.state() == OK
    assert camera.show(0.1).state() == WARN and camera.decisions[-1].action == "forced"


def test_the_state_warns_after_a_second_of_unscored_frames():
    camera = Camera().show(0.9, 1).show(None, 0.9)
    assert camera.state() == OK and camera.show(None, 0.2).state() == WARN


def test_the_state_recovers_soon_only_if_scores_are_clear_of_the_threshold():
    clear, doubtful = (Camera().show(0.1, 1).show(score, 0.6) for score in (0.9, 0.51))
    assert clear.state() == WARN and clear.show(0.9, 1).state() == OK
    assert doubtful.show(0.51, 30).state() == WARN and doubtful.show(0.51, 2).state() == OK


def test_a_relapse_lengthens_the_recovery():
    camera = Camera().show(0.1, 1).show(0.9, 2).show(0.1, 1)
    assert camera.show(0.9, 2).state() == WARN and camera.show(0.9, 4).state() == OK


def test_the_state_is_stale_after_a_second_or_three_periods():
    fast, slow = Camera().show(0.9, 1), Camera().show(0.9, 8, period=2 * SECOND)
    assert Camera().state() == STALE
    assert [fast.state(0.9), fast.state(1.1), slow.state(5.9), slow.state(6.1)] == [OK, STALE] * 2
    assert list(fast.findings(1.1).values()) == [(ERROR, "silent", "silence")]


def test_a_long_run_of_unreliable_frames_is_a_finding():
    camera = Camera().show(0.1, 1.9).show(0.9).show(0.1, 1.9)
    assert camera.findings() == {}
    level, message, _ = camera.show(0.1, 0.2).findings()["long run"]
    assert level == WARN and "(dark)" in message and "lens" in message
    assert "lens" not in camera.show(0.1, cause="hard_scene").findings()["long run"].message


def test_an_unfamiliar_scene_is_a_finding_when_it_lasts():
    camera = Camera().show(0.9, 3.5, familiar=False)
    assert camera.findings() == {}
    camera.show(0.9, 1, familiar=False).show(0.9, 0.1)
    assert "train the gate" in camera.findings()["unfamiliar"].message and camera.state() == OK
    assert camera.show(0.9, 1).findings() == {}


def test_frames_that_cannot_be_decoded_are_an_error_for_a_while():
    camera = Camera().show(None, 0.08).show(0.9, 4)
    assert camera.findings()["decoding"].level == ERROR
    assert camera.counts()["unscored: corrupt"] == "2"
    assert camera.show(0.9, 2).findings() == {}


def test_a_camera_slower_than_max_gap_is_a_finding():
    assert "raise max_gap" in Camera().show(0.9, 3, SECOND).findings()["slow camera"].message
    assert Camera(max_gap=0).show(0.9, 3, SECOND).findings() == {}


def test_unused_top_bits_are_a_finding():
    twelve = RawImage(320, 240, "mono16", 640, (scene()[..., 0].astype("<u2") << 4).tobytes())
    assert "bit_depth 12" in Camera().show(0.9, picture=twelve).findings()["bit depth"].message
    assert Camera(bit_depth=12).show(0.9, picture=twelve).findings() == {}


@pytest.mark.parametrize(("milliseconds", "skipped"), [(1, 0), (20, 2), (60, 3)])
def test_a_backlog_of_over_50_ms_is_skipped(milliseconds, skipped):
    camera = Camera().show(0.9)
    for _ in range(30):
        camera.gate.took(milliseconds * 10**6)
    assert camera.gate.admit([(0, number) for number in range(1, 5)], camera.now, 1) == skipped
    assert camera.counts()["lost to overload"] == str(skipped)
    assert ("overload" in camera.findings()) == bool(skipped)


@pytest.mark.parametrize(
    ("numbers", "publishers", "lost"),
    [([5], 1, ("3", "0")), ([5, 6, 7, 8, 9], 1, ("0", "3")), ([5], 2, ("0", "0"))],
)
def test_losses_are_put_down_to_transport_or_to_a_full_queue(numbers, publishers, lost):
    camera = Camera().show(0.9)
    for batch in ([1], numbers):
        camera.gate.admit([(0, number) for number in batch], camera.now, publishers)
    assert (camera.counts()["lost in transport"], camera.counts()["lost to overload"]) == lost


def test_another_camera_starts_its_own_count():
    camera = Camera().show(0.9)
    camera.gate.admit([(0, 1)], camera.now, 1)
    camera.gate.camera_changed()
    camera.gate.admit([(0, 500)], camera.now, 1)
    assert camera.findings() == {}


def test_diagnostics_give_rates_and_counts():
    camera = Camera(max_gap=0).show(0.9, 0.6).show(0.1, 0.4)
    camera.gate.took(3 * 10**6)
    values = camera.counts()
    keys = ("input rate (Hz)", "output rate (Hz)", "latency (ms)", "pass", "drop", "received")
    assert [values[key] for key in keys] == ["12.5", "7.5", "3.00", "15", "10", "25"]


def test_the_message_of_a_decision():
    camera = Camera(max_gap=0).show(0.75).show(0.25, familiar=False).show(None)
    common = {"threshold": "0.5", "passed": "1", "familiar": "1"}
    dropped = {"score": "0.25", "passed": "0", "action": "drop", "cause": "dark", "familiar": "0"}
    assert [decision.status() for decision in camera.decisions] == [
        (OK, "pass", common | {"score": "0.75", "action": "pass", "cause": ""}),
        (WARN, "drop", common | dropped),
        (
            ERROR,
            "the JPEG is cut off",
            common | {"score": "nan", "action": "unscored", "cause": "corrupt"},
        ),
    ]


def test_a_companion_waits_for_its_frame_and_a_frame_for_none():
    camera = Camera(["depth"], max_rate=5).show(0.9)
    camera.gate.offer_companion("depth", "best", camera.now)
    camera.gate.offer_companion("depth", "worse", camera.now + TICK)
    assert camera.gate.take_companions() == []
    camera.show(0.8, 0.36)
    assert camera.gate.take_companions() == [("depth", "worse", False), ("depth", "best", True)]
    assert sum(decision.passed for decision in camera.decisions) == 2


def test_a_change_of_settings_decides_the_held_frame_first():
    gate = Camera(max_rate=1).show(0.6).gate
    (decision,) = gate.configure(gate.model, Settings(threshold=0.9))
    assert (decision.action, decision.threshold, gate.threshold) == ("pass", 0.5, 0.9)
