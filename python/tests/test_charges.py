"""Gaussian compensation charges, against sums over the waves of each pair."""

import os

import numpy as np
import pytest

import psolveraccel as psa

SHAPE, CELL = (9, 5, 7), np.array([[5.0, 0.3, 0], [0, 4, 0], [0.5, 0, 4.5]])
RANDOM = np.random.default_rng(5)
POSITIONS = RANDOM.random((2, 3))
MOMENTS = RANDOM.normal(size=(4, 4, 4))
MOMENTS = MOMENTS + MOMENTS.swapaxes(1, 2)
ORBITALS, PROJECTIONS = (RANDOM.normal(size=(3, *shape, 2)) @ [1, 1j] for shape in (SHAPE, (8,)))
TABLED = 0.004 * np.arange(4000)
SPECIES = psa.Species(
    [0, 1], [0, 1], 0.004, np.exp(-(TABLED**2) / 4) * [TABLED**0, TABLED], MOMENTS
)


def direct_energy(positions=POSITIONS, projections=PROJECTIONS):
    miller = np.stack(np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in SHAPE), indexing="ij"), -1)
    waves, volume = 2 * np.pi * miller @ np.linalg.inv(CELL).T, np.linalg.det(CELL)
    square = np.sum(waves**2, -1)
    harmonics = [np.ones(SHAPE), *(-1j * np.sqrt(3) * waves[..., axis] for axis in (1, 2, 0))]
    shapes = np.exp(-square / 4) * harmonics / np.sqrt(4 * np.pi)
    phases, own = np.exp(-2j * np.pi * miller @ positions.T), projections.reshape(3, 2, 4)
    pairs = volume * np.fft.fftn(
        ORBITALS[:, None] * ORBITALS.conj(), axes=(2, 3, 4), norm="forward"
    )
    pairs += np.einsum(
        "cij,mai,naj,cxyz,xyza->mnxyz", MOMENTS, own, own.conj(), shapes, phases, optimize=True
    )
    return -2 * np.pi / volume * np.sum(np.abs(pairs) ** 2 / np.where(square > 0, square, np.inf))


def exchange(backend, kinds=(0, 0), projections=PROJECTIONS):
    solver = psa.Solver(SHAPE, CELL, True, backend=backend, g0="neutral")
    charges = psa.Charges([SPECIES], kinds, POSITIONS)
    return solver.exchange(ORBITALS, charges=charges, projections=projections, forces=True)


@pytest.mark.parametrize("backend", os.environ.get("PSA_TEST_BACKENDS", "cpu").split())
def test_energy_forces_and_gradients_by_projections(backend):
    result, step = exchange(backend), 1e-5 * np.array([[0, 0, 0], [1, 2, -3]])
    assert result.energy == pytest.approx(direct_energy(), rel=1e-10)
    moved = [direct_energy(POSITIONS + sign * step @ np.linalg.inv(CELL)) for sign in (-1, 1)]
    assert np.vdot(result.forces, step) == pytest.approx((moved[0] - moved[1]) / 2, rel=1e-6)
    change = 1e-5 * PROJECTIONS[::-1]
    moved = [direct_energy(projections=PROJECTIONS + sign * change) for sign in (1, -1)]
    slope = 2 * np.vdot(change, result.by_projections).real
    assert slope == pytest.approx((moved[0] - moved[1]) / 2, rel=1e-6)


def test_faults_are_named():
    with pytest.raises(psa.ArgumentError, match="names species 1"):
        exchange("cpu", kinds=(0, 1))
    with pytest.raises(psa.ArgumentError, match="7"):
        exchange("cpu", projections=PROJECTIONS[:, :7])
