"""Coefficients, symmetry and ranks, against the same orbitals as grids on the whole mesh. Run as a
program, this is one rank of the last test."""

import itertools
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import psolveraccel as psa

BACKENDS = os.environ.get("PSA_TEST_BACKENDS", "cpu").split()
SHAPE = (8, 8, 9)
CELL = np.diag([4.0, 4.0, 5.0])
# A fourfold screw about the third axis: the reversed axes would have it about the first.
TURN = np.array([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
SCREW = psa.Symmetry(
    [np.linalg.matrix_power(TURN, n) for n in range(4)], [[0, 0, n / 4] for n in range(4)], False
)
K = np.array([0.25, 0.25, 0])


def star():
    """Random bands at K, and their images by the definition: psi(W^-1 (x - t))."""
    random = np.random.default_rng(3)
    miller = np.array(list(itertools.product((-1, 0, 1), repeat=3)))[2:]
    bands = random.normal(size=(3, len(miller), 2)) @ [1, 1j]
    points = np.stack(np.meshgrid(*(np.arange(n) / n for n in SHAPE), indexing="ij"), axis=-1)
    kpts, grids = [], []
    for rotation, translation in zip(*SCREW[:2]):
        kpts.append(rotation @ K)
        waves = np.exp(2j * np.pi * ((points - translation) @ rotation) @ miller.T)
        grids.append(np.moveaxis(waves @ bands.T, -1, 0) / np.sqrt(np.linalg.det(CELL)))
    return miller, bands, np.array(kpts), np.array(grids)


def whole_mesh(solver):
    miller, _, kpts, grids = star()
    result = solver.exchange(grids, [[1, 0.5, 0]] * 4, kpts=kpts, stress=True)
    spectrum = np.fft.fftn(result.gradients[0], axes=(1, 2, 3), norm="forward")
    return result, spectrum[(slice(None), *miller.T)] * np.sqrt(np.linalg.det(CELL))


def check_waves(solver, waves, **more):
    miller, bands, _, _ = star()
    expected, gradients = whole_mesh(solver)
    given = {"kpts": [K], "weights": [1], "miller": [miller[waves]], "symmetry": SCREW, **more}
    result = solver.exchange([bands[:, waves]], [[1, 0.5, 0]], stress=True, **given)
    assert result.energy == pytest.approx(expected.energy, rel=1e-11)
    assert result.gradients[0] == pytest.approx(gradients[:, waves], abs=1e-9)
    assert result.stress == pytest.approx(expected.stress, abs=1e-10)
    alone = solver.exchange_stress([bands[:, waves]], [[1, 0.5, 0]], **given)
    assert alone == pytest.approx(expected.stress, abs=1e-10)
    assert result.savings == (3, 10, "")


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_point_stands_for_its_star(backend):
    check_waves(psa.Solver(SHAPE, CELL, True, backend=backend), slice(None))


def test_coefficients_act_on_others_and_need_no_k_points():
    miller, bands, _, grids = star()
    solver = psa.Solver(SHAPE, CELL, True, backend="cpu")
    expected = solver.exchange(grids[0, :2], on=grids[0, 2:])
    result = solver.exchange(bands[:2], miller=miller, on=bands[2:], on_miller=miller)
    assert result.energy == pytest.approx(expected.energy, rel=1e-12)
    assert np.vdot(bands[2:], result.gradients) == pytest.approx(expected.energy, rel=1e-12)
    assert result.stress is None


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": None}, "need weights"),
        ({"miller": []}, "miller has 0 entries"),
        ({"miller": [star()[0] + 0.5]}, "whole numbers"),
        ({"spinors": True}, r"\(bands, 2, waves\)"),
        ({"symmetry": psa.Symmetry([TURN])}, "no group"),
        ({"miller": None, "labels": [0]}, "need miller"),
    ],
)
def test_bad_coefficients_are_refused(change, words):
    miller, bands, _, _ = star()
    given = {"kpts": [K], "weights": [1], "miller": [miller], "symmetry": SCREW, **change}
    with pytest.raises(psa.ArgumentError, match=words):
        psa.Solver(SHAPE, CELL, True, backend="cpu").exchange([bands], **given)


def test_three_ranks_hold_slices():
    pytest.importorskip("mpi4py")
    if shutil.which("mpirun") is None:
        pytest.skip("there is no mpirun")
    allowed = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
    }
    command = ["mpirun", "-n", "3", sys.executable, "-m", "mpi4py", __file__]
    subprocess.run(command, env=os.environ | allowed, check=True, timeout=120)


if __name__ == "__main__":
    from mpi4py.MPI import COMM_WORLD as world

    shared = psa.Solver(SHAPE, CELL, True, backend="cpu", threads=1)
    assert world.size == 3
    check_waves(shared, slice(world.rank, None, 3), labels=[7], comm=world)
    with pytest.raises(psa.ArgumentError, match="must have the shape"):
        shared.exchange(np.ones((1, *SHAPE[:2], 9 - world.rank // 2)), comm=world)
