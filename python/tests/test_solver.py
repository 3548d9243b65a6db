"""The solver against analytic solutions and NumPy's own FFT. No two axes are alike, so that one which
is not reversed shows."""

import gc
import io
import math
import os
import pickle
import signal
import sys
import threading

import numpy as np
import pytest

import psolveraccel as psa
from psolveraccel import library, progress

SHAPE = (6, 8, 9)
SKEW = np.array([[3.0, 0.4, 0.1], [0.2, 4.0, 0.6], [0.9, 0.0, 5.0]])
DV = abs(np.linalg.det(SKEW)) / math.prod(SHAPE)
AXES = (-3, -2, -1)
erf = np.vectorize(math.erf)


def noise(*leading, is_complex=False):
    """With no waves near the zone's edge, where codes differ."""
    random = np.random.default_rng(len(leading) + sum(leading))
    waves = random.normal(size=(*leading, *SHAPE, 2)) @ [1, 1j]
    waves[..., abs(frequencies()).max(axis=-1) > 1] = 0
    grids = 20 * np.fft.ifftn(waves, axes=AXES)
    return grids if is_complex else grids.real.copy()


def frequencies():
    return np.stack(np.meshgrid(*(np.fft.fftfreq(n, 1 / n) for n in SHAPE), indexing="ij"), -1)


def wave_vectors(shift=0, cell=SKEW):
    return 2 * np.pi * (frequencies() + shift) @ np.linalg.inv(cell).T


def coulomb(shift=0, cell=SKEW):
    squares = (wave_vectors(shift, cell) ** 2).sum(-1)
    return 4 * np.pi / np.where(squares > 0, squares, np.inf)


def convolved(density, multiplier):
    return np.fft.ifftn(np.fft.fftn(density, axes=AXES) * multiplier, axes=AXES)


def fock(targets, target_kpts, orbitals, kpts, occupations):
    return np.array(
        [
            [
                -sum(
                    f * convolved(u * v.conj(), coulomb(k - q)) * v
                    for q, vs, fs in zip(kpts, orbitals, occupations)
                    for v, f in zip(vs, fs)
                )
                for u in us
            ]
            for k, us in zip(target_kpts, targets)
        ]
    )


def close(got, expected, tolerance=1e-12):
    assert np.shape(got) == np.shape(expected)
    assert np.abs(np.asarray(got) - expected).max() <= tolerance * np.abs(expected).max()


def gaussian(shape, lengths, free_axes):
    places = np.meshgrid(
        *((np.arange(n) / n - 0.49) * a for n, a in zip(shape, lengths)), indexing="ij"
    )
    r = np.sqrt(sum(places[a] ** 2 for a in free_axes))
    return r, np.exp(-(r**2)) / np.pi ** (len(free_axes) / 2)


@pytest.fixture(params=os.environ.get("PSA_TEST_BACKENDS", "cpu").split())
def solver(request):
    with psa.Solver(SHAPE, SKEW, True, backend=request.param) as made:
        yield made


def test_free_gaussian():
    r, density = gaussian((36, 40, 45), (11, 12, 13), (0, 1, 2))
    potential, energy = psa.Solver(r.shape, (11, 12, 13), False, backend="cpu").solve(density)
    close(potential, erf(r) / r, 1e-9)
    close(energy, 1 / math.sqrt(2 * math.pi), 1e-9)


@pytest.mark.parametrize("axis", range(3))
def test_sheet_across_each_axis(axis):
    shape, lengths = np.roll((40, 4, 6), axis), np.roll((12, 2, 3), axis)
    r, density = gaussian(shape, lengths, [axis])
    potential = (
        psa.Solver(shape, lengths, np.arange(3) != axis, backend="cpu").solve(density).potential
    )
    close(potential, -2 * np.pi * (r * erf(r) + density), 1e-9)


def test_skew_cell_with_field_stress_and_solvent(solver):
    density = noise()
    density -= density.mean()
    close(solver.solve(density).potential, convolved(density, coulomb()).real)
    close(solver.solve(density * (1 + 2j)).potential, convolved(density, coulomb()) * (1 + 2j))
    close(
        solver.field(density),
        convolved(density, -1j * np.moveaxis(wave_vectors(), -1, 0) * coulomb()).real,
    )
    strain, energies = np.array([[1, 2, 0], [2, -1, 3], [0, 3, 4]]) * 1e-6, []
    stress = solver.stress(density)
    for sign in (1, -1):
        stretch = np.eye(3) + sign * strain
        solver.update(SKEW @ stretch)
        energies.append(solver.solve(density / np.linalg.det(stretch)).energy)
    close((stress * strain).sum() * DV * density.size, (energies[0] - energies[1]) / 2, 1e-6)


def test_solvent():
    solver, density = psa.Solver(SHAPE, (3, 4, 5), True, backend="cpu"), noise()
    potential = solver.solve_solvent(density, np.full(SHAPE, 4), np.full(SHAPE, 0.8)).potential
    close(
        potential,
        convolved(
            density, 4 * np.pi / (4 * (wave_vectors(0, np.diag([3, 4, 5])) ** 2).sum(-1) + 0.8)
        ).real,
        1e-9,
    )
    with pytest.raises(psa.NotConvergedError):
        solver.solve_solvent(density - density.mean(), 2 + np.tanh(density), max_iterations=1)


def test_exchange_at_gamma(solver):
    orbitals, occupations, gamma = noise(3), [2, 1, 0.5], np.zeros((1, 3))
    expected = 0.25 * fock([orbitals], gamma, [orbitals], gamma, [occupations])[0].real
    result = solver.exchange(orbitals, occupations, scale=0.25)
    close(result.gradients, expected)
    close(result.energy, DV / 2 * np.einsum("i,ixyz,ixyz", occupations, orbitals, expected))
    assert solver.exchange(orbitals, gradients=False).gradients is None
    assert "too few pairs" in solver.exchange(orbitals, tolerance=1e-3).choice


@pytest.mark.parametrize(
    "kernel", [None, lambda shift: coulomb(shift) * (abs(frequencies()).max(-1) < 3)]
)
def test_exchange_on_a_mesh_and_off_it(kernel):
    solver = psa.Solver(
        SHAPE, SKEW, True, backend="cpu", **({"kernel": kernel} if kernel else {"g0": "neutral"})
    )
    kpts, orbitals = (
        np.array([[0, 0, 0], [1 / 3, 0, 0], [-1 / 3, 0, 0]]),
        noise(3, 2, is_complex=True),
    )
    occupations = np.array([[1, 0.5], [1, 0.2], [0.7, 0]])
    close(
        solver.exchange(orbitals, occupations, kpts=kpts).gradients,
        fock(orbitals, kpts, orbitals, kpts, occupations / 3),
    )
    band, on = np.array([[0.1, 0.2, -0.05]]), noise(1, 4)
    close(
        solver.exchange(orbitals, occupations, kpts=kpts, on=on, on_kpts=band).gradients,
        fock(on, band, orbitals, kpts, occupations / 3),
    )


def test_options_for_each_axis():
    density, kpts = noise(is_complex=True), [[0, 0, 0], [0.5, 0, 0]]
    close(
        psa.Solver(SHAPE, SKEW, True, backend="cpu", shift=(0.1, 0.2, 0.3))
        .solve(density)
        .potential,
        convolved(density, coulomb(np.array([0.1, 0.2, 0.3]))),
    )
    assert (
        psa.Solver(SHAPE, SKEW, True, backend="cpu", g0="ewald", kmesh=(2, 1, 1))
        .exchange(noise(2, 1), kpts=kpts)
        .energy
        < 0
    )
    with pytest.raises(ValueError, match="not on one mesh"):
        psa.Solver(SHAPE, SKEW, True, backend="cpu", g0="ewald", kmesh=(1, 1, 2)).exchange(
            noise(2, 1), kpts=kpts
        )
    assert psa.Solver(SHAPE, 4, False, backend="cpu", padded=(14, 16, 20)).padded == (14, 16, 20)


def test_spinors_stress_and_precision():
    solver, orbitals = psa.Solver(SHAPE, SKEW, True, backend="cpu"), noise(2)
    energy = solver.exchange(orbitals).energy
    close(
        solver.exchange(np.stack([0.6 * orbitals, 0.8j * orbitals], 1), spinors=True).energy, energy
    )
    close(np.trace(solver.exchange_stress(orbitals)) * DV * math.prod(SHAPE), -energy)
    mixed = (
        psa.Solver(SHAPE, SKEW, True, backend="cpu", precision="mixed").exchange(orbitals).energy
    )
    assert 0 < abs(mixed / energy - 1) < 1e-6


def test_tolerance_with_numpys_own_blas():
    shape, count = (200, 12, 12), 64
    distance = (np.arange(200) - 200 / count * np.arange(count)[:, None] + 100) % 200 - 100
    local = np.exp(-np.hypot(distance, 1))[..., None, None] * np.ones(shape)
    orbitals = np.tensordot(
        np.linalg.qr(np.random.default_rng(1).normal(size=(count, count)))[0], local, 1
    )
    solver = psa.Solver(shape, (60, 4, 4), True, backend="cpu", exact_below=0)
    exact, result = solver.exchange(orbitals).gradients, solver.exchange(orbitals, tolerance=1e-3)
    error = np.linalg.norm(result.gradients - exact) / np.linalg.norm(exact)
    assert (
        result.reason == ""
        and result.share < 0.5
        and error < 1e-3
        and 1 / 3 < result.error / error < 3
    )


def test_layouts_and_dtypes_are_converted(solver):
    density = np.round(50 * noise())
    expected = solver.solve(density).potential
    frozen = density.copy()
    frozen.flags.writeable = False
    odd = np.frombuffer(b" " + density.tobytes(), offset=1).reshape(SHAPE)
    for same in (
        np.asfortranarray(density),
        density[::-1].copy()[::-1],
        np.repeat(density, 2, 2)[..., ::2],
        density.astype(">f8"),
        density.astype(np.float32),
        density.astype(int),
        density.tolist(),
        frozen,
        odd,
    ):
        assert np.array_equal(solver.solve(same).potential, expected)


@pytest.mark.parametrize(
    ("words", "act"),
    [
        ("has the shape", lambda s: s.solve(noise().T)),
        ("must be real", lambda s: s.field(noise(is_complex=True))),
        ("array of numbers", lambda s: s.solve(np.full(SHAPE, "a"))),
        ("masked", lambda s: s.solve(np.ma.masked_less(noise(), 0))),
        ("bands, 6, 8, 9", lambda s: s.exchange(noise())),
        ("occupations", lambda s: s.exchange(noise(3), [1, 2])),
        ("k-points of", lambda s: s.exchange(noise(2, 1), kpts=[[0, 0, 0]])),
        ("tolerance is -1", lambda s: s.exchange(noise(2), tolerance=-1)),
        ("kmesh", lambda s: s.update(mesh_x=2)),
        ("omgea", lambda s: psa.Solver(SHAPE, SKEW, True, omgea=1)),
        ("three lengths", lambda s: psa.Solver((4, 4), SKEW, True)),
        ("pbc", lambda s: psa.Solver(SHAPE, SKEW, "free")),
        ("angstrom", lambda s: psa.Solver(SHAPE, pytest.importorskip("ase.cell").Cell(SKEW), True)),
        ("right dtype", lambda s: library.call("next_fast_length", 5, np.zeros(1))),
    ],
)
def test_refusals(words, act):
    with pytest.raises(psa.ArgumentError, match=words):
        act(psa.Solver(SHAPE, SKEW, True, backend="cpu"))


def test_lifetimes():
    solver = psa.Solver(SHAPE, SKEW, True, backend="cpu")
    result, context = solver.exchange(noise(2)), solver._device.context
    with pytest.raises(TypeError):
        pickle.dumps(solver)
    with pytest.raises(psa.ArgumentError, match="in a call"):
        solver.exchange(noise(2), progress=lambda *_: solver.close())
    solver.cycle = solver
    solver = None
    gc.collect()
    with pytest.raises(psa.ArgumentError):
        library.call("context_synchronize", context)
    assert np.isfinite(result.gradients).all()
    with psa.Solver(SHAPE, SKEW, True, backend="cpu") as closed:
        closed.close()
    with pytest.raises(psa.ArgumentError, match="closed"):
        closed.solve(noise())


def test_ctrl_c_stops_a_call_and_leaves_the_solver_whole():
    solver, seen = psa.Solver(SHAPE, SKEW, True, backend="cpu"), []
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        solver.exchange(
            noise(60),
            progress=lambda done, _: (seen.append(done), os.kill(os.getpid(), signal.SIGINT)),
        )
    assert len(seen) == 1 and signal.signal(signal.SIGINT, handler) is signal.default_int_handler
    thread = threading.Thread(
        target=solver.exchange,
        args=[noise(60)],
        kwargs={"progress": lambda done, _: seen.append(done)},
    )
    thread.start()
    thread.join()
    assert seen[-1] == 60 * 61 // 2


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_drawn_on_a_terminal_alone(monkeypatch, is_terminal):
    monkeypatch.setattr(
        sys, "stderr", type("Stream", (io.StringIO,), {"isatty": lambda _: is_terminal})()
    )
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    psa.Solver(SHAPE, SKEW, True, backend="cpu").exchange(noise(20))
    assert ("of 210 pairs" in sys.stderr.getvalue()) == is_terminal


def foreign_array(package, device):
    module = pytest.importorskip(package)
    if package == "jax":
        module.config.update("jax_enable_x64", True)
        if device == "gpu" and module.default_backend() == "cpu":
            pytest.skip("JAX has no GPU")
        return lambda a: module.device_put(a, module.devices(device)[0])
    if package == "torch" and device == "gpu" and not module.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return (
        module.asarray
        if package == "cupy"
        else lambda a: module.asarray(a, device=device.replace("gpu", "cuda"))
    )


@pytest.mark.parametrize(
    ("package", "device"),
    [("jax", "cpu"), ("torch", "cpu"), ("jax", "gpu"), ("torch", "gpu"), ("cupy", "gpu")],
)
def test_foreign_arrays_come_back_as_their_own_kind(package, device):
    make, solver = foreign_array(package, device), psa.Solver(SHAPE, SKEW, True, backend=device)
    orbitals = noise(3, is_complex=True)
    given = make(orbitals.swapaxes(1, 2).copy()).swapaxes(1, 2).conj()
    results = [
        solver.exchange(given).gradients,
        solver.solve(given[1]).potential,
        solver.solve(given[2]).potential,
        solver.field(given[2].real),
    ]
    expected = [
        solver.exchange(orbitals.conj()).gradients,
        *convolved(orbitals[1:].conj(), coulomb()),
        solver.field(orbitals[2].real),
    ]
    for result, values in zip(results, expected):
        assert type(result) is type(given)
        close(np.array(result.tolist()), values)


def test_array_on_another_device_is_refused():
    solver = psa.Solver(SHAPE, SKEW, True, backend="cpu")
    elsewhere = type("Array", (), {"__dlpack_device__": lambda _: (2, 1)})()
    with pytest.raises(psa.ArgumentError, match="on cuda device 1, but the solver on cpu"):
        solver._device._view_dlpack("density", elsewhere, False)
