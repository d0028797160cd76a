import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from alert_ros import AlertError
from alert_ros.metrics.curves import adr_curve, best_threshold, gain, points, ram_curve
from alert_ros.metrics.groups import jackknife, number_groups, splits
from alert_ros.metrics.operating_point import threshold_for_quality, threshold_for_share
from alert_ros.model.model import Outcomes
from alert_ros.offline.mask_age import mask_age
from alert_ros.training.calibration import fit_calibration

TENTHS = st.integers(0, 10).map(lambda tenths: tenths / 10)
FRAMES = st.lists(st.tuples(TENTHS, TENTHS), min_size=2, max_size=40).map(np.transpose)


def test_a_worked_example():
    score, quality = [0.9, 0.1, 0.5, 0.5], [1.0, 0.0, 0.8, 0.4]
    assert adr_curve(score, quality).value == pytest.approx([1, 0.8, 2.2 / 3, 0.55])
    assert ram_curve(score, [1, 0, 1, 1]).value == pytest.approx([0.25, 0.5, 0.75, 0.625])
    assert best_threshold(score, [1, 0, 1, 1]) == pytest.approx(0.3)
    with pytest.raises(AlertError):
        gain([1, np.nan], [0, 1])


@given(FRAMES)
def test_gain_lies_between_chance_and_oracle_and_ignores_order_and_scale(frames):
    score, quality = frames
    assert gain(score, quality) <= 1 + 1e-9
    assert gain(quality, quality) == pytest.approx(float(np.ptp(quality) > 0))
    assert gain(score * 0, quality) == pytest.approx(0, abs=1e-9)
    assert gain(np.exp(score[::-1]), 3 * quality[::-1]) == pytest.approx(
        gain(score, quality), abs=1e-9
    )


@given(FRAMES, st.floats(0, 5))
def test_no_threshold_beats_the_best(frames, cost):
    score, earned = frames[0], points(frames[1] > 0.5, cost)
    best = earned[score >= best_threshold(score, frames[1] > 0.5, cost)].sum()
    assert all(earned[score >= other].sum() <= best + 1e-9 for other in (*score, 2))


@given(FRAMES, st.floats(0.01, 1))
def test_a_share_is_kept(frames, share):
    assert np.mean(frames[0] >= threshold_for_share(frames[0], share)) >= share - 1e-9


@given(st.lists(st.integers(0, 8), min_size=6, max_size=60))
def test_folds_never_part_a_group(labels):
    group = number_groups(labels)
    folds = list(splits(group))
    assert len(folds) >= 3 and (sum(held for _, held in folds) == 1).all()
    assert not any(set(group[fit]) & set(group[held]) for fit, held in folds)


@pytest.mark.parametrize("groups", [3, 20])
def test_intervals_cover_the_truth_when_frames_are_near_copies(groups):
    rng, group, covered = np.random.RandomState(0), np.repeat(np.arange(groups), 30), 0
    for _ in range(300):
        values = rng.normal(size=groups)[group] + rng.normal(0, 0.1, len(group))
        _, low, high = jackknife(lambda part, values=values: values[part].mean(), group)
        covered += low <= 0 <= high
    assert 0.91 < covered / 300 < 0.99


def test_a_wanted_accuracy_is_met_on_new_frames():
    rng, group, met = np.random.RandomState(0), np.repeat(np.arange(20), 20), []
    for _ in range(60):
        score = rng.rand(400)
        quality = 0.5 + 0.4 * score + rng.normal(0, 0.05, 20)[group]
        outcomes = Outcomes(score, quality, group, np.zeros(400, bool))
        met.append(0.5 + 0.4 * (1 + threshold_for_quality(outcomes, 0.8)) / 2 >= 0.8)
    assert np.mean(met) >= 0.9
    with pytest.raises(AlertError, match="out of reach"):
        threshold_for_quality(outcomes, 0.99)


def test_calibration_is_true_and_makes_no_ties():
    raw = np.random.RandomState(0).normal(size=2000)
    quality = np.clip(0.8 + 0.3 * raw, 0, 1)
    calibration = fit_calibration(raw, quality, np.ones(2000))
    assert calibration(-1) == pytest.approx(0.5, abs=0.02)
    scores = [calibration(value) for value in np.linspace(-8, 8, 5000)]
    assert (np.diff(scores) > 0).all() and scores[0] > 0 and scores[-1] < 1


def test_mask_age():
    times = np.arange(100) / 10
    steady = mask_age([(times, times, times[-1])], rate=20, deadline=0.3)
    assert (steady["mean_age"], steady["missed_deadlines"]) == (pytest.approx(0.1), 0)
    kept = np.delete(times, range(40, 50))
    gap = mask_age([(kept, kept, times[-1])], rate=20, deadline=0.3)
    assert (gap["longest_age"], gap["missed_deadlines"]) == (pytest.approx(1.15), 1)
    assert mask_age([(times, times, times[-1])], rate=2, deadline=9)["segmenter_calls"] == 21


def test_slight_damage_does_not_make_a_new_scene_familiar():
    from alert_ros.model.heads import Novelty
    from alert_ros.training.novelty import with_usual_distances

    losses = np.r_[np.zeros(50), np.linspace(0, 1, 200)]
    sound, blank = np.arange(250) < 50, Novelty(np.zeros(1), np.eye(1), np.zeros((1, 1)), 0, 1)
    novelty = with_usual_distances(blank, np.where(sound, 1.0, 3.0), losses, sound)
    assert [novelty(np.array([3.0]), loss) for loss in (0, 0.14, 0.8)] == [3, 3, 1]
