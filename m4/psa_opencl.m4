# OpenCL's headers. The loader, libOpenCL.so.1, is opened at run time.
AC_DEFUN([PSA_WITH_OPENCL], [
PSA_DEPENDENCY([opencl], [OpenCL], [@<:@=PREFIX@:>@], [build the OpenCL backend], [
  PSA_INCLUDE_FLAG([OPENCL_CPPFLAGS], [$psa_prefix/include])
  CPPFLAGS="$CPPFLAGS $OPENCL_CPPFLAGS"
  AC_MSG_CHECKING([for OpenCL])
  AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[#define CL_TARGET_OPENCL_VERSION 200
                                       #include <CL/cl.h>]], [[return (int)sizeof &clSVMAlloc;]])],
                    [psa_found="headers in ${psa_prefix:-the default path}"],
                    [psa_problem="CL/cl.h of OpenCL 2.0 or later was not found (try --with-opencl=PREFIX)"
                     OPENCL_CPPFLAGS=])
  AS_IF([test -n "$psa_prefix" && test ! -f "$psa_prefix/include/CL/cl.h"],
        [psa_found= psa_problem="CL/cl.h is not under $psa_prefix"])
  AC_MSG_RESULT([${psa_found:-no}])
  PSA_FIND_LIBDIR([${psa_prefix:-/usr}], [libOpenCL.so*])
  AC_DEFINE_UNQUOTED([PSA_OPENCL_LIBDIR], ["$psa_libdir"], [Where the OpenCL loader was.])
])
AC_SUBST([OPENCL_CPPFLAGS])
PSA_DEFINE_HAVE([PSA_HAVE_OPENCL], [opencl])
])
