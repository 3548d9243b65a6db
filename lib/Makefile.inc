DEVICE_CODE = \
    lib/green/formula.inc.h lib/solver/grid_ops.inc.h lib/solver/pointwise.inc.h \
    lib/gpu/kernels/args.inc.h lib/gpu/kernels/arrays.cl lib/gpu/kernels/axes.cl \
    lib/gpu/kernels/columns.cl lib/gpu/kernels/prelude.cl lib/gpu/kernels/rows.cl \
    lib/gpu/kernels/transform.cl lib/gpu/kernels/x_exchange.cl lib/gpu/kernels/x_solve.cl \
    lib/gpu/kernels/y_passes.cl lib/gpu/kernels/z_pass.cl
EXTRA_DIST += $(DEVICE_CODE) lib/gpu/embed

if HAVE_BACKEND
lib_LTLIBRARIES += lib/libpsolveraccel.la
noinst_LTLIBRARIES += lib/libinternal.la
endif

lib_libpsolveraccel_la_SOURCES =
lib_libpsolveraccel_la_LIBADD = lib/libinternal.la
lib_libpsolveraccel_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    -export-symbols-regex '^psa_' $(OPENMP_CFLAGS)

LIB_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib $(FFTW_CFLAGS) $(OPENCL_CPPFLAGS) $(CUDA_CPPFLAGS) \
    $(HIP_CPPFLAGS)
lib_libinternal_la_CPPFLAGS = $(LIB_CPPFLAGS)
lib_libinternal_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
lib_libinternal_la_LIBADD = $(FFTW_LIBS) $(SYSTEM_LIBS)
lib_libinternal_la_SOURCES = \
    lib/core/backend.h lib/core/backends.c lib/core/backends.h lib/core/context.c \
    lib/core/context.h lib/core/handles.c lib/core/handles.h lib/core/memory.c lib/core/memory.h \
    lib/core/numbers.c lib/core/numbers.h lib/core/options.c lib/core/options.h lib/core/plan.c \
    lib/core/plan.h lib/core/portable.h lib/core/status.c lib/core/status.h lib/core/tiles.c \
    lib/core/tiles.h lib/core/transfers.c \
    lib/green/cell.c lib/green/cell.h lib/green/free_axis.c lib/green/free_axis.h \
    lib/green/gaussians.c lib/green/gaussians.h lib/green/green.c lib/green/green.h \
    lib/green/host_array.c lib/green/quadrature.c lib/green/quadrature.h lib/green/recipe.c \
    lib/green/recipe.h \
    lib/solver/exchange.c lib/solver/exchange.h lib/solver/pairs.c lib/solver/pairs.h \
    lib/solver/solve.c lib/solver/solve.h lib/solver/staged_tile.c lib/solver/stages.c \
    lib/solver/derivatives.c lib/solver/laplacian.c lib/solver/laplacian.h lib/solver/screen.c \
    lib/solver/solvent.c

if HAVE_FFTW
lib_libinternal_la_SOURCES += lib/cpu/arrays.c lib/cpu/backend.c lib/cpu/columns.c lib/cpu/cpu.h \
    lib/cpu/exchange.c lib/cpu/plan.c lib/cpu/rows.c lib/cpu/solve.c
endif

if HAVE_GPU
nodist_lib_libinternal_la_SOURCES = lib/gpu/sources.c
lib_libinternal_la_SOURCES += \
    lib/gpu/arrays.c lib/gpu/axes.c lib/gpu/backend.c lib/gpu/cache.c lib/gpu/cache.h \
    lib/gpu/codelets.c lib/gpu/codelets.h lib/gpu/driver.h lib/gpu/families.c lib/gpu/families.h \
    lib/gpu/fused.c lib/gpu/fused.h lib/gpu/fused_columns.c lib/gpu/fused_exchange.c lib/gpu/gpu.h \
    lib/gpu/loader.c lib/gpu/loader.h lib/gpu/passes.c lib/gpu/passes.h lib/gpu/program.c \
    lib/gpu/program.h lib/gpu/sources.h lib/gpu/text.c lib/gpu/text.h
endif
if HAVE_CUDA
lib_libinternal_la_SOURCES += lib/gpu/drivers/cuda.c
endif
if HAVE_ROCM
lib_libinternal_la_SOURCES += lib/gpu/drivers/hip.c
endif
if HAVE_OPENCL
lib_libinternal_la_SOURCES += lib/gpu/drivers/opencl.c lib/gpu/drivers/opencl.h \
    lib/gpu/drivers/opencl_devices.c lib/gpu/drivers/opencl_memory.c
endif

CLEANFILES += lib/gpu/sources.c
lib/gpu/sources.c: $(DEVICE_CODE) lib/gpu/embed
	$(AM_V_GEN)$(MKDIR_P) lib/gpu && \
	    (cd $(srcdir) && $(SHELL) lib/gpu/embed psai_source_ $(DEVICE_CODE)) >$@.new && mv $@.new $@
