# AX_PSOLVERACCEL([CARRIED = psolveraccel])
#
# Gives a Fortran or C host --with-psolveraccel[=yes|no|require|PREFIX], and sets
#
#   PSOLVERACCEL_FCFLAGS, PSOLVERACCEL_CFLAGS, PSOLVERACCEL_LIBS   always usable
#   HAVE_PSOLVERACCEL   an Automake conditional and a C macro: a backend was found
#
# CARRIED is the directory of the host's source tree that holds its copies of psolveraccel.h,
# psolveraccel.f90 and psolveraccel_stubs.c (installed in share/psolveraccel). They are used unless
# the library is both asked for and found. What must be compiled with the host's own compiler (the
# stubs, or a module whose .mod does not fit) goes to psolveraccel-local in the build tree, which
# the host's distclean should remove.
#
# SPDX-License-Identifier: BSD-3-Clause
#serial 1

AC_DEFUN([AX_PSOLVERACCEL], [
AC_REQUIRE([AC_PROG_CC])
AC_REQUIRE([AC_PROG_FC])
AC_ARG_WITH([psolveraccel],
  [AS_HELP_STRING([--with-psolveraccel@<:@=yes|no|require|PREFIX@:>@],
                  [solve on GPUs and CPUs with libpsolveraccel (default: no)])],
  [], [with_psolveraccel=no])
AC_ARG_VAR([PKG_CONFIG], [path to pkg-config utility])
AC_PATH_TOOL([PKG_CONFIG], [pkg-config])
AC_CHECK_TOOL([AR], [ar], [ar])
ax_psa_local=`pwd`/psolveraccel-local
ax_psa_found=no ax_psa_problem=
rm -rf "$ax_psa_local"

AS_IF([test "$with_psolveraccel" != no], [
  AC_MSG_CHECKING([for libpsolveraccel])
  _AX_PSA_FIND
  AC_MSG_RESULT([${ax_psa_problem:-$ax_psa_found}])
  AS_IF([test -z "$ax_psa_problem"], [],
        [test "$with_psolveraccel" = require], [AC_MSG_ERROR([libpsolveraccel: $ax_psa_problem])],
        [AC_MSG_WARN([libpsolveraccel: $ax_psa_problem; using the stubs, which solve nothing])])
])
AS_IF([test "$ax_psa_found" = no],
      [_AX_PSA_USE_STUBS([`cd "$srcdir" && pwd`/m4_default([$1], [psolveraccel])])],
      [AC_DEFINE([HAVE_PSOLVERACCEL], [1], [Defined if libpsolveraccel has a backend.])])

AC_SUBST([PSOLVERACCEL_FCFLAGS])
AC_SUBST([PSOLVERACCEL_CFLAGS])
AC_SUBST([PSOLVERACCEL_LIBS])
m4_ifdef([AM_CONDITIONAL], [AM_CONDITIONAL([HAVE_PSOLVERACCEL], [test "$ax_psa_found" != no])])
])

# Sets ax_psa_found to a description, or ax_psa_problem.
AC_DEFUN([_AX_PSA_FIND], [
ax_psa_ask () {
  AS_CASE([$with_psolveraccel], [yes|require], [$PKG_CONFIG "$[]@" psolver-accel], [
    ax_psa_path=
    for ax_psa_dir in "$with_psolveraccel"/lib*/pkgconfig "$with_psolveraccel"/lib/*/pkgconfig; do
      ax_psa_path=$ax_psa_path$ax_psa_dir:
    done
    PKG_CONFIG_PATH= PKG_CONFIG_LIBDIR=$ax_psa_path $PKG_CONFIG "$[]@" psolver-accel])
}
AS_IF([test -z "$PKG_CONFIG"], [ax_psa_problem="pkg-config was not found"],
      [! ax_psa_ask --exists 2>&AS_MESSAGE_LOG_FD],
      [ax_psa_problem="psolver-accel.pc was not found (set PKG_CONFIG_PATH, or give its PREFIX)"],
      [test -z "`ax_psa_ask --variable=backends`"],
      [ax_psa_problem="the installed copy was built with no backend"], [
  ax_psa_libdir=`ax_psa_ask --variable=libdir`
  ax_psa_libdir=`cd "$ax_psa_libdir" && pwd`
  PSOLVERACCEL_CFLAGS=`ax_psa_ask --cflags`
  for ax_psa_module in installed compiled; do
    AS_IF([test $ax_psa_module = compiled],
          [_AX_PSA_COMPILE([`ax_psa_ask --variable=fortran_source`], [])])
    for ax_psa_way in shared static; do
      PSOLVERACCEL_FCFLAGS=-I`ax_psa_ask --variable=fmoddir`
      AS_IF([test $ax_psa_way = shared],
            [PSOLVERACCEL_LIBS="`ax_psa_ask --libs` -Wl,-rpath,$ax_psa_libdir"],
            [PSOLVERACCEL_LIBS=`ax_psa_ask --libs --static`])
      AS_IF([test $ax_psa_module = compiled], [
        PSOLVERACCEL_FCFLAGS=-I$ax_psa_local
        PSOLVERACCEL_LIBS="-L$ax_psa_local -lpsolveraccel-local `echo " $PSOLVERACCEL_LIBS" |
          sed 's/ -lpsolveraccel-fortran//'`"])
      _AX_PSA_TRY_LINK([
        ax_psa_found="`ax_psa_ask --modversion` (`ax_psa_ask --variable=backends`), $ax_psa_module module"
        break 2])
    done
  done
  AS_IF([test "$ax_psa_found" = no],
        [ax_psa_problem="a Fortran program does not link with it (see config.log)"])
])
])

AC_DEFUN([_AX_PSA_USE_STUBS], [
ax_psa_carried=$1
AS_IF([test -f "$ax_psa_carried/psolveraccel_stubs.c"], [],
      [AC_MSG_ERROR([the stubs of libpsolveraccel are needed, but are not in $ax_psa_carried])])
_AX_PSA_COMPILE([$ax_psa_carried/psolveraccel.f90], [$ax_psa_carried/psolveraccel_stubs.c])
PSOLVERACCEL_CFLAGS=-I$ax_psa_carried
PSOLVERACCEL_FCFLAGS=-I$ax_psa_local
PSOLVERACCEL_LIBS="-L$ax_psa_local -lpsolveraccel-local"
_AX_PSA_TRY_LINK([], [AC_MSG_ERROR([the stubs of libpsolveraccel do not build (see config.log)])])
])

# _AX_PSA_COMPILE(MODULE-SOURCE, C-SOURCE): into an archive, as position-independent code if that
# works. A failure shows when the result is linked.
AC_DEFUN([_AX_PSA_COMPILE], [
ax_psa_f90=$1 ax_psa_c=$2
rm -rf "$ax_psa_local"
mkdir "$ax_psa_local" && (
  cd "$ax_psa_local" && set -x || exit
  $FC $FCFLAGS -fPIC -c "$ax_psa_f90" || $FC $FCFLAGS -c "$ax_psa_f90"
  test -z "$ax_psa_c" || $CC $CPPFLAGS $CFLAGS -fPIC -c "$ax_psa_c" || $CC $CPPFLAGS $CFLAGS -c "$ax_psa_c"
  $AR rcs libpsolveraccel-local.a *.o
) >&AS_MESSAGE_LOG_FD 2>&1
])

AC_DEFUN([_AX_PSA_TRY_LINK], [
ax_psa_FCFLAGS=$FCFLAGS ax_psa_LIBS=$LIBS
FCFLAGS="$PSOLVERACCEL_FCFLAGS $FCFLAGS" LIBS="$PSOLVERACCEL_LIBS $LIBS"
AC_LANG_PUSH([Fortran])
AC_LINK_IFELSE([[
      program main
      use psolveraccel
      type(c_ptr) :: context
      if (psa_context_create('auto', context) /= PSA_OK) stop 1
      end]], [ax_psa_links=yes], [ax_psa_links=no])
AC_LANG_POP([Fortran])
FCFLAGS=$ax_psa_FCFLAGS LIBS=$ax_psa_LIBS
AS_IF([test $ax_psa_links = yes], [$1], [$2])
])
