"""Forces from K on the occupied orbitals alone, and the stress that PySCF lacks with exact exchange."""

from __future__ import annotations

import copy
import itertools
from typing import Any

import numpy as np

from .pyscf_basis import TransformsBasis, keeping

STRAIN = 2e-4  # its square is the error, and the lattice sums' noise is divided by it


def _lagrangian(mf: Any, dm: np.ndarray, weighted: np.ndarray, strain: np.ndarray) -> float:
    """The strained cell's energy at this density matrix, less what its orbitals' new overlaps add."""
    cell, turn = mf.cell.copy(), np.eye(3) + strain
    cell.unit, cell.a, cell.mesh = "bohr", mf.cell.lattice_vectors() @ turn, mf.cell.mesh
    cell.set_geom_(mf.cell.atom_coords() @ turn, unit="bohr")
    other = copy.copy(mf)
    other.with_df, other.scf_summary, other.verbose = mf.with_df.strained(cell), {}, 0
    for name in ("grids", "nlcgrids"):
        if (grids := vars(mf).get(name)) is not None:  # PySCF 2.3's own reset passes them over
            setattr(other, name, copy.copy(grids).reset(cell))
    if hasattr(mf, "_numint"):
        other._numint = keeping(mf._numint, other.with_df._numint._grids)
    other.reset(cell)
    with other.with_df.for_occupied():
        energy = other.energy_tot(dm)
    overlaps = np.asarray(other.get_ovlp())
    return float(energy.real - np.sum(weighted * overlaps.conj()).real / len(other.with_df.kpts))


class Derivatives:
    """For the Gradients of an accelerated SCF."""

    base: Any
    cell: Any

    def grad_elec(self, *arguments: Any, **named: Any) -> Any:
        with self.base.with_df.for_occupied():
            return super().grad_elec(*arguments, **named)  # type: ignore[misc]

    def hcore_generator(self, cell: Any = None, *arguments: Any, **named: Any) -> Any:
        cell = (self.cell if cell is None else cell).copy()
        cell.__class__ = type(type(cell).__name__, (TransformsBasis, type(cell)), {})
        return super().hcore_generator(cell, *arguments, **named)  # type: ignore[misc]

    def get_stress(self) -> Any:
        """dE / d strain over the volume. A converged energy is stationary, so no SCF is run again."""
        mf = self.base
        if hasattr(mf, "xc") and not mf._numint.libxc.is_hybrid_xc(mf.xc):
            return super().get_stress()  # type: ignore[misc]
        dm, stress = mf.make_rdm1(), np.zeros((3, 3))
        weighted = np.asarray(self.make_rdm1e())  # type: ignore[attr-defined]
        for a, b in itertools.combinations_with_replacement(range(3), 2):
            strain = np.zeros((3, 3))
            strain[a, b] = strain[b, a] = STRAIN if a == b else STRAIN / 2
            more, less = (_lagrangian(mf, dm, weighted, sign * strain) for sign in (1, -1))
            stress[a, b] = stress[b, a] = (more - less) / (2 * STRAIN * mf.cell.vol)
        return stress
