# The flags that send BigDFT's calls of three of its own routines to hosts/bigdft/wraps.c. Those
# wrappers know how gfortran passes arguments and results on x86-64 alone.
AC_DEFUN([PSA_BIGDFT_WRAPS], [
AC_MSG_CHECKING([whether BigDFT's routines can be wrapped])
psa_saved_LDFLAGS=$LDFLAGS LDFLAGS="$LDFLAGS -Wl,--wrap=apply_kernel_"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[#if !defined __x86_64__ || !defined __ELF__
                                  #error another calling convention
                                  #endif]])], [psa_wraps=yes], [psa_wraps=no])
LDFLAGS=$psa_saved_LDFLAGS
AC_MSG_RESULT([$psa_wraps])
AM_CONDITIONAL([HAVE_BIGDFT_WRAPS], [test $psa_wraps = yes])
AS_IF([test $psa_wraps = yes], [
  for psa_name in apply_kernel_ __poisson_solver_MOD_pkernel_init __pstypes_MOD_pkernel_init; do
    BIGDFT_WRAP_FLAGS=$BIGDFT_WRAP_FLAGS--wrap=$psa_name,
  done
  BIGDFT_WRAP_FLAGS=$BIGDFT_WRAP_FLAGS-u,__wrap_apply_kernel_,-lpsolveraccel-bigdft-wraps,
])
AC_SUBST([BIGDFT_WRAP_FLAGS])
])
