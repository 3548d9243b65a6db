#!/usr/bin/env python3
"""Writes the orbitals of a pw.x run in the format of ../crystals, for `psolver-accel bench --from`.

The run must have had a whole mesh (nosym and noinv) or Gamma alone. Of two spins the first is taken.
"""

import argparse
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="its folder, such as pwscf.save")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    data = ElementTree.parse(arguments.run / "data-file-schema.xml")

    def element(path: str) -> ElementTree.Element:
        found = data.find(f"output/{path}")
        if found is None:
            parser.error(f"the run's data have no {path}")
        return found

    cell = np.array(
        [str(vector.text).split() for vector in element("atomic_structure/cell")], float
    )
    grid = element("basis_set/fft_smooth").attrib.values()
    cutoff = float(str(element("basis_set/ecutwfc").text))
    spin = "up" if element("band_structure/lsda").text == "true" else ""
    blocks: list[list[object]] = []
    kpoints = []
    for number, point in enumerate(data.iterfind("output/band_structure/ks_energies"), 1):
        with h5py.File(arguments.run / f"wfc{spin}{number}.hdf5") as file:
            miller, bands = file["MillerIndices"][:], file["evc"][:]
            kpoints.append(cell @ file.attrs["xk"] / (2 * np.pi))
        blocks.append(["k", *kpoints[-1], "waves", len(miller), "bands", len(bands), *miller.flat])
        for occupation, band in zip(
            str(point.findtext("occupations")).split(), bands, strict=False
        ):
            blocks.append([occupation, *(f"{value:.10g}" for value in band)])
    mesh = [len(set(np.round(k % 1, 5) % 1)) for k in np.transpose(kpoints)]
    head: list[list[object]] = [
        ["cell", *cell.flat],
        ["grid", *grid, "mesh", *mesh],
        ["fraction 0.25 interaction coulomb 0 divergence gygi-baldereschi 0 extrapolation 1"],
        ["cutoffs", cutoff, 4 * cutoff, "components", len(bands[0]) // (2 * len(miller))],
        ["half", int(element("basis_set/gamma_only").text == "true"), "kpoints", len(kpoints)],
    ]
    with arguments.output.open("w", encoding="ascii") as output:
        output.writelines(" ".join(map(str, words)) + "\n" for words in head + blocks)


if __name__ == "__main__":
    main()
