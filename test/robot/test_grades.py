import numpy as np
import pytest

from alert_ros.model.grades import Grades, is_ruined, share_that_counts, usual_intactness


def test_frames_near_the_line_are_neither_good_nor_bad():
    quality = np.array([0.39, 0.41, 0.44, 0.46, np.nan])
    grades = Grades.of(0.5)
    assert grades.is_bad(quality).tolist() == [True, False, False, False, False]
    assert grades.is_good(quality).tolist() == [False, False, False, True, False]
    assert Grades.of(0.5, good_enough=0.7) == (0.7, 0.7)


def test_a_murky_camera_is_compared_with_itself():
    intactness = np.array([0.4] * 6 + [0.3, 0.2, 0.1])
    assert is_ruined(intactness, usual_intactness(intactness)).tolist() == [False] * 7 + [True] * 2


@pytest.mark.parametrize(
    ("empty", "own_reference", "shares"),
    [
        (False, False, [1, 1, 1, 1]),
        (False, True, [1, 1, 0.5, 0]),
        (True, False, [1, 0.75, 0.5, 0]),
        (True, True, [1, 0.75, 0.5, 0]),
    ],
)
def test_damage_counts_where_the_reference_cannot_show_it(empty, own_reference, shares):
    intactness = np.array([0.9, 0.6, 0.4, 0.1])
    found = share_that_counts(intactness, 0.8, np.full(4, empty), own_reference)
    assert found == pytest.approx(shares)
