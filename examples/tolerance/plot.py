#!/usr/bin/env python3
"""Draws what `psolver-accel bench --from ... --json` wrote for water: plot.py RESULTS PICTURE"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

ORBITALS_OF_A_MOLECULE = 4


def main(results: str, picture: str) -> None:
    runs = [json.loads(line) for line in Path(results).read_text(encoding="utf-8").splitlines()]
    seconds = {
        (run["orbitals"] // ORBITALS_OF_A_MOLECULE, run["tolerance"]): run["seconds"]
        for run in runs
    }
    seconds |= {
        (run["orbitals"] // ORBITALS_OF_A_MOLECULE, 0): run["exact_seconds"] for run in runs
    }
    sizes, tolerances = (sorted(set(values)) for values in zip(*seconds, strict=True))
    matplotlib.rcParams["svg.fonttype"] = "none"
    figure = Figure(figsize=(8, 3.4), layout="constrained")
    by_size, by_tolerance = figure.subplots(1, 2, sharey=True)
    for tolerance in tolerances:
        by_size.loglog(
            sizes,
            [seconds[size, tolerance] for size in sizes],
            "o-",
            label=f"{tolerance:g}" if tolerance else "exact",
        )
    for size in sizes:
        (line,) = by_tolerance.loglog(
            tolerances[1:], [seconds[size, t] for t in tolerances[1:]], "s-", label=str(size)
        )
        by_tolerance.axhline(seconds[size, 0], color=line.get_color(), linestyle=":")
    by_size.set(xlabel="molecules", ylabel="seconds")
    by_size.set_xticks([], minor=True)
    by_size.set_xticks(sizes, map(str, sizes))
    by_size.legend(title="tolerance", fontsize="small")
    by_tolerance.set(xlabel="tolerance (dotted: the exact loop)")
    by_tolerance.legend(title="molecules", fontsize="small")
    figure.savefig(picture, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
