# A test NAME+VARIANT is tests/scripts/NAME.sh VARIANT. The slowest come first.
#
#   make check             the CPU, CUDA and HIP, and a little of OpenCL
#   make check-kernels     the rest of OpenCL, whose kernels take minutes to compile for a CPU
#   make check-hosts       hosts' builds against installed copies, tarballs and clones
#   make check-toolchains  other compilers, layouts and processors
#   make check-long        the suite's long tier on the best backend, then every variant of the rest
TESTS = $(QUICK_TESTS)
QUICK_TESTS = \
    $(CPU_TESTS) tests/suite+opencl-buffers.run tests/mpi+cpu.run tests/molecules+cpu.run \
    tests/tools.run tests/guest.run tests/devices.run \
    tests/vendors.run tests/interface.run tests/layers.run tests/inside.run \
    tests/released.run \
    tests/suite+cuda.run tests/suite+cuda-vendor.run tests/faults+cuda.run tests/bigdft+cuda.run \
    tests/molecules+cuda.run tests/mpi+cuda.run tests/suite+hip-on-cuda.run \
    tests/suite+hip-on-cuda+vendor.run \
    tests/suite+hip.run tests/suite+hip-vendor.run tests/bigdft+hip.run tests/molecules+hip.run \
    tests/mpi+hip.run
CPU_TESTS = tests/suite+cpu.run tests/bigdft+cpu.run tests/faults+cpu.run
KERNEL_TESTS = \
    tests/suite+opencl-0.run tests/suite+opencl-1.run tests/faults+opencl.run \
    tests/suite+opencl-general.run tests/cache.run tests/suite+opencl-lengths.run \
    tests/suite+cpu-lengths.run tests/kernels+cuda.run tests/mpi+opencl.run \
    tests/suite+cpu-vendor.run tests/bigdft+opencl.run tests/molecules+opencl.run
HOST_TESTS = tests/hosts.run tests/espresso.run tests/releases.run
TOOLCHAIN_TESTS = \
    tests/suite+oclgrind.run tests/kernels+hip.run tests/kernels+ocloc.run tests/kernels+hiprtc-6.run \
    tests/kernels+nvrtc-12.0.run tests/kernels+nvrtc-12.4.run tests/kernels+nvrtc-13.run \
    tests/configure.run tests/arm.run tests/suite+opencl-second.run

TEST_EXTENSIONS = .run
RUN_LOG_COMPILER = $(SHELL) $(srcdir)/tests/dispatch
RUN_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(srcdir)/build-aux/tap-driver.sh
AM_TESTS_ENVIRONMENT = export CC='$(CC)' FC='$(FC)' MPIRUN='$(MPIRUN)';
$(QUICK_TESTS) $(KERNEL_TESTS) $(HOST_TESTS) $(TOOLCHAIN_TESTS):
	@$(MKDIR_P) tests && touch $@
CLEANFILES += $(QUICK_TESTS) $(KERNEL_TESTS) $(HOST_TESTS) $(TOOLCHAIN_TESTS)
EXTRA_DIST += tests/dispatch tests/scripts tests/espresso tests/released tests/fuzz tests/bigdft/package \
    tests/mpi/package

clean-local:
	rm -rf tests/cache

check-kernels: all
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(KERNEL_TESTS)'
check-hosts: all
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(HOST_TESTS)'
check-toolchains: all
	$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(TOOLCHAIN_TESTS)'
check-long: tests/suite/suite$(EXEEXT)
	tests/suite/suite auto --long
	PSA_TEST_ALL=1 $(MAKE) $(AM_MAKEFLAGS) check TESTS='$(QUICK_TESTS) $(KERNEL_TESTS) $(TOOLCHAIN_TESTS)'
.PHONY: check-kernels check-hosts check-toolchains check-long

TEST_LDADD = $(LIBRARY) $(SYSTEM_LIBS)

check_PROGRAMS += tests/suite/suite
tests_suite_suite_SOURCES = \
    tests/suite/harness.c tests/suite/harness.h tests/suite/main.c tests/suite/reference.c \
    tests/suite/reference.h tools/analytic.c \
    tests/suite/arguments.c tests/suite/asynchrony.c tests/suite/crystals.c \
    tests/suite/costs.c tests/suite/deferral.c tests/suite/derivatives.c \
    tests/suite/differential.c tests/suite/exchange.c tests/suite/guest.c tests/suite/host_arrays.c \
    tests/suite/memory.c tests/suite/parts.c tests/suite/potentials.c tests/suite/screening.c \
    tests/suite/sizes.c tests/suite/solve.c tests/suite/solvent.c tests/suite/stages.c \
    tests/suite/state.c tests/suite/typed.c tests/suite/interactions.c tests/suite/kpoints.c \
    tests/suite/meshes.c tests/suite/meshes.h tests/suite/precision.c tests/suite/tolerance.c \
    tests/suite/combinations.c tests/suite/ranks.c tests/suite/ranks.h tests/suite/uneven.c \
    tests/suite/zones.c tests/suite/model_crystal.c tests/suite/model_crystal.h tests/suite/symmetry.c \
    tests/suite/reductions.c tests/suite/charges.c tests/suite/model_atoms.c tests/suite/model_atoms.h \
    tests/suite/insulators.c tests/suite/verdicts.c tests/suite/verdicts.h tests/chain.h
tests_suite_suite_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
tests_suite_suite_LDADD = $(TEST_LDADD)
tests_suite_suite_LDFLAGS = -no-install

check_PROGRAMS += tests/bigdft/call_orders
tests_bigdft_call_orders_SOURCES = tests/bigdft/call_orders.c tests/bigdft/host.c \
    tests/bigdft/host.h tools/analytic.c
tests_bigdft_call_orders_CFLAGS = $(AM_CFLAGS)
tests_bigdft_call_orders_LDADD = hosts/bigdft/libpsolveraccel-bigdft.la $(TEST_LDADD)
tests_bigdft_call_orders_LDFLAGS = -no-install

if HAVE_BIGDFT_WRAPS
check_PROGRAMS += tests/bigdft/wrapped
endif
tests_bigdft_wrapped_SOURCES = tests/bigdft/wrapped.c tests/bigdft/routines.c tests/bigdft/routines.h \
    tests/bigdft/host.c tools/analytic.c
tests_bigdft_wrapped_CFLAGS = $(AM_CFLAGS)
tests_bigdft_wrapped_LDADD = hosts/bigdft/libpsolveraccel-bigdft-wraps.a $(tests_bigdft_call_orders_LDADD)
tests_bigdft_wrapped_LDFLAGS = -no-install \
    -Wl,--wrap=apply_kernel_,--wrap=__poisson_solver_MOD_pkernel_init

check_PROGRAMS += tests/released/every_call
tests_released_every_call_LDADD = $(TEST_LDADD)
tests_released_every_call_LDFLAGS = -no-install
if HAVE_FORTRAN
check_PROGRAMS += tests/released/every_call_fortran tests/sections
endif
tests_sections_SOURCES = tests/sections.f90
tests_sections_LDADD = $(FORTRAN_LDADD)
tests/sections.$(OBJEXT): fortran/psolveraccel.$(OBJEXT)
tests_released_every_call_fortran_SOURCES = tests/released/every_call_fortran.f90
tests_released_every_call_fortran_LDADD = $(FORTRAN_LDADD)
tests/released/every_call_fortran.$(OBJEXT): fortran/psolveraccel.$(OBJEXT)

if HAVE_FFTW
check_PROGRAMS += tests/fftw_host
endif
tests_fftw_host_CPPFLAGS = $(AM_CPPFLAGS) $(FFTW_CFLAGS)
tests_fftw_host_LDADD = $(TEST_LDADD) $(FFTW_THREADS_LIBS) $(FFTW_LIBS)
tests_fftw_host_LDFLAGS = -no-install $(OPENMP_CFLAGS)

check_PROGRAMS += tests/vendors/host
tests_vendors_host_SOURCES = tests/vendors/host.c tests/vendors/host.h
tests_vendors_host_LDADD = $(TEST_LDADD)
tests_vendors_host_LDFLAGS = -no-install -export-dynamic

if HAVE_MPI_LIBRARY
check_PROGRAMS += tests/mpi/ranks tests/vendors/mpi_host
endif
tests_vendors_mpi_host_CPPFLAGS = $(tests_mpi_ranks_CPPFLAGS)
tests_vendors_mpi_host_LDADD = $(tests_mpi_ranks_LDADD)
tests_vendors_mpi_host_LDFLAGS = $(tests_vendors_host_LDFLAGS)
tests_mpi_ranks_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
tests_mpi_ranks_LDADD = $(MPI_LIBRARY) $(TEST_LDADD) $(MPI_LIBS)
tests_mpi_ranks_LDFLAGS = -no-install

# These reach inside the library.
if HAVE_BACKEND
check_PROGRAMS += tests/faults tests/schedule
endif
tests_schedule_CPPFLAGS = $(LIB_CPPFLAGS)
tests_schedule_LDADD = lib/libinternal.la
tests_schedule_LDFLAGS = $(OPENMP_CFLAGS)
tests_faults_CPPFLAGS = $(LIB_CPPFLAGS)
tests_faults_LDADD = lib/libinternal.la
tests_faults_LDFLAGS = $(OPENMP_CFLAGS) \
    -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=posix_memalign,--wrap=free
if HAVE_CUDA
tests_faults_LDFLAGS += -Wl,--wrap=psai_cuda_driver
endif
if HAVE_OPENCL
tests_faults_LDFLAGS += -Wl,--wrap=psai_opencl_driver
endif

if HAVE_GPU
check_PROGRAMS += tests/vendors/compile_kernels
endif
tests_vendors_compile_kernels_CPPFLAGS = $(LIB_CPPFLAGS)
tests_vendors_compile_kernels_LDADD = lib/libinternal.la
tests_vendors_compile_kernels_LDFLAGS = $(OPENMP_CFLAGS)

# Stand-ins for vendors' libraries. A run path is how libtool is told to build them shared.
STAND_IN_LDFLAGS = -module -avoid-version -rpath /nowhere
check_LTLIBRARIES = tests/vendors/libmock_opencl.la tests/vendors/libmock_blas.la \
    tests/vendors/libmock_scipy.la tests/libfull_disk.la tests/libno_locks.la
tests_libno_locks_la_SOURCES = tests/no_locks.c
tests_libno_locks_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_vendors_libmock_blas_la_SOURCES = tests/vendors/mock_blas.c
tests_vendors_libmock_blas_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_vendors_libmock_scipy_la_SOURCES = tests/vendors/mock_blas.c
tests_vendors_libmock_scipy_la_CPPFLAGS = $(AM_CPPFLAGS) -DAS_SCIPY
tests_vendors_libmock_scipy_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_libfull_disk_la_SOURCES = tests/full_disk.c
tests_libfull_disk_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_vendors_libmock_opencl_la_SOURCES = tests/vendors/mock_opencl.c
tests_vendors_libmock_opencl_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_vendors_libmock_cuda_la_SOURCES = tests/vendors/mock_cuda.c tests/vendors/mock.h
tests_vendors_libmock_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
tests_vendors_libmock_cuda_la_LDFLAGS = $(STAND_IN_LDFLAGS)
tests_vendors_libmock_hip_la_SOURCES = tests/vendors/mock_hip.c
tests_vendors_libmock_hip_la_CPPFLAGS = $(AM_CPPFLAGS) $(HIP_CPPFLAGS)
tests_vendors_libmock_hip_la_LDFLAGS = $(STAND_IN_LDFLAGS)
if HAVE_ROCM
check_LTLIBRARIES += tests/vendors/libmock_hip.la
endif
if HAVE_CUDA
check_LTLIBRARIES += tests/vendors/libmock_cuda.la
if HAVE_ROCM
check_LTLIBRARIES += tests/hip_on_cuda/libhip_on_cuda.la
endif
endif
tests_hip_on_cuda_libhip_on_cuda_la_SOURCES = tests/hip_on_cuda/glue.c tests/hip_on_cuda/cuda_side.h
tests_hip_on_cuda_libhip_on_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(HIP_CPPFLAGS)
tests_hip_on_cuda_libhip_on_cuda_la_LIBADD = $(SYSTEM_LIBS)
tests_hip_on_cuda_libhip_on_cuda_la_LDFLAGS = $(STAND_IN_LDFLAGS)
