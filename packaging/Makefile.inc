pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = psolver-accel.pc packaging/psolver-accel-bigdft.pc \
    packaging/psolver-accel-mpi.pc

cmakedir = $(libdir)/cmake/PSolverAccel
cmake_DATA = packaging/PSolverAccelConfig.cmake packaging/PSolverAccelConfigVersion.cmake

aclocaldir = $(datadir)/aclocal
dist_aclocal_DATA = m4/ax_psolveraccel.m4

EXTRA_DIST += packaging/conda packaging/spack
