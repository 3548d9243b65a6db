# Without MPI or without a backend, psolver-accel-mpi.pc names the stubs.
include_HEADERS += include/psolveraccel_mpi.h

if HAVE_MPI_LIBRARY
lib_LTLIBRARIES += lib/mpi/libpsolveraccel-mpi.la
MPI_LIBRARY = lib/mpi/libpsolveraccel-mpi.la
else
MPI_LIBRARY = stubs/libpsolveraccel-mpi-stubs.la
endif
lib_mpi_libpsolveraccel_mpi_la_SOURCES = lib/mpi/calls.c lib/mpi/group.c lib/mpi/group.h \
    lib/mpi/transport.c
lib_mpi_libpsolveraccel_mpi_la_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
lib_mpi_libpsolveraccel_mpi_la_LIBADD = $(LIBRARY) $(MPI_LIBS) $(SYSTEM_LIBS)
lib_mpi_libpsolveraccel_mpi_la_LDFLAGS = $(LIBRARY_LDFLAGS)
