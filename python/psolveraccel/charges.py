"""Compensation charges of PAW and ultrasoft potentials."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import numbers, whole_numbers
from .library import ArgumentError, call


class Species(NamedTuple):
    """The degree l of each shell of projectors and of each radial shape, and the shapes' transforms.

    tables[s, n] is 4 pi times the integral of r^2 j_l(K r) times shape s, at K = n * step.
    moments[c, i, j] is the multipole of partial waves i and j in channel c, which is a shape with
    one of its 2 l + 1 real harmonics.
    """

    shells: Sequence[int]
    shapes: Sequence[int]
    step: float
    tables: Any
    moments: Any

    def describe(self, pairs: ctypes.c_void_p, number: int) -> None:
        shells = whole_numbers("shells", self.shells, (len(self.shells),))
        shapes = whole_numbers("shapes", self.shapes, (len(self.shapes),))
        projectors, channels = (int(np.sum(2 * degrees + 1)) for degrees in (shells, shapes))
        length = np.shape(self.tables)[-1]
        tables = numbers("tables", self.tables, (len(shapes), length))
        moments = numbers("moments", self.moments, (channels, projectors, projectors))
        degrees = (len(shells), shells, len(shapes), shapes)
        call("pairs_set_species", pairs, number, *degrees, length, self.step, tables, moments)


class Charges(NamedTuple):
    """Atom a is of species[kinds[a]], and lies at positions[a], in lattice vectors."""

    species: Sequence[Species]
    kinds: Any
    positions: Any

    def describe(self, pairs: ctypes.c_void_p, lattice: np.ndarray | None) -> None:
        count = len(self.kinds)
        kinds = whole_numbers("kinds", self.kinds, (count,))
        if np.any(kinds >= len(self.species)):
            raise ArgumentError(
                f"kinds names species {kinds.max()}, but there are {len(self.species)}"
            )
        for number, species in enumerate(self.species):
            Species(*species).describe(pairs, number)
        positions = numbers("positions", self.positions, (count, 3))[:, ::-1].copy()
        call("pairs_set_atoms", pairs, count, kinds, positions, lattice)
