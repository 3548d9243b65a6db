"""From arrays of orbitals to the library's descriptor of an exchange."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .arrays import Device, View, is_complex, numbers, whole_numbers
from .library import ArgumentError, call, text


class Symmetry(NamedTuple):
    """Operation n takes the position x, in lattice vectors, to rotations[n] @ x + translations[n].

    With `time_reversal` each also holds with time reversed. Otherwise `reversals` marks those that
    hold only so. `leeway` is how far an eigensolver may have left a band from its symmetry.
    """

    rotations: Any
    translations: Any = 0
    time_reversal: bool = True
    reversals: Any = 0
    leeway: float = 0

    def describe(self, pairs: ctypes.c_void_p) -> None:
        count = len(self.rotations)
        call(
            "pairs_set_symmetry",
            pairs,
            count,
            whole_numbers("rotations", self.rotations, (count, 3, 3))[:, ::-1, ::-1].copy(),
            numbers("translations", self.translations, (count, 3))[:, ::-1].copy(),
            bool(self.time_reversal),
            self.leeway,
            whole_numbers("reversals", self.reversals, (count,)),
        )


class Savings(NamedTuple):
    """The blocks (k, q) that were solved, those of the whole mesh, and why no more were saved."""

    solved: int
    whole_mesh: int
    shortfall: str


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
    choice: str
    """What the tolerance chose."""
    stress: np.ndarray | None
    savings: Savings
    by_projections: Any
    """With charges, the gradients by the projections, in their shape."""
    forces: np.ndarray | None
    """Those of the charges, on each atom, with the projections held."""


@dataclass
class Side:
    """One set of orbitals, as the caller gave it: [k-point][band][component][grid or wave], without
    the axes that do not apply. Coefficients have an array for each k-point."""

    name: str
    orbitals: Any
    kpts: Any
    miller: Any = None
    labels: Any = None
    occupations: Any = 1
    weights: Any = 1
    projections: Any = None

    def __post_init__(self) -> None:
        self.views: list[View] = []
        self.gradients: list[View] = []
        self.projected: list[list[View]] = [[], []]  # the projections, and their gradients
        self.is_list = self.miller is not None and self.kpts is not None
        if self.labels is not None and self.miller is None:
            raise ArgumentError("labels are for slices of coefficients, and need miller")

    def needs_complex(self, half: bool) -> bool:
        has_complex_values = not half if self.miller is not None else is_complex(self.orbitals)
        return has_complex_values or needs_complex(self.kpts)

    def open(self, device: Device, as_complex: bool, wants_gradients: bool) -> None:
        def views(name: str, given: Any, is_complex: bool) -> list[list[View]]:
            made = [device.view(name, a, is_complex) for a in (given if self.is_list else [given])]
            return [made, [device.zeros(view, view.shape) for view in made if wants_gradients]]

        self.views, self.gradients = views(
            self.name, self.orbitals, as_complex or self.miller is not None
        )
        if self.projections is not None:
            given = self._for_each_point("projections", self.projections)
            self.projected = views("projections", given if self.is_list else given[0], as_complex)

    def results(self, device: Device) -> list[Any]:
        """The gradients, and those by the projections. Either may be None."""
        found = [[device.result(v) for v in views] for views in (self.gradients, self.projected[1])]
        return [None if not arrays else arrays if self.is_list else arrays[0] for arrays in found]

    def _describe_projections(
        self,
        pairs: ctypes.c_void_p,
        side: int,
        index: int,
        bands: tuple[int, ...],
        point: int = 0,
        points: int = 1,
    ) -> None:
        """Array `index` has the shape (*bands, projectors), and holds so many k-points."""
        if self.projections is None:
            return
        view = self.projected[0][index]
        if view.shape[:-1] != bands:
            axes = ", ".join(map(str, bands))
            raise ArgumentError(
                f"the projections of {self.name} must have the shape ({axes}, projectors): they have {view.shape}"
            )
        offset = point * view.bytes // points
        gradients = self.projected[1][index].address + offset if self.projected[1] else 0
        call("pairs_set_projections", pairs, side, view.shape[-1], view.address + offset, gradients)

    def describe(
        self, pairs: ctypes.c_void_p, side: int, components: tuple[int, ...], grid: tuple[int, ...]
    ) -> None:
        call("pairs_set_orbitals", pairs, side, 0, 0, 0, None)
        call("pairs_set_gradients", pairs, side, 0, 0)
        if self.miller is None:
            self._describe_grids(pairs, side, (*components, *grid))
        else:
            self._describe_waves(pairs, side, components)

    def _points(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        kpts = numbers(
            f"the k-points of {self.name}", 0 if self.kpts is None else self.kpts, (count, 3)
        )
        weights = 1 / max(1, count) if self.weights is None else self.weights
        return kpts[:, ::-1].copy(), numbers("weights", weights, (count,))

    def _gradients_of(self, index: int) -> int:
        return self.gradients[index].address if self.gradients else 0

    def _describe_grids(self, pairs: ctypes.c_void_p, side: int, of_one: tuple[int, ...]) -> None:
        view, gradients = self.views[0], self._gradients_of(0)
        shape, leading = view.shape, 1 if self.kpts is None else 2
        if shape[leading:] != of_one:
            axes = ", ".join(["k-points", "bands"][-leading:] + list(map(str, of_one)))
            raise ArgumentError(f"{self.name} must have the shape ({axes}): it has {shape}")
        occupations = numbers("occupations", self.occupations, shape[:leading])
        if self.kpts is None:
            call("pairs_set_orbitals", pairs, side, shape[0], view.address, 0, occupations)
            call("pairs_set_gradients", pairs, side, gradients, 0)
            self._describe_projections(pairs, side, 0, shape[:-3])
            return
        step = math.prod(shape[1:]) * (16 if view.is_complex else 8)
        for k, point in enumerate(zip(*self._points(shape[0]))):
            arrays = (view.address + k * step, gradients and gradients + k * step)
            call("pairs_add_kpoint", pairs, side, *point, shape[1], *arrays, 0, occupations[k])
            self._describe_projections(pairs, side, 0, shape[:-3], k, shape[0])

    def _for_each_point(self, name: str, values: Any) -> Any:
        if not self.is_list or not np.iterable(values):
            return [values] * len(self.views)
        values = list(values)
        if len(values) != len(self.views):
            raise ArgumentError(f"{name} has {len(values)} entries, for {len(self.views)} k-points")
        return values

    def _describe_waves(
        self, pairs: ctypes.c_void_p, side: int, components: tuple[int, ...]
    ) -> None:
        count = len(self.views)
        millers = self._for_each_point("miller", self.miller)
        occupations = self._for_each_point("occupations", self.occupations)
        labels = None if self.labels is None else whole_numbers("labels", self.labels, (count,))
        for k, (view, point) in enumerate(zip(self.views, zip(*self._points(count)))):
            if len(view.shape) < 2 or view.shape[1:-1] != components:
                axes = ", ".join(["bands", *map(str, components), "waves"])
                raise ArgumentError(
                    f"{self.name} must have the shape ({axes}): it has {view.shape}"
                )
            bands, waves = view.shape[0], view.shape[-1]
            call(
                *(
                    ("pairs_add_waves", pairs, side)
                    if labels is None
                    else ("pairs_add_slice", pairs, side, labels[k])
                ),
                *point,
                waves,
                whole_numbers("miller", millers[k], (waves, 3))[:, ::-1].copy(),
                bands,
                view.address,
                self._gradients_of(k),
                0,
                numbers("occupations", occupations[k], (bands,)),
            )
            self._describe_projections(pairs, side, k, view.shape[:-1])


def needs_complex(kpts: Any) -> bool:
    return kpts is not None and bool(np.any(kpts.tolist() if hasattr(kpts, "tolist") else kpts))


def outcome(
    pairs: ctypes.c_void_p,
    energy: float,
    gradients: list[Any],
    tolerance: float,
    has_stress: bool,
    forced_atoms: int,
) -> Exchange:
    error, share, solved, whole = (
        ctypes.c_double(),
        ctypes.c_double(),
        ctypes.c_int64(),
        ctypes.c_int64(),
    )
    reason = text("pairs_get_report", pairs, ctypes.byref(error), ctypes.byref(share))
    shortfall = text("pairs_get_savings", pairs, ctypes.byref(solved), ctypes.byref(whole))
    stress = np.zeros((3, 3)) if has_stress else None
    if has_stress:
        call("pairs_get_stress", pairs, stress)
    forces = np.zeros((forced_atoms, 3)) if forced_atoms else None
    if forced_atoms:
        call("pairs_get_forces", pairs, forced_atoms, forces)
    return Exchange(
        energy,
        gradients[0],
        error.value,
        share.value,
        reason if tolerance > 0 else "",
        text("pairs_get_choice", pairs),
        stress,
        Savings(solved.value, whole.value, shortfall),
        gradients[1],
        forces,
    )
