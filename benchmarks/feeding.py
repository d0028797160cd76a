"""How often `check` stops a wrongly fed segmenter, and how often a rightly fed one.

    python benchmarks/feeding.py DATA [--road-segmenter TWINLITENET.onnx] [--others SEGMENTER...]

Each segmenter must take RGB from 0 to 1. It is exported again for each usual preprocessing, and
then fed as that export wants, and as `check` feeds it by default.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import onnx
from common import data_parser, print_table

from alert_ros.offline.check import check
from alert_ros.segmenters.opening import open_segmenter
from alert_ros.segmenters.preprocessing import USUAL, Preprocessing
from alert_ros.segmenters.quality import QualityMetric
from alert_ros.sources.masks import with_masks
from alert_ros.sources.opening import open_source

_EXPORTS = ("ImageNet", "-1 to 1", "0 to 255", "Caffe", "0 to 1, BGR")


class Case(NamedTuple):
    segmenter: Path
    #: Frames like those that it was trained on, and maybe their masks.
    home: Path | None
    masks: Path | None
    strange: Path


def exported_for(wanted: Preprocessing, segmenter: Path, path: Path) -> Path:
    """The same network, with steps in front that undo that preprocessing."""
    model = onnx.load(segmenter)
    graph = model.graph
    sides = graph.input[0].type.tensor_type.shape.dim
    axis = 3 if sides[3].dim_value == 3 else 1
    shape = [3 if each == axis else 1 for each in range(4)]
    constants = {
        "our_std": np.resize(np.array(wanted.std, "f4"), shape),
        "our_mean": np.resize(np.array(wanted.mean, "f4"), shape),
        "our_order": np.array([2, 1, 0] if wanted.channels == "bgr" else [0, 1, 2]),
    }
    graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in constants.items())
    steps = [
        onnx.helper.make_node("Mul", ["fed", "our_std"], ["scaled"]),
        onnx.helper.make_node("Add", ["scaled", "our_mean"], ["shifted"]),
        onnx.helper.make_node("Gather", ["shifted", "our_order"], [graph.input[0].name], axis=axis),
    ]
    for step in reversed(steps):
        graph.node.insert(0, step)
    graph.input[0].name = "fed"
    onnx.save(model, path)
    return path


def outcome(segmenter: Path, fed: Preprocessing, frames: Path, masks: Path | None = None) -> str:
    """The name of the test that stops it, or else `noted` or `passed`."""
    sources = [open_source(frames)]
    if masks:
        sources = with_masks(sources, masks, None, 255)
    checkup = check(sources, open_segmenter(str(segmenter), fed), QualityMetric(), bool(masks), 0)
    return checkup.failed_test or ("noted" if checkup.better else "passed")


def outcomes(case: Case, scratch: Path) -> Iterator[tuple[str, str, str]]:
    """The situation, the export, and the outcome."""
    default = Preprocessing()
    far_from_home = "rightly fed, in a strange scene"
    yield far_from_home, "0 to 1", outcome(case.segmenter, default, case.strange)
    for name in _EXPORTS:
        wanted = USUAL[name]
        file = exported_for(wanted, case.segmenter, scratch / f"{case.segmenter.stem} {name}.onnx")
        yield far_from_home, name, outcome(file, wanted, case.strange)
        if case.home:
            yield "rightly fed, at home", name, outcome(file, wanted, case.home)
            yield "wrongly fed, no masks", name, outcome(file, default, case.home)
        if case.home and case.masks:
            yield "wrongly fed, with masks", name, outcome(file, default, case.home, case.masks)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--road-segmenter", type=Path)
    parser.add_argument("--others", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    data = options.data
    strange = {"camvid": "wider/fine/wrist", "idd": "field/fine/indoor", "crops": "york/images"}
    cases = []
    for name, scene in strange.items():
        test = data / name / "test"
        cases.append(
            Case(data / name / "segmenter.onnx", test / "images", test / "masks", data / scene)
        )
    if options.road_segmenter:
        indoors = data / "field/fine/rc_car"
        cases.append(Case(options.road_segmenter, data / "field/fine/road", None, indoors))
    cases += [Case(other, None, None, data / "idd/test/images") for other in options.others]
    counts: dict[str, Counter[str]] = {}
    for case in cases:
        with TemporaryDirectory() as scratch:
            for situation, export, found in outcomes(case, Path(scratch)):
                print(f"{case.segmenter}, for {export}, {situation}: {found}", flush=True)
                counts.setdefault(situation, Counter())[found] += 1
    print_table(["", "Outcomes"], ([name, dict(found)] for name, found in counts.items()))


if __name__ == "__main__":
    main()
