"""Densities from cube files, through ASE."""

from __future__ import annotations

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ase.io.cube import read_cube
from ase.units import Bohr

# Fortran drops the E of an exponent with three digits, and a wide field leaves no space before a sign.
BARE_EXPONENT = re.compile(r"(\.\d+)([-+]\d{3})(?![\d.])")
RUN_TOGETHER = re.compile(r"(?<=\d)-")


@dataclass(frozen=True)
class Cube:
    """`atoms` and `origin` are as ASE has them."""

    values: np.ndarray
    atoms: Any
    origin: np.ndarray
    comments: str

    @property
    def steps(self) -> np.ndarray:
        return np.array(self.atoms.cell / Bohr / np.reshape(self.values.shape, (3, 1)))


def _check_header(lines: list[str]) -> None:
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


def read(path: Path) -> Cube:
    lines = path.read_text(encoding="utf-8-sig", errors="replace").split("\n", 6)
    try:
        _check_header(lines)
        body = RUN_TOGETHER.sub(
            " -", BARE_EXPONENT.sub(r"\1E\2", lines[6].upper().replace("D", "E"))
        )
        comment = lines[1] if "castep2cube" in lines[1] else ""
        found = read_cube(io.StringIO("\n".join(["", comment, *lines[2:6], body])))
        if len(found["datas"]) > 1:
            raise ValueError(f"it has {len(found['datas'])} values for each point")
        if not np.isfinite(found["data"]).all():
            raise ValueError("a value is not finite")
    except (ValueError, IndexError, KeyError) as error:
        cause = re.sub(
            r"cannot reshape array of size (\d+) into shape",
            r"it has \1 values for a grid of",
            str(error),
        )
        raise ValueError(f"cannot read {path} as a cube file of a density: {cause[:200]}") from None
    return Cube(found["data"], found["atoms"], found["origin"], "\n".join(lines[:2]))


def _header_line(count: int, numbers: Any) -> str:
    return f"{count:5d}" + "".join(f"{number:12.6f}" for number in numbers) + "\n"


def write(like: Cube, values: np.ndarray, path: Path, comment: str) -> None:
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
