"""Builds the library for a wheel, by its own autotools, and gives an sdist its configure script.

PSOLVERACCEL_CONFIGURE has more arguments for configure. With PSOLVERACCEL_BUNDLE=0 the wheel has no
library, and uses an installed one."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = (
    "configure.ac Makefile.am m4 include lib hosts stubs fortran tools examples tests packaging"
)
MADE_BY_AUTORECONF = "configure Makefile.in aclocal.m4 config.h.in build-aux"
# FFTW would make the wheel GPL, and need that library wherever the wheel goes.
CONFIGURE = (
    "--disable-static --disable-dependency-tracking --without-fftw --without-mpi --without-fortran"
)
# Unpacking changes the files' times, which is no reason to make them again.
NO_REMAKING = "ACLOCAL=: AUTOCONF=: AUTOMAKE=: AUTOHEADER=:"


def copy_sources(root: Path, work: Path) -> None:
    """Only an sdist's configure is known to be as new as its sources."""
    is_sdist = (root / "PKG-INFO").exists()
    names = SOURCES.split() + (MADE_BY_AUTORECONF.split() if is_sdist else [])
    for path in [root / name for name in names] + list(root.glob("*.pc.in")):
        if path.is_dir():
            shutil.copytree(
                path, work / path.name, ignore=shutil.ignore_patterns("*.o", "*.l[oa]", ".libs")
            )
        else:
            shutil.copy(path, work)
    if is_sdist:
        return
    if not all(map(shutil.which, ["autoreconf", "automake", "pkg-config"])):
        raise RuntimeError(
            "building from git needs autoconf, automake, libtool and pkg-config; an sdist does not"
        )
    subprocess.run(["autoreconf", "--install", "--force"], cwd=work, check=True)


def build_library(work: Path) -> Path:
    more = shlex.split(os.environ.get("PSOLVERACCEL_CONFIGURE", ""))
    subprocess.run(["sh", "configure", *CONFIGURE.split(), *more], cwd=work, check=True)
    make = ["make", f"-j{min(os.cpu_count() or 1, 8)}", *NO_REMAKING.split()]
    subprocess.run([*make, "lib/libpsolveraccel.la"], cwd=work, check=True)
    suffix = "dylib" if sys.platform == "darwin" else "so"
    return (work / "lib/.libs" / f"libpsolveraccel.{suffix}").resolve()


class Hook(BuildHookInterface):  # type: ignore[type-arg, unused-ignore]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="psolveraccel-")
        work, included = Path(self.scratch.name), build_data["force_include"]
        if self.target_name == "sdist":
            copy_sources(Path(self.root), work)
            for path in [*map(work.joinpath, MADE_BY_AUTORECONF.split()), *work.glob("m4/l*.m4")]:
                included[str(path)] = str(path.relative_to(work))
        elif os.environ.get("PSOLVERACCEL_BUNDLE") != "0":
            copy_sources(Path(self.root), work)
            included[str(build_library(work))] = "psolveraccel/libpsolveraccel.so"
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data.update(pure_python=False, tag=f"py3-none-{platform}")

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
