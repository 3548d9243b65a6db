bin_PROGRAMS += tools/psolver-accel
tools_psolver_accel_SOURCES = \
    tools/analytic.c tools/analytic.h tools/bench.c tools/bench.h tools/bench_bigdft.c \
    tools/bench_grids.c tools/bench_kinds.c tools/bench_mesh.c tools/bench_tolerance.c \
    tools/bench_charges.c tools/bench_files.c \
    tools/bench_output.c tools/bench_plot.c \
    tools/bench_profile.c tools/bench_sweep.c tools/bug_report.c tools/check.c tools/check.h tools/check_exchange.c \
    tools/check_solvers.c tools/checker.c tools/info.c \
    tools/main.c tools/options.c tools/records.c tools/records.h tools/report.c tools/textbook.h \
    tools/textbook_fftw.c tools/textbook_vendor.c tools/tool.c tools/tool.h tools/tune.c \
    tools/workload.c
nodist_tools_psolver_accel_SOURCES = tools/sources.c
tools_psolver_accel_CPPFLAGS = $(AM_CPPFLAGS) $(FFTW_CFLAGS)
tools_psolver_accel_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
tools_psolver_accel_LDADD = hosts/bigdft/libpsolveraccel-bigdft.la $(LIBRARY) \
    $(FFTW_THREADS_LIBS) $(FFTW_LIBS) $(SYSTEM_LIBS)

if HAVE_MPI_LIBRARY
noinst_PROGRAMS += tools/bench_mpi
endif
tools_bench_mpi_SOURCES = tools/bench_mpi.c tools/bench_files.c tools/bench_grids.c \
    tools/tool.c tools/workload.c
tools_bench_mpi_CPPFLAGS = $(AM_CPPFLAGS) $(MPI_CFLAGS)
tools_bench_mpi_LDADD = $(MPI_LIBRARY) $(LIBRARY) $(MPI_LIBS) $(SYSTEM_LIBS)

EXTRA_DIST += tools/textbook.cu
CLEANFILES += tools/sources.c
tools/sources.c: tools/textbook.cu lib/device/embed
	$(AM_V_GEN)$(MKDIR_P) tools && \
	    $(SHELL) $(srcdir)/lib/device/embed source_of_ $(srcdir)/tools/textbook.cu >$@.new && mv $@.new $@

# For maintainers. What it writes is kept in the tree, so that a build needs no Python. The headers'
# share comes first, since the tool that lists the options is linked with it.
GENERATE = PYTHONPATH=$(srcdir)/tools python3 -B -m generate $(srcdir)
EXTRA_DIST += tools/generate/__init__.py tools/generate/__main__.py tools/generate/c_files.py \
    tools/generate/fortran.py tools/generate/header.py tools/generate/pages.py \
    tools/generate/python.py tools/generate/templates
check_PROGRAMS += tools/generate/butterflies
tools_generate_butterflies_SOURCES = tools/generate/butterflies.c lib/base/codelets.c \
    lib/base/numbers.c lib/base/text.c
tools_generate_butterflies_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/lib
tools_generate_butterflies_LDADD = $(SYSTEM_LIBS)
generate:
	$(GENERATE)
	$(MAKE) $(AM_MAKEFLAGS) tools/psolver-accel$(EXEEXT) tools/generate/butterflies$(EXEEXT)
	$(GENERATE) --build .
.PHONY: generate
