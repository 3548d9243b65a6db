DEVICE_CODE = \
    lib/device/prelude.cl lib/ops/arrays.cl lib/ops/folding.inc.h \
    lib/ops/formula.inc.h lib/ops/grid_ops.inc.h \
    lib/ops/magnitude.inc.h lib/ops/pair.inc.h lib/ops/pcg.inc.h lib/ops/pointwise.inc.h lib/routes/axes/axes.cl \
    lib/routes/axes/axes_args.inc.h lib/routes/fused/kernels/args.inc.h \
    lib/routes/fused/kernels/columns.cl lib/routes/fused/kernels/packed_rows.cl \
    lib/routes/fused/kernels/parseval.cl \
    lib/routes/fused/kernels/pipeline.cl lib/routes/fused/kernels/planes.cl \
    lib/routes/fused/kernels/rows.cl lib/routes/fused/kernels/transform.cl \
    lib/routes/fused/kernels/tiles.cl lib/routes/fused/kernels/x_densities.cl \
    lib/routes/fused/kernels/x_gradients.cl lib/routes/fused/kernels/x_pcg.cl \
    lib/routes/fused/kernels/x_solve.cl lib/routes/fused/kernels/y_passes.cl \
    lib/routes/fused/kernels/z_pass.cl lib/routes/fused/kernels/whole_pairs.cl \
    lib/plan/sweep.inc.h lib/ops/tile_ops.inc.h lib/ops/tile_kernels.cl
EXTRA_DIST += $(DEVICE_CODE) lib/device/embed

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
nodist_lib_libinternal_la_SOURCES = lib/sources.c
lib_libinternal_la_SOURCES = \
    lib/base/cache.c lib/base/cache.h lib/base/codelets.c lib/base/codelets.h lib/base/handles.c \
    lib/base/handles.h lib/base/launcher.c lib/base/launcher.h lib/base/numbers.c \
    lib/base/numbers.h lib/base/openmp.h lib/base/option_table.c lib/base/option_table.h \
    lib/base/options.c lib/base/options.h lib/base/process.c lib/base/process.h lib/base/status.c \
    lib/base/status.h lib/base/text.c lib/base/text.h lib/base/words.c lib/base/words.h \
    lib/device/backends.c lib/device/backends.h lib/device/context.c lib/device/context.h \
    lib/device/driver.h lib/device/events.c lib/device/families.c lib/device/families.h \
    lib/device/loader.c lib/device/loader.h lib/device/memory.c lib/device/memory.h \
    lib/device/program.c lib/device/program.h lib/device/staging.c lib/device/staging.h \
    lib/device/timeline.c lib/device/trace.c lib/device/trace.h lib/device/transfers.c \
    lib/ops/dense.c lib/ops/dense.h lib/ops/host_blas.c lib/ops/host_blas.h lib/ops/line_fft.c \
    lib/ops/line_fft.h lib/ops/on_cpu.c lib/ops/on_gpu.c lib/ops/ops.c lib/ops/ops.h \
    lib/ops/portable.h lib/ops/tile_ops.c lib/routes/half_tiles.c \
    lib/plan/job.h lib/plan/plan.c lib/plan/plan.h lib/plan/tiles.c lib/plan/tiles.h \
    lib/plan/tuning.c lib/plan/workspace.c \
    lib/routes/choice.c lib/routes/dft.c lib/routes/dft.h lib/routes/routes.h lib/routes/run.c \
    lib/routes/axes/axes.c lib/routes/axes/axes.h \
    lib/routes/fused/axis_dft.c lib/routes/fused/columns.c lib/routes/fused/exchange.c \
    lib/routes/fused/fused.c lib/routes/fused/fused.h lib/routes/fused/passes.c \
    lib/routes/fused/passes.h lib/routes/fused/pcg.c lib/routes/fused/plane_pass.c \
    lib/routes/fused/sources.c lib/routes/fused/splits.c lib/routes/fused/splits.h \
    lib/routes/fused/subtile_order.c lib/routes/fused/twiddles.c lib/routes/fused/whole_pairs.c \
    lib/green/cell.c lib/green/cell.h lib/green/free_axis.c \
    lib/green/free_axis.h lib/green/gaussians.c lib/green/gaussians.h lib/green/green.c \
    lib/green/green.h lib/green/host_array.c lib/green/ladder.c lib/green/ladder.h \
    lib/green/probe.c lib/green/probe.h \
    lib/green/quadrature.c lib/green/quadrature.h lib/green/recipe.c lib/green/recipe.h \
    lib/green/reduced.c lib/green/shifted.c lib/green/spectrum.c lib/green/variants.c \
    lib/green/wigner_seitz.c lib/green/wigner_seitz.h lib/green/zero_term.c lib/green/zero_term.h \
    lib/poisson/batch.c lib/poisson/derivatives.c lib/poisson/laplacian.c lib/poisson/laplacian.h \
    lib/poisson/parts.c lib/poisson/pcg.c lib/poisson/pcg.h lib/poisson/solve.c \
    lib/poisson/solve.h lib/poisson/solvent.c \
    lib/orbitals/blocks.c lib/orbitals/blocks.h lib/orbitals/checks.c lib/orbitals/collectives.c \
    lib/orbitals/communicator.c lib/orbitals/communicator.h lib/orbitals/regroup.c \
    lib/orbitals/regroup.h lib/orbitals/resample.c lib/orbitals/resample.h lib/orbitals/ring.c \
    lib/orbitals/ring.h lib/orbitals/rows.c lib/orbitals/rows.h lib/orbitals/store.c \
    lib/orbitals/store.h lib/orbitals/waves.c lib/orbitals/waves.h \
    lib/charges/atoms.c lib/charges/atoms.h lib/charges/augment.c lib/charges/augment.h \
    lib/charges/boxes.c lib/charges/boxes.h lib/charges/description.c lib/charges/harmonics.c \
    lib/charges/harmonics.h lib/charges/projections.c lib/charges/projections.h \
    lib/charges/radial_fit.c lib/charges/wave_tables.c lib/charges/wave_tables.h \
    lib/exchange/exchange.h lib/exchange/kmesh.c lib/exchange/kmesh.h lib/exchange/loop.c \
    lib/exchange/packing.c lib/exchange/packing.h lib/exchange/schedule.c lib/exchange/schedule.h \
    lib/exchange/settle.c lib/exchange/settle.h lib/exchange/shifts.c lib/exchange/shifts.h \
    lib/exchange/sizes.c lib/exchange/sizes.h lib/exchange/sweeps.c lib/exchange/tiles.c \
    lib/exchange/tiles.h \
    lib/locality/coarse.c lib/locality/kept.c \
    lib/locality/locality.c lib/locality/locality.h lib/locality/probes.c \
    lib/locality/ranking.c lib/locality/rotation.c lib/locality/rounds.c lib/locality/sample.c \
    lib/locality/screen.c lib/locality/spheres.c lib/locality/state.h lib/locality/workspace.c lib/locality/zones.c \
    lib/tolerance/choice.c lib/tolerance/forecast.c lib/tolerance/forecast.h \
    lib/tolerance/padding.c lib/tolerance/reduction.c \
    lib/tolerance/reduction.h lib/tolerance/tolerance.c lib/tolerance/tolerance.h \
    lib/tolerance/trial.c lib/tolerance/trial.h \
    lib/symmetry/group.c lib/symmetry/group.h lib/symmetry/images.c lib/symmetry/little_group.c \
    lib/symmetry/little_group.h lib/symmetry/orbits.c lib/symmetry/orbits.h lib/symmetry/sites.c \
    lib/symmetry/sites.h lib/symmetry/symmetry.c lib/symmetry/symmetry.h \
    lib/stages/defer.c lib/stages/defer.h lib/stages/fuse.c lib/stages/stages.c \
    lib/api/charges.c lib/api/communicator.c lib/api/exchange.c lib/api/pairs.c lib/api/pairs.h \
    lib/api/slabs.c lib/api/symmetry.c

# Compiled for each instruction set and each precision.
CPU_PASSES = \
    lib/routes/cpu/passes/batches.c lib/routes/cpu/passes/butterflies.h \
    lib/routes/cpu/passes/columns.c lib/routes/cpu/passes/exchange.c \
    lib/routes/cpu/passes/lines.c lib/routes/cpu/passes/passes.h lib/routes/cpu/passes/solve.c \
    lib/routes/cpu/passes/primes.c lib/routes/cpu/passes/stages.h lib/routes/cpu/passes/vectors.h \
    lib/routes/cpu/passes/whole_pairs.c
lib_libplain_la_SOURCES = $(CPU_PASSES)
lib_libplain_la_CPPFLAGS = $(LIB_CPPFLAGS)
lib_libplain_la_CFLAGS = $(lib_libinternal_la_CFLAGS) $(VECTOR_CFLAGS)
lib_libavx2_la_SOURCES = $(CPU_PASSES)
lib_libavx2_la_CPPFLAGS = $(LIB_CPPFLAGS) -DISA=avx2 -DDOUBLES=4
lib_libavx2_la_CFLAGS = $(lib_libplain_la_CFLAGS) $(AVX2_CFLAGS)
lib_libavx512_la_SOURCES = $(CPU_PASSES)
lib_libavx512_la_CPPFLAGS = $(LIB_CPPFLAGS) -DISA=avx512 -DDOUBLES=8
lib_libavx512_la_CFLAGS = $(lib_libplain_la_CFLAGS) $(AVX512_CFLAGS)
lib_libplain_single_la_SOURCES = $(CPU_PASSES)
lib_libplain_single_la_CPPFLAGS = $(lib_libplain_la_CPPFLAGS) -DSINGLE
lib_libplain_single_la_CFLAGS = $(lib_libplain_la_CFLAGS)
lib_libavx2_single_la_SOURCES = $(CPU_PASSES)
lib_libavx2_single_la_CPPFLAGS = $(lib_libavx2_la_CPPFLAGS) -DSINGLE
lib_libavx2_single_la_CFLAGS = $(lib_libavx2_la_CFLAGS)
lib_libavx512_single_la_SOURCES = $(CPU_PASSES)
lib_libavx512_single_la_CPPFLAGS = $(lib_libavx512_la_CPPFLAGS) -DSINGLE
lib_libavx512_single_la_CFLAGS = $(lib_libavx512_la_CFLAGS)

if HAVE_CPU
lib_libinternal_la_SOURCES += \
    lib/device/drivers/cpu.c lib/routes/cpu/cpu.h lib/routes/cpu/line_plan.c \
    lib/routes/cpu/plan.c
noinst_LTLIBRARIES += lib/libplain.la lib/libplain_single.la
lib_libinternal_la_LIBADD += lib/libplain.la lib/libplain_single.la
if HAVE_X86_VECTORS
X86_PASSES = lib/libavx2.la lib/libavx2_single.la lib/libavx512.la lib/libavx512_single.la
noinst_LTLIBRARIES += $(X86_PASSES)
lib_libinternal_la_LIBADD += $(X86_PASSES)
endif
if HAVE_FFTW
lib_libinternal_la_SOURCES += lib/routes/cpu/fftw_lines.c
endif
endif

if HAVE_CUDA
lib_libinternal_la_SOURCES += lib/device/drivers/cuda.c
endif
if HAVE_ROCM
lib_libinternal_la_SOURCES += lib/device/drivers/hip.c
endif
if HAVE_OPENCL
lib_libinternal_la_SOURCES += lib/device/drivers/opencl.c lib/device/drivers/opencl.h \
    lib/device/drivers/opencl_devices.c lib/device/drivers/opencl_memory.c
endif

CLEANFILES += lib/sources.c
lib/sources.c: $(DEVICE_CODE) lib/device/embed
	$(AM_V_GEN)$(MKDIR_P) lib && \
	    (cd $(srcdir) && $(SHELL) lib/device/embed psai_source_ $(DEVICE_CODE)) >$@.new && mv $@.new $@
