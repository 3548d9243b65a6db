DEVICE_CODE = \
    lib/green/formula.inc.h lib/solver/grid_ops.inc.h lib/solver/pointwise.inc.h \
    lib/gpu/kernels/args.inc.h lib/gpu/kernels/arrays.cl lib/gpu/kernels/axes.cl \
    lib/gpu/kernels/columns.cl lib/gpu/kernels/prelude.cl lib/gpu/kernels/rows.cl \
    lib/gpu/kernels/transform.cl lib/gpu/kernels/x_exchange.cl lib/gpu/kernels/x_solve.cl \
    lib/gpu/kernels/y_passes.cl lib/gpu/kernels/z_pass.cl lib/gpu/kernels/planes.cl \
    lib/gpu/kernels/pipeline.cl lib/gpu/kernels/packed_rows.cl lib/gpu/kernels/x_pcg.cl \
    lib/solver/pcg.inc.h
EXTRA_DIST += $(DEVICE_CODE) lib/gpu/embed

if HAVE_BACKEND
lib_LTLIBRARIES += lib/libpsolveraccel.la
noinst_LTLIBRARIES += lib/libinternal.la
endif

lib_libpsolveraccel_la_SOURCES =
lib_libpsolveraccel_la_LIBADD = lib/libinternal.la
lib_libpsolveraccel_la_LDFLAGS = $(LIBRARY_LDFLAGS) $(OPENMP_CFLAGS)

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
    lib/core/tiles.h lib/core/transfers.c lib/core/events.c lib/core/openmp.h lib/core/timeline.c \
    lib/core/trace.c lib/core/trace.h lib/core/cache.c lib/core/cache.h lib/core/text.c \
    lib/core/text.h lib/core/tuning.c lib/core/staging.c lib/core/staging.h \
    lib/green/cell.c lib/green/cell.h lib/green/free_axis.c lib/green/free_axis.h \
    lib/green/gaussians.c lib/green/gaussians.h lib/green/green.c lib/green/green.h \
    lib/green/host_array.c lib/green/quadrature.c lib/green/quadrature.h lib/green/recipe.c \
    lib/green/recipe.h \
    lib/solver/exchange.c lib/solver/exchange.h lib/solver/pairs.c lib/solver/pairs.h \
    lib/solver/solve.c lib/solver/solve.h lib/solver/staged_tile.c lib/solver/stages.c \
    lib/solver/derivatives.c lib/solver/laplacian.c lib/solver/laplacian.h lib/solver/screen.c \
    lib/solver/solvent.c lib/solver/batch.c lib/solver/parts.c lib/solver/held.c \
    lib/solver/held.h lib/solver/held_runs.c lib/solver/streamed.c lib/solver/pcg.c lib/solver/pcg.h

# Compiled once as they are, and once more for each wider instruction set.
CPU_PASSES = lib/cpu/passes/batches.c lib/cpu/passes/butterflies.h lib/cpu/passes/columns.c \
    lib/cpu/passes/exchange.c lib/cpu/passes/lines.c lib/cpu/passes/passes.h lib/cpu/passes/solve.c \
    lib/cpu/passes/vectors.h
lib_libplain_la_SOURCES = $(CPU_PASSES)
lib_libplain_la_CPPFLAGS = $(LIB_CPPFLAGS)
lib_libplain_la_CFLAGS = $(lib_libinternal_la_CFLAGS) $(VECTOR_CFLAGS)
lib_libavx2_la_SOURCES = $(CPU_PASSES)
lib_libavx2_la_CPPFLAGS = $(LIB_CPPFLAGS) -DISA=avx2 -DLANES=4
lib_libavx2_la_CFLAGS = $(lib_libplain_la_CFLAGS) $(AVX2_CFLAGS)
lib_libavx512_la_SOURCES = $(CPU_PASSES)
lib_libavx512_la_CPPFLAGS = $(LIB_CPPFLAGS) -DISA=avx512 -DLANES=8
lib_libavx512_la_CFLAGS = $(lib_libplain_la_CFLAGS) $(AVX512_CFLAGS)

if HAVE_FFTW
lib_libinternal_la_SOURCES += lib/cpu/arrays.c lib/cpu/backend.c lib/cpu/cpu.h lib/cpu/line_plan.c \
    lib/cpu/plan.c
noinst_LTLIBRARIES += lib/libplain.la
lib_libinternal_la_LIBADD += lib/libplain.la
if HAVE_X86_VECTORS
noinst_LTLIBRARIES += lib/libavx2.la lib/libavx512.la
lib_libinternal_la_LIBADD += lib/libavx2.la lib/libavx512.la
endif
endif

if HAVE_GPU
nodist_lib_libinternal_la_SOURCES = lib/gpu/sources.c
lib_libinternal_la_SOURCES += \
    lib/gpu/arrays.c lib/gpu/axes.c lib/gpu/backend.c \
    lib/gpu/codelets.c lib/gpu/codelets.h lib/gpu/driver.h lib/gpu/families.c lib/gpu/families.h \
    lib/gpu/fused.c lib/gpu/fused.h lib/gpu/fused_columns.c lib/gpu/fused_pcg.c lib/gpu/fused_exchange.c lib/gpu/gpu.h \
    lib/gpu/loader.c lib/gpu/loader.h lib/gpu/passes.c lib/gpu/passes.h lib/gpu/program.c \
    lib/gpu/program.h lib/gpu/sources.h lib/gpu/plane_pass.c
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
