# FFTW3, for the CPU's route=vendor and the benchmark's baseline, which alone needs its OpenMP library.
AC_DEFUN([PSA_WITH_FFTW], [
AC_ARG_VAR([FFTW_CFLAGS], [compiler flags for FFTW3 or a stand-in for it, overriding the search])
AC_ARG_VAR([FFTW_LIBS], [linker flags for FFTW3 or a stand-in for it, overriding the search])
PSA_DEPENDENCY([fftw], [FFTW3], [@<:@=PREFIX@:>@], [add FFTW as a cross-check and a baseline], [
  AS_IF([test -n "$FFTW_LIBS"], [],
        [test -n "$psa_prefix"],
        [PSA_FIND_LIBDIR([$psa_prefix], [libfftw3.*])
         AS_IF([test ! -f "$psa_prefix/include/fftw3.h" || test ! -e "$psa_file"],
               [psa_problem="fftw3.h and libfftw3 are not both under $psa_prefix"])
         FFTW_CFLAGS=-I$psa_prefix/include FFTW_LIBS="-L$psa_libdir -lfftw3"],
        [test -n "$PKG_CONFIG" && $PKG_CONFIG --exists fftw3],
        [FFTW_CFLAGS=`$PKG_CONFIG --cflags fftw3` FFTW_LIBS=`$PKG_CONFIG --libs fftw3`],
        [FFTW_LIBS=-lfftw3])
  CPPFLAGS="$CPPFLAGS $FFTW_CFLAGS" LIBS="$FFTW_LIBS $SYSTEM_LIBS"
  AC_MSG_CHECKING([for FFTW3])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <fftw3.h>]], [[fftw_destroy_plan(0);]])],
                 [psa_found=$FFTW_LIBS],
                 [psa_problem=${psa_problem:-"a program does not link with fftw3.h and $FFTW_LIBS"}
                  FFTW_CFLAGS= FFTW_LIBS=])
  AC_MSG_RESULT([${psa_found:-no}])
  AS_IF([test -n "$psa_found" && test "$psa_have_openmp" = yes], [
    LIBS="$LIBS $OPENMP_CFLAGS"
    AC_CHECK_LIB([fftw3_omp], [fftw_init_threads],
                 [FFTW_THREADS_LIBS=-lfftw3_omp
                  AC_DEFINE([PSA_HAVE_FFTW_THREADS], [1], [Defined if FFTW has its OpenMP library.])])
  ])
])
AC_SUBST([FFTW_THREADS_LIBS])
PSA_DEFINE_HAVE([PSA_HAVE_FFTW], [fftw])
])
