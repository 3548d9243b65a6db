EXTRA_DIST += examples/tolerance examples/pyscf_diamond.py examples/pyscf_relax.py \
    examples/crystals examples/molecules examples/host/CMakeLists.txt examples/host/Makefile.am \
    examples/host/bootstrap examples/host/configure.ac examples/host/host.f90

noinst_PROGRAMS += examples/gaussian
examples_gaussian_LDADD = $(LIBRARY) $(SYSTEM_LIBS)

if HAVE_FORTRAN
noinst_PROGRAMS += examples/fock examples/plane_waves examples/own_loop \
    examples/tutorials/molecule examples/tutorials/crystal examples/tutorials/insulator \
    examples/tutorials/charges
endif
examples_own_loop_SOURCES = examples/own_loop.f90
examples_own_loop_LDADD = $(FORTRAN_LDADD)
examples/own_loop.$(OBJEXT): fortran/psolveraccel.$(OBJEXT)
examples_fock_SOURCES = examples/fock.f90 examples/orbital_files.f90 examples/word_files.f90
examples_fock_LDADD = $(FORTRAN_LDADD)
examples/fock.$(OBJEXT): examples/orbital_files.$(OBJEXT) fortran/psolveraccel.$(OBJEXT)
examples/orbital_files.$(OBJEXT) examples/crystal_files.$(OBJEXT): examples/word_files.$(OBJEXT)
PLANE_WAVE_MODULES = examples/plane_wave_calls.f90 examples/crystal_files.f90 examples/word_files.f90
examples_plane_waves_SOURCES = examples/plane_waves.f90 $(PLANE_WAVE_MODULES)
examples_plane_waves_LDADD = $(FORTRAN_LDADD)
examples/plane_wave_calls.$(OBJEXT): examples/crystal_files.$(OBJEXT) fortran/psolveraccel.$(OBJEXT)
examples/plane_waves.$(OBJEXT): examples/plane_wave_calls.$(OBJEXT)

examples_tutorials_molecule_SOURCES = examples/tutorials/molecule.f90 examples/tutorials/checks.f90 \
    examples/orbital_files.f90 examples/word_files.f90
examples_tutorials_molecule_LDADD = $(FORTRAN_LDADD)
examples_tutorials_crystal_SOURCES = examples/tutorials/crystal.f90 examples/tutorials/checks.f90 \
    examples/crystal_files.f90 examples/word_files.f90
examples_tutorials_crystal_LDADD = $(FORTRAN_LDADD)
examples_tutorials_insulator_SOURCES = examples/tutorials/insulator.f90 examples/tutorials/checks.f90
examples_tutorials_insulator_LDADD = $(FORTRAN_LDADD)
examples_tutorials_charges_SOURCES = examples/tutorials/charges.f90 examples/tutorials/checks.f90
examples_tutorials_charges_LDADD = $(FORTRAN_LDADD)
examples/tutorials/checks.$(OBJEXT): fortran/psolveraccel.$(OBJEXT)
examples/tutorials/molecule.$(OBJEXT): examples/tutorials/checks.$(OBJEXT) examples/orbital_files.$(OBJEXT)
examples/tutorials/crystal.$(OBJEXT): examples/tutorials/checks.$(OBJEXT) examples/crystal_files.$(OBJEXT)
examples/tutorials/insulator.$(OBJEXT) examples/tutorials/charges.$(OBJEXT): examples/tutorials/checks.$(OBJEXT)

if HAVE_FORTRAN_MPI
noinst_PROGRAMS += examples/fock_mpi examples/plane_waves_mpi
endif
examples_fock_mpi_SOURCES = examples/fock_mpi.f90 examples/orbital_files.f90 examples/word_files.f90
examples_fock_mpi_LDADD = fortran/libpsolveraccel-mpi-fortran.a $(MPI_LIBRARY) $(FORTRAN_LDADD) $(MPI_FCLIBS)
examples/fock_mpi.$(OBJEXT): examples/orbital_files.$(OBJEXT) fortran/psolveraccel.$(OBJEXT) \
    fortran/psolveraccel_mpi.$(OBJEXT)
examples_plane_waves_mpi_SOURCES = examples/plane_waves_mpi.f90 $(PLANE_WAVE_MODULES)
examples_plane_waves_mpi_LDADD = $(examples_fock_mpi_LDADD)
examples/plane_waves_mpi.$(OBJEXT): examples/plane_wave_calls.$(OBJEXT) fortran/psolveraccel_mpi.$(OBJEXT)

# It needs an offloading compiler to be of use; any OpenMP compiler runs it on the CPU.
if HAVE_OPENMP
noinst_PROGRAMS += examples/offload
endif
examples_offload_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
examples_offload_LDADD = $(LIBRARY) $(SYSTEM_LIBS)
