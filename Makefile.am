ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -I$(srcdir)/include -include config.h
AM_CFLAGS = -std=c11

include_HEADERS = include/psolveraccel.h


lib_LTLIBRARIES =
noinst_LTLIBRARIES =
bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
CLEANFILES =
EXTRA_DIST = LICENSE README.md quickstart docs

# What programs link: the library, or the stubs where no backend was found.
if HAVE_BACKEND
LIBRARY = lib/libpsolveraccel.la
else
LIBRARY = stubs/libpsolveraccel-stubs.la
endif

include packaging/Makefile.inc
include lib/Makefile.inc
include stubs/Makefile.inc
include lib/bigdft/Makefile.inc
include fortran/Makefile.inc
include tools/Makefile.inc
include examples/Makefile.inc
include tests/Makefile.inc
