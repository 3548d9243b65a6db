lib_LTLIBRARIES += stubs/libpsolveraccel-stubs.la
stubs_libpsolveraccel_stubs_la_SOURCES = stubs/psolveraccel_stubs.c
stubs_libpsolveraccel_stubs_la_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined \
    -export-symbols-regex '^psa_'

# What a host copies into its own tree.
carrydir = $(datadir)/psolveraccel
carry_DATA = stubs/psolveraccel_stubs.c include/psolveraccel.h fortran/psolveraccel.f90
