bin_PROGRAMS = host
host_SOURCES = host.f90
AM_FCFLAGS = $(PSOLVERACCEL_FCFLAGS)
LDADD = $(PSOLVERACCEL_LIBS)

EXTRA_DIST = psolveraccel

distclean-local:
	rm -rf psolveraccel-local
