"""Poisson solves and exact exchange by FFT, on GPUs and CPUs. Units are atomic."""

import importlib
from typing import Any

from .exchange import Exchange, Symmetry
from .library import (
    ArgumentError,
    Error,
    NotConvergedError,
    OutOfMemoryError,
    UnavailableError,
    UnsupportedError,
    version,
)
from .solver import Solution, Solver

__all__ = [
    "ArgumentError",
    "Error",
    "Exchange",
    "NotConvergedError",
    "OutOfMemoryError",
    "Solution",
    "Solver",
    "Symmetry",
    "UnavailableError",
    "UnsupportedError",
    "version",
]


def __getattr__(name: str) -> Any:
    """psolveraccel.pyscf needs PySCF, and the version the C library: each waits for its first use."""
    if name == "__version__":
        return version()
    if name != "pyscf":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(".pyscf", __name__)
