"""The library's symmetry for PySCF's KPoints. It takes coefficients, and PySCF's orbitals are grids."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.fft

from .exchange import Exchange, Symmetry
from .pyscf_basis import sphere
from .solver import Solver

SAME = 1e-9  # for two k-points, and two elements of a density matrix over the largest


class Irreducible:
    """The irreducible k-points, with the waves that the basis has at each."""

    def __init__(self, cell: Any, mesh: tuple[int, ...], kpoints: Any) -> None:
        self.kpoints, self.mesh, self.root = kpoints, mesh, np.sqrt(cell.vol)
        self.miller = [sphere(cell, kpt)[0] for kpt in kpoints.kpts_ibz]

    def serves(self, dms: np.ndarray, acting: np.ndarray, bands: np.ndarray) -> bool:
        """A mesh that folds the waves has not the crystal's symmetry, and a density matrix need not."""
        kpoints = self.kpoints
        return (
            all(
                ours.shape == theirs.shape and np.abs(ours - theirs).max() < SAME
                for ours, theirs in ((acting, kpoints.kpts), (bands, kpoints.kpts_ibz))
            )
            and all((2 * np.abs(miller).max(axis=0) < self.mesh).all() for miller in self.miller)
            and np.abs(kpoints.transform_dm(dms[kpoints.ibz2bz]) - dms).max()
            <= SAME * np.abs(dms).max()
        )

    def _coefficients(self, grids: np.ndarray, miller: np.ndarray) -> Any:
        spectra = scipy.fft.fftn(grids, axes=(1, 2, 3), norm="forward")
        return self.root * spectra[(slice(None), *miller.T)]

    def _grids(self, coefficients: np.ndarray, miller: np.ndarray) -> Any:
        spectra = np.zeros((len(coefficients), *self.mesh), complex)
        spectra[(slice(None), *miller.T)] = coefficients / self.root
        return scipy.fft.ifftn(spectra, axes=(1, 2, 3), norm="forward", overwrite_x=True)

    def exchange(
        self,
        solver: Solver,
        orbitals: np.ndarray,
        occupations: np.ndarray,
        on: np.ndarray | None,
        which: slice,
        tolerance: float,
    ) -> tuple[Exchange, list[np.ndarray]]:
        """Also returns the gradients as grids. `on` is at the points `which`."""
        kpoints, scaled = self.kpoints, self.kpoints.kpts_scaled_ibz
        others: dict[str, Any] = {}
        if on is not None:
            others = {"on_kpts": scaled[which], "on_miller": self.miller[which]}
            others["on"] = list(map(self._coefficients, on, self.miller[which]))
        rotations, translations = zip(*((op.rot, op.trans) for op in kpoints.ops))
        result = solver.exchange(
            list(map(self._coefficients, orbitals, self.miller)),
            list(occupations),
            kpts=scaled,
            weights=kpoints.weights_ibz,
            miller=self.miller,
            symmetry=Symmetry(rotations, translations, kpoints.time_reversal),
            tolerance=tolerance,
            **others,
        )
        return result, list(map(self._grids, result.gradients, self.miller[which]))
