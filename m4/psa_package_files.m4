# The values in the pkg-config and CMake files. They name every directory from their own place, so
# that an installed tree can be moved.
AC_DEFUN([PSA_PACKAGE_FILES], [
psa_saved_prefix=$prefix psa_saved_exec_prefix=$exec_prefix
AS_IF([test "$prefix" = NONE], [prefix=$ac_default_prefix])
AS_IF([test "$exec_prefix" = NONE], [exec_prefix=$prefix])
PSA_FROM_LIBDIR([LIBDIR_TO_PREFIX], [$prefix])
PSA_FROM_LIBDIR([LIBDIR_TO_INCLUDEDIR], [$includedir])
prefix=$psa_saved_prefix exec_prefix=$psa_saved_exec_prefix

AS_IF([test -n "$PSA_BACKENDS"],
      [PSA_LIBRARY=psolveraccel PSA_PRIVATE_LIBS="$FFTW_LIBS $OPENMP_LIBS $SYSTEM_LIBS"],
      [PSA_LIBRARY=psolveraccel-stubs PSA_PRIVATE_LIBS=])
PSA_PUBLIC_LIBS=-l$PSA_LIBRARY
dnl The module's object is in an archive, from which a C host takes nothing.
AS_IF([test "$psa_have_fortran" = yes], [PSA_PUBLIC_LIBS="-lpsolveraccel-fortran $PSA_PUBLIC_LIBS"])
dnl Hosts ask without --static, so with no shared library that answer must be the whole line.
AS_IF([test "$enable_shared" = no], [PSA_PUBLIC_LIBS="$PSA_PUBLIC_LIBS $PSA_PRIVATE_LIBS"])
AS_IF([test "$psa_have_fortran" = yes], [AC_SUBST([PSA_MPI_MODULE_LIBS], [-lpsolveraccel-mpi-fortran])])
AC_SUBST([PSA_LIBRARY])
AC_SUBST([PSA_PUBLIC_LIBS])
AC_SUBST([PSA_PRIVATE_LIBS])
AC_CONFIG_FILES([psolver-accel.pc packaging/psolver-accel-bigdft.pc
                 packaging/psolver-accel-mpi.pc
                 packaging/PSolverAccelConfig.cmake packaging/PSolverAccelConfigVersion.cmake])
])

# PSA_FROM_LIBDIR(VARIABLE, DIRECTORY): the relative path from libdir to DIRECTORY.
AC_DEFUN([PSA_FROM_LIBDIR], [
psa_from=$libdir psa_to=$2
for psa_round in 1 2 3; do
  eval "psa_from=\"$psa_from\" psa_to=\"$psa_to\""
done
psa_from=`echo "$psa_from/" | tr -s /` psa_to=`echo "$psa_to/" | tr -s /` psa_up=.
while test "${psa_to#"$psa_from"}" = "$psa_to"; do
  psa_from=${psa_from%/*/}/ psa_up=$psa_up/..
done
psa_to=$psa_up/${psa_to#"$psa_from"}
psa_to=${psa_to#./}
AC_SUBST([$1], [${psa_to%/}])
])
