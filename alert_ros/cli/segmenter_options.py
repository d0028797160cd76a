"""The options that name a segmenter and say how it is measured."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros.cli.options import number
from alert_ros.core.errors import AlertError
from alert_ros.segmenters import MEASURES

if TYPE_CHECKING:
    from alert_ros.gate.settings import Settings
    from alert_ros.model.model import Model
    from alert_ros.model.region import Region
    from alert_ros.offline.measuring import FrameMeasurer
    from alert_ros.segmenters.base import Segmenter
    from alert_ros.segmenters.onnx import Preprocessing
    from alert_ros.segmenters.quality import QualityMetric


def add_preprocessing(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("an ONNX segmenter's input: (pixels / 255 - mean) / std")
    group.add_argument(
        "--mean", nargs="+", type=number(-1e3, 1e3), default=[0.0], help="default: 0"
    )
    group.add_argument("--std", nargs="+", type=number(0, 1e3), default=[1.0], help="default: 1")
    group.add_argument(
        "--channels", choices=("rgb", "bgr"), help="default: rgb for ONNX, bgr for a function"
    )


def add_segmenter(parser: ArgumentParser, recorded: bool) -> None:
    group = parser.add_argument_group("the segmenter")
    one = group.add_mutually_exclusive_group()
    one.add_argument("--segmenter", help="an ONNX file, or module:function")
    one.add_argument(
        "--segmenter-topics", nargs=2, metavar=("FRAMES", "MASKS"), help="a running node's topics"
    )
    if recorded:
        one.add_argument("--mask-topic", metavar="TOPIC", help="its masks as recorded in the bag")
    group.add_argument(
        "--timeout", type=number(0.1), default=15.0, help="seconds to wait for a node (default: 15)"
    )
    group.add_argument(
        "--input-size",
        nargs=2,
        type=number(1, 8000, int),
        metavar=("W", "H"),
        help="for an ONNX file of free size (default: the frame's)",
    )
    add_preprocessing(parser)

    group = parser.add_argument_group("the truth")
    one = group.add_mutually_exclusive_group()
    one.add_argument(
        "--masks", type=Path, metavar="DIR", help="PNGs of class ids, named as the frames"
    )
    one.add_argument("--truth-topic", metavar="TOPIC", help="true masks in the bag")
    group.add_argument(
        "--measure",
        choices=list(MEASURES),
        help="default: pixel, or balanced if the masks are mostly background",
    )
    class_id = number(0, 65535, int)
    group.add_argument(
        "--classes",
        nargs="+",
        type=lambda text: [class_id(each) for each in text.split(",") if each],
        metavar="ID",
        help="the classes that matter (default: all)",
    )
    group.add_argument(
        "--ignore",
        type=class_id,
        default=255,
        metavar="ID",
        help="of unlabelled pixels (default: 255)",
    )


def has_truth(options: Namespace) -> bool:
    return bool(options.masks or options.truth_topic)


def has_segmenter(options: Namespace) -> bool:
    return bool(options.segmenter or options.segmenter_topics)


def metric_of(options: Namespace, region: Region, model: Model | None = None) -> QualityMetric:
    """Where the options are silent, as the model was trained."""
    from alert_ros.segmenters.quality import QualityMetric

    if options.measure and not has_truth(options):
        raise AlertError("--measure needs true masks: give --masks or --truth-topic")
    measure, classes = (model.measure, model.classes) if model else ("pixel", ())
    chosen = tuple(sorted({each for ids in options.classes or [] for each in ids}))
    return QualityMetric(options.measure or measure, chosen or classes, options.ignore, region)


@contextmanager
def measurer_of(options: Namespace, model: Model, settings: Settings) -> Iterator[FrameMeasurer]:
    from alert_ros.offline.measuring import FrameMeasurer

    use_truth = has_truth(options)
    if use_truth and not (has_segmenter(options) or options.mask_topic):
        raise AlertError("true masks need a segmenter to compare: give --segmenter or --mask-topic")
    if options.mask_topic and not use_truth:
        raise AlertError("recorded masks need the truth to compare: give --truth-topic or --masks")
    metric = metric_of(options, model.region_for(settings.region), model)
    with segmenter_of(options) as segmenter:
        yield FrameMeasurer(model, settings, metric, segmenter, use_truth)


def preprocessing_of(options: Namespace) -> Preprocessing:
    from alert_ros.segmenters.onnx import Preprocessing

    size = getattr(options, "input_size", None)
    return Preprocessing(
        tuple(options.mean), tuple(options.std), options.channels, size and tuple(size)
    )


@contextmanager
def segmenter_of(options: Namespace) -> Iterator[Segmenter | None]:
    if options.segmenter_topics:
        from alert_ros.segmenters.node import remote_segmenter

        frames, masks = options.segmenter_topics
        with remote_segmenter(frames, masks, options.timeout) as segmenter:
            yield segmenter
    elif options.segmenter:
        from alert_ros.segmenters.opening import open_segmenter

        yield open_segmenter(options.segmenter, preprocessing_of(options), embed=bool(options.dask))
    else:
        yield None
