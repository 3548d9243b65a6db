lib_LTLIBRARIES += lib/bigdft/libpsolveraccel-bigdft.la

lib_bigdft_libpsolveraccel_bigdft_la_SOURCES = \
    lib/bigdft/abi.h lib/bigdft/arrays.c lib/bigdft/arrays.h lib/bigdft/calls.c lib/bigdft/calls.h \
    lib/bigdft/device_calls.c lib/bigdft/pair_runs.c lib/bigdft/pcg_calls.c lib/bigdft/process.c \
    lib/bigdft/process.h lib/bigdft/solver_calls.c lib/bigdft/solvers.c lib/bigdft/solvers.h
lib_bigdft_libpsolveraccel_bigdft_la_LIBADD = $(LIBRARY) $(SYSTEM_LIBS)
lib_bigdft_libpsolveraccel_bigdft_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    -export-symbols-regex '^gpu_psolver_|_$$'
