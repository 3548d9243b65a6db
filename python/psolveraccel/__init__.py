"""Poisson solves and exact exchange by FFT, on GPUs and CPUs. Units are atomic."""

import importlib
from typing import Any

from .charges import Charges, Species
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
    "Charges",
    "Error",
    "Exchange",
    "NotConvergedError",
    "OutOfMemoryError",
    "Solution",
    "Solver",
    "Species",
    "Symmetry",
    "UnavailableError",
    "UnsupportedError",
    "version",
]


def __getattr__(name: str) -> Any:
    """An adapter needs its host, and the version the C library: each waits for its first use."""
    if name == "__version__":
        return version()
    if name not in ("gpaw", "pyscf"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f".{name}", __name__)
