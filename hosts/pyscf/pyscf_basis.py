"""Keeping the values of PySCF's basis functions on a grid, which it evaluates in every iteration."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from pyscf import gto, lib
from pyscf.pbc.dft import numint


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


class KeepsBasis:
    """For PySCF's NumInt and KNumInt. It keeps one grid for each order of derivative."""

    _blocks: Kept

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
    ) -> Iterator[tuple[Any, ...]]:
        kpts = named.pop("kpt", kpts)
        fresh = super().block_loop(cell, grids, nao, deriv, kpts, kpts_band, *more, **named)  # type: ignore[misc]
        if (
            kpts_band is not None
            or more[1:]
            or named.keys() - {"max_memory"}
            or hasattr(kpts, "kpts_ibz")
        ):
            yield from fresh
            return
        if grids.coords is None:
            grids.build(with_non0tab=True)
        key = fingerprint(cell, grids.coords, grids.weights, kpts)
        if self._blocks.get(deriv, [None])[0] != key:
            self._blocks.pop(deriv, None)
            values = (
                grids.weights.size
                * cell.nao
                * max(1, np.size(kpts) // 3)
                * (deriv + 1)
                * (deriv + 2)
                * (deriv + 3)
                // 6
            )
            if lib.current_memory()[0] + 16e-6 * values > cell.max_memory:
                yield from fresh
                return
            self._blocks[deriv] = key, list(fresh)
        for block in self._blocks[deriv][1]:
            yield tuple(list(item) if isinstance(item, list) else item for item in block)


class KeptNumInt(KeepsBasis, numint.NumInt):
    pass


class KeptKNumInt(KeepsBasis, numint.KNumInt):
    pass


def keeping(theirs: Any) -> Any:
    """A copy of PySCF's own NumInt or KNumInt that keeps its values, while they fit in the cell's
    max_memory. Any other object stays as it is."""
    kind = {numint.NumInt: KeptNumInt, numint.KNumInt: KeptKNumInt}.get(type(theirs))
    if kind is None:
        return theirs
    ours: Any = object.__new__(kind)
    vars(ours).update(vars(theirs), _blocks=Kept())
    return ours
