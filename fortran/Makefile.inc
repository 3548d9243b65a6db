# The module's source is installed beside its .mod, for hosts with another compiler. Its object is
# in an archive of its own, so that the shared library needs no Fortran runtime.
fmoddir = $(includedir)/psolveraccel
dist_fmod_DATA = fortran/psolveraccel.f90 fortran/psolveraccel_mpi.f90
nodist_fmod_DATA =
lib_LIBRARIES =

if HAVE_FORTRAN
lib_LIBRARIES += fortran/libpsolveraccel-fortran.a
fortran_libpsolveraccel_fortran_a_SOURCES = fortran/psolveraccel.f90
lib_LIBRARIES += fortran/libpsolveraccel-mpi-fortran.a
fortran_libpsolveraccel_mpi_fortran_a_SOURCES = fortran/psolveraccel_mpi.f90
nodist_fmod_DATA += psolveraccel.mod psolveraccel_mpi.mod
endif

AM_FCFLAGS = $(FC_PIC_FLAG) $(MPI_FCFLAGS)
FORTRAN_LDADD = fortran/libpsolveraccel-fortran.a $(LIBRARY)
CLEANFILES += *.mod

psolveraccel.mod: fortran/psolveraccel.$(OBJEXT)
psolveraccel_mpi.mod: fortran/psolveraccel_mpi.$(OBJEXT)
psolveraccel.mod psolveraccel_mpi.mod:
	@test -f $@ || { rm -f fortran/$(@:.mod=.$(OBJEXT)); $(MAKE) $(AM_MAKEFLAGS) fortran/$(@:.mod=.$(OBJEXT)); }
