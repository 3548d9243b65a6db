# SPDX-License-Identifier: BSD-3-Clause
"""The Spack package. See docs/building.md."""

from __future__ import annotations

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Libpsolveraccel(AutotoolsPackage):
    """Poisson solves and exact exchange by FFT, on GPUs and CPUs."""

    # Built from a checkout or an unpacked tarball, with "spack dev-build" or "spack develop".
    has_code = False

    license("BSD-3-Clause")

    version("1.2.0")

    # Kernels are compiled at run time for the GPU that is there, so no architecture is asked for.
    variant("cuda", default=False, description="Build the CUDA backend")
    variant("rocm", default=False, description="Build the HIP backend")
    variant("opencl", default=False, description="Build the OpenCL backend")
    variant("fftw", default=True, description="Add FFTW as a cross-check and a baseline")
    variant("openmp", default=True, description="Run the CPU backend on several threads")
    variant("fortran", default=True, description="Build the Fortran module")
    variant("mpi", default=False, description="Build libpsolveraccel-mpi")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("autoconf", type="build")
    depends_on("automake", type="build")
    depends_on("libtool", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hip@5.7: +rocm", when="+rocm")
    depends_on("hipfft", when="+rocm")
    # These two are opened at run time, for a tolerance, and found through the run path.
    depends_on("rocblas", when="+rocm")
    depends_on("openblas")
    depends_on("opencl-c-headers", type="build", when="+opencl")
    depends_on("fftw@3.3: precision=double", when="+fftw")
    depends_on("mpi", when="+mpi")

    conflicts("platform=windows")

    def configure_args(self) -> list[str]:
        """Name each dependency's prefix, so that configure picks up nothing else."""
        packages = {"cuda": "cuda", "rocm": "hip", "opencl": "opencl-c-headers", "fftw": "fftw"}
        args = [
            f"--with-{name}={self.spec[package].prefix}"
            if self.spec.satisfies(f"+{name}")
            else f"--without-{name}"
            for name, package in packages.items()
        ]
        for name in ("openmp", "fortran", "mpi"):
            args += self.with_or_without(name)
        if self.spec.satisfies("+rocm"):
            args.append(f"CPPFLAGS=-I{self.spec['hipfft'].prefix.include}")
        if self.spec.satisfies("+mpi"):
            args.append(f"MPICC={self.spec['mpi'].mpicc}")
        return args
