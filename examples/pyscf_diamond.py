#!/usr/bin/env python3
"""A whole PBE0 SCF of diamond in PySCF, with us and with density fitting.

With --plain it also runs PySCF's own FFTDF, which takes minutes and must give our energy.
"""

import sys
import time

from pyscf.pbc import dft, gto

import psolveraccel

cell = gto.M(
    atom="C 0 0 0; C 0.8917 0.8917 0.8917",
    a=[[0, 1.7834, 1.7834], [1.7834, 0, 1.7834], [1.7834, 1.7834, 0]],
    basis="gth-dzvp",
    pseudo="gth-pbe",
    verbose=0,
)
kpts = cell.make_kpts([2, 1, 1])
ways = {"accelerate": psolveraccel.pyscf.accelerate, "density_fit": lambda mf: mf.density_fit()}
if "--plain" in sys.argv:
    ways["PySCF's FFTDF"] = lambda mf: mf
energies, seconds = [], []
for name, prepare in ways.items():
    start = time.perf_counter()
    energies.append(prepare(dft.KRKS(cell, kpts, xc="pbe0")).kernel())
    seconds.append(time.perf_counter() - start)
    print(
        f"{name:14} energy = {energies[-1]:.10f} in {seconds[-1]:.1f} s, or {seconds[-1] / seconds[0]:.1f} times ours",
        flush=True,
    )
if abs(energies[1] - energies[0]) > 1e-3 or any(
    abs(exact - energies[0]) > 1e-8 for exact in energies[2:]
):
    raise SystemExit("the energies differ")
