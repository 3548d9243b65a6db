# The module's source is installed beside its .mod, for hosts with another compiler. Its object is
# in an archive of its own, so that the shared library needs no Fortran runtime.
fmoddir = $(includedir)/psolveraccel
dist_fmod_DATA = fortran/psolveraccel.f90 fortran/psolveraccel_mpi.f90
nodist_fmod_DATA =

if HAVE_FORTRAN
lib_LIBRARIES += fortran/libpsolveraccel-fortran.a
fortran_libpsolveraccel_fortran_a_SOURCES = fortran/psolveraccel.f90
lib_LIBRARIES += fortran/libpsolveraccel-mpi-fortran.a
fortran_libpsolveraccel_mpi_fortran_a_SOURCES = fortran/psolveraccel_mpi.f90
nodist_fmod_DATA += $(FORTRAN_MOD) $(FORTRAN_MPI_MOD)
endif

AM_FCFLAGS = $(FC_PIC_FLAG) $(MPI_FCFLAGS)
FORTRAN_LDADD = fortran/libpsolveraccel-fortran.a $(LIBRARY)
CLEANFILES += *.mod

$(FORTRAN_MOD): fortran/psolveraccel.$(OBJEXT)
$(FORTRAN_MPI_MOD): fortran/psolveraccel_mpi.$(OBJEXT)
$(FORTRAN_MOD) $(FORTRAN_MPI_MOD):
	@object=fortran/`echo $(@:.mod=) | tr A-Z a-z`.$(OBJEXT); \
	    test -f $@ || { rm -f $$object; $(MAKE) $(AM_MAKEFLAGS) $$object; }
