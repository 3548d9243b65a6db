lib_LTLIBRARIES += lib/bigdft/libpsolveraccel-bigdft.la

lib_bigdft_libpsolveraccel_bigdft_la_SOURCES = \
    lib/bigdft/abi.h lib/bigdft/arrays.c lib/bigdft/arrays.h lib/bigdft/boxes.c lib/bigdft/boxes.h \
    lib/bigdft/device_calls.c lib/bigdft/mirror.c lib/bigdft/mirror.h \
    lib/bigdft/pcg_calls.c lib/bigdft/process.c \
    lib/bigdft/process.h lib/bigdft/solver_calls.c lib/bigdft/solvers.c lib/bigdft/solvers.h
lib_bigdft_libpsolveraccel_bigdft_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
lib_bigdft_libpsolveraccel_bigdft_la_LIBADD = $(LIBRARY) $(SYSTEM_LIBS)
lib_bigdft_libpsolveraccel_bigdft_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    $(OPENMP_CFLAGS) -export-symbols-regex '^gpu_psolver_|_$$'
