import cv2
import numpy as np
import pytest
from kit import scene

from alert_ros.images.picture import Pixels
from alert_ros.model.features import feature_set
from alert_ros.model.region import WHOLE_FRAME
from alert_ros.segmenters.base import Segmentation
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.training.lessons import lessons_of

FRAME, FEATURES = scene(3, (320, 240)), feature_set()


def lessons(region=WHOLE_FRAME, frame=FRAME):
    """Of a segmenter that wrongly finds class 1 in the left quarter."""
    truth, ids = np.zeros((2, 240, 320), np.uint16)
    ids[:, :80] = 1
    assessment = QualityMetric(region=region).against_truth(Segmentation(ids), truth)
    thumbnail = Pixels(frame).thumbnail()
    return lessons_of(
        frame, thumbnail, FEATURES.cells(thumbnail), ids, assessment, FEATURES, region
    )


def by_column(values):
    return values.reshape(6, 8, -1).mean(axis=(0, 2))


def test_a_mirrored_lesson_has_mirrored_features_and_targets():
    own, mirrored, _ = lessons()
    assert by_column(own.losses) == pytest.approx([1, 1, 0, 0, 0, 0, 0, 0])
    assert by_column(mirrored.losses) == pytest.approx([0, 0, 0, 0, 0, 0, 1, 1])
    assert by_column(mirrored.classes) == pytest.approx([0, 0, 0, 0, 0, 0, 1, 1])
    assert mirrored.cells == pytest.approx(FEATURES.cells(cv2.flip(FRAME, 1)), abs=0.01)


def test_a_trimmed_lesson_moves_its_losses_with_its_classes():
    trimmed = [lessons(frame=scene(seed))[2] for seed in range(12)]
    for lesson in trimmed:
        assert by_column(lesson.losses) == pytest.approx(by_column(lesson.classes), abs=0.13)
    assert np.ptp([lesson.losses.mean() for lesson in trimmed]) > 0.04


def test_what_a_copy_moves_into_the_region_is_not_taken_as_right():
    own, mirrored, _ = lessons(region=(0, 0, 0.5, 1))
    assert np.isfinite(own.losses).all()
    assert np.isnan(by_column(mirrored.losses)).tolist() == [True] * 4 + [False] * 4


@pytest.mark.parametrize(
    ("measure", "classes", "quality"),
    [
        ("iou", (1,), 1 / 3),
        ("iou", (), (1 / 3 + 1 / 3) / 2),
        ("class-mean", (1,), 1 / 2),
        ("pixel", (), 1 / 2),
    ],
)
def test_the_map_of_losses_averages_to_the_frames_loss(measure, classes, quality):
    """The segmenter finds class 1 a quarter of the frame too far to the right."""
    truth, ids = np.zeros((2, 240, 320), np.uint16)
    truth[:, :160] = ids[:, 80:240] = 1
    assessment = QualityMetric(measure, classes).against_truth(Segmentation(ids), truth)
    assert assessment.quality == pytest.approx(quality)
    assert assessment.weighted_loss.mean() == pytest.approx(1 - quality)
    assert assessment.weighted_loss[:, 32:48].any() == (measure != "class-mean")


def test_doubt_marks_a_place_but_costs_no_accuracy():
    ids = np.zeros((240, 320), np.uint16)
    found = Segmentation(ids, np.full((48, 64), np.log(2), "f4"), classes=2)
    assessment = QualityMetric().against_truth(found, ids)
    assert assessment.quality == 1 and not assessment.weighted_loss.any()
    assert assessment.local_loss == pytest.approx(0.5)
