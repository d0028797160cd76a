"""Copy a bag without the frames that the gate would drop."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.core.files import check_output


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser, 1, "BAG")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT_BAG")
    shared.add_settings(parser, (*shared.POLICY, "companion_topics", "companion_tolerance"))


def run(options: Namespace) -> None:
    from alert_ros.offline.filter import filter_bag

    settings = shared.settings_of(options)
    camera = shared.sources_of(options, settings)[0]
    check_output(options.output, camera.protected)
    model, workers = load_model(settings.model), shared.workers_of(options)
    actions = filter_bag(camera, options.output, model, settings, workers)
    counts = ", ".join(f"{count} {action}" for action, count in actions.most_common())
    print(f"Wrote {options.output}; frames: {counts}")
