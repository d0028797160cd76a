"""Draw a segmenter's masks, and find out whether it is fed and read rightly."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting
from alert_ros.cli.info import print_line
from alert_ros.core.errors import AlertError
from alert_ros.core.files import check_output


def configure(parser: ArgumentParser) -> None:
    shared.add_sources(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="CHECK.html", help="draws the masks")
    segmenting.add_segmenter(parser, recorded=False, checked=False)
    shared.add_settings(parser, shared.PICTURE)


def run(options: Namespace) -> None:
    from alert_ros.offline.check_report import write_check

    settings = shared.settings_of(options)
    sources = shared.sources_of(options, settings)
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    shared.workers_of(options)
    metric = segmenting.metric_of(options, settings.region)
    with segmenting.segmenter_of(options) as segmenter:
        if not segmenter:
            raise AlertError("check needs --segmenter or --segmenter-topics")
        checkup = segmenting.checkup_of(options, sources, segmenter, metric, settings)
        if not checkup.trial:
            raise AlertError(checkup.unusable)
        if options.output:
            write_check(options.output, checkup, metric.ignore)
    for name, value in checkup.about.items():
        if value:
            print_line(name, value)
    for line in checkup.advice:
        print_line("note", line)
    if options.output:
        print(f"Wrote {options.output}")
    if checkup.problem:
        raise AlertError(f"{segmenter.name}: {checkup.problem}")
    print("Nothing is plainly wrong." + " Look at the masks too." * bool(options.output))
