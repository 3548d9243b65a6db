"""The solver. The library has x fastest and NumPy the last axis, so every list of axes is reversed
on its way in. Cartesian components are not axes of the grid, and stay as they are."""

from __future__ import annotations

import contextlib
import ctypes
import operator
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import library
from .arrays import Device, View, is_complex, numbers
from .binding import PSA_LEFT, PSA_RIGHT
from .charges import Charges
from .exchange import Exchange, Side, Symmetry, outcome
from .library import ArgumentError, call, create
from .messages import in_callers_terms
from .progress import Watch
from .ranks import all_or_none, swap_over

DOUBLES = ctypes.POINTER(ctypes.c_double)
SUPPLIER_FN = ctypes.CFUNCTYPE(ctypes.c_int64, DOUBLES, DOUBLES, ctypes.c_void_p)
PER_AXIS = {"kmesh": "mesh", "shift": "shift", "padded": "padded"}


class Solution(NamedTuple):
    potential: Any
    energy: float


def _lattice(cell: Any) -> np.ndarray:
    if type(cell).__module__ == "ase.cell":
        raise ArgumentError("cell is ASE's, in angstrom: pass atoms.cell / ase.units.Bohr")
    is_lengths = np.ndim(cell) < 2
    vectors = np.diag(numbers("cell", cell, (3,))) if is_lengths else numbers("cell", cell, (3, 3))
    return vectors[::-1].copy()


def _in_librarys_order(options: Mapping[str, Any]) -> dict[str, object]:
    settings: dict[str, object] = {}
    for given, value in options.items():
        name = given.lower()
        if name.endswith(("_x", "_y", "_z")):
            raise ArgumentError(f"{name} is in the C library's order: give kmesh, shift or padded")
        if name in PER_AXIS:
            for axis, item in zip("zyx", numbers(name, value, (3,))):
                settings[f"{PER_AXIS[name]}_{axis}"] = item
        else:
            settings[name] = value
    return settings


def _free(context: ctypes.c_void_p, descriptors: dict[int, ctypes.c_void_p]) -> None:
    for pairs in descriptors.values():
        library.load().psa_pairs_destroy(pairs)
    library.load().psa_context_destroy(context)


def _operator(
    orbitals: Any,
    occupations: Any,
    kpts: Any,
    weights: Any,
    miller: Any,
    labels: Any,
    symmetry: object,
    comm: Any,
    projections: Any,
) -> Side:
    if kpts is None and weights is not None:
        raise ArgumentError("weights need kpts")
    if kpts is not None and weights is None and (symmetry is not None or comm is not None):
        raise ArgumentError("with symmetry or comm, kpts are a part of the mesh, and need weights")
    return Side("orbitals", orbitals, kpts, miller, labels, occupations, weights, projections)


class Solver:
    """Poisson's equation and exact exchange on one grid, in atomic units.

    `cell` is three lengths, or a lattice vector in each row: point [i, j, k] of an array is at
    i a / shape[0] + j b / shape[1] + k c / shape[2]. `pbc` says which axes are periodic. `options`
    are the library's; those for each axis are `kmesh`, `shift` and `padded`, as triples.

    `kernel(shift)` gives an interaction of the caller's own: its values at G + shift, on the padded
    grid in the order of numpy.fft.fftn. Unless they are the same at -G, on the zone's edge too, they
    serve only complex arrays, and exchange only with `on`.
    """

    @in_callers_terms()
    def __init__(
        self,
        shape: Sequence[int],
        cell: Any,
        pbc: bool | Sequence[bool],
        *,
        backend: str = "auto",
        kernel: Callable[[np.ndarray], Any] | None = None,
        **options: Any,
    ) -> None:
        self.shape = tuple(map(operator.index, shape))
        if len(self.shape) != 3:
            raise ArgumentError(f"shape must have three lengths: it is {self.shape}")
        lattice, periodic = _lattice(cell), numbers("pbc", pbc, (3,))[::-1] != 0
        taken: dict[str, dict[str, object]] = {
            "context": {**library.numpys_blas()},
            "plan": {},
            "green": {},
        }
        for name, value in _in_librarys_order(options).items():
            taken.get(library.option_owners().get(name, ""), taken["context"])[name] = value
        if "exchange_tolerance" in taken["context"]:
            raise ArgumentError("give exchange its tolerance, in place of exchange_tolerance")
        if kernel is not None and taken["green"]:
            raise ArgumentError(f"with a kernel, {', '.join(taken['green'])} cannot act")
        if backend.lower() != "cpu":
            library.load_nvidias_wheel("nvrtc")
        with library.options({"strict": 1, **taken["context"]}) as chosen:
            context = create("context_create", backend, chosen)
        self._descriptors: dict[int, ctypes.c_void_p] = {}  # by the number of sets
        self._close = weakref.finalize(self, _free, context, self._descriptors)
        self._close.atexit = False  # a daemon thread may still be in a call
        self._lock, self._is_busy = threading.RLock(), False
        self._device, self._kernel = Device(context), kernel
        self._kernels_cell = None if kernel is None else lattice
        if self.backend == "cuda":
            library.load_nvidias_wheel("cufft")
        with library.options(taken["plan"]) as chosen:
            self._plan = create(
                "plan_create",
                context,
                np.array(self.shape[::-1], np.int64),
                periodic.astype(np.int64),
                chosen,
            )
        self.padded = tuple(
            library.integer("plan_get_int", self._plan, f"padded_{a}") for a in "zyx"
        )
        if kernel is None:
            with library.options(taken["green"]) as chosen:
                self._green = create("green_create_cell", self._plan, lattice, chosen)
        else:
            values = self._spectrum(np.zeros(3))
            volume_element = abs(np.linalg.det(lattice)) / np.prod(self.shape)
            self._green = create(
                "green_create_from_spectrum", self._plan, values, values.size, volume_element
            )

    @property
    def backend(self) -> str:
        return self._device.backend

    @property
    def precision(self) -> str:
        return library.text("plan_get_text", self._plan, "precision")

    def close(self) -> None:
        """Frees the device's memory now, and not with the object. Results stay valid."""
        with self._lock:
            if self._close.alive:
                with self._alone():
                    self._close()

    def __enter__(self) -> Solver:  # noqa: PYI034
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> Any:
        raise TypeError("a Solver holds a device, and cannot be copied or pickled: make another")

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        with self._lock:
            if not self._close.alive or self._is_busy:
                raise ArgumentError(
                    "the solver is in a call" if self._is_busy else "the solver is closed"
                )
            self._is_busy = True
            try:
                with in_callers_terms():
                    yield
            finally:
                self._is_busy = False
                if self._close.alive:
                    self._device.free_results()

    def _spectrum(self, shift: np.ndarray) -> np.ndarray:
        assert self._kernel is not None
        values = np.asarray(self._kernel(shift))
        if values.shape != self.padded or np.iscomplexobj(values):
            raise ArgumentError(f"the kernel must give real values of shape {self.padded}")
        return np.ascontiguousarray(values, np.float64)

    def _grid(self, name: str, array: Any, as_complex: bool = False) -> View:
        view = self._device.view(name, array, as_complex)
        if view.shape != self.shape:
            raise ArgumentError(f"{name} has the shape {view.shape}, but the solver {self.shape}")
        return view

    def update(self, cell: Any = None, **options: Any) -> None:
        """Changes the cell, or the interaction's options, with nothing compiled again."""
        with self._alone(), library.options(_in_librarys_order(options)) as chosen:
            call("green_update", self._green, None if cell is None else _lattice(cell), chosen)

    def solve(self, density: Any) -> Solution:
        """The potential of a real or complex density, and half of the integral of their product."""
        device, energy = self._device, ctypes.c_double()
        with self._alone():
            rho = self._grid("density", density, is_complex(density))
            potential = device.zeros(rho, self.shape)
            with (
                device.address(rho) as source,
                device.address(potential, reads=False, writes=True) as sink,
            ):
                call(
                    "solve_complex" if rho.is_complex else "solve",
                    self._plan,
                    self._green,
                    source,
                    sink,
                    ctypes.byref(energy),
                )
            return Solution(device.result(potential), energy.value)

    def field(self, density: Any) -> Any:
        """-grad V, with its Cartesian component as the first axis."""
        device = self._device
        with self._alone():
            rho = self._grid("density", density)
            field = device.zeros(rho, (3, *self.shape))
            with (
                device.address(rho) as source,
                device.address(field, reads=False, writes=True) as sink,
            ):
                call("field", self._plan, self._green, source, sink)
            return device.result(field)

    def stress(self, density: Any) -> np.ndarray:
        """The energy's derivative by the strain, over the volume, with each point's charge fixed."""
        stress = np.zeros((3, 3))
        with self._alone():
            rho = self._grid("density", density)
            with self._device.address(rho) as source:
                call("stress", self._plan, self._green, source, stress)
        return stress

    def solve_solvent(
        self,
        density: Any,
        epsilon: Any,
        ions: Any = None,
        *,
        tolerance: float = 1e-10,
        max_iterations: int = 50,
    ) -> Solution:
        """Solves div(epsilon grad V) - ions V = -4 pi density."""
        device, energy = self._device, ctypes.c_double()
        with self._alone(), contextlib.ExitStack() as held:
            given = {
                "density": density,
                "epsilon": epsilon,
                **({} if ions is None else {"ions": ions}),
            }
            views = [self._grid(name, array) for name, array in given.items()]
            potential = device.zeros(views[0], self.shape)
            sources = [held.enter_context(device.address(view)) for view in views] + [0]
            sink = held.enter_context(device.address(potential, reads=False, writes=True))
            chosen = held.enter_context(
                library.options({"tolerance": tolerance, "max_iterations": max_iterations})
            )
            call(
                "solve_solvent",
                self._plan,
                self._green,
                *sources[:3],
                sink,
                chosen,
                ctypes.byref(energy),
                None,
                None,
                0,
            )
            held.close()
            return Solution(device.result(potential), energy.value)

    def _describe(
        self,
        sides: list[Side],
        scale: float,
        spinors: bool,
        symmetry: Symmetry | None,
        gradients: bool,
        charges: Charges | None,
        half: bool,
    ) -> ctypes.c_void_p:
        as_complex = bool(spinors) or any(side.needs_complex(half) for side in sides)
        if half and as_complex:
            raise ArgumentError("half a sphere is for real orbitals, with no k-points or spinors")
        for side in sides:
            side.open(self._device, as_complex, gradients and side is sides[0])
        places = {view.is_on_host for side in sides for view in side.views + side.projected[0]}
        if len(places) > 1:
            raise ArgumentError(
                "orbitals, on and their projections must all be on the host, or all on the GPU"
            )
        if len(sides) not in self._descriptors:
            self._descriptors[len(sides)] = create("pairs_create")
        pairs = self._descriptors[len(sides)]
        call("pairs_set_complex", pairs, as_complex)
        call("pairs_set_spinors", pairs, bool(spinors))
        call("pairs_set_host", pairs, False not in places and not self._device.sees_host, 0)
        call("pairs_set_scale", pairs, scale)
        if symmetry is None:
            call("pairs_set_symmetry", pairs, 0, None, None, 0, 0, None)
        else:
            Symmetry(*symmetry).describe(pairs)
        Charges(*(charges or ((), (), 0))).describe(pairs, self._kernels_cell)
        for number, side in zip((PSA_LEFT, PSA_RIGHT), sides):
            side.describe(pairs, number, (2,) if spinors else (), self.shape)
        return pairs

    def _run(
        self, pairs: ctypes.c_void_p, comm: Any, watch: Watch, energy: object, stress: object
    ) -> None:
        def supply(shift: Any, values: Any) -> None:
            np.ctypeslib.as_array(values, self.padded)[:] = self._spectrum(
                np.array(shift[:3][::-1])
            )

        progress = watch.callback()
        supplier = SUPPLIER_FN(lambda shift, values, _: watch.guard(lambda: supply(shift, values)))
        call("pairs_set_progress", pairs, progress, None)
        if self._kernel is not None:
            call("green_set_supplier", self._green, supplier, None)
        objects = (self._plan, self._green, pairs)
        with watch:
            if comm is not None:
                ranks = (comm.rank, comm.size, swap_over(comm), None)
                call("exchange_shared", *objects, *ranks, energy, stress)
            elif stress is None:
                call("exchange", *objects, energy)
            else:
                call("exchange_stress", *objects, stress)

    def exchange(
        self,
        orbitals: Any,
        occupations: Any = 1,
        *,
        scale: float = 1,
        kpts: Any = None,
        weights: Any = None,
        spinors: bool = False,
        miller: Any = None,
        labels: Any = None,
        half: bool = False,
        symmetry: Symmetry | None = None,
        charges: Charges | None = None,
        projections: Any = None,
        on: Any = None,
        on_kpts: Any = None,
        on_miller: Any = None,
        on_labels: Any = None,
        on_occupations: Any = 1,
        on_projections: Any = None,
        gradients: bool = True,
        stress: bool = False,
        forces: bool = False,
        comm: Any = None,
        tolerance: float = 0,
        localised: bool = False,
        warm_start: bool = False,
        progress: Callable[[int, int], object] | bool = True,
    ) -> Exchange:
        """The exchange energy of `orbitals`, and their Fock operator applied to themselves.

        They have the shape (bands, *grid). With `kpts`, in reciprocal lattice vectors, they are the
        periodic parts, (k-points, bands, *grid), and `weights` are equal unless given. Spinors have
        an axis of 2 before the grid. `scale` is 1 for one spin, and 1/2 for occupations up to 2.

        With `miller`, of the shape (waves, 3), they are plane-wave coefficients, (bands, waves).
        With `kpts` too, both are lists with an array for each k-point, as the gradients are. Under
        a `symmetry` the k-points are the irreducible ones, each with the weight of its star. With
        `half`, they list one of each G and -G, for real orbitals.

        With `charges`, `projections` have the orbitals' shape, with the projectors of all atoms in
        place of the grid or the waves. `forces` asks for the charges' own.

        The ranks of `comm`, from mpi4py, each give some of the orbitals, and their `weights`. Or
        each gives some waves of every band, and `labels` say which of those slices belong together.

        With `on`, the operator is applied to those orbitals instead, at `on_kpts`, and the energy is
        the sum of their expectation values, times `on_occupations`. `tolerance` is the relative error that the gradients
        may have. `progress` is a function of the pairs done and all pairs, or False for silence.
        """
        energy = ctypes.c_double()
        with self._alone():
            with all_or_none(comm):
                if on is None and any(
                    x is not None for x in (on_kpts, on_miller, on_labels, on_projections)
                ):
                    raise ArgumentError(
                        "on_kpts needs on, as on_miller, on_labels and on_projections do"
                    )
                if forces and charges is None:
                    raise ArgumentError("forces need charges")
                sides = [
                    _operator(
                        orbitals,
                        occupations,
                        kpts,
                        weights,
                        miller,
                        labels,
                        symmetry,
                        comm,
                        projections,
                    )
                ]
                if on is not None:
                    sides.insert(
                        0,
                        Side(
                            "on",
                            on,
                            on_kpts,
                            on_miller,
                            on_labels,
                            on_occupations,
                            1,
                            on_projections,
                        ),
                    )
                pairs = self._describe(sides, scale, spinors, symmetry, gradients, charges, half)
                call("pairs_set_forces", pairs, bool(forces))
                call("pairs_set_stress", pairs, bool(stress))
                call("pairs_set_tolerance", pairs, tolerance)
                if (tolerance > 0 or charges is not None) and self.backend == "cuda":
                    library.load_nvidias_wheel("cublas")
                call("pairs_set_localised", pairs, bool(localised))
                call("pairs_set_warm_start", pairs, bool(warm_start))
            self._run(pairs, comm, Watch(progress), ctypes.byref(energy), None)
            forced_atoms = len(charges[1]) if forces and charges is not None else 0
            return outcome(
                pairs, energy.value, sides[0].results(self._device), tolerance, stress, forced_atoms
            )

    def exchange_stress(
        self,
        orbitals: Any,
        occupations: Any = 1,
        *,
        scale: float = 1,
        kpts: Any = None,
        weights: Any = None,
        spinors: bool = False,
        miller: Any = None,
        labels: Any = None,
        half: bool = False,
        symmetry: Symmetry | None = None,
        charges: Charges | None = None,
        projections: Any = None,
        comm: Any = None,
        progress: Callable[[int, int], object] | bool = True,
    ) -> np.ndarray:
        """As `stress`, for the exchange energy."""
        stress = np.zeros((3, 3))
        with self._alone():
            with all_or_none(comm):
                side = _operator(
                    orbitals,
                    occupations,
                    kpts,
                    weights,
                    miller,
                    labels,
                    symmetry,
                    comm,
                    projections,
                )
                pairs = self._describe([side], scale, spinors, symmetry, False, charges, half)
                call("pairs_set_tolerance", pairs, 0)
            self._run(pairs, comm, Watch(progress), None, stress)
        return stress
