"""python -m psolveraccel solve, on a Gaussian whose energy is known."""

import gzip
import io
import math
import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("ase")
from ase import Atoms
from ase.io.cube import read_cube_data
from ase.io.xsf import write_xsf
from ase.units import Bohr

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
    def run(content, *arguments, name="rho.cube"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(
            sys,
            "argv",
            ["", "solve", name, "--backend", "cpu", *(arguments or ("--boundary", "free"))],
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
    assert all(
        word in said("solve", "--help")
        for word in ("opencl", "cube", "CHGCAR", "XSF", ".gz", "example:")
    )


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
    other = cube_of(DENSITY / Bohr**3, STEP * np.eye(3), 2)
    assert "--unit" in solve(other)[1]
    assert np.allclose(
        solve(other, "--boundary", "free", "--unit", "Angstrom")[0], [2, ENERGY], rtol=2e-5
    )


# Eight electrons in a skew cell, with one wave along each axis, of another height.
CELL, POINTS, HEIGHTS = np.array([[6, 0, 0], [1, 7, 0], [0.5, -1, 5]]), (6, 8, 10), (0.5, 0.3, 0.1)
VOLUME = np.linalg.det(CELL)
WAVES_ENERGY = 16 / np.pi / VOLUME * (np.square(HEIGHTS) / (np.linalg.inv(CELL) ** 2).sum(0)).sum()


def waves(more=0, offset=0.3):
    places = np.meshgrid(*((np.arange(n + more) + offset) / n for n in POINTS), indexing="ij")
    return 8 / VOLUME * (1 + sum(h * np.cos(2 * np.pi * x) for h, x in zip(HEIGHTS, places)))


def rows(array, width=3):
    flat = np.ravel(array)
    return "".join(
        "".join(f" {v:.10E}" for v in flat[i : i + width]) + "\n"
        for i in range(0, flat.size, width)
    )


def chgcar(values=None, elements="Si\n", after=""):
    grid = "  6  8  10\n" + rows((waves() if values is None else values).T * VOLUME, 5)
    header = f"unknown system\n 2.0\n{rows(CELL * Bohr / 2)}{elements} 2\nDirect\n0 0 0\n0.25 0.25 0.25\n \n"
    return header + grid + after.replace("GRID", "  6  8  10\n" + rows(waves() / 9, 5))


CRYSTAL = f"# a comment\nCRYSTAL\nPRIMVEC\n{rows(CELL * Bohr)}PRIMCOORD\n2 1\n"


def xsf(values, spans=CELL, start=CRYSTAL):
    grid = "{} {} {}\n0 0 0\n".format(*values.shape) + rows(spans * Bohr) + rows(values.T, 6)
    return f"{start}Si 0 0 0\n14 1 1 1\nBEGIN_BLOCK_DATAGRID_3D\nrho\nBEGIN_DATAGRID_3D_rho\n{grid}END_DATAGRID_3D\nEND_BLOCK_DATAGRID_3D\n"


def xsf_of_ase():
    file = io.StringIO()
    write_xsf(file, [Atoms("Si2", cell=CELL * Bohr, pbc=True)], waves() / Bohr**3)
    return file.getvalue()


AUGMENTATION = "augmentation occupancies   1   2\n  0.27E+00 -0.33E-01\n"


@pytest.mark.parametrize(
    ("name", "write"),
    [
        (
            "a.cube.gz",
            lambda: gzip.compress(cube_of(waves(), CELL / np.reshape(POINTS, (3, 1))).encode()),
        ),
        ("CHGCAR", chgcar),
        ("CHGCAR", lambda: chgcar(elements="").replace("unknown system", "H2O")),
        ("CHGCAR", lambda: chgcar(waves(offset=0.5))),
        ("CHGCAR", lambda: chgcar(after=f"{AUGMENTATION} 0.6 0.6\nGRID{AUGMENTATION}")),
        ("CHG", lambda: chgcar(waves() / 2) + chgcar()),
        ("CHG", lambda: chgcar(after="GRID" * 3)),
        (
            "si.dat",
            lambda: chgcar(elements="Si_sv/6a2f\n").replace("\n", "\r\n").encode("utf-8-sig"),
        ),
        ("CHGCAR.gz", lambda: gzip.compress(chgcar(after=AUGMENTATION).encode())),
        ("a.xsf", lambda: xsf(waves(1))),
        ("a.xsf", lambda: xsf(waves(1) / Bohr**3).replace("BEGIN_DATA", "DATA")),
        ("a.xsf", lambda: xsf(waves(1), start="MOLECULE\nATOMS\n")),
        ("a.xsf", lambda: xsf(waves())),
        ("a.xsf", lambda: xsf(waves(), CELL * (1 - 1 / np.reshape(POINTS, (3, 1))))),
        ("a.xsf", xsf_of_ase),
        ("a.xsf.gz", lambda: gzip.compress(xsf(waves(1)).replace("\n", "\r\n").encode())),
    ],
)
def test_each_format_gives_the_same(solve, name, write):
    printed, said = solve(write(), "--boundary", "periodic", "--potential", "v.cube", name=name)
    assert np.allclose(printed, [8, WAVES_ENERGY], rtol=2e-5, atol=0) and "warning" not in said
    assert ("electrons per cubic" in said) == ("xsf" in name)


@pytest.mark.parametrize(
    ("words", "name", "write"),
    [
        ("CHGCAR: its grid ends early", "CHGCAR", lambda: chgcar()[:-200]),
        ("form of a POSCAR", "CHGCAR", lambda: chgcar().replace("0.25 0.25", "a b")),
        ("XSF file: it needs", "a.xsf", lambda: xsf(waves(1))[:-200]),
        ("2 grids", "a.xsf", lambda: xsf(waves(1)) * 2),
        ("7.200 with --unit bohr or 1.067 with", "a.xsf", lambda: xsf(0.9 * waves(1))),
        ("27.000 with --unit bohr or 4.001 with", "a.xsf", lambda: xsf(27 / 8 * waves(1))),
        (
            "a.gz as a density: Compressed file ended",
            "a.gz",
            lambda: gzip.compress(chgcar().encode())[:-30],
        ),
        ("a.gz as a density: Not a gzipped", "a.gz", chgcar),
    ],
)
def test_bad_files_of_each_format(solve, words, name, write):
    with pytest.raises(SystemExit, match=words):
        solve(write(), "--boundary", "periodic", name=name)
