"""Where the package meets its caller and other packages: messages, wheels and foreign arrays."""

import ctypes
import re
import sys
import types

import numpy as np
import pytest

import psolveraccel as psa
from psolveraccel import arrays, library

SHAPE, SIDES = (8, 9, 10), [5, 6, 7]


def slab(shape=SHAPE, cell=SIDES, **options):
    return psa.Solver(shape, cell, (1, 1, 0), backend="cpu", **options)


def on_points(kpts, weights=None, **options):
    slab(**options).exchange(np.ones((len(kpts), 1, *SHAPE)), kpts=kpts, weights=weights)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("shift[2] is 0.25, but that axis is free", lambda: slab(shift=(0, 0, 0.25))),
        ("shift[2] is 0.25", lambda: slab().update(shift=(0, 0, 0.25))),
        ("kmesh[2] is 2", lambda: slab(kmesh=(1, 1, 2))),
        ("kmesh[0] is 0", lambda: slab(kmesh=(0, 1, 1))),
        ("padded[2] is 11", lambda: slab(padded=(0, 0, 11))),
        ("shape[0] is 0", lambda: slab((0, 9, 10))),
        ("cell[0][1] is nan", lambda: slab(cell=[[5, np.nan, 0], [0, 6, 0], [0, 0, 7]])),
        (
            "vector c is on a free axis, so it must be at right angles to a",
            lambda: slab(cell=[[5, 0, 0], [0, 6, 0], [1, 0, 7]]),
        ),
        ("k[2] = 0.5", lambda: on_points([[0, 0, 0.5]])),
        (
            "(0.75, 0, 0) of their mesh of 4 x 1 x 1",
            lambda: on_points([[0, 0, 0], [0.25, 0, 0], [0.5, 0, 0]], [0.25, 0.5, 0.25]),
        ),
        ("as kmesh states it", lambda: on_points([[0, 0, 0], [0.3, 0, 0]], kmesh=(2, 1, 1))),
        ("shape (10, 9, 8), but the solver (8, 9, 10)", lambda: slab().solve(np.ones(SHAPE[::-1]))),
    ],
)
def test_messages_are_in_the_callers_terms(words, call):
    with pytest.raises(psa.Error, match=re.escape(words)):
        call()


@pytest.mark.parametrize("name", ["nvrtc", "cufft", "cublas"])
def test_nvidias_wheels_are_loaded(name, tmp_path, monkeypatch):
    path = tmp_path / "nvidia" / name / "lib" / f"lib{name}.so.12"
    path.parent.mkdir(parents=True)
    path.touch()
    loaded = []
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    monkeypatch.setattr(ctypes, "CDLL", loaded.append)
    library.load_nvidias_wheel.__wrapped__(name)
    assert loaded == [str(path)]


@pytest.mark.parametrize("package", ["cupy", "torch"])
def test_an_arrays_own_device_is_current_as_it_is_exported(package, monkeypatch):
    """With stand-ins for both packages, since this takes two GPUs."""
    current = []

    class Second:
        __enter__ = lambda self: current.append(1)
        __exit__ = lambda self, *_: current.clear()

    class Array:
        __module__, dtype, device, is_cuda, requires_grad = (
            package,
            "float64",
            Second(),
            True,
            False,
        )
        to = resolve_conj = resolve_neg = contiguous = lambda self, *_: self
        __dlpack_device__ = lambda self: (2, 1)

        def __dlpack__(self, stream):
            assert current == [1]
            return np.zeros(3).__dlpack__()

    module = types.ModuleType(package)
    vars(module).update(float64=0, ascontiguousarray=lambda array, _: array)
    module.cuda = types.SimpleNamespace(device=lambda device: device)
    monkeypatch.setitem(sys.modules, package, module)
    device = object.__new__(arrays.Device)
    vars(device).update(backend="cuda", index=1, stream=7)
    assert not device.view("density", Array(), False).is_on_host and not current


def test_no_jax_array_is_written_to():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    device = slab()._device
    given = jax.device_put(np.ones(SHAPE), jax.devices("cpu")[0])
    room = device.zeros(device.view("density", given, False), SHAPE)
    assert not isinstance(room.array, jax.Array) and isinstance(device.result(room), jax.Array)


def test_lent_memory_is_copied_by_jax():
    jax = pytest.importorskip("jax")
    jax.config.update("jax_enable_x64", True)
    values = np.arange(24.0).reshape(2, 3, 4) * (1 + 2j)
    lent = arrays.Lent(values.ctypes.data, values.shape, True, values.__dlpack_device__())
    assert np.array_equal(jax.numpy.copy(jax.dlpack.from_dlpack(lent)), values)
