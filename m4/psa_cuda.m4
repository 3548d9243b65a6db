# CUDA's headers. Its libraries are opened at run time, by the names that go with those headers.
AC_DEFUN([PSA_WITH_CUDA], [
PSA_DEPENDENCY([cuda], [CUDA], [@<:@=PREFIX@:>@], [build the CUDA backend], [
  AC_PATH_PROG([psa_nvcc], [nvcc])
  dnl conda keeps the headers under targets/. NVIDIA's HPC SDK has ROOT/compilers/bin/nvcc, the toolkit
  dnl in ROOT/cuda/VERSION, and cuFFT in ROOT/math_libs/VERSION.
  psa_prefixes=${psa_prefix:-"$CUDA_HOME $CUDA_PATH $CUDA_ROOT ${psa_nvcc%/bin/nvcc}
                              ${psa_nvcc%/compilers/bin/nvcc}/cuda /usr/local/cuda /usr"}
  for psa_prefix in $psa_prefixes; do
    PSA_FIND_HEADER([cuda.h], ["$psa_prefix"/include "$psa_prefix"/targets/*/include])
    AS_IF([test -n "$psa_includedir"], [break])
  done
  psa_cuda_includedir=$psa_includedir
  PSA_FIND_HEADER([cufft.h], ["$psa_cuda_includedir" "$psa_prefix/../../math_libs/`basename "$psa_prefix"`/include" \
                              "$psa_prefix/../math_libs/include"])
  PSA_INCLUDE_FLAG([CUDA_CPPFLAGS], [${psa_cuda_includedir:-/include}])
  AS_IF([test "$psa_includedir" != "$psa_cuda_includedir"],
        [PSA_INCLUDE_FLAG([CUDA_CPPFLAGS], [${psa_includedir:-/include}])])
  CPPFLAGS="$CPPFLAGS $CUDA_CPPFLAGS"
  AC_MSG_CHECKING([for CUDA])
  psa_headers='#include <cuda.h>
#include <cufft.h>
#include <nvrtc.h>'
  AC_COMPUTE_INT([psa_version], [CUDA_VERSION], [$psa_headers], [psa_version=0])
  AS_IF([test "$psa_version" -eq 0 || test -z "$psa_cuda_includedir"],
        [psa_problem="cuda.h, nvrtc.h and cufft.h are not all under $psa_prefix (try --with-cuda=PREFIX)"],
        [test "$psa_version" -lt 12000], [psa_problem="the CUDA in $psa_prefix is older than 12.0"],
        [AC_COMPUTE_INT([psa_cufft], [CUFFT_VER_MAJOR], [$psa_headers])
         PSA_FIND_LIBDIR([${psa_includedir%/include}], [libcufft.so*])
         AC_DEFINE_UNQUOTED([PSA_CUFFT_LIBDIR], ["$psa_libdir"], [Where cuFFT was.])
         PSA_FIND_LIBDIR([$psa_prefix], [libnvrtc.so*])
         AS_VAR_ARITH([psa_major], [$psa_version / 1000])
         AC_DEFINE_UNQUOTED([PSA_CUDA_LIBDIR], ["$psa_libdir"], [Where NVRTC was.])
         AC_DEFINE_UNQUOTED([PSA_NVRTC_FILE], ["libnvrtc.so.$psa_major"], [NVRTC's name.])
         AC_DEFINE_UNQUOTED([PSA_CUBLAS_FILE], ["libcublas.so.$psa_major"], [cuBLAS's name.])
         AC_DEFINE_UNQUOTED([PSA_CUFFT_FILE], ["libcufft.so.$psa_cufft"], [cuFFT's name.])
         AC_SUBST([CUDA_LIBDIR], [$psa_libdir])
         psa_found="version $psa_major in $psa_prefix"])
  AC_MSG_RESULT([${psa_found:-no}])
])
AS_IF([test "$psa_have_cuda" = no], [CUDA_CPPFLAGS=])
AC_SUBST([CUDA_CPPFLAGS])
PSA_DEFINE_HAVE([PSA_HAVE_CUDA], [cuda])
])
