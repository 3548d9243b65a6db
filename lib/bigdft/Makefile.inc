lib_LTLIBRARIES += lib/bigdft/libpsolveraccel-bigdft.la

lib_bigdft_libpsolveraccel_bigdft_la_SOURCES = \
    lib/bigdft/abi.h lib/bigdft/arrays.c lib/bigdft/arrays.h lib/bigdft/boxes.c lib/bigdft/boxes.h \
    lib/bigdft/device_calls.c lib/bigdft/layout.c lib/bigdft/layout.h lib/bigdft/mirror.c \
    lib/bigdft/mirror.h lib/bigdft/pcg_calls.c lib/bigdft/process.c lib/bigdft/process.h \
    lib/bigdft/remedies.c lib/bigdft/remedies.h lib/bigdft/settings.c lib/bigdft/settings.h \
    lib/bigdft/skew.c lib/bigdft/skew.h lib/bigdft/solver_calls.c lib/bigdft/solvers.c \
    lib/bigdft/solvers.h lib/bigdft/wraps.h
lib_bigdft_libpsolveraccel_bigdft_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
lib_bigdft_libpsolveraccel_bigdft_la_LIBADD = $(LIBRARY) $(SYSTEM_LIBS)
lib_bigdft_libpsolveraccel_bigdft_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    $(OPENMP_CFLAGS) -export-symbols-regex '^gpu_psolver_|^psa_bigdft_|^__wrap_|_$$'

# A link takes the wrappers from the archive, which may go into a host's shared library. Those in
# our shared library serve a BigDFT that cannot be relinked, and has its calls diverted as it loads.
if HAVE_BIGDFT_WRAPS
lib_bigdft_libpsolveraccel_bigdft_la_SOURCES += lib/bigdft/wraps.c
lib_LIBRARIES += lib/bigdft/libpsolveraccel-bigdft-wraps.a
endif
lib_bigdft_libpsolveraccel_bigdft_wraps_a_SOURCES = lib/bigdft/wraps.c lib/bigdft/wraps.h
lib_bigdft_libpsolveraccel_bigdft_wraps_a_CFLAGS = $(AM_CFLAGS) -fPIC
