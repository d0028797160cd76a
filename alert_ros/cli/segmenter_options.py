"""The options that name a segmenter and say how it is measured."""

from __future__ import annotations

import logging
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from alert_ros.cli.options import number
from alert_ros.core.errors import AlertError
from alert_ros.segmenters import MEASURES
from alert_ros.segmenters.preprocessing import Preprocessing

if TYPE_CHECKING:
    from alert_ros.gate.settings import Settings
    from alert_ros.model.model import Model
    from alert_ros.model.region import Region
    from alert_ros.offline.check import Checkup
    from alert_ros.offline.frame_measurer import FrameMeasurer
    from alert_ros.segmenters.base import Segmenter
    from alert_ros.segmenters.quality import QualityMetric
    from alert_ros.sources.source import Source

_log = logging.getLogger(__name__)


def add_preprocessing(parser: ArgumentParser) -> None:
    group = parser.add_argument_group(
        "how the segmenter is fed and read",
        "An ONNX file gets (pixels - mean) / std. A trained model's own values are the defaults.",
    )
    group.add_argument(
        "--mean", nargs="+", type=number(-1e3, 1e3), help="from 0 to 1, or to 255; default: 0"
    )
    group.add_argument("--std", nargs="+", type=number(0, 1e3), help="likewise; default: 1")
    group.add_argument(
        "--segmenter-output", metavar="NAME", help="which output is the segmentation"
    )
    group.add_argument(
        "--letterbox",
        action=BooleanOptionalAction,
        help="keep the frame's shape between grey bars; default: for Ultralytics' exports",
    )
    group.add_argument(
        "--channels", choices=("rgb", "bgr"), help="default: rgb for ONNX, bgr for a function"
    )


def add_segmenter(parser: ArgumentParser, recorded: bool, checked: bool = True) -> None:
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
    if checked:
        group.add_argument(
            "--no-check", action="store_true", help="go on with a set-up that `check` would stop"
        )
    add_preprocessing(parser)

    group = parser.add_argument_group("the truth")
    one = group.add_mutually_exclusive_group()
    one.add_argument(
        "--masks",
        type=Path,
        metavar="DIR",
        help="true masks or YOLO labels named as the frames, or COCO JSON",
    )
    one.add_argument("--truth-topic", metavar="TOPIC", help="true masks in the bag")
    group.add_argument(
        "--label-map",
        type=Path,
        metavar="FILE",
        help="the ids of the classes, by their names or colours",
    )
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
    own = QualityMetric(model.measure, model.classes, model.ignore) if model else QualityMetric()
    classes = tuple(sorted({each for ids in options.classes or [] for each in ids})) or own.classes
    ignore = own.ignore if options.ignore is None else options.ignore
    metric = QualityMetric(options.measure or own.measure, classes, ignore, region)
    for name in ("measure", "classes", "ignore") if model and model.segmenter else ():
        if (now := getattr(metric, name)) != (before := getattr(own, name)):
            was = "unset" if before == () else before
            _log.warning(f"the model was trained with --{name} {was}, not {now}")
    return metric


def checkup_of(
    options: Namespace,
    sources: Sequence[Source],
    segmenter: Segmenter,
    metric: QualityMetric,
    settings: Settings,
) -> Checkup:
    from alert_ros.offline.check import check

    return check(sources, segmenter, metric, has_truth(options), settings.bit_depth)


def stop_if_wrong(
    options: Namespace,
    sources: Sequence[Source],
    segmenter: Segmenter,
    metric: QualityMetric,
    settings: Settings,
) -> None:
    """Frames that cannot be checked are left for the verb itself to report."""
    if options.no_check:
        return
    checkup = checkup_of(options, sources, segmenter, metric, settings)
    if checkup.problem:
        raise AlertError(f"{segmenter.name}: {checkup.problem} (`alert-ros check` draws its masks)")
    for line in checkup.advice:
        _log.warning(f"{segmenter.name}: {line}")


@contextmanager
def measurer_of(
    options: Namespace, sources: Sequence[Source], model: Model, settings: Settings
) -> Iterator[FrameMeasurer]:
    from alert_ros.offline.frame_measurer import FrameMeasurer
    from alert_ros.segmenters.record import is_another

    use_truth = has_truth(options)
    if use_truth and not (has_segmenter(options) or options.mask_topic):
        raise AlertError("true masks need a segmenter to compare: give --segmenter or --mask-topic")
    if options.mask_topic and not use_truth:
        raise AlertError("recorded masks need the truth to compare: give --truth-topic or --masks")
    metric = metric_of(options, model.region_for(settings.region), model)
    with segmenter_of(options, model) as segmenter:
        if segmenter:
            stop_if_wrong(options, sources, segmenter, metric, settings)
        if another := bool(segmenter and is_another(segmenter, model)):
            _log.warning(f"the model was trained for another segmenter, {model.segmenter['name']}")
        yield FrameMeasurer(model, settings, metric, segmenter, use_truth, another)


def preprocessing_of(options: Namespace, model: Model | None = None) -> Preprocessing:
    """Where the options are silent, as the model was trained."""
    from alert_ros.segmenters.record import own_preprocessing

    given = {name: getattr(options, name) for name in ("mean", "std", "channels", "letterbox")}
    given |= {"size": getattr(options, "input_size", None), "output": options.segmenter_output}
    given = {name: value for name, value in given.items() if value is not None}
    own = own_preprocessing(model, options.segmenter or "")
    # The two go together, and may be on another scale than the model's.
    plain = {"mean": [0.0], "std": [1.0]} if given.keys() & {"mean", "std"} else {}
    chosen = Preprocessing.of(own | plain | given).checked()
    if own and str(chosen) != str(before := Preprocessing.of(own)):
        _log.warning(f"the model was trained with {before}, not {chosen}")
    return chosen


@contextmanager
def segmenter_of(options: Namespace, model: Model | None = None) -> Iterator[Segmenter | None]:
    if options.segmenter_topics:
        from alert_ros.segmenters.node import remote_segmenter

        frames, masks = options.segmenter_topics
        with remote_segmenter(frames, masks, options.timeout) as segmenter:
            yield segmenter
    elif options.segmenter:
        from alert_ros.segmenters.opening import open_segmenter

        preprocessing = preprocessing_of(options, model)
        yield open_segmenter(options.segmenter, preprocessing, embed=bool(options.dask))
    else:
        yield None
