"""Finding the C library, and calling it with exceptions for statuses."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import binding


class Error(Exception):
    """A call failed. `status` is the library's PSA_ERROR_ constant."""

    status = binding.PSA_ERROR_DEVICE
    is_in_c_terms = False  # its message has the C library's names, and its order of axes


class ArgumentError(Error, ValueError):
    status = binding.PSA_ERROR_ARGUMENT


class UnavailableError(Error):
    status = binding.PSA_ERROR_UNAVAILABLE


class OutOfMemoryError(Error, MemoryError):
    status = binding.PSA_ERROR_MEMORY


class UnsupportedError(Error, NotImplementedError):
    status = binding.PSA_ERROR_UNSUPPORTED


class NotConvergedError(Error):
    status = binding.PSA_ERROR_NOT_CONVERGED


@functools.cache
def load() -> ctypes.CDLL:
    """The one that PSOLVERACCEL_LIBRARY names, else the wheel's, else the loader's."""
    bundled = Path(__file__).with_name("libpsolveraccel.so")
    installed = "libpsolveraccel.1.dylib" if sys.platform == "darwin" else "libpsolveraccel.so.1"
    path = os.environ.get("PSOLVERACCEL_LIBRARY") or (
        str(bundled) if bundled.exists() else installed
    )
    try:
        library = ctypes.CDLL(os.path.expanduser(path))
        for name, arguments in binding.CALLS.items():
            getattr(library, name).argtypes = arguments
    except (OSError, AttributeError) as error:
        raise UnavailableError(
            f"{path} is missing, or older than this package ({error}). PSOLVERACCEL_LIBRARY names another"
        ) from None
    return library


def _converted(argument: object, kind: Any) -> object:
    if isinstance(argument, str):
        return os.fsencode(argument)
    if not isinstance(argument, np.ndarray):
        return argument
    if not argument.flags.c_contiguous or (
        kind is not ctypes.c_void_p and argument.dtype != kind._type_
    ):
        raise ArgumentError(f"a contiguous array is needed, of the right dtype for {kind.__name__}")
    return argument.ctypes.data_as(kind)


def call(name: str, *arguments: object) -> None:
    """psa_<name>, as in psolveraccel.h. It takes str and NumPy arrays, beside ctypes' own."""
    function = getattr(load(), f"psa_{name}")
    if len(arguments) != len(function.argtypes):
        raise TypeError(f"psa_{name} takes {len(function.argtypes)} arguments")
    status = function(*map(_converted, arguments, function.argtypes))
    if status != binding.PSA_OK:
        kinds = {kind.status: kind for kind in Error.__subclasses__()}
        error = kinds.get(status, Error)(text("error_message"))
        error.status, error.is_in_c_terms = status, True
        raise error


def text(name: str, *arguments: object) -> str:
    """For a call that ends with a text and its size."""
    room = ctypes.create_string_buffer(4096)
    call(name, *arguments, room, len(room))
    return room.value.decode(errors="replace")


def integer(name: str, *arguments: object) -> int:
    value = ctypes.c_int64()
    call(name, *arguments, ctypes.byref(value))
    return value.value


def create(name: str, *arguments: object) -> ctypes.c_void_p:
    handle = ctypes.c_void_p()
    call(name, *arguments, ctypes.byref(handle))
    return handle


def version() -> str:
    """The release of the C library that is in use."""
    return text("version")


@functools.cache
def option_owners() -> dict[str, str]:
    owners: dict[str, str] = {}
    while name := text("options_describe", len(owners), "name"):
        owners[name] = text("options_describe", len(owners), "owner")
    return owners


@contextlib.contextmanager
def options(settings: Mapping[str, object]) -> Iterator[ctypes.c_void_p]:
    handle = create("options_create")
    try:
        for name, value in settings.items():
            call("options_set_text", handle, name, str(value))
        yield handle
    finally:
        call("options_destroy", handle)


def numpys_blas() -> dict[str, str]:
    """The option that names the BLAS of NumPy's wheel, unless the user has named one."""
    found = sorted(Path(np.__file__).parent.parent.glob("numpy.libs/lib*openblas*"))
    is_named = "blas" in os.environ.get("PSA_OPTIONS", "").lower()
    return {"blas": str(found[0])} if found and not is_named else {}


@functools.cache
def load_nvidias_wheel(name: str) -> None:
    """The library opens nvrtc, cufft and cublas by name, which finds pip's only once it is loaded."""
    for folder in sys.path:
        for path in sorted(Path(folder).glob(f"nvidia/*/lib/lib{name}*.so.*"), reverse=True):
            with contextlib.suppress(OSError):
                if ".alt." not in path.name:
                    ctypes.CDLL(str(path))
