#!/bin/sh
# The suite on one backend and route.
# shellcheck source=tests/scripts/tap.sh
. "${srcdir:?}/tests/scripts/tap.sh"
suite=$builddir/tests/suite/suite

case $1 in
cpu | cuda | hip) exec "$suite" "$1" ;;
*-vendor) exec "$suite" "${1%-vendor}" route=vendor ;;
opencl) exec "$suite" opencl ;;
opencl-general) exec "$suite" opencl route=general -tuning ;;
opencl-buffers) exec "$suite" opencl opencl_memory=buffers --tiny ;;
opencl-second)
    [ -n "${PSA_TEST_SECOND_OPENCL-}" ] || skip_all "PSA_TEST_SECOND_OPENCL names no .icd file"
    OCL_ICD_VENDORS=$PSA_TEST_SECOND_OPENCL exec "$suite" opencl
    ;;
hip-on-cuda*)
    need_backend cuda
    glue=$builddir/tests/hip_on_cuda/.libs/libhip_on_cuda.so
    [ -e "$glue" ] || skip_all "this build has no ROCm headers"
    for name in libamdhip64.so.5 libamdhip64.so.6 libamdhip64.so.7 libhipfft.so.0; do ln -s "$glue" $name; done
    export LD_LIBRARY_PATH="$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
    case $1 in *+vendor) exec "$suite" hip route=vendor ;; *) exec "$suite" hip ;; esac
    ;;
oclgrind)
    if ! has oclgrind || ! is_built opencl; then skip_all "it needs Oclgrind and the OpenCL backend"; fi
    for route in fused general; do # it exits with 0 whatever it finds
        says "the tiny cases pass on the $route route" '^ok 11 ' \
            oclgrind --data-races --uninitialized --local-mem-size 65536 --log $route.log \
            "$suite" opencl "cache=0,poison=0,route=$route" --tiny
        check "Oclgrind finds nothing there" sh -c "! grep -m 40 . $route.log"
    done
    finish
    ;;
esac
