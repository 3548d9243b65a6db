"""PySCF's Coulomb and exchange matrices.

The interaction's values are PySCF's own, so that every exxdiv and omega means what it does there."""

from __future__ import annotations

import contextlib
import copy
import functools
import os
import re
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyscf
from pyscf import lib
from pyscf.dft.gen_grid import BLKSIZE
from pyscf.pbc import df, tools
from pyscf.pbc.df import df_jk

from .library import ArgumentError
from .pyscf_basis import Kept, fingerprint, keeping
from .pyscf_symmetry import SAME, Irreducible
from .solver import Solver

EMPTY = 1e-14  # an eigenvalue of a density matrix, over its largest
COPIES = 5  # of the basis at a k-point, that a full build of K holds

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


def _natural_orbitals(dms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[k][function][orbital] and their weights, which are 0 where a k-point has fewer than another."""
    weights, vectors = np.linalg.eigh(dms.astype(np.result_type(dms, float)))
    weights[np.abs(weights) <= EMPTY * np.abs(weights).max()] = 0
    kept = np.argsort(-np.abs(weights))[:, : np.count_nonzero(weights, axis=1).max()]
    return np.take_along_axis(vectors, kept[:, None], 2), np.take_along_axis(weights, kept, 1)


def _adjoint(matrices: np.ndarray) -> np.ndarray:
    return matrices.swapaxes(-1, -2).conj()


def _project(basis: np.ndarray, grids: np.ndarray) -> Any:
    """The sums over points of conj(basis) grids, with no copy of the basis."""
    return (basis @ _adjoint(grids)).conj()


def _places(bands: np.ndarray, kpts: np.ndarray) -> Any:
    """Of each among the k-points; or None unless all are there."""
    gaps = np.abs(bands[:, None] - kpts).max(axis=2)
    return gaps.argmin(axis=1) if gaps.min(axis=1).max() < SAME else None


class _Operator(NamedTuple):
    """The natural orbitals of one density matrix. `grids` are their periodic parts."""

    dms: np.ndarray
    kpts: np.ndarray
    vectors: np.ndarray
    weights: np.ndarray
    grids: np.ndarray


class FFTDF(df.FFTDF):
    """`options` are those of psolveraccel.Solver, such as backend and precision. `tolerance` is that
    of its exchange."""

    def __init__(
        self, cell: Any, kpts: Any = None, *, tolerance: float = 0, **options: Any
    ) -> None:
        if not hasattr(kpts, "kpts_ibz"):  # PySCF takes len(kpts) for their number
            kpts = np.reshape(np.zeros(3) if kpts is None else kpts, (-1, 3))
        super().__init__(cell, kpts)
        self._options = {name.lower(): value for name, value in options.items()}
        self._tolerance, self._solvers = tolerance, Kept()
        self._last_dms, self._has_told, self._is_for_occupied = Kept(), False, False
        self._numint: Any = keeping(self._numint, Kept())

    @contextlib.contextmanager
    def for_occupied(self, is_wanted: bool = True) -> Iterator[None]:
        """Meanwhile K is right only on the orbitals that the density matrix has, and costs far less."""
        before, self._is_for_occupied = self._is_for_occupied, is_wanted
        try:
            yield
        finally:
            self._is_for_occupied = before

    def aoR_loop(self, grids: Any = None, kpts: Any = None, deriv: int = 0) -> Any:
        """PySCF would find anew which functions vanish where, and in a crystal few do."""
        grids = self.grids if grids is None else grids
        if grids.non0tab is None:
            grids = copy.copy(grids)
            grids.non0tab = np.full(
                (grids.weights.size // BLKSIZE + 1, self.cell.nbas), 255, np.uint8
            )
        return super().aoR_loop(grids, kpts, deriv)

    def _basis(self, kpts: np.ndarray, deriv: int = 0) -> list[np.ndarray]:
        """The Bloch sums, [k][function][point], with an axis for any derivatives after k."""
        blocks = [block[0] for block, _, _ in self.aoR_loop(self.grids, kpts, deriv)]
        return [
            (np.concatenate(parts, -2) if parts[1:] else parts[0]).swapaxes(-1, -2)
            for parts in zip(*blocks)
        ]

    def _phases(self, kpts: np.ndarray) -> Iterator[Any]:
        coords = self.grids.coords
        return (np.exp(1j * (coords @ kpt)) if kpt.any() else 1 for kpt in kpts)

    def _periodic_parts(self, functions: Iterable[np.ndarray], kpts: np.ndarray) -> np.ndarray:
        parts = [some * np.conj(phase) for some, phase in zip(functions, self._phases(kpts))]
        return np.reshape(parts, (len(kpts), -1, *self.mesh))

    def _operator(self, dms: np.ndarray, kpts: np.ndarray, basis: list[np.ndarray]) -> _Operator:
        vectors, weights = _natural_orbitals(dms)
        grids = self._periodic_parts(
            (own.T @ functions for own, functions in zip(vectors, basis)), kpts
        )
        return _Operator(dms, kpts, vectors, weights, grids)

    def _kernel(self, exxdiv: str | None, is_even: bool) -> Callable[[np.ndarray], np.ndarray]:
        """PySCF's pair density is the conjugate of ours. In a skew cell its values at G and -G differ on the
        last plane of an even axis. `is_even` takes their mean, as it does in effect for a real density."""
        mesh, owner = tuple(self.mesh), weakref.proxy(self)

        def values(*shift: float) -> np.ndarray:
            cell = owner.cell  # which has omega set; after a reset it is another, equal one
            theirs = tools.get_coulG(
                cell, -cell.get_abs_kpts(np.array(shift)), exxdiv, owner, mesh
            ).reshape(mesh)
            ours = _at_minus_g(theirs)
            return (theirs + ours) / 2 if is_even and not any(shift) else ours

        kept = functools.lru_cache(int(self.cell.nao))(values)  # never larger than the basis
        return lambda shift: kept(*shift)

    def _solver(self, exxdiv: str | None, is_even: bool, in_double: bool) -> Solver:
        options = dict(self._options)
        if not re.search(r"\bthreads\s*=", os.environ.get("PSA_OPTIONS", ""), re.IGNORECASE):
            options.setdefault("threads", lib.num_threads())  # PySCF may have an OpenMP of its own
        kpts = getattr(self.kpts, "kpts", self.kpts)
        setting = id(self), options.get("threads"), fingerprint(self.cell, self.mesh, kpts)
        if setting not in self._solvers:
            self._solvers = Kept({setting: {}})
        solvers: dict[object, Solver] = self._solvers[setting]

        def kept(**more: str) -> Solver:
            if (key := (self.cell.omega, exxdiv, is_even, *more)) not in solvers:
                solvers[key] = Solver(
                    self.mesh,
                    self.cell.lattice_vectors(),
                    True,
                    kernel=self._kernel(exxdiv, is_even),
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

    def _coulomb(self, operator: _Operator, basis: list[np.ndarray]) -> Any:
        density = sum(
            np.tensordot(own, np.abs(grids) ** 2, 1)
            for own, grids in zip(operator.weights, operator.grids)
        )
        potential = (
            self._solver(None, True, True).solve(density / len(operator.kpts)).potential.ravel()
        )
        return (
            np.array([_project(functions, functions * potential) for functions in basis])
            * self._volume_element()
        )

    def _volume_element(self) -> float:
        return float(self.cell.vol / np.prod(self.mesh))

    def _irreducible(self, operator: _Operator, bands: np.ndarray) -> Irreducible | None:
        kpoints = getattr(self, "_kpts", self.kpts)
        if not hasattr(kpoints, "kpts_ibz") or self.cell.dimension < 3:
            return None
        irreducible = Irreducible(self.cell, tuple(self.mesh), kpoints)
        return irreducible if irreducible.serves(operator.dms, operator.kpts, bands) else None

    def _apply(
        self,
        operator: _Operator,
        bands: np.ndarray,
        which: slice,
        on: np.ndarray | None,
        onto: Iterable[np.ndarray],
        exxdiv: str | None,
        in_double: bool,
    ) -> np.ndarray:
        """K on periodic parts at bands[which], or on the operator's own orbitals there, projected onto
        Bloch functions."""
        is_real = np.isrealobj(operator.grids) and (on is None or np.isrealobj(on))
        result, scaled = None, self.cell.get_scaled_kpts
        if (irreducible := self._irreducible(operator, bands)) is not None:
            own, solver = irreducible.kpoints.ibz2bz, self._solver(exxdiv, True, in_double)
            try:
                result, gradients = irreducible.exchange(
                    solver, operator.grids[own], operator.weights[own], on, which, self._tolerance
                )
            except ArgumentError as error:
                lib.logger.info(self, "libpsolveraccel goes without symmetry: %s", error)
        if result is None:
            solver = self._solver(exxdiv, is_real, in_double)
            is_even = is_real or all(n % 2 for n in self.mesh)  # or (k, q) is no mirror of (q, k)
            if on is None and not (is_even and np.array_equal(bands, operator.kpts)):
                on = operator.grids[_places(bands, operator.kpts)]
            if len(operator.kpts) == len(bands) == 1 and not (operator.kpts.any() or bands.any()):
                others = None if on is None else on[0]
                result = solver.exchange(
                    operator.grids[0], operator.weights[0], on=others, tolerance=self._tolerance
                )
                gradients = [result.gradients]
            else:
                on_kpts = None if on is None else scaled(bands[which])
                result = solver.exchange(
                    operator.grids,
                    operator.weights,
                    kpts=scaled(operator.kpts),
                    on=on,
                    on_kpts=on_kpts,
                    tolerance=self._tolerance,
                )
                gradients = result.gradients
        if result.choice and not self._has_told:
            lib.logger.note(self, "libpsolveraccel: the tolerance first chose %s", result.choice)
            self._has_told = True
        points, factor = self.grids.weights.size, -self._volume_element()
        return np.array(
            [
                _project(functions, grids.reshape(len(grids), points) * (factor * phase))
                for functions, grids, phase in zip(onto, gradients, self._phases(bands[which]))
            ]
        )

    def _exchange(
        self,
        operator: _Operator,
        bands: np.ndarray,
        basis: list[np.ndarray],
        exxdiv: str | None,
        in_double: bool,
    ) -> np.ndarray:
        """On every function, for as many k-points at once as max_memory allows."""
        room = 1e6 * (self.max_memory - lib.current_memory()[0])
        step, matrices = max(1, int(room / (COPIES * 16 * basis[0].size))), []
        for first in range(0, len(bands), step):
            which = slice(first, first + step)
            functions = self._periodic_parts(basis[which], bands[which])
            matrices.append(
                self._apply(operator, bands, which, functions, basis[which], exxdiv, in_double)
            )
        return np.concatenate(matrices)

    def _exchange_on_occupied(
        self,
        operator: _Operator,
        bands: np.ndarray,
        basis: list[np.ndarray],
        exxdiv: str | None,
        in_double: bool,
    ) -> Any:
        """The Hermitian matrix that acts as K on the orbitals, and is 0 between states orthogonal to them."""
        applied = self._apply(operator, bands, slice(None), None, basis, exxdiv, in_double)
        vectors = operator.vectors[_places(bands, operator.kpts)]
        duals = np.array(self.cell.pbc_intor("int1e_ovlp", hermi=1, kpts=bands)) @ vectors
        duals = duals @ np.linalg.inv(_adjoint(vectors) @ duals)
        half = (applied - duals @ (_adjoint(vectors) @ applied) / 2) @ _adjoint(duals)
        return half + _adjoint(half)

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
        places = _places(bands, acting)
        basis = self._basis(acting if places is not None else np.vstack([acting, bands]))
        targets = basis[len(acting) :] if places is None else [basis[k] for k in places]
        coulomb, exchange = [], []
        adds_ewald = exxdiv == "ewald" and ADDS_EWALD_APART
        with contextlib.nullcontext() if omega is None else self.cell.with_range_coulomb(omega):
            in_double = with_k and self._is_nearly_converged(matrices)
            for dms in matrices.reshape(-1, len(acting), *matrices.shape[-2:]):
                operator = self._operator(dms, acting, basis)
                is_partial = (
                    self._is_for_occupied
                    and places is not None
                    and 0 < operator.weights.shape[1] < self.cell.nao
                )
                build = self._exchange_on_occupied if is_partial else self._exchange
                if with_j:
                    coulomb.append(self._coulomb(operator, targets))
                if with_k:
                    exchange.append(
                        build(operator, bands, targets, None if adds_ewald else exxdiv, in_double)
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

    def get_k_e1(
        self, dm: Any, kpts: Any = None, kpts_band: Any = None, exxdiv: str | None = None
    ) -> Any:
        """Minus the gradient of each function, with K on each. For the occupied orbitals alone, only its
        product with the density matrix is right."""
        given, matrices = self.kpts if kpts is None else kpts, np.asarray(dm)
        if kpts_band is not None or not self._serves(matrices, given, exxdiv):
            return super().get_k_e1(dm, kpts, kpts_band, exxdiv)
        acting, found = np.reshape(given, (-1, 3)), []
        basis, slopes = zip(*((values[0], values[1:]) for values in self._basis(acting, 1)))
        for dms in matrices.reshape(-1, len(acting), *matrices.shape[-2:]):
            operator = self._operator(dms, acting, list(basis))
            is_partial = self._is_for_occupied and operator.weights.size > 0
            on = None if is_partial else self._periodic_parts(basis, acting)
            own = -self._apply(operator, acting, slice(None), on, slopes, exxdiv, True)
            found.append(own @ _adjoint(operator.vectors)[:, None] if is_partial else own)
        return np.moveaxis(np.array(found), 2, 0).reshape(3, *matrices.shape)

    def get_jk_e1(
        self, dm: Any, kpts: Any = None, kpts_band: Any = None, exxdiv: str | None = None
    ) -> Any:
        return self.get_j_e1(dm, kpts, kpts_band), self.get_k_e1(dm, kpts, kpts_band, exxdiv)

    def strained(self, cell: Any) -> FFTDF:
        """An exact one in double precision, with the same mesh and k-points in lattice units."""
        options = {**self._options, "precision": "double"}
        other = FFTDF(cell, cell.get_abs_kpts(self.cell.get_scaled_kpts(self.kpts)), **options)
        other.mesh, other.max_memory = self.mesh, self.max_memory
        return other
