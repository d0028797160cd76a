"""Options that several verbs share, and what they open."""

from __future__ import annotations

import math
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from alert_ros.core.errors import AlertError
from alert_ros.gate.settings import SETTINGS, Settings
from alert_ros.metrics import DEFAULT_COST

if TYPE_CHECKING:
    from alert_ros.sources.source import Source
    from alert_ros.sources.workers import Workers

#: The settings that say how a frame is read.
PICTURE = ("bit_depth", "infrared", "region")
POLICY = (
    "model",
    "threshold",
    "max_gap",
    "max_rate",
    "monitor_only",
    *PICTURE,
    "use_sim_time",
)


def number(low: float, high: float = math.inf, kind: type = float) -> Callable[[str], Any]:
    """An argparse type for a finite number within limits."""

    def parse(text: str) -> Any:
        value = kind(text)
        if not (low <= value <= high and math.isfinite(value)):
            limits = f"from {low:g} to {high:g}" if high < math.inf else f"at least {low:g}"
            raise ArgumentTypeError(f"must be {limits}, not {text}")
        return value

    parse.__name__ = "whole number" if kind is int else "number"
    return parse


def add_sources(parser: ArgumentParser, count: str | int = "+", name: str = "SOURCE") -> None:
    parser.add_argument("sources", nargs=count, type=Path, metavar=name)
    parser.add_argument(
        "--topic", help="the camera, for a bag or a LeRobot data set that has several"
    )
    parser.add_argument(
        "-j",
        "--jobs",
        type=number(1, 1024, int),
        default=-1,
        help="local workers (default: all cores)",
    )
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="work on the cluster of this Dask scheduler"
    )


def add_settings(parser: ArgumentParser, names: tuple[str, ...] = POLICY) -> None:
    """Options for the node's parameters. They win over a parameter file."""
    group = parser.add_argument_group("the node's parameters")
    if "max_gap" in names:
        group.add_argument("--params-file", type=Path, metavar="YAML", help="the node's own file")
        group.add_argument(
            "--node", default="/gate", metavar="NAME", help="whose sections of it; default: /gate"
        )
    for name in names:
        default, text = SETTINGS[name].default, SETTINGS[name].metadata["description"]
        kinds: dict[type, dict[str, Any]] = {bool: {"action": "store_true"}, tuple: {"nargs": "+"}}
        how = kinds.get(type(default), {"type": type(default)})
        if name == "region":
            how = {"nargs": 4, "type": float, "metavar": ("LEFT", "TOP", "RIGHT", "BOTTOM")}
        elif default and name != "threshold":
            text += f" Default: {default}."
        group.add_argument(f"--{name.replace('_', '-')}", default=None, help=text, **how)


def add_costs(
    parser: ArgumentParser, cost_in: Any = None, cost: float | None = DEFAULT_COST
) -> None:
    default = f"default: {cost}" if cost else "the threshold then earns the most on held-out frames"
    (cost_in or parser).add_argument(
        "--cost",
        type=number(0),
        default=cost,
        help=f"what a bad frame costs when kept, where a good one earns 1 ({default})",
    )
    parser.add_argument(
        "--good-enough",
        type=number(0, 1),
        metavar="QUALITY",
        help="under which a frame is bad (default: 80%% of the usual quality)",
    )


def settings_of(options: Namespace) -> Settings:
    settings = Settings()
    if getattr(options, "params_file", None):
        from alert_ros.offline.parameter_file import read_parameter_file

        settings = read_parameter_file(options.params_file, options.node)
    return settings.changed(
        {name: value for name, value in vars(options).items() if value is not None}
    )


def sources_of(options: Namespace, settings: Settings, ignore: int = 255) -> list[Source]:
    """`ignore` is the id that a label map's unlabelled pixels get, unless the options give one."""
    from alert_ros.sources.folder import ImageFolder
    from alert_ros.sources.labels.label_map import read_label_map
    from alert_ros.sources.masks import with_masks
    from alert_ros.sources.opening import open_source, recordings_in
    from alert_ros.sources.table import is_table

    given = [path for each in options.sources for path in recordings_in(each, options.topic)]
    paths = list({path.resolve(): path for path in given}.values())
    if len(paths) > 1 and any(map(is_table, paths)):
        raise AlertError("a table cannot be given together with other sources")
    topics = [getattr(options, name, None) for name in ("topic", "truth_topic", "mask_topic")]
    if getattr(options, "ignore", None) is not None:
        ignore = options.ignore
    labels = None
    if getattr(options, "truth_topic", None) and options.label_map:
        labels = read_label_map(options.label_map, ignore)
    sources = [open_source(p, *topics, infrared=settings.infrared, labels=labels) for p in paths]
    if masks := getattr(options, "masks", None):
        return with_masks(sources, masks, options.label_map, ignore)
    for source in sources:
        if isinstance(source, ImageFolder):
            source.warn_of_masks()
    return sources


def workers_of(options: Namespace) -> Workers:
    import cv2

    from alert_ros.core.memory import reuse_large_buffers
    from alert_ros.sources.workers import Workers

    reuse_large_buffers()
    cv2.setNumThreads(1)  # frames are spread over the cores, not the pixels of one
    if getattr(options, "segmenter_topics", None):
        if options.dask:
            raise AlertError("--dask cannot be used with a segmenter that is a running node")
        return Workers(jobs=1)
    return Workers(options.jobs, options.dask)


def inputs_of(options: Namespace, settings: Settings, sources: list[Source]) -> list[Path]:
    """Every file that a verb reads, and so must not write."""
    from alert_ros.core.files import resource

    named = [getattr(options, name, None) for name in ("segmenter", "params_file", "like")]
    named += [named[0] and f"{named[0]}.data", named[0] and named[0].rpartition(":")[0]]
    model = Path(settings.model).expanduser() if settings.model else resource("models/default.npz")
    files = [file for source in sources for file in source.protected]
    return [model, *map(Path, filter(None, named)), *files]
