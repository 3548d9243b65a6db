"""The caller's arrays as addresses: NumPy's, and through DLPack those of CuPy, PyTorch and JAX."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .library import ArgumentError, call, integer, text

NAMESPACES = {"cupy": "cupy", "torch": "torch", "jax": "jax.numpy", "jaxlib": "jax.numpy"}
# DLPack's numbers for places and for kinds of value.
ON_HOST = (1, 3, 11)
BACKEND_OF = {2: "cuda", 13: "cuda", 10: "hip"}
FLOAT, COMPLEX = 2, 5


class Tensor(ctypes.Structure):
    """DLPack's DLTensor, with which its capsule starts."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )

    def is_packed(self) -> bool:
        shape = self.shape[: self.ndim]
        return (
            not self.strides
            or 0 in shape
            or all(
                shape[a] == 1 or self.strides[a] == math.prod(shape[a + 1 :])
                for a in range(self.ndim)
            )
        )


class ManagedTensor(ctypes.Structure):
    """DLPack's DLManagedTensor, and after it the lengths that it points to."""

    _fields_ = (
        ("tensor", Tensor),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("lengths", ctypes.c_int64 * 8),
    )


_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))
CAPSULE_NAME = b"dltensor"  # a capsule keeps its address
_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(Tensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def namespace(array: object) -> Any:
    for kind in type(array).__mro__:
        if (package := kind.__module__.partition(".")[0]) in NAMESPACES:
            return importlib.import_module(NAMESPACES[package])
    return np


def is_complex(array: Any) -> bool:
    return "complex" in str(array.dtype) if hasattr(array, "dtype") else np.iscomplexobj(array)


def numbers(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    """A few real numbers on the host, from any kind of array."""
    is_foreign = hasattr(values, "tolist") and not isinstance(values, np.ndarray)
    array = np.asarray(values.tolist() if is_foreign else values)
    if array.dtype.kind not in "biuf" or array.shape not in (shape, ()):
        raise ArgumentError(
            f"{name} must be real, of shape {shape}: it is {array.dtype} {array.shape}"
        )
    return np.array(np.broadcast_to(array, shape), np.float64, order="C")


def whole_numbers(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = numbers(name, values, shape)
    if not np.all((abs(array) < 2**53) & (array == np.round(array))):
        raise ArgumentError(f"{name} must be whole numbers")
    return array.astype(np.int64)


def on_its_device(array: Any) -> contextlib.AbstractContextManager[object]:
    """PyTorch exports only from its current device, and CuPy orders us after that one's stream."""
    xp = namespace(array)
    if xp.__name__ == "cupy" or (xp.__name__ == "torch" and array.is_cuda):
        current: contextlib.AbstractContextManager[object] = (
            array.device if xp.__name__ == "cupy" else xp.cuda.device(array.device)
        )
        return current
    return contextlib.nullcontext()


class Lent:
    """Finished memory of ours on a GPU, for another package to copy."""

    def __init__(self, address: int, shape: tuple[int, ...], as_complex: bool, place: Any) -> None:
        self.address, self.shape, self._place = address, shape, place
        self._kind = (COMPLEX, 128) if as_complex else (FLOAT, 64)

    def __dlpack_device__(self) -> Any:
        return self._place

    def __dlpack__(self, **_: object) -> Any:
        """The taker may drop the struct later and on any thread, so C's own free is its deleter."""
        libc = ctypes.CDLL(None)
        libc.calloc.restype = ctypes.POINTER(ManagedTensor)
        managed = libc.calloc(1, ctypes.sizeof(ManagedTensor)).contents
        managed.lengths[: len(self.shape)] = self.shape
        managed.tensor = Tensor(
            self.address, tuple(self._place), len(self.shape), *self._kind, 1, managed.lengths
        )
        managed.deleter = ctypes.cast(libc.free, ctypes.c_void_p)
        return _new_capsule(ctypes.addressof(managed), CAPSULE_NAME, None)


@dataclass
class View:
    """A packed array of doubles, or of their complex numbers."""

    array: Any
    address: int
    is_on_host: bool
    is_complex: bool
    capsule: object = None  # which keeps the memory
    stands_in_for: Any = None  # a JAX array, whose kind and place the result is to have

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * (16 if self.is_complex else 8)


class Device:
    """A context, as the place where arrays must be."""

    def __init__(self, context: ctypes.c_void_p) -> None:
        self.context = context
        self._results: list[int] = []
        self.backend = text("context_get_text", context, "backend")
        self.index, self.stream, self.sees_host = (
            integer("context_get_int", context, name)
            for name in ("device", "stream", "host_addresses")
        )

    def view(self, name: str, array: Any, as_complex: bool) -> View:
        """Copies only what has another dtype or layout."""
        if is_complex(array) and not as_complex:
            raise ArgumentError(f"{name} must be real")
        if namespace(array) is np:
            return self._view_numpy(name, array, as_complex)
        with on_its_device(array):
            return self._view_dlpack(name, self._packed(name, array, as_complex), as_complex)

    @staticmethod
    def _packed(name: str, array: Any, as_complex: bool) -> Any:
        xp = namespace(array)
        dtype = xp.complex128 if as_complex else xp.float64
        if xp.__name__ == "torch":
            if array.requires_grad:
                raise ArgumentError(
                    f"{name} requires grad, and the solver is not differentiable: detach it"
                )
            array = array.to(dtype).resolve_conj().resolve_neg().contiguous()
        elif xp.__name__ == "cupy":
            array = xp.ascontiguousarray(array, dtype)
        elif not importlib.import_module("jax").config.jax_enable_x64:
            raise ArgumentError(
                f"{name} is a JAX array, which needs jax_enable_x64 for double precision"
            )
        else:
            array = array.astype(dtype)
        return array

    def _view_numpy(self, name: str, given: Any, as_complex: bool) -> View:
        if np.ma.is_masked(given):
            raise ArgumentError(f"{name} has masked values: fill them")
        array = np.asarray(given)
        if array.dtype.kind not in "biufc":
            raise ArgumentError(f"{name} must be an array of numbers: it has {array.dtype}")
        array = np.require(array, np.complex128 if as_complex else np.float64, ["C", "A"])
        return View(array, array.ctypes.data, True, as_complex)

    def _view_dlpack(self, name: str, array: Any, as_complex: bool) -> View:
        place, index = array.__dlpack_device__()
        is_on_host = place in ON_HOST
        if not is_on_host and (BACKEND_OF.get(place), index) != (self.backend, self.index):
            raise ArgumentError(
                f"{name} is on {BACKEND_OF.get(place, 'another')} device {index}, but the solver on {self.backend} device {self.index}: give Solver that backend and device"
            )
        # The owner has our stream wait for the work that makes the array.
        capsule = array.__dlpack__() if is_on_host else array.__dlpack__(stream=self.stream)
        tensor = _open_capsule(capsule, CAPSULE_NAME).contents
        if (tensor.code, tensor.bits) != (
            (COMPLEX, 128) if as_complex else (FLOAT, 64)
        ) or not tensor.is_packed():
            raise ArgumentError(f"{name} could not be made packed and of double precision")
        return View(array, (tensor.data or 0) + tensor.byte_offset, is_on_host, as_complex, capsule)

    def zeros(self, like: View, shape: tuple[int, ...]) -> View:
        """For a result of the same kind, dtype and place, which `result` gives in the end."""
        xp, array = namespace(like.array), like.array
        if xp.__name__ == "jax.numpy":
            return self._zeros_for_jax(like, shape)
        if xp.__name__ == "cupy":
            with array.device:
                made = xp.zeros(shape, array.dtype)
        else:
            made = xp.zeros(
                shape, dtype=array.dtype, **({} if xp is np else {"device": array.device})
            )
        return self.view("the result", made, like.is_complex)

    def _zeros_for_jax(self, like: View, shape: tuple[int, ...]) -> View:
        """Nothing may write to a JAX array, so the result is made elsewhere."""
        if like.is_on_host:
            made = self._view_numpy(
                "the result", np.zeros(shape, like.array.dtype), like.is_complex
            )
        else:
            size = max(1, math.prod(shape)) * like.array.dtype.itemsize
            self._results.append(
                address := integer("memory_allocate", self.context, size, "python")
            )
            call("memory_set", self.context, address, 0, size)
            lent = Lent(address, shape, like.is_complex, like.array.__dlpack_device__())
            made = View(lent, address, False, like.is_complex)
        made.stands_in_for = like.array
        return made

    def result(self, view: View) -> Any:
        if view.stands_in_for is None:
            return view.array
        jax = importlib.import_module("jax")
        if view.is_on_host:
            return jax.device_put(view.array, view.stands_in_for.device)
        call("context_synchronize", self.context)
        return jax.numpy.copy(jax.dlpack.from_dlpack(view.array)).block_until_ready()

    def free_results(self) -> None:
        while self._results:
            call("memory_free", self.context, self._results.pop())

    @contextlib.contextmanager
    def address(self, view: View, *, reads: bool = True, writes: bool = False) -> Iterator[int]:
        """Where the device finds the array. A host's array goes to a GPU and back as a copy."""
        if self.sees_host or not view.is_on_host:
            try:
                yield view.address
            finally:
                call("context_synchronize", self.context)
            return
        copy = integer("memory_allocate", self.context, view.bytes, "python")
        try:
            if reads:
                call("memory_upload", self.context, copy, view.address, view.bytes)
            yield copy
            if writes:
                call("memory_download", self.context, view.address, copy, view.bytes)
        finally:
            call("memory_free", self.context, copy)
