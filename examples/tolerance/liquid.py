#!/usr/bin/env python3
"""Writes the orbitals of a Gamma-point pw.x run as grids, for `psolver-accel bench --from`.

With --copies the cell is repeated. Each orbital is localised, cut to one cell around its peak and
laid into every copy. They are then made orthonormal, and mixed at random so that each fills the box.
A part of a copy, as in 1.5, takes the orbitals whose peaks lie in it, and leaves a seam in the liquid.
"""

import argparse
import itertools

import h5py
import numpy as np
import scipy.fft
import scipy.linalg
from numpy.typing import NDArray

Array = NDArray[np.float64]
CHUNK = 1 << 16  # points that are mixed at a time, in place


def read_grids(path: str, shape: tuple[int, ...]) -> Array:
    with h5py.File(path) as file:
        miller = file["MillerIndices"][:].T[::-1]
        bands = file["evc"][:].view(np.complex128)
    grids = np.empty((len(bands), *shape))
    for grid, band in zip(grids, bands, strict=True):
        spectrum = np.zeros(shape, np.complex128)
        spectrum[tuple(-miller)] = band.conj()
        spectrum[tuple(miller)] = band
        grid[:] = scipy.fft.ifftn(spectrum).real
    return grids


def localised(grids: Array, random: np.random.Generator) -> Array:
    """By selected columns of the density matrix (Damle, Lin and Ying, 2015)."""
    rows = grids.reshape(len(grids), -1)
    density = (rows**2).sum(axis=0)
    sample = rows[:, random.choice(density.size, 100 * len(rows), p=density / density.sum())]
    pivots = scipy.linalg.qr(sample, mode="r", pivoting=True)[1][: len(rows)]
    return np.tensordot(scipy.linalg.polar(sample[:, pivots].T)[0], grids, 1)


def repeated(grids: Array, copies: list[float]) -> Array:
    cell = np.array(grids.shape[1:])
    sides = np.rint(cell * copies).astype(int)
    peaks = np.array([np.unravel_index(np.abs(grid).argmax(), grid.shape) for grid in grids])
    places = np.array(list(itertools.product(*map(range, np.ceil(copies).astype(int)))))
    centres = (peaks + cell * places[:, None]).reshape(-1, 3)
    count = round(len(grids) * np.prod(copies))
    box = np.zeros((count, *sides))
    for orbital, index in zip(box, np.argsort((centres / sides).max(axis=1)), strict=False):
        spans = [np.arange(n) - n // 2 + at for n, at in zip(cell, centres[index], strict=True)]
        source, target = (np.ix_(*map(np.mod, spans, period)) for period in (cell, sides))
        orbital[target] = grids[index % len(grids)][source]
    return box


def spread(rows: Array, random: np.random.Generator) -> None:
    values, vectors = np.linalg.eigh(rows @ rows.T)
    mixing = np.linalg.qr(random.normal(size=vectors.shape))[0] @ (vectors / np.sqrt(values)).T
    for start in range(0, rows.shape[1], CHUNK):
        rows[:, start : start + CHUNK] = mixing @ rows[:, start : start + CHUNK]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("waves", help="wfc1.hdf5")
    parser.add_argument("output")
    parser.add_argument("--points", type=int, nargs=3, required=True, help="of one cell: x y z")
    parser.add_argument("--copies", type=float, nargs=3, default=[1, 1, 1])
    arguments = parser.parse_args()
    grids = read_grids(arguments.waves, tuple(arguments.points[::-1]))
    if arguments.copies != [1, 1, 1]:
        random = np.random.default_rng(1)
        grids = repeated(localised(grids, random), arguments.copies[::-1])
        spread(grids.reshape(len(grids), -1), random)
    grids.tofile(arguments.output)


if __name__ == "__main__":
    main()
