dnl A host that asks for the MPI library, beside an old pkg.m4.
AC_INIT([package], [1])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_FC
m4_pattern_forbid([^_?PKG_[A-Z_]+$])
m4_pattern_allow([^PKG_CONFIG(_PATH)?$])

AX_PSOLVERACCEL([psolveraccel], [mpi])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
