"""PySCF's Coulomb and exchange matrices: `mf.with_df = psolveraccel.pyscf.FFTDF(cell, kpts)`.

The interaction's values are PySCF's own, so that every exxdiv and omega means what it does there."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
import pyscf
from pyscf import lib
from pyscf.pbc import df, tools
from pyscf.pbc.df import df_jk

from .library import ArgumentError
from .pyscf_basis import Kept, fingerprint, keeping
from .solver import Solver

EMPTY = 1e-14  # an eigenvalue of a density matrix, over its largest

# Mixed precision's noise stalls DIIS near 1e-8 hartree. Once a density matrix changes by less than
# this, the SCF has only a few steps left, and they are in double.
NEARLY_CONVERGED = 1e-2

RELEASE = tuple(map(int, re.findall(r"\d+", pyscf.__version__)[:2]))
if RELEASE < (2, 3):
    raise ImportError(
        f"psolveraccel.pyscf needs PySCF 2.3 or later, and this is {pyscf.__version__}"
    )

# Until then PySCF takes the term of exxdiv="ewald" from exact overlaps, and not from the grid's.
ADDS_EWALD_APART = RELEASE < (2, 13)


def _at_minus_g(values: np.ndarray) -> np.ndarray:
    return np.roll(values[::-1, ::-1, ::-1], 1, (0, 1, 2))


def _natural_orbitals(dms: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[k][orbital][point] and their weights, which are 0 where a k-point has fewer than another."""
    weights, vectors = np.linalg.eigh(dms)
    weights[np.abs(weights) <= EMPTY * np.abs(weights).max()] = 0
    kept = np.argsort(-np.abs(weights))[:, : np.count_nonzero(weights, axis=1).max()]
    vectors = np.take_along_axis(vectors, kept[:, None], 2)
    return vectors.transpose(0, 2, 1) @ basis, np.take_along_axis(weights, kept, 1)


def _project(basis: np.ndarray, grids: np.ndarray) -> np.ndarray:
    """The sums over points of conj(basis) grids. It spoils `grids`, and so copies neither."""
    sums: np.ndarray = (basis @ np.conjugate(grids, out=grids).swapaxes(-1, -2)).conj()
    return sums


class FFTDF(df.FFTDF):
    """`options` are those of psolveraccel.Solver, such as backend and precision. `tolerance` is that
    of its exchange, and acts at the Gamma point."""

    def __init__(
        self, cell: Any, kpts: Any = None, *, tolerance: float = 0, **options: Any
    ) -> None:
        if not hasattr(kpts, "kpts_ibz"):  # PySCF takes len(kpts) for their number
            kpts = np.reshape(np.zeros(3) if kpts is None else kpts, (-1, 3))
        super().__init__(cell, kpts)
        self._tolerance, self._options, self._solvers = tolerance, options, Kept()
        self._last_dms = Kept()
        self._numint: Any = keeping(self._numint)

    def _basis(self, kpts: np.ndarray, is_band: bool) -> np.ndarray:
        """The periodic parts, [k][function][point]. They are real at the Gamma point alone."""
        grids = self.grids
        basis = np.empty(
            (len(kpts), self.cell.nao, grids.weights.size), complex if kpts.any() else float
        )
        if is_band:  # which would take the mesh's place among the kept values
            blocks = [(self._numint.eval_ao(self.cell, grids.coords, kpts=kpts), grids.coords, 0)]
        else:
            blocks = [(block[0], block[4], start) for block, start, _ in self.aoR_loop(grids, kpts)]
        for values, points, start in blocks:
            for k, kpt in enumerate(kpts):
                phase = np.exp(-1j * (points @ kpt)) if kpt.any() else 1
                np.multiply(values[k].T, phase, out=basis[k, :, start : start + len(points)])
        return basis

    def _kernel(self, exxdiv: str | None, is_real: bool) -> Callable[[np.ndarray], np.ndarray]:
        """PySCF's pair density is the conjugate of ours. Of a real one it keeps the real potential."""
        mesh, owner = tuple(self.mesh), weakref.proxy(self)

        def values(*shift: float) -> np.ndarray:
            cell = owner.cell  # which has omega set; after a reset it is another, equal one
            theirs = tools.get_coulG(
                cell, -cell.get_abs_kpts(np.array(shift)), exxdiv, owner, mesh
            ).reshape(mesh)
            return (theirs + _at_minus_g(theirs)) / 2 if is_real else _at_minus_g(theirs)

        kept = functools.lru_cache(int(self.cell.nao))(values)  # never larger than the basis
        return lambda shift: kept(*shift)

    def _solver(self, exxdiv: str | None, is_real: bool, in_double: bool) -> Solver:
        options = {name.lower(): value for name, value in self._options.items()}
        if not re.search(r"\bthreads\s*=", os.environ.get("PSA_OPTIONS", ""), re.IGNORECASE):
            options.setdefault("threads", lib.num_threads())  # PySCF may have an OpenMP of its own
        kpts = getattr(self.kpts, "kpts", self.kpts)
        setting = id(self), options.get("threads"), fingerprint(self.cell, self.mesh, kpts)
        if setting not in self._solvers:
            self._solvers = Kept({setting: {}})
        solvers: dict[object, Solver] = self._solvers[setting]

        def kept(**more: str) -> Solver:
            if (key := (self.cell.omega, exxdiv, is_real, *more)) not in solvers:
                solvers[key] = Solver(
                    self.mesh,
                    self.cell.lattice_vectors(),
                    True,
                    kernel=self._kernel(exxdiv, is_real),
                    **{**options, **more},
                )
            return solvers[key]

        return kept(precision="double") if in_double and kept().precision == "mixed" else kept()

    def _is_nearly_converged(self, dm: np.ndarray) -> bool:
        last, self._last_dms[self.cell.omega] = self._last_dms.get(self.cell.omega), dm.copy()
        return (
            last is not None
            and last.shape == dm.shape
            and bool(np.abs(dm - last).max() < NEARLY_CONVERGED)
        )

    def _coulomb(self, orbitals: np.ndarray, weights: np.ndarray, basis: np.ndarray) -> np.ndarray:
        density = np.einsum("kn,knp->p", weights / len(weights), np.abs(orbitals) ** 2)
        potential = (
            self._solver(None, True, True).solve(density.reshape(self.mesh)).potential.ravel()
        )
        return np.array([_project(functions, functions * potential) for functions in basis])

    def _exchange(
        self,
        orbitals: np.ndarray,
        weights: np.ndarray,
        basis: np.ndarray,
        kpts: tuple[np.ndarray, np.ndarray],
        exxdiv: str | None,
        in_double: bool,
    ) -> np.ndarray:
        mesh, scaled = tuple(self.mesh), self.cell.get_scaled_kpts
        solver = self._solver(exxdiv, np.isrealobj(orbitals) and np.isrealobj(basis), in_double)
        grids, functions = (
            orbitals.reshape(*weights.shape, *mesh),
            basis.reshape(*basis.shape[:2], *mesh),
        )
        if len(grids) == len(functions) == 1 and not np.any(kpts):
            result = solver.exchange(
                grids[0], weights[0], on=functions[0], tolerance=self._tolerance
            )
        else:
            result = solver.exchange(
                grids, weights, kpts=scaled(kpts[0]), on=functions, on_kpts=scaled(kpts[1])
            )
        return -_project(basis, result.gradients.reshape(basis.shape))

    def _serves(self, dm: np.ndarray, kpts: Any, exxdiv: object) -> bool:
        return (
            self.cell.dimension >= 2
            and self.cell.low_dim_ft_type != "inf_vacuum"
            and not hasattr(kpts, "kpts_ibz")
            and (exxdiv is None or isinstance(exxdiv, str))
            and dm.shape[-2:] == (self.cell.nao,) * 2
            and dm.size > 0
            and bool(np.abs(dm - dm.swapaxes(-1, -2).conj()).max() <= 1e-12 * np.abs(dm).max())
        )

    def get_jk(
        self,
        dm: Any,
        hermi: int = 1,
        kpts: Any = None,
        kpts_band: Any = None,
        with_j: bool = True,
        with_k: bool = True,
        omega: float | None = None,
        exxdiv: str | None = None,
    ) -> Any:
        given, matrices = self.kpts if kpts is None else kpts, np.asarray(dm)
        if not self._serves(matrices, given, exxdiv):
            return super().get_jk(dm, hermi, kpts, kpts_band, with_j, with_k, omega, exxdiv)
        acting = np.reshape(given, (-1, 3))
        bands = acting if kpts_band is None else np.reshape(kpts_band, (-1, 3))
        basis = self._basis(acting, False)
        targets = basis if kpts_band is None else self._basis(bands, True)
        coulomb, exchange = [], []
        volume_element = self.cell.vol / basis.shape[-1]
        adds_ewald = exxdiv == "ewald" and ADDS_EWALD_APART
        with contextlib.nullcontext() if omega is None else self.cell.with_range_coulomb(omega):
            in_double = with_k and self._is_nearly_converged(matrices)
            for dms in matrices.reshape(-1, len(acting), *matrices.shape[-2:]):
                orbitals, weights = _natural_orbitals(dms.astype(np.result_type(dms, float)), basis)
                if with_j:
                    coulomb.append(volume_element * self._coulomb(orbitals, weights, targets))
                if with_k:
                    on_grid = None if adds_ewald else exxdiv
                    exchange.append(
                        volume_element
                        * self._exchange(
                            orbitals, weights, targets, (acting, bands), on_grid, in_double
                        )
                    )
                if with_k and adds_ewald:
                    off_mesh = None if kpts_band is None else bands
                    df_jk._ewald_exxdiv_for_G0(
                        self.cell, acting, dms[None], exchange[-1][None], off_mesh
                    )
        shape = matrices.shape
        if kpts_band is not None:
            has_k_axis = np.ndim(given) > 1 and len(shape) > 2 and shape[-3] == len(acting)
            shape = (*shape[: -3 if has_k_axis else -2], *np.shape(kpts_band)[:-1], *shape[-2:])
        return tuple(np.reshape(found, shape) if found else None for found in (coulomb, exchange))


def accelerate(mf: Any, **options: Any) -> Any:
    """Gives `mf` our FFTDF, and has its density functional keep the basis functions' values too."""
    if not isinstance(mf.with_df, df.FFTDF):
        raise ArgumentError(
            f"mf uses {type(mf.with_df).__name__}, whose energies differ from those of FFTDF"
        )
    theirs, mf.with_df = mf.with_df, FFTDF(mf.cell, mf.with_df.kpts, **options)
    mf.with_df.__dict__.update(
        {name: value for name, value in vars(theirs).items() if name in ("_kpts", "_mesh", "mesh")}
    )
    if hasattr(mf, "_numint"):
        mf._numint = keeping(mf._numint)
    return mf
