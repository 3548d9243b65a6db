"""python -m psolveraccel solve FILE --boundary free|wire|surface|periodic"""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from . import Error, Solver, inspection, version

EXAMPLE = "example: python -m psolveraccel solve density.cube --boundary surface --plot v.png"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m psolveraccel", epilog=EXAMPLE)
    parser.add_argument("--version", action="version", version=f"psolveraccel {version()}")
    about = "the Hartree energy and potential of a density"
    solve = parser.add_subparsers(dest="command", required=True).add_parser(
        "solve", help=about, description=about, epilog=EXAMPLE
    )
    solve.add_argument(
        "file",
        type=Path,
        help="a Gaussian cube, a CHGCAR of VASP's or an XSF file, which may be compressed (.gz, .bz2 or .xz)",
    )
    solve.add_argument(
        "--boundary",
        required=True,
        type=str.lower,
        choices=["free", "wire", "surface", "periodic"],
        help="the files do not say",
    )
    solve.add_argument(
        "--axis",
        default="z",
        type=str.lower,
        choices=["x", "y", "z"],
        help="the file's first, second or third axis: along a wire, across a surface, and of the plot (default: z)",
    )
    solve.add_argument(
        "--unit",
        type=str.lower,
        choices=["bohr", "angstrom"],
        help="the values are electrons per cube of this (default: the format's own; in XSF, the one that gives a whole charge)",
    )
    solve.add_argument("--potential", type=Path, metavar="FILE", help="write it, as a cube file")
    solve.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw its planar average: .png, .svg or .pdf"
    )
    solve.add_argument(
        "--backend",
        default="auto",
        help="auto, gpu, cuda, hip, opencl or cpu (default: auto, a GPU if there is one)",
    )
    return parser.parse_args()


@contextlib.contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        yield Path(folder, path.name)
        Path(folder, path.name).replace(path)


def warn(message: str | None) -> None:
    if message:
        print(f"warning: {message}", file=sys.stderr)


def one_period(values: np.ndarray, pbc: list[bool]) -> np.ndarray:
    for axis, repeats in enumerate(inspection.repeating_axes(values, pbc)):
        name = "xyz"[axis]
        if repeats:
            print(
                f"note: the last plane along {name} repeats the first, and is left out",
                file=sys.stderr,
            )
            values = np.delete(values, -1, axis)
        elif repeats is None:
            warn(
                f"the last plane along {name} equals the first, and is kept: if the file repeats it, the cell is one step too long"
            )
    return values


def plot(path: Path, potential: np.ndarray, cell: np.ndarray, axis: int) -> None:
    from matplotlib.figure import Figure

    height = 1 / np.linalg.norm(np.linalg.inv(cell)[:, axis])
    average = np.moveaxis(potential, axis, 0).mean(axis=(1, 2))
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(np.linspace(0, height, len(average), endpoint=False), average)
    axes.set(xlabel=f"distance along {'xyz'[axis]} (bohr)", ylabel="planar average of V (hartree)")
    figure.savefig(path, format=path.suffix[1:] or "png")


def solve(arguments: argparse.Namespace) -> None:
    from . import density_files

    paths = [p.resolve() for p in (arguments.file, arguments.potential, arguments.plot) if p]
    if len(set(paths)) < len(paths):
        raise ValueError("the density, the potential and the plot need a file each")
    axis, density = "xyz".index(arguments.axis), density_files.read(arguments.file)
    pbc = [
        {"free": False, "wire": a == axis, "surface": a != axis, "periodic": True}[
            arguments.boundary
        ]
        for a in range(3)
    ]
    values = density.values if density.is_one_period else one_period(density.values, pbc)
    cell = density.steps * np.reshape(values.shape, (3, 1))
    volume_element = abs(np.linalg.det(density.steps))
    unit, electrons = arguments.unit or density.unit, density.atoms.numbers.sum()
    if unit is None:
        total = abs(values.sum()) * volume_element
        unit = inspection.unit_of(
            {name: total * factor for name, factor in density_files.UNITS.items()}, electrons
        )
        print(
            f"note: the values are taken as electrons per cubic {unit}, which gives a whole charge",
            file=sys.stderr,
        )
    values = values * density_files.UNITS[unit]
    warn(
        inspection.other_contents(values, volume_element, density.comments)
        or inspection.doubtful_charge(values, volume_element, electrons)
    )
    for message in inspection.cut_faces(values, pbc):
        warn(message)
    potential, energy = Solver(values.shape, cell, pbc, backend=arguments.backend).solve(values)
    print(f"charge = {values.sum() * volume_element:.10f}")
    print(f"hartree energy = {energy:.10f}")
    if arguments.potential:
        with written_whole(arguments.potential) as path:
            density_files.write_cube(
                density,
                potential[np.ix_(*map(np.mod, map(np.arange, density.values.shape), values.shape))],
                path,
                f"Hartree potential in hartree, {arguments.boundary} boundary",
            )
    if arguments.plot:
        with written_whole(arguments.plot) as path:
            plot(path, potential, cell, axis)


def main() -> None:
    try:
        solve(parse())
    except ModuleNotFoundError as error:
        sys.exit(
            f"{error}: this needs ASE, and a plot Matplotlib (pip install 'psolveraccel[cube]')"
        )
    except (Error, OSError, ValueError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
