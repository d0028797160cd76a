"""Reruns every study, and prints the tables of docs/studies.md.

python studies/run.py DATA [--plots docs/images]
"""

from __future__ import annotations

import argparse
from pathlib import Path

import attribute_search
import memorability
import segmentation
import vanishing_points
import zero_shot
from curves import plot, print_results

PLOTTED = ("pixel accuracy", "mean error (degrees)", "relative error", "error (degrees)")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--plots", type=Path, metavar="DIR")
    options = parser.parse_args()
    studies = (segmentation.run, vanishing_points.run, memorability.run)
    results = [result for run in studies for result in run(options.data)]
    print_results(results)
    if options.plots:
        plot([result for result in results if result.label in PLOTTED], options.plots)
    for table in (zero_shot.run, attribute_search.run):
        print(flush=True)
        table(options.data)
