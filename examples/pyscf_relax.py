#!/usr/bin/env python3
"""Relaxes the cell of silicon with PBE0, through ASE."""

from __future__ import annotations

import argparse
from typing import Any

from ase import units
from ase.build import bulk
from ase.calculators.calculator import Calculator
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from ase.stress import full_3x3_to_voigt_6_stress
from pyscf.pbc import dft, gto

import psolveraccel

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--basis", default="gth-dzvp")
parser.add_argument("--points", type=int, default=27, help="of the grid, along each axis")
parser.add_argument("--kpoints", type=int, default=2, help="along each axis")
arguments = parser.parse_args()


class Hybrid(Calculator):
    """The grid keeps its points as the cell changes, or the energy would jump."""

    implemented_properties = ("energy", "free_energy", "forces", "stress")
    dm = None

    def calculate(self, atoms: Any, *more: Any) -> None:
        super().calculate(atoms, *more)
        cell = gto.M(
            atom=list(zip(atoms.symbols, atoms.positions, strict=True)),
            a=atoms.cell.array,
            basis=arguments.basis,
            pseudo="gth-pbe",
            mesh=[arguments.points] * 3,
            verbose=0,
        )
        mf = psolveraccel.pyscf.accelerate(
            dft.KRKS(cell, cell.make_kpts([arguments.kpoints] * 3), xc="pbe0")
        )
        energy = mf.run(self.dm, conv_tol=1e-9).e_tot * units.Hartree
        gradients, self.dm = mf.nuc_grad_method(), mf.make_rdm1()
        stress = gradients.get_stress() * units.Hartree / units.Bohr**3
        self.results = {
            "energy": energy,
            "free_energy": energy,
            "forces": -gradients.kernel() * units.Hartree / units.Bohr,
            "stress": full_3x3_to_voigt_6_stress(stress),
        }
        side, pressure = (4 * atoms.get_volume()) ** (1 / 3), -stress.trace() / 3 / units.GPa
        print(
            f"a = {side:.4f} angstrom, energy = {energy:.6f} eV, pressure = {pressure:.3f} GPa",
            flush=True,
        )


silicon = bulk("Si", a=5.3)
silicon.calc = Hybrid()
if not BFGS(FrechetCellFilter(silicon, hydrostatic_strain=True), logfile=None).run(
    fmax=0.005, steps=30
):
    raise SystemExit("the cell has not converged")
