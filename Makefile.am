ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include -include config.h
AM_CFLAGS = -std=c11 $(TRAP_CFLAGS)

include_HEADERS = include/psolveraccel.h

lib_LIBRARIES =
lib_LTLIBRARIES =
noinst_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
CLEANFILES =
EXTRA_DIST = CITATION.cff LICENSE README.md quickstart docs lib/symbols.map pyproject.toml python \
    hosts/gpaw hosts/pyscf

# What programs link: the library, or the stubs where no backend was found.
if HAVE_BACKEND
LIBRARY = lib/libpsolveraccel.la
else
LIBRARY = stubs/libpsolveraccel-stubs.la
endif

if HAVE_VERSION_SCRIPT
EXPORTS = -Wl,--version-script=$(srcdir)/lib/symbols.map
else
EXPORTS = -export-symbols-regex '^psa_'
endif
LIBRARY_LDFLAGS = -version-info $(PSA_LIBTOOL_VERSION) -no-undefined $(EXPORTS)

include packaging/Makefile.inc
include lib/Makefile.inc
include stubs/Makefile.inc
include hosts/bigdft/Makefile.inc
include hosts/espresso/Makefile.inc
include lib/mpi/Makefile.inc
include fortran/Makefile.inc
include tools/Makefile.inc
include examples/Makefile.inc
include tests/Makefile.inc
