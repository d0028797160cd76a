"""The default threshold, on made-up robots whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from kit import BLACK, dimmed, run, scene

from alert_ros import load_model
from alert_ros.demo.scene import photograph
from alert_ros.metrics.default_threshold import default_threshold
from alert_ros.model.grades import Grades
from alert_ros.model.model import Outcomes
from alert_ros.training.recipe import Recipe
from alert_ros.training.threshold import with_default_threshold, with_trained_threshold

GRADES = Grades.of(1.0)


def robot(rng, skill, bad_share=0.2, frames=360, level=0.97):
    """Bad frames score lower by `skill` standard deviations."""
    bad = rng.random(frames) < bad_share
    score = level + 0.03 * (rng.normal(size=frames) - skill * bad)
    group = np.arange(frames) // 20
    return Outcomes(score, np.where(bad, 0.6, 1.0), group, np.zeros(frames, bool))


def on_new_frames(**kind):
    """The shares of bad and of good frames that are dropped, for each of many robots."""
    rng = np.random.default_rng(0)
    shares = []
    for _ in range(60):
        threshold = default_threshold(robot(rng, **kind), GRADES, 0.8)
        new = robot(rng, **kind | {"frames": 4000})
        dropped = new.score < threshold
        shares.append([dropped[new.quality < 1].mean(), dropped[new.quality == 1].mean()])
    return np.transpose(shares)


def test_it_acts_where_the_gate_tells_failures_apart():
    caught, lost = on_new_frames(skill=1.6)
    assert np.median(caught) > 0.45 and np.mean(lost < 0.1) > 0.9


@pytest.mark.parametrize("bad_share", [0.2, 0.45])
def test_it_seldom_acts_where_the_gate_cannot(bad_share):
    _, lost = on_new_frames(skill=0, bad_share=bad_share)
    assert np.mean(lost > 0.001) < 0.25 and lost.max() < 0.12


def test_rare_failures_are_not_worth_many_good_frames():
    _, lost = on_new_frames(skill=1, bad_share=0.01)
    assert lost.mean() < 0.005


def test_it_is_lowered_where_good_frames_score_as_bad_ones_would():
    _, lost = on_new_frames(skill=0, level=0.8)
    assert 0.05 < np.median(lost) < 0.09


def test_simulated_faults_do_not_raise_it():
    outcomes = robot(np.random.default_rng(0), skill=3)
    outcomes.faulted = outcomes.quality < 1
    assert default_threshold(outcomes, GRADES, 0.8) == 0.8


def in_scale_of(model, outcomes):
    usual = model.usual_quality
    return replace(outcomes, score=outcomes.score * usual, quality=outcomes.quality * usual)


def test_a_raised_threshold_is_no_hair_trigger_in_a_new_scene(trained):
    model = load_model(trained)
    model = replace(model, threshold=model.grades.bad_under)
    model.predictor.adaptation.raised_threshold = None
    outcomes = in_scale_of(model, robot(np.random.default_rng(0), skill=3, level=1.01))
    raised = with_default_threshold(model, outcomes, model.grades)
    assert raised.threshold > 0.93 * model.usual_quality
    pictures = [dimmed(photograph(), gain) for gain in np.linspace(1, 0.2, 17)]
    pictures = [each for each in pictures if not model.predict(each).familiar]
    before = [model.score(each) >= model.threshold for each in pictures]
    assert before[0] and not before[-1]
    assert [raised.score(each) >= raised.threshold for each in pictures] == before
    assert raised.score(photograph()) < model.usual_quality


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(cost=0.01)])
def test_no_rule_passes_a_dead_frame(trained, recipe):
    model = load_model(trained)
    hopeless = in_scale_of(model, robot(np.random.default_rng(0), skill=0, level=0.1))
    model = with_trained_threshold(replace(model, held_out=hopeless), recipe)
    assert model.threshold == pytest.approx(0.45 * model.usual_quality)
    assert max(model.score(BLACK), model.score(BLACK + 128)) < model.threshold


def test_tune_follows_the_rule_of_train(trained, tmp_path):
    run("tune", "--model", trained, "--keep", 0.3, "-o", tmp_path / "strict.npz")
    run("tune", "--model", tmp_path / "strict.npz", "-o", tmp_path / "again.npz")
    first, again = load_model(trained), load_model(tmp_path / "again.npz")
    assert again.threshold == first.threshold and again.score(scene()) == first.score(scene())
