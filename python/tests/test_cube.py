"""python -m psolveraccel solve, on a Gaussian whose energy is known."""

import math
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("ase")
from ase.io.cube import read_cube_data

import psolveraccel
from psolveraccel.__main__ import main

SHAPE, STEP = (28, 30, 33), 0.25
RADIUS = np.sqrt(
    sum(np.meshgrid(*(((np.arange(n) - n / 2 + 0.1) * STEP) ** 2 for n in SHAPE), indexing="ij"))
)
DENSITY = 2 * (2 / np.pi) ** 1.5 * np.exp(-2 * RADIUS**2)
ENERGY = 4 / math.sqrt(math.pi)


def fortran(value, digits=2):
    """E13.5, or E13.5E3. Past two digits the first leaves out the E."""
    mantissa, exponent = f"{abs(value):.4e}".split("e")
    power = f"{int(exponent) + 1:+0{digits + 1}d}"
    return f"{'-' * (value < 0)}0.{mantissa.replace('.', '')}{'E' * (len(power) == digits + 1)}{power}".rjust(
        13
    )


def cube(
    number=lambda v: f"{v:13.5E}", comments="water\ndensity", atoms="    1", more="", has_rows=True
):
    values = DENSITY.copy()
    values[0, 0, :3] = 1e-120, -1e-30, -1e-105
    lines = [comments, f"{atoms}   -1.000000    0.000000    0.500000{more}"]
    lines += [
        f"{n:5}" + "".join(f"{x:12.6f}" for x in row) for n, row in zip(SHAPE, STEP * np.eye(3))
    ]
    lines.append("    2    2.000000    2.500000    3.750000    4.600000")
    for row in values.reshape(-1, SHAPE[2] if has_rows else values.size).tolist():
        lines += ["".join(map(number, row[i : i + 6])) for i in range(0, len(row), 6)]
    return "\n".join(lines) + "\n"


@pytest.fixture
def solve(tmp_path, monkeypatch, capsys):
    def run(content, *arguments):
        (tmp_path / "rho.cube").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(
            sys,
            "argv",
            ["", "solve", "rho.cube", "--backend", "cpu", *(arguments or ("--boundary", "free"))],
        )
        main()
        out, err = capsys.readouterr()
        return [float(line.split("=")[1]) for line in out.splitlines()], err

    return run


@pytest.mark.parametrize(
    "write",
    [
        lambda: cube(more="    1"),
        lambda: cube(fortran, has_rows=False),
        lambda: cube(lambda v: fortran(v, 3), "-Quickstep-\n ELECTRON DENSITY"),
        lambda: cube(
            lambda v: f"{v:14.5E}".replace("E", "D"),
            "\nOUTER LOOP: X, MIDDLE LOOP: Y, INNER LOOP: Z",
        ),
        lambda: cube().replace("\n", "\r\n").encode("utf-8-sig"),
        lambda: cube(comments="café\nÅ").encode("latin-1"),
    ],
)
def test_files_as_programs_write_them(solve, write):
    printed, warnings = solve(write())
    assert np.allclose(printed, [2, ENERGY], rtol=2e-5, atol=0) and not warnings


@pytest.mark.parametrize(
    ("words", "write"),
    [
        ("values for a grid of", lambda: cube()[:-130]),
        ("orbitals", lambda: cube(atoms="   -1")),
        ("angstrom", lambda: cube().replace("\n   28", "\n  -28")),
        ("order", lambda: cube(comments="\nOUTER LOOP: Z, MIDDLE LOOP: Y, INNER LOOP: X")),
        ("not finite", lambda: cube().replace("1.00000E-120", "NaN")),
        ("header", lambda: ""),
    ],
)
def test_bad_files_name_the_cause(solve, words, write):
    with pytest.raises(SystemExit, match=words):
        solve(write())


def test_potential_plot_and_warning(solve, tmp_path):
    solve(cube(), "--boundary", "Free", "--potential", "v.cube", "--plot", "v.svg")
    potential, atoms = read_cube_data(tmp_path / "v.cube")
    assert (
        np.allclose(
            potential, 2 * np.vectorize(math.erf)(math.sqrt(2) * RADIUS) / RADIUS, rtol=1e-4
        )
        and atoms.numbers[0] == 2
    )
    assert "<svg" in (tmp_path / "v.svg").read_text()
    cut = cube().replace("1.00000E-120", "1.00000E-002")
    assert [
        f"along {a}" in solve(cut, "--boundary", "surface", "--axis", "y")[1] for a in "xyz"
    ] == [False, True, False]
    assert [f"along {a}" in solve(cut, "--boundary", "wire")[1] for a in "xyz"] == [
        True,
        True,
        False,
    ]
    with pytest.raises(SystemExit, match="a file each"):
        solve(cube(), "--boundary", "free", "--potential", "./rho.cube")


def test_boundary_is_required():
    done = subprocess.run(
        [sys.executable, "-m", "psolveraccel", "solve", "a.cube"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2 and "--boundary" in done.stderr


def test_version_and_help():
    def said(*arguments):
        command = [sys.executable, "-m", "psolveraccel", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    assert said("--version").split() == ["psolveraccel", psolveraccel.__version__]
    assert all(word in said("solve", "--help") for word in ("opencl", "cube", "example:"))


def cube_of(values, steps, electrons=0, comment="density"):
    lines = [comment, "", "    1    0.0    0.0    0.0"]
    lines += [f"{n} {x:.6f} {y:.6f} {z:.6f}" for n, (x, y, z) in zip(values.shape, steps)]
    return "\n".join([*lines, f"{electrons} 0 0 0 0", *(f"{v:.5E}" for v in values.flat), ""])


def test_the_potential_is_six_values_to_a_line(solve, tmp_path):
    solve(cube(), "--boundary", "free", "--potential", "v.cube")
    lines = (tmp_path / "v.cube").read_text().splitlines()[7:]
    assert [len(line) for line in lines] == [78, 78, 78, 78, 78, 39] * SHAPE[0] * SHAPE[1]
    fields = [float(line[i : i + 13]) for line in lines for i in range(0, len(line), 13)]
    assert np.array_equal(fields, read_cube_data(tmp_path / "v.cube")[0].ravel())


@pytest.mark.parametrize("offset", [0, 0.5, 0.3])
@pytest.mark.parametrize("is_repeated", [False, True])
def test_planes_that_repeat_and_planes_that_only_mirror(solve, tmp_path, offset, is_repeated):
    """A cosine along each of two axes of a cube of side 6."""
    wave = np.cos(2 * np.pi * (np.arange(12 + is_repeated) + offset) / 12)
    values = 3 + wave[:, None, None] + wave[:, None] + 0 * wave
    content = cube_of(values, np.eye(3) / 2)
    printed, said = solve(content, "--boundary", "periodic", "--potential", "v.cube")
    assert np.allclose(printed, [648, 2 * 1944 / np.pi], rtol=1e-5)
    assert said.count("repeats the first") == 3 * is_repeated and "warning" not in said
    assert np.allclose(read_cube_data(tmp_path / "v.cube")[0], (values - 3) * 36 / np.pi, atol=1e-3)


def test_steps_that_were_rounded_are_no_tilt(solve):
    steps = [(1, -1, 0), (1, 1, -2), (1, 1, 1)] / np.sqrt([[2], [6], [3]]) * 0.2
    tilted, upright = (
        solve(cube_of(DENSITY, rows), "--boundary", "surface")[0] for rows in (steps, np.eye(3) / 5)
    )
    assert np.allclose(tilted, upright, rtol=3e-5)
    with pytest.raises(SystemExit, match="vector c is on a free axis"):
        solve(cube_of(DENSITY, steps + [[0], [0], [1e-3]] * steps[0]), "--boundary", "surface")


@pytest.mark.parametrize(
    ("kind", "points", "settings", "words"),
    [
        ("orbital", 40, {}, "orbital"),
        ("mep", 16, {}, "potential"),
        ("density", 41, {}, "10.97 electrons, and the file's neutral atoms have 10"),
        ("density", 40, {}, "too coarse"),
        ("density", 41, {"basis": "gth-szv", "pseudo": "gth-pade"}, None),
        ("density", 50, {"basis": "gth-szv", "pseudo": "gth-pade", "charge": 2}, None),
    ],
)
def test_what_a_real_file_seems_to_hold(solve, tmp_path, kind, points, settings, words):
    pyscf = pytest.importorskip("pyscf")
    from pyscf.tools import cubegen

    mol = pyscf.M(atom="O 0 0 0; H 0.757 0.586 0; H -0.757 0.586 0", verbose=0, **settings)
    mf = mol.RHF().run()
    given = mf.mo_coeff[:, 4] if kind == "orbital" else mf.make_rdm1()
    getattr(cubegen, kind)(mol, str(tmp_path / "a"), given, points, points, points, margin=6)
    text = (tmp_path / "a").read_text()
    for content in (text, "\n\n" + text.split("\n", 2)[2]):
        said = solve(content)[1]
        assert (words in said.lower()) if words else not said


def test_an_anion_passes_and_another_unit_does_not(solve):
    assert not solve(cube_of(DENSITY, STEP * np.eye(3), 1))[1]
    assert "cubic bohr" in solve(cube_of(DENSITY / 0.529177**3, STEP * np.eye(3), 2))[1]
