# AX_PSOLVERACCEL([CARRIED = psolveraccel], [mpi])
#
# Gives a Fortran or C host --with-psolveraccel[=yes|no|require|PREFIX], and sets
#
#   PSOLVERACCEL_FCFLAGS, PSOLVERACCEL_CFLAGS, PSOLVERACCEL_LIBS   always usable
#   HAVE_PSOLVERACCEL   an Automake conditional and a C macro: a backend was found
#
# With `mpi` the three variables also give libpsolveraccel-mpi, or its stubs, and
# HAVE_PSOLVERACCEL_MPI says which. MPI's own flags are the host's to find, before this macro.
#
# CARRIED is the directory of the host's source tree that holds its copies of psolveraccel.h,
# psolveraccel.f90 and psolveraccel_stubs.c and, with `mpi`, of psolveraccel_mpi.h,
# psolveraccel_mpi.f90 and psolveraccel_mpi_stubs.c (all installed in share/psolveraccel). They are
# used unless the library is both asked for and found. What must be compiled with the host's own
# compiler (the stubs, or a module whose .mod does not fit) goes to psolveraccel-local in the build
# tree, which the host's distclean should remove.
#
# AX_PSOLVERACCEL_BIGDFT
#
# The same switch for BigDFT's packages, with no carried files. It goes after the last link test,
# and puts libpsolveraccel-bigdft at the head of LDFLAGS, before the host's own placeholders. The
# same flags are in PSOLVERACCEL_BIGDFT_LIBS, for psolver.pc.in. Without the library, both stay as
# they were.
#
# SPDX-License-Identifier: BSD-3-Clause
#serial 2

AC_DEFUN([AX_PSOLVERACCEL], [
AC_REQUIRE([AC_PROG_CC])
AC_CHECK_TOOL([AR], [ar], [ar])
m4_case([$2], [], [ax_psa_modules=psolveraccel],
        [mpi], [ax_psa_modules="psolveraccel psolveraccel_mpi"],
        [m4_fatal([the second argument of $0 is `$2': it must be `mpi' or nothing])])
ax_psa_local=`pwd`/psolveraccel-local ax_psa_mpi=no
rm -rf "$ax_psa_local"
_AX_PSA_SWITCH([psolver-accel[]m4_ifval([$2], [-mpi])], [_AX_PSA_LINK_MODULES([$2])],
               [using the stubs, which solve nothing])
AS_IF([test "$ax_psa_found" = no],
      [_AX_PSA_USE_STUBS([`cd "$srcdir" && pwd`/m4_default([$1], [psolveraccel])], [$2])],
      [AC_DEFINE([HAVE_PSOLVERACCEL], [1], [Defined if libpsolveraccel has a backend.])])
m4_ifval([$2], [
AS_IF([test "$ax_psa_found" = no], [],
      [test "`ax_psa_ask --variable=library psolver-accel-mpi`" = psolveraccel-mpi],
      [ax_psa_mpi=yes
       AC_DEFINE([HAVE_PSOLVERACCEL_MPI], [1], [Defined if libpsolveraccel-mpi is not its stubs.])],
      [_AX_PSA_COMPLAIN([the installed copy was built without MPI], [using the stubs of its MPI calls])])
m4_ifdef([AM_CONDITIONAL], [AM_CONDITIONAL([HAVE_PSOLVERACCEL_MPI], [test $ax_psa_mpi = yes])])
])
AC_SUBST([PSOLVERACCEL_FCFLAGS])
AC_SUBST([PSOLVERACCEL_CFLAGS])
AC_SUBST([PSOLVERACCEL_LIBS])
m4_ifdef([AM_CONDITIONAL], [AM_CONDITIONAL([HAVE_PSOLVERACCEL], [test "$ax_psa_found" != no])])
])

AC_DEFUN([AX_PSOLVERACCEL_BIGDFT], [
AS_IF([test "${with_psolveraccel-no}" != no && test "$ax_have_acc_cuda" = yes],
      [AC_MSG_ERROR([--with-psolveraccel takes the place of --enable-cuda-gpu: give only one])])
PSOLVERACCEL_BIGDFT_LIBS=
_AX_PSA_SWITCH([psolver-accel-bigdft], [
  ax_psa_flags="`ax_psa_ask --libs $ax_psa_package` $ax_psa_rpath"
  _AX_PSA_TRY_LINK([], [$ax_psa_flags], [[
      program main
      call synchronize()
      end]], [ax_psa_found=$ax_psa_release PSOLVERACCEL_BIGDFT_LIBS=$ax_psa_flags
              LDFLAGS="$ax_psa_flags $LDFLAGS"])],
  [building without it, so "accel: CUDA" will stop the program])
AC_SUBST([PSOLVERACCEL_BIGDFT_LIBS])
])

# _AX_PSA_SWITCH(PACKAGE, LINK, WITHOUT)
#
# The switch, and the search for a pkg-config package. If that has a backend, LINK tries it, and
# sets ax_psa_found to a description. Otherwise it stays "no", and WITHOUT says what follows.
AC_DEFUN([_AX_PSA_SWITCH], [
AC_REQUIRE([AC_PROG_FC])
AC_ARG_WITH([psolveraccel],
  [AS_HELP_STRING([--with-psolveraccel@<:@=yes|no|require|PREFIX@:>@],
                  [solve on GPUs and CPUs with libpsolveraccel (default: no)])],
  [], [with_psolveraccel=no])
AC_ARG_VAR([PKG_CONFIG], [path to pkg-config utility])
AC_PATH_TOOL([PKG_CONFIG], [pkg-config])
dnl An old pkg.m4 forbids this variable's name in configure, but for this.
m4_pattern_allow([^PKG_CONFIG_LIBDIR$])
ax_psa_ask () {
  AS_CASE([$with_psolveraccel], [yes|require], [$PKG_CONFIG "$[]@"], [
    ax_psa_path=
    for ax_psa_dir in "$with_psolveraccel"/lib*/pkgconfig "$with_psolveraccel"/lib/*/pkgconfig; do
      ax_psa_path=$ax_psa_path$ax_psa_dir:
    done
    PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$ax_psa_path $PKG_CONFIG "$[]@"])
}
ax_psa_package=$1 ax_psa_found=no ax_psa_problem=
AS_IF([test "$with_psolveraccel" != no], [
  AC_MSG_CHECKING([for libpsolveraccel])
  AS_IF([test -z "$PKG_CONFIG"], [ax_psa_problem="pkg-config was not found"],
        [! ax_psa_ask --exists $ax_psa_package 2>&AS_MESSAGE_LOG_FD],
        [ax_psa_problem="$ax_psa_package.pc was not found (set PKG_CONFIG_PATH, or give its PREFIX)"],
        [test -z "`ax_psa_ask --variable=backends psolver-accel`"],
        [ax_psa_problem="the installed copy was built with no backend"], [
    ax_psa_libdir=`ax_psa_ask --variable=libdir psolver-accel`
    ax_psa_rpath=-Wl,-rpath,`cd "$ax_psa_libdir" && pwd`
    ax_psa_release="`ax_psa_ask --modversion psolver-accel` (`ax_psa_ask --variable=backends psolver-accel`)"
    $2
    AS_IF([test "$ax_psa_found" = no],
          [ax_psa_problem="a Fortran program does not link with it (see config.log)"])
  ])
  AC_MSG_RESULT([${ax_psa_problem:-$ax_psa_found}])
  AS_IF([test -n "$ax_psa_problem"], [_AX_PSA_COMPLAIN([$ax_psa_problem], [$3])])
])
])

# _AX_PSA_COMPLAIN(PROBLEM, WITHOUT)
AC_DEFUN([_AX_PSA_COMPLAIN], [
AS_IF([test "$with_psolveraccel" = require], [AC_MSG_ERROR([libpsolveraccel: $1])],
      [AC_MSG_WARN([libpsolveraccel: $1; $2])])
])

# _AX_PSA_LINK_MODULES([mpi]): the installed modules or else their source, each shared or else static.
AC_DEFUN([_AX_PSA_LINK_MODULES], [
PSOLVERACCEL_CFLAGS=`ax_psa_ask --cflags psolver-accel`
ax_psa_fmoddir=`ax_psa_ask --variable=fmoddir psolver-accel`
for ax_psa_module in installed compiled; do
  AS_IF([test $ax_psa_module = compiled], [_AX_PSA_COMPILE([$ax_psa_fmoddir])])
  for ax_psa_way in shared static; do
    PSOLVERACCEL_FCFLAGS=-I$ax_psa_fmoddir
    AS_IF([test $ax_psa_way = shared],
          [PSOLVERACCEL_LIBS="`ax_psa_ask --libs $ax_psa_package` $ax_psa_rpath"],
          [PSOLVERACCEL_LIBS=`ax_psa_ask --libs --static $ax_psa_package`])
    AS_IF([test $ax_psa_module = compiled], [
      PSOLVERACCEL_FCFLAGS=-I$ax_psa_local
      PSOLVERACCEL_LIBS="-L$ax_psa_local -lpsolveraccel-local `echo " $PSOLVERACCEL_LIBS" |
        sed 's/ -lpsolveraccel-fortran//; s/ -lpsolveraccel-mpi-fortran//'`"])
    _AX_PSA_TRY_MODULES([$1], [ax_psa_found="$ax_psa_release, $ax_psa_module module"; break 2])
  done
done
])

# _AX_PSA_USE_STUBS(CARRIED, [mpi])
AC_DEFUN([_AX_PSA_USE_STUBS], [
ax_psa_carried=$1
for ax_psa_name in $ax_psa_modules; do
  AS_IF([test -f "$ax_psa_carried/${ax_psa_name}_stubs.c"], [],
        [AC_MSG_ERROR([${ax_psa_name}_stubs.c of libpsolveraccel is needed, but is not in $ax_psa_carried])])
done
_AX_PSA_COMPILE([$ax_psa_carried], [stubs])
PSOLVERACCEL_CFLAGS=-I$ax_psa_carried
PSOLVERACCEL_FCFLAGS=-I$ax_psa_local
PSOLVERACCEL_LIBS="-L$ax_psa_local -lpsolveraccel-local"
_AX_PSA_TRY_MODULES([$2], [], [AC_MSG_ERROR([the stubs of libpsolveraccel do not build (see config.log)])])
])

# _AX_PSA_COMPILE(DIRECTORY, [stubs]): the modules there, and perhaps their stubs, into an archive,
# as position-independent code if that works. A failure shows when the result is linked.
AC_DEFUN([_AX_PSA_COMPILE], [
rm -rf "$ax_psa_local"
mkdir "$ax_psa_local" && (
  cd "$ax_psa_local" && set -x || exit
  for ax_psa_name in $ax_psa_modules; do
    ax_psa_file=$1/$ax_psa_name
    $FC $FCFLAGS -fPIC -c "$ax_psa_file.f90" || $FC $FCFLAGS -c "$ax_psa_file.f90"
    m4_ifval([$2], [$CC $CPPFLAGS $CFLAGS -fPIC -c "${ax_psa_file}_stubs.c" ||
      $CC $CPPFLAGS $CFLAGS -c "${ax_psa_file}_stubs.c"])
  done
  $AR rcs libpsolveraccel-local.a *.o
) >&AS_MESSAGE_LOG_FD 2>&1
])

# _AX_PSA_TRY_MODULES([mpi], IF-IT-LINKS, IF-NOT)
AC_DEFUN([_AX_PSA_TRY_MODULES], [
_AX_PSA_TRY_LINK([$PSOLVERACCEL_FCFLAGS], [$PSOLVERACCEL_LIBS], [[
      program main
      use psolveraccel
]m4_ifval([$1], [[      use psolveraccel_mpi
]])[      type(c_ptr) :: context, mpi
      if (psa_context_create('auto', context) /= PSA_OK) stop 1
]m4_ifval([$1], [[      if (psa_mpi_create(context, 0, mpi) /= PSA_OK) stop 1
]])[      end]], [$2], [$3])
])

# _AX_PSA_TRY_LINK(FCFLAGS, LIBS, PROGRAM, IF-IT-LINKS, IF-NOT)
AC_DEFUN([_AX_PSA_TRY_LINK], [
ax_psa_FCFLAGS=$FCFLAGS ax_psa_LIBS=$LIBS
FCFLAGS="$1 $FCFLAGS" LIBS="$2 $LIBS"
AC_LANG_PUSH([Fortran])
AC_LINK_IFELSE([$3], [ax_psa_links=yes], [ax_psa_links=no])
AC_LANG_POP([Fortran])
FCFLAGS=$ax_psa_FCFLAGS LIBS=$ax_psa_LIBS
AS_IF([test $ax_psa_links = yes], [$4], [$5])
])
