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
    cell: Any, coords: np.ndarray, mesh: tuple[int, ...], kpt: np.ndarray, deriv: int
) -> np.ndarray:
    """A Bloch sum's coefficients are its Gaussian's transform. Those beyond the mesh fold into it."""
    miller, waves = sphere(cell, kpt)
    places = np.ravel_multi_index(tuple(miller.T), mesh, mode="wrap"), np.arange(len(miller))
    coefficients, is_real = ft_ao(cell, waves) / cell.vol, np.abs(kpt).sum() < 1e-9
    values = np.empty(
        (len(_components(deriv)), cell.nao, len(coords)), float if is_real else complex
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


class KeepsBasis:
    """For PySCF's NumInt and KNumInt. A grid whose values fit in memory comes as one block."""

    _grids: Kept  # the values at each k-point, for the latest grids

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
        elif kept:
            self._grids[key] = kept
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
