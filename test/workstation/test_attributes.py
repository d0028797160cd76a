import cv2
import numpy as np
import pytest
from kit import ROOT, dimmed, refusal, run, save, scene
from scipy.stats import weibull_min
from sklearn.base import clone

from alert_ros import AlertError
from alert_ros.attributes.search import search, similar
from alert_ros.attributes.weibull import WeibullCalibrator, fit_weibull
from alert_ros.attributes.zero_shot import AttributeAlerts, PlattScaling, attribute_loss, classify

SCORES = np.random.RandomState(0).normal(-0.5, 1, (2000, 3))


@pytest.mark.parametrize(("shape", "scale"), [(0.8, 0.01), (3, 1), (9, 500)])
def test_the_fit_recovers_a_known_weibull(shape, scale):
    values = weibull_min.rvs(shape, scale=scale, size=5000, random_state=0)
    assert fit_weibull(values) == pytest.approx((shape, scale), rel=0.05)


def test_w_scores_ignore_units_and_keep_the_ranking():
    calibrator = WeibullCalibrator().fit(SCORES)
    for unit in (1e-6, 1e6):
        assert np.allclose(
            clone(calibrator).fit_transform(SCORES * unit), calibrator.transform(SCORES)
        )
    ramp = calibrator.transform(np.linspace(-50, 50, 2001)[:, None] * np.ones(3))
    assert (np.diff(ramp, axis=0) > 0).all() and ramp.min() >= 0 and ramp.max() <= 1
    assert ramp[0, 0] < 0.01 and ramp[1000, 0] > 0.9


def test_the_opposite():
    opposite = WeibullCalibrator(opposite=True).fit_transform(SCORES)
    assert np.allclose(opposite, WeibullCalibrator().fit_transform(-SCORES))


@pytest.mark.parametrize(
    ("column", "words"),
    [(np.ones(50), "constant"), (np.arange(1, 50), "one side"), (np.arange(-3, 3), "too few")],
)
def test_hopeless_scores_are_named(column, words):
    with pytest.raises(AlertError, match=words):
        WeibullCalibrator().fit(column[:, None])


def test_search_with_bounds_and_similarity():
    space = np.array([[0.9, 0.9, 0.0], [1.0, 0.5, 0.9], [0.6, 0.6, 0.5], [0.6, 0.6, 1.0]])
    assert search(space, [0, 1], top=2).rows.tolist() == [0, 1]
    assert search(space, [0, 1], {1: (0, 0.7), 2: (0, 0.95)}).rows.tolist() == [1, 2]
    assert similar(space, [0.6, 0.6, 1.0], [0, 1], top=9).rows.tolist()[:2] == [2, 3]
    assert similar(space, [0.6, 0.6, 1.0], [0, 1], context=[2], top=1).rows.tolist() == [3]
    with pytest.raises(AlertError):
        search(space, [3])


def test_searching_a_folder(tmp_path):
    for index in range(6):
        save(tmp_path / f"in/clean{index}.png", scene(index))
        save(tmp_path / f"in/blurred{index}.png", cv2.GaussianBlur(scene(index + 10), (0, 0), 4))
        save(tmp_path / f"in/copy{index}.png", dimmed(np.roll(scene(20), index % 2, 1), 0.1))
    save(tmp_path / "in/dark.png", dimmed(scene(21), 0.15))

    def hits(*arguments):
        return sorted(row["frame"][:4] for row in run("search", tmp_path / "in", *arguments).rows)

    assert hits("blurred", "--top", 6) == ["blur"] * 6
    assert hits("Dark", "--top", 2, "--export", tmp_path / "out") == ["copy", "dark"]
    assert len(list((tmp_path / "out").glob("00[12]_*.png"))) == 2
    like = save(tmp_path / "like.png", cv2.GaussianBlur(scene(30), (0, 0), 4))
    assert hits("--like", like, "--top", 3) == ["blur"] * 3
    assert "foggy" in refusal("search", tmp_path / "in", "misty")
    older = ["--model", ROOT / "test/data/format_2.npz"]
    assert "older model" in refusal("search", tmp_path / "in", "rain_or_snow", *older)


def test_hits_in_a_bag_are_not_neighbours(tmp_path):
    from station import drive, write_bag

    rows = run("search", write_bag(tmp_path / "bag", {"/image": drive(250, (64, 48))}), "dark").rows
    stamps = sorted(float(row["stamp"]) for row in rows)
    assert len(stamps) >= 3 and np.diff(stamps).min() > 1.999
    assert all(int(row["frame"]) % 25 in range(5, 15) for row in rows[:3])


def test_equation_2():
    loss = attribute_loss(np.array([0.1, 0.25, 0.9, 0.9, 0.75]), np.array([1, 1, 1, 0, 0]))
    assert loss.tolist() == [True, False, False, True, False]


def test_alerts_help_zero_shot_learning_when_failures_show_in_the_outputs():
    rng = np.random.RandomState(0)
    signatures = rng.rand(30, 10) < 0.5
    classes = rng.randint(0, 30, 2400)
    scores = 2.0 * signatures[classes] - 1 + rng.normal(0, 0.5, (2400, 10))
    scores[:, 9] = 0
    # In unseen categories, some images flip two predictors, and a third one gives that away.
    flipped = (classes >= 10) & (rng.rand(2400) < 0.33)
    scores[flipped, :2] *= -3
    scores[classes >= 10, 2] = np.where(flipped, 0, scores[:, 2])[classes >= 10]
    platt = PlattScaling().fit(scores[classes < 10], signatures[classes[classes < 10]])
    assert platt.kept_.tolist() == list(range(9))
    probabilities, signatures = platt.transform(scores), signatures[:, :9]
    known, test = (classes >= 10) & (classes < 22), classes >= 22
    warned = (
        AttributeAlerts()
        .fit(probabilities[known], classes[known], signatures)
        .predict(probabilities[test])
    )
    plain, alerted = (
        np.mean(classify(probabilities[test], signatures[22:], ignored) == classes[test] - 22)
        for ignored in (None, warned)
    )
    assert alerted > plain + 0.05
