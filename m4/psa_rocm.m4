# ROCm's headers. Its libraries are opened at run time, by the names that go with those headers.
AC_DEFUN([PSA_WITH_ROCM], [
PSA_DEPENDENCY([rocm], [ROCm], [@<:@=PREFIX@:>@], [build the HIP backend], [
  AS_IF([test -z "$psa_prefix"], [
    for psa_prefix in "$ROCM_PATH" "$HIP_PATH" /opt/rocm /usr; do
      AS_IF([test -n "$psa_prefix" && test -f "$psa_prefix/include/hip/hip_runtime_api.h"], [break])
    done
  ])
  HIP_CPPFLAGS=
  PSA_INCLUDE_FLAG([HIP_CPPFLAGS], [$psa_prefix/include])
  HIP_CPPFLAGS="$HIP_CPPFLAGS -D__HIP_PLATFORM_AMD__"
  CPPFLAGS="$CPPFLAGS $HIP_CPPFLAGS"
  AC_MSG_CHECKING([for ROCm])
  AC_COMPUTE_INT([psa_version], [HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR],
                 [#include <hip/hip_runtime_api.h>
                  #include <hip/hip_version.h>
                  #include <hip/hiprtc.h>
                  #include <hipfft/hipfft.h>], [psa_version=0])
  AS_IF([test "$psa_version" -eq 0 || test ! -f "$psa_prefix/include/hip/hip_runtime_api.h"],
        [psa_problem="the HIP, hipRTC and hipFFT headers are not all under $psa_prefix (try --with-rocm=PREFIX)"],
        [test "$psa_version" -lt 507], [psa_problem="the ROCm in $psa_prefix is older than 5.7"],
        [PSA_FIND_LIBDIR([$psa_prefix], [libamdhip64.so*])
         AS_VAR_ARITH([psa_major], [$psa_version / 100])
         AC_DEFINE_UNQUOTED([PSA_ROCM_LIBDIR], ["$psa_libdir"], [Where ROCm's libraries were.])
         AC_DEFINE_UNQUOTED([PSA_HIP_FILE], ["libamdhip64.so.$psa_major"], [The HIP runtime's name.])
         AC_DEFINE_UNQUOTED([PSA_HIPRTC_FILE], ["libhiprtc.so.$psa_major"], [hipRTC's name.])
         AC_DEFINE([PSA_HIPFFT_FILE], ["libhipfft.so.0"], [hipFFT's name.])
         AS_VAR_ARITH([psa_rocblas], [$psa_major - 2])
         AC_DEFINE_UNQUOTED([PSA_ROCBLAS_FILE], ["librocblas.so.$psa_rocblas"], [rocBLAS's name with that HIP.])
         AC_SUBST([ROCM_LIBDIR], [$psa_libdir])
         psa_found="HIP $psa_major in $psa_prefix"])
  AC_MSG_RESULT([${psa_found:-no}])
])
AS_IF([test "$psa_have_rocm" = no], [HIP_CPPFLAGS=])
AC_SUBST([HIP_CPPFLAGS])
PSA_DEFINE_HAVE([PSA_HAVE_HIP], [rocm])
])
