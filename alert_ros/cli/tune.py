"""Choose a model's threshold without retraining, on its held-out frames or on a SOURCE."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.cli.evaluate import measure_sources
from alert_ros.cli.info import print_line
from alert_ros.errors import AlertError
from alert_ros.outputs import check_output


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
    shared.add_stakes(parser, cost_in=goal)
    segmenting.add_segmenter(parser, recorded=True)
    shared.add_settings(parser, ("model", "bit_depth"))


def run(options: Namespace) -> None:
    import numpy as np

    from alert_ros.evaluation.figures import Stakes
    from alert_ros.metrics import operating_point
    from alert_ros.model_file import write_model

    settings, sources = shared.settings_of(options), shared.sources_of(options)
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    model = load_model(settings.model)
    outcomes, meaning = model.held_out, model.meaning
    good_enough = model.good_enough if options.good_enough is None else options.good_enough
    if sources:
        measured = measure_sources(options, sources, model, replace(settings, max_gap=0.0))
        if measured.trained_on:
            raise AlertError(
                f"the model was trained on {measured.trained_on} of these frames; give others, or "
                "no SOURCE to use its own held-out predictions"
            )
        scores = measured.rows["score"][np.isfinite(measured.rows["score"])]
        outcomes, meaning = measured.outcomes if measured.meaning else None, measured.meaning
        if outcomes:
            good_enough = Stakes(good_enough=options.good_enough).good_from(measured, model)
    elif segmenting.has_segmenter(options) or not outcomes:
        raise AlertError("give a SOURCE of frames that the model was not trained on")
    else:
        scores = outcomes.score[~outcomes.faulted]

    if options.keep:
        threshold = operating_point.threshold_for_share(scores, options.keep)
        rule = f"keeps {options.keep:.1%} of recorded frames"
    elif outcomes is None:
        raise AlertError(
            "tuning on a SOURCE by cost or accuracy needs a segmenter; --keep does not"
        )
    elif options.accuracy is not None:
        threshold = operating_point.threshold_for_quality(outcomes, options.accuracy)
        rule = f"kept frames have a mean {meaning} of at least {options.accuracy:g}"
    else:
        threshold = operating_point.threshold_for_cost(outcomes, good_enough, options.cost)
        rule = f"best risk-averse metric at cost {options.cost:g}"
        if threshold == 1:
            raise AlertError(
                f"at cost {options.cost:g} no frame is worth keeping; see --good-enough"
            )

    print_line("threshold rule", rule)
    print_line("threshold", f"{threshold:.4f}")
    print_line("would drop", f"{np.mean(scores < threshold):.1%} of held-out recorded frames")
    if options.output:
        provenance = model.provenance | {"threshold rule": rule}
        if meaning == model.meaning:
            model = replace(model, good_enough=good_enough)
        write_model(replace(model, threshold=threshold, provenance=provenance), options.output)
        print_line("model", options.output)
