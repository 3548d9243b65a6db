"""Writes the files that follow from the public headers, the option table and the DFTs' writer.

Each comes from its namesake under templates/, in which a $name stands for a generated part."""

import argparse
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from string import Template

from . import c_files, fortran, pages, python
from .header import HeaderError, read_header

TEMPLATES = Path(__file__).parent / "templates"


def filled(name: str, parts: Callable[[str], dict[str, str]]) -> tuple[str, str]:
    source = TEMPLATES / f"{Path(name).name}.in"
    template = source.read_text(encoding="utf-8")
    notice = f"Made by `make generate`, from tools/generate/templates/{source.name}."
    return name, Template(template).substitute(parts(template), notice=notice)


def output_of(*command: Path | str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def generated(top: Path, build: Path | None) -> Iterator[tuple[str, str]]:
    headers = [read_header(path) for path in sorted(top.glob("include/*.h"))]
    calls = [call for header in headers for call in header.calls]
    for header in headers:
        yield filled(f"fortran/{header.name}.f90", partial(fortran.parts, header))
        yield filled(f"stubs/{header.name}_stubs.c", partial(c_files.stub_parts, header))
    yield filled("python/psolveraccel/binding.py", lambda _: python.parts(headers[0]))
    yield filled("lib/symbols.map", lambda _: c_files.symbol_parts(calls))
    yield filled("docs/reference.md", lambda _: {h.name: pages.reference(h) for h in headers})
    if build is not None:
        listing = output_of(build / "tools/psolver-accel", "options", "--json")
        yield filled("docs/options.md", lambda _: pages.option_parts(listing))
        dfts = output_of(build / "tools/generate/butterflies")
        yield filled("lib/routes/cpu/passes/butterflies.h", lambda _: {"dfts": dfts})


def main() -> int:
    parser = argparse.ArgumentParser(prog="generate", description=__doc__)
    parser.add_argument("top", type=Path, help="the top of the source tree")
    parser.add_argument("--build", type=Path, help="a build of it, for what C programs print")
    parser.add_argument("--check", action="store_true", help="write nothing; fail if one is stale")
    arguments = parser.parse_args()
    try:
        files = dict(generated(arguments.top, arguments.build))
    except HeaderError as error:
        print(error, file=sys.stderr)
        return 1
    stale = {
        path: text
        for name, text in files.items()
        if not (path := arguments.top / name).exists() or path.read_text(encoding="utf-8") != text
    }
    for path, text in stale.items():
        if arguments.check:
            print(f"{path} is stale: run make generate", file=sys.stderr)
        else:
            path.write_text(text, encoding="utf-8")
    return int(arguments.check and bool(stale))


sys.exit(main())
