"""Exact exchange in GPAW's plane-wave mode: accelerate(calc) takes over one calculator's pair loop."""

from __future__ import annotations

import functools
from typing import Any

import gpaw
import numpy as np
from ase.calculators.calculator import PropertyNotImplementedError
from gpaw.ffbt import rescaled_fourier_bessel_transform
from gpaw.new.ase_interface import ASECalculator
from gpaw.new.pw.hybrids import PWHybridHamiltonian

from .charges import Charges, Species
from .library import ArgumentError, UnavailableError, UnsupportedError
from .solver import Solver

VERSION = "26.7.0"  # whose private names this leans on
STEP = 0.005  # of the shapes' tables, in 1/bohr


def _species(setup: Any, reach: float) -> Species:
    wave_numbers = STEP * np.arange(int(reach / STEP) + 4)
    tables = [
        rescaled_fourier_bessel_transform(shape).map(wave_numbers) * wave_numbers**degree
        for degree, shape in enumerate(setup.ghat_l)
    ]
    shells = [projector.get_angular_momentum_number() for projector in setup.pt_j]
    moments = np.moveaxis(setup.Delta_iiL, 2, 0)
    return Species(shells, range(len(tables)), STEP, np.array(tables), moments)


class _Hamiltonian(PWHybridHamiltonian):
    """GPAW's coefficients and gradients are the library's over the root of the volume."""

    def open(self, backend: str, tolerance: float, options: dict[str, Any]) -> None:
        grid, omega = self.grid_local, self.xc.exx_omega
        if omega != 0 and not self.xc.exx_yukawa:
            interaction: dict[str, Any] = {"beta": -1, "omega": omega, "g0": "neutral"}
            interaction |= {"pair_cutoff": self.pw.ecut, "centred_cutoff": 1}
        else:
            kept = functools.cache(self._kernel)
            interaction = {"kernel": lambda shift: kept(tuple(shift))}
        self._solver = Solver(
            grid.size_c, grid.cell_cv, True, backend=backend, **interaction, **options
        )
        kinds = {id(setup): setup for setup in self.setups}
        self._kinds = [list(kinds).index(id(setup)) for setup in self.setups]
        self._species = [_species(setup, np.sqrt(2 * self.pw.ecut)) for setup in kinds.values()]
        self._tolerance, self._has_told = tolerance, False
        self._operators: dict[int, dict[str, Any]] = {}

    def _kernel(self, shift: tuple[float, ...]) -> np.ndarray:
        sphere = self.pw.new(kpt=shift, dtype=complex, comm=None)
        values = np.zeros(self.grid_local.size_c)
        values[tuple(sphere.indices_cG)] = self.coulomb(sphere)
        return values

    def update_wave_functions(self, ibzwfs: Any, forces: bool = False) -> None:
        super().update_wave_functions(ibzwfs, forces)
        self._operators = {}

    def _operator(self, spin: int) -> dict[str, Any]:
        """This rank's share of the mesh, on grids. Empty bands fill it up to one shape."""
        if spin not in self._operators:
            shares = [share for share in self.mypsits if share.spin == spin]
            bands = (len(shares), max((len(share.f_n) for share in shares), default=0))
            projectors = sum(setup.ni for setup in self.setups)
            kind = float if self.real else complex
            orbitals = np.zeros((*bands, *self.grid_local.size_c), kind)
            projections, occupations = np.zeros((*bands, projectors), kind), np.zeros(bands)
            for k, share in enumerate(shares):
                count = len(share.f_n)
                orbitals[k, :count] = share.ut_nR.data
                share.ut_nR.data = orbitals[k, :count]  # so that there is one copy
                projections[k, :count] = share.P_ani.data
                occupations[k, :count] = share.f_n / self.nbzk
            self._operators[spin] = {
                "orbitals": orbitals,
                "occupations": occupations,
                "kpts": np.reshape([share.kpt_c for share in shares], (-1, 3)),
                "projections": projections,
            }
        return self._operators[spin]

    def _apply2(
        self,
        waves: Any,
        projections: Any,
        spin: int,
        gradients: Any,
        by_projections: Any,
        occupations: np.ndarray,
        wants_energy: bool,
        weight: float,
        forces: np.ndarray | None = None,
    ) -> float:
        root, has_forces = np.sqrt(self.grid_local.volume), forces is not None
        result = self._solver.exchange(
            **self._operator(spin),
            weights=1,
            scale=self.exx_fraction,
            half=bool(self.real),
            charges=Charges(self._species, self._kinds, self.relpos_ac),
            on=[root * waves.data],
            on_kpts=[waves.desc.kpt_c],
            on_miller=[waves.desc.indices_cG.T],
            on_projections=[projections.data],
            on_occupations=[occupations] if wants_energy or has_forces else 0,
            forces=has_forces,
            tolerance=self._tolerance,
            progress=False,
        )
        if result.choice and not self._has_told:
            self.log(f"libpsolveraccel: the tolerance first chose {result.choice}")
            self._has_told = True
        by_projections.data += result.by_projections[0]
        gradients.data += result.gradients[0] / root
        if forces is not None and result.forces is not None:
            forces += weight * (result.forces / 2 + self._pull(waves, by_projections, occupations))
        return float(self.comm.sum_scalar(result.energy if wants_energy else 0.0))

    def _pull(self, waves: Any, by_projections: Any, occupations: np.ndarray) -> Any:
        """The forces through the projections. GPAW's derivative is by the point, and not the atom."""
        projectors = waves.desc.atom_centered_functions(
            [setup.pt_j for setup in self.setups], self.relpos_ac
        )
        return 2 * np.real(
            [
                np.einsum("n,nvi,ni->v", occupations, slopes.conj(), by_projections[atom])
                for atom, slopes in projectors.derivative(waves).items()
            ]
        )


def _objection(hamiltonian: Any) -> str:
    if not isinstance(hamiltonian, PWHybridHamiltonian):
        return "this is no hybrid functional in plane-wave mode"
    if hamiltonian.pw.dtype not in (np.float64, np.complex128):
        return "its orbitals are in single precision"
    if any(
        projector.get_angular_momentum_number() > 3
        for setup in hamiltonian.setups
        for projector in setup.pt_j
    ):
        return "a setup has projectors beyond f"
    return ""


class _Calculator(ASECalculator):
    """A new cell or new atoms bring a new Hamiltonian."""

    _psolveraccel: tuple[str, float, dict[str, Any]]

    def _take_over(self) -> None:
        hamiltonian = self.dft.scf_loop.hamiltonian
        objection, own = _objection(hamiltonian), type(hamiltonian)
        if not objection:
            hamiltonian.__class__ = _Hamiltonian
            try:
                hamiltonian.open(*self._psolveraccel)
            except UnavailableError as error:
                objection = str(error)
            except BaseException:
                hamiltonian.__class__ = own
                raise
        if objection:
            hamiltonian.__class__ = own
            self.log(f"libpsolveraccel: GPAW does its own work: {objection}")
        else:
            self.log(
                f"libpsolveraccel: exact exchange runs on the {hamiltonian._solver.backend} backend"
            )

    def create_new_calculation(self, atoms: Any) -> None:
        super().create_new_calculation(atoms)
        self._take_over()

    def create_new_calculation_from_old(self, atoms: Any) -> None:
        super().create_new_calculation_from_old(atoms)
        self._take_over()

    def calculate_property(self, atoms: Any, prop: str) -> Any:
        if prop == "stress":
            super().calculate_property(atoms, "energy")
            if isinstance(self.dft.scf_loop.hamiltonian, PWHybridHamiltonian):
                raise PropertyNotImplementedError("GPAW's stress has no term for exact exchange")
        return super().calculate_property(atoms, prop)


def accelerate(calc: Any, *, backend: str = "auto", tolerance: float = 0, **options: Any) -> Any:
    """Has the library do the exact exchange of this calculator, which is returned.

    `tolerance` is the relative error that each application of the operator may have, and `options`
    are those of a Solver. The calculator's log says what runs where.
    """
    if gpaw.__version__ != VERSION:
        raise UnsupportedError(
            f"this is GPAW {gpaw.__version__}, and the adapter was written for {VERSION}"
        )
    if type(calc) not in (ASECalculator, _Calculator):
        raise ArgumentError(
            f"calc must be made by gpaw.GPAW, and not be a legacy one: it is a {type(calc).__name__}"
        )
    calc.__class__ = _Calculator
    calc._psolveraccel = (backend, tolerance, options)
    if calc._dft is not None:
        calc._take_over()
    return calc
