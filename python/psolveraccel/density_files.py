"""Densities from cube, CHGCAR and XSF files, through ASE; and potentials as cube files."""

from __future__ import annotations

import io
import re
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ase.calculators.vasp import VaspChargeDensity
from ase.io.cube import read_cube
from ase.io.formats import open_with_compression
from ase.io.xsf import read_xsf
from ase.units import Bohr

from . import inspection

# Fortran drops the E of an exponent with three digits, and a wide field leaves no space before a sign.
BARE_EXPONENT = re.compile(r"(\.\d+)([-+]\d{3})(?![\d.])")
DOUBLE_EXPONENT = re.compile(r"(?<=\d)[Dd](?=[-+]?\d)")
RUN_TOGETHER = re.compile(r"(?<=\d)-")

UNITS = {"bohr": 1.0, "angstrom": Bohr**3}  # each in electrons per cubic bohr
SAME_LENGTH = 1e-4  # angstrom


@dataclass(frozen=True)
class Density:
    """`steps` are in bohr, and `atoms` and `origin` as ASE has them. `unit` is None if the format leaves
    it open. A grid that is known to be one period needs no search for repeated planes."""

    values: np.ndarray
    steps: np.ndarray
    atoms: Any
    origin: np.ndarray
    unit: str | None
    is_one_period: bool = False
    comments: str = ""


def _as_python_reads(numbers: str) -> str:
    return RUN_TOGETHER.sub(" -", BARE_EXPONENT.sub(r"\1E\2", DOUBLE_EXPONENT.sub("E", numbers)))


def _steps(cell: Any, counts: Any) -> np.ndarray:
    return np.array(np.array(cell) / Bohr / np.reshape(counts, (3, 1)))


def _cube(text: str) -> Density:
    lines = text.split("\n", 6)
    if len(lines) < 7:
        raise ValueError("it ends within the header")
    if lines[2].split()[0].startswith("-"):
        raise ValueError("its negative count of atoms marks orbitals, and not a density")
    if any(line.split()[0].startswith("-") for line in lines[3:6]):
        raise ValueError(
            "a count of points is negative, which some programs mean as angstrom and some do not"
        )
    if re.findall(r"LOOP: *([XYZ])", lines[1].upper()) not in ([], ["X", "Y", "Z"]):
        raise ValueError("its loops are not in the order X, Y, Z")
    comment = lines[1] if "castep2cube" in lines[1] else ""
    found = read_cube(
        io.StringIO("\n".join(["", comment, *lines[2:6], _as_python_reads(lines[6])]))
    )
    if len(found["datas"]) > 1:
        raise ValueError(f"it has {len(found['datas'])} values for each point")
    values, atoms = found["data"], found["atoms"]
    return Density(
        values,
        _steps(atoms.cell, values.shape),
        atoms,
        found["origin"],
        "bohr",
        comments="\n".join(lines[:2]),
    )


def _chgcar(text: str) -> Density:
    """ASE divides by the volume, and passes over the augmentation and the magnetisation. It needs a
    real file."""
    lines = text.split("\n")
    if (
        lines[5].strip()[:1].isdigit()
    ):  # VASP 4 names no elements, and ASE would guess from the title
        lines.insert(5, "X " * len(lines[5].split()))
    text = _as_python_reads("\n".join(["", *lines[1:]]))
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "CHGCAR")
        plain.write_bytes(text.encode("ascii", "replace"))
        try:
            found = VaspChargeDensity(plain)
        except ValueError:
            raise ValueError("its grid ends early, or has a value that is no number") from None
    if not found.chg:
        raise ValueError("its cell and atoms are not in the form of a POSCAR")
    values, atoms = found.chg[-1], found.atoms[-1]
    return Density(values, _steps(atoms.cell, values.shape), atoms, np.zeros(3), "angstrom", True)


def _xsf(text: str) -> Density:
    """The format's grid has both ends of each span. Programs that write one period without the repeated
    plane give the cell as the span, or one step less, or one more as ASE does."""
    text = re.sub(
        r"(?m)^[ \t]*(?=DATAGRID_3D)", "BEGIN_", re.sub(r"(?m)^[ \t]*MOLECULE\b", "", text)
    )
    if (count := text.count("BEGIN_DATAGRID_3D")) != 1:
        raise ValueError(f"it has {count} grids")
    try:
        values, origin, spans, atoms = read_xsf(io.StringIO(_as_python_reads(text)), read_data=True)
    except (AssertionError, RuntimeError):
        raise ValueError(
            "it needs atoms, and then a whole block DATAGRID_3D with a value for each point"
        ) from None
    cell, counts = atoms.cell.array, np.reshape(values.shape, (3, 1))
    spanned = [
        np.abs(spans - cell * (1 + more / counts)).max() < SAME_LENGTH for more in (0, -1, 1)
    ]
    if not any(spanned):
        return Density(values, _steps(spans, counts - 1), atoms, origin, None)
    if spanned[0] and inspection.ends_as_it_starts(values):
        values = values[:-1, :-1, :-1]
    return Density(values, _steps(cell, values.shape), atoms, origin, None, True)


def read(path: Path) -> Density:
    """Whatever its name. A CHGCAR has a lattice vector on its third line, where a cube has four numbers."""
    kind = "a density"
    try:
        with open_with_compression(str(path), "rb") as file:
            text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace").read()
        if "DATAGRID_3D" in text:
            kind, reader = "an XSF file", _xsf
        elif [len(line.split()) for line in text.split("\n", 5)[2:5]] == [3, 3, 3]:
            kind, reader = "a CHGCAR", _chgcar
        else:
            kind, reader = "a cube file of a density", _cube
        density = reader(text)
        if not np.isfinite(density.values).all():
            raise ValueError("a value is not finite")
    except (ValueError, LookupError, EOFError, OSError, zlib.error) as error:
        cause = re.sub(
            r"cannot reshape array of size (\d+) into shape",
            r"it has \1 values for a grid of",
            str(error),
        )
        raise ValueError(f"cannot read {path} as {kind}: {cause[:200]}") from None
    return density


def _header_line(count: int, numbers: Any) -> str:
    return f"{count:5d}" + "".join(f"{number:12.6f}" for number in numbers) + "\n"


def write_cube(like: Density, values: np.ndarray, path: Path, comment: str) -> None:
    """As Fortran programs read it: 6E13.5, and a new line for each row. ASE puts one value on a line."""
    lines, rest = divmod(values.shape[2], 6)
    row_format = ("%13.5E" * 6 + "\n") * lines + ("%13.5E" * rest + "\n") * (rest > 0)
    with path.open("w", encoding="utf-8") as file:
        file.write(f"{comment}\nOUTER LOOP: X, MIDDLE LOOP: Y, INNER LOOP: Z\n")
        file.write(_header_line(len(like.atoms), like.origin / Bohr))
        file.writelines(map(_header_line, values.shape, like.steps))
        for atom in like.atoms:
            file.write(_header_line(atom.number, [atom.number, *atom.position / Bohr]))
        for row in np.where(np.abs(values) < 1e-99, 0, values).reshape(-1, values.shape[2]):
            file.write(row_format % tuple(row))
