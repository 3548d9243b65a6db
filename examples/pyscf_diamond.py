#!/usr/bin/env python3
"""A whole PBE0 SCF of diamond in PySCF, with us in both ways, and then by itself."""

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
results = []
for name in ("accelerate", "FFTDF", "PySCF"):
    start = time.perf_counter()
    mf = dft.KRKS(cell, kpts, xc="pbe0")
    if name == "accelerate":
        psolveraccel.pyscf.accelerate(mf)
    elif name == "FFTDF":
        mf.with_df = psolveraccel.pyscf.FFTDF(cell, kpts)
    results.append((mf.kernel(), time.perf_counter() - start))
    print("{:12} energy = {:.10f} in {:.1f} s".format(name, *results[-1]), flush=True)
energies, seconds = zip(*results, strict=True)
print(
    f"{seconds[2] / seconds[0]:.1f} and {seconds[2] / seconds[1]:.1f} times as fast, on a mesh of {cell.mesh}"
)
if max(energies) - min(energies) > 1e-8:
    raise SystemExit("the energies differ")
