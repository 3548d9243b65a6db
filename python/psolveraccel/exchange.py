"""From arrays of orbitals to the library's descriptor of an exchange."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .arrays import View, numbers
from .library import ArgumentError, call, text


@dataclass(frozen=True)
class Exchange:
    energy: float
    gradients: Any
    """The Fock operator applied to each orbital, in the caller's kind of array; or None."""
    error: float
    """Under a tolerance, the gradients' estimated relative error."""
    share: float
    """Of the exact loop's work, that was done."""
    reason: str
    """Why the exact loop ran in spite of a tolerance."""


@dataclass
class Side:
    """One set of orbitals: [k-point][band][component][grid], without the axes that do not apply."""

    name: str
    orbitals: View
    kpts: Any
    occupations: Any = 1
    weights: Any = 1
    gradients: View | None = None

    def describe(self, pairs: ctypes.c_void_p, side: int, orbital_shape: tuple[int, ...]) -> None:
        shape, leading = self.orbitals.shape, 1 if self.kpts is None else 2
        if shape[leading:] != orbital_shape:
            axes = ", ".join(["k-points", "bands"][-leading:] + list(map(str, orbital_shape)))
            raise ArgumentError(f"{self.name} must have the shape ({axes}): it has {shape}")
        occupations = numbers("occupations", self.occupations, shape[:leading])
        orbitals, gradients = self.orbitals.address, self.gradients.address if self.gradients else 0
        if self.kpts is None:
            call("pairs_set_orbitals", pairs, side, shape[0], orbitals, 0, occupations)
            call("pairs_set_gradients", pairs, side, gradients, 0)
            return
        call("pairs_set_orbitals", pairs, side, 0, 0, 0, None)
        call("pairs_set_gradients", pairs, side, 0, 0)
        kpts = numbers(f"the k-points of {self.name}", self.kpts, (shape[0], 3))[:, ::-1].copy()
        step = math.prod(shape[1:]) * (16 if self.orbitals.is_complex else 8)
        weights = numbers(
            "weights", 1 / max(1, shape[0]) if self.weights is None else self.weights, shape[:1]
        )
        for k, weight in enumerate(weights):
            call(
                "pairs_add_kpoint",
                pairs,
                side,
                kpts[k],
                weight,
                shape[1],
                orbitals + k * step,
                gradients and gradients + k * step,
                0,
                occupations[k],
            )


def needs_complex(kpts: Any) -> bool:
    return kpts is not None and bool(np.any(kpts.tolist() if hasattr(kpts, "tolist") else kpts))


def outcome(pairs: ctypes.c_void_p, energy: float, gradients: Any, tolerance: float) -> Exchange:
    error, share = ctypes.c_double(), ctypes.c_double()
    reason = text("pairs_get_report", pairs, ctypes.byref(error), ctypes.byref(share))
    return Exchange(
        energy,
        gradients,
        error.value,
        share.value,
        reason if tolerance > 0 else "",
    )
