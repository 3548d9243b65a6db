# MPI, for libpsolveraccel-mpi. Its flags are asked of the compiler wrappers, so that the rest of
# the library is built by the plain compiler and does not depend on it.
AC_DEFUN([PSA_WITH_MPI], [
AC_ARG_VAR([MPICC], [MPI's C compiler wrapper (default: mpicc)])
AC_ARG_VAR([MPIFC], [MPI's Fortran compiler wrapper (default: mpifort or mpif90 beside MPICC)])
AC_ARG_VAR([MPIRUN], [the launcher that the tests use (default: mpirun beside MPICC)])
dnl Intel's wrappers put their paths in quotes, and give a run path through -Xlinker.
psa_wrapper_flags () {
  for psa_word in `$[]1 -show 2>/dev/null | tr -d "\"'" | sed 's/-Xlinker /-Wl,/g'`; do
    AS_CASE([$psa_word], [-I*], [test $[]2 = link || printf ' %s' "$psa_word"],
            [-L*|-l*|-Wl,-rpath*|-Wl,/*], [test $[]2 = compile || printf ' %s' "$psa_word"])
  done
}
PSA_DEPENDENCY([mpi], [MPI], [@<:@=PREFIX@:>@], [build libpsolveraccel-mpi], [
  : ${MPICC:=${psa_prefix:+$psa_prefix/bin/}mpicc}
  for psa_name in mpifort mpif90; do
    psa_wrapper=`echo "$MPICC" | sed "s/\(.*\)mpicc/\1$psa_name/"`
    AS_IF([test -z "$MPIFC" && command -v "$psa_wrapper" >/dev/null], [MPIFC=$psa_wrapper])
  done
  : ${MPIRUN:=`echo "$MPICC" | sed 's/\(.*\)mpicc/\1mpirun/'`}
  MPI_CFLAGS=`psa_wrapper_flags "$MPICC" compile | sed 's| -I/usr/include\( \|$\)|\1|; s/ -I/ -isystem /g'`
  MPI_LIBS=`psa_wrapper_flags "$MPICC" link`
  CPPFLAGS="$CPPFLAGS $MPI_CFLAGS" LIBS="$MPI_LIBS $LIBS"
  AC_MSG_CHECKING([for MPI])
  AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[return MPI_Comm_f2c(0) == MPI_COMM_NULL;]])],
                 [psa_found="as $MPICC has it"],
                 [psa_problem="a program does not link with the flags of $MPICC (set MPICC)"
                  MPI_CFLAGS= MPI_LIBS=])
  AS_IF([test -n "$psa_prefix" && ! command -v ${MPICC%% *} >/dev/null],
        [psa_found= psa_problem="there is no $MPICC"])
  AC_MSG_RESULT([${psa_found:-no}])
])

psa_fortran_mpi=no
AS_IF([test "$psa_have_mpi$psa_have_fortran" = yesyes], [
  MPI_FCFLAGS=`psa_wrapper_flags "$MPIFC" compile` MPI_FCLIBS=`psa_wrapper_flags "$MPIFC" link`
  AC_MSG_CHECKING([whether $FC can use the module of $MPIFC])
  printf 'use mpi\ninteger :: e\ncall mpi_init(e)\nend\n' >conftest.f90
  AS_IF([$FC $FCFLAGS $MPI_FCFLAGS $LDFLAGS -o conftest conftest.f90 $MPI_FCLIBS >&AS_MESSAGE_LOG_FD 2>&1],
        [psa_fortran_mpi=yes], [MPI_FCFLAGS= MPI_FCLIBS=])
  rm -f conftest conftest.f90
  AC_MSG_RESULT([$psa_fortran_mpi])
])
AM_CONDITIONAL([HAVE_FORTRAN_MPI], [test $psa_fortran_mpi = yes])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_LIBS])
AC_SUBST([MPI_FCFLAGS])
AC_SUBST([MPI_FCLIBS])
])
