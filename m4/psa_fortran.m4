# The Fortran module and examples. Everything else builds without a Fortran compiler.
AC_DEFUN([PSA_WITH_FORTRAN], [
AS_IF([test "$with_fortran" = no], [FC=no])
AC_PROG_FC([gfortran ifx flang-new flang nvfortran ifort ftn f95])
AC_SUBST([FORTRAN_MOD], [psolveraccel.mod])
AC_SUBST([FORTRAN_MPI_MOD], [psolveraccel_mpi.mod])
PSA_DEPENDENCY([fortran], [Fortran], [], [build the Fortran module and examples], [
  AC_MSG_CHECKING([whether the Fortran compiler takes Fortran 2008])
  cat >conftest.f90 <<PROGRAM
module conftest_module
end module
program main
    use, intrinsic :: iso_c_binding
    real(c_double) :: x(2)
    if (c_sizeof(x) /= 16 .or. .not. is_contiguous(x)) error stop
end program
PROGRAM
  AS_IF([test -n "$FC" && $FC $FCFLAGS $LDFLAGS -o conftest conftest.f90 >&AS_MESSAGE_LOG_FD 2>&1],
        [psa_found=$FC; AC_MSG_RESULT([yes])],
        [psa_problem="no working Fortran 2008 compiler was found (set FC)"; AC_MSG_RESULT([no])])
  dnl Cray's compiler writes the names of its modules' files in capitals.
  AS_IF([ls | grep '^CONFTEST_MODULE' >/dev/null], [FORTRAN_MOD=PSOLVERACCEL.mod FORTRAN_MPI_MOD=PSOLVERACCEL_MPI.mod])
  rm -f conftest conftest.f90 conftest_module.mod CONFTEST_MODULE.mod
])
AS_IF([test "$psa_have_fortran" = no], [FC=no])
])
