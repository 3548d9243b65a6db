"""The library inside a periodic SCF of PySCF's: `accelerate(mf)`."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from pyscf import lib
from pyscf.pbc import df
from pyscf.scf.ghf import GHF

from .library import ArgumentError
from .pyscf_basis import keeping
from .pyscf_derivatives import Derivatives
from .pyscf_matrices import FFTDF

__all__ = ["FFTDF", "accelerate"]

# Times conv_tol. If the empty states that the last build finds lower the band energy by more, the
# SCF had left out one that belongs among the occupied.
MOST_GAIN = 30


@functools.cache
def _accelerated(kind: type) -> type:
    return type(kind.__name__, (_Accelerated, kind), {"_unaccelerated": kind})


def _blank(kind: type) -> Any:
    return object.__new__(_accelerated(kind))


class _Accelerated:
    """Its SCF applies K to the occupied orbitals alone, and to all functions once at the end."""

    with_df: Any
    _unaccelerated: type
    _integrals: tuple[Any, Any, dict[str, Any]] | None = None  # of an SCF that has yet to do so

    def __reduce_ex__(self, protocol: Any) -> Any:
        found = super().__reduce_ex__(protocol)
        is_plain = type(self) is _accelerated(self._unaccelerated)
        return (_blank, (self._unaccelerated,), *found[2:]) if is_plain else found

    def _is_mem_enough(self: Any) -> bool:
        """At the Gamma point all integrals take more solves than an SCF's builds do."""
        return not isinstance(self.with_df, FFTDF) and bool(super()._is_mem_enough())  # type: ignore[misc]

    def scf(self: Any, dm0: Any = None, **named: Any) -> Any:
        run = super().scf  # type: ignore[misc]
        if not isinstance(self.with_df, FFTDF) or isinstance(self, GHF) or self.max_cycle <= 0:
            return run(dm0, **named)
        with self.with_df.for_occupied():
            return run(dm0, **named)

    def post_kernel(self: Any, envs: dict[str, Any]) -> None:
        super().post_kernel(envs)  # type: ignore[misc]
        has_exchange = not hasattr(self, "xc") or self._numint.libxc.is_hybrid_xc(self.xc)
        if has_exchange and getattr(self.with_df, "_is_for_occupied", False):
            self._integrals = (
                envs["h1e"],
                envs["s1e"],
                {"x": envs["x_orth"]} if "x_orth" in envs else {},
            )

    def _finalize(self: Any) -> Any:
        if self._integrals is not None:
            with self.with_df.for_occupied(False):
                if not self._complete(*vars(self).pop("_integrals")):
                    lib.logger.info(
                        self, "libpsolveraccel: an empty state is low, so the SCF goes on with all"
                    )
                    super().scf(self.make_rdm1())  # type: ignore[misc]
                    return self
        return super()._finalize()  # type: ignore[misc]

    def _complete(self: Any, core: Any, overlaps: Any, named: dict[str, Any]) -> bool:
        """Finds the empty states, and returns whether the occupied ones stand."""
        dm = self.make_rdm1()
        potential = self.get_veff(self.cell, dm)
        self.mo_energy, self.mo_coeff = self.eig(
            self.get_fock(core, overlaps, potential, dm), overlaps, **named
        )
        self.mo_occ = self.get_occ(self.mo_energy, self.mo_coeff)
        if self.chkfile:
            self.dump_chk(
                {name: getattr(self, name) for name in ("e_tot", "mo_energy", "mo_coeff", "mo_occ")}
            )
        changes = np.sum(
            np.asarray(core + potential) * np.conj(dm - self.make_rdm1()), axis=(-1, -2)
        )
        return not self.converged or bool(np.abs(changes).mean() < MOST_GAIN * self.conv_tol)

    def _with_derivatives(self, theirs: Any) -> Any:
        if isinstance(self.with_df, FFTDF) and not isinstance(theirs, Derivatives):
            theirs.__class__ = type(type(theirs).__name__, (Derivatives, type(theirs)), {})
        return theirs

    def Gradients(self) -> Any:
        return self._with_derivatives(super().Gradients())  # type: ignore[misc]

    def nuc_grad_method(self) -> Any:
        """In older releases this does not go through Gradients."""
        return self._with_derivatives(super().nuc_grad_method())  # type: ignore[misc]


def accelerate(mf: Any, **options: Any) -> Any:
    """Puts the library into `mf`, which is returned. `options` are those of our FFTDF."""
    if not isinstance(mf.with_df, df.FFTDF):
        raise ArgumentError(
            f"mf uses {type(mf.with_df).__name__}, whose energies differ from those of FFTDF"
        )
    theirs, mf.with_df = mf.with_df, FFTDF(mf.cell, mf.with_df.kpts, **options)
    mf.with_df.__dict__.update(
        {name: value for name, value in vars(theirs).items() if name in ("_kpts", "_mesh", "mesh")}
    )
    mf.with_df.max_memory, mf.with_df.verbose = mf.max_memory, mf.verbose
    if hasattr(mf, "_numint"):
        mf._numint = keeping(mf._numint, mf.with_df._numint._grids)
    if not isinstance(mf, _Accelerated):
        kind: type = type(mf)
        mf.__class__ = _accelerated(kind)
    return mf
