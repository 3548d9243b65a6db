dnl A package that links as BigDFT's do: static archives of placeholders, named in Makefile.am.
AC_INIT([package], [1])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
AC_PROG_FC
AC_PROG_RANLIB
AC_LANG([Fortran])
AC_FC_SRCEXT([f90])

dnl What an old pkg.m4 does.
m4_pattern_forbid([^_?PKG_[A-Z_]+$])
m4_pattern_allow([^PKG_CONFIG(_PATH)?$])

AC_ARG_ENABLE([cuda-gpu], [], [ax_have_acc_cuda=$enableval], [ax_have_acc_cuda=no])

AX_PSOLVERACCEL_BIGDFT

AC_CONFIG_FILES([Makefile psolver.pc])
AC_OUTPUT
