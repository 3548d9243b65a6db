lib_LTLIBRARIES += stubs/libpsolveraccel-stubs.la stubs/libpsolveraccel-mpi-stubs.la
stubs_libpsolveraccel_stubs_la_SOURCES = stubs/psolveraccel_stubs.c
stubs_libpsolveraccel_stubs_la_LDFLAGS = $(LIBRARY_LDFLAGS)
stubs_libpsolveraccel_mpi_stubs_la_SOURCES = stubs/psolveraccel_mpi_stubs.c
stubs_libpsolveraccel_mpi_stubs_la_LIBADD = $(LIBRARY)
stubs_libpsolveraccel_mpi_stubs_la_LDFLAGS = $(LIBRARY_LDFLAGS)

# What a host copies into its own tree.
carrydir = $(datadir)/psolveraccel
carry_DATA = stubs/psolveraccel_stubs.c include/psolveraccel.h fortran/psolveraccel.f90 \
    stubs/psolveraccel_mpi_stubs.c include/psolveraccel_mpi.h fortran/psolveraccel_mpi.f90
