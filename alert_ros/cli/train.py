"""Train a gate for a segmenter, for a camera alone, or from a table of any system's results."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from functools import partial
from pathlib import Path

from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.cli.info import print_model
from alert_ros.core.errors import AlertError
from alert_ros.core.files import check_output
from alert_ros.model import DEFAULT_FEATURES, FEATURE_SETS
from alert_ros.training import MAX_FRAMES, MAX_MINUTES


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL.npz")
    parser.add_argument("--features", choices=list(FEATURE_SETS), default=DEFAULT_FEATURES)
    shared.add_costs(parser, cost=None)
    parser.add_argument(
        "--max-frames",
        type=shared.number(1, kind=int),
        default=MAX_FRAMES,
        metavar="N",
        help="longer recordings are sampled evenly (default: %(default)s)",
    )
    parser.add_argument(
        "--max-minutes",
        type=shared.number(0.01),
        default=MAX_MINUTES,
        metavar="N",
        help="fewer samples are taken, if need be, to keep to this time (default: %(default)g)",
    )
    parser.add_argument("--seed", type=shared.number(0, 2**32 - 1, int), default=0)
    parser.add_argument(
        "--no-cache", action="store_true", help="keep no segmenter results in ~/.cache/alert_ros"
    )
    segmenting.add_segmenter(parser, recorded=False)
    shared.add_settings(parser, shared.PICTURE)


def run(options: Namespace) -> None:
    from alert_ros.model.file import read_model, write_model
    from alert_ros.sources.table import Table
    from alert_ros.training.deadline import Deadline
    from alert_ros.training.recipe import Recipe

    deadline = Deadline(60 * options.max_minutes)
    settings = shared.settings_of(options)
    sources = shared.sources_of(options, settings)
    check_output(options.output, shared.inputs_of(options, settings, sources))
    recipe = Recipe(
        use_truth=segmenting.has_truth(options),
        metric=segmenting.metric_of(options, settings.region),
        choose_measure=not (options.measure or options.classes),
        features=options.features,
        cost=options.cost,
        good_enough=options.good_enough,
        max_frames=options.max_frames,
        seed=options.seed,
        bit_depth=settings.bit_depth,
        cache=not options.no_cache,
    )
    workers = shared.workers_of(options)
    with segmenting.segmenter_of(options) as segmenter:
        if segmenter:
            from alert_ros.training.segmentation import train

            segmenting.stop_if_wrong(options, sources, segmenter, recipe.metric, settings)
            announce = partial(print, flush=True)
            model = train(sources, segmenter, recipe, workers, deadline, announce)
        elif isinstance(sources[0], Table):
            from alert_ros.training.tables import train_on_table

            model = train_on_table(sources[0], recipe, workers)
        elif recipe.use_truth or options.classes:
            raise AlertError("masks and classes need a segmenter: give --segmenter")
        else:
            from alert_ros.training.camera import train_for_camera

            print("With no segmenter, the gate learns only this camera's damage.", flush=True)
            model = train_for_camera(sources, recipe, workers, deadline)
    write_model(model, options.output)
    print_model(read_model(options.output))
