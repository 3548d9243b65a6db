noinst_LIBRARIES = libPSolver-1.a libfutile-1.a libblas-1.a
libPSolver_1_a_SOURCES = placeholders.c
libPSolver_1_a_CPPFLAGS = -DMEMBER=1
libfutile_1_a_SOURCES = placeholders.c
libfutile_1_a_CPPFLAGS = -DMEMBER=2
libblas_1_a_SOURCES = placeholders.c
libblas_1_a_CPPFLAGS = -DMEMBER=3

bin_PROGRAMS = host
host_SOURCES = linked_host.f90
host_LDADD = $(noinst_LIBRARIES)
