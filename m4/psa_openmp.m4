# OpenMP, for the CPU backend's threads.
AC_DEFUN([PSA_WITH_OPENMP], [
PSA_DEPENDENCY([openmp], [OpenMP], [], [run the CPU backend on several threads], [
  AC_MSG_CHECKING([for the C compiler's OpenMP flag])
  psa_saved_CFLAGS=$CFLAGS
  for psa_flag in -fopenmp -qopenmp -mp -homp; do
    CFLAGS="$psa_saved_CFLAGS $psa_flag"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <omp.h>
                                      int version = _OPENMP;]], [[return omp_get_max_threads();]])],
                   [psa_found=$psa_flag; break])
  done
  CFLAGS=$psa_saved_CFLAGS
  AC_MSG_RESULT([${psa_found:-none}])
  AS_IF([test -z "$psa_found"], [psa_problem="$CC cannot link an OpenMP program"])
])
AC_SUBST([OPENMP_CFLAGS], [$psa_found])

dnl A static link may be made by another compiler, to which the flag would mean another runtime.
OPENMP_LIBS=$OPENMP_CFLAGS
AS_IF([test "$OPENMP_CFLAGS" = -fopenmp],
      [AC_COMPILE_IFELSE([AC_LANG_SOURCE([[#if defined __clang__ || defined __INTEL_COMPILER || defined __NVCOMPILER
                                           #error not GCC
                                           #endif
                                           int gcc;]])], [OPENMP_LIBS=-lgomp])])
AC_SUBST([OPENMP_LIBS])
])
