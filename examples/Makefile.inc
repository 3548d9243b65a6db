EXTRA_DIST += examples/molecules examples/host/CMakeLists.txt examples/host/Makefile.am \
    examples/host/bootstrap examples/host/configure.ac examples/host/host.f90

noinst_PROGRAMS += examples/gaussian
examples_gaussian_LDADD = $(LIBRARY) $(SYSTEM_LIBS)

if HAVE_FORTRAN
noinst_PROGRAMS += examples/fock
endif
examples_fock_SOURCES = examples/fock.f90 examples/molecules.f90
examples_fock_LDADD = $(FORTRAN_LDADD)
examples/fock.$(OBJEXT): examples/molecules.$(OBJEXT) fortran/psolveraccel.$(OBJEXT)
