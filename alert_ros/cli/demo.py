"""Play frames with passing faults through the real gate into a segmenter, over ROS 2."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", type=Path, metavar="SOURCE", help="default: a photograph"
    )
    parser.add_argument("--topic", help="the camera, for a bag that has several")
    parser.add_argument(
        "--segmenter", help="an ONNX file or module:function; default: a simple one"
    )
    segmenting.add_preprocessing(parser)
    shared.add_settings(parser, ("model", "region"))


def run(options: Namespace) -> None:
    from statistics import fmean

    from alert_ros.demo.playing import play
    from alert_ros.demo.segmenter import NAME
    from alert_ros.demo.stack import RATE
    from alert_ros.sources.opening import open_source

    settings = shared.settings_of(options)
    model = load_model(settings.model)
    source = open_source(options.source, options.topic) if options.source else None
    print(f"camera ({RATE} Hz) -> gate (threshold {model.threshold:.2f}) -> segmenter", flush=True)
    everything = []
    for played in play(
        source, settings, options.segmenter or NAME, segmenting.preprocessing_of(options, model)
    ):
        everything.append(played)
        if (decision := played.decision)["action"] != "pass":
            what = f"{decision['action']:<6} {float(decision['score']):.2f} {decision['cause']:<12}"
            print(
                f"frame {len(everything):3}  {what} (simulated: {played.fault or 'nothing'})",
                flush=True,
            )

    kept = [each for each in everything if each.decision["passed"] == "1"]
    forced = sum(each.decision["action"] == "forced" for each in kept)
    causes = Counter(each.decision["cause"] for each in everything if each not in kept)
    why = ", ".join(f"{count} {cause}" for cause, count in causes.most_common()) or "none"
    print(f"\n{len(everything)} frames: {len(kept)} kept ({forced} forced by max_gap)")
    print(f"dropped: {why}")
    print("The segmenter's agreement with its own mask of the undamaged frame:")
    print(f"  all frames   {fmean(each.agreement for each in everything):.1%}")
    if kept:
        print(f"  kept frames  {fmean(each.agreement for each in kept):.1%}")
