# Flags for the copies of the CPU passes that are chosen at run time. The rest of the library is
# built for the user's target alone.
AC_DEFUN([PSA_WITH_VECTORS], [
AC_ARG_VAR([AVX2_CFLAGS], [compiler flags for the AVX2 passes (default: -mavx2 -mfma)])
AC_ARG_VAR([AVX512_CFLAGS], [compiler flags for the AVX-512 passes (default: -mavx512f -mfma)])
: ${AVX2_CFLAGS=-mavx2 -mfma} ${AVX512_CFLAGS=-mavx512f -mfma}
dnl Only inlined functions pass vectors by value, so the notes on calling conventions are noise.
dnl The passes only add and multiply, so nothing in them can trap ahead of its time.
PSA_KNOWN_FLAGS([VECTOR_CFLAGS], [-Wno-psabi -ffp-contract=fast -fno-trapping-math])
PSA_DEPENDENCY([x86_vectors], [AVX], [], [add CPU passes for AVX2 and AVX-512], [
  AC_MSG_CHECKING([whether $CC builds for AVX-512])
  psa_saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS $AVX2_CFLAGS $AVX512_CFLAGS"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[return __builtin_cpu_supports("avx512f");]])],
                 [psa_found="AVX2 and AVX-512, chosen at run time"],
                 [psa_problem="this is no x86 compiler; the passes use the target's own vectors"])
  CFLAGS=$psa_saved_CFLAGS
  AC_MSG_RESULT([${psa_found:-no}])
])
PSA_DEFINE_HAVE([PSA_HAVE_X86_VECTORS], [x86_vectors])
])
