# The library needs IEEE arithmetic: it tests for NaN, compares exactly and orders its sums. A site's
# or a host's usual flags often give that up, so they are taken out. In LDFLAGS they would also make
# the library flush tiny numbers in every program that loads it.
AC_DEFUN([PSA_KEEP_ARITHMETIC], [
m4_foreach_w([psa_variable], [CC CFLAGS CPPFLAGS LDFLAGS AVX2_CFLAGS AVX512_CFLAGS], [
psa_kept= psa_changed=
for psa_flag in $psa_variable; do
  AS_CASE([$psa_flag],
    [-Ofast | -fast], [psa_kept="$psa_kept -O3" psa_changed="$psa_changed $psa_flag"],
    [-ffast-math | -ffinite-math-only | -funsafe-math-optimizations | -fassociative-math | \
     -freciprocal-math | -fno-honor-nans | -fno-honor-infinities | -fapprox-func | \
     -fsingle-precision-constant | -mdaz-ftz | -ffp-model=fast | -ffp-model=aggressive | \
     -fp-model=fast* | -Mfprelaxed* | -Mfpapprox*], [psa_changed="$psa_changed $psa_flag"],
    [psa_kept="$psa_kept $psa_flag"])
done
AS_IF([test -n "$psa_changed"], [
  psa_variable=${psa_kept@%:@ }
  AC_MSG_WARN([taking$psa_changed out of psa_variable: the library needs IEEE arithmetic])
])
])

m4_define([psa_fast_math], [[
#if defined __FAST_MATH__ || defined __ASSOCIATIVE_MATH__ || defined __RECIPROCAL_MATH__ || \
    (defined __FINITE_MATH_ONLY__ && __FINITE_MATH_ONLY__)
#error "libpsolveraccel needs IEEE arithmetic: build it without -ffast-math, -Ofast and their like"
#endif]])
dnl For flags that are given to make.
AH_BOTTOM(psa_fast_math)

dnl Intel's and NVIDIA's compilers are not exact by default, and a wrapper may add flags of its own.
AC_COMPILE_IFELSE([AC_LANG_SOURCE([psa_fast_math[
#if defined __INTEL_COMPILER || defined __INTEL_LLVM_COMPILER || defined __NVCOMPILER
#error not exact by default
#endif
int exact;]])], [], [
  PSA_KNOWN_FLAGS([EXACT_CFLAGS], [-fno-fast-math -fp-model=precise -Kieee])
  CFLAGS="$CFLAGS$EXACT_CFLAGS"
])
AC_MSG_CHECKING([whether $CC keeps to IEEE arithmetic])
AC_RUN_IFELSE([AC_LANG_PROGRAM([psa_fast_math[
#include <math.h>
volatile double large = 1e100, one = 1, tiny = 1e-308;]], [[
double a = large, b = one, not_a_number = (b - one) / (a - large);
return (a + b) - a != 0 || !isnan(not_a_number) || tiny / 1024 == 0 || one + 1e-60 * large == one;]])],
  [psa_exact=yes], [psa_exact=no],
  [AC_COMPILE_IFELSE([AC_LANG_SOURCE([psa_fast_math[
int exact;]])], [psa_exact=yes], [psa_exact=no])])
AC_MSG_RESULT([$psa_exact])
AS_IF([test $psa_exact = no],
      [AC_MSG_ERROR([$CC $CFLAGS gives up IEEE arithmetic, which the library needs. Take the flags for fast mathematics out of the compiler's wrapper or its defaults])])
])
