"""GPAW with the library inside, against GPAW alone."""

import numpy as np
import pytest

gpaw = pytest.importorskip("gpaw")

from ase.build import bulk, molecule
from ase.calculators.calculator import PropertyNotImplementedError
from gpaw.new.pw.hybrids import PWHybridHamiltonian

import psolveraccel as psa
from psolveraccel.gpaw import accelerate

TIGHT = {"density": 1e-7, "eigenstates": 1e-12}


def silicon(log):
    atoms = bulk("Si", a=5.43)
    atoms.positions[1] += [0.06, 0.03, -0.04]
    mesh = {"size": (3, 1, 1), "gamma": True}
    atoms.calc = gpaw.GPAW(
        mode=gpaw.PW(150), kpts=mesh, nbands=6, xc="HSE06", convergence=TIGHT, txt=log
    )
    return atoms


def water(log, xc="PBE0"):
    atoms = molecule("H2O")
    atoms.center(vacuum=1.6)
    atoms.positions[1] += 0.03
    atoms.calc = gpaw.GPAW(mode=gpaw.PW(220), xc=xc, convergence=TIGHT, txt=log)
    return atoms


@pytest.mark.parametrize("system", [silicon, water])
def test_energies_forces_and_eigenvalues_are_those_of_gpaw(system, tmp_path, monkeypatch):
    ours, theirs = system(tmp_path / "log"), system(None)
    accelerate(ours.calc, backend="cpu")
    expected = theirs.get_potential_energy(), theirs.get_forces(), theirs.calc.get_eigenvalues()
    assert type(theirs.calc.dft.scf_loop.hamiltonian) is PWHybridHamiltonian
    monkeypatch.delattr(PWHybridHamiltonian, "_apply2")
    assert ours.get_potential_energy() == pytest.approx(expected[0], abs=1e-6)
    assert ours.get_forces() == pytest.approx(expected[1], abs=1e-5)
    assert np.abs(ours.calc.get_eigenvalues() - expected[2])[:4].max() < 1e-5
    assert "exact exchange runs on the cpu backend" in (tmp_path / "log").read_text()
    with pytest.raises(PropertyNotImplementedError, match="no term for exact exchange"):
        ours.get_stress()


def test_another_functional_is_left_to_gpaw(tmp_path):
    atoms = water(tmp_path / "log", "PBE")
    accelerate(atoms.calc)
    assert atoms.get_stress().shape == (6,)
    assert "GPAW does its own work: this is no hybrid" in (tmp_path / "log").read_text()


def test_another_version_is_refused(monkeypatch):
    monkeypatch.setattr(gpaw, "__version__", "25.7.0")
    with pytest.raises(psa.UnsupportedError, match="this is GPAW 25.7.0"):
        accelerate(water(None).calc)
