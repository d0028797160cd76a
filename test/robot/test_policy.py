from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import ROOT, SECOND, TICK, load_model_once, offer

from alert_ros import AlertError
from alert_ros.gate.companions import Companions
from alert_ros.gate.decision import OK, STALE, WARN
from alert_ros.gate.gate import Gate
from alert_ros.gate.settings import SETTINGS, Settings

SCORES = st.lists(st.floats(0, 1), min_size=1, max_size=120)
GAPS, RATES = st.sampled_from([0.0, 0.1, 0.25, 1.0]), st.sampled_from([0.0, 1.0, 5.0, 7.0, 60.0])


def new_gate(**settings):
    return Gate(load_model_once(), Settings(threshold=0.5, **settings), 0)


def play(scores, stamps=None, **settings):
    """The decisions as they come, each with the arrival time at which it did."""
    gate, decided = new_gate(**settings), []
    for index, score in enumerate(scores):
        stamp, now = stamps[index] if stamps else SECOND + index * TICK, index * TICK
        decided += [(now, each) for each in gate.tick(now) + offer(gate, score, stamp, now, index)]
    return decided + [(now + SECOND * 9, each) for each in gate.flush()]


def actions(*arguments, **settings):
    return [
        each.action for _, each in sorted(play(*arguments, **settings), key=lambda d: d[1].item)
    ]


def test_threshold_and_gap():
    assert actions([0.5, 0.4, None, 0.1], max_gap=0) == ["pass", "drop", "unscored", "drop"]
    assert actions([0.9] + [0.1] * 6, max_gap=0.1) == ["pass"] + ["drop", "drop", "forced"] * 2


def test_monitor_only_passes_everything():
    assert actions([0.1] * 20, monitor_only=True, max_rate=2) == ["pass"] * 20


def test_the_best_of_each_window_passes():
    scores = [0.6, 0.9, 0.7, 0.2, 0.8, 0.1, 0.3, 0.2, 0.1, 0.2]
    first = ["throttled", "pass", "throttled", "drop", "throttled"]
    assert actions(scores, max_rate=5, max_gap=0) == first + ["drop"] * 5
    assert actions(scores, max_rate=5, max_gap=0.2) == [*first, "drop", "forced", *["drop"] * 3]


def test_a_camera_slower_than_max_rate_is_not_held_back():
    assert [now for now, _ in play([0.9] * 5, max_rate=60)][1:] == [TICK * i for i in range(1, 5)]


def test_a_held_frame_is_released_when_the_camera_stalls():
    gate = new_gate(max_rate=5)
    assert offer(gate, 0.9, SECOND, 0) == []
    assert gate.deadline == SECOND // 5 + SECOND // 50
    assert gate.tick(gate.deadline - 1) == []
    assert [each.action for each in gate.tick(gate.deadline)] == ["pass"]


def test_no_burst_follows_a_stall():
    stamps = [SECOND + index * TICK + 10 * SECOND * (index >= 10) for index in range(30)]
    assert actions([0.9] * 30, stamps, max_rate=5)[10:].count("pass") <= 5


@given(
    st.lists(st.tuples(st.none() | st.floats(0, 1), st.integers(0, 5 * SECOND)), min_size=1),
    GAPS,
    RATES,
)
def test_each_frame_is_decided_once_and_order_is_kept(frames, gap, rate):
    decided = [each for _, each in play(*zip(*frames), max_gap=gap, max_rate=rate)]
    assert sorted(each.item for each in decided) == list(range(len(frames)))
    passed = [each.item for each in decided if each.passed]
    assert passed == sorted(passed)
    assert all(each.passed for each in decided if each.score is None)


@given(SCORES, GAPS.filter(bool), RATES)
def test_it_never_starves(scores, gap, rate):
    end = len(scores) * TICK
    times = [
        0,
        *(min(now, end) for now, each in play(scores, max_gap=gap, max_rate=rate) if each.passed),
        end,
    ]
    assert max(np.diff(times)) <= max(gap, 1 / rate if rate else 0) * SECOND + 2 * TICK


@given(SCORES, GAPS, RATES.filter(bool))
def test_it_keeps_to_max_rate(scores, gap, rate):
    passed = sum(each.passed for _, each in play(scores, max_gap=gap, max_rate=rate))
    assert passed <= len(scores) * TICK / SECOND * rate + 1


@pytest.mark.parametrize(
    "stamp",
    [
        lambda i: 0,
        lambda i: 7,
        lambda i: i + 1,
        lambda i: (200 - i) * SECOND,
        lambda i: SECOND + i % 3 * TICK,
    ],
)
@pytest.mark.parametrize("rate", [0.0, 5.0])
def test_no_stamps_can_stall_it(stamp, rate):
    decided = play([0.1] * 100, [stamp(index) for index in range(100)], max_rate=rate)
    times = [0, *(min(now, 100 * TICK) for now, each in decided if each.passed), 100 * TICK]
    assert max(np.diff(times)) <= 0.6 * SECOND and len(times) > 8


@given(st.lists(st.floats(0, 1), min_size=10, max_size=40), RATES)
def test_a_second_lap_equals_the_first(scores, rate):
    stamps = [100 * SECOND + index * TICK for index in range(len(scores))]
    scores = [0.9, *scores[1:]]
    both = actions(scores * 2, stamps * 2, max_rate=rate)
    assert both[: len(scores)] == both[len(scores) :]


def test_an_unscored_frame_passes_at_once_whatever_max_rate_is():
    decided = play([0.9, None, 0.9], max_rate=1)
    assert [(now, each.action) for now, each in decided[:2]] == [(TICK, "pass"), (TICK, "unscored")]


def test_max_rate_wins_over_max_gap():
    assert actions([0.1] * 100, max_rate=1, max_gap=0.1).count("forced") == 4


def test_the_stamps_measure_time_so_a_bag_plays_at_any_speed():
    slow = [SECOND + index * 5 * TICK for index in range(5)]
    assert actions([0.1] * 5, slow) == ["drop", "drop", "forced", "drop", "forced"]


@pytest.mark.parametrize("seed", range(5))
def test_the_state_does_not_flicker_through_a_five_minute_dusk(seed):
    rng, frames = np.random.RandomState(seed), 300 * 25
    wander = np.convolve(rng.normal(0, 0.02 / 5, frames), np.ones(25), "same")
    scores = np.linspace(0.65, 0.35, frames) + wander + rng.normal(0, 0.01, frames)
    gate, history = new_gate(), [False]
    for index, score in enumerate([*scores, *[0.9] * 40 * 25]):
        offer(gate, score, SECOND + index * TICK, index * TICK)
        history.append(gate.state(index * TICK).level == WARN)
    assert history[frames] and not history[-1]
    assert sum(before != after for before, after in pairwise(history[:frames])) <= 3


ODD_CLOCKS = {
    "coarse": lambda i: 9 * SECOND + i * TICK // (SECOND // 10) * (SECOND // 10),
    "very coarse": lambda i: 9 * SECOND + i * TICK // SECOND * SECOND,
    "doubled": lambda i: 9 * SECOND + i // 2 * 2 * TICK,
    "swapped": lambda i: 9 * SECOND + (i ^ 1) * TICK,
    "two clocks": lambda i: 9 * SECOND + i * TICK + i % 2 * 1000 * SECOND,
    "two near clocks": lambda i: 9 * SECOND + i * TICK - i % 2 * SECOND // 3,
    "set back": lambda i: 99 * SECOND + i * TICK - (i > 99) * 2 * SECOND,
}


@pytest.mark.parametrize("clock", ODD_CLOCKS.values(), ids=ODD_CLOCKS)
def test_odd_clocks_keep_max_rate_max_gap_and_stale_right(clock):
    stamps = [clock(index) for index in range(500)]
    assert 98 <= actions([0.9] * 500, stamps, max_rate=5).count("pass") <= 103
    assert 65 <= actions([0.1] * 500, stamps).count("forced") <= 81
    gate = new_gate()
    for index, stamp in enumerate(stamps):
        offer(gate, 0.9, stamp, index * TICK)
    assert [gate.state(index * TICK + wait * SECOND // 10).level for wait in (9, 11)] == [OK, STALE]


@given(
    st.sampled_from(["no frame", "no message"]).flatmap(
        lambda lost: st.lists(st.sampled_from([True, False, lost]), max_size=40)
    ),
    st.integers(-5, 5),
    st.integers(0, 1_500_000),
    st.sampled_from([5_000_000, 11_111_111, 100_000_000]),
)
def test_companions_share_their_frames_fate(fates, lag, offset, period):
    """Also where the neighbours are within the tolerance too, and where one side is lost."""
    fates, matcher, found = [True, False, *fates], Companions("depth", 0.015), []
    events = [(i, "frame", i) for i, fate in enumerate(fates) if fate != "no frame"]
    events += [(i + lag, "message", i) for i, fate in enumerate(fates) if fate != "no message"]
    for _, kind, index in sorted(events):
        stamp = SECOND + index * period
        if kind == "frame":
            found.append(matcher.decide(matcher.expect(stamp, 0), fates[index] is True))
        else:
            found.append(matcher.offer(stamp + offset, index))
    assert [(each.message, each.passed) for each in found if each] == [
        (index, fate) for index, fate in enumerate(fates) if isinstance(fate, bool)
    ]


def test_a_fast_sensor_far_ahead_gives_each_frame_its_nearest_message():
    matcher = Companions("imu", 0.015)
    for millisecond in range(400):
        matcher.offer(SECOND + millisecond * 10**6, millisecond, 300)
    slots = [matcher.expect(SECOND + index * TICK, 0) for index in range(10)]
    assert [slot.message for slot in slots] == list(range(0, 400, 40))


def test_frames_with_one_stamp_take_their_companions_in_turn():
    matcher = Companions("depth", 0.015)
    for index in range(3):
        matcher.offer(SECOND, index)
    assert [matcher.expect(SECOND, 0).message for _ in range(3)] == [0, 1, 2]


def test_a_companion_out_of_tolerance_is_not_matched():
    matcher = Companions("depth", 0.015)
    matcher.decide(matcher.expect(SECOND, 0), True)
    assert matcher.offer(SECOND + 20_000_000, "late") is None


@pytest.mark.parametrize(
    "bad",
    [{"threshold": 1.5}, {"threshold": float("nan")}, {"threshold": -0.5}, {"threshold": True},
     {"max_gap": "1"}, {"bit_depth": 12.5}, {"image_transport": "theora"},
     {"companion_topics": "/a"}, {"region": [0, 0, 1]}, {"region": [0.5, 0, 0.5, 1]},
     {"region": [0, 0, 640, 480]}, {"region": "road"}, {"region": [0, float("nan"), 1, 1]}],
)  # fmt: skip
def test_bad_settings_are_refused_by_name(bad):
    with pytest.raises(AlertError, match=next(iter(bad))):
        Settings().changed(bad)


def test_the_config_file_holds_every_default():
    pytest.importorskip("yaml")
    from alert_ros.offline.parameter_file import read_parameter_file

    file = ROOT / "config/gate.yaml"
    assert read_parameter_file(file) == Settings()
    assert all(f"{name}:" in file.read_text() for name in SETTINGS)
