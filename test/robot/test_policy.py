from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import ROOT, SECOND, TICK, load_model_once, offer

from alert_ros import AlertError
from alert_ros.gate.companions import Companions
from alert_ros.gate.gate import Gate
from alert_ros.gate.load import LoadMonitor
from alert_ros.gate.settings import SETTINGS, Settings
from alert_ros.gate.state import ForcedState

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
    state, history = ForcedState(), [False]
    for _, decision in play([*scores, *[0.9] * 40 * 25]):
        state.update(decision)
        history.append(state.active)
    assert history[frames] and not history[-1]
    assert sum(before != after for before, after in pairwise(history[:frames])) <= 3


@given(
    st.lists(st.booleans(), min_size=1, max_size=40), st.integers(-5, 5), st.integers(0, 3_000_000)
)
def test_companions_share_their_frames_fate(fates, lag, offset):
    """At 200 Hz, so that the neighbours are within the tolerance too."""
    period, matcher, slots = 5_000_000, Companions(0.015), []
    events = [(index, "frame", index) for index in range(len(fates))]
    events += [(index + lag, "message", index) for index in range(len(fates))]
    for _, kind, index in sorted(events):
        stamp = SECOND + index * period
        if kind == "frame":
            slots.append(matcher.decide(matcher.expect(stamp), fates[index]))
        else:
            slots.append(matcher.offer(stamp + offset // 2, index))
    assert [(slot.message, slot.passed) for slot in slots if slot] == list(enumerate(fates))


def test_a_companion_out_of_tolerance_is_not_matched():
    matcher = Companions(0.015)
    matcher.decide(matcher.expect(SECOND), True)
    assert matcher.offer(SECOND + 20_000_000, "late") is None


def test_losses_are_counted_by_sequence_or_else_by_stamp():
    load = LoadMonitor()
    assert [load.missed_before(n, 0, 0) for n in (4, 5, 8, 1)] == [0, 0, 2, 0]
    assert [load.missed_before(None, (99 + n) * TICK, TICK) for n in (1, 2, 5)] == [0, 0, 2]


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
