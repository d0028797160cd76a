"""Choose a model's threshold without retraining, on its held-out frames or on a SOURCE."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.cli.info import print_line
from alert_ros.core.errors import AlertError
from alert_ros.core.files import check_output


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser, "*")
    parser.add_argument("-o", "--output", type=Path, metavar="NEW.npz", help="save the tuned model")
    goal = parser.add_mutually_exclusive_group()
    goal.add_argument(
        "--keep", type=shared.number(0.001, 1), metavar="SHARE", help="of recorded frames"
    )
    goal.add_argument(
        "--accuracy",
        "--quality",
        type=shared.number(0, 1),
        metavar="MEAN",
        help="wanted of the kept frames, with 95%% confidence, in what the score predicts",
    )
    shared.add_costs(parser, cost_in=goal, cost=None)
    segmenting.add_segmenter(parser, recorded=True)
    shared.add_settings(parser, ("model", *shared.PICTURE))


def run(options: Namespace) -> None:
    from alert_ros.model.file import write_model
    from alert_ros.offline.measuring import measure
    from alert_ros.offline.tune import Goal, tune

    settings = shared.settings_of(options)
    model, measured = load_model(settings.model), None
    sources = shared.sources_of(options, settings, model.ignore) if options.sources else []
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    if sources:
        workers = shared.workers_of(options)
        with segmenting.measurer_of(
            options, sources, model, replace(settings, max_gap=0.0)
        ) as measurer:
            measured = measure(sources, measurer, workers)
    elif segmenting.has_segmenter(options):
        raise AlertError("give a SOURCE of frames that the model was not trained on")
    goal = Goal(options.keep, options.accuracy, options.cost, options.good_enough)
    tuned = tune(model, goal, measured, settings.region)
    print_line("threshold rule", tuned.provenance["threshold rule"])
    print_line("threshold", f"{tuned.threshold:.4f}")
    print_line("would drop", tuned.provenance["would drop"])
    if options.output:
        write_model(tuned, options.output)
        print_line("model", load_model(options.output).name)
