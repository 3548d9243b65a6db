#!/usr/bin/env python3
"""Draws what `psolver-accel bench --from ... --json` wrote, a panel for each file: plot.py RESULTS PICTURE"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter


def main(results: str, picture: str) -> None:
    runs = [json.loads(line) for line in Path(results).read_text(encoding="utf-8").splitlines()]
    files = list(dict.fromkeys(run["file"] for run in runs))
    matplotlib.rcParams.update({"svg.fonttype": "none", "text.parse_math": False})
    figure = Figure(figsize=(2.4 * len(files), 3), layout="constrained")
    for file, axes in zip(files, figure.subplots(1, len(files), squeeze=False)[0], strict=True):
        own = sorted((run for run in runs if run["file"] == file), key=lambda run: run["tolerance"])
        tolerances = [run["tolerance"] for run in own]
        axes.axhline(own[0]["exact_seconds"], color="black", linestyle=":", label="exact")
        axes.loglog(tolerances, [run["first_seconds"] for run in own], "s--", label="first call")
        axes.loglog(tolerances, [run["seconds"] for run in own], "o-", label="later calls")
        least, exact = min(run["seconds"] for run in own), own[0]["exact_seconds"]
        axes.set(title=Path(file).stem, xlabel="tolerance", ylim=(least / 2, exact * 1.5))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:.0e}"))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    figure.axes[0].set_ylabel("seconds")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
