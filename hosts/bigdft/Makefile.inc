lib_LTLIBRARIES += hosts/bigdft/libpsolveraccel-bigdft.la

hosts_bigdft_libpsolveraccel_bigdft_la_SOURCES = \
    hosts/bigdft/abi.h hosts/bigdft/arrays.c hosts/bigdft/arrays.h hosts/bigdft/boxes.c hosts/bigdft/boxes.h \
    hosts/bigdft/device_calls.c hosts/bigdft/layout.c hosts/bigdft/layout.h hosts/bigdft/mirror.c \
    hosts/bigdft/mirror.h hosts/bigdft/pcg_calls.c hosts/bigdft/process.c hosts/bigdft/process.h \
    hosts/bigdft/remedies.c hosts/bigdft/remedies.h hosts/bigdft/settings.c hosts/bigdft/settings.h \
    hosts/bigdft/skew.c hosts/bigdft/skew.h hosts/bigdft/solver_calls.c hosts/bigdft/solvers.c \
    hosts/bigdft/solvers.h hosts/bigdft/wraps.h
hosts_bigdft_libpsolveraccel_bigdft_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
hosts_bigdft_libpsolveraccel_bigdft_la_LIBADD = $(LIBRARY) $(SYSTEM_LIBS)
hosts_bigdft_libpsolveraccel_bigdft_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    $(OPENMP_CFLAGS) -export-symbols-regex '^gpu_psolver_|^psa_bigdft_|^__wrap_|_$$'

# A link takes the wrappers from the archive, which may go into a host's shared library. Those in
# our shared library serve a BigDFT that cannot be relinked, and has its calls diverted as it loads.
if HAVE_BIGDFT_WRAPS
hosts_bigdft_libpsolveraccel_bigdft_la_SOURCES += hosts/bigdft/wraps.c
lib_LIBRARIES += hosts/bigdft/libpsolveraccel-bigdft-wraps.a
endif
hosts_bigdft_libpsolveraccel_bigdft_wraps_a_SOURCES = hosts/bigdft/wraps.c hosts/bigdft/wraps.h
hosts_bigdft_libpsolveraccel_bigdft_wraps_a_CFLAGS = $(AM_CFLAGS) -fPIC $(WRAPS_CFLAGS)
