"""The values of PySCF's basis functions on a grid, which it would sum over the lattice in every iteration."""

from __future__ import annotations

import hashlib
import itertools
import math
from typing import Any

import numpy as np
import scipy.fft
import scipy.sparse
from pyscf import gto, lib
from pyscf.dft.gen_grid import BLKSIZE
from pyscf.gto.ft_ao import ft_ao
from pyscf.pbc.dft import numint

DECAY = 34  # e-folds of the sharpest Gaussian's transform, beyond which waves are left out
MOST_WAVES = 8  # for each point: a basis with cores is better summed over the lattice
COPIES = 2  # of the values at a k-point, that PySCF's integration holds
KEPT_GRIDS = 2  # that of the integrals, and the density functional's own


class Kept(dict[Any, Any]):
    """What can be made again, and so is left out of a pickle or a deep copy."""

    def __reduce__(self) -> tuple[type[Kept], tuple[()]]:
        return Kept, ()


def fingerprint(cell: Any, *arrays: Any) -> bytes:
    """Of all that the values depend on. PySCF changes cells and grids in place."""
    digest = hashlib.blake2b()
    settings = (cell.cart, cell.dimension, cell.low_dim_ft_type is None, cell.precision, cell.rcut)
    for array in (
        settings,
        cell._atm,
        cell._bas,
        cell._env[gto.PTR_ENV_START :],
        cell.lattice_vectors(),
        *arrays,
    ):
        digest.update(np.ascontiguousarray(0 if array is None else array, np.float64).data)
    return digest.digest()


def reach_of(cell: Any) -> float:
    """No basis function has a longer wave vector."""
    return math.sqrt(4 * DECAY * max(cell.bas_exp(shell).max() for shell in range(cell.nbas)))


def sphere(cell: Any, kpt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The Miller indices of the waves within that reach, and their G + k."""
    lattice, reach = cell.lattice_vectors() / (2 * np.pi), reach_of(cell)
    ends = np.ceil(reach * np.linalg.norm(lattice, axis=1) + np.abs(lattice @ kpt)).astype(int)
    miller = lib.cartesian_prod([np.arange(-end, end + 1) for end in ends])
    waves = miller @ cell.reciprocal_vectors() + kpt
    inside = np.einsum("gx,gx->g", waves, waves) < reach**2
    return miller[inside], waves[inside]


def _mesh_of(cell: Any, coords: np.ndarray) -> tuple[int, ...] | None:
    """If the points are a whole uniform grid, in its order, and the waves are few enough."""
    waves = cell.vol * reach_of(cell) ** 3 / (6 * np.pi**2)
    if cell.dimension < 3 or len(coords) < 2 or waves > MOST_WAVES * len(coords):
        return None
    scaled = coords @ np.linalg.inv(cell.lattice_vectors())
    mesh = tuple(1 + int(np.count_nonzero(np.diff(np.sort(axis)) > 1e-9)) for axis in scaled.T)
    if math.prod(mesh) != len(coords):
        return None
    misses = scaled - lib.cartesian_prod([np.arange(n) / n for n in mesh])
    return mesh if np.abs(misses - np.rint(misses)).max() < 1e-12 else None


def _components(deriv: int) -> list[tuple[int, ...]]:
    return [
        axes
        for order in range(deriv + 1)
        for axes in itertools.combinations_with_replacement(range(3), order)
    ]


def _by_transform(
    cell: Any,
    coords: np.ndarray,
    mesh: tuple[int, ...],
    kpt: np.ndarray,
    deriv: int,
    sums: Any = None,
) -> np.ndarray:
    """A Bloch sum's coefficients are its Gaussian's transform. Those beyond the mesh fold into it.
    With `sums`, the values are of those combinations of the functions."""
    miller, waves = sphere(cell, kpt)
    places = np.ravel_multi_index(tuple(miller.T), mesh, mode="wrap"), np.arange(len(miller))
    coefficients, is_real = ft_ao(cell, waves) / cell.vol, np.abs(kpt).sum() < 1e-9
    if sums is not None:
        coefficients, is_real = coefficients @ sums, is_real and np.isrealobj(sums)
    values = np.empty(
        (len(_components(deriv)), coefficients.shape[1], len(coords)), float if is_real else complex
    )
    phase = np.exp(1j * (coords @ kpt))
    for component, axes in zip(values, _components(deriv)):
        factors = np.prod(1j * waves[:, list(axes)], axis=1)
        folding = scipy.sparse.csc_matrix((factors, places), (len(coords), len(miller)))
        for function, own in zip(component, coefficients.T):
            spectrum = (folding @ own).reshape(mesh)
            periodic = scipy.fft.ifftn(
                spectrum, norm="forward", overwrite_x=True, workers=lib.num_threads()
            ).ravel()
            function[:] = periodic.real if is_real else periodic * phase
    return values.transpose(0, 2, 1)


def evaluate(
    cell: Any, coords: np.ndarray, kpts: np.ndarray, deriv: int, mask: Any = None
) -> list[np.ndarray]:
    """[k][derivative][point][function], in PySCF's order and layout."""
    mesh = _mesh_of(cell, coords)
    if mesh is not None:
        return [_by_transform(cell, coords, mesh, kpt, deriv) for kpt in kpts]
    sums = numint.eval_ao_kpts(cell, coords, kpts, deriv, non0tab=mask)
    return [values if deriv > 0 else values[None] for values in sums]


class _Remade:
    """The values on a whole uniform grid at each k-point, which are made whenever they are asked for."""

    def __init__(
        self, cell: Any, coords: np.ndarray, mesh: tuple[int, ...], kpts: Any, deriv: int
    ) -> None:
        self.grid, self.kpts, self.deriv = (cell, coords, mesh), np.reshape(kpts, (-1, 3)), deriv

    def __len__(self) -> int:
        return len(self.kpts)

    def __getitem__(self, k: int) -> Any:
        return self.of_sums(k, None)

    def of_sums(self, k: int, sums: Any) -> Any:
        values = _by_transform(*self.grid, self.kpts[k], self.deriv, sums)
        return values if self.deriv > 0 else values[0]


class KeepsBasis:
    """For PySCF's NumInt and KNumInt. A grid whose values fit in memory comes as one block."""

    _grids: Kept  # the values at each k-point, for the latest grids
    _goes_by_kpoints = False  # whether the caller looks at one k-point's values at a time

    def block_loop(
        self,
        cell: Any,
        grids: Any,
        nao: int | None = None,
        deriv: int = 0,
        kpts: Any = None,
        kpts_band: Any = None,
        *more: Any,
        **named: Any,
    ) -> Any:
        kpts = named.pop("kpt", kpts)
        if grids.coords is None:
            grids.build(with_non0tab=True)
        key, count = fingerprint(cell, grids.coords), len(_components(deriv))
        kept = self._grids.pop(key, {})
        while len(self._grids) >= KEPT_GRIDS:
            del self._grids[next(iter(self._grids))]
        asked: list[Any] = [
            np.zeros(3) if kpts is None else kpts,
            [] if kpts_band is None else kpts_band,
        ]
        names = {kpt.tobytes() for some in asked for kpt in np.reshape(some, (-1, 3))}
        missing = sum(len(kept.get(name, ())) < count for name in names)
        megabytes = 16e-6 * missing * count * cell.nao * grids.weights.size
        if not more[1:] and (missing == 0 or lib.current_memory()[0] + megabytes < cell.max_memory):
            self._grids[key] = (
                {name: kept[name] for name in names & kept.keys()} if missing else kept
            )
            named["blksize"] = (grids.weights.size // BLKSIZE + 1) * BLKSIZE
        else:
            if kept:
                self._grids[key] = kept
            megabytes = 16e-6 * COPIES * count * cell.nao * grids.weights.size
            mesh = _mesh_of(cell, grids.coords) if self._goes_by_kpoints else None
            if mesh is not None and lib.current_memory()[0] + megabytes < cell.max_memory:
                acting = _Remade(cell, grids.coords, mesh, asked[0], deriv)
                bands = (
                    acting
                    if kpts_band is None
                    else _Remade(cell, grids.coords, mesh, kpts_band, deriv)
                )
                return [(bands, acting, None, grids.weights, grids.coords)]
        return super().block_loop(cell, grids, nao, deriv, kpts, kpts_band, *more, **named)  # type: ignore[misc]

    def _values(
        self, cell: Any, coords: np.ndarray, kpts: Any, deriv: int, mask: Any
    ) -> list[np.ndarray]:
        kpts = np.reshape(np.zeros(3) if kpts is None else kpts, (-1, 3))
        kept, count = self._grids.get(fingerprint(cell, coords), {}), len(_components(deriv))
        missing = np.array([kpt for kpt in kpts if len(kept.get(kpt.tobytes(), ())) < count])
        kept = kept if deriv < 2 else dict(kept)  # second derivatives are asked for once
        if len(missing) > 0:
            kept.update(
                zip(
                    (kpt.tobytes() for kpt in missing), evaluate(cell, coords, missing, deriv, mask)
                )
            )
        return [kept[kpt.tobytes()][slice(count) if deriv > 0 else 0] for kpt in kpts]


class KeptNumInt(KeepsBasis, numint.NumInt):
    def eval_ao(
        self, cell: Any, coords: Any, kpt: Any = None, deriv: int = 0, *more: Any, **named: Any
    ) -> Any:
        if more or named.keys() - {"non0tab", "cutoff"}:
            return super().eval_ao(cell, coords, kpt, deriv, *more, **named)
        return self._values(cell, np.asarray(coords), kpt, deriv, named.get("non0tab"))[0]


class KeptKNumInt(KeepsBasis, numint.KNumInt):
    """Where the values at all k-points do not fit, the density functional takes them one by one. PySCF
    would cut the grid into blocks, whose values need the sums over the lattice."""

    def _by_kpoints(self, integrate: Any, *arguments: Any, **named: Any) -> Any:
        with lib.temporary_env(self, _goes_by_kpoints=True):
            return integrate(*arguments, **named)

    def nr_rks(self, *arguments: Any, **named: Any) -> Any:
        return self._by_kpoints(super().nr_rks, *arguments, **named)

    def nr_uks(self, *arguments: Any, **named: Any) -> Any:
        return self._by_kpoints(super().nr_uks, *arguments, **named)

    def eval_rho2(
        self,
        cell: Any,
        ao_kpts: Any,
        mo_coeff_kpts: Any,
        mo_occ_kpts: Any,
        *more: Any,
        **named: Any,
    ) -> Any:
        if not isinstance(ao_kpts, _Remade):
            return super().eval_rho2(cell, ao_kpts, mo_coeff_kpts, mo_occ_kpts, *more, **named)
        density = 0
        for k, (orbitals, occupations) in enumerate(zip(mo_coeff_kpts, mo_occ_kpts)):
            held = np.flatnonzero(occupations) if np.any(occupations) else [0]
            values, unit = ao_kpts.of_sums(k, orbitals[:, held]), np.eye(len(held), dtype=complex)
            density += super().eval_rho2(
                cell, [values], [unit], [occupations[held]], *more, **named
            )
        return density / len(ao_kpts)

    def _vxc_mat(self, cell: Any, ao_kpts: Any, wv: np.ndarray, *more: Any, **named: Any) -> Any:
        whole = super()._vxc_mat
        if not isinstance(ao_kpts, _Remade):
            return whole(cell, ao_kpts, wv, *more, **named)
        return np.array(
            [whole(cell, [ao_kpts[k]], wv.copy(), *more, **named)[0] for k in range(len(ao_kpts))]
        )

    def eval_ao(
        self, cell: Any, coords: Any, kpts: Any = None, deriv: int = 0, *more: Any, **named: Any
    ) -> Any:
        if more or named.keys() - {"non0tab", "cutoff"}:
            return super().eval_ao(cell, coords, kpts, deriv, *more, **named)
        return self._values(cell, np.asarray(coords), kpts, deriv, named.get("non0tab"))


def keeping(theirs: Any, grids: Kept) -> Any:
    """A copy of PySCF's own NumInt or KNumInt that keeps its values in `grids`, while they fit in the cell's
    max_memory. Any other object stays as it is."""
    kinds = {numint.NumInt: KeptNumInt, numint.KNumInt: KeptKNumInt}
    kind = type(theirs) if isinstance(theirs, KeepsBasis) else kinds.get(type(theirs))
    if kind is None:
        return theirs
    ours: Any = object.__new__(kind)
    vars(ours).update(vars(theirs), _grids=grids)
    return ours


class TransformsBasis:
    """For a Cell, in code of PySCF's that goes past the NumInt."""

    def pbc_eval_gto(
        self, name: str, coords: np.ndarray, comp: int, kpts: np.ndarray, *more: Any, **named: Any
    ) -> Any:
        if comp not in (1, 4) or "deriv" not in name or _mesh_of(self, coords) is None:
            return super().pbc_eval_gto(name, coords, comp, kpts, *more, **named)  # type: ignore[misc]
        return [
            values if comp > 1 else values[0] for values in evaluate(self, coords, kpts, comp // 4)
        ]
