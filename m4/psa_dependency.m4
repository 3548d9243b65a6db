# PSA_DEPENDENCY(NAME, TITLE, HELP-SUFFIX, HELP, PROBE)
#
# The frame of every optional dependency. Adds --with-NAME. Unless that is "no", runs PROBE with
# psa_prefix set to the prefix given, if any. PROBE sets psa_found to a description, or psa_problem
# to why not. Sets psa_have_NAME, the conditional HAVE_<NAME>, and a line of the summary. Asking
# for something that is missing stops configure.
AC_DEFUN([PSA_DEPENDENCY], [
AC_ARG_WITH([$1], [AS_HELP_STRING([--with-$1$3], [$4 (default: if found)])], [], [with_$1=auto])
psa_found= psa_problem= psa_prefix=
AS_CASE([$with_$1], [no], [psa_problem="turned off by --without-$1"], [yes|auto], [],
        [m4_ifval([$3], [PSA_TAKE_PREFIX([$1])], [AC_MSG_ERROR([--with-$1 takes yes or no, not $with_$1])])])
AS_IF([test -z "$psa_problem"], [
psa_saved_CPPFLAGS=$CPPFLAGS psa_saved_LIBS=$LIBS
$5
CPPFLAGS=$psa_saved_CPPFLAGS LIBS=$psa_saved_LIBS
AS_IF([test -n "$psa_problem" && test "$with_$1" != auto],
      [AC_MSG_ERROR([--with-$1 was given, but $psa_problem])])
])
AS_IF([test -z "$psa_problem"], [psa_have_$1=yes], [psa_have_$1=no])
AM_CONDITIONAL(HAVE_[]m4_toupper([$1]), [test "$psa_have_$1" = yes])
psa_summary="$psa_summary
`printf '  %-9s %-4s %s' '$2' "$psa_have_$1" "${psa_problem:-$psa_found}"`"
])

# PSA_TAKE_PREFIX(NAME): sets psa_prefix. A shell leaves the ~ in --with-NAME=~/x alone.
AC_DEFUN([PSA_TAKE_PREFIX], [
AS_CASE([$with_$1], ["~" | "~"/*], [psa_prefix=$HOME${with_$1@%:@"~"}], [psa_prefix=$with_$1])
AS_IF([test -d "$psa_prefix"], [psa_prefix=`cd "$psa_prefix" && pwd`],
      [AC_MSG_ERROR([--with-$1 was given, but $psa_prefix is no directory])])
PSA_REFUSE_SPACES([the prefix of --with-$1], [$psa_prefix])
])

# PSA_REFUSE_SPACES(WHAT, PATH): make and libtool would fail late, and not say why.
AC_DEFUN([PSA_REFUSE_SPACES], [
AS_CASE(["$2"], [*" "*], [AC_MSG_ERROR([$1, "$2", has a space in it, which make cannot work with])])
])

# PSA_FIND_HEADER(HEADER, DIRECTORIES): sets psa_includedir to the first that has it, or to nothing.
# A compiler would also take a copy from its default path.
AC_DEFUN([PSA_FIND_HEADER], [
psa_includedir=
for psa_dir in $2; do
  AS_IF([test -f "$psa_dir/$1"], [psa_includedir=`cd "$psa_dir" && pwd`; break])
done
])

# PSA_KNOWN_FLAGS(VARIABLE, FLAGS): those that the compiler takes. To define __GNUC__, as nvc does, is
# not to have all of GCC's.
AC_DEFUN([PSA_KNOWN_FLAGS], [
psa_saved_CFLAGS=$CFLAGS $1=
for psa_flag in $2; do
  CFLAGS="$psa_saved_CFLAGS $psa_flag"
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM], [test "$GCC" != yes || $1="$$1 $psa_flag"])
done
CFLAGS=$psa_saved_CFLAGS
AC_SUBST([$1])
])

# PSA_DEFINE_HAVE(MACRO, NAME): defines MACRO as 1 or 0.
AC_DEFUN([PSA_DEFINE_HAVE], [
AS_IF([test "$psa_have_$2" = yes], [psa_value=1], [psa_value=0])
AC_DEFINE_UNQUOTED([$1], [$psa_value], [1 if built with $2.])
])

# PSA_FIND_LIBDIR(PREFIX, FILE-PATTERN): sets psa_libdir to where under PREFIX the library is.
AC_DEFUN([PSA_FIND_LIBDIR], [
psa_libdir=$1/lib
for psa_file in "$1"/lib64/$2 "$1"/lib/$2 "$1"/lib/*-linux-*/$2 "$1"/targets/*/lib/$2; do
  AS_IF([test -e "$psa_file"], [psa_libdir=`AS_DIRNAME(["$psa_file"])`; break])
done
])

# PSA_INCLUDE_FLAG(VARIABLE, DIRECTORY): -isystem of the default directory would break the order of
# the compiler's own headers.
AC_DEFUN([PSA_INCLUDE_FLAG], [
AS_CASE([$2], [/usr/include|/include], [], [$1="$$1 -isystem $2"])
])
