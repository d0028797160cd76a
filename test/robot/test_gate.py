"""The gate's state, findings and losses. Time is passed in, so nothing here waits."""

import re

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import BLACK, ROOT, SECOND, TICK, covered, load_model_once, offer, panning, scene

from alert_ros.gate.decision import ERROR, OK, STALE, WARN
from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import Settings
from alert_ros.images.picture import Pixels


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

    def film(self, picture, seconds, stamp=None):
        """`picture` and `stamp` are functions of the frame's number."""
        for index in range(round(seconds * 10)):
            self.now += SECOND // 10
            stamped = stamp(index) if stamp else self.now
            self.decisions += self.gate.offer(None, Pixels(picture(index)), stamped, self.now)
        return self

    def state(self, after=0.0):
        return self.gate.state(self.now + round(after * SECOND)).level

    def reason(self):
        return self.gate.state(self.now).problem

    def findings(self, after=0.0):
        found = self.gate.findings(self.now + round(after * SECOND))
        return {finding.problem: finding for finding in found}

    def counts(self):
        return self.gate.diagnostics(self.now).values


def test_the_state_warns_with_the_first_forced_frame():
    camera = Camera().show(0.9, 1).show(0.1, 0.24)
    assert camera.state() == OK
    assert camera.show(0.1).state() == WARN and camera.decisions[-1].action == "forced"


def test_the_state_warns_after_half_a_second_of_unscored_frames():
    camera = Camera().show(0.9, 1).show(None, 0.4)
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
    assert list(fast.findings(1.1).values()) == [(ERROR, "the camera is silent", "silence")]


def test_a_long_run_of_unreliable_frames_is_a_finding():
    camera = Camera().show(0.1, 1.9).show(0.9).show(0.1, 1.9)
    assert camera.findings() == {}
    level, message, _ = camera.show(0.1, 0.2).findings()["long run"]
    assert level == WARN and "(dark)" in message and "lens" in message
    assert "lens" not in camera.show(0.1, cause="hard_scene").findings()["long run"].message


def test_a_scene_that_stays_unfamiliar_is_a_warning_and_its_frames_pass():
    camera = Camera().show(0.9, 2.8, familiar=False)
    assert camera.findings() == {} and camera.reason() == "ok"
    camera.show(0.9, 1.5, familiar=False).show(0.9, 0.5)
    assert "train the gate" in camera.findings()["unfamiliar"].message
    assert (camera.state(), camera.reason()) == (WARN, "unfamiliar")
    assert all(decision.passed for decision in camera.decisions)
    assert camera.show(0.9, 2).findings() == {} and camera.state() == OK


def test_each_reason_is_in_the_manual():
    from alert_ros.gate import state

    reasons = {each.problem for each in vars(state).values() if isinstance(each, state.Finding)}
    manual = (ROOT / "docs/node.md").read_text().partition("## The state")[2]
    listed = re.findall(r"^\| [A-Z]+ \| `(\w+)` \|", manual, re.MULTILINE)
    assert sorted(listed) == sorted({*reasons, "undelivered"})


def test_the_reason_follows_what_is_wrong():
    camera = Camera()
    assert camera.reason() == "no_input"
    assert [camera.show(s, 1).reason() for s in (0.9, 0.1, None)] == [
        "ok",
        "unreliable",
        "unscored",
    ]


EPOCH = 1_800_000_000 * SECOND


@pytest.mark.parametrize(
    ("age_at", "settings", "is_late"),
    [
        (lambda second: min(second / 2, 5), {}, True),
        (lambda second: 0.03 + 5 * (second > 3), {}, True),
        (lambda second: 3 + second / 2, {}, True),
        (lambda second: 5, {}, False),
        (lambda second: -5, {}, False),
        (lambda second: 1.5 * (3 < second < 3.05), {}, False),
        (lambda second: 86400 + second / 2, {}, False),  # a bag at half speed
        (lambda second: second / 2, {"use_sim_time": True}, False),
    ],
)
def test_frames_that_fall_behind_the_clock(age_at, settings, is_late):
    camera = Camera(**settings)
    for index in range(300):
        camera.now += TICK
        age = round(age_at(index / 25) * SECOND)
        stamp = EPOCH + index * TICK
        offer(camera.gate, 0.9, stamp, camera.now, clock=stamp + age)
    assert camera.reason() == ("late" if is_late else "ok")
    assert ("late" in camera.findings()) == is_late
    assert camera.counts()["age (ms)"] == str(round(age / 1e6))


def test_frames_that_cannot_be_decoded_are_an_error_for_a_while():
    camera = Camera().show(None, 0.08).show(0.9, 4)
    assert camera.findings()["decoding"].level == ERROR
    assert camera.counts()["unscored: corrupt"] == "2"
    assert camera.show(0.9, 2).findings() == {}


def test_a_camera_slower_than_max_gap_is_a_finding():
    assert "raise max_gap" in Camera().show(0.9, 3, SECOND).findings()["slow camera"].message
    assert Camera(max_gap=0).show(0.9, 3, SECOND).findings() == {}


_SPELLS = st.tuples(
    st.sampled_from([0.9, 0.6, 0.3, 0.01, None, "silence"]), st.sampled_from([1, 3, 15, 60])
)


@given(
    st.lists(_SPELLS, min_size=1, max_size=8),
    st.fixed_dictionaries(
        {
            "threshold": st.sampled_from([0.0, 0.5, 1.0]),
            "max_gap": st.sampled_from([0.0, 0.25, 3600.0]),
            "max_rate": st.sampled_from([0.0, 0.5, 5.0]),
            "monitor_only": st.booleans(),
        }
    ),
    st.sampled_from(
        [
            lambda now: now,
            lambda now: 0,
            lambda now: 7,
            lambda now: now // 50,
            lambda now: now + now // TICK % 2 * 1000 * SECOND,
        ]
    ),
)
def test_ok_means_that_reliable_frames_are_flowing(spells, settings, stamp_at):
    gate, now, rate = Gate(load_model_once(), Settings(**settings), 0), SECOND, settings["max_rate"]
    seen = passed = -99 * SECOND
    for score in (score for score, frames in spells for _ in range(frames)):
        now += TICK
        decided, least = gate.tick(now), max(settings["threshold"], 0.1)
        if score != "silence":
            decided += offer(gate, score, stamp_at(now), now)
            seen = now if (score or 0) >= least else seen
        passed = now if any(d.passed and (d.score or 0) >= least for d in decided) else passed
        if gate.state(now).level == OK:
            assert now - seen <= 2 * SECOND
            assert now - passed <= SECOND * (1 + (rate and 1 / rate))
        else:
            assert gate.state(now).level == STALE or gate.diagnostics(now).level != OK
    if settings["threshold"] < 1 and stamp_at(SECOND) != SECOND // 50:
        for _ in range(35 * 25):
            now += TICK
            gate.tick(now), offer(gate, 0.9, stamp_at(now), now)
        assert gate.state(now).level == OK


@pytest.mark.parametrize("settings", [{"max_gap": 0}, {"monitor_only": True}, {"max_rate": 0.1}])
def test_the_state_warns_of_bad_frames_though_none_is_forced(settings):
    camera = Camera(**settings).show(0.9, 11)
    assert camera.state() == OK and camera.show(0.1, 0.6).state() == WARN


@pytest.mark.parametrize("stamp", [None, lambda _: 5 * SECOND, lambda _: 0])
def test_a_frozen_camera_is_named_and_its_frames_still_pass(stamp):
    camera = Camera().film(panning, 1, stamp).film(lambda _: scene(), 1.2, stamp)
    assert (camera.state(), camera.decisions[-1].cause) == (WARN, "frozen")
    assert "restart" in camera.findings()["frozen"].message
    assert all(decision.passed for decision in camera.decisions)
    assert camera.film(panning, 0.2, stamp).state() == OK and camera.findings() == {}


@pytest.mark.parametrize("buffers", [2, 4, 12])
def test_old_buffers_that_go_round_are_frozen(buffers):
    camera = Camera().film(panning, 2).film(lambda index: panning(19 - index % buffers), 2.5)
    assert (camera.reason(), camera.decisions[-1].cause) == ("frozen", "frozen")


def test_a_long_loop_is_frozen_only_if_it_stands_still():
    """Behind a codec, a frozen picture differs a little within each group of frames."""

    def refined(index):
        return scene() + np.random.RandomState(index % 30).randint(0, 2, (240, 320, 1), np.uint8)

    assert Camera().film(refined, 4.2).reason() == "frozen"
    assert Camera().film(lambda index: panning(index % 30), 5).reason() == "ok"


def test_what_only_looks_frozen():
    assert Camera(use_sim_time=True).film(lambda _: scene(), 3).state() == OK
    assert Camera(use_sim_time=True).film(lambda _: scene(), 3, lambda _: 5).state() == WARN
    assert Camera().film(lambda index: panning(index // 3), 3, lambda _: 0).findings() == {}
    assert "frozen" not in Camera().film(lambda _: BLACK, 3).findings()


def with_blot(frame, centre=(70, 60)):
    return cv2.circle(frame.copy(), centre, 72, (40, 55, 70), cv2.FILLED)


@pytest.mark.parametrize(("centre", "words"), [((70, 60), "top left"), ((160, 120), "the centre")])
def test_dirt_on_the_lens_is_found_and_placed(centre, words):
    camera = Camera().film(panning, 4).film(lambda index: with_blot(panning(index), centre), 5)
    assert words in (message := camera.findings()["lens"].message) and "clean it" in message
    assert "lens" in camera.film(lambda _: with_blot(scene(), centre), 5).findings()
    assert "lens" not in camera.film(panning, 4).findings()


def test_what_only_looks_like_dirt():
    for camera in (
        Camera().film(lambda index: covered(panning(index), 0.75, level=60), 6),
        Camera().film(lambda index: covered(covered(panning(index), 0.8, 1, 0), 0, 0.2, 0), 6),
        Camera().film(lambda index: with_blot(scene()) + index % 2, 6),
        Camera(region=(0.6, 0.0, 1.0, 1.0)).film(lambda index: with_blot(panning(index)), 6),
    ):
        assert "lens" not in camera.findings()


def test_the_latency_includes_the_time_held():
    camera = Camera(max_rate=1).show(0.9).show(0.6, 1)
    assert float(camera.counts()["latency (ms)"]) == pytest.approx(960, abs=41)


def test_a_companion_that_never_comes_or_never_matches_is_a_finding():
    camera = Camera(["/depth"]).show(0.9, 1.9)
    assert camera.findings() == {}
    assert "nothing arrives" in camera.show(0.9, 0.2).findings()["/depth"].message
    camera.gate.offer_companion("/depth", "late", 99 * SECOND)
    assert "companion_tolerance" in camera.findings()["/depth"].message
    camera.gate.offer_companion("/depth", "right", camera.now)
    assert camera.findings() == {}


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


def test_without_sequence_numbers_only_an_overflow_is_counted():
    camera = Camera().show(0.9)
    for index in (1, 2, 3, 4, 6, 8, 10):
        camera.gate.admit([(index * TICK, None)], camera.now, 1)
    assert camera.findings() == {}
    camera.gate.admit([(index * TICK, None) for index in range(46, 51)], camera.now, 1)
    assert (camera.counts()["lost in transport"], camera.counts()["lost to overload"]) == (
        "0",
        "35",
    )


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
    assert [each[1:3] for each in camera.gate.take_companions()] == [
        ("worse", False),
        ("best", True),
    ]
    assert sum(decision.passed for decision in camera.decisions) == 2


def test_a_change_of_settings_decides_the_held_frame_first():
    gate = Camera(max_rate=1).show(0.6).gate
    (decision,) = gate.configure(gate.model, Settings(threshold=0.9))
    assert (decision.action, decision.threshold, gate.threshold) == ("pass", 0.5, 0.9)
