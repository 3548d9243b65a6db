#!/usr/bin/env python3
"""Writes a molecule of ../molecules as grids, in the middle of a box, for `psolver-accel bench --from`."""

import argparse
import re
from pathlib import Path

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("molecule", type=Path)
    parser.add_argument("output")
    parser.add_argument("--points", type=int, nargs=3, required=True, help="x y z")
    parser.add_argument("--spacing", type=float, required=True, help="in bohr")
    parser.add_argument(
        "--copies", type=int, default=1, help="6.5 bohr apart, along the longest axis"
    )
    arguments = parser.parse_args()
    words = re.sub("#.*", "", arguments.molecule.read_text(encoding="utf-8")).split()
    start, middle = words.index("gaussians"), words.index("orbitals")
    basis = np.array(words[start + 2 : middle], float).reshape(-1, 7)
    orbitals = np.array(words[middle + 2 :], float).reshape(-1, len(basis) + 2)[:, 2:]
    axes = np.argsort(np.ptp(basis[:, :3], axis=0))[np.argsort(np.argsort(arguments.points)[::-1])]
    with Path(arguments.output).open("wb") as output:
        for copy in np.arange(arguments.copies) - (arguments.copies - 1) / 2:
            factors = []
            for axis, points in zip(axes, arguments.points, strict=True):
                centres = basis[:, axis, None] - basis[:, axis].mean()
                centres += 6.5 * copy * (axis == axes[np.argsort(arguments.points)[-1]])
                gaps = (np.arange(points) - (points - 1) / 2) * arguments.spacing - centres
                factors.append(
                    gaps ** basis[:, 4 + axis, None] * np.exp(-basis[:, 3, None] * gaps**2)
                )
            x, y, z = factors
            for row in orbitals:
                planes = (row[:, None] * z)[:, :, None] * y[:, None]
                np.tensordot(planes, x, (0, 0)).tofile(output)


if __name__ == "__main__":
    main()
