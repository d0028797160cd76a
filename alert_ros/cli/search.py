"""List the frames that are darkest, most blurred and so on, or most like an image in those ways."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.core.errors import AlertError
from alert_ros.core.files import check_output
from alert_ros.model.damage import CAUSES
from alert_ros.offline.csv_output import path_cell, stamp_cell, write_csv


def configure(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s SOURCE... (ATTRIBUTE... | --like IMAGE) [options]"
    parser.epilog = f"Attributes: {', '.join(CAUSES)}."
    shared.add_sources(parser)
    parser.add_argument(
        "--like", type=Path, metavar="IMAGE", help="in the attributes given, or in all"
    )
    parser.add_argument(
        "--top", type=shared.number(1, 1000, int), default=10, metavar="N", help="default: 10"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="CSV", help="default: standard output")
    parser.add_argument("--export", type=Path, metavar="DIR", help="a new folder for the frames")
    shared.add_settings(parser, ("model", *shared.PICTURE))


def run(options: Namespace) -> None:
    from alert_ros.offline.search import export_hits, search_frames

    first, *words = options.sources
    attributes = [str(word).lower() for word in words if str(word).lower() in CAUSES]
    options.sources = [first, *(word for word in words if str(word).lower() not in CAUSES)]
    known = ", ".join(CAUSES)
    for word in options.sources[1:]:
        if not word.exists():
            raise AlertError(f"{word}: is neither a source nor an attribute ({known})")
    if not attributes and not options.like:
        raise AlertError(f"name what to search for ({known}), or give --like IMAGE")
    settings = shared.settings_of(options)
    sources = shared.sources_of(options, settings)
    if options.output:
        check_output(options.output, shared.inputs_of(options, settings, sources))
    if options.export:
        if options.export.exists():
            raise AlertError(f"{options.export}: exists already; export to a new folder")
        check_output(options.export)
    model, workers = load_model(settings.model), shared.workers_of(options)
    hits = search_frames(sources, model, attributes, options.like, options.top, settings, workers)
    if options.export:
        export_hits(hits, sources, options.export, settings.bit_depth)
    rows = (
        [path_cell(h.name), repr(h.score), stamp_cell(h.stamp), path_cell(h.source)] for h in hits
    )
    write_csv(options.output, ("frame", "score", "stamp", "source"), rows)
