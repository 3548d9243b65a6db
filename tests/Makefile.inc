check_PROGRAMS += tests/compile_kernels tests/suite/suite
tests_compile_kernels_CPPFLAGS = $(LIB_CPPFLAGS)
tests_compile_kernels_LDADD = lib/libinternal.la
tests_compile_kernels_LDFLAGS = $(OPENMP_CFLAGS)

tests_suite_suite_SOURCES = \
    tests/suite/harness.c tests/suite/harness.h tests/suite/main.c tests/suite/reference.c \
    tests/suite/reference.h tools/analytic.c \
    tests/suite/exchange.c tests/suite/memory.c tests/suite/potentials.c tests/suite/sizes.c \
    tests/suite/solve.c tests/suite/stages.c tests/suite/state.c \
    tests/suite/crystals.c tests/suite/derivatives.c tests/suite/screening.c tests/suite/solvent.c
tests_suite_suite_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
tests_suite_suite_LDADD = $(LIBRARY) $(SYSTEM_LIBS)
tests_suite_suite_LDFLAGS = -no-install

check_PROGRAMS += tests/bigdft/call_orders
tests_bigdft_call_orders_SOURCES = tests/bigdft/call_orders.c tests/bigdft/host.c tests/bigdft/host.h \
    tools/analytic.c
tests_bigdft_call_orders_CFLAGS = $(AM_CFLAGS)
tests_bigdft_call_orders_LDADD = lib/bigdft/libpsolveraccel-bigdft.la $(LIBRARY) $(SYSTEM_LIBS)
tests_bigdft_call_orders_LDFLAGS = -no-install
