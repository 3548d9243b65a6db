AC_PREREQ([2.69])
AC_INIT([libpsolveraccel], [1.2.0])
AC_CONFIG_SRCDIR([include/psolveraccel.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
PSA_REFUSE_SPACES([the build directory], [`pwd`])
PSA_REFUSE_SPACES([the source directory], [`cd "$srcdir" && pwd`])
PSA_REFUSE_SPACES([the prefix], [$prefix])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

dnl Libtool's current:revision:age. Nothing that was released is ever removed or changed, so a
dnl release that adds calls raises current and age, and any other raises revision.
AC_SUBST([PSA_LIBTOOL_VERSION], [3:0:2])
AC_DEFINE_UNQUOTED([PSA_RELEASE], ["$PACKAGE_VERSION"], [The release.])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
PSA_KEEP_ARITHMETIC
AM_PROG_AR
AC_PROG_AWK
PKG_PROG_PKG_CONFIG
PSA_WITH_FORTRAN
LT_INIT
AC_SUBST([FC_PIC_FLAG], [$lt_prog_compiler_pic_FC])

dnl Gathered for the static link line; LIBS stays the user's.
psa_saved_LIBS=$LIBS
AC_SEARCH_LIBS([erfc], [m])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])
AC_SUBST([SYSTEM_LIBS], [$LIBS])
LIBS=$psa_saved_LIBS

dnl Otherwise Clang divides ahead of the test that guards it, and sets off a host's traps.
PSA_KNOWN_FLAGS([TRAP_CFLAGS], [-ftrapping-math])

PSA_WITH_OPENMP
PSA_DEPENDENCY([cpu], [CPU], [], [build the CPU backend], [psa_found="its own transforms"])
PSA_DEFINE_HAVE([PSA_HAVE_CPU], [cpu])
PSA_WITH_FFTW
PSA_WITH_VECTORS
PSA_WITH_CUDA
PSA_WITH_ROCM
PSA_WITH_OPENCL
PSA_WITH_MPI

PSA_BACKENDS=
AS_IF([test "$psa_have_cuda" = yes], [PSA_BACKENDS="$PSA_BACKENDS cuda"])
AS_IF([test "$psa_have_rocm" = yes], [PSA_BACKENDS="$PSA_BACKENDS hip"])
AS_IF([test "$psa_have_opencl" = yes], [PSA_BACKENDS="$PSA_BACKENDS opencl"])
AM_CONDITIONAL([HAVE_GPU], [test -n "$PSA_BACKENDS"])
AS_IF([test "$psa_have_cpu" = yes], [PSA_BACKENDS="$PSA_BACKENDS cpu"])
AM_CONDITIONAL([HAVE_BACKEND], [test -n "$PSA_BACKENDS"])
AC_SUBST([PSA_BACKENDS], [${PSA_BACKENDS# }])

AS_IF([test -n "$PSA_BACKENDS" && test "$psa_have_mpi" = yes], [PSA_MPI_LIBRARY=psolveraccel-mpi],
      [PSA_MPI_LIBRARY=psolveraccel-mpi-stubs])
AC_SUBST([PSA_MPI_LIBRARY])
AM_CONDITIONAL([HAVE_MPI_LIBRARY], [test $PSA_MPI_LIBRARY = psolveraccel-mpi])

dnl Symbol versions, where the linker has them; without, libtool only hides the other names.
AC_MSG_CHECKING([whether the linker takes a version script])
psa_saved_LDFLAGS=$LDFLAGS LDFLAGS="$LDFLAGS -Wl,--version-script=$srcdir/lib/symbols.map"
AC_LINK_IFELSE([AC_LANG_PROGRAM], [psa_versions=yes], [psa_versions=no])
LDFLAGS=$psa_saved_LDFLAGS
AC_MSG_RESULT([$psa_versions])
AM_CONDITIONAL([HAVE_VERSION_SCRIPT], [test $psa_versions = yes])

PSA_BIGDFT_WRAPS
PSA_PACKAGE_FILES
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

AS_IF([test -n "$PSA_BACKENDS"],
      [psa_builds="the library (backends: $PSA_BACKENDS) and the stubs"],
      [psa_builds="the stubs alone: every call will answer \"unavailable\""])
cat <<SUMMARY

$PACKAGE_STRING will build $psa_builds
$psa_summary

  prefix    $prefix

SUMMARY
