"""Against PySCF's own FFTDF."""

import copy
import io
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("pyscf")
from pyscf import lib
from pyscf.pbc import df, dft, gto, scf
from pyscf.pbc.dft import numint

import psolveraccel as psa
from psolveraccel import pyscf_basis
from psolveraccel.pyscf import FFTDF, accelerate

BASIS = [[0, [0.6, 1]], [0, [0.25, 1]], [1, [0.5, 1]]]  # soft and short, for a small default mesh


def make_cell(**settings):
    return gto.M(
        **{
            "atom": "H 0 0 0; H 0.3 0.5 1.3",
            "a": [[4.1, 0.3, 0], [0.5, 4.6, 0.2], [0, 0.4, 5.2]],
            "unit": "bohr",
            "basis": BASIS,
            "pseudo": "gth-pbe",
            "verbose": 0,
            **settings,
        }
    )


def random_dms(cell, *shape, is_complex=True):
    halves = np.random.default_rng(1).normal(size=(*shape, cell.nao, 2, 2)) @ (
        [1, 1j] if is_complex else [1, 0]
    )
    return halves @ halves.swapaxes(-1, -2).conj() / 10


def agree(ours, theirs, dm, **arguments):
    for got, expected in zip(ours.get_jk(dm, **arguments), theirs.get_jk(dm, **arguments)):
        assert (got is None) == (expected is None)
        if got is not None:
            assert got.shape == expected.shape and got.dtype == expected.dtype
            assert np.abs(got - expected).max() < 1e-9


@pytest.fixture
def calls(monkeypatch):
    counted, exchange = [], psa.Solver.exchange
    monkeypatch.setattr(
        psa.Solver, "exchange", lambda *a, **k: counted.append(k) or exchange(*a, **k)
    )
    return counted


@pytest.mark.parametrize(
    ("exxdiv", "omega"),
    [
        (None, None),
        ("ewald", None),
        ("vcut_sph", None),
        ("vcut_ws", None),
        ("ewald", -0.3),
        ("ewald", 0.3),
        (None, 0.3),
    ],
)
def test_matrices_on_a_mesh_and_off_it(calls, exxdiv, omega):
    cell = make_cell(mesh=[10, 11, 12])
    kpts = cell.make_kpts([1, 1, 3])
    both = FFTDF(cell, kpts, backend="cpu"), df.FFTDF(cell, kpts)
    agree(*both, random_dms(cell, 2, 3), kpts=kpts, exxdiv=exxdiv, omega=omega)
    agree(
        *both,
        random_dms(cell, 3),
        kpts=kpts,
        kpts_band=np.array([[0.1, 0.2, 0], kpts[1]]),
        exxdiv=exxdiv,
        omega=omega,
    )
    assert len(calls) == 3


@pytest.mark.parametrize("kpt", [np.zeros(3), np.array([0.1, 0, 0.2])])
def test_shapes_at_one_point(kpt):
    cell = make_cell(mesh=[10, 11, 12])
    both = FFTDF(cell, kpt, backend="cpu"), df.FFTDF(cell, kpt[None])
    for leading in ((), (1,), (2,)):
        dm = random_dms(cell, *leading, is_complex=kpt.any())
        for band in (None, np.array([0.1, 0.1, 0]), np.eye(3)[:2] / 4):
            agree(*both, dm, kpts=kpt, kpts_band=band, exxdiv="ewald")
            agree(*both, dm, kpts=kpt[None], kpts_band=band, with_j=False)
    agree(*both, np.zeros((cell.nao, cell.nao)), kpts=kpt)


def test_what_is_not_served_and_what_has_changed(calls):
    cell = make_cell(mesh=[9, 9, 11])
    kpts = cell.make_kpts([2, 1, 1])
    ours, dm = FFTDF(cell, kpts, backend="cpu"), random_dms(cell, 2)
    agree(ours, df.FFTDF(cell, kpts), np.triu(dm), hermi=0)
    assert not calls
    agree(ours, df.FFTDF(cell, kpts), dm)
    agree(copy.copy(ours), df.FFTDF(cell, kpts), dm)
    cell.set_geom_("H 0 0 0; H 0.5 0.5 1.1", unit="bohr")
    agree(ours, df.FFTDF(cell, kpts), dm)
    cell.max_memory = 1
    ours.mesh = cell.mesh = [11, 9, 9]
    agree(ours, df.FFTDF(cell, kpts), dm)
    slab = make_cell(mesh=[9, 9, 25], a=np.diag([4.1, 4.6, 16]), dimension=2)
    agree(FFTDF(slab, kpts, backend="cpu"), df.FFTDF(slab, kpts), dm, exxdiv="ewald")
    with pytest.raises(psa.ArgumentError, match="GDF"):
        accelerate(scf.KRHF(cell, kpts).density_fit())


@pytest.mark.parametrize(
    ("method", "xc", "kmesh", "exxdiv"),
    [
        (scf.RHF, None, None, "vcut_sph"),
        (dft.UKS, "hse06", None, "ewald"),
        (scf.KUHF, None, [1, 2, 1], None),
        (dft.KRKS, "pbe0", [2, 1, 1], "ewald"),
        (dft.KRKS, "hse06", [1, 1, 2], "ewald"),
        (scf.KRHF, None, [2, 1, 1], "vcut_ws"),
    ],
)
def test_whole_runs_on_the_default_mesh(calls, method, xc, kmesh, exxdiv):
    cell = make_cell(spin=2 if method is dft.UKS else 0)
    kpts = np.zeros(3) if kmesh is None else cell.make_kpts(kmesh)
    results = []
    for is_ours in (True, False):
        mf = method(cell, kpts, exxdiv=exxdiv, **({"xc": xc} if xc else {}))
        if is_ours and exxdiv != "vcut_ws":
            accelerate(mf, backend="cpu")
        elif is_ours:
            mf.with_df = FFTDF(cell, kpts, backend="cpu")
        mf.run(conv_tol=1e-12)
        assert mf.converged and calls
        bands = mf.get_bands(cell.get_abs_kpts([[0.2, 0.1, 0]]))[0] if kmesh else []
        results.append([mf.e_tot, *np.ravel(bands), *np.ravel(mf.mo_energy)])
    misses = np.abs(np.subtract(*results))
    assert misses[0] < 1e-8 and misses.max() < 2e-6


def test_an_equal_new_cell_keeps_its_range_separation():
    """With more k - q than basis functions, the interaction's values are asked for again."""
    cell = make_cell(mesh=[9, 9, 11], basis=BASIS[:1])
    kpts = cell.make_kpts([3, 2, 1])
    ours, dm = FFTDF(cell, kpts, backend="cpu"), random_dms(cell, 6)
    for _ in range(2):
        agree(ours, df.FFTDF(cell, kpts), dm, omega=-0.3)
        ours.reset(cell.copy())


def test_a_pickle_is_ours_in_a_new_process():
    cell = make_cell(mesh=[9, 9, 11])
    mf = accelerate(dft.KRKS(cell, cell.make_kpts([2, 1, 1]), xc="pbe0"), backend="cpu")
    energy = mf.kernel()
    program = "import pickle, sys; mf = pickle.load(sys.stdin.buffer); print(type(mf.with_df).__module__, type(mf._numint).__module__, mf.kernel())"
    said = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps(mf), capture_output=True, check=True
    ).stdout.split()
    assert all(b"psolveraccel" in name for name in said[:2]) and abs(float(said[2]) - energy) < 1e-8


def test_mixed_precision_converges_as_double_does(monkeypatch):
    cell = make_cell(mesh=[11, 11, 13], atom="He 0 0 0; He 0.3 0.5 1.9")
    precisions, exchange, runs = [], psa.Solver.exchange, []
    monkeypatch.setattr(
        psa.Solver,
        "exchange",
        lambda s, *a, **k: precisions.append(s.precision) or exchange(s, *a, **k),
    )
    for precision in ("double", "mixed"):
        precisions.clear()
        mf = dft.KRKS(cell, cell.make_kpts([2, 1, 1]), xc="pbe0")
        accelerate(mf, backend="cpu", precision=precision).run(conv_tol=1e-11)
        assert mf.converged and precisions[0] == precision
        runs.append((mf.e_tot, len(precisions)))
    assert abs(runs[0][0] - runs[1][0]) < 1e-10 and runs[1][1] <= runs[0][1] + 1


def test_threads_follow_pyscf(monkeypatch):
    cell, asked, create = make_cell(mesh=[9, 9, 11]), [], psa.Solver.__init__
    monkeypatch.setattr(
        psa.Solver, "__init__", lambda *a, **k: asked.append(k["threads"]) or create(*a, **k)
    )
    follows, fixed = FFTDF(cell, backend="cpu"), FFTDF(cell, backend="cpu", threads=2)
    for ours, threads in ((follows, 1), (follows, 3), (fixed, 3)):
        with lib.with_omp_threads(threads):
            ours.get_jk(np.eye(cell.nao), with_k=False)
    assert asked == [1, 3, 2]


@pytest.mark.parametrize(("cart", "mesh"), [(False, [7, 8, 9]), (True, [15, 16, 21])])
def test_the_basis_by_transform_is_the_lattice_sum(cart, mesh):
    cell = make_cell(
        mesh=mesh, cart=cart, basis=[*BASIS, [2, [0.7, 0.6], [0.3, 0.5]]], precision=1e-12
    )
    coords, kpts = cell.get_uniform_grids(), cell.get_abs_kpts([[0, 0, 0], [0.3, -0.5, 1.2]])
    assert pyscf_basis._mesh_of(cell, coords) == tuple(mesh)
    assert (
        pyscf_basis._mesh_of(cell, coords + 0.01)
        is pyscf_basis._mesh_of(cell, coords[::-1])
        is None
    )
    for got, expected in zip(
        pyscf_basis.evaluate(cell, coords, kpts, 2), dft.numint.eval_ao_kpts(cell, coords, kpts, 2)
    ):
        assert got.dtype == expected.dtype and np.abs(got - expected).max() < 1e-10


@pytest.mark.parametrize("kpoints", [[[0, 0, 0], [0, 0, 0.5]], [[0.1, 0, 0.2]]])
def test_an_scf_on_a_coarse_even_mesh(kpoints):
    cell = make_cell(mesh=[8, 10, 10])
    ours, theirs = (scf.KRHF(cell, cell.get_abs_kpts(kpoints)).set(conv_tol=1e-11) for _ in "ab")
    assert abs(accelerate(ours, backend="cpu").kernel() - theirs.kernel()) < 1e-9


def test_an_scf_at_gamma_builds_on_all_functions_once(calls):
    cell = make_cell()
    mf = accelerate(dft.RKS(cell, xc="pbe0"), backend="cpu").run()
    assert [call["on"] is not None for call in calls] == [False] * (mf.cycles + 2) + [True]
    assert abs(mf.e_tot - dft.RKS(cell, xc="pbe0").kernel()) < 1e-8


def test_a_state_that_was_left_out_is_taken_in():
    """Without exchange the empty states lie higher, so smearing would never come to fill them."""
    cell = make_cell(mesh=[11, 11, 13])
    kpts, energies = cell.make_kpts([2, 1, 1]), []
    start = scf.KRHF(cell, kpts).run().make_rdm1()
    for prepare in (accelerate, lambda mf: mf):
        mf = prepare(scf.addons.smearing_(scf.KRHF(cell, kpts), sigma=0.1, method="gauss"))
        energies.append(mf.run(start, conv_tol=1e-11).e_free)
    assert abs(energies[0] - energies[1]) < 1e-8


def screw_cell(**settings):
    """A threefold screw, which has no inversion."""
    a = np.array([[5, 0, 0], [-2.5, 2.5 * np.sqrt(3), 0], [0, 0, 6]])
    places = np.array([[0.3, 0, 1 / 3], [0, 0.3, 2 / 3], [-0.3, -0.3, 0]]) @ a
    return make_cell(a=a, atom=[("He", place) for place in places], mesh=[18, 18, 21], **settings)


@pytest.mark.parametrize("method", [scf.KRHF, dft.KUKS])
def test_symmetry_is_the_librarys(calls, method):
    energies = []
    for is_used in (True, False):
        cell = screw_cell(space_group_symmetry=is_used, symmorphic=False)
        kpts = cell.make_kpts(
            [2, 2, 1], space_group_symmetry=is_used, time_reversal_symmetry=is_used
        )
        mf = accelerate(
            method(cell, kpts, **({"xc": "hse06"} if method is dft.KUKS else {})), backend="cpu"
        )
        calls.clear()
        mf.run(conv_tol=1e-11)
        assert all(("symmetry" in call) == is_used for call in calls[-4:])
        energies.append([mf.e_tot, np.max(mf.mo_energy) / 1000])
    assert np.abs(np.subtract(*energies)).max() < 1e-8


@pytest.mark.parametrize(
    ("method", "xc", "spin"), [(dft.KRKS, "pbe0", 0), (dft.KUKS, "tpssh", 2), (dft.KRKS, "lda", 0)]
)
def test_a_basis_that_does_not_fit_is_not_summed_over_the_lattice(monkeypatch, method, xc, spin):
    cell = make_cell(mesh=[21, 23, 25], spin=spin)
    kpts = cell.make_kpts([3, 1, 1])
    ours = accelerate(method(cell, kpts, xc=xc), backend="cpu").run(max_cycle=1)
    integrate, dm = "nr_uks" if spin else "nr_rks", ours.make_rdm1()
    asked = [
        ((cell, ours.grids, xc, given), {"kpts": kpts, "kpts_band": bands})
        for given, bands in ((dm, None), (np.array(dm), kpts[1:] + 0.1))
    ]
    expected = [getattr(numint.KNumInt(), integrate)(*some, **named) for some, named in asked]
    of_a_kpoint = 16e-6 * (1 if xc == "lda" else 4) * cell.nao * np.prod(cell.mesh)
    monkeypatch.setattr(lib, "current_memory", lambda: (cell.max_memory - 2.5 * of_a_kpoint, 0))
    monkeypatch.setattr(numint, "eval_ao_kpts", None)
    ours._numint._grids.clear()
    for (some, named), theirs in zip(asked, expected):
        for got, wanted in zip(getattr(ours._numint, integrate)(*some, **named), theirs):
            assert np.abs(got - wanted).max() < 1e-7
    assert not any(ours._numint._grids.values())


def test_a_tolerance_acts_on_a_mesh_and_says_so_once():
    cell = make_cell(mesh=[24, 24, 27], atom="He 0 0 0; He 0.3 0.5 1.9")
    kpts = cell.make_kpts([3, 2, 2])
    mf = accelerate(scf.KRHF(cell, kpts), backend="cpu", tolerance=1e-4, exact_below=0)
    mf.with_df.stdout, mf.with_df.verbose = io.StringIO(), 3
    assert abs(mf.kernel() - accelerate(scf.KRHF(cell, kpts), backend="cpu").kernel()) < 1e-5
    said = mf.with_df.stdout.getvalue()
    assert said.count("the tolerance first chose") == 1 and "grid of" in said


@pytest.mark.parametrize("omega", [0, 0.3])
def test_derivative_matrices(calls, omega):
    cell = make_cell(mesh=[10, 11, 12])
    kpts = cell.make_kpts([1, 1, 3])
    for dm in (random_dms(cell, 3), random_dms(cell, 2, 3)):
        with cell.with_range_coulomb(omega):
            got, expected = (
                kind(cell, kpts).get_k_e1(dm, kpts, exxdiv="ewald") for kind in (FFTDF, df.FFTDF)
            )
        assert calls and got.shape == expected.shape and np.abs(got - expected).max() < 1e-9


@pytest.mark.parametrize(
    ("method", "xc"), [(dft.KRKS, "pbe0"), (dft.KUKS, "camb3lyp"), (scf.KRHF, None)]
)
def test_forces_and_stress_are_the_energys_slopes(method, xc):
    step, strain = (
        np.array([[0, 0, 0], [1, -2, 1.5]]),
        np.array([[1, 0.4, -0.2], [0.4, -0.7, 0.3], [-0.2, 0.3, 0.5]]),
    )
    plain = make_cell()

    def converged(moved=0.0, strained=0.0):
        turn = np.eye(3) + strained * strain
        places = (plain.atom_coords() + moved * step) @ turn
        cell = make_cell(
            a=plain.lattice_vectors() @ turn, atom=[("H", at) for at in places], mesh=[21, 23, 25]
        )
        mf = method(cell, cell.make_kpts([2, 1, 1]), **({"xc": xc} if xc else {}))
        return accelerate(mf, backend="cpu").run(conv_tol=1e-12)

    mf, h = converged(), 2e-4
    gradients, energy = mf.nuc_grad_method(), mf.e_tot
    slopes = np.vdot(gradients.kernel(), step), np.vdot(gradients.get_stress(), strain) * plain.vol
    assert slopes[0] == pytest.approx(
        (converged(h).e_tot - converged(-h).e_tot) / (2 * h), abs=2e-6
    )
    assert slopes[1] == pytest.approx(
        (converged(0, h).e_tot - converged(0, -h).e_tot) / (2 * h), abs=2e-6
    )
    assert mf.energy_tot() == pytest.approx(energy, abs=1e-10)


def test_the_example_relaxes_a_cell():
    pytest.importorskip("ase")
    example = Path(__file__).parents[2] / "examples" / "pyscf_relax.py"
    said = subprocess.run(
        [sys.executable, example, "--basis", "gth-szv", "--points", "15", "--kpoints", "1"],
        capture_output=True,
        check=True,
        text=True,
    ).stdout
    steps = np.array(re.findall(r"a = (\S+) .*energy = (\S+) .*pressure = (\S+)", said), float)
    assert abs(steps[0, 2]) > 5 and abs(steps[-1, 2]) < 0.2 and steps[-1, 1] == steps[:, 1].min()
