"""Play frames with passing faults through the real gate into a segmenter, over ROS 2."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import ExitStack
from itertools import islice, repeat
from pathlib import Path

from alert_ros import load_model
from alert_ros.cli import options as shared
from alert_ros.cli import segmenter_options as segmenting

_FRAMES = 180
_SECONDS = 40


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "source", nargs="?", type=Path, metavar="SOURCE", help="default: a photograph"
    )
    parser.add_argument("--topic", help="the camera, for a bag that has several")
    parser.add_argument(
        "--segmenter", help="an ONNX file or module:function; default: a simple one"
    )
    segmenting.add_preprocessing(parser)
    shared.add_settings(parser, ("model",))


def run(options: Namespace) -> None:
    from statistics import fmean

    from alert_ros.demo import scene, segmenter
    from alert_ros.frames.opening import open_source
    from alert_ros.nodes.demo import RATE, DemoStack
    from alert_ros.segmenters.opening import open_segmenter

    end = time.monotonic() + _SECONDS
    threshold = load_model(options.model).threshold
    name = options.segmenter or segmenter.NAME
    segment = open_segmenter(name, segmenting.preprocessing_of(options))
    frames = scene.moving_camera()
    if options.source:
        source = open_source(options.source, options.topic)
        frames = (frame for _ in repeat(None) for frame in scene.decoded(source))
    first = next(frames)
    segment(first)  # a bad segmenter fails here, with its own message
    print(f"camera ({RATE} Hz) -> gate (threshold {threshold:.2f}) -> segmenter", flush=True)

    actions: Counter[str] = Counter()
    causes: Counter[str] = Counter()
    everything, kept = [], []
    parameters = {"segmenter": name} | {
        key: vars(options)[key] for key in ("mean", "std", "channels")
    }
    with ExitStack() as cleanup:
        stack = DemoStack(cleanup, options.model, parameters)
        stack.connect(first)
        for shot in islice(scene.with_passing_faults(frames), _FRAMES):
            decision, mask = stack.play(shot.seen)
            actions[decision["action"]] += 1
            # The segmenter node never saw a dropped frame, so that one is segmented here.
            found = segment(shot.seen).ids_like(shot.seen) if mask is None else mask
            everything.append(float((found == segment(shot.clean).ids_like(found)).mean()))
            if mask is None:
                causes[decision["cause"]] += 1
            else:
                kept.append(everything[-1])
            if decision["action"] != "pass":
                score = float(decision["score"])
                what = f"{decision['action']:<6} {score:.2f} {decision['cause']:<12}"
                print(
                    f"frame {len(everything):3}  {what} (simulated: {shot.fault or 'nothing'})",
                    flush=True,
                )
            if time.monotonic() > end:
                break

    why = ", ".join(f"{count} {cause}" for cause, count in causes.most_common()) or "none"
    print(f"\n{len(everything)} frames: {len(kept)} kept ({actions['forced']} forced by max_gap)")
    print(f"dropped: {why}")
    print("The segmenter's agreement with its own mask of the undamaged frame:")
    print(f"  all frames   {fmean(everything):.1%}")
    if kept:
        print(f"  kept frames  {fmean(kept):.1%}")
