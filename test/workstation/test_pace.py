"""Training keeps to its time. The clock is made up, so nothing here is timed."""

import time

import numpy as np
import pytest
from kit import BLACK

from alert_ros.images.picture import Pixels
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.sources.folder import ImageFolder
from alert_ros.sources.progress import progress
from alert_ros.training import planning
from alert_ros.training.cells import _falling_rates
from alert_ros.training.deadline import Deadline
from alert_ros.training.recipe import Recipe
from alert_ros.training.views import TrainingFrame


@pytest.fixture
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("alert_ros.training.deadline.perf_counter", lambda: now[0])
    return now


def test_a_slow_segmenter_gets_fewer_samples_and_the_time_is_told(shop, monkeypatch, clock):
    ticks = iter(np.arange(0, 100, 0.3))
    monkeypatch.setattr(planning, "perf_counter", lambda: next(ticks))  # 0.3 s for each run
    source = ImageFolder(shop / "train/images")
    source.count = 50_000
    segmenter = open_segmenter("station:logits")
    plan = planning.make_plan([source], segmenter, Recipe(), 1, Deadline(20 * 60))
    assert 15 < plan.minutes <= 20
    assert plan.frames * 2 * 0.3 / 60 == pytest.approx(plan.minutes, rel=0.1)
    assert f"about {plan.minutes:.0f} minutes, at 300 ms" in str(plan)


@pytest.mark.parametrize(("slowdown", "all_frames"), [(1, True), (2, True), (12, False)])
def test_a_machine_that_turns_out_busy_takes_fewer_samples(clock, slowdown, all_frames):
    runs = planning.Runs(2, 1.75)
    plan = planning.Plan(400, 5.0, runs, sampling_share=0.6)
    pace = planning.Pace(plan, Deadline(120))
    frames = (TrainingFrame("", Pixels(BLACK), "", "", number=index) for index in range(400))

    def work(frame):
        clock[0] += runs.for_views(frame.views) * 0.01 * slowdown
        return frame, None

    taken = [frame for frame, _ in pace.finish(map(work, pace.begin(frames)))]
    assert clock[0] < 0.6 * 120
    assert (len(taken) == 400) == all_frames and taken[-1].number > 390
    assert all(frame.views == 5 for frame in taken) == (slowdown == 1)


@pytest.mark.parametrize(("seconds_per_round", "rounds"), [(0.1, 100), (1, 20), (50, 1)])
def test_the_learning_rate_falls_all_the_way_in_the_time_left(clock, seconds_per_round, rounds):
    rates = []
    for rate in _falling_rates(100, Deadline(20)):
        rates.append(rate)
        clock[0] += seconds_per_round
    assert len(rates) == rounds and rates[-1] <= 1.1 * rates[0] / rounds


def test_a_log_shows_progress_while_one_item_takes_long(monkeypatch, capsys):
    monkeypatch.setattr("alert_ros.sources.progress.SECONDS_BETWEEN_LINES", 0.01)
    log = ""
    for _ in progress(["only"], 4, "fitting"):
        for _ in range(1000):
            log += capsys.readouterr().err
            if "\n" in log:
                break
            time.sleep(0.01)
    assert "alert-ros: fitting: 1 of 4\n" in log
