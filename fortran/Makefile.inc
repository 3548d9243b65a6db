# The module's source is installed beside its .mod, for hosts with another compiler. Its object is
# in an archive of its own, so that the shared library needs no Fortran runtime.
fmoddir = $(includedir)/psolveraccel
dist_fmod_DATA = fortran/psolveraccel.f90
nodist_fmod_DATA =
lib_LIBRARIES =

if HAVE_FORTRAN
lib_LIBRARIES += fortran/libpsolveraccel-fortran.a
fortran_libpsolveraccel_fortran_a_SOURCES = fortran/psolveraccel.f90
nodist_fmod_DATA += psolveraccel.mod
endif

AM_FCFLAGS = $(FC_PIC_FLAG)
FORTRAN_LDADD = fortran/libpsolveraccel-fortran.a $(LIBRARY)
CLEANFILES += *.mod

psolveraccel.mod: fortran/psolveraccel.$(OBJEXT)
	@test -f $@ || { rm -f fortran/psolveraccel.$(OBJEXT); $(MAKE) $(AM_MAKEFLAGS) fortran/psolveraccel.$(OBJEXT); }
